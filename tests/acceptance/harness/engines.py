"""The engine's processes below a process that a test started. It reads Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path

from harness.processes import eventually

# It gives no row for hours, and never reads from a table.
ENDLESS_JOIN = (
    "select count(*) from range(1, 500000) a join range(1, 500000) b on a.value + b.value < 0"
)
# One list of 1.6 GB, which DataFusion builds without asking the budget.
HUGE_LIST = "select unnest(generate_series(1, 200000000)) as n"


def _status(pid: int) -> list[str]:
    """The fields after the name. Empty for a process that has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return [] if fields[0] == "Z" else fields
    return []


def is_alive(pid: int) -> bool:
    return bool(_status(pid))


def cpu_seconds(pid: int) -> float:
    return sum(map(int, _status(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def parent(pid: int) -> int:
    return next(map(int, _status(pid)[1:2]), 0)


def engines(ancestor: int) -> list[int]:
    def is_below(pid: int) -> bool:
        return pid > 1 and (parent(pid) == ancestor or is_below(parent(pid)))

    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if b"--engine-process" in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return [pid for pid in found if is_below(pid)]


def busy_engines(ancestor: int, count: int = 1) -> list[int]:
    """Waits for `count` that each use another half second of CPU."""
    before = {pid: cpu_seconds(pid) for pid in engines(ancestor)}

    def busy() -> list[int] | None:
        found = [pid for pid in engines(ancestor) if cpu_seconds(pid) > before.get(pid, 0) + 0.5]
        return found if len(found) == count else None

    return eventually(busy, f"{count} busy engines")


def await_end(pids: list[int]) -> None:
    eventually(lambda: not any(map(is_alive, pids)), "the engine's process to end", timeout=15)
