"""A backend that acts for its users, and the pages and probes that may call a server."""

import pytest

from api.support import CALLERS, assert_nothing_stored, problem, token
from harness import Reportq, Serve, Server

ORDERS = """
sql = "select item from orders where tenant = $tenant"
params.tenant = { type = "text", claim = "tenant_id" }
require.claims.plan = "pro"
tables.orders.path = "orders.csv"
"""
BACKEND = f"""
[callers.backend]
token = "{token("backend")}"
trusted = true
claims = {{ tenant_id = "acme", plan = "pro" }}
"""
PAGE = "http://localhost:3000"


@pytest.fixture
def server(reportq: Reportq, serve: Serve) -> Server:
    reportq.define("orders", ORDERS)
    reportq.write("orders.csv", "tenant,item\nacme,anvil\nglobex,globe\n9007199254740993,id\n")
    return serve("--callers", reportq.write("callers.toml", CALLERS + BACKEND), "--cors", PAGE)


def test_passed_claims_stand_in_place_of_the_callers_own(reportq: Reportq, server: Server) -> None:
    backend = server.caller(token("backend"))
    for tenant, item in (("globex", b"globe"), (9007199254740993, b"id")):
        hashcode = backend.request("orders", claims={"tenant_id": tenant, "plan": ["x", "pro"]})
        assert backend.download(hashcode).split()[1:] == [item]
        assert server.caller(token("globex")).call("GET", f"/reports/{hashcode}").status_code == 404
    for claims in ({}, {"tenant_id": "globex"}, {"plan": "pro", "tenant_id": None}):
        answer = backend.call("POST", "/reports", json={"report": "orders", "claims": claims})
        problem(answer, 403, "forbidden")
    nobody = backend.call("POST", "/reports", json={"report": "orders", "claims": None})
    problem(nobody, 400, "invalid_request", "claims")
    nested = {"report": "orders", "claims": {"tenant_id": {"a": 1}}}
    problem(
        backend.call("POST", "/reports", json=nested), 400, "invalid_request", "claims.tenant_id"
    )

    flags = ["--url", server.url, "--token", token("backend"), "--claim", "plan=pro"]
    printed = reportq("run", "orders", *flags, "--claim", "tenant_id=globex", "-o", "-").stdout
    assert printed.split()[1:] == ["globe"]
    assert "only `run`" in reportq("list", *flags, check=False).stderr


@pytest.mark.parametrize("name", ["acme", "on-call"])
def test_nobody_else_may_pass_claims(server: Server, name: str) -> None:
    caller = server.caller(token(name))
    for claims in ({}, {"tenant_id": "acme", "plan": "pro"}):
        answer = caller.call("POST", "/reports", json={"report": "orders", "claims": claims})
        assert "trusted" in problem(answer, 403, "forbidden")
    assert_nothing_stored(server.caller(token("on-call")))


def test_health_needs_no_token(server: Server) -> None:
    assert server.json("GET", "/health") == {"status": "ok"}


def test_only_a_listed_origin_gets_cors_headers(server: Server) -> None:
    def allowed(method: str, origin: str) -> str | None:
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        answer = server.call(method, "/reports", headers=headers)
        return answer.headers.get("Access-Control-Allow-Origin")

    assert allowed("OPTIONS", PAGE) == allowed("GET", PAGE) == PAGE
    assert allowed("OPTIONS", PAGE + "1") is allowed("GET", "null") is None


def test_with_no_tokens_an_origin_must_be_named(reportq: Reportq, serve: Serve) -> None:
    server = serve("--cors", f"{PAGE.upper()}/")
    assert server.call("GET", "/reports", headers={"Origin": PAGE}).status_code == 200
    assert server.call("GET", "/reports", headers={"Origin": PAGE + "1"}).status_code == 403
    refused = reportq(
        "serve", *reportq.local, "--listen", "127.0.0.1:0", "--cors", "*", check=False
    )
    assert "wildcard" in refused.stderr
