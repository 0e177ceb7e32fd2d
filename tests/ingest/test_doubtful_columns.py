"""Columns that are neither stored nor dropped on a guess, and those that only look like them."""

import pytest

from tests.support.files import moments, read, refusal, table


def rows(header, *cells):
    lines = (f"a,2024-01-13 0{hour}:00,{each}" for hour, each in enumerate(cells))
    return table(f"id,timestamp,{header}", lines)


def wide(*names):
    lines = (f"2024-01-13 0{hour}:00" + f",{hour}.5" * len(names) for hour in range(2))
    return table(",".join(["time", *names]), lines)


@pytest.mark.parametrize("name", ["CL1 kWh", "CL2", "Dedicated circuit kWh"])
def test_controlled_load_may_be_in_the_usage(name):
    content = rows(f"Usage kWh,{name}", "8,0", "3,1")
    assert "may or may not be included in 'Usage kWh'" in refusal(content)
    assert read(content, registers=f"Usage kWh,{name}").values == [8, 4]
    assert read(content, registers="Usage kWh").values == [8, 3]


@pytest.mark.parametrize(("header", "load"), [("Total kWh,CL1 kWh", 1), ("Usage kWh,CL1 kWh", "0.0"), ("kwh,cl", 1)])
def test_controlled_load_that_changes_nothing(header, load):
    assert read(rows(header, f"8,{load}", f"3,{load}")).values == [8, 3]


@pytest.mark.parametrize(
    ("name", "electricity", "other"),
    [("Product", "Solar Saver", "Gas Fixed"), ("Fuel", "E", "G"), ("Sparte", "Strom", "Wärme")],
)
def test_rows_of_another_commodity_are_left_out(name, electricity, other):
    content = rows(f"kwh,{name}", f"8,{electricity}", f"3,{electricity}", f"50,{other}")
    assert (read(content).values, read(content, ignore_columns=name).values) == ([8, 3], [8, 3, 50])
    assert "not electricity" in refusal(f"{name}: {other}\n" + rows("kwh", 8, 3))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("Product", "Gas & Power"),
        ("Heating fuel", "Gas"),
        ("Site description", "Production"),
        ("Business unit", "MW"),
        ("Meter constant", "1000 imp/kWh"),
    ],
)
def test_labels_of_the_customer_or_the_device(name, cell):
    assert read(rows(f"value,{name}", f"8,{cell}", f"3,{cell}")).values == [8, 3]


def test_a_unit_that_may_be_of_something_else():
    content = rows("value,Size unit", "8,Wh", "3,Wh")
    assert "`unit_column` or `unit`" in refusal(content)
    assert (read(content, unit="kWh").values, read(content, unit_column="Size unit").values) == ([8, 3], [0.008, 0.003])


@pytest.mark.parametrize("name", ["AE kWh", "R (kWh)", "Lieferung kWh", "Netzabgabe kWh"])
def test_words_for_either_flow(name):
    content = rows(name, 8, 3)
    assert "may be export or consumption" in refusal(content)
    assert read(content, registers=name).values == read(content, registers=name, flow="export").values == [8, 3]


def test_other_columns_may_settle_the_flow():
    assert read(rows("Lieferung kWh,Einspeisung kWh", "8,1", "3,1"), flow="net").values == [7, 2]
    assert read(rows("AE_kWh", 8, 3).replace("id,", "CUPS,")).values == [8, 3]
    assert read(content := rows("Bezug kWh,Lieferung kWh", "8,1", "3,1")).values == [8, 3]
    assert "'Lieferung kWh' may be export" in refusal(content, flow="net")


@pytest.mark.parametrize("name", ["Max", "Water Lane 3", "Costa Coffee", "Service"])
def test_a_column_that_may_be_a_meter_is_not_dropped_unasked(name):
    content = wide("Flat 1", "Flat 2", name)
    assert f"{name!r} may be a meter" in refusal(content)
    assert list(read(content, meter_columns=name).users) == ["Flat 1", "Flat 2", name]
    ignoring = read(content, ignore_columns=name)
    assert (list(ignoring.users), ignoring.found.ignored_columns) == (["Flat 1", "Flat 2"], [name])


def test_other_quantities_beside_meters():
    others = ["Temperature", "Room temp", "Spot price", "Gas", "Water (m3)", "Flat 1 cost", "Voltage L1", "Max demand"]
    assert list(read(wide("Flat 1", "Factory", *others)).users) == ["Flat 1", "Factory"]


def test_meters_named_like_ids_or_flows():
    assert list(read(wide("House", "Load"), meter_columns="House,Load").users) == ["House", "Load"]
    assert "Leave it out" in refusal(rows("kwh", 8, 3), meter_columns="kwh")


@pytest.mark.parametrize(("name", "form"), [("datetime", "%FT%TZ"), ("time (UTC)", "%F %R")])
def test_whole_days_of_utc_are_not_taken_for_ends(name, form):
    lines = [f"a,{hour:{form}},1" for hour in moments("2024-01-13", 24, timezone="UTC")]
    assert read(table(f"id,{name},kwh", lines)).first == "2024-01-13T01:00+01:00"
