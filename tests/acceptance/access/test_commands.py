"""`reportq access suggest`, `access explain` and `schema access`."""

import json
import tomllib

import pytest
from jsonschema_rs import Draft202012Validator

from access.billing import ACCESS, AS_CALLER, PARAMETER, Source
from harness import Postgres, Reportq
from sources.tables import rows

LINES = "select sum(quantity) as n from invoice_lines l join products p on p.id = l.product_id"
OWN = {"where": "tenant_id = $tenant_id"}


def suggest(reportq: Reportq, *flags: str) -> str:
    return reportq("access", "suggest", "--catalog", reportq.catalog, *flags).stdout


def test_a_draft_has_what_the_tables_prove_and_leaves_the_rest_undecided(
    reportq: Reportq, source: Source
) -> None:
    reportq.write("reports/r.toml", source.definition(LINES))

    draft = suggest(reportq)

    parsed = tomllib.loads(draft)
    assert (parsed["tenant"], parsed["trusted"]) == ("tenant_id", [])
    assert [parsed["tables"][name] for name in ("customers", "invoices", "payments")] == [OWN] * 3
    assert not any(rule.get("shared") for rule in parsed["tables"].values())
    # Only a foreign key proves it. Otherwise the rule is a comment.
    rule = 'invoice_lines = { column = "invoice_id", in = "invoices.id" }'
    assert (f"\n# {rule}" if source.kind in ("files", "trino") else f"\n{rule}") in draft
    offered = [line for line in draft.splitlines() if "shared = true" in line]
    assert "# products = { shared = true }" in offered
    assert not any("line" in line for line in offered)

    reviewed = draft.replace("# products =", "products =").replace(f"# {rule}", rule)
    reportq.write("access.toml", reviewed)
    assert rows(reportq.run("r", *AS_CALLER)) == [["33"]]


def test_a_draft_for_a_hundred_tables_passes_check(reportq: Reportq, postgres: Postgres) -> None:
    script = [
        "create schema wide",
        "set search_path = wide",
        "create table orgs (id uuid primary key)",
    ]
    for n in range(33):
        script += [
            f"create table a{n} (id int primary key, org uuid not null references orgs)",
            f"create table b{n} (id int primary key, a_id int not null references a{n})",
            f'create table "C {n}" (b_id int not null references b{n}, note text)',
        ]
    postgres.psql(";".join(script))
    source = Source("postgres", {"REPORTQ_SECRET_DB": postgres.url})
    source.prepare(reportq)
    reportq.write("reports/r.toml", source.definition('select * from "C 7", orgs', place="wide"))
    assert (
        "--column" in reportq("access", "suggest", "--catalog", reportq.catalog, check=False).stderr
    )

    draft = suggest(reportq, "--column", "org", "--tenant", "custom:org")

    parsed = tomllib.loads(draft)
    assert parsed["claims"] == {"custom_org": {"type": "uuid", "claim": "custom:org"}}
    assert len(parsed["tables"]) == 100 and "UNDECIDED" not in draft
    assert parsed["tables"]["orgs"] == {"where": "id = $custom_org"}
    reportq.write("access.toml", draft)
    reportq("check", "--catalog", reportq.catalog)


def test_the_claim_comes_from_the_filters_that_reports_have(reportq: Reportq) -> None:
    files = Source("files")
    files.prepare(reportq)
    top = PARAMETER.replace("tenant_id", "org")
    reportq.write(
        "reports/r.toml", files.definition("select * from invoices where tenant_id = $tenant", top)
    )

    assert tomllib.loads(suggest(reportq))["tables"]["invoices"] == {"where": "tenant_id = $org"}


@pytest.mark.parametrize("kind", ["text", "integer"])
def test_a_draft_reads_the_reports_that_already_use_its_claim(reportq: Reportq, kind: str) -> None:
    reportq.write("orders.csv", "tenant_id\n7\n")
    claim = f'params.t = {{ type = "{kind}", claim = "tenant_id" }}'
    query = 'sql = "from orders where tenant_id = $t"\ntables.orders.path = "orders.csv"'
    reportq.define("declares", f"{query}\n{claim}")
    reportq.write("events/7/a.csv", "kind\nlogin\n")
    tables = 'orders.path = "orders.csv", events.path = "events/{tenant_id}/*.csv"'
    reportq.define("r", f'sql = "from orders, events"\ntables = {{ {tables} }}')
    command = ["access", "suggest", "--catalog", str(reportq.catalog)]
    assert "--tenant tenant_id" in reportq(*command).stderr

    drafted = reportq(*command, "--tenant", "tenant_id")

    assert drafted.stderr == ""
    assert tomllib.loads(drafted.stdout)["tables"] == {"orders": OWN}


def test_explain_shows_each_rule_and_the_sql(reportq: Reportq, source: Source) -> None:
    reportq.write("access.toml", ACCESS)
    reportq.write("reports/r.toml", source.definition(LINES))
    command = ["access", "explain", "r", "--catalog", str(reportq.catalog)]

    text = reportq(*command).stdout
    (query,) = json.loads(reportq(*command, "--json").stdout)["queries"]

    assert "needs these claims: tenant_id\n" in text and "invoice_lines as l" in text
    assert 'invoices = { where = "tenant_id = $tenant_id" }, in access.toml' in text
    assert [read["alias"] for read in query["reads"]] == ["l", "p"]
    assert source.kind == "files" or ("= $tenant_id" in query["sql"] and query["sql"] in text)

    reportq.write("access.toml", ACCESS.replace("products = ", "# "))
    refused = reportq(*command, check=False)
    assert refused.returncode == 1 and "`products` (as `p`) has no access rule" in refused.stderr


def test_the_schema_takes_the_file_and_refuses_a_misspelt_key(reportq: Reportq) -> None:
    validator = Draft202012Validator(json.loads(reportq("schema", "access").stdout))

    assert validator.is_valid(tomllib.loads(ACCESS))
    assert not validator.is_valid(tomllib.loads(ACCESS.replace("where", "were")))
