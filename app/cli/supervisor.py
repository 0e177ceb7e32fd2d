"""Worker processes that are started again whenever they die, and that never outlive this process."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from joblib import cpu_count

from app.config import Settings

MOST_THREADS_A_JOB = 8  # the networks are small, and more threads only wait for each other
SECONDS_BEFORE_KILLING = 15

# `app` never imports `workers`. With -P, an app.py in the current folder cannot shadow the package.
_WORKER = [sys.executable, "-P", "-m", "workers.main"]

log = logging.getLogger(__name__)


@contextmanager
def supervised_workers(settings: Settings) -> Iterator[None]:
    threads = settings.worker_threads or min(max(cpu_count() // settings.worker_concurrency, 1), MOST_THREADS_A_JOB)
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads))
    limits["MALLOC_ARENA_MAX"] = "1"  # or glibc keeps each thread's peak, which no other thread can use
    stop = Event()
    keepers = [Thread(target=_keep_one, args=(os.environ | limits, stop)) for _ in range(settings.worker_concurrency)]
    try:
        for keeper in keepers:
            keeper.start()
        yield
    finally:
        stop.set()
        for keeper in keepers:
            keeper.join()


def _keep_one(environment: dict[str, str], stop: Event) -> None:
    while not stop.is_set():
        # In a session of its own, so that Ctrl+C reaches this process alone.
        worker = subprocess.Popen(_WORKER, env=environment, stdin=subprocess.PIPE, start_new_session=True)
        while not stop.wait(0.5) and worker.poll() is None:
            pass
        with suppress(subprocess.TimeoutExpired):
            worker.communicate(timeout=SECONDS_BEFORE_KILLING)  # closes its input, which tells it to end
        worker.kill()
        status = worker.wait()
        if not stop.is_set():
            log.error("A worker ended, and is started again", extra={"fields": {"exit_status": status}})
