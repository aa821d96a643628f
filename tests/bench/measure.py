"""Runs one command: `measure.py time|memory COMMAND...`.

`time` prints its seconds. `memory` prints two figures in megabytes, for all its processes together:

- The sum of each one's peak. It errs high: shared pages count twice, and peaks need not coincide.
- The peak of their summed PSS. It errs low: a peak can fall between two looks.

A child's peak memory counts its parent's, so each is started from this small script.
"""

import os
import sys
import time

# Often enough to take time from the command, which is why no run is both timed and watched.
LOOK_EVERY = 0.001


def read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def kib(path: str, field: str) -> int:
    """0 for a process that has ended."""
    rest = read(path).partition(f"\n{field}:")[2]
    return int(rest.split()[0]) if rest else 0


def family(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    children = {int(c) for t in threads for c in read(f"/proc/{pid}/task/{t}/children").split()}
    return [pid, *(each for child in children for each in family(child))]


def own_peaks(pids: list[int]) -> dict[int, int]:
    return {pid: peak for pid in pids if (peak := kib(f"/proc/{pid}/status", "VmHWM"))}


def spawn(command: list[str]) -> int:
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    return os.posix_spawnp(command[0], command, os.environ, file_actions=silence)


def timed(command: list[str]) -> int:
    start = time.perf_counter()
    _, status = os.waitpid(spawn(command), 0)
    print(time.perf_counter() - start)
    return status


def watched(command: list[str]) -> int:
    child, pss = spawn(command), 0
    peaks = {child: 0}
    while True:
        pids = family(child)
        pss = max(pss, sum(kib(f"/proc/{pid}/smaps_rollup", "Pss") for pid in pids))
        peaks |= own_peaks(pids)
        ended, status, usage = os.wait4(child, os.WNOHANG)
        if ended:
            break
        time.sleep(LOOK_EVERY)
    # The kernel knows the largest peak exactly, even if it came after the last look.
    *others, largest = sorted(peaks.values())
    print((sum(others) + max(largest, usage.ru_maxrss)) * 1024 / 1e6, pss * 1024 / 1e6)
    return status


if __name__ == "__main__":
    run = {"time": timed, "memory": watched}[sys.argv[1]]
    sys.exit(os.waitstatus_to_exitcode(run(sys.argv[2:])))
