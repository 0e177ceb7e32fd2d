"""From a table's header to a plan for reading its rows."""

import re
from dataclasses import dataclass

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.headers import Header
from app.ingest.label_columns import commodity_columns, flow_columns, unit_column
from app.ingest.multipliers import multiplier_columns
from app.ingest.operators import refuse_operator
from app.ingest.options import ReadOptions
from app.ingest.quality_columns import quality_columns
from app.ingest.spelling import key
from app.ingest.tables import Table
from app.ingest.timing import Timing, timing_of
from app.ingest.value_columns import ValueColumns, Values
from app.ingest.words import Role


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
    commodities: list[int]
    qualities: dict[int, Role]
    multipliers: list[int]
    left_out: list[str]  # columns of gas, reactive power and the like

    @property
    def labels(self) -> list[int]:
        return [column for column in (self.register, self.unit, *self.kinds, *self.commodities) if column is not None]

    @property
    def descriptive(self) -> set[int]:
        """The columns that say whose, when and what the values are."""
        user = [] if self.user is None else [self.user]
        return {*user, *self.timing.columns, *self.labels, *self.qualities, *self.multipliers}

    @property
    def columns(self) -> list[int]:
        return sorted({*self.descriptive, *(values.column for values in self.values)})

    @property
    def is_wide(self) -> bool:
        return bool(self.values) and self.values[0].user is not None

    @property
    def shape(self) -> str:
        if self.timing.slots:
            return "a day in each row"
        return "a meter in each column" if self.is_wide else "long table"


def plan_for(table: Table, header: Header, options: ReadOptions, timezone: str) -> Plan:
    if not any(map(len, header.samples)):
        raise InvalidInput("The file has a header and no rows. Export it again, for dates that have readings.")
    if header.columns(Role.SYNTHETIC) and header.columns(Role.USER) and not options.value_column:
        raise InvalidInput("The file holds synthetic days. To store them as readings anyway, set `value_column`.")
    timing = timing_of(table, header, options, timezone)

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
        commodities=[],
        qualities={},
        multipliers=[],
        left_out=[],
    )
    if plan.unit is not None and not options.unit_column and not _names_units(header, plan.unit):
        plan.unit = None  # such as the number of a flat
    if plan.user is not None and not (options.user_column or options.user_id):
        refuse_operator(table, header, plan.user, timing.stamp[0])
    plan.qualities = quality_columns(header, plan.user, options)
    if options.value_column:
        column = header.column(options.value_column, "value_column")
        plan.values = [Values(column, header.names[column])]
    elif not plan.values:
        ids, stated_id, units = (each is not None for each in (plan.user, plan.user_id, plan.unit))
        numeric = ValueColumns(header, plan.descriptive, options, ids=ids, stated_id=stated_id, units=units)
        plan.values, plan.left_out = numeric.of_meters(timing.columns) or numeric.of_flows(table), numeric.left_out
    if header.meters and not plan.is_wide:
        raise InvalidInput("`meter_columns` is for a table with a meter in each column and no ids. Leave it out.")
    if options.multipliers != "ignore":
        plan.multipliers = multiplier_columns(header, set(plan.columns))
    plan.kinds += flow_columns(header, {*plan.columns, *header.columns(Role.USER)})
    plan.commodities = commodity_columns(header, {values.column for values in plan.values})
    if plan.unit is None and plan.values and not any(words.unit_in(values.label) for values in plan.values):
        plan.unit = unit_column(header, set(plan.columns), plan.values[0].column, options)
    if plan.user is None and plan.user_id is None and not plan.is_wide:
        raise InvalidInput(
            "The file does not say whose readings these are. Set `user_id`, `user_column` or `meter_columns`."
        )
    return plan


def _slot_label(name: str) -> str:
    """What a header like `00:30 (Wh)` or `Export 12` says besides its time."""
    label = re.sub(r"(?i)[\d:]+(?: ?[ap]m\b)?", "", name).strip(" _-")
    return label if words.unit_in(label) or words.flow_in(label) else ""


def _names_units(header: Header, column: int) -> bool:
    cells = header.samples[column].unique()
    if not len(cells) or any(words.flow_in(text) or words.unit_in(words.without_ratings(text)) for text in cells):
        return True
    return any(key(text).isalpha() for text in cells) and not any(map(words.unit_in, header.names))
