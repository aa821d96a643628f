"""A secret, database, schema or path for each tenant."""

import re
import socket
from dataclasses import replace

import pytest

from harness import Postgres, Reportq
from harness.mysql import MySql, running_mysql
from sources.tables import rows

ACCESS = 'tenant = "tenant_id"\nclaims.tenant_id.type = "text"\n[tables]\n'
TENANTS = ("acme", "globex")


@pytest.fixture(autouse=True)
def _access(reportq: Reportq, postgres: Postgres) -> None:
    reportq.write("access.toml", ACCESS)
    reportq.env["REPORTQ_SECRET_MAIN"] = postgres.url


@pytest.fixture(scope="module", autouse=True)
def _tenants(postgres: Postgres) -> None:
    postgres.psql("create table public.own_plans as select 'basic' as plan")
    postgres.psql("create extension if not exists citext; create schema t_empty")
    for tenant in TENANTS:
        notes = f"select '{tenant}' as note, n from generate_series(1, 2) n"
        postgres.psql(
            f"create schema t_{tenant}; create table t_{tenant}.notes as {notes};"
            f"create database db_{tenant}"
        )
        own = replace(postgres, database=f"db_{tenant}")
        own.psql(f"create table notes as {notes}; create view all_notes as table notes")


def define(reportq: Reportq, keys: str, query: str = "select distinct note from notes") -> None:
    reportq.define("r", f'tables.t = {{ {keys}, query = "{query}" }}')


def run(reportq: Reportq, tenant: str) -> list[list[str]]:
    return rows(reportq.run("r", f"--claim=tenant_id={tenant}"))


def refusal(reportq: Reportq, tenant: str) -> str:
    return reportq.refusal("r", f"--claim=tenant_id={tenant}")


def test_each_tenant_has_its_secret(reportq: Reportq, postgres: Postgres) -> None:
    for name, tenant in {"ACME": "acme", "A_B": "globex"}.items():
        reportq.env[f"REPORTQ_SECRET_DB_{name}"] = replace(postgres, database=f"db_{tenant}").url
    define(reportq, 'postgres.secret = "db-{tenant_id}"', "select distinct note from all_notes")

    assert (run(reportq, "acme"), run(reportq, "a-b")) == ([["acme"]], [["globex"]])
    for other in ("ACME", "a_b", "A-B", "initech"):
        assert "(secret_missing)" in refusal(reportq, other)
    assert "REPORTQ_SECRET_DB___615F62" in refusal(reportq, "a_b")
    for unfit in ("a.b", "a/b", "a b", "ä"):
        assert "letters, digits, - and _" in refusal(reportq, unfit)


