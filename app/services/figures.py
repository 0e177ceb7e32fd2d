"""Each version's daily figures for its fleet, kept in step with the readings.

They are sums over the bounded sample of users that the version was trained on, so making a day's figures again costs
the same in any fleet. That is done one day at a time, which gives the same bits whoever does it and whenever.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, select, update

from app.arrays import Floats, Ints
from app.db.bulk import batched, pack, unpack, upsert
from app.db.tables import ChangedDay, DayFigures, Embedding, Fleet, ModelVersion
from app.model.interface import Figures, Readings
from app.services import conditions, outages
from app.services.registry import Loaded
from app.services.runtime import Runtime, Transaction

_DAYS_AT_ONCE = 64
_catching_up: dict[int, Lock] = {}  # by fleet, so that a crowd of requests after an upload does the work once


class _Known(NamedTuple):
    revision: int
    figures: Figures


def current(tx: Transaction, fleet: Fleet, loaded: Loaded) -> Figures:
    """As of this reading transaction's snapshot."""
    key = ("figures", loaded.version)
    known: _Known | None = tx.runtime.cache.get(key)
    if known and known.revision == fleet.revision:
        return known.figures
    with _catching_up.setdefault(fleet.pk, Lock()):
        known = tx.runtime.cache.get(key)
        stored_revision = _stored_revision(tx, loaded)
        usable = known and stored_revision <= known.revision <= fleet.revision
        start = known if known and usable else _Known(stored_revision, _stored(tx, loaded))
        figures = _remade(tx, fleet, loaded, start.figures, _changed_since(tx, fleet, start.revision))
        if not known or known.revision < fleet.revision:
            tx.runtime.cache.put(key, _Known(fleet.revision, figures))
    return figures


def store(runtime: Runtime, fleet_pk: int, loaded: Loaded) -> None:
    """Bring the stored figures up to date, so that no request has to."""
    with runtime.reading() as tx:
        fleet = tx.session.get_one(Fleet, fleet_pk)
        figures, since = current(tx, fleet, loaded), _stored_revision(tx, loaded)
        changed = _changed_since(tx, fleet, since)
    with runtime.writing() as tx:
        unmoved = (ModelVersion.version == loaded.version) & (ModelVersion.figures_revision == since)
        advance = update(ModelVersion).where(unmoved).values(figures_revision=fleet.revision)
        if tx.session.scalar(advance.returning(ModelVersion.version)):
            for days in batched(changed, 5_000):
                tx.session.execute(delete(DayFigures).filter_by(version=loaded.version).where(DayFigures.day.in_(days)))
            rows = np.isin(figures.days, changed)
            sums = pack(figures.values[rows], "<f4")
            version, day = [loaded.version] * len(sums), figures.days[rows].tolist()
            upsert(tx.session, DayFigures, version=version, day=day, sums=sums)


def _stored_revision(tx: Transaction, loaded: Loaded) -> int:
    return tx.session.get_one(ModelVersion, loaded.version).figures_revision


def _stored(tx: Transaction, loaded: Loaded) -> Figures:
    query = select(DayFigures.day, DayFigures.sums).filter_by(version=loaded.version).order_by(DayFigures.day)
    rows = tx.session.execute(query).all()
    return Figures(np.array([day for day, _ in rows], np.int64), unpack([sums for _, sums in rows], "<f4"))


def _changed_since(tx: Transaction, fleet: Fleet, revision: int) -> Sequence[int]:
    query = select(ChangedDay.day).where(ChangedDay.fleet_pk == fleet.pk, ChangedDay.revision > revision)
    return tx.session.scalars(query.order_by(ChangedDay.day)).all()


def _remade(tx: Transaction, fleet: Fleet, loaded: Loaded, old: Figures, changed: Sequence[int]) -> Figures:
    if not changed:
        return old
    kept = ~np.isin(old.days, changed)
    by_day = dict(zip(old.days[kept].tolist(), old.values[kept], strict=True))
    by_day.update(_sums(tx, fleet, loaded, np.array(changed)))
    days = sorted(by_day)
    if not days:
        return Figures(old.days[:0], old.values[:0])
    return Figures(np.array(days), np.array([by_day[day] for day in days], np.float32))


def _sums(tx: Transaction, fleet: Fleet, loaded: Loaded, days: Ints) -> Iterator[tuple[int, Floats]]:
    query = select(Embedding.user_pk, Embedding.traits).filter_by(version=loaded.version, trained_on=True)
    rows = tx.session.execute(query.order_by(Embedding.user_pk)).all()
    members, traits = [pk for pk, _ in rows], unpack([traits for _, traits in rows], "<f4")
    calendar = fleet.calendar
    for block in np.split(days, np.flatnonzero(np.diff(days // _DAYS_AT_ONCE)) + 1):
        first, last = int(block[0]), int(block[-1])
        stored = outages.ordinary_days(tx, fleet, members, first, last)
        clock = calendar.to_clock(stored.day, stored.measured).astype(np.float32)
        dates = conditions.dates(tx, fleet, first, last, loaded.labels)
        for day in np.intersect1d(block, stored.day).tolist():
            today, at = stored.day == day, slice(day - first, day - first + 1)
            date = replace(
                dates, first=day, holiday=dates.holiday[at], celsius=dates.celsius[at], labels=dates.labels[at]
            )
            yield day, loaded.model.figures(Readings(clock[today, None], date), traits[stored.user[today]])[0]
