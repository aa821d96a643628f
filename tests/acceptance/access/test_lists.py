"""The list of a `for_each` keeps tenants apart, and gives each one its own recipient."""

import pytest

from harness import Reportq
from sources.tables import rows

TEXT_CLAIM = 'claims.tenant_id.type = "text"\n[tables]\n'
OWN = 'where = "tenant_id = $tenant_id"'
ACME = "--claim=tenant_id=acme"
BIG = 1234567890123456789
REFUSED = "would then send one tenant's report to another"


@pytest.mark.parametrize("rule", ['tenants.where = "id = $tenant_id"', ""])
def test_a_list_of_tenants_cannot_merge_two(reportq: Reportq, rule: str) -> None:
    reportq.write("access.toml", TEXT_CLAIM + rule)
    reportq.write("tenants.csv", "id,email\n7,a@example.com\n007,b@example.com\n")
    table = 'tables.tenants = { path = "tenants.csv", columns.id = "integer" }'
    reportq.define("r", f'all_rows = true\nsql = "select id as tenant_id from tenants"\n{table}')

    assert "has tenants that cannot be told apart" in reportq.refusal("r")


@pytest.mark.parametrize(
    ("kind", "ids", "keys"),
    [
        ("text", ("7", "+7"), ""),
        ("text", ("1.1", "1.10"), ""),
        ("text", ("true", "TRUE"), ""),
        ("integer", (BIG, BIG + 1), ', columns.id = "float"'),
    ],
)
def test_a_list_cannot_merge_tenants_without_access_toml(
    reportq: Reportq, kind: str, ids: tuple[object, object], keys: str
) -> None:
    reportq.define(
        "each", f'sql = "select $org"\nparams.org = {{ type = "{kind}", claim = "org" }}'
    )
    reportq.define("other", 'sql = "select $org"\nparams.org = { type = "uuid", claim = "other" }')
    reportq.write("tenants.csv", "id,n\n" + "".join(f"{each},1\n" for each in ids))
    table = f'tables.tenants = {{ path = "tenants.csv"{keys} }}'
    reportq.define("r", f'sql = "select id::text as org from tenants"\n{table}')

    assert "has tenants that cannot be told apart" in reportq.refusal("r")


@pytest.mark.parametrize(
    "sql",
    [
        "select code as tenant_id from (select id as code from tenants) t",
        "with l(tenant_id) as (select id from tenants) from l",
        "with l as (select id, random() from tenants) select a.id as tenant_id from l a, l b",
        "select tenant_id from tenants t(tenant_id, n)",
        "select 'a' as tenant_id union select id::text from tenants",
        "select unnest(array(select id from tenants)) as tenant_id",
        "select (select max(id) from tenants) as tenant_id",
    ],
)
def test_a_lists_tenant_is_followed_to_its_file(reportq: Reportq, sql: str) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.define("r", f'all_rows = true\nsql = "{sql}"\ntables.tenants.path = "tenants.csv"')

    reportq.write("tenants.csv", "id,n\n7,1.5\n8,2.5\n")
    assert rows(reportq.run("r"))

    for ambiguous in ("id,n\n7,1\n+7,2", "id,n\ncaf\u00e9,1\ncafe\u0301,2", "ID,id\n7,8"):
        reportq.write("tenants.csv", ambiguous)
        assert "has tenants that cannot be told apart" in reportq.refusal("r")


@pytest.mark.parametrize(
    "sql",
    [
        "select distinct on (tenant_id) tenant_id from notes order by tenant_id, day desc",
        "select tenant_id from notes"
        " qualify row_number() over (partition by tenant_id order by day) = 1",
        "select case when active then tenant_id end as tenant_id from notes",
        "select max(tenant_id) filter (where active) as tenant_id from notes",
        "select first_value(tenant_id) over (order by day) as tenant_id from notes",
    ],
)
def test_a_column_that_only_chooses_a_tenant_need_not_be_exact(reportq: Reportq, sql: str) -> None:
    reportq.write("access.toml", f"{TEXT_CLAIM}notes.{OWN}")
    others = "".join(f"{name},2026-01-03,false\n" for name in ("บริษัท", "हिंदी"))
    reportq.write("notes.csv", f"tenant_id,day,active\nacme,2026-01-02,true\n{others}")
    reportq.define("r", f'sql = "{sql}"\ntables.notes.path = "notes.csv"')

    assert rows(reportq.run("r", ACME)) == [["acme"]]


