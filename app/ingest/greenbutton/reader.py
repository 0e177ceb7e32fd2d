"""Reads Green Button: a UsagePoint has MeterReadings, each with a ReadingType and its IntervalBlocks."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from app.days import DAY_SECONDS, EARLIEST, LATEST, Quality, to_day
from app.errors import InvalidInput
from app.ingest import export_signs, limits, market_rules
from app.ingest.channels import Channel, as_asked, is_wanted
from app.ingest.collector import Collector, Convention
from app.ingest.files import File
from app.ingest.greenbutton.feed import Entry, Feed, Index, number_in, quality_of
from app.ingest.greenbutton.rules import GreenButtonRules
from app.ingest.headers import NoHeader
from app.ingest.options import ReadOptions, listed
from app.ingest.records import Records
from app.ingest.spelling import key
from app.ingest.words import UNITS, Flow

_CONVENTION = Convention("Green Button", "interval start", "UTC")
_FLOWS = {"1": Flow.IMPORT, "19": Flow.EXPORT, "4": Flow.NET}
_UNITS = {"72": UNITS["Wh"], "38": UNITS["W"]}
_ELECTRICITY = ("0", "1", "2")  # as a commodity: unstated, secondary metered, primary metered
_INTERVAL_DATA, _RUNNING_TOTALS = ("0", "4"), ("2", "3", "9")  # as an accumulationBehaviour


def read_green_button(file: File, into: Collector) -> None:
    limits.enforce(file.path.stat().st_size, limits.MARKUP_BYTES, "bytes of XML")
    entries = Feed(market_rules.listed_qualities(into.options)).read(file)
    if not entries["IntervalBlock"]:
        raise NoHeader("The XML has no IntervalBlock. Upload a Green Button file of interval data, or a table.")
    if into.options.stamps == "end":
        raise InvalidInput("Green Button gives the start of each reading. Leave `stamps` out.")
    into.begin(file.name, "XML", replace(_CONVENTION, variable_step=into.options.variable_step))
    market_rules.note_idle_options(into, "file_timezone", "decimal")
    points, types = (Index(entries, kind, "MeterReading") for kind in ("UsagePoint", "ReadingType"))
    meters = Index(entries, "MeterReading", "IntervalBlock")
    blocks: dict[Entry, list[Entry]] = defaultdict(list)
    for block in entries["IntervalBlock"]:
        if block.readings:
            blocks[meters[block]].append(block)
    # A MeterReading without readings keeps its place, so that a name means the same one in each month's file.
    places: dict[Entry | None, dict[Entry | str, int]] = defaultdict(dict)
    for meter in dict.fromkeys([*entries["MeterReading"], *blocks]):
        siblings = places[points.find(meter)]
        place = siblings.setdefault(meter.address or meter, len(siblings) + 1)
        if meter in blocks:
            _add(f"MeterReading {place}", points[meter], types[meter].fields, blocks[meter], into)


def _add(name: str, point: Entry, facts: dict[str, str], blocks: list[Entry], into: Collector) -> None:
    line, start, duration, value, quality = np.concatenate([block.readings for block in blocks]).reshape(-1, 5).T
    options = into.options
    duration = np.where(np.isnan(duration), number_in(facts.get("intervalLength", "0"), line[0]), duration)
    channel = _if_named(_channel(point, facts, coarse=bool(duration.min() > 3600), into=into), name, options)
    if not is_wanted(as_asked(channel, options), options):
        into.number_channel(channel)  # for the report
        return
    power = number_in(facts.get("powerOfTenMultiplier", "0"), line[0])
    usable = (start >= to_day(EARLIEST) * DAY_SECONDS) & (start < to_day(LATEST) * DAY_SECONDS) & (duration >= 0)
    if abs(power) > 12 or not usable.all():
        raise InvalidInput(f"Line {line[usable.argmin()]:.0f} has no usable timePeriod or multiplier. Export it again.")
    user = into.number_user(re.sub("(?i)^urn:uuid:", "", point.fields.get("id", "")), int(line[0]))
    rules = into.follow(GreenButtonRules)
    rules.remember(user, name, f"{channel.flow}, {duration[0] / 60:g} minutes", facts)
    default = quality_of(facts.get("defaultQuality", "0"), market_rules.listed_qualities(options))
    value = export_signs.as_amounts(value, channel.flow == Flow.EXPORT, into)
    records = Records.of(
        stamp=start,
        value=value * 10**power if power >= 0 else value / 10**-power,
        user=user,
        row=line,
        span=np.minimum(duration, 1 << 30),
        again=0,
        channel=rules.number_channel(channel, facts, into),
        quality=np.where(np.isnan(quality), default, quality) * ~np.isnan(value),
    )
    is_energy = not (channel.unit.is_power or options.cumulative)
    into.add(_across_clock_changes(records, is_energy, into))


def _across_clock_changes(records: Records, is_energy: bool, into: Collector) -> Records:
    """Amid hourly readings, some writers give spring's skipped hour no length, and autumn's two hours as one."""
    hourly = records.span == 3600
    if hourly.all() or hourly.mean() < 0.9:
        return records
    filler = (records.span == 0) & (records.value == 0) & np.isin(records.stamp, records.stamp[hourly])
    double = (records.span == 7200) & is_energy & ~np.isin(records.stamp + 3600, records.stamp)
    into.skipped += int(filler.sum())
    if double.any():
        into.note("Amid hourly readings, one of two hours was split evenly, as estimates.")
    half = records.only(double)
    half = replace(
        half, value=half.value / 2, span=half.span // 2, quality=half.quality.clip(max=Quality.ESTIMATED.value)
    )
    return Records.concatenate([records.only(~filler & ~double), half, replace(half, stamp=half.stamp + 3600)])


def _channel(point: Entry, facts: dict[str, str], coarse: bool, into: Collector) -> Channel:
    direction, uom = facts.get("flowDirection", "1"), facts.get("uom", "")
    unit = UNITS[into.options.unit] if into.options.unit and uom in ("", *_UNITS) else _UNITS.get(uom)
    if point.fields.get("kind", "0") != "0" or facts.get("commodity", "0") not in _ELECTRICITY:
        return Channel(f"gas, water or another service (uom {uom})", Flow.OTHER)
    if not uom and not unit:
        raise InvalidInput("A ReadingType gives no uom. Set `unit`.")
    flow = _FLOWS.get("1" if direction == "0" else direction)
    if not unit or not flow or facts.get("dataQualifier") in ("8", "9"):  # a maximum or a minimum
        return Channel(f"flowDirection {direction} (uom {uom})", Flow.OTHER)
    accumulation = facts.get("accumulationBehaviour", "4")
    name = f"{flow}, flowDirection {direction} ({unit.name}{', totals' * coarse})"
    standing = 16 * coarse + 8 * unit.is_power + 4 * (accumulation not in _INTERVAL_DATA)  # its parts add up to 3
    return Channel(name, flow, unit, standing=standing, running_total=accumulation in _RUNNING_TOTALS)


def _if_named(channel: Channel, name: str, options: ReadOptions) -> Channel:
    """A MeterReading that `registers` names is a register of its own. Names recur among users, so flows stay."""
    named = key(name) in map(key, listed(options.registers))
    if not named or not is_wanted(channel, options.model_copy(update={"registers": None})):
        return channel
    return replace(channel, name=f"{channel.name}, {name}", register=key(name), labels=(key(name),))
