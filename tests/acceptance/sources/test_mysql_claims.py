"""A claim matches its own tenant alone, whatever the column's collation or type."""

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
        """
    )


@pytest.mark.parametrize(
    "condition",
    [
        "tenant = $tenant",
        "old = $tenant",
        "tenant in ($tenant)",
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


TOTALS = "select tenant, sum(id) as id from accounts group by tenant"
AFTERWARDS = "select id from ({}) x where tenant = $tenant"
RULES = "\n".join(
    f'access.tables.{name}.where = "tenant = $tenant"' for name in ["accounts", "padded"]
)


@pytest.mark.parametrize(
    "query",
    [
        "select b.id from accounts a join accounts b on b.tenant = a.tenant "
        "where a.tenant = $tenant",
        "select b.id from accounts a join accounts b using (tenant) where a.tenant = $tenant",
        "select b.id from padded a join padded b using (tenant) where a.tenant = $tenant",
        "select id from padded "
        "where tenant in (select tenant from accounts where tenant = $tenant)",
        "select id from accounts where id in (select id from padded where tenant = $tenant)",
        "select id from accounts where id > 0 # and tenant = $tenant",
        "select id from accounts where tenant like $tenant",
        AFTERWARDS.format(TOTALS),
        f"select id from ({TOTALS} having tenant = $tenant) x",
        f"with x (t, id) as ({TOTALS}) select id from x where t = $tenant",
        AFTERWARDS.format("select distinct tenant, 1 as id from accounts"),
        AFTERWARDS.format("select tenant, id from accounts union select tenant, id from padded"),
        AFTERWARDS.format("select tenant, sum(id) over (partition by tenant) id from accounts"),
        AFTERWARDS.format("select tenant, sum(id) id from accounts"),
        AFTERWARDS.format("select * from padded where tenant = $tenant union table padded"),
        "select sum(id) from padded group by tenant having tenant = $tenant",
    ],
)
def test_a_rule_filters_rows_before_they_can_meet(legacy: Reportq, query: str) -> None:
    define_mysql(legacy, query, TENANT)
    assert "has no access rule" in legacy.refusal("db", "--claim", "tenant_id=acme")

    define_mysql(legacy, query, f"{TENANT}\n{RULES}")
    assert rows(legacy.run("db", "--claim", "tenant_id=acme")) == [["1"]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select id from accounts where tenant = $tenant || id > 0", "`||`"),
        ("select id from totals where owner = $tenant", "`totals` is a view"),
        ("select id from shop.nested where owner = $tenant", "`shop.nested` is a view"),
        ("select id from paired where tenant = $tenant", "`paired` is a view"),
    ],
)
def test_what_would_reach_another_tenant_is_refused(
    legacy: Reportq, query: str, cause: str
) -> None:
    define_mysql(legacy, query, TENANT)

    assert cause in legacy.refusal("db", "--claim", "tenant_id=acme")


@pytest.mark.parametrize(
    ("query", "top"),
    [
        (TOTALS, "sql = 'select id from t where tenant = $tenant'"),
        ("select id from plain where tenant = $tenant", "access.trusted = ['plain']"),
        ("select sum(id) from accounts where tenant = $tenant group by tenant", ""),
        ("select id from accounts where tenant = $tenant and id = 0 xor id > 0", ""),
        (
            "select b.id from accounts a join accounts b on b.tenant = a.tenant "
            "where a.tenant = $tenant && b.tenant = $tenant",
            "",
        ),
        (
            "select d from accounts a straight_join digits on d = a.id "
            "where a.tenant = $tenant and id mod 2 = mod(4, 2)",
            "access.tables.digits.shared = true",
        ),
    ],
)
def test_a_filter_in_the_query_is_applied_as_a_rule(legacy: Reportq, query: str, top: str) -> None:
    define_mysql(legacy, query, f"{top}\n{TENANT}")

    assert rows(legacy.run("db", "--claim", "tenant_id=ACME")) == [["2"]]
