"""A report that is cancelled, crashes or grows too large ends alone, and leaves nothing."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Postgres, Reportq, Serve, Server, eventually
from harness.engines import ENDLESS_JOIN, HUGE_LIST, await_end, busy_engines, engines

SMALL_BUDGET = {"REPORTQ_MEMORY_BUDGET": "100MB"}
ENDLESS_SORT = "select value, repeat('x', 500) || value as pad from range(900000000) order by pad"
ENDLESS_TEMPLATE = "#for a in range(9000) { for b in range(9000) { for c in range(9000) { } } }"
SLEEPING = (
    "select pid from pg_stat_activity where application_name = 'reportq' and state = 'active'"
)


@pytest.fixture(autouse=True)
def scratch(reportq: Reportq) -> Path:
    folder = reportq.folder / "tmp"
    folder.mkdir()
    reportq.env["TMPDIR"] = str(folder)
    reportq.define("small", 'sql = "select $n as n"\nparams.n.type = "integer"')
    reportq.define("join", f'sql = "{ENDLESS_JOIN}"')
    return folder


def assert_still_serves(server: Server, n: int = 7) -> None:
    content = server.download(server.request("small", params={"n": n}))
    assert content.decode("utf-8-sig").split() == ["n", str(n)]


def cancel(server: Server, hashcode: str) -> None:
    assert server.json("POST", f"/reports/{hashcode}/cancel")["status"] == "cancelled"


def test_cancelled_joins_give_the_cpu_back(serve: Serve, scratch: Path) -> None:
    server = serve(env={"REPORTQ_WORKERS": "2"})
    running = [server.request("join", user=user) for user in "ab"]
    busy = busy_engines(server.process.pid, 2)
    for hashcode in running:
        cancel(server, hashcode)
    await_end(busy)
    assert_still_serves(server)
    eventually(lambda: not any(scratch.iterdir()), "the scratch folders to go")


def test_a_template_that_lays_out_nothing_ends_at_the_time_limit(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.write("templates/loop.typ", ENDLESS_TEMPLATE)
    reportq.define("loop", 'sql = "select 1 as n"\ntemplate = "templates/loop.typ"')
    limits = {"REPORTQ_MAX_RUN_TIME": "4s", "REPORTQ_MAX_ATTEMPTS": "1"}
    server = serve(env=limits)
    hashcode = server.request("loop", format="pdf")
    busy = busy_engines(server.process.pid)
    assert server.wait(hashcode)["error"]["code"] == "timeout"
    await_end(busy)

    checked = reportq("check", "--catalog", reportq.catalog, env=limits, check=False)
    assert "reports/loop.toml:1: the check was stopped" in checked.stderr
    assert "small: ok" in checked.stdout


def test_a_crash_fails_that_report_alone_and_for_good(serve: Serve) -> None:
    server = serve()
    doomed = server.request("join", user="a")
    [victim] = busy_engines(server.process.pid)
    bystander = server.request("join", user="b")
    busy_engines(server.process.pid, 2)

    os.kill(victim, signal.SIGABRT)

    report = server.wait(doomed)
    assert (report["error"]["code"], report["attempts"]) == ("internal", 1)
    assert "SIGABRT" in server.log.read_text()
    other = server.get(bystander)
    assert (other["status"], other["attempts"]) == ("running", 1)
    assert_still_serves(server)


def test_a_small_engine_that_is_killed_from_outside_is_tried_again(serve: Serve) -> None:
    server = serve(env={"REPORTQ_RETRY_BASE": "50ms"})
    hashcode = server.request("join")
    os.kill(busy_engines(server.process.pid)[0], signal.SIGKILL)
    eventually(lambda: server.get(hashcode)["attempts"] == 2, "a second attempt")


@pytest.mark.parametrize(
    "sql",
    [
        HUGE_LIST,
        "select *, sum(value) over () from (select value, repeat('x', 9000) || value from range(400000))",  # noqa: E501
    ],
)
def test_memory_that_the_budget_does_not_count_fails_once(
    reportq: Reportq, serve: Serve, sql: str
) -> None:
    reportq.define("greedy", f'sql = "{sql}"')
    server = serve(env=SMALL_BUDGET)
    report = server.wait(server.request("greedy"))
    assert (report["error"]["code"], report["attempts"]) == ("out_of_memory", 1)
    assert "REPORTQ_MEMORY_BUDGET" in report["error"]["detail"]
    assert_still_serves(server)


def test_a_healthy_engine_is_used_again_and_has_no_secret_in_sight(serve: Serve) -> None:
    server = serve(env={"REPORTQ_SECRET_DB": "hunter2", "AWS_SECRET_ACCESS_KEY": "hunter2"})
    used = set()
    for n in range(10):
        assert_still_serves(server, n)
        used |= set(engines(server.process.pid))
    # On a busy machine, one may be slow to fall idle and so be replaced.
    assert 1 <= len(used) <= 3
    for pid in engines(server.process.pid):
        for part in ("environ", "cmdline"):
            assert b"hunter2" not in Path(f"/proc/{pid}/{part}").read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_nothing_of_a_spill_stays_past_the_next_start(
    reportq: Reportq, scratch: Path, stop: signal.Signals
) -> None:
    reportq.define("sort", f'sql = "{ENDLESS_SORT}"')
    command = [str(reportq.binary), "run", "sort", *reportq.local]
    with subprocess.Popen(command, env=reportq.env | SMALL_BUDGET, cwd=reportq.folder) as process:
        try:
            eventually(lambda: any(path.is_file() for path in scratch.rglob("*")), "a spill")
            children = engines(process.pid)
            process.send_signal(stop)
            assert process.wait(30) == (-stop if stop == signal.SIGKILL else 130)
        finally:
            process.kill()
    assert children
    await_end(children)
    if stop == signal.SIGKILL:
        reportq("list", *reportq.local)
    assert [*scratch.iterdir(), *reportq.state.rglob("*.part")] == []


def test_a_killed_servers_partial_file_goes_at_the_next_start(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.define("long", 'sql = "select * from range(90000000000)"')
    server = serve()
    server.request("long")
    [draft] = eventually(lambda: list(reportq.state.rglob("*.part")), "a partial file")
    reportq("list", *reportq.local)
    assert draft.exists(), "its writer is alive"
    server.kill()
    reportq("list", *reportq.local)
    assert not draft.exists()


@pytest.mark.parametrize("how", ["cancel", "kill"])
def test_a_database_query_is_cancelled_though_every_thread_is_busy(
    reportq: Reportq, serve: Serve, postgres: Postgres, how: str
) -> None:
    query = """
    select n, repeat('x', 1000) as pad, case when n = 12000 then pg_sleep(90)::text end as nap
    from generate_series(1, 12000) as n
    """
    # Under a sum their order does not matter, so the two arms run at once.
    sql = f"select sum(n) from (select count(*) as n from t union all {ENDLESS_JOIN}) as arms"
    table = f"[tables.t]\npostgres.secret = 'db'\nquery = '''{query}'''"
    reportq.define("db", f'sql = "{sql}"\n{table}')
    server = serve(env={"REPORTQ_SECRET_DB": postgres.url, "REPORTQ_WORKERS": "2"})
    hashcode = server.request("db")
    busy = busy_engines(server.process.pid)
    # If each waited some seconds for the other report's connection, its query would end first.
    for n in range(35):
        assert_still_serves(server, n)
    assert postgres.psql(SLEEPING)

    if how == "cancel":
        cancel(server, hashcode)
    else:
        server.kill()

    await_end(busy)
    eventually(lambda: not postgres.psql(SLEEPING), "the query to stop", timeout=10)
