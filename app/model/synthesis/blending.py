"""Habits for households that do not exist. `population` blends them; this makes each, and their fleet, add up."""

import math
from itertools import compress

import numpy as np

from app.arrays import Floats, Ints
from app.errors import InvalidInput
from app.model.population import SMALLEST_CIRCLE, Layout, invent
from app.model.synthesis.giants import averaged, count_giants, with_fitting_profile
from app.model.synthesis.habits import SMALLEST_SCALE, Habits
from app.model.synthesis.peak_days import with_peak_days

_MOST_SCALING = 1.25  # a few households may differ from the mean by more, as a few real ones would
_VACANT, _MOST_STAND_INS = 0.98, 3  # the share of zeros in a vacant meter; how many such may count towards a circle
_MOST_MISSED = 0.1  # of the mean scale


def blend(members: list[Habits], drivers: Floats, count: int, seed: int) -> list[Habits]:
    """`count` households in no order, with the members' mean energy on days with these drivers [N, DRIVERS]."""
    occupied = _without_vacant(members)
    used = max(round(count * len(occupied) / len(members)), 1) if occupied else 0
    households = _blend_occupied(occupied, drivers, used, seed) if used else []
    households += [_nobody(members[0], drivers)] * (count - used)
    return [households[index] for index in np.random.default_rng(seed % 2**64).permutation(count)]


def _without_vacant(members: list[Habits]) -> list[Habits]:
    """Blended in, they would leave a home's energy to be used in a few readings. A few may complete a circle."""
    little = max(np.mean([own.scale for own in members]) / 20, 2 * SMALLEST_SCALE)
    vacant = np.array([own.spectrum.zero_share > _VACANT and own.scale < little for own in members])
    if 0 < (lacking := SMALLEST_CIRCLE - np.count_nonzero(~vacant)) <= _MOST_STAND_INS:
        vacant[np.flatnonzero(vacant)[:lacking]] = False
    return list(compress(members, ~vacant))


def _blend_occupied(members: list[Habits], drivers: Floats, count: int, seed: int) -> list[Habits]:
    members = sorted(members, key=lambda own: -own.scale)
    columns = Habits.unpack(np.arange(len(members[0].pack()), dtype=float), len(members[0].profile))  # their numbers
    real, giants = _in_kwh(members, drivers), count_giants(members)
    new_giants = min(math.ceil(count * giants / len(members)), count - 1)

    blends = invent(real[giants:], int(columns.scale), count - new_giants, seed, _layout(columns))
    _match_sizes_to_spectra(blends, columns)
    _match_timing(real[giants:], blends, columns)
    if new_giants:
        large = _in_kwh(averaged(members[:giants], drivers, new_giants, count / len(members), seed), drivers)
        _match_timing(real[:giants], large, columns)
        blends = np.vstack([large, blends])

    # A meter rounds as some real one does, and not to anything between.
    step = int(columns.step)
    steps = np.unique(real[:, step])
    blends[:, step] = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, blends[:, step])]

    reach = _MOST_SCALING * real[:, _indices(columns.spectrum.knots)]
    limits = min(reach.min(), 0), max(reach.max(), 0)
    households = [_relative(Habits.unpack(row, len(columns.profile)), drivers, limits) for row in blends]
    households = with_peak_days(households, members, drivers)
    households[:new_giants] = [with_fitting_profile(own, drivers) for own in households[:new_giants]]
    return households


def with_energy_of(members: list[Habits], households: list[Habits], drivers: Floats, overshoot: float) -> list[Habits]:
    """Scaled to use the members' mean energy, given that their readings overshoot their routines by so many scales."""
    wanted = np.mean([own.routine.typical_mean(drivers) * own.scale for own in members])
    means, scales = np.transpose([(own.routine.typical_mean(drivers), own.scale) for own in households])
    excess = (np.average(means, 0, scales) + overshoot - wanted / scales.mean()) * (1 - 1 / len(households))
    # Scaling helps only so far as a household's imports and exports do not cancel.
    factors = np.exp(-excess * means / (np.average(means**2, 0, scales) + 0.02)).clip(1 / _MOST_SCALING, _MOST_SCALING)
    missed = abs(np.mean(scales * factors * (means + overshoot)) - wanted) / np.mean([own.scale for own in members])
    if missed > _MOST_MISSED and len(households) >= len(members):
        raise InvalidInput(
            f"New households would miss these customers' energy by {missed:.0%}, as happens when one or two use most "
            "of it and the others are few. Filter those out, or upload more customers."
        )
    return [own._replace(scale=scale) for own, scale in zip(households, scales * factors, strict=True)]


def _nobody(like: Habits, drivers: Floats) -> Habits:
    """The habits of a meter that reads zero, packed to the same length."""
    slots = len(like.profile)
    return Habits.unpack(Habits.of(np.zeros((len(drivers), slots)), drivers).pack()[: len(like.pack())], slots)


def _match_sizes_to_spectra(blends: Floats, columns: Habits) -> None:
    """In place, or a small home's peaks would be stretched to a large home's size."""
    flows = np.array([Habits.unpack(row, len(columns.profile)).spectrum.flows for row in blends])
    blends[np.argsort(flows[:, 0] - flows[:, 1]), int(columns.scale)] = np.sort(blends[:, int(columns.scale)])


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
    curves += (columns.exporting,) * bool(len(columns.exporting))
    unbounded = _indices(columns.scale, columns.spectrum.knots, columns.profile, *columns.shaping)
    return Layout([readings, _indices(*columns.routine)], [_indices(curve) for curve in curves], [unbounded])


def _indices(*columns: Floats | float) -> Ints:
    return np.hstack(columns).astype(int)


def _in_kwh(fleet: list[Habits], drivers: Floats) -> Floats:
    """Packed [U, H], with spectra in kWh, and in the scale's place the mean reading that each gives on such days."""
    rows = []
    for own in fleet:
        spectrum = own.spectrum._replace(knots=own.spectrum.knots * own.scale)
        rows.append(own._replace(scale=own.routine.typical_mean(drivers) * own.scale, spectrum=spectrum).pack())
    return np.array(rows)


def _relative(blended: Habits, drivers: Floats, limits: tuple[float, float]) -> Habits:
    """The reverse. A blend's spectrum and routine disagree about its energy, so both take the blended mean."""
    spectrum = blended.spectrum.smoothed().with_mean(blended.scale)
    spectrum = spectrum._replace(knots=spectrum.knots.clip(*limits))  # in kWh; a mostly idle blend is stretched far
    imported, exported = spectrum.flows
    scale = max(imported + exported, SMALLEST_SCALE)
    routine = blended.routine.with_mean((imported - exported) / scale, drivers)
    return blended._replace(scale=scale, spectrum=spectrum._replace(knots=spectrum.knots / scale), routine=routine)
