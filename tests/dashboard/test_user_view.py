import re
from datetime import date
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support import readings
from tests.support.api import ok
from tests.support.dashboard import MARKUP, card, downloaded, press

USER = f"fleets/town/users/{quote(MARKUP, safe='')}"


def test_the_curve_tells_autumns_two_hours_apart_and_a_fill_from_a_reading(page, visit, service, town):
    day = ok(service.get(f"/impute/{quote(MARKUP)}", params={"start": "2024-10-27", "end": "2024-10-27"}))["days"][0]
    visit(f"{USER}?day=2024-10-27")
    curve, readout = page.get_by_role("application"), card(page, "Readings").locator(".readout")
    for _ in range(3):
        curve.press("ArrowRight")
    expect(readout).to_have_text(f"Sun 27 Oct 2024, 02:00 UTC+2Measured{day['kwh'][2]:g} kWh")
    curve.press("ArrowRight")
    band = f"90% between {day['quantiles']['0.05'][3]:.3f} and {day['quantiles']['0.95'][3]:.3f}"
    expect(readout).to_have_text(f"Sun 27 Oct 2024, 02:00 UTC+1Filled≈ {day['kwh'][3]:.3f} kWh{band}")

    for _ in range(6):
        curve.press("+")
    expect(page).to_have_url(re.compile("from=2024-10-27T01:00Z&to=2024-10-27T02:00Z"))
    inks = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(canvas.width * 0.2, 12, canvas.width * 0.6, 290);
        const any = (test) => data.some((red, at) => at % 4 === 0 && data[at + 3] > 200 && test(red, data[at + 2]));
        return { blue: any((red, blue) => blue > red + 80), orange: any((red, blue) => red > blue + 80) };
    }"""
    assert curve.locator("canvas").evaluate(inks) == {"blue": False, "orange": True}
    curve.press("PageDown")
    assert curve.locator("canvas").evaluate(inks) == {"blue": True, "orange": False}


def test_a_user_has_zooms_synthetic_days_scores_neighbours_and_downloads(page, visit, service, town):
    visit(USER)
    readings_card = card(page, "Readings")
    press(page, "Year")
    expect(readings_card).to_contain_text("14 Oct 2024 – 4 Nov 2024")
    box = readings_card.locator(".u-over").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 1.5 / 22, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 4.5 / 22, box["y"] + 50)
    page.mouse.up()
    page.get_by_label("Synthetic days").check()
    page.reload()
    expect(readings_card).to_contain_text(re.compile("15 Oct 2024 – 18 Oct 2024.*never measured"))
    expect(page.get_by_role("img", name="Synthetic energy")).to_be_visible()

    page.get_by_role("button", name="Mon 4 Nov 2024: likelier than").press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(readings_card).to_contain_text("Mon 28 Oct 2024, 24 hours")

    saved = downloaded(page, page.get_by_role("group", name="With fills").get_by_text("CSV"))
    assert saved == ok(service.get(f"/impute/{quote(MARKUP)}", params={"format": "csv"}))
    card(page, "Similar users").get_by_role("link").first.click()
    nearest = ok(service.get(f"/users/{quote(MARKUP)}/similar"))["users"][0]["user_id"]
    expect(page.get_by_role("heading", level=1)).to_have_text(nearest)


def test_a_fleet_with_no_model_can_be_looked_at_over_springs_short_day(page, visit, service):
    readings.register(service, "early", "plain")
    ok(readings.put_day(service, "2024-03-31", [0.5, 0.6, 0.7, *[None] * 20], "early"))
    readings.put_weeks(service, "early", date(2024, 4, 1))
    visit("fleets/plain/users/early?day=2024-03-31")
    expect(card(page, "Readings")).to_contain_text("Sun 31 Mar 2024, 23 hours")
    for _ in range(3):
        page.get_by_role("application").press("ArrowRight")
    expect(card(page, "Readings")).to_contain_text("03:00 UTC+2Measured0.7 kWh")
    expect(page.get_by_role("status")).to_contain_text("filled from like days")
    for tab, text in ("Fleet", "Scores need a model"), ("Models", "No versions yet"), ("Jobs", "No jobs yet"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.get_by_role("main")).to_contain_text(text)


def test_an_address_shows_the_days_that_it_names_or_is_refused(page, visit, service, refusal):
    readings.register(service, "old", "years")
    readings.put_weeks(service, "old", date(2022, 5, 2), weeks=1)
    ok(readings.put_day(service, "2024-05-01", [1.0] * 24, "old"))
    visit("fleets/years/users/old?from=2022-05-03T04:00Z&to=2022-05-03T06:00Z")
    expect(card(page, "Readings")).to_contain_text("Tue 3 May 2022, 06:00")
    for query, cause in ("day=2024-02-31", "not a date"), ("from=2024-05-01T00:00", "not a time with an offset"):
        visit(f"fleets/years/users/old?{query}")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    with refusal(422):
        visit("fleets/years?search=a/b")
        expect(card(page, "Users").get_by_role("alert")).to_contain_text(re.compile("^search: Use text without"))
