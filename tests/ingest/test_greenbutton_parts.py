"""Green Button readings that are split both by phase and by time of use."""

import pytest

from tests.ingest.test_market_formats import channel, feed, point
from tests.support.files import read, refusal

A, B = 128, 64


def parts(*given):
    """Each is a phase, a time of use, and hourly kWh. An hour of None has no reading."""
    entries = [point(1)]
    for number, (phase, tou, kwh) in enumerate(given):
        *heads, block = channel(number, ["?" if each is None else 1000 * each for each in kwh], phase=phase, tou=tou)
        readings = block.split("<IntervalReading>")
        entries += [*heads, "<IntervalReading>".join(each for each in readings if "?" not in each)]
        if kwh[-1] is None:
            entries[-1] += readings[-1].partition("</IntervalReading>")[2]
    return feed(*entries)


@pytest.mark.parametrize("idle", [0, None])
def test_a_phase_by_time_of_use_adds_to_the_other(idle):
    a, b = [(A, 1, [1, idle]), (A, 2, [idle, 2])], [(B, 1, [10, idle]), (B, 2, [idle, 20])]
    for given in ([(A, 0, [1, 2]), *b], [*a, *b], [*a, (B, 1, [10, 20])]):
        got = read(parts(*given))
        assert (got.values, got.found.left_out) == ([11, 22], [])


def test_times_of_use_are_left_out_where_their_phase_or_their_totals_are_given():
    a, b = [(A, 1, [1, 0]), (A, 2, [0, 2])], [(B, 1, [10, 0]), (B, 2, [0, 20])]
    assert read(parts((A, 0, [3, 4]), *a, *b)).values == [13, 24]
    assert read(parts((0, 1, [12, 0]), (0, 2, [0, 23]), *a, *b)).values == [12, 23]
    assert read(parts((0, 0, [12, 23]), (0, 1, [12, 0]), *a, *b)).values == [12, 23]


def test_times_of_use_that_outlast_their_phase_do_not_leave_the_other_alone():
    got = read(parts((A, 0, [1] * 48), (B, 0, [5] * 24), (B, 1, [2] * 48), (B, 2, [3] * 48)))
    assert (got.values, got.found.missing) == ([6] * 24, 24)


def test_a_time_of_use_by_phase_beside_a_whole_one_is_refused():
    content = parts((0, 1, [11, 0]), (A, 2, [0, 2]), (B, 2, [0, 20]))
    assert "`registers`" in refusal(content)
    assert read(content, registers="MeterReading 1,MeterReading 2,MeterReading 3").values == [11, 22]
