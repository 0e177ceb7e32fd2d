"""The users and days that a request is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import compress
from typing import Self

import numpy as np
import polars as pl
from sqlalchemy import select

from app.arrays import Floats, Ints
from app.days import Calendar, Profiles, to_date, to_day
from app.db import profiles
from app.db.bulk import batched
from app.db.tables import Fleet, User
from app.errors import InvalidInput, TooLarge
from app.services.readings import LONGEST_RANGE_DAYS
from app.services.registry import Loaded
from app.services.runtime import Transaction

DEFAULT_RANGE_DAYS = 366
USERS_AT_ONCE = 64
MOST_VALUES = 30_000_000  # in one reply, or in the sample paths behind it


@dataclass(frozen=True)
class Selection:
    """Some users of one fleet. In its profiles, `user` indexes `users`."""

    users: Sequence[User]
    stored: Profiles  # whole histories
    known: Profiles  # the same, under any days that came with the request

    @classmethod
    def load(cls, tx: Transaction, users: Sequence[User]) -> Self:
        stored = profiles.load_indexed(tx.session, [user.pk for user in users], users[0].fleet.calendar.width)
        return cls(users, stored, stored)

    @property
    def fleet(self) -> Fleet:
        return self.users[0].fleet

    @property
    def ids(self) -> pl.Series:
        return pl.Series("user_id", [user.user_id for user in self.users], pl.String)

    def replacing(self, days: Profiles) -> Self:
        """With these days in place of the stored ones."""
        others = self.known[~np.isin(self.known.keys, days.keys)]
        return replace(self, known=Profiles.concatenate([others, days]))

    def without(self, users: Ints) -> Self:
        if not len(users):
            return self
        kept = ~np.isin(np.arange(len(self.users)), users)

        def cut(days: Profiles) -> Profiles:
            days = days[kept[days.user]]
            return replace(days, user=(np.cumsum(kept) - 1)[days.user])

        return type(self)(list(compress(self.users, kept)), cut(self.stored), cut(self.known))

    def spans(self) -> tuple[Ints, Ints]:
        """[U] twice: each user's first and last known day. With none, the first is after the last."""
        first, last = np.full(len(self.users), profiles.LAST_DAY), np.full(len(self.users), profiles.FIRST_DAY)
        np.minimum.at(first, self.known.user, self.known.day)
        np.maximum.at(last, self.known.user, self.known.day)
        return first, last

    def between(self, first: Ints, last: Ints) -> Profiles:
        """Every day from each user's first to their last, blank where nothing is known."""
        counts = (last - first + 1).clip(0)
        check_size(int(counts.sum()) * self.known.kwh.shape[1])
        user = np.repeat(np.arange(len(self.users)), counts)
        return self.known.pick(user, first[user] + np.arange(len(user)) - (np.cumsum(counts) - counts)[user])

    def in_range(self, start: date | None, end: date | None) -> Profiles:
        """An end that is not given is the user's own, though a default start lies at most a year before the end."""
        first, last = self.spans()
        if (first > last).any() and not (start and end):
            user_id = self.users[int(np.argmax(first > last))].user_id
            raise InvalidInput(f"User {user_id!r} has no readings to set a range by. Give start and end.")
        if end:
            last = np.full_like(last, to_day(end))
        elif start:
            last = last.clip(to_day(start))
        first = np.full_like(first, to_day(start)) if start else first.clip(last - DEFAULT_RANGE_DAYS + 1, last)
        widest = np.argmax(last - first)
        check_range(first[widest], last[widest])
        return self.between(first, last)


def check_range(first: int, last: int, longest: int = LONGEST_RANGE_DAYS) -> None:
    if first > last:
        raise InvalidInput(f"The start, {to_date(first)}, is after the end, {to_date(last)}. Swap them.")
    if last - first >= longest:
        raise InvalidInput(f"The range has {last - first + 1} days, and the limit is {longest}. Ask for it in parts.")


def check_size(values: int) -> None:
    if values > MOST_VALUES:
        raise TooLarge(
            f"This takes {values:,} values, and the limit is {MOST_VALUES:,}. "
            "Ask for fewer days, users, quantiles or samples, or use POST /exports."
        )


def grid(calendar: Calendar, days: Profiles, users: int, first: int, last: int) -> Floats:
    """[U, D, T] float32 of measured readings, where `days.user` counts from 0."""
    kwh = np.full((users, last - first + 1, calendar.slots), np.nan, np.float32)
    kwh[days.user, days.day - first] = calendar.to_clock(days.day, days.measured)
    return kwh


def groups_of(tx: Transaction, users: Sequence[User]) -> Iterator[Selection]:
    """Many users, in their order and in bounded memory."""
    for some in batched(users, USERS_AT_ONCE):
        yield from _compact(Selection.load(tx, some))


def in_groups(tx: Transaction, pks: Sequence[int], loaded: Loaded | None) -> Iterator[Selection]:
    """The same by key, passing over those whom the version, if there is one, cannot model."""
    for some in batched(pks, USERS_AT_ONCE):
        for group in groups_of(tx, tx.session.scalars(select(User).where(User.pk.in_(some)).order_by(User.pk)).all()):
            days = group.known
            rest = group.without(days.user[~loaded.model.accepts(days.measured[:, None])]) if loaded else group
            if rest.users:
                yield rest


def _compact(selection: Selection) -> Iterator[Selection]:
    """Users share one grid of days, which a single stray date can stretch over decades."""
    days, users = selection.known, np.arange(len(selection.users))
    if len(users) == 1 or not len(days) or len(users) * np.ptp(days.day) * days.kwh.shape[1] <= MOST_VALUES // 3:
        yield selection
    else:
        for others in reversed(np.array_split(users, 2)):
            yield from _compact(selection.without(others))
