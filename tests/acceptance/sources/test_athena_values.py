"""Values and parameters cross between Athena's engine and a report unchanged.

Each test runs on results recorded from Trino, and under `tests/run-large` on Trino itself, which
must then give what is recorded. With REPORTQ_TEST_RECORD=1, that run writes the recordings.
"""

import json
import os
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pytest

from harness import Reportq
from harness.athena import Athena, Engine, QueryError, Result
from harness.server import Json
from harness.trino import Trino
from sources.tables import rows, typed_rows

RECORDINGS = Path(__file__).with_name("trino.jsonl")


def replay(recording: Json) -> Result:
    if "error" in recording:
        raise QueryError(recording["error"])
    return Result(**recording)


def record(trino: Trino, sql: str, database: str) -> Json:
    try:
        result = trino(sql, database)
        return {"columns": result.columns, "rows": list(result.rows)}
    except QueryError as error:
        return {"error": error.reason}


@pytest.fixture(scope="module", params=["recorded", pytest.param("trino", marks=pytest.mark.large)])
def engine(request: pytest.FixtureRequest) -> Iterator[Engine]:
    recorded = {
        each["sql"]: each["result"] for each in map(json.loads, RECORDINGS.read_text().splitlines())
    }
    if request.param == "recorded":
        yield lambda sql, _: replay(recorded.get(sql, {"error": f"nothing is recorded for {sql}"}))
        return
    seen: dict[str, Json] = {}
    trino = request.getfixturevalue("trino")
    yield lambda sql, database: replay(seen.setdefault(sql, record(trino, sql, database)))
    if os.environ.get("REPORTQ_TEST_RECORD"):
        RECORDINGS.write_text(
            "".join(
                json.dumps({"sql": sql, "result": result}) + "\n" for sql, result in seen.items()
            )
        )
    else:
        assert seen == {sql: recorded.get(sql) for sql in seen}


@pytest.fixture
def lake(reportq: Reportq, engine: Engine, tmp_path: Path) -> Iterator[Reportq]:
    with closing(Athena(engine, tmp_path)) as athena:
        reportq.env |= athena.env
        yield reportq


def define(lake: Reportq, query: str, top: str = "") -> None:
    lake.write(
        "reports/db.toml", f"{top}\n[tables.t]\nathena.database = 'tiny'\nquery = '''\n{query}\n'''"
    )


def test_each_type_arrives_exact(lake: Reportq) -> None:
    expected = {
        "true": True,
        "tinyint '-128'": -128,
        "bigint '-9223372036854775808'": -(2**63),
        "real '19.99'": 19.99,
        "1.7976931348623157e308": 1.7976931348623157e308,
        "-infinity()": float("-inf"),
        "decimal '-12345678901234567890.123456789012345678'": Decimal(
            "-12345678901234567890.123456789012345678"
        ),
        "decimal '0.00000001'": Decimal("0.00000001"),
        "''": "",
        "cast(null as varchar)": None,
        "null": None,
        "concat('a,\"é\"', chr(10), chr(13), '\\')": 'a,"é"\n\r\\',
        "cast('ab' as char(4))": "ab",
        "x'00ff10'": b"\x00\xff\x10",
        "date '0001-01-01'": date(1, 1, 1),
        "time '23:59:59.999999'": time(23, 59, 59, 999999),
        "timestamp '9999-12-31 23:59:59.123456'": datetime(9999, 12, 31, 23, 59, 59, 123456),
        "timestamp '2026-07-01 12:00:00.5 Europe/Berlin'": datetime(
            2026, 7, 1, 10, 0, 0, 500000, UTC
        ),
        "timestamp '2026-07-01 12:00 -03:30'": datetime(2026, 7, 1, 15, 30, tzinfo=UTC),
        "timestamp '2026-07-01 12:00:00.123456789'": "2026-07-01 12:00:00.123456789",
        "uuid '0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70'": "0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70",
        "ipaddress '10.0.0.1'": "10.0.0.1",
    }
    define(lake, "select " + ", ".join(f"{sql} as c{n}" for n, sql in enumerate(expected)))

    (row,) = typed_rows(lake)

    assert dict(zip(expected, row.values(), strict=True)) == expected


def test_intervals_and_json_reach_json_lines(lake: Reportq) -> None:
    define(
        lake,
        "select interval '-18' month as a, interval '-51' hour as b, "
        "cast(array['x, y'] as json) as c",
    )

    found = json.loads(lake.run("db", format="jsonl").read_text())

    assert found == {"a": "-1 year -6 months", "b": "-2 days -03:00:00", "c": ["x, y"]}


def test_order_and_nulls_are_kept_in_one_column(lake: Reportq) -> None:
    define(
        lake, "select v from (values (3, 'c'), (1, null), (2, ''), (4, null)) as t(n, v) order by n"
    )
    assert [row["v"] for row in typed_rows(lake)] == [None, "", "c", None]

    define(lake, "select name, nationkey from nation where false")
    assert lake.run("db").read_text(encoding="utf-8-sig").splitlines() == ["name,nationkey"]


