"""What the like days show, together and one by one. Shapes: N wanted days, K like days for each, T slots."""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.model.context.like_days import SIDE, YEAR, Chosen
from app.model.context.sums import mean
from app.model.context.windows import DayWindows
from app.model.kernels import finite_kernel

_EXTREMES = (0, 1, -2, -1)  # of the ranked levels
_NEAREST = (0, 1, SIDE, SIDE + 1)  # among the like days, two on either side
_OF_A_PAIR, _OF_A_DAY, _OF_AN_END = 7, 4, 4 + SIDE  # inputs; a gap has two ends
_TURN_A_DAY = np.float32(2 * np.pi / YEAR)


class Likeness(NamedTuple):
    slots: Floats  # [N, ·, T]
    pairs: Floats  # [N, ·, K]
    day: Floats  # [N, ·]


@finite_kernel
def mismatches(windows: DayWindows, errors: Floats, moves: Floats) -> tuple[Floats, Floats]:
    """`Inputs.mismatch` [N, 4, K, T], from the like days' errors [N, 2, K, T] and the drivers' moves [N, K, R, T].

    With it come its means over the day, and those of the moves: [N, 4 + R, K].
    """
    rows, days, drivers, slots = moves.shape
    mismatch, means = np.empty((rows, 4, days, slots), np.float32), np.empty((rows, 4 + drivers, days), np.float32)
    for row in range(rows):
        absent, close_by, further_off, shared_move = mismatch[row]
        for day in range(days):
            seen = windows.like_seen[row, day, windows.margin :]
            for slot in range(slots):
                absent[day, slot], shared_move[day, slot] = not seen[slot], abs(moves[row, day, 1, slot])
            for slot in range(slots):
                close_by[day, slot], further_off[day, slot] = errors[row, 0, day, slot], errors[row, 1, day, slot]
            for kind in range(4):
                means[row, kind, day] = mean(mismatch[row, kind, day])
            for driver in range(drivers):
                means[row, 4 + driver, day] = mean(moves[row, day, driver])
    return mismatch, means


@finite_kernel
def likeness_of(windows: DayWindows, chosen: Chosen, offsets: Floats, ranked: Floats) -> Likeness:
    """From the like days' offsets [N, K, T], and the same in ascending order [N, T, K]."""
    rows, days, slots = offsets.shape
    by_slot = np.zeros((rows, 5 + len(_EXTREMES) + len(_NEAREST), slots), np.float32)
    pairs = np.empty((rows, _OF_A_PAIR + 2 * 2, days), np.float32)
    by_day = np.empty((rows, _OF_A_DAY + 2 * _OF_AN_END), np.float32)
    base = np.zeros(slots, np.float32)  # as an offset from itself
    for row in range(rows):
        _together(windows, row, chosen.apart[row], offsets[row], ranked[row], by_slot[row])
        level, size, far, near, beyond_nearest, season, same_kind = pairs[row, :_OF_A_PAIR]
        against_ends = pairs[row, _OF_A_PAIR:].reshape(2, 2, days)
        nearest, remoteness, swing, scatter = chosen.apart[row].min(), 0.0, 0.0, 0.0
        for day in range(days):
            apart, weight = chosen.apart[row, day], windows.weights[row, day]
            level[day], size[day] = mean(offsets[row, day]), _distance(offsets[row, day], base)
            far[day], near[day] = np.log(apart) / 2 - 1, 1 / apart
            beyond_nearest[day] = np.log(apart - nearest + np.float32(1)) / 2 - 1
            season[day], same_kind[day] = np.cos(_TURN_A_DAY * apart), chosen.same_kind[row, day]
            remoteness += weight * far[day]
            swing, scatter = swing + weight * level[day] ** 2, scatter + weight * size[day]
        by_day[row, 0], by_day[row, 1] = mean(chosen.has[row]), remoteness
        by_day[row, 2], by_day[row, 3] = np.sqrt(swing), np.sqrt(swing) / (scatter + 0.01)

        for side, end in enumerate((0, SIDE)):  # the gap's two ends
            typical, about = np.zeros(slots, np.float32), by_day[row, _OF_A_DAY + side * _OF_AN_END :]
            for day in range(SIDE):
                about[2 + day] = level[end + day]
                for slot in range(slots):
                    typical[slot] += offsets[row, end + day, slot] / np.float32(SIDE)
            about[0], about[1] = far[end], near[end]
            about[2 + SIDE], about[3 + SIDE] = size[end], level[end] * np.sqrt(near[end])
            in_level, in_shape = against_ends[side]
            for day in range(days):
                in_level[day], in_shape[day] = abs(level[day] - level[end]), _distance(offsets[row, day], typical)
    return Likeness(by_slot, pairs, by_day)


@finite_kernel
def _together(windows: DayWindows, row: int, apart: Floats, offsets: Floats, ranked: Floats, inputs: Floats) -> None:
    """Inputs [·, T], which start at zero, on one wanted day's like days as a whole and on the nearest of them."""
    (days, slots), (level, usual, support, zeros, spread) = offsets.shape, inputs[:5]
    for day in range(days):
        for slot in range(slots):
            spread[slot] += windows.weights[row, day] * offsets[day, slot] * offsets[day, slot]
    for slot in range(slots):
        at = windows.margin + slot
        level[slot], usual[slot] = windows.base[row, at] - 1.5, windows.usual[row, slot] - windows.base[row, at]
        support[slot], zeros[slot] = np.log1p(windows.support[row, at]) - 1, windows.zeros[row, at]
        spread[slot] = np.sqrt(spread[slot])
        for place, rank in enumerate(_EXTREMES):
            inputs[5 + place, slot] = ranked[slot, rank] / 2
        for place, day in enumerate(_NEAREST):
            inputs[5 + len(_EXTREMES) + place, slot] = offsets[day, slot] * (0.5 + 0.5 / apart[day])


@finite_kernel
def _distance(first: Floats, second: Floats) -> float:
    """The mean absolute difference."""
    total = np.float32(0)
    for slot in range(len(first)):
        total += abs(first[slot] - second[slot])
    return float(total) / len(first)
