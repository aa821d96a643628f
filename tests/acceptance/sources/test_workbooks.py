"""XLSX as a source, in workbooks that another library wrote."""

import io
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from typing import Any

import pytest
from openpyxl import Workbook

from harness import Reportq
from sources.tables import rows

Sheet = Iterable[Sequence[Any]]

HEADER = ["Code", "Day", "Amount"]
DATA: list[list[Any]] = [["007", date(2026, 1, 31), 0.1 + 0.2], [" B2 ", date(2026, 2, 1), 1234]]
EXPECTED = [["007", "2026-01-31", "0.3"], ["B2", "2026-02-01", "1234.0"]]


def define(reportq: Reportq, keys: str = "", sql: str = "select * from t", **sheets: Sheet) -> None:
    workbook, saved = Workbook(write_only=True), io.BytesIO()
    for name, content in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in content:
            sheet.append(row)
    workbook.save(saved)
    reportq.write("t.xlsx", saved.getvalue())
    reportq.write("reports/r.toml", f"sql = '{sql}'\n[tables.t]\npath = 't.xlsx'\n{keys}")


def test_a_table_is_found_under_its_title_and_beside_notes(reportq: Reportq) -> None:
    titled: Sheet = [["Sales report"], [], HEADER, DATA[0], [], DATA[1]]
    moved = [[None, *row] for row in titled]
    define(reportq, Notes=[["Read me first"], ["Exported on Monday"]], Sales=moved)

    assert rows(reportq.run("r")) == EXPECTED


def test_several_tables_take_the_sheet_key(reportq: Reportq) -> None:
    sheets: dict[str, Sheet] = {"Old": [HEADER], "New": [HEADER, *DATA]}
    define(reportq, "", "select * from t", **sheets)
    assert "Old, New; name one in `sheet`" in reportq.refusal("r")
    define(reportq, "sheet = 'new'", "select * from t", **sheets)
    assert rows(reportq.run("r")) == EXPECTED


def test_cells_keep_their_types(reportq: Reportq) -> None:
    row = [datetime.fromisoformat("2026-01-31 09:30:15"), time(9, 30), True, 1.234, "#N/A"]
    sql = "select extract(second from a), b, not c, d * 2, e + 1 from t"
    define(reportq, sql=sql, Sheet=[list("abcde"), row, [None, None, None, None, 1]])

    assert rows(reportq.run("r"))[0] == ["15.0", "09:30:00", "false", "2.468", ""]


def test_what_is_not_a_value_names_its_row(reportq: Reportq) -> None:
    for amount, cause in (("#DIV/0!", "is not a number"), ("=1+1", "no stored value")):
        define(reportq, Sales=[HEADER, ["A1", date(2026, 1, 1), amount], *DATA])
        message = reportq.refusal("r")
        assert "t.xlsx, sheet Sales, row 2" in message
        assert cause in message


def test_totals_below_a_long_sheet_are_found(reportq: Reportq) -> None:
    count = 12_000
    long: Sheet = [
        list("abcdef"),
        *([f"n{n}", n, 1, 1, 1, 1] for n in range(count)),
        ["Total", 1, count],
    ]
    sql = "select count(distinct a), sum(c) from t"
    define(reportq, sql=sql, Sheet=long)
    assert f"row {count + 2}: the row looks like totals" in reportq.refusal("r")
    define(reportq, "skip_footer = 1", sql, Sheet=long)
    assert rows(reportq.run("r")) == [[str(count)] * 2]


def test_a_merged_label_belongs_to_each_of_its_rows_and_a_number_to_one(reportq: Reportq) -> None:
    define(reportq, sql="select region, sum(n), sum(fee) from t group by 1 order by 1", Sales=[])
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    table: Sheet = [["region", "n", "fee"], ["N", 1, 5], [None, 2], ["S", 4, 6], [None, 8, 7]]
    for row in table:
        sheet.append(list(row))
    for cells in ("A2:A3", "A4:A5", "C2:C3"):
        sheet.merge_cells(cells)
    workbook.save(reportq.catalog / "t.xlsx")
    assert rows(reportq.run("r")) == [["N", "3", "5"], ["S", "12", "13"]]


def define_formatted(reportq: Reportq, sql: str, columns: dict[str, tuple[str, list[Any]]]) -> None:
    """Each column has a number format and values."""
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    for at, (name, (number_format, values)) in enumerate(columns.items(), 1):
        sheet.cell(1, at, name)
        for row, value in enumerate(values, 2):
            sheet.cell(row, at, value).number_format = number_format
    workbook.save(reportq.catalog / "t.xlsx")
    reportq.define("r", f"sql = '{sql}'\ntables.t.path = 't.xlsx'")


