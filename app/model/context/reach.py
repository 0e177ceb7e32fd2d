"""How far a meter's readings can go, by what it has read before. Shapes: U users, D days, T slots, N wanted days."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from app.arrays import Bools, Floats, Ints
from app.model.context.habits import ORDINARY
from app.model.context.levels import plausible_limit
from app.model.kernels import kernel

_HEADROOM = 3.0  # times the highest reading
_EXPORT_MARGIN = 3  # hours, which covers summer's longer days after a winter's history


class Reach:
    def __init__(self, kwh: Floats, limit: Floats, typical_scale: float) -> None:
        """Readings past each user's `limit` [U] are faults, unless the user has outgrown it."""
        self._kwh, self._lowest_ceiling = kwh, np.float32(ORDINARY * typical_scale)
        self._limit = np.array(limit, np.float32)
        self._peaks, self._exported, self._read = _survey(kwh, self._limit)
        if (self._peaks > self._limit[:, None]).any():
            grown = np.maximum(limit, plausible_limit(np.where(self._peaks > 0, self._peaks, np.nan)))
            self._peaks[self._peaks > grown[:, None]] = 0

    def ceiling(self, user: Ints, day: Ints, hide_day: bool) -> Floats:
        """[N] kWh, in either direction. The tails are exponential, and would otherwise pass what any fuse allows."""
        peaks = self._peaks[user]
        if hide_day:
            peaks[np.arange(len(day)), day] = 0
        return np.maximum(_HEADROOM * peaks.max(1), self._lowest_ceiling)

    def exports(self, user: Ints, day: Ints, hide_day: bool) -> Bools:
        """[N, T]: whether the meter has read below zero near that time of day, or at all if it was never read then."""
        exported, read = self._exported[user], self._read[user]
        if not exported.any():
            return exported > 0
        if hide_day:
            own = self._kwh[user, day]
            exported, read = exported - ((own < 0) & (own >= -self._limit[user, None])), read - np.isfinite(own)
        near = maximum_filter1d(exported, 1 + 2 * _EXPORT_MARGIN * read.shape[1] // 24, mode="wrap")
        return (near > 0) | ((read == 0) & exported.any(1, keepdims=True))


@kernel
def _survey(kwh: Floats, limit: Floats) -> tuple[Floats, Ints, Ints]:
    """Each day's peak [U, D], and each slot's number [U, T] of exports within the limit and of readings."""
    users, days, slots = kwh.shape
    peaks, (exported, read) = np.zeros((users, days), np.float32), np.zeros((2, users, slots), np.int32)
    for user in range(users):
        for day in range(days):
            peak = np.float32(0)
            for slot in range(slots):
                reading = kwh[user, day, slot]
                exported[user, slot] += (reading < 0) & (reading >= -limit[user])
                read[user, slot] += not np.isnan(reading)
                peak = abs(reading) if abs(reading) > peak else peak
            peaks[user, day] = peak
    return peaks, exported, read
