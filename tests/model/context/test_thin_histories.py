import numpy as np
import pytest
from scipy.stats import spearmanr

from app.model.context.borrowing import borrow_for_thin_slots
from tests.support.histories import HOME, STREET_LIGHT, alone, days_of

HOURS, DAYS = np.arange(24), np.arange(100)[:, None]


@pytest.mark.parametrize(
    "kept",
    [HOURS % 2 == 0, (HOURS < 9) | (HOURS > 13), (HOURS < 9) | (HOURS > 13) | (DAYS == 20), DAYS == 59],
    ids=["every other hour", "never at midday", "once at midday", "one day"],
)
def test_intervals_hold_where_the_history_hardly_shows_a_slot(model, histories, mixed_fleet, kept):
    covered, energies = [], []
    for kwh in mixed_fleet.readings(complete=True).kwh[np.isin(mixed_fleet.kinds, ["home", "heating"])]:
        own = alone(model, histories, np.where(kept, kwh, np.float32(np.nan)))
        fill, lost = model.fill(own, days_of(0, *range(60, 70)), [0.05, 0.95], 0), np.isnan(own.kwh[0, 60:70])
        real, (low, high) = kwh[60:70][lost], fill.quantiles[:, lost]
        covered.append(np.mean((low <= real) & (real <= high)))
        energies.append(fill.mean[lost].sum() / real.sum())
    assert np.mean(covered) > 0.78
    assert np.median(energies) == pytest.approx(1, abs=0.25)


def test_a_paths_error_lasts_from_week_to_week_only_in_hours_that_were_never_read(model, histories):
    def correlation(missing_on):
        kwh = histories.kwh[HOME].copy()
        kwh[missing_on, 8:16] = np.nan
        paths = model.sample(alone(model, histories, kwh), days_of(0, 20, 80), 1000, 0)
        return spearmanr(*paths[..., 8:16].sum(2).T).statistic

    assert correlation(slice(None)) > 0.3
    assert abs(correlation([20, 80])) < 0.12


def test_repeats_of_a_short_history_neither_blur_a_timer_nor_make_a_fault_usual(model, histories, mixed_fleet):
    truth = mixed_fleet.readings(complete=True).kwh

    def fill(kwh, days):
        kwh = np.where((60 - days <= DAYS) & (DAYS <= 60), kwh, np.float32(np.nan))
        kwh[60, 2:] = np.nan
        return model.fill(alone(model, histories, kwh), days_of(0, 60), [], 0).mean[0, 2:]

    light = truth[STREET_LIGHT]
    assert np.abs(fill(light, 4) - light[60, 2:]).max() < 0.15 * light[60].max()
    spoiled = truth[HOME].copy()
    spoiled[59, 9] = 9999
    assert fill(spoiled, 1).sum() < 3 * truth[HOME, 60].sum()


def test_a_thin_slot_keeps_its_own_readings_and_borrows_from_each_days_nearest():
    whole = np.arange(48 * 9, dtype=np.float32).reshape(1, 48, 9)
    like = whole.copy()
    assert not borrow_for_thin_slots(like, np.isfinite(like), slice(1, -1))

    like[0, :, 2] = like[0, :-1, 6] = np.nan
    assert borrow_for_thin_slots(like, np.isfinite(like), slice(1, -1))
    from_how_far = (like - whole)[0]
    assert from_how_far[:, 2].tolist() == 24 * [-1, 1]
    np.testing.assert_array_equal(from_how_far[:, 6], 6 * [-1, 1] + 35 * [np.nan] + [0])
    assert not np.delete(from_how_far, [2, 6], 1).any()
