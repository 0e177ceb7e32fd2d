"""All that the generator knows of one user: a few hundred statistics, and no stored day."""

from typing import NamedTuple, Self

import numpy as np

from app.arrays import Bools, Floats, Ints, known_mean
from app.model.rounding import rounding_steps
from app.model.synthesis.drivers import NO_CLIMATE, OF_SHAPE, by_hour, predict, ridge
from app.model.synthesis.energy import ROUTINE_SIZES, Routine
from app.model.synthesis.response import BENDS
from app.model.synthesis.spectrum import KNOTS, Spectrum, squash

SMALLEST_SCALE = 1e-4  # kWh
_FEWEST_DAYS, _FEWEST_VALUES = 14, 20  # to call one of them absurd
_LAGS = (1, 2, 3, 4, 5, 6, 8, 10, 12)
_STEP_SIZES = (0.004, 0.03, 0.1, 0.3, 1.0)  # between squashed readings
_SHAPE_PENALTIES = np.array([1.0, 4, 4, 10, 10, 10, 10, 4, 4])
_DOUBT = 0.25  # how far a gap counts as having been usual, in judging its day
_BEFORE_DEGREES = 7  # rows of the shaping, and all that a version before format 5 has
_RHYTHM = len(_LAGS) + len(_STEP_SIZES) + 3


