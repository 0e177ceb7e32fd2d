"""Numbers, units, repeats, registers and ids."""

from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.files import load, long_table, moments, read, refusal, table

DAY = moments("2024-01-13", 48, 30)


def series(values, header="user_id,timestamp,kwh", separator=","):
    rows = [separator.join(["a", f"{stamp:%F %R}", str(value)]) for stamp, value in zip(DAY, values, strict=False)]
    return table(header.replace(",", separator), rows)


@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=8))
def test_kwh_are_kept_bit_for_bit(values):
    assert list(map(float.hex, read(series(values), cumulative=False).values)) == list(map(float.hex, values))


@pytest.mark.parametrize(
    ("header", "kwh"),
    [
        *[("Energy (Wh)", 0.5), ("consumption_wh", 0.5), ("MWh", 500_000), ("KWH", 500), ("usageKWh", 500)],
        *[
            ("Average kW", 250),
            ("Power [W]", 0.25),
            ("demand_kw", 250),
            ("Usage (kilowatt-hours)", 500),
            ("watts", 0.25),
        ],
    ],
)
def test_a_unit_in_the_header(header, kwh):
    assert read(series([500, 500], f"id,timestamp,{header}")).values == [kwh, kwh]


@pytest.mark.parametrize("name", ["kWh x 1000", "Energy (0.1 kWh)", "Wh*10", "Energy ('000 kWh)"])
def test_a_unit_with_a_factor_is_refused_until_the_unit_is_set(name):
    assert "gives its unit a factor" in refusal(series([2, 1], f"id,timestamp,{name}"))
    assert "gives its unit a factor" in refusal(f"Values: {name}\n" + series([2, 1], "id,timestamp,value"))
    assert read(series([2, 1], f"id,timestamp,{name}"), unit="MWh").values == [2000, 1000]


@pytest.mark.parametrize("name", ["Usage (gal)", "usage_hcf", "Consumption (EUR)", "Outflow kWh", "Rücklieferung kWh"])
def test_water_money_and_export_are_not_read_beside_the_energy(name):
    assert read(series(["0.5,7", "0.3,9"], f"id,timestamp,Billed kWh,{name}")).values == [0.5, 0.3]
    assert refusal(series([7, 9], f"id,timestamp,{name}"))


def test_a_unit_in_each_row():
    assert read(series(["500,Wh", "2,kW", "3,kWh", "500,W"], "id,timestamp,value,unit")).values == [0.5, 1, 3, 0.25]


@pytest.mark.parametrize("above", ["Unit: Wh\n", "UOM,Wh\n\n", "Readings in Wh\n"])
def test_a_unit_above_the_header(above):
    assert read(above + series([500, 300], "id,timestamp,value")).values == [0.5, 0.3]


def test_a_unit_under_the_header():
    assert read(series([500, 300], "id,timestamp,value\n,,[Wh]")).values == [0.5, 0.3]


def test_an_unnamed_unit_is_kwh_only_where_that_is_believable():
    assert "names no unit" in read(series([0.5, 0.3], "id,timestamp,value")).found.notes[0]
    assert "`unit`" in refusal(series([500, 300], "id,timestamp,value"))
    assert "`unit`" in refusal(series([0.5, 0.3], "id,timestamp,power"))
    assert read(series([500, 300], "id,timestamp,value"), unit="W").values == [0.25, 0.15]


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["0,5", "1.234,5", "1.234"], ";", [0.5, 1234.5, 1234]),
        (["1,234", "2,5"], "\t", [1.234, 2.5]),
        (["1,234", "2,345"], ";", [1.234, 2.345]),
        (['"1,234.5"', '"1,234"', "0.5"], ",", [1234.5, 1234, 0.5]),
        (["1\u00a0234,5", "−0,5"], ";", [1234.5, -0.5]),
        (["1'234.5", " .5 ", "1E-3"], ";", [1234.5, 0.5, 0.001]),
    ],
)
def test_decimal_marks_and_thousands(cells, separator, values):
    assert read(series(cells, separator=separator)).values == values


