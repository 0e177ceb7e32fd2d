"""All that the slot network is told of days before they are drawn, as tensors."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from app.arrays import Floats
from app.model.synthesis.habits import Habits
from app.model.synthesis.spectrum import squash

BINS = 64
_CELLS = 4 * BINS  # of the table that turns a position into a value while a day is being drawn
_RAREST_EXPORT = 0.002  # of an hour's readings


class Briefs(NamedTuple):
    """Of N days, which belong to U users."""

    user: Tensor  # [N]
    facts: Tensor  # [N, F] of the user and the day
    mean: Tensor  # [N] the mean reading to aim for, relative to the user's
    expected: Tensor  # [N, T + 2] usual positions, wrapped round by a slot at each end
    clock: Tensor  # [U, T, 5] see `_clock`
    table: Tensor  # [U, _CELLS, 2] relative values at evenly spaced positions, and the same squashed
    leanings: Tensor  # [U, BINS + 3, BINS] each bin's likeness to every other, its level, share of zeros and value
    lowest_bin: Tensor  # [U, T] that each slot may draw

    @classmethod
    def of(cls, habits: Habits, means: Floats, tomorrows: Floats, drivers: Floats) -> Self:
        """For one user's days, from their mean readings [N], those of the days after, and their drivers."""
        levels, spectrum = squash(means), habits.spectrum
        table = spectrum.values((np.arange(_CELLS, dtype=np.float32) + 0.5) / _CELLS)
        values = table.reshape(BINS, -1).mean(1)
        bins, expected = squash(values), habits.expected(levels, drivers)
        fineness = np.log(habits.step / habits.scale + 1e-3)
        of_user = np.concatenate([bins[2::6], habits.rhythm, [spectrum.zero_share, fineness, habits.spread.mean()]])
        of_day = [levels, spectrum.positions(means, 0), expected.mean(1), expected.min(1), expected.max(1)]
        likeness, zeros = (np.abs(bins - bins[:, None]) + 0.03) ** -0.5, (table == 0).reshape(BINS, -1).mean(1)
        parts = (
            np.column_stack([np.tile(of_user, (len(means), 1)), *of_day, squash(tomorrows) - levels]),
            means,
            np.hstack([expected[:, -1:], expected, expected[:, :1]]),
            _clock(habits)[None],
            np.column_stack([table, squash(table)])[None],
            np.vstack([likeness, bins, 3 * zeros, values.clip(-30, 30) / 4])[None],
            _lowest_bins(habits)[None],
        )
        user = torch.zeros(len(means), dtype=torch.long)
        return cls(user, *(torch.from_numpy(part.astype(np.float32)) for part in parts))

    @classmethod
    def joined(cls, users: list[Self], device: torch.device, precision: torch.dtype = torch.float32) -> Self:
        numbered = (own._replace(user=own.user + number) for number, own in enumerate(users))
        user, *others = (torch.cat(parts) for parts in zip(*numbered, strict=True))
        return cls(user.to(device), *(part.to(device, precision) for part in others))

    def at(self, days: Tensor | slice) -> Self:
        return self._replace(
            user=self.user[days], facts=self.facts[days], mean=self.mean[days], expected=self.expected[days]
        )

    def values(self, positions: Tensor) -> Tensor:
        """[N, K] to relative values. A position that is not known, -1, gives the lowest."""
        return self.table.take(self._cells(positions))

    def levels(self, positions: Tensor) -> Tensor:
        """The same, squashed."""
        return self.table.take(self._cells(positions) + 1)

    def clock_at(self, slot: Tensor) -> Tensor:
        """[N] to [N, 5]."""
        return self.clock.flatten(0, 1).index_select(0, self.user * self.clock.shape[1] + slot)

    def _cells(self, positions: Tensor) -> Tensor:
        return ((positions * _CELLS).clamp_(0, _CELLS - 1).long() + self.user[:, None] * _CELLS) * 2


def _lowest_bins(habits: Habits) -> Floats:
    """[T]: the network only leans towards a slot's usual readings, and would let panels export by night."""
    barred = habits.exporting < _RAREST_EXPORT if len(habits.exporting) else np.zeros(24, bool)
    below_zero = np.count_nonzero(habits.spectrum.values(np.arange(BINS - 1) / BINS) < 0)
    return np.repeat(barred * below_zero, len(habits.profile) // 24)


def _clock(habits: Habits) -> Floats:
    """[T, 5]: each slot's spread, mean reading and chance to hold the day's peak, each of about unit size.

    Then the running totals of the last two before that slot, over an even day's. They end at zero, so the difference
    between two slots holds across midnight.
    """
    per_hour = len(habits.profile) // 24
    spread, peaks = np.repeat([habits.spread, habits.peak_hours * 24], per_hour, 1)
    excess = np.column_stack([habits.mean_day - habits.mean_day.mean(), peaks - peaks.mean()])
    return np.column_stack(
        [spread * 15 - 2, squash(habits.mean_day) * 2 - 5, np.log(peaks + 0.2), excess.cumsum(0) - excess]
    )
