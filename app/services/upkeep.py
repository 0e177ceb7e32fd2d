"""The sweep that every API process runs: it rescues jobs, retrains fleets, keeps figures fresh and prunes."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Event, Thread

from sqlalchemy import exists, func, select

from app.db.tables import Fleet, Job, ModelVersion, now
from app.errors import Damaged
from app.services import discards, drift, figures, fleets, imputation, jobs, registry, retraining, scratch
from app.services.runtime import Runtime

_FIRST_PAUSE_SECONDS = 0.5  # in which the server starts to listen
_LOST_WORKER = "Its worker died, or it passed the time limit. Check the worker's log and memory."

log = logging.getLogger(__name__)


@contextmanager
def sweeping(runtime: Runtime) -> Iterator[None]:
    stop, lease = Event(), runtime.settings.lease_seconds

    def repeat(seconds: float, *chores: Callable[[Runtime], None]) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not stop.wait(pause):
            pause = seconds
            for chore in chores:
                try:
                    chore(runtime)
                except Exception:
                    log.exception("Upkeep met an error, and will try again")

    # Rescue has a thread to itself, so that no slow chore delays it.
    slow = WarmUp(), retraining.start_due, refresh_figures, drift.refresh, prune
    threads = [
        Thread(target=repeat, args=(lease / 8, Rescue()), daemon=True),
        Thread(target=repeat, args=(lease / 4, *slow), daemon=True),
    ]
    for thread in threads:
        thread.start()
    yield
    stop.set()
    for thread in threads:
        thread.join(timeout=5)


class Rescue:
    """Requeues the jobs whose worker has gone silent, and resends those that the broker may have lost."""

    def __init__(self) -> None:
        self._blocked_at = time.monotonic()

    def __call__(self, runtime: Runtime) -> None:
        lease, began = runtime.settings.lease_seconds, time.monotonic()
        try:
            with runtime.reading() as tx:
                if not tx.session.scalar(select(exists().where(jobs.UNFINISHED))):
                    return
            with runtime.writing() as tx:
                tx.session.connection()
                if time.monotonic() - began > lease / 4:
                    self._blocked_at = time.monotonic()
                # Whatever kept this from the database kept heartbeats from it too, so they get time to catch up.
                if time.monotonic() - self._blocked_at > lease / 2:
                    jobs.set_back(tx, Job.lease_until < now(), _LOST_WORKER)
                lost = jobs.take_overdue(tx, now() - timedelta(seconds=lease / 2))
        except Exception:
            self._blocked_at = time.monotonic()
            raise
        if lost:
            runtime.queue.send(lost, only_if_empty=True)


class WarmUp:
    """Importing a recipe and compiling its kernels take seconds, which would otherwise fall to the first request."""

    def __init__(self) -> None:
        self._warm: set[str] = set()  # recipes
        self._tried: set[int] = set()  # versions, so that a damaged one is passed over from then on

    def __call__(self, runtime: Runtime) -> None:
        with runtime.reading() as tx:
            active = select(ModelVersion).join(Fleet, Fleet.active_version == ModelVersion.version)
            cold = active.where(ModelVersion.recipe.not_in(self._warm), ModelVersion.version.not_in(self._tried))
            if row := tx.session.scalar(cold.order_by(ModelVersion.version).limit(1)):
                self._tried.add(row.version)
                imputation.rehearse(tx, row.fleet)
                self._warm.add(row.recipe)


def refresh_figures(runtime: Runtime) -> None:
    with runtime.reading() as tx:
        behind = select(Fleet).join(ModelVersion, ModelVersion.version == Fleet.active_version)
        names = [
            fleet.name for fleet in tx.session.scalars(behind.where(ModelVersion.figures_revision < Fleet.revision))
        ]
    for name in names:
        try:
            with runtime.reading() as tx:
                fleet = fleets.find(tx, name)
                loaded = registry.choose(tx, fleet, None)
            figures.store(runtime, fleet.pk, loaded)
        except Damaged:
            log.error("A fleet's active version cannot be used", extra={"fields": {"fleet": name}})


def prune(runtime: Runtime) -> None:
    settings = runtime.settings
    rank = func.row_number().over(partition_by=ModelVersion.fleet_pk, order_by=ModelVersion.version.desc())
    ranked = select(ModelVersion.version, rank.label("rank")).where(ModelVersion.ready).subquery()
    busy = exists().where(Job.fleet_pk == ModelVersion.fleet_pk, jobs.UNFINISHED)  # a job may have pinned it
    old = ModelVersion.version.in_(select(ranked.c.version).where(ranked.c.rank > settings.keep_versions))
    active = ModelVersion.version.in_(select(func.coalesce(Fleet.active_version, 0)).correlate(None))
    versions = (old | ~ModelVersion.ready) & ~busy & ~active
    downloads = Job.expires_at < now()
    records = (Job.finished_at < now() - timedelta(settings.keep_jobs_days)) & Job.parent_pk.is_(None)

    with runtime.reading() as tx:
        names = tx.session.scalars(select(Fleet.name).join(ModelVersion).where(versions).distinct()).all()
        any_job = tx.session.scalar(select(exists().where(downloads | records)))
    for name in names:
        with runtime.writing() as tx:  # under the lock that an activation takes
            discards.remove_versions(tx, versions & (ModelVersion.fleet_pk == fleets.find(tx, name, lock=True).pk))
    if any_job:
        with runtime.writing() as tx:
            discards.expire_files(tx, downloads)
            discards.remove_jobs(tx, records & Job.expires_at.is_(None))
    discards.remove_files(runtime)
    scratch.clear_abandoned(settings)
    if runtime.database.remembers_deleted:
        runtime.database.forget_deleted()
