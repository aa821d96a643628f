"""Signing in and out. Nothing of one caller outlives its sign-in."""

from typing import Any

import pytest
from playwright.sync_api import Page, Route, expect

from api.support import CALLERS, LINES, ONE_ROW, Callers, serve_callers, token
from console.steps import (
    button,
    download,
    expect_heading,
    field,
    link,
    notices,
    rows,
    run_report,
    sign_in,
)
from harness import Reportq, Serve, eventually

SECRET = "acme-only"

# This listener runs before the console's, so it sees the page as the cache kept it.
RECORD_RESTORE = """
addEventListener("pageshow", (event) => {
  if (event.persisted) window.restoredWith = document.title + document.body.textContent;
});
"""


@pytest.fixture
def callers(reportq: Reportq, serve: Serve) -> Callers:
    reportq.define(
        "invoice",
        f'sql = "select $note as note, * from lines"\n'
        f'params.note = {{ type = "text", default = "none" }}\n{LINES}',
    )
    return serve_callers(reportq, serve)


def fill_in_invoice(page: Page) -> None:
    link(page, "invoice").click()
    field(page, "Note").fill(SECRET)
    field(page, "Lines").fill(f'[{{"item": "{SECRET}"}}]')


def expect_blank_invoice(page: Page) -> None:
    expect(field(page, "Note")).to_have_value("none")
    expect(field(page, "Lines")).to_have_value("")


def revoke_acme(reportq: Reportq, callers: Callers) -> None:
    (reportq.folder / "callers.toml").write_text(CALLERS.replace(token("acme"), token("renewed")))
    callers.server.restart()


def test_a_refused_token_takes_its_callers_input_with_it(
    page: Page, reportq: Reportq, callers: Callers
) -> None:
    page.goto(callers.server.url)
    sign_in(page, token("acme"))
    fill_in_invoice(page)
    run_report(page)
    link(page, "Recent").click()
    expect(rows(page)).to_have_count(1)
    revoke_acme(reportq, callers)
    link(page, "New report").click()
    sign_in(page, token("globex"))
    link(page, "invoice").click()
    expect_blank_invoice(page)
    page.evaluate("history.go(-3)")
    expect_heading(page, "Not found")
    page.go_back()
    expect_blank_invoice(page)


def test_an_earlier_callers_filters_leave_the_history(page: Page, callers: Callers) -> None:
    page.goto(f"{callers.server.url}/#/reports?user={SECRET}")
    sign_in(page, token("acme"))
    expect(field(page, "User")).to_have_value(SECRET)
    button(page, "Sign out").click()
    sign_in(page, token("globex"))
    expect_heading(page, "New report")
    # Going back loads a document, which would end the script before it answers.
    page.evaluate("setTimeout(() => history.back())")
    expect_heading(page, "Recent reports")
    expect(field(page, "User")).to_have_value("")
    assert SECRET not in page.evaluate("location.href")


def test_an_answer_for_an_earlier_caller_is_dropped(
    page: Page, reportq: Reportq, callers: Callers
) -> None:
    page.goto(callers.server.url)
    sign_in(page, token("acme"))
    fill_in_invoice(page)
    run_report(page)
    held: list[Route] = []
    page.route(
        "**/reports/*",
        lambda route: held.append(route) if route.request.method == "DELETE" else route.fallback(),
    )
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    revoke_acme(reportq, callers)
    link(page, "New report").click()
    sign_in(page, token("globex"))
    expect_heading(page, "New report")
    held[0].fulfill(status=409, json={"detail": SECRET})
    page.wait_for_timeout(500)
    assert notices(page).count() == 0


@pytest.mark.parametrize("signs_out_in", ["the same page", "a later page"])
def test_the_back_forward_cache_shows_nothing_of_an_earlier_caller(
    page: Page, callers: Callers, signs_out_in: str
) -> None:
    page.add_init_script(RECORD_RESTORE)
    page.goto(f"{callers.server.url}/?from=x")
    sign_in(page, token("acme"))
    fill_in_invoice(page)
    run_report(page)
    steps_back = 1
    if signs_out_in == "a later page":
        page.goto(f"{callers.server.url}/?from=y")
        steps_back = 2
    button(page, "Sign out").click()
    sign_in(page, token("globex"))
    expect_heading(page, "New report")

    # Playwright loses track of a page that comes from the cache, so Chromium is asked directly.
    chromium = page.context.new_cdp_session(page)

    def evaluate(script: str) -> Any:
        answer = chromium.send("Runtime.evaluate", {"expression": script})
        return answer["result"].get("value")

    evaluate(f"history.go(-{steps_back})")
    restored = eventually(lambda: evaluate("window.restoredWith"), "a page from the cache", 10)
    assert "acme" not in restored
    eventually(lambda: "Not found" in evaluate("document.body.innerText"), "the next caller's page")
    assert "globex" in evaluate("document.querySelector('header').innerText")
    evaluate("history.back()")
    boxes = "[...document.querySelectorAll('textarea')].map((box) => box.value)"
    assert eventually(lambda: evaluate(f"{boxes}.join('|')"), "the form") == "none|"


def test_a_token_is_asked_for_and_kept_in_the_tab_only(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("one", ONE_ROW)
    callers = serve_callers(reportq, serve)
    callers.acme.request("one")
    page.goto(f"{callers.server.url}/#/reports")
    sign_in(page, token("nobody"))
    expect(page.get_by_text("did not accept")).to_be_visible()
    sign_in(page, f" {token('acme')} ")
    assert download(page)[0] == "one.csv"
    page.reload()
    expect(rows(page)).to_have_count(1)
    expect(page.get_by_label("Sections").get_by_role("link")).to_have_text(
        ["New report", "Recent", "Schedules"]
    )
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    page.goto(f"{callers.server.url}/#/events")
    expect_heading(page, "Not allowed")

    button(page, "Sign out").click()
    expect_heading(page, "Sign in")
    assert page.evaluate("sessionStorage.length") == 0
    sign_in(page, token("globex"))
    link(page, "Recent").click()
    expect(page.get_by_text("No reports yet")).to_be_visible()
