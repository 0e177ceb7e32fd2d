"""Stamps from 00:15 to a later 00:00 cover whole days if they are ends, and many portals do not say that they are."""

import numpy as np

from app.arrays import Ints
from app.days import Calendar
from app.errors import InvalidInput
from app.ingest import stamps
from app.ingest.plans import Plan
from app.ingest.zones import Zone


class Extent:
    """A table's first two stamps and its last."""

    def __init__(self) -> None:
        self._stamps: list[int] = []

    def see(self, stamp: Ints) -> None:
        first, last = stamp.min(), stamp.max()
        seen = sorted({*self._stamps, *map(int, (first, stamp.min(where=stamp > first, initial=last), last))})
        self._stamps = seen[:2] + seen[2:][-1:]

    def refuse_if_like_ends(self, plan: Plan, timezone: str) -> None:
        """The days may be the fleet's or the file's. Whole days of UTC begin at 01:00 in Madrid, and are no sign."""
        if len(self._stamps) < 3 or (step := self._stamps[1] - self._stamps[0]) > 3600:
            return
        written = self._times_of_day(_written_zone(plan) or Zone(timezone))
        if written[0] and (step, 0) in (written, self._times_of_day(Zone(timezone))):
            raise InvalidInput(
                "The stamps run from one interval after midnight to a later midnight, as the ends of intervals do. "
                "Set `stamps` to `end` or `start`."
            )

    def _times_of_day(self, zone: Zone) -> tuple[int, int]:
        """In seconds, of the first stamp and the last."""
        first, _, last = Calendar(zone.clock, 60).locate(np.array(self._stamps) + zone.ahead)[1].tolist()
        return first, last


def _written_zone(plan: Plan) -> Zone | None:
    parsed = stamps.parse(plan.header.samples[plan.timing.stamp[-1]].head(1), "dmy")
    return Zone("UTC", int(parsed["offset"][0])) if parsed["zoned"].any() else plan.timing.timezone
