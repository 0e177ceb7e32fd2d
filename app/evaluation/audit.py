"""Fidelity, utility and privacy of a way to make customers, each beside what a second real sample scores.

The customers are split at random. The generator learns from one half, `real`, with outlier days planted in it, and
makes as many new customers on the same dates. The other half is the `second_sample`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from app.arrays import Bools, Floats
from app.days import to_date
from app.errors import InvalidInput
from app.evaluation import privacy
from app.evaluation.fidelity import Portrait, discriminator_auc, mmd
from app.evaluation.households import FEWEST_CUSTOMERS
from app.evaluation.samples import levels
from app.evaluation.utility import forecast_errors
from app.model.interface import Dates, Progress, Readings

FEWEST_WHOLE_DAYS = 7
UTILITY_MARGIN, PEAK_MARGIN = 0.05, 0.10

# Learns from [U, D, T] readings and gives as many new customers, with no reading missing.
type Synthesizer = Callable[[Readings], Floats]


def _auditable(kwh: Floats) -> Bools:
    """[U, D, T] to [U]. Raises if they are too few."""
    usable = (~np.isnan(kwh).any(2)).sum(1) >= FEWEST_WHOLE_DAYS
    if usable.sum() < 2 * FEWEST_CUSTOMERS:
        raise InvalidInput(
            f"An audit needs {2 * FEWEST_CUSTOMERS} customers with {FEWEST_WHOLE_DAYS} whole days each, since it "
            f"holds half of them out, and there are {usable.sum()}. Upload more readings, or widen the filter."
        )
    return usable


def halves(kwh: Floats, rng: np.random.Generator, swapped: bool = False) -> Floats:
    """[U, D, T] to [2, U / 2, D, T]: the real customers, and the second sample."""
    users = rng.permutation(np.flatnonzero(_auditable(kwh)))
    return kwh[users[: len(users) // 2 * 2].reshape(2, -1)[:: -1 if swapped else 1]]


def audit(
    readings: Readings, synthesize: Synthesizer, seed: int, progress: Progress, *, swapped: bool = False
) -> dict[str, Any]:
    """JSON. `progress` covers the measuring, which follows `synthesize`. If `swapped`, the halves change places."""
    rng, dates = np.random.default_rng(seed), readings.dates
    real, second = halves(readings.kwh, rng, swapped)
    training, planted = privacy.plant_outliers(real, rng)
    synthetic = synthesize(Readings(training, dates))

    # With the real customers' gaps, every season weighs the same in both.
    as_metered = np.where(np.isnan(real), np.nan, synthetic)
    samples = {"real": real, "second_sample": second, "synthetic": as_metered}
    portraits = {name: Portrait.of(sample) for name, sample in samples.items()}
    fidelity: dict[str, dict[str, float]] = {}
    for done, name in enumerate(["synthetic", "second_sample"]):
        progress(0.35 * done)
        distances = portraits["real"].distances(portraits[name])
        distances |= {"mmd": mmd(real, samples[name]), "discriminator_auc": discriminator_auc(real, samples[name])}
        for measure, distance in distances.items():
            fidelity.setdefault(measure, {})[name] = distance
    progress(0.7)
    utility = {
        task: {"real": on_real, "synthetic": on_synthetic, "passed": on_synthetic <= on_real * (1 + UTILITY_MARGIN)}
        for task, (on_real, on_synthetic) in forecast_errors(real, as_metered, second, dates.days).items()
    }
    progress(0.9)
    attacks = _attacks(training, second, synthetic, planted, dates)
    return {
        "customers": len(real),
        "start": str(to_date(dates.days[0])),
        "end": str(to_date(dates.days[-1])),
        "passed": {
            "coincident_peak": fidelity["coincident_peak"]["synthetic"] <= PEAK_MARGIN,
            "utility": all(task["passed"] for task in utility.values()),
            "privacy": all(attack["passed"] for attack in attacks.values()),
        },
        "fidelity": fidelity,
        "utility": utility,
        "privacy": attacks,
        "portraits": {name: _as_json(portrait) for name, portrait in portraits.items()},
    }


def _attacks(real: Floats, second: Floats, synthetic: Floats, planted: Floats, dates: Dates) -> dict[str, Any]:
    samples = levels(real, second, synthetic)
    customers = [privacy.signatures(sample, dates) for sample in samples]
    return {
        "closest_day": privacy.closest_day(*samples),
        "closest_customer": privacy.closest(*customers),
        "planted_days": privacy.planted_days(planted, second, synthetic),
        "membership": privacy.membership(*customers),
    }


def _as_json(portrait: Portrait) -> dict[str, Any]:
    rounded = {name: np.round(np.float64(values), 5) for name, values in portrait._asdict().items()}
    return {name: np.where(np.isnan(values), np.array(None), values).tolist() for name, values in rounded.items()}
