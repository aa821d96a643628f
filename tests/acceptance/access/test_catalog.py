"""access.toml, `[access]`, and what a definition can and cannot do to a rule."""

import pytest

from access.billing import ACCESS, AS_CALLER, OPTIONAL_PARAMETER, PARAMETER, Source
from harness import Emulator, Reportq
from packs.support import html_tables
from sources.tables import rows

FILES = Source("files")
COUNT = "select count(*) as n from invoices"
CLAIMS = '[claims]\ntenant_id.type = "text"\n[tables]\n'


@pytest.fixture(autouse=True)
def _files(reportq: Reportq) -> None:
    FILES.prepare(reportq)
    reportq.write("access.toml", ACCESS)


def mistakes(reportq: Reportq, *flags: str) -> str:
    checked = reportq("check", "--catalog", reportq.catalog, *flags, check=False)
    assert checked.returncode == 1
    return checked.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLAIMS + 'a.where = "t = $tenant_id and b or c"', "add brackets"),
        (CLAIMS + 'a.where = "user = $tenant_id"', "in double quotes"),
        (CLAIMS + 'a.where = "t = :tenant_id"', "written with `$`"),
        (CLAIMS + 'a.where = "t = $tenant"', "access.toml:4: the rule for `a`: `$tenant` is not"),
        (CLAIMS + 'a.where = "t = = 1"', "access.toml:4: the rule for `a`: Expected"),
        (CLAIMS + 'a.where = "t in (select t from b)"', "takes no subquery"),
        (CLAIMS + 'a.where = "t = $tenant_id) or (true"', "one condition"),
        (CLAIMS + 'a.where = "tenant_id = tenant_id"', "holds for every row"),
        (CLAIMS + "a.where = \"t = '$tenant_id'\"", "without quotes"),
        (CLAIMS + 'a.where = "b.t = $tenant_id"', "not a column of `a`"),
        (CLAIMS + "a = {}", "it needs `where`"),
        (CLAIMS + "a.shared = false", "it needs `where`"),
        (CLAIMS + 'a = { shared = true, where = "t = $tenant_id" }', "no other key"),
        (CLAIMS + 'a = { column = "b_id" }', "go together"),
        (CLAIMS + 'a = { column = "b_id", in = "b" }', "a table and its column"),
        (CLAIMS + 'a = { column = "b_id", in = "b.id" }', "`b`, which has no rule"),
        (CLAIMS + 'a = { column = "x", in = "b.x" }\nb.shared = true', "would filter nothing"),
        (CLAIMS + 'a = { column = "x", in = "b.x" }\nb = { column = "x", in = "a.x" }', "loop"),
        (CLAIMS + "a.shared = true\nA.policy = true", "has a rule already, as `a`"),
        ("tables.a.policy = true", "declare that under [claims]"),
        (CLAIMS + "billing.a = { shared = true }", "put it in quotes"),
        (CLAIMS + 'trusted = ["f"]', "`trusted` belongs at the top"),
        (f'tenant = "tenant"\n{CLAIMS}', "did you mean `tenant_id`?"),
        ('tenant = "t"\nclaims.t = { type = "text", list = true }', "cannot be a list"),
        ('claims."custom:t".type = "text"', 'claim = "custom:t"'),
    ],
)
def test_a_mistake_in_the_file_is_named(reportq: Reportq, text: str, cause: str) -> None:
    reportq.write("access.toml", text)

    assert cause in mistakes(reportq)


@pytest.mark.parametrize("text", ["", "[tables", b"\xff\xfe\x00"], ids=["empty", "cut", "damaged"])
def test_no_table_is_read_while_the_file_is_broken(reportq: Reportq, text: str | bytes) -> None:
    reportq.write("reports/r.toml", FILES.definition(COUNT))
    reportq.write("access.toml", text)

    assert "access.toml" in reportq.refusal("r", *AS_CALLER)


def test_a_file_from_windows_gives_the_same_rows(reportq: Reportq) -> None:
    reportq.write("reports/r.toml", FILES.definition(COUNT))
    reportq.write("access.toml", "\ufeff" + ACCESS.replace("\n", "\r\n"))

    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]


