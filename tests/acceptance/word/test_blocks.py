"""Loops and conditions over paragraphs, rows and cells leave nothing for Word to repair."""

import pytest

from word.letters import SQL, Letter
from word.templates import (
    PAPER,
    TEXT_WIDTH,
    blocks,
    bookmark,
    control,
    document,
    notes,
    paragraph,
    reference,
    run,
    table,
    text_box,
    tracked,
)

ITEMS = ["Tea", "Jam", "Ale"]
FOR, END = "{%p for row in rows %}", "{%p endfor %}"
EACH_ROW = [["{%tr for row in rows %}"], ["{{ row.n }}", "{{ row.item }}"], ["{%tr endfor %}"]]
EACH_CELL = ["{%tc for row in rows %}", "{{ row.item }}", "{%tc endfor %}"]
EACH_PARAGRAPH = blocks(FOR, "{{ row.item }}", END)
SECTION_BREAK = f"<w:pPr><w:sectPr>{PAPER}</w:sectPr></w:pPr>"
EMPTIED = {
    "body": document(EACH_PARAGRAPH),
    "table": document(table(*EACH_ROW), ""),
    "row": document(table(EACH_CELL), ""),
    "cell": document(table([EACH_PARAGRAPH]), ""),
    "cell after a table": document(table([table([""]) + EACH_PARAGRAPH]), ""),
    "cell with a control": document(table([control(EACH_PARAGRAPH)]), ""),
    "cell with a table in a loop": document(table([blocks(FOR, table(["x"]), END)]), ""),
    "header": document("", header=EACH_PARAGRAPH),
    "text box": document(paragraph(text_box(EACH_PARAGRAPH))),
    "note": document(paragraph(reference("footnote")), footnotes=notes("footnote", EACH_PARAGRAPH)),
}


@pytest.mark.parametrize("name", EMPTIED)
def test_a_loop_over_no_rows_leaves_a_sound_document(letter: Letter, name: str) -> None:
    letter.define(sql=f"{SQL} where n > 9")
    assert "".join(letter.fill(EMPTIED[name]).texts()) == ""


def test_with_no_rows_the_header_and_the_else_stay(letter: Letter) -> None:
    letter.define(sql=f"{SQL} where n > 9")
    otherwise = [*EACH_ROW[:2], ["{%tr else %}"], ["{{ words.no_rows }}", "-"], EACH_ROW[2]]
    output = letter.fill(document(table(["N", "Item"], *EACH_ROW), "", table(*otherwise), ""))
    assert output.tables == [[["N", "Item"]], [["No rows", "-"]]]


def test_repeated_content_gets_ids_of_its_own(letter: Letter) -> None:
    start, end = bookmark(1, "a_name_of_the_forty_letters_word_permits")
    repeated = [
        paragraph(start, "{{ row.item }}", end, attributes='w14:paraId="0A0B0C0D"'),
        paragraph(reference("footnote"), reference("endnote"), tracked("new")),
        paragraph(text_box("{{ row.n }}")),
        control(blocks("x"), 2),
    ]
    output = letter.fill(
        document(
            *[FOR, *repeated, END, paragraph(*bookmark(3, "last"), reference("footnote", 2))],
            header=control(blocks("Head"), 4),
            footnotes=notes("footnote", "On {{ row.item }}", "Last"),
            endnotes=notes("endnote", "Plain"),
        )
    )
    assert output.notes("footnote") == ["On Tea", "On Jam", "On Ale", "Last"]
    assert output.notes("endnote") == ["Plain"] * 3
    assert output.texts("//mc:Choice//w:p") == ["1", "2", "3"]
    names = output.find("//w:bookmarkStart/@w:name")
    assert names[0] in start and len(names) == 4 and max(map(len, names)) <= 40


def test_a_repeated_comment_is_referred_to_once(letter: Letter) -> None:
    start, end = '<w:commentRangeStart w:id="0"/>', '<w:commentRangeEnd w:id="0"/>'
    marked = paragraph(start, "{{ row.item }}", end, reference("comment", 0))
    comments = f'<w:comment w:id="0" w:author="Ann">{blocks("{{ nothing }}")}</w:comment>'
    assert letter.fill(document(FOR, marked, END, comments=comments)).paragraphs == ITEMS


