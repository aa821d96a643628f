"""What the tests of packs share."""

import re
import zipfile
from html import unescape
from pathlib import Path
from typing import Any

import openpyxl

from formats.readers import Page, output_of, pdf_pages, pdf_text
from harness import Reportq

FOR_PEOPLE = ["xlsx", "pdf", "html"]
FOR_PROGRAMS = ["csv", "jsonl", "parquet"]

SALES = """\
region,customer,month,revenue,cost
North,Acme,2026-02-01,10.50,4.25
South,Globex,2026-01-01,-3.00,1.75
North,Initech,2026-01-01,20.25,30.75
,Acme,2026-02-01,7.00,2.25
North,Acme,2026-01-01,1200.00,5.75
"""


def define_pack(reportq: Reportq, toml: str, sales: str = SALES) -> None:
    """Defines the report `pack`, which has the table `sales`."""
    reportq.write("data/sales.csv", sales)
    reportq.write("reports/pack.toml", f'tables.sales.path = "data/sales.csv"\n{toml}')


def run_pack(reportq: Reportq, format: str = "csv") -> Path:
    """The file of a `pack` that has several sections."""
    file = reportq.folder / f"pack.{'zip' if format in FOR_PROGRAMS else format}"
    reportq("run", "pack", *reportq.local, "-f", format, "-o", file)
    return file


def mistakes(reportq: Reportq) -> str:
    """What `check` says of a catalog that it must refuse."""
    done = reportq("check", "--catalog", reportq.catalog, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout + done.stderr


def parts(file: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        assert archive.testzip() is None
        return {name: archive.read(name) for name in archive.namelist()}


def sheets(file: Path, formulas: bool = False) -> dict[str, list[list[Any]]]:
    """The rows of each sheet, without the empty ones."""
    return {
        sheet.title: [list(row) for row in sheet.values if any(cell is not None for cell in row)]
        for sheet in openpyxl.load_workbook(file, data_only=not formulas)
    }


def html_tables(file: Path) -> list[list[list[str]]]:
    """The rows of each table."""
    tables = re.findall("<table.*?</table>", file.read_text(encoding="utf-8"), re.DOTALL)
    one = file.with_name("one-table.html")
    found = []
    for table in tables:
        one.write_text(table, encoding="utf-8")
        found.append(Page(one).rows)
    return found


def pdf_lines(file: Path) -> list[list[str]]:
    """The lines of each page, with single spaces."""
    return [
        [" ".join(line.split()) for line in page.splitlines() if line.strip()]
        for page in pdf_pages(file)
    ]


def all_text(file: Path) -> str:
    """Everything that a reader could find in a file, unpacked."""
    if file.suffix == ".pdf":
        return pdf_text(file)
    if zipfile.is_zipfile(file):
        return unescape(b"\n".join(parts(file).values()).decode(errors="replace"))
    return unescape(file.read_bytes().decode(errors="replace"))


def libreoffice(kind: str, *files: Path) -> list[Path]:
    """Converts files of one folder, in one run."""
    folder = files[0].parent / "libreoffice"
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    output_of("soffice", profile, "--headless", "--convert-to", kind, "--outdir", folder, *files)
    return [folder / f"{file.stem}.{kind}" for file in files]


def pixels(file: Path, color: str, page: int = 1) -> int:
    """How many pixels of a PDF's page have this colour, at 100 to the inch."""
    picture = file.with_name("page")
    output_of("pdftoppm", "-r", "100", "-f", str(page), "-singlefile", file, picture)
    data = picture.with_suffix(".ppm").read_bytes().split(b"\n", 3)[3]
    wanted = tuple(bytes.fromhex(color))
    return sum(1 for each in zip(data[::3], data[1::3], data[2::3], strict=True) if each == wanted)
