"""One query, as reportq and as PostgreSQL are asked it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Where a meant difference needs two spellings: «reportq's‖PostgreSQL's».
SPELLINGS = re.compile("«([^«»]*)‖([^«»]*)»")
POSTGRES_TYPES = {"decimal": "numeric", "timestamp": "timestamptz"}


@dataclass(frozen=True)
class Query:
    text: str
    zone: str = "UTC"
    # The type and the JSON value of each.
    params: dict[str, tuple[str, Any]] = field(default_factory=dict)
    # Words of the refusal, for a query that is meant to get one.
    refusal: str | None = None
    is_ordered: bool = False

    @property
    def ours(self) -> str:
        return SPELLINGS.sub(r"\1", self.text)

    @property
    def theirs(self) -> str:
        return re.sub(r"\$([a-z]\w*)", self._literal, SPELLINGS.sub(r"\2", self.text))

    def _literal(self, found: re.Match[str]) -> str:
        if found[1] not in self.params:
            return found[0]
        kind, value = self.params[found[1]]

        def quoted(item: Any) -> str:
            return "null" if item is None else "'" + str(item).replace("'", "''") + "'"

        kind = POSTGRES_TYPES.get(kind, kind)
        if isinstance(value, list):
            return f"(array[{', '.join(map(quoted, value))}]::{kind}[])"
        return f"({quoted(value)}::{kind})"


def ends_in_order(sql: str) -> bool:
    """Whether the query itself, and not a part in brackets, has an `order by`."""
    while (flatter := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = flatter
    return "order by" in sql


def read_cases(path: Path) -> list[Query]:
    """One query a line. A comment after it may give `zone`, `params`, `refusal` or `ordered`."""
    cases = []
    for line in path.read_text().splitlines():
        if line and not line.startswith("--"):
            text, _, comment = line.partition(" -- ")
            options = json.loads(comment or "{}")
            is_ordered = options.pop("ordered", ends_in_order(text))
            cases.append(Query(text, is_ordered=is_ordered, **options))
    return cases
