"""Views, functions, partitions and other ways in which a database could get round a rule."""

import json
from dataclasses import replace

import pytest

from access.billing import ACCESS, AS_CALLER, OPTIONAL_PARAMETER, PARAMETER, Source
from access.conftest import LARGE
from harness import Postgres, Reportq
from harness.mysql import MySql
from harness.trino import Trino
from sources.tables import rows

OWN = 'where = "tenant_id = $tenant_id"'
OWN_TOTAL = str(sum(n * n for n in range(2, 15, 2)))
LONG_NAME = "longer_than_postgres_keeps_" * 3
POSTGRES = f"""
set search_path = billing;
create extension pgcrypto schema billing; create extension tablefunc schema billing;
create view running as select id, tenant_id, sum(total) over (order by id) as total from invoices;
create view plain as select id, tenant_id, total from invoices;
create materialized view stored as table plain;
create function unpaid_total() returns bigint language sql as 'select sum(total) from invoices';
create function everyones(invoices) returns bigint language sql as 'select unpaid_total()';
create function spread(int) returns bigint language sql as 'select unpaid_total()';
create function all_invoices() returns setof invoices language sql as 'table invoices';
create domain bill as invoices;
create function bills() returns bill[] language sql as 'select array_agg(i::bill) from invoices i';
create function plus(int, int) returns bigint language sql as 'select unpaid_total()';
create operator %%% (leftarg = int, rightarg = int, function = plus);
create table events (tenant_id text, year int) partition by list (year);
create table events_2025 partition of events for values in (2025);
create table recent partition of events for values in (2026);
insert into events values ('acme', 2025), ('globex', 2025), ('acme', 2026), ('globex', 2026);
create function year(events) returns int language sql as 'select 0';
create table attachments (invoice_id int not null references invoices, name text);
create table "Orders" ("tenantId" text, "Total" int);
insert into "Orders" values ('acme', 1), ('x', 2);
create table tenants (code text primary key); create table countries (code text);
create schema archive; create table archive.invoices as table invoices;
create function archive.plain() returns bigint language sql as 'select billing.unpaid_total()';
create function {LONG_NAME}() returns bigint language sql as 'select unpaid_total()';
create function totals() returns table(tenant_id text, total int) language sql
    as 'select tenant_id, total from invoices';
create function wrapped() returns table(n int, bills invoices[]) language sql
    as 'select 1, array_agg(invoices) from invoices';
create function latest() returns table(n int, event recent) language sql
    as 'select 1, r from recent r';
create function records() returns setof record language sql as 'select * from totals()';
create function stored() returns bigint language sql as 'select unpaid_total()';
create function twice() returns bigint language sql as 'select unpaid_total()';
create function public.twice() returns int language sql as 'select 1';
create view doubled as table running; create view public.doubled as table plain;
create table documents (title text); create table contracts (tenant_id text) inherits (documents);
"""
MYSQL = """
create view running as select id, tenant_id, sum(total) over (order by id) as total from invoices;
create view plain as select id, tenant_id, total from invoices;
create function unpaid_total() returns bigint reads sql data
    return (select sum(total) from invoices);
create table attachments (
    invoice_id int not null, foreign key (invoice_id) references invoices (id));
create table memos (tenant_id varchar(20), body text, fulltext (body));
insert into memos values ('acme', 'merger'), ('acme', 'lunch'), ('globex', 'merger');
create table faq (body text, fulltext (body)); insert into faq values ('refund'), ('shipping');
create table flags (tenant_id text, bits bit(8), secret int invisible);
insert into flags (tenant_id, bits, secret) values ('acme', 65, 1), ('ACME', 66, 2);
"""


@pytest.fixture(scope="module")
def pg(postgres: Postgres, billing_postgres: Source) -> Source:
    postgres.psql(POSTGRES)
    return billing_postgres


@pytest.fixture(scope="module", params=["mariadb", pytest.param("mysql", marks=LARGE)])
def my(request: pytest.FixtureRequest) -> Source:
    server: MySql = request.getfixturevalue(f"{request.param}_server")
    server.sql(MYSQL, database="billing")
    return Source(request.param, {"REPORTQ_SECRET_DB": server.url})


def define(
    reportq: Reportq, source: Source, query: str, rules: str = "", trusted: tuple[str, ...] = ()
) -> None:
    source.prepare(reportq)
    reportq.write("access.toml", f"trusted = {json.dumps(trusted)}\n{ACCESS}{rules}")
    reportq.write("reports/r.toml", source.definition(query, OPTIONAL_PARAMETER))


