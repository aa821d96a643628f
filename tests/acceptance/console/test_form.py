"""From a form to a file."""

import json
import re

import pytest
from playwright.sync_api import Page, expect

from api.support import LINES, listed
from console.steps import button, download, expect_heading, expect_status, field, link
from harness import Reportq, Serve, Server

BIG = 9007199254740993
EXACT = "12345678901234567890.123456789"


@pytest.fixture
def server(reportq: Reportq, serve: Serve) -> Server:
    reportq.write("data/orders.csv", "day,amount\n2026-01-05,10\n2026-03-05,20\n")
    reportq.define(
        "sales",
        """
        title = "Sales by day"
        reuse_for = "1h"
        sql = "select * from orders where day >= $since"
        params.since = { type = "date", default = "2026-01-01" }
        tables.orders.path = "data/orders.csv"
        """,
    )
    reportq.define(
        "kinds",
        f"""
        sql = '''
          select $account as a, $parent as b, $amount as c, $paid as d, $note as e, $region as f,
            1 = any($levels) as g, 'x' = any($names) as h, $at as i, $address as j,
            $constructor as k
        '''
        [params]
        account = {{ type = "integer", min = 1 }}
        parent = {{ type = "integer", default = {BIG} }}
        amount = {{ type = "decimal", optional = true }}
        paid = {{ type = "boolean", default = true }}
        note = {{ type = "text", default = "none" }}
        region = {{ type = "text", choices = ["North", "South"], optional = true }}
        levels = {{ type = "integer", list = true, choices = [1, 2, {BIG}], default = [1] }}
        names = {{ type = "text", list = true, optional = true }}
        at = {{ type = "timestamp", optional = true }}
        address = {{ type = "text", optional = true }}
        constructor = {{ type = "text", optional = true }}
        """,
    )
    reportq.define("销售报表", LINES)
    return serve()


def test_a_form_leads_to_a_downloaded_file(page: Page, server: Server) -> None:
    page.goto(server.url)
    link(page, "Sales by day").click()
    expect(field(page, "Since")).to_have_value("2026-01-01")
    field(page, "Since").fill("2026-02-01")
    field(page, "JSONL").check()
    button(page, "Run report").click()
    expect_status(page, "Succeeded")
    name, text = download(page)
    assert (name, json.loads(text)) == ("sales.jsonl", {"day": "2026-03-05", "amount": 20})
    assert listed(server)[0]["timezone"] == "Europe/Copenhagen"


def test_the_keyboard_alone_gets_a_file(page: Page, server: Server) -> None:
    page.goto(server.url)
    expect(page.get_by_role("heading", name="New report")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("by DAY\n")
    expect(page.get_by_role("heading", name="Sales by day", level=1)).to_be_focused()
    for _ in ("Once", "On a schedule", "Since"):
        page.keyboard.press("Tab")
    page.keyboard.type("02012026\n")
    expect_status(page, "Succeeded")
    page.keyboard.press("Tab")
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    assert started.value.suggested_filename == "sales.csv"
    assert listed(server)[0]["params"] == {"since": "2026-02-01"}


def test_every_kind_of_value_arrives_with_every_digit_and_comes_back(
    page: Page, server: Server
) -> None:
    page.goto(f"{server.url}/#/new/kinds")
    field(page, "Account").fill(str(2**63 - 1))
    field(page, "Amount").fill(EXACT)
    field(page, "Paid").select_option(label="No")
    field(page, "Note").clear()
    field(page, "Region").select_option(label="South")
    field(page, str(BIG)).check()
    field(page, "Names").fill("Acme, Ltd\n\nGlobex\n")
    field(page, "At").fill("2026-07-01 12:00")
    field(page, "Address").fill("8 Weir Lane\nLower Ottering\n")
    field(page, "Note").press("Enter")
    expect_status(page, "Succeeded")
    expect(page.get_by_text(str(2**63 - 1), exact=True)).to_be_visible()

    button(page, "Edit and run again").click()
    field(page, "XLSX").check()
    button(page, "Run report").click()
    expect(page.get_by_text("kinds.xlsx")).to_be_visible()
    wanted = {
        "account": 2**63 - 1,
        "parent": BIG,
        "amount": EXACT,
        "paid": False,
        "note": "",
        "region": "South",
        "levels": [1, BIG],
        "names": ["Acme, Ltd", "Globex"],
        "at": "2026-07-01T10:00:00Z",
        "address": "8 Weir Lane\nLower Ottering",
        "constructor": None,
    }
    assert [report["params"] for report in listed(server)] == [wanted, wanted]


def test_pasted_rows_keep_their_digits(page: Page, server: Server) -> None:
    page.goto(server.url)
    link(page, "销售报表").click()
    field(page, "Lines").fill('[{"id": 1}], "x": [')
    button(page, "Run report").click()
    expect(field(page, "Lines")).to_have_accessible_description(re.compile("not JSON"))
    field(page, "Lines").fill(f'[{{"id": {BIG}, "amount": {EXACT}}}]')
    button(page, "Run report").click()
    name, text = download(page)
    assert (name, text.split()) == ("销售报表.csv", ["id,amount", f"{BIG},{EXACT}"])


def test_a_mistake_is_shown_at_its_field(page: Page, server: Server) -> None:
    def refused(label: str, words: str) -> None:
        button(page, "Run report").click()
        expect(field(page, label)).to_have_accessible_description(re.compile(words))
        expect(field(page, label)).to_be_focused()

    page.goto(f"{server.url}/#/new/kinds")
    refused("Account", "required")
    field(page, "Account").fill("0")
    refused("Account", "below the minimum")
    field(page, "Account").fill("1")
    field(page, "Time zone").fill("Europe/Pariss")
    refused("Time zone", "Europe/Paris")

    page.goto(f"{server.url}/#/new/sales")
    field(page, "Since").press("Backspace")
    refused("Since", "not complete")
    assert listed(server) == []


def test_a_finished_report_is_reused_unless_the_box_is_ticked(page: Page, server: Server) -> None:
    page.goto(f"{server.url}/#/new/sales")
    for is_ticked, reports in [(False, 1), (False, 1), (True, 2)]:
        field(page, "Do not reuse an earlier run").set_checked(is_ticked)
        button(page, "Run report").click()
        expect_status(page, "Succeeded")
        assert len(listed(server)) == reports
        page.go_back()


def test_an_address_that_names_nothing_says_so(page: Page, server: Server) -> None:
    for address in ("new/nothing", f"reports/{'0' * 56}", "nothing"):
        page.goto(f"{server.url}/#/{address}")
        expect_heading(page, "Not found")
        link(page, "Ask for a report").click()
        expect_heading(page, "New report")
