"""Practice gaps: hides readings as real gaps would, and prepares what is left exactly as the service does.

Traits and figures are worked out afresh from what is left, so no hidden reading can reach an input.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.model import strangers
from app.model.context.fleet import daily_figures
from app.model.context.habits import fault_limits
from app.model.context.inputs import Context, Inputs
from app.model.context.levels import without_faults
from app.model.context.traits import Profiler
from app.model.interface import Figures, Histories, Readings, Wanted

_CELLS_IN_A_ROUND = 10_000_000
_MOST_HELD_OUT = 768  # days
_STRANGE_SHARE = 0.1  # of the users in a round
_KINDS_OF_STRANGER = (
    *2 * (strangers.changed, strangers.with_charger),
    *(strangers.vacant, strangers.steady, strangers.coarse),
    *(strangers.with_timer, strangers.with_panels, strangers.with_new_panels),
)
_SHORT, _HOURS, _DAY, _WEEK = 0.06, 0.06, 0.035, 0.008  # each day's chance of starting such a gap


class Batch(NamedTuple):
    inputs: Inputs
    truth: Floats  # [N, T] kWh, NaN but for the hidden readings

    @classmethod
    def join(cls, batches: list[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        inputs, truths = zip(*batches, strict=True)
        return cls(Inputs(*map(np.concatenate, zip(*inputs, strict=True))), np.concatenate(truths))


@dataclass(frozen=True)
class Round:
    """Some users with gaps drawn in their readings."""

    users: Ints  # [U] in the fleet
    context: Context
    truth: Floats  # [U, D, T] kWh, NaN but for the hidden readings
    user: Ints  # [N] the days to practise on
    day: Ints  # [N]

    def batch(self, rows: slice | Ints) -> Batch:
        user, day = self.user[rows], self.day[rows]
        return Batch(self.context.inputs(user, day), self.truth[user, day])


def prepare(visible: Readings, profiler: Profiler) -> Histories:
    """As the service would present these users, had it been trained on them."""
    traits = profiler.embed(visible)
    figures = Figures(visible.dates.days, daily_figures(visible.kwh, profiler.unpack(traits)))
    return Histories(visible.kwh, visible.dates, np.arange(len(traits), dtype=np.uint64), traits, figures, visible.kwh)


class Practice:
    def __init__(self, readings: Readings, profiler: Profiler, seed: int) -> None:
        self._profiler, self._random = profiler, np.random.default_rng(seed)
        self._for_strangers = np.random.default_rng([seed, 1])
        self._kwh, self._dates = readings.kwh, readings.dates
        self._users = np.flatnonzero(np.isfinite(self._kwh).any((1, 2)))
        self._held_out = np.zeros(self._kwh.shape[:2], bool)
        # Holidays and labelled days are few, so they get more than their share of gaps.
        special = readings.dates.holiday | readings.dates.labels.any(1)
        self._emphasis = np.where(special, np.clip(0.2 / (special.mean() + 1e-9), 1, 4), 1)
        self._limit = fault_limits(readings.kwh, profiler.typical_scale)

    def hold_out(self, most: int) -> Batch:
        """Gaps on a few days that are never practised on again."""
        while not len((drawn := self.round(strange_share=0)).day):
            pass
        rows = slice(min(most, _MOST_HELD_OUT, max(1, len(drawn.day) // 4)))
        self._held_out[drawn.users[drawn.user[rows]], drawn.day[rows]] = True
        return drawn.batch(rows)

    def batches(self, size: int) -> Iterator[Batch]:
        """Without end. A small fleet takes several rounds to fill a batch."""
        pending: list[Batch] = []
        room = size
        while True:
            drawn, start = self.round(), 0
            while start < len(drawn.day):
                pending.append(drawn.batch(slice(start, start + room)))
                start, room = start + room, room - len(pending[-1].truth)
                if not room:
                    yield Batch.join(pending)
                    pending, room = [], size
            del drawn  # hundreds of megabytes, which would stay while the next is built

    def round(self, strange_share: float = _STRANGE_SHARE) -> Round:
        random, users = self._random, self._some_users()
        kwh = self._kwh[users]
        hidden, chance = draw_gaps(np.isfinite(kwh).sum(2) > 0, self._emphasis, kwh.shape[2], random)
        truth, visible = without_faults(kwh, self._limit[users]), np.where(hidden, np.nan, kwh)
        strange = self._for_strangers.random(len(users)) < strange_share
        for row in np.flatnonzero(strange):
            truth[row] = _stranger(truth[row], self._for_strangers)
        context = self._context(visible, strange, np.where(hidden[strange], np.nan, truth[strange]))
        truth[~hidden] = np.nan
        user, day = np.nonzero(
            np.isfinite(truth).any(2) & (random.random(chance.shape) < chance) & ~self._held_out[users]
        )
        order = random.permutation(len(day))
        return Round(users, context, truth, user[order], day[order])

    def ordinary_days(self, count: int, every: int) -> tuple[Histories, Wanted]:
        """Up to `count` mostly measured days, from dates that are a multiple of `every`, with nothing hidden."""
        kwh = self._kwh[self._some_users()]
        user, day = np.nonzero((np.isfinite(kwh).mean(2) > 0.5) & (self._dates.days % every == 0))
        chosen = self._random.permutation(len(day))[:count]
        return prepare(Readings(kwh, self._dates), self._profiler), Wanted(user[chosen], day[chosen])

    def _some_users(self) -> Ints:
        return self._random.permutation(self._users)[: max(1, _CELLS_IN_A_ROUND // self._kwh[0].size)]

    def _context(self, kwh: Floats, strange: Bools, stand_ins: Floats) -> Context:
        """Temperature, figures and whole histories go missing now and then, as they do in service.

        `stand_ins` take the place of the `strange` users once the figures are made, so the fleet stays as it is.
        """
        random, days = self._random, kwh.shape[1]
        no_weather = np.repeat(random.random(days // 7 + 1) < 0.08, 7)[:days, None]
        dates = replace(self._dates, celsius=np.where(no_weather, np.nan, self._dates.celsius))
        profiler = self._profiler.with_factors_of(Readings(kwh, dates))
        histories = prepare(Readings(kwh, dates), profiler)
        kept = random.random(days) > 0.05
        figures = Figures(histories.figures.days[kept], histories.figures.values[kept])
        forgotten = random.random(len(kwh)) < 0.01
        kwh, traits = kwh.copy(), histories.traits.copy()
        if strange.any():
            kwh[strange], traits[strange] = stand_ins, profiler.embed(Readings(stand_ins, dates))
        kwh[forgotten] = np.nan
        histories = replace(histories, kwh=kwh, traits=traits, figures=figures, counted_as=histories.traits)
        return Context(histories, profiler)


def _stranger(kwh: Floats, random: np.random.Generator) -> Floats:
    kind = _KINDS_OF_STRANGER[random.integers(len(_KINDS_OF_STRANGER))]
    return strangers.size_of(kwh) * strangers.stranger_from(kwh, kind, random)


def draw_gaps(measured: Bools, emphasis: Floats, slots: int, random: np.random.Generator) -> tuple[Bools, Floats]:
    """From the days with readings [U, D]: what to hide [U, D, T], and each day's chance of being practised on.

    `emphasis` [D] multiplies the chance of a gap.
    """
    users, days = measured.shape
    hidden = np.zeros((users, days * slots), bool)

    def hide(user: Ints, start: Ints, length: Ints) -> None:
        within = np.arange(length.sum()) - np.repeat(length.cumsum() - length, length)
        hidden[user.repeat(length), (start.repeat(length) + within).clip(max=days * slots - 1)] = True

    def starts(chance: float) -> tuple[Ints, Ints]:
        user, day = np.nonzero(measured & (random.random(measured.shape) < chance * emphasis))
        return user, day * slots

    user, start = starts(_SHORT)
    for quarter in range(4):  # several to a day, since each teaches little
        length = random.integers(1, slots // 12 + 1, len(user))
        hide(user, start + quarter * slots // 4 + random.integers(0, slots // 4 - length + 1), length)
    user, start = starts(_HOURS)
    length = random.integers(slots // 12 + 1, slots * 7 // 12 + 1, len(user))
    hide(user, start + random.integers(0, slots - length // 2), length)
    user, start = starts(_DAY)
    hide(user, start, np.full(len(user), slots))
    user, start = starts(_WEEK)
    hide(user, start, random.integers(2, 12, len(user)) * slots)

    long, practised = _long_gaps(measured, random)
    share = practised.sum(1, keepdims=True) / measured.sum(1, keepdims=True).clip(1)
    return hidden.reshape(users, days, slots) | long[..., None], np.where(long, practised * 0.1 / share.clip(0.1), 1)


def _long_gaps(measured: Bools, random: np.random.Generator) -> tuple[Bools, Bools]:
    """Late enrolments, forecasts, and users with a few days of history or none: the days [U, D], and those to use.

    The history is first cut at a random date. Otherwise the network learns each user's first weeks by heart.
    """
    users, count = len(measured), measured.sum(1, keepdims=True)
    age = measured.cumsum(1)
    age = np.where(random.random((users, 1)) < 0.4, count + 1 - age, age)
    kind, cut, size = random.random((3, users, 1))
    kinds = [kind < 0.45, kind < 0.48]
    start = np.where(kinds[0], 0.45 * cut * count, 0)
    length = np.select(kinds, [1 + size**1.5 * np.minimum(0.3 * count, 150), count - np.floor(14 * size**2)])
    long = measured & (age <= start + length)
    return long, long & (age > start)
