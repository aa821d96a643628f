"""The commands, as someone at a terminal or in a script meets them."""

import hashlib
import json
import os
import pty
import re
import signal
import subprocess
import tomllib
from contextlib import suppress

import jsonschema_rs
import pytest

from harness import Reply, Reportq, Serve, Service

ECHO = """
    sql = "select $name as name, $ids as ids"
    params.name = { type = "text", default = "x" }
    params.ids = { type = "integer", list = true, default = [] }
"""


def test_the_sample_checks_runs_and_fits_the_editors_schema(reportq: Reportq) -> None:
    reportq("init", "shop")
    shop = reportq.folder / "shop"
    assert "sales: ok" in reportq("check", "--catalog", shop).stdout
    assert reportq("run", "sales", "--catalog", shop).stdout.startswith("sales.csv: 5 rows")
    assert (reportq.folder / "sales.csv").read_text("utf-8-sig").startswith("region,orders")
    schema = json.loads((shop / "definition.schema.json").read_text())
    assert schema == json.loads(reportq("schema").stdout)
    for definition in (shop / "reports").iterdir():
        jsonschema_rs.validate(schema, tomllib.loads(definition.read_text()))
    assert not jsonschema_rs.is_valid(schema, {"sql": "", "titel": ""})
    assert "nothing was written" in reportq("init", "shop", check=False).stderr


@pytest.mark.parametrize(
    ("name", "start"),
    [("r.XLSX", b"PK"), ("r.pdf", b"%PDF"), ("r.parquet", b"PAR1"), ("r.txt", b"\xef\xbb\xbfn")],
)
def test_the_format_follows_the_outputs_extension(
    reportq: Reportq, name: str, start: bytes
) -> None:
    reportq.define("r", 'sql = "select 1 as n"')
    reportq("run", "r", "-o", name, *reportq.local)
    assert (reportq.folder / name).read_bytes().startswith(start)


def test_parameters_reach_the_sql_as_typed(reportq: Reportq) -> None:
    reportq.define("echo", ECHO)
    for args in (["-pids=1", "-pids=2"], ["-pids=[1, 2]"]):
        made = reportq.run("echo", "-p", "name=[a,b]=c", *args, format="jsonl")
        assert json.loads(made.read_text()) == {"name": "[a,b]=c", "ids": [1, 2]}
    assert "one item or several" in reportq.refusal("echo", "-pids=1,000")


def test_slips_get_a_suggestion(reportq: Reportq) -> None:
    reportq.define("echo", ECHO)
    assert "did you mean `echo`?" in reportq.refusal("ecoh")
    assert "did you mean `name`?" in reportq.refusal("echo", "-pnmae=a")
    assert "`Europe/Paris`?" in reportq.refusal("echo", "--timezone", "Europe/Pari")
    assert (
        "no folder" in reportq("run", "echo", "-o", "a/b.csv", *reportq.local, check=False).stderr
    )
    assert "not a catalog" in reportq("run", "echo", check=False).stderr
    assert not (reportq.folder / ".reportq").exists()


def test_a_failed_run_leaves_the_old_file_as_it_was(reportq: Reportq, service: Service) -> None:
    url = service.on("/r", Reply(body=b"x" * 9000, cut_after=4000))
    reportq.define("cut", f'remote.url = "{url}"')
    output = reportq.folder / "out" / "old.csv"
    output.parent.mkdir()
    output.write_text("old")
    once = {"REPORTQ_MAX_ATTEMPTS": "1"}
    done = reportq("run", "cut", "-o", output, *reportq.local, env=once, check=False)
    assert (done.returncode, "no whole answer" in done.stderr) == (1, True)
    assert [(path.name, path.read_text()) for path in output.parent.iterdir()] == [
        ("old.csv", "old")
    ]


