"""Values and parameters cross between PostgreSQL and a report unchanged."""

import csv
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import uuid4

from harness import Postgres, Reportq
from sources.tables import define_query, rows, typed_rows


def test_each_type_arrives_exact(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql("create type mood as enum ('glad', 'sad'); create domain cents as bigint;")
    key = str(uuid4())
    expected = {
        "true": True,
        "(-32768)::int2": -32768,
        "9223372036854775807::cents": 2**63 - 1,
        "0.1::float8": 0.1,
        "-12345678901234567890.123456789012345678::numeric(38,18)": Decimal(
            "-12345678901234567890.123456789012345678"
        ),
        "0.00001::numeric": Decimal("0.00001"),
        "12345::numeric(5,-2)": Decimal(12300),
        "10::numeric ^ 45 + 0.5": Decimal("1" + "0" * 45 + ".5"),
        "'0001-01-01'::date": date(1, 1, 1),
        "'23:59:59.999999'::time": time(23, 59, 59, 999999),
        "'9999-12-31 23:59:59.5'::timestamp": datetime.fromisoformat("9999-12-31 23:59:59.5"),
        "'1969-07-20 22:17:00.000001+02'::timestamptz": datetime(1969, 7, 20, 20, 17, 0, 1, UTC),
        f"'{key}'::uuid": key,
        """'{"a": 1.10}'::json""": '{"a": 1.10}',
        """'{"a": 1.10}'::jsonb""": '{"a": 1.10}',
        "'sad'::mood": "sad",
        "'é'::char(2)": "é",
        "'\\x00ff'::bytea": b"\x00\xff",
        "array[1.5, null, 2.25]": [Decimal("1.5"), None, Decimal("2.25")],
        "array['glad']::mood[]": ["glad"],
        "'{}'::int[]": [],
        "null::int[]": None,
    }
    define_query(shop, "select " + ", ".join(f"{sql} as c{n}" for n, sql in enumerate(expected)))

    (row,) = typed_rows(shop)

    assert dict(zip(expected, row.values(), strict=True)) == expected


def test_intervals_infinities_and_nan_arrive_as_they_are(shop: Reportq) -> None:
    define_query(
        shop,
        """
        select * from (values
          ('NaN'::numeric(9,2), 'Infinity'::numeric, 'infinity'::date, '-infinity'::timestamptz,
           '-Infinity'::float8, '24:00'::time, '1 year 2 days 03:04:05.123456'::interval),
          (1.5::numeric(9,2), -0.025, '2026-01-31', '2026-01-31 09:00Z', 'NaN', '09:30', '3 days')
        ) as t(a, b, c, d, e, f, g)
        """,
    )

    lines = shop.run("db", format="jsonl").read_text().splitlines()

    odd, plain = (list(json.loads(line).values()) for line in lines)
    assert odd[:6] == ["NaN", "Infinity", "infinity", "-infinity", "-Infinity", "24:00:00"]
    assert plain[:6] == ["1.50", "-0.025", "2026-01-31", "2026-01-31T09:00:00Z", "NaN", "09:30:00"]
    assert (odd[6], plain[6]) == ("1 year 2 days 03:04:05.123456", "3 days")


OTHER_TYPES = [
    "'10.0.0.1'::inet",
    "'10.0.0.0/8'::cidr",
    "'08:00:2b:01:02:03'::macaddr",
    "int4range(1, 5)",
    "tstzrange('2026-01-01Z', null)",
    "'{[1,2), [5,7)}'::int4multirange",
    "point(1, 2.5)",
    "array[box(point(0, 0), point(1, 1)), box(point(0, 0), point(2, 2))]",
    "B'0101'",
    "'09:30+02'::timetz",
    "to_tsvector('simple', 'a fat cat')",
    "row(1, 'a b', null)",
    "row(null, null)",
    "'pg_class'::regclass",
    "'0/16B3748'::pg_lsn",
    """'x'::"char" """,
    "'{{1},{2}}'::int[]",
    "'{{10.0.0.1},{::1}}'::inet[]",
    "null::inet",
]


def test_any_other_type_is_the_text_that_psql_shows(shop: Reportq, postgres: Postgres) -> None:
    query = f"select {', '.join(OTHER_TYPES)}; -- all of them"
    define_query(shop, query)

    assert rows(shop.run("db")) == [postgres.psql(query).rstrip("\n").split("|")]


def test_money_is_a_decimal_and_converted_rows_keep_their_order(shop: Reportq) -> None:
    query = """
    select (n * 1.25)::money as due, array[1.5::money] as parts, array['10.0.0.1'::inet] as hosts
    from generate_series(1, $last) as n
    union all select '-92233720368547758.08'::money, null, null order by 1 desc
    """
    define_query(shop, query, "params.last = { type = 'integer', default = 2 }")

    found = typed_rows(shop)

    assert [str(row["due"]) for row in found] == ["2.50", "1.25", "-92233720368547758.08"]
    assert (found[0]["parts"], found[0]["hosts"]) == ([Decimal("1.50")], ["10.0.0.1"])


def test_padding_does_not_hide_a_char(shop: Reportq) -> None:
    sql = "sql = \"select count(*) from t where code = 'AB' and code in ('AB')\""
    define_query(shop, "select 'AB'::char(8) as code", sql)

    assert rows(shop.run("db")) == [["1"]]


def test_json_is_nested_in_json_lines(shop: Reportq) -> None:
    query = """
    select '{"a": [1.10, null]}'::jsonb as b, E'{"a":\\n 1}'::json as j, 'null'::jsonb as n,
      '{"a": 1}'::text as t, null::jsonb as missing
    """
    define_query(shop, query)
    line = '{"b":{"a": [1.10, null]},"j":{"a": 1},"n":null,"t":"{\\"a\\": 1}","missing":null}\n'
    assert shop.run("db", format="jsonl").read_text() == line

    items = (
        "b -> 'a' as part, j::text as cast, upper(j) as changed, coalesce(missing, '{}') as some"
    )
    define_query(shop, query, f'sql = "select {items} from t order by t"')
    assert json.loads(shop.run("db", format="jsonl").read_text()) == {
        "part": [1.1, None],
        "cast": '{"a":\n 1}',
        "changed": '{"A":\n 1}',
        "some": {},
    }


def test_parameters_are_bound_on_the_server(shop: Reportq) -> None:
    params = """
    [params]
    name.type = "text"
    key = { type = "text", default = "7b1d3c6e-0000-4000-8000-000000000001" }
    region = { type = "text", optional = true }
    tags = { type = "text", list = true, default = ['a"b', 'c\\d', "NULL", "e,f"] }
    days = { type = "integer", default = 2 }
    price = { type = "decimal", default = "0.100000000000000000001" }
    since = { type = "date", default = "2026-01-02" }
    """
    query = """
    select $name as name, '$name' || $x$ $name $x$ /* $a /* $b */ $c */ as text, -- $d
      $key::uuid = $key as typed, ($region is null or $region = 'north') as open,
      array(select unnest($tags)) as tags, $since - $days as day, $price as price,
      '2026-01-01 17:00Z'::timestamptz >= $since as local,
      current_query() like '%' || $name || '%' as pasted
    """
    define_query(shop, query, params)
    name = "x'; drop table orders; --"

    (row,) = typed_rows(shop, "-p", f"name={name}", "--timezone", "Asia/Bangkok")

    assert row == {
        "name": name,
        "text": "$name $name ",
        "typed": True,
        "open": True,
        "tags": ['a"b', "c\\d", "NULL", "e,f"],
        "day": date(2025, 12, 31),
        "price": Decimal("0.100000000000000000001"),
        "local": True,
        "pasted": False,
    }


MANY = """
select n, md5(n::text) || repeat(', "x"', 20) as note, (n / 7.0)::numeric(12,2) as amount,
  date '2026-01-01' + n % 400 as day, nullif(n % 3, 0) as third
from generate_series(1, 80000) as n
"""


def test_a_streamed_result_matches_psql(shop: Reportq, postgres: Postgres) -> None:
    define_query(shop, MANY)

    copied = postgres.psql(f"copy ({MANY}) to stdout with csv")

    assert rows(shop.run("db")) == list(csv.reader(copied.splitlines()))


def test_a_bare_numeric_takes_its_scale_from_the_last_row_too(shop: Reportq) -> None:
    query = f"select note, case when n = 80000 then 0.00001 else 1 end as x from ({MANY}) as many"
    define_query(shop, query, "sql = 'select sum(x) from t'")

    assert rows(shop.run("db")) == [["79999.00001"]]


def test_a_large_result_can_be_read_twice(shop: Reportq) -> None:
    define_query(shop, MANY, "sql = 'select count(*) from t where n > (select avg(n) from t)'")

    assert rows(shop.run("db")) == [["40000"]]


def test_an_odd_value_gives_the_same_result_wherever_it_stands(shop: Reportq) -> None:
    query = f"""
    select n, note, case when n = 1 then 'infinity' else day end as until,
      case when n = 2 then 'NaN' else amount end::numeric(12,2) as amount,
      case when n = 3 then '{{{{1}},{{2}}}}' else array[n] end as grid
    from ({MANY}) as many order by n
    """
    define_query(shop, query)
    early = shop.run("db", format="jsonl").read_text().splitlines()
    define_query(shop, query + " desc")
    late = shop.run("db", format="jsonl").read_text().splitlines()

    assert late[::-1] == early
    assert list(json.loads(early[0]).values())[2:] == ["infinity", "0.14", "{1}"]


def test_check_lists_the_columns_and_places_a_mistake(shop: Reportq) -> None:
    define_query(shop, 'select 1.5::numeric(9,2) as "Amount", pg_sleep(60)::text, 1.5 as bare')
    listing = shop("check", "--catalog", shop.catalog, timeout=30).stdout
    assert "Amount" in listing
    assert "decimal(9,2)" in listing
    assert "scale comes from the values" in listing

    define_query(shop, "select 1,\n  nope")
    done = shop("check", "--catalog", shop.catalog, check=False)
    assert done.returncode > 0
    assert 'db.toml:6: PostgreSQL says: column "nope"' in done.stdout + done.stderr


def test_in_takes_a_list_and_a_list_is_never_one_value(shop: Reportq) -> None:
    top, letters = "params.l = { type = 'text', list = true }", "(values ('a'), ('b')) v(c)"
    for test, expected in [("IN ($l)", "a"), ("not\nin( $l )", "b")]:
        define_query(shop, f"select c from {letters} where c {test}", top)
        assert rows(shop.run("db", "-pl=a")) == [[expected]]
    define_query(shop, f"select c from {letters} where c = $l", top)
    assert "any($list)" in shop.refusal("db", "-pl=a")


def test_a_real_keeps_its_digits_in_a_sum(shop: Reportq) -> None:
    define_query(shop, "select 1234567.5::real as r", "sql = 'select r + 0.01 from t'")
    assert rows(shop.run("db")) == [["1234567.51"]]


def test_a_uuid_parameter_is_a_uuid(shop: Reportq) -> None:
    one = uuid4()
    params = 'params = { id.type = "uuid", ids = { type = "uuid", list = true } }'
    query = "select $id as id, pg_typeof($id)::text as kind, $id = any($ids) as is_listed"
    shop.define("db", f"{params}\ntables.t = {{ postgres.secret = 'shop-db', query = '{query}' }}")
    found = rows(shop.run("db", "-p", f"id={one.hex.upper()}", "-p", f"ids={one}"))
    assert found == [[str(one), "uuid", "true"]]
    assert rows(shop.run("db", f"-pid={{{one.hex}}}", f"-pids={one}")) == found

    define_query(shop, f"select 1 where '{one}'::text = $id", 'params.id.type = "uuid"')
    assert "`COLUMN::uuid`" in shop.refusal("db", f"-pid={one}")


def test_an_array_of_json_is_nested_too(shop: Reportq) -> None:
    define_query(shop, """select array['{"a": 1}', '"b"', null]::jsonb[] as v, null::json[] as n""")

    found = json.loads(shop.run("db", format="jsonl").read_text())

    assert found == {"v": [{"a": 1}, "b", None], "n": None}
