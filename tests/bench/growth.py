"""The time of ten times the rows, in every format."""

import os

import inputs
import word
from race import Bench, Contender, describe
from targets import FAULTS, Lines, at_most, failed

SMALL = {
    "csv": 500_000,
    "xlsx": 500_000,
    "pdf": 50_000,
    "html": 200_000,
    "jsonl": 500_000,
    "parquet": 500_000,
    "docx": 10_000,
}


def export(bench: Bench, rows: int, suffix: str) -> Contender:
    if suffix == "docx":
        return word.export(bench, rows)
    return bench.export(inputs.narrow(rows) if suffix == "pdf" else inputs.first(rows), suffix)


def one_format(bench: Bench, job: str, suffix: str) -> Lines:
    small, large = (export(bench, SMALL[suffix] * times, suffix) for times in (1, 10))
    ratios = bench.cost(small, large)
    # Other jobs read the values back. This only catches a file that was cut short.
    assert large.size > 7 * small.size, f"{large.output} is too small"
    memory = large.memory.peaks / small.memory.peaks
    yield describe(job, f"{ratios}, memory {memory:.2f}x", small, large)
    yield at_most(job, ratios, must=11, aim=10)
    for each in (small, large):
        each.output.unlink()


def growth(bench: Bench) -> Lines:
    """$FORMATS chooses some, as in `FORMATS=csv,pdf`."""
    for suffix in os.environ.get("FORMATS", ",".join(SMALL)).split(","):
        job = f"Time at ten times {SMALL[suffix]:,} rows, to {suffix.upper()}"
        try:
            yield from one_format(bench, job, suffix)
        except FAULTS as fault:
            yield f"{job}: {fault}"
            yield failed(job)
