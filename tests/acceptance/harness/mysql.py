"""A real MariaDB or MySQL server on loopback."""

import getpass
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.processes import environment, eventually, free_port, listening, tool


@dataclass(frozen=True)
class MySql:
    is_mariadb: bool
    port: int
    folder: Path
    user: str = "reportq"
    password: str = "pw-41c9-never-shown"

    @property
    def url(self) -> str:
        return f"mysql://{self.user}:{self.password}@127.0.0.1:{self.port}/shop"

    def program(self, name: str) -> str:
        """`name` is MySQL's, such as `mysqld`."""
        if not self.is_mariadb:
            return str(tool("mysql") / "bin" / name)
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        found = shutil.which(name.replace("mysql", "mariadb"), path=path)
        assert found, f"{name} is missing: install MariaDB"
        return found

    @property
    def client(self) -> list[str]:
        """The server's own client, as a reader reaches it."""
        login = [f"--user={self.user}", f"--password={self.password}"]
        place = ["--host=127.0.0.1", f"--port={self.port}", "--protocol=tcp", "--database=shop"]
        return [self.program("mysql"), "--no-defaults", *login, *place, *CLIENT_OPTIONS]

    def sql(self, script: str, database: str = "shop") -> str:
        """Runs SQL as the administrator, and returns the rows, with tabs and without a header."""
        place = [f"--socket={self.folder / 'socket'}", "--user=root", f"--database={database}"]
        options = [*CLIENT_OPTIONS, "--skip-column-names", "--binary-as-hex", "--local-infile"]
        command = [self.program("mysql"), "--no-defaults", *place, *options]
        done = subprocess.run(command, input=script.encode(), capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()


CLIENT_OPTIONS = ["--batch", "--default-character-set=utf8mb4"]


@contextmanager
def running_mysql(flavor: str, *settings: str) -> Iterator[MySql]:
    """`flavor` is `mariadb` or `mysql`."""
    with tempfile.TemporaryDirectory(prefix="reportq-mysql-") as folder:
        server = MySql(flavor == "mariadb", free_port(), Path(folder))
        common = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        # A server that starts deletes the temporary tables that it finds, even another's.
        common.append(f"--tmpdir={folder}")
        if server.is_mariadb:
            create = [server.program("mysql-install-db"), *common, "--skip-test-db"]
            create.append("--auth-root-authentication-method=normal")
        else:
            create = [server.program("mysqld"), *common, "--initialize-insecure"]
        done = subprocess.run(create, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()

        place = ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={folder}/socket"]
        quick = ["--innodb-flush-log-at-trx-commit=0", "--skip-log-bin", "--loose-mysqlx=OFF"]
        command = [server.program("mysqld"), *common, *place, *quick, *settings]
        with listening(command, server.port, server.folder / "server.log", environment()):
            eventually((server.folder / "socket").exists, "the server's socket")
            server.sql(
                f"""
                create database shop character set utf8mb4;
                create user {server.user}@'%' identified by '{server.password}';
                grant all on shop.* to {server.user}@'%';
                """,
                database="mysql",
            )
            yield server
