from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from scipy.special import inv_boxcox

from app.evaluation.fidelity import day_to_day
from app.model.interface import Readings
from app.model.synthesis.drivers import DRIVERS, Drivers, ridge
from app.model.synthesis.energy import Routine, day_noise
from app.model.synthesis.habits import Habits, without_absurdities
from app.model.synthesis.response import bent
from app.model.synthesis.spectrum import Spectrum, squash
from app.simulator import simulate


def test_a_spectrum_gives_back_readings_zeros_and_exports():
    random = np.random.default_rng(0)
    values = np.where(random.random(5000) < 0.3, 0, random.normal(1, 1, 5000))
    spectrum = Spectrum.of(values)
    restored = spectrum.values(spectrum.positions(values, 0, random.uniform(0.01, 0.99, 5000)))
    np.testing.assert_allclose(restored, values, atol=2e-3)
    assert (restored[values == 0] == 0).all()


@pytest.mark.parametrize("mean", [-0.4, 0, 1.5])
def test_a_spectrum_and_a_routine_can_be_brought_to_any_mean(mean):
    ranks, drivers = np.arange(0.5, 5000) / 5000, np.zeros((8000, DRIVERS))
    spectrum = Spectrum.of(3 * ranks - 1).with_mean(mean)
    assert spectrum.values(np.arcsin(ranks**0.5) * 2 / np.pi).mean() == pytest.approx(mean, abs=0.01)
    routine = Routine(
        np.ones(1 + DRIVERS), np.linspace(-1, 1, 16), np.array([0, 1.5]), np.zeros(1), np.array([0.1, 3, 0])
    )
    means = routine.with_mean(mean, drivers[:1]).draw(drivers, day_noise(0, np.array([1]), 1, np.arange(8000)))
    assert means.mean() == pytest.approx(mean, abs=0.03)


@pytest.mark.parametrize("away", [0, 0.1])
def test_a_routine_is_recovered_from_its_own_draws(away):
    days, drivers = np.arange(8000), np.zeros((8000, DRIVERS))
    drivers[::7, 5] = 1
    response = np.zeros(1 + DRIVERS)
    response[[0, 6]] = 2.5, 0.3
    known = Routine(response, np.linspace(-0.3, 0.3, 16), np.array([0, 5]), np.array([0.4]), np.array([away, 6, 1]))
    means = known.draw(drivers, day_noise(0, np.array([1]), 1, days))[0]
    values = means[:, None] * np.tile([0.5, 1.5], 12)

    found = Routine.of(values, drivers, days)
    np.testing.assert_allclose(found.response, response, atol=0.03)
    if away:
        assert found.absence == pytest.approx([away, 6, 1], rel=0.25)
    else:
        assert found.persistence == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize("bend", [0, 0.5, 1])
def test_each_days_energy_is_recovered_whether_the_cold_multiplies_it_or_adds_to_it(bend):
    random, drivers = np.random.default_rng(0), np.zeros((365, DRIVERS))
    drivers[:, 11] = degrees = random.normal(1, 2, 365).clip(0)
    truth, means = (inv_boxcox(0.4 * degrees + noise, bend) for noise in (0, random.normal(0, 0.05, 365)))
    found = Routine.of(means[:, None] / means.mean() * np.tile([0.5, 1.5], 12), drivers, np.arange(365))
    assert found.bend == [bend]
    np.testing.assert_allclose(found.moments(drivers)[0] * means.mean(), truth, rtol=0.03)


@pytest.mark.parametrize("bend", [0, 1e-44, 1e-19, 0.4, 1])
def test_a_bend_is_a_box_cox_power_even_if_only_a_trace_of_the_priors(bend):
    levels = np.linspace(1.5, 4, 9)
    np.testing.assert_allclose(bent(levels, 2, np.float32(bend)), 2 + np.log(inv_boxcox(levels - 2, bend)), rtol=1e-6)


