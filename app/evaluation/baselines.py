"""The rules that utilities use, as imputers that need no training. A holiday counts as a Sunday."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.days import SATURDAY
from app.errors import InvalidInput
from app.model.interface import Fill, Histories, Imputer, Wanted
from app.model.noise import Noise


@dataclass(frozen=True)
class Candidates:
    """Equally likely values for each of M slots."""

    values: Floats  # [M, K] NaN past the count
    count: Ints  # [M] at least 1

    @property
    def mean(self) -> Floats:
        return np.nansum(self.values, axis=1, dtype=np.float64) / self.count

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """[Q, M], interpolated between order statistics."""
        ordered, slot = np.sort(self.values, axis=1), np.arange(len(self.count))
        position = np.array(levels)[:, None] * (self.count - 1)
        below, above = ordered[slot, np.floor(position).astype(int)], ordered[slot, np.ceil(position).astype(int)]
        return below + (above - below) * (position % 1)


class Rule(ABC):
    """Fills each user from that user's readings alone."""

    def fill(self, histories: Histories, wanted: Wanted, levels: Sequence[float], seed: int) -> Fill:
        mean = histories.kwh[wanted].astype(np.float64)
        quantiles = np.repeat(mean[None], len(levels), axis=0)
        for row, slot, candidates in self._by_user(histories, wanted):
            mean[row, slot], quantiles[:, row, slot] = candidates.mean, candidates.quantiles(levels)
        return Fill(mean, quantiles)

    def sample(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        """One draw picks the candidate for all of a day's slots, so a sample is one real day as far as may be."""
        paths = np.repeat(histories.kwh[wanted][None], samples, axis=0)
        noise = Noise.of(seed, histories.keys[wanted.user], histories.dates.days[wanted.day])
        draws = noise.uniform("like day", samples).T.astype(np.float64)
        for row, slot, candidates in self._by_user(histories, wanted):
            choice = (draws[:, row] * candidates.count).astype(int)
            paths[:, row, slot] = candidates.values[np.arange(len(row)), choice]
        return paths

    @abstractmethod
    def candidates(self, kwh: Floats, weekday: Ints, day: Ints, slot: Ints) -> Candidates:
        """For M missing slots of one user's [D, T] readings."""

    def _by_user(self, histories: Histories, wanted: Wanted) -> Iterator[tuple[Ints, Ints, Candidates]]:
        weekday = histories.dates.kinds
        order = np.argsort(wanted.user, kind="stable")
        users, firsts = np.unique(wanted.user[order], return_index=True)
        for user, rows in zip(users, np.split(order, firsts)[1:], strict=True):
            kwh = histories.kwh[user]
            if np.isnan(kwh).all():
                raise InvalidInput("A rule cannot fill a user who has no readings. Upload some, or use a model.")
            index, slot = np.nonzero(np.isnan(kwh[wanted.day[rows]]))
            yield rows[index], slot, self.candidates(kwh, weekday, wanted.day[rows[index]], slot)


class Linear(Rule):
    """A straight line between the readings on either side; past the first or last reading, that reading."""

    def candidates(self, kwh: Floats, weekday: Ints, day: Ints, slot: Ints) -> Candidates:
        return _certain(_interpolate(kwh, day, slot))


class SameWeekdays(Rule):
    """The mean of the three nearest same weekdays."""

    def candidates(self, kwh: Floats, weekday: Ints, day: Ints, slot: Ints) -> Candidates:
        return _certain(_nearest(kwh, [weekday, weekday >= SATURDAY, np.zeros_like(weekday)], day, slot, 3).mean)


class UtilityRule(SameWeekdays):
    """The same, except for a straight line across gaps of up to two hours."""

    LINE_HOURS = 2

    def candidates(self, kwh: Floats, weekday: Ints, day: Ints, slot: Ints) -> Candidates:
        known = np.concatenate([[-np.inf], np.flatnonzero(~np.isnan(kwh)), [np.inf]])
        after = np.searchsorted(known, day * kwh.shape[1] + slot)
        brief = known[after] - known[after - 1] - 1 <= kwh.shape[1] * self.LINE_HOURS / 24
        usual = super().candidates(kwh, weekday, day, slot).mean
        return _certain(np.where(brief, _interpolate(kwh, day, slot), usual))


class LikeDays(Rule):
    """The same slot on the twenty nearest working days, or weekend days."""

    def candidates(self, kwh: Floats, weekday: Ints, day: Ints, slot: Ints) -> Candidates:
        return _nearest(kwh, [weekday >= SATURDAY, np.zeros_like(weekday)], day, slot, 20)


RULES: Mapping[str, Imputer] = {"linear": Linear(), "utility_rule": UtilityRule(), "like_days": LikeDays()}


def _certain(values: Floats) -> Candidates:
    return Candidates(values[:, None], np.ones(len(values), int))


def _interpolate(kwh: Floats, day: Ints, slot: Ints) -> Floats:
    known = np.flatnonzero(~np.isnan(kwh))
    return np.interp(day * kwh.shape[1] + slot, known, kwh.ravel()[known])


def _nearest(kwh: Floats, likenesses: list[Ints | Bools], day: Ints, slot: Ints, most: int) -> Candidates:
    """Each slot's readings on the nearest days of the same class, earlier days winning ties.

    Each of `likenesses` gives the [D] days a class. Where one finds nothing the next is tried, and last of all a line.
    """
    if not likenesses:
        return _certain(_interpolate(kwh, day, slot))
    classes, (days, slots) = likenesses[0], kwh.shape
    known_day, known_slot = np.nonzero(~np.isnan(kwh))
    # On one line, ordered by class, slot and day, the nearest readings of a slot are a run of neighbours.
    line = np.sort((classes[known_day] * slots + known_slot) * days + known_day)
    origin = (classes[day] * slots + slot) * days
    first, here, stop = np.searchsorted(line, [origin, origin + day, origin + days])
    count = np.minimum(stop - first, most)
    start, latest = np.maximum(here - count, first), np.minimum(here, stop - count)
    while (open_ := start < latest).any():
        middle = (start + latest) // 2
        far_end = line.take(middle + count, mode="clip")
        later = open_ & (line.take(middle, mode="clip") + far_end < 2 * (origin + day))
        start, latest = np.where(later, middle + 1, start), np.where(later, latest, middle)

    values = kwh[line.take(start[:, None] + np.arange(most), mode="clip") % days, slot[:, None]]
    values[np.arange(most) >= count[:, None]] = np.nan
    if (none := count == 0).any():
        looser = _nearest(kwh, likenesses[1:], day[none], slot[none], most)
        values[none, : looser.values.shape[1]], count[none] = looser.values, looser.count
    return Candidates(values, count)
