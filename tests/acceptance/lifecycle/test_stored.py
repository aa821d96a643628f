"""A state folder that the first release left, with a report in each state."""

import json
import shutil
import sqlite3
from contextlib import closing

from api.support import CSV
from harness import ROOT, Reportq, Serve, Service

STORED = ROOT / "tests/stored/format-1"


def test_a_state_folder_of_format_1_opens_and_its_reports_go_on(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    shutil.copytree(STORED / "state", reportq.state)
    # The sample's reports expire in 2027. In the copy they last, so that this test does too.
    with closing(sqlite3.connect(reportq.state / "tables.db")) as tables, tables:
        tables.execute("""update reports set item_json = replace(item_json, '"2027-', '"2999-')""")
    reportq.define("down", f'remote.url = "{service.on("/r", CSV)}"')
    hashcodes = json.loads((STORED / "state-hashcodes.json").read_text())

    server = serve()

    assert server.download(hashcodes["finished"]).split()[1] == b"rope,6"
    assert server.download(hashcodes["queued"]).split()[1] == b"net,20"
    assert server.download(hashcodes["running"]).split()[1] == b"10000000"
    assert server.json("POST", "/ops/redrive", json={})["redriven"] == [hashcodes["dead"]]
    assert server.download(hashcodes["dead"]) == CSV.body
    assert len(server.json("GET", "/reports")["items"]) == 4
    assert server.json("GET", "/ops/events")["next"] is None
