"""What the readings around a gap say about it. Windows are W slots: a day's T, and a margin on either side."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats
from app.model.context.analogues import ANALOGUE_INPUTS, find_analogues
from app.model.context.kriging import covariance, krige
from app.model.context.sums import faded
from app.model.context.windows import DayWindows
from app.model.kernels import finite_kernel

_MATCH_HOURS = (0.7, 5.0)  # the reaches over which like days are matched to the wanted one
_EDGE_INPUTS = 7


class Nearby(NamedTuple):
    """All is 0 where there is no reading to go by."""

    readings: Floats  # [N, 3, T] the day's own, whether there is one, and their kriged values
    edges: Floats  # [N, 2, _EDGE_INPUTS, T] on the nearest to the left, and to the right
    matches: Floats  # [N, 2, T] the like days' mean error around each slot
    analogues: Floats  # [N, ·, T]
    errors: Floats  # [N, 2, K, T] each like day's error, relative to that mean
    day: Floats  # [N, ·]

    @property
    def slots(self) -> list[Floats]:
        """Each [N, ·, T]."""
        return [self.readings, *self.edges.swapaxes(0, 1), self.matches, self.analogues]


@finite_kernel
def from_nearby(windows: DayWindows, counts: Floats) -> Nearby:
    """`counts` [N] is how many of the like days exist."""
    (rows, days, _), slots = windows.like.shape, windows.usual.shape[1]
    readings = np.empty((rows, 3, slots), np.float32)
    edges = np.zeros((rows, 2, _EDGE_INPUTS, slots), np.float32)
    matches = np.zeros((rows, len(_MATCH_HOURS), slots), np.float32)
    analogues = np.zeros((rows, ANALOGUE_INPUTS, slots), np.float32)
    errors = np.zeros((rows, len(_MATCH_HOURS), days, slots), np.float32)
    by_day = np.empty((rows, 8), np.float32)
    for row in range(rows):
        today, seen, like, base = windows.today[row], windows.today_seen[row], windows.like[row], windows.base[row]
        sample, by_lag = covariance(like, windows.like_seen[row], counts[row])
        kriged, correlation = krige(today, seen, sample, by_lag), by_lag / np.float32(by_lag[0] + 1e-4)
        _summarise(today, seen, by_lag[0], correlation, slots // 24, by_day[row])
        for slot in range(slots):
            at = windows.margin + slot
            readings[row, 0, slot], readings[row, 1, slot], readings[row, 2, slot] = today[at], seen[at], kriged[at]
        if seen.any():
            for side, outward in enumerate((-1, 1)):
                _edge(today, seen, base, correlation, outward, edges[row, side])
            _match(today, seen, like, windows.weights[row], matches[row], errors[row])
        if seen[windows.margin : -windows.margin].any():
            find_analogues(today, seen, like, base, analogues[row])
    return Nearby(readings, edges, matches, analogues, errors, by_day)


@finite_kernel
def _summarise(today: Floats, seen: Bools, variance: float, correlation: Floats, hour: int, inputs: Floats) -> None:
    """Inputs [8] on how the like days vary, and on the readings in the window. `hour` is the slots in one."""
    count = total = size = 0.0
    for at in range(len(today)):
        count, total, size = count + seen[at], total + today[at], size + abs(today[at])
    inputs[0] = np.sqrt(variance)
    for place, lag in enumerate((1, 2, 2 * hour + 1, 6 * hour)):
        inputs[1 + place] = correlation[lag]
    inputs[5], inputs[6], inputs[7] = count / len(today), total / (count + 2), size / (count + 2)


@finite_kernel
def _edge(today: Floats, seen: Bools, base: Floats, correlation: Floats, outward: int, inputs: Floats) -> None:
    """Inputs [·, T] about the nearest reading on the left, for an `outward` of -1, or on the right."""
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
