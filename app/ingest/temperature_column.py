"""Which of a weather table's columns holds the air's temperature."""

import re

from app.errors import InvalidInput
from app.ingest.headers import Header
from app.ingest.spelling import key, spaced
from app.ingest.words import Role

_TEMPERATURE = r"celsius|\btemp(?:erat|\b)|°c|\bdeg ?c\b"
_OTHER_SCALE = r"fahrenheit|kelvin|\b[fk]\b|degf"
_NOT_THE_AIRS_MEAN = (
    r"\b(?:min|max|dew|feel|appar)|\b(?:low|high|wet|soil|ground|water|sea|indoor|inside|chill|quality|flag|code)\b"
)


def temperature_column(header: Header) -> int | None:
    """Of several, the one headed `celsius`, or else the only one that is no extreme, dew point or the like."""
    names = {column: spaced(name) for column, name in enumerate(header.names) if re.search(_TEMPERATURE, spaced(name))}
    if not names:
        return None
    plain = [column for column, name in names.items() if not re.search(_NOT_THE_AIRS_MEAN, name)] or list(names)
    in_celsius = [column for column in plain if not re.search(_OTHER_SCALE, names[column])]
    best = [column for column in in_celsius if key(names[column]) == "celsius"] or in_celsius
    if len(best) > 1:
        first, second = (header.names[column] for column in best[:2])
        raise InvalidInput(f"Both {first!r} and {second!r} may hold the temperature. Head the right one `celsius`.")
    if not best or (not re.search(r"celsius|c\b", names[best[0]]) and _states_other_scale(header)):
        raise InvalidInput("The temperature is in Fahrenheit or kelvin. Upload a table of `timestamp,celsius`.")
    return best[0]


def _states_other_scale(header: Header) -> bool:
    cells = [cell for column in header.columns(Role.UNIT) for cell in header.samples[column]]
    return any(re.search(_OTHER_SCALE, spaced(unit)) for unit in {*cells, *header.stated(Role.UNIT)})
