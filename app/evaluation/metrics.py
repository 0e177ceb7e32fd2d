"""How far fills are from hidden readings, and the table that sums that up."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.evaluation.gaps import Kind

LEVELS = tuple(step / 20 for step in range(1, 20))
SMALLEST_SCALE = 1e-3  # kWh; a vacant meter averages nothing
_TIE = 1e-6  # kWh


def scale_of(kwh: Floats) -> Floats:
    """[U, D, T] to [U]: each user's mean absolute reading, by which errors are divided so that users weigh alike."""
    total = np.array([np.nansum(np.abs(user), dtype=np.float64) for user in kwh])
    return np.maximum(total / np.maximum((~np.isnan(kwh)).sum((1, 2)), 1), SMALLEST_SCALE)


def crps(truth: Floats, quantiles: Floats) -> Floats:
    """[M] and [Q, M] to [M]: twice the mean pinball loss at LEVELS. For a point estimate, the absolute error."""
    error = truth - quantiles
    return 2 * (error * (np.array(LEVELS)[:, None] - (error < 0))).mean(0)


@dataclass(frozen=True)
class Errors:
    """One row for each of M hidden readings. Energies are in units of the user's scale."""

    user: Ints
    day: Ints
    kind: Ints
    truth: Floats
    mean: Floats
    crps: Floats
    median_error: Floats
    above: Ints  # how many of the quantiles the truth exceeds
    reaches: Ints  # how many it exceeds or equals

    def __getitem__(self, rows: Bools) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def of(
        cls, user: Ints, day: Ints, kind: Ints, scale: Floats, truth: Floats, mean: Floats, quantiles: Floats
    ) -> Self:
        """From [M] readings in kWh, and their fills' [M] means and [Q, M] quantiles at LEVELS."""
        median_error = np.abs(truth - quantiles[LEVELS.index(0.5)])
        energies = truth / scale, mean / scale, crps(truth, quantiles) / scale, median_error / scale
        return cls(user, day, kind, *energies, (truth > quantiles + _TIE).sum(0), (truth >= quantiles - _TIE).sum(0))

    def table(self) -> dict[str, Any]:
        """JSON. The overall figures are means over the kinds of gap, so that long gaps do not drown short ones."""
        kinds = {kind.name: self[self.kind == kind] for kind in Kind if (self.kind == kind).any()}
        rows = {name: errors._figures() for name, errors in kinds.items()}
        overall = {figure: _mean([row[figure] for row in rows.values()]) for figure in next(iter(rows.values()), {})}
        calibration = np.stack([errors._calibration() for errors in kinds.values()]).mean(0) if kinds else np.empty(0)
        return overall | {
            "readings": len(self.user),
            "by_kind": {name: row | {"readings": len(kinds[name].user)} for name, row in rows.items()},
            "calibration": {f"{level:g}": _mean([share]) for level, share in zip(LEVELS, calibration, strict=False)},
        }

    def _figures(self) -> dict[str, float | None]:
        energy = self.truth.sum()
        return {
            "crps": _mean(self.crps),
            "mae": _mean(self.median_error),
            "coverage_90": _mean((self.reaches > 0) & (self.above < len(LEVELS))),
            # Exports can make the net energy nothing, or negative.
            "energy_bias": _mean([(self.mean.sum() - energy) / abs(energy)]) if energy else None,
        }

    def _calibration(self) -> Floats:
        """[Q]: the share of readings under each quantile. A reading that ties with several is spread across them."""
        passed = np.arange(1, len(LEVELS) + 1)[:, None] - self.above
        return np.clip(passed / (self.reaches - self.above + 1), 0, 1).mean(1)


def _mean(values: Floats | Bools | list[Any]) -> float | None:
    known = [value for value in values if value is not None] if isinstance(values, list) else values
    return round(float(np.mean(known)), 4) if len(known) else None
