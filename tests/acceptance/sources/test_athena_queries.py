"""A query's life: it outlives an attempt, is paid for once, and ends with its report."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from harness import Api, Reportq, Serve, eventually
from harness.athena import SCANNED_BYTES, Athena, QueryError, Result
from sources.tables import rows

DEFINITION = (
    'tables.t = { athena = { database = "lake", workgroup = "reports" }, query = "select 7 as n" }'
)
BRIEF = {"REPORTQ_ATHENA_WAIT": "200ms", "REPORTQ_MAX_ATTEMPTS": "1"}


class Scripted:
    """An engine that first fails in the given ways."""

    def __init__(self) -> None:
        self.errors: list[QueryError] = []

    def __call__(self, sql: str, database: str) -> Result:
        if self.errors:
            raise self.errors.pop(0)
        return Result([{"Name": "n", "Type": "integer"}], [["7"]])


@pytest.fixture
def script() -> Scripted:
    return Scripted()


@pytest.fixture
def athena(reportq: Reportq, script: Scripted, tmp_path: Path) -> Iterator[Athena]:
    reportq.define("db", DEFINITION)
    with closing(Athena(script, tmp_path)) as running:
        reportq.env |= running.env | {"REPORTQ_RETRY_BASE": "50ms", "REPORTQ_SWEEP_EVERY": "100ms"}
        yield running


def started(api: Api, athena: Athena) -> str:
    """A report whose query stays running."""
    athena.may_finish.clear()
    hashcode = api.request("db")
    eventually(lambda: athena.executions, "the query to start")
    return hashcode


def looked_at(athena: Athena, times: int) -> None:
    count = athena.calls.count("GetQueryExecution") + times
    eventually(lambda: athena.calls.count("GetQueryExecution") >= count, "more looks at the query")


def test_waiting_holds_no_worker_and_uses_no_attempt(
    reportq: Reportq, athena: Athena, serve: Serve
) -> None:
    reportq.define("quick", 'sql = "select 1"')
    server = serve(env=BRIEF | {"REPORTQ_WORKERS": "1"})
    hashcode = started(server, athena)

    server.download(server.request("quick"))
    looked_at(athena, 8)
    waiting = server.get(hashcode)
    athena.may_finish.set()
    report = server.wait(hashcode)

    assert (waiting["status"], waiting["progress"]["scanned_bytes"]) == ("running", SCANNED_BYTES)
    assert (report["status"], report["attempts"], report["started_at"]) == (
        "succeeded",
        1,
        waiting["started_at"],
    )
    assert report["progress"] | {"bytes": 0} == {
        "rows": 1,
        "bytes": 0,
        "scanned_bytes": SCANNED_BYTES,
    }
    assert athena.calls.count("StartQueryExecution") == 1
    assert "StopQueryExecution" not in athena.calls


@pytest.mark.parametrize("knows_the_id", [True, False])
def test_a_killed_worker_does_not_pay_for_a_second_scan(
    athena: Athena, serve: Serve, knows_the_id: bool
) -> None:
    server = serve(env={"REPORTQ_LEASE": "1s"})
    if not knows_the_id:
        athena.may_answer_start.clear()
    hashcode = started(server, athena)
    if knows_the_id:
        eventually(lambda: server.get(hashcode)["progress"].get("scanned_bytes"), "a heartbeat")

    server.restart()
    athena.may_answer_start.set()
    athena.may_finish.set()

    assert server.download(hashcode).decode("utf-8-sig").split() == ["n", "7"]
    assert len(athena.executions) == 1


@pytest.mark.parametrize("moment", ["starting", "watched", "waiting"])
@pytest.mark.parametrize(("method", "path"), [("POST", "/cancel"), ("DELETE", "")])
def test_ending_the_report_stops_the_query(
    athena: Athena, serve: Serve, moment: str, method: str, path: str
) -> None:
    server = serve(env=BRIEF if moment == "waiting" else {})
    if moment == "starting":
        athena.may_answer_start.clear()
    hashcode = started(server, athena)
    if moment != "starting":
        looked_at(athena, 6)

    assert server.call(method, f"/reports/{hashcode}{path}").ok
    athena.may_answer_start.set()

    eventually(lambda: athena.executions[0].state == "CANCELLED", "the query to stop", timeout=20)


def test_throttling_uses_no_attempt(reportq: Reportq, athena: Athena) -> None:
    athena.starts_to_throttle = 6

    assert rows(reportq.run("db", env=BRIEF)) == [["7"]]
    assert athena.starts_to_throttle == 0


def test_a_retryable_error_gets_a_new_query_and_so_does_a_redrive(
    athena: Athena, script: Scripted, serve: Serve
) -> None:
    script.errors = [QueryError("INTERNAL_ERROR_QUERY_ENGINE", is_retryable=True)] * 3
    server = serve(env={"REPORTQ_MAX_ATTEMPTS": "2"})
    hashcode = server.request("db")
    assert server.wait(hashcode)["error"]["redrivable"]
    assert len(athena.executions) == 2

    server.json("POST", "/ops/redrive", json={"hashcodes": [hashcode]})

    assert server.wait(hashcode)["status"] == "succeeded"
    assert len(athena.executions) == 4


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (
            QueryError("Bytes scanned limit was exceeded", state="CANCELLED"),
            "scan limit of the workgroup `reports`",
        ),
        (QueryError("Query cancelled by user", state="CANCELLED"), "stopped on Athena"),
        (QueryError("TABLE_NOT_FOUND: line 1:15: no such table"), "(sql_error)"),
    ],
)
def test_any_other_error_fails_at_once(
    reportq: Reportq, athena: Athena, script: Scripted, error: QueryError, cause: str
) -> None:
    script.errors = [error]

    assert cause in reportq.refusal("db")
    assert len(athena.executions) == 1


def test_only_a_table_that_the_sql_reads_is_scanned(reportq: Reportq, athena: Athena) -> None:
    reportq.define("db", f'sql = "select 1 as one"\n{DEFINITION}')

    assert rows(reportq.run("db")) == [["1"]]
    assert athena.calls == []
