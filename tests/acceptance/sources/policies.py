"""A shop whose tenants are kept apart by row-level security, for local and stack tests."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

from harness import Api, Postgres

SHOP = """
create role clerk; create role keeper; create role auditor bypassrls;
create schema rls; grant usage on schema rls to public;
set search_path = rls;
create table orders (id int, tenant text, sku text);
insert into orders select n, (array['acme', 'globex'])[n % 2 + 1], 'anvil'
  from generate_series(1, 6) n;
create table notes as select id, tenant, 'note of ' || tenant as note from orders;
create table unguarded as table orders;
create table open_to_all as table orders;
create table by_function as table orders;
create table by_number as select id, id % 2 as tenant from orders;
create table products as select 'anvil' as sku, 9 as price;
create function tenant_now() returns text stable language plpgsql
  as $$ begin return current_setting('app.tenant_id'); end $$;
create function inlined() returns text stable language sql
  as $$ select current_setting('app.tenant_id') $$;
create policy own on orders using (tenant = current_setting('app.tenant_id'));
create policy own on notes using (tenant = (select current_setting('app.tenant_id')));
create policy own on open_to_all using (true);
create policy own on by_function using (tenant = tenant_now());
create policy own on by_number using (tenant = current_setting('app.tenant_id')::int);
alter table orders enable row level security, owner to keeper;
alter table notes enable row level security;
alter table open_to_all enable row level security;
alter table by_function enable row level security;
alter table by_number enable row level security;
create view as_owner as table orders; alter view as_owner owner to keeper;
create view as_reader with (security_invoker) as table orders;
create view filtering as select * from unguarded where tenant = current_setting('app.tenant_id');
create view sizes with (security_invoker) as select id, reltuples from orders
  join pg_class on relname in ('notes', current_setting('app.tenant_id'));
grant select on all tables in schema rls to public;
"""
TENANT = 'params.tenant = { type = "text", claim = "tenant_id" }'
OWN_IDS = {"acme": ["2", "4", "6"], "globex": ["1", "3", "5"]}


def create_shop(server: Postgres) -> None:
    if not server.psql("select 1 from pg_roles where rolname = 'clerk'"):
        server.psql(SHOP)


def table(name: str, query: str, secret: str = "shop-db", role: str = "clerk") -> str:
    settings = '{ "app.tenant_id" = "$tenant", search_path = "rls" }'
    keys = f'secret = "{secret}", settings = {settings}' + (f', role = "{role}"' if role else "")
    return f'[tables.{name}]\npostgres = {{ {keys} }}\nquery = """{query}"""\n'


def joined_report(secret: str) -> str:
    sql = "select o.id, o.tenant, n.note from o join n using (id) order by 1"
    orders = table("o", "select *, pg_sleep(0.01)::text from orders", secret)
    return f'sql = "{sql}"\n{TENANT}\n{orders}{table("n", "select * from notes", secret)}'


def assert_tenants_are_kept_apart(api: Api, report: str, count: int) -> None:
    """Makes `count` reports at once, for two tenants in turn."""

    def ask(number: int) -> tuple[str, str]:
        tenant = list(OWN_IDS)[number % 2]
        return tenant, api.request(report, claims={"tenant_id": tenant}, user=str(number))

    with ThreadPoolExecutor(8) as pool:
        asked = list(pool.map(ask, range(count)))
    assert len({hashcode for _, hashcode in asked}) == count
    for tenant, hashcode in asked:
        found = list(csv.reader(io.StringIO(api.download(hashcode).decode())))[1:]
        assert found == [[number, tenant, f"note of {tenant}"] for number in OWN_IDS[tenant]]
        assert api.get(hashcode)["attempts"] == 1