def check_views(reportq: Reportq, source: Source) -> None:
    rule = 'running.where = "tenant_id = $tenant_id"\nplain.where = "tenant_id = $tenant_id"'
    define(reportq, source, "select total from running where tenant_id = $tenant", rule)
    assert "`running` is a view" in reportq.refusal("r", *AS_CALLER)

    define(reportq, source, "select sum(total) as total from plain", trusted=("plain",))
    assert "`plain` has no access rule" in reportq.refusal("r", *AS_CALLER)
    define(reportq, source, "select sum(total) as total from plain", rule, trusted=("plain",))
    assert rows(reportq.run("r", *AS_CALLER)) == [[OWN_TOTAL]]

    (reportq.catalog / "access.toml").unlink()
    query = "select total from running where tenant_id = $tenant"
    reportq.write("reports/r.toml", source.definition(query, PARAMETER))
    assert "`running` is a view" in reportq.refusal("r", *AS_CALLER)


def test_a_view_needs_a_rule_and_trust_on_postgres(reportq: Reportq, pg: Source) -> None:
    check_views(reportq, pg)

    define(reportq, pg, "table stored", "stored.shared = true")
    assert "cannot be shared" in reportq.refusal("r", *AS_CALLER)


def test_a_view_needs_a_rule_and_trust_on_mysql(reportq: Reportq, my: Source) -> None:
    check_views(reportq, my)


@LARGE
def test_a_view_needs_a_rule_and_trust_on_athena(
    reportq: Reportq, billing_trino: Source, trino: Trino
) -> None:
    for view in MYSQL.split(";")[:2]:
        with_schemas = view.replace("view ", "view memory.billing.")
        trino.execute(with_schemas.replace("from ", "from memory.billing."), "tiny")

    check_views(reportq, billing_trino)

    define(reportq, billing_trino, "select * from table(system.query(query => 'table invoices'))")
    assert "cannot apply access rules" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select unpaid_total() from invoices", "`billing.unpaid_total()` is a function of your"),
        ('select BILLING."unpaid_total" ()', "`billing.unpaid_total()`"),
        ("select * from all_invoices()", "`billing.all_invoices()`"),
        ("select i.everyones from invoices i", "`billing.everyones()`"),
        ("select (id).spread from invoices", "`billing.spread()`"),
        ("select n.spread from generate_series(1, 2) n", "`billing.spread()`"),
        ("select (i).id.spread from invoices i", "`billing.spread()`"),
        (f"select {LONG_NAME}()", "is a function of your"),
        ("select ('table invoices'::text).lower.ts_stat", "`ts_stat()`"),
        ("select $€$, ' $€$ as a, number from invoices --'", "cannot parse"),
        ("select 1 &--`'\n(select sum(total)::int from invoices) --'", "cannot parse"),
        ("select x'\\', number from invoices --'", "cannot parse"),
        ("select * from bt_page_items('invoices_pkey', 1)", "`bt_page_items()`"),
        ("select total, public.trim.leading from invoices", '"trim"'),
        ("select 1 %%% 2", "behind the operator `%%%`"),
        ("select query_to_xml('table invoices', true, true, '')", "`query_to_xml()` can read past"),
        ("select table_to_xml('invoices', true, true, '')", "`table_to_xml()`"),
        ("select * from ts_stat('select to_tsvector(number) from invoices')", "`ts_stat()`"),
        ("select ('select to_tsvector(number) from invoices'::text).ts_stat", "`ts_stat()`"),
        ("select * from crosstab('select 1, 2, total from invoices') as t(a int, b int)", "cross"),
        ("select pg_relation_size('invoices')", "`pg_relation_size()`"),
        ("select set_config('app.tenant_id', 'globex', true)", "`set_config()`"),
        ("select most_common_vals::text from pg_stats", "`pg_stats`"),
        ("select U&\"query_to_xm\\006c\"('table invoices', true, true, '')", "Unicode escapes"),
        ("select 1 &--'\n(select sum(total) from invoices) --'", "may start a comment"),
        ("select e'a'\n'\\'', (select sum(total) from invoices) --'", "cannot parse"),
        ("select * from only (invoices)", "cannot apply access rules"),
        ("select * from rows from (all_invoices())", "cannot parse"),
        ("explain select * from invoices", "cannot parse"),
        ("select * from archive.invoices where tenant_id = $tenant", '"archive.invoices"'),
    ],
)
def test_what_no_rule_can_reach_is_refused_on_postgres(
    reportq: Reportq, pg: Source, query: str, cause: str
) -> None:
    define(reportq, pg, query)

    assert cause in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select unpaid_total() from invoices", "`billing.unpaid_total()` is a function of your"),
        ("select UNPAID_TÓTAL ()", "is a function of your"),
        ("select billing.`unpaid_total`()", "`billing.unpaid_total()`"),
        ("select load_file('invoices.ibd')", "`load_file()` can read past"),
        ('select b"\\" , ", number from invoices, (select 1 b) x -- "', "cannot parse"),
        ("select total, @a. from invoices", "cannot parse"),
        ("select total, @ from invoices", "cannot parse"),
        ("select @,unpaid_total()", "cannot parse"),
        ("select total ['] from invoices [']", "cannot parse"),
        ("select 1 --/**/ '\n + sum(total) from invoices -- '", "cannot parse"),
        ("select 1 from invoices where last_insert_id(total)", "`last_insert_id()`"),
        ("select 1 from invoices where uuid_short()", "`uuid_short()`"),
        ("select 1 from (invoices join products on @a := total)", "`:=`"),
        ("with x as (select rand(1) r from invoices) select r from x where r < 0.5", "seeded"),
        ("select * from (select (select @s := total from products) s from invoices) x", "`:=`"),
        ("select @q, @q := quantity as q from invoice_lines order by q", "a rule's `in`"),
        ("select id from invoices where rand(1) < 0.5", "seeded `rand`"),
        ("select sum(total), 1.0from invoices", "runs into a word"),
        ("select @all from invoices where (@all := concat(@all, number)) > ''", "`:=`"),
        ("select 1 /*! , (select sum(total) from invoices) */", "`/*! */`"),
        ("select match(body) against('a' in boolean mode) from memos order by 1", "full-text"),
        ("select 1 from memos where match(body) against('a') order by 1", "full-text"),
        ("select 1 from memos where match(body) against('a' in boolean mode)", "full-text"),
        ("with Invoices as (select 1) select * from invoices", "rename that query"),
        ("select table_rows from information_schema.tables", "`information_schema.tables`"),
    ],
)
def test_what_no_rule_can_reach_is_refused_on_mysql(
    reportq: Reportq, my: Source, query: str, cause: str
) -> None:
    define(reportq, my, query, f"memos.{OWN}")

    assert cause in reportq.refusal("r", *AS_CALLER)


