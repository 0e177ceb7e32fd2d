"""Delimited text, Parquet and JSON Lines, all as grids of cells with their header still in them."""

import csv
import re
from _csv import Reader
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import groupby, islice
from typing import Self

import numpy as np
import orjson
import polars as pl

from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.files import File, is_ascii

ROW = "row"  # the column of row numbers, as a spreadsheet would show them; other columns are named by position
HEAD_ROWS = 200
_BLOCK_BYTES = 8 << 20
_CACHE_BYTES = 1 << 20
CHUNK_CELLS = 1_000_000


class Table(ABC):
    name: str
    format: str
    separator: str | None = None
    exact = False  # written by a program and not for a spreadsheet: the header comes first, and ids are as they are

    @abstractmethod
    def rows(self) -> Iterator[list[str]]: ...

    @abstractmethod
    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        """These columns of all rows under `head[header]`, in pieces of bounded size."""

    def expecting_numbers(self, columns: Collection[int]) -> Self:
        """The same table, whose chunks may give these columns as floats where all their cells read like 1.5."""
        return self

    @cached_property
    def head(self) -> list[list[str]]:
        rows: list[list[str]] = []
        size = 0
        for row in islice(self.rows(), HEAD_ROWS):
            limits.enforce(len(row), limits.COLUMNS, "columns")
            rows.append([cell.strip() for cell in row])
            if (size := size + len(row) + sum(map(len, row))) > limits.LINE_BYTES and len(rows) > 10:
                break
        return rows


