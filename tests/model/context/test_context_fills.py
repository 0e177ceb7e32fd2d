from dataclasses import replace

import numpy as np
import pytest

from app.days import Calendar
from app.evaluation.backtest import Backtest
from app.evaluation.gaps import draw_gaps
from app.evaluation.histories import histories_of
from app.model.context.recipe import ContextModel, ContextSettings
from app.model.interface import Dates, Figures, Readings, Wanted
from app.simulator import simulate
from tests.support.histories import HEATING, HOME, SHOP, SOLAR, STREET_LIGHT, alone, days_of, without

LEVELS = [0.05, 0.5, 0.95]


def padded(histories, before, after):
    def pad(values, axis, fill):
        widths = [(before, after) if place == axis else (0, 0) for place in range(values.ndim)]
        return np.pad(values, widths, constant_values=fill)

    old = histories.dates
    dates = Dates(old.first - before, pad(old.holiday, 0, 0), pad(old.celsius, 0, np.nan), pad(old.labels, 0, 0))
    return replace(histories, dates=dates, kwh=pad(histories.kwh, 1, np.nan), counted=pad(histories.counted, 1, np.nan))


def test_it_beats_the_like_day_ensemble_with_intervals_that_hold(backtest, model):
    table = backtest.table(model)
    assert table["model"]["crps"] < 0.9 * table["like_days"]["crps"]
    assert 0.86 < table["model"]["coverage_90"] < 0.96
    assert abs(table["model"]["energy_bias"]) < 0.06


@pytest.mark.parametrize(("users", "days", "minutes"), [(1, 60, 60), (6, 20, 15)])
def test_a_tiny_fleet_trains_and_does_not_lose_to_the_rule(users, days, minutes):
    readings = simulate(users, days, calendar=Calendar("UTC", minutes)).readings()
    keys = np.arange(users, dtype=np.uint64)
    backtest = Backtest(readings, keys, draw_gaps(readings, keys).kinds)
    model, _ = ContextModel.train(backtest.visible, ContextSettings(), 0, lambda done: None)
    table = backtest.table(model)
    assert table["model"]["crps"] < 1.05 * table["like_days"]["crps"]


def test_training_repeats_and_survives_saving():
    readings, wanted = simulate(5, 30).readings(), days_of(HOME, 0, 29)
    first, second = (ContextModel.train(readings, ContextSettings(steps=4), 7, lambda done: None)[0] for _ in range(2))
    answers = []
    for model in first, ContextModel.load(*second.save()):
        histories = histories_of(readings, np.arange(5, dtype=np.uint64), model)
        answers.append([model.sample(histories, wanted, 3, 0), *model.score(histories, wanted, 0)])
    np.testing.assert_equal(*answers)


@pytest.mark.parametrize("user", [HOME, SOLAR, SHOP])
def test_answers_depend_on_neither_the_batch_nor_the_padding(model, histories, user):
    everyone = Wanted(*np.nonzero(np.ones((8, 100)) * (np.arange(100) % 9 == 4)))
    histories = without(without(histories, user, 13), user, 22, slice(5, 9))
    own = {name: getattr(histories, name)[[user]] for name in ("kwh", "keys", "traits", "counted")}
    single = padded(replace(histories, **own), 400, 3)

    def answers(histories, wanted):
        fill, scores = model.fill(histories, wanted, LEVELS, 0), model.score(histories, wanted, 0)
        return np.stack([fill.mean, *fill.quantiles, *model.sample(histories, wanted, 4, 0)], 1), np.stack(scores, 1)

    together = answers(histories, everyone)
    for days in [13], [22, 49, 94]:
        rows = (everyone.user == user) & np.isin(everyone.day, days)
        for apart, expected in zip(answers(single, days_of(0, *np.add(days, 400))), together, strict=True):
            np.testing.assert_allclose(apart, expected[rows], rtol=0, atol=1e-5)


def test_traits_depend_on_neither_the_batch_nor_the_padding(model, histories):
    wider = padded(histories, 50, 500)
    np.testing.assert_allclose(model.embed(Readings(wider.kwh[2:3], wider.dates)), histories.traits[2:3], atol=1e-6)


def test_figures_add_up_over_users_and_days(model, histories):
    parts = [slice(0, 7), slice(7, None)]
    added = sum(model.figures(Readings(histories.kwh[part], histories.dates), histories.traits[part]) for part in parts)
    np.testing.assert_array_equal(added, histories.figures.values)
    wider = padded(histories, 2, 0)
    np.testing.assert_array_equal(model.figures(wider, histories.traits)[2:], added)


def test_each_kind_of_meter_keeps_its_character(model, histories):
    def fill(user):
        return model.fill(without(histories, user, 80), days_of(user, 80), [1e-6, *LEVELS, 1 - 1e-6], 0)

    light, solar, home = fill(STREET_LIGHT), fill(SOLAR), fill(HOME)
    assert (light.quantiles[:3, 0, 10:16] == 0).all()
    assert light.quantiles[2, 0, 2] == pytest.approx(np.nanmedian(histories.kwh[STREET_LIGHT, :, 2]), rel=0.05)
    assert solar.quantiles[1, 0, 13] < 0
    assert (home.quantiles >= 0).all()
    assert (np.diff(home.quantiles, axis=0) >= 0).all()
    assert np.isfinite(home.quantiles).all()


