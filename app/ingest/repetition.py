"""Rows that only repeat earlier ones, so that work on them need not be repeated.

A file in order of time has its stamps in runs and its ids in a cycle. In order of user it is the other way round.
Comparing cells is several times as fast as looking them up.
"""

from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.arrays import Ints

type Spread = Callable[[NDArray[Any]], NDArray[Any]]  # [..., F] for the first rows, to [..., R] for all

_FEW_ROWS = 1_000
_GLANCE = 100  # rows


def repetition_in(columns: list[pl.Series]) -> tuple[pl.Series, Spread] | None:
    """The places of the rows that begin a run or make up the first cycle, if there are runs or a cycle."""
    if (count := len(columns[0])) <= _FEW_ROWS:
        return None
    if _unlike(columns, slice(1, _GLANCE + 1), slice(_GLANCE)).sum() < _GLANCE // 10:
        firsts = reduce(np.union1d, map(_run_starts, columns))
        return pl.Series(firsts), partial(np.repeat, repeats=np.diff(firsts, append=count), axis=-1)
    if lag := _cycle_length(columns):
        return pl.int_range(lag, eager=True), lambda cycle: np.tile(cycle, count // lag + 1)[..., :count]
    return None


def _cycle_length(columns: list[pl.Series]) -> int | None:
    """Only the first return of the first row is tried."""
    count = len(columns[0])
    for reach in (count // 8, count // 2):
        if len(returns := (~_unlike(columns, slice(1, reach), slice(1))).arg_true()):
            lag = returns[0] + 1
            last = (count - 1) % lag  # any row that is left out shifts the end, so that is looked at first
            tests = [(slice(-1, None), slice(last, last + 1)), (slice(lag, None), slice(-lag))]
            return None if any(_unlike(columns, *rows).any() for rows in tests) else lag
    return None


def _run_starts(column: pl.Series) -> Ints:
    lengths = column.rle().struct.field("len").to_numpy()
    return np.cumsum(lengths, dtype=np.int64) - lengths


def _unlike(columns: list[pl.Series], these: slice, those: slice) -> pl.Series:
    """Row by row, whether any cell differs."""
    return reduce(or_, (column[these].ne_missing(column[those]) for column in columns))
