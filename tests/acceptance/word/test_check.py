"""What `reportq check` finds in a Word template, and what it leaves alone."""

import pytest

from word.letters import TEMPLATE, TOTAL, Letter
from word.templates import (
    document,
    notes,
    packed,
    paragraph,
    reference,
    table,
    text_box,
    tracked,
    unpacked,
)

COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
PLAIN = document("Hello")
PARTS = unpacked(PLAIN)
UNDEFINED = [
    "{{ titel }}",
    "{{ rows[0].itme }}",
    "{{ rows[9].item }}",
    "{{ title.nothing }}",
    "{{ rows[0].day.yaer }}",
    "{{ titel if rows }}",
    "{{ titel | upper }}",
    "{{ titel ~ '' }}",
    "{{ [titel] | join }}",
    "{{ titel | default('') }}",
    "{{ rows[0].itme | default('') }}",
    "{{ '%s' | format(titel) }}",
    "{{ title | replace('Offer', titel) }}",
    "{{ ['', ''] | join(titel) }}",
    "{{ none | default(titel) }}",
    "{{ rows[0].day | date(titel) }}",
    "{{ titel | safe }}",
    "{{ [titel] | first }}",
    "{{ rows | map(attribute='itme') | join }}",
    "{{ rows | map(attribute='itme') | first }}",
    "{{ rows | selectattr('itme') | map(attribute='item') | join }}",
    "{{ rows | sort(attribute='itme') | map(attribute='item') | join }}",
    "{% if titel %}a{% endif %}",
    "{% if titel is none %}a{% endif %}",
    "{{ rows | groupby('itme') | length }}",
    "{% for r in rwos %}a{% endfor %}",
    "{% set x = titel %}{{ x }}",
]


def test_a_misspelt_name_is_placed_quoted_and_mended(letter: Letter) -> None:
    letter.define('params.customer = { type = "text", default = "C1" }')
    message = letter.mistakes(document("{{ params.customer }}", "Account {{ params.custmer }}"))
    assert f"{TEMPLATE}:2: " in message
    assert '"Account {{ params.custmer }}"' in message and "did you mean `customer`?" in message


def test_misspelt_names_are_found_in_text_that_is_dropped(letter: Letter) -> None:
    texts = {
        "titel": "{{ titel }}",
        "itme": "{% for row in shown %}{{ row.itme }}{% endfor %}",
        "fe": "{{ shown_totals.fe }}",
        "knid": "{{ rows | map(attribute='knid') | join }}",
        "dya": "{% set first = rows[0] %}{{ first.dya }}",
        "lable": "{% for column in columns %}{{ column.lable }}{% endfor %}",
        "nn": "{% for row in rows %}{{ rows[loop.index0].nn }}{% endfor %}",
        "iten": "{{ (rows | first).iten }}",
        "kidn": "{% for row in rows[:2] %}{{ row.kidn }}{% endfor %}",
        "indx": "{% for row in rows %}{{ loop.indx }}{% endfor %}",
        "uper": "{{ title | uper }}",
        "od": "{{ 1 is od }}",
    }
    message = letter.mistakes(document("{%p if not title %}", *texts.values(), "{%p endif %}"))
    assert [name for name in texts if f"`{name}`" not in message] == []


def test_a_null_date_is_not_taken_for_an_unknown_name(letter: Letter) -> None:
    assert "a part of a null" in letter.refusal(document("{{ rows[2].day.year }}"))
    assert letter.differences({"{{ rows[2].day | date('yyyy') }}": ""}) == []


@pytest.mark.parametrize(
    ("text", "advice"),
    [("{{ totals.fee | money }}", 'money("'), ("{{ totals.fee | number }}", 'number("')],
)
def test_a_filter_says_what_it_lacks(letter: Letter, text: str, advice: str) -> None:
    assert advice in letter.mistakes(document(text))


@pytest.mark.parametrize(
    "body",
    [
        [table(["{%tr if rows %}", "{{ title }}"], ["a", "b"], ["{%tr endif %}"]), ""],
        [paragraph(text_box("Lost words"), "{%p if rows %}"), "a", "{%p endif %}"],
    ],
    ids=["another tag", "text box"],
)
def test_text_that_would_vanish_with_a_tag_is_pointed_out(letter: Letter, body: list[str]) -> None:
    assert "of its own" in letter.mistakes(document(*body))


def test_mistakes_outside_the_body_name_their_place(letter: Letter) -> None:
    note = notes("footnote", "See {{ b }}")
    template = document(paragraph(reference("footnote")), header="Top {{ a }}", footnotes=note)
    first, second = sorted(letter.mistakes(template).splitlines()[:2], key=lambda m: "See" in m)
    assert "header" in first and "Top {{ a }}" in first
    assert "footnote" in second and "See {{ b }}" in second


