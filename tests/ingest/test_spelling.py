"""Headers whose words are run together, as databases and programs write them."""

import pytest

from app.errors import InvalidInput
from tests.support.files import long_table, moments, read, refusal, table

STAMPS = moments("2024-01-13", 4, 30)
SPELLINGS = [(joint, case) for joint in ("", "_", ".", "-") for case in (str, str.lower, str.upper)]


def readings(header):
    return long_table(STAMPS, [8, 3, 9, 2], header=header)


def outcome(header):
    try:
        return read(readings(header)).only
    except InvalidInput:
        return "refused"


def assert_read_alike_however_spelled(header):
    spelled = {case(header.replace(" ", joint)) for joint, case in SPELLINGS}
    assert {each: outcome(each) for each in spelled} == dict.fromkeys(spelled, outcome(header))


@pytest.mark.parametrize(("unit", "kwh"), [("kWh", 8), ("Wh", 0.008), ("MWh", 8000), ("kW", 4)])
@pytest.mark.parametrize("form", ["Consumption {}", "Strom {}", "Énergie {}", "Avg {}", "{} Delivered"])
def test_a_unit_keeps_its_size(form, unit, kwh):
    header = f"id,timestamp,{form.format(unit)}"
    assert read(readings(header)).values[0] == kwh
    assert_read_alike_however_spelled(header)


def test_a_known_word_keeps_its_own_k():
    assert outcome("id,timestamp,PeakWh") == outcome("id,timestamp,Wh")
    assert outcome("id,timestamp,PeakkWh") == outcome("id,timestamp,kWh")


@pytest.mark.parametrize("name", ["UTC Timestamp", "Date Time GMT", "Interval End UTC", "Sample UTC", "Fecha Fin"])
def test_a_stamp_keeps_its_zone_and_its_side(name):
    assert outcome(f"id,{name},kWh") not in ("refused", outcome("id,timestamp,kWh"))
    assert_read_alike_however_spelled(f"id,{name},kWh")


@pytest.mark.parametrize("name", ["To Grid kWh", "Feed In kWh", "Gas Usage", "Consumption m3", "Import kVArh"])
def test_what_is_not_consumption_is_never_stored_as_that(name):
    assert outcome(f"id,timestamp,{name}") == "refused"
    assert_read_alike_however_spelled(f"id,timestamp,{name}")


@pytest.mark.parametrize("name", ["TankWh", "PumpkW", "Energy (mWh)", "PowermW", "peakwh", "VERBRUIKWH"])
def test_a_doubtful_prefix_is_refused_in_a_header_or_a_label(name):
    assert "can be read in two ways" in refusal(readings(f"id,timestamp,{name}"))
    assert refusal(table("id,timestamp,value,category", [f"a,{stamp:%F %R},8,{name}" for stamp in STAMPS]))
    assert read(readings(f"id,timestamp,{name}"), unit="Wh").values == [0.008, 0.003, 0.009, 0.002]


def test_meters_names_stay_whole():
    names, rows = ["ParkW", "Network", "Kälteerzeugung", "Roma (EUR)"], [f"{stamp:%F %R},8,8,8,8" for stamp in STAMPS]
    users = read(table(",".join(["timestamp", *names]), rows)).users
    assert {name: set(own.values()) for name, own in users.items()} == {name: {8} for name in names}
    assert "in two ways" in refusal(table("timestamp,TankWh,PumpWh,FanWh,OvenWh", rows))
    assert set(read(table("timestamp,EVkW,Office,Hall,Shop", rows)).users["EVkW"].values()) == {4}


def test_a_name_in_a_title_is_no_unit():
    assert read("Site: BlockW\n" + readings("id,timestamp,value")).values == [8, 3, 9, 2]
