import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import safetensors.numpy
from scipy.signal import lfilter

from app.days import SATURDAY, SUNDAY, weekday_of
from app.errors import InvalidInput
from app.evaluation.fidelity import day_to_day, energy_error, midnight_step
from app.evaluation.histories import histories_of
from app.evaluation.households import readings_of
from app.model.interface import Readings, Wanted
from app.model.synthesis.blending import blend, with_energy_of
from app.model.synthesis.drivers import Drivers
from app.model.synthesis.generator import Generator
from app.model.synthesis.habits import Habits
from app.simulator import simulate

USERS, DAYS = 20, np.arange(1, 199)
HOME, HEATING, SOLAR, SHOP, LIGHT = range(5)


@pytest.fixture(scope="module")
def readings():
    return simulate(USERS, 200).readings()


@pytest.fixture(scope="module")
def generator(readings):
    return Generator.train(readings, 150, 0, lambda done: None)


def histories_for(generator, readings):
    histories = histories_of(readings, np.arange(len(readings.kwh), dtype=np.uint64))
    return replace(histories, traits=generator.habits(readings))


def generate(generator, histories, days=DAYS):
    """[U, D, T]"""
    users = len(histories.keys)
    wanted = Wanted(np.repeat(np.arange(users), len(days)), np.tile(days, users))
    return generator.generate(histories, wanted, 1, 0).reshape(users, len(days), -1)


@pytest.fixture(scope="module")
def histories(generator, readings):
    return histories_for(generator, readings)


@pytest.fixture(scope="module")
def made(generator, histories):
    return generate(generator, histories)


@pytest.mark.parametrize(
    ("open_days", "keeps_holidays"),
    [(5, False), (6, False), (6, True), (7, True)],
    ids=["factory", "bar", "shop", "market"],
)
def test_a_business_is_open_on_the_holidays_that_it_should_be(generator, readings, open_days, keeps_holidays):
    weekdays, index = weekday_of(readings.dates.days), np.arange(len(readings.dates.days))
    # As in most calendars, few holidays of the history fall on a weekend. Here only later ones do.
    holiday = (index % 9 == 0) & ((weekdays < SATURDAY) | (index >= 130))
    is_open, hours = (weekdays < open_days) & ~(holiday & keeps_holidays), np.arange(readings.kwh.shape[2])
    kwh = 0.5 + 4 * np.outer(is_open, (hours >= 8) & (hours < 18))
    kwh *= np.random.default_rng(0).lognormal(0, 0.05, kwh.shape)
    kwh[130:] = np.nan
    business = Readings(kwh[None].astype(np.float32), replace(readings.dates, holiday=holiday))
    days = DAYS[holiday[DAYS]]
    assert {SATURDAY, SUNDAY} <= set(weekdays[days])
    (made,) = generate(generator, histories_for(generator, business), days)
    np.testing.assert_array_equal(made.mean(1) > 1.2, is_open[days])


def test_energy_and_persistence_match_with_or_without_the_stored_readings(generator, histories, made):
    real, from_traits = histories.kwh[:, DAYS], generate(generator, replace(histories, kwh=histories.kwh * np.nan))
    assert energy_error(real, made) < 0.04
    assert energy_error(real, from_traits) < 0.07
    assert day_to_day(made) == pytest.approx(day_to_day(real), abs=0.1)


def test_each_kind_of_meter_keeps_its_nature(histories, made):
    assert (made[LIGHT, :, 12] == 0).mean() > 0.97
    assert made[SOLAR, :, 13].mean() < 0 < made[SOLAR, :, 22].mean()
    assert made[[HOME, HEATING, SHOP, LIGHT]].min() >= 0
    sundays = (histories.dates.days[DAYS] + 3) % 7 == 6
    assert made[SHOP, sundays].mean() < 0.7 * made[SHOP, ~sundays].mean()
    np.testing.assert_allclose(made * 1000, (made * 1000).round(), atol=1e-6)


def test_no_stored_day_comes_back(histories, made):
    distances = np.abs(made[HOME, :, None] - histories.kwh[HOME]).mean(2)
    assert np.nanmin(distances) > 0.02 * made[HOME].mean()


def test_a_day_is_the_same_in_any_request_and_after_saving(generator, histories, made):
    config, tensors = generator.save()
    loaded = Generator.load(json.loads(json.dumps(config)), safetensors.numpy.load(safetensors.numpy.save(tensors)))
    user, day = np.array([9, 2, 2, 14, 0, 2]), np.array([1, 51, 50, 198, 77, 120])
    np.testing.assert_array_equal(loaded.generate(histories, Wanted(user, day), 3, 0)[0], made[user, day - 1])


