"""In a database, a claim or a key matches only itself, whatever the types and collations."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from access.billing import Source
from access.conftest import LARGE
from access.keys import ACME, BIG, BY_PARENT, INTEGER_CLAIM, OWN, TEXT_CLAIM
from harness import Postgres, Reportq
from harness.mysql import MySql
from harness.processes import eventually
from harness.trino import Trino
from sources.tables import rows

# There are enough rows for the server to prefer a loose index scan.
TOTALS = [("acme", 10), ("ACME", 1), ("acme", 12), ("acmé", 900)]
INDEXED_ROWS = ", ".join(str((number, *TOTALS[number % 4])) for number in range(8000))
PRICE = "(select price from prices p where p.id = s.good_id)"
MYSQL = f"""
create table coded (code varchar(9) collate utf8mb4_bin primary key, tenant_id varchar(9));
create table latin (code varchar(9) collate latin1_bin primary key, tenant_id varchar(9));
create table numbered (code bigint primary key, tenant_id varchar(9));
create table dated (code date);
create table loose (code varchar(20), note varchar(9));
insert into coded values ('aB3', 'acme'), ('Ab3', 'globex'); insert into latin select * from coded;
create table accented (code varchar(9) character set latin1, tenant_id varchar(9));
create table wider (code varchar(9) character set utf8mb4, note varchar(9));
insert into accented values ('?', 'acme');
insert into wider values ('?', 'acme'), (convert(x'E4B8AD' using utf8mb4), 'foreign');
insert into loose select * from coded order by tenant_id;
create table spelled (tenant_id varchar(9) collate utf8mb4_general_ci);
insert into spelled values ('7'), ('07'), ('7 ');
create table bills (id bigint primary key, tenant_id varchar(9), key (tenant_id));
create table items (bill_id int, good_id int); create table goods (id int primary key);
insert into bills values (1, 'acme'), (2, 'globex'); insert into items values (1, 1), (2, 2);
insert into goods values (1), (2), (3); analyze table bills, items, goods;
create table docs (meta json, k varchar(20), owners varchar(20), n int, note varchar(9),
  teams set('acme', 'globex') default 'acme', bits bit(64));
insert into docs (meta, k, owners, n, note) values
  ('{{"a": "acme", "n": "7"}}', 'acme#7', 'x,acme', 7, 'own'),
  ('{{"a": "ACME", "n": "007"}}', 'ACME#007', 'x,ACME', 8, 'foreign');
create table raw (tenant_id varbinary(9)); insert into raw values ('7'), ('007');
create table indexed (id int primary key, tenant_id varchar(9), total int, key (tenant_id, total));
insert into indexed values {INDEXED_ROWS}; analyze table indexed;
create table members (id int primary key, tenant_id varchar(9), user_id int, key (tenant_id));
insert into members select id, if(id % 2, 'globex', 'acme'), id % 2 + 1 from indexed where id < 300;
create table users (id int primary key); insert into users values (1), (2);
create table seats (id int primary key, user_id int);
insert into seats select id, id from indexed where id between 1 and 5;
analyze table members, users, seats;
create table listed (tenant_id enum('globex', 'acme'), total int, key (tenant_id, total));
insert into listed values ('globex', 900), ('acme', 10);
create table prices (id int primary key, price int);
insert into prices values (1, 2), (2, 10), (3, 1000);
create table sold (id int primary key, tenant_id varchar(9), good_id int, n int);
insert into sold values (1, 'acme', 1, 3), (2, 'acme', 2, 3), (3, 'globex', 3, 9);
create algorithm = merge view costs as
  select g.id, (select price from prices p where p.id = g.id) as price from goods g;
create view priced as select tenant_id, n, {PRICE} as price from sold s;
create table flags (bits bit(2));
create table large (tenant_id bigint); insert into large values ({BIG}), ({BIG - 1});
create table wide (tenant_id decimal(20, 0)); insert into wide values ({BIG}), ({BIG - 1});
"""
UUID = "0a1b2c3d-0000-4000-8000-00000000000f"
POSTGRES = f"""
create schema keyed; set search_path = keyed;
create table bills (id int primary key, tenant_id text, number int, unique (tenant_id, number));
create table items (id int primary key, bill_id int references bills);
create table copies (
  owner text, number int, foreign key (owner, number) references bills (tenant_id, number));
create table users (id int primary key, last_bill int references bills);
create table members (tenant_id text, user_id int not null references users);
insert into users values (1), (2);
insert into members values ('acme', 1), ('globex', 1), ('globex', 2);
create table spelled as select unnest(array['7', '007', 'seven', '{UUID}']) as tenant_id;
create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
create table codes (code text primary key, tenant_id text);
create table uses (code text collate caseless references codes);
create schema keyed_archive; create table keyed_archive.bills as table bills;
create table leases as select 'acme' as tenant_id, now() as instant,
  localtimestamp as local, current_date as day;
