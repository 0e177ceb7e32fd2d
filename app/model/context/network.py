"""Stage 1: inputs to each slot's quantile function. Its weights are shared between slots.

Attention weighs the user's like days, and the quantiles of those weighted readings are a first answer. A small
convolutional network then corrects it, so even a barely trained network is a sensible like-day ensemble.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.arrays import Floats, Ints
from app.model.context.inputs import Context, Inputs
from app.model.context.marginals import PROBABILITIES, Marginals, knot_scores
from app.model.training import beside

_SLOT_HEADS, _DAY_HEADS = 2, 3
SLAB_EDGES = (0.0, 0.06, 0.18, 0.34, 0.5, 0.66, 0.82, 0.94, 1.0)
_PAIR_WIDTH = 32
_ROWS_IN_A_KERNEL = 4
_REACHES = (1, 2, 4, 8)


@dataclass(frozen=True)
class NetworkShape:
    width: int
    slots: int
    user_inputs: int
    day_inputs: int
    slot_inputs: int
    pair_inputs: int
    mismatches: int
    drivers: int

    @classmethod
    def fitting(cls, inputs: Inputs, width: int) -> Self:
        parts = (
            inputs.base,
            inputs.user,
            inputs.day,
            inputs.slots,
            inputs.pairs,
            inputs.mismatch,
            inputs.moves.swapaxes(1, 2),
        )
        return cls(width, *(part.shape[1] for part in parts))


class Prediction(NamedTuple):
    marginals: Marginals
    missing: Tensor  # [N, T]
    day: Tensor  # [N, ·] as in the inputs
    depth: Floats  # [N] likewise

    @property
    def conditions(self) -> Tensor:
        """[N, 1, ·] in float64, for stage 2."""
        return torch.cat([self.day.clamp(-3, 3), self.missing], 1).double()[:, None]


class Network(nn.Module):
    spread: Tensor
    from_slabs: Tensor

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.shape, width, slabs = shape, shape.width, len(SLAB_EDGES) - 1
        self.day = nn.Sequential(
            nn.Linear(shape.user_inputs + shape.day_inputs, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.attention = _Attention(shape)
        self.first = _AlongSlots(shape.slot_inputs + _SLOT_HEADS * slabs + _DAY_HEADS * (1 + shape.drivers), width)
        self.clock = nn.Parameter(torch.zeros(shape.slots, width))
        self.blocks = nn.ModuleList(_Block(width, reach) for reach in _REACHES)
        self.head = _AlongSlots(width, len(PROBABILITIES) + 3, start_at_zero=True)
        centres = np.convolve(SLAB_EDGES, [0.5, 0.5], "valid")
        from_slabs = [np.interp(PROBABILITIES, centres, row) for row in np.eye(slabs)]
        self.register_buffer("from_slabs", torch.tensor(np.array(from_slabs), dtype=torch.float32), persistent=False)
        self.register_buffer("spread", torch.tensor(0.3 * knot_scores()), persistent=False)

    def forward(self, inputs: Inputs) -> Tensor:
        """[N, T, knots] levels."""
        if self.clock.is_cuda:
            inputs = Inputs(*beside(self.clock, inputs))
        day = self.day(torch.cat([inputs.user, inputs.day], 1))
        slabs, means = self.attention(inputs, day)
        state = self.first(torch.cat([inputs.slots.mT, *slabs.unbind(1), means.mT], 2)) + self.clock + day[:, None]
        for block in self.blocks:
            state = block(state)
        correction, shift, size, trust = self.head(state).split_with_sizes([len(PROBABILITIES), 1, 1, 1], 2)
        first_answer = (slabs[:, 0] * (trust + 1).sigmoid()) @ self.from_slabs
        shifted = first_answer + (inputs.base[..., None] + shift)
        return shifted.addcmul(correction + self.spread, size.clamp(max=3).exp())

    @torch.inference_mode()
    def predict(self, context: Context, user: Ints, day: Ints, hide_day: bool = False) -> Prediction:
        # Kernels round the odd rows at the end of a batch differently, so there are never any.
        rows, asked = np.arange(len(day) + -len(day) % _ROWS_IN_A_KERNEL) % len(day), slice(len(day))
        inputs = context.inputs(user[rows], day[rows], hide_day)
        knots = self(inputs)[asked].cpu()
        marginals = Marginals.of(knots.numpy(), inputs.scale.numpy()[asked], context.exports(user, day, hide_day))
        return Prediction(marginals, inputs.missing[asked], inputs.day[asked], inputs.depth.numpy()[asked])


class _Attention(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.pair = _AlongSlots(shape.pair_inputs, _PAIR_WIDTH)
        self.query = nn.Linear(shape.width, _PAIR_WIDTH)
        self.relevance = nn.Linear(_PAIR_WIDTH, _SLOT_HEADS + _DAY_HEADS)
        self.strictness = nn.Linear(shape.width, _SLOT_HEADS * (shape.mismatches - 1))
        nn.init.zeros_(self.strictness.weight)
        self.strictness.bias.data = torch.tensor([0.3, 2.0]).repeat_interleave(shape.mismatches - 1)

    def forward(self, inputs: Inputs, day: Tensor) -> tuple[Tensor, Tensor]:
        """Weighted quantiles [N, heads, T, slabs], and weighted means of the like days' levels and moves [N, ·, T]."""
        rows, _, days, slots = inputs.mismatch.shape
        pairs = self.pair(inputs.pairs.mT.contiguous()) + self.query(day)[:, None]
        relevance = 2 * self.relevance(pairs.relu_()).mT
        by_slot, by_day = relevance.split_with_sizes([_SLOT_HEADS, _DAY_HEADS], 1)
        by_day = (by_day - 20 * inputs.pairs[:, :1]).softmax(2)
        means = torch.cat([by_day @ inputs.like, by_day @ inputs.moves.flatten(2)], 2)

        strictness = functional.pad(self.strictness(day).view(rows, _SLOT_HEADS, -1), (1, 0), value=30.0)
        fitness = (-strictness @ inputs.mismatch.flatten(2)).view(rows, _SLOT_HEADS, days, slots)
        weights = fitness.add_(by_slot[..., None]).softmax(2).flatten(2)
        weights = weights.gather(2, inputs.order.view(rows, 1, -1).expand_as(weights))
        slabs = slab_means(inputs.ranked[:, None], weights.view(rows, _SLOT_HEADS, slots, days))
        return slabs, means.view(rows, -1, slots)


