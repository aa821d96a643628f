"""Schedules and deliveries, with each function held to the rights that the template gives it."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from textwrap import dedent

import pytest
import requests

from harness import Api, Reply, Reportq, Service, eventually
from harness.mail import Inbox
from harness.server import Json
from harness.stack import Destinations, Grants, Stack

STATEMENT = """
sql = '''select customer, length($note) as n
  from (values ('anvil'), ('bolt')) as t(customer) where customer = $customer'''
params.customer = { type = "text", claim = "customer" }
params.note = { type = "text" }
"""
# Bolt's note is too large for a report's row, and the last customer has no address.
CUSTOMERS = """
sql = '''select * from (values
  ('anvil', 'short', 'anvil@example.com'),
  ('bolt', repeat('x', 5000), 'bolt@example.com'),
  ('clamp', 'short', null)) as t(customer, note, "to")'''
"""
STATEMENTS = """
report = "statement"
format = "csv"
filename = "statement-{customer}"
for_each = { report = "customers" }
deliver = [{ destination = "mail", subject = "For {customer}" }, { destination = "partner" }]
"""
EACH_MINUTE = """
report = "plain"
cron = "* * * * *"
format = "csv"
filename = "tick"
deliver = [
  { destination = "mail", to = ["tick@example.com"], subject = "Grüße" },
  { destination = "partner" },
]
"""


@pytest.fixture(scope="module")
def service() -> Iterator[Service]:
    with closing(Service()) as running:
        yield running


@pytest.fixture(scope="module", autouse=True)
def catalog(
    stack: Stack,
    grants: Grants,
    destinations: Destinations,
    service: Service,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Reportq]:
    """One catalog for all these tests, so that its first tick comes while the others run."""
    reportq = Reportq(tmp_path_factory.mktemp("schedules"))
    reportq.define("plain", 'sql = "select 1 as n"')
    reportq.define("large", "sql = \"select value, repeat('x', 1000) as x from range(17000)\"")
    reportq.define("remote", f'remote.url = "{service.on("/remote", Reply(503))}"')
    reportq.define("statement", STATEMENT)
    reportq.define("customers", CUSTOMERS)
    reportq.write("schedules/statements.toml", STATEMENTS)
    each_minute = reportq.write("schedules/each_minute.toml", EACH_MINUTE)
    places = f"""
        [mail]
        email = {{ from = "Reports <reports@{destinations.domain}>" }}
        allow = ["@example.com"]
        [smtp]
        email = {{ from = "reports@example.com" }}
        smtp.secret = "{destinations.smtp_secret}"
        [stranger]
        path = "s3://{destinations.partner_bucket}/in/"
        role.arn = "arn:aws:iam::000000000000:role/not-granted"
        [own]
        path = "s3://{destinations.own_bucket}/daily/"
        [elsewhere]
        path = "s3://{destinations.own_bucket}/not-granted/"
        [partner]
        path = "s3://{destinations.partner_bucket}/in/"
        role.arn = "{destinations.partner_role}"
        role.external_id = "{destinations.external_id}"
    """
    reportq.write("destinations.toml", dedent(places))
    hook = f'url = "{service.on("/hook", Reply(204))}"\nsecret = "{grants.webhook_secret}"'
    reportq.write("webhooks.toml", f'[[webhook]]\n{hook}\nevents = ["delivery.failed"]')
    stack.publish(reportq)
    stack.sweep()
    yield reportq
    each_minute.unlink()
    stack.publish(reportq)


def deliveries(api: Api, hashcode: str) -> list[Json]:
    """A report's deliveries, once none is pending."""
    assert api.wait(hashcode)["status"] == "succeeded"

    def settled() -> list[Json] | None:
        found = list(api.get(hashcode)["deliveries"])
        return None if "pending" in statuses(found) else found

    return eventually(settled, f"the deliveries of {hashcode}")


def statuses(items: list[Json]) -> list[str]:
    return [item["status"] for item in items]


def ended_run(stack: Stack, api: Api, schedule: str) -> Json:
    """The oldest run of a schedule, once it has ended."""

    def ended() -> Json | None:
        stack.sweep()
        runs = api.json("GET", f"/schedules/{schedule}/runs")["items"]
        return runs[-1] if runs and runs[-1]["status"] not in ("queued", "running") else None

    return eventually(ended, f"a run of {schedule} to end", timeout=120)


def stored(stack: Stack, bucket: str, key: str) -> bytes:
    return bytes(stack.emulator.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read())


def link(stack: Stack, message: Json, kind: str) -> str:
    """The path of a link in a message. Its host must be the one that the API would have on AWS."""
    origin = f"https://{stack.ids['Api']}.execute-api.us-east-1.amazonaws.com"
    pattern = re.escape(origin) + rf"(/mail/{kind}/\w+)"
    [path] = re.findall(pattern, message["BodyText"])
    return str(path)


