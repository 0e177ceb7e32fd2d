"""A table's rows without a stamp. They may be empty, notes, totals or the header again, but may change no reading."""

import re

import numpy as np
import polars as pl

from app.arrays import Bools
from app.errors import InvalidInput
from app.ingest import words
from app.ingest.options import ReadOptions
from app.ingest.plans import Plan
from app.ingest.sections import Sections
from app.ingest.spelling import spaced
from app.ingest.stated_clock import names_other_clock
from app.ingest.tables import ROW

_LAST_LINES = 20  # which may be footnotes
_TOTAL = r"(?i)^\W*(?:(?:grand|sub) ?)?(?:total|totaal|totalt|sum|summe|summa|gesamt|yhteensä|average|mean)\b"


class UndatedRows:
    def __init__(self, plan: Plan, options: ReadOptions) -> None:
        self._plan, self._sections = plan, Sections(plan, options)
        self._footnotes: list[str] = []
        self.count = 0

    def see(self, chunk: pl.DataFrame, undated: Bools) -> Bools:
        """[R] of those that hold a reading. Every chunk must be seen, in order."""
        holds = np.zeros(len(chunk), bool)
        last_reading = 0 if undated.all() else chunk[ROW][-1 - int(undated[::-1].argmin())]
        if undated.any():
            self.count += int(undated.sum())
            lines = chunk.filter(undated).with_columns(pl.exclude(ROW).cast(pl.String).str.strip_chars())
            first_cells = lines.drop(ROW).tail(_LAST_LINES)[:, :3]
            self._footnotes = first_cells.unpivot()["value"].drop_nulls().to_list()
            total = pl.any_horizontal(pl.col(map(str, self._plan.columns)).str.contains(_TOTAL)).fill_null(False)
            holds[undated] = lines.select(self._has_value() & ~total).to_series().to_numpy()
            self._sections.see(lines.filter(~total))
        self._sections.refuse_if_begun(before=last_reading)
        return holds

    def refuse_other_unit(self) -> None:
        """Where the values were taken for kWh, for want of a unit."""
        for line in self._footnotes:
            if re.search(words.ABOUT_VALUES, spaced(line)) and words.unit_in(line) not in (None, words.UNITS["kWh"]):
                raise InvalidInput(f"{line[:60]!r} under the table may give its unit. Set `unit`.")

    def refuse_other_clock(self, timezone: str) -> None:
        """Where the stamps were read on the fleet's clock, for want of a zone."""
        for line in self._footnotes:
            if names_other_clock(line, timezone, self._plan.timing.year):
                raise InvalidInput(f"{line[:60]!r} under the table may give its clock. Set `file_timezone`.")

    def _has_value(self) -> pl.Expr:
        names = self._plan.header.names
        cells = ((pl.col(str(values.column)), names[values.column]) for values in self._plan.values)
        valued = (cell.str.contains(r"[0-9]|(?i-u)(?:\b|k)wh?\b") & (cell != name) for cell, name in cells)
        return pl.any_horizontal(valued).fill_null(False)
