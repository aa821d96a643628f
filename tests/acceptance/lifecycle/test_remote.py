"""Reports that a remote service makes."""

import time
from contextlib import closing

import pytest

from harness import Reply, Reportq, Serve, Service

QUICK = {"REPORTQ_RETRY_BASE": "10ms", "REPORTQ_MAX_ATTEMPTS": "3", "REPORTQ_SECRET_KEY": "s3cret"}
PDF = Reply(body=b"%PDF-1.7 whole", headers={"Content-Type": "application/pdf"})


def define(reportq: Reportq, url: str, keys: str = "") -> None:
    reportq.define(
        "monthly",
        f"""
        params.rate = {{ type = "decimal", default = "0.10000000000000000001" }}
        params.tags = {{ type = "text", list = true, default = ["a&b", "c d"] }}
        [remote]
        url = "{url}"
        headers = {{ X-Key = {{ secret = "key" }} }}
        {keys}
        """,
    )


def test_the_answer_is_the_file_and_keeps_its_type(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    define(reportq, service.on("/r", PDF))
    server = serve(env=QUICK)
    hashcode = server.request("monthly")
    assert server.download(hashcode) == PDF.body
    file = server.get(hashcode)["file"]
    assert (file["name"], file["content_type"]) == ("monthly.pdf", "application/pdf")
    [call] = service.received("/r")
    assert call.json() == {"rate": "0.10000000000000000001", "tags": ["a&b", "c d"]}
    assert (call.headers["x-key"], call.headers["idempotency-key"]) == ("s3cret", hashcode)


def test_a_get_sends_the_parameters_as_its_query(reportq: Reportq, service: Service) -> None:
    define(reportq, service.on("/r", PDF) + "?v=2", 'method = "GET"')
    reportq.run("monthly", env=QUICK)
    [call] = service.received("/r")
    assert call.query == {"v": ["2"], "rate": ["0.10000000000000000001"], "tags": ["a&b", "c d"]}


@pytest.mark.parametrize(
    "trouble",
    [Reply(408), Reply(429), Reply(503), Reply(body=b"x" * 9000, cut_after=4000), Reply(delay=5)],
    ids=["408", "429", "503", "cut body", "timeout"],
)
def test_passing_trouble_is_tried_again(reportq: Reportq, service: Service, trouble: Reply) -> None:
    define(reportq, service.on("/r", trouble, PDF), 'timeout = "2s"')
    assert reportq.run("monthly", env=QUICK).read_bytes() == PDF.body
    assert len({call.headers["idempotency-key"] for call in service.received("/r")}) == 1


@pytest.mark.parametrize("status", [202, 204, 206, 400, 403, 404])
def test_any_other_answer_fails_at_once(reportq: Reportq, service: Service, status: int) -> None:
    define(reportq, service.on("/r", Reply(status, b"your key s3cret is wrong")))
    message = reportq.refusal("monthly", env=QUICK)
    assert f"answered {status}" in message
    assert "s3cret" not in message
    assert len(service.received("/r")) == 1


def test_retry_after_is_honoured(reportq: Reportq, service: Service) -> None:
    define(reportq, service.on("/r", Reply(429, headers={"Retry-After": "2"}), PDF))
    start = time.monotonic()
    reportq.run("monthly", env=QUICK)
    assert time.monotonic() - start >= 2


def test_a_redirect_carries_the_headers_only_within_the_origin(
    reportq: Reportq, service: Service
) -> None:
    with closing(Service()) as elsewhere:
        away = Reply(303, headers={"Location": elsewhere.on("/file", PDF)})
        moved = Reply(307, headers={"Location": service.on("/moved", away)})
        define(reportq, service.on("/r", moved))
        assert reportq.run("monthly", env=QUICK).read_bytes() == PDF.body
        [near], [far] = service.received("/moved"), elsewhere.received("/file")
    assert (near.method, near.headers["x-key"]) == ("POST", "s3cret")
    assert (far.method, far.headers.get("x-key")) == ("GET", None)


def test_an_outage_ends_as_a_dead_letter_that_redrive_completes(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    define(reportq, service.on("/r", Reply(body=b"x" * 9000, cut_after=4000)))
    server = serve(env=QUICK)
    hashcode = server.request("monthly")
    failed = server.wait(hashcode)
    assert (failed["attempts"], failed["error"]["redrivable"], "file" in failed) == (3, True, False)
    left = [path.name for path in (reportq.state / "files").rglob("*") if path.is_file()]
    assert left == [".reserve"]
    assert hashcode in reportq("list", "--dead-letters", "--url", server.url).stdout

    define(reportq, service.on("/mended", PDF))
    assert reportq("redrive", *reportq.local).stdout.split() == [hashcode]
    assert server.download(hashcode) == PDF.body
    assert reportq("redrive", hashcode, "--url", server.url, check=False).returncode == 1


def test_a_missing_secret_names_its_variable(reportq: Reportq, service: Service) -> None:
    define(reportq, service.on("/r", PDF))
    assert "REPORTQ_SECRET_KEY" in reportq.refusal("monthly")


LOGIN = Reply(body=b"<form>Sign in</form>", headers={"Content-Type": "text/html; charset=utf-8"})


def define_accepting(reportq: Reportq, url: str, accept: str | None) -> None:
    header = f'remote.headers.Accept = "{accept}"' if accept else ""
    reportq.define("monthly", f'remote.url = "{url}"\n{header}')


def test_a_login_page_is_not_the_report(reportq: Reportq, service: Service) -> None:
    redirect = service.on("/r", Reply(302, headers={"Location": service.on("/login", LOGIN)}))
    for url, accept, words in [
        (redirect, None, "login page"),
        (redirect, "application/pdf", "`Accept`"),
        (service.url + "/login", "application/*", "`Accept`"),
        (service.url + "/login", "*/*, text/html;q=0", "`Accept`"),
    ]:
        define_accepting(reportq, url, accept)
        assert words in reportq.refusal("monthly")
    for url, accept in [
        (service.url + "/login", None),
        (redirect, "application/pdf, TEXT/*;q=0.5"),
    ]:
        define_accepting(reportq, url, accept)
        assert reportq.run("monthly").read_bytes() == LOGIN.body


def test_an_answer_needs_a_length_or_chunks(reportq: Reportq, service: Service) -> None:
    define_accepting(reportq, service.on("/r", Reply(body=b"n\n1\n2", has_length=False)), None)
    assert "Content-Length" in reportq.refusal("monthly")
