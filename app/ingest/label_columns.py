"""Columns whose headers are not known, but whose cells plainly give each row's unit or flow."""

import re
from collections.abc import Callable

from app.ingest import words
from app.ingest.headers import Header
from app.ingest.spelling import key, spaced

_OF_UNITS = r"unit|unid|uom|einheit|eenheid|enhe[dt]|jednost|measure"
_UNMISTAKABLE = r"[kM]?Wh|kW|(?i:[km]wh)"  # where `MW` or `Watt` might be a place or a person
_OF_SOMETHING_ELSE = r"rate|tariff|contract|limit"
# Under any header, `Production` might be a department and `B1` a building.
_OF_FLOWS = r"""suffix|stream|channel|kanal|canal|register|obis|commodity|resource|parameter|measure
    |description|flow|richt[ui]ng|dire[ckz]|\bsens\b|sentido|retning|riktning|suunta|con\W?gen\b"""
_CODE = r"(?:\d-\d+:)?\d\.\d+\.\d"  # OBIS


def unit_column(header: Header, taken: set[int], value: int) -> int | None:
    """Of several, the one after the column of the `value`."""
    found = [
        column
        for column, name in enumerate(header.names)
        if column not in taken
        and _only(header, column, _is_unit if re.search(_OF_UNITS, spaced(name)) else _is_surely_a_unit)
        and (column == value + 1 or not (words.is_power(name) or re.search(_OF_SOMETHING_ELSE, spaced(name))))
        and not words.is_unrelated(name)
    ]
    return min(found, key=lambda column: column != value + 1, default=None)


def flow_columns(header: Header, taken: set[int]) -> list[int]:
    headed = (c for c, name in enumerate(header.names) if re.search(_OF_FLOWS, spaced(name), re.VERBOSE))
    return [column for column in headed if column not in taken and _only(header, column, _is_flow)]


def _only(header: Header, column: int, test: Callable[[str], bool]) -> bool:
    cells = header.samples[column].to_list()
    return bool(cells) and all(map(test, set(cells)))


def _is_unit(text: str) -> bool:
    return len(key(text)) > 1 and not key(re.sub(r"\bkvar?h?\b", "", words.without_units(text)))


def _is_surely_a_unit(text: str) -> bool:
    return bool(re.fullmatch(_UNMISTAKABLE, text))


def _is_flow(text: str) -> bool:
    coded = re.fullmatch(rf"{_CODE}|[BEKQ]\d", text)
    return bool(words.flow_in(text) and (coded or words.is_measure(text)))