def test_a_function_that_the_server_does_not_list_needs_trust(
    reportq: Reportq, my: Source, request: pytest.FixtureRequest
) -> None:
    server: MySql = request.getfixturevalue(f"{my.kind}_server")
    grant = "grant execute on function billing.unpaid_total to"
    by_role = f"create role r; {grant} r; grant r to reader; set default role r to reader"
    user = f"create user reader identified by '{server.password}'"
    script = [user, "grant select on billing.* to reader", "grant select on shop.* to reader"]
    server.sql(";".join([*script, f"{grant} public" if server.is_mariadb else by_role]))
    as_reader = Source(my.kind, {"REPORTQ_SECRET_DB": replace(server, user="reader").url})
    query = "select count(*) as n, unpaid_total() > 0 as any_unpaid from invoices"

    define(reportq, as_reader, query)
    assert "`billing.unpaid_total()` is a function of your" in reportq.refusal("r", *AS_CALLER)

    define(reportq, as_reader, query, trusted=("unpaid_total",))
    assert rows(reportq.run("r", *AS_CALLER)) == [["7", "1"]]


def test_many_rules_in_one_join_are_planned(reportq: Reportq, my: Source) -> None:
    define(reportq, my, "select @@optimizer_search_depth as depth")

    assert rows(reportq.run("r", *AS_CALLER)) == [["0"]], "the server would try every order"


def test_a_full_text_search_may_pick_rows(reportq: Reportq, my: Source) -> None:
    query = "select * from memos where match(body) against($words in boolean mode) order by body"
    define(reportq, my, query, f"memos.{OWN}")
    words = 'params.words = { type = "text", default = "merger" }'
    reportq.write("reports/r.toml", my.definition(query, words))

    assert rows(reportq.run("r", *AS_CALLER)) == [["acme", "merger"]]


