"""The maths, each piece against a plain reference, and the training mask."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz
from scipy.special import ndtri, softmax

from app.model.context import kriging, levels
from app.model.context.analogues import find_analogues
from app.model.context.factors import Factors
from app.model.context.habits import find_habits
from app.model.context.inputs import Inputs
from app.model.context.like_days import COUNT, SIDE, LikeDays
from app.model.context.marginals import Marginals, knot_scores
from app.model.context.practice import Practice
from app.model.context.slabs import EDGES, slab_means
from app.model.context.sums import faded
from app.model.interface import Dates, Readings


def plain_dates(days, slots=24):
    return Dates(0, np.zeros(days, bool), np.full((days, slots), np.nan), np.zeros((days, 0), bool))


def normal_levels(mean, sd, exports):
    knots = (mean + sd * knot_scores())[None, None]
    return Marginals.of(knots, np.array([2], np.float32), np.array([[exports]]), np.array([np.inf], np.float32))


def test_hidden_readings_reach_no_input(model, backtest):
    readings = backtest.visible
    drawn = Practice(readings, model.profiler, 1).round(strange_share=0)
    changed = readings.kwh.copy()
    changed[drawn.users] = np.where(np.isfinite(drawn.truth), 0.5 - drawn.truth, changed[drawn.users])
    again = Practice(Readings(changed, readings.dates), model.profiler, 1).round(strange_share=0)
    first, second = drawn.batch(slice(300)), again.batch(slice(300))
    assert not np.allclose(first.truth, second.truth, equal_nan=True)
    for before, after in zip(first.inputs, second.inputs, strict=True):
        np.testing.assert_array_equal(before, after)


def test_strangers_are_practised_on_with_their_gaps_hidden_and_leave_the_fleet_as_it_is(model, backtest):
    own, mixed = (Practice(backtest.visible, model.profiler, 1).round(share) for share in (0, 0.7))
    np.testing.assert_array_equal(np.isnan(own.truth), np.isnan(mixed.truth))
    changed = (np.abs(own.truth - mixed.truth) > 0).any((1, 2))
    assert changed.sum() > 10

    strange = changed[mixed.user]
    batch = mixed.batch(np.flatnonzero(strange))
    assert batch.inputs.missing[np.isfinite(batch.truth)].all()
    assert all(np.isfinite(part).all() for part in batch.inputs)
    np.testing.assert_equal(*(tuple(drawn.batch(np.flatnonzero(~strange)).inputs) for drawn in (own, mixed)))
    assert (np.abs(own.truth - Practice(backtest.visible, model.profiler, 1).round().truth) > 0).any()


@given(st.floats(-400, 400, allow_subnormal=False), st.floats(1, 100))
def test_levels_turn_back_into_readings(kwh, scale):
    assert levels.to_kwh(levels.to_level(np.array(kwh), scale), scale) == pytest.approx(kwh, abs=1e-9)


@pytest.mark.parametrize(("mean", "sd", "exports"), [(1.5, 0.8, False), (0.1, 0.7, False), (-1, 1, True)])
def test_the_mean_takes_in_the_tails(mean, sd, exports):
    marginals = normal_levels(mean, sd, exports)
    reference = marginals.quantiles((np.arange(200_000) + 0.5) / 200_000).mean()
    assert marginals.mean().item() == pytest.approx(reference, rel=0.01)


def test_scores_invert_quantiles():
    marginals, probabilities = normal_levels(1, 0.5, True), [1e-4, 0.3, 0.92, 1 - 1e-5]
    np.testing.assert_allclose(
        marginals.to_scores(marginals.quantiles(probabilities)).ravel(), ndtri(probabilities), atol=1e-3
    )


@pytest.mark.parametrize("exports", [False, True])
def test_the_bins_of_all_readings_add_up_to_one_with_a_mass_at_zero(exports):
    marginals = normal_levels(0.2, 0.4, exports)
    kwh = np.arange(-2000 * exports, 2000)[:, None, None] / 100
    centre, blur, log_weight = marginals.windows(kwh, np.array([[0.01]]))
    mass = np.exp(log_weight - centre**2 / (2 + 2 * blur)) / np.sqrt(2 * np.pi * (1 + blur))
    assert mass.sum() == pytest.approx(1, abs=1e-4)
    zeros = (marginals.quantiles((np.arange(1000) + 0.5) / 1000) == 0).mean()
    assert zeros > 0.1
    assert mass[kwh == 0].item() == pytest.approx(zeros, abs=0.02)


@pytest.mark.parametrize("kind", [np.array, torch.tensor], ids=["arrays", "tensors"])
def test_slab_means_are_those_of_the_repeated_values(kind):
    random = np.random.default_rng(0)
    values, repeats = random.normal(size=12).astype("f"), random.multinomial(100, random.dirichlet(np.ones(12)))
    slabs = np.split(np.sort(values.repeat(repeats)), np.rint(np.multiply(EDGES[1:-1], 100)).astype(int))
    parts = (repeats / 100).astype("f"), np.sort(values), values.argsort()
    found = slab_means(*(kind(part[None, None]) for part in parts))
    np.testing.assert_allclose(found[0, 0, 0], [slab.mean() for slab in slabs], atol=1e-5)


def test_the_network_serves_what_it_was_trained_to(model, backtest):
    inputs = Practice(backtest.visible, model.profiler, 1).round().batch(slice(100)).inputs
    as_in_training = model.network(Inputs._make(map(torch.from_numpy, inputs)))
    np.testing.assert_allclose(model.network(inputs), as_in_training.detach(), atol=1e-4)


def test_fading_sums_are_a_product_with_an_exponential_kernel():
    values = np.random.default_rng(0).normal(size=(32, 5)).astype(np.float32)
    np.testing.assert_allclose(faded(values, 2.5), toeplitz(np.exp(-np.arange(32) / 2.5)) @ values, atol=1e-5)


def test_kriging_carries_a_cycle_through_a_gap():
    random = np.random.default_rng(0)
    cycles = np.sin(2 * np.pi * np.arange(64) / 7 + random.uniform(0, 7, (37, 1))).astype(np.float32)
    today, like, seen = cycles[0], cycles[1:], np.abs(np.arange(64) - 30) > 3
    sample, by_lag = kriging.covariance(like, np.ones_like(like, bool), np.float32(36))
    np.testing.assert_allclose(sample, np.cov(like.T, bias=True), atol=1e-3)
    np.testing.assert_allclose(by_lag, [np.trace(sample, lag) / 64 for lag in range(64)], atol=1e-5)
    np.testing.assert_allclose(kriging.krige(today * seen, seen, sample, by_lag), today, atol=0.1)


def test_analogues_are_a_weighted_mean_of_shifted_like_days():
    random = np.random.default_rng(0)
    like, (today, base) = random.normal(size=(COUNT, 32)).astype("f"), random.normal(size=(2, 32)).astype("f")
    seen, inputs = np.abs(np.arange(32) - 15) > 2, np.empty((5, 24), np.float32)
    find_analogues(today * seen, seen, like, base, inputs)

    padded = np.pad(like[:12] + base, [(0, 0), (3, 3)], "edge")
    stretches = np.vstack([padded[:, shift : shift + 32] for shift in range(7)]) - base
    error = (np.abs(stretches - today) * seen) @ toeplitz(np.exp(-np.arange(32) / 0.8))
    expected = [error.min(0) / error.mean(0)]
    for sharpness in 4, 12:
        weights = softmax(-sharpness * error / error.mean(0), 0)
        centre = (weights * stretches).sum(0)
        expected += [centre, (weights * np.abs(stretches - centre)).sum(0)]
    np.testing.assert_allclose(inputs, np.array(expected)[:, 4:-4], atol=2e-3)


@given(st.lists(st.booleans(), min_size=1, max_size=90), st.integers(0, 89))
def test_like_days_are_distinct_measured_and_never_the_wanted_one(measured, day):
    day, others = day % len(measured), np.flatnonzero(measured)
    others = others[others != day]
    kwh = np.where(np.array(measured)[:, None], 1, np.nan) * np.ones((2, 1, 24))
    like_days = LikeDays(kwh, plain_dates(len(measured)))
    chosen = like_days.choose(np.array([1]), np.array([day]), np.zeros((1, len(measured))))
    days, has = chosen.days, chosen.has > 0
    assert len(set(days[has])) == has.sum() >= min(len(others), COUNT - 2 * SIDE)
    assert set(others[others < day][-SIDE:]) | set(others[others > day][:SIDE]) <= set(days[has]) <= set(others)


def test_factors_find_who_moves_together_and_hold_nothing_of_one_user():
    random = np.random.default_rng(0)
    shared = random.normal(size=(2, 60, 24))[[0] * 10 + [1] * 2]
    kwh = np.exp(0.3 * (random.normal(size=(30, 60, 24)) + np.pad(shared, [(0, 18), (0, 0), (0, 0)])))
    readings = Readings(kwh.astype(np.float32), plain_dates(60))
    habits, days = find_habits(readings, 1.0)
    weights = Factors.fit(days, habits, readings.dates).loadings(days, habits, readings.dates).weights
    together = weights @ weights.T
    assert together[0, 1:10].min() > 3 * np.abs(together[0, 10:]).max()
    assert abs(together[10, 11]) < 0.05, "a pair is too few to keep a series for"
