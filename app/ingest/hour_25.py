"""Hour 25 is the last of autumn's long day in some files, and in others the hour that the clock repeats."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.days import Calendar

NUMBER = 25
_RUN = np.arange(1, 4)  # so many hours in a row after it are no accident of shuffled rows


class Hour25(NamedTuple):
    follows: int | None  # the hour before it, where it stands amid the day, as in 1, 2, 25, 3


def find(chunks: Iterable[Floats]) -> Hour25 | None:
    """Among the hours' numbers as the file has them. It reads on until one has enough neighbours to tell."""
    found, hours = None, np.empty(0)
    for chunk in chunks:
        hours = np.append(hours[-2 * len(_RUN) :], chunk[~np.isnan(chunk)])
        hours = hours[np.diff(hours, prepend=np.nan) != 0]  # users may stand side by side
        if not len(places := np.flatnonzero(hours == NUMBER)):
            continue
        for ordered in (hours, hours[::-1]):
            at = np.flatnonzero(ordered[1 : -len(_RUN)] == NUMBER) + 1
            before = ordered[at - 1]
            amid = before[(ordered[at[:, None] + _RUN] == before[:, None] + _RUN).all(1)]
            if 2 * len(amid) > len(at):
                return Hour25(int(amid[0]))
        found = Hour25(None)
        if ((places >= len(_RUN)) & (places < len(hours) - len(_RUN))).any():
            break
    return found


def repeated_hours(day: Ints, timezone: str) -> Ints:
    """The hour, from 0, that the clock shows twice on each day, or -1."""
    days, which = np.unique(day, return_inverse=True)
    slots = Calendar(timezone, 60).clock_slots(days)
    return np.where(np.diff(slots) == 0, slots[:, 1:], -1).max(1, initial=-1)[which]
