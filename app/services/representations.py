"""Learning a representation of one user's days, or of a fleet's mean, and keeping it."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import exists, select

from app.days import Profiles, to_date, to_day
from app.db import profiles
from app.db.bulk import batched
from app.db.tables import Job, Representation, Temperature, User
from app.errors import InvalidInput, NotFound
from app.explore.conditions import check_conditions
from app.explore.series import LEAST_DAYS, Facts, Series
from app.model.interface import Progress
from app.services import conditions, fleets, jobs, labels, ranges, subjects
from app.services.attempts import Attempt
from app.services.fields import Date, Seed
from app.services.readings import LONGEST_RANGE_DAYS
from app.services.runtime import Transaction
from app.services.selection import check_range
from app.services.subjects import Subject, SubjectRequest
lazy from app.explore.represent import represent  # it brings torch, which the API can start without

PROFILES_A_BATCH = 20_000


class RepresentationRequest(SubjectRequest):
    conditions: list[Annotated[str, Field(max_length=250)]] = Field(
        [],
        max_length=32,
        description="Any of `weekday`, `month`, `temperature`, `holiday` and `label:NAME`, or none.",
        examples=[["weekday", "month"]],
    )
    seed: Seed = 0
    start: Date | None = Field(None, description="By default the first stored day, at most ten years before the end.")
    end: Date | None = Field(None, description="By default the last stored day.")


class Recipe(BaseModel):
    """What a job is to learn."""

    conditions: list[str]
    seed: int
    start: date
    end: date


class Summary(Recipe):
    day_count: int = Field(description="The days from `start` to `end` that had enough data.")
    data_revision: int


def plan(tx: Transaction, request: RepresentationRequest) -> Recipe:
    """This may look at every user, so it is for a reading transaction."""
    subject = subjects.find(tx, request)
    first, last = _range(tx, subject, request)
    temperatures = exists().where(Temperature.fleet_pk == subject.fleet.pk, Temperature.day.between(first, last))
    in_range = [name for name, days in labels.applying_to(tx, subject).items() if any((first <= days) & (days <= last))]
    check_conditions(
        request.conditions, subject.fleet.calendar, bool(tx.session.scalar(select(temperatures))), in_range
    )
    names = list(dict.fromkeys(request.conditions))
    return Recipe(conditions=names, seed=request.seed, start=to_date(first), end=to_date(last))


def submit(tx: Transaction, request: SubjectRequest, recipe: Recipe) -> Job:
    subject = subjects.find(tx, request, lock=True)
    return jobs.submit(tx, "represent", subject.fleet, recipe.model_dump(mode="json"), user=subject.user)


def run(attempt: Attempt) -> None:
    job, recipe = attempt.job, Recipe(**attempt.job.request)
    first, last = to_day(recipe.start), to_day(recipe.end)
    with attempt.runtime.reading() as tx:
        fleet = fleets.find(tx, job.fleet.name)
        subject = Subject(fleet, None if job.user_pk is None else tx.session.get_one(User, job.user_pk))
        batches = _batches(tx, subject, first, last, attempt.stage(0, 0.2))
        series = Series.mean_of(batches, fleet.calendar, first, last)
        celsius = conditions.dates(tx, fleet, first, last).celsius[series.days - first]
        facts = Facts(fleet.calendar, celsius, labels.applying_to(tx, subject))

    found = represent(series, facts, recipe.conditions, recipe.seed, attempt.stage(0.2, 0.95))
    summary = Summary(**vars(recipe), day_count=len(found.days), data_revision=fleet.revision).model_dump(mode="json")
    with attempt.runtime.writing() as tx:
        row = Representation(fleet_pk=fleet.pk, user_pk=job.user_pk, summary=summary, arrays=found.to_bytes())
        tx.session.add(row)
        tx.session.flush()
        attempt.succeed(tx, {"representation_id": row.id, "day_count": len(found.days)})


def find(tx: Transaction, representation_id: int) -> Representation:
    row = tx.session.get(Representation, representation_id)
    if row is None:
        raise NotFound(f"There is no representation {representation_id}. GET /representations lists them.")
    tx.access.require_fleet(row.fleet.name)
    tx.subject |= {"fleet": row.fleet.name, "user_pk": row.user_pk}
    return row


def _range(tx: Transaction, subject: Subject, request: RepresentationRequest) -> tuple[int, int]:
    """The days asked for, within those that are stored."""
    if request.start and request.end:
        check_range(to_day(request.start), to_day(request.end))
    first = ranges.outermost_day(tx, subject.users, latest=False) or profiles.LAST_DAY
    last = ranges.outermost_day(tx, subject.users, latest=True) or profiles.FIRST_DAY
    last = min(last, to_day(request.end)) if request.end else last
    first = max(first, to_day(request.start) if request.start else last - LONGEST_RANGE_DAYS + 1)
    if last - first + 1 < LEAST_DAYS:
        raise InvalidInput(f"A representation needs {LEAST_DAYS} days of readings. Upload more, or widen the range.")
    check_range(first, last)
    return first, last


def _batches(tx: Transaction, subject: Subject, first: int, last: int, progress: Progress) -> Iterator[Profiles]:
    users = tx.session.scalars(select(User.pk).where(subject.users).order_by(User.pk)).all()
    size = PROFILES_A_BATCH // (last - first + 1) + 1
    for number, some in enumerate(batched(users, size)):
        progress(number * size / len(users))
        yield profiles.load(tx.session, some, subject.fleet.calendar.width, first, last)