def test_a_day_is_the_same_when_a_request_takes_several_passes(generator, histories, made, monkeypatch):
    monkeypatch.setattr("app.model.synthesis.generator.DAYS_IN_A_PASS", 45)
    np.testing.assert_array_equal(generator.generate(histories, Wanted(DAYS * 0, DAYS), 1, 0)[0], made[0])


def test_a_colder_scenario_raises_heating(generator, histories):
    new = replace(histories, kwh=histories.kwh * np.nan)
    colder = replace(new, dates=replace(new.dates, celsius=new.dates.celsius - 6))
    usual, cold = (generate(generator, given, np.arange(60, 120))[HEATING].sum() for given in (new, colder))
    assert cold > 1.2 * usual


def test_users_with_little_or_odd_history_get_sane_days(generator, readings):
    kwh = readings.kwh[[HOME] * 6].copy()
    kwh[0], kwh[1, 3:], kwh[2], kwh[3, 7, 7], kwh[4, :, 1:], kwh[5] = np.nan, np.nan, 0, 1e9, np.nan, 0.25
    made = generate(generator, histories_for(generator, Readings(kwh, readings.dates)), np.arange(20, 40))
    assert 0 <= made.min() < made.max() < 2 * np.nanmax(readings.kwh)
    assert made[0].mean() > 0
    assert (made[2] == 0).all()
    assert (made[5] == 0.25).all()


def test_new_households_are_valid_and_add_up_to_the_same_fleet(generator, histories):
    new = replace(histories, kwh=histories.kwh * np.nan, traits=generator.invent(histories.traits, USERS, 0))
    assert generate(generator, new).mean() == pytest.approx(np.nanmean(histories.kwh), rel=0.1)


def test_new_households_keep_the_load_of_a_few_large_shops_among_homes(generator):
    fleet = simulate(100, 200).readings(complete=True)  # under the generator's own weather
    made = np.concatenate(list(readings_of(generator, generator.habits(fleet), 100, fleet.dates, 0)))
    real, load = np.nan_to_num(fleet.kwh).mean(0), made.mean(0)
    assert load.mean() == pytest.approx(real.mean(), rel=0.02)
    assert np.quantile(load, 0.995) == pytest.approx(np.quantile(real, 0.995), rel=0.1)
    assert np.abs((load - real).mean(0)).mean() < 0.04 * real.mean()


def test_one_shop_among_idle_meters_is_shared_out(generator, readings):
    kwh = np.zeros((22, *readings.kwh.shape[1:]), np.float32)
    kwh[..., :2] = 0.001
    kwh[0] = readings.kwh[SHOP]
    traits = generator.habits(Readings(kwh, readings.dates))
    (made,) = readings_of(generator, traits, 2, readings.dates, 0)
    assert made.mean() == pytest.approx(np.nanmean(kwh[0]) / 22, rel=0.1)


@pytest.mark.parametrize(("count", "size", "overshoot"), [(20, 0.5, 0), (3, 1, -2)])
def test_households_that_would_miss_the_real_energy_are_refused(generator, histories, count, size, overshoot):
    home = Habits.unpack(histories.traits[0], 24)
    new = [home._replace(scale=size * home.scale)] * count
    with pytest.raises(InvalidInput, match="miss these customers' energy"):
        with_energy_of([home] * 20, new, generator.typical_days, overshoot)


def test_new_households_share_the_peak_days_of_one_large_customer():
    readings = simulate(60, 56, kinds=["heating"]).readings(complete=True)
    daily = readings.kwh.mean((0, 2))
    coldest = daily.argsort()[-6:]
    readings.kwh[0] *= np.exp(1.6 * (daily - daily.mean()) / daily.std())[:, None] * 3
    generator = Generator.train(readings, 100, 0, lambda done: None)
    made = np.concatenate(list(readings_of(generator, generator.habits(readings), 60, readings.dates, 0)))
    assert made[:, coldest].mean() == pytest.approx(readings.kwh[:, coldest].mean(), rel=0.1)
    assert made.max() < readings.kwh.max() / 3


