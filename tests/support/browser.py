"""Headless Chromium for the tests of web pages. conftest.py imports these fixtures for all tests."""

import shutil

import pytest
lazy from playwright.sync_api import sync_playwright

from tests.support.process import TIMEOUT

_CHROMIUM_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")  # Playwright runs an event loop, which must not outlive the module
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("there is no chromium on PATH to open pages in")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=_CHROMIUM_OPTIONS)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """A function that opens a file as a Playwright page.

    The test fails if a page reports an error or requests any other URL.
    """
    contexts, errors = [], []

    def open_file(path, fragment="", **options):
        contexts.append(
            browser.new_context(offline=True, **{"viewport": {"width": 1440, "height": 900}} | options)
        )
        page, url = contexts[-1].new_page(), path.resolve().as_uri()
        page.set_default_timeout(TIMEOUT * 1000)
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or errors.append(request.url))
        page.goto(f"{url}#{fragment}" if fragment else url)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert not errors