@pytest.mark.parametrize(
    "top",
    [
        OPTIONAL_PARAMETER,
        OPTIONAL_PARAMETER.replace(" }", ', shared_tables = ["invoices"] }'),
        "access.tables.invoices.shared = true",
        'access.tables.invoices.where = "total > 0"',
        'params.tenant_id = { type = "text", default = "globex", filters = false }',
    ],
)
def test_nothing_in_a_definition_lifts_a_rule(reportq: Reportq, source: Source, top: str) -> None:
    reportq.write("reports/r.toml", source.definition(COUNT, top))

    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]


def test_an_unfiltered_section_lifts_only_the_definitions_own_rules(reportq: Reportq) -> None:
    sections = (
        f'sections.own.sql = "{COUNT}"\nsections.all = {{ sql = "{COUNT}", unfiltered = true }}'
    )
    top = f'{PARAMETER}\naccess.tables.invoices.where = "tenant_id = $tenant"\n{sections}'
    reportq.define("r", f'{top}\ntables.invoices.path = "billing/invoices.csv"')

    def counts() -> list[str]:
        return [table[1][0] for table in html_tables(reportq.run("r", *AS_CALLER, format="html"))]

    assert counts() == ["7", "7"]
    (reportq.catalog / "access.toml").unlink()
    assert counts() == ["7", "14"]


def test_a_query_that_both_kinds_of_section_read_is_not_filtered_for_one(
    reportq: Reportq, billing_postgres: Source
) -> None:
    (reportq.catalog / "access.toml").unlink()
    billing_postgres.prepare(reportq)
    own = 'sections.own.sql = "select count(*) from t where tenant_id = $tenant"'
    every = 'sections.all = { sql = "select count(*) from t", unfiltered = true }'
    definition = billing_postgres.definition("table invoices", f"{PARAMETER}\n{own}\n{every}")
    reportq.write("reports/r.toml", definition)

    assert "a table of its own" in reportq.refusal("r", *AS_CALLER, format="html")


@pytest.mark.parametrize(
    "path",
    ["billing/invoices.csv", "./billing//x/../invoices.csv", "billing", "billing/inv*.csv", "link"],
)
@pytest.mark.parametrize("name", ["products", "other"])
def test_a_file_cannot_escape_its_rule_under_another_name(
    reportq: Reportq, path: str, name: str
) -> None:
    (reportq.catalog / "link").symlink_to("billing/invoices.csv")
    reportq.define("good", f'sql = "{COUNT}"\ntables.invoices.path = "billing/invoices.csv"')
    top = PARAMETER.replace(" }", ', shared_tables = ["other"] }')
    reportq.define(
        "r", f'sql = "select $tenant, * from {name}"\n{top}\ntables.{name}.path = "{path}"'
    )

    assert "may read the same rows as `invoices`" in reportq.refusal("r", *AS_CALLER)
    assert rows(reportq.run("good", *AS_CALLER)) == [["7"]]


@pytest.mark.parametrize("path", ["linked/", "linked/*.csv", "folders/*/invoices.csv"])
def test_a_file_cannot_escape_its_rule_through_a_link(reportq: Reportq, path: str) -> None:
    for link, target in {"linked/a.csv": "billing/invoices.csv", "folders/a": "billing"}.items():
        (reportq.catalog / link).parent.mkdir()
        (reportq.catalog / link).symlink_to(reportq.catalog / target)
    reportq.define("r", f'sql = "from products"\ntables.products.path = "{path}"')

    assert "reached through a symbolic link" in reportq.refusal("r", *AS_CALLER)


