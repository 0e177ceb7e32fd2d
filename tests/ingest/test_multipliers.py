"""Meter constants and transformer ratios, which a table's values may or may not include."""

import pytest

from tests.support.files import read, refusal, table


def with_column(name, first, second=None, above=""):
    rows = [f"a;2024-01-13 00:00;0,3;{first}", f"a;2024-01-13 00:30;0,07;{first if second is None else second}"]
    return above + table(f"id;timestamp;kwh;{name}", rows)


@pytest.mark.parametrize(
    ("name", "cell", "factor"),
    [
        ("Multiplier", "40", 40),
        ("CT Ratio", "200/5", 40),
        ("CT_RATIO (A)", "200:5", 40),
        ("Wandlerfaktor", "40,0", 40),
        ("Constant", "x40", 40),
        ("powerOfTenMultiplier", "1", 10),
    ],
)
def test_a_multiplier_is_refused_until_the_option_says_what_to_do(name, cell, factor):
    content = with_column(name, cell)
    assert f"Row 2: {cell!r} in {name!r} may or may not be included" in refusal(content)
    assert read(content, multipliers="ignore").values == [0.3, 0.07]
    assert read(content, multipliers="apply").values == [3 * factor / 10, 7 * factor / 100]


@pytest.mark.parametrize("cell", ["1", "1.000", "1,0", "5/5", "", "0", "N/A"])
def test_a_multiplier_that_changes_nothing(cell):
    assert read(with_column("Multiplier", cell, above=f"Meter constant;{cell}\n")).values == [0.3, 0.07]


@pytest.mark.parametrize("name", ["Power factor", "Loss factor", "Price multiplier"])
def test_other_factors_are_ignored(name):
    assert read(with_column(name, "0,9")).values == [0.3, 0.07]


def test_each_row_has_its_own():
    content = with_column("Multiplier", 1, 10)
    assert "Row 3" in refusal(content)
    assert read(content, multipliers="apply").values == [0.3, 0.7]


@pytest.mark.parametrize("above", ["Multiplier: 10\n", "Meter;7;CT ratio;50/5\n"])
def test_a_multiplier_above_the_table(above):
    content = with_column("Multiplier", 1, above=above)
    assert "above the table" in refusal(content)
    assert read(content, multipliers="apply").values == [3, 0.7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_column("Multiplier", 40, ""), "Row 3"),
        (with_column("Multiplier", "2.000"), "`decimal`"),
        (with_column("Multiplier;CT ratio", "40;40"), "Keep only one"),
        (with_column("Town", "Vigo"), "finds none"),
        ("Multiplier,40,1\ntime,m1,m2\n2024-01-13 00:00,1,1\n2024-01-13 00:30,2,2\n", "one of several"),
    ],
)
def test_what_cannot_be_applied(content, cause):
    assert cause in refusal(content, multipliers="apply")


def test_a_meter_may_be_called_constant():
    assert list(read("time,Constant,Sine\n2024-01-13 00:00,3,1\n2024-01-13 00:30,3,2\n").users) == ["Constant", "Sine"]
