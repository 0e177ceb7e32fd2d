"""Small tables about a fleet's days: its temperature, and its labels."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from app.arrays import Floats, Ints
from app.days import DAY_SECONDS, Calendar
from app.errors import InvalidInput
from app.ingest import ids, limits
from app.ingest.cells import numbers, refuse_first
from app.ingest.headers import Header, NoHeader, find_header
from app.ingest.options import DateOrder, ReadOptions, TableOptions
from app.ingest.sources import refusing_damage, sources_in
from app.ingest.spelling import spaced
from app.ingest.split_stamps import with_whole_stamps
from app.ingest.table_times import TableTimes
from app.ingest.tables import ROW, Table
from app.ingest.temperature_column import temperature_column
from app.ingest.timing import timing_of
from app.ingest.words import Role

_BRIDGED_SECONDS = 6 * 3600
_MOST_LABELS = 100_000


def read_temperature(path: Path, calendar: Calendar, options: TableOptions) -> tuple[Ints, Floats]:
    """Ascending days [N], and their degrees Celsius [N, slots], NaN where unknown."""
    stamp, celsius = [], []
    for rows, instants, cells in _column(
        path, temperature_column, "timestamp,celsius", calendar.timezone, options, limits.USER_VALUES
    ):
        values, unreadable = numbers(cells, None)
        refuse_first(unreadable, rows, cells, "is not a number. Leave the cell empty if the temperature is unknown")
        refuse_first((values < -90) | (values > 60), rows, cells, "is not an air temperature. Give degrees Celsius")
        stamp.append(instants[~np.isnan(values)])
        celsius.append(values[~np.isnan(values)])
    if not sum(map(len, stamp)):
        raise InvalidInput("The file holds no temperature. Upload a table of `timestamp,celsius`.")
    return _by_slot(np.concatenate(stamp), np.concatenate(celsius), calendar, options.file_timezone)


def read_labels(path: Path, date_order: DateOrder | None = None) -> dict[str, list[int]]:
    """Each label's days, ascending."""
    days = defaultdict(set)
    options = TableOptions(date_order=date_order, file_timezone="UTC")  # a date is the same in any zone
    for rows, instants, cells in _column(path, _label_column, "date,label", "UTC", options, _MOST_LABELS):
        refuse_first(instants % DAY_SECONDS != 0, rows, cells, "is for a time, not for a day. Give dates alone")
        labels = pl.select(ids.unescaped(pl.lit(cells).cast(pl.String).str.strip_chars())).to_series()
        for label, day in zip(labels, (instants // DAY_SECONDS).tolist(), strict=True):
            if label:
                days[label].add(day)
    return {label: sorted(each) for label, each in days.items()}


def _label_column(header: Header) -> int | None:
    if header.columns(Role.END):
        raise InvalidInput("The file gives ranges of dates. Give each day a row, under the header `date,label`.")
    return next((c for c, name in enumerate(header.names) if re.search(r"^\W*labels?\W*$", spaced(name))), None)


def _column(
    path: Path, find: Callable[[Header], int | None], example: str, timezone: str, options: TableOptions, most_rows: int
) -> Iterator[tuple[Ints, Ints, pl.Series]]:
    """Row numbers, instants and cells of the column that `find` gives, from the upload's first table."""
    with TemporaryDirectory(dir=path.parent) as scratch, refusing_damage():
        sources = sources_in(path, Path(scratch))
        table = next((source for source in sources if isinstance(source, Table)), None)
        lacking = InvalidInput(f"The file lacks a column. Upload a table with the header `{example}`.")
        try:
            if not table or (column := find(header := find_header(table, []))) is None:
                raise lacking
            table, header = with_whole_stamps(table, header)
            timing = timing_of(table, header, ReadOptions(file_timezone=options.file_timezone), timezone)
        except NoHeader as error:  # its remedy is an option that only readings have
            raise lacking from error
        read = TableTimes(table, header, timing, timezone, options)
        for chunk in table.chunks(header.row, sorted({column, *timing.columns})):
            chunk = chunk.filter(pl.col(str(column)).cast(pl.String).str.strip_chars() != "")
            if len(chunk):
                rows, times = chunk[ROW].to_numpy(), read(chunk)
                limits.enforce(rows[-1], most_rows, "rows")
                for stamped, unreadable in times.unreadable.items():
                    refuse_first(unreadable, rows, chunk[str(stamped)], read.problem_with(stamped))
                yield rows, times.stamp, chunk[str(column)]
        read.check_numbering()


def _by_slot(stamp: Ints, celsius: Floats, calendar: Calendar, file_timezone: str | None) -> tuple[Ints, Floats]:
    """A daily value holds all day. Finer ones are averaged in their interval, and short gaps are bridged in a line."""
    day, seconds = calendar.locate(stamp)
    limits.enforce(np.ptp(day) / 365.25, limits.SPAN_YEARS, "years from first to last row")
    gaps = np.diff(np.unique(stamp))
    if gaps.min() >= 23 * 3600 if len(gaps) else not seconds.any():
        for zone in filter(None, ("UTC", file_timezone)):  # midnight there is a date, whatever the fleet's clock shows
            dates, times = Calendar(zone, 60).locate(stamp)
            day = day if times.any() else dates
        days, means = _means(day, celsius)
        return days, np.repeat(means[:, None], calendar.slots, axis=1)
    starts, means = _means(stamp - seconds % calendar.step, celsius)
    usual = int(np.median(np.diff(starts))) if len(starts) > 1 else calendar.step
    days = np.arange(day.min(), day.max() + 1)
    instants = calendar.instants(days)
    before = np.searchsorted(starts, instants, "right") - 1
    bridged = np.append(np.diff(starts) <= max(usual, _BRIDGED_SECONDS), False)
    known = (before >= 0) & (bridged[before] | (instants - starts[before] < usual))
    values = np.where(bridged[before], np.interp(instants, starts, means), means[before])
    clock = calendar.to_clock(days, np.where(known, values, np.nan))
    held = ~np.isnan(clock).all(1)
    if not held.any():
        raise InvalidInput("The file holds no temperature but in autumn's repeated hour. Upload whole days.")
    return days[held], clock[held]


def _means(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    distinct, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, np.bincount(which, values) / counts
