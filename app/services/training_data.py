"""The bounded sample of a fleet that a model trains on."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import exists, func, select

from app.arrays import Floats, Ints
from app.db import profiles
from app.db.tables import Fleet, Profile, User
from app.errors import InvalidInput
from app.model.interface import Model, Readings
from app.services import conditions, outages
from app.services.runtime import Transaction
from app.services.selection import grid
from app.services.users import random_keys

FEWEST_DAYS = 14  # user-days, each more than half measured
MOST_USERS, MOST_DAYS, MOST_CELLS = 2_000, 1_096, 40_000_000
_USERS_AT_ONCE = 200


@dataclass(frozen=True)
class Sample:
    users: Ints  # [U] User.pk
    keys: Ints  # [U] uint64
    readings: Readings
    labels: list[str]


def require_enough(tx: Transaction, fleet: Fleet) -> None:
    usable = Profile.user_pk.in_(profiles.users_of(fleet.pk)), Profile.count > fleet.calendar.slots // 2
    _require_days(len(tx.session.scalars(select(Profile.day).where(*usable).limit(FEWEST_DAYS)).all()), "")


def draw(tx: Transaction, fleet: Fleet, recipe: type[Model]) -> Sample:
    """Users are taken in the order of their keys, so that one version's sample is much like the last one's."""
    calendar = fleet.calendar
    measured = exists().where(Profile.user_pk == User.pk, Profile.count > 0)
    rows = tx.session.execute(select(User.pk, User.user_id).where(User.fleet_pk == fleet.pk, measured)).all()
    if not rows:
        _require_days(0, "")
    keys = random_keys([user_id for _, user_id in rows])
    chosen = keys.argsort()[:MOST_USERS]
    pks, keys = np.array([pk for pk, _ in rows])[chosen], keys[chosen]
    first, last = _window(tx, pks.tolist())
    room = MOST_CELLS // ((last - first + 1) * calendar.slots)

    kwh = np.empty((min(room, len(pks)), last - first + 1, calendar.slots), np.float32)
    taken: list[int] = []
    for start in range(0, len(pks), _USERS_AT_ONCE):
        part = kwh_of(tx, fleet, pks[start : start + _USERS_AT_ONCE].tolist(), first, last)
        usable = np.flatnonzero(recipe.accepts(part) & np.isfinite(part).any(axis=(1, 2)))[: len(kwh) - len(taken)]
        kwh[len(taken) : len(taken) + len(usable)] = part[usable]
        taken += (start + usable).tolist()
        if len(taken) == len(kwh):
            break
    kwh = kwh[: len(taken)]
    mostly_measured = np.isfinite(kwh).sum(2) > calendar.slots // 2
    _require_days(int(mostly_measured.sum()), " that this recipe can use (the paper recipe takes no negative readings)")
    labels = conditions.label_names(tx, fleet)
    return Sample(pks[taken], keys[taken], Readings(kwh, conditions.dates(tx, fleet, first, last, labels)), labels)


def kwh_of(tx: Transaction, fleet: Fleet, users: list[int], first: int, last: int) -> Floats:
    """[U, D, T]: the readings that a model may learn from."""
    return grid(fleet.calendar, outages.ordinary_days(tx, fleet, users, first, last), len(users), first, last)


def _window(tx: Transaction, users: list[int]) -> tuple[int, int]:
    """The latest three years that are at least half as full as the fullest, so that a stray date cannot move them."""
    query = select(Profile.day, func.sum(Profile.count)).where(Profile.user_pk.in_(users), Profile.count > 0)
    days, counts = np.array(tx.session.execute(query.group_by(Profile.day).order_by(Profile.day)).all(), np.int64).T
    starts, running = np.searchsorted(days, days - MOST_DAYS + 1), np.pad(counts.cumsum(), (1, 0))
    held = running[1:] - running[starts]  # by the window that ends on each day
    end = np.flatnonzero(held >= held.max() / 2)[-1]
    return int(days[starts[end]]), int(days[end])


def _require_days(count: int, which: str) -> None:
    if count < FEWEST_DAYS:
        raise InvalidInput(
            f"Too little data to train: the fleet has {count} mostly measured user-days{which}, and a model needs "
            f"{FEWEST_DAYS}. Upload more readings. Until then, /impute has method=like_days and method=utility_rule."
        )
