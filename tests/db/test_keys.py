"""No reading is without its user. These go straight to the tables, so no fleet's lock helps them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import delete, func, select, text, update
from sqlalchemy.exc import IntegrityError, NotSupportedError

from app.days import Profiles
from app.db import edits, profiles
from app.db.tables import Edit, Profile, Repeat, Upload, User
from tests.support.api import ok
from tests.support.files import MADRID, load, long_table, moments
from tests.support.servers import wait_for

on_postgres = pytest.mark.parametrize("new_api", ["postgres"], indirect=True)
TABLES = (Profile, Edit, Repeat)
WRITES = {
    "add": lambda session, days, upload: profiles.add(session, days, upload),
    "save": lambda session, days, upload: profiles.save(session, days),
    "edit": lambda session, days, upload: edits.record_creation(session, np.full(len(days), upload), days),
    "repeat": lambda session, days, upload: edits.record_repeats(session, upload, days, days.quality > 0),
}


@pytest.fixture
def runtime(api):
    """User 1 has a row in each table, from uploads 1 to 3."""
    for kwh in (load(3), load(3)[::-1], load(3)[::-1]):
        ok(api.post("/readings", params={"timezone": MADRID}, content=long_table(moments("2024-01-13", 3), kwh)))
    assert all(counts(api.runtime))
    return api.runtime


def days_of(*users):
    count = len(users)
    return Profiles(np.array(users), np.arange(count) + 15_000, np.ones((count, 25)), np.full((count, 25), 2, "u1"))


def counts(runtime):
    with runtime.reading() as tx:
        return [tx.session.scalar(select(func.count()).select_from(table)) for table in TABLES]


def committed(runtime, action):
    with runtime.writing() as tx:
        action(tx.session)


def race(runtime, first, second):
    """The second has to wait for the first, which only then commits."""

    def someone_waits():
        with runtime.reading() as tx:
            waiting = (
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
            )
            return tx.session.scalar(text(waiting))

    with ThreadPoolExecutor(1) as thread:
        with runtime.writing() as tx:
            first(tx.session)
            waiter = thread.submit(committed, runtime, second)
            wait_for(lambda: waiter.done() or someone_waits())
            assert not waiter.done()
        waiter.result()


def erase(session):
    session.execute(delete(User))


def test_rows_of_an_unknown_user_or_upload_are_refused(runtime):
    before = counts(runtime)
    cases = [(name, [1] * count + [2], 1) for name in WRITES for count in (0, 600)]
    for name, users, upload in [*cases, ("edit", [1], 9), ("repeat", [1], 9)]:
        with pytest.raises(IntegrityError), runtime.writing() as tx:
            WRITES[name](tx.session, days_of(*users), upload)
    for statement in [update(User).values(pk=2), *(update(table).values(user_pk=2) for table in TABLES)]:
        with pytest.raises(IntegrityError), runtime.writing() as tx:
            tx.session.execute(statement)
    assert counts(runtime) == before


def test_rows_go_with_their_upload_and_their_user(runtime):
    committed(runtime, lambda session: session.execute(delete(Upload)))
    assert counts(runtime) == [1, 0, 0]
    committed(runtime, erase)
    assert counts(runtime) == [0, 0, 0]


@on_postgres
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_an_erasure_waits_for_a_write_and_takes_its_rows_too(runtime, write):
    race(runtime, lambda session: write(session, days_of(1), 1), erase)
    assert counts(runtime) == [0, 0, 0]


@on_postgres
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_waits_for_an_erasure_and_is_refused(runtime, write):
    with pytest.raises(IntegrityError):
        race(runtime, erase, lambda session: write(session, days_of(1), 1))
    assert counts(runtime) == [0, 0, 0]


@on_postgres
def test_neither_an_old_snapshot_nor_truncation_leaves_rows_behind(runtime):
    with pytest.raises(NotSupportedError, match="READ COMMITTED"), runtime.reading() as tx:
        erase(tx.session)
    committed(runtime, lambda session: session.execute(text("TRUNCATE users CASCADE")))
    assert counts(runtime) == [0, 0, 0]