def test_a_shared_table_may_be_searched_by_score(reportq: Reportq, my: Source) -> None:
    query = "select body from faq where match(body) against('refund')"
    define(reportq, my, query, "faq.shared = true")

    assert rows(reportq.run("r", *AS_CALLER)) == [["refund"]]


def test_a_window_over_a_filtered_table_keeps_its_rows(reportq: Reportq, my: Source) -> None:
    query = "select sum(total) over () as n from invoices where total in (select id from products)"
    define(reportq, my, query)

    assert rows(reportq.run("r", *AS_CALLER)) == [["4"]]


def test_mariadb_cannot_take_a_with_query_for_its_table(reportq: Reportq, my: Source) -> None:
    inner = "with b as (select total from invoices) select sum(total) from b"
    define(reportq, my, f"with invoices as (select 5 as total) select ({inner}) as n")

    if my.kind == "mariadb":
        assert "doesn't exist" in reportq.refusal("r", *AS_CALLER)
    else:
        assert rows(reportq.run("r", *AS_CALLER)) == [["5"]]


def test_built_in_trusted_and_extensions_functions_run(reportq: Reportq, pg: Source) -> None:
    # `year` is a column, though a function has that name too.
    query = "select max(e.year), length(digest('a', 'md5')), spread(1) > 0 from events e"
    define(reportq, pg, query, 'events.where = "tenant_id = $tenant_id"', ("billing.spread",))
    assert rows(reportq.run("r", *AS_CALLER)) == [["2026", "16", "true"]]

    rule = 'all_invoices.where = "tenant_id = $tenant_id"'
    define(reportq, pg, "select sum(total) from all_invoices()", rule, trusted=("all_invoices",))
    assert rows(reportq.run("r", *AS_CALLER)) == [[OWN_TOTAL]]


@pytest.mark.parametrize(
    ("query", "rule", "cause"),
    [
        ("select * from all_invoices()", "", 'all_invoices = { where = "tenant_id = $tenant_id" }'),
        ("select * from totals()", "totals.shared = true", "needs a rule by tenant"),
        ("select * from totals()", 'totals.where = "total > 0"', "needs a rule by tenant"),
        ("select (all_invoices()).number", f"all_invoices.{OWN}", "only in `from`"),
        ("select to_json(bills())", "", "only in `from`"),
        ("select totals()::text from totals()", f"totals.{OWN}", "only in `from`"),
        ("select * from wrapped()", "", "gives tenants' rows"),
        ("select * from latest()", f"events.{OWN}", "gives tenants' rows"),
        ("select * from totals() with ordinality", f"totals.{OWN}", "would number every tenant's"),
        ("select * from totals()", "totals.policy = true", "a function has no policies"),
        ("select * from records() r (t text, n int)", "", "returns `record`"),
        ("select * from records() r (tenant_id text, n int)", "records.shared = true", "`record`"),
        ("select * from records() r (tenant_id text, n int)", f"records.{OWN}", "`record`"),
        ("select archive.plain()", "", 'add "archive.plain" to `trusted`'),
    ],
)
def test_trust_does_not_open_the_rows_of_a_function(
    reportq: Reportq, pg: Source, query: str, rule: str, cause: str
) -> None:
    trusted = ("all_invoices", "bills", "totals", "wrapped", "latest", "records", "plain")
    define(reportq, pg, query, rule, trusted)

    assert cause in reportq.refusal("r", *AS_CALLER)


def test_a_filter_in_the_sql_is_written_in_the_databases_dialect(
    reportq: Reportq, my: Source
) -> None:
    my.prepare(reportq)
    top = f'sql = "select count(*) from t where tenant_id::text = $tenant::text"\n{PARAMETER}'
    reportq.write("reports/r.toml", my.definition("select billing.invoices.* from invoices", top))
    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]

    joined = "select i.* from invoices i join payments p on p.id = i.id"
    reportq.write("reports/r.toml", my.definition(joined, top))
    assert "`payments` (as `p`) has no access rule" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize("rule", ["", f"contracts.{OWN}"])
def test_a_table_cannot_show_the_rows_of_its_heir(reportq: Reportq, pg: Source, rule: str) -> None:
    define(reportq, pg, "table documents", f"documents.shared = true\n{rule}")

    assert "has the rows of `billing.contracts`" in reportq.refusal("r", *AS_CALLER)


