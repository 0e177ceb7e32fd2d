from datetime import date

import numpy as np
import pytest

from app.days import Calendar, to_day
from app.errors import InvalidInput
from app.ingest.options import TableOptions
from app.ingest.side_files import read_labels, read_temperature
from tests.support.files import moments, table

DAY = to_day(date(2024, 1, 13))


@pytest.fixture
def saved(tmp_path):
    def save(header, rows):
        (tmp_path / "file").write_text(table(header, rows), encoding="utf-8")
        return tmp_path / "file"

    return save


@pytest.fixture
def temperature(saved):
    def read(rows, header="timestamp,celsius", timezone="Europe/Madrid"):
        return read_temperature(saved(header, rows), Calendar(timezone, 60), TableOptions())

    return read


def test_fine_temperatures_are_averaged(temperature):
    days, celsius = temperature([f"{stamp:%F %R},{n}" for n, stamp in enumerate(moments("2024-01-13", 8, 15))])
    assert (days.tolist(), celsius[0, :2].tolist()) == ([DAY], [1.5, 5.5])
    assert np.isnan(celsius[0, 2:]).all()


def test_short_gaps_are_bridged_and_long_ones_are_not(temperature):
    rows = [f"13.01.2024 {hour}:00;{degrees}" for hour, degrees in [(0, "-1,5"), (3, "1,5"), (6, "3"), (21, "2")]]
    _, celsius = temperature(rows, "Datum;Temperatur (°C)")
    np.testing.assert_array_equal(celsius[0], [-1.5, -0.5, 0.5, 1.5, 2, 2.5, 3, 3, 3, *[np.nan] * 12, 2, 2, 2])


@pytest.mark.parametrize("time", ["", "T00:00:00Z", " 12:00"])
def test_a_daily_temperature_holds_for_its_own_day(temperature, time):
    days, celsius = temperature([f"2024-01-13{time},4", f"2024-01-14{time},6"], timezone="America/Denver")
    assert (days.tolist(), celsius.tolist()) == ([DAY, DAY + 1], [[4] * 24, [6] * 24])


def test_temperatures_follow_the_clock_when_it_changes(temperature):
    _, celsius = temperature([f"{stamp.isoformat()},{stamp.hour}" for stamp in moments("2023-10-29", 25)])
    assert celsius.tolist() == [list(range(24))]


@pytest.mark.parametrize(
    ("row", "header", "cause"),
    [
        ("2024-01-13,280", "timestamp,celsius", "Row 2: '280' is not an air temperature"),
        ("2024-01-13,NaN", "timestamp,celsius", "Row 2: 'NaN' is not a number"),
        ("2024-13-13,4", "timestamp,celsius", "Row 2: '2024-13-13' is not a date"),
        ("2024-01-13,", "timestamp,celsius", "no temperature"),
        ("2024-01-13,40", "timestamp,Temperature (°F)", "`timestamp,celsius`"),
    ],
)
def test_faulty_temperatures_are_refused(temperature, row, header, cause):
    with pytest.raises(InvalidInput, match=cause):
        temperature([row], header)


def test_labels(saved):
    rows = ["14/01/2024;strike", "13/01/2024; strike", "13/01/2024;'=fête", "15/01/2024;", "13/01/2024;strike"]
    assert read_labels(saved("Date;Label", rows)) == {"strike": [DAY, DAY + 1], "=fête": [DAY]}
    with pytest.raises(InvalidInput, match="`date_order`"):
        read_labels(saved("date,label", ["03/04/2024,strike"]))


@pytest.mark.parametrize("header", ["start,end,label", "From,To,Label", "date,end date,label"])
def test_a_range_of_dates_is_not_taken_for_its_first_day(saved, header):
    with pytest.raises(InvalidInput, match="ranges of dates"):
        read_labels(saved(header, ["2024-01-13,2024-01-20,strike"]))


def test_labels_without_dates_name_the_header_to_use(saved):
    with pytest.raises(InvalidInput, match="the header `date,label`"):
        read_labels(saved("name,label", ["soon,strike"]))


@pytest.mark.parametrize(
    "columns", ["temp_min,temp_mean", "dew_point_temperature,air_temperature", "temp north,celsius", "temp_f,temp_c"]
)
def test_the_airs_temperature_is_picked_among_others(temperature, columns):
    assert temperature(["2024-01-13,2,7"], f"date,{columns}")[1][0, 0] == 7


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("temp_max,temp_min", "9,2", "Both"),
        ("temp north,temp south", "9,2", "Both"),
        ("temperature,unit", "40,F", "Fahrenheit"),
        ("temperaturef", "40", "Fahrenheit"),
    ],
)
def test_a_doubtful_temperature_is_refused(temperature, columns, cells, cause):
    with pytest.raises(InvalidInput, match=cause):
        temperature([f"2024-01-13,{cells}"], f"date,{columns}")


def test_a_file_timezone_moves_no_daily_temperature(saved):
    path, options = saved("date,celsius", ["2024-01-13,2", "2024-01-14,3"]), TableOptions(file_timezone="Etc/GMT-1")
    assert read_temperature(path, Calendar("Europe/London", 60), options)[0].tolist() == [DAY, DAY + 1]