def test_panels_export_by_day_alone_unless_the_meter_shows_otherwise(model, histories):
    def lowest(kwh):
        return model.fill(alone(model, histories, kwh), days_of(0, 80), [1e-6], 0).quantiles[0, 0]

    kwh = without(histories, SOLAR, 80).kwh[SOLAR]
    assert lowest(kwh)[13] < 0
    assert (lowest(kwh)[:3] == 0).all()
    assert lowest(np.roll(kwh, 12, 1))[1] < 0
    kwh[:, :6] = np.nan
    assert lowest(kwh)[2] < 0


@pytest.mark.parametrize("absurd", [1e9, -1e9])
@pytest.mark.parametrize("day", [49, 50])
def test_an_absurd_reading_counts_as_missing(model, histories, absurd, day):
    clean = without(without(histories, HOME, 50, slice(10, 14)), HOME, day, 9).kwh[HOME]
    spoiled = clean.copy()
    spoiled[day, 9] = absurd
    fills = [model.fill(alone(model, histories, kwh), days_of(0, 50), [0.001, 0.95], 0) for kwh in (clean, spoiled)]
    np.testing.assert_allclose(fills[1].mean, fills[0].mean, rtol=0.02)
    np.testing.assert_allclose(fills[1].quantiles, fills[0].quantiles, rtol=0.02)


@pytest.mark.parametrize(
    ("spoiled", "value"),
    [((49, slice(1, None)), 9999), ((slice(42, 50), 9), 9999), (slice(47, 50), 3)],
    ids=["a marker all day", "a marker on eight days", "a stuck meter"],
)
def test_a_repeated_fault_counts_as_missing(model, histories, spoiled, value):
    fills = []
    for marker in np.nan, value:
        kwh = without(histories, HOME, 50).kwh[HOME]
        kwh[spoiled] = marker
        fills.append(model.fill(alone(model, histories, kwh), days_of(0, 50), [], 0).mean.sum())
    assert fills[1] == pytest.approx(fills[0], rel=0.2)


def test_an_absurd_reading_does_not_spoil_training():
    clean = simulate(6, 40).readings(complete=True)
    clean.kwh[0, 20, 9] = np.nan
    spoiled = Readings(np.nan_to_num(clean.kwh, nan=1e12), clean.dates)
    means = []
    for readings in clean, spoiled:
        model, _ = ContextModel.train(readings, ContextSettings(steps=10), 0, lambda done: None)
        histories = without(histories_of(readings, np.arange(6, dtype=np.uint64), model), 0, 21)
        means.append(model.fill(histories, days_of(0, 21), [], 0).mean)
    np.testing.assert_allclose(*means, rtol=0.02)


def test_a_new_user_is_filled_from_three_days_or_none(model, histories):
    kwh = np.full_like(histories.kwh[HOME], np.nan)
    unknown = model.fill(alone(model, histories, kwh), days_of(0, 60), LEVELS, 0)
    assert (unknown.quantiles[2] > 2 * unknown.quantiles[0]).all()
    kwh[50:53] = 20 * histories.kwh[HOME, 50:53]
    known = model.fill(alone(model, histories, kwh), days_of(0, 60), LEVELS, 0)
    assert known.mean.mean() == pytest.approx(np.nanmean(kwh), rel=0.4)


def test_stale_traits_do_not_hold_back_a_user_who_has_grown(model, histories):
    grown = replace(histories, kwh=30 * without(histories, HOME, 50).kwh)
    fill = model.fill(grown, days_of(HOME, 50), LEVELS, 0)
    assert fill.mean.mean() == pytest.approx(np.nanmean(grown.kwh[HOME, 40:60]), rel=0.35)


def test_it_forecasts_years_ahead_without_figures_or_temperature(model, histories):
    figures = Figures(histories.figures.days[:0], histories.figures.values[:0])
    fill = model.fill(replace(padded(histories, 0, 1500), figures=figures), days_of(SHOP, 1500, 1599), LEVELS, 0)
    assert 0.2 < fill.mean.mean() / np.nanmean(histories.kwh[SHOP]) < 2


@pytest.mark.parametrize("change", ["holiday", "labels", "celsius", "figures", "embedding"])
def test_the_fill_answers_to_each_input(model, histories, change):
    histories, wanted = without(histories, HEATING, 52), days_of(HEATING, 52)
    today, dates, traits = np.arange(100) == 52, histories.dates, histories.traits.copy()
    model.embedding(traits)[:] = model.embedding(traits)[:, ::-1]
    changes = {
        "holiday": {"dates": replace(dates, holiday=dates.holiday ^ today)},
        "labels": {"dates": replace(dates, labels=dates.labels ^ today[:, None])},
        "celsius": {"dates": replace(dates, celsius=dates.celsius - 10 * today[:, None])},
        "figures": {"figures": Figures(*(part[~today] for part in histories.figures))},
        "embedding": {"traits": traits},
    }
    before, after = (model.fill(own, wanted, [], 0).mean for own in (histories, replace(histories, **changes[change])))
    assert np.abs(after - before).max() > 1e-3


def test_a_users_own_share_leaves_the_figures_under_the_traits_that_it_went_in_with(model, histories):
    own = {name: getattr(histories, name)[:1] for name in ("kwh", "keys", "counted")}
    then, now = histories.traits[:1], model.embed(Readings(3 * histories.kwh[:1], histories.dates))
    rest = model.figures(Readings(histories.kwh[1:], histories.dates), histories.traits[1:])
    inside = replace(histories, traits=now, counted_as=then, **own)
    outside = replace(inside, figures=histories.figures._replace(values=rest), counted=inside.counted * np.nan)
    np.testing.assert_allclose(*(model.fill(view, days_of(0, 50), [], 0).mean for view in (inside, outside)), atol=1e-5)
