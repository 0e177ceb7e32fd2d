"""Sample paths and scores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

from app.evaluation.histories import histories_of
from app.model.context.persistence import Persistence
from app.model.interface import Readings, Wanted
from tests.support.histories import SHOP, alone, days_of


@pytest.fixture(scope="module")
def week(model, histories):
    """Paths through a week that a home is missing."""
    kwh = histories.kwh.copy()
    kwh[0, 40:47] = np.nan
    gap = replace(histories, kwh=kwh), Wanted(np.zeros(7, int), np.arange(40, 47))
    return gap, model.sample(*gap, 2000, 0)


def test_samples_follow_the_fill(model, week):
    gap, paths = week
    levels = np.array([0.02, 0.25, 0.5, 0.9, 0.99])
    fill = model.fill(*gap, levels, 0)
    np.testing.assert_allclose((paths <= fill.quantiles[:, None]).mean((1, 2, 3)), levels, atol=0.015)
    assert paths.mean() == pytest.approx(fill.mean.mean(), rel=0.02)


def test_paths_hold_together_within_a_day_over_midnight_and_from_day_to_day(week):
    _, paths = week
    ranks = paths.argsort(0).argsort(0)

    def correlation(first, second):
        return np.corrcoef(first.ravel(), second.ravel())[0, 1]

    assert correlation(ranks[:, :, :-1], ranks[:, :, 1:]) > 0.15
    assert correlation(ranks[:, :-1].sum(2), ranks[:, 1:].sum(2)) > 0.15
    assert correlation(ranks[:, :-1, -1], ranks[:, 1:, 0]) > correlation(ranks[:, :-1, -1], ranks[:, 1:, 12]) + 0.1


def test_more_samples_extend_the_paths_and_another_seed_changes_them(model, week):
    gap, paths = week
    np.testing.assert_allclose(model.sample(*gap, 5, 0), paths[:5], atol=1e-5)
    assert np.abs(model.sample(*gap, 5, 1) - paths[:5]).mean() > 0.01


def test_persistence_is_recovered_from_its_own_noise():
    true = Persistence(np.array([[0.4, 0.3, 0.0, 0.3], [0.3, 0.0, 0.0, 0.7]]), 0.5)
    user, day = np.indices((1000, 60)).reshape(2, -1)
    day, depth = day + user, 1 + 20 * (user % 2)
    levels = true.levels(0, user, day, depth, 1)
    assert levels.std() == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(Persistence.fit(levels, user, day, depth).shares, true.shares, atol=0.08)


def test_nothing_of_a_scored_day_reaches_what_is_expected_of_it(model, histories, monkeypatch):
    predictions = []
    monkeypatch.setattr("app.model.context.recipe.score_days", lambda _, seen, *rest: predictions.append(seen) or 0)
    changed = histories.kwh.copy()
    changed[0, 50] = -3 * changed[0, 50, ::-1]
    for kwh in histories.kwh, changed:
        figures = histories.figures._replace(values=model.figures(Readings(kwh, histories.dates), histories.traits))
        model.score(replace(histories, kwh=kwh, counted=kwh, figures=figures), Wanted(np.array([0]), np.array([50])), 0)
    np.testing.assert_equal(*(vars(prediction.marginals) for prediction in predictions))
    np.testing.assert_equal(*(prediction.conditions for prediction in predictions))


def test_percentiles_are_uniform_on_held_out_days(model, backtest):
    histories = histories_of(backtest.truth, backtest.keys, model)
    wanted = Wanted(*np.nonzero((backtest.kinds > 0).all(2)))
    assert len(wanted.day) > 100
    assert kstest(model.score(histories, wanted, 0).percentile, "uniform").statistic < 0.12


@pytest.mark.parametrize("fault", [lambda day: 1000 * day, lambda day: 0 * day, lambda day: -day])
def test_a_faulty_day_is_in_a_tail_with_a_finite_likelihood(model, histories, fault):
    kwh = histories.kwh.copy()
    kwh[3, 52] = fault(kwh[3, 52])
    scores = model.score(replace(histories, kwh=kwh), Wanted(np.array([3]), np.array([52])), 0)
    assert np.isfinite(scores.log_likelihood[0])
    assert 0 < scores.percentile[0] < 0.01


def score_of_day_50(model, histories, kwh):
    return model.score(alone(model, histories, kwh), days_of(0, 50), 0)


@pytest.mark.parametrize("load", [0.1, 1.0])
def test_a_drop_in_a_flat_load_does_not_hide_in_a_rounding_step(model, histories, load):
    kwh = np.full_like(histories.kwh[0], load)
    usual = score_of_day_50(model, histories, kwh)
    kwh[50] *= 0.7
    dropped = score_of_day_50(model, histories, kwh)
    assert dropped.percentile < 0.01 < usual.percentile
    assert dropped.log_likelihood < usual.log_likelihood - 24


def test_a_day_from_a_finer_meter_is_ordinary(model, histories):
    kwh = histories.kwh[SHOP].round(1)
    kwh[50] += 0.001
    assert 0.05 < score_of_day_50(model, histories, kwh).percentile < 0.99


def test_a_pump_is_neither_drawn_nor_scored_far_past_its_highest_reading(model, histories):
    kwh = np.float32(20) * (np.random.default_rng(0).random(histories.kwh[0].shape) < 0.1)
    kwh[50] = np.nan
    assert 20 < model.sample(alone(model, histories, kwh), days_of(0, 50), 1000, 0).max() <= 60
    kwh[50] = 140 * (np.arange(24) == 3)
    assert score_of_day_50(model, histories, kwh).percentile < 0.01
