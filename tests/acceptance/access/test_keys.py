"""A claim or a key matches only itself, whatever the types and collations of the columns."""

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow.parquet import write_table

from access.billing import Source
from access.conftest import LARGE
from harness import Postgres, Reportq
from harness.mysql import MySql
from harness.trino import Trino
from sources.tables import rows

TEXT_CLAIM = 'claims.tenant_id.type = "text"\n[tables]\n'
INTEGER_CLAIM = TEXT_CLAIM.replace("text", "integer")
OWN = 'where = "tenant_id = $tenant_id"'
BY_PARENT = f'{TEXT_CLAIM}parents.{OWN}\nchildren = {{ column = "code", in = "parents.code" }}'
ACME = "--claim=tenant_id=acme"
BIG = 1234567890123456789
# There are enough rows for the server to prefer a loose index scan.
TOTALS = [("acme", 10), ("ACME", 1), ("acme", 12), ("acmé", 900)]
INDEXED_ROWS = ", ".join(str((number, *TOTALS[number % 4])) for number in range(8000))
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
create table docs (meta json);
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


def on_files(reportq: Reportq, parents: str, children: str) -> None:
    reportq.write("access.toml", BY_PARENT)
    reportq.write("parents.csv", f"code,tenant_id\n{parents}")
    reportq.write("children.csv", f"code,note\n{children}")
    tables = 'tables = { parents.path = "parents.csv", children.path = "children.csv" }'
    reportq.define("r", f'sql = "select note from children"\n{tables}')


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


@pytest.mark.parametrize("test", ["tenant_id in ($tenant_id, 0)", "tenant_id <=> $tenant_id"])
def test_a_comparison_that_cannot_be_exact_is_refused(
    reportq: Reportq, mysql_url: str, test: str
) -> None:
    on_mysql(reportq, mysql_url, f'{INTEGER_CLAIM}spelled.where = "{test}"', "table spelled")

    assert "compared exactly only in a plain" in reportq.refusal("r", "--claim=tenant_id=7")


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


@pytest.mark.parametrize("header", ["tenant_id,code", "Tenant_ID,Code"])
def test_a_second_header_cannot_move_the_tenants_column(reportq: Reportq, header: str) -> None:
    on_files(reportq, f"a,acme\n{header}\nglobex,acme\n", "a,own\n")

    assert "parents.csv, line 3: the header comes again" in reportq.refusal("r", ACME)


@pytest.mark.parametrize("own", ["", "tenant_id = $tenant_id or"])
def test_a_missing_column_does_not_make_rows_everyones(reportq: Reportq, own: str) -> None:
    rule = f'notes.where = "{own} tenant_id is null"'
    reportq.write("access.toml", TEXT_CLAIM + rule)
    reportq.write("notes.jsonl", '{"tenantId": "globex"}')
    table = 'tables.notes = { path = "notes.jsonl", columns.tenant_id = "text" }'
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert "the source lacks `tenant_id`" in reportq.refusal("r", ACME)

    (reportq.catalog / "notes").mkdir()
    for column in ("tenant_id", "tenant"):
        write_table(pa.table({column: ["globex"]}), reportq.catalog / f"notes/{column}.parquet")
    reportq.define("r", f'sql = "select 1 from notes"\n{table.replace(".jsonl", "")}')
    assert "the source lacks `tenant_id`" in reportq.refusal("r", ACME)


def test_a_tenants_name_is_not_read_as_null_and_shown_to_all(reportq: Reportq) -> None:
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", TEXT_CLAIM + rule)
    reportq.write("notes.csv", "tenant_id,note\nNA,foreign\nNULL,built in\nacme,own\n")
    keys = 'sql = "select note from notes"\ntables.notes.path = "notes.csv"\ntables.notes.nulls'

    reportq.define("r", f'{keys} = ["NULL", "NA"]')
    assert 'a `tenant_id` of "NA" as null' in reportq.refusal("r", ACME)

    reportq.define("r", f'{keys} = ["NULL", "-"]')
    assert rows(reportq.run("r", ACME)) == [["built in"], ["own"]]

    reportq.write("access.toml", INTEGER_CLAIM + rule)
    reportq.write("notes.csv", "tenant_id,note\n8,foreign\nNA,built in\n7,own\n")
    reportq.define("r", f'{keys} = ["NA"]')
    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["built in"], ["own"]]


