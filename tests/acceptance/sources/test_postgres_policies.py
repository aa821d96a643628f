"""`role` and `settings`, and the refusal of a claim that no policy puts to use."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Postgres, Reportq, Serve
from harness.pgbouncer import running_pgbouncer
from harness.processes import eventually
from sources.policies import (
    OWN_IDS,
    TENANT,
    assert_tenants_are_kept_apart,
    create_shop,
    joined_report,
    table,
)
from sources.tables import rows

ACME = ["--claim", "tenant_id=acme"]


@pytest.fixture(autouse=True)
def _shop(postgres: Postgres) -> None:
    create_shop(postgres)


@pytest.mark.parametrize(
    "query",
    [
        "select id from orders",
        "select id from as_reader",
        "select id from by_function",
        "with o as (select * from rls.orders) select id from o",
        "select id from unguarded where tenant = current_setting('app.tenant_id')",
        "select id from unguarded where tenant = $tenant",
    ],
)
def test_a_claim_in_settings_limits_the_rows(shop: Reportq, query: str) -> None:
    shop.define("db", f"{TENANT}\n{table('t', query)}")

    shop("check", "--catalog", shop.catalog)
    assert sorted(number for (number,) in rows(shop.run("db", *ACME))) == OWN_IDS["acme"]


@pytest.mark.parametrize(
    ("query", "role", "cause"),
    [
        ("select * from orders", "", "is a superuser"),
        ("select * from orders", "auditor", "has BYPASSRLS"),
        ("select * from orders", "keeper", "`keeper` owns `orders`"),
        ("select * from unguarded", "clerk", "is off for `unguarded`"),
        ("select * from orders join products using (sku)", "clerk", "is off for `products`"),
        ("select * from filtering", "clerk", "`filtering` reads `unguarded`"),
        ("select * from as_owner", "clerk", "security_invoker"),
        ("select * from open_to_all", "clerk", "using (true)"),
        ("select * from sizes", "clerk", "pg_class"),
        ("select * from orders union all select * from unguarded", "clerk", "is off"),
        ("select *, current_setting('app.tenant_id') from unguarded", "clerk", "is off"),
    ],
)
def test_a_claim_that_no_policy_uses_is_refused(
    shop: Reportq, query: str, role: str, cause: str
) -> None:
    shop.define("db", f"{TENANT}\n{table('t', query, role=role)}")

    checked = shop("check", "--catalog", shop.catalog, check=False)

    assert checked.returncode > 0
    for message in (checked.stdout + checked.stderr, shop.refusal("db", *ACME)):
        assert "no row-level security policy" in message
        assert cause in message


def run_during(shop: Reportq, postgres: Postgres, name: str, migration: str) -> tuple[str, str]:
    """Gives the messages and the file of a report that reads a table just after a migration."""
    postgres.psql(
        "drop schema if exists live cascade; create schema live; set search_path = live;"
        "create table changing as table rls.orders; alter table changing enable row level security;"
        "create policy own on changing using (tenant = current_setting('app.tenant_id'));"
        "create table child () inherits (changing); create table adopted as table changing;"
        "create view over with (security_invoker) as table changing;"
        "grant usage on schema live to public; grant select on changing, over to public;"
        "alter default privileges in schema live grant select on tables to public"
    )
    tables = table("slow", "select 1 as n from pg_sleep(3)") + table("t", f"table live.{name}")
    shop.define("db", f'sql = "from t, slow"\n{TENANT}\n{tables}')
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep'"
    output = shop.folder / "db.csv"

    with ThreadPoolExecutor() as pool:
        run = pool.submit(shop, "run", "db", *shop.local, *ACME, "-o", output, check=False)
        eventually(lambda: postgres.psql(sleeping), "the first table's query")
        postgres.psql(f"set search_path = live; {migration}")

    return run.result().stderr, output.read_text() if output.exists() else ""


@pytest.mark.parametrize(
    ("name", "migration"),
    [
        ("changing", "alter table changing disable row level security"),
        ("changing", "create policy everyone on changing using (true)"),
        ("changing", "alter table changing rename to new; create view changing as table new"),
        ("changing", "alter table adopted inherit changing"),
        ("over", "create or replace view over with (security_invoker) as table rls.unguarded"),
    ],
)
def test_a_migration_during_a_run_does_not_lift_a_policy(
    shop: Reportq, postgres: Postgres, name: str, migration: str
) -> None:
    messages, text = run_during(shop, postgres, name, migration)

    assert re.search("a migration has just changed|no row-level security", messages)
    assert "globex" not in text


def test_an_unrelated_migration_causes_no_retry(shop: Reportq, postgres: Postgres) -> None:
    migration = "alter table adopted rename id to n; grant create on schema live to clerk"

    messages, text = run_during(shop, postgres, "changing", migration)

    assert "migration" not in messages and "acme" in text


def test_a_join_to_a_protected_table_is_no_filter(shop: Reportq) -> None:
    top = f'sql = "select a.id from a join b using (id) order by 1"\n{TENANT}\n'
    shop.define("db", top + table("a", "table unguarded") + table("b", "table orders"))

    assert "no row-level security policy" in shop.refusal("db", *ACME)


def test_a_rule_can_leave_a_table_to_its_policy(shop: Reportq) -> None:
    rules = 'orders.policy = true\nunguarded = { column = "id", in = "orders.id" }'
    shop.write("access.toml", f'claims.tenant.type = "text"\n[tables]\n{rules}')
    for query in ("select id from orders", "select id from unguarded", "select id from as_reader"):
        shop.define("db", table("t", f"{query} order by 1"))
        assert [number for (number,) in rows(shop.run("db", "--claim=tenant=acme"))] == OWN_IDS[
            "acme"
        ]

        shop.define("db", table("t", query, role="auditor"))
        assert "has BYPASSRLS" in shop.refusal("db", "--claim=tenant=acme")

    shop.define("db", 'tables.t = { postgres.secret = "shop-db", query = "table rls.orders" }')
    assert "do not pass the tenant's claim" in shop.refusal("db", "--claim=tenant=acme")


def test_a_parents_policy_does_not_cover_a_view(shop: Reportq) -> None:
    rules = 'orders.policy = true\nfiltering = { column = "id", in = "orders.id" }'
    shop.write("access.toml", f'claims.tenant.type = "text"\n[tables]\n{rules}')
    shop.define("db", table("t", "table filtering"))

    assert "`filtering` is a view" in shop.refusal("db", "--claim=tenant=acme")


@pytest.mark.parametrize(
    ("tenant", "cause"),
    [('tenant = "org"', "do not pass the tenant's claim"), ("", "say which claim")],
)
def test_a_caller_cannot_choose_the_tenant_that_a_policy_reads(
    shop: Reportq, tenant: str, cause: str
) -> None:
    claims = 'claims = { org.type = "text", region.type = "text" }'
    shop.write("access.toml", f"{tenant}\n{claims}\ntables.orders.policy = true")
    definition = table("t", "table orders").replace("search_path", 'app.r = "$region", search_path')
    shop.define("db", f'params.tenant.type = "text"\n{definition}')

    refusal = shop.refusal("db", "--claim=org=acme", "--claim=region=n", "-p", "tenant=globex")

    assert cause in refusal


def test_a_policy_that_is_turned_off_stops_the_next_run(shop: Reportq, postgres: Postgres) -> None:
    shop.define("db", f"{TENANT}\n{table('t', 'select id from by_number')}")
    assert rows(shop.run("db", "--claim", "tenant_id=1")) == [["1"], ["3"], ["5"]]

    postgres.psql("alter table rls.by_number disable row level security")

    assert "`by_number`" in shop.refusal("db", "--claim", "tenant_id=1")


def test_a_setting_is_text_and_holds_for_its_table_alone(shop: Reportq) -> None:
    shop.define(
        "db",
        """
        sql = "select * from a, b"
        params.note.type = "text"
        params.ids = { type = "integer", list = true, default = [1, 2] }

        [tables.a]
        postgres.secret = "shop-db"
        postgres.role = "clerk"
        postgres.settings = { app.note = "$note", app.ids = "$ids" }
        query = '''select current_user as one, current_setting('app.note'),
          current_setting('app.ids')::int[] as ids'''

        [tables.b]
        postgres.secret = "shop-db"
        query = "select current_user as two, current_setting('app.note', true) as unset"
        """,
    )
    note = "x'; reset role; --"

    assert rows(shop.run("db", "-p", f"note={note}")) == [["clerk", note, "[1,2]", "reportq", ""]]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('role = "$tenant"', "name of one role"),
        ('settings.role = "$tenant"', "reportq sets it"),
        ('settings.search_path = "$tenant"', "a setting of your own"),
        ('settings."app.id" = "$tennant"', "did you mean"),
        ('settings."app.id" = "id-$tenant"', "the whole value"),
        ("iam = true", "either `secret` or"),
        ('password = "hunter2"', "Put them in a secret"),
    ],
)
def test_a_mistake_in_the_keys_is_named(shop: Reportq, keys: str, cause: str) -> None:
    query = "select * from rls.orders where tenant = $tenant"
    shop.define(
        "db",
        f'{TENANT}\n[tables.t]\npostgres = {{ secret = "shop-db", {keys} }}\nquery = "{query}"',
    )

    checked = shop("check", "--catalog", shop.catalog, check=False)

    assert cause.lower() in (checked.stdout + checked.stderr).lower()
    assert "hunter2" not in checked.stdout + checked.stderr


def test_fifty_reports_share_two_pooled_connections(
    shop: Reportq, postgres: Postgres, serve: Serve
) -> None:
    shop.define("db", joined_report("shop-db"))
    with running_pgbouncer(postgres, pool_size=2) as pooled:
        server = serve(env={"REPORTQ_SECRET_SHOP_DB": pooled.url, "REPORTQ_WORKERS": "6"})
        assert_tenants_are_kept_apart(server, "db", 50)


def test_a_cached_plan_does_not_keep_the_last_tenant(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql(
        "set search_path = rls; create table cached as table orders;"
        "grant select on cached to public;"
        "create function folded() returns text immutable return current_setting('app.tenant_id');"
        "create function through() returns text stable language plpgsql"
        "  as 'begin return folded(); end';"
        "create policy own on cached using (tenant = through());"
        "alter table cached enable row level security"
    )
    shop.define("db", f"{TENANT}\n{table('t', 'select id from cached order by 1')}")
    with running_pgbouncer(postgres, pool_size=1) as pooled:
        shop.env["REPORTQ_SECRET_SHOP_DB"] = pooled.url
        for tenant, ids in OWN_IDS.items():
            assert rows(shop.run("db", f"--claim=tenant_id={tenant}")) == [[each] for each in ids]


def test_nothing_is_left_on_a_pooled_connection(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql("create type rls.size as enum ('large')")
    lasting = "select id, 'large'::size, set_config('app.sticky', 'x', false) from orders"
    state = """
    select pg_backend_pid(), current_user, current_setting('app.tenant_id', true),
      current_setting('app.sticky', true), current_setting('search_path'),
      current_setting('timezone'),
      current_setting('statement_timeout'), (select count(*) from pg_prepared_statements)
    """
    with running_pgbouncer(postgres, pool_size=1) as pooled:
        shop.env["REPORTQ_SECRET_SHOP_DB"] = pooled.url
        before = pooled.psql(state)
        # As another program that uses the same driver would leave it.
        pooled.psql("prepare s0 as select 1")
        # Only a report that is not restricted may call `set_config`.
        shop.define("db", f"{TENANT.replace(' }', ', filters = false }')}\n{table('t', lasting)}")
        shop.run("db", *ACME, "--timezone", "Asia/Tokyo", env={"REPORTQ_MAX_ATTEMPTS": "1"})
        assert pooled.psql(state) == before

        shop.define("db", f"{TENANT}\n{table('t', 'select 1 / (id - 4) from orders')}")
        assert "division by zero" in shop.refusal("db", *ACME)
        assert pooled.psql(state).split("|")[1:] == before.split("|")[1:]


def test_a_full_pool_is_tried_again_and_a_wrong_password_is_not(
    shop: Reportq, postgres: Postgres
) -> None:
    shop.define("db", 'tables.t = { postgres.secret = "shop-db", query = "select 1" }')
    with running_pgbouncer(postgres, pool_size=1, settings="max_client_conn = 0") as pooled:
        env = {"REPORTQ_SECRET_SHOP_DB": pooled.url, "REPORTQ_MAX_ATTEMPTS": "2"}
        assert "(source_unavailable)" in shop.refusal("db", env=env)
    with running_pgbouncer(postgres, pool_size=1) as pooled:
        env = {"REPORTQ_SECRET_SHOP_DB": pooled.url.replace("@", "x@")}
        assert "(source_refused)" in shop.refusal("db", env=env)
