"""The worker reads the secrets, buckets and tables that the stack lists, and no others."""

import json
import time

from harness import Postgres, Reportq, eventually
from harness.pgbouncer import running_pgbouncer
from harness.stack import Grants, Stack, unique
from sources.policies import assert_tenants_are_kept_apart, create_shop, joined_report


def test_postgres_dynamodb_and_csv_are_joined(
    stack: Stack, grants: Grants, reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql("""
        create table stack_orders (customer text, amount numeric(12, 2));
        insert into stack_orders values ('c1', 10.10), ('c1', 0.20), ('c2', 7.00), ('c2', -1.00);
    """)
    client = stack.emulator.client
    client("secretsmanager").put_secret_value(
        SecretId=grants.source_secret, SecretString=postgres.url
    )
    for customer, items in (("c1", "3"), ("c2", "5")):
        cart = {"customer": {"S": customer}, "items": {"N": items}}
        client("dynamodb").put_item(TableName=grants.table, Item=cart)
    reportq.write("data/customers.csv", "id,name\nc1,Anvil Works\nc2,Bolt Depot\n")
    reportq.define(
        "joined",
        f'''
        sql = """
        select c.name, k.items, sum(o.amount) as spent
        from orders o join carts k using (customer) join customers c on c.id = o.customer
        group by 1, 2 order by 1
        """
        params.least.type = "decimal"
        tables.customers.path = "data/customers.csv"
        tables.carts.dynamodb.table = "{grants.table}"

        [tables.orders]
        postgres.secret = "{grants.source_secret}"
        query = "select * from stack_orders where amount >= $least"
        ''',
    )
    stack.publish(reportq)

    file = stack.api().download(stack.api().request("joined", params={"least": 0}))

    rows = file.decode("utf-8-sig").splitlines()
    assert rows == ["name,items,spent", "Anvil Works,3,10.30", "Bolt Depot,5,7.00"]


def test_a_listed_bucket_is_read(stack: Stack, grants: Grants, reportq: Reportq) -> None:
    for day in (1, 2):
        body = f"day,amount\n{day},{day}.50\n"
        stack.emulator.client("s3").put_object(Bucket=grants.bucket, Key=f"d/{day}.csv", Body=body)
    sql = "select sum(amount) as total from days"
    reportq.define("lake", f'sql = "{sql}"\ntables.days.path = "s3://{grants.bucket}/d/"')
    stack.publish(reportq)

    file = stack.api().download(stack.api().request("lake"))

    assert file.decode("utf-8-sig").splitlines() == ["total", "4.00"]


def test_an_unlisted_bucket_is_refused_by_name(stack: Stack, reportq: Reportq) -> None:
    bucket, s3 = unique("private"), stack.emulator.client("s3")
    s3.create_bucket(Bucket=bucket)
    s3.put_object(Bucket=bucket, Key="pay.csv", Body="amount\n1\n")
    reportq.define("pay", f'sql = "select * from pay"\ntables.pay.path = "s3://{bucket}/pay.csv"')
    stack.publish(reportq)

    report = stack.api().wait(stack.api().request("pay"))

    assert report["status"] == "failed"
    assert bucket in report["error"]["detail"]


def test_tenants_are_kept_apart_by_a_policy_through_pgbouncer(
    stack: Stack, grants: Grants, reportq: Reportq, postgres: Postgres
) -> None:
    create_shop(postgres)
    reportq.define("guarded", joined_report(grants.source_secret))
    stack.publish(reportq)
    with running_pgbouncer(postgres, pool_size=2) as pooled:
        stack.emulator.client("secretsmanager").put_secret_value(
            SecretId=grants.source_secret, SecretString=pooled.url
        )
        assert_tenants_are_kept_apart(stack.api(stack.trusted), "guarded", 50)


def test_a_rotated_password_is_read_afresh(
    stack: Stack, grants: Grants, reportq: Reportq, postgres: Postgres
) -> None:
    def store(password: str) -> None:
        secret = json.dumps({"username": "rotating", "password": password})
        stack.emulator.client("secretsmanager").put_secret_value(
            SecretId=grants.source_secret, SecretString=secret
        )

    def refusals() -> int:
        return (postgres.data / "server.log").read_text().count('failed for user "rotating"')

    place = f'host = "127.0.0.1", port = {postgres.port}, database = "postgres"'
    keys = f'secret = "{grants.source_secret}", {place}'
    reportq.define("rotated", f'tables.t = {{ postgres = {{ {keys} }}, query = "select 1" }}')
    stack.publish(reportq)
    api = stack.api()
    postgres.psql("create role rotating login")
    for password in ("first", "second"):
        postgres.psql(f"alter role rotating password '{password}'")
        store(password)
        api.download(api.request("rotated"))

    # A rotation changes the database's password first, and the secret a moment later.
    postgres.psql("alter role rotating password 'third'")
    hashcode = api.request("rotated")
    eventually(refusals, "the old password to be refused")
    time.sleep(0.5)
    store("third")

    report = api.wait(hashcode)
    assert (report["status"], report["attempts"], refusals()) == ("succeeded", 1, 1)


def test_only_a_listed_workgroup_is_used(stack: Stack, grants: Grants, reportq: Reportq) -> None:
    unlisted, athena = unique("other"), stack.emulator.athena
    athena("CreateWorkGroup", Name=unlisted)
    for name, workgroup in (("listed", grants.workgroup), ("unlisted", unlisted)):
        place = f'database = "lake", workgroup = "{workgroup}"'
        reportq.define(name, f'tables.t = {{ athena = {{ {place} }}, query = "select 1" }}')
    stack.publish(reportq)
    api = stack.api()

    # Only the start tells anything: MiniStack refuses the later calls, whatever the policy.
    api.wait(api.request("listed"))
    refused = api.wait(api.request("unlisted"))

    assert athena("ListQueryExecutions", WorkGroup=grants.workgroup)["QueryExecutionIds"]
    assert "`AthenaWorkgroups`" in refused["error"]["detail"]


def test_the_worker_gets_the_listed_databases_and_the_results_folder(
    stack: Stack, grants: Grants
) -> None:
    iam, arn = stack.emulator.client("iam"), stack.ids["QueryAthenaPolicy"]
    policy = iam.get_policy_version(PolicyArn=arn, VersionId="v1")["PolicyVersion"]["Document"]
    resources = {str(grant["Action"][0]): grant["Resource"] for grant in policy["Statement"]}

    assert [each.rsplit(":", 1)[1] for each in resources["glue:GetDatabase"]] == [
        "catalog",
        "database/lake",
        "table/lake/*",
    ]
    assert resources["s3:GetObject"] == f"arn:aws:s3:::{grants.bucket}/athena/*"
    assert resources["s3:GetBucketLocation"] == f"arn:aws:s3:::{grants.bucket}"
