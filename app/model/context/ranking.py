"""Puts the like days in order, slot by slot. Shapes: N wanted days, K like days for each, T slots."""

import numpy as np

from app.arrays import Floats, Ints
from app.model.context.like_days import COUNT
from app.model.kernels import kernel

_TAG = (1 << (COUNT - 1).bit_length()) - 1  # the bits that can number a like day


def ranking(offsets: Floats) -> tuple[Floats, Ints]:
    """[N, K, T] to `Inputs.ranked` and `Inputs.order`. Each value carries its day in its last bits: one sort does."""
    nonzero = offsets + np.float32(1e-6)  # a tagged zero would be a subnormal number, which is slow
    ranked = _tagged(nonzero.view(np.int32)).view(np.float32)
    ranked.sort()
    return ranked, _places(ranked.view(np.int32))


@kernel
def _tagged(bits: Ints) -> Ints:
    rows, days, slots = bits.shape
    tagged = np.empty((rows, slots, days), np.int32)
    for row in range(rows):
        for slot in range(slots):
            for day in range(days):
                tagged[row, slot, day] = bits[row, day, slot] & ~_TAG | day
    return tagged


@kernel
def _places(tagged: Ints) -> Ints:
    rows, slots, days = tagged.shape
    places = np.empty((rows, slots, days), np.int64)
    for row in range(rows):
        for slot in range(slots):
            for rank in range(days):
                places[row, slot, rank] = (tagged[row, slot, rank] & _TAG) * slots + slot
    return places
