"""Runs one command, and prints its seconds and the peak megabytes of all its processes together.

A child's peak memory counts its parent's, so each is started from this small script.
"""

import os
import sys
import threading
import time

# Looking more often would take time from what is measured.
LOOK_EVERY = 0.05


def read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """Each process's own peak in KiB. Their sum counts shared pages twice, so it errs high."""
    status = read(f"/proc/{pid}/status").partition("VmHWM:")[2]
    if not status:
        return
    peaks[pid] = int(status.split()[0])
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return
    for thread in threads:
        for child in read(f"/proc/{pid}/task/{thread}/children").split():
            note_peaks(int(child), peaks)


def watch(pid: int, peaks: dict[int, int]) -> None:
    while True:
        note_peaks(pid, peaks)
        time.sleep(LOOK_EVERY)


def main() -> None:
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    peaks: dict[int, int] = {}
    start = time.perf_counter()
    child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
    threading.Thread(target=watch, args=(child, peaks), daemon=True).start()
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    print(seconds, max(usage.ru_maxrss, sum(peaks.copy().values())) * 1024 / 1e6)
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
