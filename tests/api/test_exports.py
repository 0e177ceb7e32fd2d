from io import BytesIO

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from app.simulator import simulate
from tests.support.api import BRIEF, ok, refused
from tests.support.metrics import samples
from tests.support.readings import put_day, put_weeks, register, table

RANGE = {"start": "2024-03-25", "end": "2024-04-20"}


def export(api, **request):
    return table(api.get(api.result(api.post("/exports", json=request))["download"]))


@pytest.mark.parametrize(("kind", "route"), [("imputed", "impute"), ("synthetic", "generate"), ("scores", "score")])
def test_an_export_is_the_users_own_replies_whatever_the_split(trained, fleet, kind, route):
    query = RANGE | {"seed": 3, "format": "parquet"}
    replies = pl.concat(table(trained.get(f"/{route}/{user}", params=query)) for user in fleet.ids)
    for split in (None, 4):
        whole = export(trained, kind=kind, beyond_readings=True, users_per_part=split, **query)
        assert_frame_equal(whole, replies, check_row_order=False, rel_tol=1e-5, abs_tol=1e-5)


def test_by_default_nothing_is_filled_past_a_users_readings(trained, fleet):
    def ends(frame):
        stamps = pl.col("timestamp").dt.epoch()
        return frame.group_by("user_id").agg(first=stamps.min(), last=stamps.max()).sort("user_id")

    assert_frame_equal(ends(export(trained, start="2023-01-01", end="2025-01-01")), ends(fleet.frame()))
    assert "Give start and end" in refused(trained.post("/exports", json={"beyond_readings": True}), 422)


def test_csv_has_one_header_and_the_result_names_its_origin(trained):
    result = trained.result(trained.post("/exports", json={"format": "csv", "users_per_part": 1}))
    frame = pl.read_csv(BytesIO(ok(trained.get(result["download"]))))
    assert frame["kwh"].to_list() == pytest.approx(export(trained)["kwh"].to_list(), abs=1e-5)
    revision = ok(trained.get("/fleets/default"))["revision"]
    assert (result["rows"], result["model_version"], result["data_revision"]) == (len(frame), 1, revision)


@pytest.mark.parametrize("kind", ["imputed", "scores"])
def test_a_range_without_readings_gives_an_empty_table(trained, kind):
    empty = export(trained, kind=kind, start="2020-01-01", end="2020-01-02")
    assert (len(empty), empty.schema) == (0, export(trained, kind=kind, **RANGE).schema)


def test_a_synthetic_export_may_start_after_the_readings(trained, fleet):
    assert len(export(trained, kind="synthetic", start="2045-01-01")) == len(fleet.ids) * 24


@pytest.mark.parametrize("edge", [{"start": "2010-01-01"}, {"end": "2040-01-01"}])
def test_a_synthetic_export_with_one_end_keeps_to_the_limit_on_ranges(trained, edge):
    assert "the limit is 3660" in refused(trained.post("/exports", json={"kind": "synthetic", **edge}), 422)


def test_a_rule_passes_over_a_user_without_readings(api):
    register(api)
    put_weeks(api, weeks=1)
    register(api, "empty")
    result = api.result(api.post("/exports", json={"method": "like_days", "beyond_readings": True, **RANGE}))
    assert (result["users"], result["users_left_out"]) == (1, 1)
    assert "'empty'" in refused(
        api.post("/impute", params=RANGE | {"method": "like_days"}, json={"user_ids": ["a", "empty"]}), 422
    )


def test_estimates_and_readings_in_an_outage_are_nothing_to_go_by(api, fleet):
    api.upload(fleet.frame())
    api.train(**BRIEF)
    for user in ("estimated", "cut off", "empty"):
        register(api, user)
    ok(put_day(api, "2024-04-01", [250] * 24, "estimated", quality=["estimated"] * 24))
    ok(put_day(api, "2024-04-01", [0, None, 0] + [None] * 21, "cut off"))
    outage = {"start": "2024-04-01T00:00", "end": "2024-04-01T03:00", "user_id": "cut off"}
    ok(api.post("/fleets/default/outages", json=outage))

    for options, left_out, with_rows in (({}, 2, 6), ({"method": "linear"}, 3, 6), ({"beyond_readings": True}, 0, 9)):
        result = api.result(api.post("/exports", json={"start": "2024-04-01", "end": "2024-04-01"} | options))
        assert (result["users"], result["users_left_out"]) == (9 - left_out, left_out)
        assert table(api.get(result["download"]))["user_id"].n_unique() == with_rows


def test_a_small_fleet_is_split_for_several_workers_too(api):
    api.upload(simulate(40, 2).frame())
    ok(api.post("/exports", json={"method": "linear"}))
    assert samples(ok(api.get("/metrics")))["loadloom_jobs_queued",] == 3
