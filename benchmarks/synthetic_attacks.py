"""The audit's membership test, beside three for an attacker who holds the readings of every candidate."""

import numpy as np

from app.arrays import Floats
from app.evaluation.privacy import auc_with_interval, membership, signatures
from app.evaluation.samples import levels
from app.model.interface import Dates

_RIDGE = 0.1  # of the mean variance
_HOURLY = 48  # the first columns of a signature: each hour of working days and of days off


def membership_aucs(real: Floats, second: Floats, synthetic: Floats, dates: Dates) -> dict[str, float]:
    """From samples [U, D, T], of which `real` made the release."""
    members, outsiders, release = (signatures(sample, dates) for sample in levels(real, second, synthetic))
    candidates = np.vstack([members, outsiders])

    def distances_from(crowd: Floats) -> Floats:
        offsets = candidates - crowd.mean(0)
        return (offsets * np.linalg.solve(np.cov(crowd.T) + _ridge(candidates), offsets.T).T).sum(1)

    usual = distances_from(candidates)
    scores = {
        # Whether a candidate is less odd among the new households than among the other candidates.
        "spread": usual / (1 - usual / len(candidates)) / distances_from(release),
        "average": _leanings(candidates, release),
        # A generator that gets the spread of readings wrong throws that attack off, but not this one.
        "hourly average": _leanings(candidates[:, :_HOURLY], release[:, :_HOURLY]),
    }
    aucs = {name: auc_with_interval(*np.split(own, [len(members)]))["auc"] for name, own in scores.items()}
    return {"nearness": membership(members, outsiders, release)["synthetic"]["auc"]} | aucs


def _leanings(candidates: Floats, release: Floats) -> Floats:
    """How far the release's average leans towards each candidate."""
    centre = candidates.mean(0)
    return (candidates - centre) @ np.linalg.solve(np.cov(candidates.T) + _ridge(candidates), release.mean(0) - centre)


def _ridge(candidates: Floats) -> Floats:
    return _RIDGE * candidates.var(0).mean() * np.eye(candidates.shape[1])
