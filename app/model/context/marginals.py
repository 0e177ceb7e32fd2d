"""Each slot's distribution: its level as a piecewise-linear function of a standard normal score.

Past the last knots the outermost pieces carry on and steepen, so a reading far outside is unlikely but not absurdly so.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from app.arrays import Bools, Floats, Ints
from app.model.context import levels
from app.model.rounding import Windows, bin_edges, windows_of_normal_scores

PROBABILITIES = (0.002, 0.015, *(step / 20 for step in range(1, 20)), 0.975, 0.99, 0.997, 0.9995)  # of the knots
_FLATTEST = 1e-3  # in levels per score, so that every reading has one score


@cache
def knot_scores() -> Floats:
    return ndtri(PROBABILITIES).astype(np.float32)


@dataclass(frozen=True)
class Marginals:
    knots: Floats  # [N, T, knots] levels, ascending
    scale: Floats  # [N, 1] kWh
    exports: Bools  # [N, T] whether the meter can read below zero
    ceiling: Floats  # [N, 1] kWh, in either direction

    @classmethod
    def of(cls, knots: Floats, scale: Floats, exports: Bools, ceiling: Floats) -> Marginals:
        """From the network's knots, which nothing forces to be in order."""
        return cls(np.sort(knots) + _FLATTEST * knot_scores(), scale[:, None], exports, ceiling[:, None])

    def quantiles(self, probabilities: Sequence[float]) -> Floats:
        """[Q, N, T] kWh"""
        return self._kwh(_shares_at(tuple(probabilities)) @ self.knots.mT).swapaxes(0, 1)

    def mean(self) -> Floats:
        """[N, T] kWh"""
        shares, masses = _quadrature()
        return masses @ self._kwh(shares @ self.knots.mT)

    def to_kwh(self, scores: Floats) -> Floats:
        """Normal scores [..., N, T] to kWh."""
        piece, share = _locate(scores)
        low, high = self._ends(piece)
        return self._kwh((low + share * (high - low))[..., None, :])[..., 0, :]

    def to_scores(self, kwh: Floats) -> Floats:
        """[..., N, T] kWh to normal scores, in float64. The bin around zero takes in the whole mass at zero."""
        level = levels.to_level(kwh.astype(np.float64), self.scale)
        piece = (self.knots[..., 1:-1] <= level[..., None]).sum(-1)
        low, high = self._ends(piece)
        scores = knot_scores()
        straight = scores[piece] + (level - low) / np.maximum(high - low, 1e-6) * np.diff(scores)[piece]
        inside = straight.clip(scores[0], scores[-1])
        return inside + np.arcsinh(straight - inside)

    def windows(self, kwh: Floats, steps: Floats) -> Windows:
        """The rounding bins of readings [..., N, T] as normal scores, given steps [N, T or 1]. NaN counts as 0."""
        kwh = np.nan_to_num(kwh)
        lower, upper = map(self.to_scores, bin_edges(kwh, steps))
        return windows_of_normal_scores(np.where((kwh == 0) & ~self.exports, -np.inf, lower), upper)

    def _ends(self, piece: Ints) -> tuple[Floats, Floats]:
        first = np.arange(0, self.knots.size, self.knots.shape[2]).reshape(self.knots.shape[:2])
        return self.knots.take(first + piece), self.knots.take(first + piece + 1)

    def _kwh(self, level: Floats) -> Floats:
        """[..., N, Q, T]"""
        floor = np.where(self.exports, -self.ceiling, np.float32(0))
        kwh = levels.to_kwh(level, self.scale[..., None])
        return np.minimum(np.maximum(kwh, floor[:, None], out=kwh), self.ceiling[..., None], out=kwh)


def _locate(scores: Floats) -> tuple[Ints, Floats]:
    """Each score's piece, and how far along it lies: past 0 or 1 in the tails."""
    knots = knot_scores()
    inside = scores.clip(knots[0], knots[-1])
    scores = inside + np.sinh(scores - inside)
    piece = np.searchsorted(knots[1:-1], scores)
    return piece, ((scores - knots[piece]) / np.diff(knots)[piece]).astype(np.float32)


def _shares(scores: Floats) -> Floats:
    """[Q, knots]: each knot's share in the level at each of these scores."""
    (piece, share), knots = _locate(scores), np.eye(len(PROBABILITIES), dtype=np.float32)
    return knots[piece] + share[:, None] * np.diff(knots, axis=0)[piece]


@lru_cache
def _shares_at(probabilities: tuple[float, ...]) -> Floats:
    return _shares(ndtri(np.array(probabilities, np.float64)))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Cells of the standard normal, finer than the knots and out to both tails: shares at their means, and masses."""
    edges = np.concatenate([[-np.inf, -2.9], np.arange(-2.2, 4.3, 0.2), [np.inf]])
    mass = np.diff(ndtr(edges))
    return _shares(-np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) / mass), mass.astype(np.float32)
