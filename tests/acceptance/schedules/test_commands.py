"""`run --deliver`, `schedules` and `list --schedule`."""

import json

from api.support import Json, token
from harness import Reportq
from harness.mail import OK, Inbox
from schedules.support import (
    Callers,
    define_schedule,
    deliver_flags,
    lines,
    mail,
    path,
    runs,
    save,
)

WEEKLY = """
report = "note"
cron = "0 8 * * MON"
starts_at = 2080-01-01T00:00:00Z
deliver = [{ destination = "mail", to = ["al@example.com"] }]
"""


def items(reportq: Reportq, *args: str) -> list[Json]:
    return list(json.loads(reportq(*args, "--json").stdout)["items"])


def test_run_ends_only_when_all_is_delivered(reportq: Reportq, inbox: Inbox) -> None:
    inbox.on_message("451 4.3.0 Try later", OK)
    made = reportq.run("note", *deliver_flags(mail("al@example.com"), path())).read_bytes()
    assert [each.files for each in inbox.taken] == [{"note.csv": made}]
    assert (reportq.folder / "drop/note.csv").read_bytes() == made


def test_run_fails_with_the_servers_words_if_a_delivery_does(
    reportq: Reportq, inbox: Inbox
) -> None:
    inbox.on_recipient("al@example.com", "550 5.1.1 No such mailbox here")
    flags = deliver_flags(mail("al@example.com", "bo@example.com"))
    done = reportq("run", "note", *flags, *reportq.local, check=False)
    assert done.returncode > 0
    assert "al@example.com" in done.stderr and "No such mailbox here" in done.stderr
    assert [each.recipients for each in inbox.taken] == [["bo@example.com"]]
    assert "JSON" in reportq.refusal("note", "--deliver", "al@example.com")


def test_a_catalogs_schedule_is_shown_and_run_with_no_server(
    reportq: Reportq, inbox: Inbox
) -> None:
    define_schedule(reportq, "weekly", WEEKLY)
    listing = reportq("schedules", "list", *reportq.local).stdout
    assert "weekly" in listing and "0 8 * * MON" in listing
    assert "2080-01-08" in reportq("schedules", "show", "weekly", *reportq.local).stdout

    reportq.run("note")
    reportq("schedules", "run", "weekly", *reportq.local)
    assert [lines(each.files["note.csv"]) for each in inbox.taken] == [["hello"]]
    [report] = items(reportq, "list", "--schedule", "weekly", *reportq.local)
    assert (report["schedule"], report["deliveries"][0]["status"]) == ("weekly", "sent")

    refused = reportq("schedules", "delete", "weekly", *reportq.local, check=False)
    assert refused.returncode > 0 and "schedules/weekly.toml" in refused.stderr
    inbox.on_recipient("al@example.com", "550 5.1.1 No such mailbox here")
    failed = reportq("schedules", "run", "weekly", *reportq.local, check=False)
    assert failed.returncode > 0 and "No such mailbox here" in failed.stderr


def test_schedules_run_waits_for_every_row_and_fails_if_one_does(
    reportq: Reportq, inbox: Inbox
) -> None:
    reportq.write("list.csv", "text,to\none,a@x.example\ntwo,b.x.example\nthree,c@x.example")
    reportq.define("list", 'sql = "select * from list"\ntables.list.path = "list.csv"')
    toml = 'report = "note"\nfor_each.report = "list"\ndeliver = [{ destination = "mail" }]'
    define_schedule(reportq, "each", toml)
    done = reportq("schedules", "run", "each", *reportq.local, check=False)
    assert done.returncode > 0 and "b.x.example" in done.stdout + done.stderr
    assert sorted(each.recipients for each in inbox.taken) == [["a@x.example"], ["c@x.example"]]


def test_the_commands_work_against_a_server(
    reportq: Reportq, callers: Callers, inbox: Inbox
) -> None:
    acme, operator = (
        ["--url", callers.server.url, "--token", token(name)] for name in ("acme", "on-call")
    )
    ours = save(callers.acme, "orders", deliver=[mail("jo@acme.example")])
    theirs = save(callers.globex, "orders")
    assert [each["id"] for each in items(reportq, "schedules", "list", *acme)] == [ours]
    everyones = reportq("schedules", "list", "--all", *operator).stdout
    assert ours in everyones and theirs in everyones
    assert reportq("schedules", "show", theirs, *acme, check=False).returncode > 0

    reportq("schedules", "run", ours, *acme)
    reportq("run", "orders", *deliver_flags(mail("jo@acme.example")), *acme)
    assert [lines(each.files["orders.csv"]) for each in inbox.taken] == [["anvil", "axe"]] * 2
    reportq("schedules", "run", ours, "--no-wait", *acme)
    inbox.wait_for(3)
    assert len(runs(callers.acme, ours)) == 2
    assert len(items(reportq, "list", "--schedule", ours, *acme)) == 2

    reportq("schedules", "delete", ours, *acme)
    assert items(reportq, "schedules", "list", *acme) == []
