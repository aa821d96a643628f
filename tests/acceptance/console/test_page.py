"""On every screen, other people's text stays text, and fits."""

import json

import pytest
from playwright.sync_api import Page, expect

from api.support import ONE_ATTEMPT, ONE_ROW, WEBHOOK_KEY, define_webhook, serve_callers
from console.steps import button, field
from harness import Reply, Reportq, Serve, Service

MARKUP = "<img src=x onerror=alert(1)>\"'</pre><b>&amp;" + "W" * 80
QUOTED = json.dumps(MARKUP)
START = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("width", [320, 900, 1280])
def test_hostile_text_is_shown_as_text_and_fits(
    page: Page, reportq: Reportq, serve: Serve, service: Service, width: int
) -> None:
    reportq.define(
        "hostile",
        f"""
        title = {QUOTED}
        description = {QUOTED}
        remote.url = "{service.on("/down", Reply(503, MARKUP.encode()))}"
        [params]
        text = {{ type = "text", default = {QUOTED}, description = {QUOTED} }}
        one = {{ type = "text", default = {QUOTED}, choices = [{QUOTED}] }}
        some = {{ type = "text", list = true, optional = true, choices = [{QUOTED}] }}
        number = {{ type = "integer", optional = true }}
        """,
    )
    reportq.define("cast", 'sql = "select cast($text as integer) as n"\nparams.text.type = "text"')
    reportq.define("one", ONE_ROW)
    define_webhook(reportq, service.on("/hook", Reply(410)))
    reportq.write("destinations.toml", f"[{QUOTED}]\npath = 'drop'")
    server = serve(env=ONE_ATTEMPT | WEBHOOK_KEY)
    dead = server.wait(server.request("hostile", user=MARKUP))
    failed = server.wait(server.request("cast", params={"text": MARKUP}))
    assert START in failed["error"]["detail"]
    server.request("one", user=MARKUP)
    service.wait_for("/hook")
    fields = {"params": {"text": MARKUP}, "user": MARKUP, "deliver": [{"destination": MARKUP}]}
    schedule = server.json("POST", "/schedules", json={"report": "cast", **fields})["id"]
    run = server.json("POST", f"/schedules/{schedule}/run")
    page.set_viewport_size({"width": width, "height": 800})

    def check(selector: str) -> None:
        expect(page.locator(selector).filter(has_text=START).first).to_be_attached()
        for summary in page.locator("summary").all():
            summary.click()
        expect(page.locator("main").locator("img, b")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url

    for address, selector in [
        ("new", ".tiles a"),
        ("reports", "td .failure"),
        (f"reports/{dead['hashcode']}", "dd"),
        (f"reports/{failed['hashcode']}", ".callout"),
        ("schedules", "td .sub"),
        (f"schedules/{schedule}", "td .failure"),
        (f"reports/{run['hashcode']}", "td strong"),
        ("new/cast?as=schedule", ".chip"),
        ("dead-letters", "td a"),
        ("events/dead", "td pre"),
        (f"new/{START}", ".callout"),
        ("new/hostile", "option"),
    ]:
        page.goto(f"{server.url}/#/{address}")
        check(selector)
    expect(field(page, "Text")).to_have_value(MARKUP)
    field(page, "Number").fill(START)
    button(page, "Run report").click()
    check(".error")


def test_the_files_need_no_token_and_forbid_other_hosts(reportq: Reportq, serve: Serve) -> None:
    server = serve_callers(reportq, serve).server
    for path in ("/", "/console/js/main.js", "/console/css/base.css"):
        answer = server.call("GET", path)
        assert answer.status_code == 200
        policy = dict(
            rule.split(maxsplit=1) for rule in answer.headers["Content-Security-Policy"].split(";")
        )
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'", "'script'"}
