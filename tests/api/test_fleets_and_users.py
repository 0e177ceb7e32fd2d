from datetime import date
from urllib.parse import quote

import numpy as np
import pytest

from app.days import to_day
from app.services import conditions, fleets
from tests.support.api import ok, refused
from tests.support.readings import MADRID, put_day, put_weeks, register


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"timezone": "Mars/Olympus"}, "IANA"),
        ({"timezone": "../../etc/passwd"}, "IANA"),
        ({"resolution_minutes": 20}, "15, 30 or 60"),
        ({"holidays": "AU-XYZ"}, "AU-NSW"),
        ({"zone": "UTC"}, "no such option"),
    ],
)
def test_a_bad_calendar_is_refused_and_makes_no_fleet(api, change, remedy):
    assert remedy in refused(api.put("/fleets/f", json=MADRID | change), 422)
    assert ok(api.get("/fleets"))["items"] == []


def test_zone_and_resolution_are_fixed_by_readings_and_holidays_are_not(api):
    register(api)
    ok(api.put("/fleets/default", json=MADRID | {"timezone": "Europe/Lisbon", "holidays": "PT"}))
    ok(put_day(api, "2024-05-01", [1] * 24))
    assert "fixes its zone" in refused(api.put("/fleets/default", json=MADRID), 409)
    lisbon = MADRID | {"timezone": "Europe/Lisbon"}
    refused(api.put("/fleets/default", json=lisbon | {"resolution_minutes": 30}), 409)
    assert ok(api.put("/fleets/default", json=lisbon))["holidays"] == "PT"
    assert ok(api.put("/fleets/default", json=lisbon | {"holidays": None}))["holidays"] is None


def test_a_fleet_without_readings_takes_a_new_clock_and_keeps_its_temperatures_at_their_instants(api):
    register(api)
    rows = [f"2024-10-26T{hour:02}:00Z,{hour}" for hour in range(24)]
    ok(api.put("/fleets/default/temperature", content="\n".join(["timestamp,celsius", *rows])))

    def celsius():
        with api.runtime.reading() as tx:
            day = to_day(date(2024, 10, 26))
            return conditions.dates(tx, fleets.find(tx, "default"), day, day + 1).celsius.ravel()

    before = celsius()[2:26]
    assert np.ptp(before) > 20
    ok(api.put("/fleets/default", json={"timezone": "Asia/Kolkata", "resolution_minutes": 30}))
    np.testing.assert_array_equal(celsius()[11:59], before.repeat(2))


def test_a_new_clock_ends_the_versions_and_jobs_of_readings_that_have_gone(api):
    register(api)
    put_weeks(api)
    api.train(recipe="paper", steps=1)
    unfinished = ok(api.post("/fleets/default/train"))
    ok(api.delete("/users/a/profiles?start=2024-01-01&end=2024-12-31"))
    assert ok(api.put("/fleets/default", json=MADRID | {"resolution_minutes": 15}))["active_version"] is None
    assert ok(api.get("/models"))["items"] == []
    assert "resolution changed" in api.ended(unfinished)["error"]


def test_only_an_empty_fleet_is_removed(api):
    register(api)
    assert "Erase them first" in refused(api.delete("/fleets/default"), 409)
    ok(api.delete("/users/a"))
    ok(api.delete("/fleets/default"))
    assert "time zone" in refused(api.post("/users", json={"user_id": "a"}), 404)


def test_an_id_is_in_one_fleet_until_it_is_erased(api):
    register(api, "00123")
    ok(api.put("/fleets/other", json=MADRID))
    assert "another fleet" in refused(api.post("/users", json={"user_id": "00123", "fleet": "other"}), 409)
    ok(api.delete("/users/00123"))
    assert "POST /users" in refused(api.get("/users/00123"), 404)
    assert register(api, "00123", "other")["fleet"] == "other"


def test_ids_stay_text(api):
    for user_id in ["00123", "a b?c#d%", "'; DROP TABLE users; --", "Zähler ①", "=1+1"]:
        register(api, user_id)
        assert ok(api.get(f"/users/{quote(user_id, safe='')}"))["user_id"] == user_id
    for user_id in ["a/b", "..", "", " a", "a\0", 123, "x" * 201]:
        refused(api.post("/users", json={"user_id": user_id}), 422)


def test_registering_again_changes_only_what_it_gives(api):
    register(api, attributes={"solar": True, "rooms": 3}, active_from="2024-01-01")
    again = register(api, active_to="2024-12-31")
    assert (again["attributes"], again["active_from"]) == ({"solar": True, "rooms": 3}, "2024-01-01")
    assert "Swap" in refused(api.patch("/users/a", json={"active_from": "2025-01-01"}), 422)
    assert ok(api.patch("/users/a", json={"active_to": None}))["active_to"] is None


def test_pages_hold_each_user_once_in_the_same_order_on_both_databases(api):
    ids = ["B", "a", "a_1", "a%", "10", "9", "é"]
    for user_id in ids:
        register(api, user_id)
    register(api, "elsewhere", "other")
    seen, query = [], {"fleet": "default", "limit": 3}
    while query.get("after", True):
        page = ok(api.get("/users", params=query))
        seen += [user["user_id"] for user in page["items"]]
        query["after"] = page["next"]
    assert seen == sorted(ids)
    assert [user["user_id"] for user in ok(api.get("/users", params={"search": "A%"}))["items"]] == ["a%"]


def test_an_attribute_can_change_from_one_to_true(api):
    register(api, attributes={"solar": 1})
    ok(api.patch("/users/a", json={"attributes": {"solar": True}}))
    assert ok(api.get("/users/a"))["attributes"]["solar"] is True
