"""Lines under a table that say how to read it, once its rows have been read another way."""

import re
from collections.abc import Iterable

from app.errors import InvalidInput
from app.ingest import words
from app.ingest.spelling import spaced
from app.ingest.stated_clock import names_other_clock

_ABOUT_VALUES = r"^\W*(?:note\W+)?(?:(?:all )?(?:values|readings|figures|data) (?:are |is )?in|units?:) "


def refuse_other_unit(lines: Iterable[str]) -> None:
    """Where the values were taken for kWh, for want of a unit."""
    for line in lines:
        if re.search(_ABOUT_VALUES, spaced(line)) and words.unit_in(line) not in (None, words.UNITS["kWh"]):
            raise InvalidInput(f"{line[:60]!r} under the table may give its unit. Set `unit`.")


def refuse_other_clock(lines: Iterable[str], timezone: str, year: int) -> None:
    """Where the stamps were read on the fleet's clock, for want of a zone."""
    for line in lines:
        if names_other_clock(line, timezone, year):
            raise InvalidInput(f"{line[:60]!r} under the table may give its clock. Set `file_timezone`.")
