#!/usr/bin/env python3
"""Loads a `reportq serve` on loopback, and checks that every report comes back with its own bytes.

    tests/bench/load.py target/release/reportq              2,000 requests from 50 clients
    tests/bench/load.py target/release/reportq --latency    200 requests from one client
    tests/bench/load.py target/release/reportq --after-cancels    one, beside two cancelled joins

It needs only the standard library, and exits with 1 if any request ends wrongly.
"""

import argparse
import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

ROWS = 20
GIVE_UP_AFTER = 300
DEFINITION = """
sql = "select $n as request, item, quantity * $n as total from items order by item"
params.n.type = "integer"
tables.items.path = "data/items.csv"
"""
HEAVY_JOIN = """
sql = "select count(*) from range(500000) a join range(500000) b on a.value + b.value < -$n"
params.n.type = "integer"
"""


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    """Seconds from the start of the POST."""

    accepted: float
    succeeded: float
    downloaded: float
    ended_at: float
    """On the performance counter."""


class Client:
    """One connection, which is kept alive."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.connection = HTTPConnection(url.removeprefix("http://"), timeout=60)
        self.statuses: Counter[int] = Counter()
        self.timings: list[Timing] = []
        self.faults: list[str] = []

    def run(self, numbers: range) -> None:
        with closing(self.connection):
            for n in numbers:
                try:
                    self.timings.append(self.export(n))
                except (WrongAnswer, HTTPException, OSError) as fault:
                    self.faults.append(f"request {n}: {fault!r}")
                    self.connection.close()

    def export(self, n: int) -> Timing:
        start = time.perf_counter()
        report = json.loads(self.call("POST", "/reports", {"report": "items", "params": {"n": n}}))
        accepted = time.perf_counter() - start
        while (
            report["status"] in ("queued", "running")
            and time.perf_counter() < start + GIVE_UP_AFTER
        ):
            report = json.loads(self.call("GET", f"/reports/{report['hashcode']}?wait=25"))
        succeeded = time.perf_counter() - start
        if report["status"] != "succeeded":
            raise WrongAnswer(report)
        content = self.call("GET", report["file"]["url"].removeprefix(self.url))
        downloaded = time.perf_counter() - start
        check_file(n, content, report["file"]["sha256"])
        return Timing(accepted, succeeded, downloaded, start + downloaded)

    def call(self, method: str, path: str, body: Any = None) -> bytes:
        self.connection.request(method, path, json.dumps(body).encode() if body else None)
        answer = self.connection.getresponse()
        content = answer.read()
        self.statuses[answer.status] += 1
        if answer.status not in (200, 202):
            raise WrongAnswer(answer.status, content)
        return content


def check_file(n: int, content: bytes, sha256: str) -> None:
    wanted = ["request,item,total", *(f"{n},{item},{3 * item * n}" for item in range(ROWS))]
    if content.decode("utf-8-sig").splitlines() != wanted:
        raise WrongAnswer("the file is not this request's", content)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise WrongAnswer("the file is not the one that the report describes")


def write_catalog(catalog: Path) -> None:
    items = "item,quantity\n" + "".join(f"{item},{3 * item}\n" for item in range(ROWS))
    for path, text in {
        "reports/items.toml": DEFINITION,
        "reports/join.toml": HEAVY_JOIN,
        "data/items.csv": items,
    }.items():
        (catalog / path).parent.mkdir(parents=True, exist_ok=True)
        (catalog / path).write_text(text)


@contextmanager
def serving(binary: Path) -> Iterator[str]:
    """The URL of a server with a fresh state folder. It inherits any REPORTQ_* settings."""
    with tempfile.TemporaryDirectory() as folder:
        write_catalog(Path(folder, "catalog"))
        command = [str(binary.resolve()), "serve", "--catalog", "catalog", "--state", "state"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        log = Path(folder, "log")
        with (
            log.open("w") as stderr,
            subprocess.Popen(
                [*command, "--listen", "127.0.0.1:0"],
                cwd=folder,
                env=env | {"AWS_EC2_METADATA_DISABLED": "true"},
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            ) as server,
        ):
            try:
                assert server.stdout
                if not (announced := server.stdout.readline()):
                    sys.exit(f"the server did not start:\n{log.read_text()}")
                yield announced.split()[-1]
            finally:
                server.terminate()


def after_cancels(url: str) -> None:
    client = Client(url)
    joins = [
        client.call("POST", "/reports", {"report": "join", "params": {"n": n}}) for n in (1, 2)
    ]
    time.sleep(2)
    for join in joins:
        client.call("POST", f"/reports/{json.loads(join)['hashcode']}/cancel")
    print(f"a report beside two cancelled joins: {client.export(1).succeeded * 1000:.0f} ms")


def rates_by_tenth(timings: list[Timing]) -> list[float]:
    ends, step = sorted(timing.ended_at for timing in timings), len(timings) // 10
    return [(step - 1) / (ends[at + step - 1] - ends[at]) for at in range(0, 10 * step, step)]


def percentiles(seconds: list[float]) -> str:
    """By nearest rank, so each figure is one that was measured."""
    ordered = sorted(seconds)
    ranks = [math.ceil(len(ordered) * percent / 100) for percent in (50, 90, 99, 100)]
    return "".join(f"{ordered[rank - 1] * 1000:10.1f}" for rank in ranks)


def print_results(clients: list[Client], requests: int, elapsed: float) -> None:
    timings = [timing for client in clients for timing in client.timings]
    statuses = sum((client.statuses for client in clients), Counter[int]())
    print(
        f"{len(timings)} of {requests} reports right, {len(clients)} at a time, in {elapsed:.2f} s"
    )
    print(f"{len(timings) / elapsed:.1f} reports/s")
    if len(timings) >= 1000:
        print("by tenth:", *(f"{rate:.0f}" for rate in rates_by_tenth(timings)))
    print(f"answers by status: {dict(sorted(statuses.items()))}")
    if timings:
        print(f"{'ms from POST to':16}{'median':>10}{'p90':>10}{'p99':>10}{'max':>10}")
        for stage in ("accepted", "succeeded", "downloaded"):
            print(f"{stage:16}{percentiles([getattr(timing, stage) for timing in timings])}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path, help="the reportq to run")
    parser.add_argument("--requests", type=int, help="default: 2000, or 200 with --latency")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--clients", type=int, default=50, help="default: 50")
    mode.add_argument("--latency", action="store_true", help="one client, so that no report queues")
    mode.add_argument("--after-cancels", action="store_true")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.after_cancels:
        with serving(arguments.binary) as url:
            after_cancels(url)
        return
    count = 1 if arguments.latency else arguments.clients
    requests = arguments.requests or (200 if arguments.latency else 2000)
    with serving(arguments.binary) as url, ThreadPoolExecutor(count) as threads:
        clients = [Client(url) for _ in range(count)]
        shares = [range(first + 1, requests + 1, count) for first in range(count)]
        start = time.perf_counter()
        list(threads.map(Client.run, clients, shares))
        print_results(clients, requests, time.perf_counter() - start)
    if faults := [fault for client in clients for fault in client.faults]:
        sys.exit("\n".join([f"{len(faults)} ended wrongly, among them:", *faults[:10]]))


if __name__ == "__main__":
    main()
