"""A rule that is not a plain `column = $claim` is exact on files, or is refused."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from access.keys import BIG, INTEGER_CLAIM, TEXT_CLAIM
from harness import Reportq
from sources.tables import rows

SEVEN = "--claim=tenant_id=7"
IDS = ["7", "007", "70"]
NOTES = {
    "id": IDS,
    "number": [7, 8, 70],
    "numbers": [[7], [8], [70]],
    "owners": [[each] for each in IDS],
    "meta": [{"owner": each, "rough": float(BIG)} for each in IDS],
    "k": [f"{each}#1" for each in IDS],
    "score": [0.5, 7.5, 8.5],
    "note": ["own", "foreign", "foreign"],
}


def define(reportq: Reportq, claims: str, rule: str) -> None:
    write_table(pa.table(NOTES), reportq.write("notes.parquet", b""))
    reportq.write("access.toml", f'{claims}notes.where = "{rule}"')
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.parquet"')


@pytest.mark.parametrize(
    ("claims", "rule"),
    [
        (TEXT_CLAIM, "$tenant_id = any(owners)"),
        (TEXT_CLAIM, "owners @> array[$tenant_id]"),
        (TEXT_CLAIM, "string_to_array(k, '#') && array[$tenant_id]"),
        (TEXT_CLAIM, "concat(meta['owner']) = $tenant_id"),
        (TEXT_CLAIM, "split_part(k, '#', 1) = $tenant_id"),
        (TEXT_CLAIM, "id in ($tenant_id, 'built in')"),
        (TEXT_CLAIM, "not (id <> $tenant_id)"),
        (TEXT_CLAIM, "$tenant_id = 'root' or id = $tenant_id"),
        (TEXT_CLAIM, "case $tenant_id when 'root' then true else trim(id) = $tenant_id end"),
        (TEXT_CLAIM, "length($tenant_id) = 0 or coalesce(id, '') = $tenant_id"),
        (TEXT_CLAIM, "id = any(string_to_array($tenant_id, ','))"),
        (INTEGER_CLAIM, "starts_with(k, $tenant_id || '#')"),
        (INTEGER_CLAIM, "concat($tenant_id) = any(owners)"),
        (INTEGER_CLAIM, "$tenant_id = any(numbers)"),
        (INTEGER_CLAIM, "nullif(number, $tenant_id) is null"),
        (INTEGER_CLAIM, "case note when 'public' then true else id = $tenant_id end"),
    ],
)
def test_each_allowed_form_is_exact(reportq: Reportq, claims: str, rule: str) -> None:
    define(reportq, claims, rule)

    assert rows(reportq.run("r", SEVEN)) == [["own"]]


@pytest.mark.parametrize(
    ("claims", "rule"),
    [
        (INTEGER_CLAIM, "case id when $tenant_id then true end"),
        (INTEGER_CLAIM, "id between $tenant_id and $tenant_id"),
        (INTEGER_CLAIM, "id >= $tenant_id and id <= $tenant_id"),
        (INTEGER_CLAIM, "not (id <> $tenant_id)"),
        (INTEGER_CLAIM, "nullif(id, $tenant_id) is null"),
        (INTEGER_CLAIM, "cast(id as integer) = $tenant_id"),
        (INTEGER_CLAIM, "$tenant_id = any(owners)"),
        (INTEGER_CLAIM, "meta['owner'] = $tenant_id"),
        (INTEGER_CLAIM, "meta['rough'] = $tenant_id"),
        (INTEGER_CLAIM, "array_position(owners, $tenant_id) is not null"),
        (INTEGER_CLAIM, "cast(number as float) = $tenant_id"),
        (TEXT_CLAIM, "number in ($tenant_id, 0)"),
        (TEXT_CLAIM, "$tenant_id = any(numbers)"),
        (TEXT_CLAIM, "strpos(k, $tenant_id) > 0"),
        (TEXT_CLAIM, "$tenant_id = 1"),
        (TEXT_CLAIM.replace("text", "decimal"), "id = $tenant_id"),
    ],
)
def test_a_form_that_may_convert_a_claim_is_refused(
    reportq: Reportq, claims: str, rule: str
) -> None:
    define(reportq, claims, rule)

    assert "be converted" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("k like $tenant_id || '#%'", "part of a pattern"),
        ("k ilike any (array[$tenant_id])", "part of a pattern"),
        ("k ~ ('^' || $tenant_id || '#')", "part of a pattern"),
        ("regexp_like(k, $tenant_id)", "part of a pattern"),
        ("starts_with(k, $tenant_id)", "7 would match 70"),
        ("pg_catalog.starts_with(k, $tenant_id) = true", "7 would match 70"),
        ("starts_with(k, trim($tenant_id))", "7 would match 70"),
        ("k ^@ ('T#' || $tenant_id)", "7 would match 70"),
        ("starts_with(k, concat('T#', $tenant_id))", "7 would match 70"),
    ],
)
def test_a_claim_cannot_match_more_than_itself(reportq: Reportq, rule: str, cause: str) -> None:
    define(reportq, TEXT_CLAIM, rule)

    assert cause in reportq.refusal("r", SEVEN)


def test_a_range_over_text_is_refused_where_no_tenant_is_named(reportq: Reportq) -> None:
    claims = f'claims.team.type = "text"\n{INTEGER_CLAIM}'
    define(reportq, claims, "id::int between $tenant_id and $tenant_id")

    assert "be converted" in reportq.refusal("r", SEVEN)


def test_another_claim_may_be_a_prefix(reportq: Reportq) -> None:
    claims = f'tenant = "tenant_id"\nclaims.start.type = "text"\n{TEXT_CLAIM}'
    define(reportq, claims, "id = $tenant_id and starts_with(note, $start)")

    assert rows(reportq.run("r", SEVEN, "--claim=start=ow")) == [["own"]]


def test_another_claim_may_limit_a_float(reportq: Reportq) -> None:
    claims = f'tenant = "tenant_id"\nclaims.most.type = "integer"\n{TEXT_CLAIM}'
    define(reportq, claims, "id = $tenant_id and score <= $most * 2")

    assert rows(reportq.run("r", SEVEN, "--claim=most=1")) == [["own"]]
    assert rows(reportq.run("r", SEVEN, "--claim=most=0")) == []


@pytest.mark.parametrize(
    "rule", ["starts_with(k, $tenant_id || '#')", "string_to_array(k, '#') @> array[$tenant_id]"]
)
def test_a_key_that_holds_the_claim_is_read_exactly(reportq: Reportq, rule: str) -> None:
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    reportq.write("notes.csv", "k,note\ncaf\u00e9#1,own\ncafe\u0301#1,foreign\n")
    definition = 'sql = "select note from notes"\ntables.notes.path = "notes.csv"\n'
    claim = "--claim=tenant_id=caf\u00e9"

    reportq.define("r", definition)
    assert "cannot be compared exactly" in reportq.refusal("r", claim)

    reportq.define("r", f'{definition}tables.notes.columns.k = "text"')
    assert rows(reportq.run("r", claim)) == [["own"]]


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Pago_Pago", "Pacific/Kiritimati"])
@pytest.mark.parametrize("limit", ["at >= $since", "instant::date >= '2026-01-02'"])
def test_a_requests_zone_does_not_move_a_rule(reportq: Reportq, zone: str, limit: str) -> None:
    claims = f'tenant = "tenant_id"\nclaims.since.type = "timestamp"\n{TEXT_CLAIM}'
    reportq.write("access.toml", f'{claims}notes.where = "id = $tenant_id and {limit}"')
    times = {"before": "2026-01-01 23:00:00", "own": "2026-01-02 01:00:00"}
    lines = [f"7,{at},{at}Z,{note}\n" for note, at in times.items()]
    reportq.write("notes.csv", "".join(["id,at,instant,note\n", *lines]))
    reportq.define("r", 'sql = "select note from notes"\ntables.notes.path = "notes.csv"')

    file = reportq.run("r", SEVEN, "--claim=since=2026-01-02", f"--timezone={zone}")
    assert rows(file) == [["own"]]


def test_a_rule_may_not_read_times_that_a_requests_zone_completes(reportq: Reportq) -> None:
    reportq.write("notes.csv", "id,at\n7,2026-01-01 23:00:00\n7,2026-01-02 01:00:00Z\n")
    rule = "id = $tenant_id and at::timestamptz >= '2026-01-02'"
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    definition = 'sql = "select count(*) from notes"\ntables.notes.path = "notes.csv"\n'

    reportq.define("r", f'{definition}tables.notes.columns.at = "timestamp"')
    assert "times without an offset" in reportq.refusal("r", SEVEN)

    reportq.define("r", f'{definition}tables.notes.columns.at = "text"')
    assert rows(reportq.run("r", SEVEN, "--timezone=Pacific/Pago_Pago")) == [["1"]]


def test_a_rule_may_not_read_a_folder_that_mixes_kinds_of_time(reportq: Reportq) -> None:
    for name, zone in {"a": UTC, "b": None}.items():
        table = pa.table({"id": ["7"], "at": [datetime(2026, 1, 1, 23, tzinfo=zone)]})
        write_table(table, reportq.write(f"notes/{name}.parquet", b""))
    rule = "id = $tenant_id and at >= '2026-01-02'"
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    table = 'tables.notes = { path = "notes/", columns.at = "timestamp" }'
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert "times without an offset" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize("column", ["tenant_id", "org"])
def test_a_filter_on_another_column_is_not_the_tenants_rule(reportq: Reportq, column: str) -> None:
    reportq.write("access.toml", f'{INTEGER_CLAIM}orders.where = "org = $tenant_id"')
    reportq.write("notes.csv", f"customer_id,{column}\n7,8\n")
    sql = "select * from notes where customer_id = $tenant_id"
    reportq.define("r", f'sql = "{sql}"\ntables.notes.path = "notes.csv"')

    refusal = reportq.refusal("r", SEVEN)
    assert f"`{column}` seems to tell its tenant" in refusal
    assert f'where = "{column} = $tenant_id"' in refusal


def test_a_missing_key_does_not_make_rows_everyones_beside_a_prefix(reportq: Reportq) -> None:
    rule = "starts_with(k, $tenant_id || '#') or k is null"
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    reportq.write("notes.jsonl", '{"key": "8#1"}')
    table = 'tables.notes = { path = "notes.jsonl", columns.k = "text" }'
    reportq.define("r", f'sql = "from notes"\n{table}')

    assert "the source lacks `k`" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize(
    "rule", ["readers @> $tenant_id", "readers @> concat('[', $tenant_id, ']')"]
)
def test_a_claim_is_not_parsed_as_json(reportq: Reportq, rule: str) -> None:
    reportq.write("notes.jsonl", '{"readers": ["7"], "n": 1}\n{"readers": ["007", 7], "n": 2}')
    reportq.define("r", 'sql = "select n from notes"\ntables.notes.path = "notes.jsonl"')
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')
    assert "would be read as JSON" in reportq.refusal("r", SEVEN)

    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "readers ? $tenant_id"')
    assert rows(reportq.run("r", SEVEN)) == [["1"]]


@pytest.mark.parametrize(
    ("rule", "is_refused"),
    [
        ("t = $tenant_id or private is not true", True),
        ("t = $tenant_id or not coalesce(private, false)", True),
        ("t = $tenant_id or not (private is true)", True),
        ("case when private then t = $tenant_id else true end", True),
        ("t = $tenant_id or not private", False),
        ("t = $tenant_id and private is not true", True),
        ("t = $tenant_id or private is false", False),
    ],
)
def test_a_file_that_lacks_a_flag_does_not_publish_its_rows(
    reportq: Reportq, rule: str, is_refused: bool
) -> None:
    reportq.write("notes/a.csv", "t,note,private\n7,own,false\n")
    reportq.write("notes/b.csv", "t,note,is_private\n8,foreign,true\n")
    table = 'tables.notes = { path = "notes/", columns.private = "boolean" }'
    reportq.define("r", f'sql = "select note from notes"\n{table}')
    reportq.write("access.toml", f'{TEXT_CLAIM}notes.where = "{rule}"')

    if is_refused:
        assert "the source lacks `private`" in reportq.refusal("r", SEVEN)
    else:
        assert rows(reportq.run("r", SEVEN)) == [["own"]]


def test_a_json_file_may_lack_a_flag_that_only_limits_its_own_tenant(reportq: Reportq) -> None:
    reportq.write("notes/a.jsonl", '{"t": "7", "note": "hidden", "private": true}')
    reportq.write("notes/b.jsonl", '{"t": "7", "note": "own"}\n{"t": "8", "note": "foreign"}')
    table = 'tables.notes = { path = "notes/", columns.t = "text" }'
    reportq.define("r", f'sql = "select note from notes"\n{table}')
    rule = 'notes.where = "t = $tenant_id and private is not true"'

    reportq.write("access.toml", TEXT_CLAIM + rule)
    assert rows(reportq.run("r", SEVEN)) == [["own"]]

    for start in ["t = $tenant_id or", "t <> $tenant_id and", "t in ($tenant_id, '8') and", ""]:
        reportq.write("access.toml", TEXT_CLAIM + rule.replace("t = $tenant_id and", start))
        assert "the source lacks `private`" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize("word", ["9999-12-31", "#N/A"])
def test_a_word_in_nulls_does_not_lift_an_embargo(reportq: Reportq, word: str) -> None:
    reportq.write("notes.csv", f"t,until\n7,2026-01-01\n8,{word}\n")
    table = f'tables.notes = {{ path = "notes.csv", nulls = ["{word}"] }}'
    reportq.define("r", f'sql = "from notes"\n{table}')
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "t = $tenant_id or until is null"')

    assert "Take it out of `nulls`" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize(
    ("test", "value", "kind"),
    [
        ("x <= now()", "2999-01-01 10:00:00", "date"),
        ("x <= '2'", "10", "text"),
        ("x <> 'true'", "TRUE", "text"),
        ("not (x = 'true')", "TRUE", "text"),
    ],
)
def test_a_declared_type_does_not_change_what_a_rule_means(
    reportq: Reportq, test: str, value: str, kind: str
) -> None:
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "t = $tenant_id or {test}"')
    reportq.write("notes.csv", f"t,x\n8,{value}\n")
    table = f'tables.notes = {{ path = "notes.csv", columns.x = "{kind}" }}'
    reportq.define("r", f'sql = "select t from notes"\n{table}')

    assert f"`x` is declared as {kind}" in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize(
    ("test", "value", "key", "cause"),
    [
        ("x is distinct from 'none'", "none", 'nulls = ["none"]', "Take it out of `nulls`"),
        ("x <= now()", "01/03/2999", 'date_format = "%m/%d/%Y"', "`date_format` changes"),
        ("x <> 'gelöscht'", "gelöscht", 'encoding = "windows-1252"', "`encoding` changes"),
        ("x <> 'private'", '"private"', "quotes = false", "`quotes` changes"),
        ("x = '1'", "01", 'columns.x = "integer"', "`columns` changes"),
        ("x = 'n'", "f", 'columns.x = "boolean"', "`columns` changes"),
        ("x = date '2026-01-05'", "2026-01-05", 'columns.x = "date"', "`columns` changes"),
        ("x::text not in ('1', '2')", "1\n8,NULL", 'columns.x = "text"', "`columns` changes"),
        ("x is not null", "2026-01-01\n8,NULL", 'columns.x = "text"', "`NULL` is a value"),
        ("not (x is null)", "NULL", "header = true", "`NULL` is a value"),
        ("x <> 'true'", "TRUE\n8,NA", 'nulls = ["-"]', "`nulls` changes"),
        ("x <> 'privé'", "prive\u0301", 'columns.x = "text"', "`columns` changes"),
        (
            "case when t = $tenant_id then true else x <= 100 end",
            '"9,000"',
            'decimal_mark = ","',
            "`decimal_mark` changes",
        ),
        ("x <= 0.5", "0.54", 'columns.x = "decimal(5,1)"', "is declared as decimal"),
        ("x = '1.1'", "1.1\n8,1.10", "header = true", "two spellings"),
    ],
)
def test_a_definition_cannot_change_a_test_that_any_tenants_row_may_pass(
    reportq: Reportq, test: str, value: str, key: str, cause: str
) -> None:
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "t = $tenant_id or {test}"')
    reportq.write("notes.csv", f"t,x\n8,{value}\n")
    reportq.define("r", f'sql = "from notes"\ntables.notes = {{ path = "notes.csv", {key} }}')

    assert cause in reportq.refusal("r", SEVEN)


@pytest.mark.parametrize(
    ("test", "values", "key"),
    [
        ("x", ("1", "0"), 'columns.x = "boolean"'),
        ("x = 1", ("1", "0"), 'columns.x = "integer", date_format = "%d/%m/%Y"'),
        ("lower(x) = 'public'", ("Public", "NA"), 'nulls = ["NA"]'),
        ("x <> 'private'", ("open", "private"), 'encoding = "utf-8"'),
        ("x = '400'", ("400", "0400"), 'columns.x = "text"'),
        (
            "to_date(x, 'DD/MM/YYYY') <= current_date",
            ("01/02/2020", "01/02/2999"),
            'columns.x = "text"',
        ),
    ],
)
def test_an_open_test_that_no_key_changes_is_applied(
    reportq: Reportq, test: str, values: tuple[str, str], key: str
) -> None:
    reportq.write("access.toml", f'{INTEGER_CLAIM}notes.where = "t = $tenant_id or {test}"')
    reportq.write("notes.csv", f"t,x,note\n8,{values[0]},public\n8,{values[1]},foreign\n")
    table = f'tables.notes = {{ path = "notes.csv", {key} }}'
    reportq.define("r", f'sql = "select note from notes"\n{table}')

    assert rows(reportq.run("r", SEVEN)) == [["public"]]
