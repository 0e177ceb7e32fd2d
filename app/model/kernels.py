"""Loops compiled by Numba.

A request fills a few days, and would spend its time starting hundreds of small array operations. Kernels also release
the interpreter's lock. They check no bounds, and are compiled again for each new layout of their arguments.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from numba import njit


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Rounds alike on every processor, and knows NaN."""
    return _compiled(function, fastmath=False)


def finite_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """For finite values only. Its sums may be taken in any order, which lets them use vector instructions."""
    return _compiled(function, fastmath=True)


def _compiled[Function: Callable[..., Any]](function: Function, fastmath: bool) -> Function:
    # Numba's cache watches only a function's own file, and would miss a change to what that takes from its neighbours.
    function.__qualname__ += f"_{_checksum_of_sources(Path(function.__code__.co_filename).parent):08x}"
    # Unless Numba inlines them itself, some kernels run at a third of the speed when another calls them.
    compiled: Any = njit(function, inline="always", nogil=True, error_model="numpy", fastmath=fastmath)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        compiled.enable_caching()
    return compiled


@cache
def _checksum_of_sources(folder: Path) -> int:
    return crc32(b"".join(path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))]))
