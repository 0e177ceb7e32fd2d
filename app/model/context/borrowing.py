"""Readings from other times of day, for a history that is short or whose meter is hardly ever read at some hours.

With few like days or none to show how a slot varies, its interval would be far too narrow and its mean too low.
Shapes: N wanted days, K like days for each, W slots in a window.
"""

import numpy as np

from app.arrays import Bools, Floats, Ints, known_mean

_ENOUGH = 3  # like days with a reading
_REGULAR = 0.7  # of the mean step from one slot to the next


def keep_their_hours(like: Floats, has: Floats) -> Bools:
    """[N]: whether the few real days of [N, K, W] kWh match each other far better than they would if shifted.

    Such a meter runs on a timer, and shifted repeats would only blur it.
    """
    regular = np.zeros(len(like), bool)
    for row in np.flatnonzero((has.sum(1) > 1) & (has[:, -1] == 0)):
        days = like[row, has[row] > 0]
        apart = _mean_size(days[:, None] - days) + np.diag(np.full(len(days), np.inf))
        regular[row] = np.median(apart.min(1)) < _REGULAR * _mean_size(np.diff(days).ravel())
    return regular


def _mean_size(differences: Floats) -> Floats:
    """Along the last axis, of those that are known. Infinite if none is."""
    return np.nan_to_num(known_mean(np.abs(differences), -1), nan=np.inf)


def borrow_for_thin_slots(like: Floats, seen: Bools, inside: slice) -> bool:
    """Fills some of the like days' absent levels [N, K, W], in place. False if no slot `inside` a day needed it."""
    counts = seen.sum(1, np.uint8)
    thin = counts < np.minimum(counts.max(1, keepdims=True) / 3, _ENOUGH)
    rows = np.flatnonzero(thin[:, inside].any(1))
    for row in rows:
        _borrow(like[row], thin[row], counts[row])
    return bool(len(rows))


def _borrow(like: Floats, thin: Bools, counts: Ints) -> None:
    """Each day gives from its own nearest slots: from more of them, the further away those are."""
    days, givers, takers = np.arange(len(like))[:, None], np.flatnonzero(~thin), np.flatnonzero(thin)
    apart = np.abs(takers[:, None] - givers)
    turn = days % np.minimum(1 + apart.min(1), len(givers))  # [K, takers]
    offered = like[days, givers[apart.argsort(stable=True)[np.arange(len(takers)), turn]]]
    usable = np.isnan(like[:, takers]) & ~np.isnan(offered)
    taken = usable & (usable.cumsum(0) <= len(like) / (1.0 + counts[takers]) ** 2)  # a slot's own readings soon prevail
    like[:, takers] = np.where(taken, offered, like[:, takers])
