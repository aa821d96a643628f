"""TPC-H at scale 1, its queries and cuts of `lineitem`, made once and kept in the user's cache."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from harness import tool

FOLDER = Path(sys.prefix).parent / "tpch"
MILLION = 1_000_000
TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
SIX_COLUMNS = [
    "l_orderkey",
    "l_shipdate",
    "l_quantity",
    "l_extendedprice",
    "l_shipmode",
    "l_comment",
]
# This wheel has the `tpch` extension built in. The DuckDB that we race would download it.
QUERIES_FROM = "duckdb==1.2.2"
PRINT_QUERIES = """
import duckdb, json
print(json.dumps(dict(duckdb.sql("select query_nr, query from tpch_queries()").fetchall())))
"""


def table(name: str) -> Path:
    path = FOLDER / f"{name}.parquet"
    if not path.exists():
        generator = Path(sys.prefix) / "bin/tpchgen-cli"
        options = ["-s", "1", f"--tables={name}", f"--output-dir={FOLDER}"]
        subprocess.run([generator, "parquet", *options], check=True)
    return path


def cut(name: str, columns: str, rows: int) -> Path:
    path, draft = FOLDER / name, FOLDER / f"draft-{name}"
    if not path.exists():
        duckdb.sql("set enable_progress_bar = false")
        duckdb.sql(f"copy (select {columns} from '{table('lineitem')}' limit {rows}) to '{draft}'")
        draft.rename(path)
    return path


def first(rows: int, suffix: str = "parquet") -> Path:
    return cut(f"{rows}.{suffix}", "*", rows)


def narrow(rows: int) -> Path:
    """Columns that fit across a page."""
    return cut(f"{rows}-narrow.parquet", ", ".join(SIX_COLUMNS), rows)


def repeated(rows: int, scratch: Path) -> Path:
    """More rows than `lineitem` has, as a folder of links to one file of 5M."""
    folder = scratch / "lineitem"
    folder.mkdir()
    for copy in range(rows // (5 * MILLION)):
        (folder / f"{copy}.parquet").symlink_to(first(5 * MILLION))
    return folder


def queries() -> dict[str, str]:
    """Each query's text, by its number."""
    path = FOLDER / f"queries-{QUERIES_FROM.replace('==', '-')}.json"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as target:
            pip = [str(tool("uv") / "bin/pip"), "--python", sys.executable, "install", "--quiet"]
            subprocess.run([*pip, "--no-deps", "--target", target, QUERIES_FROM], check=True)
            # `-c` imports from the working folder first.
            command = [sys.executable, "-c", PRINT_QUERIES]
            path.write_bytes(subprocess.check_output(command, cwd=target))
    return dict(json.loads(path.read_text()))
