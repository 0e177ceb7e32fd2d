"""Profiles as arrays, in and out of their table. `Profiles.user` holds `User.pk`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, bindparam, delete, func, select
from sqlalchemy.orm import Session

from app.arrays import Ints
from app.days import EARLIEST, LATEST, Profiles, Quality, to_day
from app.db.bulk import batched, insert, unpack, upsert
from app.db.tables import Profile, User

USERS_A_QUERY = 5_000
FIRST_DAY, LAST_DAY = to_day(EARLIEST), to_day(LATEST)
NO_UPLOAD = 0

_table = Profile.__table__
_SELECT = (
    select(_table.c.user_pk, _table.c.day, _table.c.kwh, _table.c.quality)
    .where(_table.c.user_pk.in_(bindparam("users")), _table.c.day.between(bindparam("first"), bindparam("last")))
    .order_by(_table.c.user_pk, _table.c.day)
    .execution_options(binary=True)
)
_WITH_UPLOAD = _SELECT.add_columns(func.coalesce(_table.c.upload_id, NO_UPLOAD))


def load(session: Session, users: Sequence[int], width: int, first: int = FIRST_DAY, last: int = LAST_DAY) -> Profiles:
    """The stored days of these users, in order of user and day."""
    return _profiles(_fetch(session, _SELECT, users, first, last), width)


def load_indexed(
    session: Session, users: Sequence[int], width: int, first: int = FIRST_DAY, last: int = LAST_DAY
) -> Profiles:
    """The same, except that `Profiles.user` indexes `users`."""
    stored, order = load(session, users, width, first, last), np.argsort(users)
    return replace(stored, user=order[np.searchsorted(users, stored.user, sorter=order)])


def load_made_by(session: Session, upload_id: int, users: Sequence[int], width: int, first: int, last: int) -> Profiles:
    stored, made_by = _with_uploads(session, users, width, first, last)
    return stored[made_by == upload_id]


def load_matching(session: Session, wanted: Profiles) -> tuple[Profiles, Ints]:
    """For each of these user-days, what is stored (blank if nothing) and its row's `upload_id`."""
    width = wanted.kwh.shape[1]
    found, uploads = Profiles.blank(wanted.user, wanted.day, width), np.full(len(wanted), NO_UPLOAD)
    # Asking by quarter keeps one stray date from pulling in years of every user's history.
    quarters = wanted.day // 92
    for quarter in np.unique(quarters):
        users, days = np.unique(wanted.user[quarters == quarter]).tolist(), wanted.day[quarters == quarter]
        stored, made_by = _with_uploads(session, users, width, int(days.min()), int(days.max()))
        if len(stored):
            here, there = found.rows_in(stored)
            found.kwh[here], found.quality[here] = stored.kwh[there], stored.quality[there]
            uploads[here] = made_by[there]
    return found, uploads


def add(session: Session, profiles: Profiles, upload_id: int | None) -> None:
    """Store user-days that have a reading each, and no row yet."""
    maker = {"upload_id": np.full(len(profiles), upload_id)} if upload_id else {}
    insert(session, Profile, **_columns(profiles), **maker)


def save(session: Session, profiles: Profiles) -> None:
    """Overwrite these user-days, which no upload then counts as its own. A day with no reading has no row."""
    holds_any = profiles.quality.any(axis=1)
    kept, emptied = profiles[holds_any], profiles[~holds_any]
    upsert(session, Profile, **_columns(kept))
    if len(emptied):
        statement = delete(Profile).where(Profile.user_pk == bindparam("user"), Profile.day == bindparam("when"))
        pairs = zip(emptied.user.tolist(), emptied.day.tolist(), strict=True)
        session.connection().execute(statement, [{"user": user, "when": day} for user, day in pairs])


def spans(session: Session, users: Sequence[int]) -> dict[int, tuple[int, int]]:
    """The first and last stored day of each of these users that has one."""
    own = Profile.user_pk == User.pk
    first, last = (select(edge(Profile.day)).where(own).scalar_subquery() for edge in (func.min, func.max))
    queries = (select(User.pk, first, last).where(User.pk.in_(some)) for some in batched(users, USERS_A_QUERY))
    return {pk: (first, last) for query in queries for pk, first, last in session.execute(query) if first is not None}


def users_of(fleet_pk: int) -> Select[int]:
    return select(User.pk).where(User.fleet_pk == fleet_pk)


def _columns(profiles: Profiles) -> dict[str, NDArray[Any]]:
    measured = profiles.quality == Quality.MEASURED
    return {
        "user_pk": profiles.user,
        "day": profiles.day,
        "count": measured.sum(1),
        "total": profiles.kwh.sum(1, where=measured),
        "kwh": np.asarray(profiles.kwh, "<f8"),
        "quality": np.asarray(profiles.quality, "u1"),
    }


def _with_uploads(session: Session, users: Sequence[int], width: int, first: int, last: int) -> tuple[Profiles, Ints]:
    *columns, upload = _fetch(session, _WITH_UPLOAD, users, first, last)
    return _profiles(columns, width), np.array(upload, np.int64)


def _profiles(columns: list[Sequence[Any]], width: int) -> Profiles:
    user, day, kwh, quality = columns
    return Profiles(
        np.array(user, np.int64), np.array(day, np.int64), unpack(kwh, "<f8", width), unpack(quality, "u1", width)
    )


def _fetch(session: Session, query: Select[Any], users: Sequence[int], first: int, last: int) -> list[Sequence[Any]]:
    """By column."""
    rows: list[Any] = []
    for some in batched(sorted(users), USERS_A_QUERY):
        with session.connection().execute(query, {"users": some, "first": first, "last": last}) as result:
            rows += result.cursor.fetchall()  # as the driver's own tuples, which takes half the time
    return list(zip(*rows, strict=True)) if rows else [()] * len(query.selected_columns)
