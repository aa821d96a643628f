"""The list of a `for_each` keeps tenants apart, and gives each one its own recipient."""

import pytest

from harness import Reportq
from sources.tables import rows

TEXT_CLAIM = 'claims.tenant_id.type = "text"\n[tables]\n'
OWN = 'where = "tenant_id = $tenant_id"'
ACME = "--claim=tenant_id=acme"
BIG = 1234567890123456789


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
        "from tenants t(tenant_id, n)",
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


@pytest.mark.parametrize(
    "on",
    [
        "tenant = id",
        "tenant = id or tenant is null",
        "tenant in (id, '0')",
        "case when tenant = id then true end",
    ],
)
@pytest.mark.parametrize(("own", "other"), [("7", "007"), ("1.1", "1.10")])
def test_a_lists_join_cannot_merge_two_tenants(
    reportq: Reportq, on: str, own: str, other: str
) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write("tenants.csv", f"id,n\n{own},1\n{other},2\n")
    reportq.write("contacts.csv", f"tenant,email\n{own},a@example.com\n")
    definition = f"""
    all_rows = true
    sql = "select id as tenant_id from tenants join contacts on {on}"
    tables.tenants = {{ path = "tenants.csv", columns.id = "text" }}
    tables.contacts.path = "contacts.csv"
    """

    reportq.define("r", definition)
    assert "has tenants that cannot be told apart" in reportq.refusal("r")

    reportq.define("r", f'{definition}tables.contacts.columns.tenant = "text"')
    assert rows(reportq.run("r")) == [[own]]


@pytest.mark.parametrize(
    "sql",
    [
        "select tenant as tenant_id from contacts union all select '007'",
        "select tenant as tenant_id from contacts join (values ('007')) v(k) on k = tenant",
        "select id as tenant_id from tenants join (values (7)) v(k) on k = id",
        "select id as tenant_id, count(*) filter (where tenant = id)"
        " from tenants, contacts group by 1",
        "select id as tenant_id from tenants join contacts on try_cast(id as bigint) = tenant",
        "select id as tenant_id from tenants join contacts on to_number(id, '999') = tenant",
        "select unnest(array[id]::int[]) as tenant_id from tenants",
        "select id as tenant_id, case when tenant = id then 'a' end from tenants, contacts",
        "select case id when 7 then 'acme' else 'globex' end as tenant_id from tenants",
        "select k as tenant_id from contacts, (values ('007'), (8)) v(k)",
        "select id as tenant_id from tenants where id = 7",
        "select id as tenant_id from tenants where id in (7, 8)",
        "select id as tenant_id from tenants where id = (select max(tenant) from contacts)",
        "select id as tenant_id from tenants"
        " where id::int = any(array(select tenant from contacts))",
        "select any_value(id) as tenant_id from tenants group by id::int",
        "select id as tenant_id, count(*) over (partition by id::int) from tenants",
    ],
)
@pytest.mark.parametrize("top", ["all_rows = true", ""])
def test_a_lists_sql_cannot_read_a_tenant_as_a_number(reportq: Reportq, sql: str, top: str) -> None:
    claims = f'tenant = "tenant_id"\nclaims.reseller.type = "text"\n{TEXT_CLAIM}'
    rule = 'where = "reseller = $reseller"'
    reportq.write("access.toml", f"{claims}tenants.{rule}\ncontacts.{rule}")
    reportq.write("tenants.csv", "id,reseller\n007,a\n7,a\n")
    reportq.write("contacts.csv", "tenant,reseller\n7,a\n")
    tables = [
        f'tables.{name}.path = "{name}.csv"' for name in ("tenants", "contacts") if name in sql
    ]
    reportq.define("r", "\n".join([top, f'sql = "{sql}"', *tables]))

    claim = [] if top else ["--claim=reseller=a"]
    assert "it reads text as a number" in reportq.refusal("r", *claim)


@pytest.mark.parametrize(
    "sql",
    [
        "select split_part(id, '-', 1) as tenant_id from tenants where month = '01'",
        "select id as tenant_id from tenants"
        " where (id, day) not in (select id, day from tenants where month = 2)",
    ],
)
def test_a_list_may_convert_what_is_no_tenant(reportq: Reportq, sql: str) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write("tenants.csv", "id,month,day\nacme,1,2026-01-05\nglobex,2,2026-02-05\n")
    reportq.define("r", f'all_rows = true\nsql = "{sql}"\ntables.tenants.path = "tenants.csv"')

    assert rows(reportq.run("r")) == [["acme"]]


@pytest.mark.parametrize(
    ("own", "other"), [("7", "007"), ("1.1", "1.10"), ("7", "+7"), ("2.5", "+2.5")]
)
@pytest.mark.parametrize("recipient", ["to", "filename"])
@pytest.mark.parametrize("kind", ["text", "integer"])
def test_another_key_cannot_pair_a_tenant_with_the_wrong_recipient(
    reportq: Reportq, own: str, other: str, recipient: str, kind: str
) -> None:
    reportq.write("access.toml", TEXT_CLAIM.replace("text", kind))
    reportq.write("tenants.csv", f"id,account\n1,{own}\n2,{other}\n")
    reportq.write("contacts.csv", f"account,contact\n{own},first\n")
    definition = f"""
    all_rows = true
    sql = '''select id as tenant_id, contact as "{recipient}"
    from tenants join contacts using (account)'''
    tables.tenants.path = "tenants.csv"
    tables.contacts.path = "contacts.csv"
    """

    reportq.define("r", definition)
    assert "could send one tenant's report to another" in reportq.refusal("r")

    declared = [f'tables.{name}.columns.account = "text"' for name in ("tenants", "contacts")]
    reportq.define("r", definition + "\n".join(declared))
    assert rows(reportq.run("r")) == [["1", "first"]]


