"""From dates and times, as people write them, to instants.

A *wall* time is what a clock shows, counted in seconds from 1970-01-01 00:00 on that clock.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.arrays import Bools, Ints
from app.days import DAY_SECONDS, EARLIEST, LATEST, Calendar, to_day
from app.ingest.cells import Lookup, refuse_first
from app.ingest.options import DateOrder
from app.ingest.zones import HOURS_BY_NAME

# A parsed cell. Its wall time holds the parts that it has: a date alone is at midnight, a time alone on day 0.
type Parsed = NDArray[Any]
PARSED = np.dtype([("wall", "i8"), ("offset", "i4"), ("dated", "?"), ("timed", "?"), ("zoned", "?")], align=True)

_MONTHS = """jan ene|feb fev|mar mrt maa|apr avr abr|may mai mei maj|jun juin|jul juil|aug aou ago|sep|oct okt|nov
    |dec dez des dic"""
_MONTH_NUMBERS = {name: month for month, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}

_STAMP = r"""(?x-u)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?:
        (?<a>\d{1,4}|[a-z]{3,9}) [-/.\s]\s? (?<b>\d{1,2}|[a-z]{3,9}) [-/.,\s]\s? (?<c>\d{4}|\d{1,2}) \.?
        (?:t|,?\s+(?:kl\.?\s|klo\s)?|[:_]|$)
    )?(?:
        (?<hour>\d{1,2}) (?:[:.h](?<minute>\d\d) (?:[:.](?<second>\d\d(?:[.,]\d+)?))? )? \s*
        (?:(?<half>[ap])\.?m\.?)? \s* (?<zone>[a-z]{1,4})? \s* (?:(?<sign>[+-])(?<hours>\d{1,2}):?(?<minutes>\d\d)?)?
    )?(?:\[[\w/+-]*\])?$"""
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)?(\d\d)?(z|[+-]\d{4})?)?$"
_BARE_TIME = r"^([0-9]+[-/.][0-9]+[-/.][0-9]+[ t][0-9]{2})([0-9]{2}(?:[^0-9]|$))"  # 2024-03-01 0030
RANGE = r"^(.*\d:\d\d.*?)(?:\s+(?:to|-)\s+|\s*–\s*)(.*\d:\d\d.*)$|^(\d\d?:\d\d)-(\d\d?:\d\d)$"
_PLAIN = pl.first().str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase().str.strip_chars(' \t"')
_SERIAL_1970 = 25_569  # as spreadsheets count days
_ABSENT = -1
NOT_A_STAMP = (
    f"is not a date and time from {EARLIEST.year} to {LATEST.year}. "
    "Correct it, or set `date_order` or `timestamp_column`"
)

type _Parts = dict[str, Ints]  # by their names in `_NUMBERS`
_ZONES = pl.Enum(list(HOURS_BY_NAME))
_ZONE_HOURS = np.array([*HOURS_BY_NAME.values(), 0])  # the last is for `_ABSENT`
_SECOND = pl.col("second").str.replace(",", ".", literal=True).cast(pl.Float64)
# In one query, since each is slow to start, and a file in order of time brings a few new stamps in every chunk.
_NUMBERS = {
    **{
        name: pl.col(name).cast(pl.Int64, strict=False)
        for name in ("a", "b", "c", "hour", "minute", "hours", "minutes")
    },
    "second": _SECOND.round(),
    "bad_second": _SECOND >= 60,
    "date": pl.col("a").is_not_null(),
    "afternoon": pl.col("half") == "p",
    "behind": pl.col("sign") == "-",
    "zone": pl.col("zone").cast(_ZONES, strict=False).to_physical(),
    "zone_named": pl.col("zone").is_not_null(),
}


def parse(text: pl.Series, order: DateOrder | None) -> Parsed:
    """A cell that is neither `dated` nor `timed` could not be read. Without an order, 03/04/2024 cannot."""
    plain = text.to_frame().select(_PLAIN).to_series()
    if plain.str.contains(r"^[0-9.,]+$|^[0-9]{8}").any():
        plain = _spelled_out(plain)
    written = plain.str.replace(_BARE_TIME, "${1}:${2}").str.extract_groups(_STAMP).struct.unnest()
    numbers = written.select(**{name: part.cast(pl.Float64, strict=False) for name, part in _NUMBERS.items()})
    parts = dict(zip(_NUMBERS, np.nan_to_num(numbers.to_numpy().T, nan=_ABSENT).astype(np.int64), strict=True))
    has_date, has_time = parts["date"] == 1, parts["hour"] != _ABSENT
    day, is_date = _days(parts, written, order)
    clock, is_time = _seconds(parts)
    parsed = np.zeros(len(text), PARSED)
    parsed["offset"], parsed["zoned"], is_zone = _offsets(parts)

    # A spreadsheet's bare time falls on its day 0, and 24:00 on the next.
    bare, in_range = (day >= -_SERIAL_1970) & (day <= 2 - _SERIAL_1970), _in_range(day)
    sound = (~has_date | is_date & (in_range | bare)) & (~has_time | is_time) & is_zone
    parsed["dated"], parsed["timed"] = sound & has_date & in_range, sound & has_time
    parsed["wall"] = np.where(parsed["dated"], day, day == 2 - _SERIAL_1970) * DAY_SECONDS + clock * has_time
    return parsed


def _in_range(day: Ints) -> Bools:
    return (day >= to_day(EARLIEST)) & (day <= to_day(LATEST))


def _days(parts: _Parts, written: pl.DataFrame, order: DateOrder | None) -> tuple[Ints, Bools]:
    a, b, c = (parts[name] for name in "abc")
    year_first = (a > 99) | (order == "ymd") & (c <= 99)
    month_first = (a == _ABSENT) | (order == "mdy") & (b != _ABSENT)
    year, day = np.where(year_first, a, c), np.where(year_first, c, np.where(month_first, b, a))
    year = year + 2000 * (year < 80) + 1900 * (year >= 80) * (year < 100)
    leads = month_first & ~year_first
    month = np.where(leads, a, b)
    if (named := (month == _ABSENT) & (parts["date"] == 1)).any():
        words = written["a"].zip_with(pl.Series(leads), written["b"]).filter(named)
        names = {word: _MONTH_NUMBERS.get(word[:4], _MONTH_NUMBERS.get(word[:3], _ABSENT)) for word in words.unique()}
        month[named] = words.replace_strict(names, return_dtype=pl.Int64).to_numpy()
    months = (year - 1970) * 12 + month - 1
    first, following = (each.astype("M8[M]").astype("M8[D]").astype(np.int64) for each in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return first + day - 1, exists & (year_first | named | (order is not None))


def _seconds(parts: _Parts) -> tuple[Ints, Bools]:
    hour, minute, second = parts["hour"], parts["minute"].clip(0), parts["second"].clip(0)
    on_dial = parts["afternoon"] != _ABSENT
    seconds = np.where(on_dial, hour % 12 + 12 * parts["afternoon"], hour) * 3600 + minute * 60 + second
    more_than_a_number = on_dial | (parts["minute"] != _ABSENT) | (parts["date"] == 1)
    too_large = (minute >= 60) | (parts["bad_second"] == 1) | (seconds > DAY_SECONDS) | on_dial & (hour > 12)
    return seconds, more_than_a_number & ~too_large


def _offsets(parts: _Parts) -> tuple[Ints, Bools, Bools]:
    """Seconds ahead of UTC, whether a stamp gives that, and whether what it gives is sound."""
    shift = parts["hours"].clip(0) * 3600 + parts["minutes"].clip(0) * 60
    shift[parts["behind"] == 1] *= -1
    numeric, known = parts["behind"] != _ABSENT, parts["zone"] != _ABSENT
    sound = (known | (parts["zone_named"] == 0)) & (np.abs(shift) <= 14 * 3600)
    return np.where(numeric, shift, _ZONE_HOURS[parts["zone"]] * 3600), numeric | known, sound


def _spelled_out(text: pl.Series) -> pl.Series:
    """Stamps that are only digits: 202403010030, Unix time, and a spreadsheet's count of days."""
    cell = pl.col("cell")
    number = cell.str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = pl.coalesce(pl.when((number / 10**k).is_between(3e8, 4.2e9)).then(number / 10**k) for k in (0, 3, 6, 9))
    is_serial = number.is_between(29_000, 74_000) & ~cell.str.starts_with("0")  # 071324 is a date without its marks
    serial = pl.when(is_serial).then(((number - _SERIAL_1970) * 1440).round() * 60)

    def written(seconds: pl.Expr, zone: str) -> pl.Expr:
        return pl.from_epoch(seconds.round().cast(pl.Int64)).dt.to_string(f"%F %T{zone}")

    compact = cell.str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}").str.replace(r" ?:+($|[z+-])", "${1}")
    spelled = pl.coalesce(
        pl.when(cell.str.contains(_COMPACT)).then(compact), written(seconds, "z"), written(serial, "")
    )
    return text.to_frame("cell").select(pl.coalesce(spelled, cell)).to_series()


