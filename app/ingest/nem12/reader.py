"""Reads NEM12: record 200 opens a channel, 300 holds a day, and 400 its qualities."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from app.arrays import Floats, Ints
from app.days import DAY_SECONDS, LARGEST_KWH, Quality, to_day
from app.errors import InvalidInput
from app.ingest import export_signs, market_rules
from app.ingest.cells import decimal_mark, numbers, refuse_first
from app.ingest.channels import Channel, Use
from app.ingest.collector import Collector, Convention
from app.ingest.nem12.clock import MARKET_TIME, day_start
from app.ingest.nem12.rules import Nem12Rules
from app.ingest.records import Records
from app.ingest.spelling import key
from app.ingest.tables import Table
from app.ingest.words import UNITS, Flow, unit_in

_CONVENTION = Convention("NEM12", "interval start", MARKET_TIME)
# By a suffix's first character. Check meters (F, C) and their averages with the main one (D, A) repeat its energy,
# and a digit does not say which way the energy flowed.
_SUFFIXES: dict[str, tuple[Flow, Use]] = {
    "E": (Flow.IMPORT, "always"),
    "B": (Flow.EXPORT, "always"),
    "N": (Flow.NET, "alone"),
    **dict.fromkeys("DF0123456789", (Flow.IMPORT, "named")),
    **dict.fromkeys("AC", (Flow.EXPORT, "named")),
}
_QUALITIES = {"A": Quality.MEASURED, "N": Quality.MISSING} | dict.fromkeys("SFE", Quality.ESTIMATED)
_VARIABLE = 255
_FLAG = re.compile(r"[ANVSFE](?:\d\d)?", re.IGNORECASE)
_UPDATED = re.compile(r"[0-9]{8}(?:[0-9]{4}|[0-9]{6})?")
_BATCH_VALUES = 200_000
_NET_SIGN = (
    "Suffix N was taken for consumption less export, though the file does not state its sign: check that. "
    "It is left out for a user who has an E channel, unless `registers` names it."
)
_NOT_A_NUMBER = (
    f"is not a number of at most {LARGEST_KWH:g}. Leave it empty if the reading is missing, or set `decimal`"
)


@dataclass
class _Stream:
    user: int
    channel: int
    step: int
    serial: str
    exported: bool
    in_watts: bool


@dataclass
class _Day:
    row: int
    stream: _Stream
    dated: date
    cells: list[str]
    quality: Ints
    updated: int  # YYYYMMDDhhmmss, or 0


def is_nem(table: Table) -> bool:
    records = [row[:2] for row in table.head[:20] if len(row) > 1]
    kinds = {kind for kind, _ in records}
    return {"200", "300"} <= kinds or any(kind == "100" and name.upper().startswith("NEM1") for kind, name in records)


def read_nem12(table: Table, timezone: str, into: Collector) -> None:
    into.begin(table.name, table.format, _CONVENTION)
    market_rules.note_idle_options(into, "stamps", "variable_step")
    rules = into.follow(Nem12Rules)
    batch, size = [], 0
    for day in _days(table, into):
        if (day.quality == _VARIABLE).any():
            raise InvalidInput(f"Row {day.row} has quality V, but no 400 record for some intervals. Export it again.")
        if into.wanted[day.stream.channel]:
            rules.remember(into.rows_before + day.row, day.updated, day.stream.serial)
            batch.append(day)
            size += len(day.cells)
        if size > _BATCH_VALUES:
            _add(batch, table, timezone, into)
            batch, size = [], 0
    if batch:
        _add(batch, table, timezone, into)


def _days(table: Table, into: Collector) -> Iterator[_Day]:
    """Each day, once its 400 records have been applied."""
    stream, day, closed = None, None, False
    listed = market_rules.listed_qualities(into.options)
    for row, cells in enumerate(table.rows(), 1):
        kind = cells[0].strip() if cells else ""
        if kind in ("200", "300") and day:
            yield day
            day = None
        if kind == "200":
            stream, closed = _stream(row, [cell.strip() for cell in cells] + [""] * 9, into), False
        elif kind == "300" and stream:
            day = _day(row, cells, stream, listed)
        elif kind == "400" and day:
            _mark(row, [cell.strip() for cell in cells] + [""] * 4, day, listed)
        elif kind == "250":
            raise InvalidInput("The file is NEM13, whose register reads are too coarse. Ask for NEM12 interval data.")
        elif kind == "900":
            closed = True
        elif kind not in ("100", "500") and (kind.isdigit() or len(list(filter(None, cells))) > 8):
            raise InvalidInput(f"Row {row}: record {kind[:20]!r} does not belong here in NEM12. Export the file again.")
    if day:
        yield day
    if not closed:
        into.note("The closing record 900 is absent, so the file may have been cut short.")


def _stream(row: int, cells: list[str], into: Collector) -> _Stream:
    nmi, suffix, serial, written_unit, minutes = cells[1], (cells[4] or cells[3]).upper(), *cells[6:9]
    if minutes not in ("1", "5", "10", "15", "30", "60"):
        raise InvalidInput(f"Row {row}: {minutes[:20]!r} is not a NEM12 interval length. Use 5, 15 or 30.")
    channel = _channel(row, suffix, written_unit, into)
    number = into.number_channel(channel)
    if channel.flow == Flow.NET and into.wanted[number]:
        into.note(_NET_SIGN)
    exported, in_watts = channel.flow == Flow.EXPORT, channel.unit.watts == 1
    return _Stream(into.number_user(nmi, row), number, int(minutes) * 60, serial, exported, in_watts)


def _channel(row: int, suffix: str, written_unit: str, into: Collector) -> Channel:
    unit = UNITS[into.options.unit] if into.options.unit else unit_in(written_unit)
    flow, use = _SUFFIXES.get(suffix[:1], (Flow.OTHER, "named"))
    if not unit and not written_unit and use == "always":
        raise InvalidInput(f"Row {row} gives no unit. Set `unit`.")
    if written_unit and not unit_in(written_unit):
        flow = Flow.OTHER
        if use == "always":
            into.note(f"{suffix[:20]} was left out where its unit is {written_unit[:20]!r}, which is not one like kWh.")
    if re.match("[A-Z]{3}", suffix):  # a RegisterID like `Export`, whose initial is no suffix
        use = "named"
    name = f"{suffix} ({written_unit})"
    return Channel(name, flow, unit or UNITS["kWh"], suffix, use=use, unit_stated=bool(unit), labels=(key(suffix),))


def _day(row: int, cells: list[str], stream: _Stream, listed: dict[str, Quality]) -> _Day:
    count = DAY_SECONDS // stream.step
    flag = cells[2 + count].strip() if len(cells) > 2 + count else ""
    if not _FLAG.fullmatch(flag):
        held = next((at for at, cell in enumerate(cells[2:]) if _FLAG.fullmatch(cell.strip())), None)
        found = "no quality flag" if held is None else f"{held} values"
        raise InvalidInput(
            f"Row {row} has {found}, but its 200 record declares {stream.step // 60}-minute intervals, {count} a day. "
            "Correct the interval length there, or export the file again."
        )
    try:
        to_day(dated := date.fromisoformat(cells[1].strip()))
    except ValueError, InvalidInput:
        raise InvalidInput(f"Row {row}: {cells[1][:20]!r} is not a usable date. Write it as YYYYMMDD.") from None
    marked = _quality(flag, listed)
    quality = np.full(count, _VARIABLE if marked is None else marked, np.uint8)
    written = cells[5 + count].strip() if len(cells) > 5 + count else ""
    updated = int(written.ljust(14, "0")) if _UPDATED.fullmatch(written) else 0
    return _Day(row, stream, dated, cells[2 : 2 + count], quality, updated)


def _quality(flag: str, listed: dict[str, Quality]) -> Quality | None:
    """A flag may be `listed` with its method or without. A null holds no reading, whatever is listed."""
    flag = flag.upper()
    usual = _QUALITIES.get(flag[:1])
    return usual if usual in (None, Quality.MISSING) else listed.get(flag, listed.get(flag[:1], usual))


def _mark(row: int, cells: list[str], day: _Day, listed: dict[str, Quality]) -> None:
    first, last = (int(cell) if re.fullmatch("[0-9]{1,4}", cell) else 0 for cell in cells[1:3])
    if not 1 <= first <= last <= len(day.quality) or (quality := _quality(cells[3], listed)) is None:
        raise InvalidInput(f"Row {row} must give a range of the day's intervals and their quality. Export it again.")
    day.quality[first - 1 : last] = np.minimum(day.quality[first - 1 : last], np.uint8(quality))


def _add(days: list[_Day], table: Table, timezone: str, into: Collector) -> None:
    counts = [len(day.cells) for day in days]
    facts = [(day.row, day.stream.user, day.stream.channel, day.stream.step, day.stream.exported) for day in days]
    row, user, channel, span, exported = np.repeat(facts, counts, axis=0).T
    stamp = np.concatenate(
        [day_start(day.dated, timezone, into) + np.arange(0, DAY_SECONDS, day.stream.step) for day in days]
    )
    value = _values(days, row, table.separator, into)
    quality = np.concatenate([day.quality for day in days]) * ~np.isnan(value)
    value[quality == Quality.MISSING] = np.nan
    value = export_signs.as_amounts(value, exported > 0, into)
    into.add(
        Records.of(stamp=stamp, value=value, user=user, row=row, span=span, again=0, channel=channel, quality=quality)
    )


def _values(days: list[_Day], rows: Ints, separator: str | None, into: Collector) -> Floats:
    cells, told = pl.Series([cell for day in days for cell in day.cells]), into.options.decimal
    if told == "comma" and separator in (",", None):  # where a point never groups thousands
        mark = None
    else:
        mark = told or decimal_mark([(rows, cells)], separator, None, any(day.stream.in_watts for day in days))
    values, unreadable = numbers(cells, mark, told=bool(told))
    refuse_first(unreadable, rows, cells, _NOT_A_NUMBER)
    return values
