"""A report for each row of a list."""

from typing import Any

import requests

from api.support import Json, listed, problem
from harness import Api, Reportq, Serve, Service
from harness.mail import Inbox
from schedules.support import Callers, delivered, lines, listen, mail, path, run_now, save


def define_list(reportq: Reportq, *rows: str) -> None:
    """Defines `list`, whose rows are these lines of CSV."""
    reportq.write("list.csv", "\n".join(rows))
    reportq.define("list", 'sql = "select * from list"\ntables.list.path = "list.csv"')


def run_for_each(api: Api, report: str, item: Json, **fields: Any) -> Json:
    """The run, with its `schedule`, once it has ended and made its deliveries."""
    schedule = save(api, report, for_each={"report": "list"}, deliver=[item], **fields)
    run = run_now(api, schedule)
    for made in listed(api, schedule=schedule):
        if made.get("deliveries"):
            delivered(api, made["hashcode"])
    return run | {"schedule": schedule}


def counts(run: Json) -> dict[str, int]:
    return {status: count for status, count in run["counts"].items() if count}


def test_each_row_has_its_own_claims_recipients_and_name(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    define_list(
        reportq,
        "tenant,to,filename,locale",
        'acme,"Müller, Jo <jo@acme.example>; al@acme.example",Acme März,de',
        "globex,hank@globex.example,Globex,en",
        "nobody,no@nobody.example,Nobody,en",
    )
    item = mail(subject="For {tenant}")
    run = run_for_each(Callers(reportq, serve).backend, "orders", item, if_empty="skip")
    assert (run["status"], counts(run)) == ("succeeded", {"succeeded": 3})
    got = [
        (
            *each.recipients,
            each.message["Subject"],
            name,
            lines(content),
            "Abbestellen" in each.text,
        )
        for each in inbox.taken
        for name, content in each.files.items()
    ]
    assert sorted(got) == [
        ("al@acme.example", "For acme", "Acme März.csv", ["anvil", "axe"], True),
        ("hank@globex.example", "For globex", "Globex.csv", ["globe"], False),
        ("jo@acme.example", "For acme", "Acme März.csv", ["anvil", "axe"], True),
    ]


def test_a_bad_row_fails_alone_and_an_empty_cell_takes_no_default(
    reportq: Reportq, serve: Serve, service: Service, inbox: Inbox
) -> None:
    rows = [
        "acme,a@x.example",
        ",b@x.example",
        "acme,c.x.example",
        "acme,",
        "acme,e@x.example",
    ]
    define_list(reportq, "tenant,to", *rows)
    listen(reportq, service, "schedule.failed")
    server = serve()
    run = run_for_each(server, "orders", mail("all@x.example"), claims={"tenant_id": "acme"})
    assert (run["status"], counts(run)) == ("failed", {"succeeded": 2, "failed": 3})
    assert [each["row"] for each in run["failures"]] == [2, 3, 4]
    for failure, words in zip(run["failures"], ["empty", "c.x.example", "empty"], strict=True):
        assert words in failure["error"]["detail"]
        assert server.get(failure["hashcode"])["status"] == "failed"
    assert sorted(each.recipients for each in inbox.taken) == [["a@x.example"], ["e@x.example"]]
    assert service.wait_for("/hook")[0].json()["data"]["counts"] == run["counts"]


def test_a_column_that_means_nothing_fails_the_run_before_any_mail(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    define_list(reportq, "txet,to", "one,a@x.example")
    run = run_for_each(serve(), "note", mail())
    assert (run["status"], counts(run), inbox.taken) == ("failed", {}, [])
    assert "did you mean `text`" in run["error"]["detail"]


def test_two_rows_never_share_a_file_even_with_overwrite(reportq: Reportq, serve: Serve) -> None:
    reportq.write("destinations.toml", '[drop]\npath = "../drop"\noverwrite = true')
    define_list(reportq, "text,filename", "one,a", "two,b", "three,A")
    run = run_for_each(serve(), "note", path())
    [failure] = run["failures"]
    assert failure["row"] == 3 and "file name" in failure["error"]["detail"]
    files = {file.name: lines(file.read_bytes()) for file in (reportq.folder / "drop").iterdir()}
    assert files == {"a.csv": ["one"], "b.csv": ["two"]}


def test_a_path_that_requires_a_claim_gets_only_the_rows_that_have_it(
    reportq: Reportq, serve: Serve
) -> None:
    define_list(reportq, "tenant", "globex", "acme")
    run = run_for_each(serve(), "orders", path("acme-drop"), filename="{tenant}")
    assert [each["row"] for each in run["failures"]] == [1]
    assert [file.name for file in (reportq.folder / "acme-drop").iterdir()] == ["acme.csv"]


def test_a_list_that_is_longer_than_the_limit_of_active_reports_is_gone_through(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    define_list(reportq, "text,to", *(f"t{n},t{n}@x.example" for n in range(12)))
    run = run_for_each(serve(env={"REPORTQ_MAX_ACTIVE": "4"}), "note", mail())
    assert counts(run) == {"succeeded": 12}
    got = sorted((*each.recipients, *lines(each.files["note.csv"])) for each in inbox.taken)
    assert got == sorted((f"t{n}@x.example", f"t{n}") for n in range(12))


def test_unsubscribing_outlasts_a_new_catalog_and_a_new_list(
    reportq: Reportq, serve: Serve, inbox: Inbox
) -> None:
    define_list(reportq, "text,to", "one,a@x.example")
    server = serve()
    schedule = run_for_each(server, "note", mail())["schedule"]
    assert requests.post(inbox.taken[0].link("/mail/unsubscribe/"), timeout=60).ok
    define_list(reportq, "text,to", "two,b@x.example", "three,A@x.example")
    reportq.define("new", 'sql = "select 1 as n"')
    server.restart()
    run_now(server, schedule)
    made = [
        each["hashcode"] for each in listed(server, schedule=schedule) if each.get("deliveries")
    ]
    outcomes = {each["to"]: each["status"] for one in made for each in delivered(server, one)}
    assert outcomes == {"a@x.example": "sent", "b@x.example": "sent", "A@x.example": "skipped"}


def test_only_a_trusted_caller_may_use_it(reportq: Reportq, serve: Serve) -> None:
    define_list(reportq, "tenant", "globex")
    callers = Callers(reportq, serve)
    body = {"report": "orders", "for_each": {"report": "list"}}
    for api in (callers.acme, callers.operator):
        assert "trusted" in problem(api.call("POST", "/schedules", json=body), 403, "forbidden")
