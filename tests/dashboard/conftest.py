"""One real service and one real Chromium. A test fails on any error in the page, and on any request to another host."""

from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import servers
from tests.support.api import RemoteApi

PATIENCE_MILLISECONDS = 180_000
HEADLESS_SHELL = "chromium-headless-shell"  # it takes half the CPU of the whole browser
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with servers.Loadloom("serve", tmp_path_factory.mktemp("data")) as server, RemoteApi(server.url) as api:
        yield api


@pytest.fixture(scope="module")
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
