"""What `reportq publish` uploads and refuses, and what becomes of published catalogs."""

import json
import subprocess

import pytest

from harness import Reportq, eventually
from harness.stack import Grants, Stack, unique

CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
LEAKY = """
sql = "select * from orders"
params.role = { type = "text", claim = "role" }
tables.orders.path = "orders.csv"
"""
FILTERED_BY_A_JOIN = """
sql = "select item from orders join roles on name = role where name = $role"
params.role = { type = "text", claim = "role" }
tables = { orders.path = "orders.csv", roles.path = "roles.csv" }
"""


def publish(stack: Stack, reportq: Reportq) -> subprocess.CompletedProcess[str]:
    flags = ["--stack", stack.name, "--catalog", str(reportq.catalog), "--json"]
    return reportq("publish", *flags, env=stack.publisher.env, check=False)


def test_only_what_reports_need_is_uploaded(stack: Stack, reportq: Reportq) -> None:
    tables = 'tables = { a.path = "./data/2026-*.csv", b.path = "data/lookup/" }'
    reportq.define("both", f'sql = "from a, b"\ntemplate = "templates/t.typ"\n{tables}')
    needed = {
        "data/2026-01.csv": "n\n1\n",
        "data/lookup/deep/b.csv": "m\n2\n",
        "templates/t.typ": "Hello",
        "templates/art/logo.svg": "<svg/>",
        "rds/bundle.pem": CERTIFICATE,
        "webhooks.toml": "",
    }
    others = {
        "sales.csv": "tenant\nacme\n",
        "data/2025-12.csv": "n\n0\n",
        "fonts/notes.txt": "",
        "callers.toml": "",
        "rds/client.pem": CERTIFICATE + "-----BEGIN PRIVATE KEY-----\n",
    }
    for path, content in (needed | others).items():
        reportq.write(path, content)

    prefix = f"catalog/{json.loads(publish(stack, reportq).stdout)['version']}/files/"

    listing = stack.emulator.client("s3").list_objects_v2(
        Bucket=stack.outputs["Bucket"], Prefix=prefix
    )
    uploaded = {each["Key"].removeprefix(prefix) for each in listing["Contents"]}
    assert {path for path in uploaded if "installed" not in path} == {*needed, "reports/both.toml"}
    assert stack.api().download(stack.api().request("both")).split()[1] == b"1,2"


def test_a_leak_or_a_file_outside_is_refused_and_an_unreachable_table_is_told(
    stack: Stack, reportq: Reportq
) -> None:
    reportq.write("orders.csv", "n\n1\n")
    reportq.write("../outside.csv", "n\n1\n")
    for definition, status, words in [
        (LEAKY, 1, "`orders` has no access rule"),
        ('sql = "from t"\ntables.t.path = "../outside.csv"', 1, "outside the catalog"),
        ('tables.t = { postgres.secret = "db", query = "select 1" }', 0, "was not checked"),
    ]:
        reportq.define("report", definition)
        done = publish(stack, reportq)
        assert done.returncode == status and words in done.stderr, done.stderr


@pytest.mark.parametrize("definition", [LEAKY, FILTERED_BY_A_JOIN])
def test_a_table_without_a_rule_that_is_published_already_fails_alone(
    stack: Stack, definition: str
) -> None:
    version = unique("earlier")
    documents = {"reports/leaky.toml": definition, "reports/fine.toml": 'sql = "select 1 as n"'}
    objects = {
        f"catalog/{version}/files/roles.csv": "name\nother\n",
        f"catalog/{version}/files/orders.csv": "role,item\nother,rocket\n",
        f"catalog/{version}/manifest.json": json.dumps(
            {"format": 1, "documents": documents, "files": {}, "folder": None}
        ),
        "catalog/current.json": json.dumps({"format": 1, "version": version}),
    }
    for key, body in objects.items():
        stack.emulator.client("s3").put_object(Bucket=stack.outputs["Bucket"], Key=key, Body=body)
    api = stack.api()
    assert api.wait(api.request("leaky"))["error"]["code"] == "bad_definition"
    eventually(
        lambda: "leaky.toml:2: `orders` has no access rule" in str(stack.logs()), "the cause"
    )
    assert api.wait(api.request("fine"))["status"] == "succeeded"


def test_large_parameters_are_kept_beside_the_row(stack: Stack, reportq: Reportq) -> None:
    reportq.define("long", 'sql = "select length($p) as n"\nparams.p.type = "text"')
    stack.publish(reportq)
    api, params = stack.api(), {"p": "x" * 10_000}
    hashcode = api.request("long", params=params)
    assert api.download(hashcode).split()[1] == b"10000"
    assert api.get(hashcode)["params"] == params
    assert len(json.dumps(stack.row(hashcode))) < 4000


def test_a_secret_that_may_not_be_read_names_both_parameters(
    stack: Stack, grants: Grants, reportq: Reportq
) -> None:
    header = f'remote.headers.X-Key.secret = "{grants.webhook_secret}"'
    reportq.define("keyed", f'remote.url = "http://127.0.0.1:9/"\n{header}')
    stack.publish(reportq)
    detail = stack.api().wait(stack.api().request("keyed"))["error"]["detail"]
    assert all(words in detail for words in ("SourceSecrets", "KmsKeys", "not authorized")), detail
