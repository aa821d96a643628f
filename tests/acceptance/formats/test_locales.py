"""Words, currencies, CSV's conventions and right-to-left tables."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

from formats.readers import (
    Page,
    define_rows,
    define_sql,
    first_sheet,
    libreoffice_rows,
    output_of,
    pdf_text,
    pdf_words,
    xlsx_rows,
)
from harness import Reportq

ROWS = {
    "name": ["a;b", "c"],
    "net": [Decimal("1234.50"), Decimal("-0.25")],
    "rate": [0.125, 1e-30],
    "day": [date(2026, 3, 4), date(2026, 12, 31)],
    "at": [datetime(2026, 3, 4, 15, 6, 7), datetime(2026, 3, 4, 15, 6, 7, 250000)],
}
AMOUNTS = {
    "name": list("abcde"),
    "units": [1, 2, 3, 4, 5],
    "net": [Decimal(text) for text in ("1000.50", "200.00", "-30.00", "4.00", "0.00012")],
    "code": ["EUR", "JPY", " eur", None, "BTC"],
}
BY_ROW = """
[columns]
name = {}
units.total = "sum"
net = { currency = { column = "code" }, total = "sum" }
code.hidden = true
"""


def page(reportq: Reportq, *args: str) -> list[list[str]]:
    rows = Page(reportq.run("rows", *args, format="html")).rows
    return [[cell.replace("\xa0", " ") for cell in row] for row in rows]


def second_line(file: Path) -> str:
    return file.read_text("utf-8-sig").splitlines()[1]


@pytest.mark.parametrize(
    ("locale", "language", "delimiter"),
    [("de-DE", 1031, ";"), ("fr-FR", 1036, ";"), ("en-US", 1033, ",")],
)
def test_libreoffice_in_that_language_types_the_csv(
    reportq: Reportq, locale: str, language: int, delimiter: str
) -> None:
    define_rows(reportq, ROWS)
    file, folder = reportq.run("rows", "--locale", locale), reportq.folder / "opened"
    options = (
        f"--infilter=Text - txt - csv (StarCalc):{ord(delimiter)},34,76,1,,{language},false,true"
    )
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    output_of(
        "soffice", profile, "--headless", options, "--convert-to", "xlsx", "--outdir", folder, file
    )
    assert xlsx_rows(folder / "rows.xlsx")[1:] == [
        ["a;b", 1234.5, 0.125, datetime(2026, 3, 4), datetime(2026, 3, 4, 15, 6, 7)],
        ["c", -0.25, 1e-30, datetime(2026, 12, 31), datetime(2026, 3, 4, 15, 6, 7, 250000)],
    ]


@pytest.mark.parametrize(
    ("locale", "keys", "expected"),
    [
        ("de", "", '"a;b";1234,50;0,125;2026-03-04'),
        ("de-CH", "", "a;b,1234.50,0.125,2026-03-04"),
        ("ar-EG", "", "a;b,1234.50,0.125,2026-03-04"),
        ("de", 'delimiter = ","', 'a;b,"1234,50","0,125",2026-03-04'),
        ("de", 'decimal_mark = "."', "a;b,1234.50,0.125,2026-03-04"),
        ("en", 'decimal_mark = ","', '"a;b";1234,50;0,125;2026-03-04'),
    ],
)
def test_csv_follows_the_locale_unless_a_key_says_otherwise(
    reportq: Reportq, locale: str, keys: str, expected: str
) -> None:
    define_rows(reportq, ROWS, f"[csv]\n{keys}")
    assert second_line(reportq.run("rows", "--locale", locale)).startswith(expected)


def test_formats_for_programs_do_not_change(reportq: Reportq) -> None:
    define_rows(reportq, ROWS, 'columns.net = { label = "Net", currency = "EUR" }')
    for kind in ("jsonl", "parquet"):
        plain = reportq.run("rows", format=kind).read_bytes()
        assert reportq.run("rows", "--locale", "ar-EG", format=kind).read_bytes() == plain


def test_labels_fall_back_to_the_language_and_then_to_the_definitions_own(reportq: Reportq) -> None:
    labels = 'en = "E", fr = "F", de-AT = "AT", de = "D", zh = "S", zh-Hant = "T", pt-BR = "P"'
    define_sql(
        reportq,
        "select 1 as n",
        f'locale = "fr"\ncolumns.n.label = {{ {labels} }}\ncsv.labels = true',
    )
    wanted = {
        "de-CH": "D",
        "de-AT": "AT",
        "zh-TW": "T",
        "zh-SG": "S",
        "pt": "P",
        "ja": "F",
        "en-AU": "E",
    }
    for locale, label in wanted.items():
        assert reportq.run("rows", "--locale", locale).read_text("utf-8-sig").split()[0] == label
    assert page(reportq)[0] == ["F"]


def test_our_words_are_translated_and_a_catalog_overrides_them(reportq: Reportq) -> None:
    define_sql(
        reportq, "select 'x' as s, n from generate_series(1, 22) n", 'columns.n.total = "average"'
    )
    assert page(reportq, "--locale", "de-CH")[-1] == ["Gesamt", "Ø 11.50"]
    text = pdf_text(reportq.run("rows", "--locale", "pl", format="pdf"))
    assert "22 wiersze" in text and "Strona 1 z 1" in text

    reportq.write(
        "words.toml", """de = { total = "<Summe>", average = '"Ø"', page = '</style>&"{page}' }"""
    )
    assert page(reportq, "--locale", "de-CH")[-1] == ["<Summe>", '"Ø" 11.50']
    assert reportq.run("rows", "--locale", "de", format="html").read_text().count("</style>") == 1
    workbook = reportq.run("rows", "--locale", "de", format="xlsx")
    assert libreoffice_rows(workbook)[-1] == ["<Summe>", '"Ø" 11.50']

    reportq.write("words.toml", 'de-AT.total = "Summe"')
    assert [page(reportq, "--locale", tag)[-1][0] for tag in ("de-AT", "de-CH")] == [
        "Summe",
        "Gesamt",
    ]

    reportq.write("words.toml", '[de]\npage = "Seite {seite}"')
    assert "words.toml:2" in reportq.refusal("rows", format="pdf")
    assert "words.toml:2" in reportq("check", *reportq.local, check=False).stderr


def test_with_no_format_an_id_is_not_grouped_and_nothing_is_rounded(reportq: Reportq) -> None:
    define_rows(reportq, ROWS | {"id": [10001, 2026]})
    assert page(reportq, "--locale", "de")[1:] == [
        ["a;b", "1.234,50", "0,125", "04.03.2026", "04.03.2026, 15:06:07", "10001"],
        ["c", "-0,25", "1e-30", "31.12.2026", "04.03.2026, 15:06:07,250", "2026"],
    ]


def test_a_language_with_no_names_for_its_months_gets_the_english(reportq: Reportq) -> None:
    define_sql(reportq, "select date '2026-03-04' as day", 'columns.day.format = "d mmmm"')
    assert [page(reportq, "--locale", tag)[1] for tag in ("haw", "pl")] == [
        ["4 March"],
        ["4 marca"],
    ]


def test_each_currency_has_its_own_total(reportq: Reportq) -> None:
    define_rows(reportq, AMOUNTS, BY_ROW)
    amounts = ["€1,000.50", "¥200", "-€30.00", "4.00", "0.00012 BTC"]
    totals = [
        ["Total", "15", ""],
        ["Total (none)", "", "4.00"],
        ["Total BTC", "", "0.00012 BTC"],
        ["Total EUR", "", "€970.50"],
        ["Total JPY", "", "¥200"],
    ]
    shown = page(reportq)
    assert ([row[2] for row in shown[1:6]], shown[6:]) == (amounts, totals)

    workbook = reportq.run("rows", format="xlsx")
    assert xlsx_rows(workbook)[-2] == ["Total EUR", None, 970.5]
    in_calc = [[cell.replace("\xa0", " ") for cell in row] for row in libreoffice_rows(workbook)]
    assert ([row[2] for row in in_calc[1:6]], in_calc[7:]) == (amounts, totals)
    assert len(list(openpyxl.load_workbook(workbook, read_only=True).worksheets[0].values)) == 12

    assert "Total EUR €970.50 Total JPY ¥200" in pdf_text(reportq.run("rows", format="pdf"))
    assert page(reportq, "--columns", "net", "--locale", "de")[1] == ["1.000,50 €"]


def test_a_template_gets_a_total_for_each_currency(reportq: Reportq) -> None:
    reportq.write(
        "templates/t.typ",
        "#let (totals, shown, words) = sys.inputs\n"
        "#words.total #totals.net.EUR #shown.at(0).net #context text.lang",
    )
    define_rows(reportq, AMOUNTS, 'template = "templates/t.typ"' + BY_ROW)
    assert (
        pdf_text(reportq.run("rows", "--locale", "de", format="pdf"))
        == "Gesamt 970.50000 1.000,50 € de"
    )
    reportq("check", *reportq.local)


def test_no_chart_adds_different_currencies(reportq: Reportq) -> None:
    def chart(keys: str, columns: dict[str, object]) -> str:
        settings = BY_ROW.replace("code.hidden = true", "") + f'[[charts]]\ny = "net"\n{keys}'
        define_rows(reportq, AMOUNTS | columns, settings)
        return reportq.run("rows", format="html").read_text().partition("</svg>")[0]

    assert "different currencies" in chart('type = "bar"\nx = "name"', {})
    assert "different currencies" in chart('type = "pie"\nx = "code"', {})
    assert ">970.50<" in chart('type = "bar"\nx = "code"', {})
    assert "€1,000.50" in chart('type = "bar"\nx = "name"', {"code": ["EUR"] * 5})


def test_a_column_that_is_not_of_currencies_is_refused(reportq: Reportq) -> None:
    sql = "select 'a' as name, 1 as units, 1 as net, n::text as code from generate_series(1, 300) n"
    define_sql(reportq, sql, BY_ROW)
    assert "more than 200 currencies" in reportq.refusal("rows", format="xlsx")
    define_sql(reportq, "select 1 as net, 'EUR' as ccy", 'columns.net.currency = "CCY"')
    assert "is also a column" in reportq.refusal("rows", format="xlsx")


def test_a_workbook_keeps_its_types_and_takes_the_locales_order(reportq: Reportq) -> None:
    define_rows(
        reportq,
        ROWS,
        'columns = { net.currency = "EUR", day.format = "medium", at.format = "short" }',
    )
    row = first_sheet(reportq.run("rows", "--locale", "de", format="xlsx"))[2]
    assert [cell.value for cell in row[1:4]] == [1234.5, 0.125, datetime(2026, 3, 4)]
    codes = [row[at].number_format.replace("\\", "") for at in (1, 3, 4)]
    assert codes == ['#,##0.00"\xa0€";"-"#,##0.00"\xa0€"', "dd.mm.yyyy", "dd.mm.yy, hh:mm"]


def test_an_arabic_date_has_no_direction_marks_in_a_workbook(reportq: Reportq) -> None:
    define_sql(reportq, "select date '2026-03-04' as day", 'columns.day.format = "medium"')
    assert libreoffice_rows(reportq.run("rows", "--locale", "ar-EG", format="xlsx"))[1] == [
        "04/03/2026"
    ]


def test_a_right_to_left_locale_mirrors_the_table(reportq: Reportq) -> None:
    define_sql(reportq, "select 'one' as first, 'two' as second")
    for locale, is_mirrored in (("he", True), ("ar-EG", True), ("ja", False)):
        words = {
            word.text: word
            for word in pdf_words(reportq.run("rows", "--locale", locale, format="pdf"))
        }
        assert (words["one"].left > words["two"].left) == is_mirrored
        html = reportq.run("rows", "--locale", locale, format="html").read_text()
        assert (f'<html lang="{locale}" dir="rtl">' in html) == is_mirrored
        sheet = first_sheet(reportq.run("rows", "--locale", locale, format="xlsx"))
        assert bool(sheet.sheet_view.rightToLeft) == is_mirrored


def test_a_named_collation_wins_over_the_locale(reportq: Reportq) -> None:
    def order(collate: str) -> list[str]:
        define_sql(reportq, f"select w from unnest(array['z', 'ä', 'b']) w order by w {collate}")
        return reportq.run("rows", "--locale", "sv").read_text().split()[1:]

    assert (order(""), order('collate "unicode"')) == (["b", "z", "ä"], ["ä", "b", "z"])