@pytest.mark.parametrize(
    "text",
    [
        "{% for r in rows | sort(attribute='item') if r.n > 1 %}{{ r.item }}{% endfor %}",
        "{% for k, some in rows | groupby('kind') %}{{ k }}{{ some[0].item }}{% endfor %}",
        "{% set s = namespace(n=0) %}{% set s.n = s.n + 1 %}{{ s.n }}",
        "{% if rows %}{% set a = 1 %}{% else %}{% set a = 2 %}{% endif %}{{ a }}",
        "{% if extra is defined %}{{ extra.x }}{% endif %}",
        "{{ rows[2].item }} {{ rows[-1].item }} {{ 5 / (rows[1].n - 1) }} {{ rows[0].item[2] }}",
        "{% with a = 1, b = title %}{{ a ~ b }}{% endwith %}{{ 6 is divisibleby 3 }}",
        "{{ {'drink': 'a', 'food': 'b'}[rows[0].kind] }}",
        "{{ (rows | selectattr('kind', 'eq', 'food') | first).item }}",
        "{{ rows[0].fee / totals.fee }} {{ rows[0].day | date }} { a } }} %}",
        "{% for r in rows %}{{ [r] | map(attribute='item') | join }}{% endfor %}",
        "{{ title ~ (columns | map(attribute='label') | sort | join) }}",
    ],
)
def test_a_sound_template_passes(letter: Letter, text: str) -> None:
    letter.fill(document(text))
    assert letter.mistakes(document(text)) == ""


def test_an_undefined_name_fails_the_report_by_any_route(letter: Letter) -> None:
    results = {text: letter.results([text])[text] for text in UNDEFINED}
    assert {text: got for text, got in results.items() if "bad_template" not in got} == {}


@pytest.mark.parametrize(
    ("body", "words", "why"),
    [
        (["Dear {{ title, hello"], "Dear {{ title, hello", "not closed"),
        (["Dear {{ title } and"], "Dear {{ title } and", "not closed"),
        (["Dear {{ title", "}}"], "Dear {{ title", "not closed"),
        (["Dear {# note"], "Dear {# note", "not closed"),
        (["Dear {{ 'a }} Sir"], "Dear {{ 'a }} Sir", "quotation mark"),
        (["Dear {{ 1 + }} Sir"], "Dear {{ 1 + }} Sir", "cannot be read"),
        (["Dear {{ }} Sir"], "Dear {{ }} Sir", "cannot be read"),
        (["So {% if rows %} then"], "So {% if rows %} then", "`endif`"),
        (["So {% endfor %} then"], "So {% endfor %} then", "no `for`"),
        (["{%p if rows %}", "a {% endif %}"], "a {% endif %}", "start alike"),
        (["{%p if rows %} lost", "{%p endif %}"], "%} lost", "paragraph of its own"),
        (["{%tr if rows %}", "{%tr endif %}"], "{%tr if rows %}", "table row"),
        ([table(["{% if rows %}", "{% endif %}"])], "{% endif %}", "{%tr"),
        ([paragraph("Dear ", tracked("{{ title }}"))], "Dear {{ title }}", "tracked change"),
        ([paragraph("Dear {{ ti", tracked("x", "del"), "tle }}")], "Dear {{ ti", "tracked change"),
        ([paragraph("Dear ", tracked("{{ title }}", "moveTo"))], "Dear {{", "tracked change"),
    ],
)
def test_a_broken_tag_is_quoted(letter: Letter, body: list[str], words: str, why: str) -> None:
    message = letter.mistakes(document(*body))
    assert words in message and why in message, message


def with_macros() -> bytes:
    types = PARTS["[Content_Types].xml"].replace(
        b"openxmlformats-officedocument.wordprocessingml.document", b"ms-word.document.macroEnabled"
    )
    return packed(PARTS | {"[Content_Types].xml": types})


UNUSABLE = {
    "Word 97-2003": COMPOUND_FILE,
    "encrypted": COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"),
    "macros": with_macros(),
    "it is damaged": PLAIN[: len(PLAIN) // 2],
    "document.xml is damaged": packed(PARTS | {"word/document.xml": b"<w:document><w:body>"}),
    "not a Word document": b"{\\rtf1 Hello}",
}


@pytest.mark.parametrize("why", UNUSABLE)
def test_a_file_that_cannot_be_used_is_refused_by_name(letter: Letter, why: str) -> None:
    for message in letter.mistakes(UNUSABLE[why]), letter.refusal(UNUSABLE[why]):
        assert TEMPLATE in message and why in message


@pytest.mark.parametrize(("extension", "why"), [("doc", ".docx"), ("docm", "macros")])
def test_another_kind_of_word_file_is_refused(letter: Letter, extension: str, why: str) -> None:
    letter.reportq.write(f"templates/old.{extension}", PLAIN)
    letter.reportq.define("old", f'sql = "select 1"\ntemplate = "templates/old.{extension}"')
    assert why in letter.mistakes(PLAIN)


def test_a_parameter_that_only_the_template_reads_is_used(letter: Letter) -> None:
    letter.define(f'params.note.type = "text"\n{TOTAL}')
    assert letter.mistakes(document("Hello", header="{{ params.note }}")) == ""
    assert "note" in letter.mistakes(PLAIN)
