"""From the text in cells to numbers, and to anything else that repeats."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.arrays import Bools, Floats, Ints
from app.days import LARGEST_KWH
from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.options import DecimalMark
from app.ingest.repetition import repetition_in

_NOTHING = ["", "null", "none", "na", "n/a", "#n/a", "n/d", "-", "--", "–", "?", "missing"]
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # decimals or thousands
_OTHER = {"point": ",", "comma": ".", None: ""}
_REMEMBERED = 1_000_000


class Lookup:
    """Parses each distinct text once. A file repeats its ids, stamps and labels, so this is most of the speed."""

    _parsed: NDArray[Any]  # by category

    def __init__(self, parse: Callable[[pl.Series], NDArray[Any]]) -> None:
        self._parse = parse
        self._forget()

    @classmethod
    def of_each(cls, parse: Callable[[str], int]) -> Self:
        """For labels, of which a file has few."""

        def parse_all(texts: pl.Series) -> Ints:
            limits.enforce(len(texts), limits.LABELS, "different labels in a column")
            return np.array([parse(text) for text in texts], np.int32)

        return cls(parse_all)

    def __call__(self, cells: pl.Series) -> NDArray[Any]:
        texts = cells.cast(pl.String)
        if repetition := repetition_in([texts]):
            firsts, spread = repetition
            return spread(self._each(texts.gather(firsts)))
        return self._each(texts)

    def _each(self, texts: pl.Series) -> NDArray[Any]:
        if len(self._parsed) > _REMEMBERED:
            self._forget()
        texts = texts.fill_null("") if texts.has_nulls() else texts
        codes = texts.cast(self._holder.dtype).to_physical().to_numpy()  # they count up, as new texts come
        if len(rows := np.flatnonzero(codes >= len(self._parsed))):
            examples = np.empty(codes.max() + 1 - len(self._parsed), np.int64)
            examples[codes[rows] - len(self._parsed)] = rows
            self._parsed = np.concatenate([self._parsed, self._parse(texts.gather(examples).str.strip_chars())])
        return self._parsed.take(codes, axis=0)

    def _forget(self) -> None:
        # Categories last only while a series uses them.
        self._holder = pl.Series([""], dtype=pl.Categorical(pl.Categories.random()))
        self._parsed = self._parse(pl.Series([""]))


def refuse_first(bad: Bools, rows: Ints, cells: pl.Series, problem: str) -> None:
    if bad.any():
        at = int(np.flatnonzero(bad)[rows[bad].argmin()])
        raise InvalidInput(f"Row {rows[at]}: {str(cells[at] or '').strip()[:60]!r} {problem}.")


def numbers(cells: pl.Series, decimal: DecimalMark | None, told: bool = False) -> tuple[Floats, Bools]:
    """The values, NaN where there is none, and the cells that hold something else than a finite number.

    Without a `decimal` mark, either is one and thousands are not separated. With one, the other mark separates
    thousands, but 1.234 among small numbers like 0,5 is more likely a slip, and passes only if the mark was `told`.
    """
    if not (cells.dtype.is_float() or cells.dtype.is_integer()):
        cells = cells.cast(pl.String)
    pointed = cells
    if cells.dtype == pl.String and decimal != "point":
        pointed = cells.str.replace(".", "x", literal=True) if decimal else cells
        pointed = pointed.str.replace(",", ".", literal=True)
    parsed, present = pointed.cast(pl.Float64, strict=False), cells.is_not_null()
    if parsed.null_count() > cells.null_count():
        rest = (parsed.is_null() & present).arg_true()
        text = cells.gather(rest).str.normalize("NFKC").str.strip_chars(' \t"').str.replace("−", "-", literal=True)
        parsed.scatter(rest, _written_numbers(text, decimal))
        present.scatter(rest, ~text.str.to_lowercase().is_in(_NOTHING))
        doubtful = rest.filter(text.str.contains(_EITHER) & text.str.contains(_OTHER[decimal], literal=True))
        if decimal and not told and len(doubtful) and not (parsed.clone().scatter(doubtful, 0).abs() >= 100).any():
            parsed.scatter(doubtful, None)
    values = parsed.to_numpy(writable=True)
    wrong = ~((values <= LARGEST_KWH) & (values >= -LARGEST_KWH))
    return values, wrong & present.to_numpy() if wrong.any() else wrong


def refuse_stand_ins(values: Floats, wanted: Bools, rows: Ints, cells: pl.Series) -> None:
    """[K, R] values. Loggers write -9999 for a missing reading, which stands far from any real one."""
    lowest = np.fmin.reduce(values, axis=None, initial=0)
    if not re.fullmatch(r"-9{3,}\.(?:0|9+)", str(lowest)):
        return
    nines = (values == lowest) & wanted
    if not (wanted & ~nines & (np.abs(values) > -lowest / 10)).any():
        problem = "seems to stand for a missing reading. Leave such cells empty"
        refuse_first(nines.ravel(), np.broadcast_to(rows, values.shape).ravel(), cells, problem)


def _written_numbers(text: pl.Series, decimal: DecimalMark | None) -> pl.Series:
    if decimal:
        between = rf"[{_OTHER[decimal]}\s'’]"
        grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}(?:{between}\d{{3}})+(?:[.,]\d*)?$")
        grouped &= ~text.str.contains(rf"[{_OTHER[decimal]}](?:\d{{0,2}}|\d{{4,}})$")
        text = text.str.replace_all(between, "").zip_with(grouped, text.str.replace(_OTHER[decimal], "x", literal=True))
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


NOT_A_NUMBER = (
    f"is not a number of at most {LARGEST_KWH:g}. Leave the cell empty if the reading is missing, "
    "or set `decimal` or `value_column`"
)


def decimal_mark(
    columns: Iterable[tuple[Ints, pl.Series]], separator: str | None, usual: DecimalMark | None, small_unit: bool
) -> DecimalMark:
    """Reads on until a number settles it, as 0,5 and 1.234,5 do and 1,234 does not."""
    doubt: tuple[Ints, pl.Series] | None = None
    hundreds = small_unit  # whether values in the thousands would be no surprise
    for rows, cells in columns:
        if cells.dtype != pl.String:
            continue
        for text in (cells.head(1000), cells):
            text = text.filter(text.str.contains(r"^[^[:alpha:]]*[.,]\d")).str.strip_chars(' \t"+-')
            unsure = text.str.contains(_EITHER)
            if len(sure := text.filter(~unsure)):
                commas = sure.str.contains(r"^[^,]*,[^.,]*$|^[^,]*\.[^,]*\.[^,]*$")
                return "comma" if 2 * commas.sum() > len(sure) else "point"
        hundreds = hundreds or cells.str.contains(r"^\s*-?\d{3}\s*$").any()
        if doubt is None and len(text):
            doubt = rows, cells
    if doubt is None or usual:
        return usual or "point"
    rows, cells = doubt
    commas = cells.str.contains(",", literal=True).fill_null(False)
    if not commas.any() and (separator in (",", None) or not hundreds):
        return "point"
    if commas.any() and separator == ";" and not hundreds:
        return "comma"
    marked = cells.str.contains(r"\d[.,]\d").fill_null(False).to_numpy()
    refuse_first(marked, rows, cells, "may have decimals or thousands. Set `decimal` to `point` or `comma`")
    return "point"
