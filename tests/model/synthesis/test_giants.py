import numpy as np
import pytest

from app.model.synthesis.drivers import DRIVERS
from app.model.synthesis.giants import averaged, count_giants
from app.model.synthesis.habits import Habits

HOME = Habits.of(np.random.default_rng(0).uniform(0, 2, (20, 24)), np.zeros((20, DRIVERS)))


@pytest.mark.parametrize(
    ("shops", "homes", "giants"), [(0, 50, 0), (1, 50, 6), (9, 50, 9), (1, 500, 0), (3, 22, 0), (3, 23, 6)]
)
def test_giants_are_never_very_few_and_always_leave_a_circle(shops, homes, giants):
    assert count_giants([HOME._replace(scale=30)] * shops + [HOME] * homes) == giants


def test_no_new_giant_is_mostly_one_customer():
    sizes = [1000, 300, 20, 10, 2, 1]
    marked = [HOME._replace(scale=size, profile=mark) for size, mark in zip(sizes, np.eye(24), strict=False)]
    new = averaged(marked, 600, 0)
    assert np.max([own.profile for own in new]) < 0.5
    assert np.mean([own.scale for own in new]) == pytest.approx(np.mean(sizes), rel=0.01)
