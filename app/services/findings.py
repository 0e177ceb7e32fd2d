"""A stored representation as an analyst reads it, beside the labels, holidays and outages of the moment."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from app.arrays import Ints
from app.days import Calendar, Profiles, to_date, to_day
from app.db import tables
from app.errors import InvalidInput, NotFound
from app.explore import explanations, neighbours
from app.explore.conditions import LABEL
from app.explore.explanations import Explanation, Kind
from app.explore.representation import Representation
from app.services import labels, outages
from app.services.runtime import Transaction
from app.services.subjects import Subject


class Span(BaseModel):
    start: date
    end: date


class Finding(BaseModel):
    date: date
    rank: int = Field(description="1 for the most atypical day.")
    outlier_score: float = Field(description="The distance to the nearest day.")
    excess_kwh: float = Field(description="Measured less expected energy, over the measured slots.")
    labels: list[str]
    explanations: list[Explanation] = Field(description="What coincides with the day: leads, not proven causes.")
    event: Span | None = Field(description="The run of similar atypical days that it is part of.")


class Similar(Finding):
    distance: float


class Suggested(Similar):
    links: int = Field(description="Labelled days among its five neighbours, plus those that have it among theirs.")
    nearest: date = Field(description="The labelled day that `distance` is to.")


class Compared(Finding):
    times: list[str] = Field(examples=[["00:00", "01:00"]], description="The clock's slots.")
    kwh: list[float | None] = Field(description="For a fleet, the mean over the meters that reported.")
    expected_kwh: list[float] = Field(description="The median that the day's conditions predict for those meters.")


class Event(Span):
    dates: list[date]
    strength: float = Field(description="Its days' distances from the crowd, summed.")
    excess_kwh: float
    explanations: list[Kind] = Field(description="Those of any of its days.")
    labels: list[str]


@dataclass(frozen=True)
class Findings:
    found: Representation
    calendar: Calendar
    conditions: list[str]
    labelled: dict[str, Ints]
    cuts: list[outages.Cut]  # the fleet's, and the user's own

    @classmethod
    def of(cls, tx: Transaction, row: tables.Representation) -> Self:
        labelled = labels.applying_to(tx, Subject(row.fleet, row.user))
        cuts = outages.load(tx, row.fleet, [] if row.user_pk is None else [row.user_pk])
        return cls(Representation.from_bytes(row.arrays), row.fleet.calendar, row.summary["conditions"], labelled, cuts)

    @cached_property
    def labels(self) -> list[list[str]]:
        """Those of each day."""
        names: list[list[str]] = [[] for _ in self.found.days]
        for name, days in self.labelled.items():
            for row in np.flatnonzero(np.isin(self.found.days, days)):
                names[row].append(name)
        return names

    def atypical(self, limit: int, unexplained: bool) -> list[Finding]:
        rows = [
            row for row in self.found.rank.argsort() if not (unexplained and (self._reasons[row] or self.labels[row]))
        ]
        return [Finding(**self._about(row)) for row in rows[:limit]]

    def similar(self, when: date, limit: int) -> list[Similar]:
        nearest = neighbours.most_similar(self.found.z, self.found.row_of(to_day(when)), limit)
        return [Similar(**self._about(row), distance=distance) for row, distance in nearest]

    def compared(self, when: date) -> Compared:
        row, minutes = self.found.row_of(to_day(when)), range(0, 24 * 60, self.calendar.resolution_minutes)
        return Compared(
            **self._about(row),
            times=[f"{minute // 60:02}:{minute % 60:02}" for minute in minutes],
            kwh=[None if np.isnan(value) else value for value in self.found.kwh[row].tolist()],
            expected_kwh=self.found.expected[row].tolist(),
        )

    def suggested(self, label: str, limit: int) -> list[Suggested]:
        labelled = np.isin(self.found.days, self.labelled.get(label, []))
        if not labelled.any():
            known = ", ".join(sorted({repr(name) for names in self.labels for name in names})[:12])
            remedy = f"Choose one that it has, such as {known}, or label a day" if known else "Label at least one first"
            raise NotFound(f"No day of this representation has the label {label!r}. {remedy}.")
        if LABEL + label in self.conditions:
            raise InvalidInput(
                f"{label!r} is a condition here, so its days no longer lie together. Use a representation without it."
            )
        return [
            Suggested(**self._about(row), links=links, nearest=self._date(nearest), distance=distance)
            for row, links, nearest, distance in neighbours.suggestions(self.found.z, labelled)[:limit]
        ]

    def events(self, limit: int) -> list[Event]:
        return [
            Event(
                **vars(self._span(rows)),
                dates=[self._date(row) for row in rows],
                strength=strength,
                excess_kwh=self.found.excess_kwh[rows].sum(),
                explanations=sorted({reason.kind for row in rows for reason in self._reasons[row]}),
                labels=sorted({name for row in rows for name in self.labels[row]}),
            )
            for rows, strength in self._events[:limit]
        ]

    def table(self) -> pl.DataFrame:
        """Names are joined by a slash, which none of them may hold."""
        return pl.DataFrame(
            {
                "date": self.found.days.astype("M8[D]"),
                **{f"z{number}": values for number, values in enumerate(self.found.z.T, 1)},
                "outlier_score": self.found.outlier_score,
                "rank": self.found.rank,
                "labels": ["/".join(names) for names in self.labels],
                "explanations": ["/".join(reason.kind for reason in reasons) for reasons in self._reasons],
            }
        )

    @cached_property
    def _reasons(self) -> list[list[Explanation]]:
        calendar, days = self.calendar, self.found.days
        supplied = outages.supplied(calendar, self.cuts, Profiles.blank(np.zeros_like(days), days, calendar.width))
        minutes_out = (1 - supplied).sum(1, where=calendar.exists(days)) * calendar.resolution_minutes
        return explanations.explanations(self.found, calendar, minutes_out)

    @cached_property
    def _events(self) -> list[explanations.Event]:
        return explanations.events(self.found)

    @cached_property
    def _event_spans(self) -> dict[int, Span]:
        return {row: self._span(event.rows) for event in self._events for row in event.rows.tolist()}

    def _about(self, row: int) -> dict[str, Any]:
        return {
            "date": self._date(row),
            "rank": self.found.rank[row],
            "outlier_score": self.found.outlier_score[row],
            "excess_kwh": self.found.excess_kwh[row],
            "labels": self.labels[row],
            "explanations": self._reasons[row],
            "event": self._event_spans.get(row),
        }

    def _date(self, row: int) -> date:
        return to_date(self.found.days[row])

    def _span(self, rows: Ints) -> Span:
        return Span(start=self._date(rows[0]), end=self._date(rows[-1]))
