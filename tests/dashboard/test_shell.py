from playwright.sync_api import expect

from tests.support.dashboard import card, press
from tests.support.servers import KEY


def test_a_key_in_the_address_signs_in_and_leaves_no_trace(page, town):
    page.goto(f"/#key={KEY}")
    expect(page.get_by_role("navigation")).to_be_visible()
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert not any(KEY in entry["url"] for entry in history)
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_view_says_when_it_is_loading_and_why_it_failed(page, visit, town, refusal):
    held = []
    page.route("**/load", lambda route: held.append(route), times=1)
    with page.expect_request("**/load"):
        visit("fleets/town")
    expect(page.get_by_role("status")).to_have_text("Loading…")
    with refusal("ERR_FAILED"):
        held.pop().abort()
        expect(page.get_by_role("alert")).to_contain_text("The service did not answer")
    press(page, "Try again")
    expect(card(page, "Total load")).to_be_visible()
    with refusal(404):
        visit("fleets/town/users/nobody")
        expect(page.get_by_role("alert")).to_contain_text("nobody")
    visit("nowhere")
    expect(page.get_by_role("alert")).to_contain_text("There is no page at this address")


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 24)")
    press(page, "Theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_the_policy_stops_markup_from_being_parsed(page, refusal):
    page.goto("/")
    with refusal("TrustedHTML"), page.expect_console_message():
        assert page.evaluate("try { document.body.innerHTML = '<b>a</b>' } catch (error) { error.name }") == "TypeError"
