"""A real Trino, which is Athena's engine, and its results in the text that Athena writes."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests

from harness.athena import QueryError, Result
from harness.processes import environment, eventually, free_port, listening, tool
from harness.server import Json

HEADERS = {
    "X-Trino-User": "reportq",
    "X-Trino-Time-Zone": "UTC",
    "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME",
}


@dataclass(frozen=True)
class Trino:
    url: str
    catalog: str = "tpch"

    def __call__(self, sql: str, database: str) -> Result:
        pages = self._pages(sql, database)
        first = next(page for page in pages if "columns" in page)
        columns = [_column_info(column) for column in first["columns"]]

        def rows() -> Iterator[list[str | None]]:
            types = [column["Type"] for column in columns]
            page: Json | None = first
            while page:
                yield from (list(map(_text, row, types)) for row in page.get("data", []))
                page = next(pages, None)

        return Result(columns, rows())

    def execute(self, sql: str, database: str) -> None:
        """Runs a statement that gives no rows."""
        list(self._pages(sql, database))

    def _pages(self, sql: str, database: str) -> Iterator[Json]:
        with requests.Session() as session:
            place = {"X-Trino-Catalog": self.catalog, "X-Trino-Schema": database}
            session.headers.update(HEADERS | place)
            page = session.post(f"{self.url}/v1/statement", data=sql.encode(), timeout=60).json()
            while "error" not in page:
                yield page
                if "nextUri" not in page:
                    return
                page = session.get(page["nextUri"], timeout=60).json()
            raise QueryError(f"{page['error']['errorName']}: {page['error']['message']}")


def _column_info(column: Json) -> Json:
    name = column["typeSignature"]["rawType"]
    sizes = [
        each["value"] for each in column["typeSignature"]["arguments"] if each["kind"] == "LONG"
    ]
    precision, scale = [*sizes, 0, 0][:2]
    kind = {"real": "float"}.get(name, name)
    return {"Name": column["name"], "Type": kind, "Precision": precision, "Scale": scale}


def _text(value: Any, kind: str) -> str | None:
    if value is None:
        return None
    if kind == "varbinary":
        return base64.b64decode(value).hex(" ")
    if isinstance(value, list):
        return f"[{', '.join(map(str, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


@contextmanager
def running_trino(folder: Path) -> Iterator[Trino]:
    """It has the catalog `tpch`, which makes its own rows, and `memory`, which tests fill."""
    home, port = tool("trino"), free_port()
    trino = Trino(f"http://127.0.0.1:{port}")
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "plugin").mkdir()
    for name in ("tpch", "memory"):
        (folder / "plugin" / name).symlink_to(home / "opt/trino-server/plugin" / name)
        (folder / f"etc/catalog/{name}.properties").write_text(f"connector.name={name}\n")
    (folder / "etc/config.properties").write_text(
        f"coordinator=true\nhttp-server.http.port={port}\ndiscovery.uri={trino.url}\n"
        "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
        f"plugin.dir={folder}/plugin\nhttp-server.log.enabled=false\n"
    )
    options = ["-Xmx2G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
    program = ["-cp", f"{home}/opt/trino-server/lib/*", "io.trino.server.TrinoServer"]
    command = [str(home / "bin/java"), *options, "-Dconfig=etc/config.properties", *program]

    def answers() -> bool:
        with suppress(QueryError, requests.RequestException):
            return bool(list(trino("select count(*) from nation", "tiny").rows))
        return False

    with listening(command, port, folder / "trino.log", environment(), cwd=folder):
        eventually(answers, "Trino to take queries", timeout=180)
        yield trino
