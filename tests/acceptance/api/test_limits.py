"""Each limit admits what is at it and refuses what is past it, with memory and time capped."""

import http.client
import json
import re
import resource
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pytest
import requests

from api.support import (
    LINES,
    ONE_ATTEMPT,
    ONE_ROW,
    assert_nothing_stored,
    define_held,
    listed,
    problem,
    serve_callers,
    until_running,
)
from harness import ROOT, Reportq, Serve, Server, Service, eventually

MIB = 1 << 20
MAX_BODY = 4 * MIB
CPU_SECONDS = 30
RESIDENT_GROWTH = 256 * MIB
ENDLESS = 'sql = "select value from generate_series(1, 1000000000000)"'
ENDLESS_AND_SILENT = 'sql = "select max(value % 7) as n from generate_series(1, 1000000000000)"'

Capped = Callable[..., Server]


def memory(server: Server, measure: str) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.findall(rf"{measure}:\s+(\d+) kB", status)[0]) * 1024


@pytest.fixture
def capped(reportq: Reportq, serve: Serve) -> Iterator[Capped]:
    """Starts a server that the kernel stops at its caps, and that must end well and small."""
    reportq.define("lines", LINES)
    reportq.define(
        "echo",
        f"""
        {ONE_ROW}
        params.text = {{ type = "text", optional = true, filters = false }}
        params.ids = {{ type = "integer", list = true, optional = true, filters = false }}
        params.texts = {{ type = "text", list = true, optional = true, filters = false }}
        params.amount = {{ type = "decimal", optional = true, filters = false }}
        """,
    )
    started: list[tuple[Server, int]] = []

    def start(**env: str) -> Server:
        server = serve(env=env)
        # The allocator reserves far more than it touches, so the resident size is checked as well.
        data = memory(server, "VmData") + 2048 * MIB
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (data, data))
        resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        started.append((server, memory(server, "VmHWM")))
        return server

    yield start
    for server, before in started:
        assert server.call("GET", "/definitions").ok
        assert memory(server, "VmHWM") - before < RESIDENT_GROWTH


def post(server: Server, body: Any) -> requests.Response:
    return server.call("POST", "/reports", data=body if isinstance(body, str) else json.dumps(body))


def echo(**params: Any) -> dict[str, Any]:
    return {"report": "echo", "params": params}


def lines(rows: str) -> str:
    return f'{{"report": "lines", "data": {{"lines": {rows}}}}}'


def nested(depth: int) -> str:
    return "[" * depth + "]" * depth


def rows(count: int) -> str:
    return json.dumps([{"n": n} for n in range(count)])


def test_a_body_at_the_limit_is_taken(capped: Capped) -> None:
    assert post(capped(), '{"report": "echo"}'.ljust(MAX_BODY)).status_code == 202


@pytest.mark.parametrize("length", [MAX_BODY + 1, 1 << 40])
def test_a_body_declared_too_large_is_refused_before_it_is_sent(
    capped: Capped, length: int
) -> None:
    address = capped().url.removeprefix("http://")
    with closing(http.client.HTTPConnection(address, timeout=20)) as connection:
        connection.request("POST", "/reports", headers={"Content-Length": str(length)})
        answer = connection.getresponse()
        assert (answer.status, json.load(answer)["code"]) == (413, "body_too_large")


def test_a_body_with_no_end_is_cut_off(capped: Capped) -> None:
    server, sent = capped(), 0

    def spaces() -> Iterator[bytes]:
        nonlocal sent
        while sent < 1024 * MIB:
            sent += MIB
            yield b" " * MIB

    # The server may close the connection before this client stops to read its answer.
    with suppress(requests.ConnectionError):
        problem(server.call("POST", "/reports", data=spaces()), 413, "body_too_large")
    assert sent < 128 * MIB
    assert_nothing_stored(server)


@pytest.mark.parametrize(
    ("field", "limit", "body"),
    [
        ("params.text", 10_000, lambda n: echo(text="销" * n)),
        ("params.ids", 10_000, lambda n: echo(ids=list(range(n)))),
        ("params.amount", 38, lambda n: echo(amount="9" * n)),
        ("params", 256, lambda n: echo(texts=["x" * 1020] * n)),
        ("user", 256, lambda n: {"report": "echo", "user": "æ" * n}),
        ("data.lines", 100_000, lambda n: lines(rows(n))),
        ("data.lines", 32, lambda n: lines(f'[{{"a": {nested(n - 1)}}}]')),
    ],
    ids=["text", "list", "digits", "all-params", "user", "rows", "nesting"],
)
def test_one_past_a_limit_is_refused_and_the_limit_itself_works(
    capped: Capped, field: str, limit: int, body: Callable[[int], Any]
) -> None:
    server = capped()
    assert str(limit) in problem(post(server, body(limit + 1)), 400, "invalid_request", field)
    assert_nothing_stored(server)
    assert server.download(post(server, body(limit)).json()["hashcode"])