def await_metric(stack: Stack, name: str) -> None:
    def is_recorded() -> bool:
        return any(line.get(name) and line["Stack"] == stack.name for line in stack.logs())

    eventually(is_recorded, f"the metric {name}")


def test_a_caller_keeps_a_schedule_and_an_operator_can_delete_it(stack: Stack) -> None:
    api, operator = stack.api(stack.new_caller("planner")), stack.api()
    fields = {"report": "plain", "cron": "0 8 * * MON"}
    first, second = (api.json("POST", "/schedules", json=fields) for _ in range(2))
    path = f"/schedules/{first['id']}"

    api.json("PUT", path, json=first | {"paused": True})

    assert api.json("GET", path)["paused"]
    listed = operator.json("GET", "/ops/schedules")["items"]
    assert {first["id"], second["id"]} <= {schedule["id"] for schedule in listed}
    assert api.call("DELETE", f"/ops/schedules/{second['id']}").status_code == 403
    assert operator.call("DELETE", f"/ops/schedules/{second['id']}").ok
    assert [each["id"] for each in api.json("GET", "/schedules")["items"]] == [first["id"]]
    assert api.call("DELETE", path).ok
    assert api.call("GET", path).status_code == 404


def test_each_customer_gets_its_own_statement_and_a_bad_row_fails_alone(
    stack: Stack, destinations: Destinations
) -> None:
    api = stack.api()
    api.json("POST", "/schedules/statements/run")

    run = ended_run(stack, api, "statements")

    assert (run["status"], run["counts"]["succeeded"]) == ("failed", 2), run
    assert [failure["row"] for failure in run["failures"]] == [3]
    made = {"schedule": "statements", "report": "statement", "status": "succeeded"}
    for report in api.json("GET", "/reports", params=made)["items"]:
        assert statuses(deliveries(api, report["hashcode"])) == ["sent", "sent"]
    for customer, length in (("anvil", 5), ("bolt", 5000)):
        [message] = stack.emulator.mail_to(f"{customer}@example.com")
        assert message["Subject"] == f"For {customer}"
        file = stored(stack, destinations.partner_bucket, f"in/statement-{customer}.csv")
        assert file.decode().split()[1:] == [f"{customer},{length}"]
    await_metric(stack, "FailedRuns")


def test_a_recipient_unsubscribes_without_credentials(stack: Stack) -> None:
    api, recipient = stack.api(stack.new_caller("newsletter")), Api(stack.url)
    deliver = [{"destination": "mail", "to": ["leaves@example.com", "stays@example.com"]}]
    schedule = api.json("POST", "/schedules", json={"report": "plain", "deliver": deliver})["id"]

    def run() -> list[str]:
        hashcode = api.json("POST", f"/schedules/{schedule}/run")["hashcode"]
        return statuses(deliveries(api, hashcode))

    assert run() == ["sent", "sent"]
    path = link(stack, stack.emulator.mail_to("leaves@example.com")[0], "unsubscribe")
    assert recipient.call("GET", path).status_code == 200
    assert run() == ["sent", "sent"]

    assert recipient.call("POST", path, data={"List-Unsubscribe": "One-Click"}).status_code == 200

    assert run() == ["skipped", "sent"]
    assert len(stack.emulator.mail_to("leaves@example.com")) == 2
    assert recipient.call("POST", "/mail/unsubscribe/" + "0" * 32).status_code == 404
    assert path.split("/")[-1] not in json.dumps(stack.logs())


def test_a_large_file_goes_to_buckets_in_parts_and_by_mail_as_a_link(
    stack: Stack, destinations: Destinations
) -> None:
    api = stack.api(stack.trusted)
    mail = {"destination": "mail", "to": ["large@example.com"]}
    deliver = [{"destination": "own"}, {"destination": "partner"}, mail]
    hashcode = api.request("large", format="csv", filename="large", deliver=deliver)

    assert statuses(deliveries(api, hashcode)) == ["sent"] * 3

    file = api.download(hashcode)
    assert len(file) > 16 << 20
    for bucket, folder in ((destinations.own_bucket, "daily"), (destinations.partner_bucket, "in")):
        key = f"{folder}/large.csv"
        assert stored(stack, bucket, key) == file
        # Only an upload in parts has their number in its ETag.
        assert "-" in stack.emulator.client("s3").head_object(Bucket=bucket, Key=key)["ETag"]
    [message] = stack.emulator.mail_to("large@example.com")
    redirect = Api(stack.url).call("GET", link(stack, message, "files"), allow_redirects=False)
    assert requests.get(redirect.headers["Location"], timeout=60).content == file


