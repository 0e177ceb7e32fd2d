"""Everything that the network is told about a wanted day. Training and serving both come through here.

Shapes: N wanted days, K like days for each, T slots, R drivers. Nothing is summed across the batch, so a day's inputs
are the same to the last bit whatever it is batched with.
"""

from typing import NamedTuple

import numpy as np

from app.arrays import Floats, Ints
from app.model.context.drivers import drivers_of, effects, unlikeness
from app.model.context.fleet import others_of
from app.model.context.layers import Values
from app.model.context.levels import without_stuck_days
from app.model.context.like_days import LikeDays
from app.model.context.likeness import likeness_of, mismatches
from app.model.context.nearby import from_nearby
from app.model.context.ranking import ranking
from app.model.context.reach import Reach
from app.model.context.runs import Runs, rare_runs
from app.model.context.traits import Profiler
from app.model.context.windows import DayWindows, read_windows
from app.model.interface import Histories


class Inputs(NamedTuple):
    """Arrays, which training turns into tensors. Levels are offsets from `base`."""

    scale: Values  # [N] kWh
    depth: Values  # [N] days to the nearest like day
    base: Values  # [N, T] a mean of the like days' levels
    support: Values  # [N, T] how many days' worth of readings that rests on
    missing: Values  # [N, T] 1 where the day has no reading to go on
    user: Values  # [N, ·] from the traits
    day: Values  # [N, ·]
    slots: Values  # [N, ·, T]
    pairs: Values  # [N, ·, K] how each like day relates to the wanted one, starting with its share of absent readings
    mismatch: Values  # [N, ·, K, T] the same slot by slot, starting with 1 for an absent reading
    like: Values  # [N, K, T] the like days' levels
    moves: Values  # [N, K, R, T] how far each driver has moved since
    ranked: Values  # [N, T, K] the like days' levels, ascending
    order: Values  # [N, T, K] where each of those lies in a flattened [K, T]


class Context:
    """Builds inputs from some users' histories."""

    def __init__(self, histories: Histories, profiler: Profiler) -> None:
        self.traits = profiler.unpack(histories.traits)
        counted_as = self.traits if histories.counted_as is None else profiler.unpack(histories.counted_as)
        kwh = without_stuck_days(histories.kwh, self.traits.habits.scale, self.traits.step)
        self._kwh, self._dates = np.ascontiguousarray(kwh, np.float32), histories.dates
        self._typical_scale, self._like = profiler.typical_scale, LikeDays(self._kwh, self._dates)
        others = others_of(histories, counted_as, self.traits, profiler.factors.users)
        self._drivers = drivers_of(others, self.traits.habits, self._dates, self._like.kind)
        self.reach = Reach(self._kwh, self.traits.habits.limit, profiler.typical_scale)

    def inputs(self, user: Ints, day: Ints, hide_day: bool = False) -> Inputs:
        """With `hide_day`, nothing of the wanted day's own readings reaches the inputs."""
        return self._built(user, day, hide_day)[0]

    def inputs_and_runs(self, user: Ints, day: Ints, hide_day: bool) -> tuple[Inputs, Runs | None]:
        inputs, windows, like_days = self._built(user, day, hide_day)
        kind = self._like.kind
        return inputs, rare_runs(windows, self.traits.habits.usual, user, kind[day], kind[like_days])

    def _built(self, user: Ints, day: Ints, hide_day: bool) -> tuple[Inputs, DayWindows, Ints]:
        user, day = (np.ascontiguousarray(index, np.int64) for index in (user, day))
        # Kernels check no bounds, so NumPy does it first.
        habits, kind, spread = self.traits.habits, self._like.kind[day], self.traits.habits.spread[user, None]
        unlike = unlikeness(self._drivers, user, day)
        chosen = self._like.choose(user, day, unlike.sum(1))
        windows = read_windows(self._kwh, habits, user, day, kind, chosen, hide_day)
        offsets = np.ascontiguousarray(windows.like[:, :, windows.inside])
        ranked, order = ranking(offsets)
        likeness = likeness_of(windows, chosen, offsets, ranked)
        nearby = from_nearby(windows, (chosen.days != day[:, None]).sum(1, np.float32))
        driven = effects(self._drivers, user, day, chosen.days, offsets, windows.weights)
        mismatch, differences = mismatches(windows, nearby.errors, driven.moves)
        dates_alike = self._like.compare(day, chosen.days, unlike)

        grown = 2 * np.minimum(np.log(windows.scale / habits.scale[user]), 2)
        parts = (
            windows.scale,
            chosen.apart.min(1),
            windows.base[:, windows.inside],
            windows.support[:, windows.inside],
            ~windows.today_seen[:, windows.inside],
            np.column_stack(self._user(user, windows.scale)),
            np.concatenate([grown[:, None], *self._date(day), likeness.day, nearby.day, driven.day], 1),
            np.concatenate([spread, likeness.slots, *nearby.slots, driven.slots], 1),
            np.concatenate([differences, likeness.pairs, dates_alike], 1),
            mismatch,
            offsets,
            driven.moves,
            ranked,
        )
        return Inputs._make([*(np.ascontiguousarray(part, np.float32) for part in parts), order]), windows, chosen.days

    def _user(self, user: Ints, scale: Floats) -> list[Floats]:
        habits, loadings, embedding = self.traits.habits, self.traits.loadings, self.traits.embedding[user]
        return [
            np.log(scale / self._typical_scale).clip(-6, 6) / 3,
            np.log1p(habits.days[user]).clip(max=3.5) / 2 - 1,
            np.linalg.norm(loadings.weights[user], axis=1),
            loadings.evidence[user],
            np.sqrt(embedding / embedding.sum(1, keepdims=True)),
        ]

    def _date(self, day: Ints) -> list[np.ndarray]:
        weekday = self._like.kind[day, None] == np.arange(7)
        off = self._like.off.take(day[:, None] + np.arange(-1, 2), mode="clip")
        return [weekday, off, self._dates.holiday[day, None], 2 * self._dates.labels[day]]