@pytest.mark.parametrize(
    ("branch", "keys"), [("", ', columns.tenant_id = "integer"'), (" or tenant_id is null", "")]
)
def test_a_tenant_that_is_text_is_not_read_as_a_number(
    reportq: Reportq, branch: str, keys: str
) -> None:
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "tenant_id = $tenant_id{branch}"')
    reportq.write("notes.csv", f"tenant_id,note\n7,own\n{'007' if keys else 'NA'},foreign\n")
    reportq.define("r", f'sql = "from notes"\ntables.notes = {{ path = "notes.csv"{keys} }}')

    assert 'Declare it as "text"' in reportq.refusal("r", "--claim=tenant_id=7")


@pytest.mark.parametrize("table", ["parents", "children"])
@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_key_with_zeros_cannot_be_declared_as_a_number(
    reportq: Reportq, table: str, extension: str
) -> None:
    on_files(reportq, "7,acme\n007,globex\n", "7,own\n007,foreign\n")
    codes = {"code": ["7", "007"], "tenant_id": ["acme", "globex"], "note": ["own", "foreign"]}
    write_table(pa.table(codes), reportq.catalog / f"{table}.parquet")
    other = "children" if table == "parents" else "parents"
    tables = f"""
    tables.{table} = {{ path = "{table}.{extension}", columns.code = "integer" }}
    tables.{other}.path = "{other}.csv"
    """
    reportq.define("r", f'sql = "select note from children"\n{tables}')

    assert 'Declare it as "text"' in reportq.refusal("r", ACME)


def test_a_definition_cannot_give_the_claim_another_type(reportq: Reportq) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write("data/7/notes.csv", "note\nforeign\n")
    parameter = 'params.t = { type = "integer", claim = "tenant_id" }'
    reportq.define("r", f'sql = "from notes"\n{parameter}\ntables.notes.path = "data/{{t}}"')

    assert "another type" in reportq.refusal("r", "--claim=tenant_id=007")


def test_a_merged_cell_does_not_make_rows_everyones(reportq: Reportq) -> None:
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", INTEGER_CLAIM + rule)
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    for row in [("tenant_id", "note"), (2, "foreign"), (None, "foreign too"), (1, "own")]:
        sheet.append(list(row))
    sheet.merge_cells("A2:A3")
    workbook.save(reportq.catalog / "notes.xlsx")
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "notes.xlsx"')

    assert "has merged cells" in reportq.refusal("r", "--claim=tenant_id=1")


def test_a_list_keeps_every_digit_of_a_decimal(reportq: Reportq, mysql_url: str) -> None:
    claim = 'claims.ids = { type = "integer", list = true }'
    access = f'{claim}\ntables.wide.where = "tenant_id = any($ids)"'
    on_mysql(reportq, mysql_url, access, "table wide")

    assert rows(reportq.run("r", f"--claim=ids={BIG}", "--claim=ids=5")) == [[str(BIG)]]


@pytest.mark.parametrize(
    ("parents", "children"),
    [
        ("007,acme\n7,globex\n8,acme\n", "7,globex\n8,acme\n"),
        ("7,acme\n", "007,globex\n7,acme\n"),
    ],
)
def test_a_files_key_keeps_its_zeros(reportq: Reportq, parents: str, children: str) -> None:
    on_files(reportq, parents, children)

    assert rows(reportq.run("r", ACME)) == [["acme"]]


@pytest.mark.parametrize(
    "parents",
    [
        "2026.1.1,acme\n2026.01.01,globex\n",
        "2026.1,acme\n2026.10,globex\n",
        "1,1.1\n2,1.10\n",
        "1,true\n2,TRUE\n",
    ],
)
def test_a_column_that_merges_spellings_must_be_declared(reportq: Reportq, parents: str) -> None:
    on_files(reportq, parents, "1,a\n")

    assert 'Declare it as "text"' in reportq.refusal("r", ACME)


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