def test_a_file_that_is_there_is_accepted_only_if_it_is_the_same(
    stack: Stack, destinations: Destinations
) -> None:
    api, deliver = stack.api(stack.trusted), [{"destination": "own"}]

    def outcome(report: str, user: str) -> list[str]:
        hashcode = api.request(report, user=user, format="csv", filename="once", deliver=deliver)
        return statuses(deliveries(api, hashcode))

    assert outcome("plain", user="first") == ["sent"]
    assert outcome("plain", user="second") == ["sent"]
    assert outcome("customers", user="third") == ["failed"]
    assert stored(stack, destinations.own_bucket, "daily/once.csv").split()[1:] == [b"1"]


def test_a_delivery_outside_the_grant_fails_aloud_and_can_be_sent_again(
    stack: Stack, destinations: Destinations, catalog: Reportq, service: Service
) -> None:
    api, deliver = stack.api(stack.trusted), [{"destination": "elsewhere"}]
    hashcode = api.request("plain", format="csv", filename="late", deliver=deliver)

    [failed] = deliveries(api, hashcode)
    stack.meant_to_fail.add(failed["id"])

    assert failed["status"] == "failed" and "AccessDenied" in failed["error"]
    await_metric(stack, "FailedDeliveries")
    eventually(
        lambda: any(hashcode in json.dumps(call.json()) for call in service.received("/hook")),
        "the webhook",
    )

    places = (catalog.catalog / "destinations.toml").read_text()
    catalog.write("destinations.toml", places.replace("/not-granted/", "/daily/"))
    stack.publish(catalog)
    catalog("events", "--resend", failed["id"], *stack.flags, env=stack.operator.env)

    eventually(lambda: statuses(api.get(hashcode)["deliveries"]) == ["sent"], "the second try")
    assert stored(stack, destinations.own_bucket, "daily/late.csv") == api.download(hashcode)


def test_a_role_that_cannot_be_assumed_fails_its_delivery(stack: Stack) -> None:
    api = stack.api(stack.trusted)

    [failed] = deliveries(api, api.request("plain", deliver=[{"destination": "stranger"}]))
    stack.meant_to_fail.add(failed["id"])

    assert failed["status"] == "failed" and "sts:AssumeRole" in failed["error"]


def test_mail_goes_to_the_smtp_server_that_a_secret_names(
    stack: Stack, destinations: Destinations
) -> None:
    api, deliver = stack.api(stack.trusted), [{"destination": "smtp", "to": ["ana@example.com"]}]
    with closing(Inbox()) as inbox:
        secrets = stack.emulator.client("secretsmanager")
        secrets.put_secret_value(SecretId=destinations.smtp_secret, SecretString=inbox.url)

        hashcode = api.request("plain", format="csv", deliver=deliver)

        assert statuses(deliveries(api, hashcode)) == ["sent"]
        [mail] = inbox.taken
        assert list(mail.files.values()) == [api.download(hashcode)]


def test_a_redrive_mends_a_failed_run_and_delivers(
    stack: Stack, catalog: Reportq, service: Service
) -> None:
    api, deliver = stack.api(), [{"destination": "mail", "to": ["redriven@example.com"]}]
    fields = {"report": "remote", "format": "csv", "deliver": deliver}
    schedule = api.json("POST", "/schedules", json=fields)["id"]
    hashcode = api.json("POST", f"/schedules/{schedule}/run")["hashcode"]
    assert ended_run(stack, api, schedule)["status"] == "failed"
    stack.await_dead_letters(1)

    service.on("/remote", Reply(body=b"n\n1\n", headers={"Content-Type": "text/csv"}))
    catalog("redrive", hashcode, *stack.flags, env=stack.operator.env)

    assert statuses(deliveries(api, hashcode)) == ["sent"]
    assert ended_run(stack, api, schedule)["status"] == "succeeded"
    stack.await_dead_letters(0)


def test_a_tick_delivers_by_ses_and_into_a_bucket_through_a_role(
    stack: Stack, destinations: Destinations
) -> None:
    api = stack.api()

    run = ended_run(stack, api, "each_minute")

    assert (run["status"], run["by_hand"]) == ("succeeded", False)
    assert statuses(deliveries(api, run["hashcode"])) == ["sent", "sent"]
    message = stack.emulator.mail_to("tick@example.com")[0]
    assert (message["Type"], message["Subject"]) == ("v2.SendEmail", "Grüße")
    assert stored(stack, destinations.partner_bucket, "in/tick.csv").split()[1:] == [b"1"]
    await_metric(stack, "Delivered")
