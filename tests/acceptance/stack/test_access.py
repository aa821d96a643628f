"""Access rules are published with the catalog, and the stack's worker applies them."""

import csv
import shutil
from collections import Counter

import pytest

from access.billing import ACCESS, CLAIMS, Source
from harness import ROOT, Reportq
from harness.stack import Stack

SHOP = ROOT / "examples/shop"


def read(file: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(file.decode("utf-8-sig").splitlines()))


def test_the_samples_tenant_sales_has_just_the_tenants_orders(
    stack: Stack, reportq: Reportq
) -> None:
    shutil.copytree(SHOP, reportq.catalog, dirs_exist_ok=True)
    stack.publish(reportq)
    backend = stack.api(stack.trusted)
    customers = read((SHOP / "data/customers.csv").read_bytes())
    tenant_of = {customer["customer_id"]: customer["tenant"] for customer in customers}
    units = Counter[str]()
    for order in read((SHOP / "data/orders.csv").read_bytes()):
        if order["status"] != "refunded":
            units[tenant_of[order["customer_id"]]] += int(order["quantity"])

    for tenant in ("acme", "globex"):
        file = backend.download(backend.request("tenant-sales", claims={"tenant_id": tenant}))

        assert sum(int(row["units"]) for row in read(file)) == units[tenant]
        assert file == reportq.run("tenant-sales", f"--claim=tenant_id={tenant}").read_bytes()


@pytest.mark.parametrize(("report", "count"), [("lines", "10"), ("notes", "2")])
def test_access_toml_and_each_tenants_files_are_published(
    stack: Stack, reportq: Reportq, report: str, count: str
) -> None:
    files = Source("files")
    files.prepare(reportq)
    reportq.write("access.toml", ACCESS)
    reportq.write("reports/lines.toml", files.definition("select count(*) n from invoice_lines"))
    reportq.write("notes/acme/a.csv", "note\nfirst\nsecond\n")
    reportq.write("notes/acme2/a.csv", "note\nforeign\n")
    reportq.define("notes", 'sql = "select count(*) n from t"\ntables.t.path = "notes/{tenant_id}"')
    stack.publish(reportq)
    backend = stack.api(stack.trusted)

    assert read(backend.download(backend.request(report, claims=CLAIMS))) == [{"n": count}]
    assert stack.api().call("POST", "/reports", json={"report": report}).status_code == 403