@pytest.mark.parametrize(("kind", "value"), [("text", "cast($t as integer)"), ("decimal", "$t")])
def test_text_is_not_compared_with_a_claim_as_a_number(
    reportq: Reportq, mysql_url: str, kind: str, value: str
) -> None:
    reportq.write("spelled.csv", "tenant_id\n7\n007\n")
    query = f"select * from spelled where tenant_id = {value}"
    of_bytes = query.replace("spelled", "raw")
    for keys in [
        f'sql = "{query}"\ntables.spelled.path = "spelled.csv"',
        f'tables.t = {{ mysql.secret = "db", query = "{query}" }}',
        f'tables.t = {{ mysql.secret = "db", query = "{of_bytes}" }}',
    ]:
        reportq.define("r", f'params.t = {{ type = "{kind}", claim = "tenant_id" }}\n{keys}')
        refusal = reportq.refusal("r", "--claim=tenant_id=7", env={"REPORTQ_SECRET_DB": mysql_url})

        assert "7 equals 007" in refusal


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


@pytest.mark.parametrize("other", ["+7", "$7", "7e0", '" 7"', "(7)", "-0", "1'000"])
def test_a_number_with_decoration_is_no_tenants_twin(reportq: Reportq, other: str) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    reportq.write("notes.csv", f"tenant_id,note\n7,own\n8,other\n{other},foreign\n")
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.csv"')

    assert 'Declare it as "text"' in reportq.refusal("r", "--claim=tenant_id=7")


@pytest.mark.parametrize("rule", [f"notes.{OWN}", ""])
def test_a_tenants_accents_are_compared_as_they_are_stored(reportq: Reportq, rule: str) -> None:
    reportq.write("access.toml", TEXT_CLAIM + rule)
    reportq.write("notes.csv", "tenant_id,note\ncaf\u00e9,own\ncafe\u0301,foreign\n")
    sql = "select note from notes" + ("" if rule else " where tenant_id = $tenant_id")
    definition = f'sql = "{sql}"\ntables.notes.path = "notes.csv"'

    reportq.define("r", definition)
    assert 'Declare it as "text"' in reportq.refusal("r", "--claim=tenant_id=caf\u00e9")

    reportq.define("r", f'{definition}\ntables.notes.columns.tenant_id = "text"')
    assert rows(reportq.run("r", "--claim=tenant_id=caf\u00e9")) == [["own"]]


def test_a_float_cannot_tell_the_tenant(reportq: Reportq) -> None:
    reportq.write("access.toml", f"{INTEGER_CLAIM}notes.{OWN}")
    files = {"a": {"tenant_id": [BIG, BIG + 1]}, "b": {"tenant_id": [7.0, None]}}
    for name, columns in files.items():
        write_table(pa.table(columns), reportq.catalog / f"{name}.parquet")
    table = 'sql = "from notes"\ntables.notes.path = "*.parquet"'

    reportq.define("r", table)
    assert "two large numbers may be one value" in reportq.refusal("r", f"--claim=tenant_id={BIG}")

    reportq.define("r", f'{table}\ntables.notes.columns.tenant_id = "integer"')
    assert rows(reportq.run("r", f"--claim=tenant_id={BIG}")) == [[str(BIG)]]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_the_tenants_column_cannot_come_twice(reportq: Reportq, extension: str) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    reportq.write("notes.csv", "Tenant_ID,tenant_id,n\nacme,globex,1\n")
    twice = pa.table({"Tenant_ID": ["acme"], "tenant_id": ["globex"]})
    write_table(twice, reportq.catalog / "notes.parquet")
    reportq.define("r", f'sql = "from notes"\ntables.notes.path = "notes.{extension}"')

    assert "has two columns named `Tenant_ID`" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("path", "second", "keys"),
    [
        ("b.parquet", {"tenant_id": ["007"]}, ', columns.tenant_id = "integer"'),
        ("b.parquet", {"tenant_id": [7.2]}, ', columns.tenant_id = "decimal(9,0)"'),
        ("tenant_id=007/b.parquet", {"n": [1]}, ""),
    ],
)
def test_one_files_type_does_not_merge_anothers_tenant(
    reportq: Reportq, path: str, second: dict[str, list[object]], keys: str
) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    folder = reportq.catalog / "notes"
    (folder / path).parent.mkdir(parents=True)
    write_table(pa.table({"tenant_id": [7]}), folder / "a.parquet")
    write_table(pa.table(second), folder / path)
    table = f'tables.notes = {{ path = "notes/"{keys} }}'
    reportq.define("r", f'sql = "select tenant_id from notes"\n{table}')

    assert 'Declare it as "text"' in reportq.refusal("r", "--claim=tenant_id=7")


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


