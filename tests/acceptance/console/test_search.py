"""Finding a report to ask for."""

import shutil

import pytest
from playwright.sync_api import Page, expect

from api.support import serve_callers, token
from console.steps import button, expect_heading, field, link, run_report, sign_in
from harness import ROOT, Reportq, Serve


@pytest.fixture(autouse=True)
def sample(reportq: Reportq) -> None:
    shutil.copytree(ROOT / "examples/shop", reportq.catalog, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("search", "best"),
    [("sales", "Sales by region"), ("monthly", "Monthly statement"), ("orders", "Orders")],
)
def test_enter_opens_the_best_match(page: Page, serve: Serve, search: str, best: str) -> None:
    page.goto(serve().url)
    field(page, "Search the reports").fill(search)
    page.keyboard.press("Enter")
    expect_heading(page, best)
    page.go_back()
    expect(field(page, "Search the reports")).to_have_value(search)


def test_the_local_caller_is_told_how_to_get_a_claim(page: Page, serve: Serve) -> None:
    server = serve()
    page.goto(server.url)
    expect(page.get_by_role("listitem").filter(has_text="Monthly sales")).to_contain_text(
        "tenant_id"
    )
    link(page, "Monthly sales").click()
    expect(page.get_by_text("reportq serve --claim tenant_id=VALUE")).to_be_visible()
    expect(button(page, "Run report")).to_be_disabled()

    server.kill()
    page.goto(f"{serve('--claim', 'tenant_id=acme').url}/#/new/tenant-sales")
    run_report(page)


def test_a_caller_with_a_token_is_told_how_to_get_a_claim(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    page.goto(f"{serve_callers(reportq, serve).server.url}/#/new/tenant-sales")
    sign_in(page, token("on-call"))
    expect(page.get_by_text("without the claim tenant_id")).to_contain_text("callers file")
