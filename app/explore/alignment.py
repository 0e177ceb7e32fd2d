"""Takes out of the latents what training left of the conditions.

The divergence makes *samples* of the posterior independent of the conditions, but days are compared by its *mean*.
Summer days, which vary less, still huddle together there, and a day's neighbours give its temperature away. So the
ordinary days of each group are moved until they are spread like all ordinary days, by matching quantiles along random
axes (sliced optimal transport). Remote days are what the analyst is after, and stay where the encoder put them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ortho_group

from app.arrays import Floats, Ints
from app.explore.neighbours import is_remote

_ROUNDS, _STEP = 10, 0.5
_LEVELS = (np.arange(8) + 0.5) / 8
_LEAST_GROUP = 40  # days; the quantiles of fewer are mostly noise
_LEAST_SPREAD = 0.2  # of the widest latent's; a narrower one is switched off, and holds only traces of the conditions


def aligned(latents: Floats, groupings: Sequence[Ints], seed: int) -> Floats:
    """[N, Z] with the widest latent first, and unused ones at zero. Each grouping [N] comes from one condition."""
    spread = latents.std(0)
    used = np.argsort(-spread)[: np.count_nonzero(spread > max(_LEAST_SPREAD * float(spread.max()), 0.05))]
    result = np.zeros_like(latents)
    result[:, : len(used)] = latents[:, used]
    if len(used) and groupings:
        ordinary = ~is_remote(result)
        points = result[ordinary, : len(used)]
        result[ordinary, : len(used)] = _transported(points, [groups[ordinary] for groups in groupings], seed)
    return result


def _transported(points: Floats, groupings: Sequence[Ints], seed: int) -> Floats:
    generator = np.random.default_rng(seed)
    groups = [grouping == group for grouping in groupings for group in np.unique(grouping)]
    groups = [members for members in groups if members.sum() >= _LEAST_GROUP]
    for _ in range(_ROUNDS):
        axes = ortho_group.rvs(points.shape[1], random_state=generator)
        along = axes @ points.T
        for values in along:
            for members in groups:
                values[members] += _STEP * _shift_to_match(values[members], values)
        points = along.T @ axes
    return points


def _shift_to_match(group: Floats, everyone: Floats) -> Floats:
    """The move that gives a group everyone's quantiles. It fades out at the edges, so the cloud does not grow."""
    own = np.quantile(group, _LEVELS)
    shifts = np.quantile(everyone, _LEVELS) - own
    return np.interp(group, [everyone.min(), *own, everyone.max()], [0, *shifts, 0])
