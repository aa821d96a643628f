"""What a Typst template gets of a pack."""

from formats.readers import pdf_text
from harness import Reportq
from packs.support import define_pack, mistakes, pixels

PACK = """template = "templates/pack.typ"
[sections.summary]
title = "Summary"
sql = "from sales"
pivot = { rows = ["region"], columns = "month", values = ["revenue"] }
columns = { revenue.total = "sum", month.format = "mmm" }
charts = [{ type = "bar", x = "month", y = "revenue", title = "By month" }]
[sections.detail]
sql = "select region, customer, revenue from sales"
group_by = ["region", "-customer"]
columns.revenue = { total = "average", format = "#,##0.0" }
"""


def test_sections_and_groups(reportq: Reportq) -> None:
    define_pack(reportq, PACK)
    reportq.write(
        "templates/pack.typ",
        """
        #let (summary, detail) = sys.inputs.sections
        #summary.title: #summary.columns.map(column => column.label).join("|")
        #summary.columns.map(column => summary.shown.first().at(column.name)).join("|")
        #summary.columns.slice(1).map(column => summary.shown-totals.at(column.name)).join("|")
        #for group in detail.groups [
          #group.heading, #group.rows.len(), #group.shown-totals.revenue
          #for inner in group.groups [(#inner.key #inner.totals.revenue) ]
        ]
        #image(summary.charts.first(), width: 50%)
        """,
    )

    text = pdf_text(reportq.run("pack", format="pdf"))

    assert text.startswith(
        "Summary: region|Jan|Feb|Total North|1220.25|10.50|1230.75 1217.25|17.50|1234.75 "
        "region: North, 3, 410.3 (Initech 20.25"
    )
    assert "(Acme 605.25" in text and "region: (none), 1, 7.0" in text and "By month" in text


def test_the_brand(reportq: Reportq) -> None:
    define_pack(reportq, PACK)
    reportq.write(
        "templates/pack.typ",
        """
        #let brand = sys.inputs.brand
        #if brand.logo != none { image(brand.logo, height: 1cm) }
        #rect(fill: rgb(brand.color))
        Footer: #brand.footer
        """,
    )
    assert pdf_text(reportq.run("pack", format="pdf")) == "Footer:"

    square = '<rect width="9" height="9" fill="#123456"/>'
    reportq.write(
        "logo.svg", f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{square}</svg>'
    )
    reportq.write("brand.toml", 'logo = "logo.svg"\ncolor = "teal"\nfooter = "*Smith* #1"')
    file = reportq.run("pack", format="pdf")

    assert pdf_text(file) == "Footer: *Smith* #1"
    assert pixels(file, "123456") > 1000 and pixels(file, "008080") > 1000


def test_check_finds_a_misspelt_name_in_a_group(reportq: Reportq) -> None:
    define_pack(reportq, PACK)
    loop = "#for group in sys.inputs.sections.detail.groups [\n#group.totals.revnue\n]"
    reportq.write("templates/pack.typ", loop)

    message = mistakes(reportq)

    assert "pack.typ:2:" in message and "revnue" in message
