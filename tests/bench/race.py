"""Sets contenders up, and runs them in turns."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from floor import Floor, floor
from harness.processes import environment
from ratios import Ratios, divide

HERE = Path(__file__).parent


class Memory(NamedTuple):
    """In megabytes. `measure.py` says what each counts."""

    peaks: float
    pss: float

    def __str__(self) -> str:
        return f"{self.peaks:.0f} MB (PSS {self.pss:.0f})"


@dataclass
class Contender:
    name: str
    command: Sequence[str | Path]
    output: Path
    sources: Sequence[Path] = ()
    """What its floor reads. With none, it has no floor."""
    memory: Memory = Memory(0, 0)
    seconds: list[float] = field(default_factory=list)
    floors: list[Floor] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.output.stat().st_size

    def __str__(self) -> str:
        parts = [f"{statistics.median(self.seconds):.3f} s"] if self.seconds else []
        parts += [str(self.memory), f"file {self.size / 1e6:.1f} MB"]
        if self.floors:
            unflushed, flushed = map(statistics.median, zip(*self.floors, strict=True))
            parts.append(f"floor {unflushed:.3f} s, or {flushed:.3f} s flushed")
        return f"{self.name} {', '.join(parts)}"


def describe(title: str, figure: object, *contenders: Contender) -> str:
    return "\n    ".join([f"{title}: {figure}", *map(str, contenders)])


class Bench:
    def __init__(self, reportq: Path, scratch: Path) -> None:
        self.binary, self.scratch, self.env = reportq, scratch, environment()
        self.rounds = 5
        (scratch / "reports").mkdir()

    def reportq(self, name: str, definition: str, suffix: str, *sources: Path) -> Contender:
        (self.scratch / f"reports/{name}.toml").write_text(definition)
        output = self.scratch / f"{name}.{suffix}"
        command = [self.binary, "run", name, "--catalog", self.scratch, "-o", output]
        return Contender("reportq", [*map(str, command)], output, sources)

    def query(
        self, sql: str, source: Path, suffix: str = "csv", *, name: str = "", more: str = ""
    ) -> Contender:
        """`sql` has `{}` for the table, and `more` is the rest of the definition."""
        definition = f"sql = '''{sql.format('t')} '''\ntables.t.path = '{source}'\n{more}"
        files = sorted(source.iterdir()) if source.is_dir() else [source]
        return self.reportq(name or source.stem, definition, suffix, *files)

    def export(self, source: Path, suffix: str, more: str = "") -> Contender:
        return self.query("select * from {}", source, suffix, more=more)

    def peer(self, script: str, *arguments: str | Path) -> Contender:
        name, suffix = script.split("_")
        output = self.scratch / f"{name}.{suffix}"
        command: list[str | Path] = [sys.executable, HERE / "peers.py", script, output, *arguments]
        return Contender(name, command, output)

    def settle(self) -> None:
        """The run before must not still be writing to disk, nor its stored file fill the cache."""
        shutil.rmtree(self.scratch / ".reportq/files/reports", ignore_errors=True)
        os.sync()

    def measure(self, what: str, contender: Contender) -> list[float]:
        contender.output.unlink(missing_ok=True)
        self.settle()
        command = [sys.executable, "-S", HERE / "measure.py", what, *contender.command]
        return [*map(float, subprocess.check_output(command, env=self.env).split())]

    def watch(self, contender: Contender) -> None:
        """One untimed run, for memory. Of several, the highest figures are kept."""
        contender.memory = Memory(*map(max, contender.memory, self.measure("memory", contender)))

    def time(self, contender: Contender) -> None:
        contender.seconds += self.measure("time", contender)
        if contender.sources:
            self.settle()
            contender.floors.append(
                floor(contender.sources, contender.size, self.scratch / "floor")
            )

    def race(self, *contenders: Contender) -> None:
        """Warms each by its run for memory. Then they take turns, and going first takes turns."""
        for each in contenders:
            self.watch(each)
        for number in range(int(os.environ.get("ROUNDS", self.rounds))):
            first = number % len(contenders)
            for each in contenders[first:] + contenders[:first]:
                self.time(each)

    def versus(
        self, check: Callable[[Path, Path], None], ours: Contender, *peers: Contender
    ) -> Ratios:
        """How many times as fast we are as the fastest peer of each round."""
        self.race(ours, *peers)
        for peer in peers:
            check(ours.output, peer.output)
        fastest = [min(times) for times in zip(*(peer.seconds for peer in peers), strict=True)]
        return divide(fastest, ours.seconds)

    def cost(self, base: Contender, other: Contender) -> Ratios:
        """How many times as long `other` takes."""
        self.race(base, other)
        return divide(other.seconds, base.seconds)
