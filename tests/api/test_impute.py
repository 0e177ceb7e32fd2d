from datetime import date
from io import BytesIO

import numpy as np
import polars as pl
import pytest

from tests.support.api import ok, refused
from tests.support.readings import put_day, put_weeks, register, table

HOME = "home-00000"
AFTER = "start=2024-04-15&end=2024-04-17"  # the fleet's readings end the day before


def kwh_of(reply):
    return np.concatenate([day["kwh"] for day in reply["days"]])


@pytest.fixture(scope="module")
def own(new_api, fleet):
    """Trained, for tests that each add a user of their own."""
    with new_api() as api:
        api.upload(fleet.frame())
        api.train()
        yield api


@pytest.mark.parametrize("method", ["model", "utility_rule", "like_days"])
def test_readings_come_back_exactly_and_every_gap_is_filled(trained, fleet, method):
    for user in fleet.ids:
        filled = table(trained.get(f"/impute/{user}?format=parquet&samples=2&method={method}"))
        assert filled.columns[:7] == ["user_id", "timestamp", "kwh", "imputed", "q0.05", "q0.5", "q0.95"]
        assert filled.null_count().sum_horizontal().item() == 0
        assert ((filled["q0.05"] <= filled["q0.5"]) & (filled["q0.5"] <= filled["q0.95"])).all()
        measured, uploaded = filled.filter(~pl.col("imputed")), fleet.frame().filter(user_id=user)["kwh"]
        for column in ["kwh", "q0.05", "q0.5", "q0.95", "sample_0", "sample_1"]:
            assert measured[column].to_list() == uploaded.to_list()
            assert filled[column].min() >= 0 or uploaded.min() < 0


def test_formats_agree_and_name_their_origin(trained):
    reply, csv = ok(trained.get(f"/impute/{HOME}")), trained.get(f"/impute/{HOME}?format=csv")
    assert pl.read_csv(BytesIO(ok(csv)))["kwh"].to_list() == kwh_of(reply).tolist()
    assert (reply["method"], reply["model_version"], reply["embedding"]) == ("context", 1, "trained")
    named = [csv.headers[name] for name in ("x-method", "x-model-version", "x-data-revision")]
    assert named == ["context", "1", str(reply["data_revision"])]


@pytest.mark.parametrize("route", ["impute", "generate"])
def test_a_day_depends_on_the_seed_and_not_on_the_range(trained, route):
    def samples(query, day):
        return np.array(ok(trained.get(f"/{route}/{HOME}?samples=3&{query}"))["days"][day]["samples"])

    alone = samples("start=2024-04-16&end=2024-04-16", 0)
    np.testing.assert_allclose(samples("start=2024-01-01&end=2024-04-17", -2), alone, atol=1e-5)
    np.testing.assert_array_equal(samples("start=2024-04-16&end=2024-04-16", 0), alone)
    assert not np.allclose(samples("start=2024-04-16&end=2024-04-16&seed=1", 0), alone)


def test_several_users_in_one_call_get_what_each_gets_alone(trained, fleet):
    ids = list(reversed(fleet.ids))
    together = ok(trained.post("/impute?samples=1&total_quantiles=true", json={"user_ids": ids}))["users"]
    assert [reply["user_id"] for reply in together] == ids
    for reply in together:
        alone = ok(trained.get(f"/impute/{reply['user_id']}?samples=1&total_quantiles=true"))
        np.testing.assert_allclose(kwh_of(reply), kwh_of(alone), rtol=1e-5, atol=1e-5)
        assert reply["total"]["quantiles"] == pytest.approx(alone["total"]["quantiles"], rel=1e-5)


def test_gaps_add_up_to_the_total(trained):
    reply = ok(trained.get(f"/impute/{HOME}?start=2024-02-10&end=2024-04-17&total_quantiles=true"))
    total, gaps = reply["total"], reply["gaps"]
    assert total["kwh"] == pytest.approx(kwh_of(reply).sum())
    assert total["imputed_kwh"] == pytest.approx(sum(gap["kwh"] for gap in gaps))
    assert sum(gap["intervals"] for gap in gaps) == sum(sum(day["imputed"]) for day in reply["days"])
    assert gaps[-1]["end"] == "2024-04-18T00:00:00+02:00"
    for energy in (total, gaps[-1]):
        assert energy["quantiles"]["0.05"] < energy["kwh"] < energy["quantiles"]["0.95"]


