"""From a table's header to a plan for reading its rows."""

import re
from dataclasses import dataclass

import polars as pl

from app.days import Quality
from app.errors import InvalidInput
from app.ingest import words
from app.ingest.headers import Header
from app.ingest.options import ReadOptions
from app.ingest.tables import Table
from app.ingest.timing import Timing, timing_of
from app.ingest.words import Flow, Role, key

_NUMERIC = re.compile(r"[\W\d]{0,60}\d(?:e[+-]?\d+)?\W*|nan|null|n/?a|-", re.IGNORECASE)
_UNIT_SUFFIX = r"(?i)\s*(?:[(\[]\s*[kmg]?wh?\s*[)\]]|[ _](?:[kmg]wh?|wh))$"
_CODE = r"(?i)[kmg]?wh?[-_]?\d+"  # an id like MW-002
_FEW_WORDS = 12  # in a column that may be of qualities, whatever its header
_FLOW_SUFFIX = r"(?i)(?<=\w)[ _-]+[(\[]?(?:import|export|consumption|generation|production)[)\]]?$"


@dataclass(frozen=True)
class Values:
    """One column of readings."""

    column: int
    label: str  # what its header says about its channel
    user: str | None = None  # with a meter in each column


@dataclass
class Plan:
    header: Header
    timing: Timing
    user: int | None
    user_id: str | None  # where no column gives it
    values: list[Values]
    register: int | None
    unit: int | None
    kinds: list[int]
    qualities: dict[int, Role]
    left_out: list[str]  # columns of gas, reactive power and the like

    @property
    def labels(self) -> list[int]:
        return [column for column in (self.register, self.unit, *self.kinds) if column is not None]

    @property
    def columns(self) -> list[int]:
        user = [] if self.user is None else [self.user]
        return sorted({*user, *self.timing.columns, *self.labels, *self.qualities, *(v.column for v in self.values)})

    @property
    def shape(self) -> str:
        if self.timing.slots:
            return "a day in each row"
        return "a meter in each column" if self.values and self.values[0].user is not None else "long table"


def plan_for(table: Table, header: Header, options: ReadOptions) -> Plan:
    if not any(map(len, header.samples)):
        raise InvalidInput("The file has a header and no rows. Export it again, for dates that have readings.")
    if header.columns(Role.SYNTHETIC) and header.columns(Role.USER) and not options.value_column:
        raise InvalidInput("The file holds synthetic days. To store them as readings anyway, set `value_column`.")
    timing = timing_of(table, header, options)

    def one(role: Role, option: str) -> int | None:
        if name := getattr(options, option):
            return header.column(name, option)
        free = [column for column in header.columns(role) if column not in timing.columns]
        return min(free, key=lambda column: role != Role.USER and not len(header.samples[column]), default=None)

    plan = Plan(
        header,
        timing,
        user=one(Role.USER, "user_column"),
        user_id=options.user_id or next(iter(header.stated(Role.USER)), None),
        values=[Values(column, _slot_label(header.names[column])) for column in timing.slots],
        register=one(Role.REGISTER, "register_column"),
        unit=one(Role.UNIT, "unit_column"),
        kinds=header.columns(Role.KIND),
        qualities={},
        left_out=[],
    )
    if plan.unit is not None and not options.unit_column and not _names_units(header, plan.unit):
        plan.unit = None  # such as the number of a flat
    plan.qualities = _quality_columns(plan, options)
    if options.value_column:
        column = header.column(options.value_column, "value_column")
        plan.values = [Values(column, header.names[column])]
    elif not plan.values:
        _find_values(plan, options)
    if plan.user is None and plan.user_id is None and plan.shape != "a meter in each column":
        raise InvalidInput("The file does not say whose readings these are. Set `user_id`, or `user_column`.")
    return plan


def _slot_label(name: str) -> str:
    """What a header like `00:30 (Wh)` or `Export 12` says besides its time."""
    label = re.sub(r"(?i)[\d:]+(?: ?[ap]m\b)?", "", name).strip(" _-")
    return label if words.unit_in(label) or words.flow_in(label) else ""


def _meter_column(column: int, name: str) -> Values:
    """A header like `Flat 7 export (Wh)` gives a user, and then a channel."""
    user = re.sub(_FLOW_SUFFIX, "", re.sub(_UNIT_SUFFIX, "", name))
    label, unit = name[len(user) :].strip(" _-"), None if re.fullmatch(_CODE, user) else words.unit_in(name)
    if not words.unit_in(label) and unit and unit.name != "W":  # a W on its own may be part of an address
        label = f"{label} {unit.name}".strip()
    return Values(column, label, user)


