"""The connection: read-only, of one moment, cancelled with its report, and verified."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Reportq, eventually, free_port
from harness.certificates import issue
from harness.engines import engines
from harness.mysql import MySql, running_mysql
from sources.tables import define_mysql, rows

SLEEPING = "select id from information_schema.processlist where state = 'User sleep'"


@contextmanager
def sleeping_run(legacy: Reportq, mysql: MySql) -> Iterator[subprocess.Popen[bytes]]:
    """A run of `db`, from when its query sleeps on the server."""
    command = [str(legacy.binary), "run", "db", *legacy.local, "-o", str(legacy.folder / "db.csv")]
    with subprocess.Popen(command, env=legacy.env) as process:
        try:
            eventually(lambda: mysql.sql(SLEEPING), "the query to start")
            yield process
        finally:
            process.kill()


def test_the_session_cannot_write(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql(
        """
        create table kept select 1 as id;
        delimiter //
        create function tidy() returns int deterministic begin delete from kept; return 1; end //
        """
    )
    define_mysql(legacy, "select tidy()")
    assert "READ ONLY" in legacy.refusal("db")
    define_mysql(legacy, f"select 1 into outfile '{mysql.folder}/made'")
    legacy.refusal("db")

    assert mysql.sql("select count(*) from kept") == "1\n"
    assert not (mysql.folder / "made").exists()


def test_tables_of_one_database_show_one_moment(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql("create table ledger select 1 as amount")
    table = 'mysql.secret = "shop-db", query = "select sum(amount) as total, sleep(1) from ledger"'
    legacy.define(
        "db",
        f'sql = "select a.total, b.total from a, b"\n'
        f"tables.a = {{ {table} }}\ntables.b = {{ {table} }}",
    )

    with sleeping_run(legacy, mysql) as process:
        mysql.sql("insert into ledger values (1)")
        assert process.wait(60) == 0

    assert rows(legacy.folder / "db.csv") == [["1", "1"]]


def test_cancelling_the_report_kills_the_query(legacy: Reportq, mysql: MySql) -> None:
    define_mysql(legacy, "select sleep(60)")

    with sleeping_run(legacy, mysql) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) != 0

    # The server would notice a closed socket by itself, but only after five seconds.
    eventually(lambda: not mysql.sql(SLEEPING), "the query to stop", timeout=2)


def test_a_connection_lost_mid_result_is_tried_again(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql("create table nap select 60 as seconds")
    query = "select n, repeat('x', 200), if(n = 90000, sleep(seconds), 0) from numbers, nap"
    define_mysql(legacy, query, "sql = 'select count(*) from t'")

    with sleeping_run(legacy, mysql) as process:
        mysql.sql(f"update nap set seconds = 0; kill {mysql.sql(SLEEPING)}")
        assert process.wait(60) == 0

    assert rows(legacy.folder / "db.csv") == [["100000"]]


def test_a_reader_that_stalls_is_not_dropped(legacy: Reportq, mysql: MySql) -> None:
    query = "select n, repeat('x', 900), if(n = 9, sleep(1), 0) from numbers"
    define_mysql(legacy, query, "sql = 'select count(*) from t'")
    legacy.env["REPORTQ_MAX_ATTEMPTS"] = "1"

    with sleeping_run(legacy, mysql) as process:
        (engine,) = engines(process.pid)
        os.kill(engine, signal.SIGSTOP)
        # Longer than the server's own `net_write_timeout`.
        time.sleep(4)
        os.kill(engine, signal.SIGCONT)
        assert process.wait(60) == 0

    assert rows(legacy.folder / "db.csv") == [["100000"]]


def test_errors_are_sorted_and_never_show_the_password(legacy: Reportq, mysql: MySql) -> None:
    define_mysql(legacy, "select 1")
    codes = {
        mysql.url.replace("@", "x@"): "source_refused",
        mysql.url.replace("/shop", "/mysql"): "source_refused",
        mysql.url.replace(f":{mysql.port}", f":{free_port()}"): "source_unavailable",
        f"{mysql.url}?allowLoadLocalInfile=true": "source_refused",
    }
    for url, code in codes.items():
        message = legacy.refusal(
            "db", env={"REPORTQ_SECRET_SHOP_DB": url, "REPORTQ_MAX_ATTEMPTS": "2"}
        )
        assert f"({code})" in message
        assert mysql.password not in message

    rds = {
        "username": mysql.user,
        "password": mysql.password,
        "host": "127.0.0.1",
        "port": mysql.port,
    }
    for secret in (
        json.dumps(rds),
        mysql.url.replace("mysql:", "mysql+pymysql:") + "?charset=utf8mb4",
    ):
        assert rows(legacy.run("db", env={"REPORTQ_SECRET_SHOP_DB": secret})) == [["1"]]


def test_tls_is_verified(reportq: Reportq, flavor: str, tmp_path: Path) -> None:
    issued = issue("localhost")
    (tmp_path / "server.crt").write_bytes(issued.certificate)
    (tmp_path / "server.key").write_bytes(issued.key)
    reportq.write("certs/ours.pem", issued.authority)
    reportq.write("certs/other.pem", issue("localhost").authority)
    define_mysql(reportq, "select 1")
    files = [f"--ssl-cert={tmp_path}/server.crt", f"--ssl-key={tmp_path}/server.key"]

    with running_mysql(flavor, *files, "--require-secure-transport=ON") as server:

        def secret(host: str, options: str) -> dict[str, str]:
            return {"REPORTQ_SECRET_SHOP_DB": f"{server.url.replace('127.0.0.1', host)}?{options}"}

        for host, options in [
            ("localhost", "sslrootcert=certs/ours.pem"),
            ("127.0.0.1", "ssl-mode=VERIFY_CA&ssl-ca=certs/ours.pem"),
            ("127.0.0.1", "sslmode=require"),
            ("127.0.0.1", ""),
        ]:
            assert rows(reportq.run("db", env=secret(host, options))) == [["1"]]
        for host, options in [
            ("127.0.0.1", "sslrootcert=certs/ours.pem"),
            ("localhost", "sslrootcert=certs/other.pem"),
            ("localhost", "sslmode=verify-ca&sslrootcert=certs/other.pem"),
            ("localhost", "sslmode=verify-full"),
        ]:
            assert "is not trusted" in reportq.refusal("db", env=secret(host, options))
        assert "(source_refused)" in reportq.refusal(
            "db", env=secret("localhost", "sslmode=disable")
        )
