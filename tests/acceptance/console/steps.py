"""What a person does in the console."""

import json
import re
from pathlib import Path
from typing import Any

from playwright.sync_api import Locator, Page, expect


def button(within: Page | Locator, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


def link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True)


def field(page: Page, label: str) -> Locator:
    return page.get_by_label(label, exact=True)


def rows(page: Page) -> Locator:
    return page.locator("tbody tr")


def expect_heading(page: Page, title: str) -> None:
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def expect_status(page: Page, status: str) -> None:
    expect(page.get_by_role("status")).to_have_text(status)


def expect_message(page: Page, label: str, words: str) -> None:
    """The field's error, warning or hint matches the pattern `words`."""
    expect(field(page, label)).to_have_accessible_description(re.compile(words))


def notices(page: Page) -> Locator:
    return page.locator(".notice")


def preview(page: Page) -> Any:
    """The request that is shown beside the form."""
    return json.loads(page.locator("aside pre").inner_text())


def run_report(page: Page) -> str:
    """Sends the form, waits for the report to succeed, and returns its hashcode."""
    button(page, "Run report").click()
    expect_status(page, "Succeeded")
    return page.url.rsplit("/", 1)[1]


def download(page: Page) -> tuple[str, str]:
    """Presses Download, and returns the file's name and text."""
    with page.expect_download() as started:
        button(page, "Download").click()
    return started.value.suggested_filename, Path(started.value.path()).read_text("utf-8-sig")


def sign_in(page: Page, token: str) -> None:
    field(page, "Token").fill(token)
    button(page, "Sign in").click()
