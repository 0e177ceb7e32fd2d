import json
from datetime import date, timedelta
from io import BytesIO

import polars as pl
import pytest

from app.simulator import simulate
from tests.support.api import ok, refused

SYNTHESIZE = "/fleets/default/synthesize"


@pytest.fixture(scope="module")
def town():
    """Homes and heated homes in turn, over spring's clock change."""
    return simulate(48, 35, start=date(2024, 3, 1), kinds=["home", "heating"])


@pytest.fixture(scope="module")
def service(new_api, town):
    with new_api() as api:
        api.upload(town.frame())
        ok(api.put("/fleets/default/temperature", content=town.temperature().write_csv()))
        for number, (user_id, kind) in enumerate(zip(town.ids, town.kinds, strict=True)):
            ok(api.patch(f"/users/{user_id}", json={"attributes": {"kind": kind, "vip": number < 19}}))
        api.train()
        yield api


def households(api, **request):
    return pl.read_parquet(BytesIO(ok(api.get(api.result(api.post(SYNTHESIZE, json=request))["download"]))))


def scenario(celsius, days=7):
    return [{"timestamp": str(date(2025, 3, 3) + timedelta(day)), "celsius": celsius} for day in range(days)]


def test_new_households_cover_the_real_dates_under_new_ids(service, town):
    made, real = households(service, count=48), town.frame(complete=True)
    assert made["user_id"].n_unique() == 48
    assert not set(made["user_id"]) & set(town.ids)
    assert made["timestamp"].dt.epoch().equals(real["timestamp"].dt.epoch())
    assert made["kwh"].min() >= 0
    assert made["kwh"].mean() == pytest.approx(real["kwh"].mean(), rel=0.3)


def test_a_seed_fixes_the_readings_in_either_format(service):
    request = {"count": 3, "start": "2030-10-26", "end": "2030-10-28"}
    made = households(service, **request)
    text = ok(service.get(service.result(service.post(SYNTHESIZE, json=request | {"format": "csv"}))["download"]))
    assert len(made) == 3 * (24 + 25 + 24)
    assert pl.read_csv(text)["kwh"].equals(made["kwh"])
    assert not households(service, **request, seed=1)["kwh"].equals(made["kwh"])


def test_a_filter_and_a_cold_week_each_raise_the_load(service):
    def load(kind, celsius):
        return households(service, count=20, attributes={"kind": kind}, temperature=scenario(celsius))["kwh"].mean()

    assert load("heating", 0) > 1.2 * load("heating", 12) > 1.5 * load("home", 12)


def test_a_date_in_a_scenario_is_that_days_mean(service):
    by_date = [point | {"celsius": 0 if day == 2 else 14} for day, point in enumerate(scenario(14, 5))]
    by_hour = [point | {"timestamp": f"{point['timestamp']}T{hour:02}:00"} for point in by_date for hour in range(24)]
    first, second = (households(service, count=20, temperature=points)["kwh"] for points in (by_date, by_hour))
    assert first.to_numpy().reshape(20, 5, 24).mean((0, 2)) == pytest.approx(
        second.to_numpy().reshape(20, 5, 24).mean((0, 2)), rel=0.01
    )


def test_a_scenario_of_midnights_is_one_of_dates(service):
    by_date = [point | {"celsius": 0 if day == 1 else 14} for day, point in enumerate(scenario(14, 3))]
    midnights = [point | {"timestamp": f"{point['timestamp']} 00:00:00"} for point in by_date]
    first, second = (households(service, count=2, temperature=points)["kwh"] for points in (by_date, midnights))
    assert first.equals(second)


def test_a_scenario_beyond_the_weather_of_training_is_remarked_on(service):
    def notes(points):
        return service.result(service.post(SYNTHESIZE, json={"count": 1, "temperature": points}))["notes"]

    assert notes(scenario(8, 2)) == []
    assert "1 of the scenario's 2 days" in notes([*scenario(-20, 1), scenario(8, 2)[1]])[0]


def test_new_households_upload_as_measured_readings(service):
    made = households(service, count=2)
    report = service.upload(made, fleet="invented", dry_run=True)
    assert (report["readings"], report["estimated"]) == (len(made), 0)


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"attributes": {"vip": True}}, 422, "Only 19 customers match"),
        ({"attributes": {"vip": 0}}, 422, "types must agree"),
        ({"attributes": {"no such": "thing"}}, 422, 'has the attributes {"no such": "thing"}'),
        ({"start": "2024-05-02", "end": "2024-05-01"}, 422, "after the end"),
        ({"count": 100_000, "start": "2020-01-01", "end": "2024-01-01"}, 413, "Run several jobs"),
        ({"temperature": scenario(5), "end": "2025-03-10"}, 422, "no temperature on 2025-03-10"),
        ({"temperature": scenario(5) + scenario(6, 1)}, 422, "two temperatures"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_at_once(service, request_, status, cause):
    assert cause in refused(service.post(SYNTHESIZE, json=request_), status)


def test_a_small_fleet_or_one_without_temperature_is_refused(trained):
    assert "Only 6 customers" in refused(trained.post(SYNTHESIZE, json={}), 422)
    assert "fewer than 40" in refused(trained.post(f"{SYNTHESIZE}/audit"), 422)
    assert "ignore the scenario" in refused(trained.post(SYNTHESIZE, json={"temperature": scenario(5)}), 422)


def test_an_audit_reports_as_json_and_a_page_and_leaves_no_model(service, town):
    versions = ok(service.get("/models"))
    result = service.result(service.post(f"{SYNTHESIZE}/audit"))
    report, page = ok(service.get(result["download"])), service.get(result["page"])
    assert result["customers"] == 24
    assert report["privacy"] == result["privacy"]
    assert report["privacy"]["closest_day"]["passed"]
    assert page.headers["content-type"].startswith("text/html")
    assert not any(user_id in page.text + json.dumps(report) for user_id in town.ids)
    assert ok(service.get("/models")) == versions
