"""Each day's energy: a user's response to the drivers, persistent noise, and spells away from home.

A day's *level* is its mean reading, in units of the user's mean and squashed. Every random term is a short filter over
draws keyed by the day, so a day comes out the same in any range.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import correlate1d, uniform_filter1d
from scipy.special import ndtr

from app.arrays import Bools, Floats, Ints, known_mean
from app.model.noise import Noise
from app.model.synthesis.drivers import DRIVERS, NO_CLIMATE, predict
from app.model.synthesis.response import BENDS, bent, fit_response
from app.model.synthesis.spectrum import KNEE, balancing, squash, unsquash

REACH = 45  # days on either side over which synthetic energy is held to the stored readings
_RANKS = np.array([0, 0.01, 0.03, 0.07, *np.linspace(0.15, 0.85, 8), 0.93, 0.97, 0.99, 1])
_FADE, _MEMORY = 0.8, 28  # how much of a passing mood is left the next day, and the days that any spell lasts at most
_HEADROOM = 0.1  # in level, above a user's busiest day
_TRIAL_DAYS, _LEAST_LEEWAY = 1000, 0.02  # to fit the persistence on; the correlation that it must be able to move

ROUTINE_SIZES = (1 + DRIVERS, len(_RANKS), 2, 1, 3)  # of its fields before the bend


class Routine(NamedTuple):
    response: Floats  # [1 + DRIVERS] the level at home
    residuals: Floats  # [len(_RANKS)] quantiles about that response
    limits: Floats  # [2] the lowest and highest level
    persistence: Floats  # [1] the residuals' correlation from one day to the next
    absence: Floats  # [3] the share of days away, the mean days in a spell, and the level then
    bend: Floats = np.zeros(0)  # [1] of the response and the residuals; empty in a version before format 4

    @classmethod
    def of(
        cls, values: Floats, drivers: Floats, days: Ints, climate: Floats = NO_CLIMATE, bends: Sequence[float] = BENDS
    ) -> Self:
        """From N days' relative readings [N, T] with none missing, their drivers, and their ascending dates."""
        levels, liveliness, adjacent = squash(values.mean(1)), values.std(1), np.diff(days) == 1
        low = fit_response(drivers, levels, climate, [0]).residuals < -0.25
        quiet = low & (liveliness < 0.35 * np.median(liveliness))
        stays = quiet[1:] & quiet[:-1] & adjacent
        away = np.append(stays, False) | np.append(False, stays)
        absence = (
            [away.mean(), away.sum() / (away.sum() - stays.sum()), np.median(levels[away])] if away.any() else None
        )

        response, residuals, bend = fit_response(drivers[~away], levels[~away], climate, bends)
        fitted = cls(
            response,
            np.quantile(residuals, _RANKS),
            np.array([levels.min(), levels.max()]),
            np.zeros(1),
            np.array(absence or [0, 3, levels.min()]),
            np.array([bend]),
        )
        fitted = fitted.with_mean(float(values.mean()), drivers)  # a fit to levels leaves the energy a little short
        return fitted._as_persistent_as(values.mean(1), drivers, adjacent)

    def at_home(self, drivers: Floats, residuals: Floats | float = 0) -> Floats:
        """Levels [..., D], from drivers [D, DRIVERS] and residuals that broadcast to that."""
        return bent(predict(self.response, drivers) + residuals, self.response[0], float(self.bend.sum()))

    def typical_mean(self, drivers: Floats) -> float:
        """Of what `draw` gives on such days."""
        return float(self.moments(drivers)[0].mean())

    def moments(self, drivers: Floats) -> Floats:
        """[2, D]: the mean and the variance of what `draw` gives on each of these days."""
        levels, shares = self._typical_levels(drivers)
        values = unsquash(levels)
        means = values @ shares
        return np.array([means, np.square(values - means[:, None]) @ shares])

    def moved(self, by: Floats, drivers: Floats) -> Self:
        """With `by` [DRIVERS] added to the response, room for that in the limits, and the same mean on such days."""
        moves = drivers @ by
        response, limits = self.response + np.append(0, by), np.sort(self.limits) + np.quantile(moves, [0, 1])
        return self._replace(response=response, limits=limits).with_mean(self.typical_mean(drivers), drivers)

    def with_mean(self, mean: float, drivers: Floats) -> Self:
        """With every level moved alike, so that `typical_mean` is this."""
        levels, shares = self._typical_levels(drivers)
        # Unsquashing is a difference of two exponentials, of which a move stretches one and shrinks the other.
        gain, loss = (float(np.exp(sign * levels).mean(0) @ shares) for sign in (1, -1))
        move = np.log(balancing(gain, loss, 2 * mean / KNEE))
        response = np.append(self.response[0] + move, self.response[1:])
        return self._replace(
            response=response, limits=self.limits + move, absence=self.absence + np.array([0, 0, move])
        )

    def draw(self, drivers: Floats, noise: Noise) -> Floats:
        """Daily means [S, D], from drivers [D, DRIVERS] and noise [S, _MEMORY + D] that starts that much earlier."""
        fading = _FADE ** np.arange(_MEMORY, -1, -1)
        mood = _trailing(noise.normal("mood")) @ (fading / np.linalg.norm(fading))
        lasting = np.clip(self.persistence[0] / _FADE, 0, 1)
        score = lasting**0.5 * mood + (1 - lasting) ** 0.5 * noise.normal("day")[:, _MEMORY:]
        residuals = np.interp(ndtr(score), _RANKS, np.sort(self.residuals))

        share, length, level_away = self.absence
        # Long spells are cut short, so more of them must begin, or the user would be at home too much.
        kept = length - (length - 1.5) * np.exp((0.5 - _MEMORY) / max(length - 1.5, 0.1))
        leaves = noise.uniform("leaves") < -np.log1p(-min(share, 0.9)) / kept
        spell = np.where(leaves, 1.5 - (length - 1.5) * np.log(noise.uniform("spell")), -1)
        away = (_trailing(spell) > np.arange(_MEMORY, -1, -1) + 0.5).any(-1)
        levels = np.where(away, level_away + residuals / 5, self.at_home(drivers, residuals))
        return unsquash(self._limited(levels))

    def _as_persistent_as(self, means: Floats, drivers: Floats, adjacent: Bools) -> Self:
        """With the persistence at which drawn days follow each other as closely as these daily means [N] do.

        In a few weeks, the residuals' own correlation would be far too low: the fit has taken up their slow part.
        """
        key = np.array([means.argmax()])  # any that differs between users, so that their trials do not all err alike
        noise = day_noise(0, key, math.ceil(_TRIAL_DAYS / max(len(means), _MEMORY)), np.arange(len(means)))
        trials = self._replace(persistence=np.reshape([0, _FADE], (1, 2, 1, 1))).draw(drivers, noise)  # [2, S, N]
        loosest, closest = (_following(trial, adjacent) for trial in trials)
        share = (_following(means[None], adjacent) - loosest) / max(closest - loosest, _LEAST_LEEWAY)
        return self._replace(persistence=np.array([_FADE * np.clip(share, 0, 1)]))

    def _typical_levels(self, drivers: Floats) -> tuple[Floats, Floats]:
        """Levels [D, K] that `draw` gives on such days, and their shares [K]."""
        residuals = np.interp(np.arange(0.5, 32) / 32, _RANKS, np.sort(self.residuals))
        at_home, (away, _, level_away) = self.at_home(drivers, residuals[:, None]).T, self.absence
        levels = np.column_stack([at_home, np.full(len(drivers), level_away)])
        return self._limited(levels), np.append(np.full(len(residuals), (1 - away) / len(residuals)), away)

    def _limited(self, levels: Floats) -> Floats:
        return levels.clip(self.limits.min(), self.limits.max() + _HEADROOM)


