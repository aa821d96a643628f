"""Whether rows of JSON Lines say what PostgreSQL's do."""

import json
import re
from datetime import datetime, time
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from dialect.oracle import Answer

NUMBERS = ("smallint", "integer", "bigint", "numeric", "real", "double")
ARRAY_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,]+)', re.DOTALL)


def _numbers_agree(ours: Any, theirs: str) -> bool:
    a, b = Decimal(ours), Decimal(theirs)
    if not (a.is_finite() and b.is_finite()):
        return str(a) == str(b)
    return abs(a - b) <= max(Decimal("1e-12"), abs(b) * Decimal("1e-14"))


def _interval(text: str) -> tuple[int, Decimal]:
    """Its months, and the seconds of the rest."""
    counts = {unit: int(count) for count, unit in re.findall(r"([+-]?\d+) (year|mon|day)", text)}
    seconds = Decimal(counts.get("day", 0) * 86_400)
    if clock := re.search(r"(-?)(\d+):(\d+):([\d.]+)", text):
        length = int(clock[2]) * 3600 + int(clock[3]) * 60 + Decimal(clock[4])
        seconds += -length if clock[1] else length
    return counts.get("year", 0) * 12 + counts.get("mon", 0), seconds


def _moments_agree(ours: str, theirs: str, zone: str) -> bool:
    """A date equals its midnight."""
    a, b = datetime.fromisoformat(ours), datetime.fromisoformat(theirs)
    if b.tzinfo and not a.tzinfo:
        return a == b.astimezone(ZoneInfo(zone)).replace(tzinfo=None)
    return a == b


def _items(array: str) -> list[str | None]:
    return [
        None if bare == "NULL" else bare or re.sub(r"\\(.)", r"\1", quoted)
        for quoted, bare in ARRAY_ITEM.findall(array[1:-1])
    ]


def cells_agree(ours: Any, theirs: str | None, kind: str, zone: str) -> bool:
    if kind in ("json", "jsonb") and theirs is not None:
        # By their spelling, so that the order of keys and the places of numbers count.
        return repr(ours) == repr(json.loads(theirs, parse_float=Decimal))
    if ours is None or theirs is None:
        return ours is None and theirs is None
    if kind.endswith("[]"):
        items = _items(theirs)
        pairs = zip(ours, items, strict=False)
        return len(ours) == len(items) and all(cells_agree(*p, kind[:-2], zone) for p in pairs)
    if kind.startswith(NUMBERS):
        return not isinstance(ours, bool) and _numbers_agree(ours, theirs)
    if kind.startswith(("date", "timestamp")):
        return _moments_agree(ours, theirs, zone)
    if kind.startswith("time"):
        return time.fromisoformat(ours) == time.fromisoformat(theirs)
    if kind.startswith("interval"):
        return _interval(ours) == _interval(theirs)
    if kind == "boolean":
        return ours is (theirs == "t")
    return bool(ours == (theirs.removeprefix("\\x") if kind == "bytea" else theirs))


def difference(file: bytes, answer: Answer, zone: str, is_ordered: bool) -> str | None:
    """The first row that only one side has."""
    rows = [list(json.loads(line, parse_float=Decimal).values()) for line in file.splitlines()]

    def agree(ours: list[Any], theirs: list[str | None]) -> bool:
        cells = zip(ours, theirs, answer.types, strict=True)
        try:
            return all(cells_agree(*cell, zone) for cell in cells)
        except (ArithmeticError, TypeError, ValueError):
            return False

    if len(rows) != len(answer.rows):
        return f"{len(rows)} rows, and PostgreSQL has {len(answer.rows)}"
    left = list(answer.rows)
    for row in rows:
        candidates = left[:1] if is_ordered else left
        match = next((other for other in candidates if agree(row, other)), None)
        if match is None:
            alike = [other for other in candidates if other[0] == str(row[0])]
            return f"we have {row}, and PostgreSQL {(alike or left)[0]}"
        left.remove(match)
    return None
