"""Which of a table's columns hold its readings."""

import re
from dataclasses import dataclass

import polars as pl

from app.errors import InvalidInput
from app.ingest import hints, words
from app.ingest.headers import Header
from app.ingest.meter_columns import refuse_initials, users_and_labels
from app.ingest.options import ReadOptions
from app.ingest.spelling import key, spaced
from app.ingest.words import Flow, Role

_NUMERIC = re.compile(r"[\W\d]{0,60}\d(?:e[+-]?\d+)?\W*|nan|null|n/?a|-", re.IGNORECASE)


@dataclass(frozen=True)
class Values:
    """One column of readings."""

    column: int
    label: str  # what its header says about its channel
    user: str | None = None  # with a meter in each column


def value_columns(
    header: Header, taken: set[int], options: ReadOptions, *, ids: bool, stated_id: bool, units: bool
) -> tuple[list[Values], list[str]]:
    """The readings, and the names of the columns left out as gas, reactive power and the like.

    The table may have a column of `ids`, a `stated_id` for all its rows, and a column of `units`.
    """
    taken = taken.union(*map(header.columns, Role))
    free = {
        column: name
        for column, name in enumerate(header.names)
        if name and column not in taken and not words.is_unrelated(name) and _is_numeric(name, header.samples[column])
    }
    flows = {column: header.layout.flows.get(key(name)) or words.flow_in(name) for column, name in free.items()}
    nameless = not ids and not options.user_id
    if coded := [column for column, name in free.items() if re.match(r"(?i)[beqk]\d\b", name)]:
        # Beside E1, names like B1 and Q1 are NEM12's channels. Otherwise they are meters like any other.
        suffixes = len(coded) == len(free) and any(flows[column] == Flow.IMPORT for column in coded)
        if nameless and not suffixes and not stated_id:
            flows |= dict.fromkeys(coded)
        nameless &= not suffixes
    left_out = [free.pop(column) for column, flow in flows.items() if flow == Flow.OTHER]
    measures = {c for c, name in free.items() if words.is_measure(name) or key(name) in header.layout.flows}
    totals = {column for column in measures if key(free[column]) == "total" and len(free) > 2}
    several = len(free) > 1 or (not stated_id and any(re.search(r"\d", name) for name in free.values()))
    if nameless and measures == totals and several and not _are_flows(list(free.values())):
        return _meters({column: name for column, name in free.items() if column not in totals}, options), left_out
    flows |= dict.fromkeys(_hinted_exports(free, flows), Flow.EXPORT)
    found: list[Values] = []
    for flow in (Flow.IMPORT, Flow.EXPORT, Flow.NET):
        fitting = {
            column: name
            for column, name in free.items()
            if (flows[column] or Flow.IMPORT) == flow and (column in measures or flows[column] or words.unit_in(name))
        }
        needed = options.flow in (flow, Flow.NET)
        found += [Values(column, free[column]) for column in _best(fitting, measures, needed, options)]
        if flow == Flow.EXPORT and needed and not options.registers:
            _refuse_generation([values.label for values in found if values.column in fitting], list(fitting.values()))
        if flow == Flow.IMPORT and needed and not (units or options.registers or options.unit):
            others = [name for column, name in free.items() if flows[column] != Flow.EXPORT]
            _refuse_weak_choice([values.label for values in found], others)
    if len(free) == 1 and not ids:
        if not measures:  # its header may be the meter's name
            refuse_initials(next(iter(free.values())), options)
        found = found or [Values(*free.popitem())]
    if not options.registers:
        _refuse_net_export([values.label for values in found], options)
        _refuse_doubtful([values.label for values in found if flows[values.column] in (None, Flow.IMPORT)], options)
    if not found and not left_out:
        raise InvalidInput(f"None of the columns {header.listing()} holds energy. Name it with `value_column`.")
    return found, left_out


def _are_flows(names: list[str]) -> bool:
    """`Imp kWh` and `Exp kWh` are one meter's, while `Gen` and `Office` are two meters."""
    return all(map(hints.names_no_meter, names)) and any(map(hints.says_import, names))


def _hinted_exports(names: dict[int, str], flows: dict[int, Flow | None]) -> list[int]:
    """Beside a part of the consumption, like `CL kWh`, a `Gen kWh` may be the general supply."""
    hinted = [column for column, name in names.items() if not flows[column] and hints.says_export(name)]
    rest = [name for c, name in names.items() if c not in hinted and flows[c] != Flow.EXPORT]
    rest = [name for name in rest if words.unit_in(name) or words.flow_in(name)]
    return hinted if not rest or any(map(hints.says_import, rest)) else []


