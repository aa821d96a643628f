"""The jobs whose rows come from a database."""

import csv
import shlex
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, islice

import agree
import inputs
from harness.athena import Athena, Result
from harness.mysql import running_mysql
from harness.postgres import running_postgres
from harness.server import Json
from inputs import MILLION
from race import Bench, Contender, describe
from targets import Lines, at_least

TABLE = """
    create table t (l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int,
        l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2),
        l_tax numeric(15,2), l_returnflag text, l_linestatus text, l_shipdate date,
        l_commitdate date, l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text)
"""
ATHENA_TYPES = ["bigint"] * 4 + ["decimal"] * 4 + ["varchar"] * 2 + ["date"] * 3 + ["varchar"] * 3


def from_database(bench: Bench, definition: str, rows: int) -> Contender:
    """Its floor reads the same rows from a CSV file, and so leaves out the server's work."""
    return bench.reportq(f"rows-{rows}", definition, "csv", inputs.first(rows, "csv"))


def growth(bench: Bench, name: str, export: Callable[[int], tuple[Contender, Contender]]) -> str:
    (small, _), (large, client) = export(500_000), export(5 * MILLION)
    ratios = bench.cost(small, large)
    bench.time(client)
    agree.csv(large.output, client.output)
    figures = f"{ratios}, memory {large.memory.peaks / small.memory.peaks:.2f}x"
    return describe(f"Time at ten times 500,000 rows, {name} to CSV", figures, small, large)


def postgres(bench: Bench) -> Lines:
    def export(rows: int) -> tuple[Contender, Contender]:
        query, output = f"select * from t limit {rows}", bench.scratch / "psql.csv"
        definition = f"[tables.t]\npostgres.secret = 'db'\nquery = '{query}'"
        copy = ["psql", "-Xq", server.url, "-c", f"\\copy ({query}) to '{output}' csv header"]
        return from_database(bench, definition, rows), Contender("psql", copy, output)

    with running_postgres() as server:
        bench.env["REPORTQ_SECRET_DB"] = server.url
        # Otherwise a scan starts where the last one stopped, and a limit takes other rows.
        server.psql("alter system set synchronize_seqscans = off; select pg_reload_conf();")
        source = inputs.first(5 * MILLION, "csv")
        server.psql(f"{TABLE};\n\\copy t from '{source}' csv header\nvacuum analyze t;")
        job, contenders = "1M rows, PostgreSQL to CSV, against \\copy", export(MILLION)
        ratios = bench.versus(agree.csv, *contenders)
        yield describe(job, ratios, *contenders)
        yield at_least(job, ratios, must=0.95, aim=1.2)
        yield growth(bench, "PostgreSQL", export)


def mysql(bench: Bench) -> Lines:
    def export(rows: int) -> tuple[Contender, Contender]:
        query, output = f"select * from t limit {rows}", bench.scratch / "mysql.tsv"
        definition = f"[tables.t]\nmysql.secret = 'db'\nquery = '{query}'"
        client = shlex.join([*server.client, "--quick", "--execute", query])
        theirs = Contender("mysql", ["sh", "-c", f"exec {client} >'{output}' 2>/dev/null"], output)
        return from_database(bench, definition, rows), theirs

    with running_mysql("mysql", "--local-infile", "--innodb-buffer-pool-size=3G") as server:
        bench.env["REPORTQ_SECRET_DB"] = server.url
        layout = """fields terminated by ',' optionally enclosed by '"' ignore 1 lines"""
        source = inputs.first(5 * MILLION, "csv")
        server.sql(f"{TABLE}; load data local infile '{source}' into table t {layout}")
        contenders = export(MILLION)
        yield describe("1M rows, MySQL to CSV", bench.versus(agree.csv, *contenders), *contenders)
        yield growth(bench, "MySQL", export)


def athena(bench: Bench) -> Lines:
    """One run each, for memory. The time would be mostly the stand-in's."""
    source = inputs.first(5 * MILLION, "csv")

    def read() -> Iterator[list[str | None]]:
        with source.open(newline="") as file:
            yield from map(list, csv.reader(file))

    def engine(sql: str, database: str) -> Result:
        kinds = zip(next(read()), ATHENA_TYPES, strict=True)
        columns: list[Json] = [
            {"Name": name, "Type": kind, "Precision": 15, "Scale": 2} for name, kind in kinds
        ]
        twice = chain(islice(read(), 1, None), islice(read(), 1, None))
        return Result(columns, islice(twice, int(sql.split()[-1])))

    with closing(Athena(engine, bench.scratch)) as stand_in:
        bench.env |= stand_in.env
        for rows in (MILLION, 10 * MILLION):
            definition = (
                f"[tables.t]\nathena.database = 'tpch'\nquery = 'select * from t limit {rows}'"
            )
            ours = bench.reportq("athena", definition, "csv")
            bench.watch(ours)
            with ours.output.open("rb") as file:
                assert sum(1 for _ in file) == rows + 1
            yield f"{rows:,} rows, Athena's result to CSV: {ours}"
