"""Columns whose headers have no role, but whose cells give each row's unit, flow or commodity."""

import re
from collections.abc import Callable, Iterable

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.headers import Header
from app.ingest.options import ReadOptions
from app.ingest.spelling import key, spaced

# A header must say no more than these, since a `Business unit` or a `Site description` is not about the readings.
_NEUTRAL = r"""(?:name|id|code|type|kind|label|desc(?:ription)?|of|the|de|di|nmi|meter(?:ing)?|data|read(?:ing)?|value
    |interval|energy|energie|usage|consumption|verbrauchs?|quantity|volume|measure(?:ment|d)?|mass|mess|meet|matt
    |mengen|mesure|medida|misura|miary|base|eng(?:ineering)?|power|\d)*"""
_OF_UNITS = r"unit[aes]?|unidade?|uom|einheit|eenheid|enhe[dt]|jednostka|measure(?:ment)?"
_OF_FLOWS = r"""\w*(?:suffix|stream|channel|kanal|canal|register|obis|flow|richt[ui]ng|dire[ck][tc]i|direz|sentido
    |retning|riktning|suunta)\w*|commodity|resource|parameter|measure(?:ment)?|description|sens|congen"""
_OF_COMMODITIES = r"""produ[ck]to?|produit|prodotto|commodity|fuel|utility|supply|resource|medium|sparte|fluide
    |energ(?:y|ie|ia)(?:source|carrier|art|trager|soort)?|carrier"""
_UNMISTAKABLE = r"[kM]?Wh|kW|(?i:[km]wh|kvar?h)"  # where `MW` or `Watt` might be a place or a person
_OF_SOMETHING_ELSE = r"rate|tariff|contract|limit"
_CODE = r"(?:\d-\d+:)?\d\.\d+\.\d"  # OBIS


def unit_column(header: Header, taken: set[int], value: int, options: ReadOptions) -> int | None:
    """Of several, the one after the column of the `value`."""
    spare = {
        column: name
        for column, name in enumerate(header.names)
        if column not in taken
        and _only(header, column, _is_unit)
        and (column == value + 1 or not (words.is_power(name) or re.search(_OF_SOMETHING_ELSE, spaced(name))))
        and not words.is_unrelated(name)
    }
    if headed := [column for column, name in spare.items() if _is_about(_OF_UNITS, name)]:
        return min(headed, key=lambda column: column != value + 1)
    for column, name in spare.items():
        odd = [cell for cell in header.samples[column] if re.fullmatch(_UNMISTAKABLE, cell) and key(cell) != "kwh"]
        if odd and not (options.unit or header.layout.unit or header.stated(words.Role.UNIT)):
            raise InvalidInput(
                f"The {odd[0]} in column {name!r} may be the readings' unit. Set `unit_column` or `unit`."
            )
    return None


def flow_columns(header: Header, taken: set[int]) -> list[int]:
    return [column for column in _headed(header, taken, _OF_FLOWS) if _only(header, column, _is_flow)]


def commodity_columns(header: Header, taken: set[int]) -> list[int]:
    """By their headers, since the first row of gas may come late. Among other letters than E, a G is a tariff."""
    cells = {column: header.samples[column].str for column in _headed(header, taken, _OF_COMMODITIES)}
    return [c for c, text in cells.items() if text.contains(r"^\p{L}").any() and not text.contains("^[A-DF]$").any()]


def other_commodities(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """In lines like `Product: Gas`."""
    return [value for name, value in pairs if _is_about(_OF_COMMODITIES, name) and words.is_other_commodity(value)]


def _headed(header: Header, taken: set[int], subject: str) -> list[int]:
    return [column for column, name in enumerate(header.names) if column not in taken and _is_about(subject, name)]


def _is_about(subject: str, name: str) -> bool:
    return bool(re.fullmatch(f"{_NEUTRAL}(?:{subject}){_NEUTRAL}", key(name[:60]), re.VERBOSE))


def _only(header: Header, column: int, test: Callable[[str], bool]) -> bool:
    cells = header.samples[column].to_list()
    return bool(cells) and all(map(test, set(cells)))


def _is_unit(text: str) -> bool:
    return len(key(text)) > 1 and not key(re.sub(r"\bkvar?h?\b", "", words.without_units(text)))


def _is_flow(text: str) -> bool:
    coded = re.fullmatch(rf"{_CODE}|[BEKQ]\d", text)
    return bool(words.flow_in(text) and (coded or words.is_measure(text)))