def test_what_may_lead_out_of_a_tenants_database_needs_trust(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql("create database db_linked")
    linked = replace(postgres, database="db_linked")
    linked.psql(
        "create extension postgres_fdw; create server central foreign data wrapper postgres_fdw;"
        "create foreign table billing (n int) server central;"
        "create view totals as select sum(n) from billing;"
        "create view neighbors as select datname from pg_database;"
        "create function total() returns bigint language sql as 'select sum(n) from billing'"
    )
    reportq.env["REPORTQ_SECRET_DB_ACME"] = linked.url

    for query in ("table billing", "table totals", "table neighbors", "select total()"):
        define(reportq, 'postgres.secret = "db-{tenant_id}"', query)
        assert "to `trusted`" in refusal(reportq, "acme")


def test_a_fixed_database_is_not_the_one_of_a_tenants_secret(
    reportq: Reportq, postgres: Postgres
) -> None:
    reportq.env["REPORTQ_SECRET_DB_ACME"] = replace(postgres, database="db_acme").url
    define(reportq, 'postgres = { secret = "db-{tenant_id}", database = "db_globex" }')

    assert "`database` cannot name another" in refusal(reportq, "acme")


def test_no_tenant_reaches_another_secret_of_the_catalog(
    reportq: Reportq, postgres: Postgres
) -> None:
    reportq.env |= {f"REPORTQ_SECRET_DB_{name}": postgres.url for name in ("ADMIN", "ACME_COPY")}
    define(reportq, 'postgres.secret = "db-{tenant_id}"', "select 1")
    for name, secret in {"admin": "db-admin", "copy": "db-{tenant_id}-copy"}.items():
        reportq.define(name, f'tables.t = {{ postgres.secret = "{secret}", query = "select 1" }}')

    for tenant in ("admin", "acme-copy"):
        assert "not the tenant's own" in refusal(reportq, tenant)
    assert rows(reportq.run("copy", "--claim=tenant_id=acme")) == [["1"]]


def test_each_tenant_has_its_database_and_rules_still_apply(reportq: Reportq) -> None:
    keys = 'postgres = { secret = "main", database = "db_{tenant_id}" }'
    define(reportq, keys)
    assert [run(reportq, tenant) for tenant in TENANTS] == [[["acme"]], [["globex"]]]
    assert "longer than 63 bytes" in refusal(reportq, "a" * 61)
    define(reportq, keys, "select datname from pg_database")
    assert "has no access rule" in refusal(reportq, "acme")

    reportq.write("access.toml", f'{ACCESS}notes.where = "n = 1"')
    define(reportq, keys, "select n from notes")
    assert run(reportq, "acme") == [["1"]]
    define(reportq, keys, "select n from all_notes")
    assert "is a view" in refusal(reportq, "acme")


def test_a_schema_covers_only_its_own_tables(reportq: Reportq) -> None:
    keys = 'postgres = { secret = "main", schema = "t_{tenant_id}" }'
    define(reportq, keys)
    assert [run(reportq, tenant) for tenant in TENANTS] == [[["acme"]], [["globex"]]]
    for tenant in ("ACME", "initech"):
        assert f"has no schema `t_{tenant}`" in refusal(reportq, tenant)
    define(reportq, keys, "table own_plans")
    assert "as in `public.own_plans`" in refusal(reportq, "acme")
    define(reportq, keys, "select 'Jo'::citext = 'jo'")
    assert run(reportq, "acme") == [["true"]], "an extension's operators are in reach"

    for table in ("t_globex.notes", "public.own_plans"):
        define(reportq, keys, f"table {table}")
        assert "has no access rule" in refusal(reportq, "acme")
    reportq.write("access.toml", f"{ACCESS}own_plans.shared = true\nnotes.shared = true")
    assert run(reportq, "acme") == [["basic"]]
    define(reportq, keys, "table t_globex.notes")
    assert "may be another tenant's" in refusal(reportq, "empty")


def test_a_database_on_mysql_covers_only_its_own_tables(
    reportq: Reportq, mariadb_server: MySql
) -> None:
    reportq.env["REPORTQ_SECRET_MAIN"] = mariadb_server.url
    keys = 'mysql = { secret = "main", database = "billing_{tenant_id}" }'
    define(reportq, keys, "select count(*) from invoices")
    assert run(reportq, "copy") == [["7"]]

    define(reportq, keys, "select count(*) from billing.invoices")
    assert "has no access rule" in refusal(reportq, "copy")


@pytest.mark.parametrize(
    "path", ["d/y/{tenant_id}/notes.csv", "d/y/{tenant_id}", "d/*/{tenant_id}/*.csv"]
)
def test_a_path_matches_its_tenant_exactly(reportq: Reportq, path: str) -> None:
    for tenant in ("acme", "ACME", "acme2"):
        reportq.write(f"d/y/{tenant}/notes.csv", f"note\n{tenant}\n")
    reportq.define("r", f'sql = "from notes"\ntables.notes.path = "{path}"')

    assert (run(reportq, "acme"), run(reportq, "ACME")) == ([["acme"]], [["ACME"]])
    assert "(source_missing)" in refusal(reportq, "Acme")
    for unfit in ("*", "..", "acme/../ACME"):
        assert "letters, digits, - and _" in refusal(reportq, unfit)


@pytest.mark.parametrize("start", ["{catalog}", "../catalog"])
def test_a_folder_is_taken_however_its_path_is_written(reportq: Reportq, start: str) -> None:
    reportq.write("d/archive/globex/notes.csv", "note\nforeign\n")
    archive = start.format(catalog=reportq.catalog) + "/d/archive/{tenant_id}"
    reportq.define("old", f'sql = "from notes"\ntables.notes.path = "{archive}"')
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}"')

    assert "not the tenant's own" in refusal(reportq, "archive")


def test_no_tenant_reaches_a_place_that_the_catalog_names(reportq: Reportq) -> None:
    reportq.write("d/all/notes.csv", "note\neveryone's\n")
    main = 'postgres = { secret = "main", database = "db_main" }, query = "select 1"'
    tables = f'tables = {{ a.path = "d/all/notes.csv", b = {{ {main} }} }}'
    reportq.define("admin", f'all_rows = true\nsql = "from a, b"\n{tables}')

    define(reportq, 'postgres = { secret = "main", database = "db_{tenant_id}" }')
    assert "not the tenant's own" in refusal(reportq, "main")
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}"')
    assert "not the tenant's own" in refusal(reportq, "all")

    other = 'postgres = { secret = "main", schema = "t_{tenant_id}_old" }'
    reportq.define("old", f'tables.t = {{ {other}, query = "table t_main.notes" }}')
    define(reportq, 'postgres = { secret = "main", schema = "t_{tenant_id}" }')
    for tenant in ("main", "acme_old"):
        assert "not the tenant's own" in refusal(reportq, tenant)