class Delimited(Table):
    format = "CSV"
    separator: str
    _numeric: Collection[int] = ()

    def __init__(self, file: File) -> None:
        self.name, self._file = file.name, file
        lines = [re.sub(r'"[^"]*"', "", line[:9999]) for line in islice(_lines(file), HEAD_ROWS) if line.strip()]
        # Decimal commas are in every row too, but not in the header above them.
        self.separator = max("\t;,|", key=lambda mark: _longest_run([mark in line for line in lines]))

    def rows(self) -> Iterator[list[str]]:
        return self._reader()

    def expecting_numbers(self, columns: Collection[int]) -> Self:
        table = copy(self)
        table._numeric = columns
        return table

    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        width, done = len(self.head[header]), header + 1
        above = self._reader()
        list(islice(above, done))
        for block in _blocks(self._file, above.line_num, len(columns), quoted=True):
            chunk = self._parse(block, sorted({*columns, width}), done).with_row_index(ROW, done + 1)
            self._refuse_surplus(chunk, chunk[str(width)])
            done += len(chunk)
            yield chunk

    def _reader(self) -> Reader:
        return csv.reader(_lines(self._file), delimiter=self.separator, skipinitialspace=True)

    def _refuse_surplus(self, chunk: pl.DataFrame, surplus: pl.Series) -> None:
        if surplus.null_count() < len(chunk) and len(long := chunk.filter(surplus.str.strip_chars() != "")):
            raise InvalidInput(
                f"Row {long[ROW][0]} has more cells than the header. Quote the cells that hold {self.separator!r}."
            )

    def _parse(self, block: bytes, columns: list[int], done: int) -> pl.DataFrame:
        schema = {
            str(column): pl.Float64 if column in self._numeric else pl.String for column in range(columns[-1] + 1)
        }
        cells = pl.scan_csv(
            block,
            has_header=False,
            separator=self.separator,
            schema=schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
        try:
            return cells.select(map(str, columns)).collect()[1:]
        except pl.exceptions.ComputeError as error:
            if self._numeric:
                self._numeric = ()  # a file with one cell like `n/a` is likely to have more
                return self._parse(block, columns, done)
            cell = rf'(?:[^"{self.separator}]*|=?"(?:[^"]|"")*")'
            lines = pl.Series(block[1:].decode().split("\n")).str.strip_suffix("\r")
            whole = lines.str.contains(rf"^{cell}(?:[{self.separator}]{cell})*$")
            row = done + 1 + (whole.arg_min() or 0)
            raise InvalidInput(f"Row {row} has a stray quote. Quote whole cells, and double quotes in them.") from error


class Parquet(Table):
    format, exact = "Parquet", True

    def __init__(self, file: File) -> None:
        self.name, self._frame = file.name, pl.scan_parquet(file.path, glob=False)
        self._schema = self._frame.collect_schema()
        self._height = self._frame.select(pl.len()).collect().item()
        limits.enforce(self._height * len(self._schema), 4 * limits.VALUES, "cells")

    def rows(self) -> Iterator[list[str]]:
        yield self._schema.names()
        shown = (
            pl.nth(index).cast(pl.String).fill_null("") if _is_plain(dtype) else pl.lit("").alias(name)
            for index, (name, dtype) in enumerate(self._schema.items())
        )
        yield from map(list, self._frame.head(HEAD_ROWS).with_columns(shown).collect().iter_rows())

    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        wanted = self._frame.select(pl.nth(column).alias(str(column)) for column in columns)
        height = 3 * CHUNK_CELLS // max(len(columns), 3)
        for first in range(0, self._height, height):
            yield wanted.slice(first, height).collect().with_row_index(ROW, first + 1)


class JsonLines(Table):
    exact = True

    def __init__(self, file: File, format: str = "JSON Lines") -> None:
        self.name, self.format, self._file = file.name, format, file
        keys: dict[str, object] = {}  # from every line, since one such as `estimated` may first come late
        for row, line in enumerate(_lines(file), 1):
            try:
                keys.update(orjson.loads(line).items() if line.strip() else ())
            except orjson.JSONDecodeError, AttributeError:
                raise InvalidInput(
                    f"Row {row} is not a JSON object. Write one reading on each line, with null where it is missing."
                ) from None
            limits.enforce(len(keys), limits.COLUMNS, "columns")
        self._keys = list(keys)

    def rows(self) -> Iterator[list[str]]:
        yield self._keys
        for line in filter(str.strip, _lines(self._file)):
            record = orjson.loads(line)
            yield ["" if record.get(key) is None else str(record[key]) for key in self._keys]

    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        names, done = {self._keys[column]: str(column) for column in columns}, 0
        for block in filter(bytes.strip, _blocks(self._file, 0, len(columns), quoted=False)):
            chunk = pl.read_ndjson(block, schema=dict.fromkeys(names, pl.String)).rename(names)
            yield chunk.with_row_index(ROW, done + 1)
            done += len(chunk)


def _lines(file: File) -> Iterator[str]:
    with file.text() as text:
        while line := text.readline(limits.LINE_BYTES + 1):
            limits.enforce(len(line), limits.LINE_BYTES, "bytes in a line")
            yield line


def _blocks(file: File, skip_lines: int, width: int, quoted: bool) -> Iterator[bytes]:
    """Whole rows as UTF-8, after an empty line, so that polars takes no block for a compressed file."""
    rest = b""
    for piece in file.utf8(_BLOCK_BYTES, skip_lines):
        if _count(b"\n", piece) * max(width, 16) > 4 * _BLOCK_BYTES:  # short rows would be padded in memory
            raise InvalidInput("Most rows are far shorter than the header. Remove the empty rows or columns.")
        if end := _end_of_rows(piece, quotes=_count(b'"', rest) + _count(b'"', piece) if quoted else 0):
            yield _checked(b"".join([b"\n", rest, memoryview(piece)[:end]]))
            rest = b""
        rest += piece[end:]
        limits.enforce(len(rest), limits.LINE_BYTES, "bytes in a line")
    if rest:
        yield _checked(b"\n" + rest)


def _end_of_rows(piece: bytes, quotes: int) -> int:
    """Past the last line's end that is outside quotes, given how many of those come before the piece ends."""
    end = len(piece)
    for _ in range(HEAD_ROWS):
        line_end = piece.rfind(b"\n", 0, end)
        if line_end < 0 or not quotes or (quotes := quotes - piece.count(b'"', line_end, end)) % 2 == 0:
            return line_end + 1
        end = line_end
    return piece.rfind(b"\n") + 1  # a quote that never closes is refused, with its row, when parsed


def _count(byte: bytes, text: bytes) -> int:
    """Several times as fast as `bytes.count`, and other threads run meanwhile."""
    if byte not in text:
        return 0
    cache_sized = np.array_split(np.frombuffer(text, np.uint8), len(text) // _CACHE_BYTES + 1)
    return sum(int(np.count_nonzero(part == ord(byte))) for part in cache_sized)


def _checked(block: bytes) -> bytes:
    if not is_ascii(block):
        block.decode()  # polars looks only at the columns that it is asked for
    return block


def _longest_run(flags: list[bool]) -> int:
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


def _is_plain(dtype: pl.DataType) -> bool:
    return not dtype.is_nested() and dtype not in (pl.Binary, pl.Duration, pl.Object)
