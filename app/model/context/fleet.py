"""How the fleet stood against its usual on each day: weather and events, read off the meters.

Figures are sums, so that they can follow ingestion and a user's own share can be taken back out. Every term is a
multiple of a power of two, so float32 sums them exactly in any order.
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.model.context.levels import to_level
from app.model.context.traits import Traits
from app.model.interface import Histories
from app.model.kernels import kernel

_SHRINK = np.float32(2)  # a mean over few users is drawn to zero, as if this many more were at their usual
_MOST_MADE_UP = np.float32(4)  # times, for users who have not reported


class Others(NamedTuple):
    """The figures as each user sees them, without themselves. All is 0 where nobody else has a reading."""

    anomalies: Floats  # [U, D, 2, T] the fleet's mean, and the user's own as the factors predict it
    reporting: Floats  # [U, D, T] of other users with a reading
    fleet_size: int


def daily_figures(kwh: Floats, traits: Traits) -> Floats:
    """[U, D, T] to [D, (2 + G) × T]: the count of readings, their summed anomaly, and each factor."""
    users, days, slots = kwh.shape
    anomalies = np.empty((users, days * slots), np.float32)
    for user in range(users):
        own = _anomalies(kwh[user], traits, user).ravel()
        anomalies[user] = np.where(np.isnan(own), 0, own)
    sums = np.column_stack([np.ones(users, np.float32), _weights(traits)]).T @ anomalies
    figures = np.vstack([np.isfinite(kwh).sum(0, dtype=np.float32).ravel(), sums])
    return figures.reshape(len(figures), days, slots).swapaxes(0, 1).reshape(days, len(figures) * slots)


def others_of(histories: Histories, counted_as: Traits, traits: Traits, fleet_size: int) -> Others:
    """`counted_as` are the traits under which the users went into the figures."""
    users, days, slots = histories.kwh.shape
    first, stop = np.searchsorted(histories.figures.days, histories.dates.first + np.array([0, days]))
    known = histories.figures.days[first:stop] - histories.dates.first
    figures = histories.figures.values[first:stop].reshape(len(known), 2 + traits.loadings.weights.shape[1], slots)
    anomalies, counts = np.zeros((users, days, 2, slots), np.float32), np.zeros((users, days, slots), np.float32)
    for user, (given, taken) in enumerate(
        zip(_weights(counted_as), _rounded(traits.loadings.weights, 64), strict=True)
    ):
        own = _anomalies(histories.counted[user, known], counted_as, user)
        gain = traits.loadings.unit[user] / max(1 - taken @ taken, 0.3)
        _take_out(figures, known, own, taken, taken @ given, gain, fleet_size, anomalies[user], counts[user])
    return Others(anomalies, counts, fleet_size)


@kernel
def _take_out(
    figures: Floats,
    days: Ints,
    own: Floats,
    loadings: Floats,
    echo: float,
    gain: float,
    fleet_size: int,
    anomalies: Floats,
    counts: Floats,
) -> None:
    """One user's share of `Others`. `echo` is how much of their `own` anomaly comes back through the factors."""
    slots, zero, one = own.shape[1], np.float32(0), np.float32(1)
    for row, day in enumerate(days):
        sums, (fleet, shared) = figures[row], anomalies[day]
        for factor, loading in enumerate(loadings):
            for slot in range(slots):
                shared[slot] += loading * sums[2 + factor, slot]
        for slot in range(slots):
            counted = not np.isnan(own[row, slot])
            anomaly = own[row, slot] if counted else zero
            counts[day, slot] = count = max(sums[0, slot] - (one if counted else zero), zero)
            share = min(count, one) / (count + _SHRINK)
            present = min(share * np.float32(fleet_size), _MOST_MADE_UP)
            fleet[slot] = (sums[1, slot] - anomaly) * share
            shared[slot] = (shared[slot] - echo * anomaly) * (gain * present)


def _anomalies(kwh: Floats, traits: Traits, user: int) -> Floats:
    """[days, T]: one user's levels less their mean over the week, and NaN where missing."""
    anomalies = to_level(kwh, traits.habits.scale[user]) - traits.habits.usual[user].mean(0)
    return _rounded(anomalies.clip(-4, 4), 32)


def _weights(traits: Traits) -> Floats:
    """[U, G]: how each user's anomaly counts in each factor."""
    return _rounded(traits.loadings.weights / traits.loadings.unit[:, None], 128)


def _rounded(values: Floats, parts: int) -> Floats:
    return np.rint(values * parts) / parts
