"""A claim such as a region never stands in for the tenant's."""

import pytest

from harness import Reportq
from sources.tables import rows

ACME = "--claim=tenant_id=acme"
IN_EU = "--claim=region=eu"
TENANT_PARAMETER = 'params.tenant = { type = "text", claim = "tenant_id" }'
REGION_PARAMETER = 'params.region = { type = "text", claim = "region" }'
BY_REGION = 'tables.sales.path = "eu/sales.csv"\naccess.tables.sales.where = "region = $region"'
IN_REGION = 'tables.sales.path = "{region}/sales.csv"'
SALES = "id,tenant_id,region\n1,acme,eu\n2,globex,eu\n"
ONE_CLAIM = 'claims.tenant_id.type = "text"'
TWO_CLAIMS = f'{ONE_CLAIM}\nclaims.region.type = "text"'
UNRULED = 'tables.sales.path = "eu/sales.csv"'


@pytest.mark.parametrize(
    ("access", "keys", "cause"),
    [
        (f'tenant = "tenant_id"\n{ONE_CLAIM}', BY_REGION, "cannot be shared"),
        (ONE_CLAIM, BY_REGION, "cannot be shared"),
        (ONE_CLAIM, UNRULED, "no access rule"),
        (TWO_CLAIMS, BY_REGION, "which claim tells tenants apart"),
        (TWO_CLAIMS, UNRULED, "which claim tells tenants apart"),
        (TWO_CLAIMS, IN_REGION, "`tenant`"),
        ('claims.region.type = "text"', f"{IN_REGION}\n{TENANT_PARAMETER}", "no access rule"),
    ],
)
def test_a_region_is_not_taken_for_the_tenant(
    reportq: Reportq, access: str, keys: str, cause: str
) -> None:
    reportq.write("access.toml", access)
    reportq.write("eu/sales.csv", SALES)
    sql = 'sql = "select * from sales where region = $region"'
    reportq.define("r", f"{sql}\n{REGION_PARAMETER}\n{keys}")

    assert cause in reportq.refusal("r", ACME, IN_EU)


@pytest.mark.parametrize("access", [None, "tables.products.shared = true"])
def test_a_rule_by_region_does_not_replace_a_filter_by_tenant(
    reportq: Reportq, access: str | None
) -> None:
    if access:
        reportq.write("access.toml", access)
    reportq.write("eu/sales.csv", SALES)
    keys = f"{TENANT_PARAMETER}\n{REGION_PARAMETER}\n{BY_REGION}"
    reportq.define("r", f'sql = "select id from sales where tenant_id = $tenant"\n{keys}')
    assert rows(reportq.run("r", ACME, IN_EU)) == [["1"]]

    slip = "select (select count(*) from sales) from sales where tenant_id = $tenant"
    reportq.define("r", f'sql = "{slip}"\n{keys}')
    assert "its rule does not read that claim" in reportq.refusal("r", ACME, IN_EU)


def test_a_parent_in_shared_tables_does_not_keep_tenants_apart(reportq: Reportq) -> None:
    reportq.write("access.toml", 'claims.tenant_id.type = "text"')
    reportq.write("stores.csv", "id,region\n1,eu\n2,eu\n")
    reportq.write("sales.csv", SALES)
    definition = f"""
    sql = "select s.*, $tenant from sales s join stores t using (id) where t.region = $region"
    tables = {{ sales.path = "sales.csv", stores.path = "stores.csv" }}
    params.tenant = {{ type = "text", claim = "tenant_id", shared_tables = ["stores"] }}
    {REGION_PARAMETER}
    access.tables.sales = {{ column = "id", in = "stores.id" }}
    """
    reportq.define("r", definition)

    assert "would not keep tenants apart" in reportq.refusal("r", ACME, IN_EU)


@pytest.mark.parametrize("claim", ["tenant_id", "custom:tenant_id", "https://a.example/tenant_id"])
def test_a_column_named_like_the_identitys_claim_is_not_shared(
    reportq: Reportq, claim: str
) -> None:
    claims = f'claims.org = {{ type = "text", claim = "{claim}" }}'
    reportq.write("access.toml", f"{claims}\ntables.sales.shared = true")
    reportq.write("sales.csv", SALES)
    reportq.define("r", 'sql = "from sales"\ntables.sales.path = "sales.csv"')

    assert "cannot be shared" in reportq.refusal("r", f"--claim={claim}=acme")


@pytest.mark.parametrize("access", [None, 'claims = { region.type = "text", org.type = "text" }'])
def test_no_rule_is_offered_by_a_claim_that_may_not_be_the_tenants(
    reportq: Reportq, access: str | None
) -> None:
    if access:
        reportq.write("access.toml", access)
    reportq.write("sales.csv", SALES)
    keys = f'{REGION_PARAMETER}\n{TENANT_PARAMETER}\ntables.sales.path = "sales.csv"'
    reportq.define("r", f'sql = "select $region, $tenant from sales"\n{keys}')

    assert '"COLUMN = $TENANT_CLAIM"' in reportq.refusal("r", ACME, IN_EU)


def test_a_remote_report_needs_to_know_the_tenants_claim(reportq: Reportq) -> None:
    reportq.write("access.toml", 'claims = { org.type = "text", region.type = "text" }')
    region = 'params.region = { type = "text", claim = "region" }'
    reportq.define("r", f'{region}\nremote.url = "http://127.0.0.1:9/report"')

    assert "it must name the `tenant`" in reportq.refusal("r", "--claim=region=north")
