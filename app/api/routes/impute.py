from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from fastapi import Body, Query, Response
from pydantic import BaseModel, Field

from app.api import replies
from app.api.guard import Caller, guarded_router, policy
from app.errors import InvalidInput
from app.ingest.nem12.writer import write_nem12
from app.services import frames, imputation, readings, totals, users
from app.services.fields import Levels, Name, Request
from app.services.imputation import Filled
from app.services.runtime import Transaction
from app.services.selection import Selection, check_size, groups_of
from app.services.totals import RegisterTotal

router = guarded_router("Imputation")
_OPTIONS: dict[str, Any] = {"responses": replies.ALSO_AS_TABLES, "openapi_extra": policy("read", "model")}
_LEAST_KNOWN_FIRST = "prior", "on_the_spot", "trained"  # one header stands for several users


class ImputeOptions(replies.ModelOptions):
    format: Literal[replies.Format, "nem12"] = "json"
    method: imputation.Method = "model"
    quantiles: Levels = imputation.DEFAULT_LEVELS
    samples: int = Field(0, ge=0, le=1000)
    total_quantiles: bool = Field(False, description="Give the quantiles of each gap's total and of the range's.")


class Extras(Request):
    days: readings.Days = Field(default_factory=list, description="Used as if they were stored, and then forgotten.")
    totals: list[RegisterTotal] = Field(
        default_factory=list, max_length=4000, examples=[[{"start": "2024-03-01", "end": "2024-03-31", "kwh": 312.4}]]
    )


class Users(Request):
    user_ids: list[Name] = Field(min_length=1, max_length=1000, description="All of one fleet.")


class FilledDay(replies.DayReply):
    kwh: list[float | None] = Field(examples=[[0.21, 0.34]], description="A fill is a mean. Null outside active dates.")
    imputed: list[bool] = Field(examples=[[False, True]])
    quantiles: dict[str, list[float | None]] = Field(examples=[{"0.05": [0.21, 0.12], "0.95": [0.21, 0.9]}])
    samples: list[list[float | None]] | None = None


class Energy(BaseModel):
    kwh: float
    quantiles: dict[str, float] | None = None


class Gap(Energy):
    start: datetime
    end: datetime
    intervals: int


class RangeTotal(Energy):
    measured_kwh: float
    imputed_kwh: float


class Imputation(replies.UserFacts):
    days: list[FilledDay]
    gaps: list[Gap]
    total: RangeTotal


class Imputations(BaseModel):
    users: list[Imputation]


Options = Annotated[ImputeOptions, Query()]


@router.get("/impute/{user_id}", response_model=Imputation, **_OPTIONS)
def impute(caller: Caller, user_id: Name, options: Options) -> Response:
    """The range with its gaps filled. By default it is the user's stored days, at most the last 366."""
    return impute_with_extras(caller, user_id, options, Extras())


@router.post("/impute/{user_id}", response_model=Imputation, **_OPTIONS)
def impute_with_extras(
    caller: Caller, user_id: Name, options: Options, extras: Annotated[Extras, Body(default_factory=Extras)]
) -> Response:
    """The same, with unsaved days, and with totals from register reads that the fill and every sample meet."""
    with caller.reading() as tx:
        selection = Selection.load(tx, [users.find(tx, user_id)])
        if extras.days:
            unsaved = readings.parse_days(selection.fleet.calendar, 0, extras.days)
            selection = selection.replacing(selection.stored.pick(unsaved.user, unsaved.day).overlaid(unsaved))
        filled, facts = _fill(tx, selection, options, extras.totals)
    if options.format == "json":
        return replies.as_json(_document(selection, 0, filled, options, facts))
    facts["embedding"] = next(iter(filled.sources), None)
    if options.format == "nem12":
        return replies.as_file(write_nem12(user_id, selection.fleet.calendar, filled.days), "nem12", facts)
    return replies.as_table(
        frames.imputed(selection, filled, options.quantiles, options.samples), options.format, facts
    )


@router.post("/impute", response_model=Imputations, **_OPTIONS)
def impute_several(caller: Caller, options: Options, request: Users) -> Response:
    """What `GET /impute/{user_id}` gives for each of these users, in one call."""
    if options.format == "nem12":
        raise InvalidInput("NEM12 is written for one user at a time. Use GET /impute/{user_id} for each.")
    with caller.reading() as tx:
        found = users.find_many(tx, request.user_ids)
        if len({user.fleet_pk for user in found}) > 1:
            raise InvalidInput("These users belong to several fleets. Ask for one fleet's at a time.")
        documents, tables, sources, values = [], [], [], 0
        for selection in groups_of(tx, found):
            filled, facts = _fill(tx, selection, options, [])
            sources += filled.sources
            check_size(values := values + filled.quantiles.size + filled.days.kwh.size * (1 + options.samples))
            if options.format == "json":
                own = (filled.only(filled.days.user == user) for user in range(len(selection.users)))
                documents += [_document(selection, user, days, options, facts) for user, days in enumerate(own)]
            else:
                tables.append(frames.imputed(selection, filled, options.quantiles, options.samples))
    facts["embedding"] = next((source for source in _LEAST_KNOWN_FIRST if source in sources), None)
    if options.format == "json":
        return replies.as_json({"users": documents}, replies.origin_headers(facts))
    return replies.as_table(pl.concat(tables), options.format, facts)


def _fill(
    tx: Transaction, selection: Selection, options: ImputeOptions, known: list[RegisterTotal]
) -> tuple[Filled, dict[str, Any]]:
    filler = imputation.choose(tx, selection.fleet, options.method, options.model)
    asked, levels = selection.in_range(options.start, options.end), options.quantiles
    check_size(asked.kwh.size * options.samples)
    paths = max(options.samples, totals.PATHS if known or options.total_quantiles else 0)
    facts = replies.facts_of(selection.fleet, model_version=filler.version, method=filler.name)
    if not known:
        return imputation.fill(tx, selection, asked, filler, levels, paths, options.seed), facts
    spans = totals.spans_of(selection.fleet.calendar, known)
    wide = totals.widened(selection, asked, spans)
    filled = imputation.fill(tx, totals.without_markers(selection), wide, filler, levels, paths, options.seed)
    met = totals.meet(selection, filled, known, spans, levels)
    return met.only((asked.day[0] <= wide.day) & (wide.day <= asked.day[-1])), facts


def _document(
    selection: Selection, user: int, filled: Filled, options: ImputeOptions, facts: dict[str, Any]
) -> dict[str, Any]:
    calendar, imputed, samples = selection.fleet.calendar, filled.imputed, filled.samples(options.samples)
    quantiles = totals.by_level(options.quantiles, filled.quantiles)
    days = []
    for (day, at), has_gap in zip(replies.dated(calendar, filled.days), np.any(imputed, axis=1), strict=True):
        # On a day with no gap every series is the readings, and writing out numbers is most of a reply's cost.
        same = None if has_gap else replies.written(filled.days.kwh[at])
        day["kwh"], day["imputed"] = same or filled.days.kwh[at], imputed[at]
        day["quantiles"] = {level: same or values[at] for level, values in quantiles.items()}
        days.append(day | {"samples": [same or sample[at] for sample in samples]} if options.samples else day)
    who = {"user_id": selection.users[user].user_id, "embedding": filled.sources[user] if filled.sources else None}
    return who | facts | {"days": days} | totals.report(calendar, filled, options.quantiles * options.total_quantiles)