def test_bodies_built_to_be_costly_are_refused(capped: Capped) -> None:
    server = capped()
    deep, long = nested(1_000_000), "x" * 4_000_000
    costly: list[tuple[str, Any]] = [
        ("data.lines", lines(f'[{{"a": {deep}}}]')),
        ("data.lines", lines("[" + ",".join(["{}"] * 1_300_000) + "]")),
        ("params.ids", f'{{"report": "echo", "params": {{"ids": {deep}}}}}'),
        ("params.ids", echo(ids=[0] * 1_300_000)),
        ("params.text", echo(text=long)),
        ("params.amount", echo(amount="1e999999999")),
        ("params.amount", echo(amount="9" * 4_000_000)),
        ("params.0", echo(**{str(n): 0 for n in range(250_000)})),
        (f"params.{long:.100}", echo(**{long: 0})),
        ("report", f'{{"report": {deep}}}'),
        ("timezone", {"report": "echo", "timezone": long}),
        ("format", {"report": "echo", "format": long}),
        (f"{long:.100}", {long: 0}),
    ]
    for field, body in costly:
        problem(post(server, body), 400, "invalid_request", field)
    problem(post(server, {"report": long}), 404, "unknown_report", "report")
    assert_nothing_stored(server)


def test_a_redrive_of_too_many_is_refused(capped: Capped) -> None:
    server, hashcodes = capped(), [f"{n:056x}" for n in range(1001)]
    answer = server.call("POST", "/ops/redrive", json={"hashcodes": hashcodes})
    assert "1000" in problem(answer, 400, "invalid_request", "hashcodes")
    assert (
        server.json("POST", "/ops/redrive", json={"hashcodes": hashcodes[1:]})["skipped"]
        == hashcodes[1:]
    )


def test_endless_output_stops_at_the_limit_and_leaves_no_file(
    reportq: Reportq, capped: Capped
) -> None:
    reportq.define("endless", ENDLESS)
    server = capped(REPORTQ_MAX_OUTPUT_BYTES=str(8 * MIB))
    report = server.wait(server.request("endless"))
    assert (report["error"]["code"], report["attempts"]) == ("output_too_large", 1)
    assert "REPORTQ_MAX_OUTPUT_BYTES" in report["error"]["detail"]
    assert "file" not in report

    def is_small() -> bool:
        with suppress(FileNotFoundError):
            paths = [path for path in reportq.state.rglob("*") if path.name != ".reserve"]
            return sum(path.stat().st_size for path in paths) < 4 * MIB
        return False

    eventually(is_small, "the partial file to go")


def test_an_endless_query_stops_at_the_time_limit_and_frees_its_worker(
    reportq: Reportq, capped: Capped
) -> None:
    reportq.define("endless", ENDLESS_AND_SILENT)
    server = capped(REPORTQ_MAX_RUN_TIME="3s", REPORTQ_WORKERS="1", **ONE_ATTEMPT)
    report = server.wait(server.request("endless"))
    assert report["error"]["code"] == "timeout"
    assert "REPORTQ_MAX_RUN_TIME" in report["error"]["detail"]
    assert server.download(server.request("echo"))


def test_too_many_active_reports_is_a_429_for_that_caller_only(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    release = define_held(reportq, service)
    callers = serve_callers(reportq, serve, {"REPORTQ_MAX_ACTIVE": "3"})
    active = [callers.acme.request("held", params={"n": n}) for n in range(3)]
    answer = callers.acme.call("POST", "/reports", json={"report": "held", "params": {"n": 3}})
    assert "3" in problem(answer, 429, "too_many_active")
    assert int(answer.headers["Retry-After"]) > 0
    assert len(listed(callers.acme)) == 3

    assert callers.acme.request("held", params={"n": 0}) == active[0], "joining takes no place"
    callers.globex.request("held")
    callers.acme.json("POST", f"/reports/{active[0]}/cancel")
    fourth = callers.acme.request("held", params={"n": 3})
    release.set()
    assert callers.acme.download(fourth)


def test_one_callers_flood_does_not_starve_another(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    release = define_held(reportq, service)
    callers = serve_callers(reportq, serve, {"REPORTQ_WORKERS": "1"})
    flood = [callers.acme.request("held", params={"n": n}) for n in range(30)]
    until_running(callers.acme, flood[0])
    late = callers.globex.request("held", params={"n": -1})
    eventually(lambda: not listed(callers.operator, "/ops/events"), "every report to be enqueued")
    release.set()
    assert callers.globex.download(late)
    order = [request.json()["n"] for request in service.wait_for("/held", 31)]
    assert order.index(-1) <= 2, order


def test_the_docs_state_the_limits_that_only_aws_has() -> None:
    assert "Lambda's 6 MB" in (ROOT / "docs/limits.md").read_text()
    assert "RDS Proxy" in (ROOT / "docs/databases.md").read_text()
