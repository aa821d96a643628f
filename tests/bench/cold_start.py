"""From process start to first answer, under a local Lambda runtime API.

AWS is a stand-in that answers at once, so that the figures are the functions' own.
"""

import json
import queue
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness.processes import ROOT, environment
from ratios import divide

RUNS = 11
OWNER = "iam:000000000000:role/shop-backend"
MANIFEST = {"format": 1, "documents": {"reports/sales.toml": "sql = 'select 1'"}, "files": {}}
RESOURCES = [
    "REPORTS_TABLE",
    "PENDING_TABLE",
    "HISTORY_TABLE",
    "SCHEDULES_TABLE",
    "BUCKET",
    "QUEUE_URL",
    "DLQ_URL",
    "RELAY_QUEUE_URL",
    "STACK",
]


def finished_row() -> Any:
    puts = map(json.loads, (ROOT / "tests/stored/format-1/items.jsonl").read_text().splitlines())
    row = next(p["Item"] for p in puts if p["Item"].get("status") == {"S": "succeeded"})
    row["owner"]["S"] = OWNER
    row["state"]["M"]["ended"]["M"]["expires_at"]["S"] = "2999-01-01T00:00:00Z"
    return row


class Cloud(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    row = finished_row()
    events: queue.Queue[str] = queue.Queue()
    answers: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = json.dumps(self.aws())
        if self.path.endswith("/invocation/next"):
            # After its one event a function is about to be killed, and is left waiting.
            try:
                reply = self.events.get_nowait()
            except queue.Empty:
                return time.sleep(1)
        elif "/runtime/" in self.path:
            self.answers.put((time.perf_counter(), body))
        with suppress(ConnectionError):
            self.send_response(202 if self.path.endswith("/response") else 200)
            self.send_header("Content-Length", str(len(reply)))
            self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
            self.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 60) * 1000))
            self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn")
            self.send_header("Lambda-Runtime-Trace-Id", "Root=1")
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(reply.encode())
        return None

    do_POST = do_GET

    def aws(self) -> object:
        if self.headers.get("x-amz-target", "").endswith("GetItem"):
            return {"Item": self.row}
        if "current.json" in self.path:
            return {"format": 1, "version": "1"}
        return MANIFEST if "manifest.json" in self.path else {"Items": [], "Count": 0}

    def log_message(self, format: str, *args: Any) -> None:
        pass


def first_answer(command: Sequence[str | Path], function: str, port: int) -> float:
    env = environment(f"http://127.0.0.1:{port}") | {f"REPORTQ_{n}": "files" for n in RESOURCES}
    env |= {
        "REPORTQ_AUTH": "iam",
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{port}",
        "AWS_LAMBDA_FUNCTION_NAME": function,
        "AWS_LAMBDA_FUNCTION_VERSION": "1",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
    }
    event = (ROOT / f"tests/events/{function}.json").read_text()
    Cloud.events.put(event.replace("0" * 56, Cloud.row["hashcode"]["S"]))
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=env, cwd=Path(__file__).parent, stdout=subprocess.DEVNULL
    ) as process:
        try:
            end, answer = Cloud.answers.get(timeout=30)
            # Lets its call for the next event arrive, so that it cannot take the next run's.
            time.sleep(0.1)
        finally:
            process.kill()
    assert json.loads(answer).get("statusCode") == {"get": 200, "request": 202}[function], answer
    return end - start


def cold_starts(binaries: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Cloud) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for function in ("request", "get"):
            rust = [binaries / f"reportq-{function}/bootstrap"]
            python = [sys.executable, "-m", "awslambdaric", f"boto_handler.{function}"]
            # The first round only warms them.
            _, *rounds = [
                [first_answer(command, function, server.server_port) for command in (rust, python)]
                for _ in range(1 + RUNS)
            ]
            ours, theirs = zip(*rounds, strict=True)
            rust_ms, python_ms = (statistics.median(runs) * 1000 for runs in (ours, theirs))
            figures = f"{divide(theirs, ours)}  reportq {rust_ms:.0f} ms; boto3 {python_ms:.0f} ms"
            yield f"{function}, start to first answer: {figures}"
        server.shutdown()
