"""What goes into and comes out of every recipe. This module does not import torch.

Shapes: U users, D consecutive days, T clock slots in a day, N wanted user-days, S samples, Q quantile levels.
A result for one user-day depends on that user's history, the figures, the seed and the user's key, and on nothing else:
not on which other users or days are in the call, and not on how many empty days pad the history.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from pydantic import BaseModel

from app.arrays import Bools, Floats, Ints
from app.days import kind_of

# Takes the share of the work that is done, from 0 to 1. It raises to cancel, so call it at least every second or so.
type Progress = Callable[[float], None]


@dataclass(frozen=True)
class Dates:
    """What is known about D consecutive days, whoever the user is."""

    first: int  # counted as in app.days
    holiday: Bools  # [D]
    celsius: Floats  # [D, T] NaN where unknown
    labels: Bools  # [D, L] the fleet's own kinds of day, in the order that the model was trained with; L may be 0

    @property
    def days(self) -> Ints:
        return self.first + np.arange(len(self.holiday))

    @property
    def kinds(self) -> Ints:
        return kind_of(self.days, self.holiday)


@dataclass(frozen=True)
class Readings:
    kwh: Floats  # [U, D, T] float32, NaN where not measured
    dates: Dates


class Figures(NamedTuple):
    """How the fleet behaved on K days: sums over the users that a version was trained on, kept up to date for it."""

    days: Ints  # [K] ascending, with holes where nothing is known
    values: Floats  # [K, C] float32, as Model.figures gives them


@dataclass(frozen=True)
class Histories(Readings):
    """All that is known about U users. The dates reach at least one day past every reading and every wanted day."""

    keys: Ints  # [U] uint64, stable for each user, to key random draws
    traits: Floats  # [U, F] float32, as Model.embed gave them
    figures: Figures
    counted: Floats  # [U, D, T] the user's own readings inside `figures`, to take back out; NaN where there are none
    counted_as: Floats | None = None  # [U, F] the traits that they went in under, if those are not `traits`


class Wanted(NamedTuple):
    user: Ints  # [N] index into U
    day: Ints  # [N] index into D


class Fill(NamedTuple):
    """In kWh, and meaningful only in missing slots."""

    mean: Floats  # [N, T]
    quantiles: Floats  # [Q, N, T]


class Scores(NamedTuple):
    log_likelihood: Floats  # [N] of the observed slots, each reading standing for its rounding bin
    percentile: Floats  # [N] among the days that the model expects of that user in the same slots


class Imputer(Protocol):
    """Fills gaps: a trained model or a fixed rule."""

    def fill(self, histories: Histories, wanted: Wanted, levels: Sequence[float], seed: int) -> Fill: ...

    def sample(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        """[S, N, T] kWh, meaningful only in missing slots. Sample s of one day continues into sample s of the next."""


class Model(Imputer, Protocol):
    """One recipe, trained. It holds nothing about any single user, and threads may share it."""

    Settings: ClassVar[type[BaseModel]]  # the options of a training request, each with a default

    @classmethod
    def train(cls, readings: Readings, settings: Any, seed: int, progress: Progress) -> tuple[Self, dict[str, Any]]:
        """The model, and JSON for its manifest: held-out figures and learning curves."""

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """JSON, with every size that the data decided, and tensors."""

    @classmethod
    def load(cls, config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Self: ...

    @staticmethod
    def accepts(kwh: Floats) -> Bools:
        """[U, D, T] to [U]: the users whose readings this recipe can model."""

    def embed(self, readings: Readings, to_generate: bool = True) -> Floats:
        """[U, F] traits, which the service stores by version and user. A user with no readings gets the prior.

        Unless `to_generate`, those that only `generate` and `invent` read may be NaN.
        """

    def embedding(self, traits: Floats) -> Floats:
        """[U, K]: the Dirichlet concentrations among the traits."""

    def invent(self, traits: Floats, count: int, seed: int) -> Floats:
        """[U, F] traits of real users to [count, F] of households that do not exist."""

    def figures(self, readings: Readings, traits: Floats) -> Floats:
        """[D, C], where C may be 0. Each day's row is a sum over users, and depends on that day's readings alone."""

    def generate(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        """[S, N, T] kWh: whole synthetic days, whatever is stored for them."""

    def score(self, histories: Histories, wanted: Wanted, seed: int) -> Scores:
        """Each wanted day's observed slots, with that day hidden from every input."""
