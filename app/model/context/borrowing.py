"""Readings for times of day at which a meter is hardly ever read, as when its gateway sleeps or a feed skips slots.

With few like days or none to show how such a slot varies, its interval would be far too narrow and its mean too low.
Shapes: N wanted days, K like days for each, W slots in a window.
"""

import numpy as np

from app.arrays import Bools, Floats, Ints

_ENOUGH = 3  # like days with a reading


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