def slab_means(ranked: Tensor, weights: Tensor) -> Tensor:
    """[..., K] ascending values and their weights to their quantile function's mean between each pair of edges.

    Unlike a quantile, that is continuous in the weights. With c the cumulative weights and j the first place where c
    reaches p, the function's integral from 0 to p is p·x[j] − Σ c[k]·(x[k + 1] − x[k]) over k < j.
    """
    edges, widths = _slabs(weights.dtype, weights.device)
    cumulative = weights[..., :-1].cumsum(-1)
    place = torch.searchsorted(cumulative.detach(), edges.expand(*weights.shape[:-1], -1).contiguous())
    below = functional.pad((cumulative * ranked.diff()).cumsum(-1), (1, 0)).gather(-1, place)
    return (edges * ranked.expand_as(weights).gather(-1, place) - below).diff() / widths


@cache
@torch.inference_mode(False)  # training uses them too
def _slabs(dtype: torch.dtype, device: torch.device) -> tuple[Tensor, Tensor]:
    edges = torch.tensor(SLAB_EDGES, dtype=dtype, device=device)
    return edges, edges.diff()


class _Block(nn.Module):
    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.mix = _AlongSlots(width, width, reach)
        self.day = nn.Linear(width, width)
        self.back = _AlongSlots(width, width, start_at_zero=True)

    def forward(self, state: Tensor) -> Tensor:
        mixed = self.mix(state).add_(self.day(state.mean(1, keepdim=True)))
        return self.back(mixed.relu_()).add_(state)


class _AlongSlots(nn.Linear):
    """A linear layer over [N, T, C] which, given a reach, also sees the slots that far to either side."""

    def __init__(self, inputs: int, outputs: int, reach: int = 0, start_at_zero: bool = False) -> None:
        super().__init__(inputs * (3 if reach else 1), outputs)
        self.reach = reach
        if start_at_zero:
            nn.init.zeros_(self.weight)
            nn.init.zeros_(self.bias)

    def forward(self, state: Tensor) -> Tensor:
        _, slots, channels = state.shape
        if (
            torch.is_grad_enabled()
        ):  # a channels-last convolution trains faster, but a request would wait for its set-up
            image, kernel = state[:, None], self.weight.view(self.out_features, 1, -1, channels)
            image, kernel = image.permute(0, 3, 1, 2), kernel.permute(0, 3, 1, 2)
            return functional.conv2d(image, kernel, self.bias, 1, (0, self.reach), (1, self.reach or 1)).squeeze(2).mT
        if reach := self.reach:
            state = functional.pad(state, (0, 0, reach, reach)).unfold(1, slots, reach).permute(0, 3, 1, 2).flatten(2)
        return functional.linear(state, self.weight, self.bias)
