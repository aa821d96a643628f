"""Small mistakes in a definition or a command, which must not give a leak or a plausible file."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from api.support import CSV, ONE_ROW, serve_callers
from harness import ROOT, Postgres, Reply, Reportq, Serve, Service, eventually, free_port
from harness.processes import listening

ORDERS = "tenant,item\nacme,anvil\nglobex,rocket\n"
TENANT = 'params.tenant = { type = "text", claim = "tenant_id" }'
TABLE = 'tables.orders.path = "orders.csv"'


def check(reportq: Reportq, *flags: str, **env: str) -> subprocess.CompletedProcess[str]:
    return reportq("check", "--catalog", reportq.catalog, *flags, check=False, env=env)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from orders",
        "select * from orders -- where tenant = $tenant",
        "select $tenant as me, item from orders",
        "select item from orders where tenant = $tenant union all select item from orders",
        "select item from orders where tenant = $tenant and item = 'x' or true",
    ],
)
def test_a_claim_that_does_not_filter_stops_check_and_the_run(
    reportq: Reportq, serve: Serve, sql: str
) -> None:
    reportq.write("orders.csv", ORDERS)
    reportq.define("leaky", f'sql = "{sql}"\n{TENANT}\n{TABLE}')
    reportq.define(
        "fine", f'sql = "select item from orders where tenant = $tenant"\n{TENANT}\n{TABLE}'
    )

    checked = check(reportq, "--offline")
    assert checked.returncode == 1
    assert (
        "reports/leaky.toml:1: `orders` has no access rule" in checked.stderr
        and "fine.toml" not in checked.stderr
    )
    assert "Add this under [access.tables]" in reportq.refusal("leaky", "--claim", "tenant_id=acme")

    acme = serve_callers(reportq, serve).acme
    failed = acme.wait(acme.request("leaky"))
    assert (failed["error"]["code"], failed["attempts"]) == ("bad_definition", 1)
    assert "orders" not in failed["error"]["detail"]
    assert acme.download(acme.request("fine")).split()[1:] == [b"anvil"]


def test_a_claim_that_is_only_a_label_says_so(reportq: Reportq) -> None:
    label = TENANT.replace(" }", ", filters = false }")
    reportq.define("stamped", f'sql = "select $tenant as made_for"\n{label}')
    assert check(reportq).returncode == 0
    assert reportq.run("stamped", "--claim", "tenant_id=acme").read_text().split()[1:] == ["acme"]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("select * from orders where item ilike '%$p%'", "never used"),
        ("select * from orders", "never used"),
        ("select * from orders order by $p", "`order by $p` has no effect"),
        ("select count(*) from orders group by $p", "`group by $p` has no effect"),
    ],
)
def test_a_parameter_that_does_nothing_is_a_mistake(reportq: Reportq, sql: str, words: str) -> None:
    reportq.write("orders.csv", ORDERS)
    param = 'params.p = { type = "text", default = "item" }'
    reportq.define("in-sql", f'sql = "{sql}"\n{param}\n{TABLE}')
    reportq.define("in-query", f'{param}\ntables.t = {{ postgres.secret = "db", query = "{sql}" }}')
    assert check(reportq, "--offline").stderr.count(words) == 2
    # The mistake is found before anything connects.
    reportq.env["REPORTQ_SECRET_DB"] = "postgres://127.0.0.1:9/none"
    assert words in reportq.refusal("in-sql") and words in reportq.refusal("in-query")


@pytest.mark.parametrize(
    ("template", "is_used"),
    [
        ("#sys.inputs.params.note", True),
        ('#let (params,) = sys.inputs\n#params.at("note")', True),
        ("#let (note,) = sys.inputs.params\n#note", True),
        ("#for (name, value) in sys.inputs.params [#name: #value]", True),
        ('#include "parts/foot.typ"', True),
        ("#let (params,) = sys.inputs\nA note. // #params.note", False),
    ],
)
def test_a_template_may_be_all_that_reads_a_parameter(
    reportq: Reportq, template: str, is_used: bool
) -> None:
    reportq.write("templates/t.typ", template)
    reportq.write("templates/parts/foot.typ", "#sys.inputs.params.note")
    keys = 'template = "templates/t.typ"\nparams.note = { type = "text", default = "x" }'
    reportq.define("letter", f"{ONE_ROW}\n{keys}")
    assert (check(reportq).returncode == 0) == is_used
    assert (reportq("run", "letter", *reportq.local, check=False).returncode == 0) == is_used


@pytest.mark.parametrize(
    "keys",
    [
        'tables.t = { postgres = "postgres://me:hunter2@db/shop", query = "select 1" }',
        'tables.t = { postgres = "host=db password=hunter2", query = "select 1" }',
        'tables.t = { postgres.secret = "postgres://me:hunter2@db/shop", query = "select 1" }',
        'sql = "select 1"\ntables.t = "postgres://me:hunter2@db/shop"',
        'sql = "select 1"\ntables.t.path = "s3://key:hunter2@bucket/a.csv"',
        'remote.url = "https://me:hunter2@bad host/"',
    ],
)
def test_no_message_repeats_a_password(reportq: Reportq, keys: str) -> None:
    reportq.define("shop", keys)
    checked = check(reportq, "--offline")
    assert checked.returncode == 1
    for told in (checked.stdout + checked.stderr, reportq.refusal("shop")):
        assert "hunter2" not in told and re.search("secret|credentials", told)


def test_what_check_cannot_reach_is_a_failure_unless_offline(
    reportq: Reportq, postgres: Postgres
) -> None:
    reportq.define("shop", 'tables.t = { postgres.secret = "db", query = "selct nonsense" }')
    wrong = {"REPORTQ_SECRET_DB": postgres.url.replace(postgres.password, "wrong")}
    for env in ({}, wrong):
        checked = check(reportq, **env)
        assert checked.returncode == 1
        assert "shop: not checked" in checked.stdout and "Not checked: shop" in checked.stderr
        assert json.loads(check(reportq, "--json", **env).stdout)["reports"][0]["ok"] is False
        assert check(reportq, "--offline", **env).returncode == 0
    assert "syntax error" in check(reportq, "--offline", REPORTQ_SECRET_DB=postgres.url).stderr


def test_a_query_that_writes_is_a_mistake(reportq: Reportq) -> None:
    query = "delete from orders returning id"
    reportq.define("shop", f'tables.t = {{ postgres.secret = "db", query = "{query}" }}')
    assert "read-only" in check(reportq, "--offline").stderr


def test_an_extension_that_is_no_format_is_refused(reportq: Reportq, service: Service) -> None:
    reportq.define("one", ONE_ROW)
    for name in ("out.xls", "out.json", "out.TSV"):
        done = reportq("run", "one", *reportq.local, "-o", name, check=False)
        assert done.returncode == 1 and ".xlsx" in done.stderr and ".jsonl" in done.stderr
        assert not (reportq.folder / name).exists()
    for flags in (["-o", "out.txt"], ["-o", "out"], ["-f", "csv", "-o", "out.dat"]):
        reportq("run", "one", *reportq.local, *flags)
        assert (reportq.folder / flags[-1]).read_text("utf-8-sig").split() == ["n", "1"]

    hashcode = reportq("run", "one", *reportq.local, "--no-wait").stdout.strip()
    done = reportq("get", hashcode, *reportq.local, "-o", "out.xlsx", check=False)
    assert done.returncode == 1 and ".csv" in done.stderr

    answer = Reply(body=b"{}", headers={"Content-Type": "application/json"})
    reportq.define("theirs", f'remote.url = "{service.on("/r", answer)}"')
    reportq("run", "theirs", *reportq.local, "-o", "out.json")
    assert (reportq.folder / "out.json").read_bytes() == b"{}"


def test_an_edited_template_ends_the_reuse_of_its_files(reportq: Reportq) -> None:
    reportq.define("letter", f'{ONE_ROW}\nreuse_for = "1h"\ntemplate = "templates/t.typ"')
    reportq.write("templates/t.typ", '#include "body.typ"')
    for words in ("Dear reader", "Dear writer"):
        reportq.write("templates/body.typ", words)
        file = reportq.run("letter", format="pdf")
        assert words in subprocess.check_output(["pdftotext", file, "-"], text=True)
    hashcodes = {
        reportq("run", "letter", *reportq.local, "-f", "pdf", "--no-wait").stdout for _ in "ab"
    }
    assert len(hashcodes) == 1


def test_console_takes_an_address_as_a_browser_shows_it(
    reportq: Reportq, serve: Serve, service: Service
) -> None:
    reportq.define("one", ONE_ROW)
    url = serve().url
    for written in (url.removeprefix("http://"), f"{url}/#/recent", f"{url}/?from=x"):
        assert reportq("run", "one", "--url", written, "-o", "-").stdout.split()[-1] == "1"
    port = free_port()
    command = [
        str(reportq.binary),
        "console",
        "--url",
        f"{url}/#/new",
        "--listen",
        f"127.0.0.1:{port}",
    ]
    with listening(command, port, reportq.folder / "console.log", reportq.env):
        assert "HASHCODE" in reportq("list", "--url", f"127.0.0.1:{port}").stdout

    service.on("/definitions", CSV)
    for written, words in [(service.url, "not a reportq server"), ("ftp://127.0.0.1", "http://")]:
        done = reportq(
            "console", "--url", written, "--listen", "127.0.0.1:0", check=False, timeout=20
        )
        assert done.returncode > 0 and words in done.stderr


def test_the_spill_files_of_a_killed_run_go_at_the_next_start(
    reportq: Reportq, tmp_path: Path
) -> None:
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch), "REPORTQ_MEMORY_BUDGET": "64MB"}
    reportq.define("one", ONE_ROW)
    reportq.define(
        "big", 'sql = "select value from generate_series(1, 500000000) order by value % 1000"'
    )
    command = [str(reportq.binary), "run", "big", *reportq.local, "-o", "/dev/null"]
    with subprocess.Popen(command, env=reportq.env | env) as running:
        try:
            eventually(lambda: any(path.is_file() for path in scratch.rglob("*")), "a spill")
            reportq.run("one", env=env)
            assert any(path.is_file() for path in scratch.rglob("*")), "a live run keeps its files"
        finally:
            running.send_signal(signal.SIGKILL)
    reportq.run("one", env=env)
    assert list(scratch.iterdir()) == []


def test_the_sample_and_the_documented_definitions_pass_check(reportq: Reportq) -> None:
    reportq("check", "--offline", "--catalog", ROOT / "examples/shop")
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    text = "".join(page.read_text() for page in pages)
    blocks = re.findall(r"^```toml\n(.*?)^```", text, re.M | re.S)
    whole = [block for block in blocks if re.search(r"^(sql =|\[remote\])", block, re.M)]
    assert len(whole) >= 5
    for number, block in enumerate(whole):
        reportq.write(f"reports/example-{number}.toml", block)
    reportq.write(
        "data/orders.csv",
        "day,region,status,tenant,sku,amount,id,customer,net,currency,customer_id\n"
        "2026-01-05,North,paid,acme,A,1.50,1,Ann,1.50,EUR,1\n",
    )
    reportq.write("data/products.csv", "sku,price\nA,1.50\n")
    reportq.write("data/customers.csv", "customer_id,tenant\n1,acme\n")
    reportq.write("data/tenants.csv", "id,email\nacme,jo@acme.example\n")
    reportq.write(
        "data/sales.csv",
        "region,customer,day,month,revenue,cost\nNorth,Ann,2026-01-05,2026-01-01,1.50,1.00\n",
    )
    reportq.write(
        "templates/receipt.typ", re.findall(r"^```typst\n(.*?)^```", text, re.M | re.S)[0]
    )
    checked = check(reportq, "--offline")
    assert checked.returncode == 0, checked.stderr


def test_a_subquery_cannot_take_its_column_from_the_query_around_it(
    reportq: Reportq, postgres: Postgres
) -> None:
    postgres.psql(
        "create table buyers as select 1 as id, 'acme' as tenant;"
        "create table bought as select generate_series(1, 2) as buyer"
    )
    env, claim = {"REPORTQ_SECRET_DB": postgres.url}, ["--claim", "tenant_id=acme"]
    query = "select * from bought where buyer in (select buyer from buyers where tenant = $tenant)"
    definition = f'{TENANT}\ntables.t = {{ postgres.secret = "db", query = "{query}" }}'
    reportq.define("buyer", definition)
    rule = 'access.tables.bought = { column = "buyer", in = "buyers.id" }'
    reportq.define("ruled", f"{rule}\n{definition}")

    assert reportq.run("ruled", *claim, env=env).read_text().split()[1:] == ["1"]
    assert "`bought` has no access rule" in reportq.refusal("buyer", *claim, env=env)
    assert "`bought` has no access rule" in check(reportq, **env).stderr


@pytest.mark.parametrize(
    ("toml", "advice"),
    [
        ('sql = "select $n"\nparams.n.type = "string"', "did you mean `text`?"),
        ('tables.t = { inline = true, columns = { a = "varchar(9)" } }', "did you mean `text`?"),
        ('[tables.t]\ninline = true\n\nsql = "select * from t"', "r.toml:4: `sql` has slipped"),
        ('sql = "select 1 a"\n[columns]\nttl = "1h"', "r.toml:3: `ttl` has slipped"),
    ],
)
def test_a_slip_in_a_definition_is_told_how_to_mend(
    reportq: Reportq, toml: str, advice: str
) -> None:
    reportq.write("reports/r.toml", toml)
    assert advice in reportq("check", "--catalog", reportq.catalog, check=False).stderr


def test_a_total_over_subtotals_is_a_mistake(reportq: Reportq) -> None:
    rollup = "select value % 2 as odd, sum(value) as n from range(4) group by rollup (1)"
    for sql in (rollup, f"with r as ({rollup}) select * from r order by 1"):
        reportq.define("r", f"sql = '{sql}'\ncolumns.n.total = 'sum'")
        assert "`group_by`" in reportq("check", "--catalog", reportq.catalog, check=False).stderr
        reportq.refusal("r", format="html")
    reportq.define("r", f"sql = '{rollup} having grouping(value % 2) = 0'\ncolumns.n.total = 'sum'")
    assert ">6<" in reportq.run("r", format="html").read_text()
