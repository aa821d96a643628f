"""Pressing a button twice is one action, on the item that the button belonged to."""

from collections.abc import Callable

import pytest
from playwright.sync_api import Locator, Page, expect

from api.support import (
    ONE_ATTEMPT,
    ONE_ROW,
    WEBHOOK_KEY,
    define_held,
    define_remote,
    define_webhook,
    listed,
    until_running,
)
from console.steps import button, expect_status, rows
from harness import Reply, Reportq, Serve, Service

Twice = Callable[[Locator], list[str]]


def centre(target: Locator) -> tuple[float, float]:
    box = target.bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture(params=["double click", "two clicks", "two Enters"])
def twice(page: Page, request: pytest.FixtureRequest) -> Twice:
    """Presses again once the page has had time to change, and returns the writes that it made."""

    def press(target: Locator, x: float, y: float, count: int) -> None:
        if request.param == "two Enters":
            if count == 1:
                target.focus()
            page.keyboard.press("Enter")
            return
        clicks = count if request.param == "double click" else 1
        page.mouse.move(x, y)
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)

    def press_twice(target: Locator) -> list[str]:
        writes: list[str] = []
        page.on("request", lambda call: writes.append(call.url) if call.method != "GET" else None)
        x, y = centre(target)
        with page.expect_response(lambda answer: answer.request.method != "GET"):
            press(target, x, y, 1)
        page.wait_for_timeout(400)
        press(target, x, y, 2)
        page.wait_for_timeout(500)
        return writes

    return press_twice


def test_redrive_in_the_list(
    page: Page, reportq: Reportq, serve: Serve, service: Service, twice: Twice
) -> None:
    define_remote(reportq, "flaky", service.on("/flaky", *[Reply(503)] * 3, Reply(delay=60)))
    server = serve(env=ONE_ATTEMPT)
    for n in range(3):
        server.wait(server.request("flaky", params={"n": n}))
    page.goto(f"{server.url}/#/dead-letters")
    assert len(twice(button(page, "Redrive").first)) == 1
    expect(rows(page)).to_have_count(2)


def test_resend(page: Page, reportq: Reportq, serve: Serve, service: Service, twice: Twice) -> None:
    reportq.define("one", ONE_ROW)
    define_webhook(reportq, service.on("/hook", *[Reply(410)] * 3, Reply(204)))
    server = serve(env=WEBHOOK_KEY)
    for user in "abc":
        server.request("one", user=user)
    page.goto(f"{server.url}/#/events/dead")
    expect(rows(page)).to_have_count(3)
    assert len(twice(button(page, "Resend").first)) == 1
    expect(rows(page)).to_have_count(2)


def test_cancel_does_not_become_delete(
    page: Page, reportq: Reportq, serve: Serve, service: Service, twice: Twice
) -> None:
    define_held(reportq, service)
    server = serve()
    page.goto(f"{server.url}/#/reports/{server.request('held')}")
    expect_status(page, "Running")
    assert len(twice(button(page, "Cancel"))) == 1
    expect_status(page, "Cancelled")
    assert page.get_by_role("dialog").count() == 0


def test_redrive_does_not_become_cancel(
    page: Page, reportq: Reportq, serve: Serve, service: Service, twice: Twice
) -> None:
    define_remote(reportq, "flaky", service.on("/flaky", Reply(503), Reply(delay=60)))
    server = serve(env=ONE_ATTEMPT)
    page.goto(f"{server.url}/#/reports/{server.request('flaky')}")
    assert len(twice(button(page, "Redrive"))) == 1
    expect_status(page, "Running")


def test_a_new_row_does_not_slide_under_the_pointer(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    define_held(reportq, service)
    server = serve()
    aimed_at = server.request("held", params={"n": 1})
    until_running(server, aimed_at)
    page.goto(f"{server.url}/#/reports")
    x, y = centre(button(page, "Cancel"))
    page.mouse.move(x, y)
    server.request("held", params={"n": 2})
    for wobble in range(10):
        page.mouse.move(x + wobble % 2, y)
        page.wait_for_timeout(250)
    page.mouse.click(x, y)
    expect(rows(page)).to_have_count(2)
    expect(rows(page).filter(has_text="Cancelled")).to_have_count(1)
    cancelled = [report for report in listed(server) if report["status"] == "cancelled"]
    assert [report["hashcode"] for report in cancelled] == [aimed_at]