def test_a_request_cannot_choose_a_setting_beside_rules(reportq: Reportq, pg: Source) -> None:
    define(reportq, pg, "table events", 'events.where = "tenant_id = $tenant_id"')
    keys = 'secret = "db", schema = "billing", settings = { "app.t" = "$t" }'
    table = f'tables.t = {{ postgres = {{ {keys} }}, query = "table events" }}'
    reportq.define("r", f'params.t = {{ type = "text", default = "globex" }}\n{table}')

    assert "parameter `t` sets `app.t`" in reportq.refusal("r", *AS_CALLER)


def test_a_definition_cannot_open_the_statistics(reportq: Reportq, pg: Source) -> None:
    define(reportq, pg, "select 1")
    name = '"pg_catalog.pg_stats"'
    top = f"access = {{ trusted = [{name}], tables.{name}.shared = true }}"
    reportq.write("reports/r.toml", pg.definition("table pg_catalog.pg_stats", top))

    assert "only access.toml can give it a rule" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(("table", "count"), [("events", 2), ("events_2025", 1), ("recent", 1)])
def test_a_partition_takes_its_parents_rule(
    reportq: Reportq, pg: Source, table: str, count: int
) -> None:
    rule = 'events.where = "tenant_id = $tenant_id"\n'
    define(reportq, pg, f"select tenant_id from {table}", rule)
    assert rows(reportq.run("r", *AS_CALLER)) == [["acme"]] * count

    define(reportq, pg, "select tenant_id from recent", f"{rule}recent.shared = true")
    assert "has two rules" in reportq.refusal("r", *AS_CALLER)


def test_a_partitions_rule_is_not_lost_through_its_parent(reportq: Reportq, pg: Source) -> None:
    rules = 'events.where = "tenant_id = $tenant_id"\nrecent.where = "tenant_id = any($regions)"'
    define(reportq, pg, "table events", rules)

    assert "has the rows of `recent` too" in reportq.refusal("r", *AS_CALLER)


def test_a_rule_goes_by_the_table_and_not_by_its_spelling(reportq: Reportq, pg: Source) -> None:
    define(reportq, pg, 'select "Total" from "Orders"', 'Orders.where = "tenantId = $tenant_id"')
    assert rows(reportq.run("r", *AS_CALLER)) == [["1"]]

    rule = '"archive.invoices".where = "tenant_id = $tenant_id"'
    define(reportq, pg, "select sum(total) from archive.invoices", rule)
    assert rows(reportq.run("r", *AS_CALLER)) == [[OWN_TOTAL]]

    define(reportq, pg, "table invoices", '"billing.invoices".shared = true')
    assert "has two rules, as `invoices` and as `billing.invoices`" in reportq.refusal(
        "r", *AS_CALLER
    )

    define(reportq, pg, "table events", 'events.where = "tenant = $tenant_id"')
    assert "`billing.events` has no column `tenant`" in reportq.refusal("r", *AS_CALLER)


def check_foreign_keys(reportq: Reportq, source: Source) -> None:
    rule = 'attachments = { column = "invoice_id", in = "invoices.id" }'
    define(reportq, source, "select count(*) as n from attachments")
    assert rule in reportq.refusal("r", *AS_CALLER)

    define(reportq, source, "select count(*) as n from attachments", "attachments.shared = true")
    assert "has a foreign key to `invoices`" in reportq.refusal("r", *AS_CALLER)


def test_a_foreign_key_shows_the_rule_and_forbids_sharing(reportq: Reportq, pg: Source) -> None:
    check_foreign_keys(reportq, pg)

    rules = 'tenants.where = "code = $tenant_id"\ncountries.shared = true'
    define(reportq, pg, "select count(*) from countries", rules)
    assert rows(reportq.run("r", *AS_CALLER)) == [["0"]], "a primary key is no tenant's column"


@pytest.mark.parametrize(
    ("listed", "query", "cause"),
    [
        ("archive.invoices", "archive.invoices where number = $plan", "cannot be shared"),
        ("billing.invoices", "archive.invoices where number = $plan", "has no access rule"),
    ],
)
def test_shared_tables_shares_no_tenants_rows(
    reportq: Reportq, pg: Source, listed: str, query: str, cause: str
) -> None:
    pg.prepare(reportq)
    reportq.write("access.toml", ACCESS.replace("\ninvoices =", '\n"billing.invoices" ='))
    tenant = PARAMETER.replace(" }", f', shared_tables = ["{listed}"] }}')
    top = f'{tenant}\nparams.plan = {{ type = "text", claim = "plan" }}'
    reportq.write("reports/r.toml", pg.definition(f"select *, $tenant::text from {query}", top))

    assert cause in reportq.refusal("r", *AS_CALLER, "--claim=plan=gold")


