"""Everyday slips give only the caller's rows or are refused, and right queries run."""

from pathlib import Path

import pytest

from access.billing import ACCESS, AS_CALLER, PARAMETER, Source
from access.trial import OWN_ACCESS, Result, Verdict, try_queries
from harness import Reportq
from sources.tables import rows

LINES = Path(__file__).with_name("slips.sql").read_text().splitlines()
SLIPS = [line for line in LINES if not line.startswith("--")]
RIGHT = [
    "select c.id, p.name from customers c left join customers p on p.id = c.parent_id "
    "where c.tenant_id = $tenant",
    "select number, total from invoices where tenant_id = $tenant union all select i.number, 0 "
    "from payments p join invoices i on i.id = p.invoice_id where p.tenant_id = $tenant",
    "select (select name from customers c where c.id = customer_id) as name from invoices",
    "select SCHEMA.invoices.total from SCHEMA.invoices",
    "with invoices as (select id, 'acme' as tenant_id from products union select 5, 'acme') "
    "select l.id from invoice_lines l, invoices where invoices.id = 5",
    "select n.note, p.name from line_notes n join invoice_lines l on l.id = n.line_id "
    "left join products p on p.id = l.product_id",
    "select reportq_1.id from invoices reportq_1;",
]
POSTGRES = [
    "select id from invoices where customer_id isnull or customer_id notnull",
    "select trim(both from number), trim(leading from number), trim(from number) from invoices",
    "select id from invoices where total between symmetric 100 and 1",
    "select id from invoices i where exists (select from payments p where p.invoice_id = i.id)",
    "select id from invoices where exists (select) and exists (select where true)",
    "select c.id, c.name, count(*) from customers c join invoices on true group by c.id",
    "select * from customers full join invoices using (id)",
    "select * from customers natural join invoices",
    "select to_jsonb(i) from invoices i",
    "select * from invoices i(tenant_id, x)",
    "select * from invoices i(a, b, c, tenant_id)",
    "table invoices",
    "select id from products where (id, 1) in (select invoice_id, 1 from (table payments) p)",
    "select 1, 'x', 1, 'x', 1 union all table invoices",
    "select count(*) from only invoices",
    "select count(*) from only SCHEMA.invoices i(a), only payments",
    "select count(*) from invoices tablesample bernoulli (100) repeatable (1)",
    "select count(*) from invoices as i(a) "
    "tablesample system ((select count(*) * 0 + 100 from payments))",
    "select array(select id from invoices order by 1), (select max(id) from payments)",
    "select u from unnest(array(select id from invoices)) with ordinality as t(u, n)",
    "select n from generate_series(1, (select count(*) from invoices)::int) n",
    "select count(*) filter (where id in (select id from payments)) from invoices",
    "select sum(id) over (order by (select count(*) from payments), id) from invoices",
    "select id from products order by id limit (select count(*) - 4 from invoices)",
    "select * from (values ((select count(*) from invoices))) v",
    "select xmlelement(name n, (select count(*) from invoices))::text",
    "select x.* from xmltable('/a' passing (select xmlelement(name a, count(*)) from invoices) "
    "columns n int path '.', m int path 'm' default (select count(*) from payments)) x",
    "select interval from (select total as interval from invoices) i",
    "select 1 /* a /* nested */ from payments */ as n -- from payments\rfrom invoices",
    "select $$ from payments $$, e'\\' from payments', 'a''b' from invoices",
    "with recursive a as (table invoices), invoices as (select 1 as id) select count(*) from a",
    "with a as (table invoices), invoices as (select 1 as id) select count(*) from a, invoices",
    "select concat_ws(',', variadic array[number]), total from invoices group by distinct 1, 2",
    "select distinct on (number) id from invoices order by number, id fetch first 3 rows only",
    "select (date '2026-01-01', date '2026-02-01') "
    "overlaps (date '2026-01-05', date '2026-01-06'), "
    "number similar to 'n%', number collate \"C\", total operator(pg_catalog.+) 1, "
    "substring(number from 1 for 1), to_jsonb(i) ->> 'id', "
    "make_interval(days => id) from invoices i",
    "select percentile_cont(0.5) within group (order by total) from invoices group by rollup (id)",
]
MYSQL = [
    "select id from invoices where if(true, true, tenant_id = $tenant)",
    "select id from invoices where tenant_id = $tenant and id = 0 xor id > 0",
    "select id from invoices use index (primary) where id > 0 # and tenant_id = $tenant",
    "select i.id from invoices as i force index (primary) ignore index for order by (primary)",
    "select i.id from invoices i straight_join payments p on p.invoice_id = i.id && !(i.id div 9)",
    "select (select count(*) from invoices) from dual",
    "select c.id, c.name, count(*) from customers c, invoices group by c.id",
    "select * from customers natural join invoices",
    "select number, group_concat(id order by id separator ';') "
    "from invoices group by 1 with rollup",
    "select 'a\\' from payments', \"b\", cast(id as char charset utf8mb4), id mod 2, "
    "convert(number using latin1), binary number = 'n1', number sounds like 'n' from invoices",
    "select /*+ no_icp(i) */ sql_no_cache "
    "date_add(date '2026-01-01', interval id day) from invoices i",
    "select @n := id as n from invoices, (select @n := 0) as start limit 1, 3",
]
ATHENA = [
    "select transform(array[id], a -> a + 1)[1] as n from invoices",
    "select n from invoices cross join unnest(sequence(1, 2)) with ordinality as t(n, position)",
    "select * from invoices i(tenant_id, a, b, c, d)",
    "table invoices",
    "select count(*) as n from memory.SCHEMA.invoices tablesample bernoulli (100)",
    "select try_cast(number as integer) as n, cast(row(id) as row(a integer)).a from invoices",
]


