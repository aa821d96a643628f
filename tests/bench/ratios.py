"""Ratios of times, taken within each round, since the machine's speed drifts between rounds."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratios:
    rounds: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.rounds)

    def __str__(self) -> str:
        return f"{self.median:.2f}x ({min(self.rounds):.2f} to {max(self.rounds):.2f})"


def divide(above: Sequence[float], below: Sequence[float]) -> Ratios:
    return Ratios([a / b for a, b in zip(above, below, strict=True)])


def geometric_mean(jobs: Sequence[Ratios]) -> Ratios:
    rounds = zip(*(job.rounds for job in jobs), strict=True)
    return Ratios([statistics.geometric_mean(ratios) for ratios in rounds])
