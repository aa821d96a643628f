"""`run --watch`."""

import signal
import subprocess
import time

from harness import Reportq, eventually

DEFINITION = 'sql = "select {} from t"\nreuse_for = "1h"\ntables.t.path = "t.csv"'


def test_each_change_makes_the_file_again_and_a_mistake_is_outlived(reportq: Reportq) -> None:
    reportq.write("t.csv", "n\n1\n")
    reportq.define("r", DEFINITION.format("n"))
    log, output = reportq.folder / "log", reportq.catalog / "r.csv"

    def shows(text: str) -> None:
        eventually(lambda: output.exists() and output.read_text().split()[1:] == [text], text)

    # The file and the state are inside the catalog, where they must not count as changes.
    with log.open("w") as stream:
        command = [str(reportq.binary), "run", "r", "--watch"]
        watcher = subprocess.Popen(
            command, cwd=reportq.catalog, env=reportq.env, stdout=stream, stderr=stream
        )
    try:
        shows("1")
        reportq.write("t.csv", "n\n2\n")
        shows("2")
        reportq.define("r", DEFINITION.format("nope"))
        eventually(lambda: "`nope`" in log.read_text(), "the mistake")
        reportq.define("r", DEFINITION.format("n * 10 as n"))
        shows("20")
        time.sleep(1)
        settled = log.read_text()
        time.sleep(1)
        assert log.read_text() == settled
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(30) == 0
    finally:
        watcher.kill()
        watcher.wait()
