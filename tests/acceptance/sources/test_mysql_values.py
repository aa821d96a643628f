"""Values and parameters cross between MySQL or MariaDB and a report unchanged."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from harness import Reportq
from harness.mysql import MySql
from sources.tables import define_mysql, rows, typed_rows

# Each type, with its least and greatest value.
EXTREMES = {
    "tinyint": ("-128", "127"),
    "tinyint unsigned": ("0", "255"),
    "boolean": ("false", "true"),
    "smallint": ("-32768", "32767"),
    "mediumint": ("-8388608", "8388607"),
    "mediumint unsigned": ("0", "16777215"),
    "int": ("-2147483648", "2147483647"),
    "int unsigned": ("0", "4294967295"),
    "int(5) zerofill": ("501", "4294967295"),
    "bigint": ("-9223372036854775808", "9223372036854775807"),
    "bigint unsigned": ("0", "18446744073709551615"),
    "decimal(1,1)": ("-0.9", "0.9"),
    "decimal(38,10) unsigned": ("0", "9" * 28 + "." + "9" * 10),
    "decimal(65,0)": ("-" + "9" * 65, "9" * 65),
    "decimal(65,30)": ("-0." + "0" * 29 + "1", "9" * 35 + "." + "9" * 30),
    "float": ("-3.40282e38", "1.17549e-38"),
    "float(7,2)": ("-19.99", "1234.56"),
    "double": ("-1.7976931348623157e308", "2.2250738585072014e-308"),
    "bit(1)": ("0", "1"),
    "bit(9)": ("49", "511"),
    "bit(64)": ("1", "18446744073709551615"),
    "year": ("1901", "2155"),
    "date": ("'1000-01-01'", "'9999-12-31'"),
    "date null": ("'0000-00-00'", "'2026-02-30'"),
    "datetime": ("'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'"),
    "datetime(6)": ("'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"),
    "datetime(3)": ("'0000-00-00 00:00:00'", "'2026-00-15 09:30:00.25'"),
    "timestamp(6) null": ("'1970-01-01 00:00:01.000001'", "'2038-01-19 03:14:07.999999'"),
    "timestamp null": ("'0000-00-00 00:00:00'", "'2026-10-25 00:30:00'"),
    "time": ("'00:00:00'", "'23:59:59'"),
    "time(6)": ("'-838:59:58.999999'", "'838:59:58.000001'"),
    "char(5)": ("''", "'é'"),
    "varchar(9) character set latin1": ("' '", "'€ ÿ'"),
    "varchar(9) collate utf8mb4_bin": ("'a,\"b'", "'😀'"),
    "longtext": ("''", "repeat('é', 70000)"),
    "enum('low', 'high')": ("'low'", "'high'"),
    "set('a', 'b')": ("''", "'a,b'"),
    "json": ("'null'", '\'{"a": [18446744073709551615, "é"]}\''),
    "binary(2)": ("x'00'", "x'ffff'"),
    "blob": ("x'00ff'", "repeat(x'80', 999)"),
    "point": ("point(0, 0)", "point(-180, 90.5)"),
}


def as_ours(kind: str, shown: str) -> object:
    """The client's text, where we write the same value another way."""
    if shown in ("NULL", "0x"):
        return ""
    if kind.startswith("bit"):
        return str(int(shown, 16))
    return shown.lower().removeprefix("0x") if kind in ("binary(2)", "blob", "point") else shown


def test_every_type_at_its_extremes_is_what_the_client_shows(legacy: Reportq, mysql: MySql) -> None:
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(EXTREMES))
    values = [
        f"({', '.join(row)})"
        for row in [*zip(*EXTREMES.values(), strict=True), ["null"] * len(EXTREMES)]
    ]
    shown = mysql.sql(
        f"""
        set time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES';
        create table extremes ({columns}); insert into extremes values {", ".join(values)};
        select * from extremes
        """
    )
    define_mysql(legacy, "select * from extremes")

    found = rows(legacy.run("db"))

    for line, row in zip(shown.splitlines(), found, strict=True):
        for kind, theirs, ours in zip(EXTREMES, line.split("\t"), row, strict=True):
            if ours and kind.startswith(("float", "double")):
                assert float(ours) == float(theirs), kind
            else:
                assert ours.removeprefix("\\x").lstrip("'") == as_ours(kind, theirs), kind


