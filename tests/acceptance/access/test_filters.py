"""A query's filter is the rule only of the table and the column that it is about."""

import pytest

from harness import Postgres, Reportq
from sources.tables import rows

ACCESS = """
claims.tenant_id.type = "integer"
[tables]
shops.where = "id = $tenant_id"
tiers.shared = true
"""
SHOP = "--claim=tenant_id=7"


@pytest.fixture(scope="module", autouse=True)
def _tables(postgres: Postgres) -> None:
    postgres.psql(
        "create schema filters; set search_path = filters;"
        "create table shops as select 7 as id, 'basic' as tier;"
        "create table tiers as select 'basic' as tier;"
        "create table refunds (id int, shop int, note text);"
        "insert into refunds values (1, 7, 'own'), (7, 8, 'foreign');"
        'create table returns as select id as "Id", note from refunds;'
        "create table fees as select id, shop as tenant_id, note from refunds"
    )


@pytest.fixture(autouse=True)
def _access(reportq: Reportq, postgres: Postgres) -> None:
    reportq.write("access.toml", ACCESS)
    reportq.env["REPORTQ_SECRET_DB"] = postgres.url


def define(reportq: Reportq, query: str, sql: str = "select note from t") -> None:
    table = f'{{ postgres = {{ secret = "db", schema = "filters" }}, query = "{query}" }}'
    reportq.define("r", f'sql = "{sql}"\ntables.t = {table}')


@pytest.mark.parametrize(
    "joined", ["shops join tiers on id = $tenant_id", "(shops join tiers on id = $tenant_id)"]
)
@pytest.mark.parametrize("separator", [",", "cross join"])
def test_an_on_does_not_filter_a_table_that_it_cannot_see(
    reportq: Reportq, joined: str, separator: str
) -> None:
    define(reportq, f"select note from {joined} {separator} refunds")

    assert "`refunds` has no access rule" in reportq.refusal("r", SHOP)


@pytest.mark.parametrize(
    "query",
    [
        "select (select max(note) from refunds shops where filters.shops.id = $tenant_id)"
        " from filters.shops",
        "select note from shops, returns where id = $tenant_id",
        "select note from shops, (refunds cross join tiers) j(other) where id = $tenant_id",
        'select note from shops \\"R\\", refunds r where \\"R\\".id = $tenant_id',
    ],
)
def test_a_where_does_not_filter_a_column_that_it_does_not_name(
    reportq: Reportq, query: str
) -> None:
    define(reportq, query)

    assert "has no access rule" in reportq.refusal("r", SHOP)


def test_a_where_does_not_filter_the_other_side_of_a_semi_join(reportq: Reportq) -> None:
    reportq.write("shops.csv", "id\n7\n")
    reportq.write("refunds.csv", "id,note\n7,foreign\n")
    sql = "select id from shops semi join refunds on note = 'foreign' where id = $tenant_id"
    tables = 'tables = { shops.path = "shops.csv", refunds.path = "refunds.csv" }'
    reportq.define("r", f'sql = "{sql}"\n{tables}')

    assert "`refunds` has no access rule" in reportq.refusal("r", SHOP)


def test_an_on_filters_the_tables_before_it(reportq: Reportq) -> None:
    define(reportq, "select note from refunds cross join shops join tiers on shop = $tenant_id")

    assert rows(reportq.run("r", SHOP)) == [["own"]]


@pytest.mark.parametrize(
    "query",
    [
        "select * from shops, refunds",
        "select shops.*, refunds.id, note from shops, refunds",
        "select s.id::int, refunds.* from shops s, refunds",
        "select * from (select 7 as id) s, refunds",
        "with s as (select 7 as id) select * from s, refunds",
    ],
)
def test_a_filter_in_sql_is_not_about_a_second_column_of_its_name(
    reportq: Reportq, query: str
) -> None:
    define(reportq, query, "select note from t where id = $tenant_id")

    assert "`refunds` has no access rule" in reportq.refusal("r", SHOP)


@pytest.mark.parametrize("columns", ["*", "refunds.*", "tiers.*, shop, note"])
def test_a_filter_in_sql_reaches_the_only_column_of_its_name(
    reportq: Reportq, columns: str
) -> None:
    define(
        reportq,
        f"select {columns} from tiers, refunds",
        "select note from t where shop = $tenant_id",
    )

    assert rows(reportq.run("r", SHOP)) == [["own"]]


def test_a_filter_by_the_key_is_no_rule_beside_the_tenants_column(reportq: Reportq) -> None:
    define(reportq, "select note from fees where id = $tenant_id")

    assert "is filtered by `id`" in reportq.refusal("r", SHOP)


@pytest.mark.parametrize("rule", ["", 'access.tables.refunds.where = "shop = $shop"'])
@pytest.mark.parametrize("name", ["tiers", "shops"])
def test_a_filtered_file_cannot_take_another_names_rule(
    reportq: Reportq, rule: str, name: str
) -> None:
    reportq.write("refunds.csv", "shop,note\n7,own\n8,foreign\n")
    own = f"""
    sql = "from refunds where shop = $shop"
    params.shop = {{ type = "integer", claim = "tenant_id" }}
    tables.refunds.path = "refunds.csv"
    {rule}
    """
    reportq.define("own", own)
    reportq.define("r", f'sql = "from {name}"\ntables.{name}.path = "refunds.csv"')

    assert "may have only one name" in reportq.refusal("r", SHOP)
