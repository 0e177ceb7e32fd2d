"""Synthetic days for any users and dates, from the users' habits."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from app.arrays import Floats, Ints
from app.model.interface import Histories, Progress, Readings, Wanted
from app.model.noise import Noise
from app.model.rounding import round_to
from app.model.synthesis.blending import blend, with_energy_of
from app.model.synthesis.briefs import Briefs
from app.model.synthesis.drivers import Drivers, with_weekends_off
from app.model.synthesis.energy import REACH, day_noise, held_to
from app.model.synthesis.habits import Habits, without_absurdities
from app.model.synthesis.lessons import Lessons
from app.model.synthesis.network import SlotNetwork
from app.model.synthesis.settling import settled
from app.model.synthesis.trials import Trial, with_mean_days
from app.model.threads import even_pieces, for_each
from app.model.training import Schedule, best_device, fit, for_serving, load_weights, part_of, seeded, weights_of

_WIDTH, _BATCH, _MOST_STEPS, _MOST_USERS = 160, 1024, 2200, 1500
DAYS_IN_A_PASS = 4096  # with fewer, threads wait for the interpreter's lock
_TURNS, _MOST_TRIED, _DAYS_IN_A_TRIAL = 2, 256, 12  # to learn what new households really use


class _Plan(NamedTuple):
    """One user's days to draw, [N] of them: for each sample in turn, the wanted days and the day before each."""

    habits: Habits
    rows: Ints  # [W] the user's wanted days, among all the wanted
    places: Ints  # [S, W] where those are among the N
    briefs: Briefs
    uniform: Floats  # [N, 1 + T]


