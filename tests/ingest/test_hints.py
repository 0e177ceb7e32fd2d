"""What a file says about its values in less usual places: titles, names, odd columns, and the shape of its days."""

import io
import zipfile

import pytest

from tests.support.files import load, long_table, moments, read, refusal, table

SUMMER = moments("2024-07-13", 2, 30)


def two_rows(header, first, second):
    return table(f"user_id,timestamp,{header}", [f"a,2024-01-13 00:00,{first}", f"a,2024-01-13 00:30,{second}"])


def ends_of_a_day(minutes, midnight):
    return [f"{end // 60:02}:{end % 60:02}" for end in range(minutes, 1440, minutes)] + [midnight]


@pytest.mark.parametrize(
    ("above", "stamp", "first"),
    [
        ("", "timestamp (Europe/London)", "01:00"),
        ("", "Time (UTC+01:00)", "01:00"),
        ("All times are in UTC\n", "timestamp", "02:00"),
        ("Exported at 10:00 UTC\n", "timestamp", "00:00"),
        ("Time zone,CET/CEST\n", "timestamp", "00:00"),
        ("Time zone,(UTC+01:00) Madrid\n", "timestamp", "00:00"),
    ],
)
def test_a_zone_in_words(above, stamp, first):
    assert read(above + long_table(SUMMER, [1, 2], header=f"id,{stamp},kwh")).first == f"2024-07-13T{first}+02:00"


@pytest.mark.parametrize("zone", ["UTC+05:30", "UTC+99"])
def test_an_offset_that_names_no_zone_is_refused(zone):
    assert "zone" in refusal(long_table(SUMMER, [1, 2], header=f"id,Time ({zone}),kwh"))


def test_a_title_says_that_stamps_are_ends():
    content = "Timestamps mark the end of each interval\n" + long_table(SUMMER, [1, 2])
    assert read(content).first == "2024-07-12T23:30+02:00"


@pytest.mark.parametrize(
    ("header", "joint", "midnight"),
    [("timestamp", " ", "24:00"), ("date,time", ",", "24:00"), ("date,time", ",", "00:00"), ("date,end", ",", "00:00")],
)
def test_a_day_that_closes_at_midnight_is_stamped_at_the_ends(header, joint, midnight):
    rows = [f"{user},2024-01-13{joint}{time},1" for time in ends_of_a_day(15, midnight) for user in "abc"]
    found = read(table(f"id,{header},kwh", rows)).found
    assert (found.readings, found.days, found.stamps) == (288, 3, "interval end")


def test_times_as_columns_with_seconds_and_am():
    names = [f"{stamp:%I:%M:%S %p}" for stamp in moments("2024-01-13 00:30", 48, 30)]
    result = read(table(f"id,date,{','.join(names)}", [f"a,2024-01-13,{','.join(map(str, load(48)))}"]))
    assert (result.first, result.values) == ("2024-01-13T00:00+01:00", load(48))


@pytest.mark.parametrize(("name", "kwh"), [("{}:00 (Wh)", 0.002), ("MW_{}", 2000), ("H{}", 2)])
def test_a_unit_in_the_columns_of_a_day(name, kwh):
    names = ",".join(name.format(hour) for hour in range(24))
    assert read(table(f"id,date,{names}", ["a,2024-01-13" + ",2" * 24])).values == [kwh] * 24


def test_a_meters_column_gives_its_flow_and_unit():
    result = read(
        table("time,m1_import,m1_export,kW m2", ["2024-01-13 00:00,1,5,4", "2024-01-13 00:30,2,5,2"]),
    )
    assert {user: list(kwh.values()) for user, kwh in result.users.items()} == {"m1": [1, 2], "kW m2": [2, 1]}
    assert result.found.left_out == ["export"]


def test_no_tariff_is_dropped_for_its_wording():
    assert read(two_rows("On-peak kWh,Off-peak kWh", "1,0", "0,2")).values == [1, 2]
    assert "`registers`" in refusal(two_rows("Standard kWh,Night kWh", "1,0", "0,2"))


@pytest.mark.parametrize(
    ("column", "measured", "estimated"), [("How", "Actual", "Estimated"), ("type", "A", "E"), ("is_actual", 1, 0)]
)
def test_estimates_under_other_headers(column, measured, estimated):
    assert read(two_rows(f"kwh,{column}", f"1,{measured}", f"2,{estimated}")).estimates == ["2024-01-13T00:30+01:00"]


@pytest.mark.parametrize(
    ("column", "text"),
    [("tariff", "Temporary"), ("category", "Temporary"), ("address", "Westimber Rd"), ("site_id", "Estimate 4")],
)
def test_a_word_that_only_looks_like_a_quality_makes_no_estimate(column, text):
    assert read(two_rows(f"kwh,{column}", f"1,{text}", f"2,{text}")).estimates == []


@pytest.mark.parametrize("user", ["synthetic-3fa85f64-00017", "Temporary supply 4", "Estimated"])
def test_an_id_says_nothing_of_quality(user):
    got = read(f"user_id,timestamp,kwh\n{user},2024-01-13 00:00,1\n{user},2024-01-13 00:30,2\n")
    assert (list(got.users), got.estimates) == ([user], [])


@pytest.mark.parametrize("cells", [("Provisional", "Actual"), ("Estimated read", "Not estimated")])
def test_estimates_under_a_strange_header_come_with_a_note(cells):
    got = read(two_rows("kwh,How", f"1,{cells[0]}", f"2,{cells[1]}"))
    assert got.estimates == ["2024-01-13T00:00+01:00"]
    assert "'How' was taken" in got.found.notes[0]


