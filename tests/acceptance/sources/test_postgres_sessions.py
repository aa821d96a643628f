"""The connection: read-only, cancelled with its report, tried again when lost, and private."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from harness import Postgres, Reportq, eventually, free_port
from sources.tables import define_query, rows

ACTIVE = "from pg_stat_activity where application_name = 'reportq' and wait_event = 'PgSleep'"


@contextmanager
def sleeping_run(shop: Reportq, postgres: Postgres) -> Iterator[subprocess.Popen[bytes]]:
    """A run of `db`, from when its query sleeps on the server."""
    command = [str(shop.binary), "run", "db", *shop.local, "-o", str(shop.folder / "db.csv")]
    with subprocess.Popen(command, env=shop.env) as process:
        try:
            eventually(lambda: postgres.psql(f"select pid {ACTIVE}"), "the query to start")
            yield process
        finally:
            process.kill()


def test_the_transaction_is_read_only_and_bounded(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql("create table kept as select 1 as id")
    define_query(shop, "with gone as (delete from kept returning id) select * from gone")
    assert "read-only" in shop.refusal("db")
    define_query(shop, "commit; delete from kept returning id")
    assert "multiple commands" in shop.refusal("db")
    postgres.psql(
        "create function tidy() returns int as 'delete from kept returning id' language sql"
    )
    define_query(shop, "select tidy()")
    assert "read-only transaction" in shop.refusal("db")
    assert postgres.psql("select count(*) from kept") == "1\n"

    define_query(shop, "select current_setting('statement_timeout') <> '0' as bounded")
    assert rows(shop.run("db")) == [["true"]]


def test_cancelling_the_report_cancels_the_query(shop: Reportq, postgres: Postgres) -> None:
    define_query(shop, "select pg_sleep(60)::text")

    with sleeping_run(shop, postgres) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) != 0

    eventually(lambda: not postgres.psql(f"select pid {ACTIVE}"), "the query to stop", timeout=5)


def test_a_limit_stops_the_query_early(shop: Reportq, postgres: Postgres) -> None:
    query = """
    select n, repeat('x', 1000) as pad, case when n = 30000 then pg_sleep(60)::text end as nap
    from generate_series(1, 30000) as n
    """
    define_query(shop, query, "sql = 'select n from t limit 2'")

    assert rows(shop.run("db")) == [["1"], ["2"]]

    connected = "select pid from pg_stat_activity where application_name = 'reportq'"
    eventually(lambda: not postgres.psql(connected), "the connection to close", timeout=5)


def test_a_connection_lost_mid_result_is_tried_again(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql("create table nap as select 60 as seconds")
    query = """
    select n, repeat('x', 1000) as pad,
      case when n = 15000 then pg_sleep((select seconds from nap))::text end as nap
    from generate_series(1, 20000) as n
    """
    define_query(shop, query, "sql = 'select n from t'")

    with sleeping_run(shop, postgres) as process:
        postgres.psql(f"update nap set seconds = 0; select pg_terminate_backend(pid) {ACTIVE}")
        assert process.wait(60) == 0

    assert rows(shop.folder / "db.csv") == [[str(n)] for n in range(1, 20001)]


def test_a_wrong_query_fails_at_once(shop: Reportq) -> None:
    define_query(shop, "select 1 / (n - 3) from generate_series(1, 5) as n")

    assert "division by zero" in shop.refusal("db", env={"REPORTQ_RETRY_BASE": "1h"})


def test_the_password_appears_nowhere(shop: Reportq, postgres: Postgres) -> None:
    define_query(shop, "select 1 as one")
    urls = {
        postgres.url.replace(postgres.password, postgres.password + "x"): "authentication failed",
        postgres.url.replace(f":{postgres.port}", f":{free_port()}"): "connection",
        postgres.url.replace(postgres.password, f"a@{postgres.password}"): "percent-encode",
        f"{postgres.url}?{postgres.password}=1": "unknown option",
        postgres.password: "is not a URL",
    }
    for url, cause in urls.items():
        env = {"REPORTQ_SECRET_SHOP_DB": url, "REPORTQ_MAX_ATTEMPTS": "2", "RUST_LOG": "debug"}
        message = shop.refusal("db", env=env)
        checked = shop("check", "--offline", "--catalog", shop.catalog, env=env)
        assert cause in message
        assert postgres.password not in message + checked.stdout + checked.stderr

    stored = b"".join(file.read_bytes() for file in shop.state.rglob("*") if file.is_file())
    assert postgres.password.encode() not in stored


def test_tables_of_one_database_show_one_moment(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql("create table ledger as select 1 as amount")
    table = (
        'postgres.secret = "shop-db", query = "select sum(amount), pg_sleep(1)::text from ledger"'
    )
    shop.define(
        "db",
        f'sql = "select a.sum, b.sum from a, b"\n'
        f"tables.a = {{ {table} }}\ntables.b = {{ {table} }}",
    )

    with sleeping_run(shop, postgres) as process:
        postgres.psql("insert into ledger values (1)")
        assert postgres.psql(f"select count(*) {ACTIVE}") == "1\n"
        assert process.wait(60) == 0

    assert rows(shop.folder / "db.csv") == [["1", "1"]]


def test_the_largest_table_is_the_one_that_streams(shop: Reportq) -> None:
    endless = "select generate_series(1, 2000000000) as n"
    shop.define(
        "db",
        f"""
        sql = "select n from large cross join small limit 1"
        tables.large = {{ postgres.secret = "shop-db", query = "{endless}" }}
        tables.small = {{ postgres.secret = "shop-db", query = "select 1 as one" }}
        """,
    )

    assert rows(
        shop.run("db", env={"REPORTQ_MAX_RUN_TIME": "20s", "REPORTQ_MAX_ATTEMPTS": "1"})
    ) == [["1"]]
