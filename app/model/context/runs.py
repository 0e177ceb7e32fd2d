"""Loads that are off but for rare, short runs, such as a pump or a lone charger.

All their energy lies in the outermost knots, which the pinball loss hardly weighs, so the network alone loses most of
it. For them those knots follow a plain account of the like days: in each slot, some chance of a run of one height.

Shapes: N wanted days, R of them with such a load, K like days for each, T slots. Energy is in the user's scale.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.arrays import Bools, Floats, Ints
from app.model.context.levels import to_kwh, to_level
from app.model.context.marginals import PROBABILITIES
from app.model.context.windows import DayWindows

# The account counts not at all at the first of each pair, and wholly at the second.
_SPIKY = (8, 14)  # over all the like days
_SPIKY_WITHIN_DAYS = (4, 6)  # which a holiday home's stays are not
_OF_ONE_HEIGHT = (1.3, 1.15)  # the runs' third moment against their second and first: 1 if they are all alike
_UNLIKELY = (0.3, 0.15)  # a run's chance at its usual hours. The network does better with a timer.

_DRIFT_HOURS = 0.5  # how far a run may be from those seen
_AT_ANY_HOUR = 0.1  # the share of runs that keep no hours
_SIGHT_HOURS = 1.0  # within which a reading tells the network more than the like days do
_QUIET = 0.1  # of a run's height: a reading below it is no run
_OUTERMOST = 6  # knots that may also be lowered
_UNDER_A_RISE = 0.28  # a straight rise in levels, which are logarithms, holds this share of its top
_ONE, _TINY = np.ones((), np.float32), 1e-6


class Runs(NamedTuple):
    rows: Ints  # [R] among the wanted days
    heed: Floats  # [R, T] from 0 to 1
    knots: Floats  # [R, T, knots] levels
    quiet: Floats  # [R, T, 1] the level up to which a reading is no run

    def amend(self, knots: Floats) -> None:
        """Moves the network's knots [N, T, knots] towards these, in place."""
        own = np.sort(knots[self.rows])
        lowest = np.minimum(own, np.maximum(own[..., -_OUTERMOST - 1, None], self.quiet))
        knots[self.rows] = own + self.heed[..., None] * (np.maximum(self.knots, lowest) - own)


def rare_runs(windows: DayWindows, usual: Floats, user: Ints, kind: Ints, like_kinds: Ints) -> Runs | None:
    """From the users' `usual` levels [U, 7, T], and the kinds of the wanted days [N] and of their like days [N, K]."""
    rows = np.flatnonzero(windows.spikiness > _SPIKY[0])
    if not rows.size:
        return None
    like, base = (part[rows, ..., windows.inside] for part in (windows.like, windows.base))
    seen, known = (part[rows, ..., windows.inside] for part in (windows.like_seen, windows.today_seen))
    energy, hour = to_kwh(like + base[:, None], _ONE), like.shape[2] / 24
    idle = np.median(energy, 1, keepdims=True).clip(0)
    extra = (energy - idle).clip(0) * seen
    squares = np.square(extra).sum((1, 2))
    height = _ratio(squares, extra.sum((1, 2)))[:, None]

    weights = windows.weights[rows, :, None] * seen
    exposure = weights * _busier(usual[user[rows]], like_kinds[rows], kind[rows])[..., None]
    chance = _ratio((weights * extra).sum(1), exposure.sum(1) * height)
    chance = gaussian_filter1d(chance, _DRIFT_HOURS * hour, mode="wrap")

    fit = _ramp(windows.spikiness[rows], _SPIKY) * _fit(extra, squares, seen, height, chance)
    blind = gaussian_filter1d((~known).astype(np.float32), _SIGHT_HOURS * hour, mode="nearest")
    risen = _risen(chance + _AT_ANY_HOUR * (chance.mean(1, keepdims=True) - chance))
    knots, quiet = (to_level(idle.mT + share * height[..., None], _ONE) for share in (risen, _QUIET))
    return Runs(rows, fit[:, None] * blind, knots, quiet)


def _busier(routine: Floats, like_kinds: Ints, kind: Ints) -> Floats:
    """[R, K]: how many times as much runs on each like day's weekday as on the wanted day's, by `routine` [R, 7, T]."""
    busy = routine.mean(2) - routine.min((1, 2))[:, None] + _TINY
    return np.take_along_axis(busy, like_kinds, 1) / np.take_along_axis(busy, kind[:, None], 1)


def _fit(extra: Floats, squares: Floats, seen: Bools, height: Floats, chance: Floats) -> Floats:
    """[R] from 0 to 1: how well the account suits the energy above idle [R, K, T], whose `squares` sum to [R]."""
    within_days = _ratio(squares, (np.square(extra.sum(2)) / seen.sum(2).clip(1)).sum(1))
    uneven = _ratio((extra**3).sum((1, 2)), squares * height[:, 0])
    likely = _ratio(np.square(chance).sum(1), chance.sum(1))
    return _ramp(within_days, _SPIKY_WITHIN_DAYS) * _ramp(uneven, _OF_ONE_HEIGHT) * _ramp(likely, _UNLIKELY)


def _risen(chance: Floats) -> Floats:
    """[R, T, knots]: each knot's share of a run's height, such that a slot's mean is its `chance` of that height."""
    begins, ends = _rises()
    return ((chance[..., None] - begins) / (ends - begins)).clip(0, 1)


@cache
def _rises() -> tuple[Floats, Floats]:
    """[knots] each: the chances between which a knot rises."""
    above = 1 - np.array([0, *PROBABILITIES], np.float32)
    ends = above[1:] - _UNDER_A_RISE * np.diff(above)
    return np.append(ends[1:], np.float32(0)), ends


def _ramp(values: Floats, ends: tuple[float, float]) -> Floats:
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return top / bottom.clip(_TINY)