def test_hours_are_durations_and_times_have_their_order(reportq: Reportq) -> None:
    columns: dict[str, tuple[str, list[Any]]] = {
        "worked": ("[h]:mm", [5, 31.25 / 24]),
        "start": ("h:mm", [time(13), time(6, 5)]),
    }
    define_formatted(reportq, "select max(worked), sum(worked), min(start) from t", columns)
    assert rows(reportq.run("r")) == [["120:00:00", "151:15:00", "06:05:00"]]


@pytest.mark.parametrize("code", ["000_)", "[Blue]000", "[$-409]000", "* 000"])
def test_a_code_keeps_its_zeros_in_a_decorated_format(reportq: Reportq, code: str) -> None:
    define_formatted(reportq, "select * from t", {"id": (code, [7, 12]), "n": ("0_)", [1, 2])})

    assert rows(reportq.run("r")) == [["007", "1"], ["012", "2"]]


@pytest.mark.parametrize("keys", ["", "columns.id = 'text'", "columns.id = 'integer'"])
def test_a_number_that_lost_its_last_digits_is_refused(reportq: Reportq, keys: str) -> None:
    sheet: Sheet = [["id", "n"], [2**53 - 1, 1], [10**18 + 1, 2]]
    define(reportq, keys, Sales=sheet)
    assert "row 3: `1000000000000000000` in column `id` is too large" in reportq.refusal("r")

    define(reportq, keys, "select n from t", Sales=sheet)
    assert rows(reportq.run("r")) == [["1"], ["2"]]
    define(reportq, "columns.id = 'float'", "select n from t where id > 1e17", Sales=sheet)
    assert rows(reportq.run("r")) == [["2"]]


def test_a_format_that_pads_with_zeros_makes_a_code(reportq: Reportq) -> None:
    columns: dict[str, tuple[str, list[Any]]] = {
        "zip": ("00000", [501, 123456]),
        "tax": (r"000\-00\-0000", [12345678, 1]),
        "part": ('"P"000', [7, 12]),
        "amount": ("#,##0", [1200, 3]),
    }
    define_formatted(reportq, "select * from t", columns)
    expected = [["00501", "012-34-5678", "P007", "1200"], ["123456", "000-00-0001", "P012", "3"]]
    assert rows(reportq.run("r")) == expected
    define_formatted(reportq, "select * from t", {**columns, "sum": ("0", [1, "=1+1"])})
    assert "no stored value" in reportq.refusal("r")


def test_a_first_row_with_a_date_is_data(reportq: Reportq) -> None:
    bare: Sheet = [[date(2026, 3, 28), "north", "n.d."], [date(2026, 3, 29), "north", 83]]
    define(reportq, Sheet=bare)
    assert "`header = false`" in reportq.refusal("r")
    define(reportq, "header = false", Sheet=bare)
    assert [row[0] for row in rows(reportq.run("r"))] == ["2026-03-28", "2026-03-29"]


def test_labels_above_a_table_of_one_row_are_not_its_header(reportq: Reportq) -> None:
    labels = [("Report", "Sales"), ("By", "Till 4"), ("For", "January")]
    table = [HEADER, DATA[0]]
    in_two_cells: Sheet = [[f"{label}:", value] for label, value in labels]
    in_one_cell: Sheet = [[f"{label}: {value}"] for label, value in labels]
    for above in (in_two_cells, in_one_cell):
        define(reportq, Sheet=[*above, *table])
        assert rows(reportq.run("r")) == EXPECTED[:1]
    define(reportq, Sheet=[*labels, *table])
    assert "row 4: this row or one above it may be the header" in reportq.refusal("r")
    define(reportq, "skip_rows = 3", Sheet=[*labels, *table])
    assert rows(reportq.run("r")) == EXPECTED[:1]


def test_a_value_that_equals_a_lone_heading_is_a_row(reportq: Reportq) -> None:
    define(reportq, Sheet=[[None, word] for word in ("open", "open", "open", "shut")])
    assert rows(reportq.run("r")) == [["open"], ["open"], ["shut"]]


def test_a_clock_past_midnight_and_a_zip_code_are_read_as_meant(reportq: Reportq) -> None:
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.append(["hours", "zip"])
    for row, values in enumerate([(0.375, 501), (1.0, 5011234)], 2):
        sheet.append(values)
        sheet.cell(row, 1).number_format = "h:mm"
        sheet.cell(row, 2).number_format = "[<=99999]00000;00000\\-0000"
    define(reportq, Empty=[])
    workbook.save(reportq.catalog / "t.xlsx")
    assert rows(reportq.run("r")) == [["09:00:00", "00501"], ["24:00:00", "00501-1234"]]
