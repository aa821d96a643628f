"""What a job must reach and aims for, and the table that ends a run."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ratios import Ratios

FAULTS = (AssertionError, subprocess.CalledProcessError)
"""A wrong file, or a command that failed. Neither stops the other jobs."""


@dataclass(frozen=True)
class Score:
    job: str
    measured: str
    must: str = ""
    aim: str = ""
    met: str = "no"


Lines = Iterator[str | Score]
"""What a job yields: text to print at once, and rows for the table."""
FAILED = "failed"


def failed(job: str) -> Score:
    return Score(job, FAILED)


def verdict(must: bool, aim: bool) -> str:
    if not must:
        return "no"
    return "yes, and the aim" if aim else "yes"


def at_least(job: str, ratios: Ratios, must: float, aim: float | None = None) -> Score:
    met = verdict(ratios.median >= must, aim is not None and ratios.median >= aim)
    return Score(job, str(ratios), f"≥ {must:g}x", f"{aim:g}x" if aim else "", met)


def at_most(job: str, ratios: Ratios, must: float, aim: float | None = None) -> Score:
    met = verdict(ratios.median <= must, aim is not None and ratios.median <= aim)
    return Score(job, str(ratios), f"≤ {must:g}x", f"{aim:g}x" if aim else "", met)


def table(scores: Sequence[Score]) -> str:
    """As Markdown, padded so that it also reads in a terminal."""
    rows = [("Job", "Measured", "Must", "Aim", "Met")]
    rows += [(s.job, s.measured, s.must, s.aim, s.met) for s in scores]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    rule = "|" + "|".join("-" * (width + 2) for width in widths) + "|"
    return "\n".join([lines[0], rule, *lines[1:]])
