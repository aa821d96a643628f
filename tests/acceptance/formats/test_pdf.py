import re
import shutil
from pathlib import Path

import pytest

from formats.readers import define_rows, define_sql, output_of, pdf_pages, pdf_text, pdf_words
from harness import Reportq

MARGIN = 35
UNASSIGNED = "\u0378"


def assert_nothing_is_clipped(file: Path) -> None:
    for word in pdf_words(file):
        assert word.left >= MARGIN and word.right <= word.page_width - MARGIN, word
        assert word.bottom <= word.page_height - 20, word


def test_a_long_table_has_its_furniture_and_every_row(reportq: Reportq) -> None:
    define_sql(
        reportq,
        "select value as id, 'item ' || value as name from generate_series(1, 5000)"
        " where value >= $low",
        'title = "Stock"\nparams.low = { type = "integer", default = 1 }\ncolumns.id.total = "sum"',
    )
    pages = pdf_pages(reportq.run("rows", "--timezone", "Asia/Tokyo", format="pdf"))
    assert re.search(r"Stock\s+low: 1 +· +Made \d{4}-\d\d-\d\d \d\d:\d\d Asia/Tokyo", pages[0])
    for number, page in enumerate(pages, 1):
        assert re.search(r"id +name", page) and f"Page {number} of {len(pages)}" in page
    rows = re.findall(r"(\d+) +item (\d+)", "".join(pages))
    assert rows == [(str(number), str(number)) for number in range(1, 5001)]
    assert "12502500" in pages[-1]


def test_numbers_align_right(reportq: Reportq) -> None:
    define_rows(reportq, {"name": ["a", "b"], "amount": [7, 123456]})
    edges = {word.text: word.right for word in pdf_words(reportq.run("rows", format="pdf"))}
    assert edges["7"] == pytest.approx(edges["123456"], abs=0.05)
    assert edges["7"] == pytest.approx(edges["amount"], abs=0.05)


def test_flights_turn_to_landscape(reportq: Reportq, flights: Path) -> None:
    lines = (flights / "flights.csv").read_text().splitlines()[:201]
    reportq.write("data/flights.csv", "\n".join(lines))
    define_sql(reportq, "select * from flights", 'tables.flights.path = "data/flights.csv"')
    file = reportq.run("rows", format="pdf")
    text = pdf_text(file)
    assert all(re.sub(r",|(?<=\d)T(?=\d\d:)", " ", line).rstrip("Z") in text for line in lines)
    assert all(word.page_width > word.page_height for word in pdf_words(file))
    assert_nothing_is_clipped(file)


def test_a_very_wide_table_continues_on_further_pages(reportq: Reportq) -> None:
    columns = {f"column{c}": [f"cell-{r}-{c}" for r in range(50)] for c in range(70)}
    define_rows(reportq, columns)
    file = reportq.run("rows", format="pdf")
    words = {word.text for word in pdf_words(file)}
    assert words >= {cell for cells in columns.values() for cell in cells}
    assert all("column0" in page for page in pdf_pages(file))
    assert_nothing_is_clipped(file)


def test_a_cell_taller_than_a_page_runs_on(reportq: Reportq) -> None:
    words = [f"w{number}" for number in range(6000)]
    define_rows(reportq, {"id": [1, 2], "story": [" ".join(words), "Q" * 500]})
    file = reportq.run("rows", format="pdf")
    text = pdf_text(file)
    assert re.findall(r"\bw\d+", text) == words and text.count("Q") == 500
    assert_nothing_is_clipped(file)


def test_other_scripts_need_no_settings(reportq: Reportq) -> None:
    texts = ["請求書", "销售报表", "한국어", "مرحبا", "שלום", "สวัสดีครับ", "नमस्ते दुनिया", "Привет"]
    define_rows(reportq, {"名前": texts}, 'title = "請求書"')
    file = reportq.run("rows", format="pdf")
    copied = output_of("pdftotext", file, "-")
    assert all(text in copied for text in [*texts, "名前"])
    fonts = output_of("pdffonts", file)
    assert all(name in fonts for name in ("NotoSansCJK", "NotoSansThai", "NotoSansDevanagari"))


def test_arabic_letters_join_and_run_leftwards(reportq: Reportq) -> None:
    define_rows(reportq, {"text": ["ب", "ببببب", "אחת 22"]})
    words = pdf_words(reportq.run("rows", format="pdf"))
    alone, joined, hebrew = (word for word in words if word.text[0] in "بאת")
    assert joined.right - joined.left < 3 * (alone.right - alone.left)
    assert [word.right for word in words if word.text == "22"][-1] < hebrew.left


def test_a_character_that_no_font_has(reportq: Reportq) -> None:
    columns = {"id": [1, 2], "name": ["fine", f"a{UNASSIGNED}b"]}
    define_rows(reportq, columns)
    message = reportq.refusal("rows", format="pdf")
    assert all(part in message for part in ("U+0378", "column `name`, row 2", "fonts/", "stand_in"))
    define_rows(reportq, columns, 'pdf.stand_in = "□"')
    assert "2 a□b" in pdf_text(reportq.run("rows", format="pdf"))


def test_the_catalogs_fonts_come_before_the_machines(reportq: Reportq) -> None:
    (reportq.catalog / "fonts").mkdir()
    shutil.copy(
        output_of("fc-match", "-f", "%{file}", "Noto Serif Thai"), reportq.catalog / "fonts"
    )
    define_rows(reportq, {"text": ["สวัสดี"]}, 'pdf = { font = "Noto Serif", paper = "letter" }')
    file = reportq.run("rows", format="pdf")
    fonts = output_of("pdffonts", file)
    assert all(name in fonts for name in ("NotoSerifThai", "NotoSerif-Regular", "NotoSerif-Bold"))
    assert "612 x 792" in output_of("pdfinfo", file)


def test_too_many_rows_are_refused(reportq: Reportq) -> None:
    define_sql(reportq, "select value from generate_series(1, 1000000000)")
    assert "at most 2,000,000 rows" in reportq.refusal("rows", format="pdf")
