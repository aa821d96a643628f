"""A claim matches its own tenant alone, whatever the column's collation or type."""

from dataclasses import replace

import pytest

from harness import Reportq
from harness.mysql import MySql
from sources.tables import define_mysql, rows

TENANT = 'params.tenant = { type = "text", claim = "tenant_id" }'


@pytest.fixture(scope="module", autouse=True)
def _tenants(mysql: MySql) -> None:
    mysql.sql(
        """
        create table accounts (id int, tenant varchar(9), old varchar(9) character set latin1,
          code varchar(9), wide bigint, key (tenant));
        insert into accounts values (1, 'acme', 'acme', '7', 9007199254740992),
          (2, 'ACME', 'ACME', '07', 9007199254740993),
          (3, 'acmé', 'acmé', '7.0', 3), (4, 'acme ', 'acme ', '7x', 4);
        create table padded (id int, tenant varchar(9) collate utf8mb4_bin)
          select id, tenant from accounts;
        create view totals as select tenant as owner, sum(id) as id from accounts group by 1;
        create view nested as select * from totals;
        create view paired as select a.tenant, b.id from accounts a join accounts b using (tenant);
        create view plain as select tenant, cast(id as char) as id from accounts;
        create user narrow@'%' identified by 'pw'; grant select on shop.plain to narrow@'%';
        """
    )


@pytest.mark.parametrize(
    "condition",
    [
        "tenant = $tenant",
        "old = $tenant",
        "tenant in ($tenant)",
        "tenant like $tenant",
        "$tenant = tenant",
    ],
)
def test_a_claim_is_compared_letter_for_letter(legacy: Reportq, condition: str) -> None:
    define_mysql(legacy, f"select id from accounts where {condition}", TENANT)

    for number, tenant in enumerate(["acme", "ACME", "acmé"], 1):
        assert rows(legacy.run("db", "--claim", f"tenant_id={tenant}")) == [[str(number)]]


@pytest.mark.parametrize("kind", ["text", "integer"])
@pytest.mark.parametrize("test", ["= $tenant", "in ($tenant)"])
def test_a_number_matches_no_other_spelling_or_neighbour(
    legacy: Reportq, kind: str, test: str
) -> None:
    is_list = str("in" in test).lower()
    top = f'params.tenant = {{ type = "{kind}", claim = "tenant_id", list = {is_list} }}'
    others = ["--claim", "tenant_id=99"] if "in" in test else []
    for column, claim, expected in [("code", "7", "1"), ("wide", "9007199254740993", "2")]:
        define_mysql(legacy, f"select id from accounts where {column} {test}", top)
        assert rows(legacy.run("db", "--claim", f"tenant_id={claim}", *others)) == [[expected]]


def test_another_parameter_keeps_the_columns_collation(legacy: Reportq) -> None:
    define_mysql(
        legacy,
        "select id from accounts where id < 3 and tenant = $name order by id",
        "params.name.type = 'text'",
    )

    assert rows(legacy.run("db", "-p", "name=Acme")) == [["1"], ["2"]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (
            "select b.id from accounts a join accounts b on b.tenant = a.tenant "
            "where a.tenant = $tenant",
            "'ACME'",
        ),
        (
            "select b.id from accounts a join accounts b using (tenant) where a.tenant = $tenant",
            "'ACME'",
        ),
        (
            "select id from padded where tenant in "
            "(select tenant from accounts where tenant = $tenant)",
            "'ACME'",
        ),
        ("select id from accounts where tenant = $tenant || id > 0", "`||`"),
        ("select id from accounts where tenant = $tenant and id = 0 xor id > 0", "`xor`"),
        ("select id from accounts where id > 0 # and tenant = $tenant", "comes from a claim"),
        (
            "select id from accounts where id in (select id from digits where d = $tenant)",
            "not that table's own",
        ),
    ],
)
def test_what_would_reach_another_tenant_is_refused(
    legacy: Reportq, query: str, cause: str
) -> None:
    define_mysql(legacy, query, TENANT)

    assert cause in legacy.refusal("db", "--claim", "tenant_id=acme")


