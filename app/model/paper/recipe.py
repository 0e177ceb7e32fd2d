"""The published method behind the `Model` interface. It reads a day, its date and the user's traits, and nothing else.

Traits are the K Dirichlet concentrations; the unit in which the model sees the user, which a version before format 3
lacks; and then a ceiling on the user's readings and the meter's step, both in kWh.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from app.arrays import Bools, Floats, Ints
from app.model.embedding import Topics
from app.model.interface import Figures, Fill, Histories, Progress, Readings, Scores, Wanted
from app.model.noise import Noise
from app.model.paper.conditions import conditions_of, cyclic_calendar
from app.model.paper.fitting import fit_parts
from app.model.paper.giants import Giants
from app.model.paper.mixture import Mixture
from app.model.paper.normaliser import LogNormaliser
from app.model.paper.settings import PaperSettings
from app.model.pdcc import Evidence
from app.model.population import SHARERS, invent, require_enough
from app.model.rounding import nearest, round_to, rounding_steps, steps_kept
from app.model.threads import even_pieces, for_each
from app.model.training import for_serving, load_weights, part_of, weights_of
from app.model.vae import Vae, VaeShape

FITTING_SHARE = 0.95  # of a training run's progress; the rest is scoring the test days
_COMPONENTS = 64  # latent draws behind a fill
_REFERENCE_DAYS = 20  # drawn from the model, to place a day among
_MOST_TEST_DAYS = 1000
_RANKS = np.linspace(0, 1, 21)


class _Pass(NamedTuple):
    """As many wanted days as are worked on at once, with S draws of the conditions for each."""

    rows: Ints  # [N] into the wanted days
    kwh: Floats  # [N, T]
    days: Evidence  # [N, 1, T]
    conditions: Tensor  # [N, S, C]
    unit: Floats  # [N, 1]
    ceiling: Floats  # [N, 1]
    step: Floats  # [N, 1], or [N, T] when scoring
    noise: Noise  # [N]

    def tensor(self, array: Floats) -> Tensor:
        return torch.as_tensor(array).to(self.conditions)

    def normal(self, stream: str, *shape: int) -> Tensor:
        return self.tensor(self.noise.normal(stream, *shape))


@dataclass(frozen=True)
class PaperModel:
    Settings: ClassVar[type[BaseModel]] = PaperSettings

    normaliser: LogNormaliser
    topics: Topics
    vae: Vae
    importance_samples: int
    fleet_ceiling: float  # kWh
    giants: Giants | None
    held_out_ranks: Floats  # quantiles of the test days' ranks among the model's own days

    @classmethod
    def train(
        cls, readings: Readings, settings: PaperSettings, seed: int, progress: Progress
    ) -> tuple[Self, dict[str, Any]]:
        giants = Giants.among(readings.kwh)
        shown = Readings(readings.kwh / giants.units(readings.kwh)[:, None, None], readings.dates)
        fitted = fit_parts(shown, settings, seed, part_of(progress, 0, FITTING_SHARE))
        ceiling = _fleet_ceiling(readings)
        vae = fitted.vae.requires_grad_(False)
        model = cls(fitted.normaliser, fitted.topics, vae, settings.importance_samples, ceiling, giants, _RANKS)

        training = Readings(np.where(np.isnan(fitted.training.kwh), np.nan, readings.kwh), readings.dates)
        histories, tested = histories_of(readings, model.embed(training)), []
        test = np.stack(fitted.split.test)[:, :_MOST_TEST_DAYS]
        for start in range(0, test.shape[1], 50):
            tested.append(model.score(histories, Wanted(*test[:, start : start + 50]), seed))
            part_of(progress, FITTING_SHARE, 1)(min(1, (start + 50) / test.shape[1]))
        log_likelihood, ranks = np.hstack(tested)
        report = {
            "sizes": asdict(fitted.sizes) | {"topics": fitted.topics.size, "words": len(fitted.topics.words)},
            "days": {name: len(part.day) for name, part in fitted.split._asdict().items()},
            "test_log_likelihood": float(log_likelihood.mean()),
            "validation": {name: part.item() for name, part in fitted.validation._asdict().items()},
            "curve": [check._asdict() for check in fitted.curve],
        }
        # An even spread is mixed in, so that a handful of test days bends the percentiles only a little.
        return replace(model, held_out_ranks=np.quantile(np.append(ranks, _RANKS), _RANKS)), report

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config = {
            "shape": asdict(self.vae.shape),
            "importance_samples": self.importance_samples,
            "fleet_ceiling": self.fleet_ceiling,
            "giants": self.giants and self.giants._asdict(),
        }
        tensors = weights_of(self.vae, "vae.") | self.topics.tensors() | asdict(self.normaliser)
        return config, tensors | {"held_out_ranks": self.held_out_ranks}

    @classmethod
    def load(cls, config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Self:
        vae = Vae(VaeShape(**config["shape"]))
        load_weights(vae, tensors, "vae.")
        return cls(
            LogNormaliser(tensors["mean"], tensors["sd"], tensors["has_zeros"]),
            Topics.from_tensors(tensors),
            for_serving(vae),
            config["importance_samples"],
            config["fleet_ceiling"],
            Giants(**config["giants"]) if config.get("giants") else None,
            tensors["held_out_ranks"],
        )

    @staticmethod
    def accepts(kwh: Floats) -> Bools:
        return (kwh < 0).sum((1, 2)) == 0

    def embed(self, readings: Readings, to_generate: bool = True) -> Floats:
        days = np.isfinite(readings.kwh).sum((1, 2)) / readings.kwh.shape[2]
        ceilings = _ceilings(readings) + self.fleet_ceiling / (1 + days) ** 2  # the fleet's gives way to the user's own
        units = self.giants.units(readings.kwh)[:, None] if self.giants else np.ones((len(days), 0), np.float32)
        embeddings = self.topics.embed(self.normaliser.forward(readings.kwh / units.prod(1)[:, None, None]))
        return np.column_stack([embeddings, units, ceilings, rounding_steps(readings.kwh)]).astype(np.float32)

    def embedding(self, traits: Floats) -> Floats:
        return traits[:, : self.topics.size]

    def invent(self, traits: Floats, count: int, seed: int) -> Floats:
        """Giants are blended at the size that they are shown at. Several households share the rest of their energy."""
        require_enough(len(traits))
        units, as_shown = traits[:, self.topics.size : -2].prod(1), traits.copy()
        unit_and_ceiling = slice(self.topics.size, -1)
        as_shown[:, unit_and_ceiling] /= units[:, None]
        new, sharers = invent(as_shown, -2, count, seed), ceil(SHARERS * count / len(traits))
        by_size = new[:, -2].argsort()
        middle = by_size[(count - sharers) // 2 :][:sharers]
        new[middle, unit_and_ceiling] *= 1 + (units.mean() - 1) * count / sharers
        new[:, -1] = nearest(new[:, -1], traits[:, -1])
        return new

    def figures(self, readings: Readings, traits: Floats) -> Floats:
        return np.zeros((readings.kwh.shape[1], 0), np.float32)

    def fill(self, histories: Histories, wanted: Wanted, levels: Sequence[float], seed: int) -> Fill:
        """Given the rest of its day, a slot is a mixture of normals: one for each latent, by importance weight."""
        shape = (len(wanted.day), self.vae.shape.slots)
        fill, vae = Fill(np.zeros(shape), np.zeros((len(levels), *shape))), self._exact_vae

        def fill_part(part: _Pass) -> None:
            noise = part.normal("latents", _COMPONENTS, vae.shape.latents)
            if part.days.observed.any():
                latents, log_weights = vae.propose(part.days, part.conditions, noise)
                mixture = Mixture.of(
                    log_weights.softmax(1), *vae.decode(latents, part.conditions).conditional(part.days)
                )
            else:
                prior = vae.decode(noise, part.conditions)
                mixture = Mixture.of(noise.new_full(noise.shape[:2], 1 / _COMPONENTS), prior.mean, prior.stddev)
            middles, masses = mixture.cells()
            fill.mean[part.rows] = (self._to_kwh(middles, part) * masses.cpu().numpy()).sum(0)
            fill.quantiles[:, part.rows] = self._to_kwh(mixture.quantiles(part.tensor(np.array(levels))), part)

        self._in_passes(fill_part, vae, histories, wanted, _COMPONENTS, seed)
        return fill

    def sample(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        return self._draw(histories, wanted, samples, seed, given_readings=True)

    def generate(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        kwh = self._draw(histories, wanted, samples, seed, given_readings=False)
        return round_to(kwh, histories.traits[wanted.user, -1:])

    def score(self, histories: Histories, wanted: Wanted, seed: int) -> Scores:
        scores, draws = Scores(*np.zeros((2, len(wanted.day)))), self.importance_samples

        def score_part(part: _Pass) -> None:
            part = part._replace(step=steps_kept(part.kwh, part.step))
            windows = self.normaliser.windows(part.kwh, part.step, part.unit)
            days = part.days.at((slice(None), 0))._replace(blur=part.tensor(windows.blur))
            noise = part.normal("latents", draws, self.vae.shape.latents)
            density = self.vae.log_likelihood(days, part.conditions[:, :draws], noise).cpu().numpy()
            scores.log_likelihood[part.rows] = density + np.nansum(windows.log_weight, 1)
            scores.percentile[part.rows] = np.interp(self._rank(part), self.held_out_ranks, _RANKS)

        self._in_passes(score_part, self.vae, histories, wanted, max(draws, _REFERENCE_DAYS), seed)
        return scores

    @cached_property
    def _exact_vae(self) -> Vae:
        """Importance weights magnify rounding, which differs with the batch, so fills are worked in float64."""
        return deepcopy(self.vae).double()

    def _draw(self, histories: Histories, wanted: Wanted, samples: int, seed: int, given_readings: bool) -> Floats:
        vae, shape = self._exact_vae, self.vae.shape
        kwh = np.zeros((samples, len(wanted.day), shape.slots))
        draws = max(samples, _COMPONENTS) if given_readings else samples

        def draw_part(part: _Pass) -> None:
            noise = part.normal("day", samples, len(vae.atoms) + shape.slots)
            if given_readings and part.days.observed.any():
                values = vae.decode(*self._resample(part, samples)).rsample(noise, part.days)
            else:
                latents = part.normal("latents", samples, shape.latents)
                values = vae.decode(latents, part.conditions[:, :samples]).rsample(noise)
            kwh[:, part.rows] = self._to_kwh(values.transpose(0, 1), part)

        self._in_passes(draw_part, vae, histories, wanted, draws, seed)
        return kwh

    def _resample(self, part: _Pass, samples: int) -> tuple[Tensor, Tensor]:
        """Latents and their conditions given the observed slots, picked by importance weight from a fill's own."""
        conditions, noise = (
            part.conditions[:, :_COMPONENTS],
            part.normal("latents", _COMPONENTS, self.vae.shape.latents),
        )
        latents, log_weights = self._exact_vae.propose(part.days, conditions, noise)
        picks = torch.searchsorted(log_weights.softmax(1).cumsum(1), part.tensor(part.noise.uniform("pick", samples)))
        return latents.take_along_dim(picks[..., None], 1), conditions.take_along_dim(picks[..., None], 1)

    def _rank(self, part: _Pass) -> Floats:
        """[N]: each day's place among days drawn from the model, by a one-draw estimate of its log-likelihood.

        Any statistic gives a fair rank if all days get the same one, and the full estimate would cost far more.
        """
        vae, shape, conditions = self.vae, self.vae.shape, part.conditions[:, :_REFERENCE_DAYS]
        latents = part.normal("reference latents", _REFERENCE_DAYS, shape.latents)
        noise = part.normal("reference days", _REFERENCE_DAYS, len(vae.atoms) + shape.slots)
        drawn = vae.decode(latents, conditions).rsample(noise)
        kwh = np.concatenate([part.kwh[None], self._to_kwh(drawn.transpose(0, 1), part)])
        windows = self.normaliser.windows(kwh, part.step, part.unit)
        days = Evidence(part.tensor(windows.centre).transpose(0, 1), part.days.observed)
        typical = conditions.mean(1, keepdim=True)
        densities = vae.propose(days, typical, torch.zeros_like(latents[:, :1]))[1].cpu().numpy()
        statistic = densities + windows.log_weight.sum(2, where=np.isfinite(part.kwh)).T
        own, others = statistic[:, :1], statistic[:, 1:]
        lead = (own - others) / (0.2 * others.std(1, keepdims=True) + 0.1)
        return (0.5 + 0.5 * lead / np.hypot(1, lead)).mean(1)  # a soft count, whose long tails keep outliers in order

    def _in_passes(
        self, work: Callable[[_Pass], None], vae: Vae, histories: Histories, wanted: Wanted, draws: int, seed: int
    ) -> None:
        """Days with readings never share a pass with empty ones, which need no conditioning.

        User vectors are drawn for the user, not the day, so a sample keeps its user vector from day to day.
        """
        kwh, days = histories.kwh[wanted], histories.dates.first + wanted.day
        empty, calendar = np.isnan(kwh).all(1), cyclic_calendar(days)

        def work_on(rows: Ints) -> None:
            users, user = np.unique(wanted.user[rows], return_inverse=True)
            keys, traits = histories.keys[users], histories.traits[users]
            vectors = Noise.of(seed, keys).dirichlet("user", self.embedding(traits), draws)
            conditions = conditions_of(torch.from_numpy(vectors[user]), calendar[rows]).to(vae.atoms)
            unit = traits[user, self.topics.size : -2].prod(1, keepdims=True)
            values = torch.from_numpy(self.normaliser.forward((kwh[rows] / unit)[:, None])).to(vae.atoms)
            evidence, noise = Evidence(values, values.isfinite()), Noise.of(seed, keys[user], days[rows])
            work(_Pass(rows, kwh[rows], evidence, conditions, unit, traits[user, -2:-1], traits[user, -1:], noise))

        groups = np.flatnonzero(empty), np.flatnonzero(~empty)
        for_each(work_on, [rows for group in groups for rows in even_pieces(group, vae.days_in_a_pass(draws))])

    def _to_kwh(self, values: Tensor, part: _Pass) -> Floats:
        return self.normaliser.inverse(values.cpu().numpy(), part.ceiling / part.unit) * part.unit


def histories_of(readings: Readings, traits: Floats) -> Histories:
    """All that this recipe needs, for readings that are already in memory."""
    keys, figures = np.arange(len(traits), dtype=np.uint64), Figures(np.zeros(0, int), np.zeros((0, 0)))
    return Histories(readings.kwh, readings.dates, keys, traits, figures, readings.kwh)


def _ceilings(readings: Readings) -> Floats:
    """[U] kWh, from each user's own readings."""
    return 1.25 * np.array([_peak(kwh[np.isfinite(kwh)]) for kwh in readings.kwh])


def _fleet_ceiling(readings: Readings) -> float:
    """That of a large but ordinary user. The peak of all readings together would be one factory's."""
    ceilings = _ceilings(readings)
    return float(np.quantile(ceilings[ceilings > 0], 0.9)) if ceilings.any() else 0.0


def _peak(kwh: Floats) -> float:
    """Nearly the greatest reading: one in a thousand may be absurd."""
    return float(np.quantile(kwh, 0.999, method="lower")) if len(kwh) else 0.0
