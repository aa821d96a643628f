"""The catalog, the callers and the steps that the tests of schedules and delivery share."""

import json
from pathlib import Path
from textwrap import dedent
from typing import Any

from api.support import WEBHOOK_KEY, Json, token
from harness import Api, Reply, Reportq, Serve, Service, eventually

DESTINATIONS = """
[mail]
email = { from = "Büro für Berichte <reports@example.com>" }
smtp = { secret = "smtp" }
allow = ["@example.com", "auditor@audit.example"]

[drop]
path = "../drop"

[acme-drop]
path = "../acme-drop"
require = { claims = { tenant_id = "acme" } }
"""
CALLERS = f"""
[callers.acme]
token = "{token("acme")}"
claims = {{ tenant_id = "acme", email = "jo@acme.example" }}

[callers.globex]
token = "{token("globex")}"
claims = {{ tenant_id = "globex" }}

[callers.backend]
token = "{token("backend")}"
trusted = true

[callers.on-call]
token = "{token("on-call")}"
operator = true
"""
NOTE = """
title = "A note"
sql = "select $text as text"
params.text = { type = "text", default = "hello" }
"""
ORDERS = """
sql = "select item from orders where tenant = $tenant order by 1"
params.tenant = { type = "text", claim = "tenant_id" }
tables.orders.path = "orders.csv"
"""
QUICK = {"REPORTQ_RETRY_BASE": "50ms", "REPORTQ_SWEEP_EVERY": "50ms"}


def write_catalog(reportq: Reportq) -> None:
    reportq.env |= QUICK | WEBHOOK_KEY
    reportq.write("destinations.toml", DESTINATIONS)
    reportq.write("orders.csv", "tenant,item\nacme,anvil\nglobex,globe\nacme,axe\ninitech,ink\n")
    reportq.define("note", NOTE)
    reportq.define("orders", ORDERS)


def define_schedule(reportq: Reportq, name: str, toml: str) -> Path:
    return reportq.write(f"schedules/{name}.toml", dedent(toml).lstrip())


def define_bytes(reportq: Reportq, service: Service, content: bytes) -> None:
    """Defines `bytes`, whose file is exactly `content`."""
    url = service.on("/bytes", Reply(body=content, headers={"Content-Type": "text/csv"}))
    reportq.define("bytes", f'remote.url = "{url}"')


def listen(reportq: Reportq, service: Service, event: str) -> None:
    """Has `event` sent to the service's /hook."""
    url = service.on("/hook", Reply())
    hook = f'[[webhook]]\nurl = "{url}"\nevents = ["{event}"]\nsecret = "hook"'
    reportq.write("webhooks.toml", hook)


class Callers:
    """A server with two tenants, a trusted backend and an operator."""

    def __init__(self, reportq: Reportq, serve: Serve, env: dict[str, str] | None = None) -> None:
        self._file = reportq.folder / "callers.toml"
        self._file.write_text(CALLERS)
        self.server = serve("--callers", self._file, env=env)
        self.acme, self.globex, self.backend, self.operator = (
            self.server.caller(token(name)) for name in ("acme", "globex", "backend", "on-call")
        )

    def change(self, old: str, new: str) -> None:
        """Edits the callers file, and restarts the server."""
        assert old in CALLERS
        self._file.write_text(CALLERS.replace(old, new))
        self.server.restart()


def mail(*to: str, **wording: str) -> Json:
    return {"destination": "mail", "to": list(to), **wording}


def path(destination: str = "drop") -> Json:
    return {"destination": destination}


def deliver_flags(*items: Json) -> list[str]:
    return [f"--deliver={json.dumps(item)}" for item in items]


def lines(csv: bytes) -> list[str]:
    """The rows under the header."""
    return csv.decode().splitlines()[1:]


def delivered(api: Api, hashcode: str) -> list[Json]:
    """A report's deliveries, once none is pending."""

    def settled() -> list[Json] | None:
        deliveries: list[Json] = api.get(hashcode)["deliveries"]
        return None if any(each["status"] == "pending" for each in deliveries) else deliveries

    return eventually(settled, f"the deliveries of {hashcode}")


def statuses(items: list[Json]) -> list[str]:
    return [each["status"] for each in items]


def save(api: Api, report: str, **fields: Any) -> str:
    """Makes a schedule, and returns its id."""
    return str(api.json("POST", "/schedules", json={"report": report, **fields})["id"])


def runs(api: Api, schedule: str) -> list[Json]:
    return list(api.json("GET", f"/schedules/{schedule}/runs")["items"])


def run_now(api: Api, schedule: str) -> Json:
    """Runs a schedule by hand, and returns that run once it has ended."""
    started = api.call("POST", f"/schedules/{schedule}/run")
    assert started.status_code == 202, started.text

    def ended() -> Json | None:
        [run] = (each for each in runs(api, schedule) if each["id"] == started.json()["id"])
        return None if run["status"] in ("queued", "running") else run

    return eventually(ended, f"a run of {schedule} to end")
