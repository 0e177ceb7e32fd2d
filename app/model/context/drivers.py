"""What moves a user's load: the fleet, the factors that the user shares, the temperature, and the weekly routine.

Shapes: N wanted days, K like days for each, T slots, R drivers in that order.
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.model.context.fleet import Others
from app.model.context.habits import Habits
from app.model.context.sums import faded, mean
from app.model.interface import Dates
from app.model.kernels import finite_kernel, kernel

_MILD, _DEGREES = 15.0, 8.0  # °C: the origin and the unit of warmth
_GAIN = 3.0  # brings mean levels to about unit size
_COUNT, _WARMTH, _ROUTINE = 4, 2, 3  # of drivers, and places among them
_BLOCKS = 6  # parts of the day, by which days are compared
_FINENESS = 256  # anomalies are summed as whole numbers of these parts, so that no rounding changes the days chosen


class Drivers(NamedTuple):
    values: Floats  # [U, D, R, T], and 0 where unknown
    states: Floats  # [U, 2, blocks, D] the first two, summed over each block
    reporting: Floats  # [U, D, T] of other users with a reading
    has_warmth: Bools  # [D, T]
    daily_warmth: Floats  # [D], and NaN unless all the day has it
    fleet_size: int


class Driven(NamedTuple):
    moves: Floats  # [N, K, R, T] from each like day to the wanted one, and 0 where either is unknown
    slots: Floats  # [N, ·, T]
    day: Floats  # [N, ·]


def drivers_of(others: Others, habits: Habits, dates: Dates, kind: Ints) -> Drivers:
    """`kind` [D] is each day's kind."""
    warmth = (dates.celsius.astype(np.float32).clip(-60, 60) - _MILD) / _DEGREES
    return _lay_out(others, warmth, habits.usual - habits.usual.mean(1, keepdims=True), kind)


@kernel
def _lay_out(others: Others, warmth: Floats, routine: Floats, kind: Ints) -> Drivers:
    (users, days, slots), gain = others.reporting.shape, np.float32(_GAIN)
    values, states = np.empty((users, days, _COUNT, slots), np.float32), np.empty((users, 2, _BLOCKS, days), np.float32)
    has_warmth, daily_warmth = np.empty((days, slots), np.bool_), np.zeros(days)
    for day in range(days):
        for slot in range(slots):
            has_warmth[day, slot] = not np.isnan(warmth[day, slot])
            daily_warmth[day] += warmth[day, slot]
        daily_warmth[day] /= slots
    for user in range(users):
        for day in range(days):
            own, usual = values[user, day], routine[user, kind[day]]
            for slot in range(slots):
                own[_WARMTH, slot] = warmth[day, slot] if has_warmth[day, slot] else np.float32(0)
                own[_ROUTINE, slot] = gain * usual[slot]
            for driver in range(_WARMTH):
                anomalies, slot = others.anomalies[user, day, driver], 0
                for block in range(_BLOCKS):
                    state = np.float32(0)
                    for _ in range(slots // _BLOCKS):
                        own[driver, slot] = gain * anomalies[slot]
                        state, slot = state + np.rint(anomalies[slot] * np.float32(_FINENESS)), slot + 1
                    states[user, driver, block, day] = state
    return Drivers(values, states, others.reporting, has_warmth, daily_warmth, others.fleet_size)


@kernel
def unlikeness(drivers: Drivers, user: Ints, day: Ints) -> Floats:
    """[N, 3, D]: how far every day stands from the wanted one, and 0 if the wanted one is unknown."""
    _, days, slots = drivers.reporting.shape
    distances = np.zeros((len(day), 3, days), np.float32)
    for row, wanted in enumerate(day):
        reporting = mean(drivers.reporting[user[row], wanted])
        unit = 4 / (_FINENESS * slots) * reporting / (reporting + 2)
        for driver in range(_WARMTH):
            apart, states = distances[row, driver], drivers.states[user[row], driver]
            now = states[:, wanted].copy()
            for other in range(days):
                total = np.float32(0)
                for block in range(_BLOCKS):
                    total += abs(states[block, other] - now[block])
                apart[other] = total * unit
        warmth = drivers.daily_warmth
        if not np.isnan(warmth[wanted]):
            for other in range(days):
                distances[row, _WARMTH, other] = np.fmin(abs(warmth[other] - warmth[wanted]) / 2, 1)
    return distances


@finite_kernel
def effects(drivers: Drivers, user: Ints, day: Ints, like_days: Ints, offsets: Floats, weights: Floats) -> Driven:
    """From the like days [N, K], their offsets [N, K, T] and their weights [N, K] in the base."""
    rows, days, slots = offsets.shape
    moves = np.empty((rows, days, _COUNT, slots), np.float32)
    by_slot, by_day = np.empty((rows, 5 * _COUNT, slots), np.float32), np.empty((rows, 3 * _COUNT + 3), np.float32)
    for row, wanted in enumerate(day):
        values, reporting = drivers.values[user[row]], drivers.reporting[user[row], wanted]
        known = np.ones((_COUNT, slots), np.float32)
        for slot in range(slots):
            known[0, slot] = known[1, slot] = reporting[slot] > 0
            known[_WARMTH, slot] = drivers.has_warmth[wanted, slot]
        for place, other in enumerate(like_days[row]):
            for driver in range(_COUNT):
                move, now, then = moves[row, place, driver], values[wanted, driver], values[other, driver]
                for slot in range(slots):
                    move[slot] = (now[slot] - then[slot]) * known[driver, slot]
            for slot in range(slots):
                moves[row, place, _WARMTH, slot] *= drivers.has_warmth[other, slot]
        for driver in range(_COUNT):
            of_slots, of_day = by_slot[row, driver::_COUNT], by_day[row, driver : 3 * _COUNT : _COUNT]
            _response(values[wanted, driver], moves[row], driver, offsets[row], weights[row], of_slots, of_day)
        by_day[row, -3], by_day[row, -2] = mean(known[1]), mean(known[_WARMTH])
        by_day[row, -1] = mean(reporting) / drivers.fleet_size
    return Driven(moves, by_slot, by_day)


@finite_kernel
def _response(
    now: Floats, moves: Floats, driver: int, offsets: Floats, weights: Floats, by_slot: Floats, by_day: Floats
) -> None:
    """Inputs [5, T] and [3] from the user's slope on one driver over the like days: around each slot, and all day."""
    days, slots = offsets.shape
    move, together, alone = np.zeros((3, slots), np.float32)  # `move` is from the base to the wanted day
    for day in range(days):
        for slot in range(slots):
            move[slot] += weights[day] * moves[day, driver, slot]
    for day in range(days):
        for slot in range(slots):
            from_base = move[slot] - moves[day, driver, slot]
            together[slot] += from_base * offsets[day, slot]
            alone[slot] += from_base * from_base
    around, overall = np.empty((slots, 2), np.float32), mean(together) / (mean(alone) + 1 / 4)
    for slot in range(slots):
        around[slot, 0], around[slot, 1] = together[slot], alone[slot]
    around = faded(around, slots / 24)
    for slot in range(slots):
        near = around[slot, 0] / (around[slot, 1] + slots / 8)
        by_slot[0, slot], by_slot[1, slot], by_slot[2, slot] = now[slot] / 2, move[slot], near
        by_slot[3, slot], by_slot[4, slot] = near * move[slot], overall * move[slot]
    by_day[0], by_day[1], by_day[2] = 2 * overall, mean(move), mean(now) / 2
