"""Full disks, missing folders and stalled connections."""

import resource
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness import Reportq, Serve, eventually
from harness.engines import busy_engines

ONE_ATTEMPT = {"REPORTQ_MAX_ATTEMPTS": "1"}
NUMBERS = (
    'sql = "select repeat(\'x\', 998) as x from range(9000000) limit $n"\nparams.n.type = "integer"'  # noqa: E501
)


class OnSmallDisk(Reportq):
    """Its state folder is a file system of 24 MiB, which only the started process sees."""

    @property
    def binary(self) -> Path:
        self.state.mkdir(exist_ok=True)
        script = self.folder / "on-small-disk"
        mount = f'mount -t tmpfs -o size=24m tmpfs "{self.state}" && exec "$@"'
        script.write_text(
            f"#!/bin/sh\nexec unshare -rm sh -c '{mount}' sh '{super().binary}' \"$@\""
        )
        script.chmod(0o755)
        return script


def test_a_full_state_disk_is_a_storage_error_and_delete_frees_it(tmp_path: Path) -> None:
    reportq = OnSmallDisk(tmp_path)
    reportq.define("rows", NUMBERS)
    with closing(Serve(reportq)) as serve:
        server = serve(env=ONE_ATTEMPT)
        state = Path(f"/proc/{server.process.pid}/root") / reportq.state.relative_to("/")
        too_large = server.wait(server.request("rows", params={"n": 100_000}))
        assert too_large["error"]["code"] == "storage_unavailable"
        assert list(state.rglob("*.part")) == []

        kept = server.request("rows", params={"n": 11_000})
        assert server.wait(kept)["status"] == "succeeded"
        with pytest.raises(OSError, match="No space"):
            (state / "someone else's").write_bytes(bytes(24 << 20))

        assert server.call("DELETE", f"/reports/{kept}").status_code == 204
        assert len(server.download(server.request("rows", params={"n": 5000}))) > 5_000_000


def test_a_missing_temporary_folder_is_a_storage_error(reportq: Reportq) -> None:
    reportq.define("one", 'sql = "select 1"')
    message = reportq.refusal("one", env={"TMPDIR": str(reportq.folder / "gone"), **ONE_ATTEMPT})
    assert "storage_unavailable" in message


def test_a_file_removed_while_its_folder_is_read_is_tried_again(
    reportq: Reportq, serve: Serve
) -> None:
    reportq.write("data/a.csv", "n\n" + "1\n" * 4_000_000)
    last = reportq.write("data/b.csv", "n\n5\n")
    reportq.define("sum", "sql = 'select sum(n) as n from t'\ntables.t.path = 'data'")
    server = serve(env={"REPORTQ_RETRY_BASE": "50ms"})
    hashcode = server.request("sum")
    busy_engines(server.process.pid)
    last.unlink()
    assert server.download(hashcode).split()[1] == b"4000000"
    assert server.get(hashcode)["attempts"] == 2


def test_stalled_connections_shut_nobody_out_and_are_closed(reportq: Reportq, serve: Serve) -> None:
    reportq.define("one", 'sql = "select 1 as n"')
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as open_sockets:
        open_sockets.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (512, hard))
        server = serve(env={"REPORTQ_IDLE_TIMEOUT": "3s"})
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        host = server.url.removeprefix("http://")
        head = f"POST /reports HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\n"
        starts = ["", head, head + "Content-Length: 99\r\n\r\n{"]
        stalled = []
        for n in range(1000):
            connection = socket.create_connection(("127.0.0.1", int(host.split(":")[1])), 30)
            stalled.append(open_sockets.enter_context(connection))
            connection.sendall(starts[n % 3].encode())

        assert server.download(server.request("one")).split()[1] == b"1"
        for connection in stalled:
            while connection.recv(4096):
                pass


def test_a_download_that_nobody_reads_is_closed(reportq: Reportq, serve: Serve) -> None:
    reportq.define("rows", NUMBERS)
    server = serve(env={"REPORTQ_IDLE_TIMEOUT": "1s"})
    file = server.wait(server.request("rows", params={"n": 40_000}))["file"]
    host, descriptors = server.url.removeprefix("http://"), Path(f"/proc/{server.process.pid}/fd")

    def is_sending() -> bool:
        return any("/files/" in str(each.resolve()) for each in descriptors.iterdir())

    with socket.create_connection(("127.0.0.1", int(host.split(":")[1]))) as connection:
        path = file["url"].removeprefix(server.url)
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
        eventually(is_sending, "the download to start")
        eventually(lambda: not is_sending(), "the download to be dropped", timeout=20)
