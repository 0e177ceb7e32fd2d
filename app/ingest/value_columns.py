"""Which of a table's columns hold its readings."""

import re
from dataclasses import dataclass

import polars as pl

from app.errors import InvalidInput
from app.ingest import column_doubts, hints, meter_columns, words
from app.ingest.column_doubts import Names
from app.ingest.headers import Header
from app.ingest.options import ReadOptions, listed
from app.ingest.spelling import key
from app.ingest.tables import Table
from app.ingest.words import Flow, Role

_NUMERIC = re.compile(r"[\W\d]{0,60}\d(?:e[+-]?\d+)?\W*|nan|null|n/?a|-", re.IGNORECASE)


@dataclass(frozen=True)
class Values:
    """One column of readings."""

    column: int
    label: str  # what its header says about its channel
    user: str | None = None  # with a meter in each column


class ValueColumns:
    """Sorts the columns of numbers that serve no other purpose.

    The table may have a column of `ids`, a `stated_id` for all its rows, and a column of `units`.
    """

    def __init__(
        self, header: Header, taken: set[int], options: ReadOptions, *, ids: bool, stated_id: bool, units: bool
    ) -> None:
        self._header, self._options = header, options
        self._ids, self._stated_id, self._units = ids, stated_id, units
        taken = taken.union(*map(header.columns, Role))
        numeric = {
            column: name
            for column, name in enumerate(header.names)
            if name and column not in taken and _is_numeric(name, header.samples[column])
        }
        free = {c: name for c, name in numeric.items() if c in header.meters or not words.is_unrelated(name)}
        flows = {c: header.layout.flows.get(key(name)) or words.flow_in(name) for c, name in free.items()}
        self._nameless = not ids and not options.user_id
        if coded := [column for column, name in free.items() if re.match(r"(?i)[beqk]\d\b", name)]:
            # Beside E1, names like B1 and Q1 are NEM12's channels. Otherwise they are meters like any other.
            suffixes = len(coded) == len(free) and any(flows[column] == Flow.IMPORT for column in coded)
            if self._nameless and not suffixes and not stated_id:
                flows |= dict.fromkeys(coded)
            self._nameless &= not suffixes or bool(header.meters)
        self._flows = flows | dict.fromkeys(header.meters)
        self.left_out = [free.pop(column) for column in list(free) if self._flows[column] == Flow.OTHER]
        self._free, self._others = free, [name for column, name in numeric.items() if column not in free]
        self._measures = {c for c, name in free.items() if words.is_measure(name) or key(name) in header.layout.flows}

    def of_meters(self, stamps: list[int]) -> list[Values]:
        """None unless the table has a meter in each column."""
        header, free, measures = self._header, self._free, self._measures - self._header.meters
        totals = {column for column in measures if key(free[column]) == "total" and len(free) > 2}
        if not self._nameless or (not header.meters and (measures != totals or hints.are_flows(list(free.values())))):
            return []
        meters = {column: name for column, name in free.items() if column not in measures}
        doubtful = meter_columns.possible_meters(self._others, list(meters.values()))
        doubtful += meter_columns.misnamed(header, stamps) + [free[column] for column in sorted(measures - totals)]
        named = len(free) + len(doubtful) > 1 or any(re.search(r"\d", name) for name in free.values())
        if not (header.meters or len(free) > 1 or (named and not self._stated_id)):
            return []
        meter_columns.refuse_to_drop(doubtful)
        described = zip(meters, meter_columns.users_and_labels(list(meters.values()), self._options), strict=True)
        return [Values(column, label, user) for column, (user, label) in described]

    def of_flows(self, table: Table) -> list[Values]:
        """Those that give one user's consumption, export or net flow."""
        free, options = self._free, self._options
        flows = self._flows | dict.fromkeys(_hinted_exports(free, self._flows), Flow.EXPORT)
        chosen: Names = {}
        for flow in (Flow.IMPORT, Flow.EXPORT, Flow.NET):
            chosen |= self._of_flow(flow, flows)
        if len(free) == 1 and not self._ids:
            if not self._measures:  # its header may be the meter's name
                meter_columns.refuse_initials(next(iter(free.values())), options)
            chosen = free
        if not options.registers:
            consumed = [name for column, name in chosen.items() if flows[column] in (None, Flow.IMPORT)]
            unread = {column: name for column, name in free.items() if column not in chosen and not flows[column]}
            column_doubts.refuse_net_export(list(chosen.values()), options)
            column_doubts.refuse_as_consumption(consumed, self._header, options)
            column_doubts.refuse_to_pass_over(unread, consumed, table, self._header, options)
        if not chosen and not self.left_out:
            raise InvalidInput(
                f"None of the columns {self._header.listing()} holds energy. Name it with `value_column`, "
                "or name those that are meters in `meter_columns`."
            )
        return [Values(column, name) for column, name in chosen.items()]

    def _of_flow(self, flow: Flow, flows: dict[int, Flow | None]) -> Names:
        free, options = self._free, self._options
        named = set(map(key, listed(options.registers)))
        fitting = {
            column: name
            for column, name in free.items()
            if (flows[column] or Flow.IMPORT) == flow
            and (column in self._measures or flows[column] or words.unit_in(name) or key(name) in named)
        }
        if options.registers:
            return fitting
        needed = options.flow in (flow, Flow.NET)
        best = {column: free[column] for column in _best(fitting, self._measures, needed)}
        if needed and flow == Flow.EXPORT:
            column_doubts.refuse_generation(list(best.values()), list(fitting.values()))
        if needed and flow == Flow.IMPORT and not (self._units or options.unit):
            others = [name for column, name in free.items() if flows[column] != Flow.EXPORT]
            column_doubts.refuse_weak_choice(list(best.values()), others)
        return best


def _hinted_exports(names: Names, flows: dict[int, Flow | None]) -> list[int]:
    """Beside a part of the consumption, like `CL kWh`, a `Gen kWh` may be the general supply."""
    hinted = [column for column, name in names.items() if not flows[column] and hints.says_export(name)]
    rest = [name for c, name in names.items() if c not in hinted and flows[c] != Flow.EXPORT]
    rest = [name for name in rest if words.unit_in(name) or words.flow_in(name)]
    return hinted if not rest or any(map(hints.says_import, rest)) else []


def _best(names: Names, measures: set[int], needed: bool) -> list[int]:
    """The columns to add up for one flow: its parts, or the one that most plainly gives all of it."""

    def rank(column: int) -> tuple[bool, ...]:
        name, unit = names[column], words.unit_in(names[column])
        plain_flow = words.flow_in(name) and not words.is_summary(name)
        return column not in measures, words.is_running_total(name), not unit or unit.is_power, not plain_flow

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
        raise column_doubts.rivals(*(names[column] for column in rivals[:2]))
    return circuits + (wholes[:1] or best)


def _is_numeric(name: str, sample: pl.Series) -> bool:
    return not len(sample) or any(map(_NUMERIC.fullmatch, sample.to_list())) or words.unit_in(name) is not None