def define_over_accounts(reportq: Reportq, sql: str, other: str, columns: str = "{}") -> None:
    """Only acme has a contact. Its account is 7, and that of globex is `other`."""
    reportq.write(
        "t.csv", f"id,account,email\nacme,7,a@example.com\nglobex,{other},g@example.com\n"
    )
    reportq.write("c.csv", "account,contact\n7,first\n")
    tables = [
        f"tables.{name} = {{ path = '{name}.csv', columns = {columns} }}" for name in ("t", "c")
    ]
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.define("each", 'sql = "select $slug"\nparams.slug.type = "text"')
    reportq.define("r", "\n".join(["all_rows = true", f"sql = '''{sql}'''", *tables]))


@pytest.mark.parametrize("other", ["007", "+7", "7.0"])
@pytest.mark.parametrize("recipient", ['"to"', "filename", "slug"])
def test_a_key_cannot_pair_a_tenant_with_the_wrong_recipient(
    reportq: Reportq, other: str, recipient: str
) -> None:
    sql = f"select id as tenant_id, contact as {recipient} from t join c using (account)"
    define_over_accounts(reportq, sql, other)
    assert REFUSED in reportq.refusal("r")

    define_over_accounts(reportq, sql, other, "{ account = 'text' }")
    assert rows(reportq.run("r")) == [["acme", "first"]]


@pytest.mark.parametrize(
    "rest",
    [
        "from t where account = 7",
        "from t where account in (7, 8)",
        "from t where account = (select max(account) from c)",
        "from t where account = any(array(select account from c))",
        "from t join (values (7)) v(k) on k = account",
        "from t join c on try_cast(t.account as bigint) = c.account",
        "from t join c on to_number(t.account, '999') = c.account",
        "from t join c on array[t.account]::int[] <@ array[c.account]",
        "from t join c on not (t.account <> c.account)",
        "from t join c on t.account between c.account and c.account",
        "from t, c where c.account = '007'",
        ", case when account = 7 then 'cfo@example.com' else email end as filename from t",
        ", max(email) over (partition by account::int) as filename from t",
    ],
)
def test_a_list_cannot_read_text_as_a_number(reportq: Reportq, rest: str) -> None:
    define_over_accounts(reportq, f"select id as tenant_id {rest}", "007")

    assert "the SQL reads text as" in reportq.refusal("r")


def test_a_list_of_a_resellers_tenants_is_checked_too(reportq: Reportq) -> None:
    claims = f'tenant = "tenant_id"\nclaims.reseller.type = "text"\n{TEXT_CLAIM}'
    reportq.write("access.toml", f'{claims}t.where = "reseller = $reseller"')
    reportq.write("t.csv", "id,reseller\n007,a\n7,a\n")
    reportq.define(
        "r", 'sql = "select id as tenant_id from t where id = 7"\ntables.t.path = "t.csv"'
    )

    assert "the SQL reads text as" in reportq.refusal("r", "--claim=reseller=a")


def test_a_report_that_no_single_report_could_take_is_no_list(reportq: Reportq) -> None:
    sql = "select id as tenant_id, id as slug, email from t where account = 7"
    define_over_accounts(reportq, sql, "007")
    reportq.define("other", 'sql = "select $email"\nparams.email.type = "text"')

    assert len(rows(reportq.run("r"))) == 2