def test_a_timestamp_is_an_instant_and_a_datetime_is_not(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql(
        """
        set time_zone = '+00:00';
        create table moments (instant timestamp null, clock datetime, t time, total decimal(18,2));
        insert into moments values ('2026-10-25 00:30', '2026-10-25 00:30', '09:30', 1.5),
          ('2026-10-25 01:30', '2026-10-25 01:30', '23:00', 2);
        """
    )
    define_mysql(
        legacy,
        "select instant, clock from moments where instant >= $since",
        "params.since.type = 'timestamp'",
    )
    berlin = ["--timezone", "Europe/Berlin", "-p"]

    lines = legacy.run("db", *berlin, "since=2026-10-25T02:30:00+02:00", format="jsonl").read_text()

    assert [list(json.loads(line).values()) for line in lines.splitlines()] == [
        ["2026-10-25T02:30:00+02:00", "2026-10-25T00:30:00"],
        ["2026-10-25T02:30:00+01:00", "2026-10-25T01:30:00"],
    ]
    assert len(rows(legacy.run("db", *berlin, "since=2026-10-25T02:30:00+01:00"))) == 1

    define_mysql(
        legacy,
        "select min(instant) i, min(t) t, timediff(min(t), max(t)) d, "
        "sum(total) s, avg(total) a, null n from moments",
    )
    assert typed_rows(legacy) == [
        {
            "i": datetime(2026, 10, 25, 0, 30, tzinfo=UTC),
            "t": time(9, 30),
            "d": timedelta(hours=-13.5),
            "s": Decimal("3.5"),
            "a": Decimal("1.75"),
            "n": None,
        }
    ]


def test_a_computed_bit_is_right_or_refused(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql(
        """
        create table flags (b bit(8), one bit(1)); insert flags values (5, 1);
        create view merged as select coalesce(b, b) as b from flags
        """
    )
    for query in [
        "max(b) from flags",
        "b from merged",
        "* from (select if(1, b, b) from flags) flags",
    ]:
        define_mysql(legacy, f"select {query}")
        assert ") + 0`" in legacy.refusal("db")

    define_mysql(legacy, "select b, coalesce(b, b) + 0, one, coalesce(one, one) from flags")
    assert rows(legacy.run("db")) == [["5", "5", "1", "1"]]

    define_mysql(legacy, "select one from flags")
    with (legacy.catalog / "reports/db.toml").open("a") as definition:
        definition.write("columns.one = 'boolean'")
    assert rows(legacy.run("db")) == [["true"]]


def test_json_is_nested_in_json_lines(legacy: Reportq, mysql: MySql) -> None:
    define_mysql(
        legacy,
        "select json_object('a', 1) as doc",
        "sql = 'select doc::jsonb as doc from t'" if mysql.is_mariadb else "",
    )

    assert json.loads(legacy.run("db", format="jsonl").read_text()) == {"doc": {"a": 1}}


def test_parameters_are_bound_on_the_server(legacy: Reportq) -> None:
    params = """
    [params]
    name.type = "text"
    region = { type = "text", optional = true }
    rows = { type = "integer", default = 1 }
    price = { type = "decimal", default = "0.100000000000000000001" }
    since = { type = "date", default = "2026-01-02" }
    paid = { type = "boolean", default = true }
    """
    query = r"""
    select $name as name, concat('$name \' é', "?") as `$name`, /* $a */ -- $b
      $region is null as is_open, $price as price, $price > 0.1 as is_exact, # $c
      $since + interval $rows day as day, $paid && true as paid
    limit $rows;
    """
    define_mysql(legacy, query, params)
    name = "x\\'; drop table digits; -- :y"

    (row,) = typed_rows(legacy, "-p", f"name={name}")

    assert list(row.values()) == [
        name,
        "$name ' é?",
        1,
        Decimal("0.100000000000000000001"),
        1,
        date(2026, 1, 3),
        1,
    ]


def test_lists_stand_in_in(legacy: Reportq) -> None:
    top = "params.l = { type = 'integer', list = true, optional = true }"
    cases = [
        ("d in ($l)", ["-pl=[1,3]"], "2"),
        ("d not in ( $l )", ["-pl=[1,3]"], "8"),
        ("d in ($l)", ["-pl=[]"], "0"),
        ("d not in ($l)", ["-pl=[]"], "10"),
        ("$l is null or d in ($l)", [], "10"),
        ("$l is null or d in ($l)", ["-pl=4"], "1"),
    ]
    for condition, args, count in cases:
        define_mysql(legacy, f"select count(*) from digits where {condition}", top)
        assert rows(legacy.run("db", *args)) == [[count]], condition
    define_mysql(legacy, "select count(*) from digits where d = $l", top)
    assert "in ($l)" in legacy.refusal("db", "-pl=1")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("select 1 / (d - 3) from digits", "Division by 0"),
        ("select cast('12abc' as signed)", "12abc"),
        ("select cast(1000 as decimal(3,1))", "Out of range"),
        ("select group_concat(repeat('x', 99), n) from numbers", "string_agg"),
        ("select str_to_date('31.02.x', '%d.%m.%Y')", "Incorrect datetime"),
    ],
)
def test_a_value_that_was_cut_or_misread_fails_the_report(
    legacy: Reportq, query: str, cause: str
) -> None:
    define_mysql(legacy, query)

    assert cause in legacy.refusal("db", env={"REPORTQ_RETRY_BASE": "1h"})


