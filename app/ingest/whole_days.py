"""Stamps from 00:15 to a later 00:00 cover whole days if they are ends, and many portals do not say that they are."""

import numpy as np

from app.arrays import Ints
from app.days import Calendar
from app.errors import InvalidInput
from app.ingest.zones import Zone


class Extent:
    """A table's first two stamps and its last."""

    def __init__(self) -> None:
        self._stamps: list[int] = []

    def see(self, stamp: Ints) -> None:
        first, last = stamp.min(), stamp.max()
        seen = sorted({*self._stamps, *map(int, (first, stamp.min(where=stamp > first, initial=last), last))})
        self._stamps = seen[:2] + seen[2:][-1:]

    def refuse_if_like_ends(self, zones: list[Zone]) -> None:
        """Whose midnights may bound the days."""
        if len(self._stamps) < 3 or (step := self._stamps[1] - self._stamps[0]) > 3600:
            return
        for zone in zones:
            first, _, last = Calendar(zone.clock, 60).locate(np.array(self._stamps) + zone.ahead)[1]
            if first == step and not last:
                raise InvalidInput(
                    "The stamps run from one interval after midnight to a later midnight, as the ends of intervals do. "
                    "Set `stamps` to `end` or `start`."
                )
