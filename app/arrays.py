"""Names for NumPy arrays by their contents. Shapes are stated where they are used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def runs(mask: Bools) -> tuple[Ints, Ints]:
    """The start of each run of True, and one past its end."""
    closed = np.concatenate([[False], mask, [False]])
    (edges,) = (closed[1:] != closed[:-1]).nonzero()
    return edges[::2], edges[1::2]


def known_mean(values: Floats, axis: int | tuple[int, ...], fewest: float = 1) -> Floats:
    """The mean of what is not NaN, and NaN without a warning where there are fewer than `fewest` such values."""
    known = np.isfinite(values)
    count = known.sum(axis)
    return np.where(known, values, 0).sum(axis, np.float64) / np.where(count >= fewest, count, np.nan)
