"""A whole fleet's fills, synthetic days or scores as one file. Any worker takes any part, and one joins them."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field
from sqlalchemy import select

from app.arrays import Bools
from app.days import Profiles, to_day
from app.db import profiles
from app.db.bulk import batched
from app.db.tables import Job, User
from app.errors import InvalidInput
from app.ingest.writers import write_table
from app.services import discards, fleets, frames, generation, imputation, jobs, ranges, scoring
from app.services.attempts import Attempt, attempt_folder
from app.services.downloads import join_files
from app.services.fields import Date, Levels, Name, Request, Seed, Serial
from app.services.imputation import DEFAULT_LEVELS, Filler, Method
from app.services.runtime import Transaction
from app.services.scratch import scratch_folder
from app.services.selection import MOST_VALUES, Selection, check_range, in_groups

USUAL_PARTS, MOST_PARTS = 16, 2_000
FEWEST_USERS_A_PART, MOST_USERS_A_PART = 16, 256  # unless the request says


class ExportRequest(Request):
    fleet: Name = fleets.DEFAULT_FLEET
    kind: Literal["imputed", "synthetic", "scores"] = "imputed"
    start: Date | None = Field(None, description="By default each user's first reading.")
    end: Date | None = Field(None, description="By default each user's last reading.")
    format: Literal["parquet", "csv"] = "parquet"
    model: Serial | None = Field(
        None, description="By default the version that is active when the export is asked for."
    )
    method: Method = "model"
    quantiles: Levels = DEFAULT_LEVELS
    seed: Seed = 0
    beyond_readings: bool = Field(
        False, description="Fill the whole range, also before a user's first reading and after the last."
    )
    users_per_part: int | None = Field(None, ge=1, le=1_000_000)


class Plan(NamedTuple):
    request: ExportRequest  # with its version fixed
    parts: list[tuple[int, int]]  # the first and last `User.pk` of each


def plan(tx: Transaction, request: ExportRequest) -> Plan:
    """This reads every user's key, so it is for a reading transaction."""
    fleet = fleets.find(tx, request.fleet)
    if request.start and request.end:
        check_range(to_day(request.start), to_day(request.end))
    elif request.beyond_readings:
        raise InvalidInput("beyond_readings has no end without a range. Give start and end.")
    elif request.kind == "synthetic" and (given := request.start or request.end):
        own = ranges.outermost_day(tx, User.fleet_pk == fleet.pk, latest=not request.end)
        day = to_day(given)
        if own is not None and (own > day if request.start else own < day):  # the widest of the users' ranges
            check_range(min(day, own), max(day, own))
    if request.method != "model" and request.kind != "imputed":
        raise InvalidInput(f"method={request.method} only fills gaps. Leave it out for an export of {request.kind}.")
    version = imputation.version_for(tx, fleet, request.method, request.model)
    users = tx.session.scalars(profiles.users_of(fleet.pk).order_by(User.pk)).all()
    if not users:
        raise InvalidInput(f"Fleet {fleet.name!r} has no users to export. Upload readings first.")
    usual = min(max(ceil(len(users) / USUAL_PARTS), FEWEST_USERS_A_PART), MOST_USERS_A_PART)
    size = max(request.users_per_part or usual, ceil(len(users) / MOST_PARTS))
    return Plan(request.model_copy(update={"model": version}), [(some[0], some[-1]) for some in batched(users, size)])


def submit(tx: Transaction, plan: Plan) -> Job:
    fleet, whole = fleets.find(tx, plan.request.fleet, lock=True), {"options": plan.request.model_dump(mode="json")}
    return jobs.submit(tx, "export", fleet, whole, parts=[whole | {"users": users} for users in plan.parts])


def write_part(attempt: Attempt) -> None:
    """From one snapshot, as a file for each group of users."""
    request = ExportRequest(**attempt.job.request["options"])
    with attempt.runtime.reading() as tx:
        fleet = fleets.find(tx, request.fleet)
        filler = imputation.choose(tx, fleet, request.method, request.model)
        in_part = User.pk.between(*attempt.job.request["users"])
        users = tx.session.scalars(profiles.users_of(fleet.pk).where(in_part).order_by(User.pk)).all()
        rows = served = 0
        pieces: list[str] = []
        for selection in _covered(tx, users, request, filler):
            for frame in _frames(tx, selection, request, filler):
                attempt.progress(served / len(users))
                pieces.append(f"{len(pieces)}.{request.format}")
                attempt.put_file(pieces[-1], write_table(frame, request.format))
                rows += len(frame)
            served += len(selection.users)
    with attempt.runtime.writing() as tx:
        facts = {"rows": rows, "users": served, "users_left_out": len(users) - served}
        attempt.succeed(tx, facts | {"files": pieces, "revision": fleet.revision, "method": filler.name})


