"""The list of recent reports: its pages and filters, and what Back returns to."""

from playwright.sync_api import Page, Route, expect

from api.support import ONE_ROW, define_held
from console.steps import button, download, expect_heading, expect_status, field, link, rows
from harness import Reportq, Serve, Service

NUMBERED = 'sql = "select $n as n"\nparams.n.type = "integer"'


def test_the_list_follows_a_report_and_keeps_the_focus(
    page: Page, reportq: Reportq, serve: Serve, service: Service
) -> None:
    release = define_held(reportq, service)
    server = serve()
    server.request("held")
    page.goto(f"{server.url}/#/reports")
    expect(rows(page)).to_contain_text("Running")
    link(page, "held").focus()
    release.set()
    expect(rows(page)).to_contain_text("Succeeded")
    expect(rows(page)).to_contain_text("4 B")
    expect(link(page, "held")).to_be_focused()
    assert download(page) == ("held.csv", "n\n1\n")


def test_the_list_has_pages(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", NUMBERED)
    server = serve()
    for n in range(26):
        server.request("one", params={"n": n})
    page.goto(f"{server.url}/#/reports")
    expect(rows(page)).to_have_count(25)
    button(page, "Next").click()
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text("n: 0")
    button(page, "Previous").click()
    expect(rows(page).first).to_contain_text("n: 25")


def test_back_returns_to_the_same_page_of_a_list(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("one", NUMBERED)
    server = serve()
    for n in range(100):
        server.request("one", params={"n": n})
    page.goto(f"{server.url}/#/reports")
    for number in (2, 3, 4):
        button(page, "Next").click()
        expect(page.get_by_text(f"Page {number}")).to_be_visible()
    link(page, "one").last.click()
    expect_status(page, "Succeeded")
    page.go_back()
    expect(page.get_by_text("Page 4")).to_be_visible()
    expect(rows(page).last).to_contain_text("n: 0")
    expect(rows(page).last).to_be_in_viewport()
    link(page, "Recent").click()
    expect(rows(page).first).to_contain_text("n: 99")


def test_filters_narrow_the_list_and_are_kept_in_the_address(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define("one", ONE_ROW)
    reportq.define("cast", 'sql = "select cast($n as integer) as n"\nparams.n.type = "text"')
    server = serve()
    user = "a&b=c? #/é"
    server.wait(server.request("one", user=user))
    for n, label in [("1", user), ("1", "u2"), ("x", user)]:
        server.wait(server.request("cast", params={"n": n}, user=label))
    page.goto(f"{server.url}/#/reports")
    expect(rows(page)).to_have_count(4)
    field(page, "Report").select_option("cast")
    expect(rows(page)).to_have_count(3)
    field(page, "Status").select_option(label="Succeeded")
    expect(rows(page)).to_have_count(2)
    field(page, "User").fill(user)
    expect(rows(page)).to_have_count(1)
    expect(field(page, "User")).to_be_focused()

    link(page, "cast").click()
    expect_heading(page, "cast")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(field(page, "User")).to_have_value(user)
        expect(field(page, "Status")).to_have_value("succeeded")
        expect(rows(page)).to_have_count(1)

    page.goto(f"{server.url}/#/reports?report=retired")
    expect(field(page, "Report")).to_have_value("retired")
    expect(page.get_by_text("No report matches")).to_be_visible()


def test_short_and_empty_pages_are_joined(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", NUMBERED)
    server = serve()
    first, second = (server.wait(server.request("one", params={"n": n})) for n in (1, 2))
    pages = [([], "1"), ([first], "2"), ([], "3"), ([second], None)]

    def answer(route: Route) -> None:
        items, following = pages[int(route.request.url.partition("cursor=")[2] or 0)]
        route.fulfill(json={"items": items, "next": following})

    page.route(lambda url: url.startswith(f"{server.url}/reports"), answer)
    page.goto(f"{server.url}/#/reports")
    expect(rows(page)).to_have_count(2)
    expect(button(page, "Next")).to_have_count(0)
