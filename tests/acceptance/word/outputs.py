"""Reads a Word document back, and finds what Word would offer to repair."""

import io
import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import Any

import docx
from lxml import etree

from word.templates import NAMESPACES, unpacked

UNIQUE = {
    "drawing": "//wp:docPr/@id",
    "bookmark": "//w:bookmarkStart/@w:id",
    "bookmark name": "//w:bookmarkStart/@w:name",
    "content control": "//w:sdtPr/w:id/@w:val",
    "footnote": "//w:footnote/@w:id",
    "endnote": "//w:endnote/@w:id",
    "footnote reference": "//w:footnoteReference/@w:id",
    "endnote reference": "//w:endnoteReference/@w:id",
    "comment reference": "//w:commentReference/@w:id",
    "paragraph": "//@w14:paraId",
    "shape": "//v:rect/@id",
    "change": "//w:ins/@w:id",
}
LAST_BLOCK = "(w:p | w:tbl | w:sdt/w:sdtContent/*[self::w:p or self::w:tbl])[last()]"
FORBIDDEN = {
    "a cell that does not end in a paragraph": f"//w:tc[not({LAST_BLOCK}[self::w:p])]",
    "a story with no paragraph": "(//w:body | /w:hdr | /w:ftr | //w:footnote | //w:endnote"
    " | //w:txbxContent)[not(.//w:p)]",
    "a table with no row": "//w:tbl[not(w:tr | w:sdt/w:sdtContent/w:tr)]",
    "a row with no cell": "//w:tr[not(w:tc | w:sdt/w:sdtContent/w:tc)]",
    "text outside a run": "//w:t[not(parent::w:r)] | //w:r/w:r | //w:p/w:p | //w:t/*",
    "paragraph settings that are not first": "//w:p/w:pPr[preceding-sibling::*]",
    "paper settings that are not last": "/*/w:body/w:sectPr[following-sibling::*]",
}


def find(element: Any, path: str) -> Any:
    return element.xpath(path, namespaces=NAMESPACES)


def text_of(paragraph: Any) -> str:
    signs = {"br": "\n", "tab": "\t"}
    pieces = find(paragraph, "(w:r | w:hyperlink/w:r | w:ins/w:r | w:sdt/w:sdtContent/w:r)/*")
    return "".join(
        piece.text or "" if (name := etree.QName(piece).localname) == "t" else signs.get(name, "")
        for piece in pieces
    )


class Output:
    def __init__(self, file: bytes) -> None:
        self.file = file
        self.parts = unpacked(file)
        self.roots = {
            name: etree.fromstring(content)
            for name, content in self.parts.items()
            if name.endswith((".xml", ".rels"))
        }

    def find(self, path: str, part: str = "document") -> Any:
        return find(self.roots[f"word/{part}.xml"], path)

    def texts(self, path: str = "//w:p", part: str = "document") -> list[str]:
        return [text_of(paragraph) for paragraph in self.find(path, part)]

    def notes(self, kind: str) -> list[str]:
        """In the order of their references."""
        numbers = self.find(f"//w:{kind}Reference/@w:id")
        return [" ".join(self.texts(f"*[@w:id={n}]/w:p", f"{kind}s")) for n in numbers]

    @property
    def paragraphs(self) -> list[str]:
        """The body's, as python-docx reads them."""
        return [each.text for each in docx.Document(io.BytesIO(self.file)).paragraphs]

    @property
    def tables(self) -> list[list[list[str]]]:
        """As python-docx reads them: a merged cell is there once for each of its columns."""
        tables = docx.Document(io.BytesIO(self.file)).tables
        return [[[cell.text for cell in row.cells] for row in table.rows] for table in tables]

    def faults(self) -> list[str]:
        return [*self._package_faults(), *self._id_faults(), *self._structure_faults()]

    def _package_faults(self) -> Iterator[str]:
        types = self.roots["[Content_Types].xml"]
        named = [name[1:] for name in find(types, "*/@PartName")]
        yield from (f"a type for no part: {name}" for name in named if name not in self.parts)
        yield from (f"two types: {name}" for name in repeated(named))
        extensions = set(find(types, "*/@Extension"))
        for name in self.parts.keys() - named:
            if name.rpartition(".")[2] not in extensions:
                yield f"no type: {name}"
        for name, root in self.roots.items():
            folder, file = posixpath.split(name)
            for target in find(root, "*[not(@TargetMode)]/@Target"):
                path = posixpath.normpath(posixpath.join("/", folder, "..", target))
                if path[1:] not in self.parts:
                    yield f"{name} leads nowhere: {target}"
            listed = self.roots.get(f"{folder}/_rels/{file}.rels")
            ids = [] if listed is None else find(listed, "*/@Id")
            yield from (f"{name} has two relationships {each}" for each in repeated(ids))
            for each in set(find(root, "//@r:id | //@r:embed")) - set(ids):
                yield f"{name} has no relationship {each}"

    def _everywhere(self, path: str) -> list[Any]:
        roots = [root for name, root in self.roots.items() if name.startswith("word/")]
        return [found for root in roots for found in find(root, path)]

    def _id_faults(self) -> Iterator[str]:
        for what, path in UNIQUE.items():
            # A text box's second copy may repeat the ids in its first.
            own = "" if what == "shape" else "[not(ancestor::mc:Fallback)]"
            yield from (f"{what} {each} twice" for each in repeated(self._everywhere(path + own)))
        for kind in ("footnote", "endnote", "comment"):
            known = set(self._everywhere(f"//w:{kind}/@w:id"))
            for each in set(self._everywhere(f"//w:{kind}Reference/@w:id")) - known:
                yield f"no {kind} {each}"
        for kind in ("bookmark", "commentRange"):
            starts, ends = (self._everywhere(f"//w:{kind}{end}/@w:id") for end in ("Start", "End"))
            if sorted(starts) != sorted(ends):
                yield f"{kind}s start {starts} and end {ends}"
        marks = Counter(self._everywhere("//w:fldChar/@w:fldCharType"))
        if marks["begin"] != marks["end"]:
            yield f"fields are not paired: {marks}"

    def _structure_faults(self) -> Iterator[str]:
        yield from (what for what, path in FORBIDDEN.items() if self._everywhere(path))
        for table in self._everywhere("//w:tbl"):
            columns = len(find(table, "w:tblGrid/w:gridCol"))
            cells = "count(w:tc[not(w:tcPr/w:gridSpan)]) + sum(w:tc/w:tcPr/w:gridSpan/@w:val)"
            if not 0 < columns <= 63 or find(table, f"w:tr[{cells} > {columns}]"):
                yield f"a row does not fit a grid of {columns}"


def repeated(items: list[str]) -> list[str]:
    return [item for item, count in Counter(items).items() if count > 1]
