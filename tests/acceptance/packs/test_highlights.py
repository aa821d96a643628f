"""Highlights, and the colours of number formats."""

import re

import pytest

from formats.readers import first_sheet, output_of
from harness import Reportq
from packs.support import define_pack, pixels

SALES = "name,n\nplain,1\nshaded,20\nlater,300\nnegative,-4\nunknown,\n"
MARKED = """sql = "from sales"
params.over = { type = "integer", default = 10 }
columns.n = { format = "0;[Red]-0", total = "min" }
highlights = [
  { when = "n > $over", fill = "mistyrose", color = "#008000" },
  { when = "not n between 0 and 100", columns = ["n"], color = "blue", bold = true },
]
"""


def test_in_xlsx(reportq: Reportq) -> None:
    define_pack(reportq, MARKED, SALES)

    sheet = first_sheet(reportq.run("pack", format="xlsx"))

    def look(address: str) -> tuple[str, str | None, bool]:
        cell = sheet[address]
        fill = cell.fill.fgColor.rgb[2:] if cell.fill.fill_type else None
        return cell.font.color and cell.font.color.rgb[2:], fill, cell.font.b

    assert look("A3") == look("B3") == look("A4") == ("008000", "FFE4E1", False)
    assert look("B4") == ("0000FF", "FFE4E1", True)
    assert look("A5") == look("A6") == look("B6") == look("A2")
    assert "[Red]" in sheet["B5"].number_format and "[Red]" in sheet["B8"].number_format


def test_in_html(reportq: Reportq) -> None:
    define_pack(reportq, MARKED, SALES)

    html = reportq.run("pack", format="html").read_text()

    assert {text: style for style, text in re.findall('<td style="(.*?)">(.*?)</td>', html)} == {
        **dict.fromkeys(["shaded", "20", "later"], "color: #008000; background: #FFE4E1"),
        "300": "color: #0000FF; background: #FFE4E1; font-weight: 600",
        "-4": "color: #FF0000; font-weight: 600",
        "min -4": "color: #FF0000",
    }


def test_in_pdf(reportq: Reportq) -> None:
    define_pack(reportq, MARKED, SALES)

    file = reportq.run("pack", format="pdf")

    xml = output_of("pdftohtml", "-xml", "-stdout", "-i", file)
    colors = dict(re.findall(r'<fontspec id="(\d+)".*?color="#(\w+)"', xml))
    drawn = {
        text: colors[font] for font, text in re.findall(r'font="(\d+)">(?:<b>)?([^<]+?) ?<', xml)
    }
    assert [drawn[text] for text in ("shaded", "300", "-4", "min -4")] == [
        "008000",
        "0000ff",
        "ff0000",
        "ff0000",
    ]
    assert drawn["unknown"] == drawn["plain"]
    assert pixels(file, "FFE4E1") > 1000


@pytest.mark.parametrize(
    ("name", "color"), [("Blue", "0000FF"), ("green", "00FF00"), ("Color10", "008000")]
)
def test_excels_other_colours(reportq: Reportq, name: str, color: str) -> None:
    define_pack(reportq, f'sql = "from sales"\ncolumns.n.format = "[{name}]0"', SALES)

    assert f'<td style="color: #{color}">20</td>' in reportq.run("pack", format="html").read_text()


def test_in_a_pivot_the_condition_sees_the_combined_value(reportq: Reportq) -> None:
    define_pack(
        reportq,
        """sql = "from sales"
        pivot = { rows = ["k"], columns = "c", values = ["n"] }
        columns.n.total = "sum"
        highlights = [{ when = "n > 10", columns = ["n"], color = "red" }]
        """,
        "k,c,n\na,1,6\na,1,7\na,2,1\nb,1,20\nb,1,-15\n",
    )

    html = reportq.run("pack", format="html").read_text()

    assert re.findall('<td style="color: #FF0000">(.*?)</td>', html) == ["13"]
