"""A pack in XLSX: its formulas, outline, names and charts, and what LibreOffice makes of them."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest

from formats.readers import pdf_pages
from harness import Reportq
from packs.element_order import faults_of_order
from packs.support import define_pack, libreoffice, parts, pixels, sheets

LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="3"><path d="M0 0h9v3z"/></svg>'
FACTS = """
select 'r' || nullif(n % 3, 0) as region, n % 4 as shop, n % 5 as week, 'note ' || n as note,
       case when n % 7 > 0 then (n * 37 % 101 - 30) * 1.37 end as amount, sqrt(n) as root,
       case when n % 6 = 0 then 'USD' else 'EUR' end as code
from generate_series(1, 60) as numbers(n)
"""
FIGURES = {
    **{
        f"groups_{total}": f'group_by = ["region", "-shop"]\ncolumns.amount.total = "{total}"\n'
        f'columns.root.total = "{total}"'
        for total in ("sum", "count", "min", "max", "average")
    },
    **{
        f"pivot_{total}": f'group_by = ["region"]\ncolumns.amount.total = "{total}"\n'
        'pivot = { rows = ["region", "shop"], columns = "week", values = ["amount"] }'
        for total in ("sum", "count", "min", "max", "average")
    },
    "plain": 'columns = { amount.total = "sum", note.total = "count" }',
    "first_counted": 'group_by = ["shop", "week"]\ncolumns.region.total = "count"',
    "key_counted": 'group_by = ["region", "shop"]\n'
    'columns = { region.total = "count", shop.total = "sum" }',
    "currencies": 'group_by = ["region", "shop"]\n'
    'columns.amount = { total = "sum", currency = { column = "code" } }',
    "pivot_currencies": 'group_by = ["region"]\n'
    'pivot = { rows = ["region", "shop"], columns = "week", values = ["amount"] }\n'
    'columns.amount = { total = "sum", currency = { column = "code" } }',
    "marked": 'highlights = [{ when = "amount < 0", fill = "pink", color = "red", bold = true }]\n'
    'columns.amount = { total = "sum", format = "0.00;[Red]-0.00" }',
}
SHORT = "select 'n' || n as name, n as a, 9 - n as b from generate_series(1, 4) as numbers(n)"
LONG = SHORT.replace("'n'", "'A name that is far too long to stand below a bar, number '")
SERIES = "select div(n, 2) as name, n % 2 as kind, n + 1 as a from generate_series(0, 7) as t(n)"
DATES = SHORT.replace("'n' || n", "date '2026-01-01' + (n * n)::integer")
CHARTS = {
    "bar": (SHORT, 'type = "bar", y = ["a", "b"]'),
    "level": (LONG, 'type = "bar", y = ["a", "b"]'),
    "line": (SHORT, 'type = "line", y = ["a", "b"]'),
    "dates": (DATES, 'type = "line", y = ["a", "b"]'),
    "pie": (SHORT, 'type = "pie", y = "a"'),
    "bars": (SERIES, 'type = "bar", y = "a", series = "kind"'),
    "lines": (SERIES, 'type = "line", y = "a", series = "kind"'),
}
SECOND_COLOR = "E8963A"


def workbook(folder: Path, sections: dict[str, str]) -> Path:
    reportq = Reportq(folder)
    reportq.write("logo.svg", LOGO)
    reportq.write("brand.toml", 'logo = "logo.svg"\nfooter = "Smith & Sons"')
    reportq.define("pack", "\n".join(f"[sections.{n}]\n{toml}" for n, toml in sections.items()))
    return reportq.run("pack", format="xlsx")


@pytest.fixture(scope="module")
def figures(tmp_path_factory: pytest.TempPathFactory) -> Path:
    sections = {name: f'sql = """{FACTS}"""\n{toml}' for name, toml in FIGURES.items()}
    return workbook(tmp_path_factory.mktemp("figures"), sections)


@pytest.fixture(scope="module")
def recalculated(figures: Path) -> Path:
    """With no stored values, LibreOffice has to work out every formula."""
    bare = figures.with_name("bare.xlsx")
    with zipfile.ZipFile(bare, "w") as archive:
        for name, content in parts(figures).items():
            archive.writestr(name, re.sub(b"</f><v>[^<]*</v>", b"</f>", content))
    assert sheets(bare)["groups_sum"][-1][4] is None
    return libreoffice("xlsx", bare)[0]


@pytest.fixture(scope="module")
def charts(tmp_path_factory: pytest.TempPathFactory) -> Path:
    sections = {
        name: f'title = "{name}\'s"\nsql = "{sql}"\n'
        f'charts = [{{ title = "Drawn <{name}>", x = "name", {chart} }}]'
        for name, (sql, chart) in CHARTS.items()
    }
    sections["tall"] = (
        f'title = "Under a table"\nsql = "{LONG.replace("1, 4", "1, 20")}"\n'
        'charts = [{ type = "bar", x = "name", y = ["a", "b"] }]'
    )
    return workbook(tmp_path_factory.mktemp("charts"), sections)


@pytest.fixture(scope="module")
def printed(charts: Path) -> Path:
    return libreoffice("pdf", charts)[0]


def test_libreoffice_recalculates_to_the_stored_values(figures: Path, recalculated: Path) -> None:
    stored, worked_out = sheets(figures), sheets(recalculated)

    wrong = [
        (name, ours, theirs)
        for name in FIGURES
        for ours, theirs in zip(stored[name], worked_out[name], strict=True)
        if theirs != [pytest.approx(x, rel=1e-13) if isinstance(x, float) else x for x in ours]
    ]
    assert wrong == []


def test_totals_are_formulas_where_those_are_exact(figures: Path) -> None:
    last = {name: rows[-1] for name, rows in sheets(figures, formulas=True).items()}

    for total, number in {"average": 1, "count": 3, "max": 4, "min": 5, "sum": 9}.items():
        assert last[f"groups_{total}"][4].startswith(f"=SUBTOTAL({number},E2:")
    assert last["pivot_sum"][2].startswith("=SUBTOTAL(9,C2:")
    assert all(isinstance(cell, int | float) for cell in last["pivot_average"][2:])


@pytest.mark.parametrize("name", CHARTS)
def test_libreoffice_draws_the_chart(printed: Path, name: str) -> None:
    pages = enumerate(pdf_pages(printed), 1)
    [page] = [number for number, text in pages if f"Drawn <{name}>" in text]

    # A legend's key alone has under 100 pixels.
    assert pixels(printed, SECOND_COLOR, page) > 200


def test_a_chart_is_printed_on_one_page(printed: Path) -> None:
    pages = [n for n, text in enumerate(pdf_pages(printed), 1) if "Under a table" in text]

    assert len([page for page in pages if pixels(printed, SECOND_COLOR, page)]) == 1


def test_charts_hold_the_values_of_the_cells_that_they_name(charts: Path) -> None:
    book, checked = openpyxl.load_workbook(charts), 0
    for name, content in parts(charts).items():
        if name.startswith("xl/charts/chart"):
            root = ElementTree.fromstring(content)
            for source in root.findall(".//{*}val/*") + root.findall(".//{*}yVal/*"):
                sheet, cells = source.findtext("{*}f", "").rsplit("!", 1)
                named = book[sheet[1:-1].replace("''", "'")][cells.replace("$", "")]
                held = [float(each.text or "") for each in source.iterfind(".//{*}v")]
                assert held == [cell.value for [cell] in named]
                checked += 1
    assert checked == 15


def test_bars_lie_level_when_their_names_are_long(charts: Path) -> None:
    drawn = [parts(charts)[f"xl/charts/chart{number}.xml"].decode() for number in (1, 2)]

    assert [re.findall('barDir val="(.*?)"', xml) for xml in drawn] == [["col"], ["bar"]]


def test_elements_are_in_the_order_of_the_schemas(figures: Path, charts: Path) -> None:
    for file in (figures, charts):
        for name, content in parts(file).items():
            if name.startswith("xl/") and name.endswith(".xml"):
                assert faults_of_order(ElementTree.fromstring(content)) == set(), name


def test_groups_are_outlined_and_keep_their_keys(reportq: Reportq) -> None:
    define_pack(
        reportq,
        """sql = "select region, customer, revenue from sales where region = 'North'"
        group_by = ["region", "customer"]
        columns.revenue.total = "sum"
        """,
    )

    sheet = openpyxl.load_workbook(reportq.run("pack", format="xlsx")).worksheets[0]

    rows = enumerate(sheet.values, 1)
    assert [(sheet.row_dimensions[n].outlineLevel, *row) for n, row in rows] == [
        (0, "region", "customer", "revenue"),
        (0, "region: North", None, None),
        (1, "customer: Acme", None, None),
        (2, "North", "Acme", 10.5),
        (2, "North", "Acme", 1200),
        (1, "Total Acme", None, "=SUBTOTAL(9,C4:C5)"),
        (1, "customer: Initech", None, None),
        (2, "North", "Initech", 20.25),
        (1, "Total Initech", None, "=SUBTOTAL(9,C8:C8)"),
        (0, "Total North", None, "=SUBTOTAL(9,C3:C9)"),
        (0, None, None, None),
        (0, "Total", None, "=SUBTOTAL(9,C2:C10)"),
    ]
    assert sheet.sheet_format.outlineLevelRow == 2


def test_several_currencies_and_long_numbers_get_values(reportq: Reportq) -> None:
    define_pack(
        reportq,
        """sql = "from sales"
        group_by = ["k"]
        columns = { net = { total = "sum", currency = { column = "code" } }, big.total = "sum" }
        """,
        "k,code,net,big\na,EUR,1,1\na,EUR,2,2\nb,EUR,4,12345678901234567\nb,USD,8,1\n",
    )

    [rows] = sheets(reportq.run("pack", format="xlsx"), formulas=True).values()

    assert [[row[0], *row[2:]] for row in rows if row[0].startswith("Total")] == [
        ["Total a", "=SUBTOTAL(9,C3:C4)", "=SUBTOTAL(9,D3:D4)"],
        ["Total b", None, "12345678901234568"],
        ["Total b EUR", 4, None],
        ["Total b USD", 8, None],
        ["Total", None, "12345678901234571"],
        ["Total EUR", 7, None],
        ["Total USD", 8, None],
    ]


def test_sheet_names_are_mended(reportq: Reportq) -> None:
    names = {
        "P&L: [2026] a/b*?": "P&L 2026 a b",
        "Sales": "Sales",
        "SALES": "SALES (2)",
        "Sales (2)": "Sales (2) (2)",
        "x" * 40: "x" * 31,
        "x" * 41: "x" * 27 + " (2)",
        "'Quoted'": "Quoted",
        "History": "Report",
        "???": "Report (2)",
        "😀" * 20: "😀" * 15,
        "Chart data": "Chart data",
    }
    chart = 'charts = [{ type = "bar", x = "region", y = "revenue" }]'
    sections = [f'[sections.s{n}]\ntitle = "{t}"\nsql = "from sales"' for n, t in enumerate(names)]
    define_pack(reportq, "\n".join([*sections, '[sections.untitled]\nsql = "from sales"', chart]))

    found = sheets(reportq.run("pack", format="xlsx"))

    assert list(found) == [*names.values(), "untitled", "Chart data (2)"]
