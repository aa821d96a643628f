"""With --callers, each caller has its own reports and its own rows."""

import json

import pytest

from api.support import (
    ONE_ATTEMPT,
    ONE_ROW,
    Callers,
    define_held,
    define_remote,
    documented,
    listed,
    problem,
    serve_callers,
    token,
)
from harness import ROOT, Api, Reply, Reportq, Serve, Service

PATHS = json.loads((ROOT / "tests/openapi.json").read_text())["paths"]
ROUTES = [(method.upper(), path) for path, methods in PATHS.items() for method in methods]
NOBODYS = "0" * 56


@pytest.fixture
def callers(reportq: Reportq, serve: Serve) -> Callers:
    reportq.write("data/orders.csv", "tenant,amount\nacme,10\nglobex,20\nacme,30\n")
    reportq.define(
        "orders",
        """
        reuse_for = "1h"
        sql = "select amount from orders where tenant = $tenant order by 1"
        params.tenant = { type = "text", claim = "tenant_id" }
        tables.orders.path = "data/orders.csv"
        """,
    )
    reportq.define("open", f'reuse_for = "1h"\n{ONE_ROW}')
    reportq.define("forecast", f'{ONE_ROW}\n[require]\nclaims = {{ plan = "pro" }}')
    reportq.define("ledger", f'{ONE_ROW}\n[require]\nscopes = ["finance"]')
    return serve_callers(reportq, serve, ONE_ATTEMPT)


def test_every_route_needs_a_known_token(callers: Callers) -> None:
    known = token("on-call")
    wrong = [None, "Bearer", f"Bearer {known[:-1]}", f"Bearer {known}0", f"Bearer {known.upper()}"]
    for authorization in [*wrong, f"Basic {known}", known]:
        for method, route in ROUTES:
            path = route.format(hashcode=NOBODYS, id="x")
            answer = callers.server.call(method, path, headers={"Authorization": authorization})
            problem(answer, 401, "unauthenticated")
            assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert callers.server.call("GET", "/reports", headers={"Authorization": f"bearer {known}"}).ok


def test_the_same_body_gives_each_tenant_its_own_rows(callers: Callers) -> None:
    ours, theirs = callers.acme.request("orders"), callers.globex.request("orders")
    assert callers.acme.download(ours).split()[1:] == [b"10", b"30"]
    assert callers.globex.download(theirs).split()[1:] == [b"20"]
    assert callers.acme.get(ours)["params"] == {"tenant": "acme"}


def test_a_finished_report_is_reused_only_for_its_own_caller(callers: Callers) -> None:
    first = callers.acme.request("open")
    callers.acme.wait(first)
    assert callers.acme.request("open") == first
    assert callers.globex.request("open") != first


