import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pyarrow as pa

from formats.readers import (
    Page,
    csv_rows,
    define_rows,
    define_sql,
    first_sheet,
    libreoffice_rows,
    xlsx_rows,
)
from harness import Reportq


def test_a_sheet_looks_finished(reportq: Reportq) -> None:
    columns = {"name": ["=1+1", "A fairly long name of a customer"], "n": [123456789012, 2]}
    define_rows(reportq, columns, 'title = "It\'s Q1/Q2: [all] & more, at great length"')
    sheet = first_sheet(reportq.run("rows", format="xlsx"))
    assert sheet.title == "It's Q1 Q2 all & more, at great"
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:B3")
    assert sheet["A1"].font.bold and sheet["A2"].data_type == "s"
    assert sheet.column_dimensions["A"].width > 32
    assert sheet.column_dimensions["B"].width > 12 and sheet["B2"].number_format == "0"


def test_what_excel_would_corrupt_is_text(reportq: Reportq) -> None:
    exact = [Decimal("1234567890123.45"), Decimal("12345678901234.56")]
    define_rows(
        reportq,
        {
            "whole": [999_999_999_999_999, 1_000_000_000_000_001],
            "exact": pa.array(exact, pa.decimal128(30, 6)),
            "real": [0.1, float("inf")],
            "day": [date(1900, 3, 1), date(1900, 2, 28)],
            "span": [timedelta(hours=26), timedelta(hours=-1)],
        },
    )
    _, typed, as_text = xlsx_rows(reportq.run("rows", format="xlsx"))
    assert typed == [
        *(999_999_999_999_999, 1234567890123.45, 0.1, datetime(1900, 3, 1)),
        timedelta(hours=26),
    ]
    assert as_text == [
        *("1000000000000001", "12345678901234.560000", "Infinity", "1900-02-28"),
        "-01:00:00",
    ]


def test_libreoffice_shows_formats_and_totals_as_the_other_formats_do(reportq: Reportq) -> None:
    define_rows(
        reportq,
        {
            "at": [datetime(2026, 3, 4, 15, 6, 7, 891), datetime(2026, 12, 31)],
            "money": [Decimal("1234567.50"), Decimal("-0.25")],
            "share": [0.1234, -1.0],
            "loss": [Decimal("-1200.12345678901234567890"), Decimal(7)],
            "note": ["a", None],
        },
        """[columns]
        at = { label = "When", format = 'ddd d mmm yyyy "at" h:mm AM/PM' }
        money = { format = "$#,##0.00", total = "sum" }
        share = { format = "0.0%", total = "average" }
        LOSS = { format = "#,##0.0 kg;(#,##0.0) kg", total = "min" }
        note = { total = "count" }""",
    )
    expected = [
        ["When", "money", "share", "loss", "note"],
        ["Wed 4 Mar 2026 at 3:06 PM", "$1,234,567.50", "12.3%", "(1,200.1) kg", "a"],
        ["Thu 31 Dec 2026 at 12:00 AM", "-$0.25", "-100.0%", "7.0 kg", ""],
        ["Total", "$1,234,567.25", "avg -43.8%", "min (1,200.1) kg", "count 1"],
    ]
    assert Page(reportq.run("rows", format="html")).rows == expected
    file = reportq.run("rows", format="xlsx")
    assert [row for row in libreoffice_rows(file) if any(row)] == expected
    assert first_sheet(file).auto_filter.ref == "A1:E3"
    assert csv_rows(reportq.run("rows"))[2][:2] == ["2026-12-31 00:00:00", "-0.25"]


def test_row_1_048_576_starts_a_second_sheet(reportq: Reportq) -> None:
    define_sql(reportq, "select value as n from generate_series(1, 1048576)")
    file = reportq.run("rows", format="xlsx")
    with ZipFile(file) as archive:
        numbers = re.findall(rb"<v>(\d+)</v>", archive.read("xl/worksheets/sheet1.xml"))
    assert list(map(int, numbers)) == list(range(1, 1_048_576))
    book = openpyxl.load_workbook(file, read_only=True)
    assert book.sheetnames == ["rows", "rows (2)"]
    assert list(book["rows (2)"].values) == [("n",), (1_048_576,)]


