"""A meter's constant or a transformer's ratio. No table says whether its values include it, so the uploader must."""

import re

import numpy as np
import polars as pl

from app.arrays import Bools, Floats
from app.errors import InvalidInput
from app.ingest.cells import numbers, refuse_first
from app.ingest.headers import Header
from app.ingest.options import DecimalMark, ReadOptions
from app.ingest.spelling import key, spaced
from app.ingest.tables import ROW
from app.ingest.words import Role, roles_of, unit_in

_DOUBT = (
    "may or may not be included in the values. "
    "Set `multipliers=ignore` if it is, or `multipliers=apply` to multiply them by it"
)
_UNUSABLE = "is no multiplier that can be applied. Write a number or a ratio like 200/5, or set `decimal`"
_LIKELY = r"^(?!.*(?:price|rate|tariff|cost|loss|co2|carbon|emission|peak|demand)).*(?:multiplier|\b[cpv]t ratio)"
_LIKELY += r"|^(?:[ck]onstante?|costante|scal(?:e|ar)|mult|mf)$"
_NO_FACTOR = r"(?i)^n/a$|^.*(?:imp|puls|rev)\w*\.? ?(?:/|per) ?kwh.*"  # how fast the meter blinks scales no kWh
_RATIO = r"^\s*(?:[x×]\s*)?([^/:]*?)(?:\s*A?\s*[/:]\s*([^/:]*?)\s*A?)?\s*$"


def multiplier_columns(header: Header, taken: set[int]) -> list[int]:
    """Only once the readings are `taken` can a `Constant` be no meter's name."""
    spare = ((column, name) for column, name in enumerate(header.names) if column not in taken)
    return [
        column
        for column, name in spare
        if Role.MULTIPLIER in roles_of(name)
        or (re.search(_LIKELY, spaced(name)) and not unit_in(name) and header.samples[column].str.contains(r"\d").any())
    ]


class Multipliers:
    def __init__(self, header: Header, columns: list[int], options: ReadOptions) -> None:
        self._names, self._columns, self._options = header.names, columns, options
        self._stated = 1.0 if options.multipliers == "ignore" else self._above(header)
        if options.multipliers == "apply" and not columns and not _stated_in(header):
            raise InvalidInput("`multipliers=apply` finds none in the file. Head their column `multiplier`.")

    def __call__(self, chunk: pl.DataFrame, values: Floats, wanted: Bools) -> Floats:
        """[K, R], as the `values` and those that are `wanted` are."""
        if not self._columns and self._stated == 1:
            return values
        rows, read = chunk[ROW].to_numpy(), (wanted & (np.nan_to_num(values) != 0)).any(0)
        factor = np.full(len(chunk), self._stated)
        for column in self._columns:
            cells, name = chunk[str(column)], self._names[column]
            own, unreadable = _factors(cells, self._options.decimal, exponents="poweroften" in key(name))
            if self._options.multipliers != "apply":
                refuse_first(
                    read & (unreadable | (np.nan_to_num(own, nan=1) != 1)), rows, cells, f"in {name!r} {_DOUBT}"
                )
                continue
            refuse_first(read & np.isnan(own), rows, cells, f"in {name!r} {_UNUSABLE}")
            another = read & (own != 1) & (factor != 1)
            refuse_first(another, rows, cells, f"in {name!r} may or may not include another multiplier. Keep only one")
            factor *= np.nan_to_num(own, nan=1)
        return np.where(factor == 1, values, np.round(values * factor, 10))

    def _above(self, header: Header) -> float:
        written = pl.Series(_stated_in(header), dtype=pl.String)
        factors, unreadable = _factors(written, self._options.decimal)
        doubtful = unreadable | (np.nan_to_num(factors, nan=1) != 1)
        if not doubtful.any():
            return 1.0
        said = f"The multiplier {written[int(doubtful.argmax())][:60]!r} above the table"
        if self._options.multipliers != "apply":
            raise InvalidInput(f"{said} {_DOUBT}.")
        if unreadable.any():
            raise InvalidInput(f"{said} {_UNUSABLE}.")
        if written.n_unique() > 1:
            raise InvalidInput(f"{said} is one of several. Keep only one, or multiply the values before the upload.")
        return float(factors[0])


def _stated_in(header: Header) -> list[str]:
    """With a meter in each column, a line may give one for each."""
    lines = (row[1:] for row in header.preamble if row and Role.MULTIPLIER in roles_of(row[0]))
    each = [cell for line in lines if all(cell[:1].isdigit() for cell in line if cell) for cell in line if cell]
    return each or [text for text in header.stated(Role.MULTIPLIER) if any(map(str.isdigit, text))]


def _factors(cells: pl.Series, decimal: DecimalMark | None, exponents: bool = False) -> tuple[Floats, Bools]:
    """NaN where none is given, as by a blank or a 0, and where the cell is unreadable, as the second array says."""
    text = cells.cast(pl.String)
    top, bottom = text.str.replace(_NO_FACTOR, "").str.extract_groups(_RATIO).struct.unnest()
    (over, bad_top), (under, bad_bottom) = (numbers(part, decimal, told=True) for part in (top, bottom.fill_null("1")))
    unreadable = bad_top | bad_bottom | ~(under > 0) | (top.is_null() & text.is_not_null()).to_numpy()
    factors = 10 ** over.clip(-12, 12) if exponents else over / np.where(unreadable, 1, under)
    if not decimal:  # 1.000 is likelier one than a thousand, but 2.000 may be either
        unreadable |= text.str.contains(r"^\s*[1-9]\d{0,2}[.,]\d{3}\s*$").fill_null(False).to_numpy() & (factors != 1)
    unreadable |= factors < 0
    return np.where(unreadable | (factors == 0), np.nan, factors), unreadable
