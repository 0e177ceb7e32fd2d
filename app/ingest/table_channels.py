"""Says which channel each of a table's values belongs to, by its column's header and its row's labels."""

import re

import numpy as np
import polars as pl

from app.arrays import Ints
from app.errors import InvalidInput
from app.ingest import hints, limits, words
from app.ingest.cells import Lookup
from app.ingest.channels import Channel, channel_of
from app.ingest.collector import Collector
from app.ingest.headers import Header
from app.ingest.label_columns import other_commodities
from app.ingest.plans import Plan
from app.ingest.records import distinct
from app.ingest.spelling import key, spaced
from app.ingest.words import Flow, Role

_JOINT = "\0"


class TableChannels:
    def __init__(self, name: str, plan: Plan, into: Collector) -> None:
        self._plan, self._into, header = plan, into, plan.header
        self._headers, self._header_of = np.unique([values.label for values in plan.values], return_inverse=True)
        self._stated_kinds = [*map(words.without_ratings, header.stated(Role.KIND)), *header.stated(Role.REGISTER)]
        if header.remarks(words.GAS_TITLE) or re.search(words.GAS_TITLE, spaced(name)):
            self._stated_kinds.append("gas")
        self._stated_commodities = other_commodities(header.pairs)
        titles = (cells[0] for row in header.preamble if len(cells := list(filter(None, row))) == 1)
        self._titled_flows = [title for title in titles if re.fullmatch(words.FLOW_TITLE, spaced(title))]
        self._stated_unit = next(iter(header.stated(Role.UNIT)), _unit_in_titles(header))
        self._labels: dict[str, int] = {}  # a row's labels, joined
        self._number_labels = Lookup.of_each(lambda text: self._labels.setdefault(text, len(self._labels)))
        self.unit_assumed = False
        self._channels: dict[int, list[int]] = {}  # by labels, for each header

    @property
    def in_watts(self) -> bool:
        """Whether any unit in sight is W or Wh, in which thousands are ordinary."""
        in_rows = [] if self._plan.unit is None else self._plan.header.samples[self._plan.unit].to_list()
        units = map(words.unit_in, [*self._headers, *in_rows, self._stated_unit, self._into.options.unit or ""])
        return any(unit and unit.watts == 1 for unit in units)

    def __call__(self, chunk: pl.DataFrame) -> Ints:
        """[K, R] for the plan's K columns of values, or [K, 1] where rows have no labels."""
        labels: Ints = np.zeros(1, np.int32)
        if columns := list(dict.fromkeys(self._plan.labels)):
            cells = (pl.col(str(column)).cast(pl.String).fill_null("") for column in columns)
            labels = self._number_labels(chunk.select(pl.concat_str(cells, separator=_JOINT)).to_series())
        texts = list(self._labels)
        limits.enforce(len(texts) * len(self._headers), 20 * limits.CHANNELS, "combinations of labels")
        table = np.zeros((len(self._headers), len(texts)), np.uint8)
        for number in distinct(labels).tolist():
            if number not in self._channels:
                by_column = dict(zip(columns, map(str.strip, texts[number].split(_JOINT)), strict=False))
                self._channels[number] = [self._channel(str(header), by_column) for header in self._headers]
            table[:, number] = self._channels[number]
        return table[self._header_of][:, labels]

    def _channel(self, header: str, labels: dict[int, str]) -> int:
        plan = self._plan
        commodities = [*(labels[column] for column in plan.commodities), *self._stated_commodities]
        if other := next(filter(words.is_other_commodity, commodities), None):
            return self._into.number_channel(Channel(other, Flow.OTHER))
        register, unit, *kinds = ("" if c is None else labels[c] for c in (plan.register, plan.unit, *plan.kinds))
        kinds = list(map(words.without_ratings, kinds))
        if not unit and not words.unit_in(header) and not any(map(words.unit_in_label, [register, *kinds])):
            unit = self._stated_unit
        kinds += self._stated_kinds
        if self._titled_flows and not any(map(words.flow_in, [header, register, *kinds])):
            kinds += self._titled_flows
        channel = channel_of(header, register, kinds, unit, plan.header.layout, self._into.options)
        number = self._into.number_channel(channel)
        if self._into.wanted[number] and not channel.unit_stated:
            self._refuse_possible_watts(labels)
            self.unit_assumed = True
        if register and self._into.wanted[number] and channel.flow == Flow.IMPORT and not self._into.options.registers:
            self._refuse_as_consumption(register)
        return number

    def _refuse_as_consumption(self, register: str) -> None:
        header, column = self._plan.header, self._plan.register
        beside = header.names + ([] if column is None else header.samples[column].unique().to_list())
        if hints.may_be_export(register, beside) or hints.doubt_about(register):
            raise InvalidInput(
                f"The register {register[:60]!r} may not be consumption. Name those to read with `registers`, "
                "and set `flow=export` if they are export."
            )

    def _refuse_possible_watts(self, labels: dict[int, str]) -> None:
        for column, label in labels.items():
            name = self._plan.header.names[column]
            if words.unit_in(words.without_ratings(label)) and not re.search("direction|flow|import", key(name)):
                raise InvalidInput(f"{label[:60]!r} in column {name!r} may mean watts or be a code. Set `unit`.")


def _unit_in_titles(header: Header) -> str:
    """If they agree on one. A title that gives it a factor stands for it whole, to be refused if that unit is used."""
    titles = {cell: words.unit_in_title(cell) for row in header.preamble for cell in row if len(cell) > 1}
    units = {title if words.is_scaled(title) else unit.name for title, unit in titles.items() if unit}
    return units.pop() if len(units) == 1 and not header.layout.unit else ""