def test_register_totals_bind_the_fill_every_sample_and_the_quantiles(trained):
    totals = [
        {"start": "2024-04-15", "end": "2024-04-17", "kwh": 40},
        {"start": "2024-04-16T00:00", "end": "2024-04-16T01:00:00+02:00", "kwh": 2},
    ]
    reply = ok(trained.post(f"/impute/{HOME}?{AFTER}&samples=5&total_quantiles=true", json={"totals": totals}))
    samples = np.hstack([day["samples"] for day in reply["days"]])
    assert [kwh_of(reply).sum(), *samples.sum(1), *reply["total"]["quantiles"].values()] == pytest.approx([40] * 9)
    assert [values[0] for values in reply["days"][1]["quantiles"].values()] == pytest.approx([2] * 3)

    narrow = ok(trained.post(f"/impute/{HOME}?start=2024-04-17&end=2024-04-17", json={"totals": totals}))
    np.testing.assert_allclose(kwh_of(narrow), reply["days"][2]["kwh"], rtol=1e-5)

    many = ok(trained.post(f"/impute/{HOME}?{AFTER}&samples=300&total_quantiles=true", json={"totals": totals}))
    assert np.hstack([day["samples"] for day in many["days"]]).sum(1) == pytest.approx([40] * 300)
    np.testing.assert_allclose(kwh_of(many), kwh_of(reply), rtol=1e-5)
    np.testing.assert_allclose(*(each["days"][0]["quantiles"]["0.95"] for each in (many, reply)), rtol=1e-5)


@pytest.mark.parametrize(
    ("totals", "cause"),
    [
        ([("2024-03-01", "2024-04-17", 1)], "already exceed"),
        ([("2024-04-15", "2024-04-17", 5), ("2024-04-16", "2024-04-16", 6)], "cannot all hold"),
        ([("2024-04-15T00:10", "2024-04-17", 5)], "inside an interval"),
        ([("2024-04-17", "2024-04-15", 5)], "Swap"),
    ],
)
def test_totals_that_cannot_hold_are_refused(trained, totals, cause):
    body = {"totals": [{"start": start, "end": end, "kwh": kwh} for start, end, kwh in totals]}
    assert cause in refused(trained.post(f"/impute/{HOME}?{AFTER}", json=body), 422)


def test_unsaved_days_inform_the_fill_and_are_not_stored(trained):
    def evening(level):
        day = {"date": "2024-04-15", "kwh": [level] * 20 + [None] + [level] * 3}
        return ok(trained.post(f"/impute/{HOME}", json={"days": [day]}))["days"][-1]["kwh"]

    assert evening(3.0)[19] == 3.0
    assert evening(3.0)[20] != evening(0.05)[20]
    assert ok(trained.get(f"/users/{HOME}"))["last_date"] == "2024-04-14"


@pytest.mark.parametrize(
    ("query", "status", "remedy"),
    [
        ("start=2024-05-02&end=2024-05-01", 422, "Swap"),
        ("start=2010-01-01&end=2024-01-01", 422, "in parts"),
        ("start=2020-01-01&end=2028-01-01&samples=1000", 413, "fewer days"),
        ("quantiles=0.5,1", 422, "quantiles"),
        ("quantiles=nan", 422, "quantiles"),
        ("quantile=0.5", 422, "no such option"),
        ("model=99", 404, "GET /models"),
        ("model=1&method=like_days", 422, "Leave out"),
        ("format=nem12", 422, "NEM12"),
    ],
)
def test_refusals(trained, query, status, remedy):
    assert remedy in refused(trained.get(f"/impute/{HOME}?{query}"), status)


def test_a_fleet_without_a_model_has_the_rules(api):
    register(api)
    ok(put_day(api, "2024-05-01", [1, None, 3] + [1] * 21))
    assert "method=like_days" in refused(api.get("/impute/a"), 409)
    reply = ok(api.get("/impute/a?method=utility_rule"))
    assert (reply["method"], reply["model_version"], reply["days"][0]["kwh"][1]) == ("utility_rule", None, 2)