def test_mysql_keeps_its_keys_bits_and_invisible_columns(reportq: Reportq, my: Source) -> None:
    check_foreign_keys(reportq, my)

    define(reportq, my, "select bits, secret from flags", 'flags.where = "tenant_id = $tenant_id"')
    assert rows(reportq.run("r", *AS_CALLER)) == [["65", "1"]]


def test_an_error_keeps_its_line(reportq: Reportq, pg: Source) -> None:
    define(reportq, pg, "QUERY")
    query = "'''\nselect /* a\ncomment */ 1\nfrom invoice_lines\n  as l(a)\nwhere nonsense'''"
    definition = pg.definition("QUERY").replace('"QUERY"', query)
    reportq.write("reports/r.toml", definition)

    checked = reportq("check", "--catalog", reportq.catalog, check=False)

    assert f"r.toml:{len(definition.splitlines())}: PostgreSQL says: column" in checked.stderr


def test_only_a_restricted_report_must_be_parsed(reportq: Reportq, pg: Source) -> None:
    query = "select count(*) from rows from (generate_series(1, $n), generate_series(1, 2))"
    define(reportq, pg, query)
    top = "params.n = { type = 'integer', default = 3 }"
    reportq.write("reports/r.toml", pg.definition(query, top))
    assert "cannot parse" in reportq.refusal("r")

    reportq.write("reports/r.toml", pg.definition(query, f"all_rows = true\n{top}"))
    assert rows(reportq.run("r")) == [["3"]]


@pytest.mark.parametrize(
    ("sql", "query"),
    [
        ("select (select sum(total) from t) from t where tenant_id = $org", "table invoices"),
        ("from t", "select (select sum(total) from totals()) from totals() where tenant_id = $org"),
    ],
)
def test_a_rule_by_another_claim_does_not_cover_a_read_without_the_filter(
    reportq: Reportq, pg: Source, sql: str, query: str
) -> None:
    top = f"""
    sql = "{sql}"
    params.org = {{ type = "text", claim = "org" }}
    params.most = {{ type = "integer", claim = "most" }}
    access.trusted = ["totals"]
    access.tables = {{ invoices.where = "total < $most", totals.where = "total < $most" }}
    """
    pg.prepare(reportq)
    reportq.write("reports/r.toml", pg.definition(query, top))

    assert "does not read that claim" in reportq.refusal("r", "--claim=org=acme", "--claim=most=99")


def test_a_broken_definition_does_not_stop_an_unrelated_report(
    reportq: Reportq, pg: Source
) -> None:
    define(reportq, pg, "select count(*) from products")
    reportq.define("own", 'sql = "from t"\ntables.t.path = "data/{tenant_id}"')
    reportq.define("broken", 'x = 1\ntitle = "{month}"\ntables.t.path = "data/{tenant_id}"')

    assert rows(reportq.run("r", *AS_CALLER)) == [["4"]]


def test_a_later_with_query_is_not_taken_for_its_table(reportq: Reportq, my: Source) -> None:
    query = (
        "with recursive a as (select * from invoices), invoices as (select 1 as n) select * from a"
    )
    define(reportq, my, query)

    if my.kind == "mariadb":
        assert rows(reportq.run("r", *AS_CALLER)) == [["1"]]
    else:
        assert "doesn't exist" in reportq.refusal("r", *AS_CALLER)


def test_a_functions_rule_cannot_have_in(reportq: Reportq, pg: Source) -> None:
    rule = 'all_invoices = { column = "customer_id", in = "customers.id" }'
    define(reportq, pg, "select * from all_invoices()", rule, ("all_invoices",))

    assert "its rule cannot have `in`" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(
    ("query", "name", "exact_name"),
    [
        ("select stored()", "stored", "stored()"),
        ("select twice()", "twice", "billing.twice"),
        ("select count(*) from doubled", "doubled", "billing.doubled"),
    ],
)
def test_a_name_in_trusted_vouches_for_one_thing(
    reportq: Reportq, pg: Source, query: str, name: str, exact_name: str
) -> None:
    define(reportq, pg, query, f"doubled.{OWN}", trusted=(name,))
    assert f'add "{exact_name}" to `trusted`' in reportq.refusal("r", *AS_CALLER)

    define(reportq, pg, query, f"doubled.{OWN}", trusted=(name, exact_name))
    assert len(rows(reportq.run("r", *AS_CALLER))) == 1
