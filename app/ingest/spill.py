"""Records on disk, to come back grouped by user in parts that fit in memory."""

import os
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.arrays import Ints
from app.ingest import limits
from app.ingest.records import COLUMN_TYPES, Records, is_uniform, order_of

_BUCKETS = 4096  # users share them in turn
PART_RECORDS = 500_000
_WORTH_PLACING = 100  # records that a chunk has of a bucket, on average
_STRETCHES_A_READ = 1024  # the system's limit


class _Share(NamedTuple):
    """What one chunk gives to a part: its records from `first_row` on fill these stretches of it in turn."""

    chunk: int
    first_row: int
    starts: list[int]
    stops: list[int]


class Spill:
    """Each chunk is written in order of bucket, and a part takes the same few buckets from every chunk."""

    def __init__(self, folder: Path) -> None:
        self._columns = {name: _Column(folder / name, dtype) for name, dtype in COLUMN_TYPES.items()}
        self._edges: list[Ints] = []  # [buckets + 1] for each chunk: where its buckets begin
        self._before = np.zeros(_BUCKETS + 1, np.int64)  # the records in all earlier buckets

    def __len__(self) -> int:
        return int(self._before[-1])

    def add(self, records: Records) -> None:
        bucket = (records.user & (_BUCKETS - 1)).astype(np.uint16)
        order = order_of(bucket) if (bucket[1:] < bucket[:-1]).any() else None
        self._edges.append(np.searchsorted(bucket, np.arange(_BUCKETS + 1, dtype=np.uint16), sorter=order))
        self._before += self._edges[-1]
        limits.enforce(np.diff(self._before).max(), limits.USER_VALUES, "values for one user")
        limits.enforce(len(self), limits.VALUES, "values")
        for name, column in self._columns.items():
            column.add(getattr(records, name), order)

    def parts(self) -> Iterator[Records]:
        """All of a user's records are in one part, in the order in which they were added."""
        before, first = self._before, 0
        while before[first] < before[-1]:
            filled = np.searchsorted(before, before[first], "right")
            last = int(max(filled, np.searchsorted(before, before[first] + PART_RECORDS, "right") - 1))
            count, shares = int(before[last] - before[first]), self._shares(first, last)
            yield Records(**{name: column.read(count, shares) for name, column in self._columns.items()})
            first = last

    def _shares(self, first: int, last: int) -> list[_Share]:
        """A bucket's records are put together as they are read, which spares a file in order of time a second sort."""
        held = {chunk: edges[first : last + 1] for chunk, edges in enumerate(self._edges) if edges[first] < edges[last]}
        counts = np.diff(list(held.values()))  # [chunks, buckets]
        if counts.sum() < _WORTH_PLACING * np.count_nonzero(counts):
            counts = counts.sum(1, keepdims=True)
        ends = counts.T.cumsum().reshape(counts.T.shape).T
        return [
            _Share(chunk, int(edges[0]), (end - count)[count > 0].tolist(), end[count > 0].tolist())
            for (chunk, edges), count, end in zip(held.items(), counts, ends, strict=True)
        ]


class _Column:
    """A chunk that holds one number throughout is only remembered."""

    def __init__(self, path: Path, dtype: str) -> None:
        self._path, self._dtype = path, np.dtype(dtype)
        self._chunks: list[tuple[int, int | None]] = []  # where each begins in the file, and its one number
        path.touch()

    def add(self, values: NDArray[Any], order: Ints | None) -> None:
        uniform = is_uniform(values)
        with self._path.open("ab") as file:
            self._chunks.append((file.tell(), int(values[0]) if uniform else None))
            if not uniform:
                file.write((values if order is None else values.take(order)).data)

    def read(self, count: int, shares: list[_Share]) -> NDArray[Any]:
        numbers = {self._chunks[share.chunk][1] for share in shares}
        if len(numbers) == 1 and None not in numbers:
            return np.full(count, numbers.pop(), self._dtype)
        values = np.empty(count, self._dtype)
        view = values.data
        with self._path.open("rb") as file:
            for chunk, first_row, starts, stops in shares:
                offset, number = self._chunks[chunk]
                if number is None:
                    stretches = (view[start:stop] for start, stop in zip(starts, stops, strict=True))
                    _read_into(stretches, file, offset + first_row * self._dtype.itemsize)
                else:
                    for start, stop in zip(starts, stops, strict=True):
                        values[start:stop] = number
        return values


def _read_into(stretches: Iterator[memoryview], file: BinaryIO, offset: int) -> None:
    for some in batched(stretches, _STRETCHES_A_READ, strict=False):
        offset += os.preadv(file.fileno(), some, offset)
