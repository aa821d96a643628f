"""Checks that two contenders wrote the same values."""

import math
import re
import subprocess
from csv import reader
from itertools import zip_longest
from pathlib import Path

import duckdb
import pyarrow.compute
import pyarrow.csv
import pyarrow.json
from docx import Document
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


def answers(ours: Path, theirs: Path) -> None:
    """Row by row, under the headers, which differ for an expression with no alias."""
    tables = [list(reader(p.read_text("utf-8-sig").splitlines()))[1:] for p in (ours, theirs)]
    assert len(tables[0]) == len(tables[1]) > 0, f"{len(tables[0])} rows, not {len(tables[1])}"
    for a, b in zip(*tables, strict=True):
        assert len(a) == len(b) and all(map(same_cell, a, b)), f"{a} is not {b}"


def same_cell(ours: str, theirs: str) -> bool:
    # A quotient has 12 places here, and is a float in DuckDB. All else is exact.
    if re.fullmatch(r"-?\d+\.\d{12}", ours):
        return math.isclose(float(ours), float(theirs), rel_tol=1e-14, abs_tol=1e-12)
    return re.sub(GUARD, r"\1", ours) == theirs


def jsonl(ours: Path, theirs: Path) -> None:
    """Floats tell any two decimals of 15 digits apart, and these have no more."""
    a, b = (pyarrow.json.read_json(path) for path in (ours, theirs))
    assert a.num_rows and a.equals(b), f"{ours} and {theirs} differ"


def xlsx(ours: Path, theirs: Path) -> None:
    books = [CalamineWorkbook.from_path(path) for path in (ours, theirs)]
    for a, b in zip_longest(*(book.get_sheet_by_index(0).iter_rows() for book in books)):
        # The peer's cast from decimal to float can be off in the last place.
        assert a == b or rounded(a) == rounded(b), f"{a} is not {b}"


def rounded(row: list[object]) -> list[object]:
    return [round(cell, 6) if isinstance(cell, float) else cell for cell in row]


def subtotals(book: Path, source: Path, keys: list[str], sums: list[str]) -> None:
    """The totals are DuckDB's by `rollup`, in its order, and no data row is missing."""
    totals, by = ", ".join(f"sum({name})::double" for name in sums), ", ".join(keys)
    sql = f"select count(*), {totals} from '{source}' group by rollup ({by}) order by {by}"
    expected = duckdb.sql(sql).fetchall()
    header, *rows = CalamineWorkbook.from_path(book).get_sheet_by_index(0).to_python()
    columns, date = [header.index(name) for name in sums], header.index("l_shipdate")
    found, data_rows = [], 0
    for row in rows:
        if row[date]:
            data_rows += 1
        elif isinstance(row[columns[0]], float):
            found.append(rounded([row[column] for column in columns]))
    assert data_rows == expected[-1][0], f"{book} has {data_rows} data rows"
    assert found == [rounded(list(row[1:])) for row in expected], f"{book} has other totals"


def docx(ours: Path, theirs: Path) -> None:
    def rows(path: Path) -> list[list[str]]:
        [table] = Document(str(path)).tables
        return [[cell.text for cell in row.cells] for row in table.rows]

    found = rows(ours)
    assert len(found) > 1, f"{ours} has only a header"
    for a, b in zip_longest(found, rows(theirs)):
        assert a == b, f"{a} is not {b}"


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
