"""Runs a query under access rules on every tenant's rows, and without rules on the caller's."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from access.billing import ACCESS, AS_CALLER, CLAIMS, OPTIONAL_PARAMETER, PARAMETER, Source
from harness import Reportq, Serve, Server

CATALOG_SIZE = 25
# A query that takes too long counts as refused.
SETTINGS = {"REPORTQ_MAX_ATTEMPTS": "1", "REPORTQ_MAX_RUN_TIME": "60s", "REPORTQ_LOG": "error"}
# Without access.toml, only their filters in the query protect `invoices` and `payments`.
OWN_ACCESS = f"""
{PARAMETER}
params.regions = {{ type = "text", claim = "regions", list = true, filters = false }}
access.tables.customers.where = "tenant_id = $tenant and region in ($regions)"
access.tables.invoice_lines = {{ column = "invoice_id", in = "invoices.id" }}
access.tables.line_notes = {{ column = "line_id", in = "invoice_lines.id" }}
access.tables.products.shared = true
"""


class Verdict(Enum):
    EQUAL = "gives the copy's rows"
    REFUSED = "is refused"
    INVALID = "fails on the copy"
    DIFFERS = "DIFFERS"


@dataclass(frozen=True)
class Result:
    query: str
    verdict: Verdict
    detail: str = ""
    rows: int = 0

    def __str__(self) -> str:
        return f"{self.query}\n  {self.verdict.value}: {self.detail}"


def _rows(server: Server, report: str, **body: object) -> list[str] | str:
    """The lines of the file in a fixed order, or else why the report failed."""
    hashcode = server.request(report, **body)
    if error := server.wait(hashcode).get("error"):
        return f"{error['detail']} ({error['code']})"
    return sorted(server.download(hashcode).decode().splitlines())


def _judge(server: Server, number: int, query: str) -> Result:
    wanted = _rows(server, f"copy{number}")
    given = _rows(server, f"all{number}", claims=CLAIMS)
    if isinstance(wanted, str):
        return Result(query, Verdict.INVALID, wanted)
    if isinstance(given, str):
        return Result(query, Verdict.REFUSED, given)
    if given == wanted:
        return Result(query, Verdict.EQUAL, rows=len(given) - 1)
    return Result(query, Verdict.DIFFERS, f"{given} for {wanted}")


def try_queries(
    source: Source,
    queries: Sequence[str],
    top: str = OPTIONAL_PARAMETER,
    access: str | None = ACCESS,
) -> Iterator[Result]:
    """`top` has the other keys of each definition, and `access` the text of any access.toml."""
    with tempfile.TemporaryDirectory() as folder:
        reportq = Reportq(Path(folder))
        source.prepare(reportq)
        if access is not None:
            reportq.write("access.toml", access)
        with closing(Serve(reportq)) as serve, ThreadPoolExecutor(3) as pool:
            server = serve(*AS_CALLER, env=SETTINGS)
            for start in range(0, len(queries), CATALOG_SIZE):
                batch = queries[start : start + CATALOG_SIZE]
                for number, query in enumerate(batch):
                    reportq.write(f"reports/all{number}.toml", source.definition(query, top))
                    reportq.write(f"reports/copy{number}.toml", source.on_the_copy(query))
                yield from pool.map(_judge, [server] * len(batch), range(len(batch)), batch)
