import numpy as np
import pytest

from app.model.context import inputs
from tests.support.histories import HEATING, HOME, SHOP, SOLAR, STREET_LIGHT, alone, days_of, without

GAP = np.arange(40, 61)


def load(every, starts, hours=1, standby=0.0):
    """[100 days, 24 hours] of runs at 3 kW, about `every` so many days."""
    rng, kwh = np.random.default_rng(0), np.full((100, 24), standby, np.float32)
    for day in np.arange(0, 100 - every, every):
        start = rng.choice(starts)
        kwh[day + rng.integers(every), start : start + hours] += 3
    return kwh


LOADS = {
    "a pump": load(3, range(24)),
    "a weekly pump": load(7, range(24)),
    "a pump on standby": load(3, range(24), standby=0.01),
    "an evening charger": load(4, range(17, 22), hours=2),
}


def with_gap(model, histories, kwh):
    kwh = kwh.copy()
    kwh[GAP] = np.nan
    return alone(model, histories, kwh)


@pytest.mark.parametrize("name", LOADS)
def test_a_gap_gets_the_energy_of_the_runs_that_it_is_likely_to_hold(model, histories, name):
    fill = model.fill(with_gap(model, histories, LOADS[name]), days_of(0, *GAP), [0.5], 0)
    assert fill.mean.mean() == pytest.approx(LOADS[name].mean(), rel=0.25)
    assert fill.quantiles.max() < 0.1


def test_a_chargers_energy_falls_in_its_hours(model, histories):
    fill = model.fill(with_gap(model, histories, LOADS["an evening charger"]), days_of(0, *GAP), [], 0)
    assert fill.mean[:, 17:23].sum() > 0.8 * fill.mean.sum()


def test_samples_hold_as_much_as_the_mean(model, histories):
    pump, wanted = with_gap(model, histories, LOADS["a pump"]), days_of(0, *GAP)
    assert model.sample(pump, wanted, 200, 0).mean() == pytest.approx(
        model.fill(pump, wanted, [], 0).mean.mean(), rel=0.15
    )


def test_a_day_is_filled_the_same_alone_and_with_others(model, histories):
    pump = with_gap(model, histories, LOADS["a pump"])
    together, apart = (model.fill(pump, days_of(0, *days), [0.99], 0) for days in (GAP, GAP[:1]))
    np.testing.assert_allclose(apart.mean, together.mean[:1], rtol=0, atol=1e-5)
    np.testing.assert_allclose(apart.quantiles, together.quantiles[:, :1], rtol=0, atol=1e-5)


@pytest.mark.parametrize("user", [HOME, HEATING, SOLAR, SHOP, STREET_LIGHT])
def test_other_meters_are_left_to_the_network(model, histories, monkeypatch, user):
    histories, wanted = without(histories, user, GAP), days_of(user, *GAP)
    served = model.fill(histories, wanted, [], 0).mean
    monkeypatch.setattr(inputs, "rare_runs", lambda *arguments: None)
    np.testing.assert_array_equal(served, model.fill(histories, wanted, [], 0).mean)