def test_a_sheet_does_not_divide_a_csv_file(reportq: Reportq) -> None:
    for report, name in {"good": "invoices", "r": "products"}.items():
        table = f'tables.{name} = {{ path = "billing/invoices.csv", sheet = "{name}" }}'
        reportq.define(report, f'sql = "from {name}"\n{table}')

    assert "may read the same rows as `invoices`" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(
    ("parent", "cause"),
    [
        ("", "add a [tables.invoices] section"),
        ("tables.invoices.inline = true", "the caller could choose any"),
        *[
            (f'[tables.invoices]\n{keys}\nquery = "select id from invoices"', "chooses where")
            for keys in [
                'postgres = { secret = "db", schema = "archive" }',
                'postgres = { secret = "db", settings.search_path = "archive" }',
                'postgres = { secret = "db", role = "archive" }',
                'mysql = { secret = "db", database = "archive" }',
            ]
        ],
        *[
            (f'tables.invoices = {{ postgres.secret = "db", query = "{query}" }}', "does not just")
            for query in [
                "select 1 as id",
                "select customer.id from invoices",
                "select id::int, * from invoices",
                "select id from unnest(array[2]) as wanted(id) left join invoices using (id)",
                "select * from (select total as id from invoices) x",
                "select id from archive.invoices",
            ]
        ],
    ],
)
def test_a_file_refers_only_to_the_real_parent(reportq: Reportq, parent: str, cause: str) -> None:
    lines = 'tables.invoice_lines.path = "billing/invoice_lines.csv"'
    reportq.define("r", f'sql = "from invoice_lines"\n{lines}\n{parent}')

    assert cause in mistakes(reportq, "--offline")


@pytest.mark.parametrize("path", ["payments.csv", "pay*.csv"])
def test_a_rules_parent_cannot_be_another_tables_file(reportq: Reportq, path: str) -> None:
    reportq.define("good", 'sql = "from payments"\ntables.payments.path = "billing/payments.csv"')
    lines = 'tables.invoice_lines.path = "billing/invoice_lines.csv"'
    parent = f'tables.invoices.path = "billing/{path}"'
    reportq.define("r", f'sql = "from invoice_lines"\n{lines}\n{parent}')

    assert "a rule's `in` takes its keys from this table" in reportq.refusal("r", *AS_CALLER)


def test_a_rule_without_a_claim_cannot_open_tenants_rows(reportq: Reportq) -> None:
    reportq.write("reports/r.toml", FILES.definition(COUNT))
    own = 'invoices = { where = "tenant_id = $tenant_id" }'

    reportq.write("access.toml", ACCESS.replace(own, 'invoices.where = "total > 0"'))
    assert "it does not read the tenant's claim" in mistakes(reportq)
    reportq.write("access.toml", ACCESS.replace(own, 'invoices.where = "tenant_id is null"'))
    assert rows(reportq.run("r")) == [["0"]]


@pytest.mark.parametrize("test", ["number = any($regions)", "tenant_id is not null"])
def test_a_definitions_own_rule_must_tell_the_tenant(reportq: Reportq, test: str) -> None:
    reportq.write("sales.csv", "tenant_id,number\nglobex,north\n")
    rule = f'access.tables.sales.where = "{test}"'
    reportq.define("r", f'sql = "from sales"\ntables.sales.path = "sales.csv"\n{rule}')

    assert "it does not read the tenant's claim" in mistakes(reportq)


def test_an_unfiltered_section_cannot_read_a_table_of_tenants(reportq: Reportq) -> None:
    reportq.write("notes.csv", "tenant_id,note\nglobex,secret\n")
    section = 'sections.all = { sql = "from notes", unfiltered = true }'
    reportq.define("r", f'{section}\ntables.notes.path = "notes.csv"')

    assert "is read `unfiltered`, but `notes` cannot be shared" in mistakes(reportq)


def test_a_star_shows_no_key_that_only_other_tenants_have(reportq: Reportq) -> None:
    objects = [
        '{"tenant_id": "acme", "always": null, "own": 1}',
        '{"tenant_id": "globex", "always": 2, "layoffs": 40, "declared": 3}',
    ]
    reportq.write("invoices.jsonl", "\n".join(objects))
    table = 'tables.invoices = { path = "invoices.jsonl", columns.declared = "integer" }'
    reportq.define("r", f'sql = "select * from invoices"\n{table}')

    lines = reportq.run("r", *AS_CALLER).read_text("utf-8-sig").splitlines()

    assert lines == ["tenant_id,always,own,declared", "acme,,1,"]
    reportq.define("r", f'sql = "select * from invoices"\ngroup_by = "layoffs"\n{table}')
    assert "layoffs" in reportq.run("r", *AS_CALLER).read_text(), "the definition names it"


