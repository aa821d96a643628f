"""In files, a claim or a key matches only itself, however its column is read."""

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow.parquet import write_table

from access.keys import ACME, BIG, BY_PARENT, INTEGER_CLAIM, OWN, TEXT_CLAIM
from harness import Reportq
from sources.tables import rows


def on_files(reportq: Reportq, parents: str, children: str) -> None:
    reportq.write("access.toml", BY_PARENT)
    reportq.write("parents.csv", f"code,tenant_id\n{parents}")
    reportq.write("children.csv", f"code,note\n{children}")
    tables = 'tables = { parents.path = "parents.csv", children.path = "children.csv" }'
    reportq.define("r", f'sql = "select note from children"\n{tables}')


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


@pytest.mark.parametrize("merged", ["B3:B4", "A4:B4", "A1:C1"])
def test_a_merged_cell_does_not_make_rows_everyones(reportq: Reportq, merged: str) -> None:
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", INTEGER_CLAIM + rule)
    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.append(["Notes"])
    sheet.append(["name", "tenant_id", "note"])
    for row in [("globex", 2, "foreign"), ("globex", 2, "foreign too"), ("acme", 1, "own")]:
        sheet.append(list(row))
    sheet.merge_cells(merged)
    workbook.save(reportq.catalog / "notes.xlsx")
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.xlsx"')

    if merged == "A1:C1":
        assert rows(reportq.run("r", "--claim=tenant_id=1")) == [["own"]]
    else:
        assert "has merged cells" in reportq.refusal("r", "--claim=tenant_id=1")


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
    table = 'sql = "select tenant_id as id from notes"\ntables.notes.path = "*.parquet"'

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
        {"a.jsonl": '{"globex": 1, "acme": 2}\n{"globex": 3, "acme": 4}'},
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


def test_a_file_is_not_the_parent_that_is_named_with_a_schema(reportq: Reportq) -> None:
    on_files(reportq, "a,acme\n", "a,own\n")
    reportq.write("access.toml", BY_PARENT.replace("parents.code", "archive.parents.code"))

    assert "is a database's table" in reportq.refusal("r", ACME)


def test_a_column_of_another_tenants_file_is_not_in_an_empty_result(reportq: Reportq) -> None:
    for tenant, columns in {"acme": {"n": [1]}, "globex": {"n": [1], "merger": [1]}}.items():
        write_table(pa.table(columns), reportq.write(f"notes/tenant_id={tenant}/a.parquet", b""))
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    reportq.define("r", 'sql = "select * from notes limit 0"\ntables.notes.path = "notes/"')

    assert "(bad_data)" in reportq.refusal("r", ACME)


@pytest.mark.parametrize(
    ("keys", "references"),
    [
        (pa.array([0], pa.timestamp("s", "UTC")), pa.array([0], pa.timestamp("s"))),
        (pa.array(["1970-01-01 10:00"]), pa.array([0], pa.date32())),
        (pa.array([[7]]), pa.array([["007"]])),
    ],
)
def test_a_files_keys_are_not_converted_to_match(
    reportq: Reportq, keys: pa.Array, references: pa.Array
) -> None:
    reportq.write("access.toml", BY_PARENT)
    write_table(pa.table({"code": keys, "tenant_id": ["acme"]}), reportq.write("p.parquet", b""))
    write_table(pa.table({"code": references}), reportq.write("c.parquet", b""))
    tables = 'tables = { parents.path = "p.parquet", children.path = "c.parquet" }'
    reportq.define("r", f'sql = "select count(*) from children"\n{tables}')

    assert "one value equal several keys" in reportq.refusal("r", ACME)


def test_a_stored_null_does_not_make_a_folders_rows_everyones(reportq: Reportq) -> None:
    table = pa.table({"tenant_id": pa.array([None], pa.string())})
    write_table(table, reportq.write("notes/tenant_id=globex/a.parquet", b""))
    rule = 'notes.where = "tenant_id = $tenant_id or tenant_id is null"'
    reportq.write("access.toml", TEXT_CLAIM + rule)
    reportq.define("r", 'sql = "from notes"\ntables.notes.path = "notes/"')

    assert "the source lacks `tenant_id`" in reportq.refusal("r", ACME)


def test_a_thousand_is_not_read_as_the_tenant_one(reportq: Reportq) -> None:
    reportq.write("access.toml", f"{INTEGER_CLAIM}notes.{OWN}")
    reportq.write("notes.csv", 'tenant_id,note\n1,own\n"1,000",foreign\n')
    table = 'tables.notes = { path = "notes.csv", decimal_mark = "," }'
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert "in plain digits" in reportq.refusal("r", "--claim=tenant_id=1")


@pytest.mark.parametrize("rest", ['globex,foreign\nacme,"\nacme,z"', 'globex,5"\nacme,b'])
def test_a_needless_escape_does_not_let_a_field_take_in_other_rows(
    reportq: Reportq, rest: str
) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    reportq.write("notes.csv", f'tenant_id,note\nacme,"a,b\\"\n{rest}\n')
    table = "tables.notes = { path = 'notes.csv', escape = '\\' }"
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert "a line that is like a row" in reportq.refusal("r", ACME)


def test_text_is_not_rounded_to_fit_a_declared_decimal(reportq: Reportq) -> None:
    write_table(pa.table({"x": ["4.50", "4.6"]}), reportq.write("notes.parquet", b""))
    definition = (
        'sql = "from notes"\ntables.notes.path = "notes.parquet"\ntables.notes.columns.x = '
    )

    reportq.define("r", f'{definition}"decimal(5,0)"')
    assert "more digits than the type" in reportq.refusal("r")

    reportq.define("r", f'{definition}"decimal(5,1)"')
    assert rows(reportq.run("r")) == [["4.5"], ["4.6"]]
