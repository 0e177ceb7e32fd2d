import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from app.errors import InvalidInput, TooLarge
from app.model.totals import MOST_OVERLAPPING, Total, meet_totals

LENGTH = 8
ends = st.lists(st.integers(0, LENGTH), min_size=2, max_size=2).map(sorted)
claims = st.lists(st.tuples(ends, st.integers(-2, 12), st.sampled_from([0, 0, 0.25, 3])), min_size=1, max_size=6)


def gamma_paths(samples, length, shape=2.0):
    return np.random.default_rng(0).gamma(shape, 1, (samples, length))


def meet(paths, *totals, exports=False):
    return meet_totals(
        paths, paths.mean(0), [Total(f"t{n}", *total) for n, total in enumerate(totals)], exports=exports
    )


def feasible(totals, exports):
    spans = np.array([[total.start <= i < total.stop for i in range(LENGTH)] for total in totals], float)
    limits = [total.kwh + total.tolerance for total in totals] + [total.tolerance - total.kwh for total in totals]
    bounds = (None if exports else 0, None)
    return optimize.linprog(np.zeros(LENGTH), np.vstack([spans, -spans]), limits, bounds=bounds).success


@settings(derandomize=True, deadline=None, max_examples=250)
@given(claims, st.booleans(), st.sampled_from([1, 30]), st.lists(st.booleans(), min_size=LENGTH, max_size=LENGTH))
def test_totals_are_met_exactly_when_a_linear_program_can_meet_them(claims, exports, samples, in_use):
    totals = [Total(f"<{n}>", *span, kwh / 10, tolerance / 10) for n, (span, kwh, tolerance) in enumerate(claims)]
    paths = (gamma_paths(samples, LENGTH) - 1) * in_use  # below zero in places, whether or not the meter exports
    if not feasible(totals, exports):
        with pytest.raises(InvalidInput) as refusal:
            meet_totals(paths, paths.mean(0), totals, exports=exports)
        assert not feasible([total for total in totals if total.name in str(refusal.value)], exports)
        return
    rows = np.vstack(meet_totals(paths, paths.mean(0), totals, exports=exports))
    outside = np.ones(LENGTH, bool)
    for total in totals:
        assert np.abs(rows[:, total.start : total.stop].sum(1) - total.kwh).max() <= total.tolerance + 1e-7
        outside[total.start : total.stop] = False
    np.testing.assert_array_equal(rows[:-1, outside], paths[:, outside])
    assert exports or (rows[:, ~outside] >= 0).all()


def test_gamma_intervals_given_their_total_are_nearly_dirichlet():
    paths, mean = meet(gamma_paths(4000, 4), (0, 4, 5))
    assert stats.kstest(paths[:, 0] / 5, stats.beta(2, 6).cdf).statistic < 0.07  # 0.26 without the total
    np.testing.assert_allclose(mean, 1.25, rtol=0.03)


def test_a_higher_total_brings_more_spikes_and_not_taller_ones():
    paths = 0.1 + 2.0 * (np.random.default_rng(0).random((300, 48)) < 0.05)
    met, _ = meet(paths, (0, 48, 4.8 + 2.0 * 6))
    assert np.median((met > 1).sum(1)) == 6
    assert np.median(met[met > 1]) == pytest.approx(2.1, rel=0.02)


def test_overlapping_totals_match_the_conditional_normal():
    spread, spans, kwh = np.array([1.0, 2.0, 3.0]), np.array([[1.0, 1, 0], [0, 1, 1]]), np.array([4.0, -2.0])
    paths, mean = meet(np.random.default_rng(0).normal(0, spread, (8000, 3)), (0, 2, 4), (1, 3, -2), exports=True)
    covariance = np.diag(spread**2)
    gain = covariance @ spans.T @ np.linalg.inv(spans @ covariance @ spans.T)
    np.testing.assert_allclose(mean, gain @ kwh, atol=0.1)
    np.testing.assert_allclose(paths.var(0), np.diag(covariance - gain @ spans @ covariance), rtol=0.06)


