"""The catalog's pictures, the logo and the report's charts."""

import pytest

from word.letters import SQL, Letter
from word.outputs import Output
from word.templates import TEXT_WIDTH, document, notes, paragraph, png, reference, table, text_box

CM, TWIP = 360_000, 635
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40"><circle r="30"/></svg>'
CHART = 'charts = [{ type = "bar", title = "Fees", x = "item", y = "fee" }]'


def sizes(output: Output) -> list[int]:
    return [int(length) for length in output.find("//wp:extent/@*")]


def media(output: Output) -> list[bytes]:
    return [content for name, content in output.parts.items() if name.startswith("word/media/")]


def test_a_picture_keeps_its_shape_and_is_stored_once(letter: Letter) -> None:
    letter.reportq.write("templates/a.png", png(200, 100))
    options = ['width="4cm"', 'height="10mm"', 'width="4cm", height="1cm", alt="Seal"']
    output = letter.fill(document(*(f'a{{{{ image("a.png", {each}) }}}}b' for each in options)))
    assert sizes(output) == pytest.approx([4 * CM, 2 * CM, 2 * CM, CM, 2 * CM, CM], abs=2)
    assert output.find("//wp:docPr/@descr")[2] == "Seal"
    assert (output.paragraphs, media(output)) == (["ab"] * 3, [png(200, 100)])


def test_a_picture_is_no_wider_than_its_page_or_cell(letter: Letter) -> None:
    letter.reportq.write("wide.png", png(3000, 30))
    tag = '{{ image("wide.png") }}'
    on_page, in_cell = sizes(letter.fill(document(tag, table([tag, "", ""]), "")))[::2]
    assert on_page == pytest.approx(TEXT_WIDTH * TWIP, abs=2)
    assert 0.9 < in_cell / (TEXT_WIDTH / 3 * TWIP) <= 1


def test_a_picture_has_no_gap_at_its_sides(letter: Letter) -> None:
    """Unless told otherwise, LibreOffice leaves 3 mm, which pushes a chart into the margin."""
    letter.reportq.write("a.png", png(4, 4))
    assert letter.fill(document('{{ image("a.png") }}')).find("//wp:inline[@distL=0][@distR=0]")


def test_pictures_in_every_story(letter: Letter) -> None:
    letter.reportq.write("logo.svg", SVG)
    letter.reportq.write("brand.toml", 'logo = "logo.svg"')
    logo = "{{ brand.logo }}"
    body = paragraph(logo, reference("footnote"), text_box(logo))
    output = letter.fill(
        document(
            *["{%p for row in rows %}", body, "{%p endfor %}"],
            header='{{ image(brand.logo, width="1in") }}',
            footnotes=notes("footnote", logo),
        )
    )
    counts = [len(output.find("//a:blip", part)) for part in ("document", "header", "footnotes")]
    assert (counts, len(media(output))) == ([9, 1, 3], 1)


def test_a_name_from_the_data(letter: Letter) -> None:
    files = {"drink": png(2, 2), "food": png(3, 3)}
    for kind, file in files.items():
        letter.reportq.write(f"templates/kinds/{kind}.png", file)
    template = document('{% for r in rows %}{{ image("kinds/" ~ r.kind ~ ".png") }}{% endfor %}')
    assert media(letter.fill(template)) == list(files.values())
    assert letter.mistakes(template) == ""


@pytest.mark.parametrize("condition", ["true", "false"])
def test_a_chart(letter: Letter, condition: str) -> None:
    letter.define(CHART, f"{SQL} where {condition}")
    output = letter.fill(document("{{ charts[0] }}"))
    assert output.find("//wp:docPr/@descr") == ["Fees"]
    assert media(output)[0].startswith(b"\x89PNG") and sizes(output)[0] <= TEXT_WIDTH * TWIP + 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{{ image("gone.png") }}', "no such file"),
        ('{% if not rows %}{{ image("gone.png") }}{% endif %}', "no such file"),
        ('{{ image("a.png", width="4") }}', '"4cm"'),
        ('{{ image("a.png", widht="4cm") }}', "widht"),
        ("{{ charts[1] }}", "chart"),
    ],
)
def test_check_finds_a_picture_that_cannot_be_placed(
    letter: Letter, text: str, message: str
) -> None:
    letter.define(CHART)
    letter.reportq.write("a.png", png(4, 4))
    assert message in letter.mistakes(document(text))
