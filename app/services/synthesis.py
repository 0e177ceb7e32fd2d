"""Customers who do not exist, drawn from a distribution that is fitted to a fleet's real ones."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import Literal

import numpy as np
from pydantic import Field
from sqlalchemy import select

from app.days import Calendar, to_date, to_day
from app.db.bulk import unpack
from app.db.tables import Embedding, Fleet, Job, ModelVersion, User
from app.errors import InvalidInput, TooLarge
from app.evaluation.households import FEWEST_CUSTOMERS, FEWEST_DAYS, readings_of
from app.ingest.writers import write_table
from app.services import conditions, downloads, fleets, frames, jobs, registry, scenarios
from app.services.attempts import Attempt
from app.services.fields import Attributes, Date, Request, Seed, Serial
from app.services.imputation import require_finite
from app.services.runtime import Transaction
from app.services.scratch import scratch_folder
from app.services.selection import DEFAULT_RANGE_DAYS, check_range

MOST_READINGS = 1_000_000_000
_MOST_CUSTOMERS = 2_000  # that the distribution is fitted to


class Customers(Request):
    """The real customers to learn from."""

    attributes: Attributes = Field({}, description="Only users who have all of these.", examples=[{"tariff": "night"}])
    model: Serial | None = Field(None, description="By default the version that is active when the job is asked for.")
    seed: Seed = 0


class SynthesisRequest(Customers):
    count: int = Field(100, ge=1, le=100_000, description="How many customers to make.")
    start: Date | None = Field(None, description="By default the scenario's first day, or a year before the end.")
    end: Date | None = Field(None, description="By default the last day of the scenario, or of the version's data.")
    temperature: scenarios.Scenario = Field([], description="In place of the fleet's own, with a point in every day.")
    format: Literal["parquet", "csv"] = "parquet"


def plan(tx: Transaction, fleet_name: str, request: SynthesisRequest) -> SynthesisRequest:
    """The request with its version and dates fixed. This may read every user, so it is for a reading transaction."""
    fleet = fleets.find(tx, fleet_name)
    version = registry.row_for(tx, fleet, request.model)
    first, last = _range(request, fleet.calendar, version)
    check_range(first, last)
    if (size := request.count * int(fleet.calendar.lengths(np.arange(first, last + 1)).sum())) > MOST_READINGS:
        raise TooLarge(f"That is {size:,} readings, and the limit is {MOST_READINGS:,}. Run several jobs, by seed.")
    if request.temperature:
        if version.recipe == "paper" or not version.manifest["data"]["temperature"]:
            raise InvalidInput(
                f"Model version {version.version} knows nothing of temperature, so it would ignore the scenario. "
                "Upload the fleet's temperature, and train with the context recipe."
            )
        scenarios.celsius_on(request.temperature, fleet.calendar, np.arange(first, last + 1))
    customers(tx, fleet, version.version, request, FEWEST_CUSTOMERS, most=None)
    return request.model_copy(update={"model": version.version, "start": to_date(first), "end": to_date(last)})


def submit(tx: Transaction, kind: str, fleet_name: str, plan: Customers) -> Job:
    return jobs.submit(tx, kind, fleets.find(tx, fleet_name, lock=True), {"options": plan.model_dump(mode="json")})


def run(attempt: Attempt) -> None:
    runtime, request = attempt.runtime, SynthesisRequest(**attempt.job.request["options"])
    with runtime.reading() as tx:
        fleet = tx.session.get_one(Fleet, attempt.job.fleet_pk)
        loaded = registry.choose(tx, fleet, request.model)
        pks = customers(tx, fleet, loaded.version, request, FEWEST_CUSTOMERS, _MOST_CUSTOMERS)
        query = select(Embedding.traits).filter_by(version=loaded.version).where(Embedding.user_pk.in_(pks))
        traits = unpack(tx.session.scalars(query.order_by(Embedding.user_pk)).all(), "<f4")
        version, notes = registry.find(tx, loaded.version), []
        dates = conditions.dates(tx, fleet, *_range(request, fleet.calendar, version), loaded.labels)
        if request.temperature:
            dates = replace(dates, celsius=scenarios.celsius_on(request.temperature, fleet.calendar, dates.days))
            notes = scenarios.notes_on(dates.celsius, conditions.dates(tx, fleet, *_days_of(version)).celsius)

    def pieces() -> Iterator[bytes]:
        made = 0
        for kwh in readings_of(loaded.model, traits, request.count, dates, request.seed):
            ids = [f"synthetic-{attempt.job.id[:8]}-{made + number:05}" for number in range(len(kwh))]
            made += len(kwh)
            attempt.progress(0.95 * made / request.count)
            yield write_table(frames.households(ids, fleet.calendar, dates.days, require_finite(kwh)), request.format)

    facts = {"model_version": loaded.version, "data_revision": fleet.revision}
    with scratch_folder(runtime.settings) as folder:
        whole = downloads.join_files(pieces(), folder, request.format, facts)
        files = {"download": attempt.put_file(f"households.{request.format}", whole), "bytes": whole.stat().st_size}
    scope = {"users": request.count, "fitted_to": len(pks), "start": str(request.start), "end": str(request.end)}
    with runtime.writing() as tx:
        attempt.succeed(tx, facts | scope | files | {"notes": notes})


def customers(
    tx: Transaction, fleet: Fleet, version: int, request: Customers, fewest: int, most: int | None
) -> list[int]:
    """Ascending keys of up to `most` matching users, at random. Without `most`, it stops once it has the `fewest`."""
    query = select(User.pk, User.attributes).join(Embedding, Embedding.user_pk == User.pk).order_by(User.pk)
    query = query.where(Embedding.version == version, Embedding.count >= FEWEST_DAYS * fleet.calendar.slots)
    with tx.session.execute(query, execution_options={"yield_per": 5_000}) as rows:
        wanted = request.attributes.items()
        matching = (pk for pk, own in rows if all(_same(own.get(name), value) for name, value in wanted))
        pks = list(islice(matching, None if most else fewest))
    if wanted and not pks:
        raise InvalidInput(
            f"No customer of model version {version} has the attributes {json.dumps(request.attributes)}. "
            'GET /users shows theirs. Names, values and types must agree: the text "12" is not the number 12.'
        )
    if len(pks) < fewest:
        who, match = ("customer", "matches") if len(pks) == 1 else ("customers", "match")
        raise InvalidInput(
            f"Only {len(pks)} {who} {f'{match} and ' if wanted else ''}had {FEWEST_DAYS} days of readings when model "
            f"version {version} was trained. With fewer than {fewest}, a new household could be one of them in "
            f"disguise. {'Widen the filter' if wanted else 'Upload more customers, and train again'}."
        )
    return sorted(np.random.default_rng(request.seed).permutation(pks)[:most].tolist())


def last_year_of(version: ModelVersion) -> tuple[int, int]:
    """The first and last day of the version's data, or of its last year."""
    first, last = _days_of(version)
    return max(first, last - DEFAULT_RANGE_DAYS + 1), last


def _same(own: object, wanted: object) -> bool:
    """As JSON has it: 1 is 1.0, but is not true."""
    return own == wanted and isinstance(own, bool) == isinstance(wanted, bool)


def _days_of(version: ModelVersion) -> tuple[int, int]:
    first, last = (to_day(date.fromisoformat(version.manifest["data"][end])) for end in ("start", "end"))
    return first, last


def _range(request: SynthesisRequest, calendar: Calendar, version: ModelVersion) -> tuple[int, int]:
    first, last = last_year_of(version)
    if request.temperature:
        first, last = scenarios.span(request.temperature, calendar)
    elif request.start:
        last = to_day(request.start) + last - first
    elif request.end:
        first = to_day(request.end) - (last - first)
    return to_day(request.start or to_date(first)), to_day(request.end or to_date(last))
