"""Dates and times that a table gives as plain numbers, put together so that the rest can read them as usual."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from app.ingest.headers import Header
from app.ingest.spelling import key
from app.ingest.tables import Table
from app.ingest.words import STAMP_ROLES, roles_of

_YEAR = "year|yr|yyyy|jahr|jaar|annee|ano|anno|ar|vuosi"
_MONTH = "month|mo|monat|maand|mois|mes|mese|manad|maned|kuukausi"
_DAY = "day|dayofmonth|tag|dag|jour|dia|giorno|paiva"
_HOUR = "hour|hr|stunde|uur|heure|hora|ora|timme|time|tunti"
_MINUTE = "minute|minuut|minuto|minuutti|minutt?"  # `minutes` may be a length, and `min` a minimum
_TIGHT_RANGE = r"( \d\d?):(\d\d)-(\d\d?):(\d\d)$"
_SLOTS_OF_A_DAY = (24, 48, 96, 144, 288)


class _Rewritten(Table):
    """A table of which some columns are worked out from others."""

    def __init__(self, table: Table, columns: dict[int, pl.Expr]) -> None:
        self.name, self.format, self.separator, self.exact = table.name, table.format, table.separator, table.exact
        self._table, self._columns = table, columns

    def rows(self) -> Iterator[list[str]]:
        return self._table.rows()

    def chunks(self, header: int, columns: Sequence[int]) -> Iterator[pl.DataFrame]:
        wanted = {str(column): cells for column, cells in self._columns.items() if column in columns}
        needed = {int(name) for cells in wanted.values() for name in cells.meta.root_names()}
        return (chunk.with_columns(**wanted) for chunk in self._table.chunks(header, sorted({*columns, *needed})))


def with_whole_stamps(table: Table, header: Header) -> tuple[Table, Header]:
    """As if `year,month,day` were one date, `hour,minute` one time, and `0030` were `00:30`."""
    names, joined = _with_colons(header.names), dict[int, pl.Expr]()
    stamps = sorted({column for role in STAMP_ROLES for column in header.columns(role)})

    keys = list(map(key, names))

    def named(pattern: str, cells: str) -> int | None:
        fitting = (column for column, name in enumerate(keys) if names[column] and re.fullmatch(pattern, name))
        return next((column for column in fitting if header.samples[column].str.contains(cells).any()), None)

    small = r"^\d\d?(?:\.0)?$"
    year, month, day = named(_YEAR, r"^\d{4}(?:\.0)?$"), named(_MONTH, r"^\w"), named(_DAY, small)
    dated = any(header.samples[column].str.contains(r"\d{5}|[-/. ]\w+[-/., ]+\d").any() for column in stamps)
    if year is not None and month is not None and day is not None and not dated:
        joined[day] = pl.concat_str(map(_text, (year, month, day)), separator="-")
        names[year], names[month], names[day] = "", "", names[day] if roles_of(names[day]) else "date"
    hour, minute = named(_HOUR, small), named(_MINUTE, small)
    if hour is not None and minute is not None:
        joined[hour] = pl.concat_str(_text(hour), _text(minute).str.zfill(2), separator=":")
        names[minute], names[hour] = "", names[hour] if roles_of(names[hour]) else "time"
    for column in stamps:
        if column not in joined and _are_bare_times(header.samples[column].str.strip_suffix(".0").to_list()):
            joined[column] = _with_colon(_text(column))
        elif _are_tight_ranges(header.samples[column]):
            joined[column] = _text(column).str.replace(_TIGHT_RANGE, "${1}:${2} - ${3}:${4}")

    header = header if names == header.names else replace(header, names=names)
    if not joined:
        return table, header
    table, samples = _Rewritten(table, joined), list(header.samples)
    if (first := next(filter(len, table.chunks(header.row, list(joined))), None)) is not None:
        for column in joined:
            samples[column] = first[str(column)].drop_nulls().head(len(samples[column]))
    return table, replace(header, samples=samples)


def _text(column: int) -> pl.Expr:
    return pl.col(str(column)).cast(pl.String).str.strip_chars().str.strip_suffix(".0")


def _with_colon(time: pl.Expr) -> pl.Expr:
    bare = time.str.contains(r"^[0-9]{1,4}$")
    return pl.when(bare).then(time.str.zfill(4).str.replace("(..)$", ":${1}")).otherwise(time)


def _with_colons(names: list[str]) -> list[str]:
    """For a day in each row, under `0030` to `2400`."""
    times = [name for name in names if name.isascii() and name.isdigit()]
    if len(times) not in _SLOTS_OF_A_DAY or not _are_bare_times(times):
        return list(names)
    step = 24 * 60 // len(times)
    if {(int(time) // 100 * 60 + int(time) % 100) % (24 * 60) for time in times} != set(range(0, 24 * 60, step)):
        return list(names)
    return [f"{int(name) // 100:02}:{int(name) % 100:02}" if name in times else name for name in names]


def _are_tight_ranges(cells: pl.Series) -> bool:
    """The end of `2024-03-01 04:30-05:00` would pass for an offset from UTC, but it keeps pace with the start."""
    found = filter(None, (re.search(_TIGHT_RANGE, cell) for cell in cells))
    ranges = {(int(each[1]) * 60 + int(each[2]), int(each[3]) * 60 + int(each[4])) for each in found}
    return len({end for _, end in ranges}) > 1 and all(0 < (end - start) % 1440 <= 60 for start, end in ranges)


def _are_bare_times(cells: list[str]) -> bool:
    """Such as `0030`, or `30` to `2330` once a spreadsheet has saved them, but no count of a day's intervals."""
    bare = [cell for cell in cells if re.fullmatch("[0-9]{1,4}", cell)]
    if len(bare) > 3 and int(bare[-1]) == sum(map(int, bare[:-1])):  # a row of totals, which adds up the hours too
        bare, cells = bare[:-1], cells[:-1]
    numbers = set(map(int, bare))
    if 2 * len(bare) <= len(cells) or any(number > 2400 or number % 100 >= 60 for number in numbers):
        return False
    padded = all(len(cell) == 4 for cell in bare)
    return max(numbers) > 300 or (all(number % 5 == 0 for number in numbers) and (padded or max(numbers) >= 100))
