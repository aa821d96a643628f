"""The jobs that turn one file into another."""

from dataclasses import replace

import agree
import inputs
from inputs import MILLION
from race import Bench, Contender, describe
from targets import Lines, Score, at_least, verdict

FILTER = "select * from {} where l_shipdate >= date '1995-01-01' and l_quantity < 40"
PDF_MEGABYTES = 128
FLAT = 1.1
"""The most that memory may grow with ten times the rows, and still be called flat."""


def csv(bench: Bench) -> Lines:
    job, source = "1M rows to CSV, against the faster of DuckDB and Polars", inputs.first(MILLION)
    peers = bench.peer("duckdb_csv", f"from '{source}'"), bench.peer("polars_csv", source)
    ours = bench.export(source, "csv")
    ratios = bench.versus(agree.csv, ours, *peers)
    yield describe(job, ratios, ours, *peers)
    yield at_least(job, ratios, must=1.5, aim=2)


def locale(bench: Bench) -> Lines:
    plain = bench.export(inputs.first(MILLION), "csv")
    output = bench.scratch / "german.csv"
    command = [*plain.command[:-1], output, "--locale", "de-DE"]
    german = Contender("de-DE", command, output, plain.sources)
    yield describe("Time of 1M rows to CSV with a locale", bench.cost(plain, german), plain, german)


def xlsx(bench: Bench) -> Lines:
    job, source = "1M rows to XLSX, against jetxl, in a file no larger", inputs.first(MILLION)
    ours, theirs = bench.export(source, "xlsx"), bench.peer("jetxl_xlsx", source)
    ratios = bench.versus(agree.xlsx, ours, theirs)
    yield describe(job, ratios, ours, theirs)
    score = at_least(job, ratios, must=4, aim=6)
    yield score if ours.size <= theirs.size else replace(score, met="no: the file is larger")


def pdf(bench: Bench) -> Lines:
    job, source = "50,000 rows to PDF, against ReportLab", inputs.narrow(50_000)
    ours, theirs = bench.export(source, "pdf"), bench.peer("reportlab_pdf", source)
    ratios = bench.versus(agree.pdf, ours, theirs)
    yield describe(job, ratios, ours, theirs)
    yield at_least(job, ratios, must=25, aim=40)
    yield from pdf_memory(bench)


def pdf_memory(bench: Bench) -> Lines:
    """The highest of three runs, judged by the sum of peaks, which errs high."""
    job = "PDF's memory, at 50,000 and at 500,000 rows"
    small, large = (bench.export(inputs.narrow(rows), "pdf") for rows in (50_000, 500_000))
    for each in (small, large) * 3:
        bench.watch(each)
    less, more = small.memory.peaks, large.memory.peaks
    yield describe(job, f"{more / less:.2f}x", small, large)
    met = verdict(max(less, more) <= PDF_MEGABYTES, more <= less * FLAT)
    measured = f"{small.memory}; {large.memory}"
    yield Score(job, measured, f"≤ {PDF_MEGABYTES} MB", f"Flat: {FLAT}x", met)


def untyped(bench: Bench) -> Lines:
    job, source = "Untyped CSV to CSV, against DuckDB", inputs.first(MILLION, "csv")
    ours = bench.query(FILTER, source)
    theirs = bench.peer("duckdb_csv", FILTER.format(f"'{source}'"))
    ratios = bench.versus(agree.csv_numbers, ours, theirs)
    yield describe(job, ratios, ours, theirs)
    yield at_least(job, ratios, must=1.3, aim=2)


def jsonl(bench: Bench) -> Lines:
    job, source = "1M rows to JSON Lines, against DuckDB", inputs.first(MILLION)
    ours, theirs = bench.export(source, "jsonl"), bench.peer("duckdb_jsonl", source)
    ratios = bench.versus(agree.jsonl, ours, theirs)
    yield describe(job, ratios, ours, theirs)
    yield at_least(job, ratios, must=1, aim=1.5)


def sort(bench: Bench) -> Lines:
    bench.env["REPORTQ_MEMORY_BUDGET"] = "200MB"
    source = inputs.repeated(20 * MILLION, bench.scratch)
    ours = bench.query("select * from {} order by l_comment", source)
    bench.watch(ours)
    bench.time(ours)
    agree.sorted_csv(ours.output, "l_comment", 20 * MILLION)
    yield f"20M rows sorted by text in a budget of 200 MB: {ours}"
