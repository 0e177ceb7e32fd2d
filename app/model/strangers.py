"""Meters of kinds that a fleet may lack, made out of its own for a network to practise on.

A network that has met only homes takes every meter for one. It smooths a pump's rare runs away, lifts a constant load,
and makes nonsense of the first panels. Each kind turns a *host's* readings [D, T], of mean size 1, into a stranger's.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from app.arrays import Bools, Floats

type Kind = Callable[[Floats, Generator], Floats]
_SMALLEST_SIZE = 1e-4  # kWh


def size_of(kwh: Floats) -> float:
    return np.nanmean(np.abs(kwh)) + _SMALLEST_SIZE


def stranger_from(kwh: Floats, kind: Kind, random: Generator) -> Floats:
    """[D, T] in units of the host's size, with readings where the host has them, which is somewhere."""
    return np.where(np.isnan(kwh), np.nan, kind(np.nan_to_num(kwh) / size_of(kwh), random))


def with_panels(host: Floats, random: Generator) -> Floats:
    daylight = 5.5 + 1.2 * _weather(len(host), 40, random).clip(-2, 2)  # hours on either side of noon
    sun = (1 - np.square((_hours(host) - random.uniform(11.5, 14)) / daylight)).clip(0) ** 2
    clear = (0.7 + 0.3 * _weather(len(host), 0.7, random)).clip(0.1, 1)
    return host - _between(1, 20, random) * sun * clear * random.lognormal(0, 0.1, host.shape)


def with_new_panels(host: Floats, random: Generator) -> Floats:
    return np.where(_since_some_day(host, random), with_panels(host, random), host)


def with_timer(host: Floats, random: Generator) -> Floats:
    """A shop, a factory or a street light, in which the host is at most a trace."""
    days_on = (np.arange(len(host))[:, None] + random.integers(7)) % 7 < random.integers(5, 8)
    reach = random.uniform(1.5, 8) + random.choice([0, 0.7]) * _weather(len(host), 40, random)  # some follow the sun
    hours_on = _hours_from(12 + random.uniform(0, 24), host) < reach
    idle = random.choice([0, 1, 1]) * _between(0.02, 0.5, random)
    load = np.where(days_on & hours_on, 1, idle) * (1 + _between(0.003, 0.1, random) * host)
    return load * random.lognormal(0, _between(0.005, 0.1, random), host.shape)


def with_heating(host: Floats, random: Generator) -> Floats:
    cold = (0.5 + _weather(len(host), 30, random) + 0.4 * _weather(len(host), 1.5, random)).clip(0)
    swing = 1 + random.uniform(0, 0.5) * np.cos((_hours(host) - random.uniform(0, 24)) * np.pi / 12)
    return host + _between(0.5, 8, random) * cold * swing * random.lognormal(0, _between(0.05, 0.5, random), host.shape)


def with_charger(host: Floats, random: Generator) -> Floats:
    """A large load that runs on some days, at its own time or at any, as a car or a pump does. Some are alone."""
    days, slots = host.shape
    middle = random.uniform(0, 24) + _between(0.3, 12, random) * random.normal(size=(days, 1))
    reach = _between(0.5, 3, random) * random.uniform(0.4, 1.6, (days, 1))
    share = ((reach - _hours_from(middle, host)) * slots / 24 + 0.5).clip(0, 1)
    runs = random.random((days, 1)) < random.uniform(0.1, 0.8)
    return random.integers(2) * host + _between(5, 30, random) * runs * share * _ripple(host, random)


def changed(host: Floats, random: Generator) -> Floats:
    """Far smaller, or dead, before or after some date."""
    factor = 0 if random.random() < 0.3 else _between(0.05, 0.5, random)
    return np.where(_since_some_day(host, random) ^ (random.random() < 0.3), factor * host, host)


def vacant(host: Floats, random: Generator) -> Floats:
    """A holiday home, on standby between stays."""
    stays = np.cumsum(random.random((len(host), 1)) < 1 / _between(3, 20, random), 0)
    away = (random.random(len(host) + 1) < 0.7)[stays]
    return np.where(away, _between(0.02, 0.4, random) * _ripple(host, random), host)


def steady(host: Floats, random: Generator) -> Floats:
    return _between(0.1, 10, random) * _ripple(host, random)


def coarse(host: Floats, random: Generator) -> Floats:
    """Read off a register whose step is larger than a usual reading."""
    step = _between(0.7, 6, random)
    return step * np.diff(np.floor(host.cumsum(dtype=np.float64) / step), prepend=0).reshape(host.shape)


def _hours(host: Floats) -> Floats:
    """[T] at the middle of each slot."""
    return (np.arange(host.shape[1]) + 0.5) * 24 / host.shape[1]


def _hours_from(hour: Floats | float, host: Floats) -> Floats:
    """To each slot, the shorter way round the clock."""
    return np.abs((_hours(host) - (hour - 12)) % 24 - 12)


def _since_some_day(host: Floats, random: Generator) -> Bools:
    """[D, 1]"""
    return np.arange(len(host))[:, None] >= random.integers(len(host))


def _weather(days: int, lasting: float, random: Generator) -> Floats:
    """[D, 1] of about unit size, which changes over so many days."""
    return gaussian_filter1d(random.normal(size=(days, 1)), lasting, axis=0) * (3.5 * lasting) ** 0.5


def _ripple(host: Floats, random: Generator) -> Floats:
    """[D, T] around 1."""
    by_slot, by_day = random.choice([0, 0.01, 0.05]) * np.array([1, random.random()])
    return 1 + by_slot * random.normal(size=host.shape) + by_day * random.normal(size=(len(host), 1))


def _between(low: float, high: float, random: Generator) -> float:
    """Evenly on a logarithmic scale."""
    return low * (high / low) ** random.random()
