"""What the headers say in a table with a meter in each column."""

import re

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.channels import refuse_doubtful_unit
from app.ingest.options import ReadOptions

_UNIT_SUFFIX = r"(?i)\s*(?:[(\[]\s*[kmg]?wh?\s*[)\]]|[ _](?:[kmg]wh?|wh))$"
_FLOW_SUFFIX = r"(?i)(?<=\w)[ _-]+[(\[]?(?:import|export|consumption|generation|production)[)\]]?$"
_CODE = r"(?i)[kmg]?wh?[-_]?\d+"  # an id like MW-002
_SURELY_A_UNIT = r"(?<![a-z])kW|(?<=[\W_])(?:Wh|kw)(?![A-Za-z])|(?i:[kmg]wh|[(\[]\s*[kmg]?wh?\s*[)\]])"
_INITIALS = r"(?<![A-Za-z])(?:[KMG]W|WH)(?![A-Za-z])"


def users_and_labels(names: list[str], options: ReadOptions) -> list[tuple[str, str]]:
    """A header like `Flat 7 export (Wh)` gives a user, and then a channel."""
    all_have_units = all(map(words.unit_in, names))
    return [_user_and_label(name, all_have_units, options) for name in names]


def _user_and_label(name: str, all_have_units: bool, options: ReadOptions) -> tuple[str, str]:
    user = re.sub(_FLOW_SUFFIX, "", re.sub(_UNIT_SUFFIX, "", name))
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
