"""Headless Chromium, in which any script error or refused resource fails the test."""

import shutil
from collections.abc import Iterator
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Browser, ConsoleMessage, Page, Request, expect, sync_playwright


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; infra/emulator/install debian installs it"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        # No name resolves, so the browser reaches nothing but the tests' servers.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        # Playwright turns the back/forward cache off, but users have it on.
        with playwright.chromium.launch(
            executable_path=chromium,
            args=[rules],
            ignore_default_args=["--disable-back-forward-cache"],
        ) as launched:
            yield launched


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    faults: list[str] = []

    def on_message(message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request: Request) -> None:
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(f"a request to {request.url}")

    with browser.new_context(timezone_id="Europe/Copenhagen", locale="en-US") as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", on_message)
        opened.on("request", on_request)
        yield opened
    assert faults == []
