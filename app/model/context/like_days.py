"""Chooses the K days of a user's history that a wanted day is filled from."""

from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.model.context.habits import SATURDAY, kinds_of_day
from app.model.context.kernels import kernel
from app.model.interface import Dates

SIDE = 3  # the nearest days before the wanted one, and as many after it
ALIKE = 26  # then near days of the same kind
TWINS = 16  # then days on which the fleet and the weather were alike, in any year
COUNT = 2 * SIDE + ALIKE + TWINS
YEAR = 365.25
_FAR = 1000  # days


class Chosen(NamedTuple):
    """[N, COUNT] each, in the order of the constants above."""

    days: Ints  # the wanted day itself where the history ran out of days
    has: Floats  # 0 there
    apart: Floats  # days from the wanted one
    same_kind: Floats  # 1 if both are working days, or both are days off
    same_label: Floats  # 1 if both have a label, or neither has


class LikeDays:
    def __init__(self, kwh: Floats, dates: Dates) -> None:
        self._filled = np.isfinite(kwh).sum(2, dtype=np.int16) / kwh.shape[2]  # [U, D]
        self.kind = kinds_of_day(dates)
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
    has, apart, same_kind, same_label = np.zeros((4, rows, COUNT), np.float32)
    for row, wanted in enumerate(day):
        before, after, alike, twin = costs = np.full((4, length), np.inf)
        for other in range(length):
            if other == wanted or not filled[row, other]:
                continue
            distance, other_weekday = abs(other - wanted), kind[other] != kind[wanted]
            other_kind, other_label = off[other] != off[wanted], labelled[other] != labelled[wanted]
            if filled[row, other] >= 0.25:
                (before if other < wanted else after)[other] = distance
            handicap = 60 * (1 - filled[row, other]) ** 2  # days with few readings serve when nothing better is near
            alike[other] = distance * (0.5 + 0.5 * other_weekday + 2 * other_kind + 6 * other_label) + handicap
            season = abs(distance - YEAR * np.rint(distance / YEAR)) + distance / 25
            twin[other] = 100 * unlikeness[row, other] + season + 40 * other_kind + 200 * other_label + handicap

        first, taken = 0, np.zeros(length, np.bool_)
        for group, count in enumerate((SIDE, SIDE, ALIKE, TWINS)):
            _take_cheapest(costs[group], taken, days[row, first : first + count], wanted)
            first += count
        for place, other in enumerate(days[row]):
            has[row, place], apart[row, place] = other != wanted, abs(other - wanted) or _FAR
            same_kind[row, place] = off[other] == off[wanted]
            same_label[row, place] = labelled[other] == labelled[wanted]
    return Chosen(days, has, apart, same_kind, same_label)


@kernel
def _take_cheapest(cost: Floats, taken: Bools, days: Ints, wanted: int) -> None:
    """Fills `days` from those not yet `taken` [D], cheapest first. Near ties go to the earlier day."""
    length, prices = len(cost), np.full(len(days), np.inf)
    days.fill(wanted)
    for step in range(length):
        day = wanted + step if wanted + step < length else length - 1 - step  # outwards, which moves the fewest
        price, place = np.floor(cost[day] * 16) + day / length, len(days) - 1
        if price < prices[place] and not taken[day]:
            while place and price < prices[place - 1]:
                days[place], prices[place] = days[place - 1], prices[place - 1]
                place -= 1
            days[place], prices[place] = day, price
    for day in days:
        taken[day] = True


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
