"""Trains stage 1."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np
import torch
from torch import Tensor

from app.arrays import Floats
from app.model.context.inputs import Inputs
from app.model.context.levels import HIGHEST, KNEE, to_level
from app.model.context.marginals import PROBABILITIES
from app.model.context.network import Network, NetworkShape
from app.model.context.practice import Batch, Practice
from app.model.interface import Progress
from app.model.threads import single_threaded_pool
from app.model.training import Check, Schedule, best_device, fit

_BATCH, _PASSES_OVER_THE_DATA = 64, 8
_WORK = 265_000  # steps × (slots + 48), which is about how the time of a step grows
_CHECKS = 8
_USER_BLUR, _DAY_BLUR = 0.4, 0.1


def default_steps(kwh: Floats) -> int:
    days = np.isfinite(kwh).any(2).sum()
    return int(np.clip(_PASSES_OVER_THE_DATA * days / _BATCH, 30, _WORK / (kwh.shape[2] + 48)))


def fit_network(practice: Practice, width: int, steps: int, progress: Progress) -> tuple[Network, list[Check]]:
    """The curve's validation loss is the CRPS on held-out days, in units of each user's scale."""
    device, held_out = best_device(), practice.hold_out(most=2 * steps)
    network = Network(NetworkShape.fitting(held_out.inputs, width)).to(device)
    check_every = max(100, -(-steps // _CHECKS))
    schedule = Schedule(
        steps, check_every, 3e-3, patience=_CHECKS, greatest_gradient=0.5, matrix_rate=0.007, cooling_share=0.7
    )

    def batch_loss() -> Tensor:
        batch = next(batches)
        inputs = _as_tensors(batch.inputs, device)
        # Blurred, these still say what kind of user and day it is, but not which, so no day is learnt by heart.
        inputs = inputs._replace(user=torch.normal(inputs.user, _USER_BLUR), day=torch.normal(inputs.day, _DAY_BLUR))
        knots, truth, weight = _at_hidden(network(inputs), batch)
        # In kWh, the loss would weigh a knot by cosh(level). The root of that finds the same quantiles with less noise.
        emphasis = knots.detach().clamp(-HIGHEST, HIGHEST).cosh().sqrt()
        return weight @ (emphasis * _pinball(truth - knots)).mean(1)

    def held_out_crps() -> Tensor:
        knots, truth, weight = _at_hidden(network(_as_tensors(held_out.inputs, device)), held_out)
        return 2 * KNEE * weight @ _pinball(truth.sinh() - knots.clamp(-HIGHEST, HIGHEST).sinh()).mean(1)

    with single_threaded_pool() as builder:
        batches = _one_ahead(practice.batches(_BATCH), builder)
        curve = fit(network, batch_loss, held_out_crps, schedule, progress)
    return network.cpu(), curve


def _as_tensors(inputs: Inputs, device: torch.device) -> Inputs:
    return Inputs._make(torch.from_numpy(part).to(device) for part in inputs)


def _one_ahead(batches: Iterator[Batch], builder: Executor) -> Iterator[Batch]:
    upcoming = builder.submit(batches.__next__)
    while True:
        batch, upcoming = upcoming.result(), builder.submit(batches.__next__)
        yield batch


def _at_hidden(knots: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """For M hidden readings: knots [M, knots], true levels [M, 1], and weights [M] by which days count alike."""
    truth = torch.from_numpy(to_level(batch.truth, batch.inputs.scale[:, None])).to(knots.device)
    hidden = truth.isfinite()
    weight = hidden / (hidden.sum(1, keepdim=True) * len(hidden))
    return knots[hidden], truth[hidden].clamp(-HIGHEST, HIGHEST)[:, None], weight[hidden]


def _pinball(error: Tensor) -> Tensor:
    return error * (error.new_tensor(PROBABILITIES) - (error < 0).float())
