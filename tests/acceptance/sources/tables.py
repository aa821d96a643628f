"""Definitions and results that the source tests share."""

import csv
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet

from harness import Reportq


def rows(file: Path) -> list[list[str]]:
    """A CSV result without its header."""
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.reader(text))[1:]


def define_query(reportq: Reportq, query: str, top: str = "", key: str = "postgres") -> None:
    """Defines the report `db` over a database's table `t`. `top` holds its other keys."""
    table = f"[tables.t]\n{key}.secret = 'shop-db'\nquery = '''\n{query}\n'''\n"
    reportq.write("reports/db.toml", f"{top}\n{table}")


define_mysql = partial(define_query, key="mysql")


def typed_rows(reportq: Reportq, *args: str) -> list[dict[str, Any]]:
    """The report `db`, as Parquet gives it."""
    table = pyarrow.parquet.read_table(reportq.run("db", *args, format="parquet"))
    return list(table.to_pylist())
