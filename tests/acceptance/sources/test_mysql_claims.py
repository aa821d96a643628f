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
            "select id from accounts where old in "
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
