"""SQL gives PostgreSQL's answer, or a refusal that says what to write."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from dialect import generator, shop
from dialect.query import Query, read_cases
from dialect.trial import Result, Verdict, try_queries
from harness import Postgres

FOLDER = Path(__file__).parent
CASES = sorted(FOLDER.glob("cases/*.sql"))
GENERATED = int(os.environ.get("REPORTQ_TEST_QUERIES", "400"))


def is_as_meant(result: Result) -> bool:
    if result.query.refusal is None:
        return result.verdict == Verdict.AGREES
    return result.verdict == Verdict.REFUSED and result.query.refusal in result.detail


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_each_case_agrees_or_gets_its_refusal(database: Postgres, path: Path) -> None:
    results = try_queries(read_cases(path), database, shop.files())
    assert not "\n".join(str(result) for result in results if not is_as_meant(result))


def test_no_generated_query_differs_or_breaks(database: Postgres) -> None:
    results = list(try_queries(generator.queries(range(GENERATED)), database, shop.files()))
    faults = [result for result in results if result.verdict in (Verdict.DIFFERS, Verdict.BROKE)]
    counts = Counter(result.verdict.value for result in results)
    print(dict(counts))
    assert not "\n".join(map(str, faults))
    assert counts[Verdict.AGREES.value] >= 0.97 * GENERATED


def test_the_comparison_sees_each_kind_of_difference(database: Postgres) -> None:
    pairs = [
        "1.00000000001‖1.0",
        "null::int‖0",
        "'a'‖'a '",
        "'1.0'‖1.00::text",
        "true‖false",
        "date '2024-01-01'‖timestamp '2024-01-01 00:00:01'",
        "timestamptz '2024-01-01 00:00+01'‖timestamptz '2024-01-01 00:00+02'",
        "interval '1 month'‖interval '30 days'",
        "array[1, 2]‖array[2, 1]",
        "1 union all select 1‖1",
        "id from items order by 1‖id from items order by 1 desc",
    ]
    queries = [Query(f"select «{pair}»", is_ordered=True) for pair in pairs]
    results = try_queries(queries, database, shop.files())
    assert [result.verdict for result in results] == [Verdict.DIFFERS] * len(pairs)


def test_every_function_that_postgresql_has_too_is_among_the_cases(database: Postgres) -> None:
    ours = set((FOLDER / "functions.txt").read_text().split())
    theirs = set(database.psql("select proname from pg_proc").split())
    answered = " ".join(
        case.ours for path in CASES for case in read_cases(path) if not case.refusal
    )
    called = set(re.findall(r"(\w+)\(", answered))
    assert len(ours & theirs) > 150
    assert (ours & theirs) - called == set()
