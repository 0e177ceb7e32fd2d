import polars as pl
from playwright.sync_api import expect

from tests.support import readings
from tests.support.api import ok
from tests.support.dashboard import MARKUP, card, downloaded, press


def test_a_fleet_is_paged_searched_and_exported(page, visit, service, town):
    visit("fleets/town")
    worst = ok(service.get("/fleets/town/anomalies"))["days"][0]
    expect(card(page, "Least likely days").get_by_role("link").first).to_have_text(worst["user_id"])
    users = card(page, "Users")
    expect(users.get_by_role("link")).to_have_count(40)
    press(users, "Next page")
    expect(users.get_by_role("link")).to_have_count(2)
    page.get_by_label("Search users").fill("50%")
    expect(users.get_by_role("link")).to_have_text([MARKUP])
    page.reload()
    users.locator("rect.part").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(card(page, "Readings")).to_contain_text("Sun 27 Oct 2024, 25 hours")

    page.go_back()
    page.get_by_label("Search users").fill("nobody")
    expect(users).to_contain_text("No user's id has that text")
    press(page, "Export filled CSV")
    exported = pl.read_csv(downloaded(page, page.get_by_role("button", name="imputed.csv")))
    assert exported["user_id"].n_unique() == 42


def test_a_large_fleet_is_scored_only_on_request(page, visit, service, town):
    listed = {"items": [ok(service.get("/fleets/town")) | {"users": 5000}]}
    page.route("**/fleets?*", lambda route: route.fulfill(json=listed))
    visit("fleets/town")
    press(page, "Rank the last day")
    expect(card(page, "Least likely days")).to_contain_text("user-days, Mon 4 Nov 2024.")


def test_silence_is_missing_only_while_readings_are_due_and_is_never_a_load_of_zero(page, visit, service):
    for user_id, dates in {"back": (1, 6), "gone": (1, 3), "mute": (1,), "new": (6,)}.items():
        readings.register(service, user_id, "export")
        for day in dates:
            ok(readings.put_day(service, f"2024-05-0{day}", [-1.0] * 24, user_id))
    ok(service.patch("/users/gone", json={"active_to": "2024-05-03"}))

    visit("fleets/export?start=2024-05-03")
    expect(page.locator(".figures")).to_contain_text("Highest day−24 kWh3 May 2024")
    rows = page.locator(".coverage li")
    expect(rows).to_have_text(["back25.0%", "gone100.0%", "mute0.0%", "new100.0%"])
    grades = rows.evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('rect')].map(one => one.classList[0]))"
    )
    assert grades == [["none", "whole"], ["whole", "outside"], ["none"], ["outside", "whole"]]
    page.get_by_role("link", name="mute").click()
    expect(page.locator(".figures")).to_contain_text("120 intervals in 1 gap")
