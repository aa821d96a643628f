"""Checks that two contenders wrote the same values."""

import re
import subprocess
from itertools import zip_longest
from pathlib import Path

import pyarrow.compute
import pyarrow.csv
from python_calamine import CalamineWorkbook

# We mark text that a spreadsheet would run as a formula, and the peers do not.
GUARD = r"^'( *-)"


def csv(ours: Path, theirs: Path) -> None:
    """As text, so that no digit is excused. Quoting, line ends and a BOM may differ."""
    layouts = {
        path: pyarrow.csv.ParseOptions(delimiter="\t" if path.suffix == ".tsv" else ",")
        for path in (ours, theirs)
    }
    names = pyarrow.csv.open_csv(theirs, parse_options=layouts[theirs]).schema.names
    options = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string()))
    tables = [
        pyarrow.csv.read_csv(path, parse_options=layouts[path], convert_options=options)
        for path in (ours, theirs)
    ]
    for name in names:
        unguarded = pyarrow.compute.replace_substring_regex(tables[0][name], GUARD, r"\1")
        assert unguarded.equals(tables[1][name]), f"{ours} and {theirs} differ in {name}"


def csv_numbers(ours: Path, theirs: Path) -> None:
    """To a millionth, where one side has floats and the other decimals."""
    tables = [pyarrow.csv.read_csv(path) for path in (ours, theirs)]
    assert tables[0].column_names == tables[1].column_names
    for a, b in zip(tables[0].columns, tables[1].columns, strict=True):
        if pyarrow.types.is_floating(a.type):
            gap = pyarrow.compute.max(pyarrow.compute.abs(pyarrow.compute.subtract(a, b)))
            assert gap.as_py() <= 1e-6, f"{ours} and {theirs} differ by {gap}"
        else:
            text = pyarrow.compute.replace_substring_regex(a.cast("string"), GUARD, r"\1")
            # We also drop the spaces around a source's unquoted values.
            trim = pyarrow.compute.utf8_trim_whitespace
            assert trim(text).equals(trim(b.cast("string"))), f"{ours} and {theirs} differ"


def xlsx(ours: Path, theirs: Path) -> None:
    books = [CalamineWorkbook.from_path(path) for path in (ours, theirs)]
    for a, b in zip_longest(*(book.get_sheet_by_index(0).iter_rows() for book in books)):
        # The peer's cast from decimal to float can be off in the last place.
        assert a == b or rounded(a) == rounded(b), f"{a} is not {b}"


def rounded(row: list[object]) -> list[object]:
    return [round(cell, 6) if isinstance(cell, float) else cell for cell in row]


def pdf(ours: Path, theirs: Path) -> None:
    """Each row's key, date and two numbers, in order. The text after them may wrap."""

    def rows(path: Path) -> list[tuple[str, ...]]:
        text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
        return re.findall(r"(\d+) +(\d{4}-\d\d-\d\d) +([\d.]+) +([\d.]+)", text)

    found = rows(ours)
    assert found and found == rows(theirs), f"{ours} and {theirs} differ"


def sorted_csv(file: Path, column: str, rows: int) -> None:
    options = pyarrow.csv.ConvertOptions(include_columns=[column])
    values = pyarrow.csv.read_csv(file, convert_options=options)[column]
    # The guard against formulas is added after the sort.
    values = pyarrow.compute.replace_substring_regex(values, GUARD, r"\1")
    assert len(values) == rows
    # ICU goes by letters before their case, and puts these marks first, in this order.
    values = pyarrow.compute.ascii_lower(values)
    for rank, mark in enumerate(" -,;:!?.", 1):
        values = pyarrow.compute.replace_substring(values, mark, chr(rank))
    assert pyarrow.compute.all(pyarrow.compute.less_equal(values[:-1], values[1:])).as_py()
