"""The days on which a fleet of new households runs highest.

Blends keep the real users' average response to a day. That falls short where a large customer has days of many times
their usual energy, and those are the days that size a network. The largest households make up the difference together.
"""

import math

import numpy as np

from app.arrays import Floats
from app.model.population import SHARERS
from app.model.synthesis.drivers import ridge
from app.model.synthesis.habits import SMALLEST_SCALE, Habits

_ROUNDS, _PENALTY = 4, 10.0  # of Gauss-Newton, and what damps each
_LONGEST_STEP = 0.5  # or sharers who use nothing would chase the shortfall without end


def with_peak_days(households: list[Habits], real: list[Habits], drivers: Floats) -> list[Habits]:
    """The same households and energies, which may run as high as the real fleet on each of these days [N, DRIVERS]."""
    users_each = len(real) / len(households)
    largest = np.argsort([own.scale for own in households])[-math.ceil(SHARERS / users_each) :].tolist()
    sharers = moved = [households[index] for index in largest]
    wanted, of_others = _high(_moments(real, drivers)), _moments(households, drivers) - _moments(sharers, drivers)
    move = np.zeros(drivers.shape[1])
    for _ in range(_ROUNDS):
        of_sharers = _moments(moved, drivers)
        shortfall = wanted - _high((of_others + of_sharers) * users_each)
        # A level is about a logarithm, so a move changes each day's load in proportion, less what keeps the energy.
        loads = np.abs(of_sharers[0]) * users_each + SMALLEST_SCALE
        effects = loads[:, None] * (drivers - np.average(drivers, 0, loads))
        step = ridge(effects / loads.mean(), shortfall / loads.mean(), _PENALTY)[1:].clip(-_LONGEST_STEP, _LONGEST_STEP)
        move += step * (1 - 1 / len(households))
        moved = [_moved(own, move, drivers) for own in sharers]
    changed = dict(zip(largest, moved, strict=True))
    return [changed.get(index, own) for index, own in enumerate(households)]


def _moments(fleet: list[Habits], drivers: Floats) -> Floats:
    """[2, N]: the mean and the variance of the fleet's load on each day, in kWh."""
    each = (own.routine.moments(drivers) * [[own.scale], [own.scale**2]] for own in fleet)
    return sum(each, np.zeros((2, len(drivers))))


def _high(moments: Floats) -> Floats:
    """A peak is the highest of several like days, so about a standard deviation above their mean."""
    return moments[0] + np.sqrt(moments[1].clip(0))


def _moved(habits: Habits, move: Floats, drivers: Floats) -> Habits:
    """With readings that reach as much higher as its busiest days now do."""
    routine = habits.routine.moved(move, drivers)
    before, after = (np.sort(own.moments(drivers)[0]) for own in (habits.routine, routine))
    return habits._replace(routine=routine, spectrum=habits.spectrum.raised(after - before))
