"""Making, changing, running and removing schedules, and who sees them."""

from datetime import datetime

import pytest

from api.support import Json, listed, problem
from harness import Reportq, Serve, Server, Service, eventually
from harness.mail import Inbox
from schedules.support import (
    Callers,
    define_schedule,
    delivered,
    lines,
    listen,
    mail,
    run_now,
    runs,
    save,
    statuses,
)

ROUTES = [("GET", ""), ("PUT", ""), ("DELETE", ""), ("POST", "/run"), ("GET", "/runs")]


def ids(items: list[Json]) -> list[str]:
    return [each["id"] for each in items]


def test_a_schedule_is_saved_paused_and_deleted(server: Server) -> None:
    fields = {
        "report": "note",
        "params": {"text": "Monday"},
        "format": "xlsx",
        "cron": "0 8 * * MON",
        "timezone": "Europe/Berlin",
        "starts_at": "2080-03-18T00:00:00Z",
        "deliver": [mail("al@example.com", subject="{text}")],
    }
    made = server.call("POST", "/schedules", json=fields)
    assert made.status_code == 201, made.text
    schedule, route = made.json(), f"/schedules/{made.json()['id']}"
    defaults = {"paused": False, "catch_up": "all", "if_empty": "send"}
    assert schedule == schedule | fields | defaults | {"lapses_at": None, "in_catalog": False}
    # Summer time starts on 31 March.
    ticks = ["03-18T07", "03-25T07", "04-01T06", "04-08T06", "04-15T06"]
    assert schedule["next_runs"] == [f"2080-{tick}:00:00Z" for tick in ticks]

    paused = server.json("PUT", route, json=schedule | {"paused": True})
    assert paused == schedule | {"paused": True, "next_runs": []}
    server.restart()
    assert listed(server, "/schedules") == [server.json("GET", route)] == [paused]
    assert server.json("PUT", route, json=paused | {"paused": False}) == schedule

    assert server.call("DELETE", route).status_code == 204
    for method, rest in ROUTES:
        problem(server.call(method, route + rest, json=fields), 404, "not_found")
    assert listed(server, "/schedules") == []


def test_a_wrong_schedule_is_refused_at_its_field(server: Server) -> None:
    wrong: list[tuple[Json, str]] = [
        ({"cron": "0 8 * *"}, "cron"),
        ({"cron": "0 0 30 FEB *"}, "cron"),
        ({"timezone": "Europe/Berlim"}, "timezone"),
        ({"starts_at": "2080-01-02T00:00:00Z", "ends_at": "2080-01-01T00:00:00Z"}, "ends_at"),
        ({"catch_up": "some"}, "catch_up"),
        ({"params": {"txet": "x"}}, "params.txet"),
        ({"deliver": [mail("al")]}, "deliver[0].to"),
        ({"max_age": 0}, "max_age"),
    ]
    for fields, field in wrong:
        answer = server.call("POST", "/schedules", json={"report": "note", **fields})
        problem(answer, 400, "invalid_request", field)
    assert listed(server, "/schedules") == []


