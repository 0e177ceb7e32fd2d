"""Records on disk, to come back grouped by user in parts that fit in memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.arrays import Ints
from app.ingest import limits
from app.ingest.records import COLUMN_TYPES, Records, is_uniform, order_of

_BUCKETS = 4096  # users share them in turn
PART_RECORDS = 500_000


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
            ranges = {chunk: range(edges[first], edges[last]) for chunk, edges in enumerate(self._edges)}
            held = {chunk: rows for chunk, rows in ranges.items() if rows}
            yield Records(**{name: column.read(held) for name, column in self._columns.items()})
            first = last


class _Column:
    """A chunk that holds one number throughout is only remembered."""

    def __init__(self, path: Path, dtype: str) -> None:
        self._path, self._dtype = path, np.dtype(dtype)
        self._chunks: list[tuple[int, int | None]] = []  # where each begins in the file, and its one number
        path.touch()

    def add(self, values: NDArray[Any], order: Ints | None) -> None:
        uniform = self._dtype.kind != "f" and is_uniform(values)  # among floats, -0 would pass for 0
        with self._path.open("ab") as file:
            self._chunks.append((file.tell(), int(values[0]) if uniform else None))
            if not uniform:
                file.write((values if order is None else values.take(order)).data)

    def read(self, rows_by_chunk: dict[int, range]) -> NDArray[Any]:
        values, done = np.empty(sum(map(len, rows_by_chunk.values())), self._dtype), 0
        with self._path.open("rb") as file:
            for chunk, rows in rows_by_chunk.items():
                (start, number), into = self._chunks[chunk], values[done : done + len(rows)]
                if number is None:
                    file.seek(start + rows.start * self._dtype.itemsize)
                    file.readinto(into.data)
                else:
                    into.fill(number)
                done += len(rows)
        return values
