"""One user's distribution of readings, which turns a reading into a *position* from 0 to 1 and back.

Drawing positions, not kWh, gives every user their own base load, appliance levels, exact zeros and peaks at no cost.
A position is a rank with both tails stretched, since spikes and standby are rare and yet what the eye notices.
"""

from typing import NamedTuple, Self

import numpy as np
lazy from scipy.signal import savgol_filter

from app.arrays import Floats

KNOTS = 97
KNEE = 0.15  # of the user's mean, where squashing turns from linear to logarithmic
_SMOOTHED_KNOTS = 13
_KNOT_POSITIONS = np.linspace(0, 1, KNOTS)


class Spectrum(NamedTuple):
    knots: Floats  # [KNOTS] ascending: the readings that are not zero, at evenly spaced positions among themselves
    zero_share: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        """From readings [N] with none missing."""
        used = np.sort(values[values != 0])
        knots = (
            used[(_to_rank(_KNOT_POSITIONS) * (len(used) - 1)).round().astype(int)] if len(used) else np.zeros(KNOTS)
        )
        return cls(knots, 1 - len(used) / len(values))

    @property
    def flows(self) -> tuple[float, float]:
        """The mean import and the mean export of a reading, both positive."""
        ways = np.maximum([self.knots, -self.knots], 0, dtype=np.float64)
        imported, exported = (1 - self.zero_share) * np.trapezoid(ways, _to_rank(_KNOT_POSITIONS))
        return imported, exported

    def with_mean(self, mean: float) -> Self:
        """Imports are stretched by as much as exports shrink."""
        stretch = balancing(*self.flows, mean)
        return self._replace(knots=self.knots * np.where(self.knots > 0, stretch, 1 / stretch))

    def smoothed(self) -> Self:
        """Knots that were blended one by one leave false plateaus and jumps, which show in the steps of readings."""
        unit = np.abs(self.knots).mean() + 1e-9
        knots = unit * unsquash(savgol_filter(squash(self.knots / unit), _SMOOTHED_KNOTS, 2))
        return self._replace(knots=np.sort(knots).clip(self.knots[0], self.knots[-1]))

    def raised(self, by: Floats) -> Self:
        """With imports higher by `by` [N] at evenly spaced ranks, where that is positive, and then the same mean."""
        extra = np.interp(_to_rank(_KNOT_POSITIONS), np.linspace(0, 1, len(by)), by.clip(0))
        imported, exported = self.flows
        return self._replace(knots=np.sort(self.knots + extra * (self.knots > 0))).with_mean(imported - exported)

    def positions(self, values: Floats, step: float, shares: Floats | float = 0.5) -> Floats:
        """A rounded reading spans a range of positions, and `shares` says how far through its ranks to go."""
        half = max(step / 2, 1e-5)
        distinct, index = np.unique(values, return_inverse=True)  # few, and in the order that is quickest to look up
        low, high = self._rank(distinct - half)[index], self._rank(distinct + half)[index]
        return _to_position(low + shares * (high - low))

    def values(self, positions: Floats) -> Floats:
        rank, zeros_from = _to_rank(positions), self._rank(np.zeros(()))
        among_used = (rank - self.zero_share * (rank > zeros_from)) / max(1 - self.zero_share, 1e-9)
        place = _to_position(among_used) * (KNOTS - 1)
        below = np.minimum(place.astype(np.intp), KNOTS - 2)
        values = self.knots[below] + (place - below) * np.diff(self.knots)[below]
        return np.where((rank >= zeros_from) & (rank <= zeros_from + self.zero_share), 0, values)

    def _rank(self, values: Floats) -> Floats:
        among_used = _to_rank(np.interp(values, self.knots, _KNOT_POSITIONS).astype(np.float32))
        return among_used * (1 - self.zero_share) + self.zero_share * (values > 0)


def squash(values: Floats) -> Floats:
    """Of values in units of the user's mean: logarithmic for ordinary readings, but with room for zero and export."""
    return np.arcsinh(values / KNEE)


def unsquash(levels: Floats) -> Floats:
    return KNEE * np.sinh(levels)


def balancing(gain: float, loss: float, net: float) -> float:
    """The positive k for which `gain * k - loss / k` is `net`, as nearly as any is."""
    gain, loss = gain + 1e-9, loss + 1e-9
    larger = (abs(net) + (net**2 + 4 * gain * loss) ** 0.5) / 2
    return larger / gain if net > 0 else loss / larger


def _to_rank(positions: Floats) -> Floats:
    return np.sin(positions * (np.pi / 2)) ** 2


def _to_position(ranks: Floats) -> Floats:
    return np.arcsin(np.sqrt(ranks.clip(0, 1))) * (2 / np.pi)
