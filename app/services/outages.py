"""When a meter could not have used energy: outside its active dates, and while the supply was out."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import bindparam, func, select

from app.arrays import Bools, Floats
from app.days import DAY_SECONDS, Calendar, Profiles, to_day
from app.db import profiles
from app.db.tables import ChangedDay, Fleet, Outage, User
from app.errors import InvalidInput, NotFound, TooLarge
from app.services import fleets
from app.services.runtime import Transaction
from app.services.selection import Selection

MOST_OUTAGES = 10_000  # of a whole fleet, and of each user

_OF_USERS = (
    select(Outage.user_pk, Outage.start, Outage.end)
    .where(Outage.fleet_pk == bindparam("fleet"), Outage.user_pk.is_(None) | Outage.user_pk.in_(bindparam("users")))
    .order_by(Outage.start)
)


class Cut(NamedTuple):
    user: int | None  # an index into the users that it was loaded for, or None for them all
    start: int
    end: int


def instants_of(calendar: Calendar, start: date, end: date) -> tuple[int, int]:
    """A date includes its whole day, at either end. The second instant is not included."""

    def boundary(when: date, days_later: int) -> int:
        if isinstance(when, datetime):
            return calendar.instant_of(when)
        return int(calendar.starts(np.array([to_day(when) + days_later]))[0])

    first, last = boundary(start, 0), boundary(end, 1)
    if first >= last:
        raise InvalidInput(f"The start, {start}, is not before the end, {end}. Swap them.")
    return first, last


def record(tx: Transaction, fleet: Fleet, user: User | None, start: date, end: date) -> Outage:
    first, last = instants_of(fleet.calendar, start, end)
    details = {"fleet_pk": fleet.pk, "user_pk": user and user.pk, "start": first, "end": last}
    if (outage := tx.session.scalar(select(Outage).filter_by(**details))) is None:
        others = select(func.count()).select_from(Outage).filter_by(fleet_pk=fleet.pk, user_pk=details["user_pk"])
        if tx.session.scalars(others).one() >= MOST_OUTAGES:
            raise TooLarge(f"A fleet or a user can have {MOST_OUTAGES:,} outages. Remove old ones first.")
        tx.session.add(outage := Outage(**details))
        _touch(tx, fleet, outage)
        tx.session.flush()
    return outage


def remove(tx: Transaction, fleet: Fleet, outage_id: int) -> None:
    outage = tx.session.get(Outage, outage_id)
    if outage is None or outage.fleet_pk != fleet.pk:
        raise NotFound(f"Fleet {fleet.name!r} has no outage {outage_id}. GET /fleets/{{fleet}}/outages lists them.")
    tx.session.delete(outage)
    _touch(tx, fleet, outage)


def _touch(tx: Transaction, fleet: Fleet, outage: Outage) -> None:
    """The fleet's figures leave out what was logged in an outage. Only days that ever had readings have figures."""
    days = select(ChangedDay.day).where(ChangedDay.fleet_pk == fleet.pk)
    near = ChangedDay.day.between(outage.start // DAY_SECONDS - 1, outage.end // DAY_SECONDS + 1)  # in any zone
    fleets.touch(tx, fleet, tx.session.scalars(days.where(near)), [outage.user_pk] if outage.user_pk else None)


def active(users: Sequence[User], asked: Profiles) -> Bools:
    """[N], where `asked.user` indexes `users`."""
    first = np.array([to_day(user.active_from) if user.active_from else -np.inf for user in users])
    last = np.array([to_day(user.active_to) if user.active_to else np.inf for user in users])
    return (first[asked.user] <= asked.day) & (asked.day <= last[asked.user])


def load(tx: Transaction, fleet: Fleet, pks: Sequence[int]) -> list[Cut]:
    """The outages of these users and of their fleet, in order of start."""
    index_of: dict[int | None, int] = {pk: index for index, pk in enumerate(pks)}
    rows = tx.session.connection().execute(_OF_USERS, {"fleet": fleet.pk, "users": list(pks)})
    return [Cut(index_of.get(user_pk), start, end) for user_pk, start, end in rows]


def ordinary_days(tx: Transaction, fleet: Fleet, pks: Sequence[int], first: int, last: int) -> Profiles:
    """What is stored of these users, whom `Profiles.user` indexes, with their outages as gaps."""
    days = profiles.load_indexed(tx.session, pks, fleet.calendar.width, first, last)
    return _as_gaps(fleet.calendar, load(tx, fleet, pks), days)


def hidden_in(tx: Transaction, selection: Selection) -> Selection:
    return hidden(load(tx, selection.fleet, [user.pk for user in selection.users]), selection)


def hidden(cuts: Sequence[Cut], selection: Selection) -> Selection:
    """With its users' outages as gaps, for all that a model is told of them."""
    stored = _as_gaps(calendar := selection.fleet.calendar, cuts, selection.stored)
    known = stored if selection.known is selection.stored else _as_gaps(calendar, cuts, selection.known)
    return replace(selection, stored=stored, known=known)


def _as_gaps(calendar: Calendar, cuts: Sequence[Cut], days: Profiles) -> Profiles:
    """What meters logged in outages says nothing of their habits, or of how the fleet stood."""
    return replace(days, quality=days.quality * (supplied(calendar, cuts, days) == 1)) if cuts else days


def supplied(calendar: Calendar, cuts: Sequence[Cut], days: Profiles) -> Floats:
    """[N, width]: the share of each interval in which the supply was on."""
    share, begins, ends = np.ones(days.kwh.shape), calendar.starts(days.day), calendar.starts(days.day + 1)
    counted_until = begins.copy()  # [N] so that overlapping outages count once
    earliest, latest = (begins.min(), ends.max()) if len(days) else (0, 0)
    for user, start, end in (cut for cut in cuts if earliest < cut.end and cut.start < latest):
        rows = (begins < end) & (ends > start) & (user is None or days.user == user)
        opens, since = calendar.instants(days.day[rows]), np.maximum(start, counted_until[rows, None])
        share[rows] -= (np.minimum(end, opens + calendar.step) - np.maximum(since, opens)).clip(0) / calendar.step
        counted_until[rows] = np.maximum(counted_until[rows], end)
    return share.round(9)
