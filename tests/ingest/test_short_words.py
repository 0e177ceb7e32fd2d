"""Short words and unknown columns that say what the values are, and names that only look like them."""

import pytest

from tests.support.files import read, refusal, table


def rows(header, more=""):
    return table(f"id,timestamp,{header}", [f"a,2024-01-13 00:00,8{more}", f"a,2024-01-13 00:30,3{more}"])


@pytest.mark.parametrize("name", ["Gen kWh", "exp_kwh", "Prod kWh", "Sold kWh", "Return kWh", "Yield kWh", "kWhOut"])
def test_short_words_for_export(name):
    assert "no consumption to store" in refusal(rows(name))
    assert read(rows(name), flow="export").values == read(rows(name), registers=name).values == [8, 3]


@pytest.mark.parametrize(
    "name", ["Heat kWh", "Wärme kWh", "Predicted kWh", "Usage (L)", "Usage (A)", "kWh/m2", "kWh/day", "maxdemandkw"]
)
def test_what_may_be_no_electricity_must_be_named(name):
    assert "with `value_column`" in refusal(rows(name))
    assert read(rows(name), value_column=name).found.readings == 2


@pytest.mark.parametrize(
    "name", ["General kWh", "Gen usage kWh", "Heat pump kWh", "Electric heat kWh", "Return fan kWh", "kWh/hh"]
)
def test_consumption_that_only_looks_like_them(name):
    assert read(rows(name)).values == [8, 3]


def test_meters_may_be_called_anything():
    names = ["Gen", "Heat", "Yield", "Usage (A)", "Target"]
    content = table(",".join(["time", *names]), [f"2024-01-13 00:{minute}0,1,1,1,1,1" for minute in "03"])
    assert list(read(content).users) == names


def test_short_words_beside_other_columns():
    assert read(rows("Imp kWh,Exp kWh", ",1"), flow="net").values == [7, 2]
    assert "Both 'Solar kWh' and" in refusal(rows("Import kWh,Solar kWh,Exp kWh", ",2,1"), flow="net")
    assert read(rows("kWh/day,kWh/night", ",1")).values == [9, 4]
    assert "`user_id`" in refusal("time,Imp kWh,Exp kWh\n2024-01-13 00:00,1,1\n2024-01-13 00:30,2,2\n")


@pytest.mark.parametrize("other", ["CL kWh", "Controlled kWh"])
def test_gen_beside_a_circuit_may_be_the_general_supply(other):
    content = rows(f"Gen kWh,{other}", ",1")
    assert "`registers`" in refusal(content)
    assert read(content, registers=f"Gen kWh,{other}").values == [9, 4]


@pytest.mark.parametrize(
    ("content", "registers"),
    [
        (rows("kwh,channel", ",EXP"), "EXP"),
        (rows("Net export kWh"), "Net export kWh"),
        (rows("kwh,CON/GEN", ",Generation"), None),
        (rows("kwh,NMI Suffix", ",B1"), None),
        ("Solar generation\n" + rows("kwh"), None),
    ],
)
def test_export_by_a_label_or_a_title(content, registers):
    assert "`registers`" in refusal(content)
    assert read(content, flow="export", registers=registers).values == [8, 3]


@pytest.mark.parametrize(
    "content",
    [
        rows("kwh,Department", ",Production"),
        rows("kwh,Building", ",B1"),
        rows("value,Region", ",MW"),
        rows("Consumption kWh (A)"),
        rows("kwh,type", ",Low voltage"),
        rows("Usage,Contract power,Power unit", ",5,kW"),
        "Solar generation,Yes\n" + rows("kwh"),
        "Solar generation\n" + rows("Consumption kWh"),
        rows("value") + "All values are in kWh\n",
    ],
)
def test_labels_that_say_nothing_of_the_readings(content):
    assert read(content).values == [8, 3]


def test_other_quantities_in_a_long_table_are_left_out():
    assert read(rows("value,metric", ",Energy") + "a,2024-01-13 01:00,230,Voltage\n").values == [8, 3]


def test_a_unit_under_any_header_or_under_the_table():
    assert read(rows("value,Maßeinheit", ",Wh")).values == [0.008, 0.003]
    assert "`unit`" in refusal(rows("value") + "All values in Wh\n")


def test_kwh_per_hour_is_power():
    assert read(rows("kWh/h")).values == [4, 1.5]


def test_nines_that_stand_for_a_missing_reading():
    assert "Row 4: '-9999" in refusal(rows("kwh") + "a,2024-01-13 01:00,-9999\n")
    assert read(rows("Wh") + "a,2024-01-13 01:00,-999\na,2024-01-13 01:30,-850\n").values[2] == -0.999