@pytest.mark.parametrize(("cells", "separator"), [(['"1,234"', "987"], ","), (["1.234", "987"], ";")])
def test_a_mark_that_may_be_either_is_refused(cells, separator):
    content = series(cells, "id,timestamp,Wh", separator)
    assert refusal(content).startswith("Row 2:")
    assert "`decimal`" in refusal(content)
    assert read(content, decimal="point" if separator == "," else "comma").values == [1.234, 0.987]


def test_a_point_among_small_numbers_with_commas_is_not_taken_for_thousands():
    content = series(["0,5", "1.234"], separator=";")
    assert refusal(content).startswith("Row 3: '1.234'")
    assert read(content, decimal="comma").values == [0.5, 1234]


@pytest.mark.parametrize("cell", ["NaN", "inf", "-Infinity", "1e99", "#DIV/0!", "1.2.3", "about 3", '"0,5"', "0,5"])
def test_a_cell_that_is_no_finite_number_is_refused(cell):
    assert refusal(series([0.25, 0.75, cell])).startswith("Row 4")


@pytest.mark.parametrize("cell", ["", " ", "null", "NULL", "N/A", "-"])
def test_an_empty_cell_is_missing(cell):
    got = read(series([1, cell, 2]))
    assert (got.resolution, got.values, got.found.missing) == (30, [1, 2], 1)


def test_the_same_reading_twice_is_stored_once():
    got = read(series([1, 2]) + "a,2024-01-13 00:30,2.0\na,2024-01-13 00:00,\n")
    assert (got.values, got.found.duplicates) == ([1, 2], 2)


def test_two_values_for_one_interval_are_refused_with_their_rows():
    assert refusal(series([1, 2, 1]) + "a,2024-01-12T23:30Z,3\n").startswith("Rows 3 and 5 ")


def test_overlapping_intervals_are_refused():
    rows = ["a,2024-01-13 00:00,2024-01-13 01:00,1", "a,2024-01-13 00:30,2024-01-13 01:00,1"]
    assert refusal(table("id,start,end,kwh", rows)).startswith("Rows 2 and 3 overlap")


def test_a_measurement_beats_an_estimate_in_the_same_file():
    content = series(["1,measured", "2,estimated"], "user_id,timestamp,kwh,quality") + "a,2024-01-13 00:00,9,E\n"
    assert (read(content).values, read(content).estimates) == ([1, 2], ["2024-01-13T00:30+01:00"])


def test_a_sum_with_an_estimate_in_it_is_an_estimate():
    got = read(series(["1,A", "2,S14", "1,A", "1,A"], "id,timestamp,kwh,status"), resolution=60)
    assert (got.values, got.estimates) == ([3, 2], ["2024-01-13T00:00+01:00"])


@pytest.mark.parametrize(
    ("header", "cells"),
    [("read_quality", "A E"), ("Type", "Actual Estimated"), ("is_estimated", "0 1"), ("imputed", "False TRUE")],
)
def test_estimates_are_marked_in_many_ways(header, cells):
    content = series([f"1,{cell}" for cell in cells.split()], f"Customer Number,timestamp,kwh,{header}")
    assert read(content).estimates == ["2024-01-13T00:30+01:00"]


def test_an_unknown_quality_is_refused_until_it_is_explained():
    content = series(["1,A", "2,Z7"], "id,timestamp,kwh,quality")
    assert refusal(content).startswith("Row 3: 'Z7' is an unknown quality")
    assert (read(content, estimated="Z7").found.estimated, read(content, measured="z7").found.estimated) == (1, 0)


def test_other_columns_are_ignored_and_named():
    got = read(series(["1,0.3,active,x,7", "2,0.6,active,y,8"], "user_id,timestamp,kwh,cost,status,town,forecast_kwh"))
    assert (got.values, got.found.ignored_columns) == ([1, 2], ["cost", "town", "forecast_kwh"])


def test_two_likely_columns_of_readings_are_refused():
    content = series(["1,2", "3,4"], "id,timestamp,raw kWh,billed kWh")
    assert "`value_column`" in refusal(content)
    assert read(content, value_column="Billed kWh").values == [2, 4]


def test_options_name_any_columns():
    content = "wer;wann;um;wieviel;worin\nx;13.1.2024;0:00;500;Wh\nx;13.1.2024;1:00;300;Wh\n"
    names = {"user": "wer", "date": "wann", "timestamp": "um", "value": "wieviel", "unit": "worin"}
    assert read(content, **{f"{role}_column": name for role, name in names.items()}).values == [0.5, 0.3]