def test_a_rule_for_a_tenants_own_schema_does_not_cover_a_fixed_one(reportq: Reportq) -> None:
    reportq.write("access.toml", f'{ACCESS}notes.where = "n = 1"')
    own = 'postgres = { secret = "main", schema = "t_{tenant_id}" }'
    reportq.define("own", f'tables.t = {{ {own}, query = "table notes" }}')
    define(reportq, 'postgres.secret = "main"', "table t_globex.notes")

    assert "outside the tenant's own database or schema" in refusal(reportq, "acme")
    table = 'tables.t = { postgres.secret = "main", query = "table t_globex.notes" }'
    reportq.define("r", f"{table}\naccess.tables.notes.shared = true")
    assert "outside the tenant's own database or schema" in refusal(reportq, "acme")
    reportq.write("access.toml", f"{ACCESS}notes.shared = true")
    reportq.define("r", table)
    assert "outside the tenant's own database or schema" in refusal(reportq, "acme")


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ('path = "d/*/{tenant_id}/a.csv"', 'path = "d/2026/main/a.csv"'),
        ('path = "d/{tenant_id}/a.csv"', 'path = "d/{main,old}/a.csv"'),
        ('path = "d/{tenant_id}/a.csv"', 'path = "d/main*/a.csv"'),
        ('path = "d/{tenant_id}/a.csv"', 'path = "e/../d/.//main/a.csv"'),
        ('path = "d/{tenant_id}"', 'paht = "d/main/a.csv"'),
        (
            'postgres = { secret = "db", schema = "{tenant_id}" }, query = "select 1"',
            'postgres.secret = "db", query = "select * from main.notes"',
        ),
        (
            'postgres.secret = "db-{tenant_id}", query = "select 1"',
            'postgres.secret = "arn:aws:x:secret:db-main-AbCdEf", query = "table t"',
        ),
    ],
)
def test_a_name_is_taken_however_the_catalog_writes_it(
    reportq: Reportq, own: str, other: str
) -> None:
    reportq.define("r", f'sql = "from t"\ntables.t = {{ {own} }}')
    reportq.define("admin", f'all_rows = true\nsql = "from t"\ntables.t = {{ {other} }}')

    assert "not the tenant's own" in refusal(reportq, "main")


def test_in_tells_the_tenant_only_if_its_parents_rule_does(reportq: Reportq) -> None:
    rules = '"old.notes".where = "tenant_id = $tenant_id"\n'
    rules += 'notes.where = "n = 1"\nlines = { column = "n", in = "notes.n" }'
    reportq.write("access.toml", ACCESS + rules)
    notes = 'sql = "from lines"\ntables.notes.path = "d/{tenant_id}/notes.csv"'
    reportq.define("own", notes + '\ntables.lines.path = "d/{tenant_id}/lines.csv"')
    reportq.define("r", notes + '\ntables.lines.path = "d/*/lines.csv"')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


@pytest.mark.parametrize("path", ["d", "d/**"])
def test_every_tenants_folder_cannot_be_shared(reportq: Reportq, path: str) -> None:
    reportq.write("access.toml", f"{ACCESS}plans.shared = true")
    reportq.define("own", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}/notes.csv"')
    reportq.define("r", f'sql = "from plans"\ntables.plans.path = "{path}"')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


@pytest.mark.parametrize(
    "path",
    ["d/*/notes.csv", "d/globex/notes.csv", "d/*/old/notes.csv", "d/globex/old/notes.csv", "old"],
)
@pytest.mark.parametrize("rule", ['where = "n = 1"', "shared = true"])
def test_a_rule_for_a_tenants_own_files_does_not_cover_everyones(
    reportq: Reportq, path: str, rule: str
) -> None:
    reportq.write("access.toml", f"{ACCESS}notes.{rule}")
    reportq.define("own", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}/notes.csv"')
    reportq.define("r", f'sql = "from notes"\ntables.notes.path = "{path}"')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