def test_a_report_with_other_columns_is_no_list(reportq: Reportq) -> None:
    sql = "select id as tenant_id, email from t where account = 7"
    define_over_accounts(reportq, sql, "007")
    assert len(rows(reportq.run("r"))) == 2

    definition = reportq.catalog / "reports/r.toml"
    definition.write_text(definition.read_text() + "\ncolumns.email.hidden = true")
    assert REFUSED in reportq.refusal("r")


@pytest.mark.parametrize(
    ("paid", "owed", "columns"),
    [
        ("9.90", "10.00", "{}"),
        ("9.9", "10", "{}"),
        ("$9.90", "$10.00", "{}"),
        ("9.90", "10", "{ total = 'decimal' }"),
    ],
)
@pytest.mark.parametrize(
    "test",
    [
        "total > '9.95' and day < current_date",
        "(meta::jsonb -> 'level')::int = 2",
        "total > 9.95 and day + (length(meta) || ' days')::interval < now()",
        "total > 9.95 and day between '2020-01-01' and to_date(day::text, 'YYYY-MM-DD')",
        "total > 9.95 and day < now() - interval '1 day' and day::text like '2020%'",
        "(total, day) not in (select amount, day from payments)",
    ],
)
def test_a_list_may_compare_amounts_and_dates(
    reportq: Reportq, paid: str, owed: str, columns: str, test: str
) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write(
        "bills.csv",
        "tenant_id,total,day,meta\n"
        f'acme,{paid},2020-01-05,"{{""level"":1}}"\nglobex,{owed},2020-01-05,"{{""level"":2}}"\n',
    )
    reportq.write("payments.csv", f"amount,day\n{paid},2020-01-05\n")
    reportq.define(
        "r",
        f"""
        all_rows = true
        sql = "select tenant_id from bills where {test}"
        tables.bills = {{ path = "bills.csv", columns = {columns} }}
        tables.payments.path = "payments.csv"
        """,
    )

    assert rows(reportq.run("r")) == [["globex"]]


@pytest.mark.parametrize(
    ("own", "other"), [("caf\u00e9", "cafe\u0301"), ("true", "yes"), ("2026-01-02", "20260102")]
)
def test_a_tenant_is_not_matched_by_another_spelling(
    reportq: Reportq, own: str, other: str
) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write("t.csv", f"id,n\n{own},1\n{other},2\n")
    contact = other if own.startswith("caf") else own
    reportq.write("c.csv", f"org,email\n{contact},a@example.com\n")
    definition = """
    all_rows = true
    sql = 'select id as tenant_id, email as "to" from t join c on org = id'
    tables.t = { path = "t.csv", columns.id = "text" }
    tables.c.path = "c.csv"
    """

    reportq.define("r", definition)
    assert REFUSED in reportq.refusal("r")

    reportq.define("r", f'{definition}tables.c.columns.org = "text"')
    assert rows(reportq.run("r")) == [[contact, "a@example.com"]]


def test_a_resellers_list_is_checked_too(reportq: Reportq) -> None:
    rule = 'tables.t.where = "$tenant_id in (id, reseller)"'
    reportq.write("access.toml", f'claims.tenant_id.type = "text"\n{rule}')
    reportq.write("t.csv", "id,reseller\n7,acme\n007,acme\n")
    sql = "select a.id as tenant_id, b.id as filename from t a join t b on a.id::int = b.id::int"
    reportq.define("r", f'sql = "{sql}"\ntables.t.path = "t.csv"')

    assert "reads text as integer" in reportq.refusal("r", "--claim=tenant_id=acme")


@pytest.mark.parametrize("tenant", ["", 'tenant = "org"'])
def test_a_list_is_checked_for_any_claim(reportq: Reportq, tenant: str) -> None:
    claims = 'claims = { org.type = "text", member.type = "text" }'
    reportq.write("access.toml", f"{tenant}\n{claims}")
    reportq.write("t.csv", "id\n7\n007\n")
    table = 'tables.t = { path = "t.csv", columns.id = "integer" }'
    reportq.define("r", f'all_rows = true\nsql = "select id as member from t"\n{table}')

    assert "cannot be told apart" in reportq.refusal("r")