create type period as range (subtype = timestamptz);
alter table leases add span period;
create function all_leases() returns setof leases language sql as 'table keyed.leases';
create function hours_ago(int) returns timestamptz return now() - $1 * interval '1 hour';
create function may_see(text) returns boolean return true;
create schema keyed_logs; create table keyed_logs.events (bill_id int);
"""


@pytest.fixture(scope="module", params=["mariadb", pytest.param("mysql", marks=LARGE)])
def mysql_url(request: pytest.FixtureRequest) -> str:
    server: MySql = request.getfixturevalue(f"{request.param}_server")
    server.sql(MYSQL)
    return server.url


@pytest.fixture(scope="module")
def postgres_url(postgres: Postgres) -> str:
    postgres.psql(POSTGRES)
    return postgres.url


def on_mysql(reportq: Reportq, url: str, access: str, query: str) -> None:
    reportq.env["REPORTQ_SECRET_DB"] = url
    reportq.write("access.toml", access)
    reportq.define("r", f'tables.t = {{ mysql.secret = "db", query = "{query}" }}')


def on_postgres(reportq: Reportq, url: str, rule: str, query: str, schema: str = "keyed") -> None:
    reportq.env["REPORTQ_SECRET_DB"] = url
    reportq.write("access.toml", f"{TEXT_CLAIM}bills.{OWN}\nmembers.{OWN}\n{rule}")
    keys = f'postgres = {{ secret = "db", schema = "{schema}" }}'
    reportq.define("r", f'tables.t = {{ {keys}, query = "{query}" }}')


@pytest.mark.parametrize("parent", ["coded", "latin"])
@pytest.mark.parametrize(
    "query", ["select note from loose", "select note from (select 1) a left join loose on true"]
)
def test_a_key_on_mysql_is_compared_as_its_own_table_does(
    reportq: Reportq, mysql_url: str, parent: str, query: str
) -> None:
    access = BY_PARENT.replace("parents", parent).replace("children", "loose")
    on_mysql(reportq, mysql_url, access, query)

    assert rows(reportq.run("r", ACME)) == [["acme"]]


def test_mysql_may_not_compare_keys_as_floats(reportq: Reportq, mysql_url: str) -> None:
    access = BY_PARENT.replace("parents", "numbered").replace("children", "loose")
    on_mysql(reportq, mysql_url, access, "table loose")

    assert "one value equal several keys" in reportq.refusal("r", ACME)


@pytest.mark.parametrize("test", ["tenant_id = $tenant_id", "(($tenant_id)) = tenant_id"])
def test_an_integer_claim_has_one_spelling_in_text(
    reportq: Reportq, mysql_url: str, test: str
) -> None:
    access = f'{INTEGER_CLAIM}spelled.where = "{test}"'
    on_mysql(reportq, mysql_url, access, "table spelled")
    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["7"]]

    reportq.write("spelled.csv", "tenant_id\n7\n007\nseven\n")
    reportq.define("r", 'sql = "from spelled"\ntables.spelled.path = "spelled.csv"')
    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["7"]]


@pytest.mark.parametrize(("kind", "claim"), [("integer", "7"), ("uuid", UUID)])
def test_a_claim_of_another_type_finds_its_text_on_postgres(
    reportq: Reportq, postgres_url: str, kind: str, claim: str
) -> None:
    on_postgres(reportq, postgres_url, "", "table spelled")
    reportq.write("access.toml", f"{TEXT_CLAIM.replace('text', kind)}spelled.{OWN}")

    assert rows(reportq.run("r", f"--claim=tenant_id={claim}")) == [[claim]]


@LARGE
@pytest.mark.parametrize(("kind", "column"), [("integer", "spelled"), ("text", "number")])
def test_a_claim_of_another_type_finds_its_column_on_athena(
    reportq: Reportq, billing_trino: Source, trino: Trino, kind: str, column: str
) -> None:
    values = "values ('7', 7), ('007', 8), ('seven', 9)"
    select = f"select * from ({values}) as t(spelled, number)"
    trino.execute(f"create table if not exists memory.billing.spelled as {select}", "default")
    billing_trino.prepare(reportq)
    rule = f'spelled.where = "{column} = $tenant_id"'
    reportq.write("access.toml", TEXT_CLAIM.replace("text", kind) + rule)
    reportq.write("reports/r.toml", billing_trino.definition("select * from spelled"))

    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["7", "7"]]


@LARGE
def test_a_padded_key_is_refused_on_athena(
    reportq: Reportq, billing_trino: Source, trino: Trino
) -> None:
    tables = {
        "parents": "select * from (values ('a', 'globex'), ('a ', 'acme')) as t(code, tenant_id)",
        "children": "select cast('a' as char(3)) as code",
    }
    for name, select in tables.items():
        trino.execute(f"create table if not exists memory.billing.{name} as {select}", "default")
    billing_trino.prepare(reportq)
    reportq.write("access.toml", BY_PARENT)
    reportq.write("reports/r.toml", billing_trino.definition("select * from children"))

    assert "one value equal several keys" in reportq.refusal("r", ACME)


def test_a_list_keeps_every_digit_of_a_decimal(reportq: Reportq, mysql_url: str) -> None:
    claim = 'claims.ids = { type = "integer", list = true }'
    access = f'{claim}\ntables.wide.where = "tenant_id = any($ids)"'
    on_mysql(reportq, mysql_url, access, "table wide")

    assert rows(reportq.run("r", f"--claim=ids={BIG}", "--claim=ids=5")) == [[str(BIG)]]


@pytest.mark.parametrize(
    ("table", "column", "key"),
    [("items", "bill_id", "number"), ("items", "id", "id"), ("copies", "number", "number")],
)
def test_a_rule_may_not_contradict_a_foreign_key(
    reportq: Reportq, postgres_url: str, table: str, column: str, key: str
) -> None:
    rule = f'{table} = {{ column = "{column}", in = "bills.{key}" }}'
    on_postgres(reportq, postgres_url, rule, f"table {table}")

    assert "its foreign key leads from" in reportq.refusal("r", ACME)


def test_a_user_belongs_to_each_tenant_of_which_it_is_a_member(
    reportq: Reportq, postgres_url: str
) -> None:
    rule = 'users = { column = "id", in = "members.user_id" }'
    on_postgres(reportq, postgres_url, "", "select id from users")
    assert "last_bill" not in reportq.refusal("r", ACME)
    assert f"# {rule}" in reportq("access", "suggest", "--catalog", reportq.catalog).stdout

    on_postgres(reportq, postgres_url, rule, "select id from users")
    assert rows(reportq.run("r", ACME)) == [["1"]]


def test_a_definitions_schema_cannot_change_a_rules_parent(
    reportq: Reportq, postgres_url: str
) -> None:
    rule = '"keyed.items" = { column = "bill_id", in = "bills.id" }'
    on_postgres(reportq, postgres_url, rule, "table keyed.items", "keyed_archive")

    assert "could be `keyed_archive.bills` or `keyed.bills`" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("query", "claim", "expected"),
    [
        ("select min(total), max(total) from indexed", "acme", ["10", "12"]),
        (
            "select tenant_id, min(total), max(total) from indexed group by 1",
            "acme",
            ["acme", "10", "12"],
        ),
        (
            "select tenant_id, max(total) from (select * from indexed) i group by 1",
            "acme",
            ["acme", "12"],
        ),
        ("select 13 > all (select total from indexed) as is_most", "acme", ["1"]),
        ("select 0 as zero, max(total) from listed", "1", ["0", ""]),
    ],
)
def test_an_index_on_mysql_does_not_answer_for_a_tenant_with_a_like_name(
    reportq: Reportq, mysql_url: str, query: str, claim: str, expected: list[str]
) -> None:
    on_mysql(reportq, mysql_url, f"{TEXT_CLAIM}indexed.{OWN}\nlisted.{OWN}", query)

    assert rows(reportq.run("r", f"--claim=tenant_id={claim}")) == [expected]


@pytest.mark.parametrize(
    "test",
    ["id in (select good_id from items)", "exists (select 1 from items where good_id = goods.id)"],
)
def test_a_key_of_another_type_holds_inside_a_subquery(
    reportq: Reportq, mysql_url: str, test: str
) -> None:
    rules = f'bills.{OWN}\nitems = {{ column = "bill_id", in = "bills.id" }}\ngoods.shared = true'
    on_mysql(reportq, mysql_url, TEXT_CLAIM + rules, f"select id from goods where {test}")

    assert rows(reportq.run("r", ACME)) == [["1"]]


def test_a_childs_collation_cannot_widen_a_key_on_postgres(
    reportq: Reportq, postgres_url: str
) -> None:
    rules = f'codes.{OWN}\nuses = {{ column = "code", in = "codes.code" }}'
    on_postgres(reportq, postgres_url, rules, "table uses")

    assert "has the collation caseless" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    "joined",
    [
        "(seats t join users u on u.id = t.user_id) on t.id = s.id",
        "seats t on t.id = s.id and t.user_id in (select user_id from members)",
        "seats t on t.id = s.id and exists (select /*+ semijoin(materialization) */ 1 "
        "from seats g join members m on g.id = m.user_id where m.user_id = t.user_id)",
    ],
)
@pytest.mark.parametrize("hint", ["", "/*+ SET_VAR(Optimizer_Switch=default) */"])
def test_a_rule_holds_in_a_subquery_inside_an_outer_join(
    reportq: Reportq, mysql_url: str, joined: str, hint: str
) -> None:
    users = 'users = { column = "id", in = "members.user_id" }'
    query = f"select {hint} s.id, t.user_id from seats s left join {joined} order by 1"
    on_mysql(reportq, mysql_url, f"{TEXT_CLAIM}members.{OWN}\nseats.shared = true\n{users}", query)

    assert rows(reportq.run("r", ACME))[:2] == [["1", "1"], ["2", ""]]


@pytest.mark.parametrize(
    ("name", "child", "key"),
    [
        ("padded", "char(3)", "varchar(5)"),
        ("deep", "deep_code", "varchar(5)"),
        ("rough", "rough_number", "bigint"),
    ],
)
def test_a_key_is_not_compared_in_a_looser_type_on_postgres(
    reportq: Reportq, postgres: Postgres, name: str, child: str, key: str
) -> None:
    postgres.psql(
        f"create domain {name}_number as float8;"
        f"create domain char_{name} as char(4); create domain {name}_code as char_{name};"
        f"create table {name}_parents (code {key}, tenant_id text);"
        f"create table {name}_children (code {child})"
    )
    rules = (
        f'{name}_parents.{OWN}\n{name}_children = {{ column = "code", in = "{name}_parents.code" }}'
    )
    reportq.write("access.toml", TEXT_CLAIM + rules)
    reportq.env["REPORTQ_SECRET_DB"] = postgres.url
    reportq.define("r", f'tables.t = {{ postgres.secret = "db", query = "table {name}_children" }}')

    assert "one value" in reportq.refusal("r", ACME)


def test_a_key_of_text_is_not_compared_as_a_date_on_mysql(reportq: Reportq, mysql_url: str) -> None:
    rules = f'coded.{OWN}\ndated = {{ column = "code", in = "coded.code" }}'
    on_mysql(reportq, mysql_url, TEXT_CLAIM + rules, "table dated")

    assert "one value equal several keys" in reportq.refusal("r", ACME)


def test_a_key_on_mysql_is_not_matched_by_a_letter_that_it_cannot_hold(
    reportq: Reportq, mysql_url: str, request: pytest.FixtureRequest
) -> None:
    is_mariadb = request.node.callspec.params["mysql_url"] == "mariadb"
    access = BY_PARENT.replace("parents", "accented").replace("children", "wider")
    on_mysql(reportq, mysql_url, access, "select note from wider")

    # MariaDB warns of the letter, and a warning fails the report.
    if is_mariadb:
        assert "Cannot convert" in reportq.refusal("r", ACME)
    else:
        assert rows(reportq.run("r", ACME)) == [["acme"]]


def test_a_definitions_schema_does_not_hand_a_rule_to_a_third(
    reportq: Reportq, postgres_url: str
) -> None:
    on_postgres(reportq, postgres_url, "users.shared = true", "table keyed.users", "public")

    assert "needs a rule of its own" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("claim", "rule"),
    [
        (TEXT_CLAIM, "k = cast($tenant_id as char)"),
        (TEXT_CLAIM, "k = json_unquote(json_quote($tenant_id))"),
        (TEXT_CLAIM, "instr(k, $tenant_id) = 1"),
        (TEXT_CLAIM, "position($tenant_id in k) = 1"),
        (TEXT_CLAIM, "k + 0 = $tenant_id"),
        (TEXT_CLAIM, "$tenant_id = 1"),
        (INTEGER_CLAIM, "k in ($tenant_id, 0)"),
        (TEXT_CLAIM, "find_in_set($tenant_id, teams)"),
        (INTEGER_CLAIM, "k = lower($tenant_id)"),
        (INTEGER_CLAIM, "bits = $tenant_id"),
        (INTEGER_CLAIM, "n = concat($tenant_id)"),
        (INTEGER_CLAIM, "n = $tenant_id * 1e0"),
        (INTEGER_CLAIM, "n in ($tenant_id, '0')"),
        (INTEGER_CLAIM, "k <=> $tenant_id"),
        (INTEGER_CLAIM, "field($tenant_id, k) > 0"),
        (INTEGER_CLAIM, "(json_value(meta, '$.n'), true) = ($tenant_id, true)"),
        (INTEGER_CLAIM, "$tenant_id in (json_value(meta, '$.a'), json_value(meta, '$.n'))"),
        (TEXT_CLAIM.replace("text", "decimal"), "k = $tenant_id"),
    ],
)
def test_a_form_that_may_convert_a_claim_is_refused_on_mysql(
    reportq: Reportq, mysql_url: str, claim: str, rule: str
) -> None:
    on_mysql(reportq, mysql_url, f'{claim}docs.where = "{rule}"', "select note from docs")

    assert "be converted" in reportq.refusal("r", "--claim=tenant_id=7")


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("text", "substring_index(k, '#', 1) = $tenant_id"),
        ("text", "k = concat($tenant_id, '#7') or k = concat($tenant_id, '#007')"),
        ("text", "json_value(meta, '$.a') = $tenant_id"),
        ("text", "$tenant_id in (json_value(meta, '$.a'), note)"),
        ("text", "json_contains(meta, json_quote($tenant_id), '$.a')"),
        ("text", "substring_index(k, '#', 1) = trim(replace($tenant_id, '-', ''))"),
        ("text", "find_in_set($tenant_id, owners)"),
        ("integer", "json_value(meta, '$.n') = concat($tenant_id)"),
        ("integer", "$tenant_id in (n, 0)"),
        ("integer", "concat(left(k, 5), '7') = concat('acme#', $tenant_id)"),
        ("text", "find_in_set($tenant_id, concat(teams)) and note = 'own'"),
    ],
)
def test_each_allowed_form_is_exact_on_mysql(
    reportq: Reportq, mysql_url: str, kind: str, rule: str
) -> None:
    access = f'{TEXT_CLAIM.replace("text", kind)}docs.where = "{rule}"'
    on_mysql(reportq, mysql_url, access, "select note from docs")

    assert rows(reportq.run("r", ACME if kind == "text" else "--claim=tenant_id=7")) == [["own"]]


def test_a_cast_in_a_querys_filter_does_not_loosen_its_rule(
    reportq: Reportq, mysql_url: str
) -> None:
    reportq.write("spelled.csv", "tenant_id\n7\n007\n")
    reportq.env["REPORTQ_SECRET_DB"] = mysql_url
    claim = 'params.t = { type = "text", claim = "tenant_id" }'
    query = "select * from spelled where tenant_id = cast($t as integer)"
    reportq.define("r", f'{claim}\nsql = "{query}"\ntables.spelled.path = "spelled.csv"')
    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["7"]]

    query = "select count(*) from raw where tenant_id = cast($t as signed)"
    reportq.define("r", f'{claim}\ntables.t = {{ mysql.secret = "db", query = "{query}" }}')
    assert "has no access rule" in reportq.refusal("r", "--claim=tenant_id=7")


def test_a_definitions_schema_cannot_change_the_parent_of_a_table_in_a_third(
    reportq: Reportq, postgres_url: str
) -> None:
    rule = '"keyed_logs.events" = { column = "bill_id", in = "bills.id" }'
    on_postgres(reportq, postgres_url, rule, "table keyed_logs.events", "keyed_archive")

    assert "Write `SCHEMA.bills` after `in`" in reportq.refusal("r", ACME)


def test_a_definitions_database_cannot_change_a_files_parent(
    reportq: Reportq, postgres: Postgres, postgres_url: str
) -> None:
    def define(parent: str) -> None:
        rule = f'lines = {{ column = "user_id", in = "{parent}.user_id" }}'
        reportq.write("access.toml", f'{TEXT_CLAIM}"keyed.members".{OWN}\n{rule}')
        tables = f"""
        tables.lines.path = "lines.csv"
        tables.members.postgres = {{ secret = "db", database = "{postgres.database}" }}
        tables.members.query = "select user_id from {parent}"
        """
        reportq.define("r", f'sql = "select note from lines"\n{tables}')

    reportq.env["REPORTQ_SECRET_DB"] = postgres_url
    reportq.write("lines.csv", "user_id,note\n1,own\n2,foreign\n")

    define("keyed.members")
    assert "Write `DATABASE.SCHEMA.members`" in reportq.refusal("r", ACME)

    define("old.keyed.members")
    assert "old.keyed.members" in reportq.refusal("r", ACME)

    define(f"{postgres.database}.keyed.members")
    assert rows(reportq.run("r", ACME)) == [["own"]]


def test_a_rule_for_another_database_is_not_applied(
    reportq: Reportq, postgres: Postgres, postgres_url: str
) -> None:
    query = "select count(*) from users"
    on_postgres(reportq, postgres_url, '"old.keyed.users".shared = true', query)
    assert "needs a rule of its own" in reportq.refusal("r", ACME)

    rule = f'"{postgres.database}.keyed.users".where = "id = length($tenant_id) - 3"'
    on_postgres(reportq, postgres_url, rule, query)
    assert rows(reportq.run("r", ACME)) == [["1"]]


@pytest.mark.parametrize("test", ["tenant_id = $tenant_id + 0", "-$tenant_id = -tenant_id"])
def test_arithmetic_on_a_claim_keeps_every_digit(
    reportq: Reportq, mysql_url: str, test: str
) -> None:
    query = f"select * from large where {test}"
    on_mysql(reportq, mysql_url, f"{INTEGER_CLAIM}large.{OWN}", query)

    assert rows(reportq.run("r", f"--claim=tenant_id={BIG}")) == [[str(BIG)]]


def test_a_name_that_leads_to_no_table_holds_elsewhere_only_by_tenant(
    reportq: Reportq, postgres_url: str
) -> None:
    reportq.env["REPORTQ_SECRET_DB"] = postgres_url
    reportq.write("access.toml", f"{TEXT_CLAIM}uses.shared = true\nmembers.{OWN}")
    table = 'tables.t = {{ postgres.secret = "db", query = "table keyed.{}" }}'

    reportq.define("r", table.format("uses"))
    assert "needs a rule of its own" in reportq.refusal("r", ACME)

    reportq.define("r", table.format("members"))
    assert rows(reportq.run("r", ACME)) == [["acme", "1"]]


@pytest.mark.parametrize(
    ("limit", "is_allowed"),
    [
        ("local < now()", False),
        ("day <= current_date", False),
        ("day <= 'today'", False),
        ("instant::date = day", False),
        ("instant > '2026-01-01'", False),
        ("date_trunc('day', instant) at time zone 'UTC' <= local", False),
        ("instant >= day at time zone 'UTC'", False),
        ("local at time zone 'UTC' >= day", False),
        ("lower(span) < '2026-01-01'", False),
        ("extract(year from instant) = 2026", False),
        ("to_timestamp(0) <= day", False),
        ("local >= timestamptz '2026-01-02 00:00Z'", False),
        ("instant > now() - interval '90 days'", False),
        ("date_trunc('month', day) < '2999-01-01T00:00:00Z'", False),
        ("local <= hours_ago(1)", False),
        ("local <= 'now()'", False),
        ("tenant_id <> 'pay_now' and isfinite(local)", True),
        ("date_trunc('month', day::timestamp) < '2999-01-01'", True),
        ("day >= date '2026-01-01' and extract(year from day) >= 2026", True),
        ("instant > '2026-01-01 00:00Z' and instant > timestamptz '2026-01-01 00:00+00'", True),
        ("local >= date_trunc('year', now() at time zone 'UTC') - interval '1 day'", True),
        ("instant > now() - interval '9 hours 30 minutes' and lower('X') = 'x'", True),
        ("instant between now() - interval '24 hours' and now()", True),
        ("instant >= (day - 1)::timestamp at time zone 'UTC' and day > '2026-01-01'", True),
        ("(instant is null or coalesce(instant, 'infinity') <= current_timestamp)", True),
        ("local - interval '1 day' < now() at time zone 'UTC'", True),
        ("local at time zone 'UTC' < now() + interval '24 hours'", True),
        ("day - 1 <= (now() at time zone 'UTC')::date", True),
    ],
)
@pytest.mark.parametrize("read", ["leases", "all_leases()"])
def test_a_rule_on_postgres_may_not_depend_on_the_requests_zone(
    reportq: Reportq, postgres_url: str, read: str, limit: str, is_allowed: bool
) -> None:
    rule = f'{read.removesuffix("()")}.where = "tenant_id = $tenant_id and {limit}"'
    on_postgres(reportq, postgres_url, "", f"select tenant_id from {read}")
    reportq.write("access.toml", f'trusted = ["all_leases", "keyed.hours_ago"]\n{TEXT_CLAIM}{rule}')

    if is_allowed:
        assert rows(reportq.run("r", ACME)) == [["acme"]]
    else:
        assert "depend on the time zone" in reportq.refusal("r", ACME)


@pytest.mark.parametrize("name", ["users", "everything"])
def test_a_shared_name_does_not_share_a_query_that_reads_tenants(
    reportq: Reportq, postgres_url: str, name: str
) -> None:
    query = "select count(*) from users, codes left join members m on m.tenant_id = $t"
    definition = f"""
    params.t = {{ type = "text", claim = "org", shared_tables = ["{name}"] }}
    tables.{name} = {{ postgres = {{ secret = "db", schema = "keyed" }}, query = "{query}" }}
    """
    reportq.define("r", definition)

    refusal = reportq.refusal("r", "--claim=org=acme", env={"REPORTQ_SECRET_DB": postgres_url})
    assert "`codes` has no access rule" in refusal


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("policy = true", "`app.team` is named like the claim `team`"),
        ("where = \"$tenant_id = current_setting('app.team')\"", "write a claim, with `$`"),
        ('where = "tenant_id = own_tenant() and code = $team"', "write a claim, with `$`"),
        ('where = "tenant_id = current_user"', "does not read the tenant's claim"),
    ],
)
def test_a_definitions_settings_cannot_choose_the_tenant(
    reportq: Reportq, postgres_url: str, rule: str, cause: str
) -> None:
    claims = f'tenant = "tenant_id"\nclaims.team.type = "text"\n{TEXT_CLAIM}'
    reportq.write("access.toml", f'{claims}"keyed.codes".{rule}')
    definition = """
    [tables.t]
    query = "table keyed.codes"
    postgres.secret = "db"
    postgres.settings = { "app.team" = "$tenant_id", "app.tenant_id" = "$team" }
    """
    reportq.define("r", definition)
    reportq.env["REPORTQ_SECRET_DB"] = postgres_url

    assert cause in reportq.refusal("r", ACME, "--claim=team=globex")


@pytest.mark.parametrize("value", ["$tenant_id", "globex"])
def test_a_setting_that_is_named_like_a_claim_has_no_other_value(
    reportq: Reportq, postgres_url: str, value: str
) -> None:
    claims = f'tenant = "tenant_id"\nclaims.team.type = "text"\n{TEXT_CLAIM}'
    reportq.write("access.toml", claims)
    keys = f'secret = "db", settings = {{ "app.current_team" = "{value}" }}'
    reportq.define("r", f'tables.t = {{ postgres = {{ {keys} }}, query = "select $tenant_id" }}')
    reportq.env["REPORTQ_SECRET_DB"] = postgres_url

    assert "is named like the claim `team`" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [('DateStyle = "ISO, DMY"', "how the text of a rule is read"), ('seed = "0.5"', "could count")],
)
def test_a_setting_cannot_get_round_a_rule(
    reportq: Reportq, postgres_url: str, setting: str, cause: str
) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.where = \"day > '01/02/2026'\"")
    keys = f'secret = "db", settings.{setting}'
    reportq.define("r", f'tables.t = {{ postgres = {{ {keys} }}, query = "select $tenant_id" }}')
    reportq.env["REPORTQ_SECRET_DB"] = postgres_url

    assert cause in reportq.refusal("r", ACME)


def test_a_function_cannot_be_called_as_a_field_of_an_unnamed_row(
    reportq: Reportq, postgres_url: str
) -> None:
    on_postgres(reportq, postgres_url, "", "select btrim.ts_stat from trim('select 1')")

    assert "ts_stat" in (refusal := reportq.refusal("r", ACME)) and "(bad_definition)" in refusal


def server_of(request: pytest.FixtureRequest) -> tuple[MySql, str]:
    """The server behind `mysql_url`, and its collation that compares letter for letter."""
    kind = request.node.callspec.params["mysql_url"]
    exact = "utf8mb4_0900_bin" if kind == "mysql" else "utf8mb4_nopad_bin"
    return request.getfixturevalue(f"{kind}_server"), exact


def test_an_index_in_the_claims_collation_does_not_answer_for_a_rule(
    reportq: Reportq, request: pytest.FixtureRequest, mysql_url: str
) -> None:
    server, exact = server_of(request)
    tag = "json_unquote(json_extract(meta, '$.t'))"
    server.sql(
        f"create table ranked (tenant_id enum('10', '20') collate {exact}, n int not null,"
        "  key (tenant_id, n));"
        "insert into ranked values ('10', 901), ('20', 902);"
        f"create table tagged (id int, meta json, tag char(9) collate {exact} as ({tag}),"
        "  key (tag));"
        "insert into tagged (id, meta)"
        "  values (1, json_object('t', 'acme')), (2, json_object('t', 'acme '))"
    )
    for query in (
        "select max(n) is null from ranked",
        "select max(n) is null from ranked left join goods on id = n",
        "select count(*) = 0 from goods where id < any (select n from ranked)",
    ):
        on_mysql(reportq, mysql_url, f"{INTEGER_CLAIM}ranked.{OWN}\ngoods.shared = true", query)
        assert rows(reportq.run("r", "--claim=tenant_id=2")) == [["1"]]

    rules = f'tagged.where = "{tag} = $tenant_id"\nusers = {{ column = "id", in = "tagged.id" }}'
    on_mysql(reportq, mysql_url, TEXT_CLAIM + rules, "select id from users")
    assert rows(reportq.run("r", ACME)) == [["1"]]


@pytest.mark.parametrize(
    "migration",
    [
        "rename table swapped to former, running_sums to swapped",
        "alter table swapped modify tenant_id varchar(9)",
    ],
)
def test_a_waiting_migration_does_not_change_a_table_under_its_rule(
    reportq: Reportq, request: pytest.FixtureRequest, mysql_url: str, migration: str
) -> None:
    server, _ = server_of(request)
    server.sql(
        "create table swapped as select * from listed; create or replace view running_sums as "
        "select tenant_id, sum(total) over () as total from listed"
    )
    on_mysql(reportq, mysql_url, f"{TEXT_CLAIM}swapped.{OWN}", "select total from swapped")

    def wait_for(state: str, count: int) -> list[str]:
        query = f"select id from information_schema.processlist where state like '{state}'"
        return eventually(lambda: (ids := server.sql(query).split())[count - 1 :] and ids, state)

    with ThreadPoolExecutor() as pool:
        pool.submit(server.sql, "begin; select * from swapped; select sleep(60); commit")
        (reader,) = wait_for("User sleep", 1)
        pool.submit(server.sql, migration)
        wait_for("%metadata lock", 1)
        run = pool.submit(reportq, "run", "r", *reportq.local, ACME, "-o", "r.csv", check=False)
        wait_for("%metadata lock", 2)
        server.sql(f"kill {reader}")

    server.sql("drop view if exists swapped" if "rename" in migration else "drop table swapped")
    assert "a migration has just changed" in run.result().stderr


def test_a_cast_that_to_json_applies_needs_trust(reportq: Reportq, postgres: Postgres) -> None:
    postgres.psql("create database with_cast")
    own = replace(postgres, database="with_cast")
    own.psql(
        "create type mood as enum ('calm'); create table moods as select 'calm'::mood as mood;"
        "create function shown(mood) returns json return '1'::json;"
        "create cast (mood as json) with function shown"
    )
    on_postgres(
        reportq, own.url, "moods.shared = true", "select to_json(mood) from moods", "public"
    )

    assert "`public.shown()` is a function of your database" in reportq.refusal("r", ACME)


def test_a_claim_is_not_lost_in_a_nested_with(
    reportq: Reportq, request: pytest.FixtureRequest, mysql_url: str
) -> None:
    inner = "i as (select id from bills)"
    body = "select id, (select max(id) from i) as top from i"
    twice = "select * from a union all select * from a"
    access = f"{TEXT_CLAIM}bills.{OWN}"
    on_mysql(reportq, mysql_url, access, f"with {inner}, a as ({body}) {twice}")
    assert rows(reportq.run("r", ACME)) == [["1", "1"]] * 2

    on_mysql(reportq, mysql_url, access, f"with a as (with {inner} {body}) {twice}")
    if request.node.callspec.params["mysql_url"] == "mysql":
        assert "Move it to the outermost `with`" in reportq.refusal("r", ACME)
        unparsed = 'bills.where = "tenant_id = $tenant_id and interval(id, 0) = 1"'
        reportq.write("access.toml", TEXT_CLAIM + unparsed)
        assert "in one list" in reportq.refusal("r", ACME)
        search = "i as (select n as id from docs where match (note) against ($tenant_id))"
        shared = f"{TEXT_CLAIM}docs.shared = true"
        on_mysql(reportq, mysql_url, shared, f"with a as (with {search} {body}) {twice}")
        assert "Move it to the outermost `with`" in reportq.refusal("r", ACME)
    else:
        assert rows(reportq.run("r", ACME)) == [["1", "1"]] * 2


def test_a_key_of_bits_is_refused(reportq: Reportq, mysql_url: str) -> None:
    rules = 'docs.where = "k = $tenant_id"\nflags = { column = "bits", in = "docs.bits" }'
    on_mysql(reportq, mysql_url, TEXT_CLAIM + rules, "select 1 from flags")

    assert "a column of bits" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    "document",
    ["jsonb($tenant_id)", "substring($tenant_id from 1)::jsonb", "to_jsonb($tenant_id::text)"],
)
def test_a_claim_is_escaped_before_it_is_json_on_postgres(
    reportq: Reportq, postgres_url: str, document: str
) -> None:
    rule = f'spelled.where = "{document} = to_jsonb(tenant_id)"'
    on_postgres(reportq, postgres_url, rule, "select tenant_id from spelled")

    if document.startswith("to_jsonb"):
        assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["7"]]
    else:
        assert "would be read as JSON" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        (f"select sum(n) * {PRICE} from sold s group by good_id order by 1", [["6"], ["30"]]),
        (f"select good_id from sold s group by good_id having sum(n) * {PRICE} > 100", []),
        (f"select coalesce({PRICE}, 0), count(*) from sold s where n = 9", [["0", "0"]]),
        ("select coalesce(price, 0), count(*) from priced where n = 9", [["0", "0"]]),
        (
            "select coalesce(c.price, 0), count(*) from sold s join costs c on c.id = s.good_id "
            "where s.id = 3",
            [["0", "0"]],
        ),
    ],
)
def test_a_subquery_after_grouping_does_not_read_a_removed_row(
    reportq: Reportq,
    request: pytest.FixtureRequest,
    mysql_url: str,
    query: str,
    wanted: list[list[str]],
) -> None:
    rules = f"sold.{OWN}\npriced.{OWN}\nprices.shared = true\ncosts.shared = true"
    # MySQL wants a column that is not grouped to be marked so.
    if not server_of(request)[0].is_mariadb:
        query = query.replace("coalesce(", "any_value(coalesce(").replace(", 0), ", ", 0)), ")
    on_mysql(reportq, mysql_url, f'trusted = ["priced", "costs"]\n{TEXT_CLAIM}{rules}', query)

    assert rows(reportq.run("r", ACME)) == wanted


def test_json_table_reads_a_filtered_table(reportq: Reportq, mysql_url: str) -> None:
    query = "select j.n from docs d join json_table(d.meta, '$' columns (n text path '$.n')) j"
    on_mysql(reportq, mysql_url, f'{TEXT_CLAIM}docs.where = "note = $tenant_id"', query)

    assert rows(reportq.run("r", "--claim=tenant_id=own")) == [["7"]]


def test_a_hint_may_set_only_limits(reportq: Reportq, mysql_url: str) -> None:
    query = "select /*+ SET_VAR({}) */ total from listed"
    on_mysql(reportq, mysql_url, f"{TEXT_CLAIM}listed.{OWN}", query.format("timestamp=2000000000"))
    assert "it may set only limits" in reportq.refusal("r", ACME)

    on_mysql(reportq, mysql_url, f"{TEXT_CLAIM}listed.{OWN}", query.format("sort_buffer_size = 1M"))
    assert rows(reportq.run("r", ACME)) == [["10"]]


def test_a_domains_check_needs_trust(reportq: Reportq, postgres: Postgres) -> None:
    postgres.psql("create database with_domain")
    own = replace(postgres, database="with_domain")
    own.psql(
        "create function valid(int) returns boolean return true;"
        "create domain checked as int check (valid(value));"
        "create domain derived as checked; create type pair as (first derived[]);"
        "create domain sets as text check (set_config('app.tenant', value, true) <> '')"
    )

    for value in ["1::checked", "1::derived", "array[1]::_checked", "null::pair", "'a'::sets"]:
        on_postgres(reportq, own.url, "", f"select {value}, $tenant_id", "public")
        refusal = reportq.refusal("r", ACME)
        assert "which checks a value of the type" in refusal or "`set_config()`" in refusal


def test_a_rules_function_needs_trust_in_the_definitions_schema(
    reportq: Reportq, postgres_url: str
) -> None:
    on_postgres(reportq, postgres_url, "", "select tenant_id from leases")
    rule = f'{TEXT_CLAIM}leases.where = "may_see($tenant_id)"'

    reportq.write("access.toml", f'trusted = ["may_see"]\n{rule}')
    assert 'add "keyed.may_see" to `trusted`' in reportq.refusal("r", ACME)

    reportq.write("access.toml", f'trusted = ["keyed.may_see"]\n{rule}')
    assert rows(reportq.run("r", ACME)) == [["acme"]]


def test_a_definitions_schema_cannot_change_what_a_policys_function_reads(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql("create database with_grants")
    postgres.psql("create role grantee")
    own = replace(postgres, database="with_grants")
    own.psql("""
        create table grants as select 1 as id, 'acme' as tenant;
        create schema old; create table old.grants as select 2 as id, 'acme' as tenant;
        create function granted() returns int language plpgsql stable as $$ begin
            return (select id from grants where tenant = current_setting('app.tenant_id')); end $$;
        create table offers as select generate_series(1, 2) as id;
        alter table offers enable row level security;
        create policy own on offers using (id = granted());
        grant usage on schema old to grantee; grant select on grants, old.grants, offers to grantee
    """)
    reportq.env["REPORTQ_SECRET_DB"] = own.url
    reportq.write("access.toml", f"{TEXT_CLAIM}offers.policy = true")
    definition = """
    [tables.t]
    query = "select id from public.offers"
    postgres.secret = "db"
    postgres.role = "grantee"
    postgres.settings."app.tenant_id" = "$tenant_id"
    """

    reportq.define("r", definition)
    assert rows(reportq.run("r", ACME)) == [["1"]]

    reportq.define("r", f'{definition}postgres.schema = "old"')
    assert "another table than the one in `public`" in reportq.refusal("r", ACME)
