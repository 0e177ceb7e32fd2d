"""The like days' weighted quantile function, as its mean over each *slab* of probability.

Unlike a quantile, that is continuous in the weights. Shapes: N days, H heads, K like days, T slots.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats, Ints
from app.model.context.layers import Values
from app.model.kernels import finite_kernel

EDGES = (0.0, 0.06, 0.18, 0.34, 0.5, 0.66, 0.82, 0.94, 1.0)


def slab_means(weights: Values, ranked: Values, order: Values) -> Values:
    """[N, T, H, slabs], from weights [N, H, K × T] that add up to 1 in each slot, and the `Inputs` of these names."""
    return (_with_gradient if isinstance(weights, Tensor) else _compiled)(weights, ranked, order)


def _with_gradient(weights: Tensor, ranked: Tensor, order: Tensor) -> Tensor:
    """With c the cumulative weights and j the first place where c reaches p, the function's integral from 0 to p is
    p·x[j] − Σ c[k]·(x[k + 1] − x[k]) over k < j.
    """
    edges, ranked = weights.new_tensor(EDGES), ranked[:, None]
    weights = weights.gather(2, order.flatten(1)[:, None].expand_as(weights)).unflatten(2, order.shape[1:])
    cumulative = weights[..., :-1].cumsum(-1)
    place = torch.searchsorted(cumulative.detach(), edges.expand(*weights.shape[:-1], -1).contiguous())
    below = functional.pad((cumulative * ranked.diff()).cumsum(-1), (1, 0)).gather(-1, place)
    return ((edges * ranked.expand_as(weights).gather(-1, place) - below).diff() / edges.diff()).transpose(1, 2)


@finite_kernel
def _compiled(weights: Floats, ranked: Floats, order: Ints) -> Floats:
    """That integral is also p·x[K − 1] − Σ min(c[k], p)·(x[k + 1] − x[k]) over all k, which needs no search."""
    (rows, slots, days), heads = ranked.shape, weights.shape[1]
    means = np.empty((rows, slots, heads, len(EDGES) - 1), np.float32)
    cumulative, rises = np.zeros((2, days), np.float32)
    for row in range(rows):
        for slot in range(slots):
            for rank in range(days - 1):
                rises[rank] = ranked[row, slot, rank + 1] - ranked[row, slot, rank]
            for head in range(heads):
                reached = before = np.float32(0)
                for rank in range(days):
                    cumulative[rank] = reached = reached + weights[row, head, np.uint64(order[row, slot, rank])]
                for slab in range(len(EDGES) - 1):
                    edge, below = np.float32(EDGES[slab + 1]), np.float32(0)
                    for rank in range(days):
                        below += np.minimum(cumulative[rank], edge) * rises[rank]
                    width = np.float32(EDGES[slab + 1] - EDGES[slab])
                    means[row, slot, head, slab], before = ranked[row, slot, -1] - (below - before) / width, below
    return means
