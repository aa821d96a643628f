"""Small mistakes in a call, and calls that come late, which must not pass in silence."""

import pytest

from api.support import (
    CSV,
    ONE_ATTEMPT,
    ONE_ROW,
    WEBHOOK_KEY,
    define_remote,
    define_webhook,
    listed,
    problem,
    serve_callers,
)
from harness import Reply, Reportq, Serve, Service, eventually

INVOICE = """
sql = "select sum(quantity * price) as total from lines"
[tables.lines]
inline = true
columns = { quantity = "integer", price = "decimal(12,2)", day = "date" }
"""


def test_a_list_is_filtered_by_report_status_and_user(reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    reportq.define("bad", 'sql = "select 1 / 0"')
    server = serve()
    asked = [("one", "u1"), ("bad", "u1"), *[("one", f"other-{n}") for n in range(30)]]
    good, bad, *others = (server.request(report, user=user) for report, user in asked)
    for hashcode in (good, bad, *others):
        server.wait(hashcode)

    def found(**query: str | int) -> list[str]:
        return [report["hashcode"] for report in listed(server, "/reports", **query)]

    assert found(user="u1") == found(user="u1", limit=1) == [bad, good]
    assert found(report="bad") == found(status="failed") == [bad]
    assert found(user="u1", status="succeeded", report="one") == [good]
    assert found(user="U1") == []
    assert len(server.json("GET", "/reports?user=u1")["items"]) == 2


def test_a_query_that_would_be_ignored_is_refused(reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", ONE_ROW)
    server = serve()
    hashcode = server.request("one")
    for method, path, field in [
        ("GET", "/reports?usr=u1", "usr"),
        ("GET", "/reports?user=", "user"),
        ("GET", "/reports?user=a&user=b", "user"),
        ("GET", "/reports?status=done", "status"),
        ("GET", f"/reports/{hashcode}?user=u1", "user"),
        ("DELETE", f"/reports/{hashcode}?user=u1", "user"),
        ("POST", "/reports?format=xlsx", "format"),
        ("POST", "/ops/redrive?hashcode=x", "hashcode"),
        ("GET", "/definitions?x", "x"),
    ]:
        problem(server.call(method, path, json={}), 400, "invalid_request", field)
    assert server.call("GET", "/?from=mail").status_code == 200


def test_an_inline_row_with_a_misspelt_key_or_a_wrong_type_is_refused(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.define("invoice", INVOICE)
    server = serve()
    good = {"Quantity": 2.0, "price": "1.50", "day": None, "note": "an extra key"}
    for row, words in [
        ({"quantity": 4, "prize": 10}, "`prize`"),
        ({"quantity": True}, "`quantity`"),
        ({"quantity": 4.5}, "`quantity`"),
        ({"price": {"amount": 1}}, "`price`"),
        ({"day": 20260131}, "`day`"),
    ]:
        body = {"report": "invoice", "data": {"lines": [good, row]}}
        detail = problem(
            server.call("POST", "/reports", json=body), 400, "invalid_request", "data.lines"
        )
        assert "row 2" in detail and words in detail
    assert (
        server.download(server.request("invoice", data={"lines": [good, {}]})).split()[1] == b"3.00"
    )
    spelled = server.wait(server.request("invoice", data={"lines": [{"quantity": "four"}]}))
    assert spelled["error"]["code"] == "bad_data"


def test_every_wrong_field_is_named_at_once(reportq: Reportq, serve: Serve) -> None:
    keys = 'params = { a.type = "date", b.type = "integer" }\ntables.lines.inline = true'
    reportq.define("both", f'sql = "select $a as a, $b as b from lines"\n{keys}')
    body = {"report": "both", "params": {"a": "soon", "c": 1}, "format": "xls", "timezone": "Mars"}
    errors = serve().call("POST", "/reports", json=body).json()["errors"]
    fields = ["format", "timezone", "params.c", "params.a", "params.b", "data.lines"]
    assert [error["field"] for error in errors] == fields


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ('require.claims = { plan = "pro" }', "`plan`"),
        ('params.region = { type = "text", claim = "region" }', "`region`"),
        ("ttl = 5", "reports/monthly.toml:1"),
        (None, "no report `monthly`"),
    ],
    ids=["requirement", "claim", "broken", "deleted"],
)
def test_a_redrive_skips_what_the_current_catalog_refuses(
    reportq: Reportq, serve: Serve, service: Service, change: str | None, words: str
) -> None:
    url = service.on("/r", Reply(503), CSV)
    define_remote(reportq, "monthly", url)
    callers = serve_callers(reportq, serve, ONE_ATTEMPT)
    hashcode = callers.globex.request("monthly")
    assert callers.globex.wait(hashcode)["error"]["redrivable"]
    if change:
        define_remote(reportq, "monthly", url, change)
    else:
        (reportq.catalog / "reports/monthly.toml").unlink()

    for body in ({}, {"hashcodes": [hashcode]}):
        outcome = callers.operator.json("POST", "/ops/redrive", json=body)
        assert (outcome["redriven"], outcome["skipped"]) == ([], [hashcode])
        assert words in outcome["reasons"][hashcode]
    told = reportq("redrive", *reportq.local, check=False)
    assert told.returncode == 1 and words in told.stderr
    assert callers.globex.get(hashcode)["status"] == "failed"

    define_remote(reportq, "monthly", url)
    assert callers.operator.json("POST", "/ops/redrive", json={})["redriven"] == [hashcode]
    assert callers.globex.download(hashcode) == CSV.body


def test_a_redrive_keeps_its_receivers_while_the_webhooks_file_has_a_mistake(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    define_remote(reportq, "monthly", service.on("/r", Reply(503), CSV))
    define_webhook(reportq, service.on("/hook", Reply()))
    server = serve(env=ONE_ATTEMPT | WEBHOOK_KEY)
    hashcode = server.request("monthly")
    server.wait(hashcode)
    reportq.write("webhooks.toml", "[[webhook]]\nurl = 5")
    server.json("POST", "/ops/redrive", json={})
    assert service.wait_for("/hook", timeout=20)[0].json()["data"]["hashcode"] == hashcode


def test_deleting_an_expired_report_removes_it_now(reportq: Reportq, serve: Serve) -> None:
    reportq.define("brief", f'{ONE_ROW}\nttl = "2s"')
    server = serve(env={"REPORTQ_SWEEP_EVERY": "1h"})
    path = f"/reports/{server.request('brief')}"
    eventually(lambda: server.call("GET", path).status_code == 410, "the report to expire")
    assert list((reportq.state / "files/reports").iterdir())
    assert server.call("DELETE", path).status_code == 204
    assert not list((reportq.state / "files/reports").iterdir())
    assert server.call("GET", path).status_code in (404, 410)


def test_pending_events_keep_their_order_while_they_retry(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    reportq.define("one", ONE_ROW)
    define_webhook(reportq, service.on("/hook", Reply(500)))
    server = serve(env=WEBHOOK_KEY | {"REPORTQ_RETRY_BASE": "20ms", "REPORTQ_SWEEP_EVERY": "20ms"})
    hashcodes = [server.wait(server.request("one", user=str(n)))["hashcode"] for n in range(30)]
    for _ in range(3):
        events = listed(server, "/ops/events", limit=4)
        hooks = [event for event in events if event["type"] == "report.webhook"]
        assert [(event["hashcode"], event["report"]) for event in hooks] == [
            (hashcode, "one") for hashcode in reversed(hashcodes)
        ]
    assert server.json("GET", f"/ops/events/{hooks[0]['id']}")["hashcode"] == hashcodes[-1]
