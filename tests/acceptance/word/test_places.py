"""Tags work wherever Word puts text, and the rest of the file is left alone."""

import io

import docx
import pytest

from word.letters import Letter
from word.templates import (
    blocks,
    control,
    document,
    link,
    notes,
    paragraph,
    reference,
    run,
    table,
    text_box,
    unpacked,
)


def test_tags_are_filled_in_every_story(letter: Letter) -> None:
    output = letter.fill(
        document(
            paragraph("Body {{ title }}", reference("footnote"), reference("endnote")),
            table(["Cell {{ title }}", table(["Inner {{ title }}"]) + paragraph()]),
            paragraph(text_box("Box {{ title }}")),
            paragraph(link("Link {{ title }}"), control(run(" and {{ title }}"), 1)),
            control(blocks("Control {{ title }}"), 2),
            header="Header {{ title }}",
            footer=table(["Footer {{ title }}"]) + paragraph(),
            footnotes=notes("footnote", "Foot {{ title }}"),
            endnotes=notes("endnote", "End {{ title }}"),
        )
    )
    places = ["Body", "Cell", "Inner", "Box", "Box", "Link Offer and", "Control"]
    assert [text for text in output.texts() if text] == [f"{place} Offer" for place in places]
    assert output.texts("//mc:Fallback//w:p") == ["Box Offer"]
    assert output.find("//w:hyperlink/@r:id") == ["site"]
    assert output.texts(part="header") == ["Header Offer"]
    assert output.texts(part="footer") == ["Footer Offer", ""]
    assert (output.notes("footnote"), output.notes("endnote")) == (["Foot Offer"], ["End Offer"])


def test_word_is_left_no_reason_to_refill_a_content_control(letter: Letter) -> None:
    settings = '<w:showingPlcHdr/><w:dataBinding w:xpath="/a" w:storeItemID="{1}"/>'
    output = letter.fill(document(control(blocks("{{ title }}"), settings=settings)))
    assert output.find("//w:dataBinding | //w:showingPlcHdr") == []


def test_parts_without_tags_are_the_same_bytes(letter: Letter) -> None:
    made, file = docx.Document(), io.BytesIO()
    made.add_paragraph("{{ title }}")
    made.sections[0].header.paragraphs[0].text = "Plain { text }"
    made.core_properties.title = "{{ nothing }}"
    made.save(file)
    before, after = unpacked(file.getvalue()), letter.fill(file.getvalue()).parts
    assert before.keys() == after.keys()
    assert [name for name in before if before[name] != after[name]] == ["word/document.xml"]


def test_a_body_without_tags_is_the_same_bytes(letter: Letter) -> None:
    body = paragraph("Plain", reference("footnote"))
    template = document(body, header="{{ title }}", footnotes=notes("footnote", "Plain"))
    before, after = unpacked(template), letter.fill(template).parts
    assert [name for name in before if before[name] != after[name]] == ["word/header.xml"]


def test_a_field_code_is_not_filled(letter: Letter) -> None:
    code = '<w:r><w:instrText>QUOTE "{{ nothing }} {% x %}"</w:instrText></w:r>'
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "end"))
    output = letter.fill(document(paragraph(begin, code, end, "{{ title }}")))
    assert output.find("//w:instrText/text()") == ['QUOTE "{{ nothing }} {% x %}"']


@pytest.mark.parametrize(
    ("condition", "expected"), [("rows", "a\tb\nOffer\tc"), ("not rows", "a\tc")]
)
def test_tabs_and_breaks_in_a_run_go_with_their_text(
    letter: Letter, condition: str, expected: str
) -> None:
    content = (
        f"<w:t>a{{% if {condition} %}}</w:t><w:tab/><w:t>b</w:t><w:br/>"
        "<w:t>{{ title }}{% endif %}</w:t><w:tab/><w:t>c</w:t>"
    )
    assert letter.fill(document(paragraph(f"<w:r>{content}</w:r>"))).paragraphs == [expected]
