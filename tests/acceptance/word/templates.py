"""Makes Word templates from pieces of XML, so that a test says exactly what Word has saved."""

import io
import struct
import zlib
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "r": f"{SCHEMAS}/officeDocument/2006/relationships",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
    "a": f"{SCHEMAS}/drawingml/2006/main",
    "wp": f"{SCHEMAS}/drawingml/2006/wordprocessingDrawing",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    "v": "urn:schemas-microsoft-com:vml",
}
WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
PAPER = (
    '<w:pgSz w:w="11880" w:h="16840"/>'
    '<w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440"/>'
)
# Between those margins, in twentieths of a point.
TEXT_WIDTH = 9000
ROOTS = {"header": "hdr", "footer": "ftr"}


def run(text: str, style: str = "") -> str:
    settings = f"<w:rPr>{style}</w:rPr>" if style else ""
    return f'<w:r>{settings}<w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def is_xml(piece: str) -> bool:
    return piece.startswith("<w:")


def paragraph(*pieces: str, attributes: str = "") -> str:
    """Each piece is XML, or the text of a run."""
    return f"<w:p {attributes}>{''.join(p if is_xml(p) else run(p) for p in pieces)}</w:p>"


def blocks(*pieces: str) -> str:
    """Each piece is XML, or the text of a paragraph."""
    return "".join(piece if is_xml(piece) else paragraph(piece) for piece in pieces)


def table(*rows: Sequence[str]) -> str:
    """The last cell of a short row spans the columns that are left."""
    columns = max(map(len, rows))
    width = TEXT_WIDTH // columns

    def cell(content: str, span: int) -> str:
        merged = f'<w:gridSpan w:val="{span}"/>' if span > 1 else ""
        settings = f'<w:tcPr><w:tcW w:w="{width * span}" w:type="dxa"/>{merged}</w:tcPr>'
        return f"<w:tc>{settings}{blocks(content)}</w:tc>"

    def row(cells: Sequence[str]) -> str:
        spans = [1] * (len(cells) - 1) + [columns - len(cells) + 1]
        return f"<w:tr>{''.join(map(cell, cells, spans))}</w:tr>"

    grid = f'<w:gridCol w:w="{width}"/>' * columns
    start = f'<w:tblPr><w:tblW w:w="0" w:type="auto"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
    return f"<w:tbl>{start}{''.join(map(row, rows))}</w:tbl>"


def bookmark(number: int, name: str) -> tuple[str, str]:
    start = f'<w:bookmarkStart w:id="{number}" w:name="{name}"/>'
    return start, f'<w:bookmarkEnd w:id="{number}"/>'


def control(content: str, number: int = 7, settings: str = "") -> str:
    start = f'<w:sdtPr><w:id w:val="{number}"/>{settings}</w:sdtPr>'
    return f"<w:sdt>{start}<w:sdtContent>{content}</w:sdtContent></w:sdt>"


def link(text: str) -> str:
    return f'<w:hyperlink r:id="site">{run(text)}</w:hyperlink>'


def tracked(text: str, kind: str = "ins") -> str:
    content = run(text).replace("w:t", "w:delText") if kind == "del" else run(text)
    return f'<w:{kind} w:id="90" w:author="Ann">{content}</w:{kind}>'


def reference(kind: str, number: int = 1) -> str:
    return f'<w:r><w:{kind}Reference w:id="{number}"/></w:r>'


def notes(kind: str, *texts: str) -> str:
    """Footnotes or endnotes, numbered from 1."""
    rule = "<w:p><w:r><w:separator/></w:r></w:p>"
    return f'<w:{kind} w:type="separator" w:id="0">{rule}</w:{kind}>' + "".join(
        f'<w:{kind} w:id="{number}">{blocks(text)}</w:{kind}>'
        for number, text in enumerate(texts, 1)
    )


def text_box(*pieces: str) -> str:
    """Word saves it twice, the second time for older readers."""
    content = f"<w:txbxContent>{blocks(*pieces)}</w:txbxContent>"
    return f"""<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:inline>
        <wp:extent cx="1800000" cy="600000"/><wp:docPr id="1" name="Box"/><a:graphic>
        <a:graphicData uri="{NAMESPACES["wps"]}"><wps:wsp><wps:cNvSpPr txBox="1"/>
        <wps:spPr><a:prstGeom prst="rect"/></wps:spPr><wps:txbx>{content}</wps:txbx><wps:bodyPr/>
        </wps:wsp></a:graphicData></a:graphic></wp:inline></w:drawing></mc:Choice><mc:Fallback>
        <w:pict><v:rect id="Box" style="width:140pt;height:47pt"><v:textbox>{content}</v:textbox>
        </v:rect></w:pict></mc:Fallback></mc:AlternateContent></w:r>"""


def document(*body: str, **others: str) -> bytes:
    """`others` has the content of `header`, `footer`, `footnotes`, `endnotes` or `comments`."""
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())

    def part(root: str, content: str) -> str:
        start = f'<w:{root} {declared} mc:Ignorable="w14">'
        return f'<?xml version="1.0" encoding="UTF-8"?>\r\n{start}{content}</w:{root}>'

    def relationship(name: str, kind: str, target: str) -> str:
        mode = ' TargetMode="External"' if kind == "hyperlink" else ""
        kind = f"{NAMESPACES['r']}/{kind}"
        return f'<Relationship Id="{name}" Type="{kind}" Target="{target}"{mode}/>'

    def relationships(*entries: str) -> str:
        start = f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">'
        return f"{start}{''.join(entries)}</Relationships>"

    shown = "".join(f'<w:{n}Reference w:type="default" r:id="{n}"/>' for n in ROOTS if n in others)
    content = f"<w:body>{blocks(*body)}<w:sectPr>{shown}{PAPER}</w:sectPr></w:body>"
    kinds = {"document": "document.main"} | {name: name for name in others}
    overrides = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{WORD_TYPE}.{kind}+xml"/>'
        for name, kind in kinds.items()
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": relationships(relationship("main", "officeDocument", "word/document.xml")),
        "word/document.xml": part("document", content),
        "word/_rels/document.xml.rels": relationships(
            relationship("site", "hyperlink", "https://example.com/"),
            *(relationship(name, name, f"{name}.xml") for name in others),
        ),
    }
    for name, xml in others.items():
        parts[f"word/{name}.xml"] = part(ROOTS.get(name, name), blocks(xml))
    return packed(parts)


def packed(parts: Mapping[str, str | bytes]) -> bytes:
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unpacked(file: bytes) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(file)) as archive:
        names = archive.namelist()
        assert len({name.lower() for name in names}) == len(names), names
        return {name: archive.read(name) for name in names}


def png(width: int, height: int) -> bytes:
    def chunk(content: bytes) -> bytes:
        length, checksum = struct.pack(">I", len(content) - 4), zlib.crc32(content)
        return length + content + struct.pack(">I", checksum)

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + b"\x80" * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")
