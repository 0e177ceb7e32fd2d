"""Trains stage 2 on what stage 1 makes of fresh practice gaps."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor
lazy from scipy.stats import qmc

from app.arrays import Bools, Floats, Ints
from app.model.context.copula import Copula, mean_scores
from app.model.context.network import Network
from app.model.context.persistence import Persistence
from app.model.context.practice import Practice
from app.model.interface import Progress
from app.model.pdcc import Evidence
from app.model.training import Check, Schedule, best_device, fit, part_of
from app.model.vae import Vae, VaeShape

_LATENTS, _WIDTH, _EXTRA_PATTERNS, _POINTS = 3, 96, 40, 16
_BATCH, _DAYS_FOR_A_STEP, _HELD_OUT = 64, 20, 0.08


class _Examples(NamedTuple):
    centre: Floats  # [N, T] the hidden readings' windows
    blur: Floats  # [N, T]
    conditions: Floats  # [N, 1, ·]
    scores: Floats  # [N, T]
    hidden: Bools  # [N, T]
    gap: Ints  # [N] equal for days that were hidden together
    day: Ints  # [N]
    depth: Floats  # [N]


def fit_copula(network: Network, practice: Practice, steps: int, progress: Progress) -> tuple[Copula, list[Check]]:
    parts = _examples(network, practice, steps * _DAYS_FOR_A_STEP, part_of(progress, 0, 0.4))
    examples = _Examples(*map(np.concatenate, zip(*parts, strict=True)))
    count, slots = examples.hidden.shape
    device = best_device()
    centre, blur, conditions = (torch.tensor(part).float().to(device) for part in examples[:3])
    days = Evidence(centre, torch.tensor(examples.hidden, device=device), blur)
    constraints = {"least_posterior_sd": 0.1, "least_mean": -4.0, "greatest_mean": 4.0}
    shape = VaeShape(slots, conditions.shape[2], _LATENTS, _WIDTH, 1, slots + _EXTRA_PATTERNS, **constraints)
    vae = Vae(shape).to(device)

    def loss(rows: Tensor, noise: Tensor) -> Tensor:
        return vae.loss(days.at(rows), conditions[rows], noise.to(device)).total.mean()

    split = max(1, int(_HELD_OUT * count))
    held_out = torch.arange(split), torch.randn(split, 1, _LATENTS)
    curve = fit(
        vae,
        lambda: loss(torch.randint(split, count, (_BATCH,)), torch.randn(_BATCH, 1, _LATENTS)),
        lambda: loss(*held_out),
        Schedule(steps, check_every=max(10, steps // 6), learning_rate=4e-3, patience=6),
        part_of(progress, 0.4, 1),
    )
    vae.double()
    whole = examples.hidden.all(1)
    place = examples.gap[whole], examples.day[whole], examples.depth[whole]
    persistence = Persistence.fit(examples.scores[whole], *place)
    return Copula(vae, _latent_points(vae, conditions[:256].double()), persistence), curve


def _examples(network: Network, practice: Practice, count: int, progress: Progress) -> Iterator[_Examples]:
    """About `count` days, user by user, so that long gaps stay together."""
    done, gaps = 0, 0
    while done < count:
        drawn = practice.round(strange_share=0)  # totals and percentiles are to hold for the fleet's own
        gap = gaps + np.cumsum(~np.isfinite(drawn.truth).any(2)).reshape(drawn.truth.shape[:2])
        gap += np.arange(len(gap))[:, None]  # no gap runs on into the next user
        gaps = int(gap.max()) + 1
        order = np.lexsort([drawn.day, drawn.user])[: count - done]
        for start in range(0, len(order), 64):
            user, day = drawn.user[order[start : start + 64]], drawn.day[order[start : start + 64]]
            prediction, truth = network.predict(drawn.context, user, day), drawn.truth[user, day]
            windows = prediction.marginals.windows(truth, drawn.context.traits.step[user, None])
            seen_as = windows.centre, windows.blur, prediction.conditions, mean_scores(windows)
            yield _Examples._make([*seen_as, np.isfinite(truth), gap[user, day], day, prediction.depth])
            done += len(day)
            progress(done / count)
        del drawn  # before the next is built


@torch.no_grad()
def _latent_points(vae: Vae, conditions: Tensor) -> Tensor:
    cells = qmc.Sobol(_LATENTS, scramble=False).random(_POINTS) + 0.5 / _POINTS
    points = torch.tensor(ndtri(cells)).to(conditions)
    return points[vae.decode(points, conditions).mean.mean((0, 2)).argsort()]
