"""Several sections in one file: the ZIP, failures, one moment, claims and requests."""

import io
import json
import zipfile

import pyarrow.parquet as pq
import pytest

from api.support import problem
from formats.readers import pdf_text
from harness import Postgres, Reportq, Serve
from packs.support import (
    FOR_PEOPLE,
    FOR_PROGRAMS,
    all_text,
    define_pack,
    html_tables,
    mistakes,
    parts,
    run_pack,
    sheets,
)

TWO = """
[sections.summary]
sql = "select region, sum(revenue) as revenue from sales group by 1 order by 1"
[sections.detail]
sql = "select region, customer, revenue from sales order by revenue"
group_by = ["-region"]
columns = { revenue.total = "sum", customer = {} }
"""
TENANT = 'params.tenant = { type = "text", claim = "tenant_id" }\n'
MINE = '[sections.mine]\nsql = "select revenue from sales where customer = $tenant"\n'


def first_column(content: bytes, format: str) -> list[str | None]:
    if format == "parquet":
        return list(pq.read_table(io.BytesIO(content)).column(0).to_pylist())
    lines = content.decode("utf-8-sig").splitlines()
    if format == "jsonl":
        return [json.loads(line)["region"] for line in lines]
    return [line.split(",")[0] or None for line in lines[1:]]


@pytest.mark.parametrize("format", FOR_PROGRAMS)
def test_data_formats_are_a_zip_of_the_data_rows(
    reportq: Reportq, serve: Serve, format: str
) -> None:
    define_pack(reportq, TWO)
    server = serve()

    hashcode = server.request("pack", format=format)

    with zipfile.ZipFile(io.BytesIO(server.download(hashcode))) as archive:
        assert [(n, first_column(archive.read(n), format)) for n in archive.namelist()] == [
            (f"summary.{format}", ["North", "South", None]),
            (f"detail.{format}", ["South", "North", "North", "North", None]),
        ]
    file = server.get(hashcode)["file"]
    assert (file["name"], file["content_type"], file["rows"]) == ("pack.zip", "application/zip", 8)


def test_names_in_the_zip_are_utf8(reportq: Reportq) -> None:
    define_pack(reportq, TWO.replace("sections.summary", 'sections."übersicht_売上"'))

    assert list(parts(run_pack(reportq))) == ["übersicht_売上.csv", "detail.csv"]


def test_names_in_the_zip_unpack_side_by_side(reportq: Reportq) -> None:
    names = ["../up", "a/b", "a\\\\b", "a:b", "detail", "DETAIL", ""]
    define_pack(reportq, "\n".join(f'sections."{name}".sql = "from sales"' for name in names))

    found = {name.lower() for name in parts(run_pack(reportq))}

    assert len(found) == len(names)
    assert [name for name in found if set(name) & set("/\\:") or name.startswith(".")] == []


@pytest.mark.parametrize("format", FOR_PEOPLE + FOR_PROGRAMS)
def test_a_failing_section_leaves_no_file(reportq: Reportq, format: str) -> None:
    define_pack(reportq, TWO + '[sections.ratios]\nsql = "select 1 / (revenue - 7) from sales"')

    done = reportq("run", "pack", *reportq.local, "-f", format, check=False)

    assert done.returncode == 1 and "ratios" in done.stderr and "by zero" in done.stderr
    assert list(reportq.folder.glob("*pack*")) == []
    assert [path for path in reportq.state.glob("files/reports/**/*") if path.is_file()] == []


def test_sections_see_a_table_as_of_one_moment(reportq: Reportq, postgres: Postgres) -> None:
    reportq.env["REPORTQ_SECRET_DB"] = postgres.url
    query = "select clock_timestamp()::text as read_at, random() as luck"
    sections = [f'sections.{name}.sql = "select *, now() from live"' for name in "abc"]
    table = f'tables.live = {{ postgres.secret = "db", query = "{query}" }}'
    reportq.define("pack", "\n".join([table, *sections]))

    first, *others = parts(run_pack(reportq)).values()

    assert others == [first, first]


def test_sections_see_two_tables_in_one_snapshot(reportq: Reportq, postgres: Postgres) -> None:
    reportq.env["REPORTQ_SECRET_DB"] = postgres.url
    table = '{ postgres.secret = "db", query = "select now()::text, pg_backend_pid()" }'
    lines = [f'tables.{name} = {table}\nsections.{name}.sql = "from {name}"' for name in "ab"]
    reportq.define("pack", "\n".join(lines))

    first, second = parts(run_pack(reportq)).values()

    assert first == second


