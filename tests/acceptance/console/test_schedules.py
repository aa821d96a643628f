"""Making, watching and changing schedules."""

import json
import re

from playwright.sync_api import Page, Route, expect

from api.support import ONE_ROW, listed, serve_callers, token
from console.steps import (
    button,
    expect_heading,
    expect_message,
    expect_status,
    field,
    link,
    notices,
    preview,
    rows,
    sign_in,
)
from harness import Reportq, Serve

DAY = 'title = "Day"\nsql = "select $day as day"\nparams.day.type = "date"'
YEARLY = "0 8 29 2 *"


def test_a_form_becomes_a_schedule_that_runs_and_is_deleted(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("day", DAY)
    drop = reportq.folder / "drop"
    reportq.write("destinations.toml", f'drop.path = "{drop}"')
    server = serve()
    page.goto(f"{server.url}/#/new/day")
    field(page, "File name").fill("daily")
    link(page, "On a schedule").click()
    expect(button(page, "Save schedule")).to_be_visible()
    field(page, "Day").fill("start of this year")
    field(page, "Repeat").select_option("Last day of the month")
    field(page, "At").fill("17:30")
    field(page, "If it has no rows").select_option("Do not deliver it")
    page.get_by_role("checkbox", name="drop").check()
    button(page, "Save schedule").click()

    expect_status(page, "Active")
    expect(page.get_by_text("Last day of the month at 17:30")).to_be_visible()
    expect(page.locator(".ticks li")).to_contain_text([re.compile(r"5:30\sPM")] * 5)
    [saved] = listed(server, "/schedules")
    assert saved == saved | {
        "cron": "30 17 L * *",
        "timezone": "Europe/Copenhagen",
        "params": {"day": "start of this year"},
        "filename": "daily",
        "if_empty": "skip",
        "deliver": [{"destination": "drop"}],
    }

    button(page, "Run now").click()
    expect(rows(page).filter(has_text="by hand")).to_contain_text("Succeeded")
    link(page, "Open the report").first.click()
    expect(page.get_by_label("Deliveries")).to_contain_text("Sent")
    assert (drop / "daily.csv").read_text("utf-8-sig").strip().endswith("-01-01")

    link(page, saved["id"]).click()
    expect_status(page, "Active")
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No schedules yet")).to_be_visible()
    assert listed(server, "/schedules") == []


def test_the_presets_and_the_cron_follow_each_other(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("day", DAY)
    server = serve()
    page.goto(f"{server.url}/#/new/day?as=schedule")
    field(page, "Day").fill("today")
    crons = {}
    for label in field(page, "Repeat").locator("option").all_inner_texts()[:-1]:
        field(page, "Repeat").select_option(label)
        body = preview(page)
        crons[label] = server.json("POST", "/schedules", json=body | {"paused": True})["cron"]
    assert crons == crons | {
        "Every hour": "0 * * * *",
        "Monday to Friday": "0 8 * * MON-FRI",
        "Every Sunday": "0 8 * * SUN",
        "First day of the month": "0 8 1 * *",
        "Only by hand": None,
    }

    field(page, "Cron").fill("5 6 * * wed")
    expect(field(page, "Repeat")).to_have_value("Every Wednesday")
    expect(field(page, "At")).to_have_value("06:05")
    field(page, "Cron").fill("0 8 30 2 *")
    expect(field(page, "Repeat")).to_have_value("Custom")
    button(page, "Save schedule").click()
    expect_message(page, "Cron", "can never fire")

    # The other fields are then checked by a call that must save nothing.
    field(page, "Repeat").select_option("Every day")
    field(page, "At").fill("")
    field(page, "Day").fill("some day")
    button(page, "Save schedule").click()
    expect_message(page, "At", "not complete")
    expect_message(page, "Day", "some day")
    assert len(listed(server, "/schedules")) == len(crons)


def test_pausing_changes_nothing_else(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("least", 'sql = "select $least as n"\nparams.least.type = "decimal"')
    server = serve()
    body = (
        f'{{"report": "least", "params": {{"least": 1234567890.1234567891}}, "cron": "{YEARLY}"}}'
    )
    made = server.json(
        "POST", "/schedules", data=body, headers={"Content-Type": "application/json"}
    )
    path = f"/schedules/{made['id']}"
    before = server.call("GET", path).text
    assert "1234567890.1234567891" in before

    page.goto(f"{server.url}/#/schedules")
    button(page, "Pause").click()
    expect(rows(page)).to_contain_text("Paused")
    assert server.json("GET", path)["next_runs"] == []
    link(page, "least").click()
    expect_status(page, "Paused")
    button(page, "Resume").click()
    expect_status(page, "Active")
    assert server.call("GET", path).text == before

    server.call("DELETE", path)
    expect_status(page, "Deleted")
    expect(button(page, "Run now")).to_have_count(0)


def test_an_operator_runs_the_catalogs_schedule_and_sees_its_failed_rows(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("each", "sql = \"select * from (values ('1'), ('two'), ('3')) as t(n)\"")
    reportq.define("one", 'sql = "select $n as n"\nparams.n.type = "integer"')
    reportq.write(
        "schedules/statements.toml", f'report = "one"\ncron = "{YEARLY}"\nfor_each.report = "each"'
    )
    server = serve_callers(reportq, serve).server
    page.goto(f"{server.url}/#/schedules")
    sign_in(page, token("on-call"))
    expect(rows(page)).to_contain_text("statements, in the catalog")
    expect(rows(page).get_by_role("button")).to_have_text(["Run now"])
    link(page, "one").click()
    expect_status(page, "Active")
    buttons = page.locator(".outcome").get_by_role("button")
    expect(buttons).to_have_text(["Run now"])

    button(page, "Run now").click()
    expect(rows(page)).to_contain_text("2 succeeded · 1 failed")
    page.get_by_text("Failed rows").click()
    link(page, "Row 2").click()
    expect_status(page, "Failed")
    expect(page.locator(".callout")).to_contain_text("two")

    link(page, "statements").click()
    link(page, "All its reports").click()
    expect_heading(page, "Recent reports")
    field(page, "Status").select_option("Succeeded")
    expect(rows(page).filter(has_text="Failed")).to_have_count(0)
    # This operator is not trusted, and so gets no file.
    expect(button(page, "Download")).to_have_count(0)
    rows(page).filter(has_text="n: 3").get_by_role("link").click()
    expect_status(page, "Succeeded")
    expect(page.get_by_text("you may not fetch it")).to_be_visible()
    expect(buttons).to_have_text(["Edit and run again"])


def test_an_operator_deletes_another_callers_schedule(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("one", ONE_ROW)
    callers = serve_callers(reportq, serve)
    for api in (callers.acme, callers.globex):
        api.json("POST", "/schedules", json={"report": "one", "cron": YEARLY})
    page.goto(f"{callers.server.url}/#/schedules")
    sign_in(page, token("on-call"))
    link(page, "Every caller's").click()
    expect(rows(page)).to_have_count(2)
    expect(rows(page).get_by_role("link")).to_have_count(0)
    button(rows(page).filter(has_text="globex"), "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("globex")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(notices(page)).to_contain_text("deleted")
    assert [len(listed(api, "/schedules")) for api in (callers.acme, callers.globex)] == [1, 0]


def test_missed_runs_are_counted(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    made = server.json("POST", "/schedules", json={"report": "one"})
    # A real one would take minutes of downtime.
    missed = {"tick": "2026-03-02T08:00:00Z", "ticks": 1200, "by_hand": False, "status": "missed"}
    answer = json.dumps({"items": [missed], "next": None})
    page.route("**/runs", lambda route: route.fulfill(body=answer))
    page.goto(f"{server.url}/#/schedules/{made['id']}")
    expect_status(page, "Manual")
    expect(rows(page)).to_contain_text(re.compile(r"Mar 2, 2026, 8:00\sAM UTCMissed1,200 runs"))


def test_a_lapsed_schedule_is_renewed(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    made = server.json("POST", "/schedules", json={"report": "one", "cron": YEARLY})
    lapsed = made | {"lapses_at": "2020-01-01T00:00:00Z", "next_runs": []}
    # A real one would take 90 days.
    page.route(f"{server.url}/schedules/*", lambda route: route.fulfill(json=lapsed))
    page.goto(f"{server.url}/#/schedules/{made['id']}")
    expect_status(page, "Lapsed")
    page.route(f"{server.url}/schedules/*", let_writes_through)
    button(page, "Renew").click()
    expect(notices(page)).to_contain_text("renewed")


def let_writes_through(route: Route) -> None:
    if route.request.method == "PUT":
        route.continue_()
    else:
        route.fallback()
