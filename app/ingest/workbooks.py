"""The sheets of an xlsx workbook as tables."""

import re
import zipfile
from collections.abc import Iterator, Sequence

import fastexcel
import polars as pl

from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.files import ARCHIVE_ERRORS, File
from app.ingest.tables import CHUNK_CELLS, ROW, Table


class Sheet(Table):
    format = "xlsx"

    def __init__(self, name: str, cells: pl.DataFrame) -> None:
        self.name, self._cells = name, cells

    def rows(self) -> Iterator[list[str]]:
        return ([cell or "" for cell in row] for row in self._cells.iter_rows())

    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        cells = self._cells.select(pl.nth(column).alias(str(column)) for column in columns).with_row_index(ROW, 1)
        return cells[header + 1 :].iter_slices(CHUNK_CELLS // len(columns))


def sheets_in(file: File) -> Iterator[Sheet]:
    try:
        _check_extent(file)
        book = fastexcel.read_excel(file.path.read_bytes())
        for name in book.sheet_names:
            text, number, is_number = (
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
                for dtype in ("string", "float", "boolean")
            )
            cells = pl.DataFrame(map(_exact_text, text, number, is_number, strict=True))
            yield Sheet(f"{file.name} {name}".strip(), cells)
    except (fastexcel.FastExcelError, *ARCHIVE_ERRORS) as error:
        raise InvalidInput("The workbook cannot be read. Save it again, as xlsx or CSV.") from error


def _exact_text(text: pl.Series, number: pl.Series, is_number: pl.Series) -> pl.Series:
    """fastexcel's text keeps nine decimals of a number, and hides that one of 16 digits or more was rounded."""
    exact = number.cast(pl.String).str.strip_suffix(".0")
    rounded = exact.str.replace(r"^(\d)(\d{15})$", "${1}.${2}e+15")
    return rounded.zip_with(is_number.is_not_null() & ~text.is_in(["true", "false"]), text).alias(text.name)


def _check_extent(file: File) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would take gigabytes."""
    with zipfile.ZipFile(file.path) as book:
        limits.enforce(sum(part.file_size for part in book.infolist()), limits.MARKUP_BYTES, "bytes in a workbook")
        for part in book.namelist():
            height = width = 0
            with book.open(part) as stream:
                tail = b""
                while block := stream.read(1 << 20):
                    if cells := re.findall(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""", tail + block):
                        columns, rows = map(set, zip(*cells, strict=True))
                        height, width = max(height, *map(int, rows)), max(width, *map(_column_number, columns))
                    tail = block[-64:]
                    limits.enforce(height * width, limits.SHEET_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