def test_days_of_a_smooth_load_join_at_midnight(readings):
    drift = lfilter([0.25], [1, -0.85], np.random.default_rng(0).normal(size=(12, 200 * 24)))
    smooth = Readings(np.exp(drift).reshape(12, 200, 24).astype(np.float32), readings.dates)
    generator = Generator.train(smooth, None, 0, lambda done: None)
    made = generate(generator, histories_for(generator, smooth))
    # Unrelated days would step 2.6 times as far. Nor may the join have merely moved to another hour.
    assert midnight_step(made) == pytest.approx(midnight_step(smooth.kwh), rel=0.1)
    assert np.abs(np.diff(made)).mean((0, 1)).max() < 1.25 * np.abs(np.diff(smooth.kwh)).mean()


def test_a_version_that_saw_only_homes_serves_newcomers_of_other_kinds():
    homes, others = (
        simulate(12, 200, kinds=kinds).readings(complete=True)
        for kinds in (["home"], ["solar", "shop", "street_light"])
    )
    generator = Generator.train(homes, None, 0, lambda done: None)
    made, real = generate(generator, histories_for(generator, others)), others.kwh[:, DAYS]
    errors = (made.mean(1) - np.nanmean(real, 1)) / np.nanmean(np.abs(real), (1, 2))[:, None]  # [U, T]
    assert np.abs(errors.mean(1)).max() < 0.05
    assert np.abs(errors).mean() < 0.2


def new_households(generator, kwh, dates):
    traits = generator.habits(Readings(kwh, dates))
    return np.concatenate(list(readings_of(generator, traits, len(kwh), dates, 0)))


@pytest.fixture(scope="module")
def street():
    """24 homes, and then 6 with panels."""
    homes, solar = (simulate(count, 28, kinds=[kind]).readings() for kind, count in (("home", 24), ("solar", 6)))
    return Readings(np.concatenate([homes.kwh, solar.kwh]), homes.dates)


def test_nobody_exports_at_an_hour_when_no_real_meter_did(generator, street):
    dark = ~(street.kwh < 0).any((0, 1))
    assert 6 < dark.sum() < 24
    for made in (
        new_households(generator, street.kwh, street.dates),
        generate(generator, histories_for(generator, street), DAYS[:26]),
    ):
        assert made.min() < 0
        assert made[..., dark].min() >= 0


def test_a_few_solar_homes_keep_their_panels_to_themselves(generator, street):
    made = new_households(generator, street.kwh, street.dates)
    assert np.count_nonzero((made < 0).any((1, 2))) == 6
    assert made.mean((0, 1)) == pytest.approx(np.nanmean(street.kwh, (0, 1)), abs=0.1)


def test_new_solar_homes_differ_in_their_usual_day_no_more_than_real_ones():
    solar = simulate(24, 42, kinds=["solar"], start=date(2024, 5, 1)).readings(complete=True)
    drivers = Drivers.fit(solar).on(solar.dates)
    members = [Habits.of(kwh, drivers) for kwh in solar.kwh]

    def variety(fleet):
        return np.std([own.expected(own.routine.at_home(drivers), drivers).mean(0) for own in fleet], 0)

    assert variety(blend(members, drivers, 24, 0)[0]).mean() == pytest.approx(variety(members).mean(), rel=0.2)


def test_vacant_meters_stay_vacant_and_raise_nobodys_peaks(generator, street):
    homes = street.kwh[:24]
    made = new_households(generator, np.concatenate([homes, 0 * homes[:10]]), street.dates)
    assert np.count_nonzero(~made.any((1, 2))) == 10
    assert made.max() < 1.6 * np.nanmax(homes)
    with pytest.raises(InvalidInput, match="there are 12 who use energy"):
        new_households(generator, np.concatenate([homes[:12], 0 * homes[:12]]), street.dates)


def test_a_version_without_bends_keeps_a_heated_newcomers_energy(generator):
    heated = simulate(6, 365, kinds=["heating"]).readings(complete=True)
    older = replace(generator, drivers=Drivers.fit(heated), prior=generator.prior[:-49])
    drivers = older.drivers.on(heated.dates)
    means = [Habits.unpack(row, 24).routine.typical_mean(drivers) for row in older.habits(heated)]
    assert means == pytest.approx([1] * 6, rel=0.02)


def test_a_version_of_format_1_still_makes_new_households(generator, street):
    older = replace(generator, prior=generator.prior[:-73])
    kwh = np.concatenate([street.kwh, 0 * street.kwh[:2]])
    assert new_households(older, kwh, street.dates).mean() == pytest.approx(np.nanmean(kwh), rel=0.15)
