"""The report `letter`, which each test gives a template of its own."""

import re
from collections.abc import Iterable
from pathlib import Path
from textwrap import dedent

from harness import Reportq
from word.outputs import Output
from word.templates import document

TEMPLATE = "templates/letter.docx"
SQL = """
select n, item, kind, cast(fee as decimal(12,2)) as fee, cast(day as date) as day
from (values
    (1, 'Tea', 'drink', '1000.10', '2026-03-01'),
    (2, 'Jam', 'food', '0.20', '2026-12-31'),
    (3, 'Ale', 'drink', null, null)
) as t(n, item, kind, fee, day)
"""
TOTAL = 'columns.fee = { format = "#,##0.00", total = "sum" }'


class Letter:
    def __init__(self, reportq: Reportq, keep_as: Path) -> None:
        self.reportq = reportq
        self._keep_as = keep_as
        self._kept = 0
        self.define()

    def define(self, settings: str = TOTAL, sql: str | None = f"{SQL} order by n") -> None:
        query = f'sql = """{sql}\n"""\n' if sql else ""
        definition = f'title = "Offer"\ntemplate = "{TEMPLATE}"\n{query}{dedent(settings)}'
        self.reportq.write("reports/letter.toml", definition)

    def accept(self, file: bytes) -> Output:
        """Checks an output, and keeps it for LibreOffice to open."""
        output = Output(file)
        faults = output.faults()
        assert not faults, faults
        self._kept += 1
        Path(f"{self._keep_as}-{self._kept}.docx").write_bytes(file)
        return output

    def fill(self, template: bytes, *args: str) -> Output:
        self.reportq.write(TEMPLATE, template)
        return self.accept(self.reportq.run("letter", *args, format="docx").read_bytes())

    def refusal(self, template: bytes, *args: str) -> str:
        self.reportq.write(TEMPLATE, template)
        return self.reportq.refusal("letter", *args, format="docx")

    def mistakes(self, template: bytes) -> str:
        """What `reportq check` finds, which is nothing if it passes."""
        self.reportq.write(TEMPLATE, template)
        done = self.reportq("check", "--catalog", self.reportq.catalog, check=False)
        assert done.returncode >= 0 and "panicked" not in done.stderr, done.stderr
        return done.stderr if done.returncode else ""

    def results(self, texts: Iterable[str], *args: str) -> dict[str, str]:
        """What each text becomes as a paragraph. One that fails gives its message."""
        left = list(texts)
        failed: dict[str, str] = {}
        file = self.reportq.folder / "results.docx"
        while left:
            self.reportq.write(TEMPLATE, document(*left))
            flags = [*self.reportq.local, "-f", "docx", "-o", str(file), *args]
            done = self.reportq("run", "letter", *flags, check=False)
            if done.returncode == 0:
                made = self.accept(file.read_bytes()).paragraphs
                return dict(zip(left, made, strict=True)) | failed
            place = re.search(r"\(bad_template\): templates/letter.docx:(\d+): (.*)", done.stderr)
            assert place, done.stderr
            failed[left.pop(int(place[1]) - 1)] = f"bad_template: {place[2]}"
        return failed

    def differences(self, expected: dict[str, str], *args: str) -> list[str]:
        results = self.results(expected, *args)
        return [
            f"{text} gives {results[text]!r}, not {right!r}"
            for text, right in expected.items()
            if results[text] != right
        ]
