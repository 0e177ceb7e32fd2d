"""A normal distribution with a pattern-dictionary covariance (PDCC): Σ = U diag(σ²) Uᵀ + ξI.

Shapes: T slots, V patterns, and any leading dimensions, which broadcast.
"""

from dataclasses import dataclass
from math import log, pi
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from app.model.cholesky import whiten_packed

# A missing value is one seen through this much noise. Its pull on the others is then below float32's precision, so
# days with different gaps share one batched factorisation, and no row or column has to be masked.
_UNSEEN = 1e12
_DAYS_SIDE_BY_SIDE = 96


class Evidence(NamedTuple):
    """What is known of some days."""

    values: Tensor  # [..., T] anything, even NaN, where not observed
    observed: Tensor  # [..., T] bool
    blur: Tensor | None = None  # [..., T] the variance of the noise through which each value was seen

    def at(self, index: Any) -> Evidence:
        return Evidence(self.values[index], self.observed[index], None if self.blur is None else self.blur[index])


@dataclass(frozen=True)
class Pdcc:
    mean: Tensor  # [..., T]
    scales: Tensor  # [..., V] σ
    patterns: Tensor  # [V, T] Uᵀ, with rows of unit length
    base_variance: float  # ξ

    @property
    def covariance(self) -> Tensor:
        """[..., T, T]"""
        return _compose(self.scales.square(), _outer(self.patterns), self.mean.new_tensor(self.base_variance))

    @property
    def stddev(self) -> Tensor:
        """[..., T]"""
        return (self.scales.square() @ self.patterns.square() + self.base_variance).sqrt()

    def log_prob(self, evidence: Evidence) -> Tensor:
        """[...] the marginal density of the observed slots."""
        residual, diagonal = torch.broadcast_tensors(self._residual(evidence, self.mean), self._diagonal(evidence))
        variances = self.scales.square().expand(*residual.shape[:-1], -1)
        parts = (residual, variances, diagonal, evidence.observed.expand_as(residual))
        flat = [part.reshape(-1, part.shape[-1]) for part in parts]
        flat.append(self.patterns)
        in_torch = not residual.is_cpu or any(part.requires_grad for part in flat)
        return (_LogDensity.apply(*flat) if in_torch else _log_density_on_cpu(*flat)).view(residual.shape[:-1])

    def conditional(self, evidence: Evidence) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation, [..., T], of each missing slot given the observed ones."""
        covariance, factor = self.covariance, self._factor(evidence)
        whitened = _whiten(factor, covariance)
        shift = whitened.mT @ _whiten(factor, self._residual(evidence, self.mean)[..., None])
        variance = covariance.diagonal(0, -2, -1) - whitened.square().sum(-2)
        return self.mean + shift[..., 0], variance.clamp(min=self.base_variance).sqrt()

    def rsample(self, noise: Tensor, evidence: Evidence | None = None) -> Tensor:
        """[..., T] from standard normal noise [..., V + T]. Given exact values, it is corrected by Matheron's rule."""
        along_patterns, base = noise.split(list(self.patterns.shape), -1)
        draw = self.mean + (self.scales * along_patterns) @ self.patterns + self.base_variance**0.5 * base
        if evidence is None:
            return draw
        factor = self._factor(evidence)
        whitened = _whiten(factor, self._residual(evidence, draw)[..., None])
        pull = torch.linalg.solve_triangular(factor.mT, whitened, upper=True)[..., 0]
        return draw + (pull @ self.patterns.T * self.scales.square()) @ self.patterns + self.base_variance * pull

    def _factor(self, evidence: Evidence) -> Tensor:
        return torch.linalg.cholesky(_compose(self.scales.square(), _outer(self.patterns), self._diagonal(evidence)))

    def _diagonal(self, evidence: Evidence) -> Tensor:
        blur = self.mean.new_zeros(()) if evidence.blur is None else evidence.blur
        return torch.where(evidence.observed, blur + self.base_variance, _UNSEEN)

    @staticmethod
    def _residual(evidence: Evidence, centre: Tensor) -> Tensor:
        return torch.where(evidence.observed, evidence.values - centre, 0)


class _LogDensity(torch.autograd.Function):
    """The density of B residuals, with its gradient written out: differentiating through Cholesky costs far more."""

    @staticmethod
    def forward(
        ctx: Any, residual: Tensor, variances: Tensor, diagonal: Tensor, observed: Tensor, patterns: Tensor
    ) -> Tensor:
        outer = _outer(patterns)
        factor = torch.linalg.cholesky(_compose(variances, outer, diagonal))
        whitened = _whiten(factor, residual[..., None])
        ctx.save_for_backward(factor, whitened, variances, patterns, outer)
        return _sum_slots(whitened[..., 0], factor.diagonal(0, -2, -1), observed)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None, None, Tensor]:
        """With a = Σ⁻¹r, the gradient is −a for r and ½(aaᵀ − Σ⁻¹) for Σ."""
        factor, whitened, variances, patterns, outer = ctx.saved_tensors
        identity = torch.eye(factor.shape[-1]).to(factor)
        inverse = torch.linalg.solve_triangular(factor, identity, upper=False, left=False)  # the faster side
        a = inverse.mT @ whitened
        spread = (inverse.mT @ inverse).addcmul_(a, a.mT, value=-1).flatten(1)
        weight = -0.5 * upstream[:, None]
        by_pattern = ((weight * variances).T @ spread).unflatten(1, identity.shape)
        of_patterns = 2 * (patterns[:, None] @ by_pattern)[:, 0]
        return 2 * weight * a[..., 0], weight * (spread @ outer.T), None, None, of_patterns


def _log_density_on_cpu(
    residual: Tensor, variances: Tensor, diagonal: Tensor, observed: Tensor, patterns: Tensor
) -> Tensor:
    """The same density with no gradient, from half of each covariance, and several times as fast on hourly days."""
    row, column = torch.tril_indices(patterns.shape[1], patterns.shape[1])
    by_slot = patterns.T.contiguous()
    outer = by_slot.index_select(0, row).mul_(by_slot.index_select(0, column))
    pieces = zip(
        *(part.contiguous().split(_DAYS_SIDE_BY_SIDE) for part in (variances, diagonal, residual)), strict=True
    )
    solved = [whiten_packed((outer @ own.T).numpy(), added.numpy(), off.numpy()) for own, added, off in pieces]
    whitened, pivots = torch.from_numpy(np.concatenate(solved, 2)).mT
    return _sum_slots(whitened, pivots, observed)


def _sum_slots(whitened: Tensor, pivots: Tensor, observed: Tensor) -> Tensor:
    """The log density is the sum of each slot's, given the slots before it."""
    return -0.5 * ((whitened.square() + 2 * pivots.log() + log(2 * pi)) * observed).sum(-1)


def _outer(patterns: Tensor) -> Tensor:
    """[V, T²]: with each pattern's outer product flattened, a batch of covariances is one matrix product."""
    return (patterns[:, :, None] * patterns[:, None, :]).flatten(1)


def _compose(variances: Tensor, outer: Tensor, diagonal: Tensor) -> Tensor:
    slots = round(outer.shape[1] ** 0.5)
    matrices = (variances @ outer).unflatten(-1, (slots, slots))
    matrices.diagonal(0, -2, -1).add_(diagonal)
    return matrices


def _whiten(factor: Tensor, columns: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(factor, columns, upper=False)
