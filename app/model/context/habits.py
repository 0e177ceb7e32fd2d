"""A user's size and usual day, from their whole history."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.days import SATURDAY
from app.model.context.levels import daily_peaks, plausible_limit, to_level, without_faults
from app.model.interface import Readings

_TYPICAL_LEVEL, _TYPICAL_SPREAD = 1.5, 0.7  # of a user about whom nothing is known
ORDINARY = 40  # times the fleet's typical scale is never a fault, even in a home that has stood empty until now
_SMALLEST_SCALE = 0.005  # of the fleet's typical one


class Habits(NamedTuple):
    scale: Floats  # [U] the mean absolute reading, in kWh
    limit: Floats  # [U] kWh past which a reading is taken for a fault
    days: Floats  # [U] how many days' worth of readings there were
    usual: Floats  # [U, 7, T] the mean level on each kind of day
    spread: Floats  # [U, T] the standard deviation about that

    @property
    def signature(self) -> Floats:
        """[U, 3 × 24]: users who are close in this tend to move together."""
        shape = np.stack([self.usual[:, :SATURDAY].mean(1), self.usual[:, SATURDAY:].mean(1)], 1)
        shape -= shape.mean((1, 2), keepdims=True)
        return by_hour(np.concatenate([shape, self.spread[:, None]], 1)).reshape(len(shape), -1)


def by_hour(values: Floats) -> Floats:
    """[..., T] to [..., 24]."""
    hour = values.shape[-1] // 24
    return np.add.reduce([values[..., slot::hour] for slot in range(hour)]) / hour


def typical_scale(readings: Readings) -> float:
    """The fleet's median scale, to the nearest power of two, which tells nothing of any one user."""
    habits, _ = find_habits(readings, 1e-3)
    return float(np.exp2(np.log2(np.median(habits.scale[habits.days > 0]).clip(0.01)).round()))


def fault_limits(kwh: Floats, typical_scale: float) -> Floats:
    """[U, D, T] to [U]."""
    return np.maximum(plausible_limit(daily_peaks(kwh)), ORDINARY * typical_scale)


def find_habits(readings: Readings, typical_scale: float) -> tuple[Habits, Floats]:
    """The habits, and the levels [U, D, T] that they come from."""
    users, _, slots = readings.kwh.shape
    kinds = np.eye(7)[:, readings.dates.kinds]  # [7, D]; in float64, empty days cannot move a sum
    limit = fault_limits(readings.kwh, typical_scale)
    levels, scale = np.empty(readings.kwh.shape, np.float32), np.empty(users, np.float32)
    counts, totals, squares = np.empty((3, users, 7, slots))
    for user, kwh in enumerate(readings.kwh):  # one at a time, which stays in the cache
        kwh = without_faults(kwh, limit[user])
        seen = np.isfinite(kwh)
        size = np.abs(kwh[seen]).mean() if seen.any() else typical_scale
        scale[user] = max(size, _SMALLEST_SCALE * typical_scale)
        levels[user] = to_level(kwh, scale[user])
        known = np.where(seen, levels[user], 0)
        counts[user], totals[user], squares[user] = kinds @ seen, kinds @ known, kinds @ known**2

    # Each mean leans a little on a broader one, which stands in where there are no readings.
    count = counts.sum((1, 2))
    overall = (totals.sum((1, 2)) + _TYPICAL_LEVEL) / (count + 1)
    any_day = (totals.sum(1) + 0.1 * overall[:, None]) / (counts.sum(1) + 0.1)
    alike = np.equal.outer(*[np.arange(7) >= SATURDAY] * 2).astype(np.float64)
    working_or_off = (alike @ totals + any_day[:, None]) / (alike @ counts + 1)
    usual = (totals + 5 * working_or_off) / (counts + 5)
    scatter = (squares - 2 * usual * totals + usual**2 * counts).sum(1)
    spread = np.sqrt((scatter + _TYPICAL_SPREAD**2) / (counts.sum(1) + 1))
    return Habits(*(part.astype(np.float32) for part in (scale, limit, count / slots, usual, spread))), levels