def _refuse_generation(chosen: list[str], names: list[str]) -> None:
    """`Solar kWh` is the plainer header, but `Exp kWh` beside it is what left the site."""
    passed_over = [name for name in names if name not in chosen and hints.says_export(name)]
    if passed_over and re.search("genera|produ|solar|pv", spaced(chosen[0])):
        raise _rivals(chosen[0], passed_over[0])


def _refuse_net_export(chosen: list[str], options: ReadOptions) -> None:
    alone = len(chosen) == 1 and options.flow == Flow.IMPORT
    if (alone or options.flow == Flow.NET) and (opposite := list(filter(hints.says_net_export, chosen))):
        raise InvalidInput(
            f"{opposite[0]!r} counts export as positive, and net flow counts it as negative. If it is export alone, "
            "name it in `registers` with `flow=export`. Otherwise change its sign, and head it `net`."
        )


def _refuse_doubtful(chosen: list[str], options: ReadOptions) -> None:
    """Of the columns that would be stored as consumption. `kWh/day` beside `kWh/night` is a tariff."""
    if exports := list(filter(hints.says_export, chosen)):
        raise InvalidInput(f"{exports[0]!r} may be export or consumption. Name the columns to add up with `registers`.")
    if options.flow != Flow.EXPORT and chosen and all(doubts := list(map(hints.doubt_about, chosen))):
        raise InvalidInput(
            f"{chosen[0]!r} seems to give {doubts[0]}. If it is each interval's measured electricity, "
            "name it with `value_column`."
        )


def _meters(names: dict[int, str], options: ReadOptions) -> list[Values]:
    described = zip(names, users_and_labels(list(names.values()), options), strict=True)
    return [Values(column, label, user) for column, (user, label) in described]


def _best(names: dict[int, str], measures: set[int], needed: bool, options: ReadOptions) -> list[int]:
    """The columns to add up for one flow: its parts, or the one that most plainly gives all of it."""

    def rank(column: int) -> tuple[bool, ...]:
        name, unit = names[column], words.unit_in(names[column])
        plain_flow = words.flow_in(name) and not words.is_summary(name)
        return column not in measures, words.is_running_total(name), not unit or unit.is_power, not plain_flow

    if options.registers:
        return list(names)
    circuits = [column for column, name in names.items() if words.is_circuit(name)]
    ranks = {column: rank(column) for column, name in names.items() if not words.is_circuit(name)}
    lowest = min(ranks.values(), default=None)
    best = [column for column in ranks if ranks[column] == lowest]
    wholes = [column for column in best if not words.is_tariff(names[column])]
    rivals = wholes
    if best and not wholes:  # one tariff is never the whole, so the others count however they are worded
        best = [column for column in ranks if ranks[column][1:3] == ranks[best[0]][1:3]]
        rivals = [] if all(words.is_tariff(names[column]) for column in best) else best
    if len(rivals) > 1 and needed:
        raise _rivals(*(names[column] for column in rivals[:2]))
    return circuits + (wholes[:1] or best)


def _refuse_weak_choice(chosen: list[str], names: list[str]) -> None:
    """The plainest header may be that of a sum of money or a peak, while the energy is under one like `Billed kWh`."""

    def is_energy(name: str) -> bool:
        return bool((unit := words.unit_in(name)) and not unit.is_power)

    def is_whole_flow(name: str) -> bool:
        plain = words.is_measure(name) and words.flow_in(name) == Flow.IMPORT and not words.is_tariff(name)
        return plain and not words.is_power(name) and (is_energy(name) or not words.unit_in(name))

    others = [name for name in names if name not in chosen and not words.is_running_total(name)]
    if len(chosen) == 1 and words.is_tariff(chosen[0]) and (wholes := list(filter(is_whole_flow, others))):
        raise _rivals(wholes[0], chosen[0])
    weak = chosen and not any(is_energy(name) or is_whole_flow(name) for name in chosen)
    if weak and (energies := list(filter(is_energy, others))):
        raise _rivals(energies[0], chosen[0])


def _rivals(first: str, second: str) -> InvalidInput:
    return InvalidInput(f"Both {first!r} and {second!r} may hold the readings. Set `value_column` or `registers`.")


def _is_numeric(name: str, sample: pl.Series) -> bool:
    return not len(sample) or any(map(_NUMERIC.fullmatch, sample.to_list())) or words.unit_in(name) is not None
