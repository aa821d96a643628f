"""What headings and subtotals cost in XLSX, beyond the sort that they need."""

from pathlib import Path

import agree
import inputs
from inputs import MILLION
from race import Bench, Contender, describe
from targets import Lines, Score, at_most, verdict

KEYS = ["l_shipmode", "l_shipinstruct"]
SUMS = ["l_quantity", "l_extendedprice", "l_tax"]
BUDGET_MB = 200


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
    yield from memory(bench, ours.size)


def memory(bench: Bench, size_of_million: int) -> Lines:
    """The budget is for rows, so what a small report takes is the program's own."""
    job = f"Memory of 10M grouped rows, beyond that of 1,000, in a budget of {BUDGET_MB} MB"
    bench.env["REPORTQ_MEMORY_BUDGET"] = f"{BUDGET_MB}MB"
    small = grouped(bench, inputs.first(1000))
    large = grouped(bench, inputs.repeated(10 * MILLION, bench.scratch))
    bench.watch(small)
    bench.watch(large)
    assert large.size > 7 * size_of_million, f"{large.output} is too small"
    added = large.memory.peaks - small.memory.peaks
    yield describe(job, f"{added:.0f} MB", small, large)
    yield Score(job, f"{added:.0f} MB", f"≤ {BUDGET_MB} MB", "", verdict(added <= BUDGET_MB, False))
