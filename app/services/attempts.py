"""One worker's attempt at one job: the claim, the heartbeat, and every way that it can end."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name
from threading import Event, Thread

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from app import logs
from app.db.tables import Job, Json, now
from app.errors import LoadloomError, Unavailable
from app.memory import give_back_freed
from app.services import discards, jobs, scratch
from app.services.runtime import Runtime, Transaction

# Named, not imported: most of them bring torch along.
HANDLERS = {
    "train": "app.services.training:run",
    "export": "app.services.exports:join_parts",
    "export_part": "app.services.exports:write_part",
    "represent": "app.services.representations:run",
    "synthesize": "app.services.synthesis:run",
    "audit": "app.services.synthesis_audit:run",
}

log = logging.getLogger(__name__)


class Superseded(BaseException):
    """The job was cancelled or given to another worker. No `except Exception` on the way up may swallow this."""


class Attempt:
    """What a handler gets. It ends with `succeed`, in the transaction that stores whatever it made."""

    def __init__(self, runtime: Runtime, job: Job, whole_id: str) -> None:
        self.runtime, self.job = runtime, job
        self.folder = attempt_folder(whole_id, job)
        self.has_files, self._superseded = False, False
        self._progress = job.progress if job.attempt == 1 else 0.0  # a whole goes on from where its parts got to

    def progress(self, share: float) -> None:
        """Cheap enough for an inner loop, and the place where a cancelled job stops."""
        self._progress = min(max(self._progress, float(share)), 1.0)
        if self._superseded:
            raise Superseded

    def stage(self, start: float, end: float) -> Callable[[float], None]:
        return lambda share: self.progress(start + share * (end - start))

    def put_file(self, name: str, content: bytes | Path) -> str:
        """Keep a file for download until the job expires. Returns its URL's path."""
        self.has_files = True
        self.runtime.store.put(f"{self.folder}/{name}", content)
        return f"/jobs/{self.job.id}/files/{name}"

    def succeed(self, tx: Transaction, result: Json) -> None:
        offers_files = self.has_files and not self.job.parent_pk
        expiry = now() + timedelta(self.runtime.settings.keep_downloads_days) if offers_files else None
        if not jobs.succeed(tx, self.job, result, expires_at=expiry):
            raise Superseded

    @contextmanager
    def heartbeat(self) -> Iterator[None]:
        ended = Event()

        def beat() -> None:
            while not ended.wait(min(0.5, self.runtime.settings.lease_seconds / 4)):
                with suppress(SQLAlchemyError), self.runtime.writing() as tx:  # the lease outlasts a short outage
                    self._superseded = not jobs.renew(tx, self.job, self._progress)

        Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def attempt_folder(whole_id: str, job: Job) -> str:
    """Each attempt writes to a folder of its own, so that a late one cannot overwrite the one that counted."""
    return f"{discards.job_folder(whole_id)}/{job.id}.{job.attempt}"


def run(runtime: Runtime, job_id: str, worker: str) -> None:
    token = logs.job_id.set(job_id)
    try:
        with runtime.writing() as tx:
            if (job := jobs.claim(tx, job_id, worker)) is None:
                return
            whole_id = tx.session.scalar(select(Job.id).where(Job.pk == job.parent_pk)) or job.id
        log.info("Job started", extra={"fields": {"kind": job.kind, "attempt": job.attempt}})
        _handle(Attempt(runtime, job, whole_id))
        if job.parent_pk is None:  # a part leaves its memory for the next
            give_back_freed()
    except SQLAlchemyError:
        log.exception("The database failed. The sweep will queue the job again.")
    finally:
        logs.job_id.reset(token)


def _handle(attempt: Attempt) -> None:
    try:
        with attempt.heartbeat():
            scratch.clear_abandoned(attempt.runtime.settings)  # no sweep runs on a worker's machine
            resolve_name(HANDLERS[attempt.job.kind])(attempt)
        log.info("Job succeeded")
    except Superseded:
        log.info("Job stopped")
        with attempt.runtime.writing() as tx:
            _discard_files(tx, attempt)
    except Exception as error:
        log.exception("Job met an error")
        with attempt.runtime.writing() as tx:
            _record_failure(tx, jobs.held_by(attempt.job), error)
            _discard_files(tx, attempt)


def _record_failure(tx: Transaction, held: ColumnElement[bool], error: Exception) -> None:
    match error:
        case Unavailable():
            jobs.set_back(tx, held, str(error))
        case OperationalError():
            jobs.set_back(tx, held, "The database failed. Check that it is up and has free space.")
        case OSError() | MemoryError():
            jobs.set_back(tx, held, "The worker ran out of disk or memory. Check both.")
        case LoadloomError():
            jobs.abandon(tx, held, "failed", str(error))
        case _:
            jobs.abandon(tx, held, "failed", f"An unexpected {type(error).__name__}. The worker's log has its place.")


def _discard_files(tx: Transaction, attempt: Attempt) -> None:
    """Unless the attempt counted after all: a commit can take effect and still end in an error."""
    counted = select(Job.pk).filter_by(pk=attempt.job.pk, attempt=attempt.job.attempt, state="succeeded")
    if attempt.has_files and not tx.session.scalar(counted):
        discards.discard(tx, [attempt.folder])
