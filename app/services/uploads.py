"""Storing a meter file. All of it is read, and all but its last users checked, before the fleet is locked."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field

from app.arrays import Ints
from app.days import Profiles
from app.db.flushing import flushing
from app.db.tables import Fleet, Upload
from app.errors import Conflict, InvalidInput, NotFound
from app.ingest import ids
from app.ingest.ahead import ahead
from app.ingest.assembly import Contents
from app.ingest.findings import Findings, Summary
from app.ingest.options import ReadOptions
from app.services import fleets, readings, users
from app.services.fields import Name
from app.services.runtime import Transaction

CHECKED_WHILE_STORING = 16_000_000  # values: another core does that meanwhile, and the lock is held only seconds longer
_BATCHES_AHEAD = 8  # of the database, so that their users are registered in one turn


class UploadOptions(ReadOptions):
    fleet: Name = fleets.DEFAULT_FLEET
    timezone: str | None = Field(None, description="The fleet's zone, such as Europe/Madrid. A new fleet needs it.")
    dry_run: bool = Field(False, description="Report, and store nothing.")
    user_id: Name | None = Field(None, description="The id of the file's only user.")


class Outcome(BaseModel):
    id: int | None = Field(description="By which to revert it. Null for a dry run.")
    fleet: str
    timezone: str
    resolution_minutes: int
    new_users: int
    new: int = Field(description="Readings for intervals that had none.")
    changed: int = Field(description="Readings that replaced others.")
    unchanged: int
    outranked: int = Field(description="Estimates for intervals whose measured reading stays.")


class Report(Findings, Outcome):
    dry_run: bool


class PastUpload(Summary, Outcome):
    created_at: datetime
    reverted_at: datetime | None


def zone_and_resolution(tx: Transaction, options: UploadOptions) -> tuple[str, int | None]:
    """A new fleet's resolution is left to the file."""
    if fleet := fleets.lookup(tx, options.fleet):
        if options.timezone not in (None, fleet.timezone):
            raise Conflict(
                f"Fleet {fleet.name!r} is in {fleet.timezone}. Leave out `timezone`, use another fleet, "
                "or set `file_timezone` if only the file's stamps are in another zone."
            )
        return fleet.timezone, fleet.resolution_minutes
    if options.timezone is None:
        raise InvalidInput(
            f"There is no fleet {options.fleet!r} yet. Set `timezone`, such as Europe/Madrid, to create it."
        )
    return options.timezone, None


def store(tx: Transaction, contents: Contents, options: UploadOptions) -> Report:
    fleet = fleets.find_or_create(tx, options.fleet, contents.calendar)
    if replace(fleet.calendar, holidays=None) != contents.calendar:
        raise Conflict(f"Fleet {fleet.name!r} got another zone or resolution while the file was read. Upload it again.")
    tx.session.add(upload := Upload(fleet=fleet))
    tx.session.flush()
    newcomers: dict[int, str] = {}
    with flushing(tx.session.connection()), ahead(contents.profiles(), by=_BATCHES_AHEAD) as batches:
        registered = _registered(tx, upload, batches, contents.user_ids, newcomers)
        changes = readings.write_profiles(tx, fleet, registered, upload.id, newcomers)
    report = Report(
        id=None if options.dry_run else upload.id,
        dry_run=options.dry_run,
        fleet=fleet.name,
        timezone=fleet.timezone,
        resolution_minutes=fleet.resolution_minutes,
        new_users=len(newcomers),
        **asdict(changes),
        **dict(contents.findings),
    )
    _note_twins(tx, fleet, list(newcomers.values()), report)
    upload.report = report.model_dump(mode="json", include=set(PastUpload.model_fields))
    tx.subject["target"] = str(upload.id)
    tx.keep = not options.dry_run
    return report


def _registered(
    tx: Transaction, upload: Upload, batches: Iterator[Profiles], user_ids: list[str], newcomers: dict[int, str]
) -> Iterator[Profiles]:
    """The batches by `User.pk`. Users are registered, and added to `newcomers`, as `user_ids` grows."""
    pks: Ints = np.empty(0, np.int64)

    def with_latest(pks: Ints) -> Ints:
        more, new = users.register(tx, upload.fleet, user_ids[len(pks) :], upload.id)
        newcomers.update(new)
        return np.append(pks, more)

    for batch in batches:
        if batch.user.max() >= len(pks):
            pks = with_latest(pks)
        yield replace(batch, user=pks[batch.user])
    with_latest(pks)  # the last users may have no readings


def _note_twins(tx: Transaction, fleet: Fleet, new_ids: list[str], report: Report) -> None:
    """Ids are text, so 12.0 is not 12. More often than not, though, a spreadsheet made one of the other."""
    twins = ids.twins(new_ids)
    if twin := users.first_known(tx, fleet, list(twins)):
        report.notes.append(
            f"{twins[twin]!r} was registered as a new user beside {twin!r}. If they are one, "
            "revert the upload that brought the decimals, and send it again with `numeric_ids=true`."
        )


def find(tx: Transaction, upload_id: int) -> Upload:
    if (upload := tx.session.get(Upload, upload_id)) is None:
        raise NotFound(f"There is no upload {upload_id}. GET /uploads lists them.")
    tx.access.require_fleet(upload.fleet.name)
    return upload


def recalled(upload: Upload) -> PastUpload:
    return PastUpload(**upload.report, created_at=upload.created_at, reverted_at=upload.reverted_at)
