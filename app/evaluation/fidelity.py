"""How much one sample of customers looks like another."""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel

from app.arrays import Floats, known_mean
from app.evaluation.metrics import scale_of
from app.evaluation.samples import levels, whole_days

RANKS = (np.arange(50) + 0.5) / 50
_MMD_DAYS = 4000  # with fewer, chance would hide the differences between good generators


class Portrait(NamedTuple):
    """What an analyst would plot first. Energies are kWh."""

    mean_profile: Floats  # [T]
    quantile_profiles: Floats  # [3, T] at 5%, 50% and 95%
    autocorrelation: Floats  # [2T] from a lag of one slot to two days, the mean over users
    peak_times: Floats  # [24] the share of days that peak in each hour
    daily_peaks: Floats  # at RANKS
    daily_totals: Floats  # at RANKS
    fleet_peaks: Floats  # [D] each day's peak of the mean over users; NaN where under half of them report
    day_to_day: float

    @classmethod
    def of(cls, sample: Floats) -> Self:
        (_, days), slots = whole_days(sample), sample.shape[2]
        varied = days[np.ptp(days, axis=1) > 0]
        reporting = (~np.isnan(sample)).sum(0)
        load = np.where(reporting >= reporting.max() / 2, known_mean(sample, 0), np.nan)
        return cls(
            mean_profile=days.mean(0, dtype=np.float64),
            quantile_profiles=np.quantile(days, [0.05, 0.5, 0.95], axis=0),
            autocorrelation=autocorrelation(sample.reshape(len(sample), -1), 2 * slots),
            peak_times=np.bincount(varied.argmax(1) * 24 // slots, minlength=24) / max(len(varied), 1),
            daily_peaks=np.quantile(days.max(1), RANKS),
            daily_totals=np.quantile(days.sum(1), RANKS),
            fleet_peaks=np.fmax.reduce(load, axis=1),
            day_to_day=day_to_day(sample),
        )

    def distances(self, other: Portrait) -> dict[str, float]:
        """From this one to the other, where 0 is no difference. Those in kWh are relative to this one."""

        def relative(own: Floats | np.floating, others: Floats | np.floating) -> float:
            return float(np.abs(others - own).sum() / max(np.abs(own).sum(), 1e-9))

        return {
            "mean_profile": relative(self.mean_profile, other.mean_profile),
            "quantile_profiles": relative(self.quantile_profiles, other.quantile_profiles),
            "autocorrelation": float(np.abs(other.autocorrelation - self.autocorrelation).mean()),
            "peak_times": float(np.abs(other.peak_times - self.peak_times).sum() / 2),
            "daily_peaks": relative(self.daily_peaks, other.daily_peaks),
            "daily_totals": relative(self.daily_totals, other.daily_totals),
            "coincident_peak": relative(np.nanmax(self.fleet_peaks), np.nanmax(other.fleet_peaks)),
            "day_to_day": abs(other.day_to_day - self.day_to_day),
        }


def autocorrelation(series: Floats, lags: int) -> Floats:
    """[U, N] to [lags], from a lag of one: the mean over the users whose series vary, on the pairs that are known."""
    own = []
    for values in series:
        known = ~np.isnan(values)
        if known.sum() > 2 and np.ptp(values[known]):
            standard = np.where(known, (values - values[known].mean()) / values[known].std(), 0)
            power = np.abs(np.fft.rfft([standard, known], 1 << (len(values) + lags).bit_length())) ** 2
            products, pairs = np.fft.irfft(power)[:, 1 : lags + 1]
            own.append(products / np.where(pairs > 0.5, pairs, np.nan))
    return np.nan_to_num(known_mean(np.reshape(own, (-1, lags)), 0))


def day_to_day(sample: Floats) -> float:
    """The correlation of a user's total on one day with that on the next, averaged over users."""
    return float(autocorrelation(sample.sum(2), 1)[0])


def energy_error(real: Floats, synthetic: Floats) -> float:
    """For samples of the same users: the median user's relative error in energy, over the slots that are measured."""
    energy, made = np.nansum(real, (1, 2)), np.where(np.isnan(real), 0, synthetic).sum((1, 2))
    return float(np.median(np.abs(made[energy != 0] / energy[energy != 0] - 1)))


def midnight_step(sample: Floats) -> float:
    """The mean step from a day's last reading to the next day's first, in units of each user's mean reading."""
    steps = np.abs(sample[:, 1:, 0] - sample[:, :-1, -1]) / scale_of(sample)[:, None]
    return float(known_mean(steps, (0, 1)))


def mmd(real: Floats, other: Floats) -> float:
    """The maximum mean discrepancy of whole days, by its unbiased square, with a Gaussian kernel of median width."""
    first, second = (whole_days(sample, _MMD_DAYS)[1] for sample in levels(real, other))
    width = np.median(pdist(np.vstack([first[::8], second[::8]]), "sqeuclidean")) or 1

    def likeness(days: Floats, others: Floats) -> float:
        total = rbf_kernel(days, others, gamma=1 / width).sum(dtype=np.float64)
        selves = len(days) * (days is others)
        return (total - selves) / (len(days) * len(others) - selves)

    square = likeness(first, first) + likeness(second, second) - 2 * likeness(first, second)
    return float(np.sqrt(max(square, 0)))


def discriminator_auc(real: Floats, other: Floats, most_days: int = 6000) -> float:
    """How well boosted trees tell two samples' days apart, on users that they did not train on. 0.5 is not at all.

    They see a day's readings, the same sorted, and its sorted steps. Users with the same index are in the same fold.
    """
    (real_user, real_days), (other_user, other_days) = whole_days(real, most_days), whole_days(other, most_days)
    # Rounded, so that the trees learn nothing from how a number was stored.
    days = np.concatenate([real_days, other_days], dtype=np.float64).round(5)
    features = np.hstack([days, np.sort(days), np.sort(np.diff(days).round(5))])
    is_real, odd = np.arange(len(days)) < len(real_days), np.concatenate([real_user, other_user]) % 2 == 1
    scores = []
    for test in odd, ~odd:
        trees = HistGradientBoostingClassifier(early_stopping=False, random_state=0).fit(
            features[~test], is_real[~test]
        )
        scores.append(roc_auc_score(is_real[test], trees.decision_function(features[test])))
    return float(np.mean(scores))
