"""A real server and a real browser. Without Chromium these tests skip, except in CI."""

import os

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driver import BrowserDriver, find_chromium, serve_dashboard, start_browser


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        message = "Chromium was not found: install it, or name it in EWOM_CHROMIUM."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    with sync_playwright() as playwright:
        yield start_browser(playwright)


@pytest.fixture(scope="session")
def address(browser, tmp_path_factory):
    with serve_dashboard(tmp_path_factory.mktemp("elsewhere")) as url:
        yield url


@pytest.fixture
def dashboard(browser, address):
    """A new session. Afterwards, checks that it had no script error and no external request."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        driver = BrowserDriver(context.new_page(), address)
        yield driver
        assert driver.external_requests == []
        assert driver.script_errors == []