@pytest.mark.parametrize(
    "section",
    [
        'sql = "from sales"',
        'sql = "select $tenant as tenant, revenue from sales"',
        'sql = "from sales"\nhighlights = [{ when = "customer = $tenant", bold = true }]',
    ],
    ids=["unused", "selected", "only-in-a-highlight"],
)
def test_a_claim_must_filter_each_section(reportq: Reportq, section: str) -> None:
    define_pack(reportq, f"{TENANT}{MINE}[sections.leaky]\n{section}")

    assert "leaky" in mistakes(reportq)
    assert "leaky" in reportq.refusal("pack", "--claim", "tenant_id=Acme", format="html")


def test_a_section_that_is_the_same_for_all_says_so(reportq: Reportq) -> None:
    shared = '[sections.shared]\nsql = "select count(*) from sales"\nunfiltered = true\n'
    define_pack(reportq, TENANT + shared + MINE)

    tables = html_tables(reportq.run("pack", "--claim", "tenant_id=Globex", format="html"))

    assert [table[1:] for table in tables] == [[["5"]], [["-3.00"]]]

    define_pack(reportq, TENANT + shared + MINE + '[sections.leaky]\nsql = "from sales"')
    assert "leaky" in mistakes(reportq)


def test_columns_and_sort_are_refused_for_sections_and_pivots(
    reportq: Reportq, serve: Serve
) -> None:
    define_pack(reportq, TWO)
    reportq.define(
        "pivot",
        """
        sql = "select 'a' as customer, 1 as month, 2 as revenue"
        pivot = { rows = ["customer"], columns = "month", values = ["revenue"] }
        columns.customer = {}
        """,
    )
    server = serve()

    for report, why in {"pack": "sections", "pivot": "pivot"}.items():
        for field in ("columns", "sort"):
            answer = server.call("POST", "/reports", json={"report": report, field: ["customer"]})
            assert why in problem(answer, 400, "invalid_request", field)


def test_a_request_sorts_within_groups_and_keeps_their_headings(reportq: Reportq) -> None:
    define_pack(reportq, TWO[TWO.index("[sections.detail]") :])

    file = reportq.run("pack", "--columns", "revenue", "--sort", "-revenue", format="html")

    assert [row[-1] for row in html_tables(file)[0][4:9]] == [
        "region: North",
        "1200.00",
        "20.25",
        "10.50",
        "1230.75",
    ]


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_sections_with_no_rows_keep_their_place(reportq: Reportq, format: str) -> None:
    empty = 'sql = "select * from sales where false"\ncolumns.revenue.total = "sum"\n'
    chart = 'charts = [{ type = "bar", x = "region", y = "revenue" }]\n'
    pivot = 'pivot = { rows = ["region"], columns = "month", values = ["revenue"] }\n'
    define_pack(
        reportq,
        f'[sections.grouped]\n{empty}{chart}group_by = ["region"]\n'
        f"[sections.pivoted]\n{empty}{chart}{pivot}{TWO}",
    )

    file = reportq.run("pack", format=format)

    assert all(word in all_text(file) for word in ("grouped", "pivoted", "Total North"))
    if format != "xlsx":
        assert all_text(file).count("No rows") >= 2


def test_the_sample_pack_adds_up(reportq: Reportq) -> None:
    shop = reportq.folder / "shop"
    reportq("init", shop)
    files = {kind: shop / f"out.{kind}" for kind in [*FOR_PEOPLE, "zip"]}

    for file in files.values():
        assert "warning" not in reportq("run", "month-end", "--catalog", shop, "-o", file).stderr

    book = sheets(files["xlsx"])
    summary, regions = book["Summary"][-1], book["Regions by month"][-1]
    assert summary[1] == regions[-2] == book["Orders by region"][-1][-1] > 0
    assert summary[-1] == regions[-1]
    assert f"{summary[1]:,.2f}" in pdf_text(files["pdf"])
    assert html_tables(files["html"])[0][-1][1] == f"{summary[1]:,.2f}"
    assert len(parts(files["zip"])) == 5