def test_a_note_goes_with_the_text_that_is_dropped(letter: Letter) -> None:
    first, second = reference("footnote", 1), reference("footnote", 2)
    body = paragraph("{% if not rows %}", first, "{% endif %}", second)
    output = letter.fill(document(body, footnotes=notes("footnote", "Secret", "Kept")))
    assert output.notes("footnote") == ["Kept"]
    assert b"Secret" not in output.parts["word/footnotes.xml"]


def test_bookmarks_stay_paired_when_one_end_is_dropped_or_repeated(letter: Letter) -> None:
    (a, end_a), (b, end_b), (c, end_c), (d, end_d) = (bookmark(n, f"m{n}") for n in range(4))
    dropped = ["{%p if not rows %}", paragraph(end_a, b), "{%p endif %}"]
    body = [paragraph(a, c), *dropped, FOR, paragraph(end_c, d), END, paragraph(end_b, end_d)]
    names = letter.fill(document(*body)).find("//w:bookmarkStart/@w:name")
    assert {"m0", "m2", "m3"} <= set(names)


def test_a_field_stays_paired_when_its_end_is_in_a_tags_paragraph(letter: Letter) -> None:
    """A table of contents ends in the paragraph after its last line."""
    begin, middle, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    contents = paragraph(begin, "<w:r><w:instrText>TOC</w:instrText></w:r>", middle, "Terms")
    output = letter.fill(document(contents, paragraph(end, FOR), "{{ row.item }}", END))
    assert [text for text in output.paragraphs if text] == ["Terms", *ITEMS]


def test_a_condition_may_span_paragraphs(letter: Letter) -> None:
    output = letter.fill(document("a{% if not rows %}b", "c", "d{% endif %}e"))
    assert output.paragraphs == ["ae"]


def test_break_and_continue_leave_whole_rows(letter: Letter) -> None:
    skip = [["{%tr if row.n == 1 %}"], ["{%tr continue %}"], ["{%tr endif %}"]]
    rows = [EACH_ROW[0], *skip, EACH_ROW[1], ["{%tr break %}"], EACH_ROW[2]]
    assert letter.fill(document(table(*rows), "")).tables == [[["2", "Jam"]]]


def test_repeated_cells_share_the_tables_width(letter: Letter) -> None:
    cells = ["Item", "{%tc for n in range(5) %}", "{{ n }}", "{%tc endfor %}"]
    output = letter.fill(document(table(["Heading"], cells), ""))
    assert output.tables == [[["Heading"] * 6, ["Item", *"01234"]]]
    assert output.find("//w:gridCol/@w:w") == [str(TEXT_WIDTH // 6)] * 6


def test_a_dropped_column_leaves_every_row_as_wide_as_the_grid(letter: Letter) -> None:
    cells = ["Item", "{%tc if not rows %}", "Discount", "{%tc endif %}", "Fee"]
    output = letter.fill(document(table(cells, ["Total", "9"]), ""))
    assert output.tables == [[["Item", "Fee"], ["Total", "9"]]]


def test_the_grid_fits_a_row_whose_cells_stay(letter: Letter) -> None:
    cells = ["{%tc for n in [1] %}", "{{ n }}", "{%tc endfor %}"]
    output = letter.fill(document(table(["a", "b", "c"], cells), ""))
    assert output.texts() == ["a", "b", "c", "1", ""]


def test_a_section_break_in_a_loop_is_repeated(letter: Letter) -> None:
    output = letter.fill(document(FOR, paragraph(SECTION_BREAK, "{{ row.item }}"), END, "End"))
    assert output.paragraphs == [*ITEMS, "End"]
    assert len(output.find("//w:sectPr")) == 4


def test_a_section_break_in_a_tags_paragraph_stays(letter: Letter) -> None:
    output = letter.fill(document(FOR, "{{ row.item }}", paragraph(SECTION_BREAK, END), "End"))
    assert output.paragraphs == [*ITEMS, "", "End"]
    assert len(output.find("//w:sectPr")) == 2


def test_a_paragraph_keeps_its_settings_around_a_condition(letter: Letter) -> None:
    centred = '<w:pPr><w:jc w:val="center"/></w:pPr>'
    body = paragraph(centred, run("{% if not rows %}a", "<w:b/>"), run("{% endif %}b", "<w:i/>"))
    output = letter.fill(document(body))
    assert output.find("//w:p[w:pPr/w:jc]/w:r[w:rPr/w:i]/w:t/text()") == ["b"]
