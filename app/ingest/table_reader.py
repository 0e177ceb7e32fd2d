"""The one reader behind every tabular layout: follows a plan from rows to records."""

from functools import partial

import numpy as np
import polars as pl

from app.arrays import Bools, Floats, Ints
from app.errors import InvalidInput
from app.ingest.ahead import ahead
from app.ingest.cells import NOT_A_NUMBER, Lookup, decimal_mark, numbers, refuse_first, refuse_stand_ins
from app.ingest.channels import Channel
from app.ingest.collector import Collector, Convention, id_problem
from app.ingest.headers import as_told, find_header
from app.ingest.multipliers import Multipliers
from app.ingest.options import DecimalMark
from app.ingest.plans import Plan, plan_for
from app.ingest.qualities import QualityColumns
from app.ingest.records import Records
from app.ingest.sections import refuse_readings_above
from app.ingest.split_stamps import with_whole_stamps
from app.ingest.table_channels import TableChannels
from app.ingest.table_times import TableTimes, Times, column_chunks, stacked
from app.ingest.tables import ROW, Table
from app.ingest.undated_rows import UndatedRows
from app.ingest.whole_days import Extent
from app.ingest.words import Flow, unit_in


def read_table(table: Table, timezone: str, into: Collector) -> None:
    named = [name for name in (into.options.timestamp_column, into.options.date_column) if name]
    written = find_header(table, named)
    refuse_readings_above(written)
    table, header = with_whole_stamps(table, as_told(written, into.options))
    plan = plan_for(table, header, into.options, timezone)
    for name in plan.left_out:
        into.number_channel(Channel(name, Flow.OTHER))
    if not plan.values:
        return
    layout, options = plan.header.layout, into.options
    _note_unused(plan, written.names, into)
    convention = Convention(
        layout=layout.name if layout.signature else plan.shape,
        stamps=plan.timing.described,
        timezone=str(plan.timing.timezone or timezone),
        at_end=plan.timing.at_end,
        variable_step=options.variable_step or layout.variable_step,
        split_repeated_hour=(options.repeated_hour or layout.repeated_hour) == "split",
    )
    into.begin(table.name, table.format, convention)
    if plan.timing.note:
        into.note(plan.timing.note)
    reader = _RowReader(table, plan, timezone, into)
    table = table.expecting_numbers(reader.pointed_columns())
    columns = sorted({*plan.columns, *([0, 1] if header.preamble else [])})  # where titles stand, and may again
    with (
        ahead(filter(len, table.chunks(plan.header.row, columns))) as chunks,
        ahead(map(reader.timed_rows, chunks)) as timed_chunks,
    ):
        for chunk, times in timed_chunks:
            if len(chunk):
                reader.read(chunk, times)
    reader.finish()
    into.skipped += reader.undated.count
    if reader.dated and not reader.timed:
        raise InvalidInput(
            "The file has dates without times, and daily totals are too coarse. Upload readings of an hour or less, "
            "or name their times with `timestamp_column`."
        )


def _note_unused(plan: Plan, names: list[str], into: Collector) -> None:
    used = set(plan.columns)
    unused = [column for column, name in enumerate(names) if name and column not in used]
    into.ignored_columns |= dict.fromkeys(names[column] for column in unused if names[column] not in plan.left_out)
    if plan.is_wide and (doubtful := [c for c in unused if unit_in(plan.header.names[c])]):
        into.note(f"Columns such as {names[doubtful[0]]!r} were not read. Name any that is a meter in `meter_columns`.")


