"""Asks reportq and PostgreSQL the same queries."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from dialect.agreement import difference
from dialect.oracle import Answer, answers
from dialect.query import Query
from harness import Postgres, Reportq, Serve, Server

CATALOG_SIZE = 100
# Names of Rust's, Arrow's and DataFusion's, and the engine's own names for columns.
INTERNALS = re.compile(
    r"Utf8|U?Int\d\d|Float\d\d|Decimal\d{3}|Date32|Timestamp\(|Interval\(|\w \{ \w+:|::[A-Z]\w+[({]"
    r"|DataFusion|Internal error|Schema error|panic|(?<!')#\d+"
)


class Verdict(Enum):
    AGREES = "agrees"
    REFUSED = "is refused"
    UNANSWERED = "has no answer in PostgreSQL"
    DIFFERS = "differs in silence"
    BROKE = "broke, or showed internals"


@dataclass(frozen=True)
class Result:
    query: Query
    verdict: Verdict
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.query.ours}\n  in {self.query.zone} {self.verdict.value}: {self.detail}"


def definition(query: Query, tables: Mapping[str, str]) -> str:
    lines = [f"sql = {json.dumps(query.ours, ensure_ascii=False)}"]
    lines += [f"tables.{table}.path = '{table}.csv'" for table in tables]
    for name, (kind, value) in query.params.items():
        is_list = json.dumps(isinstance(value, list))
        lines.append(f"params.{name} = {{ type = '{kind}', list = {is_list}, optional = true }}")
    return "\n".join(lines)


def _judge(server: Server, report: str, query: Query, answer: Answer | str) -> Result:
    params = {name: value for name, (_, value) in query.params.items()}
    hashcode = server.request(report, format="jsonl", timezone=query.zone, params=params)
    if error := server.wait(hashcode).get("error"):
        own_words = re.sub("`[^`]*`", "", error["detail"])
        is_clean = error["code"] == "sql_error" and not INTERNALS.search(own_words)
        if is_clean and isinstance(answer, str) and not query.refusal:
            return Result(query, Verdict.UNANSWERED, answer)
        return Result(query, Verdict.REFUSED if is_clean else Verdict.BROKE, error["detail"])
    if isinstance(answer, str):
        return Result(query, Verdict.UNANSWERED, answer)
    found = difference(server.download(hashcode), answer, query.zone, query.is_ordered)
    return Result(query, Verdict.DIFFERS, found) if found else Result(query, Verdict.AGREES)


def try_queries(
    queries: Sequence[Query], database: Postgres, tables: Mapping[str, str]
) -> Iterator[Result]:
    """`tables` has the text of each table's CSV file."""
    for start in range(0, len(queries), CATALOG_SIZE):
        yield from _try_catalog(queries[start : start + CATALOG_SIZE], database, tables)


def _try_catalog(
    queries: Sequence[Query], database: Postgres, tables: Mapping[str, str]
) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        reportq = Reportq(Path(folder))
        for table, text in tables.items():
            reportq.write(f"{table}.csv", text)
        reports = [f"q{n}" for n in range(len(queries))]
        for report, query in zip(reports, queries, strict=True):
            reportq.define(report, definition(query, tables))
        with closing(Serve(reportq)) as serve, ThreadPoolExecutor(3) as pool:
            servers = [serve()] * len(queries)
            return list(pool.map(_judge, servers, reports, queries, answers(database, queries)))
