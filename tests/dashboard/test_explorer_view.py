from datetime import date, timedelta
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.dashboard import MARKUP, card, press
from tests.support.servers import wait_for


def test_days_are_explored_lassoed_labelled_and_conditioned_on(page, visit, service, town):
    visit("fleets/town/explorer")
    page.get_by_label("Day of the week").check()
    press(page, "Learn a representation")
    expect(card(page, "Scores")).to_contain_text("Weekend")
    for feature, marked in ("holiday", 1), ("is_weekday", 6), ("temperature", 0):
        page.get_by_label("Colour by").select_option(feature)
        assert (page.locator(".dots > *").count(), page.locator(".dots > path").count()) == (22, marked)
    page.locator(".dots > *").first.click(force=True)
    expect(card(page, "Chosen day").get_by_role("heading")).to_have_text("Mon 14 Oct 2024")
    expect(card(page, "Chosen day").get_by_role("row")).to_have_count(6)

    box = page.locator(".scatter").bounding_box()
    centres = page.locator(".dots > *").evaluate_all("dots => dots.map(dot => dot.cx.baseVal.value / 880)")
    inside = [str(date(2024, 10, 14) + timedelta(n)) for n, x in enumerate(centres) if x < 0.5]
    for corner, (x, y) in enumerate([(0.005, 0.01), (0.5, 0.01), (0.5, 0.99), (0.005, 0.99)]):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        if corner == 0:
            page.mouse.down()
    page.mouse.up()
    page.get_by_role("combobox", name="Label", exact=True).fill(MARKUP)
    press(page, "Add label")
    expect(page.locator(".labels")).to_contain_text(MARKUP)
    assert ok(service.get("/labels?fleet=town"))["items"] == [{"name": MARKUP, "dates": inside}]

    press(page, "Retrain on this label")
    expect(page.get_by_role("checkbox", name=f"Label: {MARKUP}")).to_be_checked()
    assert ok(service.get("/representations?fleet=town"))["items"][0]["conditions"] == ["weekday", f"label:{MARKUP}"]

    page.goto(f"{page.url}?day={inside[0]}&label={quote(MARKUP)}")
    expect(card(page, "Chosen day").locator(".tags").first).to_contain_text(MARKUP)
    page.get_by_role("application").press(" ")
    page.get_by_role("application").press("ArrowRight")
    assert f"day={inside[0]}" not in page.url
    press(page, "Remove label")
    wait_for(lambda: inside[0] not in service.get("/labels?fleet=town").text)
