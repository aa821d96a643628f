"""Locales and currencies in groups and pivots."""

import pytest

from harness import Reportq
from packs.support import define_pack, html_tables, sheets

MONEY = "region,month,net,code\na,1,1000.50,EUR\na,2,2,eur\nb,1,300,JPY\nb,2,4,EUR\n"
BY_ROW = """sql = "from sales"
columns = { net = { total = "sum", currency = { column = "code" } }, code.hidden = true }
"""


def table(reportq: Reportq, *args: str) -> list[list[str]]:
    rows = html_tables(reportq.run("pack", *args, format="html"))[0]
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def test_titles_keys_and_figures_follow_the_locale(reportq: Reportq) -> None:
    define_pack(
        reportq,
        """
        [sections.months]
        title = { en = "Months", de = "Monate" }
        sql = "select month, customer, revenue from sales"
        group_by = ["month"]
        columns.month = { label = { en = "Month", de = "Monat" }, format = "mmmm yyyy" }
        columns.revenue = { currency = "EUR", total = "sum" }
        [sections.across]
        sql = "from sales"
        pivot = { rows = ["region"], columns = "month", values = ["revenue"] }
        columns = { month.format = "mmmm", revenue.total = "sum" }
        """,
    )
    reportq.write("words.toml", '[de]\ntotal = "Summe"')

    rows = table(reportq, "--locale", "de")
    book = sheets(reportq.run("pack", "--locale", "de", format="xlsx"))

    assert rows[1] == ["Monat: Januar 2026"]
    assert rows[5] == ["Summe Januar 2026", "1.217,25 €"]
    assert list(book) == ["Monate", "across"]
    assert book["Monate"][1][0] == "Monat: Januar 2026"
    assert book["across"][0] == ["region", "Januar", "Februar", "Summe"]


@pytest.mark.parametrize(("locale", "order"), [("de", "aäz"), ("sv", "azä")])
def test_keys_are_in_the_locales_order(reportq: Reportq, locale: str, order: str) -> None:
    sales = "k,c,n\nz,z,1\nä,ä,1\na,a,1\n"
    pivot = 'pivot = { rows = ["k"], columns = "c", values = ["n"] }'
    define_pack(reportq, f'sql = "from sales"\ngroup_by = ["k"]\n{pivot}', sales)

    header, *rows = table(reportq, "--locale", locale)

    assert "".join(header[-3:]) == order
    assert "".join(row[0][-1] for row in rows if len(row) == 1) == order


def test_each_currency_has_its_own_subtotal(reportq: Reportq) -> None:
    define_pack(reportq, BY_ROW + 'group_by = ["region"]', MONEY)

    assert [row for row in table(reportq) if row[0].startswith("Total")] == [
        ["Total a", "€1,002.50"],
        ["Total b EUR", "€4.00"],
        ["Total b JPY", "¥300"],
        ["Total EUR", "€1,006.50"],
        ["Total JPY", "¥300"],
    ]


def test_a_pivot_never_adds_currencies(reportq: Reportq) -> None:
    pivot = 'pivot = { rows = ["region"], columns = "month", values = ["net"] }'
    define_pack(reportq, BY_ROW + pivot, MONEY)

    assert table(reportq) == [
        ["region", "1", "2", "Total EUR", "Total JPY"],
        ["a", "€1,000.50", "€2.00", "€1,002.50", ""],
        ["b", "¥300", "€4.00", "€4.00", "¥300"],
        ["Total EUR", "€1,000.50", "€6.00", "€1,006.50", ""],
        ["Total JPY", "¥300", "", "", "¥300"],
    ]
