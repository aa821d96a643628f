"""Who sees what, behind API Gateway's IAM and JWT authorizers."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from harness import ROOT, Api, Emulator, Reply, Reportq, Service
from harness.stack import Role, Stack

ORDERS = """
sql = "select item from orders where tenant = $tenant"
params.tenant = { type = "text", claim = "tenant_id" }
tables.orders.path = "orders.csv"
columns.item = { label = { en = "Item", de = "Artikel" }, total = "count" }
"""


class Issuer:
    """An OpenID provider on loopback."""

    def __init__(self, service: Service) -> None:
        self.url = service.url
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        public = RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True) | {"kid": "1"}
        keys = service.on("/keys", Reply(body=json.dumps({"keys": [public]}).encode()))
        discovery = json.dumps({"issuer": self.url, "jwks_uri": keys})
        service.on("/.well-known/openid-configuration", Reply(body=discovery.encode()))

    def token(self, subject: str, **claims: Any) -> str:
        usual = {"iss": self.url, "aud": "shop", "scope": "reports", "exp": int(time.time()) + 600}
        return jwt.encode(usual | {"sub": subject} | claims, self._key, "RS256", {"kid": "1"})


@pytest.fixture(scope="module")
def issuer() -> Iterator[Issuer]:
    with closing(Service()) as service:
        yield Issuer(service)


@pytest.fixture(scope="module")
def jwt_stack(cloud: Emulator, issuer: Issuer, tmp_path_factory: pytest.TempPathFactory) -> Stack:
    folder = tmp_path_factory.mktemp("jwt")
    stack = Stack(
        cloud,
        folder,
        PlainHttp="allow",
        Auth="jwt",
        JwtIssuer=issuer.url,
        JwtAudience="shop",
        JwtScope="reports",
        CorsOrigins="https://shop.example",
    )
    reportq = Reportq(folder)
    reportq.define("orders", ORDERS)
    reportq.write("orders.csv", "tenant,item\nanvil,hammer\nbolt,washer\n")
    reportq.define("plain", 'sql = "select 1 as n"')
    reportq.define("audit", 'sql = "select 1 as n"\nrequire.claims = { groups = "auditors" }')
    reportq.define("admin", 'sql = "select 1 as n"\nrequire.claims = { groups = "Admins" }')
    groups = 'params.groups = { type = "text", list = true, claim = "groups", filters = false }'
    reportq.define("groups", f'sql = "select unnest($groups) as name"\n{groups}')
    reportq.write("words.toml", 'de.count = "Stück"')
    stack.publish(reportq)
    return stack


def lines(file: bytes) -> list[str]:
    return file.decode("utf-8-sig").splitlines()


def assert_hidden(hashcode: str, stranger: Api) -> None:
    for method, action in (("GET", ""), ("POST", "/cancel"), ("DELETE", "")):
        assert stranger.call(method, f"/reports/{hashcode}{action}").status_code == 404
    assert hashcode not in json.dumps(stranger.json("GET", "/reports"))


def test_two_tenants_get_their_own_rows_and_nothing_else(jwt_stack: Stack, issuer: Issuer) -> None:
    anvil = Api(jwt_stack.url, issuer.token("anvil-app", tenant_id="anvil"))
    bolt = Api(jwt_stack.url, issuer.token("bolt-app", tenant_id="bolt"))

    of_anvil, of_bolt = anvil.request("orders"), bolt.request("orders")

    assert_hidden(of_anvil, bolt)
    assert_hidden(of_bolt, anvil)
    assert lines(anvil.download(of_anvil)) == ["item", "hammer"]
    assert lines(bolt.download(of_bolt)) == ["item", "washer"]
    posing = bolt.call("POST", "/reports", json={"report": "orders", "params": {"tenant": "anvil"}})
    assert posing.status_code in (400, 403, 422)


def test_a_trusted_role_acts_for_a_user_in_that_users_language(
    jwt_stack: Stack, issuer: Issuer
) -> None:
    backend = Api(f"{jwt_stack.url}/iam", auth=jwt_stack.trusted)
    grid = {"columns": ["item"], "sort": ["-item"], "locale": "de", "filename": "März {tenant}"}
    hashcode = backend.request("orders", format="html", claims={"tenant_id": "bolt"}, **grid)
    page = backend.download(hashcode).decode()
    assert all(word in page for word in ("Artikel", "washer", "Stück 1")) and "hammer" not in page
    assert backend.get(hashcode)["file"]["name"] == "März bolt.html"

    assert jwt_stack.api(jwt_stack.trusted).call("GET", "/ops/dead-letters").status_code == 403
    posing = {"report": "orders", "claims": {"tenant_id": "bolt"}}
    customer = Api(jwt_stack.url, issuer.token("app", tenant_id="anvil"))
    assert customer.call("POST", "/reports", json=posing).status_code == 403
    assert jwt_stack.api().call("POST", "/iam/reports", json=posing).status_code == 403


def test_a_token_needs_the_scope_the_audience_and_the_claim(
    jwt_stack: Stack, issuer: Issuer
) -> None:
    def status(report: str, token: str | None) -> int:
        answer = Api(jwt_stack.url, token).call("POST", "/reports", json={"report": report})
        return answer.status_code

    assert status("plain", None) == 401
    assert status("plain", issuer.token("app", aud="another")) == 401
    assert status("plain", issuer.token("app", scope="openid")) == 403
    assert status("orders", issuer.token("app")) == 403
    assert status("audit", issuer.token("app", groups=["staff"])) == 403
    assert status("audit", issuer.token("app", groups=["staff", "auditors"])) == 202


def test_a_group_whose_name_has_a_space_is_one_group(jwt_stack: Stack, issuer: Issuer) -> None:
    former = Api(jwt_stack.url, issuer.token("app", groups=["Former Admins", "[staff]"]))
    assert former.call("POST", "/reports", json={"report": "admin"}).status_code == 403
    assert lines(former.download(former.request("groups"))) == ["name", "Former Admins", "[staff]"]


def test_an_iam_caller_is_judged_by_who_it_is_and_not_by_the_path(jwt_stack: Stack) -> None:
    """Clients tidy such a path, so the function gets the event as the gateway would send it."""
    event = json.loads((ROOT / "tests/events/get.json").read_text())
    event["rawPath"] = event["requestContext"]["http"]["path"] = "/iam/../reports"
    event["rawQueryString"] = ""
    event.pop("queryStringParameters", None)
    answer = jwt_stack.emulator.client("lambda").invoke(
        FunctionName=jwt_stack.ids["GetFunction"], Payload=json.dumps(event)
    )
    assert json.load(answer["Payload"])["statusCode"] == 403


def test_only_operators_get_through_the_iam_routes(jwt_stack: Stack, issuer: Issuer) -> None:
    customer = Api(jwt_stack.url, issuer.token("app"))
    colleague = jwt_stack.api(jwt_stack.new_caller("colleague"))
    for path in ("/ops/dead-letters", "/iam/reports"):
        assert customer.call("GET", path).status_code in (401, 403)
        assert colleague.call("GET", path).status_code == 403
        assert jwt_stack.api().call("GET", path).status_code == 200


def test_schedules_are_reached_with_a_token_and_under_iam(jwt_stack: Stack, issuer: Issuer) -> None:
    customer = Api(jwt_stack.url, issuer.token("app"))
    backend = Api(f"{jwt_stack.url}/iam", auth=jwt_stack.trusted)
    for api, other in ((customer, backend), (backend, customer)):
        saved = api.json("POST", "/schedules", json={"report": "plain"})
        path = f"/schedules/{saved['id']}"
        assert api.json("PUT", path, json=saved | {"paused": True})["paused"]
        assert api.json("POST", f"{path}/run")["by_hand"]
        assert len(api.json("GET", f"{path}/runs")["items"]) == 1
        assert other.call("GET", path).status_code == 404
        assert api.call("DELETE", path).ok
    assert Api(jwt_stack.url).call("GET", "/schedules").status_code == 401


def test_a_stack_without_mail_has_no_open_route(jwt_stack: Stack) -> None:
    routes = jwt_stack.emulator.client("apigatewayv2").get_routes(ApiId=jwt_stack.ids["Api"])
    assert {route["AuthorizationType"] for route in routes["Items"]} == {"JWT", "AWS_IAM"}


def test_the_cli_works_for_an_operator_and_with_a_token(
    jwt_stack: Stack, issuer: Issuer, reportq: Reportq
) -> None:
    flags, env = jwt_stack.flags, jwt_stack.operator.env
    assert reportq("run", "plain", *flags, "-o", "-", env=env).stdout.split()[-1] == "1"
    assert "plain" in reportq("list", *flags, env=env).stdout
    assert "report.enqueue" in reportq("events", "history", *flags, env=env).stdout

    token = issuer.token("bolt-app", tenant_id="bolt")
    done = reportq("run", "orders", "--url", jwt_stack.url, "--token", token, "-o", "-")
    assert done.stdout.split()[-1] == "washer"


def test_a_role_owns_its_reports_across_sessions(stack: Stack, reportq: Reportq) -> None:
    reportq.define("mine", 'sql = "select 1 as n"')
    stack.publish(reportq)
    billing = stack.new_caller("billing")
    hashcode = stack.api(billing).request("mine")

    assert_hidden(hashcode, stack.api(stack.new_caller("shipping")))
    later = stack.api(Role(stack.emulator, billing.arn, session="later"))
    assert lines(later.download(hashcode)) == ["n", "1"]
    assert later.call("GET", "/ops/dead-letters").status_code == 403


def test_by_default_the_bucket_refuses_plain_http(cloud: Emulator, reportq: Reportq) -> None:
    stack = Stack(cloud, reportq.folder)
    reportq.define("plain", 'sql = "select 1 as n"')

    publish = ["publish", "--stack", stack.name, "--catalog", str(reportq.catalog)]
    done = reportq(*publish, env=stack.publisher.env, check=False)

    assert done.returncode != 0
    assert "explicit deny" in done.stderr
