"""A real PgBouncer in transaction mode."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.postgres import ACCOUNT, Postgres
from harness.processes import environment, free_port, listening


@contextmanager
def running_pgbouncer(server: Postgres, pool_size: int, settings: str = "") -> Iterator[Postgres]:
    """Gives the server as its clients reach it through the pooler."""
    program = shutil.which("pgbouncer", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    assert program, "pgbouncer is missing: install it"
    pooled = replace(server, port=free_port())
    with tempfile.TemporaryDirectory(prefix="reportq-pgbouncer-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{server.user}" "{server.password}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n{server.database} = host=127.0.0.1 port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {pooled.port}\n"
            f"unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
            f"pool_mode = transaction\ndefault_pool_size = {pool_size}\n{settings}\n"
        )
        command = [program, *(["--user", ACCOUNT] if ACCOUNT else []), f"{folder}/pgbouncer.ini"]
        with listening(command, pooled.port, folder / "log", environment()):
            yield pooled
