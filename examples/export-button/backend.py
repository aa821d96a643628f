"""A product's backend, cut down to a grid and its Export button. See docs/export-button.md."""

import csv
import json
import os
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

HERE = Path(__file__).parent
API = os.environ.get("REPORTQ_URL", "http://127.0.0.1:8080")
TOKEN = os.environ["REPORTQ_TOKEN"]
PAGES = {"/": ("index.html", "text/html"), "/page.js": ("page.js", "text/javascript")}

Answer = tuple[int, Any]


def signed_in_user() -> dict[str, str]:
    """Your own sign-in goes here."""
    return {"id": "u-17", "tenant": "acme"}


def call_reportq(path: str, body: object = None) -> Answer:
    data = None if body is None else json.dumps(body).encode()
    request = Request(API + path, data, {"Authorization": f"Bearer {TOKEN}"})
    try:
        with urlopen(request, timeout=35) as answer:
            return answer.status, json.load(answer)
    except HTTPError as refusal:
        return refusal.code, json.load(refusal)
    except URLError:
        return 503, {"detail": "Exports are not available just now."}


def start_export(user: dict[str, str], wishes: dict[str, Any]) -> Answer:
    """The page says how the file should look. Only the backend says whose rows are in it."""
    allowed = ("params", "columns", "sort", "format", "locale", "timezone")
    request = {name: wishes[name] for name in allowed if name in wishes}
    identity = {"user": user["id"], "claims": {"tenant_id": user["tenant"]}}
    return call_reportq("/reports", {"report": "orders", **request, **identity})


def follow_export(user: dict[str, str], hashcode: str) -> Answer:
    """Every report is the backend's own, so it checks whom this one was for."""
    status, report = call_reportq(f"/reports/{hashcode}?wait=1")
    if status < 400 and report.get("user") != user["id"]:
        return 404, {"detail": "there is no such report"}
    return status, report


def grid_rows(user: dict[str, str]) -> Answer:
    with (HERE / "data/orders.csv").open(encoding="utf-8") as file:
        return 200, [row for row in csv.DictReader(file) if row["tenant"] == user["tenant"]]


class Routes(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path in PAGES:
            name, kind = PAGES[self.path]
            self.reply(200, kind, (HERE / name).read_bytes())
        elif self.path == "/orders":
            self.reply_json(*grid_rows(signed_in_user()))
        elif export := re.fullmatch("/exports/([0-9a-f]+)", self.path):
            self.reply_json(*follow_export(signed_in_user(), export[1]))
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        # A form on another site cannot send this type.
        if self.path != "/exports" or self.headers["Content-Type"] != "application/json":
            self.send_error(404)
            return
        wishes = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply_json(*start_export(signed_in_user(), wishes))

    def reply_json(self, status: int, body: object) -> None:
        self.reply(status, "application/json", json.dumps(body).encode())

    def reply(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "3000"))), Routes)
    print(f"Open http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
