"""Many small Cholesky factorisations, where LAPACK would spend more on each call than on its arithmetic."""

import numpy as np

from app.arrays import Floats
from app.model.kernels import finite_kernel


@finite_kernel
def whiten_packed(upper: Floats, diagonal: Floats, residual: Floats) -> Floats:
    """[2, B, T]: L⁻¹r and the diagonal of L, where LLᵀ is a symmetric matrix plus diag(`diagonal` [B, T]).

    `upper` [B, T(T + 1)/2] is each matrix's upper triangle, row by row, and `residual` [B, T] is r.
    """
    count, slots = residual.shape
    solved = np.empty((2, count, slots), upper.dtype)
    # The rows of Lᵀ. Each ends in its slot's residual, which the factorisation whitens on its way.
    rows, row = np.empty((slots, slots + 1), upper.dtype), np.empty(slots + 1, upper.dtype)
    for matrix in range(count):
        start = 0
        for slot in range(slots):
            given, length = upper[matrix, start:], slots - slot
            for place in range(length):
                row[place] = given[place]
            row[0], row[length], start = row[0] + diagonal[matrix, slot], residual[matrix, slot], start + length
            _eliminate(rows, np.uint64(slot), row)
            solved[0, matrix, slot], solved[1, matrix, slot] = rows[slot, slots], rows[slot, slot]
    return solved


@finite_kernel
def _eliminate(rows: Floats, slot: np.uint64, row: Floats) -> None:
    """Makes `rows[slot, slot:]` from `row` and the rows above. Indices are unsigned, or no loop would be vectorised."""
    length, in_fours = np.uint64(rows.shape[1] - int(slot)), int(slot) // 4 * 4
    for above in range(0, in_fours, 4):  # which reads and writes `row` a quarter as often
        a, b, c, d = rows[above, slot], rows[above + 1, slot], rows[above + 2, slot], rows[above + 3, slot]
        for place in range(length):
            at = slot + place
            first_two = a * rows[above, at] + b * rows[above + 1, at]
            row[place] -= first_two + c * rows[above + 2, at] + d * rows[above + 3, at]
    for above in range(in_fours, int(slot)):
        a = rows[above, slot]
        for place in range(length):
            row[place] -= a * rows[above, slot + place]
    shrink = np.reciprocal(np.sqrt(row[0]))
    for place in range(length):
        rows[slot, slot + place] = row[place] * shrink
