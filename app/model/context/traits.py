"""What a user's whole history says about them, in a row of numbers that the service stores."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from app.arrays import Floats
from app.model.context.factors import Factors, Loadings
from app.model.context.habits import Habits, by_hour, find_habits, typical_scale
from app.model.embedding import Topics
from app.model.interface import Progress, Readings
from app.model.rounding import rounding_steps


class Traits(NamedTuple):
    habits: Habits
    loadings: Loadings
    step: Floats  # [U] the meter's rounding, in kWh
    embedding: Floats  # [U, K]


@dataclass(frozen=True)
class Profiler:
    """Turns readings into traits. All that it holds are averages over users."""

    typical_scale: float
    factors: Factors
    topics: Topics

    @classmethod
    def fit(cls, readings: Readings, words: int, topics: int, seed: int, progress: Progress) -> Self:
        scale = typical_scale(readings)
        habits, levels = find_habits(readings, scale)
        vocabulary = Topics.fit(by_hour(levels), words, topics, seed, progress)
        return cls(scale, Factors.fit(levels, habits, readings.dates), vocabulary)

    def with_factors_of(self, readings: Readings) -> Self:
        habits, levels = find_habits(readings, self.typical_scale)
        return replace(self, factors=Factors.fit(levels, habits, readings.dates))

    def embed(self, readings: Readings) -> Floats:
        """[U, F], for `unpack`."""
        habits, levels = find_habits(readings, self.typical_scale)
        weights, unit, evidence = self.factors.loadings(levels, habits, readings.dates)
        numbers = [habits.scale, habits.limit, habits.days, unit, evidence, rounding_steps(readings.kwh)]
        profiles = [*habits.usual.swapaxes(0, 1), habits.spread]
        return np.column_stack([*numbers, *profiles, weights, self.topics.embed(by_hour(levels))]).astype(np.float32)

    def unpack(self, traits: Floats) -> Traits:
        """Columns after its own are left to their owner."""
        factors, _, slots = self.factors.series.shape
        ends = accumulate([0, 6, 8 * slots, factors, self.topics.size])
        numbers, profiles, weights, embedding = (traits[:, start:end] for start, end in pairwise(ends))
        scale, limit, days, unit, evidence, step = numbers.T
        profiles = profiles.reshape(len(traits), 8, slots)
        habits = Habits(scale, limit, days, profiles[:, :7], profiles[:, 7])
        return Traits(habits, Loadings(weights, unit, evidence), step, embedding)

    def tensors(self) -> dict[str, np.ndarray]:
        return {"typical_scale": np.array([self.typical_scale]), **self.factors.tensors(), **self.topics.tensors()}

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray]) -> Self:
        return cls(float(tensors["typical_scale"][0]), Factors.from_tensors(tensors), Topics.from_tensors(tensors))
