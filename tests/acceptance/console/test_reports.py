"""Watching, cancelling, listing and deleting reports."""

import signal

from playwright.sync_api import Page, expect

from api.support import ONE_ROW, define_held, documented, listed, serve_callers, token
from console.steps import (
    button,
    download,
    expect_heading,
    expect_status,
    link,
    notices,
    run_report,
)
from harness import Reportq, Serve, Service


def test_a_running_report_is_cancelled(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    define_held(reportq, service)
    server = serve()
    page.goto(f"{server.url}/#/new/held")
    button(page, "Run report").click()
    expect_status(page, "Running")
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Cancel").click()
    expect_status(page, "Cancelled")
    assert [report["status"] for report in listed(server)] == ["cancelled"]


def test_progress_counts_rows(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("long", 'sql = "select value from generate_series(1, 1000000000000)"')
    server = serve()
    page.goto(f"{server.url}/#/reports/{server.request('long')}")
    expect(page.get_by_text("B so far")).to_contain_text(" rows")


def test_deleting_asks_first(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    page.goto(f"{server.url}/#/reports/{server.request('one')}")
    button(page, "Delete").click()
    page.keyboard.press("Escape")
    expect(button(page, "Delete")).to_be_focused()
    assert len(listed(server)) == 1
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No reports yet")).to_be_visible()
    assert listed(server) == []


def test_a_download_asks_for_a_fresh_link(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    hashcode = server.request("one")
    page.goto(f"{server.url}/#/reports/{hashcode}")
    expect_status(page, "Succeeded")
    with page.expect_request(lambda request: "/reports/" in request.url, timeout=2000):
        assert download(page)[0] == "one.csv"


def test_an_open_report_is_seen_to_be_deleted(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    hashcode = server.request("one")
    page.goto(f"{server.url}/#/reports/{hashcode}")
    expect_status(page, "Succeeded")
    server.call("DELETE", f"/reports/{hashcode}")
    expect_status(page, "Deleted")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_an_open_report_is_seen_to_expire(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", f'ttl = "4s"\n{ONE_ROW}')
    page.goto(f"{serve().url}/#/new/one")
    run_report(page)
    expect_status(page, "Expired")
    expect(button(page, "Download")).to_have_count(0)
    link(page, "Ask again").click()
    run_report(page)


def test_a_frozen_server_is_noticed(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    page.goto(f"{server.url}/#/new/one")
    run_report(page)
    server.process.send_signal(signal.SIGSTOP)
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer within")
    expect(notices(page)).to_contain_text("may still do what was asked")
    link(page, "Recent").click()
    expect_heading(page, "No connection")
    server.process.send_signal(signal.SIGCONT)
    button(page, "Try again").click()
    expect_heading(page, "Recent reports")


def test_watching_outlasts_a_restart(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    release = define_held(reportq, service)
    server = serve(env={"REPORTQ_LEASE": "2s", "REPORTQ_RETRY_BASE": "100ms"})
    page.goto(f"{server.url}/#/reports/{server.request('held')}")
    expect_status(page, "Running")
    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    release.set()
    server.start()
    expect_status(page, "Succeeded")
    expect(page.get_by_text("did not answer")).to_have_count(0)


def test_the_documented_browser_caller_downloads(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("sales", 'sql = "select $since as since"\nparams.since.type = "date"')
    url = serve_callers(reportq, serve).server.url
    page.goto(url)
    expect_heading(page, "Sign in")
    with page.expect_download() as started:
        page.evaluate(
            f"async ([api, token]) => {{ {documented('api.md', 'A browser')} }}",
            [url, token("acme")],
        )
    assert started.value.path().read_text().split()[1:] == ["2026-03-01"]
