"""Stage 1: inputs to each slot's quantile function. Its weights are shared between slots.

Attention weighs the user's like days, and the quantiles of those weighted readings are a first answer. A small
convolutional network then corrects it, so even a barely trained network is a sensible like-day ensemble.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from app.arrays import Floats, Ints
from app.model.context.inputs import Context, Inputs
from app.model.context.layers import AlongSlots, Relu, Values, alike, library_of, mean_over_slots, relu, softmax
from app.model.context.marginals import PROBABILITIES, Marginals, knot_scores
from app.model.context.slabs import EDGES, slab_means

_SLOT_HEADS, _DAY_HEADS = 2, 3
_PAIR_WIDTH = 32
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
    missing: Floats  # [N, T]
    day: Floats  # [N, ·] as in the inputs
    depth: Floats  # [N] likewise
    support: Floats  # [N, T] likewise

    @property
    def conditions(self) -> Floats:
        """[N, 1, ·] for stage 2."""
        return np.hstack([self.day.clip(-3, 3), self.missing])[:, None]


class Network(nn.Module):
    spread: Tensor
    from_slabs: Tensor

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.shape, width, slabs = shape, shape.width, len(EDGES) - 1
        self.day = nn.Sequential(
            AlongSlots(shape.user_inputs + shape.day_inputs, width), Relu(), AlongSlots(width, width)
        )
        self.attention = _Attention(shape)
        self.first = AlongSlots(shape.slot_inputs + _SLOT_HEADS * slabs + _DAY_HEADS * (1 + shape.drivers), width)
        self.clock = nn.Parameter(torch.zeros(shape.slots, width))
        self.blocks = nn.ModuleList(_Block(width, reach) for reach in _REACHES)
        self.head = AlongSlots(width, len(PROBABILITIES) + 3, start_at_zero=True)
        centres = np.convolve(EDGES, [0.5, 0.5], "valid")
        from_slabs = [np.interp(PROBABILITIES, centres, row) for row in np.eye(slabs)]
        self.register_buffer("from_slabs", torch.tensor(np.array(from_slabs), dtype=torch.float32), persistent=False)
        self.register_buffer("spread", torch.tensor(0.3 * knot_scores()), persistent=False)

    def forward(self, inputs: Inputs) -> Values:
        """[N, T, knots] levels."""
        xp = library_of(inputs.base)
        clock, from_slabs, spread = (alike(inputs.base, part) for part in (self.clock, self.from_slabs, self.spread))
        day = self.day(xp.concat([inputs.user, inputs.day], 1)[:, None])
        slabs, means = self.attention(inputs, day)
        state = self.first(xp.concat([inputs.slots.mT, slabs.reshape(*slabs.shape[:2], -1), means.mT], 2))
        state = state + (clock + day)
        for block in self.blocks:
            state = block(state)
        head = self.head(state)
        correction, shift, size, trust = head[..., :-3], head[..., -3:-2], head[..., -2:-1], head[..., -1:]
        first_answer = (slabs[:, :, 0] * (xp.tanh((trust + 1) / 2) + 1) / 2) @ from_slabs
        return first_answer + (inputs.base[..., None] + shift) + (correction + spread) * xp.exp(size.clip(max=3))

    def predict(self, context: Context, user: Ints, day: Ints, hide_day: bool = False) -> Prediction:
        inputs, runs = context.inputs_and_runs(user, day, hide_day)
        knots = self(inputs)
        if runs:
            runs.amend(knots)
        exports, ceiling = context.reach.exports(user, day, hide_day), context.reach.ceiling(user, day, hide_day)
        marginals = Marginals.of(knots, inputs.scale, exports, ceiling)
        return Prediction(marginals, inputs.missing, inputs.day, inputs.depth, inputs.support)


class _Attention(nn.Module):
    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.pair = AlongSlots(shape.pair_inputs, _PAIR_WIDTH)
        self.query = AlongSlots(shape.width, _PAIR_WIDTH)
        self.relevance = AlongSlots(_PAIR_WIDTH, _SLOT_HEADS + _DAY_HEADS)
        self.strictness = AlongSlots(shape.width, _SLOT_HEADS * (shape.mismatches - 1))
        nn.init.zeros_(self.strictness.weight)
        self.strictness.bias.data = torch.tensor([0.3, 2.0]).repeat_interleave(shape.mismatches - 1)

    def forward(self, inputs: Inputs, day: Values) -> tuple[Values, Values]:
        """Weighted quantiles [N, T, heads, slabs], and weighted means of the like days' levels and moves [N, ·, T]."""
        xp, (rows, kinds, days, slots) = library_of(day), inputs.mismatch.shape
        relevance = 2 * self.relevance(relu(self.pair(inputs.pairs.mT) + self.query(day))).mT
        by_slot, by_day = relevance[:, :_SLOT_HEADS], relevance[:, _SLOT_HEADS:]
        by_day = softmax(by_day - 20 * inputs.pairs[:, :1], 2)
        means = xp.concat([by_day @ inputs.like, by_day @ inputs.moves.reshape(rows, days, -1)], 2)

        strictness = self.strictness(day).reshape(rows, _SLOT_HEADS, -1)
        strictness = xp.concat([xp.full_like(strictness[..., :1], 30), strictness], 2)  # towards absent readings
        fitness = (-strictness @ inputs.mismatch.reshape(rows, kinds, -1)).reshape(rows, _SLOT_HEADS, days, slots)
        weights = softmax(fitness + by_slot[..., None], 2).reshape(rows, _SLOT_HEADS, -1)
        return slab_means(weights, inputs.ranked, inputs.order), means.reshape(rows, -1, slots)


class _Block(nn.Module):
    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.mix = AlongSlots(width, width, reach)
        self.day = AlongSlots(width, width)
        self.back = AlongSlots(width, width, start_at_zero=True)

    def forward(self, state: Values) -> Values:
        return state + self.back(relu(self.mix(state) + self.day(mean_over_slots(state))))