def test_a_cell_that_is_too_long_fails_with_its_place(reportq: Reportq) -> None:
    define_rows(reportq, {"notes": ["é" * 32_767]})
    assert xlsx_rows(reportq.run("rows", format="xlsx"))[1] == ["é" * 32_767]
    for too_long in ("x" * 32_768, "😀" * 16_384):
        define_rows(reportq, {"notes": ["short", too_long]})
        message = reportq.refusal("rows", format="xlsx")
        assert "column `notes`, row 2 has 32,768 characters" in message
        assert "csv, html, jsonl, parquet" in message


def test_flights_agree_with_their_source(reportq: Reportq, flights: Path) -> None:
    lines = (flights / "flights.csv").read_text().splitlines()[:12_001]
    source = reportq.write("data/flights.csv", "\n".join(lines))
    tables = 'tables.flights = { path = "data/flights.csv", nulls = ["NA"] }'
    define_sql(reportq, "select * from flights", tables)
    expected = [
        [*("" if cell == "NA" else cell for cell in row[:-1]), row[-1].replace("T", " ").strip("Z")]
        for row in csv_rows(source)
    ]
    assert libreoffice_rows(reportq.run("rows", format="xlsx")) == expected


def test_a_format_that_hides_a_fraction_does_not_show_the_next_year(reportq: Reportq) -> None:
    late = {"at": [datetime(2026, 12, 31, 23, 59, 59, 700_000)]}
    define_rows(reportq, late, 'columns.at.format = "yyyy-mm-dd hh:mm:ss"')
    assert xlsx_rows(reportq.run("rows", format="xlsx"))[1] == [datetime(2026, 12, 31, 23, 59, 59)]


def test_a_quotient_stays_a_number_and_a_long_id_or_total_says_what_it_is(reportq: Reportq) -> None:
    sql = "select 10000.00 / 3 as unit, 1234567890123456::double as id, 1234567890123456.78 as m"
    define_sql(reportq, sql, 'columns.m = { format = "#,##0.00", total = "max" }')
    _, row, *_, totals = xlsx_rows(reportq.run("rows", format="xlsx"))
    assert row == [3333.333333333333, "1234567890123456.0", "1234567890123456.78"]
    assert totals[2] == "max 1,234,567,890,123,456.78"


def test_fine_times_long_fractions_and_intervals_are_typed_cells(reportq: Reportq) -> None:
    define_sql(
        reportq,
        """select timestamp '2026-12-31 23:59:59.999999', time '09:30:00.005001',
        123.4567890123456789, interval '2 days 3 hours', interval '1 month 1 day'""",
    )
    assert xlsx_rows(reportq.run("rows", format="xlsx"))[1] == [
        *(datetime(2026, 12, 31, 23, 59, 59, 999_000), time(9, 30, 0, 5000)),
        *(123.4567890123456789, timedelta(days=2, hours=3), "1 month 1 day"),
    ]


def test_a_number_kept_as_text_keeps_excels_marker_and_a_code_does_not(reportq: Reportq) -> None:
    define_sql(reportq, "select '007' a, '08' b, 1234567890123456 c, '09' d")
    with ZipFile(reportq.run("rows", format="xlsx")) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").decode()
    assert re.findall('<ignoredError sqref="(.*?)"', sheet) == ["A1:B2 D1:D2"]


def test_lakhs_and_crores_are_grouped_in_every_format(reportq: Reportq) -> None:
    amounts = ["1234567.5", "-123456789012", "99999.999", "1234", "0.5"]
    settings = 'columns.n = { format = "₹#,##,##0.00", total = "max" }'
    define_rows(reportq, {"n": [Decimal(amount) for amount in amounts]}, settings)
    shown = ["₹12,34,567.50", "-₹1,23,45,67,89,012.00", "₹1,00,000.00", "₹1,234.00", "₹0.50"]
    expected = [["n"], *([text] for text in shown), ["max ₹12,34,567.50"]]
    assert Page(reportq.run("rows", format="html")).rows == expected
    file = reportq.run("rows", format="xlsx")
    assert [row for row in libreoffice_rows(file) if any(row)] == expected
    assert xlsx_rows(file)[1] == [1234567.5]
