"""A scripted HTTP server that stands for a user's own service or webhook receiver."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from harness.processes import eventually


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)
    delay: float = 0
    cut_after: int | None = None
    """Close the connection after this many bytes of the body that was promised."""
    has_length: bool = True
    """Without one, only the end of the connection ends the body."""


Step = Reply | Callable[[Received], Reply]


class Service:
    """Answers each path by its script, and keeps every request."""

    def __init__(self) -> None:
        self._scripts: dict[str, list[Step]] = {}
        self._received: list[Received] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self._answer))
        self._server.socket.listen(1024)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def on(self, path: str, *steps: Step) -> str:
        """Answers `path` with each step in turn and the last one thereafter. Returns its URL."""
        with self._lock:
            self._scripts[path] = list(steps)
        return self.url + path

    def received(self, path: str) -> list[Received]:
        with self._lock:
            return [request for request in self._received if request.path == path]

    def wait_for(self, path: str, count: int = 1, timeout: float = 60) -> list[Received]:
        eventually(lambda: len(self.received(path)) >= count, f"{count} calls of {path}", timeout)
        return self.received(path)

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Received) -> Reply:
        with self._lock:
            self._received.append(request)
            script = self._scripts.get(request.path, [Reply(404)])
            step = script.pop(0) if len(script) > 1 else script[0]
        reply = step(request) if callable(step) else step
        self._closed.wait(reply.delay)
        return reply


def _handler(answer: Callable[[Received], Reply]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            reply = answer(Received(self.command, url.path, parse_qs(url.query), headers, body))
            with suppress(ConnectionError):
                self.send_response(reply.status)
                length = {"Content-Length": len(reply.body)} if reply.has_length else {}
                for name, value in {**length, **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply.body[: reply.cut_after])

        do_POST = do_PUT = do_GET

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
