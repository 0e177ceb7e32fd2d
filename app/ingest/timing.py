"""How a table says when: which columns hold its stamps, and what they mean."""

import re
from dataclasses import dataclass, field
from time import gmtime
from typing import NamedTuple

import numpy as np
import polars as pl

from app.days import DAY_SECONDS, EARLIEST, LATEST, to_day, zone_named
from app.errors import InvalidInput
from app.ingest import hour_25, stamps
from app.ingest.bounds import bounds_are_the_readings, walls
from app.ingest.cells import numbers
from app.ingest.headers import Header, NoHeader
from app.ingest.hour_25 import Hour25
from app.ingest.options import ReadOptions
from app.ingest.spelling import key, spaced
from app.ingest.stated_clock import stated_clock
from app.ingest.tables import Table
from app.ingest.words import Role, says_both_ends, says_end
from app.ingest.zones import Zone

_STEPS = (3600, 1800, 900, 600, 300)
_ABOUT_ENDS = r"^(?!.*(?:start|begin)).*(?:time|stamp).*\bend of (?:the|each|its|their) (?:interval|period|half|hour)"
_ABOUT_ENDS += r"|\b(?:times?|time ?stamps?|hours|data|zeitstempel)(?: are| is| marks?|:) (?:the |in |as )?"
_ABOUT_ENDS += r"(?:hour|interval+|period(?:en)?)[ -]?end(?!.*\d\d)"
_ROWS_OF_A_DAY = 100_000  # enough to reach a midnight, with many users side by side


@dataclass
class Timing:
    """A stamp is the sum of its columns: one of date and time, or a date and then a time."""

    stamp: list[int]
    at_end: bool = False
    end: list[int] = field(default_factory=list)  # where the table gives both ends; may be a time alone
    duration: int | None = None
    zone: int | None = None  # a column that gives each row's time zone
    timezone: Zone | None = None  # of stamps without an offset, if the file or the uploader names one for all
    step: int = 0  # seconds, where that is known beforehand
    counter: int | None = None  # a column that numbers the day's intervals
    first_count: int = 1
    slots: dict[int, int] = field(default_factory=dict)  # a day in each row: the seconds into it of each column
    elapsed: bool = False  # the counter or the slots count real time since midnight, and not the clock's
    may_follow_clock: bool = False  # so a counter is taken as elapsed only if autumn's long day bears that out
    repeat: Hour25 | None = None  # hours follow the clock, and the one that it repeats is numbered 25
    closing_midnight: bool = False  # 00:00 ends its row's date
    side_assumed: bool = False  # nothing says that the stamps are starts
    year: int = 0  # of the first rows
    described: str = "interval start"
    note: str = ""  # for the report

    @property
    def columns(self) -> list[int]:
        return [*self.stamp, *self.end, *(c for c in (self.duration, self.counter, self.zone) if c is not None)]


class _Stamp(NamedTuple):
    column: int
    kind: str  # `date`, `time`, `both`, `count`, or nothing
    zoned: bool = False


def timing_of(table: Table, header: Header, options: ReadOptions, fleet_zone: str) -> Timing:
    timing = _without_zone(table, header, options)
    if options.file_timezone:
        timing.timezone = Zone(zone_named(options.file_timezone).key)
        return timing
    latest = walls(header, timing.stamp[0]).clip(max=to_day(LATEST) * DAY_SECONDS)
    timing.year = gmtime(int(latest.max(initial=to_day(EARLIEST) * DAY_SECONDS))).tm_year
    counter = [] if timing.counter is None else [timing.counter]
    timing.timezone = stated_clock(header, timing.stamp + counter, fleet_zone, timing.year)
    if not timing.timezone or timing.timezone.loose:
        timing.zone = header.zone_column()
    if not timing.timezone and header.layout.timezone:
        timing.timezone = Zone(header.layout.timezone)
    return timing


