"""The limits that docs/limits.md states for Word documents and their templates."""

import pytest

from word.letters import TEMPLATE, Letter
from word.outputs import Output
from word.templates import document, packed, table, unpacked


def series(rows: int, columns: str = "value as n") -> str:
    return f"select {columns} from generate_series(1, {rows}) order by value"


def test_a_table_of_100_000_rows(letter: Letter) -> None:
    """It is too long for LibreOffice to open in a quick test."""
    letter.define("", series(100_000))
    rows = table(["{%tr for row in rows %}"], ["{{ row.n }}"], ["{%tr endfor %}"])
    letter.reportq.write(TEMPLATE, document(rows, ""))
    output = Output(letter.reportq.run("letter", format="docx").read_bytes())
    assert output.faults() == []
    cells = output.find("/*/w:body/w:tbl/w:tr/w:tc/w:p/w:r/w:t")
    assert [cell.text for cell in cells] == [str(n) for n in range(1, 100_001)]


def test_200_000_rows_and_no_more(letter: Letter) -> None:
    template = document("{{ rows | length }}")
    letter.define("", series(200_000))
    assert letter.fill(template).paragraphs == ["200000"]
    letter.define("", series(200_001))
    message = letter.refusal(template)
    assert "too_large" in message and "200,000" in message and "xlsx" in message


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        (series(170_000, ", ".join(f"value as c{n}" for n in range(30))), "5,000,000"),
        (series(140, "repeat('x', 1000000) || value as text"), "128 MiB"),
    ],
    ids=["values", "text"],
)
def test_too_much_data(letter: Letter, sql: str, limit: str) -> None:
    letter.define("", sql)
    message = letter.refusal(document("{{ title }}"))
    assert "too_large" in message and limit in message


def test_63_columns_and_no_more(letter: Letter) -> None:
    def template(columns: int) -> bytes:
        return document(table([f"{{%tc for n in range({columns}) %}}", "x", "{%tc endfor %}"]), "")

    assert letter.fill(template(63)).tables == [[["x"] * 63]]
    message = letter.refusal(template(64))
    assert "too_large" in message and "63" in message


def test_too_many_steps(letter: Letter) -> None:
    """Each copy of a long text counts as many steps, so the limit is soon reached."""
    loop = "{% set s = 'x' * 8000000 %}{% for n in range(9999) %}{% set t = s ~ n %}{% endfor %}"
    message = letter.refusal(document(loop))
    assert "too_large" in message and "100,000,000 steps" in message


def test_too_much_xml_in_a_table_whose_columns_change(letter: Letter) -> None:
    cells = ["{%tc if title %}", "x" * 1_000_000, "{%tc endif %}"]
    rows = table(["{%tr for n in range(300) %}"], cells, ["{%tr endfor %}"])
    message = letter.refusal(document(rows, ""))
    assert "too_large" in message and "256 MiB" in message


def test_too_much_xml(letter: Letter) -> None:
    body = ["{%p for n in range(1100) %}", "x" * 1_000_000, "{%p endfor %}"]
    message = letter.refusal(document(*body))
    assert "too_large" in message and "1 GiB" in message


def test_no_filter_makes_a_text_past_the_limit(letter: Letter) -> None:
    codes = [
        "'x' * 20000000",
        "('x' * 1000000) | replace('x', 'y' * 20)",
        "'%20000000d' | format(1)",
        r"'a\nb' | indent(20000000)",
    ]
    results = letter.results(f"{{{{ ({code}) | length }}}}" for code in codes)
    assert {text: got for text, got in results.items() if "16 MiB" not in got} == {}


def test_a_template_that_is_too_large(letter: Letter) -> None:
    padded = packed(unpacked(document("Hello")) | {"word/media/a.bin": bytes(129 << 20)})
    assert "128 MiB" in letter.refusal(padded)
    assert "32 MiB" in letter.refusal(document("x" * (33 << 20)))


def test_a_tag_that_is_too_long(letter: Letter) -> None:
    longest = "{{ 1" + " + 1" * 240 + " }}"
    assert letter.results([longest]) == {longest: "241"}
    assert "500" in letter.refusal(document("{{ 1" + " + 1" * 260 + " }}"))
