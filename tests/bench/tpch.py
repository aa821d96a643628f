"""TPC-H's 22 queries at scale 1, from Parquet files to CSV.

Both sides get the same text. reportq sorts text by ICU's collation, which is more work than
DuckDB's order of bytes, and gives the same order for these queries' keys.
"""

import os
import re
from dataclasses import replace

import agree
import inputs
from race import Bench, describe
from ratios import geometric_mean
from targets import FAULTS, Lines, at_least, failed


def tpch(bench: Bench) -> Lines:
    """$QUERIES chooses some, as in `QUERIES=1,18`."""
    queries, results = inputs.queries(), []
    bench.rounds = 3
    for number in os.environ.get("QUERIES", ",".join(queries)).split(","):
        sql, job = queries[number].strip().removesuffix(";"), f"TPC-H Q{number}"
        files = [inputs.table(name) for name in inputs.TABLES if re.search(rf"\b{name}\b", sql)]
        tables = "".join(f"tables.{file.stem}.path = '{file}'\n" for file in files)
        ours = bench.reportq(f"q{number}", f"sql = '''{sql} '''\n{tables}", "csv", *files)
        theirs = bench.peer("duckdb_csv", sql, *files)
        try:
            results.append(bench.versus(agree.answers, ours, theirs))
            yield describe(job, results[-1], ours, theirs)
        except FAULTS as fault:
            yield f"{job}: {fault}"
            yield failed(job)
    if results:
        job = "TPC-H at scale 1, against DuckDB, by geometric mean"
        score = at_least(job, geometric_mean(results), must=0.7, aim=1)
        partial = replace(score, met=f"only {len(results)} of {len(queries)} queries")
        yield score if len(results) == len(queries) else partial
