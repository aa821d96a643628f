"""What an access rule costs, against the same filter written by hand."""

import time
from collections.abc import Callable
from dataclasses import replace

import duckdb

import agree
from harness.mysql import running_mysql
from harness.postgres import running_postgres
from inputs import MILLION
from race import Bench, describe
from targets import Lines, at_most

RULES = """
tenant = "tenant_id"
claims.tenant_id.type = "text"
tables.invoices.where = "tenant_id = $tenant_id"
tables.invoice_lines = { column = "invoice_id", in = "invoices.id" }
"""
BY_HAND = 'all_rows = true\nparams.tenant = { type = "text", default = "t42" }'
ROWS = {
    "invoices": f"""
        select n as id, 't' || hash(n) % 100 as tenant_id, 'INV-' || n as number,
            date '2026-01-01' + (n % 365)::int as day, (n % 99991 / 100)::decimal(12,2) as total
        from range({MILLION}) as numbers(n)""",
    "invoice_lines": f"""
        select n as id, (hash(-n) % {MILLION})::bigint as invoice_id, n % 9 + 1 as quantity
        from range({MILLION}) as numbers(n)""",
}
TABLES = """
    create table invoices (id bigint primary key, tenant_id varchar(20), number varchar(20),
        day date, total decimal(12,2));
    create table invoice_lines (id bigint primary key, invoice_id bigint, quantity int);
"""
INDEXES = """
    create index by_tenant on invoices (tenant_id);
    create index by_invoice on invoice_lines (invoice_id);
"""
# Each query has `{}` where its filter by hand goes.
QUERIES = {
    "`where`": ("select * from invoices {} order by id", "where tenant_id = $tenant"),
    "`in`": (
        "select * from invoice_lines {} order by id",
        "where invoice_id in (select id from invoices where tenant_id = $tenant)",
    ),
    "both, in a join": (
        "select l.id, number, quantity from invoice_lines l "
        "join invoices i on i.id = invoice_id {} order by l.id",
        "where tenant_id = $tenant",
    ),
}


def compare(
    bench: Bench, source: str, definition: str, rows_read: Callable[[], int] | None = None
) -> Lines:
    """`definition` has `QUERY` in it. `rows_read` counts all the rows that a server has read."""
    for name, (query, by_hand) in QUERIES.items():
        filtered = definition.replace("QUERY", query.format(by_hand))
        base = replace(bench.reportq("hand", f"{BY_HAND}\n{filtered}", "csv"), name="by hand")
        ruled = bench.reportq("rule", definition.replace("QUERY", query.format("")), "csv")
        ruled = replace(ruled, name="by rule", command=[*ruled.command, "--claim=tenant_id=t42"])

        if rows_read:
            before = rows_read()
            bench.watch(ruled)
            count = rows_read() - before
            assert 0 < count < MILLION / 10, f"{source} used no index for {name}: {count:,} rows"
            yield f"{source} reads {count:,} rows for {name}"
        job, ratios = f"A rule against a filter by hand, {source}, {name}", bench.cost(base, ruled)
        agree.csv(ruled.output, base.output)
        yield describe(job, ratios, base, ruled)
        yield at_most(job, ratios, must=1.1)


def on_files(bench: Bench, suffix: str) -> Lines:
    tables = "\n".join(f"tables.{table}.path = '{table}.{suffix}'" for table in ROWS)
    return compare(bench, f"{suffix} files", f"sql = 'QUERY'\n{tables}")


def on_postgres(bench: Bench) -> Lines:
    def rows_read() -> int:
        # A session hands its counts in as it ends.
        time.sleep(1)
        return int(server.psql("select sum(seq_tup_read + idx_tup_fetch) from pg_stat_user_tables"))

    with running_postgres() as server:
        bench.env["REPORTQ_SECRET_DB"] = server.url
        copies = [f"\\copy {table} from '{bench.scratch / table}.csv' csv header" for table in ROWS]
        server.psql("\n".join([TABLES, *copies, INDEXES, "vacuum analyze;"]))
        # The default suits a spinning disk, on which even the filter by hand reads every line.
        server.psql("alter system set random_page_cost = 1.1; select pg_reload_conf();")
        definition = "tables.t = { postgres.secret = 'db', query = 'QUERY' }"
        yield from compare(bench, "PostgreSQL", definition, rows_read)


def on_mysql(bench: Bench) -> Lines:
    def rows_read() -> int:
        return int(server.sql("show global status like 'Innodb_rows_read'").split()[-1])

    with running_mysql("mysql", "--local-infile", "--innodb-buffer-pool-size=1G") as server:
        bench.env["REPORTQ_SECRET_DB"] = server.url
        loads = [
            f"load data local infile '{bench.scratch / table}.csv' into table {table} "
            "fields terminated by ',' ignore 1 lines;"
            for table in ROWS
        ]
        server.sql("\n".join([TABLES, *loads, INDEXES, f"analyze table {', '.join(ROWS)};"]))
        definition = "tables.t = { mysql.secret = 'db', query = 'QUERY' }"
        yield from compare(bench, "MySQL", definition, rows_read)


def rules(bench: Bench) -> Lines:
    # A run takes only tens of milliseconds, so a steady median needs more rounds.
    bench.rounds = 21
    (bench.scratch / "access.toml").write_text(RULES)
    for table, rows in ROWS.items():
        for suffix in ("csv", "parquet"):
            duckdb.sql(f"copy ({rows}) to '{bench.scratch / table}.{suffix}'")
    yield from on_files(bench, "parquet")
    yield from on_files(bench, "csv")
    yield from on_postgres(bench)
    yield from on_mysql(bench)
