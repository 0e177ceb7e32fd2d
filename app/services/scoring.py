"""How likely stored days are, and which of a fleet's are least like what was expected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from sqlalchemy import select

from app.arrays import Ints
from app.days import Profiles, to_date
from app.db import profiles
from app.db.tables import Fleet, Profile
from app.errors import TooLarge
from app.model.interface import Scores
from app.services import outages
from app.services.imputation import require_finite
from app.services.inputs import EmbeddingSource, inputs_for
from app.services.registry import Loaded
from app.services.runtime import Transaction
from app.services.selection import Selection, in_groups

DEFAULT_RANKED_DAYS = 7
MOST_RANKED_DAYS, MOST_RANKED_USERS = 50_000, 10_000
SCHEMA = pl.Schema(
    {
        "user_id": pl.String,
        "date": pl.Date,
        "log_likelihood": pl.Float64,
        "observed": pl.Int64,
        "percentile": pl.Float64,
    }
)


def score(
    tx: Transaction, selection: Selection, asked: Profiles, loaded: Loaded, seed: int
) -> tuple[pl.DataFrame, list[EmbeddingSource]]:
    """A row for each of these days that has a measured reading."""
    observed = np.isfinite(selection.fleet.calendar.to_clock(asked.day, asked.measured)).sum(1)
    days, observed = asked[observed > 0], observed[observed > 0]
    # A day is scored as it was logged, but its user went into the fleet's figures without their outages.
    inputs = inputs_for(tx, replace(outages.hidden_in(tx, selection), known=selection.known), days, loaded)
    scores = loaded.model.score(inputs.histories, inputs.wanted(days), seed) if len(days) else Scores(*np.zeros((2, 0)))
    log_likelihood, percentile = map(require_finite, scores)
    columns = [selection.ids.gather(days.user), days.day, log_likelihood, observed, percentile]
    return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))).cast(SCHEMA), inputs.sources


def score_users(
    tx: Transaction, users: Sequence[int], first: int, last: int, loaded: Loaded, seed: int
) -> Iterator[pl.DataFrame]:
    """The stored days of many users, a group at a time, without the users whom the recipe cannot model."""
    for selection in in_groups(tx, users, loaded):
        known = selection.known
        yield score(tx, selection, known[(first <= known.day) & (known.day <= last)], loaded, seed)[0]


def rank(tx: Transaction, fleet: Fleet, days: Ints, loaded: Loaded, seed: int) -> pl.DataFrame:
    """The range's user-days, by the distance of their percentile from its nearer end."""
    first, last = (int(days[0]), int(days[-1])) if len(days) else (profiles.LAST_DAY, profiles.FIRST_DAY)
    in_range = Profile.user_pk.in_(profiles.users_of(fleet.pk)), Profile.day.between(first, last), Profile.count > 0
    stored = tx.session.scalars(select(Profile.user_pk).where(*in_range).limit(MOST_RANKED_DAYS + 1)).all()
    users = sorted(set(stored))
    if len(stored) > MOST_RANKED_DAYS or len(users) > MOST_RANKED_USERS:
        raise TooLarge(
            f"From {to_date(first)} to {to_date(last)} the fleet has more than the {MOST_RANKED_DAYS:,} user-days or "
            f"{MOST_RANKED_USERS:,} users that one request ranks. Ask for fewer days, or export the scores."
        )
    scores = pl.concat([pl.DataFrame(schema=SCHEMA), *score_users(tx, users, first, last, loaded, seed)])
    low = pl.col("percentile") <= 0.5
    ranked = scores.with_columns(
        tail=pl.when(low).then(pl.lit("unlikely")).otherwise(pl.lit("too_likely")),
        p_value=2 * pl.when(low).then("percentile").otherwise(1 - pl.col("percentile")),
    )
    return ranked.sort("p_value", "user_id", "date")
