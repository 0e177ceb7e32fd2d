"""Sums that several inputs share."""

import numpy as np

from app.arrays import Floats
from app.model.kernels import finite_kernel


@finite_kernel
def faded(values: Floats, reach: float) -> Floats:
    """[W, C]: each column's sums around every slot, with weights that fall by a factor of e every `reach` slots."""
    (width, columns), kept = values.shape, np.float32(np.exp(-1 / reach))
    sums, running = np.empty((width, columns), np.float32), np.zeros(columns, np.float32)
    for slot in range(width):
        for column in range(columns):
            sums[slot, column] = running[column] = values[slot, column] + kept * running[column]
    running.fill(0)
    for slot in range(width - 1, -1, -1):
        for column in range(columns):
            sums[slot, column] += running[column]
            running[column] = kept * (values[slot, column] + running[column])
    return sums


@finite_kernel
def mean(values: Floats) -> float:
    total = np.float32(0)
    for index in range(len(values)):
        total += values[index]
    return float(total) / len(values)
