"""Traits for households that do not exist, from the traits of real ones.

The fleet is cut into *circles*. They are small only where it has plainly different kinds of user, since a fit to a few
neighbours would show who they were. Within a circle each trait is replaced by its normal score. What members have in
common, size and the main axes of those scores, is kept; their quirks are dealt out afresh; and an orthogonal matrix
mixes all members into each household. The mixed scores are read off the circle's distribution of each trait.

Whatever a circle shows by chance is a mark of its members. So a detail is kept only where it is well beyond chance.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri
lazy from scipy.stats import rankdata

from app.arrays import Floats, Ints
from app.errors import InvalidInput

SMALLEST_CIRCLE = 20
_LARGE_CIRCLE, _LARGE_IN_ROOTS = 60, 4  # members, and times the root of all users, so a larger fleet hides each better
SHARERS = 10  # the largest households, which stand in for the largest customer together
_COMMON_AXES, _PARTS_OF_A_DAY = 3, 4
_RUN = 16  # neighbouring traits whose quirks are dealt out together, where nothing more is known of them
_BLUR = 2.0  # ranks over which a trait's distribution is smoothed, since its gaps and clumps are particular members
_DISTINCT = 0.78  # of the variance on the main axis that a cut must explain; in one normal cloud it explains 0.64
# Times what chance gives on average, at which a detail starts to count, and at which it counts in full.
_CLEAR_LINK, _CLEAR_SHAPE = (1.5, 6), (4, 8)
_LEAST_CHANCE = 0.5  # even a clear link marks its members, and loosening half of it costs little fidelity


class Layout(NamedTuple):
    """Every column of the traits is in one of these sets. In each list, the first says the most about a user."""

    parts: Sequence[Ints]  # whose quirks must agree with each other
    curves: Sequence[Ints] = ()  # that run once round the clock, with as many columns for each hour
    unbounded: Sequence[Ints] = ()  # those of the above that stay valid a little outside the members' range

    def groups(self, columns: int) -> Floats:
        """[G, F]: each trait's share in each group of quirks that is dealt out together."""
        groups = np.zeros((len(self.parts) + _PARTS_OF_A_DAY, columns))
        for group, part in zip(groups, self.parts, strict=False):
            group[part] = 1
        for curve in self.curves:
            # The parts of a day fade into each other, so that a household has no step where they meet.
            time = (np.arange(len(curve)) + 0.5) / len(curve) * _PARTS_OF_A_DAY
            since = (time - np.arange(_PARTS_OF_A_DAY)[:, None]) % _PARTS_OF_A_DAY
            groups[len(self.parts) :, curve] = np.sin(since.clip(max=2) * np.pi / 2) ** 2
        return groups


def require_enough(users: int) -> None:
    if users < SMALLEST_CIRCLE:
        raise InvalidInput(
            f"New households are blended from at least {SMALLEST_CIRCLE} real customers, so that none is one of them "
            f"in disguise, and there are {users} who use energy. Upload more customers, or widen the filter."
        )


def invent(traits: Floats, size_column: int, count: int, seed: int, layout: Layout | None = None) -> Floats:
    """[U, F] to [count, F]. However few are asked for, they spread over kinds and sizes as the real users do."""
    users, columns = traits.shape
    random = np.random.default_rng(seed % 2**64)
    layout = layout or Layout(np.split(np.arange(columns), range(_RUN, columns, _RUN)))
    # Ranks would close the gaps between kinds, so the traits are only rid of their outliers and their units.
    standard = _standard(traits.clip(*np.quantile(traits, [0.03, 0.97], axis=0)))
    # With no timing to loosen, cuts that are not plain would show who the members were.
    large = max(_LARGE_CIRCLE, _LARGE_IN_ROOTS * users**0.5) if layout.curves else users
    kinds = _divide(standard, np.arange(users), large)
    circles = [_Circle(traits[members], size_column, layout) for members in kinds]
    invented = np.empty((count, columns), np.float32)
    for start in range(0, count, users):
        drawn, wanted = (circle.draw(random) for circle in circles), min(count - start, users)
        fleet = np.vstack([own[own[:, size_column].argsort()] for own in drawn])
        evenly = ((np.arange(wanted) + random.random()) * users / wanted).astype(int)
        invented[start : start + wanted] = fleet[random.permutation(evenly)]
    return invented