def test_a_warning_counts_though_the_sql_stops_early(legacy: Reportq) -> None:
    query = "select 1 / n as share, repeat('x', 500) as pad from numbers order by n"
    define_mysql(legacy, query, "sql = 'select share from t limit 1'")
    assert "Division by 0" in legacy.refusal("db")

    define_mysql(legacy, "select d from digits where binary d = '1'")
    assert rows(legacy.run("db")) == [["1"]]


def test_a_zero_date_gives_the_same_result_wherever_it_stands(
    legacy: Reportq, mysql: MySql
) -> None:
    mysql.sql(
        "create table days (n int primary key, day date) "
        "select n, if(n = 0, '0000-00-00', '2026-01-31') as day from numbers"
    )
    define_mysql(legacy, "select *, repeat('x', 200) from days order by n")
    early = rows(legacy.run("db"))
    define_mysql(legacy, "select *, repeat('x', 200) from days order by n desc")

    assert rows(legacy.run("db"))[::-1] == early
    assert [row[1] for row in early[:2]] == ["0000-00-00", "2026-01-31"]

    define_mysql(legacy, "select case when day > 0 then day end as day from days where n < 2")
    assert typed_rows(legacy) == [{"day": None}, {"day": date(2026, 1, 31)}]


def test_check_lists_the_columns_and_places_a_mistake(legacy: Reportq) -> None:
    define_mysql(legacy, "select cast(1.5 as decimal(9,2)) as Amount, sleep(60) as never_run")
    assert "decimal(9,2)" in legacy("check", "--catalog", legacy.catalog, timeout=30).stdout

    mistakes = {
        "select 1,\n  from from": "db.toml:6: MySQL says: You have an error",
        "select nope": "Unknown column 'nope'",
        "select 'a' || 'b'": "concat(a, b)",
        "select 1 /*! + 1 */": "MySQL runs what stands in",
        "select ?": "name the parameter",
        "create table made (a int)": "read-only",
        "select * from digits for update": "read-only",
    }
    for query, cause in mistakes.items():
        define_mysql(legacy, query)
        done = legacy("check", "--catalog", legacy.catalog, check=False)
        assert done.returncode > 0
        assert cause in done.stdout + done.stderr


def test_a_uuid_matches_however_the_column_holds_it(legacy: Reportq, mysql: MySql) -> None:
    one, other = "0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70", "ffffffff-7d2a-4c58-9e31-5a8d4f6b2c70"
    columns = {
        "char(36) collate utf8mb4_bin": "upper(id)",
        "char(32)": "replace(id, '-', '')",
        "binary(16)": "unhex(replace(id, '-', ''))",
        "varbinary(36)": "id",
        "uuid" if mysql.is_mariadb else "text": "id",
    }
    kinds = ", ".join(
        f"c{n} {kind}, key (c{n}{'(9)' * (kind == 'text')})" for n, kind in enumerate(columns)
    )
    mysql.sql(
        f"create table ids (n int, {kinds}); insert ids select n, {', '.join(columns.values())} "
        f"from (select 1 as n, '{one}' as id union select 2, '{other}') two"
    )
    tests = ["{} = $id", "$id =\n ids.`{}`", "not ({} <> $id)", "{} in ($ids)", "{} in ($id, null)"]
    counts = [
        f"(select sum(n) from ids where {t.format(f'c{n}')})" for t in tests for n in range(5)
    ]
    top = "params = { id.type = 'uuid', ids = { type = 'uuid', list = true } }"
    define_mysql(legacy, f"select {', '.join(counts)}", top)

    assert rows(legacy.run("db", f"-pid={one}", f"-pids={one}")) == [["1"] * len(counts)]


def test_a_float_has_its_declared_scale(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql(
        "create table prices (f float(9,2), d double(12,2)); "
        "insert prices values (1234567.89, 0.1), (0, 0.2)"
    )
    define_mysql(legacy, "select max(f), sum(d) from prices")

    assert rows(legacy.run("db")) == [["1234567.88", "0.3"]]


def test_a_letter_that_the_column_cannot_hold_gets_advice(legacy: Reportq, mysql: MySql) -> None:
    mysql.sql("create table names (name varchar(9) character set latin1) select 'Zoë' as name")
    top = "params.name.type = 'text'"
    define_mysql(legacy, "select * from names where name = $name", top)
    assert "convert(COLUMN using utf8mb4)" in legacy.refusal("db", "-pname=日本")

    define_mysql(legacy, "select * from names where convert(name using utf8mb4) = $name", top)
    assert rows(legacy.run("db", "-pname=日本")) == []
