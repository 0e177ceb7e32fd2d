"""A wanted day and its like days, read out of a user's history and put on one footing.

Shapes: N wanted days, K like days for each, T slots, W slots in a window: a day with a margin on either side.
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.model.context.borrowing import borrow_for_thin_slots, keep_their_hours
from app.model.context.habits import Habits
from app.model.context.levels import daily_peaks, plausible_limit, to_kwh, to_level, without_faults
from app.model.context.like_days import Chosen
from app.model.context.sums import mean
from app.model.kernels import kernel

_USUAL_WEIGHT = 0.1  # in the base, beside 1 for the nearest like day


class DayWindows(NamedTuple):
    """Levels as offsets from `base`, and 0 where there is no reading."""

    scale: Floats  # [N] kWh
    spikiness: Floats  # [N] the mean square over the squared mean: 10 for a load that is on a tenth of the time
    usual: Floats  # [N, T] the level that the user's habits suggest
    base: Floats  # [N, W] a weighted mean of the like days' levels
    weights: Floats  # [N, K] of the like days in it
    support: Floats  # [N, W] how many days' worth of readings it rests on
    zeros: Floats  # [N, W] the weight of readings of exactly 0
    today: Floats  # [N, W]
    today_seen: Bools  # [N, W]
    like: Floats  # [N, K, W]
    like_seen: Bools  # [N, K, W]
    margin: int  # slots

    @property
    def inside(self) -> slice:
        """The day's own slots in a window."""
        return slice(self.margin, -self.margin)


def read_windows(
    history: Floats, habits: Habits, user: Ints, day: Ints, kind: Ints, chosen: Chosen, hide_day: bool
) -> DayWindows:
    """From `history` [U, D, T] in kWh. `kind` [N] is each wanted day's kind."""
    margin, limit, stored = history.shape[2] // 6, habits.limit[user], habits.scale[user]
    kwh = _read(history, user, day, chosen, margin, hide_day)
    if chosen.shift.any() and (regular := keep_their_hours(kwh[:, 1:], chosen.has)).any():
        kwh = _read(history, user, day, chosen._replace(shift=chosen.shift * ~regular[:, None]), margin, hide_day)
    scale, spikiness, past_limit = _sizes(kwh, stored, limit)
    if past_limit:  # a fault, or a user who has outgrown their traits
        peaks = daily_peaks(kwh[..., margin:-margin])
        peaks[:, 1:][chosen.has == 0] = np.nan  # repeated, a fault would pass for usual
        kwh = without_faults(kwh, np.maximum(plausible_limit(peaks), limit))
        scale, spikiness, _ = _sizes(kwh, stored, limit)
    usual = to_level(to_kwh(habits.usual[user, kind], stored[:, None]), scale[:, None])
    levels = to_level(kwh, scale[:, None, None])
    windows = _against_base(levels, scale, spikiness, usual, chosen, margin)
    if borrow_for_thin_slots(levels[:, 1:], windows.like_seen, windows.inside):
        return _against_base(levels, scale, spikiness, usual, chosen, margin)._replace(support=windows.support)
    return windows


@kernel
def _read(history: Floats, user: Ints, day: Ints, chosen: Chosen, margin: int, hide_day: bool) -> Floats:
    """[N, 1 + K, W] kWh: the wanted day, and then its like days. No like day's margin shows the wanted day."""
    slots, (rows, days) = history.shape[2], chosen.days.shape
    kwh = np.empty((rows, 1 + days, slots + 2 * margin), np.float32)
    for row, wanted in enumerate(day):
        series, begins, ends = history[user[row]].ravel(), wanted * slots, (wanted + 1) * slots
        for place in range(1 + days):
            centre, hours = (chosen.days[row, place - 1], chosen.shift[row, place - 1]) if place else (wanted, 0.0)
            first = centre * slots - margin + int(np.copysign(np.ceil(abs(hours) * slots / 24), hours))
            absent, hides_wanted = place > 0 and centre == wanted, place > 0 or hide_day
            for slot in range(kwh.shape[2]):  # with no branch, so that it takes several slots at a time
                at = first + slot
                blank = absent | (at < 0) | (at >= len(series)) | (hides_wanted & (begins <= at) & (at < ends))
                kwh[row, place, slot] = np.float32(np.nan) if blank else series[np.uint64(at)]
    return kwh


