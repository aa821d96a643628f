"""The form shows what it will send, and sends what it shows."""

import json

import pytest
from playwright.sync_api import Page, expect

from api.support import Json, listed
from console.steps import (
    button,
    download,
    expect_heading,
    expect_message,
    field,
    link,
    preview,
    run_report,
)
from harness import Reportq, Serve, Server

INVOICE = """
sql = "select $number as number, item, price from lines union all select $number, * from fees"
params.number = { type = "text", default = "1" }
tables.lines = { inline = true, columns = { item = "text", price = "decimal(30,2)" } }
tables.fees = { inline = true, columns = { item = "text", price = "decimal(30,2)" } }
"""


def define_echo(reportq: Reportq, **params: str) -> None:
    """Defines `echo`, which selects its parameters. Each is given as the keys of its table."""
    columns = ", ".join(f"${name} is null as no_{name}" for name in params)
    keys = "".join(f"params.{name} = {{ {body} }}\n" for name, body in params.items())
    reportq.define("echo", f'sql = "select {columns}"\n{keys}')


def edit(page: Page, server: Server, hashcode: str) -> None:
    page.goto(f"{server.url}/#/reports/{hashcode}")
    # The last report's page, with the same button, stays until this one has loaded.
    expect(page.get_by_text(hashcode)).to_be_visible()
    button(page, "Edit and run again").click()


def chosen(page: Page, label: str) -> str:
    return field(page, label).locator("option:checked").inner_text()


