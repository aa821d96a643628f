"""brand.toml in XLSX, PDF and HTML."""

import base64
import re

import pytest

from formats.readers import first_sheet, output_of, pdf_pages
from harness import Reportq
from packs.support import FOR_PEOPLE, define_pack, mistakes, parts, pixels

SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="30">'
    '<rect width="90" height="30" fill="#808080"/></svg>'
)
FOOTER = 'Smith & Sons <"&P"> </style>'


def logo(reportq: Reportq, kind: str) -> bytes:
    """A grey oblong. Poppler makes the PNG and the JPEG."""
    if kind == "svg":
        return SVG.encode()
    reportq.write("templates/grey.typ", '#set page(width: 9cm, height: 3cm, fill: rgb("808080"))')
    reportq.define("grey", 'sql = "select 1"\ntemplate = "templates/grey.typ"')
    page = reportq.run("grey", format="pdf")
    output_of("pdftoppm", f"-{kind}", "-singlefile", page, reportq.folder / "logo")
    return next(reportq.folder.glob("logo.*")).read_bytes()


@pytest.mark.parametrize("kind", ["png", "jpeg", "svg"])
def test_the_logo_colour_and_footer_are_in_each_format(reportq: Reportq, kind: str) -> None:
    picture = logo(reportq, kind)
    reportq.write(f"art/logo.{kind}", picture)
    reportq.write("brand.toml", f"logo = 'art/logo.{kind}'\ncolor = '#7a1f5c'\nfooter = '{FOOTER}'")
    define_pack(reportq, 'sql = "from sales, generate_series(1, 20)"')

    xlsx, pdf, html = (reportq.run("pack", format=format) for format in FOR_PEOPLE)

    sheet = first_sheet(xlsx)
    assert (sheet["A1"].value, sheet["A1"].fill.fgColor.rgb) == ("region", "FF7A1F5C")
    assert len([name for name in parts(xlsx) if name.startswith("xl/media/")]) == 1
    assert b"Smith &amp;&amp; Sons" in parts(xlsx)["xl/worksheets/sheet1.xml"]
    assert pixels(pdf, "808080") > 1000 and pixels(pdf, "7A1F5C") > 1000
    assert [FOOTER in page for page in pdf_pages(pdf)] == [True] * 3
    text = html.read_text()
    assert base64.b64encode(picture).decode() in text and "--header: #7A1F5C" in text
    assert "Smith &amp; Sons &lt;" in text and text.count("</style>") == text.count("<style>")


def luminance(color: str) -> float:
    """As WCAG defines it."""
    shares = [byte / 255 for byte in bytes.fromhex(color)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


@pytest.mark.parametrize("color", ["#ffe680", "white", "#ff8800", "#888888", "black"])
def test_text_can_be_read_whatever_the_colour(reportq: Reportq, color: str) -> None:
    reportq.write("brand.toml", f'color = "{color}"')
    define_pack(reportq, 'sql = "from sales"')

    theme = dict(re.findall(r"--([\w-]+): #(\w+)", reportq.run("pack", format="html").read_text()))
    header = first_sheet(reportq.run("pack", format="xlsx"))["A1"]

    assert header.font.color.rgb[2:] == theme["on-header"]
    for pair in [(theme["on-header"], theme["header"]), (theme["accent"], theme["outer-group"])]:
        dark, light = sorted(map(luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 3, pair


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ('logo = "missing.png"', "missing.png"),
        ('logo = "words.png"', "PNG"),
        ('logo = "cut.png"', "cut.png"),
        ('logo = "cut.svg"', "cut.svg"),
        ('logo = "../outside.svg"', "catalog"),
        ('color = "bleu"', "bleu"),
        ('colour = "blue"', "`color`"),
        (f'footer = "{"x" * 151}"', "150"),
    ],
)
def test_a_mistake_stops_only_the_formats_for_people(
    reportq: Reportq, line: str, word: str
) -> None:
    reportq.write("words.png", "no picture")
    reportq.write("cut.svg", SVG[:70])
    reportq.write("../outside.svg", SVG)
    if "cut.png" in line:
        reportq.write("cut.png", logo(reportq, "png")[:100])
    reportq.write("brand.toml", line)
    define_pack(reportq, 'sql = "from sales"')

    message = mistakes(reportq)

    assert "brand.toml:1:" in message and word in message
    assert "brand.toml" in reportq.refusal("pack", format="pdf")
    reportq.run("pack")
