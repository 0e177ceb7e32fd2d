"""Stretches of like days that match the readings around a gap, at the same time or a little off.

An appliance repeats its cycle, but not its starting time. Windows are W slots: a day's T, and a margin on either side.
"""

import numpy as np

from app.arrays import Bools, Floats
from app.model.context.sums import faded
from app.model.kernels import finite_kernel

ANALOGUE_INPUTS = 5
_DAYS, _HOURS = 12, 2  # how many like days are searched, and how far to either side
_SHARPNESS = 4
_FAINTEST = np.float32(1e-12)  # weight of a reading, however far away


@finite_kernel
def find_analogues(today: Floats, seen: Bools, like: Floats, base: Floats, inputs: Floats) -> None:
    """Inputs [·, T]: how well the best one matches, and what they suggest when weighed loosely and strictly."""
    width, slots = len(today), inputs.shape[1]
    margin, shift = (width - slots) // 2, _HOURS * (slots // 24) + 1
    # Slot by slot, so that all that the stretches offer for one slot lies in one run.
    levels, count = np.empty((width + 2 * shift) * _DAYS, np.float32), (2 * shift + 1) * _DAYS
    for place in range(width + 2 * shift):
        at = min(max(place - shift, 0), width - 1)
        for day in range(_DAYS):
            levels[place * _DAYS + day] = like[day, at] + base[at]
    distance, (anywhere, error, loose, strict) = np.zeros((width, count), np.float32), np.zeros((4, count), np.float32)
    for at in range(width):
        if seen[at]:
            offered, reading = levels[at * _DAYS :], today[at] + base[at]
            for stretch in range(count):
                distance[at, stretch] = apart = abs(offered[stretch] - reading)
                anywhere[stretch] += apart

    around = faded(distance, 0.3 * (slots // 24) + 0.5)[margin:]
    for slot in range(slots):
        least, total = np.float32(1e30), np.float32(0)
        for stretch in range(count):
            error[stretch] = own = around[slot, stretch] + _FAINTEST * anywhere[stretch]
            least, total = np.minimum(least, own), total + own
        mean = total / count + 1e-9
        sharpness, offered = np.float32(_SHARPNESS / mean), levels[(margin + slot) * _DAYS :]
        for stretch in range(count):
            loose[stretch] = weight = _decay(sharpness * (error[stretch] - least))
            strict[stretch] = weight * weight * weight
        inputs[0, slot] = least / mean
        inputs[1, slot], inputs[2, slot] = _centre_and_spread(offered, loose, base[margin + slot])
        inputs[3, slot], inputs[4, slot] = _centre_and_spread(offered, strict, base[margin + slot])


@finite_kernel
def _decay(x: np.float32) -> np.float32:
    """exp(-x) up to 12, as the 32nd power of a short series, since a compiled `exp` takes one value at a time."""
    small, one = np.minimum(x, np.float32(12)) / np.float32(-32), np.float32(1)
    value = one + small * (one + small * (np.float32(1 / 2) + small * (np.float32(1 / 6) + small / np.float32(24))))
    for _ in range(5):
        value *= value
    return value


@finite_kernel
def _centre_and_spread(levels: Floats, weights: Floats, base: float) -> tuple[np.float32, np.float32]:
    """The weighted mean's offset from the base, and the mean distance from that mean."""
    total = weighted = distance = np.float32(0)
    for index in range(len(weights)):
        total, weighted = total + weights[index], weighted + weights[index] * levels[index]
    centre = weighted / total
    for index in range(len(weights)):
        distance += weights[index] * abs(levels[index] - centre)
    return centre - base, distance / total
