"""Turns a table's stamp columns into instants, chunk after chunk."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.arrays import Bools, Ints
from app.days import DAY_SECONDS, Calendar
from app.ingest import hour_25, stamps
from app.ingest.cells import Lookup, numbers, refuse_first
from app.ingest.headers import Header
from app.ingest.long_days import LongDays
from app.ingest.options import TableOptions
from app.ingest.records import distinct
from app.ingest.repetition import Spread, repetition_in
from app.ingest.stamps import Parsed, StampColumn
from app.ingest.tables import ROW, Table
from app.ingest.timing import Timing
from app.ingest.zones import Zone, zone_of_row


@dataclass
class Times:
    """Of R rows. With a day in each row, the arrays marked * are [slots, R]."""

    stamp: Ints  # *
    again: Ints  # * as in a record
    absent: Bools  # * the day has no such time
    span: Ints
    unreadable: dict[int, Bools]  # by column
    zones: list[str]  # in which the stamps without an offset were read
    timed: bool  # some stamp is more than a date

    @classmethod
    def merge(cls, parts: list[Self], order: Ints) -> Self:
        """The rows of the parts one after the other, and then taken in this order."""

        def merged(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
            return np.concatenate(list(arrays), axis=-1)[..., order]

        return cls(
            stamp=merged(part.stamp for part in parts),
            again=merged(part.again for part in parts),
            absent=merged(part.absent for part in parts),
            span=merged(part.span for part in parts),
            unreadable={column: merged(part.unreadable[column] for part in parts) for column in parts[0].unreadable},
            zones=[zone for part in parts for zone in part.zones],
            timed=any(part.timed for part in parts),
        )

    def spread(self, over_rows: Spread) -> Self:
        return replace(
            self,
            stamp=over_rows(self.stamp),
            again=over_rows(self.again),
            absent=over_rows(self.absent),
            span=over_rows(self.span),
            unreadable={column: over_rows(rows) for column, rows in self.unreadable.items()},
        )


def column_chunks(table: Table, header: Header, columns: list[int]) -> Iterator[tuple[Ints, pl.Series]]:
    """Row numbers and cells, with the columns one under the other."""
    for chunk in table.chunks(header.row, columns):
        yield np.tile(chunk[ROW].to_numpy(), len(columns)), stacked(chunk, columns)


def stacked(chunk: pl.DataFrame, columns: list[int]) -> pl.Series:
    cells = [chunk[str(column)] for column in columns]
    if len({column.dtype for column in cells}) > 1:
        cells = [column.cast(pl.String) for column in cells]
    return pl.concat(cells, rechunk=len(cells) > 1)


class TableTimes:
    def __init__(self, table: Table, header: Header, timing: Timing, timezone: str, options: TableOptions) -> None:
        self._timing, self._usual = timing, timing.timezone or Zone(timezone)
        self._timezone = timezone if self._usual.loose else self._usual.clock  # which a loose name must agree with
        dates = column_chunks(table, header, timing.stamp[:1])
        order = options.date_order or stamps.date_order(dates, header.layout.date_order)
        self._stamp = {column: StampColumn(order) for column in timing.stamp}
        self._end = {column: StampColumn(order, side=1) for column in timing.end}
        in_minutes = timing.duration is not None and "minute" in header.names[timing.duration].lower()
        self._durations = Lookup.of_each(partial(_seconds_in, in_minutes=in_minutes))
        self._zones: dict[Zone | None, int] = {}
        self._number_zones = Lookup.of_each(
            lambda cell: self._zones.setdefault(zone_of_row(cell, self._timezone), len(self._zones))
        )
        self._long_days = LongDays(timing.step, counts_by_rule=bool(header.layout.signature))

    def __call__(self, chunk: pl.DataFrame) -> Times:
        if repetition := repetition_in([chunk[str(column)] for column in self._timing.columns]):
            firsts, spread = repetition
            return self._of_each(chunk[firsts]).spread(spread)
        return self._of_each(chunk)

    def _of_each(self, chunk: pl.DataFrame) -> Times:
        if self._timing.zone is None or not len(chunk):
            return self._in_zone(chunk, self._usual)
        numbers, zones = self._number_zones(chunk[str(self._timing.zone)]), list(self._zones)
        parts = [self._in_zone(chunk.filter(numbers == number), zones[number]) for number in distinct(numbers).tolist()]
        return parts[0] if len(parts) == 1 else Times.merge(parts, np.argsort(np.argsort(numbers, kind="stable")))

    def problem_with(self, column: int) -> str:
        """Of a cell that is `unreadable`."""
        if column == self._timing.zone:
            return (
                "is not a time zone that is sure to mean one thing on that date. "
                "Write it like Europe/Madrid or +01:00, or set `file_timezone` for all rows"
            )
        if column == self._timing.counter:
            return "does not number an interval of the day. Correct it, or set `interval_minutes` or `stamps`"
        return stamps.NOT_A_STAMP

    def check_numbering(self) -> None:
        """Once every chunk has been read."""
        self._long_days.refuse_if_by_the_clock()

    def _in_zone(self, chunk: pl.DataFrame, named: Zone | None) -> Times:
        times, local = self._on_wall(chunk, (zone := named or Zone(self._timezone)).clock)
        if zone.ahead:
            times.stamp -= zone.ahead * local
        if self._timing.zone is not None:
            times.unreadable[self._timing.zone] = local & (self._disagrees(zone, times) if zone.loose else not named)
        elif zone.loose:
            rows, cells = chunk[ROW].to_numpy(), chunk[str(self._timing.stamp[0])]
            problem = f"may be in {zone}, as the file says, or on the clock of {self._timezone}. Set `file_timezone`"
            refuse_first(local & self._disagrees(zone, times), rows, cells, problem)
        times.zones = [str(zone)] if local.any() else []
        return times

    def _disagrees(self, zone: Zone, times: Times) -> Bools:
        """[R] of the rows at which the fleet's clock is not in this zone, not even as an interval ends."""
        now, just_before = (stamps.is_ahead(self._timezone, zone.ahead, times.stamp - back) for back in (0, 1))
        return np.logical_or.reduce(np.atleast_2d(~now & ~just_before))

    def _on_wall(self, chunk: pl.DataFrame, clock: str) -> tuple[Times, Bools]:
        """By that zone's clock, with the rows whose stamps give no offset."""
        timing, unreadable = self._timing, dict[int, Bools]()
        parsed = _sum(self._stamp, chunk, unreadable)
        unreadable[timing.stamp[0]] |= ~parsed["dated"]
        span: Ints = np.full(len(chunk), timing.step, np.int32)
        if timing.duration is not None:
            span = self._durations(chunk[str(timing.duration)])
        # Unreadable rows are refused or dropped later. Until then, they need some date.
        wall = np.where(parsed["dated"], parsed["wall"], 10_000 * DAY_SECONDS)
        if timing.slots or timing.counter is not None:
            into_day = self._seconds_into_day(chunk, unreadable)
            day = wall // DAY_SECONDS
            if timing.may_follow_clock:
                self._long_days.see(day, into_day, chunk[ROW].to_numpy(), clock)
            return Times(*self._within_days(day, into_day, clock), span, unreadable, [], True), parsed["dated"]
        if timing.closing_midnight:
            wall += DAY_SECONDS * (wall % DAY_SECONDS == 0)
        stamp, again, absent = wall - parsed["offset"], np.zeros(len(wall), np.int16), np.zeros(len(wall), bool)
        if (local := ~parsed["zoned"] & parsed["dated"]).any():
            rows = slice(None) if local.all() else local
            stamp[rows], again[rows], absent[rows] = self._on_clock(wall[rows], clock)
        if timing.end:
            span = self._span(parsed, _sum(self._end, chunk, unreadable), stamp, clock)
        return Times(stamp, again, absent, span, unreadable, [], bool(parsed["timed"].any())), local

    def _seconds_into_day(self, chunk: pl.DataFrame, unreadable: dict[int, Bools]) -> Ints:
        timing = self._timing
        if timing.counter is None:
            return np.array(list(timing.slots.values()))[:, None]
        written = numbers(chunk[str(timing.counter)], "point")[0]
        count = written - timing.first_count
        valid = (count >= 0) & (count == np.round(count)) & (count * timing.step < (24 + timing.elapsed) * 3600)
        if timing.repeat:
            count[repeats := written == hour_25.NUMBER] = 24
            valid |= repeats
        unreadable[timing.counter] = ~valid
        return np.where(valid, count, 0).astype(np.int64) * timing.step

    def _within_days(self, day: Ints, seconds: Ints, clock: str) -> tuple[Ints, Ints, Bools]:
        timing, calendar = self._timing, Calendar(clock, 60)
        if timing.elapsed:
            stamp: Ints = calendar.starts(day) + seconds
            return stamp, np.zeros(stamp.shape, np.int16), stamp >= calendar.starts(day + 1)
        wall = day * DAY_SECONDS + seconds
        stamp, again, absent = self._on_clock(wall.ravel(), clock)
        stamp, again, absent = stamp.reshape(wall.shape), again.reshape(wall.shape), absent.reshape(wall.shape)
        if not timing.repeat:
            return stamp, again, absent
        # Each of autumn's two hours has its own number, so neither has a second meaning.
        is_25, hour = seconds == DAY_SECONDS, hour_25.repeated_hours(day, clock)
        fits = hour >= 0 if timing.repeat.follows is None else hour == timing.repeat.follows - timing.first_count
        stamp = np.where(is_25, calendar.starts(day) + (hour + 1) * 3600, stamp)
        return stamp, np.zeros_like(again), np.where(is_25, ~fits, absent)

    def _on_clock(self, wall: Ints, clock: str) -> tuple[Ints, Ints, Bools]:
        stamp, again = stamps.instants(wall, clock)
        if not self._timing.at_end:
            return stamp, np.maximum(again, 0), again < 0
        # An interval that ends as the clock changes may be stamped by the old clock or by the new.
        _, just_before = stamps.instants(wall - 1, clock)
        absent = (again < 0) & (just_before < 0)
        return stamp, np.where(again > 0, again, -np.maximum(just_before, 0)), absent

    def _span(self, start: Parsed, end: Parsed, stamp: Ints, clock: str) -> Ints:
        span = end["wall"] - start["wall"]
        span = np.where(end["dated"], span, (span + 3600) % DAY_SECONDS - 3600)
        zoned = start["zoned"] & end["zoned"]
        span -= zoned * (end["offset"] - start["offset"])
        span += np.where(span % 60 == 59, 1, 60 * (span % 300 == 240) * (span != 240))  # 00:00 to 00:14 is 15 minutes
        # Across a clock change, the difference of two wall times is an hour out.
        if len(odd := np.flatnonzero(~zoned & start["dated"] & (span > -3600) & ((span <= 0) | (span > 3600)))):
            calendar = Calendar(clock, 15)
            changing = (calendar.lengths(calendar.locate(stamp[odd] + 7200)[0]) != calendar.slots) & (span[odd] <= 7200)
            span[odd[changing]] = (span[odd[changing]] - 1) % 3600 + 1
        return np.where(span > 0, np.minimum(span, 1 << 30), -1).astype(np.int32)


