"""Every table that a plan scans is judged, through views, policies and functions."""

import pytest

from harness import Postgres, Reportq
from sources.policies import OWN_IDS, TENANT, create_shop, table
from sources.tables import rows

ACME = ["--claim", "tenant_id=acme"]
OWN = "tenant = current_setting('app.tenant_id')"
# Each is a copy of the orders, with these permissive policies.
POLICIES = {
    "by_parent": ["exists (select from orders o where o.id = by_parent.id)"],
    "by_list": ["id = any (array(select id from orders))"],
    "by_helper": ["is_own(tenant)"],
    "or_shared": [OWN, "tenant is null or tenant = 'everyone'"],
    "or_admin": [OWN, "current_user = 'auditor'", "current_setting('app.all', true) = 'on'"],
    "or_clerk": [OWN, "current_user = 'clerk'"],
    "or_live": [OWN, "deleted_at is null"],
    "or_signed_in": [OWN, "tenant_now() is not null"],
    "or_active": [OWN, "is_active()"],
    "only_active": ["is_active()"],
    "only_others": ["tenant <> tenant_now()"],
}
VIEWS = {
    "both_arms": "select id from orders union select id from notes",
    "looked_up": "select id, price from orders left join products using (sku)",
    "by_key": "select u.id from unguarded u join orders o using (id)",
    "subselected": "select id, (select price from products p where p.sku = o.sku) from orders o",
    "summed": "with s as materialized (select id, count(*) from orders group by 1) table s",
    "one_arm": "select id from orders union all select id from unguarded",
    "kept": "select u.id, o.sku from unguarded u left join orders o using (id)",
    "totalled": "select id, (select string_agg(tenant, '') from unguarded) from orders",
    "crossed": "select u.id from unguarded u, orders o",
    "by_state": "select u.id from with_state u join or_shared o using (status)",
    "signed_in": "select id from unguarded where inlined() is not null",
    "ranked": f"select * from (select *, count(*) over () from unguarded) u where {OWN}",
    "priced": "select id, (select max(price) from products) from orders",
}
FUNCTIONS = """
create function is_own(text) returns boolean stable language plpgsql
  as $$ begin return $1 = tenant_now(); end $$;
create function is_active() returns boolean stable language plpgsql as $$ begin return true; end $$;
create function seen() returns setof orders stable language sql as 'table orders';
create function unseen() returns setof orders stable language plpgsql
  as $$ begin return query table orders; end $$;
create function own_rows() returns setof orders stable security definer language sql
  as 'select * from orders where tenant = tenant_now()';
create function everyone() returns text stable security definer language sql
  as $$ select string_agg(tenant, '') from orders $$;
"""


@pytest.fixture(scope="module", autouse=True)
def _schema(postgres: Postgres) -> None:
    create_shop(postgres)
    copy = "select *, 'paid' as status, null::date as deleted_at from orders"
    script = ["set search_path = rls", FUNCTIONS, f"create table with_state as {copy}"]
    for name, policies in POLICIES.items():
        script += [
            f"create table {name} as {copy}",
            f"alter table {name} enable row level security",
        ]
        script += [
            f"create policy p{n} on {name} using ({each})" for n, each in enumerate(policies)
        ]
    script += [f"create view {name} with (security_invoker) as {q}" for name, q in VIEWS.items()]
    postgres.psql(";\n".join([*script, "grant select on all tables in schema rls to public"]))


def sharing(name: str) -> str:
    return TENANT.replace(" }", f', shared_tables = ["{name}"] }}')


@pytest.mark.parametrize(
    "source",
    [
        *["by_parent", "by_list", "by_helper", "or_shared", "or_admin"],
        *["both_arms", "looked_up", "by_key", "subselected", "summed"],
        *["seen()", "own_rows()", "unguarded where tenant = tenant_now()"],
    ],
)
def test_rows_that_the_setting_limits_are_given(shop: Reportq, source: str) -> None:
    shop.define("db", f"{TENANT}\n{table('t', f'select id from {source} order by 1')}")

    assert [number for (number,) in rows(shop.run("db", *ACME))] == OWN_IDS["acme"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("or_live", "deleted_at IS NULL"),
        ("or_clerk", "CURRENT_USER"),
        ("or_signed_in", "as restrictive"),
        ("or_active", "is_active()"),
        ("only_active", "No policy on `only_active` compares"),
        ("only_others", "No policy on `only_others` compares"),
        *[
            (view, f"`{view}` reads `unguarded`")
            for view in ["one_arm", "kept", "totalled", "crossed", "signed_in", "ranked"]
        ],
        ("by_state", "`by_state` reads `with_state`"),
        ("with_state join or_shared using (status)", "off for `with_state`"),
        ("orders, lateral (select everyone()) e", "security definer"),
    ],
)
def test_rows_that_it_does_not_are_refused_with_the_cause(
    shop: Reportq, source: str, cause: str
) -> None:
    shop.define("db", f"{TENANT}\n{table('t', f'select * from {source}')}")

    assert cause in shop.refusal("db", *ACME)


def test_shared_tables_is_advised_only_where_it_helps(shop: Reportq) -> None:
    priced = table("t", "select * from priced order by 1")
    shop.define("db", f"{TENANT}\n{priced}")
    assert "shared_tables" in shop.refusal("db", *ACME)
    shop.define("db", f"{sharing('products')}\n{priced}")
    assert rows(shop.run("db", *ACME)) == [[number, "9"] for number in OWN_IDS["acme"]]

    shop.define("db", f"{TENANT}\n{table('t', 'select id from unseen()')}")
    refusal = shop.refusal("db", *ACME)
    assert "does not show what `unseen` reads" in refusal
    assert "shared_tables" not in refusal


def test_a_definer_function_can_be_vouched_for(shop: Reportq) -> None:
    query = table("t", "select length(everyone()) from orders limit 1")
    shop.define("db", f"{sharing('everyone')}\n{query}")

    assert rows(shop.run("db", *ACME)) == [["30"]]
