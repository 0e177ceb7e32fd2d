from datetime import timedelta
from unittest.mock import MagicMock

import polars as pl
import pytest

from app.services import drift
from tests.support.api import ok
from tests.support.metrics import samples
from tests.support.readings import put_weeks, register


def scrape(api):
    return samples(ok(api.get("/metrics")))


def test_latency_is_by_route_template_and_no_caller_can_make_up_a_label(api):
    for path in ("/users/private-1", "/users/private-2", "/private-3/x"):
        api.get(path)
    assert scrape(api)["loadloom_request_seconds_count", "GET", "/users/{user_id}", "404"] == 2
    assert scrape(api)["loadloom_request_seconds_count", "other", "other", "404"] == 1
    assert "private" not in api.get("/metrics").text


def test_the_queue_and_outcomes_follow_the_jobs_of_the_keys_fleets(api):
    register(api)
    put_weeks(api, weeks=1)
    cancelled, waiting = (ok(api.post("/exports", json={"method": "linear"})) for _ in range(2))
    ok(api.post(f"/jobs/{cancelled['id']}/cancel"))
    assert (scrape(api)["loadloom_jobs_queued",], scrape(api)["loadloom_oldest_queued_seconds",] > 0) == (1, True)
    api.ended(waiting)
    found = scrape(api)
    assert (found["loadloom_jobs_queued",], found["loadloom_oldest_queued_seconds",]) == (0, 0)
    assert [found["loadloom_jobs_finished", "export", state] for state in ("succeeded", "cancelled")] == [1, 1]

    key = ok(api.post("/keys", json={"name": "other", "scope": "read", "fleets": ["other"]}))["key"]
    assert 'kind="export"' not in api.get("/metrics", headers={"Authorization": f"Bearer {key}"}).text


def test_drift_shows_when_the_newest_days_stop_fitting(api, fleet, monkeypatch):
    api.upload(frame := fleet.frame())
    version = api.train()["model_version"]
    drift.refresh(api.runtime)
    before = scrape(api)
    assert before["loadloom_model_version", "default"] == version
    assert 0 < before["loadloom_model_age_seconds", "default"] < 3600
    assert 30 < before["loadloom_drift_days", "default"] <= drift.NEWEST_DAYS * len(fleet.ids)
    assert before["loadloom_drift_mean_percentile", "default"] == pytest.approx(0.5, abs=0.3)

    newest = frame.filter(pl.col("timestamp") > pl.col("timestamp").max() - timedelta(drift.NEWEST_DAYS))
    api.upload(newest.with_columns(pl.col("kwh").shuffle(seed=0)))  # as if the meters' ids had been mixed up
    unlikely = "loadloom_drift_unlikely_share", "default"
    drift.refresh(api.runtime)
    assert scrape(api)[unlikely] == before[unlikely]  # too soon
    monkeypatch.setattr(drift, "AT_MOST_EVERY", timedelta(0))
    drift.refresh(api.runtime)
    assert scrape(api)[unlikely] > before[unlikely] + 0.3


def test_a_hosts_tracer_gets_no_user_id(api, monkeypatch):
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", MagicMock(return_value=(provider := MagicMock())))
    assert api.get("/users/00123").status_code == 404
    assert "00123" not in str(provider.mock_calls)
