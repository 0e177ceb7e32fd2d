"""A table with a meter in each column: which columns are meters, and what their headers say."""

import re

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.channels import refuse_doubtful_unit
from app.ingest.headers import Header
from app.ingest.options import ReadOptions
from app.ingest.spelling import key, spaced
from app.ingest.words import Role

_UNIT_SUFFIX = r"(?i)\s*(?:[(\[]\s*[kmg]?wh?\s*[)\]]|[ _](?:[kmg]wh?|wh))$"
_FLOW_SUFFIX = r"(?i)(?<=\w)[ _-]+[(\[]?(?:import|export|consumption|generation|production)[)\]]?$"
_CODE = r"(?i)[kmg]?wh?[-_]?\d+"  # an id like MW-002
_SURELY_A_UNIT = r"(?<![a-z])kW|(?<=[\W_])(?:Wh|kw)(?![A-Za-z])|(?i:[kmg]wh|[(\[]\s*[kmg]?wh?\s*[)\]])"
_INITIALS = r"(?<![A-Za-z])(?:[KMG]W|WH)(?![A-Za-z])"
# Words for other quantities that are also in the names of people, firms and streets.
_ALSO_IN_NAMES = r"""\b(?:water|price|cost|carbon|capacity
    |(?:ga[sz]|max|maximum|charge|factor|current|volt|amp|va|[mg]j|temp(?!$))s?\b)"""
_QUALIFIERS = r"""\b(?:meter|main|site|\w*spot|market|wholesale|actual|unit|standing|ahead|intensity|emissions?
    |natural|cold|out(?:side|door)|in(?:side|door)|flow|phase|l\d|pf|eur|gbp|usd|aud|chf|ct|kg|deg|[a-z]|\d+)\b"""


def possible_meters(names: list[str], meters: list[str]) -> list[str]:
    """Of the headers that have a word for another quantity, beside those of the plain `meters`."""
    users = {key(_without_suffixes(meter)) for meter in meters} if names else set()
    return [name for name in names if _may_be_meter(name, users)]


def _may_be_meter(name: str, users: set[str]) -> bool:
    """`Water Lane 3` may be, and `Flat 1 gas` beside `Flat 1` is not."""
    rest = re.sub(_ALSO_IN_NAMES, " ", spaced(name), flags=re.VERBOSE)
    if words.is_unrelated(rest) or words.flow_in(rest) == words.Flow.OTHER:
        return False
    if key(words.without_units(name)) == "max":
        return True
    if words.is_measure(re.sub(_QUALIFIERS, " ", rest, flags=re.VERBOSE) + " energy"):
        return False
    return key(words.without_units(rest)) not in users


def misnamed(header: Header, stamps: list[int]) -> list[str]:
    """Headers like `Service` or `Source`, over fractions that vary as readings do."""
    named = {column for role in Role for column in header.columns(role)} - {*stamps, *header.columns(Role.STAMP)}
    cells = {header.names[column]: header.samples[column] for column in sorted(named)}
    return [name for name, each in cells.items() if each.unique().str.contains(r"^-?\d+[.,]\d*[1-9]\d*$").sum() > 1]


def refuse_to_drop(names: list[str]) -> None:
    if names:
        raise InvalidInput(
            f"{', '.join(repr(name[:40]) for name in names[:12])} may be a meter's name, or say what else the column "
            "holds. Name each such column in `meter_columns` or in `ignore_columns`."
        )


def users_and_labels(names: list[str], options: ReadOptions) -> list[tuple[str, str]]:
    """A header like `Flat 7 export (Wh)` gives a user, and then a channel."""
    all_have_units = all(map(words.unit_in, names))
    return [_user_and_label(name, all_have_units, options) for name in names]


def _without_suffixes(name: str) -> str:
    return re.sub(_FLOW_SUFFIX, "", re.sub(_UNIT_SUFFIX, "", name))


def _user_and_label(name: str, all_have_units: bool, options: ReadOptions) -> tuple[str, str]:
    user = _without_suffixes(name)
    label, unit = name[len(user) :].strip(" _-"), words.unit_in(user)
    # A W on its own may be part of an address.
    if words.unit_in(label) or not unit or unit.name == "W" or re.fullmatch(_CODE, user):
        return user, label
    if not re.search(_SURELY_A_UNIT, user):
        if not all_have_units:  # `MW Motors` beside `Bakery` is a name
            return user, label
        refuse_initials(name, options)
    refuse_doubtful_unit(name, options)
    return user, f"{label} {unit.name}".strip()


def refuse_initials(name: str, options: ReadOptions) -> None:
    """As in `MW Motors` or `WH Smith`, where the header has no other unit."""
    settled = options.unit or re.search(_UNIT_SUFFIX, name) or re.search(_SURELY_A_UNIT, name)
    if not settled and (initials := re.search(_INITIALS, name)):
        raise InvalidInput(f"The {initials[0]} in {name!r} may be a unit or part of a name. Set `unit`.")