def test_each_run_by_hand_makes_a_report_of_its_own(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    reportq.define("clock", 'sql = "select now() as at"\nreuse_for = "1h"')
    server = serve()
    schedule = save(server, "clock", deliver=[mail("al@example.com")])
    server.wait(server.request("clock"))
    made = [run_now(server, schedule) for _ in range(3)]
    assert listed(server, f"/schedules/{schedule}/runs", limit=2) == made[::-1]
    for run in made:
        assert run == run | {"status": "succeeded", "by_hand": True, "ticks": 1}
        assert server.get(run["hashcode"])["schedule"] == schedule
        assert statuses(delivered(server, run["hashcode"])) == ["sent"]
    reports = listed(server, schedule=schedule, limit=2)
    assert [each["hashcode"] for each in reports] == [run["hashcode"] for run in made[::-1]]
    assert len(inbox.taken) == 3


def test_ticks_come_by_themselves_once_each(reportq: Reportq, serve: Serve, inbox: Inbox) -> None:
    """This waits for a new minute, so it is the only test of the real clock."""
    reportq.define("clock", "sql = \"select to_char(now(), 'HH24:MI:SS') as at\"")
    toml = 'report = "clock"\ncron = "* * * * *"\n'
    define_schedule(
        reportq, "minutely", toml + 'deliver = [{ destination = "mail", to = "a@b.example" }]'
    )
    define_schedule(reportq, "paused", toml + "paused = true")
    server, second = serve(), serve()
    own = save(second, "clock", cron="* * * * *")
    taken = inbox.wait_for(timeout=150)[0]
    eventually(lambda: runs(server, own), "the caller's own tick", timeout=90)

    first = runs(server, "minutely")[-1]
    tick = datetime.fromisoformat(first["tick"])
    assert not first["by_hand"]
    assert lines(taken.files["clock.csv"]) == [f"{tick:%H:%M}:00"]
    assert statuses(delivered(server, first["hashcode"])) == ["sent"]
    clocks = [each.files["clock.csv"] for each in inbox.taken]
    assert len(clocks) == len(set(clocks))
    assert runs(server, "paused") == []


@pytest.mark.parametrize(("if_empty", "status"), [("send", "sent"), ("skip", "skipped")])
def test_a_report_of_no_rows_is_made_and_sent_only_if_that_is_wanted(
    server: Server, inbox: Inbox, if_empty: str, status: str
) -> None:
    for tenant, outcome in (("nobody", status), ("acme", "sent")):
        fields = {"claims": {"tenant_id": tenant}, "deliver": [mail(f"{tenant}@example.com")]}
        run = run_now(server, save(server, "orders", if_empty=if_empty, **fields))
        assert run["status"] == "succeeded"
        assert statuses(delivered(server, run["hashcode"])) == [outcome]
    assert len(inbox.taken) == (2 if status == "sent" else 1)


def test_a_failed_run_is_told_of_and_sends_nothing(
    reportq: Reportq, serve: Serve, service: Service, inbox: Inbox
) -> None:
    reportq.define("broken", 'sql = "select 1 / value as n from range(1)"')
    listen(reportq, service, "schedule.failed")
    server = serve()
    schedule = save(server, "broken", deliver=[mail("al@example.com")])
    run = run_now(server, schedule)
    assert run["status"] == "failed" and "zero" in run["error"]["detail"]
    told = service.wait_for("/hook")[0].json()
    assert told["type"] == "schedule.failed"
    assert (told["data"]["schedule"], told["data"]["hashcode"]) == (schedule, run["hashcode"])
    assert statuses(delivered(server, run["hashcode"])) == ["skipped"] and not inbox.taken


def test_anothers_schedule_is_a_404(callers: Callers) -> None:
    schedule = save(callers.acme, "orders")
    hashcode = run_now(callers.acme, schedule)["hashcode"]
    assert lines(callers.acme.download(hashcode)) == ["anvil", "axe"]
    for other in (callers.globex, callers.backend, callers.operator):
        for method, rest in ROUTES:
            answer = other.call(method, f"/schedules/{schedule}{rest}", json={"report": "note"})
            problem(answer, 404, "not_found")
        assert listed(other, "/schedules") == []
    assert callers.globex.call("GET", f"/reports/{hashcode}").status_code == 404
    assert hashcode not in callers.globex.call("GET", f"/reports?schedule={schedule}").text
    assert callers.acme.json("GET", f"/schedules/{schedule}")["report"] == "orders"


def test_an_operator_lists_and_deletes_any_schedule_without_seeing_its_values(
    callers: Callers,
) -> None:
    deliver = [mail("al@example.com", subject="private", message="private")]
    ours = save(callers.acme, "note", params={"text": "private"}, deliver=deliver)
    theirs = save(callers.backend, "orders", claims={"tenant_id": "private"})
    shown = listed(callers.operator, "/ops/schedules", limit=1)
    assert sorted(ids(shown)) == sorted([ours, theirs])
    assert {each["caller"].rpartition(":")[2] for each in shown} == {"acme", "backend"}
    assert "private" not in str(shown)

    problem(callers.acme.call("GET", "/ops/schedules"), 403, "forbidden")
    problem(callers.acme.call("DELETE", f"/ops/schedules/{theirs}"), 403, "forbidden")
    assert callers.operator.call("DELETE", f"/ops/schedules/{ours}").status_code == 204
    problem(callers.operator.call("DELETE", f"/ops/schedules/{ours}"), 404, "not_found")
    assert listed(callers.acme, "/schedules") == []
    assert ids(listed(callers.operator, "/ops/schedules")) == [theirs]


def test_only_operators_read_and_run_the_catalogs_schedules(reportq: Reportq, serve: Serve) -> None:
    define_schedule(reportq, "weekly", 'report = "orders"\nclaims.tenant_id = "acme"')
    callers = Callers(reportq, serve)
    own = save(callers.operator, "note")
    shown = listed(callers.operator, "/schedules", limit=1)
    assert [(each["id"], each["in_catalog"]) for each in shown] == [("weekly", True), (own, False)]
    for method, rest in ROUTES:
        answer = callers.acme.call(method, f"/schedules/weekly{rest}", json={"report": "note"})
        problem(answer, 404, "not_found")
    for method in ("PUT", "DELETE"):
        answer = callers.operator.call(method, "/schedules/weekly", json={"report": "note"})
        assert "publish" in problem(answer, 403, "forbidden")

    hashcode = run_now(callers.operator, "weekly")["hashcode"]
    [report] = listed(callers.operator, schedule="weekly")
    assert (report["hashcode"], report["status"]) == (hashcode, "succeeded")
    for view in (report, callers.operator.get(hashcode)):
        assert not view.get("file", {}).get("url"), "an operator is not trusted with the rows"
    assert callers.backend.call("GET", f"/reports/{hashcode}").status_code == 404
    callers.change("operator = true", "operator = true\ntrusted = true")
    assert lines(callers.operator.download(hashcode)) == ["anvil", "axe"]


def test_a_caller_that_loses_a_claim_loses_its_schedules_runs_and_files(callers: Callers) -> None:
    schedule = save(callers.acme, "orders")
    hashcode = run_now(callers.acme, schedule)["hashcode"]
    callers.change('tenant_id = "acme"', 'tenant_id = "initech"')
    refused = callers.acme.call("POST", f"/schedules/{schedule}/run")
    assert "tenant_id" in problem(refused, 403, "forbidden")
    problem(callers.acme.call("GET", f"/reports/{hashcode}"), 403, "forbidden")
    for route in ("/reports", f"/reports?schedule={schedule}"):
        assert '"url":"' not in callers.acme.call("GET", route).text
    assert '"url":"' not in callers.acme.call("POST", f"/reports/{hashcode}/cancel").text

    callers.acme.json("PUT", f"/schedules/{schedule}", json={"report": "orders"})
    assert lines(callers.acme.download(run_now(callers.acme, schedule)["hashcode"])) == ["ink"]


def test_a_caller_that_loses_its_trust_or_its_address_cannot_run_what_needed_them(
    callers: Callers,
) -> None:
    for_globex = save(callers.backend, "orders", claims={"tenant_id": "globex"})
    to_itself = save(callers.acme, "note", deliver=[mail("jo@acme.example")])
    callers.change("trusted = true", "")
    problem(callers.backend.call("POST", f"/schedules/{for_globex}/run"), 403, "forbidden")
    callers.change("jo@acme.example", "al@acme.example")
    problem(callers.acme.call("POST", f"/schedules/{to_itself}/run"), 403, "forbidden")