class Habits(NamedTuple):
    scale: float  # kWh, the mean absolute reading; all else is relative to it
    step: float  # kWh, the meter's rounding
    spectrum: Spectrum
    routine: Routine
    profile: Floats  # [T] each slot's position when the level and drivers are zero
    shaping: Floats  # [1 + len(OF_SHAPE), 24] how the level and drivers move it
    spread: Floats  # [24] of positions about that
    mean_day: Floats  # [T] each slot's mean reading
    peak_hours: Floats  # [24] the share of days that peak in each hour
    rhythm: Floats  # [_RHYTHM] how readings follow each other: cycles, and the sizes of steps
    exporting: Floats  # [24] the share of readings below zero in each hour; empty in a version of format 1

    @classmethod
    def of(cls, kwh: Floats, drivers: Floats, climate: Floats = NO_CLIMATE, like: Self | None = None) -> Self:
        """From readings [D, T], of which there is at least one, drivers [D, DRIVERS], and those drivers' climate.

        No effect is fitted that habits `like` an older version's have no column for.
        """
        bends = [0] if like and not len(like.routine.bend) else BENDS
        penalties = _SHAPE_PENALTIES[: len(like.shaping)] if like else _SHAPE_PENALTIES
        kwh = without_absurdities(kwh)
        known = kwh[np.isfinite(kwh)]
        scale, step = (
            max(float(np.abs(known).mean(dtype=np.float64)), SMALLEST_SCALE),
            float(rounding_steps(kwh[None])[0]),
        )
        spectrum = Spectrum.of(known / scale)
        days, values = fuller_days(kwh / scale)
        read = np.isfinite(kwh[days])
        positions = _filled(np.where(read, spectrum.positions(values, step / scale), np.nan))

        inputs = _shaping_inputs(squash(values.mean(1)), drivers[days])[:, : len(penalties)]
        weights = ridge(inputs, positions, penalties)
        residuals = positions - predict(weights, inputs)
        shaping = by_hour(weights[1:])
        profile = positions.mean(0) - np.repeat(inputs.mean(0) @ shaping, kwh.shape[1] // 24)
        spread = np.sqrt(by_hour(np.square(residuals * read).sum(0) + 0.03) / by_hour(read.sum(0)).clip(1))
        routine = Routine.of(values, drivers[days], days, climate, bends)
        peak_hours = np.bincount(values.argmax(1) * 24 // kwh.shape[1], minlength=24) / len(days)
        rhythm = _rhythm(values, positions, residuals, read)
        mean_day, exporting = values.mean(0), by_hour((kwh < 0).sum(0)) / by_hour(np.isfinite(kwh).sum(0)).clip(1)
        return cls(scale, step, spectrum, routine, profile, shaping, spread, mean_day, peak_hours, rhythm, exporting)

    def expected(self, levels: Floats, drivers: Floats) -> Floats:
        """[N, T]: the usual position of each slot, on days of these levels [N] and drivers."""
        moves = _shaping_inputs(levels, drivers)[:, : len(self.shaping)] @ self.shaping
        return self.profile + np.repeat(moves, len(self.profile) // 24, 1)

    def pack(self) -> Floats:
        """What a later format added comes last, so an earlier one's habits are the first columns."""
        curves = self.profile, self.shaping[:_BEFORE_DEGREES], self.spread, self.mean_day, self.peak_hours
        later = self.exporting, self.routine.bend, self.shaping[_BEFORE_DEGREES:]
        parts = self.scale, self.step, *self.spectrum, *self.routine[:-1], *curves, self.rhythm, *later
        return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)

    @classmethod
    def unpack(cls, packed: Floats, slots: int) -> Self:
        """Any row whose columns each lie within the fleet's range unpacks to valid habits, as new households need."""
        curves = slots, 24 * _BEFORE_DEGREES, 24, slots, 24
        ends = np.cumsum([1, 1, KNOTS, 1, *ROUTINE_SIZES, *curves, _RHYTHM, 24, 1])
        (scale,), (step,), knots, (zeros,), *rest, bend, by_degrees = np.split(packed, ends)
        profile, shaping, *others = rest[len(ROUTINE_SIZES) :]
        routine = Routine._make([*rest[: len(ROUTINE_SIZES)], bend])
        shaping = np.append(shaping, by_degrees).reshape(-1, 24)
        return cls(scale, step, Spectrum(np.sort(knots), float(zeros)), routine, profile, shaping, *others)


def without_absurdities(kwh: Floats) -> Floats:
    """Of [D, T], hides readings ten times past nearly all the others, and then days four times past nearly all."""
    sizes = np.abs(kwh)
    # A fault's marker may fill whole days, but it is only one of the values that a meter shows.
    absurd = sizes > 10 * min(_nearly_all(sizes, 1), _nearly_all(np.unique(sizes), _FEWEST_VALUES))
    totals = np.where(sizes > 0, sizes * ~absurd, 0).sum(1, keepdims=True)
    return np.where(absurd | (totals > 4 * _nearly_all(totals, _FEWEST_DAYS)), np.nan, kwh)


def _nearly_all(sizes: Floats, fewest: int) -> float:
    """What 99% of the positive sizes stay within, or infinity if they are too few to tell."""
    used = sizes[sizes > 0]
    place = int(0.99 * (len(used) - 1))
    return float(np.partition(used, place)[place]) if len(used) >= fewest else np.inf


def fuller_days(values: Floats) -> tuple[Ints, Floats]:
    """The days at least half as full as the typical reading's day, and their values [N, T] with the gaps filled."""
    observed = np.isfinite(values).sum(1)
    days = np.flatnonzero(observed >= np.quantile(observed, 0.5, weights=observed, method="inverted_cdf") / 2)
    return days, _filled(values[days])


def _filled(days: Floats) -> Floats:
    """[N, T] with each gap at its slot's mean, raised or lowered as the rest of that day is."""
    if (known := np.isfinite(days)).all():
        return days
    usual = known_mean(days, 0)
    usual = np.nan_to_num(usual, nan=float(np.nanmean(usual)))
    size = np.abs(usual) + 1e-3
    departure = np.where(known, days - usual, 0).sum(1) / (np.where(known, 1, _DOUBT) @ size)
    return np.where(known, days, usual + np.outer(departure, size)).astype(days.dtype)


def _shaping_inputs(levels: Floats, drivers: Floats) -> Floats:
    return np.column_stack([levels - squash(np.ones(())), drivers[:, OF_SHAPE]])


def _rhythm(values: Floats, positions: Floats, residuals: Floats, read: Bools) -> Floats:
    """All [N, T]. Steps to and from what was not `read` count only where there are no others."""
    series, real = (residuals * read).ravel(), read.ravel()
    cycles = [
        series[lag:] @ series[:-lag] / (series @ series + 1e-3) * real.sum() / ((real[lag:] & real[:-lag]).sum() + lag)
        for lag in _LAGS
    ]
    weights = np.where(read[:, 1:] & read[:, :-1], 1, 1e-3).ravel()
    steps, before = np.abs(np.diff(squash(values))).ravel(), positions[:, :-1].ravel()
    third, moves = (before >= 0.4).astype(np.intp) + (before >= 0.6), np.abs(np.diff(positions)).ravel()
    restlessness = (np.bincount(third, weights * moves, 3) + 0.1) / (np.bincount(third, weights, 3) + 1)
    return np.array(
        [*np.clip(cycles, -1, 1), *(weights @ (steps < size) / weights.sum() for size in _STEP_SIZES), *restlessness]
    )