def test_a_server_that_ignores_case_keeps_tenants_apart(reportq: Reportq) -> None:
    with running_mysql("mariadb", "--lower-case-table-names=1") as server:
        reportq.env["REPORTQ_SECRET_MAIN"] = server.url.removesuffix("/shop")
        define(reportq, 'mysql = { secret = "main", database = "{tenant_id}" }', "select 1")

        assert run(reportq, "shop") == [["1"]]
        assert "no database that is spelled `SHOP`" in refusal(reportq, "SHOP")


def test_check_needs_a_tenant_to_check_against(reportq: Reportq) -> None:
    define(reportq, 'postgres = { secret = "main", schema = "t_{tenant_id}" }')
    check = ["check", "--catalog", str(reportq.catalog)]

    unchecked = reportq(*check, check=False)

    assert unchecked.returncode == 1 and "--claim tenant_id=VALUE" in unchecked.stdout
    reportq(*check, "--offline")
    assert "note  text" in reportq(*check, "--claim", "tenant_id=acme").stdout


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('path = "d/{tenant_id}*.csv"', "whole segment"),
        ('path = "d/{tenant_id}/../all.csv"', "another tenant's files"),
        ('path = "d/**/{tenant_id}/a.csv"', "another tenant's files"),
        ('path = "d/{user}/a.csv"', "only the tenant's claim"),
        ('postgres.secret = "db-{chosen}", query = "select 1"', "not the name of a claim"),
        ('postgres.secret = "arn:aws:x:{tenant_id}", query = "select 1"', "not by its ARN"),
    ],
)
def test_a_placeholder_that_could_reach_further_is_a_mistake(
    reportq: Reportq, keys: str, cause: str
) -> None:
    params = 'params.chosen.type = "text"\nparams.user = { type = "text", claim = "sub" }'
    reportq.define("r", f'sql = "from t"\n{params}\ntables.t = {{ {keys} }}')

    assert cause in reportq("check", "--catalog", reportq.catalog, check=False).stderr


