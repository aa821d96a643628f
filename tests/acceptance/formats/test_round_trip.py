"""Arbitrary text and values, from a fixed seed, come back as they went in."""

import json
import random
import re
import struct
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formats.readers import (
    Page,
    csv_rows,
    define_rows,
    libreoffice_rows,
    pdf_pages,
    pdf_text,
    xlsx_rows,
)
from harness import Reportq

ROWS = 1500
AWKWARD = [
    *"=+-@'\",;\t\r\n <>&\\_x#$*%0\x01\x0b\x1f\x7f\x85\xa0\u2028\ufeff\ufffe\uffff😀é中",
    *("_x0041_", "_x005F_", "_x41_", "_x000D", "\r\n", "]]>", "&amp;", "</td>", "1e5", "TRUE"),
]
Columns = dict[str, list[Any]]


def any_text(draw: random.Random) -> str:
    def piece() -> str:
        anything = draw.choice([draw.randrange(1, 0xD800), draw.randrange(0xE000, 0x110000)])
        return draw.choice([chr(anything), chr(draw.randrange(32, 127)), *draw.sample(AWKWARD, 4)])

    return "".join(piece() for _ in range(draw.randrange(8)))


def any_float(draw: random.Random) -> float:
    bits: float = struct.unpack("d", draw.randbytes(8))[0]
    return draw.choice([bits if isfinite(bits) else 0.0, round(draw.uniform(-1e4, 1e4), 2)])


def any_digits(draw: random.Random, most: int) -> int:
    return draw.choice([-1, 1]) * draw.randrange(10 ** draw.randint(1, most))


def any_moment(draw: random.Random) -> datetime:
    micros = draw.choice([0, 1000 * draw.randrange(1000), draw.randrange(10**6)])
    return datetime(1850, 1, 1) + timedelta(0, draw.randrange(10**10), micros)


KINDS: dict[str, tuple[pa.DataType, Callable[[random.Random], Any]]] = {
    "text": (pa.string(), any_text),
    "whole": (pa.int64(), lambda draw: any_digits(draw, 18)),
    "exact": (pa.decimal128(38, 9), lambda draw: Decimal(f"{any_digits(draw, 38)}e-9")),
    "real": (pa.float64(), any_float),
    "flag": (pa.bool_(), lambda draw: draw.random() < 0.5),
    "day": (pa.date32(), lambda draw: date.fromordinal(draw.randint(1, date.max.toordinal()))),
    "moment": (pa.timestamp("us"), any_moment),
}
PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "whole": int,
    "exact": Decimal,
    "real": float,
    "flag": {"true": True, "false": False}.__getitem__,
    "day": date.fromisoformat,
    "moment": datetime.fromisoformat,
}


@pytest.fixture
def source(reportq: Reportq) -> Columns:
    draw = random.Random(2026)
    columns = {
        name: [None if draw.random() < 0.05 else make(draw) for _ in range(ROWS)]
        for name, (_, make) in KINDS.items()
    }
    define_rows(reportq, {name: pa.array(columns[name], KINDS[name][0]) for name in KINDS})
    return columns


def by_column(rows: list[list[Any]]) -> Columns:
    return {name: values for name, *values in zip(*rows, strict=True)}


