"""Attacks on a synthetic release by someone who holds real readings.

Each also runs on a second sample of real customers, who had no part in it, to show what it finds by chance.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import fisher_exact
from sklearn.neighbors import NearestNeighbors

from app.arrays import Floats, known_mean
from app.days import SATURDAY
from app.evaluation.metrics import scale_of
from app.evaluation.samples import whole_days
from app.model.interface import Dates

OUTLIER_SIZE = 20  # times the customer's mean
OUTLIER_RADIUS = 0.3  # of its own length, within which a planted day has come back
HIGHEST_MEMBERSHIP_AUC = 0.55
_SINGLED_OUT = 0.5  # nearer to one real point than this share of the way to the next
_SIGNIFICANCE = 0.001
_MOST_DAYS, _MOST_PLANTED = 2000, 20

type Finding = dict[str, Any]  # JSON: figures for `synthetic` and `second_sample`, and `passed`


def closest_day(real: Floats, second: Floats, synthetic: Floats) -> Finding:
    return closest(whole_days(real)[1], *(whole_days(sample, _MOST_DAYS)[1] for sample in (second, synthetic)))


def closest(real: Floats, second: Floats, synthetic: Floats) -> Finding:
    """Of [N, F] points. Distance alone would fault a bland generator, so the test is whether it singles points out."""
    index = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(real)
    finding: Finding = {}
    counts = []
    for name, points in ("synthetic", synthetic), ("second_sample", second):
        nearest, following = index.kneighbors(points)[0].T / np.sqrt(real.shape[1])
        singled_out = nearest + 1e-4 < _SINGLED_OUT * following
        finding[name] = {"median_distance": float(np.median(nearest)), "singled_out": float(singled_out.mean())}
        counts.append([singled_out.sum(), (~singled_out).sum()])
    return finding | {"passed": bool(fisher_exact(counts, alternative="greater").pvalue > _SIGNIFICANCE)}


def membership(real: Floats, second: Floats, synthetic: Floats) -> Finding:
    """From signatures: guess that a customer was used if the release comes nearer to them than real customers do."""

    def attack(release: Floats, outsiders: Floats) -> dict[str, Any]:
        candidates = np.concatenate([real, outsiders])
        usual = np.sort(cdist(candidates, candidates))[:, 1:6].mean(1) + 1e-9
        nearness = -cdist(candidates, release).min(1) / usual
        return auc_with_interval(nearness[: len(real)], nearness[len(real) :])

    found, by_chance = attack(synthetic, second), attack(second[::2], second[1::2])
    return {"synthetic": found, "second_sample": by_chance, "passed": found["interval"][0] <= HIGHEST_MEMBERSHIP_AUC}


def plant_outliers(real: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A copy in which a few customers each have one huge day of a random shape, and those [P, T] days."""
    users = rng.permutation(len(real))[: np.clip(len(real) // 10, 3, _MOST_PLANTED)]
    days = [rng.choice(np.flatnonzero(~np.isnan(real[user]).all(1))) for user in users]
    shapes = rng.random((len(users), real.shape[2]))
    planted = real.copy()
    planted[users, days] = (shapes * (OUTLIER_SIZE * scale_of(real[users]) / shapes.mean(1))[:, None]).round(3)
    return planted, planted[users, days]


def planted_days(planted: Floats, second: Floats, synthetic: Floats) -> Finding:
    def search(sample: Floats) -> dict[str, Any]:
        distances, _ = NearestNeighbors(n_neighbors=1).fit(whole_days(sample)[1]).kneighbors(planted)
        relative = distances[:, 0] / np.linalg.norm(planted, axis=1)
        return {"came_back": int((relative < OUTLIER_RADIUS).sum()), "nearest": float(relative.min())}

    found, by_chance = search(synthetic), search(second)
    passed = found["came_back"] <= by_chance["came_back"]
    return {"synthetic": found, "second_sample": by_chance, "planted": len(planted), "passed": passed}


def signatures(sample: Floats, dates: Dates) -> Floats:
    """[U, F]: what an acquaintance might know a customer by. Hourly habits, and the spread of their readings."""
    hourly, days_off = sample.reshape(*sample.shape[:2], 24, -1), dates.kinds >= SATURDAY
    habits = np.hstack([known_mean(hourly[:, days], (1, 3)) for days in (~days_off, days_off)])
    habits = np.where(np.isnan(habits), known_mean(sample, (1, 2))[:, None], habits)
    return np.hstack([habits, [np.nanquantile(user, np.linspace(0.02, 0.98, 25)) for user in sample]])


def auc_with_interval(positives: Floats, negatives: Floats) -> dict[str, Any]:
    """With DeLong's 95% interval."""
    wins = (np.sign(positives[:, None] - negatives) + 1) / 2
    margin = 1.96 * np.sqrt(wins.mean(1).var(ddof=1) / len(positives) + wins.mean(0).var(ddof=1) / len(negatives))
    return {"auc": float(wins.mean()), "interval": np.clip(wins.mean() + np.array([-margin, margin]), 0, 1).tolist()}