def test_a_factorys_weekends_are_not_drawn_towards_its_working_days():
    drivers = np.zeros((56, DRIVERS))
    drivers[:, :6] = np.eye(7)[np.arange(56) % 7, 1:]
    means = np.where(np.arange(56) % 7 < 5, 1.3, 0.2) * np.random.default_rng(0).normal(1, 0.02, 56)
    found = Routine.of(means[:, None] * np.tile([0.5, 1.5], 12), drivers, np.arange(56))
    np.testing.assert_allclose(found.moments(drivers)[0][:7], [1.3] * 5 + [0.2] * 2, rtol=0.1)


@pytest.mark.parametrize("days_in_a_spell", [3, 80])
def test_a_user_is_away_for_their_share_of_days_however_long_their_absences(days_in_a_spell):
    response, absence = np.append(2.5, np.zeros(DRIVERS)), np.array([0.3, days_in_a_spell, 0])
    routine = Routine(response, np.zeros(16), np.array([0, 5]), np.zeros(1), absence)
    means = routine.draw(np.zeros((365, DRIVERS)), day_noise(0, np.array([1]), 100, np.arange(365)))
    assert (means == 0).mean() == pytest.approx(0.3, abs=0.03)


def test_a_few_weeks_are_enough_for_drawn_days_to_follow_each_other_as_real_ones_do():
    readings = simulate(60, 42, kinds=["home"]).readings(complete=True)
    drivers, days = Drivers.fit(readings).on(readings.dates), readings.dates.days
    routines = (Routine.of(kwh / kwh.mean(), drivers, days) for kwh in readings.kwh)
    drawn = np.vstack([own.draw(drivers, day_noise(1, np.array([key]), 8, days)) for key, own in enumerate(routines)])
    assert day_to_day(drawn[..., None]) == pytest.approx(day_to_day(readings.kwh), abs=0.05)


def test_a_few_weeks_are_enough_for_heating_to_follow_other_weather():
    fleet = simulate(24, 42, start=date(2024, 1, 1), kinds=["heating"]).readings(complete=True)
    dates, drivers = fleet.dates, Drivers.fit(fleet)
    routines = [Routine.of(kwh / kwh.mean(), drivers.on(dates), dates.days) for kwh in fleet.kwh]
    backwards = replace(dates, celsius=dates.celsius[::-1])
    load = np.mean([own.moments(drivers.on(backwards))[0] for own in routines], axis=0)
    weather = np.column_stack([backwards.celsius.mean(1), dates.celsius.mean(1)])
    _, given, replayed = ridge(weather, load, 0)
    _, real = ridge(weather[:, 1:], (fleet.kwh / fleet.kwh.mean((1, 2), keepdims=True)).mean((0, 2)), 0)
    assert (given / real, replayed / real) == pytest.approx((1, 0), abs=0.15)


def test_dates_without_a_temperature_have_the_weather_of_the_training_days():
    fleet = simulate(3, 364, kinds=["heating"]).readings(complete=True)
    dates, drivers = fleet.dates, Drivers.fit(fleet)
    routine = Routine.of(np.nan_to_num(fleet.kwh[0] / np.nanmean(fleet.kwh[0])), drivers.on(dates), dates.days)
    next_year = replace(dates, first=dates.first + 364, celsius=dates.celsius * np.nan)
    real, later = (np.diff(routine.moments(drivers.on(year))[0]).std() for year in (dates, next_year))
    assert later == pytest.approx(real, rel=0.05)


def test_a_freak_day_is_left_out_but_a_week_of_high_use_is_not():
    kwh = np.ones((49, 24))
    kwh[3], kwh[20, 5] = 20, 1e6
    assert np.isnan(without_absurdities(kwh)).sum(1).tolist() == [0] * 3 + [24] + [0] * 16 + [1] + [0] * 28
    kwh[:7] = 20
    assert np.isnan(without_absurdities(kwh)).sum() == 1


def test_a_routine_uses_the_energy_of_the_days_that_it_was_fitted_to():
    drivers = np.zeros((60, DRIVERS))
    drivers[:6, 11] = 1
    values = np.exp(2 * drivers[:, 11:12]) * np.tile([0.5, 1.5], 12)
    assert Routine.of(values, drivers, np.arange(60)).typical_mean(drivers) == pytest.approx(values.mean(), rel=1e-3)


