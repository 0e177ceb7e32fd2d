"""Many small Cholesky factorisations, where LAPACK would spend more on each call than on its arithmetic.

The matrices lie side by side, so that each vector instruction takes the same step in several of them.
"""

import numpy as np

from app.arrays import Floats
from app.model.kernels import finite_kernel


@finite_kernel
def whiten_packed(lower: Floats, diagonal: Floats, residual: Floats) -> Floats:
    """[2, T, B]: L⁻¹r and the diagonal of L, where LLᵀ is a symmetric matrix plus diag(`diagonal` [B, T]).

    `lower` [T(T + 1)/2, B] is each matrix's lower triangle, row by row, and becomes L. `residual` [B, T] is r.
    """
    count, slots = residual.shape
    solved = np.empty((2, slots, count), lower.dtype)
    whitened, pivots = solved
    for slot in range(slots):
        row = lower[slot * (slot + 1) // 2 :]
        for column in range(slot):
            _solve(row, lower[column * (column + 1) // 2 :], column)
        _take_off(row, row, slot)
        for matrix in range(count):
            pivots[slot, matrix] = row[slot, matrix] = np.sqrt(row[slot, matrix] + diagonal[matrix, slot])
            whitened[slot, matrix] = residual[matrix, slot]
        _solve(whitened, row, slot)
    return solved


@finite_kernel
def _solve(vector: Floats, row: Floats, place: int) -> None:
    """One step of forward substitution: `vector[place]`, given its earlier places and that `row` of L."""
    _take_off(vector, row, place)
    for matrix in range(vector.shape[1]):
        vector[place, matrix] /= row[place, matrix]


@finite_kernel
def _take_off(vector: Floats, row: Floats, place: int) -> None:
    """Takes the dot product of their earlier places off `vector[place]`."""
    in_fours = place // 4 * 4
    for at in range(0, in_fours, 4):  # which reads and writes the result a quarter as often
        for matrix in range(vector.shape[1]):
            two = vector[at, matrix] * row[at, matrix] + vector[at + 1, matrix] * row[at + 1, matrix]
            more = vector[at + 2, matrix] * row[at + 2, matrix] + vector[at + 3, matrix] * row[at + 3, matrix]
            vector[place, matrix] -= two + more
    for at in range(in_fours, place):
        for matrix in range(vector.shape[1]):
            vector[place, matrix] -= vector[at, matrix] * row[at, matrix]