@pytest.mark.parametrize("amounts", [("9.90", "10.00"), ("9.9", "10"), ("$9.90", "$10.00")])
def test_a_mailing_list_may_compare_amounts_and_dates(
    reportq: Reportq, amounts: tuple[str, str]
) -> None:
    paid, owed = amounts
    reportq.write("access.toml", TEXT_CLAIM)
    bills = f"acme,a@example.com,{paid},2026-01-05\nglobex,g@example.com,{owed},2026-01-05\n"
    reportq.write("bills.csv", f"tenant_id,email,total,day\n{bills}")
    reportq.write("payments.csv", f"amount,day\n{paid},2026-01-05\n")
    reportq.define(
        "r",
        """
        all_rows = true
        sql = '''select distinct tenant_id, email as "to" from bills b
        where not exists (select 1 from payments p where p.amount = b.total and p.day = b.day)'''
        tables = { bills.path = "bills.csv", payments.path = "payments.csv" }
        """,
    )

    assert rows(reportq.run("r")) == [["globex", "g@example.com"]]


@pytest.mark.parametrize(
    "rest",
    [
        'email as "to" from tenants join contacts on account = any(accounts)',
        'email as "to" from tenants join contacts on array[account::int] <@ accounts',
        'max(email) filter (where account = any(accounts)) as "to"'
        " from tenants, contacts group by 1",
        'case when account = any(accounts) then email end as "to" from tenants, contacts',
        '(array[email])[array_position(accounts, account)] as "to" from tenants, contacts',
    ],
)
def test_an_array_cannot_pair_a_tenant_with_the_wrong_recipient(
    reportq: Reportq, rest: str
) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write("tenants.csv", "id,account\nacme,7\nglobex,007\n")
    reportq.write("links.csv", "account,email\n7,a@example.com\n")
    contacts = "with contacts as (select email, array_agg(account) accounts from links group by 1)"
    tables = 'tables = { tenants.path = "tenants.csv", links.path = "links.csv" }'
    sql = f"{contacts} select id as tenant_id, {rest}"
    reportq.define("r", f"all_rows = true\nsql = '{sql}'\n{tables}")

    assert "could send one tenant's report to another" in reportq.refusal("r")


@pytest.mark.parametrize(
    "test",
    [
        "owed > 5",
        "owed::text::numeric between 6 and 20",
        "day < current_date and owed > 5",
        "coalesce(owed, 0) > 5",
        "case when owed > 5 then 1 else 0 end = 1",
    ],
)
def test_a_mailing_list_may_choose_its_rows_by_size(reportq: Reportq, test: str) -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    bills = "acme,a@example.com,9.90,2020-01-05\nglobex,g@example.com,1.5,2020-01-05\n"
    reportq.write("bills.csv", f"tenant_id,email,owed,day\n{bills}")
    sql = f'select tenant_id, email as "to" from bills where {test}'
    reportq.define("r", f"all_rows = true\nsql = '{sql}'\ntables.bills.path = 'bills.csv'")

    assert rows(reportq.run("r")) == [["acme", "a@example.com"]]


def define_over_amounts(reportq: Reportq, sql: str, columns: str = "{}") -> None:
    reportq.write("access.toml", TEXT_CLAIM)
    reportq.write(
        "bills.csv",
        "id,email,month,account,total,paid\n"
        "acme,a@example.com,02,7,19.90,0\nglobex,g@example.com,01,007,5,5.00\n",
    )
    table = f"tables.bills = {{ path = 'bills.csv', columns = {columns} }}"
    reportq.define("r", f"all_rows = true\nsql = 'select id as tenant_id, {sql}'\n{table}")


@pytest.mark.parametrize(
    "rest",
    [
        "where paid = 0",
        "where total <> paid",
        "where month = 2",
        "where coalesce(total > 6, false)",
        "group by id, email, total having sum(total) - sum(paid) <> 0",
    ],
)
def test_a_mailing_list_may_filter_by_amounts_and_months(reportq: Reportq, rest: str) -> None:
    define_over_amounts(reportq, f'email as "to" from bills {rest}')

    assert rows(reportq.run("r")) == [["acme", "a@example.com"]]


def test_columns_that_are_declared_as_amounts_are_no_keys(reportq: Reportq) -> None:
    sql = 'email as "to" from bills where total = paid'
    define_over_amounts(reportq, sql)
    assert '"decimal" if it is an amount' in reportq.refusal("r")

    define_over_amounts(reportq, sql, '{ total = "decimal", paid = "decimal" }')
    assert rows(reportq.run("r")) == [["globex", "g@example.com"]]


@pytest.mark.parametrize(
    "sql",
    [
        'email as "to", account::int as filename from bills',
        "current_date as filename from bills where account = 7",
        'max(email) over (partition by account::int) as "to" from bills',
    ],
)
def test_two_tenants_cannot_get_one_recipient_by_a_number(reportq: Reportq, sql: str) -> None:
    define_over_amounts(reportq, sql)

    assert "could send one tenant's report to another" in reportq.refusal("r")
