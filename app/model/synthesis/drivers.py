"""What all of a fleet's users respond to on a day: its calendar, its temperature, and what else moved them together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Floats, Ints, known_mean
from app.days import SATURDAY, SUNDAY, weekday_of
from app.model.interface import Dates, Readings

# The columns: Tuesday to Sunday, a holiday, two annual harmonics, heating and cooling, and the fleet's two swings.
DRIVERS = 15
OF_SHAPE = [4, 5, 7, 8, 13, 14, 11, 12]  # those that change a day's shape as well as its energy
CALENDAR = slice(0, 7)  # the weekdays and the holiday
NO_CLIMATE = np.zeros((5, 2))
_WEEK, _HOLIDAY, _SEASONS, _DEGREES = slice(0, 6), 6, slice(7, 11), slice(11, 13)
_SWINGS, _FEWEST_USERS = 2, 10
# In a few weeks, users' own regressions hardly learn the season's trend. So it stays in the swings, where they do.
# No trace of the temperature may stay: swings are scaled up, and would replay the training days' weather in a scenario.
_SWING_PENALTIES = np.array([5.0] * 7 + [50.0] * 4 + [1e-3] * 2 + [5.0] * 2)
_HEATING_BELOW, _COOLING_ABOVE = 16.0, 21.0  # °C, of the daily mean


@dataclass(frozen=True)
class Drivers:
    climate: Floats  # [5, 2] usual heating and cooling by season; what drives load beyond the season is the departure
    weather: Floats  # [D, 2] that departure on the training days, and zero where it is not known
    swings: Floats  # [D, 2] the fleet's ups and downs on those days that nothing else explains
    first: Ints  # [1] the first of those days

    @classmethod
    def fit(cls, readings: Readings) -> Self:
        dates = readings.dates
        degrees, seasons = _degrees(dates), _seasons(dates.days)
        known = np.isfinite(degrees[:, 0])
        climate = ridge(seasons[known], degrees[known], 5)
        weather, swings = np.nan_to_num(degrees - predict(climate, seasons)), np.zeros((len(seasons), _SWINGS))
        still = cls(climate, weather, swings, np.array([dates.first]))
        departure, reporting = _fleet_departure(readings.kwh)
        if len(days := np.flatnonzero(reporting >= _FEWEST_USERS)) <= _SWINGS:
            return still
        drivers, departure = still.on(dates)[days], departure[days]
        unexplained = departure - predict(ridge(drivers, departure, _SWING_PENALTIES), drivers)
        swings[days] = np.linalg.svd(unexplained, full_matrices=False)[0][:, :_SWINGS] * len(days) ** 0.5
        span = slice(days[0], days[-1] + 1)
        return cls(climate, weather[span], swings[span], dates.first + days[:1])

    def on(self, dates: Dates) -> Floats:
        """[D, DRIVERS]. Days outside training borrow from whole years away, or else mirror the days there are.

        They borrow the swings, and the weather too unless they have a temperature.
        """
        seasons, since, known = _seasons(dates.days), dates.days - self.first, len(self.swings)
        borrowed = since % 364 if known >= 364 else np.minimum(since % (2 * known), (-1 - since) % (2 * known))
        like = np.where((since >= 0) & (since < known), since, borrowed)
        degrees = _degrees(dates) - predict(self.climate, seasons)
        degrees, swings = np.where(np.isnan(degrees), self.weather[like], degrees), self.swings[like]
        weekdays = np.eye(7)[dates.kinds, 1:]
        return np.column_stack([weekdays, dates.holiday, seasons, degrees, swings])


def with_weekends_off(drivers: Floats, days: Ints, response: Floats) -> Floats:
    """[D, DRIVERS] for one user, so that working through holidays does not make them work on one at a weekend.

    A holiday is a Sunday plus an effect of its own. So far as that effect only restores a working day, the user
    ignores holidays, and one that falls on a weekend is an ordinary Saturday or Sunday.
    """
    week, effect = np.append(0, response[1:][_WEEK]), response[1:][_HOLIDAY]
    work = week[:SATURDAY].mean() - week[SUNDAY]
    if work * effect <= 0:
        return drivers
    weekdays, own = weekday_of(days), drivers.copy()
    rows = np.flatnonzero((weekdays >= SATURDAY) & (drivers[:, _HOLIDAY] > 0))
    own[rows, _WEEK] += min(effect / work, 1) * (np.eye(7)[weekdays[rows], 1:] - drivers[rows, _WEEK])
    own[rows, _HOLIDAY] -= min(work / effect, 1)
    return own


def whole_degrees(climate: Floats) -> Floats:
    """[DRIVERS, DRIVERS]: multiplying drivers by it adds the season's own degrees to the departures."""
    basis = np.eye(DRIVERS)
    basis[_SEASONS, _DEGREES] = climate[1:]
    return basis


def ridge(inputs: Floats, targets: Floats, penalty: float | Floats) -> Floats:
    """[N, C] and [N, ...] to weights [1 + C, ...]. The first is the intercept, which is not penalised."""
    design = np.column_stack([np.ones(len(inputs)), inputs])
    penalties = np.append(1e-9, np.broadcast_to(penalty, inputs.shape[1]))
    return np.linalg.solve(design.T @ design + np.diag(penalties), design.T @ targets)


def predict(weights: Floats, inputs: Floats) -> Floats:
    return weights[0] + inputs @ weights[1:]


def by_hour(values: Floats | Ints) -> Floats:
    """[..., T] to [..., 24]."""
    return values.reshape(*values.shape[:-1], 24, values.shape[-1] // 24).mean(-1)


def _seasons(days: Ints) -> Floats:
    angle = 2 * np.pi * days / 365.25
    return np.column_stack([np.cos(angle), np.sin(angle), np.cos(2 * angle) / 2, np.sin(2 * angle) / 2])


def _degrees(dates: Dates) -> Floats:
    celsius = known_mean(dates.celsius, 1)
    return np.column_stack([_HEATING_BELOW - celsius, celsius - _COOLING_ABOVE]).clip(0) / 3


def _fleet_departure(kwh: Floats) -> tuple[Floats, Floats]:
    """[D, 24] how far users stand from their own usual hour, on average, and [D] how many report in a typical hour.

    Every reading counts, since scattered gaps can leave a fleet with hardly a whole day.
    """
    total, reporting = np.zeros((2, kwh.shape[1], 24))
    for own in kwh:
        if np.isfinite(own).any():
            hours = known_mean(own.reshape(len(own), 24, -1), 2)
            relative = (hours / (np.nanquantile(np.abs(hours), 0.8) + 1e-3)).clip(-5, 5)
            total += np.nan_to_num(relative - known_mean(relative, 0))
            reporting += np.isfinite(hours)
    return total / reporting.clip(1), np.median(reporting, 1)
