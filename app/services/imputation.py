"""Filling gaps. Measured readings pass through untouched, and only intervals that could have used energy are filled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.days import Profiles, Quality
from app.db import profiles
from app.db.tables import Fleet
from app.errors import InvalidInput, LoadloomError
from app.evaluation.baselines import RULES, SameWeekdays, UtilityRule
from app.evaluation.histories import histories_of
from app.model.interface import Imputer, Readings, Wanted
from app.services import clock_changes, conditions, outages, registry
from app.services.inputs import EmbeddingSource, inputs_for
from app.services.registry import Loaded
from app.services.runtime import Transaction
from app.services.selection import Selection, check_size

Method = Literal["model", "utility_rule", "like_days", "linear"]
DEFAULT_LEVELS = (0.05, 0.5, 0.95)
# Rules see the clock's slots, so their lines are drawn here, in real time, across gaps of up to so many hours.
_LINE_HOURS = {"linear": np.inf, "utility_rule": UtilityRule.LINE_HOURS}


@dataclass(frozen=True)
class Filler:
    """A model version or a fixed rule."""

    name: str
    imputer: Imputer
    loaded: Loaded | None

    @property
    def version(self) -> int | None:
        return self.loaded.version if self.loaded else None


@dataclass(frozen=True)
class Filled:
    """N days. A filled interval has ESTIMATED quality, and a day outside its user's active dates keeps its gaps."""

    days: Profiles
    quantiles: Floats  # [Q, N, width]
    open: Bools  # [N, width] filled, and not known to be zero
    paths: Floats  # [S, n] for the n open intervals in order
    sources: list[EmbeddingSource]

    @property
    def imputed(self) -> Bools:
        return self.days.quality == Quality.ESTIMATED

    def samples(self, count: int) -> Floats:
        """[count, N, width]"""
        samples = np.repeat(self.days.kwh[None], count, 0)
        samples[:, self.open] = self.paths[:count]
        return samples

    def only(self, rows: Bools) -> Filled:
        paths = self.paths[:, rows[np.nonzero(self.open)[0]]]
        return Filled(self.days[rows], self.quantiles[:, rows], self.open[rows], paths, self.sources)


def version_for(tx: Transaction, fleet: Fleet, method: Method, version: int | None) -> int | None:
    if method == "model":
        return registry.row_for(tx, fleet, version).version
    if version:
        raise InvalidInput(f"method={method} uses no model. Leave out either method or model.")
    return None


def choose(tx: Transaction, fleet: Fleet, method: Method, version: int | None) -> Filler:
    if method == "model" or version_for(tx, fleet, method, version):
        loaded = registry.choose(tx, fleet, version)
        return Filler(loaded.recipe, loaded.model, loaded)
    return Filler(method, SameWeekdays() if method == "utility_rule" else RULES[method], None)


def fill(
    tx: Transaction,
    selection: Selection,
    asked: Profiles,
    filler: Filler,
    levels: Sequence[float],
    paths: int,
    seed: int,
) -> Filled:
    calendar = selection.fleet.calendar
    cuts = outages.load(tx, selection.fleet, [user.pk for user in selection.users])
    supplied = outages.supplied(calendar, cuts, asked)
    gaps = (asked.quality != Quality.MEASURED) & calendar.exists(asked.day)
    gaps &= outages.active(selection.users, asked)[:, None]
    open_ = gaps & (supplied > 0)
    rows = open_.any(axis=1)
    check_size(asked.kwh.size * (1 + len(levels)) + int(rows.sum()) * calendar.width * paths)

    selection = outages.hidden(cuts, selection)
    inputs = inputs_for(tx, clock_changes.with_repeated_hours_open(selection), asked, filler.loaded)
    values = np.repeat(np.where(gaps, 0.0, asked.measured)[None], 1 + len(levels), 0)
    drawn: Floats = np.zeros((paths, int(open_.sum())))
    if rows.any():
        wanted, hours = inputs.wanted(asked[rows]), _LINE_HOURS.get(filler.name)
        lines = clock_changes.lines_in_real_time(selection, asked, open_, hours) if hours else None

        def by_interval(clock: Floats) -> Floats:
            """[X, rows, T] to [X, n]."""
            found = calendar.from_clock(asked.day[rows], clock)[:, open_[rows]]
            if lines is not None:
                found = np.where(np.isnan(lines), found, lines)
            return require_finite(found * supplied[open_])

        mean, quantiles = filler.imputer.fill(inputs.histories, wanted, levels or DEFAULT_LEVELS, seed)
        values[:, open_] = by_interval(np.concatenate([mean[None], quantiles[: len(levels)]]))
        if paths:
            drawn = by_interval(filler.imputer.sample(inputs.histories, wanted, paths, seed))

    quality = np.where(gaps, Quality.ESTIMATED, asked.quality * (asked.quality == Quality.MEASURED)).astype(np.uint8)
    return Filled(replace(asked, kwh=values[0], quality=quality), values[1:], open_, drawn, inputs.sources)


def with_nothing_to_go_by(tx: Transaction, selection: Selection) -> Ints:
    """The users in whom `fill` finds no reading. Estimates do not count, nor does what was logged in an outage."""
    days = clock_changes.with_repeated_hours_open(outages.hidden_in(tx, selection)).known
    read = np.isfinite(selection.fleet.calendar.to_clock(days.day, days.measured)).any(axis=1)
    return np.setdiff1d(np.arange(len(selection.users)), days.user[read])


def rehearse(tx: Transaction, fleet: Fleet) -> None:
    """Has the active version fill a day for nobody."""
    loaded, day = registry.choose(tx, fleet, None), profiles.FIRST_DAY
    blank = np.full((1, 3, fleet.calendar.slots), np.nan, np.float32)
    readings = Readings(blank, conditions.dates(tx, fleet, day, day + 2, loaded.labels))
    histories = histories_of(readings, np.zeros(1, np.uint64), loaded.model)
    loaded.model.fill(histories, Wanted(np.array([0]), np.array([1])), DEFAULT_LEVELS, 0)


def require_finite(values: Floats) -> Floats:
    """JSON would carry a NaN as null, which reads as "no value was due"."""
    if not np.isfinite(values).all():
        raise LoadloomError("The model gave a value that is not a number. Pin another version, or train a new one.")
    return values
