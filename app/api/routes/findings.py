from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from app.api.guard import Caller, guarded_router
from app.services import representations
from app.services.fields import Date, Name, Request, Serial
from app.services.findings import Compared, Event, Finding, Findings, Similar, Suggested

router = guarded_router("Explorer")


class Top(Request):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 20


class TopAtypical(Top):
    unexplained: bool = Field(False, description="Only days with no explanation and no label.")


class TopForLabel(Top):
    label: Name = Field(examples=["non_working"])


class Ranking[Item](BaseModel):
    items: list[Item]


@router.get("/representations/{id}/atypical")
def list_atypical_days(caller: Caller, id: Serial, top: Annotated[TopAtypical, Query()]) -> Ranking[Finding]:
    """The days that are furthest from any other, each with what might explain it."""
    return Ranking(items=_findings(caller, id).atypical(top.limit, top.unexplained))


@router.get("/representations/{id}/events")
def list_events(caller: Caller, id: Serial, top: Annotated[Top, Query()]) -> Ranking[Event]:
    """Runs of days that are atypical in the same way, the strongest first."""
    return Ranking(items=_findings(caller, id).events(top.limit))


@router.get("/representations/{id}/days/{date}")
def compare_day(caller: Caller, id: Serial, date: Date) -> Compared:
    """A day's profile beside the one that its conditions predict."""
    return _findings(caller, id).compared(date)


@router.get("/representations/{id}/days/{date}/similar")
def list_similar_days(caller: Caller, id: Serial, date: Date, top: Annotated[Top, Query()]) -> Ranking[Similar]:
    """The days that depart from their own conditions most like this one does, the nearest first."""
    return Ranking(items=_findings(caller, id).similar(date, top.limit))


@router.get("/representations/{id}/suggestions")
def suggest_days(caller: Caller, id: Serial, top: Annotated[TopForLabel, Query()]) -> Ranking[Suggested]:
    """Days without a label that neighbour days with it. Nothing is labelled until you post it."""
    return Ranking(items=_findings(caller, id).suggested(top.label, top.limit))


def _findings(caller: Caller, representation_id: int) -> Findings:
    with caller.reading() as tx:
        return Findings.of(tx, representations.find(tx, representation_id))