def test_inheritance_does_not_lead_into_another_tenants_schema(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql(
        "create table public.own_memos (note text);"
        "create table t_globex.own_memos () inherits (public.own_memos);"
        "create table t_acme.visits (note text) partition by list (note);"
        "create table t_globex.visits partition of t_acme.visits default"
    )
    reportq.write("access.toml", f'{ACCESS}"public.own_memos".shared = true')

    for table, cause in [
        ("t_globex.own_memos", "has no access rule"),
        ("public.own_memos", "which inherits from it"),
        ("visits", "in another tenant's schema"),
    ]:
        define(
            reportq, 'postgres = { secret = "main", schema = "t_{tenant_id}" }', f"table {table}"
        )
        assert cause in refusal(reportq, "acme")


def test_a_partition_in_a_tenants_schema_does_not_lose_its_parents_rule(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql(
        "create table public.own_calls (tenant_id text, note text) partition by list (note);"
        "create table t_globex.calls partition of public.own_calls default;"
        "insert into own_calls values ('acme', 'open'), ('acme', 'secret'), ('globex', 'open')"
    )
    query = "select note from t_globex.calls where tenant_id = $tenant_id"
    define(reportq, 'postgres = { secret = "main", schema = "t_{tenant_id}" }', query)
    rule = f"{ACCESS}'public.own_calls'.where = \"note = 'open'"

    reportq.write("access.toml", f'{rule} and tenant_id = $tenant_id"')
    assert run(reportq, "acme") == [["open"]]

    reportq.write("access.toml", f'{rule}"')
    assert "inherits from `public.own_calls`" in refusal(reportq, "acme")


def test_in_does_not_match_keys_across_the_tenants_schemas(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql(
        "create table public.own_bills (id int, tenant_id text);"
        "create table public.own_items (bill_id int);"
        "create table t_globex.own_items () inherits (public.own_items)"
    )
    rules = """
    own_bills.where = "tenant_id = $tenant_id"
    own_items = { column = "bill_id", in = "own_bills.id" }
    """
    reportq.write("access.toml", ACCESS + rules)
    own = 'postgres = { secret = "main", schema = "t_{tenant_id}" }, query = "table notes"'
    reportq.define("own", f"tables.t = {{ {own} }}")
    define(reportq, 'postgres.secret = "main"', "table own_items")

    assert "needs a `where`" in refusal(reportq, "acme")


def test_a_merge_table_needs_trust(reportq: Reportq, mariadb_server: MySql) -> None:
    mariadb_server.sql(
        "create table part (note text) engine = myisam;"
        "create table merged (note text) engine = merge union = (part)"
    )
    reportq.env["REPORTQ_SECRET_DB_ACME"] = mariadb_server.url
    define(reportq, 'mysql.secret = "db-{tenant_id}"', "table merged")

    assert 'add "merged" to `trusted`' in refusal(reportq, "acme")


def test_a_shared_rule_without_a_schema_stays_out_of_a_tenants_place(
    reportq: Reportq, postgres: Postgres
) -> None:
    replace(postgres, database="db_globex").psql("create schema t_acme")
    postgres.psql("create schema old_globex; create table old_globex.lands (name text)")
    reportq.write("access.toml", f"{ACCESS}notes.shared = true\nlands.shared = true")
    reportq.env["REPORTQ_SECRET_DB_GLOBEX"] = replace(postgres, database="db_globex").url
    own = 'postgres = { secret = "main", schema = "t_{tenant_id}" }'
    for name, keys in {"by_schema": own, "by_secret": 'postgres.secret = "db-{tenant_id}"'}.items():
        reportq.define(name, f'tables.t = {{ {keys}, query = "table notes" }}')

    define(reportq, own, "table old_globex.lands")
    assert "needs a rule of its own" in refusal(reportq, "acme")
    for keys, table in [
        ('postgres.secret = "db-globex"', "notes"),
        ('postgres = { secret = "db-globex", schema = "t_{tenant_id}" }', "public.notes"),
        ('postgres = { secret = "main", schema = "t_globex" }', "notes"),
    ]:
        define(reportq, keys, f"table {table}")
        assert "outside the tenant's own database or schema" in refusal(reportq, "acme")


@pytest.mark.parametrize(
    ("query", "cause"),
    [("table notes", "outside the tenant's own"), ("select count_notes()", '"public.count_notes"')],
)
@pytest.mark.parametrize("secret", ["server", "arn:aws:x:secret:db-globex-AbCdEf"])
def test_one_tenants_database_is_known_by_any_name(
    reportq: Reportq, postgres: Postgres, secret: str, query: str, cause: str
) -> None:
    globex = replace(postgres, database="db_globex")
    globex.psql("create or replace function count_notes() returns bigint return 2")
    variable = "REPORTQ_SECRET_" + re.sub(r"\W", "_", secret).upper()
    reportq.env[variable] = globex.url
    reportq.write("access.toml", f'trusted = ["count_notes"]\n{ACCESS}notes.shared = true')
    own = 'secret = "server", database = "db_{tenant_id}"'
    if secret != "server":
        own = 'secret = "db-{tenant_id}"'
    reportq.define("own", f'tables.t = {{ postgres = {{ {own} }}, query = "table notes" }}')
    define(reportq, f'postgres.secret = "{secret}"', query)

    assert cause in refusal(reportq, "acme")


@pytest.mark.parametrize("mistake", ['sqll = "from notes"', 'sql = "from notes" oops'])
@pytest.mark.parametrize(
    ("rule", "own", "other"),
    [
        ("notes.where = 'n = 1'", "notes.path = 'd/{org}/a.csv'", "notes.path = 'd/*/a.csv'"),
        ("notes.where = 'n = 1'", "notes.path = '{org}/a.csv'", "notes.path = '*/a.csv'"),
        ("notes.where = 'n = 1'", "notes.path = 'd/{org}/a.csv'", "notes.path = 'old/*/a.csv'"),
        ("notes.shared = true", "notes.path = 'd/{org}/a.csv'", "notes.path = 'd/globex/a.csv'"),
        ("notes.shared = true", "lines.path = 'a.csv'", "notes.path = 'a.csv'"),
    ],
)
def test_a_broken_definition_still_guards_its_files(
    reportq: Reportq, mistake: str, rule: str, own: str, other: str
) -> None:
    reportq.write("access.toml", f"{ACCESS}{rule}\nlines.where = 'tenant_id = $tenant_id'")
    reportq.define("own", f"{mistake}\ntables.{own}")
    reportq.define("r", f'sql = "from notes"\ntables.{other}')

    assert "may read the same rows" in refusal(reportq, "acme")


@pytest.mark.parametrize("key", ['host = "localhost"', "port = PORT", 'user = "admin"'])
def test_no_key_leads_a_tenants_secret_elsewhere(
    reportq: Reportq, postgres: Postgres, key: str
) -> None:
    reportq.env["REPORTQ_SECRET_DB_ACME"] = postgres.url
    reportq.write("access.toml", ACCESS)
    with socket.create_server(("127.0.0.1", 0)) as other_server:
        key = key.replace("PORT", str(other_server.getsockname()[1]))
        define(reportq, f'postgres = {{ secret = "db-{{tenant_id}}", {key} }}')

        assert f"`{key.split()[0]}` cannot name another" in refusal(reportq, "acme")


def test_a_broken_definition_still_guards_its_schemas(reportq: Reportq) -> None:
    reportq.write("access.toml", f'{ACCESS}notes.where = "n = 1"')
    reportq.define("own", 'x = 1\ntables.t.postgres = { secret = "main", schema = "t_{org}" }')
    define(reportq, 'postgres.secret = "main"', "table t_globex.notes")

    assert "outside the tenant's own" in refusal(reportq, "acme")


def test_a_search_path_cannot_lead_a_function_to_another_tenant(
    reportq: Reportq, postgres: Postgres
) -> None:
    body = "begin return (select max(note) from notes); end"
    postgres.psql(f"create function public.top_note() returns text language plpgsql as '{body}'")
    reportq.write("access.toml", f'trusted = ["top_note"]\n{ACCESS}')
    own = 'postgres = { secret = "main", schema = "t_{tenant_id}" }'
    define(reportq, own, "select public.top_note()")
    assert run(reportq, "acme") == [["acme"]]

    reportq.define("own", f'tables.t = {{ {own}, query = "table notes" }}')
    fixed = 'postgres = { secret = "main", settings.search_path = "t_globex, public" }'
    define(reportq, fixed, "select top_note()")
    assert 'add "public.top_note"' in refusal(reportq, "acme")


def test_without_a_default_database_a_function_is_trusted_by_its_full_name(
    reportq: Reportq, mariadb_server: MySql
) -> None:
    mariadb_server.sql("create function one() returns int deterministic return 1")
    reportq.env["REPORTQ_SECRET_MAIN"] = mariadb_server.url.removesuffix("shop")
    reportq.write("access.toml", f'trusted = ["one"]\n{ACCESS}')
    define(reportq, 'mysql.secret = "main"', "select shop.one()")

    assert 'add "shop.one"' in refusal(reportq, "acme")


def test_two_paths_cannot_have_the_tenant_in_each_others_glob(reportq: Reportq) -> None:
    reportq.write("access.toml", ACCESS)
    reportq.define("own", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}/*/a.csv"')
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "d/*/{tenant_id}/a.csv"')

    assert "the tenant in another segment" in refusal(reportq, "acme")


@pytest.mark.parametrize(
    ("path", "where"),
    [
        ("d/archive-*/*/o.csv", "where tenant_id = $tenant_id"),
        ("d/archive-*/{tenant_id}/o.csv", ""),
    ],
)
def test_no_tenant_reaches_a_folder_that_a_glob_picks(
    reportq: Reportq, path: str, where: str
) -> None:
    reportq.write("d/archive-2025/globex/o.csv", "tenant_id,total\nglobex,900\n")
    reportq.define("old", f'sql = "from old {where}"\ntables.old.path = "{path}"')
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}/"')

    cause = "not the tenant's own" if where else "may read the same rows as `old`"
    assert cause in refusal(reportq, "archive-2025")


INVOICES_OF = 'postgres.secret = "{}", query = "select id from invoices"'
BY_INVOICE = """invoices.where = "tenant_id = $tenant_id"
lines = { column = "invoice_id", in = "invoices.id" }
"""


@pytest.mark.parametrize(
    ("invoices", "lines"),
    [("{tenant_id}", "*"), ("{tenant_id}", "globex"), ("*", "*"), ("{tenant_id}", "../elsewhere")],
)
def test_keys_of_one_tenants_folder_pick_no_rows_outside_it(
    reportq: Reportq, invoices: str, lines: str
) -> None:
    reportq.write("access.toml", ACCESS + BY_INVOICE)
    for tenant in TENANTS:
        reportq.write(f"data/{tenant}/invoices.csv", f"id,tenant_id\n1,{tenant}\n")
        reportq.write(f"data/{tenant}/lines.csv", f"invoice_id,note\n1,{tenant}\n")
    reportq.write("elsewhere/lines.csv", "invoice_id,note\n1,acme\n1,globex\n")
    for name, folders in {"own": ("{tenant_id}", "{tenant_id}"), "r": (invoices, lines)}.items():
        tables = f"""
        tables.invoices.path = "data/{folders[0]}/invoices.csv"
        tables.lines.path = "data/{folders[1]}/lines.csv"
        """
        reportq.define(name, f'sql = "select note from lines"\n{tables}')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


def test_keys_of_one_tenants_database_pick_no_rows_of_a_shared_file(reportq: Reportq) -> None:
    rules = 'notes.where = "note = $tenant_id"\nlines = { column = "n", in = "notes.n" }'
    reportq.write("access.toml", ACCESS + rules)
    reportq.write("lines.csv", "n,note\n1,acme\n1,globex\n")
    tables = """
    tables.lines.path = "lines.csv"
    tables.notes.postgres = { secret = "main", database = "db_{tenant_id}" }
    tables.notes.query = "select n from notes"
    """
    reportq.define("r", f'sql = "select note from lines"\n{tables}')

    assert "in which keys may start again" in refusal(reportq, "acme")


def test_no_tenant_takes_the_folder_of_a_destination(reportq: Reportq) -> None:
    destinations = """
    drop = { path = "lake/exports/", require.claims.plan = "exports" }
    own = { path = "lake/acme/", require.claims.tenant_id = "acme" }
    """
    reportq.write("destinations.toml", destinations)
    for folder in ("exports", "acme"):
        reportq.write(f"lake/{folder}/a.csv", f"note\n{folder}\n")
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "lake/{tenant_id}/*.csv"')

    assert "not the tenant's own" in refusal(reportq, "exports")
    assert run(reportq, "acme") == [["acme"]]


def test_a_glob_takes_only_the_folders_that_it_matches(reportq: Reportq) -> None:
    for folder in ("2026", "acme"):
        reportq.write(f"lake/{folder}/a.csv", f"note\n{folder}\n")
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "lake/{tenant_id}/*.csv"')
    reportq.define("years", 'all_rows = true\ntables.years.path = "lake/[0-9]*/a.csv"')

    assert "not the tenant's own" in refusal(reportq, "2026")
    assert run(reportq, "acme") == [["acme"]]


def test_no_tenant_takes_the_database_of_a_shared_secret(
    reportq: Reportq, postgres: Postgres
) -> None:
    reportq.env["REPORTQ_SECRET_MAIN"] = replace(postgres, database="db_globex").url
    define(reportq, 'postgres = { secret = "main", database = "db_{tenant_id}" }')

    assert "is shared by all tenants" in refusal(reportq, "globex")
    assert run(reportq, "acme") == [["acme"]]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("destinations.toml", b'drop.path = "lake/exports/"\nmail.emial = 1'),
        ("reports/all.toml", b'title = "\xdcbersicht"\ntables.t.path = "lake/exports/a.csv"'),
        (
            "reports/all.toml",
            b'all_rows = true\nsql = "from t"\ntables.t.path = "lake/**/exports/a.csv"',
        ),
    ],
)
def test_a_folder_stays_taken_however_it_is_named(
    reportq: Reportq, file: str, content: bytes
) -> None:
    reportq.write(file, content)
    reportq.write("lake/exports/a.csv", "note\nglobex\n")
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "lake/{tenant_id}/*.csv"')

    assert "not the tenant's own" in refusal(reportq, "exports")


