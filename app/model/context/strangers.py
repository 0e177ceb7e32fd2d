"""Meters unlike the fleet's own, made out of its readings for practice.

A network that has met only the fleet's kinds of meter takes every other for one of them: it smooths a pump's rare runs
away, lifts a constant load by a home's skew, and sends a user who has changed back to their old level.
Each kind here turns one user's readings [D, T] into a stranger's, given their mean size.
"""

import numpy as np
from numpy.random import Generator

from app.arrays import Bools, Floats
from app.model.context.like_days import YEAR


def stranger_from(kwh: Floats, random: Generator) -> Floats:
    """[D, T], with readings where `kwh` has them."""
    kind = _KINDS[random.integers(len(_KINDS))]
    missing, known = np.isnan(kwh), np.nan_to_num(kwh)
    scale = max(float(np.abs(known).sum() / max((~missing).sum(), 1)), 0.001)
    return np.where(missing, np.nan, kind(known, scale, random))


def _changed(kwh: Floats, scale: float, random: Generator) -> Floats:
    """Far smaller, or dead, before or after some date."""
    factor = 0 if random.random() < 0.3 else _between(0.05, 0.5, random)
    return np.where(_since(kwh, random) ^ (random.random() < 0.3), factor * kwh, kwh)


def _vacant(kwh: Floats, scale: float, random: Generator) -> Floats:
    """A holiday home, on standby between stays."""
    stays = np.cumsum(random.random((len(kwh), 1)) < 1 / _between(3, 20, random), 0)
    away = (random.random(len(kwh) + 1) < 0.7)[stays]
    return np.where(away, scale * _between(0.02, 0.4, random) * _ripple(kwh, random), kwh)


def _steady(kwh: Floats, scale: float, random: Generator) -> Floats:
    """A constant load, or nearly."""
    return scale * _between(0.1, 10, random) * _ripple(kwh, random)


def _timed(kwh: Floats, scale: float, random: Generator) -> Floats:
    """On for the same hours each day, or for hours that follow the season, as street lights are."""
    half = random.uniform(3, 8) + random.choice([0, 1.5]) * _season(kwh, random)
    share = ((half - _hours_from(random.uniform(0, 24), kwh)) * kwh.shape[1] / 24 + 0.5).clip(0, 1)
    return _steady(kwh, scale, random) * np.maximum(share, random.choice([0, random.uniform(0.1, 0.5)]))


def _switched(kwh: Floats, scale: float, random: Generator) -> Floats:
    """A large load that runs on some days, at its own time or at any, as a car or a pump does. Some are alone."""
    days, slots = kwh.shape
    middle = random.uniform(0, 24) + _between(0.3, 12, random) * random.normal(size=(days, 1))
    half = _between(0.5, 3, random) * random.uniform(0.4, 1.6, (days, 1))
    share = ((half - _hours_from(middle, kwh)) * slots / 24 + 0.5).clip(0, 1)
    runs = random.random((days, 1)) < random.uniform(0.1, 0.8)
    return random.integers(2) * kwh + scale * _between(5, 30, random) * runs * share * _ripple(kwh, random)


def _coarse(kwh: Floats, scale: float, random: Generator) -> Floats:
    """Read off a register whose step is larger than a usual reading."""
    step = scale * _between(0.7, 6, random)
    return step * np.diff(np.floor(kwh.cumsum(dtype=np.float64) / step), prepend=0).reshape(kwh.shape)


def _generating(kwh: Floats, scale: float, random: Generator) -> Floats:
    """With solar panels, all along or since some date, and sometimes a battery."""
    daylight = 6 + 1.5 * _season(kwh, random)
    sun = np.cos(np.pi / 2 * _hours_from(random.uniform(12, 14), kwh) / daylight).clip(0) * daylight / 6
    clear = random.beta(1.6, 0.8, (len(kwh), 1))
    sun *= clear * np.exp(0.4 * (1 - clear) * random.normal(size=kwh.shape))
    net = kwh - scale * _between(2, 20, random) * sun * (_since(kwh, random) | (random.random() < 0.6))
    if random.random() < 0.7:
        return net
    # A battery takes each day's first surplus, and gives it back from the evening on.
    stored = np.minimum(np.cumsum((-net).clip(0), 1), scale * kwh.shape[1] * random.uniform(0.3, 1))
    needed = np.cumsum(np.roll(net.clip(0), -(evening := kwh.shape[1] * 2 // 3)).reshape(kwh.shape), 1)
    covered = np.roll(needed <= stored[:, -1:], evening)
    return np.where(np.where(net < 0, stored < stored[:, -1:], covered), 0, net)


_KINDS = (_changed, _changed, _vacant, _steady, _timed, _switched, _switched, _coarse, _generating)


def _between(low: float, high: float, random: Generator) -> float:
    """Evenly on a logarithmic scale."""
    return low * (high / low) ** random.random()


def _since(kwh: Floats, random: Generator) -> Bools:
    """[D, 1]: the days from a random one on."""
    return np.arange(len(kwh))[:, None] >= random.integers(len(kwh))


def _season(kwh: Floats, random: Generator) -> Floats:
    """[D, 1] from -1 to 1."""
    return np.sin(2 * np.pi * (np.arange(len(kwh))[:, None] / YEAR + random.random()))


def _hours_from(hour: Floats | float, kwh: Floats) -> Floats:
    """To the middle of each slot, the shorter way round the clock."""
    slots = kwh.shape[1]
    return np.abs(((np.arange(slots) + 0.5) * 24 / slots - hour + 12) % 24 - 12)


def _ripple(kwh: Floats, random: Generator) -> Floats:
    """[D, T] around 1."""
    by_slot, by_day = random.choice([0, 0.01, 0.05]) * np.array([1, random.random()])
    return 1 + by_slot * random.normal(size=kwh.shape) + by_day * random.normal(size=(len(kwh), 1))