@pytest.mark.parametrize(("flow", "values"), [("consumption", [1, 0]), ("export", [0.25, 2]), ("net", [0.75, -2])])
def test_flows_by_column_and_by_row(flow, values):
    columns = series(["1,0.25,5", "0,2,5"], "id,timestamp,Import (kWh),Export (kWh),Reactive (kvarh)")
    rows = series(["1,import", "0,import"], "id,timestamp,kwh,direction") + series(["0.25,export", "2,export"], "")
    assert read(columns, flow=flow).values == read(rows, flow=flow).values == values
    assert set(read(columns).found.left_out) == {"Export (kWh)", "Reactive (kvarh)"}


def test_negative_values_are_kept():
    assert read(series([-1.5, 2])).values == [-1.5, 2]


@pytest.mark.parametrize(
    ("written", "export", "noted"),
    [([-2, 0], [2, 0], True), ([-2, 1], [2, 1], True), ([2, -0.0625], [2, -0.0625], False)],
)
def test_export_has_the_same_sign_alone_and_in_net_flow(written, export, noted):
    content = series([f"1,{value}" for value in written], "id,timestamp,import_kwh,export_kwh")
    for flow, values in {"export": export, "net": [1 - value for value in export]}.items():
        got = read(content, flow=flow)
        assert (got.values, "without the sign" in str(got.found.notes)) == (values, noted)


def test_net_flow_that_is_stored_as_export_keeps_its_sign():
    assert read(series([-2, 1], "id,timestamp,net_kwh"), flow="export", registers="net_kwh").values == [-2, 1]


@pytest.mark.parametrize(("column", "suggested"), [("duration", False), ("floor", True)])
def test_interval_minutes_is_not_suggested_against_a_stated_length(column, suggested):
    message = refusal(series(["1,30", "2,30"], f"id,timestamp,kwh,{column}"), resolution=15)
    assert "too coarse" in message
    assert ("interval_minutes" in message) == suggested


def test_a_file_of_export_alone_names_the_option():
    assert "`flow`" in refusal(series([1, 2], "id,timestamp,export_kwh"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *[("Gas (kWh)", "1"), ("kvarh", "1"), ("Consumption (m³)", "1"), ("kVAh", "1")],
        *[
            ("value,unit", "1,therms"),
            ("value,unit", "1,kVArh"),
            ("kwh,fuel", "1,gas"),
            ("Usage (m3),Usage (kWh)", "1,11"),
        ],
    ],
)
def test_gas_and_reactive_power_never_pass(header, row):
    assert "not electricity" in refusal(series([row, row], f"id,timestamp,{header}"), unit="kWh")


def test_unknown_registers_are_added_only_when_named():
    content = series(["1,X", "2,X"], "id,timestamp,kwh,register") + series(["4,Y", "4,Y"], "")
    assert "`registers`" in refusal(content)
    assert read(content, registers="X,Y").values == [5, 6]
    assert read(content, registers="Y").found.left_out == ["X"]


def test_a_circuit_that_happens_to_last_a_day_is_not_taken_for_zero_around_it():
    hours = moments("2024-01-13", 30)
    rows = [f"a,{stamp:%F %R},1,X" for stamp in hours] + [f"a,{stamp:%F %R},2,Y" for stamp in hours[2:26]]
    assert read(table("id,timestamp,kwh,register", rows), registers="X,Y").values == [3] * 24


def test_a_column_that_may_hold_the_circuits_beside_it_is_not_added_to_them():
    content = series(["3,1,2", "5,3,2"], "id,timestamp,Total kWh,General kWh,Controlled load kWh")
    assert "`registers`" in refusal(content)
    assert read(content, registers="General kWh,Controlled load kWh").values == [3, 5]
    assert read(series(["1,0,2", "0,3,2"], "id,timestamp,Peak kWh,Off-peak kWh,Controlled load kWh")).values == [3, 5]


def test_tariffs_add_up_unless_their_total_is_given():
    assert read(series(["1,", ",2", "0,3"], "id,timestamp,Peak kWh,Off-peak kWh")).values == [1, 2, 3]
    assert read(series(["1,0,1", "0,2,2"], "id,timestamp,Day kWh,Night kWh,Total kWh")).values == [1, 2]


