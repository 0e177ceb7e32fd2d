"""Replies that carry arrays. They go straight through orjson or polars; their models only document them."""

from datetime import date, datetime
from typing import Any, Literal

import orjson
import polars as pl
from fastapi import Response
from pydantic import BaseModel, Field

from app.days import Calendar, Profiles, to_date
from app.db.tables import Fleet
from app.ingest.writers import write_table
from app.services.fields import Date, Request, Seed, Serial
from app.services.inputs import EmbeddingSource
from app.services.registry import Loaded
from app.services.selection import Selection

Format = Literal["json", "csv", "parquet"]
MEDIA_TYPES = {"csv": "text/csv", "nem12": "text/csv", "parquet": "application/vnd.apache.parquet"}
ALSO_AS_TABLES: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}


class Range(Request):
    start: Date | None = Field(None, examples=["2024-03-01"])
    end: Date | None = Field(None, examples=["2024-03-31"], description="Included.")


class ModelOptions(Range):
    model: Serial | None = Field(None, description="A version. By default the active one.")
    seed: Seed = 0


class DayReply(BaseModel):
    date: date
    start: datetime


class FleetFacts(BaseModel):
    timezone: str = Field(examples=["Europe/Madrid"])
    resolution_minutes: int = Field(examples=[60])
    data_revision: int


class ModelFacts(FleetFacts):
    model_version: int | None = Field(examples=[3])
    method: str = Field(examples=["context"], description="The recipe or the rule.")


class UserFacts(ModelFacts):
    user_id: str = Field(examples=["00123"])
    embedding: EmbeddingSource | None = Field(description="`prior` means that the user has no readings to go by.")


def facts_of(fleet: Fleet, **more: Any) -> dict[str, Any]:
    return more | {
        "timezone": fleet.timezone,
        "resolution_minutes": fleet.resolution_minutes,
        "data_revision": fleet.revision,
    }


def user_facts(selection: Selection, loaded: Loaded, sources: list[EmbeddingSource]) -> dict[str, Any]:
    who = {"user_id": selection.users[0].user_id, "embedding": sources[0]}
    return facts_of(selection.fleet, **who, model_version=loaded.version, method=loaded.recipe)


def dated(calendar: Calendar, days: Profiles) -> list[tuple[dict[str, Any], tuple[int, slice]]]:
    """For each day, the start of its object, and the index of its intervals in any [N, width]."""
    rows = zip(days.day.tolist(), calendar.starts(days.day).tolist(), calendar.lengths(days.day).tolist(), strict=True)
    return [
        ({"date": to_date(day), "start": calendar.local(start)}, (row, slice(length)))
        for row, (day, start, length) in enumerate(rows)
    ]


def as_json(document: Any, headers: dict[str, str] | None = None) -> Response:
    return Response(_dumped(document), headers=headers, media_type="application/json")


def written(part: Any) -> orjson.Fragment:
    """For a part that a document repeats."""
    return orjson.Fragment(_dumped(part))


def _dumped(document: Any) -> bytes:
    """NaN becomes null."""
    return orjson.dumps(document, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)


def as_table(frame: pl.DataFrame, format: Literal["csv", "parquet"], facts: dict[str, Any]) -> Response:
    return as_file(write_table(frame, format), format, facts)


def as_file(content: bytes, format: str, facts: dict[str, Any]) -> Response:
    return Response(content, headers=origin_headers(facts), media_type=MEDIA_TYPES[format])


def origin_headers(facts: dict[str, Any]) -> dict[str, str]:
    """A table has no room for what it was made from, so that goes in headers."""
    named = ("model_version", "method", "data_revision", "embedding")
    return {f"X-{name.replace('_', '-').title()}": str(facts[name]) for name in named if facts.get(name) is not None}
