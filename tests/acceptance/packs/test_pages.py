"""How groups and sections fall on the pages of a PDF."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

from formats.readers import define_sql, output_of, pdf_text, pdf_words
from harness import Reportq
from packs.support import define_pack, pdf_lines

GROUPED = 'group_by = ["a", "b"]\ncolumns.n.total = "sum"\n'
FOOTER = re.compile(r"Page \d+ of \d+")


def bodies(file: Path) -> list[list[str]]:
    return [[line for line in page if not FOOTER.search(line)] for page in pdf_lines(file)]


def assert_on_the_page(file: Path) -> None:
    for word in pdf_words(file):
        assert 0 <= word.left <= word.right <= word.page_width, word
        assert word.bottom <= word.page_height, word


@pytest.fixture(scope="module")
def many_sizes(tmp_path_factory: pytest.TempPathFactory) -> list[list[str]]:
    """Groups of 1 to 70 rows, with inner ones of 1 to 11. Some rows have two lines."""
    reportq = Reportq(tmp_path_factory.mktemp("sizes"))
    sql = """
        select a, div(n, a % 11 + 1) as b,
               concat_ws(' ', 'row', a, div(n, a % 11 + 1),
                         case when n % 9 = 0 then chr(10) || 'more' end) as t, n
        from generate_series(1, 70) as x(a), generate_series(1, 70) as y(n) where n <= a order by n
    """
    define_sql(reportq, sql, GROUPED)
    return bodies(reportq.run("rows", format="pdf"))


def test_a_heading_is_never_the_last_line(many_sizes: list[list[str]]) -> None:
    assert len(many_sizes) > 60
    assert [page[-1] for page in many_sizes if re.match("[ab]: ", page[-1])] == []


def test_each_row_is_under_its_headings_on_its_own_page(many_sizes: list[list[str]]) -> None:
    rows, seen = 0, set()
    for page in many_sizes:
        keys: dict[str, str] = {}
        for line in page:
            if heading := re.fullmatch(r"([ab]): (\d+)( \(continued\))?", line):
                keys = {"a": heading[2]} if heading[1] == "a" else keys | {"b": heading[2]}
                assert bool(heading[3]) == (tuple(keys.values()) in seen), line
                seen.add(tuple(keys.values()))
            elif line.startswith("row "):
                assert line.split()[1:3] == [keys["a"], keys["b"]]
                rows += 1
    assert rows == 70 * 71 // 2


def test_a_subtotal_is_never_parted_from_all_its_rows(many_sizes: list[list[str]]) -> None:
    firsts = [next(x for x in page[1:] if "(continued)" not in x) for page in many_sizes[1:]]

    assert [line for line in firsts if line.startswith("Total")] == []


def test_a_sections_title_is_never_the_last_line(reportq: Reportq) -> None:
    sections = [
        f'[sections.s{count}]\ntitle = "Part {count}"\n{GROUPED}'
        f"sql = \"select 1 as a, 2 as b, 'row' as t, n from generate_series(1, {count}) as x(n)\""
        for count in range(1, 41)
    ]
    reportq.define("pack", "\n".join(sections))

    pages = bodies(reportq.run("pack", format="pdf"))

    assert [page[-1] for page in pages if not page[-1].startswith(("row", "Total"))] == []


@pytest.mark.parametrize(
    ("key", "text"), [(40, 1), (1, 3000), (3000, 1), (700, 700)], ids=lambda count: f"{count}-words"
)
def test_long_headings_and_tall_rows_lose_nothing(reportq: Reportq, key: int, text: int) -> None:
    sql = f"""
        select repeat('key ', {key}) || 'end' || n as a, repeat('inner ', {key}) as b,
               repeat('word ', {text}) || 'last' || n as t, n
        from generate_series(1, 3) as x(n)
    """
    define_sql(reportq, sql, GROUPED)

    file = reportq.run("rows", format="pdf")

    words = pdf_text(file).split()
    assert words.count("word") == 3 * text
    assert all(f"end{n}" in words and f"last{n}" in words for n in (1, 2, 3))
    assert_on_the_page(file)


def test_headings_of_several_lines_stay_with_their_first_row(reportq: Reportq) -> None:
    sql = """
        select n || repeat(' key', n * 37 % 150) as a, repeat('inner ', n * 13 % 90) || '.' as b,
               'row' as t, n from generate_series(1, 80) as x(n)
    """
    define_sql(reportq, sql, 'group_by = ["a", "b"]')

    pages = bodies(reportq.run("rows", format="pdf"))

    assert [page[-1] for page in pages if not page[-1].startswith("row")] == []


def test_each_band_of_a_wide_table_has_the_headings_and_subtotals(reportq: Reportq) -> None:
    numbers = range(1, 41)
    items = ", ".join(f"{1_000_000 * column} + n as c{column}" for column in numbers)
    totals = "\n".join(f'columns.c{column}.total = "sum"' for column in numbers)
    sql = f"select 'g' || div(n, 50) as a, 'row' as t, {items} from generate_series(0, 99) as x(n)"
    define_sql(reportq, sql, f'group_by = ["a"]\n{totals}')

    file = reportq.run("rows", format="pdf")

    pages, words = bodies(file), set(pdf_text(file).split())
    assert not any("c1 " in line and "c40" in line for line in pages[0])
    assert all(any("a: g" in line for line in page) for page in pages)
    assert not any("a: g" in page[-1] for page in pages)
    assert {str(50_000_000 * column + 1225) for column in numbers} <= words
    assert_on_the_page(file)


def test_right_to_left_mirrors_headings_and_subtotals(reportq: Reportq) -> None:
    define_pack(
        reportq,
        'sql = "select region, customer, revenue from sales"\ngroup_by = ["region"]\n'
        'columns.revenue.total = "sum"',
    )

    words = pdf_words(reportq.run("pack", "--locale", "he", format="pdf"))

    [subtotal] = [word for word in words if word.text == "1,230.75"]
    keys = [word for word in words if "North" in word.text]
    assert len(keys) == 2 and all(key.left > key.page_width / 2 > subtotal.right for key in keys)


def test_bookmarks_lead_to_sections_and_their_groups(reportq: Reportq) -> None:
    reportq.define(
        "pack",
        """
        [sections.long]
        title = "Übersicht (1)"
        sql = "select div(n, 70) as a, n from generate_series(0, 139) as x(n)"
        group_by = ["a"]
        [sections.empty]
        title = "Nothing here"
        sql = "select 1 as n where false"
        """,
    )

    file = reportq.run("pack", format="pdf")

    def flat(marks: list[Any], depth: int = 0) -> list[tuple[int, str, int]]:
        return [
            each
            for mark in marks
            for each in [
                (depth, mark["title"], mark["destpageposfrom1"]),
                *flat(mark["kids"], depth + 1),
            ]
        ]

    marks = flat(json.loads(output_of("qpdf", "--json", "--json-key=outlines", file))["outlines"])
    pages = pdf_lines(file)
    assert [mark[:2] for mark in marks] == [
        (0, "Übersicht (1)"),
        (1, "a: 0"),
        (1, "a: 1"),
        (0, "Nothing here"),
    ]
    assert all(title in pages[page - 1] for _, title, page in marks)
    assert "No rows" in pages[-1]
