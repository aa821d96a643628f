"""A value is always text, and no tag can change that or read a file."""

import pytest

from formats.readers import define_rows
from word.letters import TEMPLATE, Letter
from word.templates import document, png

MARKUP = '</w:t></w:r><w:r><w:t>& &amp; ]]> "q" {{ title }} {% if %} {# x #}'


def define_texts(letter: Letter, texts: list[str]) -> None:
    define_rows(letter.reportq, {"text": texts})
    letter.define('tables.rows.path = "data/rows.parquet"', "from rows")


def test_markup_line_ends_and_control_characters(letter: Letter) -> None:
    shown = {
        MARKUP: MARKUP,
        "  two  spaces ": "  two  spaces ",
        "a\nb\r\nc\rd\te": "a\nb\nc\nd\te",
        "\ufffe\uffff 😀 שלום": "_xFFFE__xFFFF_ 😀 שלום",
        **{f"{chr(n)}0": f"_x{n:04X}_0" for n in range(32) if chr(n) not in "\t\n\r"},
    }
    define_texts(letter, list(shown))
    for name in ("rows", "shown"):
        body = [f"{{%p for row in {name} %}}", "{{ row.text }}", "{%p endfor %}"]
        assert letter.fill(document(*body)).paragraphs == list(shown.values())


def test_no_filter_makes_markup_of_a_value(letter: Letter) -> None:
    define_texts(letter, [MARKUP])
    filters = ["safe", "e", "escape | safe", "string | safe", "trim", "default('x')"]
    expected = {f"{{{{ rows[0].text | {each} }}}}": MARKUP for each in filters}
    expected["{{ '%s' | safe | format(rows[0].text) }}"] = MARKUP
    expected["{{ rows | map(attribute='text') | map('safe') | join }}"] = MARKUP
    expected["{{ '<w:br/>' | safe }}"] = "<w:br/>"
    assert letter.differences(expected) == []


def test_a_pictures_description_is_text(letter: Letter) -> None:
    define_texts(letter, [f"{MARKUP}\x01\x02"])
    letter.reportq.write("templates/a.png", png(4, 4))
    output = letter.fill(document('{{ image("a.png", alt=rows[0].text) }}'))
    assert output.find("//wp:docPr/@descr")[0].startswith(MARKUP)


@pytest.mark.parametrize(
    "text",
    [
        "{% autoescape false %}{{ title }}{% endautoescape %}",
        "{% filter upper %}a{% endfilter %}",
        '{% include "reports/letter.toml" %}',
        '{% import "reports/letter.toml" as x %}',
        '{% from "reports/letter.toml" import x %}',
        '{% extends "reports/letter.toml" %}',
        "{% raw %}a{% endraw %}",
        "{% macro m() %}a{% endmacro %}",
        "{% set x %}a{% endset %}",
        "{% set x | default(value=1) %}a{% endset %}",
        "{{ debug() }}",
    ],
)
def test_what_could_capture_markup_or_read_a_file_is_refused(letter: Letter, text: str) -> None:
    message = letter.refusal(document(text))
    assert "bad_template" in message and f"{TEMPLATE}:1" in message


def test_a_recursive_loop_writes_its_text_and_none_of_the_documents_xml(letter: Letter) -> None:
    text = (
        "{% for x in [[1, 2], [3]] recursive %}"
        "{% if x is number %}{{ x }}{% else %}({{ loop(x) }}){% endif %}{% endfor %}"
    )
    result = letter.results([text])[text]
    assert result == "(12)(3)" or result.startswith("bad_template")


def test_image_reads_only_the_catalogs_pictures(letter: Letter) -> None:
    outside = letter.reportq.folder / "outside.png"
    outside.write_bytes(png(4, 4))
    letter.reportq.write("data/x.csv", "private\n")
    letter.reportq.write("data/scan.png", png(4, 4))
    letter.reportq.write("templates/text.png", "private\n")
    paths = ["../x", "../../outside.png", "../outside.png", str(outside), "data/x.csv", "text.png"]
    texts = [f'{{{{ image("{path}") }}}}' for path in paths] + ['{{ image("data/scan" ~ ".png") }}']
    for text, result in letter.results(texts).items():
        assert "cannot be placed" in result and "private" not in result, text
