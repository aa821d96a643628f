"""A hidden column may steer a pack, and its values reach no file."""

import io

import pyarrow.parquet as pq
import pytest

from harness import Reportq
from packs.support import FOR_PEOPLE, FOR_PROGRAMS, all_text, define_pack, mistakes, parts, run_pack

SALES = "region,month,revenue,margin,remark\nNorth,1,5,918273,whisper\nSouth,2,6,918273,whisper\n"
COMMON = """sql = "from sales"
columns = { revenue.total = "sum", margin.hidden = true, remark.hidden = true }
"""
STEERED = """highlights = [{ when = "margin > revenue and remark like 'w%'", color = "red" }]
charts = [{ type = "bar", x = "region", y = "revenue" }]
"""
PACK = f"""
[sections.grouped]
{COMMON}{STEERED}group_by = ["region"]
[sections.pivoted]
{COMMON}{STEERED}pivot = {{ rows = ["region"], columns = "month", values = ["revenue"] }}
"""


def assert_hidden(text: str) -> None:
    assert "North" in text
    assert [word for word in ("918273", "whisper", "remark") if word in text] == []


@pytest.mark.parametrize("format", FOR_PEOPLE + FOR_PROGRAMS)
def test_no_format_has_them(reportq: Reportq, format: str) -> None:
    define_pack(reportq, PACK, SALES)

    file = run_pack(reportq, format)

    if format == "parquet":
        tables = [pq.read_table(io.BytesIO(content)) for content in parts(file).values()]
        assert [table.column_names for table in tables] == [
            ["region", "month", "revenue"],
            ["region", "1", "2"],
        ]
    assert_hidden(all_text(file))


def test_no_template_gets_them(reportq: Reportq) -> None:
    define_pack(reportq, f'template = "templates/all.typ"\n{PACK}', SALES)
    reportq.write("templates/all.typ", "#set text(hyphenate: false)\n#repr(sys.inputs)")

    assert_hidden(all_text(reportq.run("pack", format="pdf")))


@pytest.mark.parametrize(
    "use",
    [
        'group_by = ["remark"]',
        'group_by = ["-REMARK"]',
        'pivot = { rows = ["remark"], columns = "month", values = ["revenue"] }',
        'pivot = { rows = ["region"], columns = "-remark", values = ["revenue"] }',
        'pivot = { rows = ["region"], columns = "month", values = ["margin"] }',
        'charts = [{ type = "bar", x = "remark", y = "revenue" }]',
        'charts = [{ type = "bar", x = "region", y = "margin" }]',
        'charts = [{ type = "line", x = "month", y = "revenue", series = "remark" }]',
    ],
)
def test_showing_one_is_a_mistake(reportq: Reportq, use: str) -> None:
    define_pack(reportq, f"[sections.only]\n{COMMON}{use}", SALES)

    assert "hidden" in mistakes(reportq)
    assert "hidden" in reportq.refusal("pack", format="html")