@dataclass(frozen=True)
class Generator:
    drivers: Drivers
    typical_days: Floats  # [N, DRIVERS] the drivers on some of the training days
    prior: Floats  # [H] the fleet's median habits, packed
    network: SlotNetwork

    @classmethod
    def train(cls, readings: Readings, steps: int | None, seed: int, progress: Progress) -> Self:
        """`steps` is a cap; the number follows the data."""
        drivers, device = Drivers.fit(readings), best_device()
        by_day, users = drivers.on(readings.dates), np.flatnonzero(np.isfinite(readings.kwh).any((1, 2)))
        kwh = readings.kwh[np.random.default_rng(seed % 2**64).permutation(users)[:_MOST_USERS]]
        habits = []
        for own in kwh:
            habits.append(Habits.of(own, by_day, drivers.climate))
            progress(0.05 * len(habits) / len(kwh))
        with seeded(seed):
            lessons = Lessons.of(kwh, habits, by_day, drivers.climate, device, part_of(progress, 0.05, 0.1))
            facts = lessons.briefs.facts
            network = SlotNetwork(kwh.shape[2], facts.shape[1], _WIDTH).to(device)
            network.facts_centre, network.facts_spread = facts.mean(0), facts.std(0, correction=0) + 0.05
            # A few visits to each reading: too few for so small a network to learn any day by heart.
            steps = min(steps or _MOST_STEPS, _MOST_STEPS, 20 + 4 * lessons.count // _BATCH)
            schedule = Schedule(steps, check_every=steps, learning_rate=6e-3, greatest_gradient=1, matrix_rate=0.015)
            losses = (lambda: lessons.loss(network, _BATCH), lambda: lessons.loss(network, 8 * _BATCH))
            fit(network, *losses, schedule, part_of(progress, 0.1, 1))
        typical_days = by_day[np.isfinite(kwh).any((0, 2))]
        typical_days = typical_days[np.linspace(0, len(typical_days) - 1, 100).astype(int)]
        return cls(
            drivers, typical_days, np.median([own.pack() for own in habits], axis=0), network.requires_grad_(False)
        )

    def save(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        slots, width = self.network.of_slot.shape
        tensors = (
            asdict(self.drivers) | {"typical_days": self.typical_days, "prior": self.prior} | weights_of(self.network)
        )
        config = {"slots": slots, "facts": len(self.network.facts_centre), "width": width}
        return config, {f"generator.{name}": tensor for name, tensor in tensors.items()}

    @classmethod
    def load(cls, config: dict[str, Any], tensors: dict[str, np.ndarray]) -> Self:
        network = SlotNetwork(**config)
        load_weights(network, tensors, "generator.")
        climate, swings, first = (tensors[f"generator.{name}"] for name in ("climate", "swings", "first"))
        weather = tensors.get("generator.weather", np.zeros_like(swings))  # a version before format 4 has none
        drivers = Drivers(climate, weather, swings, first)
        return cls(drivers, tensors["generator.typical_days"], tensors["generator.prior"], for_serving(network))

    def habits(self, readings: Readings) -> Floats:
        """[U, H], to go last among the users' traits. A day or two of readings count for less than the prior."""
        drivers, packed = self.drivers.on(readings.dates), np.tile(self.prior, (len(readings.kwh), 1))
        usual = self._unpack(self.prior)
        for row, kwh in zip(packed, readings.kwh, strict=True):
            if days := np.isfinite(kwh).sum() / kwh.shape[1]:
                own = Habits.of(kwh, drivers, self.drivers.climate, like=usual)
                # In a fleet of very different sizes, even a trace of the median scale would swamp a small meter's.
                prior, doubt = usual._replace(scale=own.scale, step=own.step).pack(), np.exp(-days / 3)
                row[:] = doubt * prior + (1 - doubt) * own.pack()[: len(prior)].astype(np.float64)
        return packed

    def invent(self, traits: Floats, count: int, seed: int) -> Floats:
        """[count, F]. Traits ahead of the habits have no part in generating, and are the real users' medians."""
        members, others = [self._unpack(row) for row in traits], np.median(traits[:, : -len(self.prior)], axis=0)
        households, kinds = blend(members, self.typical_days, count, seed)
        for turn in range(_TURNS):
            trial = self._try(households, seed + turn)
            households = with_mean_days(households, kinds, trial)
        households = with_energy_of(members, households, self.typical_days, trial.overshoot)
        packed = np.random.default_rng(seed % 2**64).permutation([own.pack() for own in households])
        return np.hstack([np.tile(others, (count, 1)), packed])

    def generate(self, histories: Histories, wanted: Wanted, samples: int, seed: int) -> Floats:
        """[S, N, T] kWh. Of the stored readings, only their energy over whole seasons is used."""
        kwh = np.zeros((samples, len(wanted.day), self.network.slots))
        drivers = self.drivers.on(histories.dates)

        def generate_for(group: list[Ints]) -> None:
            plans = [self._plan(histories, drivers, wanted, rows, samples, seed) for rows in group]
            drawn = self._draw([plan.briefs for plan in plans], np.vstack([plan.uniform for plan in plans]))
            for plan, positions in zip(plans, drawn, strict=True):
                habits = plan.habits
                values = habits.spectrum.values(positions[plan.places]) * habits.scale
                kwh[:, plan.rows] = round_to(values, habits.step)

        for_each(generate_for, _groups(wanted.user, samples))
        return kwh

    def _unpack(self, traits: Floats) -> Habits:
        return Habits.unpack(traits[-len(self.prior) :], self.network.slots)

    def _plan(
        self, histories: Histories, drivers: Floats, wanted: Wanted, rows: Ints, samples: int, seed: int
    ) -> _Plan:
        user, asked, first = wanted.user[rows[0]], wanted.day[rows], histories.dates.first
        habits, key = self._unpack(histories.traits[user]), histories.keys[user : user + 1]
        drivers = with_weekends_off(drivers, histories.dates.days, habits.routine.response)
        days = np.union1d(asked, asked - 1)
        span = np.arange(max(days[0] - REACH, 0), min(days[-1] + REACH + 2, len(drivers)))
        means = habits.routine.draw(drivers[span], day_noise(seed, key, samples, first + span))
        stored = without_absurdities(histories.kwh[user])[span]
        means = held_to(stored / habits.scale, means)
        means, tomorrows = (means[:, days + ahead - span[0]].ravel() for ahead in (0, 1))

        briefs = Briefs.of(habits, means, tomorrows, np.tile(drivers[days], (samples, 1)))
        sample = np.arange(samples)[:, None]
        uniform = Noise.of(seed, key, sample, first + days).uniform("slots", 1 + self.network.slots)
        places = sample * len(days) + np.searchsorted(days, asked)
        return _Plan(habits, rows, places, briefs, uniform.reshape(means.size, -1))

    def _try(self, households: list[Habits], seed: int) -> Trial:
        random, reach = np.random.default_rng(seed % 2**64), np.cumsum([own.scale for own in households])
        count = min(_MOST_TRIED, 4 * len(households))
        picked = reach.searchsorted((np.arange(count) + 0.5) / count * reach[-1])
        habits, briefs = [households[index] for index in picked], []
        for key, own in enumerate(habits):
            drivers = random.choice(self.typical_days, 1 + _DAYS_IN_A_TRIAL)
            (means,) = own.routine.draw(drivers, day_noise(seed, np.array([key]), 1, np.arange(len(drivers))))
            briefs.append(Briefs.of(own, means, means, drivers))
        noise = Noise.of(seed, np.arange(count * (1 + _DAYS_IN_A_TRIAL))).uniform("trial", 1 + self.network.slots)
        asked, drawn = np.array([own.mean.numpy() for own in briefs]), np.array(self._draw(briefs, noise))
        return Trial(picked, habits, asked[:, 1:], drawn[:, 1:])

    def _draw(self, users: list[Briefs], noise: Floats) -> list[Floats]:
        """Each user's positions [N, T], from all their days' uniform noise. A first day only leads into the second."""
        weight = self.network.of_slot
        briefs, uniform = Briefs.joined(users, weight.device, weight.dtype), torch.from_numpy(noise).to(weight)
        positions = np.zeros((len(uniform), self.network.slots), np.float32)
        for days in np.array_split(np.arange(1, len(uniform)), max(len(uniform) // DAYS_IN_A_PASS, 1)):
            with_yesterday = slice(days[0] - 1, days[-1] + 1)
            positions[days] = self.network.draw(briefs.at(with_yesterday), uniform[with_yesterday])[1:].cpu().numpy()
        by_user = np.split(positions, np.cumsum([len(own.mean) for own in users[:-1]], dtype=int))
        return list(map(settled, by_user, users, strict=True))


def _groups(user: Ints, samples: int) -> list[list[Ints]]:
    """Each user's rows among the wanted days [N], in groups that about fill a pass of the network."""
    order = np.argsort(user, kind="stable")
    starts = np.unique(user[order], return_index=True)[1]
    rows, in_a_pass = np.split(order, starts[1:]), 1 + DAYS_IN_A_PASS * len(starts) // (1 + len(user) * samples)
    return [[rows[index] for index in some] for some in even_pieces(np.arange(len(starts)), in_a_pass)]
