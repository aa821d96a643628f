"""Templates that docxtpl can fill too give the same text and tables."""

import io

import docx
import pytest
from docxtpl import DocxTemplate

from word.letters import Letter
from word.outputs import Output
from word.templates import blocks, document, paragraph, table

ROWS = [{"n": 1, "item": "Tea & <cake>"}, {"n": 2, "item": "Jäm"}, {"n": 3, "item": "a\nb"}]
SQL = "from (values (1, 'Tea & <cake>'), (2, 'Jäm'), (3, 'a' || chr(10) || 'b')) as t(n, item)"
FOR, END = ["{%tr for row in rows %}"], ["{%tr endfor %}"]
BODIES = {
    "values": ["Dear {{ params.who }}, {{ rows | length }} of {{ title | upper }}."],
    "split": [paragraph("Dear {", "{ params", ".who }", "}, and {{ rows[0]", ".item }}")],
    "inline": ["{% for r in rows %}{{ r.item }}{% if not loop.last %}, {% endif %}{% endfor %}."],
    "conditions": [
        *["{%p if params.who == 'Bob' %}", "Bob", "{%p elif rows %}", "Rows"],
        *["{%p else %}", "None", "{%p endif %}", "End"],
    ],
    "paragraphs": ["{%p for r in rows %}", "{{ loop.index }}. {{ r.item }}", "{%p endfor %}"],
    "set": ["{%p set rate = 20 %}", "{{ rate * 2 }}{# A note #}", "{#p Dropped #}", "End"],
    "rows": [table(["N", "Item"], FOR, ["{{ row.n }}", "{{ row.item }}"], END, ["Sum", "6"])],
    "some rows": [
        table(FOR, ["{%tr if row.n != 2 %}"], ["{{ row.n }}", "x"], ["{%tr endif %}"], END)
    ],
    "cells": [table(["Item", "{%tc for r in rows %}", "{{ r.item }}", "{%tc endfor %}"])],
    "tables": ["{%p for r in rows %}", table(["{{ r.n }}", "{{ r.item }}"]), "", "{%p endfor %}"],
    "nested": [table(["Outer", table(FOR, ["{{ row.item }}"], END) + blocks("{{ title }}")])],
    "dashes": ["a {%- if rows -%} b {%- endif %} c {{- title -}} d"],
    "run tags": [paragraph("a", "{%r if rows %}", "b", "{%r endif %}", "c")],
}


def by_docxtpl(template: bytes) -> Output:
    peer, file = DocxTemplate(io.BytesIO(template)), io.BytesIO()
    peer.render({"rows": ROWS, "title": "Offer", "params": {"who": "Ann"}}, autoescape=True)
    peer.save(file)
    return Output(file.getvalue())


@pytest.fixture(autouse=True)
def same_data(letter: Letter) -> None:
    letter.define('params.who = { type = "text", default = "Ann" }', f"{SQL} order by n")


@pytest.mark.parametrize("name", BODIES)
def test_text_and_tables_equal_docxtpls(letter: Letter, name: str) -> None:
    template = document(*BODIES[name], "{{ params.who }}")
    ours, theirs = letter.fill(template), by_docxtpl(template)
    assert (ours.paragraphs, ours.tables) == (theirs.paragraphs, theirs.tables)
    assert ours.texts() == theirs.texts()


def test_a_template_made_by_python_docx_with_a_header_and_a_footer(letter: Letter) -> None:
    made, file = docx.Document(), io.BytesIO()
    made.add_heading("{{ title }}")
    made.sections[0].header.paragraphs[0].text = "For {{ params.who }}"
    made.sections[0].footer.paragraphs[0].text = "{{ rows | length }} rows"
    made.save(file)
    for output in letter.fill(file.getvalue()), by_docxtpl(file.getvalue()):
        section = docx.Document(io.BytesIO(output.file)).sections[0]
        assert output.paragraphs == ["Offer"]
        assert section.header.paragraphs[0].text == "For Ann"
        assert section.footer.paragraphs[0].text == "3 rows"