class _RowReader:
    """Arrays are [K, R]: the plan's K columns of values, by a chunk's R rows."""

    def __init__(self, table: Table, plan: Plan, timezone: str, into: Collector) -> None:
        self._plan, self._into, header, options = plan, into, plan.header, into.options
        self.dated = self.timed = False  # whether any row so far has a date, and any a time
        self.undated = UndatedRows(plan, options)
        self._timezone, self._extent = timezone, Extent()
        self._on_fleet_clock = False  # some stamp gave no offset, and nothing named a zone
        self._columns = [values.column for values in plan.values]
        self.times = TableTimes(table, header, plan.timing, timezone, options)
        self._users = Lookup(partial(into.number_users, prefix=header.layout.id_prefix, escaped=not table.exact))
        self._qualities = QualityColumns(plan, into)
        self._multiplied = Multipliers(header, plan.multipliers, options)
        self._channels = TableChannels(table.name, plan, into)
        if plan.user is None:
            written = pl.Series([plan.user_id if values.user is None else values.user for values in plan.values])
            self._fixed_users = self._numbered(written, np.full(len(written), header.row + 1))[:, None]
        self._decimal = options.decimal
        self._all_cells = column_chunks(table, header, self._columns)
        self._separator = table.separator

    def pointed_columns(self) -> set[int]:
        """The columns of values, if their first cells show decimal points and they serve no other purpose."""
        first_cells = pl.concat([self._plan.header.samples[column] for column in self._columns])
        pointed = first_cells.str.contains(r"^-?\d+\.\d+$").any() and self._mark_in(first_cells) == "point"
        return set(self._columns) if pointed and self._plan.descriptive.isdisjoint(self._columns) else set()

    def timed_rows(self, chunk: pl.DataFrame) -> tuple[pl.DataFrame, Times]:
        times = self.times(chunk)
        undated = np.logical_or.reduce(list(times.unreadable.values()))
        faulty = self.undated.see(chunk, undated)
        if undated.any():
            for column, unreadable in times.unreadable.items():
                problem = self.times.problem_with(column)
                refuse_first(faulty & unreadable, chunk[ROW].to_numpy(), chunk[str(column)], problem)
            chunk = chunk.filter(~undated)
            times = self.times(chunk)
        return chunk, times

    def read(self, chunk: pl.DataFrame, times: Times) -> None:
        self.dated, self.timed = True, self.timed or times.timed
        self._into.zones |= dict.fromkeys(times.zones)
        self._on_fleet_clock |= bool(times.zones) and not self._plan.timing.timezone and self._plan.timing.zone is None
        if self._plan.timing.side_assumed:
            self._extent.see(times.stamp)
        rows, cells = chunk[ROW].to_numpy(), stacked(chunk, self._columns)
        if self._plan.timing.end:
            refuse_first(times.span < 0, rows, chunk[str(self._plan.timing.end[-1])], "is not after the row's start")

        shape, channel = (len(self._columns), len(chunk)), self._channels(chunk)
        wanted = np.broadcast_to(self._into.wanted[channel], shape).copy()
        values, unreadable = numbers(cells, self._mark_in(cells), told=self._into.options.decimal is not None)
        values = values.reshape(shape)
        refuse_first(unreadable & wanted.ravel(), np.broadcast_to(rows, shape).ravel(), cells, NOT_A_NUMBER)
        quality = self._qualities(chunk, values, wanted)
        refuse_stand_ins(values, wanted, rows, cells)
        if times.absent.any():
            wanted = self._without_fillers(chunk, wanted, times.absent, values)
        records = Records.of(
            stamp=times.stamp,
            value=self._multiplied(chunk, values, wanted),
            user=self._fixed_users if self._plan.user is None else self._numbered(chunk[str(self._plan.user)], rows),
            row=rows,
            span=times.span,
            again=times.again,
            channel=channel,
            quality=quality,
        )
        self._into.add(records.only(wanted.ravel()))

    def finish(self) -> None:
        """The checks that need all the rows."""
        self.times.check_numbering()
        if self._channels.unit_assumed:
            self.undated.refuse_other_unit()
        if self._on_fleet_clock:
            self.undated.refuse_other_clock(self._timezone)
        if not self._into.options.cumulative:  # a register is read at an instant
            self._extent.refuse_if_like_ends(self._plan, self._timezone)

    def _mark_in(self, cells: pl.Series) -> DecimalMark:
        """The search for the file's decimal mark may read all of it, so it waits for a cell that has one."""
        if not self._decimal and cells.dtype == pl.String and cells.str.contains("[.,]").any():
            usual = self._plan.header.layout.decimal
            self._decimal = decimal_mark(self._all_cells, self._separator, usual, self._channels.in_watts)
        return self._decimal or "point"

    def _without_fillers(self, chunk: pl.DataFrame, wanted: Bools, absent: Bools, values: Floats) -> Bools:
        """Tables of fixed shape pad the hour that spring skips with zeros or blanks."""
        timing, by_the_clock = self._plan.timing, ". If its numbers follow the clock, set `numbering=clock`"
        refuse_first(
            (wanted & absent & (np.nan_to_num(values) != 0)).any(0),
            chunk[ROW].to_numpy(),
            chunk[str(timing.stamp[0])],
            "has a reading at a time that the local clock skips or that its day does not have. "
            "If the file keeps standard time or UTC, set `file_timezone`, such as UTC or Etc/GMT-1"
            + (by_the_clock if timing.elapsed or timing.repeat else ""),
        )
        self._into.skipped += int((wanted & absent & ~np.isnan(values)).sum())
        return wanted & ~absent

    def _numbered(self, cells: pl.Series, rows: Ints) -> Ints:
        if cells.dtype.is_float():
            cells = cells.cast(pl.String).str.strip_suffix(".0")
        users = self._users(cells)
        if (bad := users < 0).any():
            at = int(bad.argmax())
            raise id_problem(cells.cast(pl.String).fill_null("")[at].strip(), rows[at])
        return users
