"""How likely a day is, and how that compares with the days that the model expects in its place."""

import numpy as np
from scipy.special import ndtr

from app.arrays import Floats, Ints
from app.model.context.copula import Copula, mean_scores
from app.model.context.levels import to_level
from app.model.context.marginals import Marginals
from app.model.context.network import Prediction
from app.model.noise import Noise
from app.model.rounding import Windows, round_to, steps_kept

_IMPORTANCE_DRAWS, _EXPECTED_DAYS = 16, 20
_CALIBRATION_REACH, _CALIBRATION_KNOTS = 2.5, 21  # in normal scores
_PRIOR_DAYS = 40
_LEVEL_PENALTY, _SPIKE_PENALTY = 4.0, 20.0
_SPIKE = np.log(4)  # in levels, past the outermost quantile of any slot in the day


def score_days(
    copula: Copula, prediction: Prediction, kwh: Floats, steps: Floats, keys: Ints, days: Ints, seed: int
) -> tuple[Floats, Floats]:
    """For readings [N, T]: the log-likelihood, and its standing among expected days, in standard deviations."""
    marginals, observed, latents = prediction.marginals, np.isfinite(kwh), copula.vae.shape.latents
    steps = steps_kept(kwh, steps[:, None])  # for the expected days too, so that a finer meter is not itself a fault
    expected = round_to(marginals.to_kwh(copula.sample(prediction, keys, days, _EXPECTED_DAYS, seed)), steps)
    windows = marginals.windows(np.concatenate([kwh[None], expected]), steps)  # [1 + S, N, T]

    noise = Noise.of(seed, keys, days).normal("importance", _IMPORTANCE_DRAWS, latents)
    real = Windows(*(part[0] for part in windows))
    log_likelihood = copula.log_likelihood(real, observed, prediction.conditions, noise)

    # To rank the day, one draw at the posterior's mean will do, as long as every day is treated alike.
    copies, flat = 1 + _EXPECTED_DAYS, Windows(*(part.reshape(-1, kwh.shape[1]) for part in windows))
    at_mean = np.zeros((copies * len(kwh), 1, latents), np.float32)
    masks, conditions = np.tile(observed, (copies, 1)), np.tile(prediction.conditions, (copies, 1, 1))
    rough = copula.log_likelihood(flat, masks, conditions, at_mean).reshape(copies, len(kwh))
    standing = (rough[0] - rough[1:].mean(0)) / np.sqrt(rough[1:].var(0) + 1)

    # Small readings have likelier bins, so likelihood alone lets a day pass that is too low throughout.
    level = (mean_scores(windows) * observed).sum(2) / observed.sum(1).clip(1)
    astray = np.abs(level[0]) / np.sqrt((level[1:] ** 2).mean(0) + 0.01)
    return log_likelihood, _penalised(standing, astray) - _SPIKE_PENALTY * _overshoot(marginals, kwh)


def calibrate(standings: Floats) -> Floats:
    """Quantiles of real days' standings. Real days vary more than any model's, so ranks alone would not be uniform."""
    standing, astray = 1.3 * np.random.default_rng(0).normal(size=(2, _PRIOR_DAYS))  # steadies a small fleet
    prior = _penalised(standing, np.abs(astray))
    return np.quantile(np.concatenate([standings, prior]), ndtr(_calibration_scores()))


def percentiles(standings: Floats, calibration: Floats) -> Floats:
    """Past the calibration's ends they go on slowly, so that faults keep their order and never reach 0 or 1."""
    beyond = standings - standings.clip(calibration[0], calibration[-1])
    return ndtr(
        np.interp(standings, calibration, _calibration_scores()) + np.arcsinh(beyond / np.where(beyond < 0, 4, 1)) / 2
    )


def _overshoot(marginals: Marginals, kwh: Floats) -> Floats:
    """[N]: the tails are heavy, so likelihood alone lets a day pass that has one impossible reading."""
    level = to_level(kwh, marginals.scale)
    beyond = np.maximum(level - marginals.knots.max((1, 2))[:, None], marginals.knots.min((1, 2))[:, None] - level)
    past_ceiling = np.abs(level) - to_level(marginals.ceiling, marginals.scale)
    return np.fmax(np.fmax(beyond - _SPIKE, past_ceiling), 0).max(1)


def _penalised(standing: Floats, astray: Floats) -> Floats:
    return standing - _LEVEL_PENALTY * (astray - 1).clip(0) ** 2


def _calibration_scores() -> Floats:
    return np.linspace(-_CALIBRATION_REACH, _CALIBRATION_REACH, _CALIBRATION_KNOTS)