def typed(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return PARSERS[name](value)
    if name == "exact" and value is not None:
        return Decimal(repr(value))
    return value.date() if name == "day" and value else value


def assert_text_agrees(read: Columns, source: Columns) -> None:
    """Formats of text show a null and empty text alike."""
    for name, values in source.items():
        expected = [None if value == "" else value for value in values]
        assert [typed(name, text or None) for text in read[name]] == expected
    assert not any("e" in text.lower() for text in read["exact"])


def test_csv(reportq: Reportq, source: Columns) -> None:
    read = by_column(csv_rows(reportq.run("rows")))
    for index, (text, original) in enumerate(zip(read["text"], source["text"], strict=True)):
        if text.startswith(tuple("=+-@\t\r")):
            assert float(text) <= 0
        if text == f"'{original}":
            assert not original[0].isalnum()
            read["text"][index] = original
    assert_text_agrees(read, source)


def test_html(reportq: Reportq, source: Columns) -> None:
    assert_text_agrees(by_column(Page(reportq.run("rows", format="html")).rows), source)


def test_jsonl(reportq: Reportq, source: Columns) -> None:
    lines = reportq.run("rows", format="jsonl").read_bytes().splitlines()
    rows = [json.loads(line, parse_float=str) for line in lines]
    assert {name: [typed(name, row[name]) for row in rows] for name in source} == source


def test_parquet(reportq: Reportq, source: Columns) -> None:
    assert pq.read_table(reportq.run("rows", format="parquet")).to_pydict() == source


def in_millis(value: object) -> object:
    """All that Excel keeps of a time. An earlier one is text, and whole."""
    if isinstance(value, datetime) and value.replace(tzinfo=None) >= datetime(1900, 3, 1):
        return value.replace(microsecond=value.microsecond // 1000 * 1000)
    return value


def test_xlsx(reportq: Reportq, source: Columns) -> None:
    file = reportq.run("rows", format="xlsx")
    read = by_column(xlsx_rows(file))
    for name, values in source.items():
        if name != "exact":
            assert [typed(name, value) for value in read[name]] == list(map(in_millis, values))

    # A long decimal is whole as text, or else the nearest number, which keeps two decimals.
    for cell, value in zip(read["exact"], source["exact"], strict=True):
        is_number = isinstance(cell, int | float)
        assert (
            cell == float(value) and abs(value) < 10**13
            if is_number
            else typed("exact", cell) == value
        )

    # LibreOffice has one kind of line break.
    def lines(text: str | None) -> list[str]:
        return (text or "").replace("\r", "\n").split()

    shown = by_column(libreoffice_rows(file))
    assert list(map(lines, shown["text"])) == list(map(lines, source["text"]))
    assert shown["whole"] == ["" if value is None else str(value) for value in source["whole"]]
    exact = [Decimal(text) if text else None for text in shown["exact"]]
    assert exact == pytest.approx(source["exact"], abs=Decimal("0.01"))
    assert [date.fromisoformat(text) if text else None for text in shown["day"]] == source["day"]


def test_pdf(reportq: Reportq) -> None:
    draw = random.Random(2026)
    letters = [*map(chr, range(33, 127)), *"äßŁđΩжé€請求書こん", *" " * 12, "\n"]
    texts = ["".join(draw.choices(letters, k=draw.choice([1, 9, 90, 900]))) for _ in range(150)]
    define_rows(reportq, {"label": texts})
    pages = pdf_pages(reportq.run("rows", format="pdf"), "-raw")
    bodies = [page.split("label\n", 1)[1].rstrip().rsplit("\n", 1)[0] for page in pages]
    assert "".join("".join(bodies).split()) == "".join("".join(texts).split())


@pytest.mark.parametrize("template", ["", 'template = "templates/rows.typ"'])
def test_pdf_takes_any_text_once_it_has_a_stand_in(reportq: Reportq, template: str) -> None:
    draw = random.Random(2026)
    marks = "\u202e\u2067\u200d\u200f\u0301\u0e31\u094d\ufe0f\xad اבक"
    texts = [
        "".join(any_text(draw) + draw.choice(marks) for _ in range(draw.choice([1, 1, 30])))
        for _ in range(100)
    ]
    keys = [f"row{number}end" for number in range(len(texts))]
    define_rows(reportq, {"key": keys, "text": texts}, f'{template}\npdf.stand_in = "?"')
    reportq.write("templates/rows.typ", "#for row in sys.inputs.rows { par(row.key) + row.text }")
    assert re.findall(r"row\d+end", pdf_text(reportq.run("rows", format="pdf"))) == keys