def range_side(text: pl.Series, side: int) -> pl.Series:
    """The start (0) or the end (1) of cells like `00:00 - 00:30`."""
    return text.str.replace(RANGE, ["${1}${3}", "${2}${4}"][side])


class StampColumn:
    """Reads one column's cells, chunk after chunk."""

    def __init__(self, order: DateOrder | None, side: int = 0) -> None:
        self._lookup = Lookup(lambda text: parse(range_side(text, side), order))

    def __call__(self, cells: pl.Series) -> Parsed:
        if not isinstance(cells.dtype, pl.Datetime):
            return self._lookup(cells)
        parsed = np.zeros(len(cells), PARSED)
        wall = parsed["wall"] = (cells.dt.epoch("ms").fill_null(0).to_numpy() + 500) // 1000
        parsed["dated"] = parsed["timed"] = _in_range(wall // DAY_SECONDS)
        parsed["zoned"] = cells.dtype.time_zone is not None
        return parsed


def date_order(columns: Iterable[tuple[Ints, pl.Series]], usual: DateOrder | None) -> DateOrder | None:
    """Reads on until a date settles it, as 13/04/2024 does and 03/04/2024 does not."""
    pattern = r"^\W*(?:[[:alpha:]]+,? )?([0-9]{1,2})([-/. ]) ?([0-9]{1,2})[-/. ] ?[0-9]{2}"
    doubt: tuple[Bools, Ints, pl.Series] | None = None
    for rows, cells in columns:
        if cells.dtype.is_temporal():
            return None
        text = cells.cast(pl.String)
        first, mark, second = text.unique().str.extract_groups(pattern).struct.unnest().drop_nulls()
        first, second = first.cast(pl.Int8), second.cast(pl.Int8)
        if (second > 12).any():
            return "mdy"
        if not len(first):
            return usual
        if (first > 12).any() or (mark == ".").all():
            return "dmy"
        if doubt is None and (first != second).any():
            either = text.str.extract(pattern, 1).cast(pl.Int8) != text.str.extract(pattern, 3).cast(pl.Int8)
            doubt = either.fill_null(False).to_numpy(), rows, text
    if doubt and not usual:
        refuse_first(*doubt, "may have its day or its month first. Set `date_order` to `dmy` or `mdy`")
    return usual or "dmy"


def instants(wall: Ints, timezone: str) -> tuple[Ints, Ints]:
    """When a clock first showed each wall time, and how much later it showed it again: 0 if never.

    For a time that the clock skipped, the second is minus the length of the jump.
    """
    if not len(wall):
        return wall, wall
    day = wall // DAY_SECONDS
    first = int(day.min()) - 1
    days = np.arange(first, day.max() + 3)
    offsets = days * DAY_SECONDS - Calendar(timezone, 60).starts(days)
    changes = np.convolve(np.diff(offsets) != 0, [1, 1, 1], "same") > 0  # [D] on that day or next to it
    early, again = wall - offsets[day - first], np.zeros(wall.shape, np.int32)
    if (near := changes[day - first]).any():
        distinct, which = np.unique(wall[near], return_inverse=True)
        epoch = datetime(1970, 1, 1, tzinfo=ZoneInfo(timezone))
        moments = [epoch + timedelta(seconds=seconds) for seconds in distinct.tolist()]
        both = np.array([(moment.timestamp(), moment.replace(fold=1).timestamp()) for moment in moments], np.int64)
        early[near], again[near] = both[which, 0], (both[:, 1] - both[:, 0])[which]
    return early, again


def is_ahead(timezone: str, seconds: int, instant: Ints) -> Bools:
    """Whether a zone's clock is so far ahead of UTC at each instant."""
    first, again = instants(instant + seconds, timezone)
    return (again >= 0) & ((instant == first) | (instant == first + again))
