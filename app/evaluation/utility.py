"""Whether a forecaster learns as much from synthetic customers as from real ones."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from app.arrays import Floats, Ints, known_mean
from app.days import weekday_of
from app.evaluation.samples import levels, some_of

_MOST_EXAMPLES = 40_000
WEEK = 7


def forecast_errors(real: Floats, synthetic: Floats, test: Floats, days: Ints) -> dict[str, tuple[float, float]]:
    """For each task, the root mean square error on `test` of boosted trees trained on `real`, and on `synthetic`."""
    *sources, test = levels(real, synthetic, test)
    errors = {}
    for task in next_day, next_interval:
        inputs, target = _examples(task(test), test, days)
        fitted = (_trees().fit(*_examples(task(source), source, days)) for source in sources)
        on_real, on_synthetic = (float(np.sqrt(np.mean((trees.predict(inputs) - target) ** 2))) for trees in fitted)
        errors[task.__name__] = on_real, on_synthetic
    return errors


def next_day(sample: Floats) -> list[Floats]:
    """Inputs from the week before a day, which only continuous data can teach."""
    daily = known_mean(sample, 2)[..., None]
    total, count = np.zeros_like(sample), np.zeros_like(sample)
    for lag in range(1, WEEK + 1):
        total[:, lag:] += np.nan_to_num(sample[:, :-lag])
        count[:, lag:] += ~np.isnan(sample[:, :-lag])
    weekly = total / np.where(count, count, np.nan)
    return [_earlier(values, lag, 1) for values, lag in [(sample, 1), (sample, WEEK), (daily, 1), (daily, 2)]] + [
        weekly
    ]


def next_interval(sample: Floats) -> list[Floats]:
    """Inputs from earlier in the same day, which unrelated single days can teach as well."""
    so_far = np.cumsum(sample, axis=2) / np.arange(1, sample.shape[2] + 1, dtype=np.float32)
    return [_earlier(sample, lag, 2) for lag in (1, 2, 3, 4)] + [_earlier(so_far, 1, 2)]


def _earlier(values: Floats, lag: int, axis: int) -> Floats:
    shifted = np.roll(values, lag, axis)
    shifted.swapaxes(0, axis)[:lag] = np.nan
    return shifted


def _examples(inputs: list[Floats], sample: Floats, days: Ints) -> tuple[Floats, Floats]:
    known = np.flatnonzero(~np.isnan(sample))
    _, day, slot = cells = np.unravel_index(known[some_of(len(known), _MOST_EXAMPLES)], sample.shape)
    columns = [np.broadcast_to(values, sample.shape)[cells] for values in inputs]
    return np.column_stack([*columns, slot, weekday_of(days[day])]), sample[cells]


def _trees() -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(max_iter=60, early_stopping=False, random_state=0)
