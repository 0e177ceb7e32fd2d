"""What NEM12 and Green Button share: each says for itself what a table leaves to options.

An option with nothing to act on is only noted, since a program may send the same options with every file.
"""

from app.days import Quality
from app.errors import InvalidInput
from app.ingest.collector import Collector, Rules
from app.ingest.options import ReadOptions, listed
from app.ingest.records import Records

_FOR_TABLES = ("date_order", "numbering", "repeated_hour", "multipliers")
_COLUMNS = tuple(name for name in ReadOptions.model_fields if name.endswith(("_column", "_columns")))


class MarketRules(Rules):
    def check(self, records: Records, into: Collector) -> None:
        minutes = into.options.interval_minutes
        if minutes and len(others := records.only((records.span > 0) & (records.span != minutes * 60))):
            raise InvalidInput(
                f"Row {into.where(others.row[0])} has readings of {others.span[0] / 60:g} minutes, and "
                f"`interval_minutes` says {minutes}. Leave the option out: it does not choose the fleet's resolution."
            )


def note_idle_options(into: Collector, *others: str) -> None:
    if idle := [f"`{name}`" for name in (*others, *_FOR_TABLES, *_COLUMNS) if getattr(into.options, name)]:
        into.note(f"{into.convention.layout} has no use for {', '.join(idle)}, which changed nothing.")


def listed_qualities(options: ReadOptions) -> dict[str, Quality]:
    """By code, in capitals."""
    named = {Quality.ESTIMATED: options.estimated, Quality.MEASURED: options.measured}
    return {code.upper(): quality for quality, codes in named.items() for code in listed(codes)}
