"""One real service and one real Chromium. A test fails on any error in the page, and on any request to another host."""

from contextlib import contextmanager
from datetime import UTC, date, datetime
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from app.simulator import simulate
from tests.support import readings, servers
from tests.support.api import RemoteApi, ok
from tests.support.dashboard import MARKUP

PATIENCE_MILLISECONDS = 180_000
HEADLESS_SHELL = "chromium-headless-shell"  # it takes half the CPU of the whole browser
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with servers.Loadloom("serve", tmp_path_factory.mktemp("data")) as server, RemoteApi(server.url) as api:
        yield api


@pytest.fixture(scope="package")
def town(service):
    """Madrid, over autumn's clock change. The user named MARKUP lacks only the second 02:00 of 27 October."""
    made = simulate(42, 22, start=date(2024, 10, 14), kinds=["home"] * 41 + ["solar"])
    whole = made[:1].frame(complete=True).with_columns(user_id=pl.lit(MARKUP))
    repeated = pl.col("timestamp").dt.convert_time_zone("UTC") == datetime(2024, 10, 27, 1, tzinfo=UTC)
    service.upload(pl.concat([whole.filter(~repeated), made[1:].frame()]), "town")
    ok(service.put("/fleets/town", json=readings.MADRID | {"holidays": "ES"}))
    ok(service.put("/fleets/town/temperature", content=made.temperature().write_csv()))
    return service.train("town")["model_version"]


@pytest.fixture(scope="package")
def context(service):
    """In a zone that is no fleet's, and whose clocks change on other days."""
    chromium = HEADLESS_SHELL if servers.program(HEADLESS_SHELL) else "chromium"
    servers.need(chromium)
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=servers.program(chromium), args=OFFLINE)
        options = {"timezone_id": "America/Los_Angeles", "reduced_motion": "reduce"}
        context = browser.new_context(base_url=str(service.base_url), **options)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        yield context
        browser.close()


@pytest.fixture
def faults():
    """Chromium reports a breach of the content security policy as a console error."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def refusal(faults):
    """Around a request that is meant to fail, since the console reports that too."""

    @contextmanager
    def expected(cause):
        yield
        assert any(str(cause) in fault for fault in faults)
        faults[:] = [fault for fault in faults if str(cause) not in fault]

    return expected


@pytest.fixture
def page(context, service, faults):
    def check_host(request):
        if urlsplit(request.url.removeprefix("blob:")).netloc != service.base_url.netloc.decode():
            faults.append(request.url)

    with context.new_page() as page:
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", check_host)
        yield page
        page.evaluate("localStorage.clear()")


@pytest.fixture
def visit(page):
    """Opens a view's own address, signed in."""
    page.add_init_script(f"sessionStorage.setItem('loadloom.key', '{servers.KEY}')")
    return lambda address: page.goto(f"/#/{address}")
