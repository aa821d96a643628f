"""Sending a report from its form, and what becomes of each delivery."""

from collections.abc import Iterator
from contextlib import closing

import pytest
from playwright.sync_api import Page, expect

from api.support import ONE_ROW, serve_callers, token
from console.steps import button, expect_message, field, link, notices, rows, run_report, sign_in
from harness import Reportq, Serve
from harness.mail import OK, Inbox

DESTINATIONS = """
[drop]
path = "../drop"

[mail]
email = { from = "reports@example.com" }
smtp = { secret = "smtp" }
allow = ["@example.com"]
"""


@pytest.fixture
def inbox(reportq: Reportq) -> Iterator[Inbox]:
    reportq.define("one", ONE_ROW)
    reportq.write("destinations.toml", DESTINATIONS)
    with closing(Inbox()) as running:
        reportq.env["REPORTQ_SECRET_SMTP"] = running.url
        yield running


def test_a_refused_mail_is_shown_and_sent_again(
    page: Page, reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    inbox.on_recipient("al@example.com", "550 <b>Mailbox</b> is locked", OK)
    page.goto(f"{serve().url}/#/new/one")
    for destination in ("mail", "drop"):
        page.get_by_role("checkbox", name=destination).check()
    field(page, "Recipients").fill("Müller, Jo <jo@example.com>; al@")
    field(page, "Subject").fill("Grüße from {report}")
    button(page, "Run report").click()
    expect_message(page, "Recipients", "not one mail address")
    field(page, "Recipients").fill("Müller, Jo <jo@example.com>\nal@example.com,")
    run_report(page)
    expect(rows(page).locator(".badge")).to_have_text(["Sent", "Sent", "Failed"])
    expect(rows(page).last).to_contain_text("<b>Mailbox</b> is locked")
    assert (reportq.folder / "drop/one.csv").exists()

    button(page, "Send again").click()
    expect(notices(page)).to_contain_text("Sent the report to al@example.com.")
    expect(rows(page).locator(".badge")).to_have_text(["Sent"] * 3)
    assert [(mail.recipients, mail.message["Subject"]) for mail in inbox.taken] == [
        (["jo@example.com"], "Grüße from one"),
        (["al@example.com"], "Grüße from one"),
    ]


def test_any_other_caller_has_only_what_it_may_use(
    page: Page, reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    inbox.on_recipient("al@example.com", "550 No such user")
    page.goto(f"{serve_callers(reportq, serve).server.url}/#/new/one")
    sign_in(page, token("acme"))
    field(page, "Deliver to").get_by_role("checkbox").check()
    button(page, "Run report").click()
    expect_message(page, "Recipients", "required")
    field(page, "Recipients").fill("al@elsewhere.example")
    button(page, "Run report").click()
    expect(page.get_by_role("alert")).to_contain_text("not al@elsewhere.example")

    field(page, "Recipients").fill("al@example.com")
    run_report(page)
    expect(rows(page)).to_contain_text("No such user")
    expect(button(page, "Send again")).to_have_count(0)
    link(page, "Recent").click()
    expect(rows(page)).to_contain_text("Not delivered to 1 receiver")
