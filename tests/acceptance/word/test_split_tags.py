"""However Word cuts a tag into runs, the text is the same, and each letter keeps its style."""

import re
from collections.abc import Iterator
from itertools import count, pairwise
from random import Random

import pytest

from word.letters import Letter
from word.outputs import find
from word.templates import bookmark, document, paragraph, run

# Pieces of a paragraph, each with what it becomes.
SENTENCES = [
    [("Dear ", "Dear "), ("{{ rows[0].item }}", "Tea"), (", { ü & 日本 }", ", { ü & 日本 }")],
    [("{{title}}", "Offer"), ("{{ 'a' ~ \"}}\" }}", "a}}"), (" ", " "), ("{{ 7 - 2 }}", "5")],
    [
        *[("A ", "A "), ('{% if title == "Offer" %}', ""), ("kept", "kept"), ("{% else %}", "")],
        *[("dropped", ""), ("{% endif %}", ""), (" end 😀", " end 😀")],
    ],
    [("x", "x"), ("{# it's a note #}", ""), ("y", "y"), ('{{ "{{" }}', "{{")],
    [('{{ rows | map(attribute="item") | join(", ") }}', "Tea, Jam, Ale"), (".", ".")],
]
QUOTES = [('""', "''"), ("“”", "‘’"), ("„“", "‚‘"), ("””", "’’"), ("«»", "‹›")]


def curled(piece: str, random: Random) -> str:
    if not piece.startswith(("{{", "{%")):
        return piece
    double, single = random.choice(QUOTES)
    piece = re.sub('"(.*?)"', rf"{double[0]}\1{double[1]}", piece)
    piece = re.sub("'(.*?)'", rf"{single[0]}\1{single[1]}", piece)
    return piece.replace(" - ", random.choice([" - ", " – ", "\xa0-\xa0"]))


def cut(text: str, random: Random, ids: Iterator[int]) -> tuple[str, list[int]]:
    """A paragraph, and the font size of each character."""
    places = random.sample(range(1, len(text)), random.randrange(len(text)))
    pieces, sizes = [], []
    for start, end in pairwise([0, *sorted(places), len(text)]):
        size, number = random.randrange(10, 60), next(ids)
        before, after = random.choice(
            [
                ("", ""),
                ('<w:proofErr w:type="spellStart"/>', '<w:proofErr w:type="spellEnd"/>'),
                ("<w:r><w:lastRenderedPageBreak/></w:r>", ""),
                bookmark(number, f"mark{number}"),
            ]
        )
        pieces.append(before + run(text[start:end], f'<w:sz w:val="{size}"/>') + after)
        sizes += [size] * (end - start)
    return paragraph(*pieces), sizes


@pytest.mark.parametrize("seed", range(3))
def test_text_and_styles_survive_any_cut(letter: Letter, seed: int) -> None:
    random, ids = Random(seed), count(1)
    body, expected = [], []
    for sentence in SENTENCES * 20:
        typed = [curled(piece, random) for piece, _ in sentence]
        xml, sizes = cut("".join(typed), random, ids)
        at, letters = 0, []
        for piece, (_, result) in zip(typed, sentence, strict=True):
            is_tag = piece != result
            letters += [(c, sizes[at if is_tag else at + n]) for n, c in enumerate(result)]
            at += len(piece)
        body.append(xml)
        expected.append(letters)

    found = [
        [
            (c, int(find(text, "../w:rPr/w:sz/@w:val")[0]))
            for text in find(each, "w:r/w:t")
            for c in text.text or ""
        ]
        for each in letter.fill(document(*body)).find("//w:p")
    ]
    assert found == expected


def test_tags_for_whole_paragraphs_survive_any_cut(letter: Letter) -> None:
    random, ids = Random(0), count(1)
    texts = ["{%p for row in rows %}", "{{ row.item }}", "{%p endfor %}"] * 20
    output = letter.fill(document(*(cut(text, random, ids)[0] for text in texts)))
    assert output.paragraphs == ["Tea", "Jam", "Ale"] * 20