@pytest.mark.parametrize("error", [b'titel = "x"', b'title = "\xdcbersicht"'])
def test_a_broken_definition_guards_its_folders_without_an_access_file(
    reportq: Reportq, error: bytes
) -> None:
    (reportq.catalog / "access.toml").unlink()
    claim = 'params.t = { type = "text", claim = "tenant_id", shared_tables = ["p"] }'
    own = f'\n{claim}\ntables.o.path = "data/{{t}}/o.csv"'
    reportq.write("reports/own.toml", error + own.encode())
    reportq.write("data/globex/o.csv", "note\nglobex\n")
    reportq.define("r", f'sql = "from p"\n{claim}\ntables.p.path = "data/*/*.csv"')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


@pytest.mark.parametrize("own", ["notes.csv", "*.csv", ""])
@pytest.mark.parametrize("folder", ["globex", "*"])
@pytest.mark.parametrize("rule", ["shared = true", 'where = "id = $tenant_id"'])
def test_a_tenants_file_is_read_only_by_a_path_that_names_the_tenant(
    reportq: Reportq, own: str, folder: str, rule: str
) -> None:
    reportq.write("access.toml", f"{ACCESS}products.{rule}")
    reportq.write("data/globex/notes.csv", "id,note\nacme,globex\n")
    reportq.define("own", f'sql = "from notes"\ntables.notes.path = "data/{{tenant_id}}/{own}"')
    reportq.define("r", f'sql = "from products"\ntables.products.path = "data/{folder}/notes.csv"')

    assert "where each tenant has its own files" in refusal(reportq, "acme")