def _sum(columns: dict[int, StampColumn], chunk: pl.DataFrame, unreadable: dict[int, Bools]) -> Parsed:
    first, *times = (read(chunk[str(column)]) for column, read in columns.items())
    for column, parsed in zip(columns, (first, *times), strict=True):
        unreadable[column] = unreadable.get(column, False) | ~(parsed["dated"] | parsed["timed"])
    for time in times:
        seconds = np.where(time["dated"], time["wall"] % DAY_SECONDS, time["wall"])
        first["wall"] += seconds - first["wall"] % DAY_SECONDS
        for part in ("offset", "zoned", "timed"):
            first[part] = time[part]
    return first


def _seconds_in(text: str, in_minutes: bool) -> int:
    """`15`, `PT15M`, `1 hour`, `00:30` or `900`; 0 for anything else."""
    if clock := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})(?::00)?", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60
    if not (found := re.fullmatch(r"(?:pt?)?([0-9]{1,5})(?:\.0+)? ?([smhd]?)[a-z]*", text.lower())):
        return 0
    if not (found[2] or in_minutes) and int(found[1]) < 5:  # as likely hours or a code, so the stamps must tell
        return 0
    unit = found[2] or ("m" if int(found[1]) <= 60 else "s")
    return min(int(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": DAY_SECONDS}[unit], 1 << 30)
