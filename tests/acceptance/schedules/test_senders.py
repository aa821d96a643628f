"""Who may send where, and how much."""

from api.support import Json, assert_nothing_stored, listed, problem
from harness import Api, Reportq, Serve, eventually
from harness.mail import OK, Inbox
from schedules.support import DESTINATIONS, Callers, delivered, mail, path, run_now, save, statuses


def assert_forbidden(api: Api, item: Json, **fields: Json) -> None:
    for route in ("/reports", "/schedules"):
        answer = api.call("POST", route, json={"report": "note", "deliver": [item], **fields})
        problem(answer, 403, "forbidden")


def assert_sent(api: Api, item: Json, **fields: Json) -> None:
    assert set(statuses(delivered(api, api.request("note", deliver=[item], **fields)))) == {"sent"}


def test_a_caller_mails_only_itself_and_what_the_catalog_allows(
    callers: Callers, inbox: Inbox
) -> None:
    for address in [
        "al@acme.example",
        "al@notexample.com",
        "al@sub.example.com",
        "al@example.com.other.example",
        "intern@audit.example",
    ]:
        assert_forbidden(callers.acme, mail("al@example.com", address))
    assert_forbidden(callers.globex, mail("jo@acme.example"))
    assert_forbidden(callers.operator, mail("jo@acme.example"))
    assert_nothing_stored(callers.operator)

    assert_sent(
        callers.acme, mail("Jo <JO@Acme.example>", "a@example.com", "auditor@audit.example")
    )
    assert_sent(callers.backend, mail("anyone@other.example"))
    assert len(inbox.taken) == 4


def test_a_path_takes_the_claims_that_it_requires_or_else_trust(callers: Callers) -> None:
    for api in (callers.acme, callers.operator):
        assert_forbidden(api, path("drop"))
    for api in (callers.globex, callers.backend):
        assert_forbidden(api, path("acme-drop"))
    assert_forbidden(callers.backend, path("acme-drop"), claims={"tenant_id": "globex"})
    assert_nothing_stored(callers.operator)

    assert_sent(callers.backend, path("drop"))
    assert_sent(callers.acme, path("acme-drop"))
    assert_sent(callers.backend, path("acme-drop"), claims={"tenant_id": "acme"})


def test_a_caller_is_shown_only_the_destinations_that_it_may_use(callers: Callers) -> None:
    def shown(api: Api) -> list[Json]:
        return list(api.json("GET", "/definitions")["destinations"])

    by_mail = {"name": "mail", "kind": "mail"}
    assert shown(callers.globex) == [by_mail]
    assert shown(callers.acme) == [by_mail, {"name": "acme-drop", "kind": "path"}]
    assert shown(callers.backend) == [by_mail, {"name": "drop", "kind": "path"}]


def test_a_pending_mail_is_not_sent_once_the_catalog_forbids_it(
    reportq: Reportq, callers: Callers, inbox: Inbox
) -> None:
    inbox.on_message("451 4.3.0 Try later")
    hashcode = callers.acme.request("note", deliver=[mail("al@example.com")])
    eventually(lambda: inbox.refused, "a first try")
    callers.server.process.terminate()
    callers.server.process.wait(30)
    reportq.write("destinations.toml", DESTINATIONS.replace('"@example.com", ', ""))
    inbox.on_message(OK)
    callers.server.start()
    assert statuses(delivered(callers.acme, hashcode)) == ["failed"]
    assert not inbox.taken


def test_each_untrusted_caller_has_a_limit_of_recipients(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    callers = Callers(reportq, serve, {"REPORTQ_MAX_RECIPIENTS": "3"})
    to = [f"n{n}@example.com" for n in range(4)]
    assert_sent(callers.acme, mail(*to[:2]))
    over = callers.acme.call(
        "POST", "/reports", json={"report": "note", "deliver": [mail(*to[2:])]}
    )
    assert "3" in problem(over, 429, "too_many_recipients")
    assert_sent(callers.acme, mail(to[2]))
    assert_sent(callers.acme, path("acme-drop"))
    assert_sent(callers.globex, mail(*to[:3]))
    assert_sent(callers.backend, mail(*to))

    run = run_now(callers.acme, save(callers.acme, "note", deliver=[mail(to[3])]))
    assert (run["status"], run["error"]["code"]) == ("failed", "too_many_recipients")
    assert len(inbox.taken) == 10


def test_each_caller_has_a_limit_of_schedules(reportq: Reportq, serve: Serve) -> None:
    callers = Callers(reportq, serve, {"REPORTQ_MAX_SCHEDULES": "2"})
    first, second = (save(callers.acme, "note") for _ in range(2))
    over = callers.acme.call("POST", "/schedules", json={"report": "note"})
    assert "2" in problem(over, 429, "too_many_schedules")
    save(callers.globex, "note")
    callers.acme.json("PUT", f"/schedules/{second}", json={"report": "orders"})
    assert callers.acme.call("DELETE", f"/schedules/{first}").ok
    third = save(callers.acme, "note")
    assert {each["id"] for each in listed(callers.acme, "/schedules")} == {second, third}