def test_one_bad_definition_costs_only_its_own_report(reportq: Reportq) -> None:
    reportq.define("good", 'sql = "select 1 as n"')
    reportq.define("bad", 'sql = "select 1"\ntitel = "x"')
    reportq.define("undeclared", 'sql = """\nselect 1,\n$missing\n"""')
    assert reportq.run("good").exists()
    assert "reports/bad.toml:2" in reportq.refusal("bad")
    checked = reportq("check", "--json", *reportq.local, check=False)
    places = [(each["file"], each["line"]) for each in json.loads(checked.stdout)["mistakes"]]
    assert places == [("reports/bad.toml", 2), ("reports/undeclared.toml", 3)]
    assert checked.returncode == 1


def test_every_command_works_against_a_server(reportq: Reportq, serve: Serve) -> None:
    reportq.define("echo", ECHO)
    there = ["--url", serve().url]
    made = json.loads(reportq("run", "echo", "--json", *there).stdout)
    hashcode = made["hashcode"]
    assert hashcode in reportq("list", *there).stdout
    assert made["file"]["sha256"] in reportq("get", hashcode, *there).stdout
    reportq("get", hashcode, "-o", "again.csv", *there)
    assert (reportq.folder / "again.csv").read_bytes() == (reportq.folder / "echo.csv").read_bytes()
    assert "had already succeeded" in reportq("cancel", hashcode, *there).stdout
    reportq("delete", hashcode, *there)
    assert "no such report" in reportq("get", hashcode, *there, check=False).stderr


def test_ctrl_c_says_how_to_get_the_report_and_that_works(
    reportq: Reportq, service: Service
) -> None:
    url = service.on("/r", Reply(delay=60), Reply(body=b"a", headers={"Content-Type": "text/csv"}))
    reportq.define("slow", f'remote.url = "{url}"')
    command = [str(reportq.binary), "run", "slow", *reportq.local]
    with subprocess.Popen(command, env=reportq.env, stderr=subprocess.PIPE, text=True) as process:
        service.wait_for("/r")
        process.send_signal(signal.SIGINT)
        advice = process.communicate(timeout=30)[1]
    assert (process.returncode, "reportq cancel" in advice) == (130, True)
    [get] = re.findall(r"reportq (get .*)", advice)
    reportq(*get.split())
    assert (reportq.folder / "slow.csv").read_bytes() == b"a"


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(reportq: Reportq, service: Service) -> None:
    reportq.define("slow", f'remote.url = "{service.on("/r", Reply(delay=2))}"')
    screen, terminal = pty.openpty()
    command = [str(reportq.binary), "run", "slow", "-o", os.devnull, *reportq.local]
    shown = b""
    with subprocess.Popen(command, env=reportq.env | {"TERM": "xterm"}, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"running: 0 rows, 0 B" in shown
    assert reportq(*command[1:]).stderr == ""


def test_completions_and_a_wrong_setting(reportq: Reportq) -> None:
    assert "--timezone" in reportq("completions", "bash").stdout
    reportq.define("r", 'sql = "select 1"')
    assert "REPORTQ_LEASE cannot be `60`" in reportq.refusal("r", env={"REPORTQ_LEASE": "60"})


def test_a_stored_file_that_was_damaged_is_not_handed_over(reportq: Reportq) -> None:
    reportq.define("kept", 'sql = "select 111 as n"\nreuse_for = "1h"')
    reportq.run("kept")
    [stored] = (reportq.state / "files/reports").glob("*/*")
    stored.write_bytes(stored.read_bytes().replace(b"111", b"999"))
    assert "SHA-256" in reportq.refusal("kept")


def test_the_output_is_a_copy_of_its_own_with_the_old_files_permissions(reportq: Reportq) -> None:
    reportq.define("many", 'sql = "select n from generate_series(1, 300000) as t(n)"')
    output, again = reportq.folder / "many.csv", reportq.folder / "again.csv"
    output.touch(0o600)

    made = json.loads(reportq("run", "many", *reportq.local, "-o", output, "--json").stdout)
    written = output.read_bytes()
    with output.open("r+b") as file:
        file.write(b"edited")
    reportq("get", made["hashcode"], *reportq.local, "-o", again)

    assert hashlib.sha256(written).hexdigest() == made["file"]["sha256"]
    assert again.read_bytes() == written and output.stat().st_mode & 0o777 == 0o600
    assert not list(reportq.folder.glob(".reportq-*"))
