"""Keeps the disk at work during a large write, so that little is left for the commit to wait for."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from sqlalchemy import Connection

_PAUSE_SECONDS = 0.02


@contextmanager
def flushing(connection: Connection) -> Iterator[None]:
    """Syncs SQLite's log as it grows. Postgres has a process that does so."""
    if connection.dialect.name != "sqlite":
        yield
        return
    database = connection.exec_driver_sql("SELECT file FROM pragma_database_list WHERE name = 'main'").scalar_one()
    with ThreadPoolExecutor(1) as thread:
        syncing = thread.submit(_sync_until, done := Event(), Path(f"{database}-wal"))
        try:
            yield
        finally:
            done.set()
        syncing.result()  # the system may report a failed write only once, and then not to the commit


def _sync_until(done: Event, log: Path) -> None:
    """SQLite takes no lock on its log, so closing this handle releases none."""
    with log.open("rb") as file:
        while not done.wait(_PAUSE_SECONDS):
            os.fsync(file.fileno())
