"""Dead letters and events."""

import json
import re

import pytest
from playwright.sync_api import Page, expect

from api.support import (
    CSV,
    ONE_ATTEMPT,
    ONE_ROW,
    WEBHOOK_KEY,
    define_remote,
    define_webhook,
    listed,
    serve_callers,
    token,
)
from console.steps import (
    button,
    download,
    expect_status,
    link,
    notices,
    rows,
    sign_in,
)
from harness import Reply, Reportq, Serve, Service


def test_a_dead_letter_is_redriven_to_success(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    define_remote(reportq, "flaky", service.on("/flaky", Reply(503), CSV))
    server = serve(env=ONE_ATTEMPT)
    page.goto(f"{server.url}/#/new/flaky")
    button(page, "Run report").click()
    expect_status(page, "Failed")
    address = page.url

    link(page, "Dead letters").click()
    expect(rows(page)).to_contain_text("503")
    button(page, "Redrive").click()
    expect(page.get_by_text("No dead letters")).to_be_visible()

    page.goto(address)
    expect_status(page, "Succeeded")
    assert download(page) == ("flaky.csv", "n\n1\n")


def test_an_operator_redrives_every_callers_dead_letters(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    define_remote(reportq, "flaky", service.on("/flaky", Reply(503), Reply(503), CSV))
    callers = serve_callers(reportq, serve, ONE_ATTEMPT)
    dead = [
        (api, api.wait(api.request("flaky"))["hashcode"]) for api in (callers.acme, callers.globex)
    ]
    page.goto(f"{callers.server.url}/#/dead-letters")
    sign_in(page, token("on-call"))
    expect(rows(page).filter(has_text="globex")).to_have_count(1)
    button(page, "Redrive all").click()
    button(page.get_by_role("dialog"), "Redrive").click()
    expect(page.get_by_text("Queued 2 reports again.")).to_be_visible()
    assert [api.download(hashcode) for api, hashcode in dead] == [CSV.body] * 2


def test_a_dead_event_is_resent(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    reportq.define("one", ONE_ROW)
    define_webhook(reportq, service.on("/hook", Reply(410), Reply(204)))
    server = serve(env=WEBHOOK_KEY)
    server.request("one")
    service.wait_for("/hook")
    page.goto(server.url)
    link(page, "Events").click()
    link(page, "Dead").click()
    expect(rows(page)).to_contain_text("410")
    button(page, "Resend").click()
    expect(page.get_by_text("No event has been given up.")).to_be_visible()
    first, second = service.wait_for("/hook", 2)
    assert (second.headers["webhook-id"], second.body) == (first.headers["webhook-id"], first.body)
    link(page, "History").click()
    expect(rows(page).filter(has_text="report.succeeded")).to_have_count(1)
    assert listed(server, "/ops/events", state="dead") == []


@pytest.mark.parametrize(
    ("answer", "tone", "words"),
    [
        (Reply(500, delay=1), "bad", "will try again.*500"),
        (Reply(410, delay=1), "bad", "Gave up.*410"),
        (Reply(204, delay=1), "good", "Sent report.succeeded for one"),
    ],
    ids=["refused", "gone", "accepted"],
)
def test_a_resend_tells_its_outcome(
    page: Page,
    reportq: Reportq,
    serve: Serve,
    service: Service,
    answer: Reply,
    tone: str,
    words: str,
) -> None:
    reportq.define("one", ONE_ROW)
    define_webhook(reportq, service.on("/hook", Reply(410), answer))
    server = serve(env=WEBHOOK_KEY)
    server.request("one")
    page.goto(f"{server.url}/#/events/dead")
    button(page, "Resend").click()
    expect(notices(page)).to_contain_text(re.compile(words))
    expect(notices(page)).to_contain_class(tone)


def test_paging_shows_every_pending_event_while_they_retry(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    reportq.define("one", f'title = "Stock"\n{ONE_ROW}')
    url = service.on("/hook", Reply(500))
    hook = '[[webhook]]\nurl = "{}?n={}"\nevents = ["report.succeeded"]\nsecret = "hook"\n'
    reportq.write("webhooks.toml", "".join(hook.format(url, n) for n in range(4)))
    server = serve(env=WEBHOOK_KEY)
    for n in range(60):
        server.wait(server.request("one", user=str(n)))
    service.wait_for("/hook", 240)

    def shown() -> list[str]:
        return [json.loads(text)["id"] for text in rows(page).locator("pre").all_text_contents()]

    page.goto(f"{server.url}/#/events")
    retries_before = len(service.received("/hook"))
    pages: list[list[str]] = []
    while True:
        expect(page.get_by_text(f"Page {len(pages) + 1}", exact=True)).to_be_visible()
        pages.append(shown())
        if not button(page, "Next").is_visible():
            break
        page.wait_for_timeout(700)
        button(page, "Next").click()
    assert len(service.received("/hook")) > retries_before, "no event was retried meanwhile"
    seen = [event for events in pages for event in events]
    assert len(seen) == len(set(seen)) == 240
    assert seen == [event["id"] for event in listed(server, "/ops/events")]
    expect(rows(page).filter(has_text="report.succeeded for Stock")).to_have_count(len(pages[-1]))


@pytest.mark.parametrize("how", ["Redrive", "Redrive all"])
def test_a_skipped_dead_letter_says_why(
    page: Page, reportq: Reportq, serve: Serve, service: Service, how: str
) -> None:
    define_remote(reportq, "flaky", service.on("/flaky", Reply(503), CSV))
    reportq.define("one", ONE_ROW)
    server = serve(env=ONE_ATTEMPT)
    hashcode = server.wait(server.request("flaky"))["hashcode"]
    (reportq.catalog / "reports/flaky.toml").unlink()
    server.restart()
    page.goto(f"{server.url}/#/dead-letters")
    button(page, how).click()
    if how == "Redrive all":
        button(page.get_by_role("dialog"), "Redrive").click()
    why = server.json("POST", "/ops/redrive", json={"hashcodes": [hashcode]})["reasons"][hashcode]
    expect(notices(page)).to_contain_text(why)
    expect(rows(page)).to_contain_text(why)
