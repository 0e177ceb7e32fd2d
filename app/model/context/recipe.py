"""The `context` recipe, as the service uses it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.arrays import Bools, Floats, Ints
from app.model.context.copula import Copula
from app.model.context.fitting import default_steps, fit_network
from app.model.context.fitting_copula import fit_copula
from app.model.context.fleet import daily_figures
from app.model.context.inputs import Context
from app.model.context.network import Network, NetworkShape
from app.model.context.practice import Practice
from app.model.context.scoring import calibrate, percentiles, score_days
from app.model.context.traits import Profiler
from app.model.interface import Fill, Histories, Progress, Readings, Scores, Wanted
from app.model.synthesis.generator import Generator
from app.model.threads import even_pieces, for_each
from app.model.training import load_weights, part_of, seeded, weights_of

_SLOTS_IN_A_PASS = 6144  # more would fall out of the cache, and with fewer, threads wait for the interpreter's lock
_SAMPLES_IN_A_PASS = 16  # with more samples, a pass takes fewer days
_CALIBRATION_DAYS = 3000  # with 1,000, chance alone can move a version's percentiles by 0.03
_FOLDS = 8  # of days; a day is scored with traits that were worked out without its fold


class ContextSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: int | None = Field(None, ge=1, le=1_000_000, description="Training steps. By default they follow the data.")
    width: int = Field(48, ge=8, le=512, description="Of the network that gives each slot its distribution.")
    words: int = Field(64, ge=1, le=2000, description="Typical days that the embedding's vocabulary has at most.")
    topics: int = Field(8, ge=1, le=200, description="The size of the embedding.")


@dataclass(frozen=True)
class ContextModel:
    Settings: ClassVar[type[BaseModel]] = ContextSettings

    profiler: Profiler
    network: Network
    copula: Copula
    generator: Generator
    calibration: Floats

    @classmethod
    def train(
        cls, readings: Readings, settings: ContextSettings, seed: int, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        steps = settings.steps or default_steps(readings.kwh)
        profiler = Profiler.fit(readings, settings.words, settings.topics, seed, part_of(progress, 0, 0.02))
        practice = Practice(readings, profiler, seed)
        with seeded(seed):
            network, curve = fit_network(practice, settings.width, steps, part_of(progress, 0.02, 0.66))
            copula, checks = fit_copula(network, practice, max(10, steps // 4), part_of(progress, 0.66, 0.77))
        generator = Generator.train(readings, settings.steps, seed, part_of(progress, 0.77, 0.99))
        model = cls(profiler, network, copula, generator, np.zeros(0))
        _, standings = model._score(*practice.ordinary_days(min(steps, _CALIBRATION_DAYS), _FOLDS), seed)
        progress(1)
        report = {
            "steps": steps,
            "crps_curve": [check.validation_loss for check in curve],
            "copula_curve": [check._asdict() for check in checks],
        }
        return replace(model, calibration=calibrate(standings)), report

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        copula, tensors = self.copula.save()
        tensors |= self.profiler.tensors() | weights_of(self.network, "network.") | {"calibration": self.calibration}
        generator, of_generator = self.generator.save()
        return {"network": asdict(self.network.shape), "copula": copula, "generator": generator}, tensors | of_generator

    @classmethod
    def load(cls, config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Self:
        network = Network(NetworkShape(**config["network"]))
        load_weights(network, tensors, "network.")
        copula, generator = Copula.load(config["copula"], tensors), Generator.load(config["generator"], tensors)
        return cls(Profiler.from_tensors(tensors), network, copula, generator, tensors["calibration"])

    @staticmethod
    def accepts(kwh: Floats) -> Bools:
        return np.ones(len(kwh), bool)

    def embed(self, readings: Readings, to_generate: bool = True) -> Floats:
        unknown = np.full((len(readings.kwh), len(self.generator.prior)), np.nan, np.float32)
        return np.hstack([self.profiler.embed(readings), self.generator.habits(readings) if to_generate else unknown])

    def invent(self, traits: Floats, count: int, seed: int) -> Floats:
        return self.generator.invent(traits, count, seed)

    def embedding(self, traits: Floats) -> Floats:
        return self.profiler.unpack(traits).embedding

    def figures(self, readings: Readings, traits: Floats) -> Floats:
        return daily_figures(readings.kwh, self.profiler.unpack(traits))

    def fill(self, histories: Histories, wanted: Wanted, levels: Sequence[float], seed: int) -> Fill:
        shape, context = (len(wanted.day), histories.kwh.shape[2]), Context(histories, self.profiler)
        fill = Fill(np.empty(shape, np.float32), np.empty((len(levels), *shape), np.float32))

        def fill_rows(rows: Ints) -> None:
            marginals = self.network.predict(context, wanted.user[rows], wanted.day[rows]).marginals
            fill.mean[rows], fill.quantiles[:, rows] = marginals.mean(), marginals.quantiles(levels)

        for_each(fill_rows, self._passes(np.arange(len(wanted.day))))
        return fill

    def sample(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        context = Context(histories, self.profiler)
        kwh = np.empty((samples, len(wanted.day), histories.kwh.shape[2]), np.float32)

        def sample_rows(rows: Ints) -> None:
            user, day = wanted.user[rows], wanted.day[rows]
            prediction = self.network.predict(context, user, day)
            scores = self.copula.paths(prediction, histories.keys[user], histories.dates.first + day, samples, seed)
            kwh[:, rows] = prediction.marginals.to_kwh(scores)

        for_each(sample_rows, self._passes(np.arange(len(wanted.day) if samples else 0), samples))
        return kwh

    def generate(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        return self.generator.generate(histories, wanted, samples, seed)

    def score(self, histories: Histories, wanted: Wanted, seed: int) -> Scores:
        log_likelihood, standing = self._score(histories, wanted, seed)
        return Scores(log_likelihood, percentiles(standing, self.calibration))

    def _score(self, histories: Histories, wanted: Wanted, seed: int) -> Floats:
        """[2, N]: each day's log-likelihood and standing."""
        results, folds = np.empty((2, len(wanted.day))), histories.dates.days % _FOLDS
        counted_as = histories.traits if histories.counted_as is None else histories.counted_as

        def score_rows(context: Context, rows: Ints) -> None:
            user, day = wanted.user[rows], wanted.day[rows]
            prediction = self.network.predict(context, user, day, hide_day=True)
            kwh, steps, keys = histories.kwh[user, day], context.traits.step[user], histories.keys[user]
            results[:, rows] = score_days(self.copula, prediction, kwh, steps, keys, histories.dates.first + day, seed)

        for fold in np.unique(folds[wanted.day]):
            rest = Readings(np.where(folds[:, None] == fold, np.nan, histories.kwh), histories.dates)
            context = Context(
                replace(histories, traits=self.profiler.embed(rest), counted_as=counted_as), self.profiler
            )
            for_each(partial(score_rows, context), self._passes(np.flatnonzero(folds[wanted.day] == fold)))
        return results

    def _passes(self, rows: Ints, samples: int = 1) -> list[Ints]:
        days = _SLOTS_IN_A_PASS // self.network.shape.slots
        return even_pieces(rows, max(1, min(days, days * _SAMPLES_IN_A_PASS // max(samples, 1))))