def _without_zone(table: Table, header: Header, options: ReadOptions) -> Timing:
    found = _stamp_columns(header, options)
    side = options.stamps or header.layout.stamps or ("end" if header.remarks(_ABOUT_ENDS) else None)
    step = 60 * (options.interval_minutes or header.layout.interval_minutes or 0)

    def first(kinds: str, *roles: Role) -> list[int]:
        return [each.column for role in roles for each in found[role] if each.kind in kinds.split()][:1]

    def moment(role: Role) -> list[int]:
        date = first("date", role, Role.STAMP) or first("both", Role.STAMP, role) or first("date both", Role.START)
        return first("both", role) or (date + time if date and (time := first("time", role)) else [])

    start, end, plain = moment(Role.START), moment(Role.END), moment(Role.STAMP)
    if plain and (start or end) and not bounds_are_the_readings(header, start, end, plain):
        start, end = [], []
    date = first("date both", Role.STAMP, Role.START)
    if date and not options.value_column:
        timing = _times_as_columns(header, date, options) or (
            None if plain or start else _numbers_as_columns(header, date, options)
        )
        if timing:
            return timing
    if date and not (start or end or plain) and (counter := first("count", Role.END, Role.START, Role.STAMP)):
        return _counted(table, header, date, counter[0], step, side, options)
    start = start or ([] if plain else first("date", Role.START))
    if start and end:
        own_date = any(each.column == end[0] for each in found[Role.END])
        return Timing(start, end=end if own_date else end[1:], described="interval start and end")
    if not (columns := start or end or plain or date or first("date", Role.END)):
        raise NoHeader(f"No dates were found in the columns {header.listing()}. Name theirs with `timestamp_column`.")
    if header.samples[columns[-1]].str.contains(stamps.RANGE).any():
        return Timing(columns, end=columns[-1:], described="interval start and end")
    titles = " ".join(map(header.title, columns))
    either = says_both_ends(titles)
    if start or end or (says_end(titles) and not either):
        side = options.stamps or ("start" if start else "end")
    closing, whole_day = _closing_time(table, header, columns) if side != "start" else (None, False)
    if either and not side and not (closing and whole_day):
        raise InvalidInput(
            f"{titles!r} names both ends of an interval, but gives one. Set `stamps` to `start` or `end`."
        )
    timing = Timing(columns, at_end=side == "end" or (closing is not None and whole_day), step=step)
    timing.duration = next((c for c in header.columns(Role.DURATION) if len(header.samples[c])), None)
    # Under `timestamp`, the service's own name for them, stamps are starts.
    timing.side_assumed = not (side or timing.at_end or header.layout.signature or key(titles) == "timestamp")
    if timing.at_end:
        timing.described = "interval end"
        timing.closing_midnight = closing == "00:00"
    return timing


def _stamp_columns(header: Header, options: ReadOptions) -> dict[Role, list[_Stamp]]:
    """By role, with those that give their offset first."""

    def examined(columns: list[int]) -> list[_Stamp]:
        return sorted((_examine(header, column) for column in columns[:8]), key=lambda each: not each.zoned)

    found = {role: examined(header.columns(role)) for role in (Role.START, Role.END, Role.STAMP)}
    named = {"timestamp_column": options.timestamp_column, "date_column": options.date_column}
    if chosen := [_examine(header, header.column(name, option)) for option, name in named.items() if name]:
        # A time or a date that is named alone still needs its other half.
        halves = {"time": ["date"], "count": ["date"], "date": ["time", "count"]}.get(chosen[0].kind, [])
        for role, others in found.items():
            found[role] = [each for each in others if each in chosen or (len(chosen) == 1 and each.kind in halves)]
        found[Role.STAMP] = [each for each in chosen if each not in found[Role.END]] + found[Role.STAMP]
    elif not any(found.values()):  # such as the nameless index that pandas writes
        edges = [column for column in range(len(header.names)) if column < 5 or column == len(header.names) - 1]
        dated = [column for column in edges if header.samples[column].str.contains(r"\d[-/.].*[-/.]\d|:\d\d").any()]
        found[Role.STAMP] = examined(dated)
    return found


