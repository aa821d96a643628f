"""`compare.py BINARIES [JOB]...`, which `tests/bench/run` calls."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import databases
import jobs
from cold_start import cold_starts
from harness import tool


def sizes(binaries: Path) -> Iterator[str]:
    for binary in sorted(binaries.glob("reportq*/bootstrap")):
        yield f"{binary.parent.name}: {binary.stat().st_size / 1e6:.1f} MB"


def served(reportq: Path, *runs: list[str]) -> Iterator[str]:
    for options in runs:
        command = [sys.executable, str(jobs.HERE / "load.py"), str(reportq), *options]
        yield subprocess.check_output(command, text=True).strip()


def statements(reportq: Path) -> Iterator[str]:
    # The mail server is among the tests' packages.
    command = [tool("tests") / "bin/python", jobs.HERE / "statements.py", reportq]
    yield subprocess.check_output(command, text=True).strip()


def main() -> None:
    binaries = Path(sys.argv[1]).resolve()
    reportq = binaries / "reportq/bootstrap"
    races = [
        jobs.csv,
        jobs.locale,
        jobs.xlsx,
        jobs.pdf,
        jobs.q1,
        jobs.untyped,
        databases.postgres,
        databases.mysql,
        databases.athena,
        jobs.growth,
        jobs.sort,
    ]
    known: dict[str, Callable[[jobs.Bench], Iterator[str]]] = {job.__name__: job for job in races}
    known["sizes"] = lambda _: sizes(binaries)
    known["start"] = lambda _: cold_starts(binaries)
    known["serve"] = lambda _: served(reportq, [], ["--latency"], ["--after-cancels"])
    known["age"] = lambda _: served(reportq, ["--requests", "100000"])
    known["statements"] = lambda _: statements(reportq)
    if unknown := set(sys.argv[2:]) - set(known):
        sys.exit(f"no job {', '.join(unknown)}; choose from {', '.join(known)}")
    for name in sys.argv[2:] or known:
        with tempfile.TemporaryDirectory(prefix="reportq-bench-") as scratch:
            for line in known[name](jobs.Bench(reportq, Path(scratch))):
                print(line, flush=True)


if __name__ == "__main__":
    main()
