"""A meter rounds, so a reading stands for a bin of values, and its likelihood is that bin's probability.

Probabilities compare between recipes, whatever their normalisers, and they stay finite at exact zeros.
Integrating a joint normal over a box is costly, so each bin is replaced by a bell-shaped window, which integrates
in closed form: P(bins) ≈ exp(Σ log_weight) × N(centre; μ, Σ + diag(blur)).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from app.arrays import Bools, Floats

FINEST_STEP = 0.001  # kWh; readings that show no rounding are scored as if they had this
# Round energies, round powers over a quarter of an hour, and either times a transformer's ratio.
_STEPS = np.outer([1, 10, 100, 1000], [100, 120, 125, 150, 200, 250, 300, 400, 500, 600, 750, 800]).ravel()
_PARTS = 100_000  # of a kWh, in which those are whole numbers
_FEWEST_READINGS, _MOST_READINGS = 12, 400
# The rarer steps need several levels to show them. Else a steady load is one step, whose bin hides any change.
_IS_COMMON = np.isin(_STEPS, 100 * np.array([1, 2, 3, 4, 5, 6, 8, 10, 20, 25, 50, 100, 200, 250, 500, 1000]))
_FEWEST_LEVELS = 5


class Windows(NamedTuple):
    centre: Floats
    blur: Floats
    log_weight: Floats


def rounding_steps(kwh: Floats) -> Floats:
    """[U, D, T] to [U]: the coarsest usual step, in kWh, that nearly all of a user's readings keep to, or else 0."""
    steps = np.full(len(kwh), FINEST_STEP, np.float32)
    for user, readings in enumerate(kwh):
        used = readings[np.abs(readings) > 0]
        if len(used) >= _FEWEST_READINGS:
            levels, counts = np.unique(used[:: 1 + len(used) // _MOST_READINGS], return_counts=True)
            kept = _are_whole(levels[:, None].astype(np.float64) * _PARTS / _STEPS)
            shown = (np.average(kept, 0, counts) >= 0.97) & (_IS_COMMON | (kept.sum(0) >= _FEWEST_LEVELS))
            steps[user] = _STEPS[shown].max(initial=0) / _PARTS
    return steps


def steps_kept(kwh: Floats, steps: Floats) -> Floats:
    """The step of each reading: its meter's, or 0 if it does not keep to that. `steps` broadcasts against `kwh`.

    A flat load passes for one coarse step, and a reading between such steps would hide in the usual one's bin.
    """
    return np.where(_are_whole(kwh.astype(np.float64) / np.where(steps, steps, 1)) | np.isnan(kwh), steps, 0)


def _are_whole(multiples: Floats) -> Bools:
    return np.abs(multiples - multiples.round()) <= 2e-7 * np.abs(multiples)  # float32's precision


def bin_edges(kwh: Floats, steps: Floats) -> tuple[Floats, Floats]:
    """The lower and upper edge of each reading's bin, in float64. `steps` broadcasts against `kwh`."""
    half = np.maximum(steps, FINEST_STEP).astype(np.float64) / 2
    return kwh - half, kwh + half


def round_to(kwh: Floats, steps: Floats | float) -> Floats:
    """As a meter with the nearest usual step would report it, in float64. A step of 0 leaves the value as it is."""
    parts = nearest(_PARTS * np.asarray(steps), np.append(_STEPS, 0))
    rounded = (kwh * (_PARTS / parts.clip(1))).round() * parts / _PARTS + 0.0  # adding 0 clears the sign of -0
    return np.where(parts > 0, rounded, kwh)


def nearest(steps: Floats, allowed: Floats) -> Floats:
    """For each step, the nearest of those allowed [N]."""
    allowed = np.unique(allowed)
    return allowed[np.searchsorted((allowed[1:] + allowed[:-1]) / 2, steps)]


def windows_of_width(centre: Floats, width: Floats) -> Windows:
    """Windows of height 1 and the bins' own area: exact for narrow bins, and never giving a probability above 1."""
    return Windows(centre, width**2 / (2 * np.pi), np.log(width))


def windows_of_normal_scores(lower: Floats, upper: Floats) -> Windows:
    """Windows for bins of standard normal scores, however wide; an edge may be infinite.

    Each gives the standard normal the same mass, mean and variance as its bin does, as in expectation propagation.
    So the result is exact for independent slots, and a point mass at zero is simply a wide bin.
    """
    lower, upper = (np.clip(edge, -30, 30, dtype=np.float64) for edge in (lower, upper))
    side = np.where(lower + upper > 0, -1, 1)  # mirrored into the lower tail, where the CDF is precise
    lower, upper = np.minimum(side * lower, side * upper), np.maximum(side * lower, side * upper)
    lower = np.minimum(lower, upper - 1e-7)
    log_mass = log_ndtr(upper) + np.log(-np.expm1(log_ndtr(lower) - log_ndtr(upper)))
    at_lower, at_upper = (np.exp(_log_normal(edge, 1.0) - log_mass) for edge in (lower, upper))
    narrow = upper - lower < 0.01  # where the exact moments cancel to noise
    mean = np.where(narrow, (lower + upper) / 2, at_lower - at_upper)
    variance = np.where(narrow, (upper - lower) ** 2 / 12, 1 + lower * at_lower - upper * at_upper - mean**2)
    variance = variance.clip(0, 0.999)
    centre, blur = side * mean / (1 - variance), variance / (1 - variance)
    return Windows(centre, blur, log_mass - _log_normal(centre, 1 + blur))


def _log_normal(value: Floats, variance: Floats | float) -> Floats:
    return -0.5 * (value**2 / variance + np.log(2 * np.pi * variance))
