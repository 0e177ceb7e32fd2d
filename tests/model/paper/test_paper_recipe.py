import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from pydantic import ValidationError

from app.errors import InvalidInput
from app.model.interface import Readings, Wanted
from app.model.paper.recipe import PaperModel, histories_of
from app.model.paper.settings import PaperSettings
from app.simulator import simulate

LEVELS = [0.05, 0.5, 0.95]


def train(readings, **settings):
    return PaperModel.train(readings, PaperSettings(**settings), 0, lambda done: None)


@pytest.fixture(scope="module")
def readings():
    return simulate(6, 90, kinds=["home", "shop", "street_light", "home", "heating", "home"]).readings(complete=True)


@pytest.fixture(scope="module")
def model(readings):
    return train(readings, steps=500)[0]


@pytest.fixture(scope="module")
def histories(model, readings):
    """The afternoons of days 10 to 29 are missing, and all of days 30 to 39."""
    kwh = readings.kwh.copy()
    kwh[:, 10:30, 14:17] = kwh[:, 30:40] = np.nan
    return histories_of(Readings(kwh, readings.dates), model.embed(readings))


def every_user_on(days):
    return Wanted(np.repeat(np.arange(6), len(days)), np.tile(days, 6))


def results(model, histories, wanted):
    """Everything that a model gives, each with the wanted days first."""
    fill, (log_likelihood, percentile) = model.fill(histories, wanted, LEVELS, 1), model.score(histories, wanted, 1)
    drawn = fill.quantiles, model.sample(histories, wanted, 3, 1), model.generate(histories, wanted, 2, 1)
    return [fill.mean, log_likelihood, percentile, *(part.swapaxes(0, 1) for part in drawn)]


def test_fills_are_calibrated_and_keep_the_energy(model, histories, readings):
    wanted = every_user_on(np.arange(10, 40))
    (mean, (low, _, high)), truth = model.fill(histories, wanted, LEVELS, 0), readings.kwh[wanted]
    missing = np.isnan(histories.kwh[wanted])
    assert 0.85 < ((low <= truth) & (truth <= high))[missing].mean() < 0.98
    assert mean[missing].sum() == pytest.approx(truth[missing].sum(), rel=0.12)


def test_the_hours_around_a_gap_count(model, histories):
    wanted, busier = Wanted(np.array([0]), np.array([12])), replace(histories, kwh=histories.kwh * 2)
    usual, raised = (model.fill(given, wanted, LEVELS, 0).quantiles[1, 0, 14] for given in (histories, busier))
    assert raised > 1.15 * usual


@pytest.mark.parametrize("day", [12, 35])
def test_the_fill_is_the_mean_and_quantiles_of_the_samples(model, histories, day):
    wanted = every_user_on([day])
    fill, samples = model.fill(histories, wanted, LEVELS, 0), model.sample(histories, wanted, 1500, 0)
    np.testing.assert_allclose(samples.mean(0)[:, 14:17], fill.mean[:, 14:17], rtol=0.1, atol=0.01)
    np.testing.assert_allclose(np.median(samples, 0)[:, 14:17], fill.quantiles[1, :, 14:17], rtol=0.1, atol=0.005)


def test_a_street_light_is_exactly_off_at_noon(model, histories):
    days = model.generate(histories, Wanted(np.full(20, 2), np.arange(20, 40)), 5, 0)
    assert (days[..., 12] == 0).mean() > 0.95
    assert (days[..., 1] > 0).mean() > 0.95


def test_scores_are_probabilities_that_single_out_a_scrambled_day(model, histories):
    wanted = every_user_on(np.arange(45, 85))
    scores = model.score(histories, wanted, 0)
    assert (scores.log_likelihood < 0).all()
    assert 0.35 < np.median(scores.percentile) < 0.7
    shifted = model.score(replace(histories, kwh=np.roll(histories.kwh, 9, axis=2)), wanted, 0)
    assert np.median(shifted.percentile) < 0.05


def test_the_bins_of_one_slot_have_probability_1_in_all(model, histories):
    readings = np.arange(0, 6, 0.02, dtype=np.float32)
    kwh = np.full((len(readings), *histories.kwh.shape[1:]), np.nan, np.float32)
    kwh[:, 5, 19] = readings
    traits = np.tile(histories.traits[0], (len(kwh), 1))
    traits[:, -1] = 0.02
    wanted = Wanted(np.arange(len(kwh)), np.full(len(kwh), 5))
    scores = model.score(histories_of(Readings(kwh, histories.dates), traits), wanted, 0)
    assert np.exp(scores.log_likelihood).sum() == pytest.approx(1, abs=0.05)


