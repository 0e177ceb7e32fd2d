"""Habits for households that do not exist. `population` blends them; this makes each, and their fleet, add up."""

import numpy as np

from app.arrays import Floats, Ints
from app.model.population import Layout, invent
from app.model.synthesis.habits import SMALLEST_SCALE, Habits
from app.model.synthesis.peak_days import with_peak_days


def blend(real: Floats, slots: int, drivers: Floats, count: int, seed: int) -> Floats:
    """Packed habits [U, H] to [count, H], with the same energy on days with these drivers [N, DRIVERS]."""
    columns = Habits.unpack(np.arange(real.shape[1], dtype=float), slots)  # each field holds its column numbers
    size, step = int(columns.scale), int(columns.step)
    members = [Habits.unpack(row, slots) for row in real]
    real = np.array([_in_kwh(own, drivers).pack() for own in members])
    blends = invent(real, size, count, seed, _layout(columns))

    # Sizes go in the order of what the spectra use, or a small home's peaks would be stretched to a large home's size.
    flows = np.array([Habits.unpack(row, slots).spectrum.flows for row in blends])
    blends[np.argsort(flows[:, 0] - flows[:, 1]), size] = np.sort(blends[:, size])

    # A meter rounds as some real one does, and not to anything between.
    steps = np.unique(real[:, step])
    blends[:, step] = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, blends[:, step])]

    _match_timing(real, blends, columns)
    households = [_relative(Habits.unpack(row, slots), drivers) for row in blends]
    return np.array([own.pack() for own in with_peak_days(households, members, drivers)])


def _match_timing(real: Floats, blends: Floats, columns: Habits) -> None:
    """In place. The largest customers shape a fleet's load, and no household may stand for one.

    So each takes a share of that task, in proportion to its size. A lone household is left as it was drawn.
    """
    real_sizes, sizes = (np.abs(own[:, int(columns.scale)]) + SMALLEST_SCALE for own in (real, blends))
    timing = _indices(columns.routine.response, columns.profile, *columns.shaping, columns.mean_day)
    wanted, drawn = np.average(real[:, timing], 0, real_sizes), np.average(blends[:, timing], 0, sizes)
    peaks, strength = _indices(columns.peak_hours), 1 - 1 / len(blends)
    blends[:, timing] += np.outer(sizes / np.average(sizes, 0, sizes), wanted - drawn) * strength
    blends[:, peaks] *= ((real[:, peaks].mean(0) + 1e-3) / (blends[:, peaks].mean(0) + 1e-3)) ** strength


def _layout(columns: Habits) -> Layout:
    readings = _indices(columns.scale, columns.step, *columns.spectrum, columns.rhythm)
    curves = columns.profile, *columns.shaping, columns.spread, columns.mean_day, columns.peak_hours
    unbounded = _indices(columns.scale, columns.spectrum.knots, columns.profile, *columns.shaping)
    return Layout([readings, _indices(*columns.routine)], [_indices(curve) for curve in curves], [unbounded])


def _indices(*columns: Floats | float) -> Ints:
    return np.hstack(columns).astype(int)


def _in_kwh(habits: Habits, drivers: Floats) -> Habits:
    """With the spectrum in kWh, and in the scale's place the mean reading that these habits give on such days."""
    spectrum = habits.spectrum._replace(knots=habits.spectrum.knots * habits.scale)
    return habits._replace(scale=habits.routine.typical_mean(drivers) * habits.scale, spectrum=spectrum)


def _relative(blended: Habits, drivers: Floats) -> Habits:
    """The reverse. A blend's spectrum and routine disagree about its energy, so both take the blended mean."""
    spectrum = blended.spectrum.with_mean(blended.scale)
    imported, exported = spectrum.flows
    scale = max(imported + exported, SMALLEST_SCALE)
    routine = blended.routine.with_mean((imported - exported) / scale, drivers)
    return blended._replace(scale=scale, spectrum=spectrum._replace(knots=spectrum.knots / scale), routine=routine)