def day_noise(seed: int, key: Ints, samples: int, days: Ints) -> Noise:
    """What `Routine.draw` needs for one user on consecutive days."""
    return Noise.of(seed, key, np.arange(samples)[:, None], np.arange(days[0] - _MEMORY, days[-1] + 1))


def held_to(stored: Floats, drawn: Floats) -> Floats:
    """Bends daily means [S, D] slowly, so that over any season they use the energy of the stored readings [D, T]."""
    real = known_mean(stored, 1, fewest=stored.shape[1] / 2)
    known, size = np.isfinite(real), np.abs(drawn) + 0.02
    if not known.any():
        return drawn
    window = np.hanning(2 * REACH + 1)
    shortfall, weight = (correlate1d(np.where(known, x, 0), window, mode="constant") for x in (real - drawn, size))
    return drawn + size * (shortfall / (weight + 1)).clip(-1, 3)


def _following(series: Floats, adjacent: Bools) -> float:
    """The mean, over series [S, N], of each one's correlation with its next day, where that is adjacent [N - 1].

    The seasons are left out, since the response and `held_to` give those.
    """
    departures = series - uniform_filter1d(series, 2 * REACH + 1)
    products = (departures[:, 1:] * departures[:, :-1]) @ adjacent / max(adjacent.sum(), 1)
    return float(np.mean(products / (departures.var(1) + 1e-12)))


def _trailing(series: Floats) -> Floats:
    """[S, _MEMORY + D] to [S, D, _MEMORY + 1]: each day, after the days before it."""
    return np.lib.stride_tricks.sliding_window_view(series, _MEMORY + 1, axis=1)
