"""The audit's membership test, beside two for an attacker who holds the readings of every candidate."""

import numpy as np

from app.arrays import Floats
from app.evaluation.privacy import auc_with_interval, membership, signatures
from app.evaluation.samples import levels
from app.model.interface import Dates

_RIDGE = 0.1  # of the mean variance


def membership_aucs(real: Floats, second: Floats, synthetic: Floats, dates: Dates) -> dict[str, float]:
    """From samples [U, D, T], of which `real` made the release."""
    members, outsiders, release = (signatures(sample, dates) for sample in levels(real, second, synthetic))
    candidates = np.vstack([members, outsiders])
    centre, ridge = candidates.mean(0), _RIDGE * candidates.var(0).mean() * np.eye(candidates.shape[1])

    def distances_from(crowd: Floats) -> Floats:
        offsets = candidates - crowd.mean(0)
        return (offsets * np.linalg.solve(np.cov(crowd.T) + ridge, offsets.T).T).sum(1)

    usual = distances_from(candidates)
    scores = {
        # Whether a candidate is less odd among the new households than among the other candidates.
        "spread": usual / (1 - usual / len(candidates)) / distances_from(release),
        # Whether the release's average leans towards a candidate.
        "average": (candidates - centre) @ np.linalg.solve(np.cov(candidates.T) + ridge, release.mean(0) - centre),
    }
    aucs = {name: auc_with_interval(*np.split(own, [len(members)]))["auc"] for name, own in scores.items()}
    return {"nearness": membership(members, outsiders, release)["synthetic"]["auc"]} | aucs
