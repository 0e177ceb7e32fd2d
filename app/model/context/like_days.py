"""Chooses the K days of a user's history that a wanted day is filled from."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.days import SATURDAY
from app.model.interface import Dates
from app.model.kernels import kernel

SIDE = 3  # the nearest days before the wanted one, and as many after it
ALIKE = 26  # then near days of the same kind
TWINS = 16  # then days on which the fleet and the weather were alike, in any year
COUNT = 2 * SIDE + ALIKE + TWINS
YEAR = 365.25
_FAR = 1000  # days
_FEWEST = 12  # days; fewer show too little of how a user varies


class Chosen(NamedTuple):
    """[N, COUNT] each, in the order of the constants above."""

    days: Ints  # the wanted day itself where the history ran out of days
    has: Floats  # 0 there, and for a repeat
    shift: Floats  # hours by which a repeat of another like day is read early or late
    apart: Floats  # days from the wanted one
    same_kind: Floats  # 1 if both are working days, or both are days off
    same_label: Floats  # 1 if both have a label, or neither has


class LikeDays:
    def __init__(self, kwh: Floats, dates: Dates) -> None:
        self._filled = np.isfinite(kwh).sum(2, dtype=np.int16) / kwh.shape[2]  # [U, D]
        self.kind = dates.kinds
        self.off = self.kind >= SATURDAY
        self._holiday, self._labels = dates.holiday.copy(), dates.labels.copy()
        self._labelled = dates.labels.sum(1) > 0

    def choose(self, user: Ints, day: Ints, unlikeness: Floats) -> Chosen:
        """`unlikeness` [N, D] is how far every day's fleet and weather stand from the wanted one's."""
        return _choose(self._filled[user], day, unlikeness, self.kind, self.off, self._labelled)

    def compare(self, day: Ints, like_days: Ints, unlikeness: Floats) -> Floats:
        """Inputs [N, ·, K] on the dates of the like days [N, K], ending with their own of `unlikeness` [N, ·, D]."""
        return _compare(day, like_days, unlikeness, self.kind, self._holiday, self._labels)


@kernel
def _choose(filled: Floats, day: Ints, unlikeness: Floats, kind: Ints, off: Bools, labelled: Bools) -> Chosen:
    """`filled` [N, D] is the share of each day that has readings."""
    rows, length = filled.shape
    days = np.empty((rows, COUNT), np.int64)
    has, shift, apart, same_kind, same_label = np.zeros((5, rows, COUNT), np.float32)
    alike, twin = np.empty(length), np.empty(length)
    for row, wanted in enumerate(day):
        share, unlike = filled[row], unlikeness[row]
        own_kind, own_off, own_label = kind[wanted], off[wanted], labelled[wanted]
        for other in range(length):  # with no branch, so that it takes several days at a time
            distance, other_weekday = np.float64(abs(other - wanted)), kind[other] != own_kind
            other_kind, other_label = off[other] != own_off, labelled[other] != own_label
            handicap = 60 * (1 - share[other]) ** 2  # days with few readings serve when nothing better is near
            handicap = handicap if share[other] else np.inf
            alike[other] = distance * (0.5 + 0.5 * other_weekday + 2.0 * other_kind + 6.0 * other_label) + handicap
            season = abs(distance - YEAR * np.rint(distance / YEAR)) + distance / 25
            twin[other] = 100 * unlike[other] + season + 40.0 * other_kind + 200.0 * other_label + handicap

        own = days[row]
        own.fill(wanted)
        _take_nearest(share, wanted, -1, own[:SIDE])
        _take_nearest(share, wanted, 1, own[SIDE : 2 * SIDE])
        _take_cheapest(alike, wanted, own, own[2 * SIDE : -TWINS])
        _take_cheapest(twin, wanted, own, own[-TWINS:])
        for place, other in enumerate(own):
            has[row, place] = other != wanted
        _repeat_few(own, has[row], shift[row])
        for place, other in enumerate(own):
            apart[row, place] = abs(other - wanted) or _FAR
            same_kind[row, place] = off[other] == off[wanted]
            same_label[row, place] = labelled[other] == labelled[wanted]
    return Chosen(days, has, shift, apart, same_kind, same_label)


@kernel
def _take_nearest(filled: Floats, wanted: int, step: int, days: Ints) -> None:
    """Fills `days` with those on one side that are at least a quarter `filled` [D]."""
    count, day = 0, wanted + step
    while count < len(days) and 0 <= day < len(filled):
        if filled[day] >= 0.25:
            days[count], count = day, count + 1
        day += step


@kernel
def _take_cheapest(cost: Floats, wanted: int, taken: Ints, days: Ints) -> None:
    """Fills `days` from those not yet `taken`, cheapest first. Near ties go to the earlier day. Spoils `cost` [D]."""
    length, prices = len(cost), np.full(len(days), np.inf)
    for day in range(length):
        cost[day] = np.floor(cost[day] * 16) + day / length
    for day in taken:  # among them the wanted day, which holds every place not yet filled
        cost[day] = np.inf
    for step in range(length):
        day = wanted + step if wanted + step < length else length - 1 - step  # outwards, which moves the fewest
        price, place = cost[day], len(days) - 1
        if price < prices[place]:
            while place and price < prices[place - 1]:
                days[place], prices[place] = days[place - 1], prices[place - 1]
                place -= 1
            days[place], prices[place] = day, price


@kernel
def _repeat_few(days: Ints, has: Floats, shift: Floats) -> None:
    """Makes a short history's days up to `_FEWEST` in the last places, each time shifted further or the other way."""
    real = np.flatnonzero(has)
    for repeat in range(_FEWEST - len(real) if len(real) else 0):
        turn, source = divmod(repeat, len(real))
        days[-1 - repeat], shift[-1 - repeat] = days[real[source]], (turn // 2 + 1) / 4 * (-1) ** (turn + source)


@kernel
def _compare(day: Ints, like_days: Ints, unlikeness: Floats, kind: Ints, holiday: Bools, labels: Bools) -> Floats:
    inputs = np.zeros((len(day), 4 + unlikeness.shape[1], COUNT), np.float32)
    for row, wanted in enumerate(day):
        later, same_weekday, on_holiday, other_labels = inputs[row, :4]
        for place, other in enumerate(like_days[row]):
            later[place], same_weekday[place], on_holiday[place] = (
                other > wanted,
                kind[other] == kind[wanted],
                holiday[other],
            )
            for label in range(labels.shape[1]):
                if labels[other, label] != labels[wanted, label]:
                    other_labels[place] = 3
            for driver in range(unlikeness.shape[1]):
                inputs[row, 4 + driver, place] = unlikeness[row, driver, other]
    return inputs