def test_a_file_may_refer_to_a_databases_table(reportq: Reportq, billing_postgres: Source) -> None:
    billing_postgres.prepare(reportq)
    top = 'sql = "select count(*) from invoice_lines"\n'
    top += 'tables.invoice_lines.path = "billing/invoice_lines.csv"'
    reportq.write("access.toml", ACCESS.replace('"invoices.id"', '"billing.invoices.id"'))
    definition = billing_postgres.definition("select id from billing.invoices", top)
    reportq.write("reports/r.toml", definition.replace("tables.t]", "tables.invoices]"))

    assert rows(reportq.run("r", *AS_CALLER)) == [["10"]]


def test_a_filter_in_the_sql_is_the_rule_of_a_query_that_shows_its_column(
    reportq: Reportq, billing_postgres: Source
) -> None:
    (reportq.catalog / "access.toml").unlink()
    billing_postgres.prepare(reportq)
    top = f'sql = "select n from t where owner = $tenant limit 1"\n{PARAMETER}'
    query = "select {} as owner, count(*) over () as n from invoices"
    reportq.write("reports/r.toml", billing_postgres.definition(query.format("tenant_id"), top))
    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]

    reportq.write("reports/r.toml", billing_postgres.definition(query.format("'acme'"), top))
    assert "`invoices` has no access rule" in reportq.refusal("r", *AS_CALLER)


def test_another_tenants_row_cannot_fail_a_report(reportq: Reportq) -> None:
    query = "select count(*) from invoices where 1 / (id - 3) < 5 and chr(id - 2 + 65) > ''"
    reportq.write("reports/r.toml", FILES.definition(query))

    assert rows(reportq.run("r", *AS_CALLER)) == [["7"]]


def test_a_claim_of_text_matches_no_other_spelling_of_a_number(reportq: Reportq) -> None:
    reportq.write("numbers.csv", "tenant_id,total\n7,1\n8,2\n")
    reportq.define("r", 'sql = "select total from invoices"\ntables.invoices.path = "numbers.csv"')

    for tenant, expected in {"7": [["1"]], "007": [], "7.0": [], "acme": []}.items():
        assert rows(reportq.run("r", f"--claim=tenant_id={tenant}")) == expected


def test_a_query_may_read_a_claim_under_its_name(reportq: Reportq, source: Source) -> None:
    reportq.write("access.toml", ACCESS.replace('"text" }', '"text", claim = "custom:org" }'))
    query = "select $tenant_id as tenant, count(*) as n from invoices"
    reportq.write("reports/r.toml", source.definition(query))

    assert rows(reportq.run("r", "--claim=custom:org=acme")) == [["acme", "7"]]
    assert "the claim `custom:org`" in reportq.refusal("r", *AS_CALLER)


def test_inline_rows_need_no_rule_and_a_remote_service_needs_a_claim(reportq: Reportq) -> None:
    reportq.define("r", "tables.invoices.inline = true")
    data = reportq.write("rows.json", '{"invoices": [{"tenant_id": "globex"}]}')
    assert rows(reportq.run("r", "--data", str(data))) == [["globex"]]

    for other_claim in ("", 'params.email = { type = "text", claim = "email" }'):
        reportq.define("r", f'remote.url = "http://127.0.0.1:9/none"\n{other_claim}')
        assert "no access rule can filter a `[remote]`" in mistakes(reportq)


def test_check_finds_a_missing_rule_without_the_database(reportq: Reportq) -> None:
    database = Source("postgres")
    reportq.write("reports/r.toml", database.definition("select * from invoices_2026, products"))
    reportq("check", "--catalog", reportq.catalog, "--offline")

    reportq.write("reports/r.toml", database.definition("select * from invoices, refunds r"))
    assert "`refunds` (as `r`) has no access rule" in mistakes(reportq, "--offline")


