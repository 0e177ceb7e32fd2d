import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.errors import InvalidInput
from app.model.population import Layout, invent, require_enough


@pytest.fixture(scope="module")
def traits():
    """Sizes that differ 300-fold, a trait that follows size, 20 that mark a minority, and 60 personal quirks."""
    random = np.random.default_rng(0)
    size, minority = np.geomspace(1, 300, 60), random.permutation(60) < 20
    marks = minority[:, None] + random.normal(0, 0.02, (60, 20))
    return np.column_stack([size, np.log(size) + random.normal(0, 0.2, 60), marks, random.normal(0, 1, (60, 60))])


@pytest.mark.parametrize("count", [30, 60, 500])
def test_sizes_kinds_and_their_relations_are_kept(traits, count):
    new = invent(traits, 0, count, 0)
    assert new.shape == (count, 82)
    assert ((traits.min(0) < new) & (new < traits.max(0))).all()
    assert new[:, 0].mean() == pytest.approx(traits[:, 0].mean(), rel=0.1)
    assert np.corrcoef(np.log(new[:, 0]), new[:, 1])[0, 1] > 0.9
    assert (new[:, 2:22].mean(1) > 0.8).mean() == pytest.approx(1 / 3, abs=0.1)


def test_no_household_is_one_customer_in_disguise(traits):
    quirks = traits[:, 22:]
    between_real = np.sort(cdist(quirks, quirks))[:, 1]
    assert cdist(invent(traits, 0, 2000, 0)[:, 22:], quirks).min() > 0.6 * np.median(between_real)


@pytest.mark.parametrize(("link", "kept"), [(0, 0), (1, 0.4)])
def test_timing_is_partly_kept_only_where_it_goes_with_other_traits(link, kept):
    random = np.random.default_rng(0)
    size, evening = random.normal(size=(2, 110, 1))
    evening += 3 * link * size
    hours = np.isin(np.arange(24), [7, 19]) * evening + random.normal(0, 0.2, (110, 24))
    traits = np.hstack([size, 0.1 * size + random.normal(0, link * 0.05 + 10 * (1 - link), (110, 30)), hours])
    new = invent(traits, 0, 360, 0, Layout([np.arange(31)], [np.arange(31, 55)]))
    assert np.corrcoef(new[:, 31 + 7], new[:, 31 + 19])[0, 1] == pytest.approx(kept, abs=0.15)
    np.testing.assert_allclose(new[:, 31:].std(0), hours.std(0), rtol=0.3)


def test_identical_customers_can_be_blended_but_too_few_cannot():
    assert (invent(np.ones((45, 3)), 0, 4, 0) == 1).all()
    with pytest.raises(InvalidInput, match="at least 20 real customers"):
        require_enough(19)


def test_the_largest_customer_is_shared_among_several_households():
    sizes = np.append(np.random.default_rng(0).uniform(1, 2, 99), 60)
    new = invent(sizes[:, None], 0, 100, 0)
    assert new.mean() == pytest.approx(sizes.mean(), rel=0.05)
    assert new.max() < 10


def test_a_small_kind_is_not_blended_with_a_varied_majority():
    random = np.random.default_rng(0)
    minority = np.arange(300) < 30
    traits = 20 * minority[:, None] + random.normal(size=(300, 1)) + random.normal(size=(300, 20))
    marks = invent(traits, 0, 300, 0) > 10
    assert (marks.all(1) == marks.any(1)).all()
    assert marks.mean() == pytest.approx(0.1)


def test_a_large_fleet_keeps_a_curved_link_between_traits():
    random = np.random.default_rng(0)
    along = random.normal(size=(600, 1))
    traits = np.hstack([np.tile(np.abs(along), 4), np.tile(along, 36)]) + random.normal(0, 0.1, (600, 40))
    new = invent(traits, 4, 600, 0, Layout([np.arange(16)], [np.arange(16, 40)]))
    assert np.corrcoef(new[:, 0], np.abs(new[:, 4]))[0, 1] > 0.8


def test_the_chance_gaps_between_similar_customers_do_not_show():
    sizes = np.sort(np.random.default_rng(0).lognormal(0, 0.5, (39, 1)), 0)
    layout = Layout([np.arange(1)], unbounded=[np.arange(1)])
    moved = sizes.copy()
    moved[20:30] += 0.95 * (moved[20:30].mean() - moved[20:30])
    new, after = (np.sort(invent(own, 0, 39, 0, layout), 0) for own in (sizes, moved))
    np.testing.assert_allclose(after, new, rtol=0.01)
