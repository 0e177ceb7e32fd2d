"""The time zones that files name, and how a column of them is read."""

import re
from typing import NamedTuple

from app.days import zone_named
from app.errors import InvalidInput

HOURS_BY_NAME = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "aest": 10, "aedt": 11}
HOURS_BY_NAME |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ALSO_SAID_IN_SUMMER = {"cet", "eet", "est", "cst", "mst", "pst"}
_OFFSET = r"(?:utc|gmt)? ?([+-]?) ?(?!\d{3}$)(0?\d|1[0-4])(?:\.0|:?(00|30|45)(?::00)?)?"  # -300 may be minutes


class Zone(NamedTuple):
    """A place's clock, or UTC's put forward."""

    clock: str
    ahead: int = 0  # seconds
    loose: bool = False  # named like `CET`, which some files keep all year and others say for the local clock

    def __str__(self) -> str:
        hours, minutes = divmod(abs(self.ahead) // 60, 60)
        return f"UTC{'-' if self.ahead < 0 else '+'}{hours:02}:{minutes:02}" if self.ahead else self.clock


def zone_of_row(cell: str, usual: str) -> Zone | None:
    """`Europe/Madrid`, `CEST`, `+02:00` or `UTC+2`; None for what cannot be trusted to mean one thing."""
    text = cell.lower()
    if text in ("", "local", "local time"):
        return Zone(usual)
    if text in HOURS_BY_NAME:
        return Zone("UTC", HOURS_BY_NAME[text] * 3600, loose=text in _ALSO_SAID_IN_SUMMER)
    if found := re.fullmatch(_OFFSET, text):
        return Zone("UTC", (int(found[2]) * 3600 + int(found[3] or 0) * 60) * (-1 if found[1] == "-" else 1))
    try:
        return Zone(zone_named(cell).key)
    except InvalidInput:
        return None
