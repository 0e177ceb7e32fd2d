"""Stamps that take several columns: zones, numbered hours, and dates and times in parts."""

import polars as pl
import pytest

from tests.ingest.test_containers import written
from tests.support.files import load, moments, read, refusal, table

AUTUMN, SPRING = "2023-10-29", "2024-03-31"


def by_start(stamps):
    return {stamp.isoformat(timespec="minutes"): kwh for stamp, kwh in zip(stamps, load(len(stamps)), strict=True)}


def rows_of(stamps, form, user="a"):
    return [f"{user},{stamp:{form}},{kwh}" for stamp, kwh in zip(stamps, load(len(stamps)), strict=True)]


@pytest.mark.parametrize("zone", ["%Z", "%z", "UTC%z"])
@pytest.mark.parametrize(
    ("timezone", "day"), [("Europe/Madrid", AUTUMN), ("Europe/London", SPRING), ("America/New_York", "2023-11-05")]
)
def test_each_rows_offset_is_honoured_in_any_order(zone, timezone, day):
    stamps = moments(day, 30, timezone=timezone)
    rows = sorted(rows_of(stamps, f"%F %R,{zone}"), key=lambda row: row[::-1])
    assert read(table("id,timestamp,Time zone,kwh", rows), timezone).only == by_start(stamps)


def test_users_may_be_in_different_zones_far_into_the_file():
    stamps = moments("2023-10-20", 250)
    rows = rows_of(stamps, "%F %R,Europe/Madrid")
    rows += rows_of(moments("2023-10-19T23:00", 250, timezone="Atlantic/Canary"), "%F %R,Atlantic/Canary", "b")
    got = read(table("id,timestamp,tz,kwh", rows))
    assert got.users == {"a": by_start(stamps), "b": by_start(stamps)}
    assert got.found.file_timezone == "Europe/Madrid, Atlantic/Canary"


def test_a_day_in_each_row_may_have_its_zone():
    header, values = "id,date,tz," + ",".join(f"{hour}:00" for hour in range(24)), ",".join(map(str, load(24)))
    got = read(table(header, [f"a,2023-10-30,UTC,{values}", f"b,2023-10-30,CET,{values}"]))
    assert got.users == {"a": by_start(moments("2023-10-30T01:00", 24)), "b": by_start(moments("2023-10-30", 24))}


@pytest.mark.parametrize("zone", ["CET", "Romance Standard Time", "-300", "Europe/Atlantis"])
def test_a_zone_in_doubt_is_refused_until_the_option_or_the_stamp_settles_it(zone):
    stamps = moments("2024-07-13", 3)
    content = table("id,timestamp,timezone,kwh", rows_of(stamps, f"%F %R,{zone}"))
    assert refusal(content).startswith(f"Row 2: {zone!r}")
    assert read(content, file_timezone="Europe/Madrid").only == by_start(stamps)
    assert read(table("id,timestamp,timezone,kwh", rows_of(stamps, f"%F %R%z,{zone}"))).only == by_start(stamps)


@pytest.mark.parametrize(
    ("header", "cell", "first"),
    [("zone", "UTC", 1), ("offset", "+00:00", 1), ("UTC offset (h)", "0", 1), ("zone", "3", 0), ("zone", "North", 0)],
)
def test_a_plain_header_is_a_time_zone_only_if_its_cells_are(header, cell, first):
    content = table(f"id,timestamp,{header},kwh", rows_of(moments("2024-01-13", 3), f"%F %R,{cell}"))
    assert read(content).first == f"2024-01-13T0{first}:00+01:00"


def test_a_day_tariff_is_not_a_date():
    rows = rows_of(moments("2024-01-13", 2), "%F %R,1")
    assert read(table("id,timestamp,Day (kWh),Night (kWh)", rows)).values == [1.1, 1.47]


def test_a_header_that_says_utc_outranks_the_sites_zone():
    content = table("id,timestamp_utc,timezone,kwh", rows_of(moments("2024-01-13", 3), "%F %R,Asia/Tokyo"))
    assert read(content).first == "2024-01-13T01:00+01:00"


def hours_by_the_clock(stamps):
    return table(
        "id,date,hour ending,kwh", [f"a,{s:%F},{s.hour + 1},{v}" for s, v in zip(stamps, load(99), strict=False)]
    )


@pytest.mark.parametrize(("timezone", "day"), [("Europe/Madrid", AUTUMN), ("America/Chicago", "2023-11-05")])
@pytest.mark.parametrize("copies", [1, 2])
def test_hours_numbered_by_the_clock_are_not_taken_for_elapsed_ones(timezone, day, copies):
    stamps = [stamp for stamp in moments(day, 49, timezone=timezone) if stamp.fold < copies]
    assert "`numbering`" in refusal(hours_by_the_clock(stamps), timezone)
    assert read(hours_by_the_clock(stamps), timezone, numbering="clock").only == by_start(stamps)


def test_a_long_day_that_lacks_its_last_hour_can_be_declared_elapsed():
    content = table("id,date,hour,kwh", [f"a,{AUTUMN},{hour + 1},{kwh}" for hour, kwh in enumerate(load(24))])
    assert read(content, numbering="elapsed").only == by_start(moments(AUTUMN, 24))
    assert read(f"{content}b,{AUTUMN},25,1\n").users["a"] == by_start(moments(AUTUMN, 24))