@pytest.mark.parametrize("cells", [("Remote", "Estimated"), ("", "Calculated"), ("Actual", "Missing")])
def test_a_doubt_counts_in_any_row(cells):
    assert read(two_rows("kwh,How", f"1,{cells[0]}", f"0,{cells[1]}")).estimates == ["2024-01-13T00:30+01:00"]


def test_a_meters_own_missing_cells_say_nothing_of_its_neighbours():
    got = read(table("time,m1,m2,m4", ["2024-01-13 00:00,1,Missing,Missing", "2024-01-13 00:30,2,3,Missing"]))
    assert (got.found.readings, got.found.estimated) == (3, 0)


@pytest.mark.parametrize("header", ["Usage,Rate per kWh", "Net kWh,Rate (c/kWh)", "value,annual_consumption_kwh"])
def test_a_price_or_a_years_figure_is_no_reading(header):
    assert read(two_rows(header, "1,20", "2,20")).values == [1, 2]


@pytest.mark.parametrize(
    "header", ["Billed kWh,Peak Demand (kW)", "net_kwh,amount", "Usage,Peak kWh", "kWh,Average usage (kWh)"]
)
def test_a_plain_header_does_not_outrank_a_likelier_one(header):
    assert "`value_column`" in refusal(two_rows(header, "1,3", "2,3"))
    assert read(two_rows(header, "1,3", "2,3"), value_column=header.split(",")[0]).values == [1, 2]


@pytest.mark.parametrize(
    ("title", "first"),
    [
        *((title, 1) for title in ["Address,400 W MAIN ST", "Name,James Watt", "Limit,4.6 kW", "Prices in €/MWh"]),
        *((title, 0.0005) for title in ["Values in W", "Average power W"]),
        ("Monthly report (kW)", 0.5),
    ],
)
def test_a_title_gives_a_unit_only_where_it_means_one(title, first):
    assert read(f"{title}\n" + two_rows("consumption", 1, 2)).values[0] == first


def test_flats_ratings_and_codes_are_no_units():
    for column, text in ("unit", "2W"), ("category", "Small < 10 kW"):
        assert read(two_rows(f"consumption,{column}", f"1,{text}", f"2,{text}")).values == [1, 2]
    wide = read(table("time,MW-002,WH4", ["2024-01-13 00:00,1,1", "2024-01-13 00:30,2,2"]))
    assert [list(kwh.values()) for kwh in wide.users.values()] == [[1, 2], [1, 2]]


def test_a_note_names_whoever_a_word_kept_out():
    long = two_rows("kwh,category", "1,Home", "2,Home") + "b,2024-01-13 00:00,1,Gas station\n"
    wide = table("time,Flat 1 (kWh),Flat 2 (kWh),Flat 2 max (kW)", ["2024-01-13 00:00,1,1,1", "2024-01-13 00:30,2,2,2"])
    assert "such as 'b'" in read(long).found.notes[0]
    assert "such as 'Flat 2 max (kW)'" in read(wide).found.notes[0]


def test_gas_by_a_column_a_title_or_a_name():
    plain = two_rows("kwh", 1, 2)
    assert "not electricity" in refusal(two_rows("kwh,meter_type", "1,Gas", "2,Gas"))
    assert "not electricity" in refusal("Gas consumption\n" + plain)
    assert read("British Gas usage\n" + plain).values == [1, 2]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("home/gas.csv", two_rows("kwh", 7, 8))
        archive.writestr("home/electricity.csv", plain)
    assert read(packed.getvalue()).values == [1, 2]


def test_energy_to_and_from_the_grid():
    assert read(two_rows("To grid (kWh),From grid (kWh)", "5,1", "5,2")).values == [1, 2]


def test_kw_per_hour_is_a_way_to_write_kwh():
    assert read(two_rows("Usage (kW/h)", 1, 2)).values == [1, 2]


def test_points_among_hundreds_may_be_thousands_beside_tabs_too():
    assert "`decimal`" in refusal(two_rows("Wh", "950", "1.234").replace(",", "\t"))


def test_a_register_in_whole_kwh_is_noticed():
    values = [12_345 + step // 10 for step in range(96)]
    assert "`cumulative=true`" in refusal(long_table(moments("2024-01-13", 96, 15), values))


def test_a_large_steady_load_is_not_a_register():
    values = [500, 501, 502, 501, 503, 504, 502, 505]
    assert read(long_table(moments("2024-01-13", 8), values)).values == values


def test_nem12_suffixes_as_columns_are_channels_only_beside_each_other():
    rows = ["2024-01-13 00:00,1,5,7", "2024-01-13 00:30,2,5,7"]
    assert "`user_id`" in refusal(table("time,E1,B1,Q1", rows))
    assert read(table("time,E1,B1,Q1", rows), user_id="a").values == [1, 2]
    assert list(read(table("time,A1,B1,K1", rows)).users) == ["A1", "B1", "K1"]


@pytest.mark.parametrize("timezone", ["Australia/Sydney", "Australia/Adelaide", "Australia/Perth"])
def test_a_short_nem12_channel_costs_no_readings_where_local_days_differ(timezone):
    def channel(suffix, days):
        return [f"200,N,E1E2,,{suffix},,,kWh,30,", *(f"300,2024010{day},{'1,' * 48}A" for day in days)]

    found = read(table("100,NEM12", [*channel("E1", "123"), *channel("E2", "2"), "900"]), timezone).found
    assert (found.total_kwh, found.missing) == (4 * 48, 0)


def test_scattered_corrections_at_even_hours_fit_an_hourly_fleet():
    rows = ["a,2024-01-13 10:00,1", "a,2024-01-13 18:00,2"]
    assert read(table("id,timestamp,kwh", rows), resolution=60).values == [1, 2]
    assert "too coarse" in refusal(table("id,timestamp,kwh", rows), resolution=30)