def test_a_newcomer_is_embedded_on_the_spot_and_one_without_readings_gets_the_prior(own):
    register(own, "new")
    assert "Give start and end" in refused(own.get("/impute/new"), 422)
    week = "start=2024-05-22&end=2024-05-28"
    for format in ("csv", "json"):
        several = own.post(f"/impute?{week}&format={format}", json={"user_ids": [HOME, "new"]})
        assert several.headers["x-embedding"] == "prior"
    assert ok(own.get(f"/impute/new?{week}"))["embedding"] == "prior"
    put_weeks(own, "new", size=100)
    reply = ok(own.get(f"/impute/new?{week}"))
    assert reply["embedding"] == "on_the_spot"
    assert kwh_of(reply).mean() == pytest.approx(60, rel=0.35)
    synthetic = [day["samples"] for day in ok(own.get(f"/generate/new?{week}"))["days"]]
    assert np.mean(synthetic) == pytest.approx(60, rel=0.35)


def test_readings_corrected_a_thousandfold_are_embedded_again(own, fleet):
    user = fleet.ids[-1]
    before = kwh_of(ok(own.get(f"/impute/{user}?{AFTER}"))).sum()
    own.upload(fleet.frame().filter(user_id=user).with_columns(pl.col("kwh") * 1000))
    assert kwh_of(ok(own.get(f"/impute/{user}?{AFTER}"))).sum() == pytest.approx(1000 * before, rel=0.3)


def test_one_absurd_reading_moves_neither_fills_nor_synthetic_days(own):
    register(own, "spiked")
    put_weeks(own, "spiked")

    def energy(route):
        days = ok(own.get(f"/{route}/spiked?start=2024-05-22&end=2024-05-28&samples=5"))["days"]
        return np.sum([day["samples"] for day in days])

    before = energy("impute"), energy("generate")
    ok(put_day(own, "2024-05-21", [None] * 23 + [1e6], "spiked"))
    assert (energy("impute"), energy("generate")) == pytest.approx(before, rel=0.05)


@pytest.mark.parametrize("missing", [2, 3])
def test_either_copy_of_the_repeated_hour_is_filled(own, missing):
    register(own, user := f"autumn{missing}")
    put_weeks(own, user, first=date(2024, 10, 1))
    kwh = [None if hour == missing else 0.5 + hour / 100 for hour in range(25)]
    ok(put_day(own, "2024-10-27", kwh, user))
    day = ok(own.get(f"/impute/{user}"))["days"][-1]
    assert [None if imputed else value for value, imputed in zip(day["kwh"], day["imputed"], strict=True)] == kwh
    assert day["quantiles"]["0.05"][missing] < day["kwh"][missing] < day["quantiles"]["0.95"][missing]


def test_an_estimate_is_a_gap(own):
    register(own, "estimated")
    put_weeks(own, "estimated")
    ok(put_day(own, "2024-05-22", [500] * 24, "estimated", quality=["estimated"] * 24))
    day = ok(own.get("/impute/estimated"))["days"][-1]
    assert all(day["imputed"])
    assert max(day["kwh"]) < 5


def test_nothing_is_filled_outside_active_dates_or_while_the_supply_was_out(own):
    register(own, "moved", active_from="2024-04-30", active_to="2024-05-23")
    put_weeks(own, "moved")
    url = "/impute/moved?start=2024-04-29&end=2024-05-24&samples=2"
    before = ok(own.get(url))["days"]
    assert [day["kwh"] for day in (before[0], before[-1])] == [[None] * 24] * 2
    assert not any(before[0]["imputed"])

    for outage in (
        {"start": "2024-05-22T00:00", "end": "2024-05-22T02:30", "user_id": "moved"},
        {"start": "2024-05-22T02:00", "end": "2024-05-22T02:15"},
        {"start": "2024-05-23", "end": "2024-05-23"},
        {"start": "2024-05-22", "end": "2024-05-22", "user_id": HOME},
    ):
        last = ok(own.post("/fleets/default/outages", json=outage))
    after = ok(own.get(url))["days"]
    assert after[-3]["kwh"] == pytest.approx([0, 0, before[-3]["kwh"][2] / 2, *before[-3]["kwh"][3:]], rel=1e-5)
    assert not np.any([after[-2]["kwh"], *after[-2]["samples"], *after[-2]["quantiles"].values()])
    total = {"totals": [{"start": "2024-05-23", "end": "2024-05-24", "kwh": 1}]}
    assert "lie in an outage or outside" in refused(own.post(url, json=total), 422)

    ok(own.delete(f"/fleets/default/outages/{last['id']}"))
    assert len(ok(own.get("/fleets/default/outages"))["items"]) == 3


def test_a_total_over_whole_readings_must_match_them(api):
    register(api)
    ok(put_day(api, "2024-10-27", [1] * 25))
    total = {"totals": [{"start": "2024-10-27", "end": "2024-10-27", "kwh": 24}]}
    assert "Nothing is missing" in refused(api.post("/impute/a?method=linear", json=total), 422)


