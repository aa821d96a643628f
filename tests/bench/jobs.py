"""The jobs that reportq and its peers are given."""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import agree
import inputs
from harness.processes import environment

HERE = Path(__file__).parent
RUNS = 5
MILLION = 1_000_000
Q1 = """
    select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty,
        sum(l_extendedprice) as sum_base_price,
        sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
        sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
        avg(l_quantity) as avg_qty, avg(l_extendedprice) as avg_price,
        avg(l_discount) as avg_disc, count(*) as count_order
    from {} where l_shipdate <= date '1998-09-02' group by 1, 2 order by 1, 2
"""
FILTER = "select * from {} where l_shipdate >= date '1995-01-01' and l_quantity < 40"


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    output: Path
    seconds: float = 0
    megabytes: float = 0

    def __str__(self) -> str:
        size = self.output.stat().st_size / 1e6
        return f"{self.name} {self.seconds:.2f} s, {self.megabytes:.0f} MB, file {size:.1f} MB"


class Bench:
    def __init__(self, reportq: Path, scratch: Path) -> None:
        self.binary, self.scratch, self.env = reportq, scratch, environment()
        (scratch / "reports").mkdir()

    def reportq(self, name: str, definition: str, suffix: str) -> Contender:
        (self.scratch / f"reports/{name}.toml").write_text(definition)
        output = self.scratch / f"{name}.{suffix}"
        command = [self.binary, "run", name, "--catalog", self.scratch, "-o", output]
        return Contender("reportq", [*map(str, command)], output)

    def query(self, sql: str, source: Path, suffix: str = "csv") -> Contender:
        definition = f"sql = '''{sql.format('t')} '''\ntables.t.path = '{source}'"
        return self.reportq(source.stem, definition, suffix)

    def export(self, source: Path, suffix: str) -> Contender:
        return self.query("select * from {}", source, suffix)

    def peer(self, script: str, argument: str | Path) -> Contender:
        name, suffix = script.split("_")
        output = self.scratch / f"{name}.{suffix}"
        return Contender(
            name, [sys.executable, HERE / "peers.py", script, output, argument], output
        )

    def race(self, *contenders: Contender) -> None:
        """Takes the median of five runs each, in turn, so that a busy moment falls on all alike."""
        rounds = [[self.measure(each) for each in contenders] for _ in range(RUNS)]
        for each, runs in zip(contenders, zip(*rounds, strict=True), strict=True):
            each.seconds, each.megabytes = map(statistics.median, zip(*runs, strict=True))

    def measure(self, contender: Contender) -> list[float]:
        contender.output.unlink(missing_ok=True)
        shutil.rmtree(self.scratch / ".reportq/files/reports", ignore_errors=True)
        # The run before must not still be writing to disk.
        subprocess.run(["sync"], check=True)
        command = [sys.executable, "-S", HERE / "measure.py", *contender.command]
        return [*map(float, subprocess.check_output(command, env=self.env).split())]

    def versus(
        self, check: Callable[[Path, Path], None], ours: Contender, *peers: Contender
    ) -> str:
        self.race(ours, *peers)
        for peer in peers:
            check(ours.output, peer.output)
        ratio = min(peer.seconds for peer in peers) / ours.seconds
        return f"{ratio:.2f}x  " + "; ".join(map(str, [ours, *peers]))

    def growth(self, small: Contender, large: Contender) -> str:
        self.race(small, large)
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        return f"time {time:.1f}x, memory {memory:.2f}x  {small}; {large}"


def csv(bench: Bench) -> Iterator[str]:
    source = inputs.first(MILLION)
    peers = bench.peer("duckdb_csv", f"from '{source}'"), bench.peer("polars_csv", source)
    yield "1M rows, Parquet to CSV: " + bench.versus(agree.csv, bench.export(source, "csv"), *peers)


def locale(bench: Bench) -> Iterator[str]:
    source = inputs.first(MILLION)
    plain = bench.export(source, "csv")
    output = bench.scratch / "german.csv"
    german = Contender("de-DE", [*plain.command[:-1], output, "--locale", "de-DE"], output)
    bench.race(plain, german)
    ratio = german.seconds / plain.seconds
    yield f"1M rows to CSV with a locale: {ratio:.2f}x the time  {plain}; {german}"


def xlsx(bench: Bench) -> Iterator[str]:
    source = inputs.first(MILLION)
    contenders = bench.export(source, "xlsx"), bench.peer("jetxl_xlsx", source)
    yield "1M rows, Parquet to XLSX: " + bench.versus(agree.xlsx, *contenders)


def pdf(bench: Bench) -> Iterator[str]:
    source = inputs.first(50_000, columns=inputs.SIX_COLUMNS)
    contenders = bench.export(source, "pdf"), bench.peer("reportlab_pdf", source)
    yield "50,000 rows to a PDF table: " + bench.versus(agree.pdf, *contenders)


def q1(bench: Bench) -> Iterator[str]:
    source = inputs.lineitem()
    contenders = bench.query(Q1, source), bench.peer("duckdb_csv", Q1.format(f"'{source}'"))
    yield "TPC-H Q1 to CSV: " + bench.versus(agree.csv_numbers, *contenders)


def untyped(bench: Bench) -> Iterator[str]:
    source = inputs.first(MILLION, "csv")
    contenders = bench.query(FILTER, source), bench.peer("duckdb_csv", FILTER.format(f"'{source}'"))
    yield "1M rows, CSV to CSV with a filter: " + bench.versus(agree.csv_numbers, *contenders)


def growth(bench: Bench) -> Iterator[str]:
    for suffix in ("csv", "xlsx"):
        small, large = (bench.export(inputs.first(n), suffix) for n in (500_000, 5 * MILLION))
        yield f"500,000 to 5M rows, Parquet to {suffix.upper()}: " + bench.growth(small, large)


def sort(bench: Bench) -> Iterator[str]:
    """One run, over four links to one file of 5M rows."""
    folder = bench.scratch / "lineitem"
    folder.mkdir()
    for copy in range(4):
        (folder / f"{copy}.parquet").symlink_to(inputs.first(5 * MILLION))
    bench.env["REPORTQ_MEMORY_BUDGET"] = "200MB"
    ours = bench.query("select * from {} order by l_comment", folder)
    ours.seconds, ours.megabytes = bench.measure(ours)
    agree.sorted_csv(ours.output, "l_comment", 20 * MILLION)
    yield f"20M rows sorted by text in a budget of 200 MB: {ours}"
