"""A gap's Gaussian mean under the user's own covariance, which holds their cycles. Windows are W slots."""

import numpy as np

from app.arrays import Bools, Floats
from app.model.kernels import finite_kernel


@finite_kernel
def covariance(like: Floats, seen: Bools, count: float) -> tuple[Floats, Floats]:
    """Of the `count` like days in [K, W]: [W, W], and its mean along each diagonal [W]."""
    days, width = like.shape
    centre, by_lag = np.zeros((2, width), np.float32)
    residuals, share, root = np.empty((days, width), np.float32), np.float32(1 / (count + 1)), np.float32(days**-0.5)
    for day in range(days):
        for slot in range(width):
            centre[slot] += share * like[day, slot]
    for day in range(days):
        for slot in range(width):
            residuals[day, slot] = (like[day, slot] - centre[slot]) * root * seen[day, slot]
    sample = residuals.T @ residuals
    for slot in range(width):
        onwards = sample[slot, slot:]
        for lag in range(len(onwards)):
            by_lag[lag] += onwards[lag] / np.float32(width)
    return sample, by_lag


@finite_kernel
def krige(today: Floats, seen: Bools, sample: Floats, by_lag: Floats) -> Floats:
    """[W] given the seen slots."""
    width, given = len(today), [slot for slot in range(len(seen)) if seen[slot]]
    cross, system = np.empty((len(given), width), np.float32), np.empty((len(given), len(given)), np.float32)
    readings, mean = np.empty(len(given), np.float32), np.zeros(width, np.float32)
    stationary = np.empty(2 * width, np.float32)  # by lag from -W on
    for lag in range(width):
        stationary[width - lag] = stationary[width + lag] = 0.75 * by_lag[lag]
    for row, at in enumerate(given):
        by_distance = stationary[width - at :]
        for slot in range(width):
            cross[row, slot] = by_distance[slot] + np.float32(0.25) * sample[at, slot]
        for column, other in enumerate(given):
            system[row, column] = cross[row, other]
        system[row, row] += 0.05 * by_lag[0] + 1e-3
        readings[row] = today[at]
    for row, weight in enumerate(np.linalg.solve(system, readings)):
        for slot in range(width):
            mean[slot] += weight * cross[row, slot]
    return mean
