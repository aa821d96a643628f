"""Choosing, ordering and sorting columns, and picking a locale and a name."""

from playwright.sync_api import Page, expect

from console.steps import button, download, expect_message, field, link, preview, run_report
from harness import Reportq, Serve


def test_the_file_is_as_the_form_says(page: Page, reportq: Reportq, serve: Serve) -> None:
    reportq.define(
        "orders",
        """
        sql = "select * from (values (1, 'a', 1.5, 9), (2, 'b', 2.5, 9)) t(id, name, net, cost)"
        columns = { id.label = "Order", name.label = "Name", net.label = "Net", cost.hidden = true }
        """,
    )
    page.goto(serve().url)
    link(page, "orders").click()
    expect(field(page, "Columns").get_by_role("checkbox")).to_have_count(3)
    assert not {"columns", "sort", "locale", "filename"} & set(preview(page))

    field(page, "Order").uncheck()
    button(page, "Move Net earlier").click()
    field(page, "Sort by").select_option(label="Order, descending")
    field(page, "Then by").select_option(label="Name, ascending")
    field(page, "Locale").fill("deutsch")
    field(page, "File name").fill("Bestellungen März")
    button(page, "Run report").click()
    expect_message(page, "Locale", "BCP 47")

    field(page, "Locale").fill("de-DE")
    sent = preview(page)
    assert (sent["columns"], sent["sort"]) == (["net", "name"], ["-id", "name"])
    run_report(page)
    assert download(page) == ("Bestellungen März.csv", "net;name\n2,5;b\n1,5;a\n")

    button(page, "Edit and run again").click()
    expect(field(page, "Locale")).to_have_value("de-DE")
    assert preview(page) == sent


def test_a_pack_lists_its_sections_and_a_template_offers_only_an_order(
    page: Page, reportq: Reportq, serve: Serve
) -> None:
    reportq.define(
        "pack",
        """
        sections.summary = { title = "Summary", description = "In brief", sql = "select 1 as n" }
        sections.detail.sql = "select 2 as n"
        """,
    )
    reportq.write("templates/letter.typ", "Dear reader")
    reportq.define(
        "letter", 'template = "templates/letter.typ"\nsql = "select 1 n"\ncolumns.n = {}'
    )
    url = serve().url
    page.goto(url)
    link(page, "pack").click()
    sections = page.get_by_role("list", name="Sections").get_by_role("listitem")
    expect(sections).to_have_text(["SummaryIn brief", "detail"])
    expect(page.get_by_text("come as a ZIP")).to_be_visible()

    page.goto(url)
    link(page, "letter").click()
    expect(field(page, "Sort by")).to_be_visible()
    expect(field(page, "Columns")).to_have_count(0)
