"""What a recipient finds in the inbox."""

import random
from datetime import datetime, timedelta
from email.headerregistry import Address

import requests

from api.support import listed, problem
from harness import Reportq, Serve, Server, Service
from harness.mail import Inbox
from schedules.support import Callers, define_bytes, delivered, mail, statuses

MOST_ATTACHED = 7_000_000


def test_each_recipient_gets_a_message_of_its_own(server: Server, inbox: Inbox) -> None:
    to = ["al@example.com", "bo@example.com"]
    hashcode = server.request("note", deliver=[mail(*to, "AL@example.com")])
    deliveries = delivered(server, hashcode)
    assert [(each["destination"], each["to"], each["status"]) for each in deliveries] == [
        ("mail", address, "sent") for address in to
    ]
    mails = sorted(inbox.taken, key=lambda each: each.recipients)
    for address, delivery, taken in zip(to, deliveries, mails, strict=True):
        assert (taken.sender, taken.recipients) == ("reports@example.com", [address])
        assert (taken.message["To"], taken.message["Subject"]) == (address, "A note")
        assert taken.message["X-Reportq-Delivery"] == delivery["id"]
        assert taken.files == {"note.csv": server.download(hashcode)}
        assert "List-Unsubscribe" not in taken.message, "only a schedule's mail has it"
    assert mails[0].message["Message-ID"] != mails[1].message["Message-ID"]


def test_names_subjects_and_file_names_arrive_as_they_were_written(
    server: Server, inbox: Inbox
) -> None:
    cases = [
        ("Müller, Jörg", "Grüße aus Köln", "Übersicht März"),
        ("山田 太郎", "売上報告書、" * 30, "月次の売上報告書" * 6),
        ("ليلى", "📈 تقرير " * 20 + "📉", "تقرير 📈"),
        ('Jo "JJ" O\'Neil (Sales); \\', "a  b_c? " + "x" * 150, "a; b=c %41 'd'"),
        ("Al", "=?utf-8?q?not_encoded?= stays", "=_utf-8_q_x_="),
        ("Zoë", "é =?utf-8?b?QQ==?=", "plain " * 15 + "name"),
    ]
    text = "Liebe Grüße,\n.\n.dot\nFrom here =41 \n" + "長" * 1200
    for n, (name, subject, filename) in enumerate(cases):
        item = mail(f"{name} <n{n}@bücher.example>", subject=subject, message=text)
        hashcode = server.request("note", filename=filename, deliver=[item])
        assert statuses(delivered(server, hashcode)) == ["sent"]
        taken = inbox.taken[n]
        assert taken.message["From"].addresses[0].display_name == "Büro für Berichte"
        assert taken.message["To"].addresses == (Address(name, f"n{n}", "xn--bcher-kva.example"),)
        assert taken.message["Subject"] == subject
        assert taken.text == f"{text}\n"
        assert list(taken.files) == [f"{filename}.csv"]


def test_a_parameter_adds_no_header_and_no_recipient(server: Server, inbox: Inbox) -> None:
    item = mail("al@example.com", subject="About {text}", message="About {text}")
    value = "x\r\nBcc: bo@example.com\n\n=?utf-8?q?y?={date}"
    delivered(server, server.request("note", params={"text": value}, deliver=[item]))
    [taken] = inbox.taken
    assert taken.recipients == ["al@example.com"] and "Bcc" not in taken.message
    on_one_line = "About x  Bcc: bo@example.com  =?utf-8?q?y?={date}"
    assert (taken.message["Subject"], taken.text) == (on_one_line, f"{on_one_line}\n")


def test_a_wrong_deliver_is_refused_at_its_field(server: Server, inbox: Inbox) -> None:
    for item, field in [
        (mail("al@example.com", subject="a\r\nBcc: bo@example.com"), "deliver[0].subject"),
        (mail("al@example.com", subject="{txet}"), "deliver[0].subject"),
        (mail("al@example.com", message="x" * 4001), "deliver[0].message"),
        (mail("al@example.com\r\nBcc: bo@example.com"), "deliver[0].to"),
        (mail("al@example.com, bo@example.com"), "deliver[0].to"),
        (mail(), "deliver[0].to"),
        (mail(*(f"n{n}@example.com" for n in range(41))), "deliver"),
        ({"destination": "drop", "to": ["al@example.com"]}, "deliver[0].to"),
        ({"destination": "mial"}, "deliver[0].destination"),
    ]:
        answer = server.call("POST", "/reports", json={"report": "note", "deliver": [item]})
        problem(answer, 400, "invalid_request", field)
    assert server.json("GET", "/reports")["items"] == inbox.taken == []


def test_a_file_of_7_mb_is_attached_byte_for_byte(
    reportq: Reportq, serve: Serve, service: Service, inbox: Inbox
) -> None:
    content = (b"a\nb\r\n.\r\n\0" + random.Random(1).randbytes(MOST_ATTACHED))[:MOST_ATTACHED]
    define_bytes(reportq, service, content)
    serve().request("bytes", deliver=[mail("al@example.com")])
    [taken] = inbox.wait_for()
    assert taken.files == {"bytes.csv": content}
    assert len(taken.raw) < 10_000_000, "most servers take no more"


def test_a_larger_file_is_a_link_that_needs_no_credentials(
    reportq: Reportq, serve: Serve, service: Service, inbox: Inbox
) -> None:
    content = random.Random(1).randbytes(MOST_ATTACHED + 1)
    define_bytes(reportq, service, content)
    callers = Callers(reportq, serve)
    hashcode = callers.acme.request("bytes", deliver=[mail("al@example.com")])
    assert statuses(delivered(callers.acme, hashcode)) == ["sent"]
    [taken] = inbox.taken
    assert not taken.files and "too large" in taken.text
    link = taken.link("/mail/files/")
    assert requests.get(link, allow_redirects=False, timeout=60).is_redirect
    assert requests.get(link, timeout=60).content == content
    assert requests.get(link[:-1], timeout=60).status_code == 404

    report = callers.acme.get(hashcode)
    made, expires = (datetime.fromisoformat(report[key]) for key in ("finished_at", "expires_at"))
    assert expires - made >= timedelta(days=7)
    events = listed(callers.operator, "/ops/events", state="history")
    assert link.rpartition("/")[2] not in f"{report}{events}{callers.server.log.read_text()}"