def join_parts(attempt: Attempt) -> None:
    runtime, request = attempt.runtime, ExportRequest(**attempt.job.request["options"])
    with runtime.reading() as tx:
        parts = tx.session.scalars(select(Job).where(Job.parent_pk == attempt.job.pk).order_by(Job.pk)).all()
    results = [part.result or {} for part in parts]
    folders = [attempt_folder(attempt.job.id, part) for part in parts]
    paths = [f"{folder}/{name}" for folder, result in zip(folders, results, strict=True) for name in result["files"]]
    if not paths:
        raise InvalidInput(
            "This method can serve none of the fleet's users. Upload measured readings, or use the context recipe."
        )

    def pieces() -> Iterator[bytes]:
        for path in paths:
            attempt.progress(0)
            yield runtime.store.get(path)

    revisions = [result["revision"] for result in results]
    facts = {"model_version": request.model, "method": results[0]["method"]}
    facts |= {"data_revision": max(revisions), "earliest_data_revision": min(revisions)}
    with scratch_folder(runtime.settings) as folder:
        whole = join_files(pieces(), folder, request.format, facts)
        download = attempt.put_file(f"{request.kind}.{request.format}", whole)
        facts |= {name: sum(result[name] for result in results) for name in ("rows", "users", "users_left_out")}
        facts |= {"download": download, "bytes": whole.stat().st_size}
    with runtime.writing() as tx:
        attempt.succeed(tx, facts)
        discards.discard(tx, folders)


def _covered(tx: Transaction, users: Sequence[int], request: ExportRequest, filler: Filler) -> Iterator[Selection]:
    """A rule needs readings. Without them a model gives the fleet's typical meter, which has to be asked for."""
    for selection in in_groups(tx, users, filler.loaded):
        if request.kind == "imputed" and not (filler.loaded and request.beyond_readings):
            unread = imputation.with_nothing_to_go_by(tx, selection)
            # A user with nothing stored has no rows for a model to get wrong.
            selection = selection.without(np.intersect1d(unread, selection.stored.user) if filler.loaded else unread)
        if selection.users:
            yield selection


def _frames(tx: Transaction, selection: Selection, request: ExportRequest, filler: Filler) -> Iterator[pl.DataFrame]:
    """At least one, so that even an empty export has its columns."""
    first, last = selection.spans()
    start, end = (to_day(when) if when else None for when in (request.start, request.end))
    if request.beyond_readings or request.kind == "synthetic":
        first = np.full_like(first, start) if start else first.clip(None, end or profiles.LAST_DAY)
        last = np.full_like(last, end) if end else last.clip(start or profiles.FIRST_DAY)
    else:
        first, last = first.clip(start or profiles.FIRST_DAY), last.clip(None, end or profiles.LAST_DAY)
    asked = selection.between(first, last)
    step = MOST_VALUES // 2 // (asked.kwh.shape[1] * (1 + len(request.quantiles)))
    for row in range(0, max(len(asked), 1), step):
        yield _frame(tx, selection, asked[row : row + step], request, filler)


def _frame(
    tx: Transaction, selection: Selection, asked: Profiles, request: ExportRequest, filler: Filler
) -> pl.DataFrame:
    if filler.loaded and request.kind == "scores":
        return scoring.score(tx, selection, asked, filler.loaded, request.seed)[0]
    if filler.loaded and request.kind == "synthetic":
        return frames.synthetic(
            selection, asked, generation.generate(tx, selection, asked, filler.loaded, 1, request.seed)[0]
        )
    filled = imputation.fill(tx, selection, asked, filler, request.quantiles, 0, request.seed)
    kept = True if request.beyond_readings else _within_readings(selection, asked)
    return frames.imputed(selection, filled, request.quantiles, kept=kept)


def _within_readings(selection: Selection, asked: Profiles) -> Bools:
    """[N, width]: from each user's first stored reading to the last, which may lie in the middle of their days."""
    calendar, stored = selection.fleet.calendar, selection.stored
    present, starts = stored.quality > 0, calendar.starts(stored.day)
    first, last = np.full(len(selection.users), np.inf), np.full(len(selection.users), -np.inf)
    np.minimum.at(first, stored.user, starts + present.argmax(1) * calendar.step)
    np.maximum.at(last, stored.user, starts + (calendar.width - 1 - present[:, ::-1].argmax(1)) * calendar.step)
    instants = calendar.instants(asked.day)
    return (first[asked.user, None] <= instants) & (instants <= last[asked.user, None])