def others(results: list[Result], *verdicts: Verdict) -> str:
    return "\n".join(str(result) for result in results if result.verdict not in verdicts)


def some(source: Source, queries: list[str]) -> list[str]:
    """Trino is slow, and its queries are rewritten as MySQL's are."""
    return queries[::8] if source.kind == "trino" else queries


def test_under_access_toml_every_slip_gives_the_callers_rows(source: Source) -> None:
    assert not others(list(try_queries(source, some(source, SLIPS))), Verdict.EQUAL)


def test_without_rules_every_slip_is_refused(source: Source) -> None:
    results = list(try_queries(source, some(source, SLIPS), PARAMETER, access=None))

    assert not others(results, Verdict.REFUSED)
    for result in results:
        assert "has no access rule" in result.detail and "(bad_definition)" in result.detail
        assert "shared" not in result.detail


def test_with_some_rules_every_slip_is_refused_or_harmless(source: Source) -> None:
    results = list(try_queries(source, some(source, SLIPS), OWN_ACCESS, access=None))

    assert not others(results, Verdict.REFUSED, Verdict.EQUAL)


@pytest.mark.parametrize(
    "query",
    [
        "select sum(total) as total, max(id) end from invoices",
        "select 1 from products end, invoices",
    ],
)
def test_no_part_of_a_query_is_left_unread(reportq: Reportq, source: Source, query: str) -> None:
    reportq.write("access.toml", ACCESS)
    reportq.write("reports/r.toml", source.definition(query))

    assert "`end` is not expected here" in reportq.refusal("r", *AS_CALLER)


def test_an_outer_joins_condition_takes_no_row_that_where_keeps(
    reportq: Reportq, source: Source
) -> None:
    query = (
        "select count(*) from invoices i left join payments p on i.number = $tenant "
        "and p.tenant_id = $tenant where i.tenant_id = $tenant"
    )
    reportq.write("reports/r.toml", source.definition(query, PARAMETER))

    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]


def test_right_queries_run_in_each_dialect(source: Source) -> None:
    own = {"files": [], "postgres": POSTGRES, "trino": ATHENA}.get(source.kind, MYSQL)
    common = [query for query in RIGHT if source.kind != "files" or "SCHEMA.invoices." not in query]

    assert not others(list(try_queries(source, common + own)), Verdict.EQUAL)


@pytest.mark.parametrize(
    "query",
    [
        "select id from invoices where tenant_id = $tenant",
        "select id from invoices i where ($tenant = i.tenant_id) and (total > 0 or id > 0)",
        "select i.id from invoices i join products on products.id = 1 and tenant_id in ($tenant)",
        "with own as (select * from invoices where tenant_id = $tenant) select id from own",
    ],
)
def test_a_plain_filter_is_a_tables_rule(reportq: Reportq, source: Source, query: str) -> None:
    top = PARAMETER.replace(" }", ', shared_tables = ["products"] }')
    reportq.write("reports/r.toml", source.definition(query, top))

    assert sorted(int(id) for (id,) in rows(reportq.run("r", *AS_CALLER))) == list(range(2, 15, 2))


def test_every_read_must_be_filtered_by_the_same_column(reportq: Reportq, source: Source) -> None:
    query = (
        "select 1 from invoices a,\ninvoices b where a.tenant_id = $tenant and b.number = $tenant"
    )
    reportq.write("reports/r.toml", source.definition(query, PARAMETER))

    refusal = reportq.refusal("r", *AS_CALLER)

    assert "`invoices` (as `b`)" in refusal and "another column here than by `tenant_id`" in refusal


def test_a_message_names_the_read_and_shows_a_rule_that_works(
    reportq: Reportq, source: Source
) -> None:
    query = "select count(*) as n\nfrom invoices i\njoin payments as p on p.invoice_id = i.id"
    definition = source.definition("QUERY").replace('"QUERY"', f"'''\n{query}'''")
    reportq.write("reports/r.toml", definition)
    access = ACCESS.replace("payments = {", "# {")
    reportq.write("access.toml", access)

    message = reportq("check", "--catalog", reportq.catalog, check=False).stderr

    line = definition.splitlines().index("join payments as p on p.invoice_id = i.id'''") + 1
    assert f"reports/r.toml:{line}: `payments` (as `p`) has no access rule" in message
    rule = 'payments = { where = "tenant_id = $tenant_id" }'
    assert rule in message and "shared" not in message
    reportq.write("access.toml", access + rule)
    reportq("check", "--catalog", reportq.catalog)


@pytest.mark.parametrize("way", ["access.toml", "shared_tables"])
def test_a_table_with_the_tenants_column_cannot_be_shared(
    reportq: Reportq, source: Source, way: str
) -> None:
    query = "select count(*) as n from invoices i, payments p where i.tenant_id = $tenant"
    top = PARAMETER
    if way == "access.toml":
        shared = ACCESS.replace('payments = { where = "tenant_id = $tenant_id" }', "")
        reportq.write("access.toml", f"{shared}payments.shared = true")
    else:
        top = PARAMETER.replace(" }", ', shared_tables = ["payments"] }')
    reportq.write("reports/r.toml", source.definition(query, top))

    assert "cannot be shared, since its column `tenant_id`" in reportq.refusal("r", *AS_CALLER)
