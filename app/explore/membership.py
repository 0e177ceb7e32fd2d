"""How far a fleet's mean moves only because other meters reported.

When shops join a fleet of homes, or a factory loses an afternoon, the mean jumps though nobody did anything unusual. So
a reading is taken as its meter's habit for that weekday and slot, plus what all meters have in common that day: a
two-way fixed-effects model. Its normal equations are sums over meters, so one pass over the fleet is enough.

A meter takes part in what is common by its *swing*, how far its readings move from week to week: a cold week adds
more to a home with a heat pump than to a flat. Its size would not do, since a large factory may ignore the weather.

Shapes: U meters, D days, T clock slots, and E days of one weekday.
"""

import numpy as np

from app.arrays import Floats, Ints
from app.days import Calendar, kind_of

_LEAST_OVERLAP = 0.01  # periods that have a smaller share of their swing in common cannot be compared
_MOST_GAIN = 2  # or the whims of a few homes would stand for those of a silent factory
_LEAST_SWING = 1e-9  # kWh, so that meters that never vary still count


class Membership:
    def __init__(self, calendar: Calendar, days: Ints) -> None:
        weekday = kind_of(days, calendar.is_holiday(days))
        self._weekdays = [np.flatnonzero(weekday == each) for each in np.unique(weekday)]
        self._habits, self._swings = np.zeros((2, len(days), calendar.slots))  # summed over the meters that reported
        self._overlaps = [np.zeros((len(rows), len(rows))) for rows in self._weekdays]  # [E, E] swing in common

    def add(self, kwh: Floats) -> None:
        """[U, D, T] of whole meters, NaN where missing."""
        swings = _upper_quartile(np.hstack([_weekly_moves(kwh[:, rows]) for rows in self._weekdays])) + _LEAST_SWING
        for rows, overlap in zip(self._weekdays, self._overlaps, strict=True):
            values = kwh[:, rows]
            known = ~np.isnan(values)
            self._habits[rows] += np.einsum("uet,ut->et", known, _ratio(np.nansum(values, 1), known.sum(1)))
            self._swings[rows] += np.tensordot(swings, known, 1)
            present = known.mean(2)
            overlap += present.T * swings @ _ratio(present, present.sum(1, keepdims=True))

    def shift(self, total: Floats, meters: Floats) -> Floats:
        """[D, T]: the mean of the meters that reported, less that of the usual mix of meters."""
        plain, habit = _ratio(total, meters), _ratio(self._habits, meters)
        gain = _ratio(meters, self._swings) * self._swings.sum() / np.maximum(meters.sum(), 1)
        mean = habit + gain.clip(max=_MOST_GAIN) * (plain - habit)  # had they swung as the usual mix does
        shift = plain - mean
        for rows, overlap in zip(self._weekdays, self._overlaps, strict=True):
            known = meters[rows] > 0
            # A habit also holds the seasons in which its meter was there, and so does the mean of those same days.
            unusual = known * (habit[rows] - _ratio(overlap @ mean[rows], overlap @ known))
            weight = np.sqrt(overlap.sum(1, keepdims=True))
            laplacian = np.eye(len(rows)) - _ratio(overlap, weight * weight.T)
            sizes, directions = np.linalg.eigh(laplacian)
            sizes, directions = sizes[sizes > _LEAST_OVERLAP], directions[:, sizes > _LEAST_OVERLAP]
            shift[rows] += _ratio(directions / sizes @ (directions.T @ (weight * unusual)), weight)
        return shift


def _weekly_moves(kwh: Floats) -> Floats:
    """[U, E, T] to [U, E]: the mean distance of a day's readings from the latest before them. NaN if there are none."""
    kwh = np.pad(kwh, [(0, 0), (1, 0), (0, 0)], constant_values=np.nan)
    latest = np.maximum.accumulate(~np.isnan(kwh) * np.arange(kwh.shape[1])[:, None], 1)
    moves = np.abs(kwh[:, 1:] - np.take_along_axis(kwh, latest[:, :-1], 1))
    return np.ma.masked_invalid(moves).mean(2).filled(np.nan)


def _upper_quartile(values: Floats) -> Floats:
    """[U, D] to [U], and 0 with none. A mean would follow a fault's marker, and a median a home that is often empty."""
    ranks = np.isfinite(values).sum(1) * 3 // 4
    return np.nan_to_num(np.sort(values)[np.arange(len(values)), ranks])


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
