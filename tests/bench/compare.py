"""`compare.py BINARIES [JOB]...`, which `tests/bench/run` calls.

It exits with 1 if a job fails or a file is wrong. A target that is missed only shows in the table.
"""

import os
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

import databases
import jobs
from cold_start import cold_starts
from groups import groups
from growth import growth
from harness import tool
from race import HERE, Bench
from rules import rules
from targets import FAILED, Lines, Score, failed, table
from tpch import tpch
from word import docx


def sizes(binaries: Path) -> Iterator[str]:
    for binary in sorted(binaries.glob("reportq*/bootstrap")):
        yield f"{binary.parent.name}: {binary.stat().st_size / 1e6:.1f} MB"


def served(reportq: Path, *runs: list[str]) -> Iterator[str]:
    for options in runs:
        command = [sys.executable, str(HERE / "load.py"), str(reportq), *options]
        yield subprocess.check_output(command, text=True).strip()


def statements(reportq: Path) -> Iterator[str]:
    # The mail server is among the tests' packages.
    command = [tool("tests") / "bin/python", HERE / "statements.py", reportq]
    yield subprocess.check_output(command, text=True).strip()


def run(name: str, job: Callable[[Bench], Lines], reportq: Path) -> Iterator[Score]:
    try:
        with tempfile.TemporaryDirectory(prefix="reportq-bench-") as scratch:
            for line in job(Bench(reportq, Path(scratch))):
                if isinstance(line, Score):
                    yield line
                else:
                    print(line, flush=True)
    except Exception:
        # One fault must not cost the other jobs' figures.
        traceback.print_exc()
        yield failed(name)


def read_anew(binary: Path) -> None:
    """Linux caches a file that was just written in large pieces, and counts all of a piece as
    memory once any of it is run. An installed program is read from the disk."""
    with binary.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    binaries = Path(sys.argv[1]).resolve()
    reportq = binaries / "reportq/bootstrap"
    races = [
        jobs.csv,
        jobs.xlsx,
        jobs.pdf,
        jobs.untyped,
        jobs.jsonl,
        databases.postgres,
        tpch,
        growth,
        groups,
        docx,
        jobs.locale,
        databases.mysql,
        databases.athena,
        jobs.sort,
        rules,
    ]
    known: dict[str, Callable[[Bench], Lines]] = {job.__name__: job for job in races}
    known["sizes"] = lambda _: sizes(binaries)
    known["start"] = lambda _: cold_starts(binaries)
    known["serve"] = lambda _: served(reportq, [], ["--latency"], ["--after-cancels"])
    known["age"] = lambda _: served(reportq, ["--requests", "100000"])
    known["statements"] = lambda _: statements(reportq)
    if unknown := set(sys.argv[2:]) - set(known):
        sys.exit(f"no job {', '.join(unknown)}; choose from {', '.join(known)}")
    read_anew(reportq)
    scores = [score for name in sys.argv[2:] or known for score in run(name, known[name], reportq)]
    if scores:
        print(f"\n{table(scores)}")
    sys.exit(any(score.measured == FAILED for score in scores))


if __name__ == "__main__":
    main()
