"""The link that takes one recipient off one schedule."""

import requests

from api.support import listed
from harness import Serve, Server
from harness.mail import Inbox, Mail
from schedules.support import Callers, delivered, mail, run_now, save, statuses

ONE_CLICK = {"List-Unsubscribe": "One-Click"}


def header_link(taken: Mail) -> str:
    assert taken.message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    return str(taken.message["List-Unsubscribe"]).strip().removeprefix("<").removesuffix(">")


def test_a_get_only_asks_and_a_post_lasts(callers: Callers, inbox: Inbox) -> None:
    def outcomes(schedule: str) -> list[str]:
        return statuses(delivered(callers.acme, run_now(callers.acme, schedule)["hashcode"]))

    deliver = [mail("al@example.com", "bo@example.com")]
    weekly, other = (save(callers.acme, "note", deliver=deliver) for _ in range(2))
    assert outcomes(weekly) == ["sent", "sent"]
    [to_al] = (each for each in inbox.taken if each.recipients == ["al@example.com"])
    link = to_al.link("/mail/unsubscribe/")
    assert header_link(to_al) == link

    page = requests.get(link, timeout=60)
    assert page.ok and "<form" in page.text
    assert requests.post(link[:-1], ONE_CLICK, timeout=60).status_code == 404
    assert requests.get(link.replace("unsubscribe", "files"), timeout=60).status_code == 404
    assert outcomes(weekly) == ["sent", "sent"]

    for _ in range(2):
        assert "have been unsubscribed" in requests.post(link, ONE_CLICK, timeout=60).text
    assert outcomes(weekly) == ["skipped", "sent"]
    assert outcomes(other) == ["sent", "sent"]

    renamed = {"report": "orders", "deliver": [mail("Al <AL@example.com>", "bo@example.com")]}
    callers.acme.json("PUT", f"/schedules/{weekly}", json=renamed)
    assert outcomes(weekly) == ["skipped", "sent"]
    assert len(inbox.taken) == 8
    events = listed(callers.operator, "/ops/events", state="history")
    assert link.rpartition("/")[2] not in f"{events}{callers.server.log.read_text()}"


def test_the_mail_and_its_page_are_in_the_reports_language(server: Server, inbox: Inbox) -> None:
    run_now(server, save(server, "note", locale="de", deliver=[mail("al@example.com")]))
    [taken] = inbox.wait_for()
    assert "Abbestellen" in taken.text
    link = header_link(taken)
    assert "Abbestellen" in requests.get(link, timeout=60).text
    # As a browser sends the page's own form, since the page allows no referrer.
    done = requests.post(link, headers={"Origin": "null"}, timeout=60)
    assert "Sie wurden abgemeldet." in done.text


def test_links_start_with_the_public_url(serve: Serve, inbox: Inbox) -> None:
    server = serve(env={"REPORTQ_PUBLIC_URL": "https://reports.example.com/q/"})
    run_now(server, save(server, "note", deliver=[mail("al@example.com")]))
    link = header_link(inbox.wait_for()[0])
    assert link.startswith("https://reports.example.com/q/mail/unsubscribe/")
    assert server.call("GET", link.removeprefix("https://reports.example.com/q")).ok