def test_tables_that_are_each_filtered_may_be_joined(legacy: Reportq) -> None:
    query = """
    select b.id from accounts a join accounts b on b.tenant = a.tenant
    where a.tenant = $tenant && b.tenant = $tenant
    """
    define_mysql(legacy, query, TENANT)

    assert rows(legacy.run("db", "--claim", "tenant_id=ACME")) == [["2"]]


TOTALS = "select tenant, sum(id) as id from accounts group by tenant"
AFTERWARDS = "select id from ({}) x where tenant = $tenant"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (AFTERWARDS.format(TOTALS), "`group by`"),
        (f"{TOTALS} having tenant = $tenant", "`group by`"),
        (f"with x (t, id) as ({TOTALS}) select id from x where t = $tenant", "`group by`"),
        (AFTERWARDS.format("select distinct tenant, 1 as id from accounts"), "`distinct`"),
        (AFTERWARDS.format("select * from plain union select * from plain"), "`union`"),
        (
            AFTERWARDS.format("select tenant, sum(id) over (partition by tenant) id from accounts"),
            "`partition by`",
        ),
        (AFTERWARDS.format("select tenant, sum(id) id from accounts"), "not by `tenant`"),
        ("select sum(id), tenant from padded group by id > 0 having tenant = $tenant", "not by"),
        (AFTERWARDS.format("select * from plain union all table plain"), "`table name`"),
        ("select id from totals where owner = $tenant", "in the view `totals`"),
        ("select id from shop.nested where owner = $tenant", "in the view `totals`"),
        ("select id from paired where tenant = $tenant", "in the view `paired`"),
    ],
)
def test_rows_may_not_meet_before_the_claim_filters_them(
    legacy: Reportq, query: str, cause: str
) -> None:
    define_mysql(legacy, query, TENANT)

    assert cause in legacy.refusal("db", "--claim", "tenant_id=acme")


@pytest.mark.parametrize(
    "query",
    [
        TOTALS,
        "select owner as tenant, id from totals",
        "select a.tenant, b.id from accounts a join accounts b on a.tenant = b.tenant",
    ],
)
def test_a_filter_in_the_sql_comes_too_late_as_well(legacy: Reportq, query: str) -> None:
    define_mysql(legacy, query, f"sql = 'select id from t where tenant = $tenant'\n{TENANT}")

    checked = legacy("check", "--catalog", legacy.catalog, check=False)

    assert "'ACME'" in checked.stdout + checked.stderr
    assert "'ACME'" in legacy.refusal("db", "--claim", "tenant_id=acme")


@pytest.mark.parametrize(
    ("query", "claim"),
    [
        ("select id from plain where tenant = $tenant", "ACME"),
        ("select sum(id) from accounts where tenant = $tenant group by tenant", "ACME"),
        ("select sum(id) from padded group by tenant having tenant = $tenant", "ACME"),
        ("select b.id from padded a join padded b using (tenant) where a.tenant = $tenant", "ACME"),
        ("select sum(id) from accounts group by id having id = $tenant", "2"),
        (
            "select n from (select d as id, sum(d) n from digits group by d) x "
            "join accounts a using (id) where a.tenant = $tenant",
            "ACME",
        ),
        (
            "select d from accounts a straight_join digits on d = a.id "
            "where a.tenant = $tenant and id mod 2 = mod(4, 2)",
            "ACME",
        ),
    ],
)
def test_what_keeps_tenants_apart_is_run(legacy: Reportq, query: str, claim: str) -> None:
    define_mysql(legacy, query, TENANT)

    assert rows(legacy.run("db", "--claim", f"tenant_id={claim}")) == [["2"]]


def test_a_bin_column_is_refused_for_a_name_with_a_padded_twin(legacy: Reportq) -> None:
    query = "select sum(id) from padded group by tenant having tenant = $tenant"
    define_mysql(legacy, query, TENANT)

    for claim in ["acme", "acme "]:
        assert "with a space" in legacy.refusal("db", "--claim", f"tenant_id={claim}")


def test_a_view_that_cannot_be_read_is_not_trusted(legacy: Reportq, mysql: MySql) -> None:
    define_mysql(legacy, "select id from plain where tenant = $tenant", TENANT)
    legacy.env["REPORTQ_SECRET_SHOP_DB"] = replace(mysql, user="narrow", password="pw").url

    assert "Grant `show view`" in legacy.refusal("db", "--claim", "tenant_id=acme")
