"""The two days a year on which the clock's slots, which is what models and rules see, are not the real intervals."""

from dataclasses import replace

import numpy as np

from app.arrays import Bools, Floats
from app.days import Profiles, Quality
from app.services.selection import Selection


def with_repeated_hours_open(selection: Selection) -> Selection:
    """Models see the first copy of autumn's repeated hour. To fill the second, they must find that slot missing."""
    calendar = selection.fleet.calendar
    long = selection.known[calendar.lengths(selection.known.day) > calendar.slots]
    if not np.isnan(long.measured).any():
        return selection
    slots, lacking = calendar.clock_slots(long.day), np.isnan(long.measured) & calendar.exists(long.day)
    hidden = ((slots[:, :, None] == slots[:, None]) & lacking[:, None]).any(axis=2) & ~lacking
    return selection.replacing(replace(long, quality=long.quality * ~hidden)) if hidden.any() else selection


def lines_in_real_time(selection: Selection, asked: Profiles, wanted: Bools, longest_hours: float) -> Floats:
    """[n] for the n `wanted` of [N, width] intervals: a straight line across a gap of up to this length, or else NaN.

    A gap that spans a change is an hour longer or shorter on the clock, on every day that it touches.
    """
    calendar, known = selection.fleet.calendar, selection.known
    users, instants = asked.user[np.nonzero(wanted)[0]], calendar.instants(asked.day)[wanted]
    lines = np.full(len(users), np.nan)
    for user in np.unique(users):
        rows = np.flatnonzero(known.user == user)
        own = known[rows[known.day[rows].argsort()]]
        measured = own.quality == Quality.MEASURED
        read_at, missing = calendar.instants(own.day)[measured], instants[users == user]
        edges = np.concatenate([[-np.inf], read_at, [np.inf]])
        after = np.searchsorted(edges, missing)
        brief = edges[after] - edges[after - 1] - calendar.step <= longest_hours * 3600
        lines[users == user] = np.where(brief, np.interp(missing, read_at, own.kwh[measured]), np.nan)
    return lines