def _names_units(header: Header, column: int) -> bool:
    cells = header.samples[column].unique()
    if not len(cells) or any(words.flow_in(text) or words.unit_in(words.without_ratings(text)) for text in cells):
        return True
    return any(key(text).isalpha() for text in cells) and not any(map(words.unit_in, header.names))


def _quality_columns(plan: Plan, options: ReadOptions) -> dict[int, Role]:
    header = plan.header
    if options.quality_column:
        return {header.column(options.quality_column, "quality_column"): Role.QUALITY}
    roles = (Role.NOTES, Role.IMPUTED, Role.MEASURED, Role.QUALITY)
    found = {column: role for role in roles for column in header.columns(role)}
    for column in header.columns(Role.STATUS):
        meanings = {words.quality_in(text) for text in header.samples[column].unique()}
        speaks_of_quality = Quality.MEASURED in meanings or meanings <= {Quality.ESTIMATED}
        found.setdefault(column, Role.QUALITY if speaks_of_quality else Role.NOTES)
    for column in header.columns(Role.KIND):
        coded = set(map(words.quality_in, header.samples[column].unique())) == {Quality.MEASURED, Quality.ESTIMATED}
        found.setdefault(column, Role.QUALITY if coded else Role.NOTES)
    # Under any header but an id's, words like `Actual` and `Estimated` count.
    for column in set(range(len(header.names))) - {plan.user, *header.columns(Role.USER)}:
        if _speaks_for_itself(header.samples[column].unique()):
            found.setdefault(column, Role.NOTES)
    return found


def _speaks_for_itself(cells: pl.Series) -> bool:
    """`Missing` alone does not, since a meter's own column may hold it."""
    if len(cells) > _FEW_WORDS or cells.str.contains(r"^[\W\d]*\d[\W\d]*$").any():
        return False
    said = (text for text in cells if words.quality_in(text) != Quality.MISSING)
    return any(words.is_doubt(text) or words.is_assurance(text) for text in said)


def _find_values(plan: Plan, options: ReadOptions) -> None:
    header = plan.header
    taken = {*plan.columns, *(column for role in Role for column in header.columns(role))}
    free = {
        column: name
        for column, name in enumerate(header.names)
        if name and column not in taken and not words.is_unrelated(name) and _is_numeric(name, header.samples[column])
    }
    flows = {column: header.layout.flows.get(key(name)) or words.flow_in(name) for column, name in free.items()}
    nameless = plan.user is None and not options.user_id
    if coded := [column for column, name in free.items() if re.match(r"(?i)[beqk]\d\b", name)]:
        # Beside E1, names like B1 and Q1 are NEM12's channels. Otherwise they are meters like any other.
        suffixes = len(coded) == len(free) and any(flows[column] == Flow.IMPORT for column in coded)
        if nameless and not suffixes and plan.user_id is None:
            flows |= dict.fromkeys(coded)
        nameless &= not suffixes
    plan.left_out = [free.pop(column) for column, flow in flows.items() if flow == Flow.OTHER]
    measures = {c for c, name in free.items() if words.is_measure(name) or key(name) in header.layout.flows}
    totals = {column for column in measures if key(free[column]) == "total" and len(free) > 2}
    several = len(free) > 1 or (plan.user_id is None and any(re.search(r"\d", name) for name in free.values()))
    if nameless and measures == totals and several:
        plan.values = [_meter_column(column, name) for column, name in free.items() if column not in totals]
        return
    for flow in (Flow.IMPORT, Flow.EXPORT, Flow.NET):
        fitting = {
            column: name
            for column, name in free.items()
            if (flows[column] or Flow.IMPORT) == flow and (column in measures or flows[column] or words.unit_in(name))
        }
        needed = options.flow in (flow, Flow.NET)
        plan.values += [Values(column, free[column]) for column in _best(fitting, measures, needed, options)]
        if flow == Flow.IMPORT and needed and plan.unit is None and not (options.registers or options.unit):
            others = [name for column, name in free.items() if flows[column] != Flow.EXPORT]
            _refuse_weak_choice([values.label for values in plan.values], others)
    if not plan.values and len(free) == 1 and plan.user is None:
        plan.values = [Values(*free.popitem())]
    if not plan.values and not plan.left_out:
        raise InvalidInput(f"None of the columns {header.listing()} holds energy. Name it with `value_column`.")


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
