"""Finds a table's header among its titles, and says which column plays which role."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import polars as pl

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.layouts import Layout, layout_of
from app.ingest.options import ReadOptions, listed
from app.ingest.spelling import key, spaced
from app.ingest.tables import HEAD_ROWS, Table
from app.ingest.words import Role
from app.ingest.zones import zone_of_row

DATE = re.compile(
    r"^(?!1899|1900).{0,99}?\b(?:\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2}|\d{4}[-/.]\d\d?[-/.]\d|[A-Za-z]{3,9} \d\d?, \d{4})"
)


class NoHeader(InvalidInput):
    """Not a table of readings. In an archive or a workbook, that is no fault."""


@dataclass
class Header:
    row: int  # index into the table's head
    names: list[str]
    samples: list[pl.Series]  # each column's first cells that are not empty
    preamble: list[list[str]]
    layout: Layout
    units: list[str]  # the row under the names, if it is one of units
    meters: frozenset[int] = frozenset()  # by the uploader's word, so their names mean nothing

    def column(self, name: str, option: str) -> int:
        for same in (lambda other: other == name, lambda other: key(other) == key(name)):
            if found := [index for index, other in enumerate(self.names) if same(other)]:
                return found[0]
        raise InvalidInput(f"`{option}` names {name!r}, but the columns are {self.listing()}.")

    @cached_property
    def _roles(self) -> list[dict[Role, int]]:
        stated = (self.layout.roles.get(key(name)) for name in self.names)
        roles = [{role: -1} if role else words.roles_of(name) for role, name in zip(stated, self.names, strict=True)]
        return [{} if column in self.meters else fits for column, fits in enumerate(roles)]

    def columns(self, role: Role) -> list[int]:
        """The best fit first."""
        return [column for _, column in sorted((fits[role], c) for c, fits in enumerate(self._roles) if role in fits)]

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Names and values in the lines above the header, side by side or one over the other."""
        pairs: list[tuple[str, str]] = []
        for row, below in zip(self.preamble, [*self.preamble[1:], []], strict=False):
            pairs += zip(row[:30], below, strict=False) if sum(map(bool, row)) > 4 else pairs_in(row)
        return pairs

    def stated(self, role: Role) -> list[str]:
        """What the lines above the header give for a role."""
        by_rank = defaultdict(list)
        for name, value in self.pairs:
            if (
                re.search(r"\d" if role == Role.USER else r"\w", value)
                and (rank := words.roles_of(name).get(role)) is not None
            ):
                by_rank[key(name) == "user", rank].append(value)  # that may be whoever made the export
        return [value for rank in sorted(by_rank) for value in by_rank[rank]]

    def title(self, column: int) -> str:
        """A column's name, with what a row of units says under it."""
        return " ".join(filter(None, [self.names[column], *self.units[column : column + 1]]))

    def zone_column(self) -> int | None:
        """A plain `zone` or `offset` may be the grid's or the meter's, so its cells must speak of time."""

        def speaks_of_time(cells: pl.Series) -> bool:
            return any(re.search("[A-Za-z:]", cell) and zone_of_row(cell, "UTC") for cell in cells.unique())

        plain = (column for column, name in enumerate(self.names) if key(name) in ("zone", "offset"))
        return next(chain(self.columns(Role.ZONE), (c for c in plain if speaks_of_time(self.samples[c]))), None)

    def remarks(self, pattern: str) -> list[str]:
        """The cells above the header that have these words."""
        return [cell for row in self.preamble for cell in row if cell and re.search(pattern, spaced(cell))]

    def listing(self) -> str:
        names = [repr(name[:40]) for name in self.names if name]
        return ", ".join(names[:12]) + ", …" * (len(names) > 12)


def pairs_in(row: list[str]) -> list[tuple[str, str]]:
    """Names and values, as in `Account number,123` or `Unit: Wh`."""
    cells = list(filter(None, row))
    within = [(name, value.strip()) for name, _, value in (cell.partition(":") for cell in cells)]
    return [*zip(cells[::2], cells[1::2], strict=False), *within]


def as_told(header: Header, options: ReadOptions) -> Header:
    """With its `meter_columns` marked, and its `ignore_columns` as if empty."""
    names, samples = list(header.names), list(header.samples)
    for name in listed(options.ignore_columns):
        column = header.column(name, "ignore_columns")
        names[column], samples[column] = "", samples[column].clear()
    meters = frozenset(header.column(name, "meter_columns") for name in listed(options.meter_columns))
    return replace(header, names=names, samples=samples, meters=meters)


def find_header(table: Table, stamp_names: list[str]) -> Header:
    head = table.head
    row = 0 if table.exact and head else _header_row(head, {key(name) for name in stamp_names})
    if row is None:
        raise NoHeader(
            f"No header was found in the first {HEAD_ROWS} rows. Upload a table with columns like "
            "`user_id,timestamp,kwh`, or name your own with `timestamp_column`."
        )
    names, body, units = head[row], head[row + 1 :], []
    if body and not table.exact and _is_unit_row(body[0]):
        units = body.pop(0) + [""] * len(names)
        names = [
            f"{name} {unit}" if words.unit_in(unit) or words.flow_in(unit) else name
            for name, unit in zip(names, units, strict=False)
        ]
        layout, row = layout_of(head[row]), row + 1
    else:
        layout = layout_of(names)
    body = [cells for cells in body if re.search(r"\d", "".join(cells)) and cells != names]
    samples = [[cells[i] for cells in body if i < len(cells) and cells[i]] for i in range(len(names))]
    return Header(row, names, [pl.Series(cells, dtype=pl.String) for cells in samples], head[:row], layout, units)


def _header_row(head: list[list[str]], named: set[str]) -> int | None:
    """Of the rows that name a stamp, the one with the most dates under it. A preamble may name dates too."""
    dated = [any(map(DATE.match, cells)) for cells in head]
    counts: dict[int, int] = {}
    columns: list[int] = []
    for index, cells in enumerate(head):
        found = [] if dated[index] or sum(map(bool, cells)) < 2 else _stamp_columns(cells, named)
        if found and not (counts and cells == head[max(counts)]):
            counts[index], columns = 0, found
        elif counts:
            counts[max(counts)] += any(re.search(r"\d", cells[column]) for column in columns if column < len(cells))
    if counts:
        return max(reversed(counts), key=counts.__getitem__)
    filled = [index for index, cells in enumerate(head) if any(map(key, cells))]
    for place, index in enumerate(filled[:-1]):  # unknown names, above the first dates
        if not dated[index] and any(head[index][1:]) and all(dated[below] for below in filled[place + 1 : place + 3]):
            return index
    return None


def _stamp_columns(cells: list[str], named: set[str]) -> list[int]:
    wordy = ((index, cell) for index, cell in enumerate(cells) if cell and not cell[0].isdigit())
    return [index for index, cell in wordy if key(cell) in named or words.STAMP_ROLES & words.roles_of(cell).keys()]


def _is_unit_row(cells: list[str]) -> bool:
    """A row like `,,kWh` or `-,[UTC],[Wh]` under the names."""
    return not re.search(r"\d\d", " ".join(cells)) and any(
        key(cell) in ("utc", "gmt", "lst") or (words.unit_in(cell) and not key(words.without_units(cell)))
        for cell in cells
    )
