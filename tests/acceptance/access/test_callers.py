"""Who may ask for a restricted report or for all rows, and which rules a later run obeys."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from access.billing import ACCESS, CLAIMS, Source
from api.support import listed, problem
from harness import Api, Postgres, Reportq, Serve, free_port
from harness.mail import Inbox
from harness.processes import eventually
from schedules.support import (
    DESTINATIONS,
    QUICK,
    Callers,
    define_schedule,
    lines,
    run_now,
    runs,
    save,
)

FILES = Source("files")
COUNT = "select count(*) as n from invoices"
TENANTS = "select distinct tenant_id, 'north' as regions from invoices"
SHARING_PRODUCTS = (
    'params.tenant = { type = "text", claim = "tenant_id", shared_tables = ["products"] }'
)
STRICTER = ACCESS.replace('"tenant_id = $tenant_id" }', '"tenant_id = $tenant_id and id < 5" }')


@pytest.fixture(autouse=True)
def _catalog(reportq: Reportq) -> Iterator[None]:
    FILES.prepare(reportq)
    reportq.write("access.toml", ACCESS)
    reportq.write("destinations.toml", DESTINATIONS)
    for table in ("invoices", "customers", "products"):
        reportq.write(f"reports/{table}.toml", FILES.definition(COUNT.replace("invoices", table)))
    reportq.write("reports/all.toml", FILES.definition(COUNT, "all_rows = true"))
    with closing(Inbox()) as inbox:
        reportq.env |= QUICK | {"REPORTQ_SECRET_SMTP": inbox.url}
        yield


@pytest.fixture(params=["with access.toml", "without access.toml"])
def any_catalog(request: pytest.FixtureRequest, reportq: Reportq) -> None:
    if request.param == "without access.toml":
        (reportq.catalog / "access.toml").unlink()
        claim = 'params.t = { type = "text", claim = "tenant_id" }'
        reportq.write(
            "reports/invoices.toml", FILES.definition(f"{COUNT} where tenant_id = $t", claim)
        )


def count(api: Api, report: str, **body: object) -> str:
    return lines(api.download(api.request(report, **body)))[0]


def refusal(api: Api, report: str, **body: object) -> str:
    return problem(api.call("POST", "/reports", json={"report": report, **body}), 403, "forbidden")


def test_a_caller_needs_just_the_claims_of_the_tables_that_are_read(
    reportq: Reportq, serve: Serve
) -> None:
    callers = Callers(reportq, serve)

    assert (count(callers.acme, "invoices"), count(callers.globex, "invoices")) == ("7", "3")
    assert count(callers.operator, "products") == "4"
    assert "`tenant_id`" in refusal(callers.operator, "invoices")
    assert "`regions`" in refusal(callers.acme, "customers")
    assert count(callers.backend, "customers", claims=CLAIMS) == "4"
    definitions = callers.acme.json("GET", "/definitions")["items"]
    missing = {each["name"]: each["missing_claims"] for each in definitions}
    assert missing == {"customers": ["regions"], "invoices": [], "products": []}
    body = {"report": "invoices", "params": {"tenant_id": "globex"}}
    problem(
        callers.acme.call("POST", "/reports", json=body), 400, "invalid_request", "params.tenant_id"
    )


def test_a_caller_whose_claim_has_changed_loses_its_files_and_gets_a_new_run(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.write("reports/invoices.toml", FILES.definition(COUNT, 'reuse_for = "1h"'))
    callers = Callers(reportq, serve)
    earlier = callers.acme.request("invoices")
    assert lines(callers.acme.download(earlier)) == ["7"]

    callers.change('tenant_id = "acme"', 'tenant_id = "globex"')

    refused = problem(callers.acme.call("GET", f"/reports/{earlier}"), 403, "forbidden")
    assert "no longer has the value of the claim `tenant_id`" in refused
    assert count(callers.acme, "invoices") == "3"


def test_all_rows_are_for_a_trusted_caller_that_acts_for_itself(
    reportq: Reportq, serve: Serve
) -> None:
    opening = 'all_rows = { require = { claims = { email = "jo@acme.example" } } }'
    reportq.write("reports/admins.toml", FILES.definition(COUNT, opening))
    callers = Callers(reportq, serve)

    assert count(callers.backend, "all") == count(callers.acme, "admins") == "14"
    assert count(callers.backend, "admins", claims={"email": "jo@acme.example"}) == "14"
    for api in (callers.acme, callers.operator):
        assert "every tenant's rows" in refusal(api, "all")
    for claims in ({}, {"tenant_id": "acme"}):
        refusal(callers.backend, "all", claims=claims)
        refusal(callers.backend, "admins", claims=claims)
    refusal(callers.globex, "admins")
    assert "every tenant's rows" in reportq.refusal("all", "--claim", "tenant_id=acme")
    assert callers.acme.call("POST", "/schedules", json={"report": "all"}).status_code == 403


def test_a_lists_column_sets_each_rows_claim(reportq: Reportq, serve: Serve) -> None:
    reportq.write("reports/tenants.toml", FILES.definition(TENANTS, "all_rows = true"))
    define_schedule(reportq, "each", 'report = "invoices"\nfor_each.report = "tenants"')
    reportq("check", "--catalog", reportq.catalog)
    server = serve()

    assert run_now(server, "each")["status"] == "succeeded"

    made = [each for each in listed(server, schedule="each") if each["report"] == "invoices"]
    counts = {
        each["params"]["tenant_id"]: lines(server.download(each["hashcode"])) for each in made
    }
    assert counts == {"acme": ["7"], "ACME": ["4"], "globex": ["3"]}


@pytest.mark.parametrize("keys", ['for_each.report = "tenants"', 'claims.tenant_id = "acme"'])
def test_a_schedule_cannot_make_all_rows_for_one_tenant(
    reportq: Reportq, serve: Serve, keys: str
) -> None:
    reportq.write("reports/tenants.toml", FILES.definition(TENANTS, "all_rows = true"))
    named = 'all_rows = true\nfilename = "all-{tenant_id}"'
    reportq.write("reports/all.toml", FILES.definition(COUNT, named))
    define_schedule(reportq, "each", f'report = "all"\n{keys}')

    assert reportq("check", "--catalog", reportq.catalog, check=False).returncode == 1
    server = serve()
    if server.call("POST", "/schedules/each/run").ok:
        assert run_now(server, "each")["status"] == "failed"
    assert all(each["report"] != "all" for each in listed(server, schedule="each"))


def test_a_list_cannot_name_a_tenant_by_a_fraction(reportq: Reportq, serve: Serve) -> None:
    reportq.define("tenants", 'all_rows = true\nsql = "select 1.10 as tenant_id"')
    define_schedule(reportq, "each", 'report = "invoices"\nfor_each.report = "tenants"')

    assert "make it text" in run_now(serve(), "each")["error"]["detail"]


def test_a_lists_row_stays_within_the_schedules_claims(reportq: Reportq, serve: Serve) -> None:
    reportq.write("reports/tenants.toml", FILES.definition(TENANTS, "all_rows = true"))
    keys = 'for_each.report = "tenants"\nclaims.tenant_id = ["acme", "ACME"]'
    define_schedule(reportq, "each", f'report = "invoices"\n{keys}')
    server = serve()

    counts = run_now(server, "each")["counts"]

    assert (counts["succeeded"], counts["failed"]) == (2, 1)


def test_a_schedules_run_obeys_the_current_rules(reportq: Reportq, serve: Serve) -> None:
    acme = Callers(reportq, serve).acme
    schedule = save(acme, "invoices")
    assert lines(acme.download(run_now(acme, schedule)["hashcode"])) == ["7"]

    reportq.write("access.toml", STRICTER)

    assert lines(acme.download(run_now(acme, schedule)["hashcode"])) == ["2"]


def test_a_redrive_obeys_the_current_rules(
    reportq: Reportq, serve: Serve, postgres: Postgres, billing_postgres: Source
) -> None:
    (reportq.catalog / "access.toml").unlink()
    down = {"db": postgres.url.replace(str(postgres.port), str(free_port())), "up": postgres.url}
    reportq.env |= {f"REPORTQ_SECRET_{name.upper()}": url for name, url in down.items()}
    definitions = {"own": "", "every": "all_rows = true"}
    for name, top in definitions.items():
        reportq.write(f"reports/{name}.toml", billing_postgres.definition(COUNT, top))
    callers = Callers(reportq, serve, env={"REPORTQ_MAX_ATTEMPTS": "1"})
    own, every = callers.acme.request("own"), callers.backend.request("every")
    assert callers.acme.wait(own)["status"] == callers.backend.wait(every)["status"] == "failed"

    reportq.write("access.toml", STRICTER)
    for name, top in definitions.items():
        definition = billing_postgres.definition(COUNT, top).replace('"db"', '"up"')
        reportq.write(f"reports/{name}.toml", definition)
    callers.operator.json("POST", "/ops/redrive", json={})

    assert lines(callers.acme.download(own)) == ["2"]
    assert lines(callers.backend.download(every)) == ["314"]


def test_a_caller_is_told_no_detail_of_a_source_or_a_refusal(
    reportq: Reportq, serve: Serve, billing_postgres: Source
) -> None:
    billing_postgres.prepare(reportq)
    reportq.write(
        "reports/cast.toml", billing_postgres.definition("select number::int from invoices")
    )
    reportq.write("reports/unruled.toml", billing_postgres.definition("table pg_class"))
    acme = Callers(reportq, serve).acme

    for report, code, detail in [
        ("cast", "sql_error", "integer"),
        ("unruled", "bad_definition", "pg_"),
    ]:
        error = acme.wait(acme.request(report))["error"]
        assert error["code"] == code and detail not in error["detail"]
    assert count(acme, "invoices") == "7"


def test_a_caller_who_has_left_a_tenant_gets_none_of_its_figures(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.write("templates/limit.typ", '#panic("the count is " + str(sys.inputs.rows.at(0).n))')
    reportq.write("reports/limit.toml", FILES.definition(COUNT, 'template = "templates/limit.typ"'))
    callers = Callers(reportq, serve)
    schedule = save(callers.acme, "limit", format="pdf")
    assert "the count is 7" in run_now(callers.acme, schedule)["error"]["detail"]
    assert count(callers.acme, "invoices") == "7"

    callers.change('tenant_id = "acme"', 'tenant_id = "globex"')

    reports = callers.acme.json("GET", "/reports")["items"]
    runs = callers.acme.json("GET", f"/schedules/{schedule}/runs")["items"]
    assert [report["progress"]["rows"] for report in reports] == [0, 0]
    assert [run["status"] for run in runs] == ["failed"]
    assert "the count is" not in str([reports, runs])


@pytest.mark.parametrize(
    "keys",
    [
        'require.claims.tenant_id = "acme"\ntables.t.path = "d/acme/t.csv"',
        'params.tenant_id = { type = "text", claim = "tenant_id" }\n'
        'tables.t.path = "d/{tenant_id}/t.csv"',
    ],
)
def test_a_file_that_depends_on_a_claim_needs_it_still(
    reportq: Reportq, serve: Serve, keys: str
) -> None:
    (reportq.catalog / "access.toml").unlink()
    reportq.write("d/acme/t.csv", "n\n1\n")
    reportq.define("r", f'sql = "from t"\n{keys}')
    callers = Callers(reportq, serve)
    earlier = callers.acme.request("r")
    assert lines(callers.acme.download(earlier)) == ["1"]

    callers.change('tenant_id = "acme"', 'tenant_id = "globex"')

    problem(callers.acme.call("GET", f"/reports/{earlier}"), 403, "forbidden")


def test_a_requests_zone_does_not_move_a_claim(reportq: Reportq) -> None:
    parameter = 'params.since = { type = "timestamp", claim = "since" }'
    reportq.write("access.toml", "")
    reportq.define("r", f'sql = "select extract(epoch from $since)::int"\n{parameter}')

    file = reportq.run("r", "--claim=since=1970-01-02", "--timezone=Asia/Tokyo")
    assert lines(file.read_bytes()) == ["86400"]


def test_a_backend_that_has_lost_its_trust_loses_its_users_files(
    reportq: Reportq, serve: Serve
) -> None:
    callers = Callers(reportq, serve)
    earlier = callers.backend.request("invoices", claims=CLAIMS)
    assert lines(callers.backend.download(earlier)) == ["7"]

    callers.change("trusted = true", "trusted = false")

    problem(callers.backend.call("GET", f"/reports/{earlier}"), 403, "forbidden")


@pytest.mark.parametrize(
    ("query", "top"),
    [
        ("select distinct tenant_id as filename from invoices", "all_rows = true"),
        ("select name || '@example.com' as \"to\" from products", ""),
        ("select name as filename from products where name <> $tenant_id", ""),
    ],
)
def test_a_list_that_spans_tenants_does_not_borrow_its_authors_tenant(
    reportq: Reportq, serve: Serve, query: str, top: str
) -> None:
    reportq.write("reports/names.toml", FILES.definition(query, top))
    callers = Callers(reportq, serve)
    callers.change("trusted = true", 'trusted = true\nclaims.tenant_id = "acme"')

    run = run_now(
        callers.backend, save(callers.backend, report="invoices", for_each={"report": "names"})
    )

    assert "the list has no such column" in str(run)


@pytest.mark.usefixtures("any_catalog")
def test_all_rows_are_not_delivered_to_one_tenant(reportq: Reportq, serve: Serve) -> None:
    callers = Callers(reportq, serve)
    callers.change("trusted = true", 'trusted = true\nclaims.tenant_id = "acme"')

    deliver = [{"destination": "acme-drop"}]
    assert "rows of several" in refusal(callers.backend, "all", deliver=deliver)


@pytest.mark.usefixtures("any_catalog")
@pytest.mark.parametrize(
    ("query", "top"),
    [
        ("select 'en' as locale from products", "all_rows = true"),
        ("select name as filename from products", ""),
        ("select name as filename from products where name <> $tenant", SHARING_PRODUCTS),
    ],
)
def test_a_list_of_all_tenants_recipients_must_name_each_ones_tenant(
    reportq: Reportq, query: str, top: str
) -> None:
    reportq.write("reports/names.toml", FILES.definition(query, top))
    keys = 'for_each.report = "names"\nclaims.tenant_id = "acme"'
    define_schedule(reportq, "each", f'report = "invoices"\n{keys}')

    checked = reportq("check", "--catalog", reportq.catalog, check=False)

    assert "may be of any tenant" in checked.stderr


@pytest.mark.usefixtures("any_catalog")
def test_a_schedule_stays_with_the_tenant_that_it_was_saved_for(
    reportq: Reportq, serve: Serve
) -> None:
    callers = Callers(reportq, serve)
    deliver = [{"destination": "mail", "to": ["jo@acme.example"]}]
    path = "/schedules/" + save(callers.acme, "invoices", deliver=deliver)
    paused = callers.acme.json("GET", path) | {"paused": True}
    assert callers.acme.call("PUT", path, json=paused).ok

    callers.change('tenant_id = "acme"', 'tenant_id = "globex"')

    refused = problem(callers.acme.call("PUT", path, json=paused), 403, "forbidden")
    assert "another value of the claim `tenant_id`" in refused


def test_two_tenants_rows_are_not_delivered_to_one(reportq: Reportq, serve: Serve) -> None:
    (reportq.catalog / "access.toml").unlink()
    claim = 'params.t = { type = "text", list = true, claim = "tenant_id" }'
    reportq.write("reports/r.toml", FILES.definition(f"{COUNT} where tenant_id in ($t)", claim))
    backend = Callers(reportq, serve).backend
    deliver = [{"destination": "acme-drop"}]

    assert count(backend, "r", claims={"tenant_id": ["acme"]}, deliver=deliver) == "7"
    both = {"tenant_id": ["acme", "globex"]}
    assert "rows of several" in refusal(backend, "r", claims=both, deliver=deliver)


@pytest.mark.parametrize("key", ["t", "tenantid", "org"])
def test_a_schedules_claim_under_a_wrong_name_is_an_error(reportq: Reportq, key: str) -> None:
    claim = 'params.t = { type = "text", claim = "tenant_id" }'
    reportq.write("reports/r.toml", FILES.definition(f"{COUNT} where tenant_id = $t", claim))
    reportq.write("reports/tenants.toml", FILES.definition(TENANTS, "all_rows = true"))
    keys = f'for_each.report = "tenants"\nclaims.{key} = "acme"'
    define_schedule(reportq, "each", f'report = "r"\n{keys}')

    assert "write `tenant_id`" in reportq("check", "--catalog", reportq.catalog, check=False).stderr


def test_a_schedule_may_pass_a_claim_that_only_its_list_requires(reportq: Reportq) -> None:
    claim = 'params.t = { type = "text", claim = "tenant_id" }'
    reportq.write("reports/r.toml", FILES.definition(f"{COUNT} where tenant_id = $t", claim))
    top = 'require.claims.tenant_tier = "gold"'
    reportq.write("reports/tenants.toml", FILES.definition("select 'acme' as t from products", top))
    keys = 'for_each.report = "tenants"\nclaims.tenant_tier = "gold"'
    define_schedule(reportq, "each", f'report = "r"\n{keys}')

    checked = reportq("check", "--catalog", reportq.catalog, check=False)

    assert "schedules/each.toml" not in checked.stderr


@pytest.mark.parametrize("tenant", ["1.10", "1_23"])
def test_an_unquoted_number_is_the_tenant_as_written(
    reportq: Reportq, serve: Serve, tenant: str
) -> None:
    reportq.define("own", 'sql = "select $tenant_id as tenant"')
    define_schedule(reportq, "daily", f'report = "own"\nclaims.tenant_id = {tenant}')
    callers = Callers(reportq, serve)
    callers.change('tenant_id = "acme"', f"tenant_id = {tenant}")

    assert count(callers.acme, "own") == tenant
    hashcode = run_now(callers.operator, "daily")["hashcode"]
    assert callers.operator.get(hashcode)["params"] == {"tenant_id": tenant}


def test_a_broken_definition_still_tells_the_tenants_claim(reportq: Reportq, serve: Serve) -> None:
    (reportq.catalog / "access.toml").unlink()
    reportq.define("r", 'bogus = 1\nparams.t = { type = "text", claim = "tenant_id" }')
    callers = Callers(reportq, serve)
    callers.change("trusted = true", 'trusted = true\nclaims.tenant_id = "acme"')

    deliver = [{"destination": "acme-drop"}]
    assert "rows of several" in refusal(callers.backend, "all", deliver=deliver)


def test_a_list_has_no_pivot(reportq: Reportq) -> None:
    pivot = 'all_rows = true\npivot = { rows = ["filename"], columns = "k", values = ["v"] }'
    reportq.define("keys", f"{pivot}\nsql = \"select 'a' as filename, 'tenant_id' as k, 7 as v\"")
    define_schedule(reportq, "each", 'report = "invoices"\nfor_each.report = "keys"')

    checked = reportq("check", "--catalog", reportq.catalog, check=False)

    assert "a list cannot have a `pivot`" in checked.stderr


def test_a_refusal_does_not_list_the_other_tenants(reportq: Reportq) -> None:
    claim = 'params.t = { type = "text", claim = "tenant_id", choices = ["globex"] }'
    reportq.write("reports/r.toml", FILES.definition(f"{COUNT} where tenant_id = $t", claim))

    refused = reportq.refusal("r", "--claim=tenant_id=acme")

    assert "`choices`" in refused and "globex" not in refused


@pytest.mark.parametrize("broken", ["list", "row"])
def test_a_redriven_for_each_obeys_the_current_rules(
    reportq: Reportq, serve: Serve, postgres: Postgres, billing_postgres: Source, broken: str
) -> None:
    (reportq.catalog / "access.toml").unlink()
    down = postgres.url.replace(str(postgres.port), str(free_port()))
    reportq.env |= {"REPORTQ_SECRET_DOWN": down, "REPORTQ_SECRET_DB": postgres.url}
    definitions = {
        "list": billing_postgres.definition("select 'globex' as filename", "all_rows = true"),
        "row": billing_postgres.definition(COUNT),
    }
    for name, text in definitions.items():
        reportq.write(
            f"reports/{name}.toml", text.replace('"db"', '"down"' if name == broken else '"db"')
        )
    callers = Callers(reportq, serve, env={"REPORTQ_MAX_ATTEMPTS": "1"})
    callers.change("trusted = true", 'trusted = true\nclaims.tenant_id = "acme"')
    schedule = save(callers.backend, "row", for_each={"report": "list"})
    assert run_now(callers.backend, schedule)["status"] == "failed"

    reportq.write("access.toml", ACCESS)
    reportq.write(f"reports/{broken}.toml", definitions[broken])
    redriven = callers.operator.json("POST", "/ops/redrive", json={})

    if broken == "row":
        assert "which its row of the list did not set" in str(redriven)
    else:
        eventually(lambda: "no such column" in str(runs(callers.backend, schedule)), "the refusal")
