"""A start or an end beside a plain stamp: one is the reading's time, and the other a contract's or the export's."""

import numpy as np

from app.arrays import Ints
from app.errors import InvalidInput
from app.ingest import stamps
from app.ingest.headers import Header
from app.ingest.spelling import key

_GRID_SECONDS = 300


def bounds_are_the_readings(header: Header, start: list[int], end: list[int], plain: list[int]) -> bool:
    """Each stamp is given as its columns. Only one of `start` and `end` may be empty."""
    bound = start or end
    if _steps(header, bound) != _steps(header, plain):
        return _steps(header, bound)
    name = header.names[bound[0]]
    adjoins = _within_an_hour(header, bound, plain) or (start and end and _within_an_hour(header, start, end))
    if key(name).startswith("valid") and not adjoins:
        raise InvalidInput(
            f"Both {name!r} and {header.names[plain[0]]!r} may give the readings' times. Set `timestamp_column`."
        )
    return True


def _steps(header: Header, stamp: list[int]) -> bool:
    """Whether its first cells advance as readings do."""
    seconds = np.unique(walls(header, stamp[-1]))
    return bool(len(seconds) > 2 and not (seconds % _GRID_SECONDS).any() and np.median(np.diff(seconds)) <= 3600)


def _within_an_hour(header: Header, one: list[int], other: list[int]) -> bool:
    first, second = (sum(int(walls(header, column)[:1].sum()) for column in stamp) for stamp in (one, other))
    return abs(first - second) <= 3600


def walls(header: Header, column: int) -> Ints:
    """In whichever order of day and month reads more of them."""
    readings = (stamps.parse(stamps.range_side(header.samples[column], 0), order) for order in ("dmy", "mdy"))
    return max((parsed["wall"][parsed["dated"] | parsed["timed"]] for parsed in readings), key=len)
