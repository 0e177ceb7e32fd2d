"""Make fills agree with totals that are known from register reads.

The totals' ends cut the missing intervals into *pieces*. Each path's pieces first get new energies: a Kalman update
shares each total's surprise among its pieces by their uncertainty, and the shortest paths of a constraint graph remove
whatever that leaves infeasible. Each piece's intervals then move together, up or down their own distributions, to
its new energy. Past the energies that the paths reach, their distributions say nothing, so the shape is scaled.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.errors import InvalidInput, TooLarge

MOST_OVERLAPPING = 500  # a year of daily, weekly and monthly totals is 430
_TRACE = 1e-9  # kWh
_TAIL = 0.05  # of the paths' energies, at either end


class Total(NamedTuple):
    name: str  # for messages, such as "totals[2]"
    start: int  # index of its first missing interval
    stop: int  # one past its last; equal to `start` if it holds none
    kwh: float  # what is left of it after the measured readings
    tolerance: float = 0.0


def meet_totals(paths: Floats, mean: Floats, totals: Sequence[Total], *, exports: bool) -> tuple[Floats, Floats]:
    """[S, n] paths and their [n] mean, changed to meet every total. Only a meter that `exports` may go below zero."""
    rows = np.vstack([paths, mean], dtype=np.float64)
    for total in totals:
        _check_alone(total, exports)
        if not exports:
            _floor(rows[:, total.start : total.stop])  # first, since it adds energy
    for group in _overlapping(totals):
        cuts, ends = np.unique([(total.start, total.stop) for total in group], return_inverse=True)
        limits = Limits(group, ends, exports)
        if culprits := limits.contradiction():
            raise InvalidInput(
                f"These totals cannot all hold with the measured readings: {', '.join(culprits)}. "
                "Correct them, or give them a tolerance."
            )
        energy = np.add.reduceat(rows[:, cuts[0] : cuts[-1]], cuts[:-1] - cuts[0], axis=1)
        energy = limits.enforce(_update(energy, np.diff(cuts), group, ends))
        for piece, (start, stop) in enumerate(pairwise(cuts)):
            _move(rows[:, start:stop], energy[:, piece])
    if not exports:
        for total in totals:
            _floor(rows[:, total.start : total.stop])  # rounding alone can leave a trace below zero
    return rows[:-1], rows[-1]


class Limits:
    """Totals as a graph on a register's values at the cuts. Each edge says: head ≤ tail + weight."""

    def __init__(self, totals: list[Total], ends: Ints, exports: bool) -> None:
        self.size, self.slack = int(ends.max()) + 1, max(map(_slack, totals))
        edges: list[tuple[int, int, float, str]] = []
        for total, (start, stop) in zip(totals, ends, strict=True):
            edges.append((stop, start, total.tolerance + total.kwh + self.slack, total.name))
            edges.append((start, stop, total.tolerance - total.kwh + self.slack, total.name))
        if not exports:
            edges += [(cut, cut + 1, 0.0, "") for cut in range(self.size - 1)]
        self.head, self.tail, self.weight, self.name = map(np.array, zip(*edges, strict=True))

    def contradiction(self) -> list[str]:
        """The totals on a cycle of negative weight, found by Bellman and Ford's method."""
        register, via = np.zeros(self.size), np.zeros(self.size, int)
        for _ in range(self.size):
            offers, lowered = register[self.tail] + self.weight, register.copy()
            np.minimum.at(lowered, self.head, offers)
            used = np.flatnonzero((offers == lowered[self.head]) & (offers < register[self.head]))
            if not len(used):
                return []
            register, via[self.head[used]] = lowered, used
        trail = [used[0]]
        for _ in range(2 * self.size):
            trail.append(via[self.tail[trail[-1]]])
        return [name for name in dict.fromkeys(self.name[np.unique(trail[self.size :])].tolist()) if name]

    def enforce(self, energy: Floats) -> Floats:
        """[S, P]: midway between the nearest feasible registers below and above, where a row is not feasible."""
        register = np.pad(energy.cumsum(1), [(0, 0), (1, 0)])
        broken = (register[:, self.head] > register[:, self.tail] + self.weight).any(1)
        if broken.any():
            below = self._settle(register[broken], self.head, self.tail)
            above = -self._settle(-register[broken], self.tail, self.head)
            energy[broken] = np.diff(below + above) / 2
        return energy

    def _settle(self, register: Floats, head: Ints, tail: Ints) -> Floats:
        order = np.argsort(head)
        firsts = np.searchsorted(head[order], np.arange(self.size))
        for _ in range(self.size):
            offers = np.minimum.reduceat(register[:, tail[order]] + self.weight[order], firsts, axis=1)
            if (offers >= register).all():
                break
            register = np.minimum(register, offers)
        return register