def test_running_again_has_the_reports_own_rows_or_says_why_not(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("invoice", INVOICE)
    server = serve()
    lines = {name: f'[{{"item": "{name}", "price": 1}}]' for name in "AB"}
    made = {}
    for name in "AB":
        page.goto(f"{server.url}/#/new/invoice")
        field(page, "Number").fill(name)
        field(page, "Lines").fill(lines[name])
        field(page, "Fees").fill("[]")
        made[name] = run_report(page)
    edit(page, server, made["A"])
    expect(field(page, "Number")).to_have_value("A")
    expect(field(page, "Lines")).to_have_value(lines["A"])

    edit(page, server, server.request("invoice", user="u1", data={"lines": [], "fees": []}))
    expect(field(page, "Lines")).to_have_value("")
    expect_message(page, "Lines", "does not give a report's rows back")
    assert preview(page)["user"] == "u1"


@pytest.mark.parametrize(
    "choice", ["2026-07-01 12:00", "2026-07-01", "2026-07-01T12:00:00.000250+05:30"]
)
def test_running_again_finds_a_timestamp_among_the_choices(
    page: Page, reportq: Reportq, serve: Serve, choice: str
) -> None:
    keys = f'type = "timestamp", choices = ["2026-01-01 12:00", "{choice}"]'
    define_echo(reportq, at=f'{keys}, default = "2026-01-01 12:00"', some=f"{keys}, list = true")
    server = serve()
    first = server.request("echo", params={"at": choice, "some": [choice]}, timezone="Asia/Tokyo")
    edit(page, server, first)
    assert chosen(page, "At") == choice
    expect(field(page, choice)).to_be_checked()
    assert server.get(run_report(page))["params"] == server.get(first)["params"]


def test_running_again_tells_of_a_choice_since_removed(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    def define(choices: str) -> None:
        keys = f'type = "text", choices = [{choices}]'
        define_echo(reportq, region=f'{keys}, default = "North"', also=f"{keys}, list = true")

    define('"North", "South"')
    server = serve()
    first = server.request("echo", params={"region": "South", "also": ["North", "South"]})
    server.wait(first)
    define('"North"')
    server.restart()
    edit(page, server, first)
    assert chosen(page, "Region") == "South"
    for label in ("Region", "Also"):
        expect_message(page, label, "No longer among the choices: South")
    button(page, "Run report").click()
    expect_message(page, "Region", "is not one of")
    assert len(listed(server)) == 1


def test_running_again_tells_an_empty_value_from_none(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    optional = 'type = "text", optional = true'
    define_echo(
        reportq,
        a=optional,
        b=f"{optional}, list = true",
        c='type = "text"',
        d=f'{optional}, default = "x"',
    )
    server = serve()
    params: Json = {"a": "", "b": [], "c": "", "d": None}
    edit(page, server, server.request("echo", params=params))
    assert preview(page)["params"] == params
    assert server.get(run_report(page))["params"] == params


def test_an_optional_parameter_with_a_default_can_have_no_value(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    define_echo(
        reportq,
        note='type = "text", optional = true, default = "x"',
        region='type = "text", optional = true, choices = ["North"], default = "North"',
        paid='type = "boolean", optional = true, default = true',
        tags='type = "text", optional = true, list = true, default = ["a"]',
        since='type = "date", optional = true, default = "2026-01-01"',
    )
    server = serve()
    page.goto(f"{server.url}/#/new/echo")
    for label in ("Note", "Tags", "Since"):
        field(page, label).clear()
    nothing = dict.fromkeys(["note", "region", "paid", "tags", "since"])
    assert preview(page)["params"] == nothing | {"region": "North", "paid": True}
    for label in ("Region", "Paid"):
        field(page, label).select_option(label="No value")
    assert server.get(run_report(page))["params"] == nothing

    page.go_back()
    field(page, "Send empty text").check()
    field(page, "Send an empty list").check()
    assert server.get(run_report(page))["params"] == nothing | {"note": "", "tags": []}


def test_a_cleared_field_does_not_run_with_its_default(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    define_echo(
        reportq, since='type = "date", default = "2026-01-01"', top='type = "integer", default = 5'
    )
    server = serve()
    page.goto(f"{server.url}/#/new/echo")
    labels = ("Since", "Top", "Time zone")
    for label in labels:
        field(page, label).clear()
    with page.expect_response("**/reports"):
        button(page, "Run report").click()
    assert listed(server) == []
    for label in labels:
        expect_message(page, label, "required")
    button(page, "Reset").click()
    assert server.get(run_report(page))["params"] == {"since": "2026-01-01", "top": 5}


def test_an_inline_table_shows_its_columns_and_takes_a_whole_data_object(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("invoice", INVOICE)
    page.goto(f"{serve().url}/#/new/invoice")
    expect_message(page, "Lines", r"item text, price decimal\(30, ?2\)")
    field(page, "Lines").fill('{"line": []}')
    button(page, "Run report").click()
    expect_message(page, "Lines", 'no table "line"')

    price = "12345678901234567890.12"
    item = json.dumps('a"}],:\\')
    lines, fees = f'[{{"item": {item}, "price": {price}}}]', '[{"item": "post", "price": 2}]'
    field(page, "Lines").fill(f'{{\n  "fees": {fees},\n  "lines": {lines}\n}}')
    expect(field(page, "Lines")).to_have_value(lines)
    expect(field(page, "Fees")).to_have_value(fees)
    run_report(page)
    assert price in download(page)[1]


def test_what_was_typed_is_there_after_back(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("invoice", INVOICE)
    page.goto(f"{serve().url}/#/new/invoice")
    typed = {"Number": "17", "Lines": '[{"item": "half', "Time zone": "Asia/Tok"}
    for label, text in typed.items():
        field(page, label).fill(text)
    field(page, "PDF").check()
    field(page, "Do not reuse an earlier run").check()
    link(page, "Recent").click()
    expect_heading(page, "Recent reports")
    page.go_back()
    for label, text in typed.items():
        expect(field(page, label)).to_have_value(text)
    expect(field(page, "PDF")).to_be_checked()
    expect(field(page, "Do not reuse an earlier run")).to_be_checked()


@pytest.mark.parametrize(("account", "words"), [("0", "below the minimum"), ("", "required")])
def test_every_wrong_value_is_named_at_once(
    page: Page, reportq: Reportq, serve: Serve, account: str, words: str
) -> None:
    reportq.define(
        "many",
        """
        sql = "select $account as account, $amount as amount, price from lines"
        params.account = { type = "integer", min = 1 }
        params.amount.type = "decimal"
        tables.lines = { inline = true, columns = { price = "integer" } }
        """,
    )
    server = serve()
    page.goto(f"{server.url}/#/new/many")
    field(page, "Account").fill(account)
    field(page, "Amount").fill("lots")
    field(page, "Lines").fill('[{"prize": 1}]')
    field(page, "Time zone").fill("Europe/Pariss")
    button(page, "Run report").click()
    expect_message(page, "Account", words)
    expect_message(page, "Amount", "lots")
    expect_message(page, "Lines", "prize")
    expect_message(page, "Time zone", "Europe/Paris")
    expect(field(page, "Account")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert listed(server) == []
