"""PostgreSQL's answers."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from dialect.query import Query
from harness import Postgres

NULL, MARK = "∅", "␞"
SETTINGS = f"\\set ON_ERROR_STOP off\n\\pset format csv\n\\pset null {NULL}\nset jit = off;\n"


@dataclass(frozen=True)
class Answer:
    types: list[str]
    rows: list[list[str | None]]


def answers(database: Postgres, queries: Sequence[Query]) -> list[Answer | str]:
    """For a query that PostgreSQL refuses, its message."""
    script = SETTINGS + "".join(
        f"set timezone = '{query.zone}';\n{query.theirs}\n\\gdesc\n\\echo {MARK}\n"
        f"{query.theirs};\n\\echo {MARK}:ERROR :LAST_ERROR_MESSAGE\n\\echo {MARK}\n"
        for query in queries
    )
    parts = database.psql(script).split(MARK)
    return [_answer(*parts[at : at + 3]) for at in range(0, 3 * len(queries), 3)]


def _answer(columns: str, rows: str, outcome: str) -> Answer | str:
    if outcome.startswith("true"):
        return outcome.removeprefix("true").strip()

    def table(text: str) -> list[list[str]]:
        return [row or [""] for row in csv.reader(io.StringIO(text.removeprefix("\n")))]

    cells = [[None if cell == NULL else cell for cell in row] for row in table(rows)]
    return Answer([kind for _, kind in table(columns)], cells)