def _floor(rows: Floats) -> None:
    np.maximum(rows, 0, out=rows)


def _slack(total: Total) -> float:
    """What floating point may lose in subtracting the measured readings."""
    return 1e-8 + 1e-13 * abs(total.kwh)


def _check_alone(total: Total, exports: bool) -> None:
    allowance = total.tolerance + _slack(total)
    if total.start == total.stop and abs(total.kwh) > allowance:
        raise InvalidInput(
            f"Nothing is missing in the span of {total.name}, and it differs from the measured readings by "
            f"{total.kwh:+.6g} kWh. Correct it, or give it a tolerance."
        )
    if not exports and total.kwh < -allowance:
        raise InvalidInput(
            f"The measured readings in the span of {total.name} already exceed it by {-total.kwh:.6g} kWh, and this "
            "meter does not export. Correct it, or give it a tolerance."
        )


def _overlapping(totals: Sequence[Total]) -> Iterator[list[Total]]:
    """Groups of totals that have no interval in common with any other group."""
    ordered = sorted((total for total in totals if total.start < total.stop), key=lambda total: total.start)
    first, reach = 0, 0
    for number, total in enumerate(ordered, 1):
        reach = max(reach, total.stop)
        if number - first > MOST_OVERLAPPING:
            raise TooLarge(f"More than {MOST_OVERLAPPING} totals overlap each other. Ask for a shorter range.")
        if number == len(ordered) or ordered[number].start >= reach:
            yield ordered[first:number]
            first = number


def _update(energy: Floats, lengths: Ints, totals: list[Total], ends: Ints) -> Floats:
    """[S, P] energies, conditioned on one total after another as if the pieces were independent normals."""
    # The small terms decide what gives way when the paths show no uncertainty: first large pieces, last empty ones.
    prior = energy.var(0) + 1e-6 * energy.mean(0) ** 2
    prior += 1e-10 * (prior.max() or 1) * lengths / lengths.sum()
    for total, (start, stop) in zip(totals, ends, strict=True):
        # What no path reaches is shared by size, as scaling would share it, and not by the paths' noisy variances.
        sums, sizes = energy[:, start:stop].sum(1), np.abs(energy[-1:, start:stop])
        beyond = max(abs(total.kwh - np.clip(total.kwh, sums.min(), sums.max())) - total.tolerance, 0)
        prior[start:stop] += beyond**2 * _shares(sizes, lengths[start:stop].astype(float))[0]
    covariance = np.diag(prior)
    for number in np.argsort(ends[:, 1] - ends[:, 0], kind="stable"):
        total, span = totals[number], slice(*ends[number])
        link = covariance[span].sum(0)
        variance = link[span].sum()
        if variance <= 1e-13 * prior[span].sum():
            continue  # earlier totals have settled this one
        moved = np.flatnonzero(link)
        sums = energy[:, span].sum(1)
        energy[:, moved] += np.outer(_truncate(sums, total) - sums, link[moved] / variance)
        learnt = variance / (variance + total.tolerance**2 / 3)
        covariance[np.ix_(moved, moved)] -= np.outer(link[moved], link[moved] * (learnt / variance))
    return energy


def _truncate(sums: Floats, total: Total) -> Floats:
    """Move each sum to its own rank in their distribution cut to the tolerance, so that none pile up at its edges."""
    low, high, centre = total.kwh - total.tolerance, total.kwh + total.tolerance, sums.mean()
    width = sums.std() * np.sqrt(3) / np.pi  # of the logistic distribution with their variance
    if width and (sums.min() < low or sums.max() > high):
        rank, floor, ceiling = ((value - centre) / width for value in (sums, low, high))

        def log_mass(sign: int) -> Floats:
            """Of all that lies below the new sum, or for -1 above it."""
            from_floor = np.logaddexp(0, rank) + np.logaddexp(0, -sign * floor)
            from_ceiling = np.logaddexp(0, -rank) + np.logaddexp(0, -sign * ceiling)
            return np.logaddexp(-from_floor, -from_ceiling)

        sums = centre + width * (log_mass(1) - log_mass(-1))
    return np.clip(sums, low, high)


