"""What a table says of its stamps in words: whose clock they keep, and which end of an interval they mark."""

import pytest

from tests.support.files import MADRID, load, long_table, moments, read, refusal, table

NEW_YORK, ADELAIDE = "America/New_York", "Australia/Adelaide"


def stamped(name, above="", day="2024-07-13"):
    return above + table(f'id,"{name}",kwh', [f"a,{day} 12:00,1", f"a,{day} 12:30,2"])


def first_time(content, *arguments, **options):
    return read(content, *arguments, **options).first[11:16]


@pytest.mark.parametrize(
    ("name", "timezone", "first"),
    [
        ("Time (LST)", MADRID, "13:00"),
        ("local_standard_time", "Europe/Dublin", "13:00"),
        ("Standard time", ADELAIDE, "12:00"),
        ("Zeit (Winterzeit)", MADRID, "13:00"),
        ("Time (EST, no DST)", NEW_YORK, "13:00"),
        ("Zulu", MADRID, "14:00"),
        ("Timestamp Z", MADRID, "14:00"),
        ("Time (NEM)", ADELAIDE, "11:30"),
        ("Market time", ADELAIDE, "11:30"),
        ("Time (UTC−5)", NEW_YORK, "13:00"),
        ("Time (UTC+1/UTC+2)", MADRID, "12:00"),
        ("Time (GMT/BST)", "Europe/London", "12:00"),
        ("Time (EST)", NEW_YORK, "12:00"),
        ("Time (CST)", "Asia/Shanghai", "12:00"),
        ("Local time (UTC+2)", MADRID, "12:00"),
        ("Local time, not UTC", MADRID, "12:00"),
        ("UTC, not local time", MADRID, "14:00"),
        ("Time (UTC, unaffected by DST)", "Europe/London", "13:00"),
    ],
)
def test_a_clock_in_the_header(name, timezone, first):
    assert first_time(stamped(name), timezone) == first


@pytest.mark.parametrize(
    ("above", "first"),
    [
        ("All times are in local standard time", "13:00"),
        ("Data is not adjusted for daylight saving", "13:00"),
        ("Times are adjusted for daylight saving", "12:00"),
        ("Time zone,Eastern Standard Time", "12:00"),
        ("Peak times are in standard time", "12:00"),
        ("Times are hour ending", "11:30"),
        ("Billing period ending,31 July", "12:00"),
    ],
)
def test_a_line_above_the_table(above, first):
    assert first_time(stamped("time", above + "\n"), NEW_YORK) == first


@pytest.mark.parametrize("name", ["Market time", "Time (EST)", "Time (GMT/BST)", "Local time (UTC+1)"])
def test_a_clock_in_doubt_needs_the_option(name):
    assert "`file_timezone`" in refusal(stamped(name))
    assert first_time(stamped(name), file_timezone="UTC") == "14:00"


def test_a_named_standard_time_is_in_doubt_only_in_summer():
    assert "`file_timezone`" in refusal(stamped("Time (Eastern Standard Time)"), NEW_YORK)
    assert first_time(stamped("Time (Eastern Standard Time)", day="2024-01-13"), NEW_YORK) == "12:00"


def test_standard_time_runs_through_a_clock_change():
    content = long_table(moments("2024-10-06", 8, 30, "UTC"), load(8), header="id,Time (LST),kwh")
    assert read(content, ADELAIDE).values == load(8)


def test_a_clock_under_the_header_over_numbered_hours_or_under_the_table():
    assert first_time(stamped("time").replace("kwh\n", "kwh\n,[UTC],\n")) == "14:00"
    assert first_time(table("id,date,Hour Ending (UTC),kwh", ["a,2024-07-13,1,1", "a,2024-07-13,2,1"])) == "02:00"
    content = stamped("time") + "All times are UTC\n"
    assert "`file_timezone`" in refusal(content)
    assert (first_time(content, file_timezone="UTC"), first_time(content, "UTC")) == ("14:00", "12:00")


@pytest.mark.parametrize("name", ["finish", "Read To", "ts_to", "Time (HE)", "Hour ending", "Intervallende"])
def test_words_for_an_end(name):
    assert first_time(stamped(name)) == "11:30"


def test_an_empty_row_under_an_unknown_header():
    assert first_time(stamped("Read To").replace("kwh\n", "kwh\n,,-\n,,\n")) == "11:30"


def test_a_header_that_names_both_ends():
    assert "`stamps`" in refusal(stamped("Time (start-end)"))
    assert first_time(stamped("Time (start-end)"), stamps="start") == "12:00"
    rows = ["a,2024-07-13 12:00-12:30,1", "a,2024-07-13 12:30-13:00,2"]
    assert first_time(table("id,Time (start-end),kwh", rows)) == "12:00"


def test_an_offset_is_no_end():
    rows = ["a,2024-01-13 04:00-05:00,1", "a,2024-01-13 04:30-05:00,2"]
    assert first_time(table("id,time,kwh", rows)) == "10:00"


def test_stamps_that_make_whole_days_only_as_ends():
    def day(name, count=24):
        return long_table(moments("2024-01-13 01:00", count), load(count), header=f"id,{name},kwh")

    assert "`stamps`" in refusal(day("Messzeitpunkt"))
    assert first_time(day("Messzeitpunkt"), stamps="end") == "00:00"
    assert {first_time(each) for each in (day("start"), day("timestamp"), day("Messzeitpunkt", 23))} == {"01:00"}


def test_a_date_without_its_marks_is_no_spreadsheets():
    assert "'071324' is not a date" in refusal(table("id,date,time,kwh", ["a,071324,00:00,1", "a,071324,00:30,2"]))