def test_dynamodb_items_are_filtered_by_a_rule_or_by_their_key(
    reportq: Reportq, ministack: Emulator
) -> None:
    client = ministack.client("dynamodb")
    client.create_table(
        TableName="access-carts",
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[
            {"AttributeName": "tenant_id", "KeyType": "HASH"},
            {"AttributeName": "item", "KeyType": "RANGE"},
        ],
        AttributeDefinitions=[
            {"AttributeName": name, "AttributeType": "S"} for name in ("tenant_id", "item")
        ],
    )
    for tenant, item in [("acme", "anvil"), ("globex", "globe")]:
        client.put_item(
            TableName="access-carts", Item={"tenant_id": {"S": tenant}, "item": {"S": item}}
        )
    reportq.env |= ministack.env

    def define(name: str, keys: str = "", columns: str = "item") -> None:
        table = f'tables.{name}.dynamodb = {{ table = "access-carts"{keys} }}'
        reportq.define("r", f'sql = "select {columns} from {name}"\n{table}')

    define("invoices")
    assert rows(reportq.run("r", *AS_CALLER)) == [["anvil"]]
    define("invoices", ", key_condition = \"tenant_id = 'globex'\"")
    assert rows(reportq.run("r", *AS_CALLER)) == []
    define("carts", ', key_condition = "tenant_id = $tenant_id"')
    assert rows(reportq.run("r", *AS_CALLER)) == [["anvil"]]
    define("carts", ", key_condition = \"tenant_id = 'globex' and item > $tenant_id\"")
    assert "`carts` has no access rule" in reportq.refusal("r", *AS_CALLER)
    named_alike = {"tenant_id": {"S": "globex"}, "item": {"S": "acme"}}
    client.put_item(TableName="access-carts", Item=named_alike)
    define("carts", ", key_condition = \"tenant_id = 'globex' and item = $tenant_id\"")
    assert "`tenant_id` seems to tell its tenant" in reportq.refusal("r", *AS_CALLER)

    own_key = {"tenant_id": {"S": "globex"}, "item": {"S": "globe"}, "merger": {"S": "yes"}}
    client.put_item(TableName="access-carts", Item=own_key)
    define("invoices", ", key_condition = \"tenant_id = 'globex'\"", "*")
    assert reportq.run("r", *AS_CALLER).read_text("utf-8-sig").split() == ["tenant_id"]


def test_two_tables_cannot_differ_only_in_letter_case(reportq: Reportq) -> None:
    reportq.write("a.csv", "n\n1\n")
    reportq.define(
        "r", 'sql = "from sales"\ntables = { sales.path = "a.csv", Sales.path = "a.csv" }'
    )

    assert "cannot tell `Sales` from `sales`" in mistakes(reportq)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("d/**/*.csv", "may read the same rows"),
        ("d/{2026.01,old/q1}/a.csv", "cannot hold a `/`"),
        ("d/{2026.01,old\\\\q1}/a.csv", "cannot hold a `/`"),
    ],
)
def test_no_spelling_of_a_path_hides_its_files(reportq: Reportq, path: str, cause: str) -> None:
    reportq.write("access.toml", CLAIMS + 'a.where = "t = $tenant_id"\nb.shared = true')
    reportq.write("d/2026.01/a.csv", "t\nacme\n")
    reportq.define("own", f'sql = "from a"\ntables.a.path = "{path}"')
    reportq.define("r", 'sql = "from b"\ntables.b.path = "d/2026.01"')

    assert cause in mistakes(reportq)


def test_a_glob_cannot_enter_a_folder_that_is_named_like_a_file(reportq: Reportq) -> None:
    reportq.define("good", 'sql = "from invoices"\ntables.invoices.path = "d/invoices.csv"')
    keys = 'sql = "from products"\ntables.products.path'

    reportq.define("r", f'{keys} = "d/**/part-*.csv"')
    assert "may read the same rows" in reportq.refusal("r", *AS_CALLER)

    reportq.write("d/products/part-0.jsonl", '{"id": 1}')
    reportq.define("r", f'{keys} = "d/**/part-*.jsonl"')
    assert rows(reportq.run("r", *AS_CALLER)) == [["1"]]