def _examine(header: Header, column: int) -> _Stamp:
    sample = header.samples[column]
    if len(sample) and 2 * sample.cast(pl.Float64, strict=False).is_between(0, 300).sum() >= len(sample):
        return _Stamp(column, "count")
    text = stamps.range_side(sample, 0)
    parsed = stamps.parse(text, "dmy")
    if not (parsed["dated"] | parsed["timed"]).all():
        parsed = np.concatenate([parsed, stamps.parse(text, "mdy")])
    if len(dated := parsed[parsed["dated"]]):
        # A spreadsheet's dates come with a time of 00:00, and so do the first stamps of a file in order of time.
        timed = (dated["wall"] % DAY_SECONDS).any() or (dated["timed"].any() and "time" in key(header.names[column]))
        return _Stamp(column, "both" if timed else "date", bool(dated["zoned"].any()))
    if parsed["timed"].any():
        return _Stamp(column, "time")
    unreadable_dates = not len(sample) or sample.str.contains(r"\d{4}").any()  # to be refused with their row
    return _Stamp(column, "date" if unreadable_dates else "")


def _counted(
    table: Table, header: Header, date: list[int], counter: int, step: int, side: str | None, options: ReadOptions
) -> Timing:
    name, title = key(header.names[counter]), header.title(counter)
    counts = header.samples[counter].cast(pl.Float64, strict=False).to_numpy()
    highest = counts[counts <= 300].max()
    if not step:
        hourly = re.match(r"h(?:ou?r|e)|ora|stunde|uur|timme|tunti", name) or re.search(r"\bhe\b", spaced(title))
        step = (
            3600
            if hourly and highest <= 25
            else 1800
            if "settlement" in name
            else _step_of(int(highest) + (0 in counts))
        )
    if not step:
        raise InvalidInput(f"{header.names[counter]!r} counts intervals of unknown length. Set `interval_minutes`.")
    from_one = (
        counter in header.columns(Role.END) or says_end(title) or highest >= DAY_SECONDS // step or "period" in name
    )
    side = side or ("start" if 0 in counts or counter in header.columns(Role.START) else "end" if from_one else None)
    if not side:
        raise InvalidInput(f"{header.names[counter]!r} may count from 0 or from 1. Set `stamps` to `start` or `end`.")
    timing = Timing(date, step=step, counter=counter, first_count=int(side == "end"))
    timing.elapsed = options.numbering == "elapsed" if options.numbering else side == "end" or step < 3600
    timing.may_follow_clock = timing.elapsed and not options.numbering
    if timing.elapsed or timing.first_count:
        timing.described = "numbered intervals of the " + ("day" if timing.elapsed else "clock")
    if step == 3600 and (options.numbering == "clock" or not (options.numbering or header.layout.signature)):
        hours = (numbers(chunk[str(counter)], "point")[0] for chunk in table.chunks(header.row, [counter]))
        _settle_hour_25(timing, hour_25.find(hours), options)
    return timing


def _settle_hour_25(timing: Timing, found: Hour25 | None, options: ReadOptions) -> None:
    """Where its place tells nothing, it is the day's last, as in Spain and in some of ERCOT's reports."""
    if found is None or options.numbering == "elapsed":
        return
    if options.numbering == "clock":
        timing.repeat = Hour25(follows=None)  # wherever it stands
    elif found.follows is not None or not timing.elapsed:
        timing.repeat, timing.note = found, "Hour 25 was read as the hour that autumn repeats."
    else:
        timing.note = (
            "Hour 25 was read as its day's last. If it is the hour that autumn repeats, set `numbering=clock`."
        )
    if timing.repeat:
        timing.elapsed = timing.may_follow_clock = False


def _step_of(count: int) -> int:
    """Of a day of 23, 24 or 25 hours that has so many intervals."""
    return next((step for step in _STEPS if count * step / 3600 in (23, 24, 25)), 0)


