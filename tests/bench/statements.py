"""Mails a statement to each of many customers, through two SIGKILLs of `reportq serve`.

`tests/bench/run statements` calls `statements.py BINARY`, and $STATEMENTS sets the count.
It exits with 1 unless every recipient has its own file, and every repeat has the same Message-ID.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pyarrow
import pyarrow.parquet

from harness import Reportq, Server
from harness.mail import Inbox, Mail
from measure import family, own_peaks

LINES_EACH = 10
LOOK_EVERY = 0.05
GIVE_UP_AFTER = 300
"""Seconds without a new message. What a kill cut short waits for its lease to end."""
CATALOG = {
    "destinations.toml": """
[mail]
email = { from = "Büro <statements@example.com>" }
smtp = { secret = "smtp" }
""",
    "reports/customers.toml": 'sql = "select * from t"\ntables.t.path = "customers.csv"',
    "reports/statement.toml": """
sql = "select customer, line, amount from ledger where customer = $customer order by line"
params.customer = { type = "integer", claim = "customer_id" }
tables.ledger.path = "ledger.parquet"
""",
    "schedules/statements.toml": """
report = "statement"
filename = "statement-{customer}"
for_each = { report = "customers" }
deliver = [{ destination = "mail", subject = "Übersicht {customer}" }]
""",
}


def address(customer: int) -> str:
    return f"customer-{customer}@example.com"


def lines(customer: int) -> list[dict[str, int]]:
    return [{"customer": customer, "line": n, "amount": customer * n} for n in range(LINES_EACH)]


class GivenBinary(Reportq):
    @property
    def binary(self) -> Path:
        return Path(sys.argv[1]).resolve()


class Watch:
    """Waits on a server, and keeps the peak memory of its processes together."""

    def __init__(self, server: Server, inbox: Inbox) -> None:
        self.server, self.inbox, self.peak_kib = server, inbox, 0

    def until(self, is_done: Callable[[], bool], what: str) -> None:
        seen, since = 0, time.monotonic()
        while not is_done():
            alive = own_peaks(family(self.server.process.pid))
            self.peak_kib = max(self.peak_kib, sum(alive.values()))
            if len(self.inbox.taken) > seen:
                seen, since = len(self.inbox.taken), time.monotonic()
            quiet = time.monotonic() - since
            if quiet > GIVE_UP_AFTER or (quiet > 5 and has_ended(self.server) and not is_done()):
                log = self.server.log.read_text()[-4000:]
                sys.exit(f"gave up waiting for {what}, at {seen} messages:\n{log}")
            time.sleep(LOOK_EVERY)

    def until_taken(self, count: int) -> None:
        self.until(lambda: len(self.inbox.taken) >= count, f"{count} messages")


def has_ended(server: Server) -> bool:
    """Whether no more mail can come."""
    [run] = server.json("GET", "/schedules/statements/runs")["items"]
    if run["counts"]["failed"] or run["status"] not in ("queued", "running", "succeeded"):
        sys.exit(f"the run has failed: {str(run)[:2000]}")
    if run["status"] != "succeeded":
        return False
    return not server.json("GET", "/ops/events?state=pending&limit=1")["items"]


def fault(customer: int, mails: list[Mail]) -> str | None:
    rows = "".join("{customer},{line},{amount}\r\n".format(**line) for line in lines(customer))
    own = {f"statement-{customer}.csv": f"\ufeffcustomer,line,amount\r\n{rows}".encode()}
    ids = {(mail.message["Message-ID"], mail.message["X-Reportq-Delivery"]) for mail in mails}
    if not mails:
        return "got nothing"
    if any(
        mail.files != own or mail.message["Subject"] != f"Übersicht {customer}" for mail in mails
    ):
        return "got a statement that is not its own"
    return f"got a repeat with other ids: {ids}" if len(ids) > 1 else None


def verify(count: int, taken: list[Mail]) -> None:
    by_address = defaultdict(list)
    for mail in taken:
        by_address[", ".join(mail.recipients)].append(mail)
    found = ((n, fault(n, by_address.pop(address(n), []))) for n in range(1, count + 1))
    faults = [f"{address(n)} {why}" for n, why in found if why]
    faults += [f"{stranger} is not on the list" for stranger in by_address]
    if not faults and len({mail.message["Message-ID"] for mail in taken}) < count:
        faults.append("two recipients share a Message-ID")
    if faults:
        sys.exit("\n".join([f"{len(faults)} faults, among them:", *faults[:10]]))


def write_catalog(reportq: Reportq, count: int) -> None:
    for path, text in CATALOG.items():
        reportq.write(path, text)
    customers = "".join(f"{n},Kundin Nº {n} <{address(n)}>\n" for n in range(1, count + 1))
    reportq.write("customers.csv", f"customer,to\n{customers}")
    ledger = pyarrow.Table.from_pylist([line for n in range(1, count + 1) for line in lines(n)])
    pyarrow.parquet.write_table(ledger, reportq.catalog / "ledger.parquet", row_group_size=10_000)


def send(reportq: Reportq, inbox: Inbox, count: int) -> str:
    write_catalog(reportq, count)
    settings = {name: value for name, value in os.environ.items() if name.startswith("REPORTQ_")}
    env = settings | {"REPORTQ_SECRET_SMTP": inbox.url}
    server = Server(reportq, [], env, reportq.folder / "serve.log")
    watch, start = Watch(server, inbox), time.perf_counter()
    try:
        server.json("POST", "/schedules/statements/run")
        for thirds in (1, 2):
            watch.until_taken(count * thirds // 3)
            server.restart()
        watch.until_taken(count * 98 // 100)
        most = time.perf_counter() - start
        watch.until(lambda: has_ended(server), "the run to end")
    finally:
        server.kill()
    return (
        f"{count:,} statements by SMTP through two SIGKILLs: {time.perf_counter() - start:.1f} s"
        f" (98% by {most:.1f} s), {watch.peak_kib * 1024 / 1e6:.0f} MB,"
        f" {len(inbox.taken) - count} repeats"
    )


def main() -> None:
    count = int(os.environ.get("STATEMENTS", 10_000))
    with tempfile.TemporaryDirectory(prefix="reportq-bench-") as scratch, closing(Inbox()) as inbox:
        figures = send(GivenBinary(Path(scratch)), inbox, count)
    verify(count, inbox.taken)
    print(figures)


if __name__ == "__main__":
    main()
