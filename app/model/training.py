"""The training loop, and the moving of a network between devices and to and from arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from app.model.interface import Progress
from app.model.muon import Muon


@dataclass(frozen=True)
class Schedule:
    steps: int  # at most
    check_every: int
    learning_rate: float = 1e-3
    weight_decay: float = 1e-5  # L2, on every parameter
    patience: int = 2  # checks without a new best that halve the learning rate; three times as many stop the run
    greatest_gradient: float = 100.0  # by norm
    matrix_rate: float | None = None  # if given, Muon trains the linear layers' matrices at this rate
    cooling_share: float = 0.4  # of the allowed steps, over which the learning rate falls to nothing


class Check(NamedTuple):
    step: int
    training_loss: float
    validation_loss: float


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def for_serving[Module: nn.Module](network: Module) -> Module:
    """On the best device. CUDA picks its kernels by the batch's size, which in float32 would show in the answers."""
    device = best_device()
    return network.requires_grad_(False).to(device, torch.float64 if device.type == "cuda" else torch.float32)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes torch's own draws repeatable inside the block, and leaves them as they were outside it."""
    with torch.random.fork_rng():
        torch.manual_seed(seed % 2**63)
        yield


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress for one stage of a longer job."""
    return lambda done: progress(start + (end - start) * done)


def fit(
    network: nn.Module,
    batch_loss: Callable[[], Tensor],
    validation_loss: Callable[[], Tensor],
    schedule: Schedule,
    progress: Progress,
) -> list[Check]:
    """Trains, leaves the network at its best validation loss, and returns the learning curve."""
    optimisers = _optimisers(network, schedule)
    pace, best_loss, best_weights, stale = 1.0, inf, weights_of(network), 0
    curve, losses = [], []
    for step in range(1, schedule.steps + 1):
        network.zero_grad()
        loss = batch_loss()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), schedule.greatest_gradient, foreach=True)
        cooling = min(1, (1 - (step - 1) / schedule.steps) / schedule.cooling_share)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * pace * cooling
            optimiser.step()
        losses.append(loss.detach())
        progress(step / schedule.steps)
        if step % schedule.check_every and step < schedule.steps:
            continue

        with torch.no_grad():
            curve.append(Check(step, torch.stack(losses).mean().item(), validation_loss().item()))
        losses.clear()
        if curve[-1].validation_loss < best_loss:
            best_loss, best_weights, stale = curve[-1].validation_loss, weights_of(network), 0
        elif (stale := stale + 1) == 3 * schedule.patience:
            break
        elif stale % schedule.patience == 0:
            pace /= 2
    if best_loss == inf:
        raise FloatingPointError("Training never reached a finite validation loss.")
    load_weights(network, best_weights)
    return curve


def _optimisers(network: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    matrices = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear) and schedule.matrix_rate]
    others = [weight for weight in network.parameters() if all(weight is not matrix for matrix in matrices)]
    adam = torch.optim.Adam(others, schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True)
    return [adam, Muon(matrices, schedule.matrix_rate, weight_decay=0.02)] if schedule.matrix_rate else [adam]


def weights_of(network: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + name: weight.cpu().numpy().copy() for name, weight in network.state_dict().items()}


def load_weights(network: nn.Module, tensors: dict[str, np.ndarray], prefix: str = "") -> None:
    network.load_state_dict({name: torch.tensor(tensors[prefix + name]) for name in network.state_dict()})