@pytest.mark.parametrize(
    ("header", "form", "minutes"),
    [
        ("year,month,day,hour", "%Y,%-m,%-d,%-H", 60),
        ("Day,Month,Year,Hour,Minute", "%d,%m,%Y,%-H,%-M", 15),
        ("Jahr,Monat,Tag,Stunde", "%Y,%m,%d,%H", 60),
        ("year,month,day,time", "%Y,%b,%d,%R", 30),
        ("year,month,day,timestamp", "1999,1,1,%F %R", 30),
        ("date,hour,minute", "%F,%-H,%-M", 30),
        ("date,time", "%F,%H%M", 30),
        ("date,hour", "%Y%m%d,%-H%M", 60),
        ("timestamp", "%F %H%M", 15),
    ],
)
def test_dates_and_times_in_plain_numbers(header, form, minutes):
    stamps = moments("2024-03-04", 30 * 60 // minutes, minutes)
    content = table(f"id,{header},kwh", rows_of(stamps, form))
    assert read(content).only == by_start(stamps)
    assert read(written(pl.read_csv(content.encode()).write_parquet)).only == by_start(stamps)


@pytest.mark.parametrize("form", ["04", ""])
def test_times_without_a_colon_may_head_columns_and_end_at_2400(form):
    ends = [f"{n // 2 * 100 + n % 2 * 30:{form}}" for n in range(1, 49)]
    wide = table("id,date," + ",".join(ends), ["a,2024-03-04," + ",".join(map(str, load(48)))])
    long = table("id,date,time,kwh", [f"a,2024-03-04,{end},{kwh}" for end, kwh in zip(ends, load(48), strict=True)])
    assert read(wide).only == read(long).only == by_start(moments("2024-03-04", 48, 30))


def test_padded_numbers_of_periods_are_not_times():
    content = table("id,date,period,kwh", [f"a,2024-03-04,{n + 1:04},{kwh}" for n, kwh in enumerate(load(48))])
    assert read(content).only == by_start(moments("2024-03-04", 48, 30))


@pytest.mark.parametrize("row", ["2024,2,30,0100", "2024,,4,0100", "2024,3,4,0175"])
def test_a_reading_with_an_unsound_part_of_its_stamp_is_refused(row):
    rows = [*rows_of(moments("2024-03-04", 240), "%Y,%m,%d,%H%M"), f"b,{row},1"]
    assert refusal(table("id,year,month,day,time,kwh", rows)).startswith("Row 242:")


def numbered(hours, day, wide=False, order=1):
    """Hours' numbers with their values, in a row each or in a column each."""
    names, values = zip(*list(hours)[::order], strict=True)
    if wide:
        return table(f"id,date,{','.join(f'HE{name}' for name in names)}", [f"a,{day},{','.join(map(str, values))}"])
    return table("id,date,hour,kwh", [f"a,{day},{name},{kwh}" for name, kwh in zip(names, values, strict=True)])


def repeat_as_25(stamps, first=1):
    return [(25 if stamp.fold else stamp.hour + first, kwh) for stamp, kwh in zip(stamps, load(25), strict=True)]


@pytest.mark.parametrize(("timezone", "day"), [("Europe/Madrid", AUTUMN), ("America/Los_Angeles", "2023-11-05")])
@pytest.mark.parametrize(("first", "order"), [(1, 1), (1, -1), (0, 1)])
@pytest.mark.parametrize("wide", [False, True])
def test_hour_25_amid_the_day_is_the_repeated_hour(timezone, day, first, order, wide):
    stamps = moments(day, 25, timezone=timezone)
    got = read(numbered(repeat_as_25(stamps, first), day, wide, order), timezone)
    assert got.only == by_start(stamps)
    assert [note for note in got.found.notes if "autumn" in note] == [
        "Hour 25 was read as the hour that autumn repeats."
    ]


@pytest.mark.parametrize("wide", [False, True])
def test_hour_25_at_the_end_is_the_last_unless_the_numbers_are_said_to_follow_the_clock(wide):
    stamps = moments(AUTUMN, 25)
    got = read(numbered(enumerate(load(25), 1), AUTUMN, wide))
    assert (got.only, "`numbering=clock`" in got.found.notes[0]) == (by_start(stamps), True)
    assert read(numbered(sorted(repeat_as_25(stamps)), AUTUMN, wide), numbering="clock").only == by_start(stamps)


def test_hours_sorted_as_text_or_declared_elapsed_keep_25_as_the_last():
    hours, expected = list(enumerate(load(25), 1)), by_start(moments(AUTUMN, 25))
    assert read(numbered(sorted(hours, key=lambda hour: str(hour[0])), AUTUMN)).only == expected
    assert read(numbered([*hours[:3], hours[24], *hours[3:24]], AUTUMN), numbering="elapsed").only == expected


def test_hour_25_is_found_late_among_users_side_by_side_and_settles_spring_too(monkeypatch):
    monkeypatch.setattr("app.ingest.tables._BLOCK_BYTES", 64)
    stamps = moments("2023-03-26", 23) + moments(AUTUMN, 25)
    rows = [
        f"{user},{stamp:%F},{25 if stamp.fold else stamp.hour + 1},{kwh}"
        for stamp, kwh in zip(stamps, load(48), strict=True)
        for user in "ab"
    ]
    assert read(table("id,date,hour,kwh", rows)).users == dict.fromkeys("ab", by_start(stamps))
    assert "`numbering=clock`" in refusal(table("id,date,hour,kwh", rows[:46]))


@pytest.mark.parametrize("day", [AUTUMN, "2023-11-05"])
def test_hour_25_where_the_fleets_clock_repeats_nothing_is_refused(day):
    in_california = repeat_as_25(moments("2023-11-05", 25, timezone="America/Los_Angeles"))
    assert refusal(numbered(in_california, day)).startswith("Row 4:")


def test_a_total_of_the_hours_numbers_does_not_make_them_times():
    content = numbered(enumerate(load(25), 1), AUTUMN) + "Total,,325,14.52\n"
    assert read(content).only == by_start(moments(AUTUMN, 25))
