"""The least that a job can take: to read its input, and write as many bytes as its file has.

One thread, in a process that is already running. Input is read whole, from the page cache, so a
query that needs few of a Parquet file's columns can read less.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CHUNK = 1 << 20


class Floor(NamedTuple):
    unflushed: float
    """Seconds until the kernel has the bytes, which is where the peers stop."""
    flushed: float
    """Seconds until `fsync` returns too, which reportq waits for."""


def floor(sources: Sequence[Path], size: int, output: Path) -> Floor:
    """The quicker of two tries. A virtual machine may have to get the first one's pages back from
    its host, which takes ten times as long as the writing."""
    return min(one_try(sources, size, output) for _ in range(2))


def one_try(sources: Sequence[Path], size: int, output: Path) -> Floor:
    # Random, in case the disk compresses or skips zeros.
    buffer, filling = bytearray(CHUNK), memoryview(os.urandom(CHUNK))
    start = time.perf_counter()
    for source in sources:
        with source.open("rb", buffering=0) as reader:
            while reader.readinto(buffer):
                pass
    with output.open("wb") as writer:
        for offset in range(0, size, CHUNK):
            writer.write(filling[: size - offset])
        writer.flush()
        written = time.perf_counter()
        os.fsync(writer.fileno())
        flushed = time.perf_counter()
    output.unlink()
    return Floor(written - start, flushed - start)
