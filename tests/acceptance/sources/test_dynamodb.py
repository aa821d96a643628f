import json
from typing import Any

import pytest

from harness import Emulator, Reply, Reportq, Service
from sources.tables import rows

ITEMS = 150
LONGEST = "9" * 38
FINEST = "0." + "1234567890" * 3 + "12345678"


@pytest.fixture(scope="module")
def carts(ministack: Emulator) -> Emulator:
    """The table `source-carts`, several pages long."""
    client = ministack.client("dynamodb")
    client.create_table(
        TableName="source-carts",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[
            {"AttributeName": "tenant", "KeyType": "HASH"},
            {"AttributeName": "number", "KeyType": "RANGE"},
        ],
        AttributeDefinitions=[
            {"AttributeName": "tenant", "AttributeType": "S"},
            {"AttributeName": "number", "AttributeType": "N"},
        ],
    )
    for number in range(1, ITEMS + 1):
        item: dict[str, Any] = {
            "tenant": {"S": "anvil" if number % 3 else f"t{number}"},
            "number": {"N": str(number)},
            "pad": {"S": "x" * 30_000},
            "big": {"N": LONGEST if number == 1 else "0.5"},
        }
        if number == ITEMS - 1:
            item |= {
                "Late": {"N": FINEST},
                "version": {"S": "1.10"},
                "day": {"S": "2026-01-31"},
                "open": {"BOOL": True},
                "buyer": {"M": {"name": {"S": "Cove"}, "tags": {"SS": ["b", "a"]}}},
            }
        client.put_item(TableName="source-carts", Item=item)
    return ministack


def define(reportq: Reportq, sql: str, more: str = "", table: str = "source-carts") -> None:
    reportq.write(
        "reports/r.toml", f"sql = '''{sql}'''\ntables.t.dynamodb.table = '{table}'\n{more}"
    )


def test_a_scan_reads_every_item_and_attribute_exactly(reportq: Reportq, carts: Emulator) -> None:
    define(
        reportq,
        """select count(distinct number), count(*), max(big), max(late), max(version),
        max(day) + 1, bool_or(open), max(buyer) from t""",
    )

    assert rows(reportq.run("r", env=carts.env)) == [
        [
            *[str(ITEMS)] * 2,
            *[f"{LONGEST}.0", FINEST, "1.10", "2026-02-01", "true"],
            '{"name":"Cove","tags":["a","b"]}',
        ]
    ]


def test_a_key_condition_reads_only_its_items(reportq: Reportq, carts: Emulator) -> None:
    more = """
    tables.t.dynamodb.key_condition = "tenant = $tenant and number between 3 and $last"
    params.tenant.type = "text"
    params.last = { type = "integer", default = 140 }
    """
    define(reportq, "select number from t", more)

    found = rows(reportq.run("r", "-p", "tenant=anvil", env=carts.env))
    assert found == [[str(number)] for number in range(3, 141) if number % 3]
    assert rows(reportq.run("r", "-p", "tenant=anvil or 1 = 1", env=carts.env)) == []
    assert "tenant" in reportq("check", "--catalog", reportq.catalog, env=carts.env).stdout


def test_a_missing_table_is_named(reportq: Reportq, ministack: Emulator) -> None:
    define(reportq, "select * from t", table="source-absent")

    assert "source-absent does not exist" in reportq.refusal("r", env=ministack.env)


def test_a_source_that_stops_after_a_page_publishes_nothing(
    reportq: Reportq, service: Service
) -> None:
    key = {"id": {"N": "1"}}
    first = json.dumps({"Items": [key], "LastEvaluatedKey": key}).encode()
    empty = json.dumps({"Items": [], "LastEvaluatedKey": key}).encode()
    denied = json.dumps({"__type": "AccessDeniedException", "message": "revoked"}).encode()
    service.on("/", Reply(200, first), Reply(200, empty), Reply(400, denied))
    define(reportq, "select * from t", "tables.t.dynamodb.key_condition = 'id = 1'")

    assert "revoked" in reportq.refusal("r", env={"AWS_ENDPOINT_URL": service.url})


def test_postgres_dynamodb_and_csv_are_joined(shop: Reportq, carts: Emulator) -> None:
    shop.write("names.csv", "Tenant;Name\nanvil;Anvil Works\nt3;Third Shop\n")
    more = """
    tables.names.path = "names.csv"
    tables.prices.postgres.secret = "shop-db"
    tables.prices.query = "select n as number, n * 0.10 as price from generate_series(1, 4) as n"
    """
    sql = """select name, sum(price) from t join prices using (number) join names using (tenant)
    group by 1 order by 1"""
    define(shop, sql, more)

    assert rows(shop.run("r", env=carts.env)) == [["Anvil Works", "0.70"], ["Third Shop", "0.30"]]


@pytest.mark.parametrize(
    ("rule", "sql", "more"),
    [
        ("", "select body from t where id = $tenant_id", ""),
        ("", "select body from t", "tables.t.dynamodb.key_condition = 'id = $tenant_id'"),
        ("tables.t.shared = true", "select body from t", ""),
    ],
)
def test_the_tenants_column_counts_though_the_sql_does_not_name_it(
    reportq: Reportq, service: Service, rule: str, sql: str, more: str
) -> None:
    item = {"id": {"S": "2"}, "tenant_id": {"S": "1"}, "body": {"S": "foreign"}}
    service.on("/", Reply(200, json.dumps({"Items": [item]}).encode()))
    reportq.write("access.toml", f"claims.tenant_id.type = 'text'\n{rule}")
    define(reportq, sql, more)

    refusal = reportq.refusal("r", "--claim=tenant_id=2", env={"AWS_ENDPOINT_URL": service.url})
    assert "`tenant_id`" in refusal
    assert ("shared" if rule else "filtered by `id`") in refusal


def test_a_filter_on_an_index_without_the_tenants_column_is_no_rule(
    reportq: Reportq, service: Service
) -> None:
    item = {"user_id": {"S": "2"}, "body": {"S": "foreign"}}
    service.on("/", Reply(200, json.dumps({"Items": [item]}).encode()))
    reportq.write("access.toml", "claims.tenant_id.type = 'text'")
    index = "tables.t.dynamodb.index = 'by-user'"
    define(reportq, "select body from t where user_id = $tenant_id", index)

    refusal = reportq.refusal("r", "--claim=tenant_id=2", env={"AWS_ENDPOINT_URL": service.url})
    assert "is read through an index" in refusal
