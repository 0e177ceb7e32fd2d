"""Hide real readings, fill them and measure: beside the rules, and against the active version."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.errors import LoadloomError
from app.evaluation.baselines import RULES
from app.evaluation.gaps import GapPlan, Kind, unseen_by
from app.evaluation.gate import Verdict, judge
from app.evaluation.histories import histories_of, in_batches
from app.evaluation.metrics import LEVELS, Errors, scale_of
from app.model.interface import Histories, Imputer, Model, Readings, Wanted


@dataclass(frozen=True)
class Backtest:
    """Train on `visible`. Traits and figures are taken from it too, so no input holds a hidden reading."""

    truth: Readings
    keys: Ints  # [U] uint64
    kinds: Ints  # [U, D, T] a Kind for each hidden reading, and 0 elsewhere

    @cached_property
    def visible(self) -> Readings:
        return Readings(np.where(self.kinds > 0, np.nan, self.truth.kwh), self.truth.dates)

    @cached_property
    def scale(self) -> Floats:
        return scale_of(self.visible.kwh)

    @cached_property
    def tested(self) -> Bools:
        """[U, D, T]. A user with nothing left to see has no scale to measure errors by."""
        return (self.kinds > 0) & ~np.isnan(self.visible.kwh).all((1, 2), keepdims=True)

    @cached_property
    def wanted(self) -> Wanted:
        return Wanted(*np.nonzero(self.tested.any(2)))

    def table(self, model: Model) -> dict[str, Any]:
        """JSON: the figures of `model` and of each rule, by those names."""
        bare = histories_of(self.visible, self.keys)
        rules = {name: self.errors(rule, bare).table() for name, rule in RULES.items()}
        return {"model": self._errors_of(model).table()} | rules

    def compare(self, model: Model, active: Model, active_plan: GapPlan, active_labels: Bools) -> Verdict:
        """On the readings that neither trained on. `active_labels` is [D, L], as the active version knows them."""
        unseen = unseen_by(active_plan, self.keys, self.truth.dates.days, self.kinds.shape[2])
        shared = active.accepts(self.truth.kwh)
        if not shared.any():
            return Verdict(False, "The active version cannot model any of these users, so there is nothing to compare.")
        common = self if shared.all() else self.of_users(shared)
        fair = (unseen[shared] & (common.kinds != Kind.late))[common.tested]
        return judge(common._errors_of(model)[fair], common._errors_of(active, active_labels)[fair])

    def errors(self, imputer: Imputer, histories: Histories) -> Errors:
        """`histories` are those of `visible`."""
        return self.measure(self.tested, *self.fills(imputer, histories))

    def fills(self, imputer: Imputer, histories: Histories) -> tuple[Floats, Floats]:
        """Of the tested readings, as `measure` takes them."""
        means: list[Floats] = [np.empty(0)]
        quantiles: list[Floats] = [np.empty((len(LEVELS), 0))]
        tested, done = self.tested[self.wanted], 0
        for batch, wanted in in_batches(histories, self.wanted):
            fill, cells = imputer.fill(batch, wanted, LEVELS, 0), tested[done : done + len(wanted.day)]
            means.append(fill.mean[cells])
            quantiles.append(fill.quantiles[:, cells])
            done += len(wanted.day)
        return np.concatenate(means), np.concatenate(quantiles, axis=1)

    def measure(self, hidden: Bools, mean: Floats, quantiles: Floats) -> Errors:
        """From fills of the [U, D, T] `hidden` readings, in their order: [M] means and [Q, M] quantiles at LEVELS."""
        if not (np.isfinite(mean).all() and np.isfinite(quantiles).all()):
            raise LoadloomError("The model filled gaps with values that are not numbers. Train with another seed.")
        user, day, _ = cells = np.nonzero(hidden)
        return Errors.of(user, day, self.kinds[cells], self.scale[user], self.truth.kwh[cells], mean, quantiles)

    def of_users(self, users: Bools) -> Backtest:
        return Backtest(Readings(self.truth.kwh[users], self.truth.dates), self.keys[users], self.kinds[users])

    def _errors_of(self, model: Model, labels: Bools | None = None) -> Errors:
        dates = self.truth.dates if labels is None else replace(self.truth.dates, labels=labels)
        return self.errors(model, histories_of(Readings(self.visible.kwh, dates), self.keys, model))
