"""Layers that take tensors in training and NumPy arrays in serving, so that a network is written once for both.

On a few days NumPy takes half of PyTorch's time. It also multiplies day by day, so no batch can change an answer.
"""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.arrays import Floats
from app.model.kernels import kernel

type Values = Any  # a tensor or an array


def library_of(values: Values) -> ModuleType:
    return torch if isinstance(values, Tensor) else np


def alike(values: Values, weight: Tensor) -> Values:
    """The weight as a tensor or as an array, whichever the values are."""
    return weight if isinstance(values, Tensor) else weight.numpy(force=True)


def relu(values: Values) -> Values:
    """In place."""
    if isinstance(values, Tensor):
        return values.relu_()
    return np.maximum(values, np.zeros(values.shape[1:], np.float32), out=values)  # against a scalar it is far slower


def softmax(values: Values, axis: int) -> Values:
    """PyTorch's is three times as fast as NumPy's passes, so arrays borrow it."""
    weights = torch.as_tensor(values).softmax(axis)
    return weights if isinstance(values, Tensor) else weights.numpy()


def mean_over_slots(values: Values) -> Values:
    """[N, T, C] to [N, 1, C]."""
    if isinstance(values, Tensor):
        return values.mean(1, keepdim=True)
    return np.full((1, values.shape[1]), 1 / values.shape[1], np.float32) @ values  # a third of the time of `mean`


class Relu(nn.Module):
    def forward(self, values: Values) -> Values:
        return relu(values)


class AlongSlots(nn.Linear):
    """A linear layer over [N, T, C] which, given a reach, also sees the slots that far to either side."""

    def __init__(self, inputs: int, outputs: int, reach: int = 0, start_at_zero: bool = False) -> None:
        super().__init__(inputs * (3 if reach else 1), outputs)
        self.reach = reach
        if start_at_zero:
            nn.init.zeros_(self.weight)
            nn.init.zeros_(self.bias)

    def __call__(self, state: Values) -> Values:
        return self._on_tensor(state) if isinstance(state, Tensor) else self._on_array(state)

    def _on_tensor(self, state: Tensor) -> Tensor:
        """As a channels-last convolution, which on a CPU is up to three times as fast as the matrix product."""
        if state.shape[1] == 1:
            return self.forward(state)
        kernel = self.weight.view(self.out_features, 1, -1, state.shape[2]).permute(0, 3, 1, 2)
        image = state.contiguous()[:, None].permute(0, 3, 1, 2)
        return functional.conv2d(image, kernel, self.bias, 1, (0, self.reach), (1, self.reach or 1)).squeeze(2).mT

    def _on_array(self, state: Floats) -> Floats:
        weight, bias = self._arrays
        return _biased((_with_neighbours(state, self.reach) if self.reach else state) @ weight, bias)

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        """Taken once, so training must be over."""
        return self.weight.numpy(force=True).T.copy(), self.bias.numpy(force=True)


# NumPy starts its loop afresh for each run along the last axis, and here those are too short to pay for that.


@kernel
def _with_neighbours(state: Floats, reach: int) -> Floats:
    """[N, T, C] to [N, T, 3 × C], with zeros past the day's ends."""
    rows, slots, width = state.shape
    seen = np.empty((rows, slots, 3 * width), np.float32)
    for row in range(rows):
        for slot in range(slots):
            for place, at in enumerate((slot - reach, slot, slot + reach)):
                copy = seen[row, slot, place * width :]
                for channel in range(width):
                    copy[channel] = state[row, at, channel] if 0 <= at < slots else np.float32(0)
    return seen


@kernel
def _biased(state: Floats, bias: Floats) -> Floats:
    for row in range(state.shape[0]):
        for slot in range(state.shape[1]):
            for channel in range(len(bias)):
                state[row, slot, channel] += bias[channel]
    return state
