"""Finding and registering users."""

import json
from collections.abc import Sequence
from datetime import date
from hashlib import blake2b
from typing import Any

import numpy as np
from sqlalchemy import Integer, bindparam, insert, literal, select
from sqlalchemy.orm.attributes import flag_modified

from app.arrays import Ints
from app.db.bulk import batched, listing
from app.db.profiles import USERS_A_QUERY
from app.db.tables import Fleet, User
from app.errors import Conflict, InvalidInput, NotFound
from app.services import fleets
from app.services.runtime import Transaction

# Building a statement costs more than running it, so those that every request needs are built once.
_BY_ID = select(User).where(User.user_id == bindparam("user_id"))


def find(tx: Transaction, user_id: str, *, lock: bool = False) -> User:
    """`lock` takes the lock of the user's fleet."""
    user = tx.session.scalar(_BY_ID, {"user_id": user_id})
    if user is None:
        raise NotFound(f"There is no user {user_id!r}. Register it with POST /users, or upload its readings.")
    tx.access.require_fleet(user.fleet.name)
    tx.subject |= {"fleet": user.fleet.name, "user_pk": user.pk}
    if lock:
        fleets.find(tx, user.fleet.name, lock=True)
        if tx.session.get(User, user.pk, populate_existing=True) is None:  # erased while this waited
            return find(tx, user_id, lock=True)
    return user


def find_many(tx: Transaction, user_ids: Sequence[str]) -> list[User]:
    found = {user.user_id: user for user in tx.session.scalars(select(User).where(User.user_id.in_(user_ids)))}
    users = [found.get(user_id) or find(tx, user_id) for user_id in dict.fromkeys(user_ids)]
    for user in users:
        tx.access.require_fleet(user.fleet.name)
    return users


def register(
    tx: Transaction, fleet: Fleet, user_ids: Sequence[str], upload_id: int | None = None
) -> tuple[Ints, dict[int, str]]:
    """The `pk` of each of these distinct ids in a locked fleet, and the new ones by theirs."""
    connection, pks, new = tx.session.connection(), list[int](), dict[int, str]()
    for some in batched(user_ids, USERS_A_QUERY):
        found = {}
        known = select(User.user_id, User.pk, User.fleet_pk).where(User.user_id.in_(listing(tx.session, some)))
        for user_id, pk, fleet_pk in connection.execute(known).all():
            if fleet_pk != fleet.pk:
                raise Conflict(f"User {user_id!r} belongs to another fleet. Use that fleet, or erase the user first.")
            found[user_id] = pk
        if unknown := [user_id for user_id in some if user_id not in found]:
            rows = listing(tx.session, unknown).add_columns(literal(fleet.pk), literal(upload_id, Integer))
            adding = insert(User).from_select([User.user_id, User.fleet_pk, User.upload_id], rows)
            added = dict(connection.execute(adding.returning(User.user_id, User.pk)).all())
            found |= added
            new |= {pk: user_id for user_id, pk in added.items()}
        pks += (found[user_id] for user_id in some)
    return np.array(pks, np.int64), new


def first_known(tx: Transaction, fleet: Fleet, user_ids: Sequence[str]) -> str | None:
    """One of these ids that is in the fleet."""
    for some in batched(user_ids, USERS_A_QUERY):
        known = select(User.user_id, User.fleet_pk).where(User.user_id.in_(listing(tx.session, some)))
        for user_id, fleet_pk in tx.session.execute(known):
            if fleet_pk == fleet.pk:
                return user_id
    return None


def describe(tx: Transaction, user: User, details: dict[str, Any]) -> None:
    """Set any of `attributes`, `active_from` and `active_to` for a user of a locked fleet."""
    before = json.dumps(user.attributes, sort_keys=True)
    for name, value in details.items():
        setattr(user, name, value)
    if json.dumps(user.attributes, sort_keys=True) != before:
        flag_modified(user, "attributes")  # to Python, and so to SQLAlchemy, true for 1 is no change
    if (user.active_from or date.min) > (user.active_to or date.max):
        raise InvalidInput(f"active_from, {user.active_from}, is after active_to, {user.active_to}. Swap them.")
    if tx.session.is_modified(user):
        user.upload_id = None  # someone has cared for this user, so reverting that upload leaves it be
        fleets.touch(tx, user.fleet)


def random_keys(user_ids: Sequence[str]) -> Ints:
    """[U] uint64 that key each user's random draws, the same in every process and database."""
    digests = b"".join(blake2b(user_id.encode(), digest_size=8).digest() for user_id in user_ids)
    return np.frombuffer(digests, "<u8").copy()