def test_a_reading_between_the_meters_steps_does_not_share_a_steps_bin(model, histories):
    kwh = np.ones((2, *histories.kwh.shape[1:]), np.float32) * np.float32([[[1]], [[0.7]]])
    traits = np.tile(histories.traits[0], (2, 1))
    traits[:, -1] = 1
    scores = model.score(histories_of(Readings(kwh, histories.dates), traits), Wanted(np.arange(2), np.full(2, 5)), 0)
    assert scores.log_likelihood[1] < scores.log_likelihood[0] - 24


def test_results_survive_saving_and_do_not_depend_on_the_batch(model, histories):
    config, tensors = model.save()
    loaded = PaperModel.load(json.loads(json.dumps(config)), safetensors.numpy.load(safetensors.numpy.save(tensors)))
    wanted = every_user_on(np.arange(22, 44))
    together = results(model, histories, wanted)
    for row in (0, 33, 64, 131):
        user = wanted.user[row : row + 1]
        own = replace(histories, kwh=histories.kwh[user], keys=histories.keys[user], traits=histories.traits[user])
        alone = results(loaded, own, Wanted(np.array([0]), wanted.day[row : row + 1]))
        for single, batched in zip(alone, together, strict=True):
            np.testing.assert_allclose(single[0], batched[row], rtol=1e-5, atol=1e-5)


def test_users_with_no_readings_or_absurd_ones_get_finite_results(model, readings):
    kwh = readings.kwh.copy()
    kwh[0], kwh[1, 3, 4], kwh[2, 3], kwh[3] = np.nan, 1e9, 1e-9, 0
    kwh[:, 3, 10:] = np.nan
    odd = Readings(kwh, readings.dates)
    histories = histories_of(odd, model.embed(odd))
    assert model.embedding(histories.traits)[0] == pytest.approx(1 / model.topics.size)
    assert all(np.isfinite(part).all() for part in results(model, histories, every_user_on([3])))
    assert model.fill(histories, every_user_on([3]), LEVELS, 0).quantiles.max() < 2 * np.nanmax(readings.kwh)


@pytest.mark.parametrize("settings", [{"topics": 0}, {"words": 0}, {"patterns": 0}, {"preset": "published"}])
def test_every_variant_in_the_paper_runs_on_a_tiny_fleet(readings, settings):
    tiny = Readings(readings.kwh[:1].copy(), readings.dates)
    tiny.kwh[:, 5:] = np.nan
    model, report = train(tiny, steps=2, batch_size=2, **settings)
    assert json.loads(json.dumps(report, allow_nan=False))["test_log_likelihood"] < 0
    assert model.generate(histories_of(tiny, model.embed(tiny)), Wanted(*np.array([[0], [9]])), 2, 0).min() >= 0


def test_training_is_repeatable(readings):
    assert train(readings, steps=5)[1] == train(readings, steps=5)[1]


def test_what_cannot_be_modelled_is_refused(readings):
    assert PaperModel.accepts(np.array([[[0.0, np.nan]], [[1, -0.1]]])).tolist() == [True, False]
    with pytest.raises(InvalidInput, match="more than 24"):
        train(readings, patterns=24)
    with pytest.raises(InvalidInput, match="at least 3 days"):
        train(Readings(readings.kwh * np.nan, readings.dates))
    with pytest.raises(ValidationError):
        PaperSettings(widht=3)


def test_a_factory_keeps_its_size_and_does_not_lift_the_cap_of_a_vacant_meter():
    fleet = simulate(20, 30, kinds=["home"]).readings(complete=True)
    fleet.kwh[0], fleet.kwh[1] = 5000 * fleet.kwh[0], 0
    model = train(fleet, steps=60, importance_samples=1)[0]
    blank = histories_of(Readings(fleet.kwh * np.nan, fleet.dates), model.embed(fleet))
    factory, vacant = model.fill(blank, Wanted(np.arange(2), np.zeros(2, int)), LEVELS, 0).mean
    assert factory.mean() == pytest.approx(fleet.kwh[0].mean(), rel=0.4)
    assert vacant.max() < 0.02


def test_too_few_customers_are_not_blended(model, histories):
    with pytest.raises(InvalidInput, match="at least 20 real customers"):
        model.invent(histories.traits, 4, 0)


def test_a_giant_scores_as_it_would_in_smaller_units(model, histories):
    traits = histories.traits.copy()
    traits[:, -3:] *= 1024  # the unit, the ceiling and the step
    giants, wanted = replace(histories, kwh=histories.kwh * 1024, traits=traits), every_user_on([3, 12])
    np.testing.assert_allclose(model.score(giants, wanted, 0), model.score(histories, wanted, 0), atol=1e-3)


def test_new_households_share_a_giants_energy(model, histories):
    traits = np.tile(histories.traits, (40, 1))[:40]
    traits[0, -3:-1] *= 1000
    units = model.invent(traits, 80, 0)[:, -3]
    assert units.mean() == pytest.approx(traits[:, -3].mean())
    assert units.max() < 1000 / 9
