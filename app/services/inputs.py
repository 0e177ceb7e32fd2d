"""All that a model needs to know of some users, read without touching the rest of the fleet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import bindparam, select

from app.arrays import Bools, Floats, Ints
from app.days import Profiles
from app.db import profiles
from app.db.bulk import unpack
from app.db.tables import Embedding, User
from app.errors import InvalidInput
from app.evaluation.histories import histories_of
from app.model.interface import Histories, Readings, Wanted
from app.services import conditions, figures
from app.services.registry import Loaded
from app.services.runtime import Transaction
from app.services.selection import Selection, grid
from app.services.users import random_keys

EmbeddingSource = Literal["trained", "on_the_spot", "prior"]

_TRAITS = select(Embedding.user_pk, Embedding.count, Embedding.level, Embedding.trained_on, Embedding.traits).where(
    Embedding.version == bindparam("version"), Embedding.user_pk.in_(bindparam("users"))
)


@dataclass(frozen=True)
class Inputs:
    histories: Histories
    sources: list[EmbeddingSource]

    def wanted(self, days: Profiles) -> Wanted:
        return Wanted(days.user, days.day - self.histories.dates.first)


class _Traits(NamedTuple):
    current: Floats  # [U, F]
    sources: list[EmbeddingSource]
    counted: Bools  # [U] in the version's figures
    counted_as: Floats  # [U, F] the stored ones, where there are any


def summary(kwh: Floats) -> tuple[Ints, Floats]:
    """[U, D, T] to each user's number of readings and their mean size."""
    count = np.count_nonzero(kwh == kwh, (1, 2))
    return count, np.fmax(np.abs(kwh), 0).sum((1, 2), np.float64) / count.clip(1)


def inputs_for(
    tx: Transaction, selection: Selection, asked: Profiles, loaded: Loaded | None, up_to_date: bool = False
) -> Inputs:
    """Without a model, which is how the fixed rules run, there are no traits or figures.

    A fill goes mostly by the readings, so older traits will do. Where traits are all there is, ask for `up_to_date`.
    """
    fleet, ids = selection.fleet, [user.user_id for user in selection.users]
    days = np.concatenate([selection.known.day, selection.stored.day, asked.day])
    first, last = (int(days.min()) - 1, int(days.max()) + 1) if len(days) else (profiles.FIRST_DAY,) * 2
    dates = conditions.dates(tx, fleet, first, last, loaded.labels if loaded else ())
    kwh, keys = grid(fleet.calendar, selection.known, len(ids), first, last), random_keys(ids)
    if loaded is None:
        if (empty := np.isnan(kwh).all(axis=(1, 2))).any():
            raise InvalidInput(
                f"User {ids[empty.argmax()]!r} has no readings for a rule to go by. Upload some, or use a model."
            )
        return Inputs(histories_of(Readings(kwh, dates), keys), [])

    if not (usable := loaded.model.accepts(kwh)).all():
        raise InvalidInput(
            f"User {ids[usable.argmin()]!r} has negative readings, which the {loaded.recipe} recipe cannot model. "
            "Train the fleet with the context recipe."
        )
    traits = _traits(tx, selection.users, Readings(kwh, dates), loaded, up_to_date)
    own = kwh if selection.stored is selection.known else grid(fleet.calendar, selection.stored, len(ids), first, last)
    own = own if traits.counted.all() else np.where(traits.counted[:, None, None], own, np.nan)
    fleet_figures = figures.current(tx, fleet, loaded)
    return Inputs(Histories(kwh, dates, keys, traits.current, fleet_figures, own, traits.counted_as), traits.sources)


def _traits(tx: Transaction, users: Sequence[User], readings: Readings, loaded: Loaded, up_to_date: bool) -> _Traits:
    found = tx.session.connection().execute(_TRAITS, {"version": loaded.version, "users": [user.pk for user in users]})
    rows, (count, level) = {row[0]: row for row in found}, summary(readings.kwh)
    stored: dict[int, Floats] = {}
    counted, still_fits = np.zeros((2, len(users)), bool)
    for index, user in enumerate(users):
        if user.pk in rows:
            _, old_count, old_level, counted[index], packed = rows[user.pk]
            stored[index] = unpack([packed], "<f4")[0]
            # Stored traits no longer describe a user whose history has since doubled, gone or been corrected in size.
            still_fits[index] = 0 < count[index] <= 2 * old_count and old_level / 2 <= level[index] <= 2 * old_level

    fresh: dict[int, Floats] = {}
    in_doubt = ~still_fits | (up_to_date and users[0].fleet.revision != loaded.revision)
    if in_doubt.any():
        embedded = loaded.model.embed(Readings(readings.kwh[in_doubt], readings.dates), to_generate=up_to_date)
        for index, traits in zip(np.flatnonzero(in_doubt).tolist(), embedded, strict=True):
            if not (still_fits[index] and np.allclose(traits, stored[index], rtol=1e-4, atol=1e-4)):
                fresh[index], still_fits[index] = traits, False
    sources: list[EmbeddingSource] = [
        "trained" if fits else "on_the_spot" if has else "prior" for fits, has in zip(still_fits, count, strict=True)
    ]

    def stacked(by_index: dict[int, Floats]) -> Floats:
        return np.array([by_index[index] for index in range(len(users))], np.float32)

    current = stacked(stored | fresh)
    return _Traits(current, sources, counted, stacked(fresh | stored) if fresh else current)
