"""A pivot's columns, empty cells, limits and refusals."""

import pytest

from formats.readers import csv_rows, define_sql
from harness import Reportq
from packs.support import define_pack, html_tables, sheets

PIVOT = 'pivot = { rows = ["region"], columns = "month", values = ["revenue"] }\n'
SUMMED = f'sql = "from sales"\n{PIVOT}columns.revenue.total = "sum"\n'


def test_months_keep_their_order_and_empty_cells_stay_empty(reportq: Reportq) -> None:
    define_pack(reportq, SUMMED + 'columns.month.format = "mmm"')

    [rows] = sheets(reportq.run("pack", format="xlsx")).values()

    assert [row[1:] for row in rows] == [
        ["Jan", "Feb", "Total"],
        [1220.25, 10.5, 1230.75],
        [-3, None, -3],
        [None, 7, 7],
        [1217.25, 17.5, 1234.75],
    ]
    assert csv_rows(reportq.run("pack")) == [
        ["region", "2026-01-01", "2026-02-01"],
        ["North", "1220.25", "10.50"],
        ["South", "-3.00", ""],
        ["", "", "7.00"],
    ]


def test_values_that_look_alike_keep_columns_of_their_own(reportq: Reportq) -> None:
    sales = "region,month,revenue\na,region,1\na,Sum up,2\na,(none),4\na,,8\n"
    define_pack(reportq, SUMMED, sales)

    [header, row] = csv_rows(reportq.run("pack"))

    assert (len(set(header)), row) == (5, ["a", "4", "1", "2", "8"])


def test_with_no_rows_key_there_is_one_row(reportq: Reportq) -> None:
    define_pack(reportq, SUMMED.replace('rows = ["region"], ', ""))

    [table] = html_tables(reportq.run("pack", format="html"))

    assert table[1][-3:] == ["1217.25", "17.50", "1234.75"]


@pytest.mark.parametrize(("values", "most"), [(["a"], 2000), (["a", "b"], 1000)])
def test_the_limit_on_columns(reportq: Reportq, values: list[str], most: int) -> None:
    sql = "select 1 as k, n, n as a, n as b from generate_series(1, {}) as numbers(n)"
    pivot = f"pivot = {{ rows = ['k'], columns = 'n', values = {values} }}"

    define_sql(reportq, sql.format(most), pivot)
    assert len(csv_rows(reportq.run("rows"))[0]) == 2001

    define_sql(reportq, sql.format(most + 1), pivot)
    message = reportq.refusal("rows")
    assert "too_large" in message and "2,000" in message and "`n`" in message


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", ["`revenue`", "`total`"]),
        ('columns.revenue = { total = "sum", currency = { column = "code" } }', ["EUR", "USD"]),
    ],
)
def test_rows_that_cannot_share_a_cell(reportq: Reportq, settings: str, words: list[str]) -> None:
    sales = "region,month,revenue,code\nNorth,3,1,EUR\nNorth,3,2,USD\n"
    define_pack(reportq, f'sql = "from sales"\n{PIVOT}{settings}', sales)

    message = reportq.refusal("pack")

    assert all(word in message for word in ["bad_data", "region North", "month 3", *words]), message


def test_a_null_does_not_displace_a_cells_one_value(reportq: Reportq) -> None:
    sales = "region,month,revenue\na,1,\na,1,5\na,1,\n"
    define_pack(reportq, f'sql = "from sales"\n{PIVOT}', sales)

    assert csv_rows(reportq.run("pack"))[1] == ["a", "5"]
