"""A stand-in for Athena's four calls as AWS documents them, and for the bucket of its results."""

import json
import re
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.server import Json

SCANNED_BYTES = 12_345_678


@dataclass
class Result:
    """`columns` are `ColumnInfo`s, and the rows have each value's text."""

    columns: list[Json]
    rows: Iterable[list[str | None]]


@dataclass
class QueryError(Exception):
    reason: str
    is_retryable: bool = False
    state: str = "FAILED"


class RefusedCall(Exception):
    """Its arguments are the error's type and message."""


# It takes the SQL and the database.
Engine = Callable[[str, str], Result]


@dataclass
class Execution:
    request: Json
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: Json = field(default_factory=lambda: {"State": "QUEUED"})
    columns: list[Json] = field(default_factory=list)

    @property
    def state(self) -> str:
        return str(self.status["State"])


class Athena:
    def __init__(self, engine: Engine, folder: Path) -> None:
        self.engine, self.folder = engine, folder
        self.executions: list[Execution] = []
        self.calls: list[str] = []
        # While this is clear, queries stay running. So does the answer to a start, below it.
        self.may_finish, self.may_answer_start = threading.Event(), threading.Event()
        self.may_finish.set()
        self.may_answer_start.set()
        self.starts_to_throttle = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(
            ("127.0.0.1", 0), type("Handler", (_Handler,), {"athena": self})
        )
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def env(self) -> dict[str, str]:
        return {"AWS_ENDPOINT_URL_ATHENA": self.url, "AWS_ENDPOINT_URL_S3": self.url}

    def close(self) -> None:
        self.may_answer_start.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, action: str, request: Json) -> Json:
        self.calls.append(action)
        if action == "StartQueryExecution":
            execution = self._start(request)
            self.may_answer_start.wait()
            return {"QueryExecutionId": execution.id}
        execution = next(each for each in self.executions if each.id == request["QueryExecutionId"])
        if action == "StopQueryExecution":
            self._end(
                execution, {"State": "CANCELLED", "StateChangeReason": "Query cancelled by user"}
            )
            return {}
        if action == "GetQueryResults":
            if execution.state != "SUCCEEDED":
                raise RefusedCall("InvalidRequestException", "Query has not yet finished")
            return {"ResultSet": {"ResultSetMetadata": {"ColumnInfo": execution.columns}}}
        assert action == "GetQueryExecution"
        described = {
            "QueryExecutionId": execution.id,
            "WorkGroup": execution.request["WorkGroup"],
            "Status": execution.status,
            "Statistics": {"DataScannedInBytes": SCANNED_BYTES},
            # The workgroup enforces this, whatever was asked for.
            "ResultConfiguration": {"OutputLocation": f"s3://results/athena/{execution.id}.csv"},
        }
        return {"QueryExecution": described}

    def _start(self, request: Json) -> Execution:
        token = request["ClientRequestToken"]
        if not 32 <= len(token) <= 128 or len(request["QueryString"].encode()) > 262_144:
            raise RefusedCall("InvalidRequestException", "1 validation error detected")
        with self._lock:
            for known in (
                each for each in self.executions if each.request["ClientRequestToken"] == token
            ):
                if known.request != request:
                    raise RefusedCall(
                        "InvalidRequestException", "Idempotent parameters do not match"
                    )
                return known
            if self.starts_to_throttle > 0:
                self.starts_to_throttle -= 1
                raise RefusedCall("TooManyRequestsException", "You have exceeded the limit")
            execution = Execution(request)
            self.executions.append(execution)
        threading.Thread(target=self._run, args=(execution,), daemon=True).start()
        return execution

    def _run(self, execution: Execution) -> None:
        self._end(execution, {"State": "RUNNING"})
        self.may_finish.wait()
        request = execution.request
        try:
            result = self.engine(
                request["QueryString"], request["QueryExecutionContext"]["Database"]
            )
            with (self.folder / f"{execution.id}.csv").open(
                "w", encoding="utf-8", newline=""
            ) as file:
                file.write(_line([column["Name"] for column in result.columns]))
                file.writelines(map(_line, result.rows))
            execution.columns = result.columns
            self._end(execution, {"State": "SUCCEEDED"})
        except QueryError as error:
            details = {"Retryable": error.is_retryable, "ErrorMessage": error.reason}
            self._end(
                execution,
                {"State": error.state, "StateChangeReason": error.reason, "AthenaError": details},
            )

    def _end(self, execution: Execution, status: Json) -> None:
        with self._lock:
            if execution.state in ("QUEUED", "RUNNING"):
                execution.status = status


def _line(values: Iterable[str | None]) -> str:
    quoted = ("" if text is None else '"' + text.replace('"', '""') + '"' for text in values)
    return ",".join(quoted) + "\n"


class _Handler(BaseHTTPRequestHandler):
    athena: Athena

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            status, answer = (
                200,
                self.athena.answer(self.headers["X-Amz-Target"].split(".")[1], request),
            )
        except RefusedCall as refusal:
            status, answer = 400, {"__type": refusal.args[0], "Message": refusal.args[1]}
        body = json.dumps(answer).encode()
        self._send(status, len(body), {"Content-Type": "application/x-amz-json-1.1"})
        self.wfile.write(body)

    def do_HEAD(self) -> None:
        self._send(200, self._file().stat().st_size, {})

    def do_GET(self) -> None:
        start, end = map(int, re.findall(r"\d+", self.headers["Range"]))
        with self._file().open("rb") as file:
            file.seek(start)
            part = file.read(end + 1 - start)
        self._send(
            206, len(part), {"Content-Range": f"bytes {start}-{end}/{self._file().stat().st_size}"}
        )
        self.wfile.write(part)

    def _file(self) -> Path:
        return self.athena.folder / Path(self.path).name

    def _send(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        usual = {
            "Content-Length": str(length),
            "ETag": '"one"',
            "Last-Modified": formatdate(0, usegmt=True),
        }
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