@kernel
def _sizes(kwh: Floats, stored: Floats, limit: Floats) -> tuple[Floats, Floats, bool]:
    """The scales [N], the spikiness [N], and whether any reading is past its limit [N].

    Half of a scale is from the days at hand, so that it follows a user who has changed since embedding.
    """
    (rows, days, width), past_limit, zero = kwh.shape, False, np.float32(0)
    scale, spikiness = np.empty((2, rows), np.float32)
    for row in range(rows):
        total, squares, count, peak = np.zeros((4, width), np.float32)
        for day in range(days):
            for slot in range(width):
                size = abs(kwh[row, day, slot])
                count[slot] += zero if np.isnan(size) else np.float32(1)
                total[slot] += zero if np.isnan(size) else size
                squares[slot] += zero if np.isnan(size) else size * size
                peak[slot] = size if size > peak[slot] else peak[slot]
        scale[row] = (stored[row] + (mean(total) * width + stored[row]) / (mean(count) * width + 1)) / 2
        spikiness[row] = mean(squares) * mean(count) / (mean(total) ** 2 + 1e-20)
        for size in peak:
            past_limit |= size > limit[row]
    return scale, spikiness, past_limit


@kernel
def _against_base(
    levels: Floats, scale: Floats, spikiness: Floats, usual: Floats, chosen: Chosen, margin: int
) -> DayWindows:
    """`levels` [N, 1 + K, W] are NaN where there is no reading."""
    (rows, days), width = chosen.days.shape, levels.shape[2]
    base, support, zeros, today = np.zeros((4, rows, width), np.float32)
    weights, like = np.empty((rows, days), np.float32), np.empty((rows, days, width), np.float32)
    today_seen, like_seen = np.empty((rows, width), np.bool_), np.empty((rows, days, width), np.bool_)
    for row in range(rows):
        heaviest = total = 0.0
        for day in range(days):
            nearness = (5 + chosen.apart[row, day] * (3 - 2 * chosen.same_kind[row, day])) ** -1.5
            weights[row, day] = weight = chosen.has[row, day] * nearness * (0.02 + chosen.same_label[row, day])
            heaviest, total = max(heaviest, weight + 1e-20), total + weight
        for day in range(days):
            relative = np.float32(weights[row, day] / heaviest)
            weights[row, day] = share = np.float32(relative / (total / heaviest + _USUAL_WEIGHT))
            _tally(levels[row, 1 + day], relative, share, base[row], support[row], zeros[row])
        for slot in range(width):
            habit = _USUAL_WEIGHT * usual[row, (slot - margin) % usual.shape[1]]
            base[row, slot] = (base[row, slot] + habit) / (support[row, slot] + _USUAL_WEIGHT)
        _subtract(levels[row, 0], base[row], today[row], today_seen[row])
        for day in range(days):
            _subtract(levels[row, 1 + day], base[row], like[row, day], like_seen[row, day])
    return DayWindows(
        scale, spikiness, usual, base, weights, support, zeros, today, today_seen, like, like_seen, margin
    )


@kernel
def _tally(
    levels: Floats, weight: np.float32, share: np.float32, total: Floats, support: Floats, zeros: Floats
) -> None:
    for slot in range(len(levels)):
        level, nothing = levels[slot], np.float32(0)
        total[slot] += nothing if np.isnan(level) else weight * level
        support[slot] += nothing if np.isnan(level) else weight
        zeros[slot] += share if level == 0 else nothing


@kernel
def _subtract(levels: Floats, base: Floats, offsets: Floats, seen: Bools) -> None:
    for slot in range(len(levels)):
        seen[slot] = known = not np.isnan(levels[slot])
        offsets[slot] = levels[slot] - base[slot] if known else np.float32(0)
