import numpy as np
import pytest

from app.model import strangers

KINDS = "with_panels with_new_panels with_timer with_heating with_charger changed vacant steady coarse"


@pytest.mark.parametrize("kind", KINDS.split())
def test_any_meter_can_be_made_a_stranger_and_keeps_its_gaps(kind):
    random = np.random.default_rng(0)
    for days, slots, reading in (1, 24, 0), (40, 96, -2), (9, 48, 300):
        kwh = np.full((days, slots), reading, np.float32)
        kwh[:, :5] = np.nan
        made = strangers.stranger_from(kwh, getattr(strangers, kind), random)
        np.testing.assert_array_equal(np.isfinite(made), np.isfinite(kwh))
        assert np.nanmax(np.abs(made)) < 100
