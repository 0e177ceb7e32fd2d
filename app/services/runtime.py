"""What a process holds for its lifetime, and the transactions that every use case runs in."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Engine, text, true
from sqlalchemy.orm import Session

from app.config import Settings
from app.db.engine import WRITE_WAIT_SECONDS, Database
from app.db.tables import Fleet
from app.errors import Forbidden
from app.queue import Queue
from app.store import Store

Scope = Literal["read", "write", "admin"]


@dataclass(frozen=True)
class Access:
    """What one key may do."""

    name: str
    scope: Scope = "admin"
    fleets: tuple[str, ...] | None = None  # None means all

    def require_scope(self, needed: Scope) -> None:
        if get_args(Scope).index(self.scope) < get_args(Scope).index(needed):
            raise Forbidden(f"This key has {self.scope} scope. Use a key with {needed} scope.")

    def require_fleet(self, name: str) -> None:
        if self.fleets is not None and name not in self.fleets:
            raise Forbidden(f"This key is limited to these fleets: {', '.join(self.fleets)}. Use another key.")

    def require_all_fleets(self) -> None:
        if self.fleets is not None:
            raise Forbidden("This concerns every fleet. Use a key that is not limited to some of them.")

    @property
    def visible_fleets(self) -> ColumnElement[bool]:
        """For the WHERE of any query that joins fleets."""
        return true() if self.fleets is None else Fleet.name.in_(self.fleets)


SERVICE = Access("service")


class Cache:
    """The most recently used few, shared between threads."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._values: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: Any) -> None:
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._size:
                self._values.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


@dataclass
class Transaction:
    runtime: Runtime
    session: Session
    access: Access
    subject: dict[str, Any] = field(default_factory=dict)  # what it is about, for the audit record
    after_commit: list[Callable[[], object]] = field(default_factory=list)
    keep: bool = True  # a dry run clears this, and all is rolled back

    def limit_waits(self) -> None:
        """Give up on a lock as late as SQLite does. A job does not call this, since giving up would lose its work."""
        if not self.runtime.database.embedded:
            self.session.execute(text(f"SET LOCAL lock_timeout = '{WRITE_WAIT_SECONDS}s'"))


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        self.store = Store(settings.store)
        self.queue = Queue(settings)
        self.cache = Cache(48)  # loaded models and their fleets' figures; nothing about any one user

    def reading(self, access: Access = SERVICE) -> AbstractContextManager[Transaction]:
        """One consistent snapshot. It never waits for a writer."""
        return self._transaction(self.database.reader, access)

    def writing(self, access: Access = SERVICE) -> AbstractContextManager[Transaction]:
        """All or nothing. On SQLite it holds up every other writer, so do slow work before it."""
        return self._transaction(self.database.writer, access)

    @contextmanager
    def _transaction(self, engine: Engine, access: Access) -> Iterator[Transaction]:
        with Session(engine, expire_on_commit=False) as session:
            tx = Transaction(self, session, access)
            yield tx
            if not tx.keep:
                return
            session.commit()
        for action in tx.after_commit:
            action()
