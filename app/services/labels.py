"""Names that analysts give to days, for a whole fleet or for one user."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, delete, insert, select

from app.arrays import Ints
from app.db.tables import Label
from app.errors import InvalidInput, NotFound, TooLarge, plainly
from app.services import fleets
from app.services.fields import Name
from app.services.runtime import Transaction
from app.services.subjects import Subject

MOST_NAMES, MOST_LABELLED_DAYS = 200, 100_000  # for each subject


def own(tx: Transaction, subject: Subject) -> dict[str, Ints]:
    """Each label's days, ascending."""
    return _days_by_name(tx, _of(subject))


def applying_to(tx: Transaction, subject: Subject) -> dict[str, Ints]:
    """A user's days carry the fleet's labels too."""
    return _days_by_name(tx, _of(subject) | _of(subject._replace(user=None)))


def add(tx: Transaction, subject: Subject, labels: Mapping[str, Collection[int]]) -> int:
    """The fleet is locked. Returns the number of labelled days that are new."""
    stored = {(name, day) for name, days in own(tx, subject).items() for day in days.tolist()}
    new = {(name, day) for name, days in labels.items() for day in days} - stored
    if len({name for name, _ in stored | new}) > MOST_NAMES or len(stored | new) > MOST_LABELLED_DAYS:
        raise TooLarge(
            f"A fleet or a user can have {MOST_NAMES} labels, on {MOST_LABELLED_DAYS:,} days in all. Remove some first."
        )
    for name in labels:
        _check_name(name)
    if new:
        whose = {"fleet_pk": subject.fleet.pk, "user_pk": subject.user_pk}
        tx.session.execute(insert(Label), [{**whose, "name": name, "day": day} for name, day in sorted(new)])
        _touch(tx, subject, [day for _, day in new])
    return len(new)


def remove(tx: Transaction, subject: Subject, name: str, days: Collection[int] | None) -> int:
    """The fleet is locked. Without days, the label goes from all of them. Returns how many lost it."""
    if name not in own(tx, subject):
        whose, remedy = f"Fleet {subject.fleet.name!r}", "GET /labels lists them"
        if subject.user is not None:
            whose, remedy = f"User {subject.user.user_id!r}", "GET /labels?user_id= lists them"
        if name in applying_to(tx, subject):
            remedy = "It is the fleet's, so it can only be taken from the whole fleet"
        raise NotFound(f"{whose} has no label {name!r} of its own. {remedy}.")
    statement = delete(Label).where(_of(subject), Label.name == name).returning(Label.day)
    removed = tx.session.scalars(statement if days is None else statement.where(Label.day.in_(days))).all()
    if removed:
        _touch(tx, subject, removed)
    return len(removed)


def _of(subject: Subject) -> ColumnElement[bool]:
    return (Label.fleet_pk == subject.fleet.pk) & (Label.user_pk == subject.user_pk)


def _days_by_name(tx: Transaction, which: ColumnElement[bool]) -> dict[str, Ints]:
    days = defaultdict(list)
    for name, day in tx.session.execute(select(Label.name, Label.day).where(which)):
        days[name].append(day)
    return {name: np.unique(days[name]) for name in sorted(days)}


def _check_name(name: str) -> None:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        raise InvalidInput(f"{name[:50]!r} cannot be a label. {plainly(error.errors()[0]['msg'])}.") from error


def _touch(tx: Transaction, subject: Subject, days: Collection[int]) -> None:
    """Only a fleet's labels are inputs to its models, so only they put figures out of date."""
    fleets.touch(tx, subject.fleet, days if subject.user is None else ())
