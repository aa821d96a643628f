"""What headings and subtotals cost in XLSX, beyond the sort that they need."""

from pathlib import Path

import agree
import inputs
from inputs import MILLION
from race import Bench, Contender, describe
from targets import Lines, at_most

KEYS = ["l_shipmode", "l_shipinstruct"]
SUMS = ["l_quantity", "l_extendedprice", "l_tax"]
BUDGET = "200MB"


def grouped(bench: Bench, source: Path) -> Contender:
    totals = "".join(f"columns.{name}.total = 'sum'\n" for name in SUMS)
    return bench.export(source, "xlsx", f"group_by = {KEYS}\n{totals}")


def groups(bench: Bench) -> Lines:
    job, source = "Time of 1M grouped rows to XLSX, against sorted", inputs.first(MILLION)
    sql = f"select * from {{}} order by {', '.join(KEYS)}"
    plain, ours = bench.query(sql, source, "xlsx", name="sorted"), grouped(bench, source)
    plain.name, ours.name = "sorted", "grouped"
    ratios = bench.cost(plain, ours)
    agree.subtotals(ours.output, source, KEYS, SUMS)
    yield describe(job, ratios, plain, ours)
    yield at_most(job, ratios, must=1.5)

    bench.env["REPORTQ_MEMORY_BUDGET"] = BUDGET
    large = grouped(bench, inputs.repeated(10 * MILLION, bench.scratch))
    bench.watch(large)
    assert large.size > 7 * ours.size, f"{large.output} is too small"
    yield f"10M grouped rows to XLSX, with REPORTQ_MEMORY_BUDGET={BUDGET}: {large}"
