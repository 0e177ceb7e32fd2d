import re

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.dashboard import card, downloaded, press


def test_a_version_is_shown_beside_the_rules_and_audited(page, visit, service, town):
    visit("fleets/town/models")
    backtest = ok(service.get(f"/models/{town}"))["evaluation"]["backtest"]
    shown = card(page, "Backtest").get_by_role("row", name="All gaps").locator(".barred")
    expect(shown).to_have_count(4)
    crps = [backtest[method]["crps"] for method in ("model", "like_days", "utility_rule", "linear")]
    assert list(map(float, shown.all_inner_texts())) == pytest.approx(crps, abs=6e-4)
    for title in "Calibration", "Learning curves", "User dictionary", "Pattern dictionary":
        expect(card(page, title).get_by_role("img").first).to_be_visible()
    press(page, "Run an audit")
    expect(card(page, "Synthetic audit")).to_contain_text(re.compile(r"Membership, AUC\d\.\d\d"))
    assert b"<svg" in downloaded(page, page.get_by_role("button", name="Download the report"))


def test_a_version_is_activated_and_rolled_back(page, visit, service, town, refusal):
    def switch(action, version):
        visit(f"fleets/town/models/{version}")
        press(page, action)
        expect(page.get_by_role("row", name=f"Version {version} ")).to_contain_text("Active")
        assert ok(service.get("/fleets/town"))["active_version"] == version

    switch("Activate", service.train("town", recipe="paper", activate=False)["model_version"])
    expect(page.get_by_role("img", name="Loss of the VAE", exact=True)).to_be_visible()
    with refusal(422):  # this recipe has no place for exports, but the user can still be looked at
        visit("fleets/town/users/solar-00041")
        expect(page.locator(".notice")).to_contain_text("filled from like days instead")
    service.result(service.post("/exports", json={"fleet": "town", "kind": "scores", "start": "2024-11-04"}))
    visit("fleets/town/jobs")
    expect(page.get_by_role("row").nth(1)).to_contain_text("41 users 1 user left out")
    switch("Roll back", town)


def test_a_running_job_is_cancelled(page, visit, service, town):
    job = ok(service.post("/fleets/town/train", json={"steps": 1_000_000}))
    visit("fleets/town/jobs")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_role("row").nth(1)).to_contain_text("Cancelled")
    assert service.ended(job)["state"] == "cancelled"