def test_the_rules_draw_their_lines_in_real_time(api):
    register(api)
    ok(put_day(api, "2024-03-31", [1, None, None, 4] + [9] * 19))
    ok(put_day(api, "2024-10-27", [1, 1, 10, None, 10] + [1] * 20))
    for day, expected in (("2024-03-31", [1, 2, 3, 4]), ("2024-10-27", [1, 1, 10, 10])):
        assert kwh_of(ok(api.get(f"/impute/a?method=utility_rule&start={day}&end={day}")))[:4].tolist() == expected


def test_a_line_reaches_the_days_beside_a_clock_change(api):
    ok(api.put("/fleets/default", json={"timezone": "America/Santiago", "resolution_minutes": 60}))
    register(api)
    for day, kwh in (("2024-08-31", [9] * 24), ("2024-09-07", [1] * 22 + [None] * 2), ("2024-09-08", [1] * 23)):
        ok(put_day(api, day, kwh))
    assert set(kwh_of(ok(api.get("/impute/a?method=utility_rule&start=2024-09-07")))) == {1}

    ok(api.delete("/users/a/profiles?start=2024-09-08&end=2024-09-08"))
    ok(put_day(api, "2024-09-10", [51] * 24))
    line = kwh_of(ok(api.get("/impute/a?method=linear&start=2024-09-07")))[21:-23]
    assert line == pytest.approx(np.arange(1, 52))


def test_three_hours_are_too_long_for_a_line_though_the_clock_shows_two(api):
    register(api)
    ok(put_day(api, "2024-10-20", [9] * 24))
    ok(put_day(api, "2024-10-27", [1, None, None, None] + [1] * 21))
    assert kwh_of(ok(api.get("/impute/a?method=utility_rule&start=2024-10-27")))[:5].tolist() == [1, 9, 9, 9, 1]


def test_zeros_logged_in_an_outage_are_no_habit(api):
    register(api)
    for day, kwh in (("2024-05-01", 2), ("2024-05-08", 0)):
        ok(put_day(api, day, [kwh] * 24))
    ok(api.post("/fleets/default/outages", json={"start": "2024-05-08", "end": "2024-05-08"}))
    days = ok(api.get("/impute/a?method=utility_rule&start=2024-05-08&end=2024-05-15"))["days"]
    assert (days[0]["kwh"], days[0]["imputed"], days[-1]["kwh"]) == ([0] * 24, [False] * 24, [2] * 24)


@pytest.mark.parametrize(("negative", "status"), [(-0.5, 200), (-99_999, 422)])
def test_only_a_meter_that_exports_may_meet_a_negative_total(api, negative, status):
    register(api)
    put_weeks(api)
    ok(put_day(api, "2024-05-01", [negative] + [None] * 23))
    totals = [{"start": "2024-05-22", "end": "2024-05-22", "kwh": -3}]
    assert api.post("/impute/a?method=like_days&end=2024-05-22", json={"totals": totals}).status_code == status


@pytest.mark.parametrize("method", ["utility_rule", "like_days"])
def test_a_fault_marker_neither_breaks_nor_shapes_a_total(api, method):
    register(api)
    for day, odd in (("2024-05-01", 0.5), ("2024-05-08", -9999)):
        ok(put_day(api, day, [odd] + [0.5] * 23))

    def ask(start):
        totals = [{"start": start, "end": "2024-05-15", "kwh": 18}]
        return api.post(f"/impute/a?method={method}&start=2024-05-08&end=2024-05-15&samples=9", json={"totals": totals})

    marked, *_, day = ok(ask("2024-05-15"))["days"]
    assert marked["kwh"][0] == -9999
    np.testing.assert_allclose([day["kwh"], *day["samples"]], 0.75)
    assert "a reading of -9999 kWh" in refused(ask("2024-05-08"), 422)
    ok(put_day(api, "2024-05-08", [-9999] * 24))
    assert "a reading of -9999 kWh" in refused(ask("2024-05-08"), 422)


def test_a_user_whose_readings_are_gone_is_like_nobody(own, fleet):
    def similar():
        return {user["user_id"] for user in ok(own.get(f"/users/{HOME}/similar"))["users"]}

    user = fleet.ids[1]
    assert user in similar()
    ok(own.delete(f"/users/{user}/profiles?start=2024-01-01&end=2024-12-31"))
    assert user not in similar()