class _Circle:
    def __init__(self, traits: Floats, size_column: int, layout: Layout) -> None:
        scores = _centred(ndtri((rankdata(traits, axis=0) - 0.5) / len(traits)))
        axes = np.column_stack([scores[:, size_column], _main_axes(scores, _COMMON_AXES)])
        self.common = axes @ np.linalg.lstsq(axes, scores)[0]
        self.quirks, self.groups, self.curves = scores - self.common, layout.groups(scores.shape[1]), layout.curves
        timing = _timing(scores[:, self.curves[0]]) if self.curves else scores[:, :0]
        # Members whose timing says nothing of their other traits are of one kind, and differ only by chance.
        self.chance = float(np.interp(_link(timing, scores[:, layout.parts[0]]), _CLEAR_LINK, (1, _LEAST_CHANCE)))
        self.values = _distributions(traits, size_column, layout, self.chance)
        angles = 2 * np.pi * np.outer(*2 * [np.arange(len(traits))]) / len(traits)
        self.hartley = np.cos(angles) + np.sin(angles)  # orthogonal at any size, with no entry above √2

    def draw(self, random: np.random.Generator) -> Floats:
        """As many new households as there are members."""
        count = len(self.common)
        scores = self.common + sum(random.permutation(self.quirks) * np.sqrt(shares) for shares in self.groups)
        self._loosen_timing(scores, random)
        # The first row is constant, and would mix nothing, so a shuffled copy of the second stands in for it.
        mixing = np.vstack([random.permutation(self.hartley[1]), random.permutation(self.hartley[1:], axis=1)])
        places = (mixing @ scores).argsort(0).argsort(0)
        nudge = random.uniform(-0.5, 0.5, (count, 1))  # so that values do not repeat from one draw to the next
        neighbours = (places + np.sign(nudge).astype(int)).clip(0, count - 1)
        own, next_to = (np.take_along_axis(self.values, index, 0) for index in (places, neighbours))
        return own + np.abs(nudge) * (next_to - own)

    def _loosen_timing(self, scores: Floats, random: np.random.Generator) -> None:
        """In place. Among a few similar members, how timing goes with their other traits is chance, and marks them.

        So far as it is, each takes another's timing, turned round the clock.
        """
        others, hours = random.permutation(len(scores))[:, None], random.integers(24, size=(len(scores), 1))
        for curve in self.curves:
            own = _timing(scores[:, curve])
            turned = own[others, (np.arange(len(curve)) + hours * len(curve) // 24) % len(curve)]
            scores[:, curve] += ((1 - self.chance) ** 0.5 - 1) * own + self.chance**0.5 * _centred(turned)


def _centred(values: Floats) -> Floats:
    return values - values.mean(0)


def _timing(curves: Floats) -> Floats:
    """[U, C] curves, less each one's own mean."""
    return curves - curves.mean(1, keepdims=True)


def _link(first: Floats, second: Floats) -> float:
    """The squared covariance of centred [U, A] and [U, B], over what unrelated traits would show."""
    by_chance = np.square(first).sum() * np.square(second).sum() / (len(first) - 1)
    return np.square(first.T @ second).sum() / (by_chance + 1e-9)


def _distributions(traits: Floats, size_column: int, layout: Layout, chance: float) -> Floats:
    """[U, F]: ascending values for each trait to take.

    So far as members differ by `chance`, unbounded traits follow a log-normal, unless they clearly have another shape.
    """
    values = np.sort(traits, axis=0).astype(np.float64)
    # An extreme would point at one customer, so it gives way to the runner-up. Several share the size that is left.
    excess = values[-1, size_column] - values[-2, size_column]
    values[[0, -1]] = values[[1, -2]]
    values[-SHARERS:, size_column] += excess / SHARERS

    smooth = gaussian_filter1d(values, _BLUR, axis=0)
    for columns in layout.unbounded:
        positive = columns[values[0, columns] > 0]
        fitted, misfit = _log_normal(values[:, positive])
        smooth[:, positive] += chance * np.interp(misfit, _CLEAR_SHAPE, (1, 0)) * (fitted - smooth[:, positive])
    return smooth


def _log_normal(values: Floats) -> tuple[Floats, Floats]:
    """For ascending, positive [U, F]: a log-normal with the same mean, and [F] its misfit, over what chance gives."""
    scores, logs = _standard(ndtri((np.arange(len(values))[:, None] + 0.5) / len(values))), np.log(values)
    factors = np.exp(scores * logs.std(0))
    return values.mean(0) * factors / factors.mean(0), np.square(_standard(logs) - scores).sum(0)


def _standard(values: Floats) -> Floats:
    return _centred(values) / (values.std(0) + 1e-12)


def _divide(traits: Floats, members: Ints, large: float) -> Iterator[Ints]:
    """Cuts across one of the main axes, for as long as that leaves two distinct circles, or two `large` ones."""
    count = len(members)
    if count >= 2 * SMALLEST_CIRCLE:
        axes = _main_axes(_centred(traits[members]), _COMMON_AXES)
        order, cuts = axes.argsort(0), np.arange(SMALLEST_CIRCLE, count - SMALLEST_CIRCLE + 1)
        explained = np.sort(axes, 0).cumsum(0)[cuts - 1] ** 2 * (count / (cuts * (count - cuts)))[:, None]
        allowed = explained > _DISTINCT
        allowed[:, 0] |= np.minimum(cuts, count - cuts) >= large
        if allowed.any():
            cut, axis = np.unravel_index((explained * allowed).argmax(), explained.shape)
            for side in np.split(members[order[:, axis]], [cuts[cut]]):
                yield from _divide(traits, side, large)
            return
    yield members


def _main_axes(centred: Floats, count: int) -> Floats:
    """[U, count]: each user's place along the principal axes, in columns of unit length."""
    return np.linalg.svd(centred, full_matrices=False)[0][:, :count]
