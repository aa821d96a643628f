"""The tutorial's commands run as printed, and its code is the example's."""

import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

import pytest
from playwright.sync_api import Browser, expect

from api.support import documented
from console.steps import button, field
from harness import ROOT, Reportq
from harness.processes import eventually, free_port

EXAMPLE = ROOT / "examples/export-button"


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def url(reportq: Reportq) -> Iterator[str]:
    """Runs the commands in a copy of the example, with other ports."""
    copy = reportq.folder / "examples/export-button"
    shutil.copytree(EXAMPLE, copy, ignore=shutil.ignore_patterns(".reportq"))
    api, page = free_port(), free_port()
    script = documented("export-button.md", "Run it").replace("8080", str(api))
    path = f"{reportq.binary.parent}:{os.environ['PATH']}"
    env = reportq.env | {"PATH": path, "PORT": str(page)}
    shell = subprocess.Popen(
        ["bash", "-ec", script], cwd=reportq.folder, env=env, start_new_session=True
    )
    try:
        eventually(lambda: is_open(api) and is_open(page), "both servers")
        yield f"http://127.0.0.1:{page}"
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def test_the_file_is_what_the_grid_shows(browser: Browser, url: str) -> None:
    with browser.new_context(locale="de-DE") as context:
        page = context.new_page()
        page.goto(url)
        field(page, "Order").uncheck()
        button(page, "Net").click()
        button(page, "Net").click()
        field(page, "Format").select_option("csv")
        with page.expect_download() as started, page.expect_request("**/exports/*"):
            button(page, "Export").click()
        header, *rows = Path(started.value.path()).read_text("utf-8-sig").splitlines()
        assert (header, rows[0]) == (
            "Datum;Kunde;Netto;Währung",
            "2026-03-09;Alpen Käserei;15890,25;CHF",
        )
        assert [row.split(";")[1] for row in rows] == page.locator(
            "td:nth-child(2)"
        ).all_inner_texts()
        expect(page.get_by_role("status")).to_have_text("Exported 5 rows to orders-2026-03-01.csv")

        for label in ("Date", "Customer", "Net", "Currency"):
            field(page, label).uncheck()
        button(page, "Export").click()
        expect(page.get_by_role("status")).to_contain_text(
            "The export failed: columns: it is empty"
        )

        posing = {"claims": {"tenant_id": "globex"}, "user": "u-1"}
        report = page.request.post(f"{url}/exports", data=posing).json()
        assert (report["params"]["tenant_id"], report["user"]) == ("acme", "u-17")


def test_the_tutorial_quotes_the_example() -> None:
    tutorial = (ROOT / "docs/export-button.md").read_text()
    files = {"toml": "**/*.toml", "python": "*.py", "js": "*.js"}
    blocks = re.findall(r"^```(toml|python|js)\n(.*?)^```", tutorial, re.M | re.S)
    assert len(blocks) >= 4
    for language, block in blocks:
        assert any(dedent(block) in file.read_text() for file in EXAMPLE.glob(files[language])), (
            block
        )
