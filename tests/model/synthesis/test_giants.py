import numpy as np
import pytest

from app.model.synthesis.drivers import DRIVERS
from app.model.synthesis.giants import averaged, count_giants
from app.model.synthesis.habits import Habits

DAYS, KWH = np.zeros((20, DRIVERS)), np.random.default_rng(0).uniform(0, 2, (20, 24))
HOME = Habits.of(KWH, DAYS)


@pytest.mark.parametrize(
    ("shops", "homes", "giants"), [(0, 50, 0), (1, 50, 6), (9, 50, 9), (1, 500, 0), (3, 22, 0), (3, 23, 6)]
)
def test_giants_are_never_very_few_and_always_leave_a_circle(shops, homes, giants):
    assert count_giants([HOME._replace(scale=30)] * shops + [HOME] * homes) == giants


def test_no_new_giant_is_mostly_one_customer():
    sizes = [1000, 300, 20, 10, 2, 1]
    marked = [HOME._replace(scale=size, profile=mark) for size, mark in zip(sizes, np.eye(24), strict=False)]
    new = averaged(marked, DAYS, 600, 100, 0)
    assert np.max([own.profile for own in new]) < 0.5


@pytest.mark.parametrize("copies", [0.2, 1, 2.5])
@pytest.mark.parametrize("largest", [400, -400])
def test_new_giants_use_or_export_the_energy_of_the_real_ones(largest, copies):
    giants = [Habits.of(kwh, DAYS) for kwh in (largest * KWH, 3 * KWH - 4, *[KWH] * 4)]
    new = averaged(giants, DAYS, 4, copies, 0)
    real, made = (sum(own.routine.typical_mean(DAYS) * own.scale for own in fleet) for fleet in (giants, new))
    assert made == pytest.approx(copies * real, rel=0.01)
    assert (min(own.spectrum.knots[0] for own in new) < -0.1) == (largest < 0)
