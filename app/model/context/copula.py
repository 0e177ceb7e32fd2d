"""Stage 2: the VAE, as the joint distribution of a day's normal scores.

Shapes: N days, S samples, T slots, V patterns, M points in the latent space.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr
from torch import Tensor
from torch.special import ndtri

from app.arrays import Bools, Floats, Ints
from app.model.context.network import Prediction
from app.model.context.persistence import Persistence
from app.model.noise import Noise
from app.model.pdcc import Evidence, Pdcc
from app.model.rounding import Windows
from app.model.training import best_device, load_weights, weights_of
from app.model.vae import Vae, VaeShape

_LOOSE_SHARE = 0.15  # of each score's variance
_MOST_LASTING, _FAMILIAR = 0.3, 4  # that share in a slot never read; the days' worth of readings that leave none
_TELLING_HOURS = 0.5
_GRID_REACH, _GRID_POINTS = 4.5, 13


@dataclass(frozen=True)
class Copula:
    """Samples draw their latents from M fixed points, which makes each slot's own distribution known exactly."""

    vae: Vae  # in float64, so that neither the batch nor the device leaves a trace in a float32 answer
    points: Tensor  # [M, latents] an even cover of the prior, in order of the level of the days that they give
    persistence: Persistence

    @torch.no_grad()
    def sample(self, prediction: Prediction, keys: Ints, days: Ints, samples: int, seed: int) -> Floats:
        """[S, N, T] scores, each standard normal, so that samples agree with stage 1's quantiles."""
        parts = self.vae.decode(self.points, self._tensor(prediction.conditions))  # [N, M]
        persistent = self.persistence.levels(seed, keys, days, prediction.depth, samples, 2)
        for_point, for_level = persistent[..., 0], persistent[..., 1]
        point = self._tensor(ndtr(for_point) * len(self.points)).long().clamp(max=len(self.points) - 1)
        rows = torch.arange(len(days), device=point.device)[:, None]
        chosen = Pdcc(parts.mean[rows, point], parts.scales[rows, point], parts.patterns, parts.base_variance)

        noise = self._tensor(Noise.of(seed, keys, days).normal("day", samples, sum(parts.patterns.shape)))
        slots = np.eye(parts.patterns.shape[1])
        first, last = self.persistence.ends(seed, keys, days, samples)
        for weights, shared in (slots[0], first), (slots[-1], last), (prediction.missing[:, None], for_level):
            noise = _steer(noise, chosen, self._tensor(weights), self._tensor(shared))
        return _standardise(chosen.rsample(noise), parts).float().numpy(force=True).swapaxes(0, 1)

    def paths(self, prediction: Prediction, keys: Ints, days: Ints, samples: int, seed: int) -> Floats:
        """As `sample`, a little loosened for sums. Real spikes coincide less than normal scores would have them."""
        scores = self.sample(prediction, keys, days, samples, seed)
        own = Noise.of(seed, keys, days).normal("slot", samples, scores.shape[2]).swapaxes(0, 1)
        scores = (1 - _LOOSE_SHARE) ** 0.5 * scores + _LOOSE_SHARE**0.5 * own
        # Where few days show what is usual, much of the error is in that, and so the same on every day.
        lasting, always = _lasting_share(prediction.support), Noise.of(seed, keys).normal("usual", samples).T[..., None]
        return np.sqrt(1 - lasting) * scores + np.sqrt(lasting) * always

    def log_likelihood(self, windows: Windows, observed: Bools, conditions: Floats, noise: Floats) -> Floats:
        """[N] of the bins [N, T], by importance sampling with standard normal noise [N, draws, latents]."""
        days = Evidence(self._tensor(windows.centre), self._tensor(observed).bool(), self._tensor(windows.blur))
        joint = self.vae.log_likelihood(days, self._tensor(conditions), self._tensor(noise))
        return joint.numpy(force=True) + (windows.log_weight * observed).sum(1)

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config = {"shape": asdict(self.vae.shape), "midnight": self.persistence.midnight}
        tensors = {"copula.points": self.points.numpy(force=True), "copula.shares": self.persistence.shares}
        return config, tensors | weights_of(self.vae, "copula.vae.")

    @classmethod
    def load(cls, config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Self:
        vae = Vae(VaeShape(**config["shape"])).to(best_device(), torch.float64)
        load_weights(vae, tensors, "copula.vae.")
        persistence = Persistence(tensors["copula.shares"], config["midnight"])
        return cls(vae, torch.tensor(tensors["copula.points"]).to(vae.atoms), persistence)

    def _tensor(self, array: np.ndarray) -> Tensor:
        """On the VAE's device, and in its precision."""
        return torch.from_numpy(array).to(self.points)


def mean_scores(windows: Windows) -> Floats:
    """The mean normal score within each bin."""
    return windows.centre / (1 + windows.blur)


def _lasting_share(support: Floats) -> Floats:
    """[N, T] of each score's variance. A slot's neighbours tell something of it."""
    shown = gaussian_filter1d(support, _TELLING_HOURS * support.shape[1] / 24, mode="wrap")
    return _MOST_LASTING * np.square(1 - shown.clip(max=_FAMILIAR) / _FAMILIAR)


def _steer(noise: Tensor, days: Pdcc, weights: Tensor, shared: Tensor) -> Tensor:
    """Swaps for `shared` [N, S] the one direction of the noise [N, S, V + T] that moves a weighted sum of slots.

    The noise stays standard normal, so each day keeps its distribution while neighbouring days move together.
    """
    base = (days.base_variance**0.5 * weights).expand_as(days.mean)
    direction = torch.nn.functional.normalize(torch.cat([days.scales * (weights @ days.patterns.T), base], 2), dim=2)
    return noise.addcmul(direction, (shared - torch.linalg.vecdot(direction, noise))[..., None])


def _standardise(draws: Tensor, parts: Pdcc) -> Tensor:
    """Takes draws [N, S, T] through each slot's mixture CDF to normal scores. That map is smooth, so a table serves."""
    grid = torch.linspace(-_GRID_REACH, _GRID_REACH, _GRID_POINTS).to(draws)[:, None, None]
    below = torch.erfc((parts.mean[:, None] - grid) / (2**0.5 * parts.stddev[:, None])).mean(2) / 2
    table = ndtri(below.clamp(1e-9, 1 - 1e-9))  # [N, grid, T]
    place = (draws + _GRID_REACH) * ((_GRID_POINTS - 1) / (2 * _GRID_REACH))
    piece = place.long().clamp(0, _GRID_POINTS - 2)
    return table.gather(1, piece).lerp(table.gather(1, piece + 1), place - piece)