def _times_as_columns(header: Header, date: list[int], options: ReadOptions) -> Timing | None:
    names = pl.Series(header.names).str.replace(r"^(?:1899|1900)-\d\d-\d\d ", "")
    labels = names.str.extract(r"(?i)(?:^|[^\d.])(\d\d?(?:[:h]\d\d(?::00)?(?: ?[ap]m)?| ?[ap]m\b))")
    if labels.count() < 3:
        return None
    parsed = stamps.parse(labels.fill_null(""), None)
    columns = np.flatnonzero(parsed["timed"])
    seconds = parsed["wall"][columns]
    if len(np.unique(seconds)) < 3:
        return None
    if np.median(np.diff(seconds)) < 0:
        columns, seconds = columns[::-1], seconds[::-1]
    ranges = names.gather(columns).str.contains(r":\d\d.*[-–o] ?\d\d?:").all()
    ends = seconds[0] > 0 and seconds[-1] % DAY_SECONDS == 0
    at_end = not ranges and (options.stamps or ("end" if ends else "start")) == "end"
    step = int(np.gcd.reduce(np.diff(seconds)))
    if at_end:
        seconds = np.where((seconds == 0) & (np.arange(len(seconds)) > 0), DAY_SECONDS, seconds) - step
    slots = dict(zip(columns.tolist(), seconds.tolist(), strict=True))
    return Timing(date, step=step, slots=slots, described=f"interval {'end' if at_end else 'start'}, by column")


def _numbers_as_columns(header: Header, date: list[int], options: ReadOptions) -> Timing | None:
    """Such as `H1` to `H24`, or `hh_0` to `hh_47`."""
    found = ((column, re.fullmatch(r"\D*(\d{1,3})\D*", spaced(name))) for column, name in enumerate(header.names))
    numbered = sorted((int(name[1]), column) for column, name in found if name)
    counts, step = [count for count, _ in numbered], _step_of(len(numbered))
    in_a_row = step and counts[0] <= 1 and counts == list(range(counts[0], counts[-1] + 1))
    if not in_a_row and counts != [*range(24), hour_25.NUMBER]:
        return None
    slots = {column: place * step for place, (_, column) in enumerate(numbered)}
    timing = Timing(date, step=step, slots=slots, first_count=counts[0], described="numbered columns")
    # Only a table with room for the longest day can be counting real time.
    timing.elapsed = len(counts) * step > DAY_SECONDS and (bool(in_a_row) or options.numbering == "elapsed")
    if step == 3600:
        as_written = np.array([count for count, _ in sorted(numbered, key=lambda each: each[1])], float)
        _settle_hour_25(timing, hour_25.find([as_written]), options)
    return timing


def _closing_time(table: Table, header: Header, columns: list[int]) -> tuple[str | None, bool]:
    """The time that ends each date's rows, where that is midnight, and whether the rows are enough for a whole day."""
    if len(columns) == 1 and header.samples[columns[0]].str.contains(r"[ T]0?0:00").any():
        return None, False
    if (chunk := next(table.chunks(header.row, columns), None)) is None:
        return None, False
    dates, times = (chunk[str(c)].head(_ROWS_OF_A_DAY).cast(pl.String) for c in (columns[0], columns[-1]))
    clock = stamps.StampColumn(None)(times.str.extract(r"(?:^|[ T])(\d\d?[:.h]\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)[^ ]*$"))
    minutes = np.where(clock["timed"], clock["wall"] // 60, -1)
    whole_day = len(np.unique(minutes // 60)) >= 23
    if 0 not in minutes:
        return "24:00" if 24 * 60 in minutes else None, whole_day
    # Rows at 00:00 close their date if they share it with a neighbour from the late evening, and not the early morning.
    pairs = np.sort([minutes[:-1], minutes[1:]], axis=0)[:, dates[:-1].eq_missing(dates[1:]).to_numpy()]
    beside = pairs[1, (pairs[0] == 0) & (pairs[1] > 0)]
    return "00:00" if len(beside) and (beside >= 23 * 60).all() else None, whole_day
