"""A Word table, from one template that reportq and docxtpl share."""

from pathlib import Path

from docx import Document

import agree
import inputs
from race import Bench, Contender, describe
from targets import Lines, at_least

TEMPLATE = "templates/table.docx"
ROWS = 10_000


def write_template(path: Path) -> None:
    document = Document()
    table = document.add_table(rows=4, cols=len(inputs.SIX_COLUMNS), style="Table Grid")
    for column, name in enumerate(inputs.SIX_COLUMNS):
        table.cell(0, column).text = name
        table.cell(2, column).text = f"{{{{ row.{name} }}}}"
    table.cell(1, 0).text = "{%tr for row in shown %}"
    table.cell(3, 0).text = "{%tr endfor %}"
    path.parent.mkdir(exist_ok=True)
    document.save(str(path))


def export(bench: Bench, rows: int) -> Contender:
    write_template(bench.scratch / TEMPLATE)
    return bench.export(inputs.narrow(rows), "docx", f"template = '{TEMPLATE}'")


def docx(bench: Bench) -> Lines:
    job, ours = f"A Word table of {ROWS:,} rows, against docxtpl", export(bench, ROWS)
    theirs = bench.peer("docxtpl_docx", inputs.narrow(ROWS), bench.scratch / TEMPLATE)
    ratios = bench.versus(agree.docx, ours, theirs)
    yield describe(job, ratios, ours, theirs)
    yield at_least(job, ratios, must=10)
