"""TLS, signing in, and what becomes of each answer of a mail server."""

from contextlib import closing
from typing import Literal

import pytest

from api.support import Json, listed
from harness import Reportq, Serve, Server, Service, eventually, free_port
from harness.certificates import Issued, issue
from harness.mail import OK, Inbox
from schedules.support import Callers, delivered, listen, mail, statuses

Scheme = Literal["smtp", "smtps"]

LOGIN = ("reports@example.com", "p@ss:w/rd%41 é")
TO_AL = [mail("al@example.com")]


def send(reportq: Reportq, serve: Serve, url: str, trusted: Issued | None = None) -> Json:
    """Sends one mail by the server at `url`, and returns its delivery."""
    env = {"REPORTQ_SECRET_SMTP": url}
    if trusted:
        env["SSL_CERT_FILE"] = str(reportq.write("authority.pem", trusted.authority))
    server = serve(env=env)
    [delivery] = delivered(server, server.request("note", deliver=TO_AL))
    assert "w/rd" not in (shown := f"{delivery}{server.log.read_text()}") and "w%2Frd" not in shown
    return delivery


@pytest.mark.parametrize("scheme", ["smtps", "smtp"])
def test_mail_goes_over_tls_after_signing_in(
    reportq: Reportq, serve: Serve, scheme: Scheme
) -> None:
    certificate = issue("localhost")
    with closing(Inbox(scheme, certificate, LOGIN)) as inbox:
        url = inbox.url + ("?tls=required" if scheme == "smtp" else "")
        assert send(reportq, serve, url, certificate)["status"] == "sent"
        assert len(inbox.taken) == 1


@pytest.mark.parametrize("scheme", ["smtps", "smtp"])
@pytest.mark.parametrize("fault", ["authority", "name"])
def test_a_server_with_a_wrong_certificate_gets_neither_password_nor_mail(
    reportq: Reportq, serve: Serve, scheme: Scheme, fault: str
) -> None:
    certificate = issue("other.example" if fault == "name" else "localhost")
    trusted = certificate if fault == "name" else issue("localhost")
    with closing(Inbox(scheme, certificate, LOGIN)) as inbox:
        url = inbox.url + ("?tls=required" if scheme == "smtp" else "")
        delivery = send(reportq, serve, url, trusted)
        assert delivery["status"] == "failed" and "certificate" in delivery["error"]
        assert (inbox.sign_ins, inbox.taken) == (0, [])


def test_tls_that_is_required_is_never_done_without(reportq: Reportq, serve: Serve) -> None:
    with closing(Inbox(login=LOGIN)) as inbox:
        delivery = send(reportq, serve, f"{inbox.url}?tls=required")
        assert delivery["status"] == "failed" and "STARTTLS" in delivery["error"]
        assert (inbox.sign_ins, inbox.taken) == (0, [])


def test_a_wrong_password_fails_the_delivery(reportq: Reportq, serve: Serve) -> None:
    certificate = issue("localhost")
    with closing(Inbox("smtps", certificate, LOGIN)) as inbox:
        delivery = send(reportq, serve, inbox.url.replace("@local", "x@local"), certificate)
        assert delivery["status"] == "failed" and "535" in delivery["error"]


def test_a_4xx_is_tried_again_as_the_same_message(server: Server, inbox: Inbox) -> None:
    inbox.on_recipient("al@example.com", "450 4.2.0 Greylisted", OK)
    inbox.on_message("451 4.3.0 Try later", "452 4.3.1 Full", OK)
    [delivery] = delivered(server, server.request("note", deliver=TO_AL))
    assert (delivery["status"], delivery["error"]) == ("sent", None)
    assert (len(inbox.refused), len(inbox.taken)) == (2, 1)
    tries = [each.message for each in inbox.refused + inbox.taken]
    assert len({each["Message-ID"] for each in tries}) == 1
    assert {each["X-Reportq-Delivery"] for each in tries} == {delivery["id"]}


def test_a_server_that_is_down_leaves_the_delivery_pending(serve: Serve) -> None:
    server = serve(env={"REPORTQ_SECRET_SMTP": f"smtp://127.0.0.1:{free_port()}"})
    hashcode = server.request("note", deliver=TO_AL)
    eventually(lambda: server.get(hashcode)["deliveries"][0]["error"], "a try to fail")
    assert statuses(server.get(hashcode)["deliveries"]) == ["pending"]


def test_a_5xx_fails_one_recipient_aloud_and_an_operator_sends_it_again(
    reportq: Reportq, serve: Serve, service: Service, inbox: Inbox
) -> None:
    listen(reportq, service, "delivery.failed")
    inbox.on_recipient("al@example.com", "550 5.1.1 No such mailbox here", OK)
    callers = Callers(reportq, serve)
    hashcode = callers.acme.request("note", deliver=[mail("al@example.com", "bo@example.com")])
    failed, other = delivered(callers.acme, hashcode)
    assert statuses([callers.acme.get(hashcode), failed, other]) == ["succeeded", "failed", "sent"]
    assert "550" in failed["error"] and "No such mailbox here" in failed["error"]

    [call] = service.wait_for("/hook")
    assert (call.json()["type"], call.json()["data"]["hashcode"]) == ("delivery.failed", hashcode)
    told = {key: failed[key] for key in ("id", "destination", "to", "error")}
    assert call.json()["data"]["delivery"] == told

    dead = eventually(lambda: listed(callers.operator, "/ops/events", state="dead"), "its event")
    assert [event["id"] for event in dead] == [failed["id"]]
    resend = f"/ops/events/{failed['id']}/resend"
    assert callers.acme.call("POST", resend).status_code == 403
    callers.operator.json("POST", resend)
    assert inbox.wait_for(2)[1].message["X-Reportq-Delivery"] == failed["id"]
    assert statuses(delivered(callers.acme, hashcode)) == ["sent", "sent"]
    assert [each.recipients for each in inbox.taken] == [["bo@example.com"], ["al@example.com"]]


def test_a_file_outlives_its_ttl_while_a_delivery_is_pending(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    reportq.define("brief", 'sql = "select 1 as n"\nttl = "2s"')
    inbox.on_message("451 4.3.0 Try later")
    server, files = serve(), reportq.state / "files/reports"
    hashcode = server.request("brief", deliver=TO_AL)
    server.wait(hashcode)
    # This one expires later, so its end shows that the sweeper has come past the first.
    later = server.request("brief")
    eventually(lambda: server.call("GET", f"/reports/{later}").status_code == 410, "an expiry")
    eventually(lambda: len(list(files.iterdir())) < 2, "a file to be removed")
    [pending] = server.get(hashcode)["deliveries"]
    assert pending["status"] == "pending" and "Try later" in pending["error"]

    inbox.on_message(OK)
    assert inbox.wait_for()[0].files == {"brief.csv": b"\xef\xbb\xbfn\r\n1\r\n"}
    eventually(lambda: not list(files.iterdir()), "the file to go once it is delivered")
