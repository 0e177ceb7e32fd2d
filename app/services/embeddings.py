"""Users' embeddings: storing a version's, reading one user's, and finding the nearest."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from app.arrays import Floats
from app.db import profiles
from app.db.bulk import batched, pack, unpack, upsert
from app.db.tables import Embedding, Fleet, Profile, User
from app.errors import Conflict
from app.model.interface import Progress, Readings
from app.services import conditions, outages
from app.services.inputs import EmbeddingSource, inputs_for, summary
from app.services.registry import Loaded
from app.services.runtime import Runtime, Transaction
from app.services.selection import Selection, grid, in_groups

_USERS_A_TRANSACTION = 1024


class _Row(NamedTuple):
    user_pk: int
    readings: int
    level: float
    traits: bytes


def store_all(
    runtime: Runtime, fleet: Fleet, loaded: Loaded, trained_on: Collection[int], progress: Progress
) -> set[int]:
    """For every user of the fleet. Returns those whom the recipe cannot model."""
    with runtime.reading() as tx:
        everyone = tx.session.scalars(profiles.users_of(fleet.pk).order_by(User.pk)).all()
    left_out = set(everyone)
    for pks in batched(everyone, _USERS_A_TRANSACTION):
        rows: list[_Row] = []
        with runtime.reading() as tx:
            for selection in in_groups(tx, pks, loaded):
                rows += _embedded(tx, outages.hidden_in(tx, selection), loaded)
                left_out -= {user.pk for user in selection.users}
                progress(1 - len(left_out) / len(everyone))
        with runtime.writing() as tx:
            not_erased = select(User.pk).where(User.pk.in_(pks)).with_for_update(read=True, key_share=True)
            present = set(tx.session.scalars(not_erased))
            rows = [row for row in rows if row.user_pk in present]
            upsert(
                tx.session,
                Embedding,
                version=[loaded.version] * len(rows),
                user_pk=[row.user_pk for row in rows],
                trained_on=[row.user_pk in trained_on for row in rows],
                count=[row.readings for row in rows],
                level=[row.level for row in rows],
                traits=[row.traits for row in rows],
            )
    return left_out


def concentrations(tx: Transaction, selection: Selection, loaded: Loaded) -> tuple[Floats, list[EmbeddingSource]]:
    """[K] for one user."""
    inputs = inputs_for(tx, outages.hidden_in(tx, selection), selection.known, loaded, up_to_date=True)
    found = loaded.model.embedding(inputs.histories.traits)[0].astype(np.float64)
    if not len(found):
        raise Conflict(f"Model version {loaded.version} was trained with no topics. Choose a version that has some.")
    return found, inputs.sources


def nearest(tx: Transaction, selection: Selection, own: Floats, loaded: Loaded, count: int) -> list[tuple[str, float]]:
    """By the Hellinger distance between mean topic weights, among the users with readings at training and now.

    Rare kinds of meter share a topic, and so tie. The nearest in size then come first.
    """
    has_readings = select(Profile.day).where(Profile.user_pk == User.pk, Profile.count > 0).exists()
    others = Embedding.version == loaded.version, Embedding.count > 0, has_readings, User.pk != selection.users[0].pk
    query = select(User.user_id, Embedding.level, Embedding.traits).join(User).where(*others)
    _, own_level = summary(selection.known.kwh[None])
    best: list[tuple[float, float, str]] = []
    for rows in tx.session.execute(query, execution_options={"yield_per": 5_000}).partitions():
        user_ids, levels, traits = zip(*rows, strict=True)
        theirs = loaded.model.embedding(unpack(traits, "<f4"))
        distances = np.linalg.norm(_root_weights(theirs) - _root_weights(own), axis=1) / np.sqrt(2)
        distances = distances.round(6)  # beyond that is float32's noise, which would decide ties
        keys = zip(distances.tolist(), np.abs(levels - own_level).tolist(), user_ids, strict=True)
        best = sorted([*best, *keys])[:count]
    return [(user_id, distance) for distance, _, user_id in best]


def _embedded(tx: Transaction, selection: Selection, loaded: Loaded) -> Iterator[_Row]:
    days = selection.known.day if len(selection.known) else np.array([profiles.FIRST_DAY])
    first, last, pks = int(days.min()), int(days.max()), [user.pk for user in selection.users]
    kwh = grid(selection.fleet.calendar, selection.known, len(pks), first, last)
    traits = loaded.model.embed(Readings(kwh, conditions.dates(tx, selection.fleet, first, last, loaded.labels)))
    count, level = summary(kwh)
    return map(_Row, pks, count.tolist(), level.tolist(), pack(traits, "<f4"), strict=True)


def _root_weights(concentrations: Floats) -> Floats:
    return np.sqrt(concentrations / concentrations.sum(-1, keepdims=True))
