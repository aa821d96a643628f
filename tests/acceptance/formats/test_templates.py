import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from formats.readers import define_rows, define_sql, output_of, pdf_pages, pdf_text
from harness import ROOT, Reportq

TEMPLATE = 'template = "templates/page.typ"\n'
LIST_ROWS = "#for row in sys.inputs.rows [#row.text \\ ]"


def test_rows_and_parameters_are_data_and_never_markup(reportq: Reportq) -> None:
    texts = ['#read("/data/rows.parquet")', "*bold* $x$ <a> @b", '"]) #panic() //']
    define_rows(reportq, {"text": texts}, TEMPLATE + 'params.note.type = "text"')
    reportq.write("templates/page.typ", LIST_ROWS + "#sys.inputs.params.note")
    text = pdf_text(reportq.run("rows", "-p", "note=#pagebreak()", format="pdf"))
    assert text == " ".join([*texts, "#pagebreak()"])


def test_values_arrive_typed_and_formatted(reportq: Reportq) -> None:
    columns = {"day": [date(2026, 2, 3)] * 2, "sum": [Decimal("0.10"), Decimal("1000.20")]}
    settings = 'columns.sum = { format = "$#,##0.00", total = "sum" }'
    define_rows(reportq, {**columns, "tags": [["a"], []]}, TEMPLATE + settings)
    reportq.write(
        "templates/page.typ",
        """#let (rows, shown, totals, shown-totals) = sys.inputs
        #rows.first().day.month() #rows.map(row => row.sum).sum() #shown.last().sum
        #totals.sum #shown-totals.sum #rows.first().tags.first()""",
    )
    assert pdf_text(reportq.run("rows", format="pdf")) == "2 1000.30 $1,000.20 1000.30 $1,000.30 a"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('#read("../reports/rows.toml")', "only files under templates/"),
        ('#read("/data/rows.parquet")', "only files under templates/"),
        ('#read("../../outside.txt")', "page.typ:1"),
        ('#import "@preview/cetz:0.4.0"', "fetches no packages"),
        ('#image("logo.png")', "file not found"),
    ],
)
def test_a_template_reads_only_templates(reportq: Reportq, code: str, message: str) -> None:
    (reportq.folder / "outside.txt").write_text("private")
    define_rows(reportq, {"text": ["a"]}, TEMPLATE)
    reportq.write("templates/page.typ", code)
    assert message in reportq.refusal("rows", format="pdf")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("fine\n\n#let x = (", "templates/part.typ:3: unclosed delimiter"),
        ("fine\n#nothing", "templates/part.typ:2: unknown variable: nothing"),
        ("#for row in sys.inputs.rows [\n#row.txet]", "templates/part.typ:2: dictionary does not"),
    ],
)
def test_check_finds_errors_by_line(reportq: Reportq, code: str, message: str) -> None:
    define_rows(reportq, {"text": ["a"]}, TEMPLATE)
    reportq.write("templates/page.typ", '#include "part.typ"')
    reportq.write("templates/part.typ", code)
    done = reportq("check", "--catalog", reportq.catalog, check=False)
    assert done.returncode > 0
    assert message in done.stdout + done.stderr


def test_too_many_rows_are_refused_with_the_way_out(reportq: Reportq) -> None:
    define_sql(reportq, "select value from generate_series(1, 5001)", TEMPLATE)
    reportq.write("templates/page.typ", "never run")
    message = reportq.refusal("rows", format="pdf")
    assert "at most 5,000 rows" in message and "plain table" in message


def test_fonts_are_found_by_character_and_by_name(reportq: Reportq) -> None:
    define_rows(reportq, {"text": ["請求書", "สวัสดี"]}, TEMPLATE)
    reportq.write("templates/page.typ", LIST_ROWS + '#text(font: "Noto Serif")[Thanks]')
    file = reportq.run("rows", format="pdf")
    assert pdf_text(file) == "請求書 สวัสดี Thanks"
    fonts = output_of("pdffonts", file)
    assert all(name in fonts for name in ("NotoSansCJK", "NotoSansThai", "NotoSerif-Regular"))


@pytest.mark.parametrize("own_font", ["", '#set text(font: "Libertinus Serif")\n'])
def test_a_script_is_never_drawn_by_the_maths_font(reportq: Reportq, own_font: str) -> None:
    font = Path(output_of("fc-match", "-f", "%{file}", "Noto Sans Devanagari"))
    reportq.write(f"fonts/{font.name}", font)
    define_rows(reportq, {"text": ["शर्मा"]}, TEMPLATE)
    reportq.write("templates/page.typ", own_font + LIST_ROWS)
    fonts = output_of("pdffonts", reportq.run("rows", format="pdf"))
    assert "NotoSansDevanagari" in fonts and "NewCM" not in fonts


def test_a_character_that_no_font_has(reportq: Reportq) -> None:
    columns = {"text": ["fine", "a\u0378b\x01"]}
    reportq.write("templates/page.typ", LIST_ROWS)
    define_rows(reportq, columns, TEMPLATE)
    assert "column `text`, row 2" in reportq.refusal("rows", format="pdf")
    define_rows(reportq, columns, TEMPLATE + 'pdf.stand_in = "?"')
    assert pdf_text(reportq.run("rows", format="pdf")) == "fine a?b?"


def test_the_sample_invoice_and_statement(reportq: Reportq) -> None:
    shutil.copytree(ROOT / "examples/shop", reportq.catalog, dirs_exist_ok=True)
    reportq("check", "--catalog", reportq.catalog)
    request = str(reportq.catalog / "data/invoice-request.json")
    invoice = pdf_text(reportq.run("invoice", "--data", request, format="pdf"))
    assert "Subtotal $1,389.40 Tax, 8.5% $118.10 Total due $1,507.50" in invoice
    (statement,) = pdf_pages(reportq.run("statement", format="pdf"), "-raw")
    assert "Still to pay $2,386.00" in statement and "What you bought" in statement
    quiet = pdf_text(reportq.run("statement", "-p", "month=2025-01-01", format="pdf"))
    assert "There were no orders in January 2025." in quiet
    assert "no customer has the id X" in reportq.refusal(
        "statement", "-p", "customer=X", format="pdf"
    )
