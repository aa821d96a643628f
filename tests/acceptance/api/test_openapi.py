"""The OpenAPI document is the committed one, and the server keeps to it."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import pytest
import schemathesis

from api.support import (
    LINES,
    ONE_ATTEMPT,
    WEBHOOK_KEY,
    define_held,
    define_remote,
    define_webhook,
    listed,
    serve_callers,
    token,
)
from harness import ROOT, Reply, Reportq, Serve, Server, Service, eventually
from schedules.support import delivered, path, run_now, write_catalog

GOLDEN = ROOT / "tests/openapi.json"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
]
SALES = """
    sql = "select $since as since"
    params.since = { type = "date", default = "2026-01-01" }
"""


def checked_calls(server: Server) -> Callable[..., Any]:
    """Makes calls that must succeed, with answers that the document describes."""
    schema = schemathesis.openapi.from_path(GOLDEN)

    def call(method: str, route: str, key: str = "", **options: Any) -> Any:
        answer = server.call(method, route.format(hashcode=key, id=key), **options)
        assert answer.ok, answer.text
        assert (
            str(answer.status_code)
            in schema.raw_schema["paths"][route][method.lower()]["responses"]
        )
        schema[route][method].validate_response(answer)
        return answer.json() if answer.content else None

    return call


def test_the_document_is_the_golden_file(serve: Serve) -> None:
    served = serve().json("GET", "/openapi.json")
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(json.dumps(served, indent=2, ensure_ascii=False) + "\n")
    assert served["openapi"].startswith("3.1")
    assert served == json.loads(GOLDEN.read_text()), "if this is meant, run with UPDATE_GOLDEN=1"


def test_generated_requests_get_no_5xx_and_no_answer_outside_the_schema(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.define("sales", SALES)
    callers = serve_callers(reportq, serve)
    callers.operator.wait(callers.operator.request("sales"))
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", GOLDEN, "--url", callers.server.url),
            *("--header", f"Authorization: Bearer {token('on-call')}"),
            *("--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"),
            *("--seed", "1", "--max-examples", "30", "--generation-database", "none"),
            *("--max-redirects", "0", "--suppress-health-check", "all", "--no-color"),
        ],
        cwd=reportq.folder,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(listed(callers.operator, "/ops/events", state="history")) > 1, done.stdout


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_reports_and_events_in_every_state_fit_the_schema(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    """Generated requests seldom get this far."""
    release = define_held(reportq, service)
    define_remote(reportq, "down", service.on("/down", Reply(503)))
    define_webhook(reportq, service.on("/hook", Reply(410), Reply(500)))
    reportq.define("lines", LINES)
    server = serve(env=ONE_ATTEMPT | WEBHOOK_KEY)
    call = checked_calls(server)

    def ended(**body: Any) -> str:
        hashcode = call("POST", "/reports", json=body)["hashcode"]
        server.wait(hashcode)
        return str(call("GET", "/reports/{hashcode}", hashcode)["status"])

    held = server.request("held")
    assert call("GET", "/reports/{hashcode}", held, params={"wait": 0})["finished_at"] is None
    assert call("POST", "/reports/{hashcode}/cancel", held)["status"] == "cancelled"
    release.set()
    assert ended(report="held") == "succeeded"
    assert ended(report="lines", user="u", data={"lines": [{"a": 1}]}) == "succeeded"
    assert ended(report="down") == "failed"
    assert len(call("GET", "/reports")["items"]) == 4
    assert len(call("GET", "/definitions")["items"]) == 3
    assert len(call("GET", "/ops/dead-letters")["items"]) == 1
    assert len(call("POST", "/ops/redrive", json={})["redriven"]) == 1

    def first_event(state: str) -> Any:
        return eventually(
            lambda: call("GET", "/ops/events", params={"state": state})["items"], state
        )[0]

    for event in [first_event(state) for state in ("pending", "history", "dead")]:
        assert call("POST", "/ops/events/{id}/resend", event["id"])["id"] == event["id"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_schedules_runs_and_deliveries_fit_the_schema(reportq: Reportq, serve: Serve) -> None:
    write_catalog(reportq)
    reportq.define("list", 'sql = "select null::text as text"')
    reportq.write("schedules/each.toml", 'report = "note"\nfor_each.report = "list"')
    server = serve()
    call = checked_calls(server)
    fields = {"report": "note", "cron": "0 8 29 2 *", "locale": "de", "deliver": [path()]}
    saved = call("POST", "/schedules", json=fields | {"claims": {"a": "b"}})
    own = saved["id"]
    assert call("PUT", "/schedules/{id}", own, json=saved) == call("GET", "/schedules/{id}", own)
    assert len(call("GET", "/schedules")["items"]) == 2
    assert len(call("GET", "/ops/schedules")["items"]) == 1
    assert len(call("GET", "/definitions")["destinations"]) == 2

    hashcode = call("POST", "/schedules/{id}/run", own)["hashcode"]
    delivered(server, hashcode)
    assert call("GET", "/reports/{hashcode}", hashcode)["schedule"] == own
    run_now(server, "each")
    assert len(call("GET", "/schedules/{id}/runs", "each")["items"][0]["failures"]) == 1
    assert len(call("GET", "/reports", params={"schedule": "each"})["items"]) == 2
    assert call("DELETE", "/schedules/{id}", own) is None
