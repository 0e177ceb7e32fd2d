"""Layers that take tensors in training and NumPy arrays in serving, so that a network is written once for both.

On a few days NumPy takes a third of PyTorch's time. It also multiplies day by day, so no batch can change an answer.
"""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.arrays import Floats

Values = Any  # a tensor or an array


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
    if isinstance(values, Tensor):
        return values.softmax(axis)
    weights = np.exp(values - values.max(axis, keepdims=True))
    weights /= weights.sum(axis, keepdims=True)
    return weights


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
        if reach := self.reach:
            seen = np.zeros((*state.shape[:2], 3, state.shape[2]), np.float32)
            seen[:, reach:, 0], seen[:, :, 1], seen[:, :-reach, 2] = state[:, :-reach], state, state[:, reach:]
            state = seen.reshape(*state.shape[:2], -1)
        result = state @ weight
        result += bias
        return result

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        """Taken once, so training must be over."""
        return self.weight.numpy(force=True).T.copy(), self.bias.numpy(force=True)
