"""A table is read by one heading, so a second one among its rows may say nothing new about the readings."""

import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from app.errors import InvalidInput
from app.ingest import hints, words
from app.ingest.headers import DATE, Header, pairs_in
from app.ingest.label_columns import other_commodities
from app.ingest.options import ReadOptions
from app.ingest.plans import Plan
from app.ingest.spelling import key, spaced
from app.ingest.tables import ROW
from app.ingest.words import Flow, Role

type Claim = tuple[str, str]  # what is spoken of, and what is said of it

_REMEDY = "Upload each part as a file of its own"
# Too vague to head a column of ids.
_METER = r"(?:zae?hler|compteur|contador|contatore|maler|matare|mittari|flat|apartment)(?:n[or]|nummer)?"
_NUMBERED = r"(?:.*\bfor )?(\D+?)[ #=]+(\w*\d[\w-]*)(?: ?[-(].*)?"  # as in `Usage for meter 2`
_DEFAULTS = {"flow": Flow.IMPORT.value, "unit": "kwh", "multiplier": "1"}


def refuse_readings_above(header: Header) -> None:
    """The header is the one with the most rows, so a shorter table before it would pass for titles."""
    minutes = list(map(_time_of_reading, header.preamble))
    steps = [None if first is None or second is None else second - first for first, second in pairwise(minutes)]
    for row, (step, following) in enumerate(pairwise(steps), 1):
        if step and step == following and abs(step) <= 60:
            raise InvalidInput(
                f"Row {row} holds a reading, but another table begins at row {header.row + 1}. {_REMEDY}."
            )


def _time_of_reading(cells: list[str]) -> int | None:
    time = re.search(r"(\d\d?):(\d\d)", " ".join(cells))
    return int(time[1]) * 60 + int(time[2]) if time and any(map(DATE.match, cells)) and _has_figure(cells) else None


def _has_figure(cells: list[str]) -> bool:
    return any(re.fullmatch(r"-?\d[\d.,]*", cell) for cell in cells)


class Sections:
    """Compares what lines between the readings claim with what the table's own heading does."""

    def __init__(self, plan: Plan, options: ReadOptions) -> None:
        self._plan, header = plan, plan.header
        self._heading = [set(row) for row in (*header.preamble, header.names)]
        labels = [*dict.fromkeys(values.label for values in plan.values), options.unit or ""]
        self._known = {claim for row in (*header.preamble, labels) for claim in _claims(row)}
        self._known |= {("meter", key(user)) for user in (*header.stated(Role.USER), plan.user_id or "")}
        spoken = {subject for subject, _ in self._known}
        self._known |= {claim for claim in _DEFAULTS.items() if claim[0] not in spoken}
        flow_in_rows = any(words.flow_in(cell) for c in plan.labels for cell in header.samples[c].unique())
        settled = {
            "meter": plan.user is not None,
            "flow": flow_in_rows,
            "unit": plan.unit is not None,
            "multiplier": options.multipliers == "ignore",
        }
        self._settled = {subject for subject, is_settled in settled.items() if is_settled}
        self._second: tuple[int, str] | None = None  # a heading's row and text

    def see(self, lines: pl.DataFrame) -> None:
        """Rows without a stamp, as text."""
        text = pl.concat_str(pl.exclude(ROW), separator=" ", ignore_nulls=True)
        if "meter" in self._settled:  # each of a great many may have its title
            text = text.str.replace_all(r"\d+", "0")
        for line in lines.filter(text.is_first_distinct()).iter_rows(named=True):
            if self._second:
                return
            row, cells = line.pop(ROW), {int(column): cell for column, cell in line.items() if cell}
            if self._renames_columns(cells) or self._says_more(list(cells.values())):
                self._second = row, ", ".join(cells.values())

    def refuse_if_begun(self, before: int) -> None:
        """With no reading under it, a heading is only a footnote."""
        if self._second and self._second[0] < before:
            raise InvalidInput(
                f"Row {self._second[0]}: {self._second[1][:60]!r} seems to begin readings of another meter or kind. "
                f"{_REMEDY}, or remove that row if they are the same."
            )

    def _says_more(self, cells: list[str]) -> bool:
        if len(cells) > 1 and any(row.issuperset(cells) for row in self._heading):  # of which only some cells are read
            return False
        return any(claim[0] not in self._settled and claim not in self._known for claim in _claims(cells))

    def _renames_columns(self, cells: dict[int, str]) -> bool:
        """A header that comes again may have its meters or flows in another order."""
        plan, names = self._plan, self._plan.header.names
        if key(cells.get(stamp := plan.timing.stamp[0], "")) != key(names[stamp]):
            return False
        return any(
            plan.is_wide or _flow(cell) != _flow(names[values.column])
            for values in plan.values
            if (cell := cells.get(values.column)) and not key(names[values.column]).startswith(key(cell))
        )


def _claims(cells: list[str]) -> Iterator[Claim]:
    numbered = (re.fullmatch(_NUMBERED, cell[:100]) for cell in cells)
    titles = [] if _has_figure(cells) else list(filter(None, cells))  # `Export,12.5` is a total
    if other_commodities(pairs_in(cells)):
        yield "flow", Flow.OTHER
    for name, value in [*pairs_in(cells), *((found[1], found[2]) for found in numbered if found)]:
        roles = words.roles_of(name)
        if (Role.USER in roles or re.fullmatch(_METER, key(name))) and key(value):
            yield "meter", key(re.sub(r"(?i)\W+(?:cont|page).*", "", value))
        elif Role.MULTIPLIER in roles and key(value):
            yield "multiplier", re.sub(r"[.,]0+$", "", value)
        elif Role.REGISTER in roles and key(value) and not (words.flow_in(value) or words.is_tariff(value)):
            yield "flow", key(value)  # whichever that register's is
        elif roles.keys() & {Role.KIND, Role.REGISTER, Role.UNIT}:
            titles.append(value)
    for title in filter(_is_about_readings, titles):
        if words.flow_in(title) or hints.says_export(title):
            yield "flow", _flow(title)
        if unit := words.unit_in_title(title):
            yield "unit", unit.name.lower()


def _is_about_readings(title: str) -> bool:
    """As `Export` and `Gas usage` are, and `Exported by Ann` is not."""
    plain = re.sub(r"\b(?:data|readings|channel|register|meter|feed)\b", "", spaced(title))
    worded = re.search(f"{words.GAS_TITLE}|{words.ABOUT_VALUES}|^[be]\\d$", spaced(title))
    return bool(worded or words.is_measure(plain) or hints.says_export(plain))


def _flow(text: str) -> Flow:
    return words.flow_in(text) or (Flow.EXPORT if hints.says_export(text) else Flow.IMPORT)