def test_a_rules_case_compares_only_its_operand(reportq: Reportq) -> None:
    rule = "case visibility when 'public' then true else tenant_id = $tenant_id end"
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "{rule}"')
    reportq.write("notes.csv", "id,tenant_id,visibility\n1,7,own\n2,8,public\n3,8,own\n")
    reportq.define("r", 'sql = "select id from notes order by 1"\ntables.notes.path = "notes.csv"')

    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["1"], ["2"]]


@pytest.mark.parametrize(
    "rule",
    [
        "case tenant_id when $tenant_id then true end",
        "tenant_id between $tenant_id and $tenant_id",
        "not (tenant_id <> $tenant_id)",
        "nullif(tenant_id, $tenant_id) is null",
    ],
)
def test_every_form_of_equality_is_exact(reportq: Reportq, rule: str) -> None:
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "{rule}"')
    reportq.write("notes.csv", "id,tenant_id\n1,7\n2,007\n")
    reportq.define("r", 'sql = "select id from notes"\ntables.notes.path = "notes.csv"')

    assert "`tenant_id` is text" in reportq.refusal("r", "--claim=tenant_id=7")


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


@pytest.mark.parametrize("claim", [TEXT_CLAIM, INTEGER_CLAIM])
def test_a_workbook_does_not_round_one_tenant_to_another(reportq: Reportq, claim: str) -> None:
    workbook = Workbook()
    for row in (["tenant_id", "note"], [2**53, "own"], [2**53 + 1, "foreign"]):
        workbook.worksheets[0].append(row)
    workbook.save(reportq.write("notes.xlsx", b""))
    reportq.write("access.toml", f"{claim}notes.{OWN}")
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.xlsx"')

    assert "to keep its last digits" in reportq.refusal("r", f"--claim=tenant_id={2**53}")


def test_a_failed_lookup_does_not_make_rows_everyones(reportq: Reportq) -> None:
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", INTEGER_CLAIM + rule)
    reportq.write("notes.csv", "tenant_id,note\n7,own\n#N/A,foreign\n")
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.csv"')

    assert "`#N/A`" in reportq.refusal("r", "--claim=tenant_id=7")


def test_a_file_of_untyped_nulls_does_not_hide_the_folders_tenants(reportq: Reportq) -> None:
    files = {
        "built-in": pa.table({"tenant_id": [None], "note": ["everyone's"]}),
        "tenant_id=7/a": pa.table({"note": ["own"]}),
        "tenant_id=8/a": pa.table({"note": ["foreign"]}),
    }
    for name, table in files.items():
        write_table(table, reportq.write(f"notes/{name}.parquet", b""))
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", INTEGER_CLAIM + rule)
    reportq.define("r", 'sql = "from notes order by note"\ntables.notes.path = "notes/"')

    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["", "everyone's"], ["7", "own"]]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "tenant_id,name\nacme,own\n", "b.csv": "globex,foreign\n"},
        {"a.csv": "tenant_id,name\n", "b.csv": "globex,foreign\n"},
        {"a.json": '{"globex": [], "acme": []}'},
    ],
)
def test_another_tenants_values_do_not_become_headers(
    reportq: Reportq, files: dict[str, str]
) -> None:
    for name, content in files.items():
        reportq.write(f"notes/{name}", content)
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    table = 'tables.notes = { path = "notes/", columns = { tenant_id = "text", name = "text" } }'
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert reportq.run("r", ACME).read_text("utf-8-sig").splitlines()[0] == "tenant_id,name"


