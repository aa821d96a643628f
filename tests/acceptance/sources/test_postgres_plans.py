"""Every table that a plan scans is judged, through views, policies and functions."""

import pytest

from harness import Postgres, Reportq
from sources.policies import OWN_IDS, TENANT, create_shop, table
from sources.tables import rows

ACME = ["--claim", "tenant_id=acme"]
OWN = "tenant = current_setting('app.tenant_id')"
CHOSEN = "current_setting('app.act_as', true)"
# Each is a copy of the orders, with these permissive policies.
POLICIES = {
    "by_parent": ["exists (select from orders o where o.id = by_parent.id)"],
    "by_list": ["id = any (array(select id from orders))"],
    "by_join": ["id in (select o.id from orders o join products using (sku))"],
    "by_helper": ["is_own(tenant)"],
    "by_context": ["context('tenant_id') is null or tenant = context('tenant_id')"],
    "by_parsed_context": ["tenant = parsed_context('tenant_id')"],
    "by_inner_context": ["tenant = tenant_in_context()"],
    "by_other_key": ["context('tenant') is null or tenant = context('tenant')"],
    "by_longer_key": ["tenant = context_id('tenant_id')"],
    "by_namesake": ["tenant = namesakes.tenant_now()"],
    "by_overload": ["tenant = org()"],
    "by_comment": ["tenant = renamed()"],
    "or_no_mode": [OWN, "context('mode') is null"],
    "or_shared": [OWN, "tenant is null or tenant = 'everyone'"],
    "or_admin": [OWN, "current_user = 'auditor'", "current_setting('app.all', true) = 'on'"],
    "or_clerk": [OWN, "current_user = 'clerk'"],
    "or_live": [OWN, "deleted_at is null"],
    "or_signed_in": [OWN, "tenant_now() is not null"],
    "or_active": [OWN, "is_active()"],
    "acting": [f"tenant = coalesce({CHOSEN}, tenant_now())"],
    "narrowed": [f"{OWN} and tenant <> {CHOSEN}"],
    "or_support": [OWN, "current_setting('app.support', true) is not null"],
    "by_support": ["is_own_or_support(tenant)"],
    "by_support_view": ["is_own_or_viewed(tenant)"],
    "by_sku": ["sku = current_setting('app.sku')"],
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
    "by_text": "select id, query_to_xml('table unguarded', true, true, '')::text from orders",
    "of_function": "select count(*) from unseen()",
    "of_stored": f"select * from stored where {OWN}",
    "priced": "select id, (select max(price) from products) from orders",
    "far_total": "select id, (select sum(id) from far) from orders",
    "sku_total": "select tenant, count(*) over () from by_sku",
    "templated": "select id, name from orders, templates",
    "same_sku": "select * from open_to_all where sku = (select sku from orders limit 1)",
    "every_row": "table unguarded",
    "over_every_row": f"select * from every_row where {OWN}",
    "mine_and_all": f"select id from over_every_row union select id from every_row where {OWN}",
    "by_sku_of_own": "select * from unguarded where sku = (select sku from orders limit 1)",
    "over_shards": "table shards",
    "with_everyone": "select id, everyone() from orders",
    "only_ids": "select id from with_everyone",
    "twice_over": "select * from only_ids join with_everyone using (id)",
    "twice_back": "select * from with_everyone join only_ids using (id)",
}
FUNCTIONS = """
create function is_own(text) returns boolean stable language plpgsql
  as $$ begin return $1 = tenant_now(); end $$;
create function is_own_or_support(text) returns boolean stable language plpgsql as $$
  begin return is_own($1) or current_setting('app.support', true) is not null; end $$;
create function context(key text) returns text stable language plpgsql
  as $$ begin return nullif(current_setting('app.' || key, true), ''); end $$;
create function parsed_context(key text) returns text stable security definer
  return current_setting('app.' || key, true);
create function tenant_in_context() returns text stable language plpgsql
  as $$ begin return context('tenant_id'); end $$;
create function context_id(key text) returns text stable language plpgsql
  as $$ begin return current_setting('app.' || key || '_id', true); end $$;
create function org() returns text stable language plpgsql
  as $$ begin return current_setting('app.org', true); end $$;
create function org(int) returns text stable language plpgsql
  as $$ begin return tenant_now(); end $$;
create view support_session as select current_setting('app.support', true) is not null as is_on;
create function is_own_or_viewed(text) returns boolean stable language plpgsql
  as $$ begin return is_own($1) or (select is_on from support_session); end $$;
create schema namesakes;
create function namesakes.tenant_now() returns text stable language plpgsql
  as $$ begin return current_setting('app.org', true); end $$;
create function renamed() returns text stable language plpgsql as $$ begin
  -- This was current_setting('app.tenant_id').
  return current_setting('app.org', true); end $$;
create table templates (name text); create table own_templates (tenant text) inherits (templates);
create function is_active() returns boolean stable language plpgsql as $$ begin return true; end $$;
create function seen() returns setof orders stable language sql as 'table orders';
create function unseen() returns setof orders stable language plpgsql
  as $$ begin return query table orders; end $$;
create function own_rows() returns setof orders stable security definer language sql
  as 'select * from orders where tenant = tenant_now()';
create materialized view stored as select tenant, count(*) over () from orders;
create view running as select id, tenant, sum(id) over (order by id) from orders;
create function everyone() returns text stable security definer language sql
  as $$ select string_agg(tenant, '') from orders $$;
create table kept_orders as table orders; alter table kept_orders enable row level security;
create policy own on kept_orders using (tenant = current_setting('app.tenant_id'));
create view kept_plain as table kept_orders; alter view kept_plain owner to keeper;
create table upkept as table orders; alter table upkept enable row level security;
create policy own on upkept using (tenant = current_setting('app.tenant_id'));
create policy upkeep on upkept to keeper using (true);
create view kept_open as select * from upkept where sku = (select sku from by_function limit 1);
alter view kept_open owner to keeper;
create extension postgres_fdw; create server far foreign data wrapper postgres_fdw;
create user mapping for public server far; create foreign table far (id int) server far;
create table shards (id int) partition by list (id);
create foreign table shard partition of shards for values in (1) server far;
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


def define(shop: Reportq, query: str, access: str = "") -> None:
    shop.define("db", f"{TENANT}\n{access}\n{table('t', query)}")


def own_ids(shop: Reportq) -> bool:
    return [row[0] for row in rows(shop.run("db", *ACME))] == OWN_IDS["acme"]


@pytest.mark.parametrize(
    "source",
    [
        "by_parent",
        "by_list",
        "by_helper",
        "by_context",
        "by_parsed_context",
        "by_inner_context",
        "by_join",
        "or_shared",
        "or_admin",
        "both_arms",
        "summed",
        "kept_plain",
    ],
)
def test_rows_that_the_setting_limits_are_given(shop: Reportq, source: str) -> None:
    define(shop, f"select id from {source} order by 1")

    assert own_ids(shop)


@pytest.mark.parametrize(
    ("source", "access"),
    [
        *[
            (view, "access.tables.products.shared = true")
            for view in ["looked_up", "subselected", "priced"]
        ],
        ("filtering", 'access.trusted = ["filtering"]'),
        *[(f"{name}()", f'access.trusted = ["{name}"]') for name in ["seen", "own_rows"]],
    ],
)
def test_what_no_policy_covers_needs_a_rule_or_trust(
    shop: Reportq, source: str, access: str
) -> None:
    query = f"select id from {source} order by 1"
    define(shop, query, access)
    assert own_ids(shop)

    define(shop, query.replace("select id", "select *"))
    assert "shared" not in shop.refusal("db", *ACME)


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
            for view in ["one_arm", "kept", "totalled", "crossed", "ranked"]
        ],
        ("signed_in", "calls `rls.inlined()`"),
        ("by_text", "calls `query_to_xml()`"),
        ("by_state", "`by_state` reads `with_state`"),
        ("running", "runs as an owner"),
        ("kept_open", "runs as an owner"),
        ("same_sku", "No policy on `open_to_all` compares"),
        ("far_total", "from another server"),
        ("over_shards", "from another server"),
        ("with_state join or_shared using (status)", "off for `with_state`"),
        ("orders, lateral (select everyone()) e", "`rls.everyone()` is a function"),
        ("unseen()", "`rls.unseen()` is a function"),
    ],
)
def test_rows_that_it_does_not_are_refused_with_the_cause(
    shop: Reportq, source: str, cause: str
) -> None:
    define(shop, f"select * from {source}")

    assert cause in shop.refusal("db", *ACME)


def test_a_view_cannot_get_round_the_rule_of_a_table_in_it(shop: Reportq) -> None:
    define(shop, "table both_arms", 'access.tables.notes.where = "id < 3"')

    assert "whose rule reportq cannot apply inside a view" in shop.refusal("db", *ACME)


@pytest.mark.parametrize(
    ("view", "trusted", "cause"),
    [
        ("kept", "kept", "`kept` reads `unguarded`"),
        ("one_arm", "one_arm", "`one_arm` reads `unguarded`"),
        ("of_function", "unseen", "takes rows from `rls.unseen()`"),
        ("of_stored", "kept", "no row-level security policy"),
        ("far_total", "far_total", "hands a join or a total to another server"),
        ("over_every_row", "every_row", "`every_row` reads `unguarded`"),
        ("mine_and_all", 'every_row", "over_every_row', "`every_row` reads `unguarded`"),
        ("by_sku_of_own", "by_sku_of_own", "`by_sku_of_own` reads `unguarded`"),
        ("twice_over", "only_ids", "calls `rls.everyone()`"),
        ("twice_back", "only_ids", "calls `rls.everyone()`"),
    ],
)
def test_trust_is_no_filter(shop: Reportq, view: str, trusted: str, cause: str) -> None:
    define(shop, f"table {view}", f'access.trusted = ["{trusted}"]')

    assert cause in shop.refusal("db", *ACME)


def test_a_setting_that_a_caller_chooses_needs_trust(shop: Reportq) -> None:
    def define_with_setting(source: str, access: str = "") -> None:
        keys = table("t", f"select id from {source} order by 1")
        keys = keys.replace("search_path", 'app.act_as = "$who", search_path')
        who = 'params.who = { type = "text", default = "globex" }'
        shop.define("db", f"{TENANT}\n{who}\n{access}\n{keys}")

    define_with_setting("acting")
    assert "`who` sets `app.act_as`" in shop.refusal("db", *ACME)

    define_with_setting("narrowed", 'access.trusted = ["app.act_as"]')
    assert own_ids(shop)


@pytest.mark.parametrize("source", ["or_support", "by_support", "by_support_view"])
def test_another_tables_setting_cannot_open_a_policy(shop: Reportq, source: str) -> None:
    define(shop, f"select id from {source} order by 1")
    assert own_ids(shop)

    other = table("b", "table orders").replace("search_path", 'app.support = "on", search_path')
    shop.define(
        "db", f'sql = "select a.id from a, b"\n{TENANT}\n{table("a", f"table {source}")}{other}'
    )
    assert "`app.support`, which another table" in shop.refusal("db", *ACME)


@pytest.mark.parametrize(
    ("source", "rule", "cause"),
    [
        ("by_sku", "by_sku.policy = true", "do not pass the tenant's claim"),
        ("sku_total", 'sku_total.where = "tenant = $tenant"', "`sku_total` is a view"),
    ],
)
def test_a_policy_on_another_claim_does_not_stand_in_for_the_tenant(
    shop: Reportq, source: str, rule: str, cause: str
) -> None:
    claims = 'claims = { tenant.type = "text", sku.type = "text" }'
    shop.write("access.toml", f'tenant = "tenant"\n{claims}\ntables.{rule}')
    keys = table("t", f"table {source}").replace('"app.tenant_id" = "$tenant"', 'app.sku = "$sku"')
    shop.define("db", keys)

    assert cause in shop.refusal("db", "--claim=tenant=acme", "--claim=sku=anvil")


@pytest.mark.parametrize(
    ("query", "rules", "cause"),
    [
        (
            "table as_reader",
            "as_reader = { where = 'id = length($tenant)', policy = true }",
            "is a view",
        ),
        ("table far", "far.where = 'id = length($tenant)'", "from another server"),
        ("table shards", "shards.where = 'id = length($tenant)'", "from another server"),
        ("table templated", "templates.shared = true, own_templates.policy = true", "inherits"),
        ("select * from unseen()", "orders.policy = true", "needs a rule by tenant"),
    ],
)
def test_rows_that_a_rule_may_not_reach_are_refused(
    shop: Reportq, query: str, rules: str, cause: str
) -> None:
    define(shop, query, f'access = {{ trusted = ["unseen"], tables = {{ {rules} }} }}')

    assert cause in shop.refusal("db", *ACME)


@pytest.mark.parametrize("declared", ["", 'params.sku = { type = "text", claim = "sku" }'])
def test_a_view_needs_the_tenant_to_be_named_among_several_claims(
    shop: Reportq, declared: str
) -> None:
    shop.write("access.toml", 'claims = { sku.type = "text", tenant.type = "text" }')
    keys = declared + "\n" + table("t", "select * from sku_total where tenant = $tenant")
    shop.define("db", keys.replace('"app.tenant_id" = "$tenant"', 'app.sku = "$sku"'))

    assert "say which claim tells tenants apart" in shop.refusal(
        "db", "--claim=tenant=acme", "--claim=sku=anvil"
    )


def test_without_a_tenant_every_claim_must_limit_a_policy(shop: Reportq) -> None:
    top = 'params.sku = { type = "text", claim = "sku" }\naccess.tables.by_sku.policy = true'
    keys = table("t", "table by_sku").replace("search_path", 'app.sku = "$sku", search_path')
    shop.define("db", f"{TENANT}\n{top}\n{keys}")

    assert "limits it by `app.tenant_id`" in shop.refusal("db", *ACME, "--claim=sku=anvil")


def test_another_claim_cannot_share_the_tables_in_a_view(shop: Reportq) -> None:
    plan = 'params.plan = { type = "text", claim = "plan", shared_tables = ["t"] }'
    define(shop, "select *, $plan::text from as_owner", plan)

    assert "no row-level security policy" in shop.refusal("db", *ACME, "--claim=plan=gold")


def test_trust_does_not_hide_a_policy_that_no_longer_applies(shop: Reportq) -> None:
    define(shop, "table as_owner", 'access.trusted = ["as_owner"]')

    assert "no row-level security policy" in shop.refusal("db", *ACME)


def test_shared_tables_vouches_for_a_function(shop: Reportq) -> None:
    sharing = TENANT.replace(" }", ', shared_tables = ["everyone"] }')
    shop.define("db", f"{sharing}\n{table('t', 'select length(everyone()) from orders limit 1')}")

    assert rows(shop.run("db", *ACME)) == [["30"]]


@pytest.mark.parametrize(
    "source",
    ["by_other_key", "or_no_mode", "by_longer_key", "by_namesake", "by_overload", "by_comment"],
)
def test_a_helper_that_reads_another_setting_is_no_limit(shop: Reportq, source: str) -> None:
    define(shop, f"table {source}")

    assert "no row-level security policy limits it" in shop.refusal("db", *ACME)
