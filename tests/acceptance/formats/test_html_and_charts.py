import re
from typing import Any
from xml.etree import ElementTree

import pytest

from formats.readers import Page, define_rows, define_sql, pdf_text
from harness import Reportq

MARKUP = '"><script>alert(1)</script><img src=x>'


def chart(kind: str, more: str = "") -> str:
    return f'[[charts]]\ntype = "{kind}"\nx = "x"\ny = "y"\n{more}\n'


def drawn(reportq: Reportq, columns: dict[str, Any], settings: str) -> ElementTree.Element:
    define_rows(reportq, columns, settings)
    page = reportq.run("rows", format="html").read_text(encoding="utf-8")
    assert page.index("<svg") < page.index("<table")
    return ElementTree.fromstring(re.findall("<svg.*</svg>", page)[0])


def labels(svg: ElementTree.Element) -> list[str]:
    return [label.text or "" for label in svg.iterfind("{*}text")]


def heights(shape: ElementTree.Element) -> list[float]:
    return [float(point.split(",")[1]) for point in shape.attrib["points"].split()]


def test_a_page_is_self_contained_and_text_stays_text(reportq: Reportq) -> None:
    settings = f"title = '{MARKUP}'\ndescription = '{MARKUP}'\ncolumns.x.label = '{MARKUP}'\n"
    settings += 'params.note = { type = "text", filters = false }\n' + chart("pie")
    define_rows(reportq, {"x": [MARKUP], "y": [1]}, settings)
    page = Page(reportq.run("rows", "-p", f"note={MARKUP}", format="html"))
    assert page.rows == [[MARKUP, "y"], [MARKUP, "1"]]
    assert "svg" in page.tags
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_html_cannot_hold_a_nul(reportq: Reportq) -> None:
    define_rows(reportq, {"text": ["a\0b"]})
    assert "column `text`, row 1" in reportq.refusal("rows", format="html")


def test_bars_are_to_scale_and_add_up_their_rows(reportq: Reportq) -> None:
    svg = drawn(reportq, {"x": ["a", "b", "a", None], "y": [10, -20, 30, 5]}, chart("bar"))
    bars = [bar for bar in svg.iterfind("{*}polygon") if bar.attrib["fill"] != "#FFFFFF"]
    lengths = [heights(bar)[0] - heights(bar)[2] for bar in bars]
    assert [40 * length / lengths[0] for length in lengths] == pytest.approx([40, -20, 5], abs=0.05)
    assert labels(svg)[-3:] == ["a", "b", "(none)"]


@pytest.mark.parametrize(("total", "first"), [("average", 20), ("min", 10), ("max", 30)])
def test_rows_that_share_an_x_are_combined_by_their_total(
    reportq: Reportq, total: str, first: int
) -> None:
    # Enough rows for several pieces, whose averages must not be averaged.
    columns = {"x": ["a"] * 30_001 + ["b"], "y": [10] * 15_000 + [None] + [30] * 15_000 + [40]}
    settings = f'columns.y.total = "{total}"\n' + chart("pie")
    assert str(first) in labels(drawn(reportq, columns, settings))


def test_a_line_is_in_order_and_breaks_at_a_gap(reportq: Reportq) -> None:
    columns = {"x": [5, 4, 3, 2, 1], "y": [50, 40, None, 20, 10], "kind": ["tea"] * 5}
    svg = drawn(reportq, columns, chart("line", 'series = "kind"'))
    lines = [line for line in svg.iterfind("{*}polyline") if line.attrib["stroke-width"] != "0.5"]
    assert [len(heights(line)) for line in lines] == [2, 2]
    rising = [height for line in lines for height in heights(line)]
    assert rising == sorted(rising, reverse=True) and "tea" in labels(svg)


def test_a_pie_gathers_its_smallest_slices(reportq: Reportq) -> None:
    columns = {"x": [f"part {number}" for number in range(12)], "y": [1] * 3 + [3] * 9}
    assert labels(drawn(reportq, columns, chart("pie")))[-3:] == ["3 others", "3", "10.0%"]
    assert "3 others 3 10.0%" in pdf_text(reportq.run("rows", format="pdf"))


@pytest.mark.parametrize(
    ("kind", "sql", "why"),
    [
        ("pie", "select 'a' as x, -1 as y", "a pie cannot show negative values"),
        ("bar", "select 'name ' || value as x, 1 as y from range(99)", "99 bars are too many"),
        ("line", "select value as x, 1 as y from range(10001)", "more than 10000 values"),
    ],
)
def test_a_chart_that_is_left_out_says_why(reportq: Reportq, kind: str, sql: str, why: str) -> None:
    define_sql(reportq, sql, chart(kind))
    done = reportq("run", "rows", *reportq.local, "-f", "html", "-o", "page.html")
    assert why in done.stderr
    assert why in (reportq.folder / "page.html").read_text(encoding="utf-8")
