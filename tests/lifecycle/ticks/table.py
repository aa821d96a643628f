"""Prints table.txt: each cron's ticks in the year from 2027-02-01, by trying every quarter hour.

A line is a zone, a cron, the first tick, and the minutes between ticks, with `x` for a repeat.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

START, END, STEP = (
    datetime(2027, 2, 1, tzinfo=UTC),
    datetime(2028, 2, 1, tzinfo=UTC),
    timedelta(minutes=15),
)
ZONES = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]
CRONS: dict[str, Callable[[datetime], bool]] = {
    "15 2 * * *": lambda wall: f"{wall:%H:%M}" == "02:15",
    "0 0 * * *": lambda wall: f"{wall:%H:%M}" == "00:00",
    "0,30 1,2 * * *": lambda wall: f"{wall:%H:%M}" in ("01:00", "01:30", "02:00", "02:30"),
    "*/30 1,2,23 * * *": lambda wall: wall.minute in (0, 30) and wall.hour in (1, 2, 23),
    "0 * * * *": lambda wall: wall.minute == 0,
    "15 2 * * SUN": lambda wall: f"{wall:%a %H:%M}" == "Sun 02:15",
    "30 1 * * SUN": lambda wall: f"{wall:%a %H:%M}" == "Sun 01:30",
    "0 0 * * SUN": lambda wall: f"{wall:%a %H:%M}" == "Sun 00:00",
    "30 23 * * SAT": lambda wall: f"{wall:%a %H:%M}" == "Sat 23:30",
    "0 8 L * *": lambda wall: f"{wall:%H:%M}" == "08:00" and (wall + timedelta(days=1)).day == 1,
}


def ticks(zone: ZoneInfo, cron: str) -> Iterator[datetime]:
    follows_real_time = "*" in "".join(cron.split()[:2])
    latest = START.astimezone(zone).replace(tzinfo=None)
    for moment in (START + STEP * step for step in range(1, (END - START) // STEP)):
        wall = moment.astimezone(zone).replace(tzinfo=None)
        # A fixed time fires when the wall clock first reaches or passes it.
        newly_passed = [latest + STEP * step for step in range(1, (wall - latest) // STEP + 1)]
        if any(map(CRONS[cron], [wall] if follows_real_time else newly_passed)):
            yield moment
        latest = max(latest, wall)


def shortened(gaps: list[int]) -> str:
    """Repeats of one gap, or of a day's gaps."""
    words = []
    while gaps:
        width = next((width for width in (1, 4, 6) if gaps[:width] == gaps[width : 2 * width]), 1)
        chunks = (gaps[start : start + width] for start in range(0, len(gaps), width))
        count = len(list(next(groupby(chunks))[1]))
        words.append(f"{','.join(map(str, gaps[:width]))}x{count}")
        gaps = gaps[width * count :]
    return " ".join(words)


for name in ZONES:
    for expression in CRONS:
        found = list(ticks(ZoneInfo(name), expression))
        minutes = [(later - earlier) // timedelta(minutes=1) for earlier, later in pairwise(found)]
        print(name, expression, found[0].isoformat(), shortened(minutes), sep=" | ")
