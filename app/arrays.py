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