def test_anothers_report_is_the_same_404_as_no_report(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    release = define_held(reportq, service)
    reportq.define("open", ONE_ROW)
    callers = serve_callers(reportq, serve)
    finished, active = callers.acme.request("open"), callers.acme.request("held")
    callers.acme.wait(finished)
    routes = [(method, route) for method, route in ROUTES if "{hashcode}" in route]
    assert len(routes) == 3
    for stranger in (callers.globex, callers.operator):
        for method, route in routes:
            unknown = stranger.call(method, route.format(hashcode=NOBODYS))
            problem(unknown, 404, "not_found")
            for hashcode in (finished, active):
                answer = stranger.call(method, route.format(hashcode=hashcode))
                assert (answer.status_code, answer.text) == (404, unknown.text)
    release.set()
    assert callers.acme.download(finished) and callers.acme.download(active)


def test_no_list_or_cursor_reaches_anothers_report(callers: Callers) -> None:
    ours, theirs = [], []
    for n in range(4):
        ours.append(callers.acme.request("open", user=f"u{n}"))
        theirs.append(callers.globex.request("open", user=f"u{n}"))
    assert [item["hashcode"] for item in listed(callers.acme, limit=1)] == ours[::-1]
    assert listed(callers.operator) == []

    cursors = [callers.acme.json("GET", "/reports", params={"limit": n})["next"] for n in (1, 2, 3)]
    for cursor in [*cursors, *ours, "0", "z" * 100]:
        assert {item["hashcode"] for item in listed(callers.globex, cursor=cursor)} <= set(theirs)


@pytest.mark.parametrize("value", ["globex", "acme", None])
def test_a_caller_cannot_set_a_claims_parameter(callers: Callers, value: str | None) -> None:
    answer = callers.acme.call(
        "POST", "/reports", json={"report": "orders", "params": {"tenant": value}}
    )
    assert "identity" in problem(answer, 400, "invalid_request", "params.tenant")
    assert listed(callers.acme) == []


def test_a_caller_without_the_claim_is_forbidden_even_if_an_operator(callers: Callers) -> None:
    answer = callers.operator.call("POST", "/reports", json={"report": "orders"})
    assert "tenant_id" in problem(answer, 403, "forbidden")


def test_requirements_hide_and_refuse_a_report(callers: Callers) -> None:
    def offered(api: Api) -> dict[str, list[str]]:
        return {
            each["name"]: list(each["params"]["properties"])
            for each in api.json("GET", "/definitions")["items"]
        }

    assert offered(callers.acme) == {"forecast": [], "ledger": [], "open": [], "orders": []}
    assert offered(callers.globex) == {"open": [], "orders": []}
    for report, lacking in [("forecast", "plan"), ("ledger", "finance")]:
        assert callers.acme.download(callers.acme.request(report))
        answer = callers.globex.call("POST", "/reports", json={"report": report})
        assert lacking in problem(answer, 403, "forbidden")
    misspelt = {"report": "forecasr"}
    assert "forecast" in callers.acme.call("POST", "/reports", json=misspelt).text
    assert "forecast" not in callers.globex.call("POST", "/reports", json=misspelt).text


def test_ops_is_for_operators(reportq: Reportq, serve: Serve, service: Service) -> None:
    define_remote(reportq, "down", service.on("/down", Reply(503)))
    callers = serve_callers(reportq, serve, ONE_ATTEMPT)
    hashcode = callers.acme.request("down")
    assert callers.acme.wait(hashcode)["error"]["redrivable"]
    for method, route in ROUTES:
        if route.startswith("/ops/"):
            problem(callers.acme.call(method, route.format(id="x"), json={}), 403, "forbidden")
    assert callers.acme.get(hashcode)["status"] == "failed"

    [letter] = listed(callers.operator, "/ops/dead-letters")
    assert letter["hashcode"] == hashcode
    assert letter["caller"] == callers.acme.json("GET", "/definitions")["caller"]
    roles = [
        api.json("GET", "/definitions")["operator"] for api in (callers.acme, callers.operator)
    ]
    assert roles == [False, True]


def test_no_token_reaches_the_log(callers: Callers) -> None:
    callers.acme.download(callers.acme.request("orders"))
    callers.server.caller(token("mistyped")).call("GET", "/reports")
    assert "0123456789abcdef" * 2 not in callers.server.log.read_text()


def test_the_documented_callers_file_and_definition_work(reportq: Reportq, serve: Serve) -> None:
    reportq.write("data/orders.csv", "tenant,amount\nacme,10\nglobex,20\n")
    reportq.write("access.toml", documented("callers.md", "Rows for one tenant"))
    orders = 'sql = "from orders"\ntables.orders.path = "data/orders.csv"\n'
    reportq.define("orders", orders + documented("callers.md", "Reports for some callers"))
    text = documented("callers.md", "Tokens for `reportq serve`")
    file = reportq.folder / "callers.toml"
    file.write_text(text.replace("…", token("acme"), 1).replace("…", token("on-call"), 1))
    acme = serve("--callers", file).caller(token("acme"))
    assert acme.download(acme.request("orders")).split()[1:] == [b"acme,10"]