@pytest.mark.parametrize(
    "rule",
    [
        "starts_with(k, $tenant_id || '#')",
        "k like $tenant_id || '#%'",
        "string_to_array(k, '#') @> array[$tenant_id]",
        "strpos(k, $tenant_id || '#') > 0",
    ],
)
def test_a_key_that_a_pattern_matches_is_read_exactly(reportq: Reportq, rule: str) -> None:
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    reportq.write("notes.csv", "k,note\ncaf\u00e9#1,own\ncafe\u0301#1,foreign\n")
    definition = 'sql = "select note from notes"\ntables.notes.path = "notes.csv"\n'
    claim = "--claim=tenant_id=caf\u00e9"

    reportq.define("r", definition)
    assert "cannot be compared exactly" in reportq.refusal("r", claim)

    reportq.define("r", f'{definition}tables.notes.columns.k = "text"')
    assert rows(reportq.run("r", claim)) == [["own"]]


@pytest.mark.parametrize(
    ("claim", "table", "rule"),
    [
        (TEXT_CLAIM, "spelled", "tenant_id = cast($tenant_id as char)"),
        (TEXT_CLAIM, "spelled", "tenant_id like json_unquote(json_quote($tenant_id))"),
        (TEXT_CLAIM, "spelled", "instr(tenant_id, $tenant_id) = 1"),
        (TEXT_CLAIM, "spelled", "position($tenant_id in tenant_id) = 1"),
        (INTEGER_CLAIM, "docs", "(json_value(meta, '$.a'), true) = ($tenant_id, true)"),
        (INTEGER_CLAIM, "spelled", "field($tenant_id, tenant_id) > 0"),
        (INTEGER_CLAIM, "docs", "$tenant_id in (json_value(meta, '$.a'), json_value(meta, '$.b'))"),
    ],
)
def test_a_claim_on_mysql_cannot_lose_its_exact_comparison(
    reportq: Reportq, mysql_url: str, claim: str, table: str, rule: str
) -> None:
    on_mysql(reportq, mysql_url, f'{claim}{table}.where = "{rule}"', f"select * from {table}")

    refusal = reportq.refusal("r", "--claim=tenant_id=7")
    assert any(cause in refusal for cause in ("ACME for acme", "only in a plain", "keeps 7 apart"))


def test_a_definitions_schema_does_not_hand_a_rule_to_a_third(
    reportq: Reportq, postgres_url: str
) -> None:
    on_postgres(reportq, postgres_url, "users.shared = true", "table keyed.users", "public")

    assert "needs a rule of its own" in reportq.refusal("r", ACME)


def test_a_file_is_not_the_parent_that_is_named_with_a_schema(reportq: Reportq) -> None:
    on_files(reportq, "a,acme\n", "a,own\n")
    reportq.write("access.toml", BY_PARENT.replace("parents.code", "archive.parents.code"))

    assert "is a database's table" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    "rule",
    [
        "$tenant_id = any(owners)",
        "owners @> array[$tenant_id]",
        "meta['owner'] = $tenant_id",
        "string_to_array(joined, ';') && array[$tenant_id]",
        "array_position(owners, $tenant_id) is not null",
    ],
)
def test_nested_text_is_not_compared_with_a_claim_as_a_number(reportq: Reportq, rule: str) -> None:
    ids = ["7", "007"]
    columns = {
        "owners": [[each] for each in ids],
        "meta": [{"owner": each} for each in ids],
        "joined": ids,
        "note": ["own", "foreign"],
    }
    write_table(pa.table(columns), reportq.write("notes.parquet", b""))
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.parquet"')

    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "{rule}"')
    assert "007 would equal 7" in reportq.refusal("r", "--claim=tenant_id=7")

    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    assert rows(reportq.run("r", "--claim=tenant_id=7")) == [["own"]]