def _move(rows: Floats, energy: Floats) -> None:
    """Give each of [S + 1, n] rows exactly its energy, in place. The last row is the mean of the others."""
    sums, before = rows.sum(1), rows.copy()
    reached = np.clip(energy, sums.min(), sums.max())
    _shift(rows[:-1], rows[-1], reached[:-1])
    _rescale(rows, reached)
    rows[:] = _scaled(rows, energy)

    # In the tails a shift rests on a few draws, whose noise would be peaks in the mean. So there it fades out.
    likely = np.clip(energy[-1], *np.quantile(sums, [_TAIL, 1 - _TAIL]))
    if (beyond := abs(energy[-1] - likely)) > _TRACE and abs(energy[-1] - sums[-1]) > _TRACE:
        rows[-1] += (_scaled(before, energy)[-1] - rows[-1]) * beyond / (beyond + abs(likely - sums[-1]))


def _shift(paths: Floats, mean: Floats, energy: Floats) -> None:
    """Bring [S, n] paths near their energies, in place, by adding one amount to the log-odds of all of a path's ranks.

    So a quiet path that must use more gains spikes where other paths have them, which no scaling could give it.
    """
    moving = np.abs(energy - paths.sum(1)) > _TRACE
    count, length = paths.shape
    order = (paths + _TRACE * np.random.default_rng(0).random(paths.shape)).argsort(0)  # ties fall at random
    ordered, odds, ranks = np.take_along_axis(paths, order, 0), np.empty(paths.shape), np.arange(count)[:, None] + 0.5
    np.put_along_axis(odds, order, ranks / (count - ranks), 0)
    odds, shifted, shift = odds[moving], paths[moving], np.zeros((moving.sum(), 1))
    for step in 2.5 / 2 ** np.arange(6):  # bisection
        shift += step * np.sign(energy[moving] - shifted.sum(1))[:, None]
        shifted = ordered.take((count * odds / (odds + np.exp(-shift))).astype(int) * length + np.arange(length))
    change = (shifted - paths[moving]).sum(0) / count
    paths[moving] = shifted
    np.maximum(mean + change, np.minimum(mean, ordered[0]), out=mean)


def _rescale(rows: Floats, energy: Floats) -> None:
    """Give each of [S, n] rows exactly its energy, in place.

    What all rows share is base load and stays, while the rest is scaled. Only an energy beyond the rows' own range
    scales the base load too.
    """
    base, sums = rows.min(0), rows.sum(1)
    changed = np.abs(energy - sums) > _TRACE
    likely = np.clip(energy, base.sum(), sums.max())
    rest = rows - base
    rows[changed] = _scaled(base + _shares(rest, rest.mean(0)) * (likely - base.sum())[:, None], energy)[changed]


def _scaled(rows: Floats, energy: Floats) -> Floats:
    """[S, n] rows with these energies. Each interval changes in proportion to its size, be it import or export.

    It stops at zero, and the rest goes where the rows flow the other way, or panels would export by night.
    """
    sizes, change = np.abs(rows), (energy - rows.sum(1))[:, None]
    scaled = rows + _shares(sizes, sizes.mean(0)) * change * (np.abs(change) > _TRACE)
    outlets = np.where(change > 0, rows.clip(0).mean(0), (-rows).clip(0).mean(0))
    past_zero = scaled * ((scaled * rows < 0) & outlets.any(1, keepdims=True))
    return scaled - past_zero + _shares(outlets, sizes.mean(0)) * past_zero.sum(1, keepdims=True)


def _shares(weights: Floats, usual: Floats) -> Floats:
    """[S, n] rows that sum to one. A row of zeros takes the `usual` weights, and failing those, even ones."""
    weights = np.where(weights.any(1, keepdims=True), weights, usual if usual.any() else 1)
    return weights / weights.sum(1, keepdims=True)