def test_what_has_two_readings_is_refused(lake: Reportq) -> None:
    query = """
    select 1 as id, array['a, b'] as tags,
      from_iso8601_timestamp('2026-10-25T01:30:00Z') at time zone 'Europe/Berlin' as seen
    """
    for column, advice in [("tags", "cast(tags as json)"), ("seen", "to_iso8601")]:
        define(lake, query, f"sql = 'select {column} from t'")
        assert advice in lake.refusal("db")
    define(lake, query, "sql = 'select id from t'")
    assert rows(lake.run("db")) == [["1"]]


def test_parameters_go_in_as_typed_literals(lake: Reportq) -> None:
    params = """
    [params]
    name.type = "text"
    region = { type = "text", optional = true }
    least = { type = "integer", default = -9223372036854775808 }
    rows = { type = "integer", default = 1 }
    price = { type = "decimal", default = "-0.100000000000000000001" }
    since = { type = "date", default = "2026-01-31" }
    at = { type = "timestamp", default = "2026-01-31T09:30:00.000001+01:00" }
    paid = { type = "boolean", default = true }
    """
    query = r"""
    select $name as name, 'é\' || '$name' as "$name", /* $a /* */ $region is null as is_open,
      -- $b '
      $least as least, 1 -$price as price, date_add('day', $rows, $since) as day,
      $at as at, not $paid as unpaid
    limit $rows;
    """
    define(lake, query, params)
    name = "x\\'); drop table nation; -- $rows ?\n'"

    (row,) = typed_rows(lake, "-p", f"name={name}")

    moment = datetime(2026, 1, 31, 8, 30, 0, 1, UTC)
    price = Decimal("1.100000000000000000001")
    assert list(row.values()) == [
        name,
        "é\\$name",
        True,
        -(2**63),
        price,
        date(2026, 2, 1),
        moment,
        False,
    ]


def test_an_integer_has_64_bits_wherever_athena_takes_that(lake: Reportq) -> None:
    query = """
    select $n * 86400000, round(coalesce($n, 1) * 86400000 / 7e0, $n - 28), round(1234, $less)
    from nation where nationkey < $n and $n in (0, $n) offset $one fetch first $one rows only
    """
    top = "params = { n.type = 'integer', less.type = 'integer', one.type = 'integer' }"
    define(lake, query, top)

    found = rows(lake.run("db", "-pn=30", "-pless=-2", "-pone=1"))

    assert found == [["2592000000", "370285714.29", "1200"]]


def test_a_uuid_matches_in_either_case_with_or_without_hyphens(lake: Reportq) -> None:
    one = "0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70"
    bare = one.replace("-", "")
    query = f"""
    select count_if(v = $id), count_if($id = t.v), count_if(v <> $id), count_if(v in ($ids)), $id
    from (values '{one}', '{one.upper()}', '{bare}', '{bare.upper()}', 'other') as t(v)
    """
    define(lake, query, "params = { id.type = 'uuid', ids = { type = 'uuid', list = true } }")

    assert rows(lake.run("db", f"-pid={one}", f"-pids={one}")) == [["4", "4", "1", "4", one]]


def test_lists_stand_in_in_or_are_arrays(lake: Reportq) -> None:
    top = "params.l = { type = 'text', list = true, optional = true }"
    query = """
    select count_if(name in ($l)), count_if(name not in ($l)),
      count_if(contains($l, name)), count_if($l is null)
    from nation
    """
    define(lake, query, top)

    assert rows(lake.run("db", '-pl=["PERU", "JAPAN", "\'"]')) == [["2", "23", "2", "0"]]
    assert rows(lake.run("db", "-pl=[]")) == [["0", "25", "0", "0"]]
    assert rows(lake.run("db")) == [["0", "0", "0", "25"]]


def test_a_claim_limits_the_rows_or_the_report_is_refused(lake: Reportq) -> None:
    top, peru = (
        'params.tenant = { type = "text", claim = "tenant_id" }',
        ["--claim", "tenant_id=PERU"],
    )
    define(
        lake,
        "select nationkey, transform(array[0], a -> a + 1)[1] from nation where name = $tenant",
        top,
    )
    assert rows(lake.run("db", *peru)) == [["17", "1"]]

    define(lake, "select nationkey, $tenant from nation", top)
    assert "comes from a claim" in lake.refusal("db", *peru)
    define(
        lake,
        "select 1 from nation where nationkey in "
        "(select nationkey from region r where r.name = $tenant)",
        top,
    )
    checked = lake("check", "--catalog", lake.catalog, check=False)
    assert "`nation` has no access rule" in checked.stderr


def test_check_lists_the_columns_and_places_a_mistake(lake: Reportq) -> None:
    define(lake, "select orderdate, cast(totalprice as decimal(12,2)) as total from orders;")
    assert "decimal(12,2)" in lake("check", "--catalog", lake.catalog).stdout

    for query, cause in {
        "select 1,\n  nope": "db.toml:6: Athena says: COLUMN_NOT_FOUND",
        "drop table nation": "read-only",
        "unload (select 1) to 's3://x/'": "read-only",
    }.items():
        define(lake, query)
        done = lake("check", "--catalog", lake.catalog, check=False)
        assert done.returncode > 0
        assert cause in done.stdout + done.stderr
