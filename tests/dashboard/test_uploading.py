import re

import polars as pl
from playwright.sync_api import expect

from app.simulator import simulate
from tests.support import readings
from tests.support.api import ok
from tests.support.dashboard import MARKUP, card, press

DROP = """([name, text]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], name));
    return transfer;
}"""


def test_a_first_visit_leads_from_a_key_to_a_filled_gap(page, service, refusal):
    key = ok(service.post("/keys", json={"name": "new", "scope": "write", "fleets": ["first"]}))["key"]
    page.goto("/")
    with refusal(401):
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("key")
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")

    expect(page.get_by_role("heading", level=1)).to_have_text("Start with a meter file")
    page.get_by_label("Fleet").fill("first")
    page.get_by_label("Time zone").fill("Europe/Madrid")
    page.get_by_label("Holidays").fill("ES")
    frame = simulate(2, 21, prefix="first-").frame(complete=True).with_row_index()
    frame = frame.filter(~pl.col("index").is_between(200, 211)).drop("index")
    page.locator(".drop").dispatch_event(
        "drop", {"dataTransfer": page.evaluate_handle(DROP, [MARKUP, frame.write_csv()])}
    )
    expect(card(page, "What was understood")).to_contain_text(re.compile("long table.*kWh.*Missing12"))
    assert service.get("/fleets/first").status_code == 404

    press(page, f"Store {len(frame)} readings")
    expect(page.get_by_role("status").first).to_contain_text(f"Stored {MARKUP} in first")
    assert ok(service.get("/fleets/first"))["holidays"] == "ES"
    page.get_by_label("Steps").fill("10")
    press(page, "Train")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("link", name="Look at the fills").click()
    expect(page.locator(".figures")).to_contain_text(re.compile(r"12 intervals in 1 gap.*Version \d"))
    expect(card(page, "Readings")).to_contain_text("8 Jan 2024 – 10 Jan 2024")


def test_a_refused_file_is_settled_by_an_option_and_can_be_reverted(page, visit, service, refusal):
    ok(service.put("/fleets/spare", json=readings.MADRID))
    visit("fleets/spare")
    page.get_by_role("link", name="Upload a meter file").click()
    rows = "".join(f"2024-05-01 {hour:02}:00,{1 + hour % 3}\n" for hour in range(24))
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": f"timestamp,kwh\n{rows}".encode()}
    page.get_by_label("Drop a file").set_input_files(file)
    with refusal(422):
        press(page, "Check the file")
        expect(page.get_by_role("alert")).to_contain_text("user_id")
    page.locator("[name=user_id]").fill("00123")
    press(page, "Check the file")
    expect(card(page, "What was understood")).to_contain_text("48.000 kWh")
    page.locator("[name=unit]").select_option("Wh")
    expect(card(page, "What was understood")).to_have_count(0)
    press(page, "Check the file")
    press(page, "Store 24 readings")
    expect(card(page, "Past uploads")).to_contain_text("0.048 kWh")

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Revert")
    expect(card(page, "Past uploads")).to_contain_text("Reverted")
    assert ok(service.get("/fleets/spare/load"))["days"] == []


def test_past_uploads_and_the_explorer_keep_up_with_new_readings(page, visit, service, town):
    frame = simulate(1, 14, prefix="next-").frame(complete=True)
    service.upload(frame, "next")
    service.result(service.post("/representations", json={"fleet": "next"}))
    visit("fleets/next/explorer")
    expect(card(page, "Latent space")).to_be_visible()
    expect(page.locator(".notice")).to_have_count(0)

    ok(readings.put_day(service, "2024-01-02", [1.0] * 24, frame["user_id"][0]))
    page.reload()
    expect(page.locator(".notice")).to_contain_text("has changed since")

    visit("fleets/town/upload")
    page.get_by_label("A new name makes a new fleet").fill("next")
    corrected = frame.head(24).with_columns(pl.col("kwh") + 1).write_csv().encode()
    page.get_by_label("Drop a file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": corrected})
    press(page, "Check the file")
    press(page, "Store 24 readings")
    expect(card(page, "Past uploads").get_by_role("button", name="Revert")).to_have_count(2)
