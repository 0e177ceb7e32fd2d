"""What the readings around a gap say about it. Windows are W slots: a day's T, and a margin on either side."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.model.context.analogues import find_analogues
from app.model.context.kernels import faded, finite_kernel
from app.model.context.kriging import covariance, krige
from app.model.context.windows import DayWindows

_MATCH_HOURS = (0.7, 5.0)  # the reaches over which like days are matched to the wanted one


class Nearby(NamedTuple):
    slots: Floats  # [N, ·, T]
    day: Floats  # [N, ·]
    errors: Floats  # [N, ·, K, T]: how badly each like day matches the readings around each slot


@finite_kernel
def from_nearby(windows: DayWindows, counts: Floats) -> Nearby:
    """`counts` [N] is how many of the like days exist."""
    (rows, days, width), slots, margin = windows.like.shape, windows.usual.shape[1], windows.margin
    by_slot, by_day = np.zeros((rows, 24, slots), np.float32), np.empty((rows, 8), np.float32)
    errors, hour = np.zeros((rows, len(_MATCH_HOURS), days, slots), np.float32), slots // 24
    for row in range(rows):
        today, seen, like, base = windows.today[row], windows.today_seen[row], windows.like[row], windows.base[row]
        sample, by_lag = covariance(like, windows.like_seen[row], counts[row])
        kriged, correlation = krige(today, seen, sample, by_lag), np.empty(width, np.float32)
        count = total = size = 0.0
        for slot in range(width):
            correlation[slot] = by_lag[slot] / (by_lag[0] + 1e-4)
            count, total, size = count + seen[slot], total + today[slot], size + abs(today[slot])
        by_day[row, 0] = np.sqrt(by_lag[0])
        for place, lag in enumerate((1, 2, 2 * hour + 1, 6 * hour)):
            by_day[row, 1 + place] = correlation[lag]
        by_day[row, 5], by_day[row, 6], by_day[row, 7] = count / width, total / (count + 2), size / (count + 2)

        inputs, has_readings = by_slot[row], False
        for slot in range(slots):
            at = margin + slot
            inputs[0, slot], inputs[1, slot], inputs[2, slot] = today[at], seen[at], kriged[at]
            has_readings |= seen[at]
        if count:
            for outward, first in (-1, 3), (1, 10):
                _edge(today, seen, base, correlation, outward, inputs[first : first + 7])
            _match(today, seen, like, windows.weights[row], inputs[17:19], errors[row])
        if has_readings:
            find_analogues(today, seen, like, base, inputs[19:])
    return Nearby(by_slot, by_day, errors)


@finite_kernel
def _edge(today: Floats, seen: Bools, base: Floats, correlation: Floats, outward: int, inputs: Floats) -> None:
    """Inputs [7, T] about the nearest reading on the left, for an `outward` of -1, or on the right."""
    offset, lately, level, slope, fade, slow_fade, correlated = inputs
    width, slots = len(today), len(offset)
    margin, hour, readings = (width - slots) // 2, slots // 24, np.empty((width, 2), np.float32)
    for at in range(width):
        readings[at, 0], readings[at, 1] = today[at], seen[at]
    around, nearest = faded(readings, 1.5 * hour), -1
    for step in range(margin + slots):
        at = step if outward < 0 else width - 1 - step
        nearest = at if seen[at] else nearest
        if step < margin or nearest < 0:
            continue
        slot, gap, beyond = at - margin, abs(at - nearest), min(max(nearest + outward, 0), width - 1)
        fade[slot], slow_fade[slot] = np.exp(-gap / hour), np.exp(-gap / (6 * hour))
        offset[slot], lately[slot] = today[nearest], around[nearest, 0] / (around[nearest, 1] + 0.1)
        level[slot] = (today[nearest] + base[nearest] - base[at]) * np.sqrt(fade[slot])
        slope[slot] = (today[nearest] + base[nearest] - today[beyond] - base[beyond]) * seen[beyond] * fade[slot]
        correlated[slot] = correlation[gap]


@finite_kernel
def _match(today: Floats, seen: Bools, like: Floats, weights: Floats, inputs: Floats, errors: Floats) -> None:
    """For each reach, the like days' mean error around every slot [·, T], and each one's relative to it [·, K, T]."""
    (days, width), slots = like.shape, inputs.shape[1]
    distance = np.zeros((width, days + 1), np.float32)  # and last, whether there is a reading
    for at in range(width):
        if seen[at]:
            distance[at, days] = 1
            for day in range(days):
                distance[at, day] = abs(like[day, at] - today[at])
    for reach, hours in enumerate(_MATCH_HOURS):
        around = faded(distance, hours * (slots // 24))[(width - slots) // 2 :]
        for slot in range(slots):
            mean, mass = np.float32(0), around[slot, days]
            for day in range(days):
                mean += weights[day] * around[slot, day]
            inputs[reach, slot], unit = mean / (mass + 0.1), np.float32(mean + 0.05 * mass + 0.03)
            for day in range(days):
                errors[reach, day, slot] = around[slot, day] / unit
