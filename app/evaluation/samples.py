"""What the measures of synthetic data share. A *sample* is [U, D, T] kWh on common dates, NaN where missing."""

import numpy as np

from app.arrays import Floats, Ints
from app.evaluation.metrics import scale_of


def whole_days(sample: Floats, most: int | None = None) -> tuple[Ints, Floats]:
    """The [N] user and [N, T] readings of days that lack none; past `most` of them, a fixed random choice."""
    user, day = np.nonzero(~np.isnan(sample).any(2))
    chosen = some_of(len(user), most or len(user))
    return user[chosen], sample[user[chosen], day[chosen]]


def some_of(count: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def levels(real: Floats, *others: Floats) -> list[Floats]:
    """All the samples on one scale, linear for base loads and logarithmic above, so no large meter rules a distance."""
    unit = float(np.median(scale_of(real))) / 2
    return [np.arcsinh(sample / unit) for sample in (real, *others)]
