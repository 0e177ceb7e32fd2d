"""One Celery worker, which runs one job at a time. `loadloom worker` starts as many as it needs, and restarts them.

It has no pool: on the embedded broker, a pool's process that is killed while idle takes the pool's lock with it.
"""

import gc
import os
import socket
import sys
import warnings
from contextlib import suppress
from threading import Thread
from uuid import uuid4

from celery import signals
from celery.exceptions import SecurityWarning
from kombu.transport import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from app import logs
from app.config import Settings
from app.db.tables import Job
from app.model.recipes import DEFAULT_RECIPE, recipe_named
from app.queue import celery_for, is_embedded
from app.services import jobs
from workers import tasks

SECONDS_TO_STOP = 8


def run() -> None:
    settings, name = Settings(), f"{uuid4().hex[:8]}@{socket.gethostname()}"
    warnings.simplefilter("ignore", SecurityWarning)  # for root, about pickled messages; these are JSON
    sqlalchemy.Transport.polling_interval = 0.2  # as a transport option, it would be passed on to the engine
    signals.setup_logging.connect(lambda **_: logs.configure(), weak=False)

    celery = celery_for(settings)
    celery.conf.update(
        worker_pool="solo",
        worker_concurrency=1,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        # Redis comes back by itself. The embedded broker's file is made again when this process starts.
        broker_connection_retry=not is_embedded(settings),
        broker_connection_retry_on_startup=not is_embedded(settings),
        broker_connection_max_retries=None,
    )
    Thread(target=_end_with_supervisor, args=(name,), daemon=True).start()
    recipe_named(DEFAULT_RECIPE)  # seconds of imports, better spent now than in the first job
    gc.freeze()  # as in the API, so that no collection walks those imports again
    celery.Worker(hostname=name, quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True).start()


def _end_with_supervisor(name: str) -> None:
    """Standard input closes when the supervisor stops or dies. Celery's own shutdown would wait out a training."""
    os.read(sys.stdin.fileno(), 1)
    for _ in range(SECONDS_TO_STOP):
        if tasks.busy.acquire(timeout=1):
            break
        # Handed back, the job stops at its next heartbeat. Failing that, its lease runs out.
        with suppress(SQLAlchemyError), tasks.runtime().writing() as tx:
            jobs.requeue(tx, Job.worker == name)
    os._exit(0)


if __name__ == "__main__":
    run()