@pytest.mark.parametrize(
    ("own", "shared"),
    [("", "plans.csv"), ("*.csv", "*.csv"), ("", "v=1/plans.csv"), ("a.csv", "common/plans.csv")],
)
def test_shared_files_may_lie_beside_the_tenants_folders(
    reportq: Reportq, own: str, shared: str
) -> None:
    reportq.write("access.toml", f"{ACCESS}plans.shared = true")
    reportq.write("data/" + shared.replace("*", "plans"), "plan\nbasic\n")
    reportq.write("data/acme/a.csv", "note\nacme\n")
    tables = f'notes.path = "data/{{tenant_id}}/{own}", plans.path = "data/{shared}"'
    reportq.define("r", f'sql = "from notes, plans"\ntables = {{ {tables} }}')

    assert run(reportq, "acme") == [["acme", "basic"]]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('path = "2026/i.csv"', 'path = "2025/i.csv"'),
        ('path = "2026/i.csv"', 'path = "*/i.csv"'),
        ('path = "books", sheet = "2026"', 'path = "books", sheet = "2025"'),
        ('dynamodb.table = "bills"', 'dynamodb.table = "arn:aws:dynamodb:x:2:table/bills"'),
        (
            "dynamodb = { table = 'app', key_condition = \"kind = 'bill'\" }",
            "dynamodb.table = 'app'",
        ),
        (INVOICES_OF.format("main"), INVOICES_OF.format("old")),
        ('path = "2026/i.csv"', INVOICES_OF.format("old")),
    ],
)
@pytest.mark.parametrize(("table", "error"), [("lines", ""), ("items", ""), ("lines", "bogus = 1")])
def test_a_file_takes_its_keys_from_one_parent(
    reportq: Reportq, right: str, wrong: str, table: str, error: str
) -> None:
    items = 'items = { column = "invoice_id", in = "invoices.id" }'
    reportq.write("access.toml", ACCESS + BY_INVOICE + items)
    for report, name, keys, top in [("right", "lines", right, error), ("r", table, wrong, "")]:
        tables = f'invoices = {{ {keys} }}, {name}.path = "2026/l.csv"'
        reportq.define(report, f'{top}\nsql = "from {name}"\ntables = {{ {tables} }}')

    assert "takes their keys from another source" in refusal(reportq, "acme")


