"""Tells measurements from estimates, by a table's columns of quality codes, flags and notes."""

from functools import partial

import numpy as np
import polars as pl

from app.arrays import Bools, Floats, Ints
from app.days import Quality
from app.ingest.cells import Lookup, refuse_first
from app.ingest.collector import Collector
from app.ingest.options import listed
from app.ingest.plans import Plan
from app.ingest.spelling import key
from app.ingest.tables import ROW
from app.ingest.words import Role, is_assurance, is_doubt, quality_in

_NO_CONSUMPTION, _UNKNOWN = 254, 255  # above every quality, so that neither lowers one
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "x"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False)


class QualityColumns:
    def __init__(self, plan: Plan, into: Collector) -> None:
        self._header, self._into = plan.header, into
        headed = (plan.header.columns(role) for role in (Role.QUALITY, Role.IMPUTED, Role.MEASURED))
        self._guessed = set() if into.options.quality_column else set(plan.qualities).difference(*headed)
        self._lookups = {
            column: Lookup.of_each(partial(self._meaning, column, role)) for column, role in plan.qualities.items()
        }

    def __call__(self, chunk: pl.DataFrame, values: Floats, wanted: Bools) -> Ints:
        """[K, R]: the lowest quality that any column gives. Values that are marked as missing become NaN."""
        empty = np.isnan(values)
        quality = np.where(empty, np.uint8(Quality.MISSING), np.uint8(Quality.MEASURED))
        for column, lookup in self._lookups.items():
            cells = chunk[str(column)]
            marked, holds_reading = lookup(cells).astype(np.uint8), (wanted & ~empty).any(0)
            unknown = (marked == _UNKNOWN) & holds_reading
            problem = "is an unknown quality. List it in `measured` or in `estimated`"
            refuse_first(unknown, chunk[ROW].to_numpy(), cells, problem)
            if ((marked == _NO_CONSUMPTION) & wanted & empty).any():
                self._into.note("Empty values marked 'No consumption' may be zeros, and were read as missing.")
            if column in self._guessed and (dropped := (marked == Quality.MISSING) & holds_reading).any():
                _refuse_letters(dropped & (np.nan_to_num(values) != 0).any(0), chunk[ROW].to_numpy(), cells)
            if column in self._guessed and ((marked < Quality.MEASURED) & holds_reading).any():
                self._into.note(
                    f"Column {self._header.names[column]!r} was taken to mark some readings as estimated or missing. "
                    "If they are measurements, list its words in `measured`."
                )
            quality = np.minimum(quality, marked)
            values[quality == Quality.MISSING] = np.nan
        return quality

    def _meaning(self, column: int, role: Role, text: str) -> int:
        options, word = self._into.options, key(text)
        for quality, option in ((Quality.MEASURED, options.measured), (Quality.ESTIMATED, options.estimated)):
            if text in listed(option) or (word and word in map(key, listed(option))):
                return quality
        found = self._header.layout.qualities.get(word, quality_in(text))
        if role == Role.NOTES:
            hinted = found == Quality.ESTIMATED and len(word) > 3 and self._is_about_readings(column)
            return Quality.ESTIMATED if hinted or is_doubt(text) else Quality.MEASURED
        if role in (Role.IMPUTED, Role.MEASURED) and text.lower() in _FLAGS:
            return Quality.ESTIMATED if _FLAGS[text.lower()] == (role == Role.IMPUTED) else Quality.MEASURED
        if word in ("noconsumption", "geenverbruik"):
            return _NO_CONSUMPTION
        return _UNKNOWN if found is None or (text and not word) else found

    def _is_about_readings(self, column: int) -> bool:
        header = self._header
        headed = column in header.columns(Role.NOTES) + header.columns(Role.STATUS)
        return headed or any(map(is_assurance, header.samples[column].unique()))


def _refuse_letters(dropped: Bools, rows: Ints, cells: pl.Series) -> None:
    """Under a header like `status`, the N beside a reading may as well mean normal as null."""
    letter = cells.cast(pl.String).str.contains(r"^\W*\w\W*$").fill_null(False).to_numpy()
    problem = "may or may not mark its reading as missing. If it does, set `quality_column`, and otherwise `measured`"
    refuse_first(dropped & letter, rows, cells, problem)
