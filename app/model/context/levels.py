"""Levels: readings on a scale that suits a kiosk and a factory alike, linear near zero and logarithmic above."""

import numpy as np

from app.arrays import Floats

KNEE = 0.3  # in units of the user's scale: where linear turns into logarithmic
ZERO = 0.06  # every level closer to 0 than this is exactly 0 kWh, which lets a smooth distribution put mass there
HIGHEST = 8.0  # some 400 times the user's scale
ABSURD = 10.0  # times a high daily peak
_STUCK_SCALES, _STUCK_STEPS = 2, 20  # a day of one value is a fault above both


def to_level(kwh: Floats, scale: Floats) -> Floats:
    """Both ways are written out, since on most processors NumPy's own arcsinh and sinh take one value at a time."""
    size = np.abs(kwh) / (KNEE * scale)
    size += np.sqrt(size * size + 1)
    return (np.log(size) + ZERO) * np.sign(kwh)


def to_kwh(level: Floats, scale: Floats) -> Floats:
    growth = np.exp(level.clip(-HIGHEST, HIGHEST) - level.clip(-ZERO, ZERO))
    growth -= 1 / growth
    return KNEE / 2 * scale * growth


def plausible_limit(peaks: Floats) -> Floats:
    """[N, days] of daily peaks, NaN for empty days, to [N]: the size past which a reading is taken for a fault.

    It rests on a high peak but not on the highest few, so that faults cannot raise it. A fault's marker repeats
    exactly, so equal peaks count as one, unless they are those of most days.
    """
    falling, rows = -np.sort(-peaks), np.arange(len(peaks))
    distinct = -np.sort(-np.where(np.diff(falling, prepend=np.inf) == 0, np.nan, falling))
    days, kinds = np.isfinite(falling).sum(1), np.isfinite(distinct).sum(1)
    high = distinct[rows, np.minimum(kinds // 2, 2 + days // 50)]
    return np.nan_to_num(ABSURD * np.maximum(high, falling[rows, days // 2]))


def daily_peaks(kwh: Floats) -> Floats:
    """[..., T] to [...], NaN for empty days."""
    return np.fmax.reduce(np.abs(kwh), axis=-1)


def without_faults(kwh: Floats, limit: Floats) -> Floats:
    """[..., days, T] with NaN in place of readings past the limit [...]."""
    return np.where(np.abs(kwh) <= limit[..., None, None], kwh, np.nan)


def without_stuck_days(kwh: Floats, scale: Floats, step: Floats) -> Floats:
    """[U, D, T] with NaN on days of one high value, unless the user has many. `scale` and `step` are [U], in kWh."""
    first = kwh[..., :1]
    flat = (kwh == first).all(2, keepdims=True)
    if not flat.any():
        return kwh
    rare = 4 * flat.sum(1, keepdims=True) < np.isfinite(first).sum(1, keepdims=True)
    high = np.abs(first) > np.maximum(_STUCK_SCALES * scale, _STUCK_STEPS * step)[:, None, None]
    return np.where(flat & rare & high, np.nan, kwh)