@pytest.mark.parametrize("has_access_file", [True, False])
def test_no_tenant_takes_a_folder_that_a_query_filters(
    reportq: Reportq, has_access_file: bool
) -> None:
    if not has_access_file:
        (reportq.catalog / "access.toml").unlink()
    claim = 'params.t = { type = "text", claim = "tenant_id" }'
    sql = "select * from orders where tenant_id = $t"
    reportq.define("filtered", f'sql = "{sql}"\n{claim}\ntables.orders.path = "data/"')
    reportq.define("r", f'sql = "from x"\n{claim}\ntables.x.path = "data/{{t}}/"')

    assert "several tenants' rows in one folder" in refusal(reportq, "2026")


@pytest.mark.parametrize("link", ["", "/notes.csv"])
def test_a_tenants_folder_has_no_links(reportq: Reportq, link: str) -> None:
    reportq.write("access.toml", f"{ACCESS}plans.shared = true")
    reportq.write("disk/notes.csv", "note\nacme\n")
    linked = reportq.catalog / f"d/acme{link}"
    linked.parent.mkdir(parents=True)
    linked.symlink_to(reportq.catalog / f"disk{link}")
    own = 'sql = "from notes"\ntables.notes.path = "d/{tenant_id}/notes.csv"'
    reportq.define("r", own)
    assert "reached through a symbolic link" in refusal(reportq, "acme")

    reportq.define("own", own)
    reportq.define("r", 'sql = "from plans"\ntables.plans.path = "d/acme/notes.csv"')
    assert "where each tenant has its own files" in refusal(reportq, "globex")


def test_one_claim_names_the_tenant_in_every_definition(reportq: Reportq) -> None:
    (reportq.catalog / "access.toml").unlink()
    for name, claim in {"own": "tenant_id", "r": "team"}.items():
        parameter = f'params.t = {{ type = "text", claim = "{claim}" }}'
        reportq.define(name, f'sql = "from x"\n{parameter}\ntables.x.path = "d/{{t}}/x.csv"')

    assert "Only one claim can name the tenant" in refusal(reportq, "acme")


def test_a_claim_in_a_path_cannot_be_said_not_to_filter(reportq: Reportq) -> None:
    claim = 'params.t = { type = "text", claim = "tenant_id", filters = false }'
    reportq.define("r", f'sql = "from x"\n{claim}\ntables.x.path = "d/{{t}}/x.csv"')

    assert "remove its `filters = false`" in refusal(reportq, "acme")
