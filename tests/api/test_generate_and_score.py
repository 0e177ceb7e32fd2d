import numpy as np
import pytest

from app.services import embeddings
from tests.support.api import ok, refused
from tests.support.readings import put_weeks, register, stored, table

HOME = "home-00000"


def test_synthetic_days_follow_the_clock_on_any_dates(trained):
    url = f"/generate/{HOME}?start=2030-10-26&end=2030-10-27&samples=2"
    days = ok(trained.get(url))["days"]
    assert [np.shape(day["samples"]) for day in days] == [(2, 24), (2, 25)]
    second = table(trained.get(f"{url}&format=parquet")).filter(sample=1)
    assert second["kwh"].to_list() == pytest.approx(days[0]["samples"][1] + days[1]["samples"][1])
    assert "synthetic" in refused(trained.post("/readings", content=ok(trained.get(f"{url}&format=csv"))), 422)


def test_each_stored_day_is_scored_as_it_would_be_if_sent(trained):
    stored = ok(trained.get(f"/users/{HOME}/profiles"))["days"]
    scored = ok(trained.get(f"/score/{HOME}"))["days"]
    assert [(day["date"], day["observed"]) for day in scored] == [
        (day["date"], day["quality"].count("measured")) for day in stored
    ]
    assert all(0 <= day["percentile"] <= 1 and day["log_likelihood"] < 0 for day in scored)
    [sent] = ok(trained.post(f"/score/{HOME}", json={"days": [stored[20]]}))["days"]
    for name in ("log_likelihood", "observed", "percentile"):
        assert sent[name] == pytest.approx(scored[20][name], rel=1e-5, abs=1e-5)


def test_a_day_in_watt_hours_is_unlikely(trained):
    day = ok(trained.get(f"/users/{HOME}/profiles"))["days"][20]
    day["kwh"] = [value and value * 1000 for value in day["kwh"]]
    assert ok(trained.post(f"/score/{HOME}", json={"days": [day]}))["days"][0]["percentile"] < 0.01


@pytest.mark.parametrize("absurd", [1000, -99_999])
def test_a_day_with_one_impossible_reading_is_unlikely(trained, absurd):
    day = ok(trained.get(f"/users/{HOME}/profiles"))["days"][20]
    day["kwh"][9], day["quality"][9] = absurd, "measured"
    assert ok(trained.post(f"/score/{HOME}", json={"days": [day]}))["days"][0]["percentile"] < 0.001


def test_anomalies_are_the_users_own_scores_ranked_by_both_tails(trained, fleet):
    reply = ok(trained.get("/fleets/default/anomalies?limit=5"))
    assert (reply["start"], reply["end"]) == ("2024-04-08", "2024-04-14")
    own = [day for user in fleet.ids for day in ok(trained.get(f"/score/{user}?start=2024-04-08"))["days"]]
    tails = sorted(2 * min(day["percentile"], 1 - day["percentile"]) for day in own)
    assert reply["scored"] == len(own)
    assert [day["p_value"] for day in reply["days"]] == pytest.approx(tails[:5], abs=1e-4)
    assert ok(trained.get("/fleets/default/anomalies?start=2020-01-01"))["days"] == []


def test_similar_users_are_nearest_by_their_embeddings(trained, fleet):
    roots = {user: np.sqrt(ok(trained.get(f"/users/{user}/embedding"))["mean"]) for user in fleet.ids}
    distances = {user: np.linalg.norm(root - roots[HOME]) / np.sqrt(2) for user, root in roots.items() if user != HOME}
    similar = ok(trained.get(f"/users/{HOME}/similar?limit=3"))["users"]
    assert [user["distance"] for user in similar] == pytest.approx(sorted(distances.values())[:3], abs=1e-5)
    assert all(user["distance"] == pytest.approx(distances[user["user_id"]], abs=1e-5) for user in similar)


def test_similar_users_who_tie_come_by_likeness_of_size(trained, fleet, monkeypatch):
    monkeypatch.setattr(embeddings, "_root_weights", lambda weights: 1e-9 * weights / weights.max())
    sizes = dict(zip(fleet.ids, np.nanmean(np.abs(fleet.readings().kwh), (1, 2)), strict=True))
    by_size = sorted(sizes, key=lambda user: abs(sizes[user] - sizes[HOME]))
    similar = ok(trained.get(f"/users/{HOME}/similar"))["users"]
    assert similar == [{"user_id": user, "distance": 0} for user in by_size[1:]]


def test_synthetic_days_and_the_embedding_follow_readings_that_came_after_training(api):
    for user in "abc":
        register(api, user)
        put_weeks(api, user, weeks=4)
    api.train(steps=30)
    later = [{"date": day, "kwh": np.roll(kwh, 10).tolist()} for day, kwh in stored(api, "b").items()]
    ok(api.put("/users/b/profiles", json={"days": later}))
    assert ok(api.get("/generate/b"))["embedding"] == "on_the_spot"
    assert [ok(api.get(url))["embedding"] for url in ("/generate/a", "/users/a/embedding")] == 2 * ["trained"]

    sunny = [-0.8 if 9 <= hour < 17 else 0.2 for hour in range(24)]
    ok(api.put("/users/a/profiles", json={"days": [{"date": f"2024-05-{n:02}", "kwh": sunny} for n in range(1, 29)]}))
    reply = ok(api.get("/generate/a"))
    assert np.mean([day["samples"] for day in reply["days"]]) == pytest.approx(np.mean(sunny), abs=0.05)
    assert reply["embedding"] == ok(api.get("/users/a/embedding"))["embedding"] == "on_the_spot"