def test_an_unfiltered_section_cannot_lift_a_rule_under_another_name(reportq: Reportq) -> None:
    reportq.write("reports/good.toml", FILES.definition(COUNT))
    definition = """
    sections.all = { sql = "from items", unfiltered = true }
    tables = { items.path = "billing/invoice_lines.csv", invoices.path = "billing/invoices.csv" }
    access.tables.items = { column = "invoice_id", in = "invoices.id" }
    """
    reportq.define("r", definition)

    assert "may read the same rows as `invoice_lines`" in reportq.refusal("r", *AS_CALLER)


def test_a_definition_cannot_share_a_file_that_another_filters(reportq: Reportq) -> None:
    reportq.write("access.toml", 'claims.tenant_id.type = "text"')
    path = 'path = "billing/invoices.csv"'
    reportq.define("good", f'sql = "from bills where tenant_id = $tenant_id"\ntables.bills.{path}')
    reportq.define("r", f'sql = "from t"\ntables.t.{path}\naccess.tables.t.shared = true')

    assert "may read the same rows as `bills`" in reportq.refusal("r", *AS_CALLER)


def test_a_rules_file_in_another_letter_case_opens_no_report(reportq: Reportq) -> None:
    reportq.define("r", f'sql = "{COUNT}"\ntables.invoices.path = "billing/invoices.csv"')
    (reportq.catalog / "access.toml").rename(reportq.catalog / "Access.toml")

    assert "rename it to access.toml" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize("comment", ["-- and tenant_id = $tenant_id", "/* by $tenant_id */"])
def test_a_claim_in_a_comment_does_not_make_a_rule(reportq: Reportq, comment: str) -> None:
    rule = f'tables.invoices.where = "id > 0 {comment}"'
    reportq.write("access.toml", f'claims.tenant_id.type = "text"\n{rule}')
    reportq.define("r", f'sql = "{COUNT}"\ntables.invoices.path = "billing/invoices.csv"')

    assert "it has a SQL comment" in reportq.refusal("r", *AS_CALLER)


@pytest.mark.parametrize(
    "second",
    [
        'sql = "from products"\ntables.products.path = "o.csv"',
        'sql = "from b"\ntables.b.path = "o.csv"\naccess.tables.b.where = "id is not null"',
        'sql = "select * from b where id = $tenant_id"\ntables.b.path = "o.csv"',
    ],
)
def test_a_file_that_a_query_filters_has_one_name(reportq: Reportq, second: str) -> None:
    reportq.write("access.toml", f"{CLAIMS}products.shared = true")
    reportq.write("o.csv", "id,org\nacme,globex\n")
    first = """
    tables.o.path = "o.csv"
    sections.own.sql = "select * from o where org = $tenant_id"
    sections.note = { sql = "select 1 as n", unfiltered = true }
    """
    reportq.define("first", first)
    reportq.define("r", second)

    assert "may read the same rows as `o`" in reportq.refusal("r", "--claim=tenant_id=acme")


@pytest.mark.parametrize("path", ["contacts.csv", "*.csv"])
def test_a_shared_name_cannot_be_the_file_of_a_mailing_list(reportq: Reportq, path: str) -> None:
    reportq.write("contacts.csv", "id,email\nglobex,jo@globex.example\n")
    reportq.define("list", 'all_rows = true\nsql = "from c"\ntables.c.path = "contacts.csv"')
    reportq.define("r", f'sql = "from products"\ntables.products.path = "{path}"')

    assert "which has `all_rows`" in reportq.refusal("r")


@pytest.mark.parametrize("path", ["./templates/old.csv", "*/old.csv", "../catalog/templates"])
def test_a_table_cannot_lie_where_templates_read(reportq: Reportq, path: str) -> None:
    reportq.write("templates/old.csv", "tenant_id\nacme\n")
    reportq.define("r", f'sql = "{COUNT}"\ntables.invoices.path = "{path}"')

    assert "a template can read it whole" in reportq.refusal("r", *AS_CALLER)