@pytest.mark.parametrize(
    "reads",
    [
        [12_000 + kwh for kwh in accumulate(load(48))],
        [5000 + 0.25 * n for n in range(6)],
        list(accumulate(load(48))),
        [0 if n == 20 else 900 + n / 2 for n in range(48)],
    ],
)
def test_a_running_total_is_refused_as_interval_energy(reads):
    assert "`cumulative=true`" in refusal(series(reads))
    assert read(series(reads), cumulative=False).values == reads


def test_a_header_may_declare_a_running_total():
    assert "`cumulative=true`" in refusal(series([1, 2], "id,timestamp,Cumulative kWh"))


@pytest.mark.parametrize(
    "values", [[n / 10 for n in range(48)], [1] * 24 + [2] * 24, [3e7 + 1e5 * kwh for kwh in load(48)]]
)
def test_ramps_and_large_loads_are_not_running_totals(values):
    assert read(series(values)).values == values


@pytest.mark.parametrize(
    ("reads", "energy"),
    [
        ([100.1, 100.3, 100.6, 101], [0.2, 0.3, 0.4]),
        ([100, 101, 0, 103, 105], [1, None, None, 2]),
        ([100, 101, 0, 0, 0, 105, 107], [1, None, None, None, None, 2]),
        ([100, 101, "", 103, 105], [1, None, None, 2]),
        ([100, 101, 0, "", 104, 106], [1, None, None, None, 2]),
        ([100, 101, 0.5, 1.5, 3.5], [1, None, 1, 2]),
        ([100, 101, 0, 1, 3], [1, None, 1, 2]),
        ([100, 101, 150, 103, 105], [1, None, None, 2]),
        ([100, 101, 70_000, 70_001, 70_003], [1, None, 1, 2]),
    ],
)
def test_a_register_gives_no_spike_and_no_negative(reads, energy):
    expected = {stamp.isoformat(timespec="minutes"): kwh for stamp, kwh in zip(DAY, energy, strict=False) if kwh}
    assert read(series(reads), cumulative=True).only == expected


def test_a_register_beside_both_ends_was_read_at_the_end():
    rows = [f"a,{start:%F %R},{end:%F %R},{100 + n * n}" for n, (start, end) in enumerate(pairwise(DAY[:4]))]
    got = read(table("id,from,to,kwh", rows), cumulative=True)
    assert got.only == {"2024-01-13T00:30+01:00": 1, "2024-01-13T01:00+01:00": 3}


@pytest.mark.parametrize(
    ("written", "user"), [("00123", "00123"), ('="00123"', "00123"), (" Zoë ", "Zoë"), ("12E45", "12E45"), ("NA", "NA")]
)
def test_ids_stay_text(written, user):
    assert list(read(long_table(DAY[:2], [1, 2]).replace("\na,", f"\n{written},")).users) == [user]


@pytest.mark.parametrize("written", ["7.22E+13", '"7,22E+13"', "1e+15", "a/b", "a\x00", "x" * 201, "", ".."])
def test_unusable_ids_are_refused(written):
    assert refusal(series([1, 2]) + f"{written},2024-01-13 00:00,1\n").startswith("Row 4: the id")


def test_ids_that_look_alike_are_kept_apart_and_noted():
    got = read(series([1, 2]) + "A,2024-01-13 00:00,1\n")
    assert list(got.users) == ["a", "A"]
    assert "'a' and 'A'" in got.found.notes[0]


def test_daily_totals_for_a_single_date_are_refused():
    assert "too coarse" in refusal("user_id,date,kwh\na,2024-01-13,12\nb,2024-01-13,9\n", resolution=60)


def test_user_id_names_the_only_user():
    nameless = "timestamp,kwh\n2024-01-13 00:00,1\n2024-01-13 01:00,2\n"
    assert "`user_id`" in refusal(nameless)
    assert list(read(nameless, user_id="me").users) == list(read(series([1, 2]), user_id="me").users) == ["me"]
    assert "holds 2" in refusal(series([1, 2]) + "b,2024-01-13 00:00,1\n", user_id="me")


def test_synthetic_days_are_refused():
    assert "synthetic" in refusal(series(["0,1", "0,2"], "user_id,timestamp,sample,kwh"))