def test_smoothing_a_spectrum_keeps_its_range_and_energy_and_evens_its_gaps():
    rough = Spectrum(np.sort(np.random.default_rng(0).uniform(0, 2, 97)), 0)
    smooth = rough.smoothed()
    assert rough.knots[0] <= smooth.knots[0] < smooth.knots[-1] <= rough.knots[-1]
    assert smooth.flows == pytest.approx(rough.flows, rel=0.01)
    assert np.diff(smooth.knots).std() < 0.6 * np.diff(rough.knots).std()


def test_a_faults_marker_is_absurd_however_many_days_it_fills():
    kwh = np.random.default_rng(0).uniform(0, 2, (49, 24))
    kwh[10:15] = 9999
    assert np.array_equal(np.isnan(without_absurdities(kwh)), kwh == 9999)


def test_scattered_gaps_do_not_hide_the_days_on_which_a_fleet_moves_together():
    random, readings = np.random.default_rng(0), simulate(20, 56, kinds=["home"]).readings(complete=True)
    weather = random.normal(size=56)
    kwh = readings.kwh * np.exp(0.3 * weather)[:, None]
    kwh[random.random(kwh.shape) < 0.15] = np.nan
    swings = Drivers.fit(Readings(kwh, readings.dates)).on(readings.dates)[:, -2]
    assert abs(np.corrcoef(swings, weather)[0, 1]) > 0.8


def test_a_users_cold_days_say_what_a_season_that_they_have_not_shown_uses():
    readings = simulate(12, 365, kinds=["heating"]).readings(complete=True)
    drivers = Drivers.fit(readings)
    by_day, winter, summer = drivers.on(readings.dates), slice(0, 75), slice(170, 240)
    fleet = [Habits.of(kwh[winter], by_day[winter], drivers.climate) for kwh in readings.kwh]
    used = np.mean([own.scale * own.routine.typical_mean(by_day[summer]) for own in fleet])
    in_winter, in_summer = (readings.kwh[:, days].mean() for days in (winter, summer))
    assert in_summer / 2 < used < in_summer + (in_winter - in_summer) / 3


def cooled_afternoons():
    """Readings and drivers of a meter that moves energy from the night to the afternoon as days get hotter."""
    random, drivers = np.random.default_rng(0), np.zeros((90, DRIVERS))
    drivers[:, 12] = random.uniform(0, 3, 90)
    return random.uniform(1, 2, (90, 24)) + np.outer(drivers[:, 12], np.repeat([-0.2, 0, 0.2, 0], 6)), drivers


def test_temperature_shapes_a_day_even_where_it_leaves_the_energy():
    kwh, drivers = cooled_afternoons()
    habits, hot = Habits.unpack(Habits.of(kwh, drivers).pack(), 24), drivers[:, 12] > 2
    expected = habits.spectrum.values(habits.expected(squash(kwh.mean(1) / habits.scale), drivers)) * habits.scale
    by_quarter = (days[hot].reshape(-1, 4, 6).mean((0, 2)) for days in (expected, kwh))
    np.testing.assert_allclose(*by_quarter, atol=0.1)


def test_habits_for_an_older_version_are_fitted_without_the_temperatures_shaping():
    kwh, drivers = cooled_afternoons()
    older = Habits.unpack(Habits.of(kwh, drivers).pack()[:-48], 24)
    np.testing.assert_allclose(Habits.of(kwh, drivers, like=older).shaping, Habits.of(kwh, 0 * drivers).shaping[:-2])


def test_habits_are_much_the_same_with_half_the_readings_lost():
    whole = simulate(2, 200).readings(complete=True).kwh[1]
    drivers, lost = np.zeros((200, DRIVERS)), np.random.default_rng(0).random(whole.shape) < 0.5
    lost[0] = False  # one whole day must not make the others look too empty to use
    expected, found = (Habits.of(kwh, drivers) for kwh in (whole, np.where(lost, np.nan, whole)))
    np.testing.assert_allclose(found.rhythm, expected.rhythm, atol=0.12)
    assert found.spread.mean() == pytest.approx(expected.spread.mean(), rel=0.1)
    assert found.routine.residuals.std() == pytest.approx(expected.routine.residuals.std(), rel=0.2)
