"""Connections that behave alike on Postgres and SQLite: readers see one snapshot, and writers take turns."""

import sqlite3
from contextlib import closing
from typing import Any

from psycopg import Cursor, pq
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.pool import ConnectionPoolEntry

WRITE_WAIT_SECONDS = 120
_CHECKPOINT_PAGES = 1_000  # SQLite's default


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        self.embedded = address.get_backend_name() == "sqlite"
        self.remembers_deleted = False
        common: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 24}
        if self.embedded:
            engine = create_engine(address, connect_args={"timeout": WRITE_WAIT_SECONDS}, **common)
            event.listen(engine, "connect", _configure_sqlite)
            event.listen(engine, "begin", _begin_sqlite)
            event.listen(engine, "checkin", _resume_checkpoints)
            self.reader: Engine = engine
            self.writer: Engine = engine.execution_options(begin="BEGIN IMMEDIATE")
        else:
            address = address.set(drivername="postgresql+psycopg")
            common |= {"pool_pre_ping": True, "connect_args": {"connect_timeout": 5}}
            # Whatever the server's default: the triggers that erase a user's rows need a fresh snapshot.
            self.writer = create_engine(address, isolation_level="READ COMMITTED", **common)
            event.listen(self.writer, "do_execute", _choose_format)
            self.reader = self.writer.execution_options(isolation_level="REPEATABLE READ")

    def postpone_checkpoint(self, connection: Connection) -> None:
        """For a large write, which is durable once in SQLite's log. Call `checkpoint` when nobody is waiting for it."""
        if self.embedded:
            connection.exec_driver_sql("PRAGMA wal_autocheckpoint=0")
            connection.info["postponed"] = True

    def checkpoint(self) -> None:
        """Copies SQLite's log into the database, and holds nobody up."""
        if self.embedded:
            with closing(self.reader.raw_connection()) as connection:
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def forget_deleted(self) -> None:
        """SQLite's log keeps copies of deleted rows until it is emptied. Postgres leaves that to its vacuum.

        Emptying it holds up writers while it waits for readers, so it gives up soon, and the sweep tries again.
        """
        if self.embedded:
            with closing(sqlite3.connect(str(self.reader.url.database), timeout=1)) as connection:
                self.remembers_deleted = bool(connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])

    def close(self) -> None:
        self.reader.dispose()


def _choose_format(cursor: Cursor, _statement: str, _parameters: object, context: DefaultExecutionContext) -> None:
    """Postgres spells bytes out in hexadecimal, which doubles the time to read them, unless a query is `binary`."""
    if context.execution_options.get("binary"):
        cursor.format = pq.Format.BINARY


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # the driver would otherwise begin transactions late, and by its own rules
    for pragma in ("page_size=16384", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute(f"PRAGMA journal_size_limit={64 << 20}")


def _resume_checkpoints(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    if entry.info.pop("postponed", False) and connection:
        connection.execute(f"PRAGMA wal_autocheckpoint={_CHECKPOINT_PAGES}")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