def test_a_tolerance_truncates_the_total_without_piling_it_up():
    paths, _ = meet(np.random.default_rng(0).normal(10, 1, (4000, 1)), (0, 1, 11, 0.5))
    assert stats.kstest(paths[:, 0], stats.truncnorm(0.5, 1.5, 10).cdf).statistic < 0.08  # clipping gives 0.69


def test_a_tolerance_that_every_path_meets_changes_nothing():
    paths = gamma_paths(50, 6)
    np.testing.assert_array_equal(meet(paths, (0, 6, 12, 100))[0], paths)


@pytest.mark.parametrize("kwh", [0.5, 4, 40])
def test_zeros_stay_zeros(kwh):
    lamp = np.random.default_rng(0).normal(1, 0.01, (50, 8)) * [1, 1, 0, 0, 0, 0, 1, 1]
    paths, mean = meet(lamp, (0, 8, kwh), (0, 3, kwh / 2), (0, 5, kwh / 2, 0.01))
    np.testing.assert_allclose(mean, np.array([1, 1, 0, 0, 0, 0, 1, 1]) * kwh / 4, rtol=0.02)
    assert not paths[:, 2:6].any()


@pytest.mark.parametrize("times", [0.5, 3, 1000])
@pytest.mark.parametrize("nested", [False, True])
def test_a_total_that_no_path_reaches_scales_the_shape(times, nested):
    shape = np.tile(np.repeat([0.25, 0.5], 12), 7)
    paths = shape * np.exp(0.03 * np.random.default_rng(0).standard_t(3, (256, 168)))
    totals = [Total("week", 0, 168, 63 * times), Total("day", 24, 48, 9 * times)]
    met, mean = meet_totals(paths, shape, totals[: 1 + nested], exports=False)
    np.testing.assert_allclose(mean, shape * times, rtol=0.02)
    np.testing.assert_allclose(np.median(met, axis=0), shape * times, rtol=0.06)


def test_base_load_is_kept_while_the_rest_gives_way():
    paths, _ = meet(0.2 + gamma_paths(200, 24, shape=0.1), (0, 24, 5.0))
    assert paths.min() >= 0.2


def test_a_year_of_daily_totals_inside_an_annual_one():
    daily = [(96 * day, 96 * (day + 1), 100.0 + day, 0.5) for day in range(366)]
    annual = (0, 96 * 366, sum(total[2] for total in daily) + 150)
    paths, _ = meet(gamma_paths(10, 96 * 366), *daily, annual)
    np.testing.assert_allclose(paths.sum(1), annual[2], atol=1e-6, rtol=0)
    assert np.abs(paths.reshape(10, 366, 96).sum(2) - (100 + np.arange(366))).max() <= 0.5 + 1e-6


def test_only_the_totals_at_fault_are_named():
    with pytest.raises(InvalidInput, match=r"readings: t1, t3\."):
        meet(gamma_paths(5, 8), (0, 8, 20), (2, 6, 3), (0, 1, 1), (3, 5, 4))


def test_too_many_overlapping_totals_are_refused():
    with pytest.raises(TooLarge):
        meet(gamma_paths(5, 8), *[(0, 8, 1)] * (MOST_OVERLAPPING + 1))


@pytest.mark.parametrize("kwh", [-300, 100])
def test_a_total_beyond_all_paths_turns_no_night_to_export_and_no_noon_to_import(kwh):
    sunny = (np.arange(24) > 8) & (np.arange(24) < 17)
    paths = np.where(sunny, -2, 0.5) * np.random.default_rng(0).uniform(0.7, 1.3, (64, 24))
    rows = np.vstack(meet_totals(paths, paths.mean(0), [Total("", 0, 24, kwh)], exports=True))
    np.testing.assert_allclose(rows.sum(1), kwh)
    assert rows[:, ~sunny].min() >= 0 >= rows[:, sunny].max()
