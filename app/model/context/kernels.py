"""Loops compiled by Numba, and the few that several inputs share.

A request fills a few days, and would spend its time starting hundreds of small array operations. Kernels also release
the interpreter's lock. They check no bounds, and are compiled again for each new layout of their arguments.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from numba import njit

from app.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Rounds alike on every processor, and knows NaN."""
    return _compiled(function, fastmath=False)


def finite_kernel(function: Function) -> Function:
    """For finite values only. Its sums may be taken in any order, which lets them use vector instructions."""
    return _compiled(function, fastmath=True)


def _compiled(function: Function, fastmath: bool) -> Function:
    # Numba's cache watches only a function's own file, and would miss a change to what that takes from the others.
    function.__qualname__ += f"_{_checksum_of_sources():08x}"
    # Unless Numba inlines them itself, some kernels run at a third of the speed when another calls them.
    compiled: Any = njit(function, inline="always", nogil=True, error_model="numpy", fastmath=fastmath)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        compiled.enable_caching()
    return compiled


@cache
def _checksum_of_sources() -> int:
    return crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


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
