"""A report gives what it would give if each table held only the caller's rows, or is refused."""

import os
from collections import Counter

from access import generator
from access.billing import Source
from access.trial import OWN_ACCESS, Result, Verdict, try_queries

# Trino takes about a second for each query.
USUAL_COUNT = {"mysql": 100, "trino": 24}


def count(source: Source) -> int:
    return int(os.environ.get("REPORTQ_TEST_QUERIES") or USUAL_COUNT.get(source.kind, 300))


def tally(results: list[Result]) -> Counter[Verdict]:
    """Prints the counts, and fails if a result differs or the generator has lost its touch."""
    counts = Counter(result.verdict for result in results)
    with_rows = sum(result.rows > 0 for result in results)
    print({verdict.value: count for verdict, count in counts.items()}, f"{with_rows} with rows")
    assert not "\n".join(str(result) for result in results if result.verdict == Verdict.DIFFERS)
    invalid = [result for result in results if result.verdict == Verdict.INVALID]
    assert len(invalid) <= 0.15 * len(results), "\n".join(map(str, invalid[:5]))
    assert with_rows >= 0.3 * counts[Verdict.EQUAL]
    return counts


def test_with_a_rule_for_every_table_hardly_any_query_is_refused(source: Source) -> None:
    queries = [generator.query(seed, source.kind) for seed in range(count(source) * 2 // 3)]

    results = list(try_queries(source, queries))

    refused = [result for result in results if result.verdict == Verdict.REFUSED]
    print(*refused[:20], sep="\n")
    assert len(refused) < 0.01 * (tally(results)[Verdict.EQUAL] + len(refused))


def test_without_access_toml_a_query_with_a_slip_is_refused_or_right(source: Source) -> None:
    seeds = range(count(source) * 2 // 3, count(source))
    queries = [generator.query(seed, source.kind) for seed in seeds]

    results = list(try_queries(source, queries, OWN_ACCESS, access=None))

    counts = tally(results)
    assert counts[Verdict.EQUAL] and counts[Verdict.REFUSED]
    refusals = [result for result in results if result.verdict == Verdict.REFUSED]
    others = [result for result in refusals if "no access rule" not in result.detail]
    print(*others[:20], sep="\n")
    assert len(others) <= 0.01 * len(results)


def test_the_trial_sees_a_leak(source: Source) -> None:
    open_rule = "[tables]\ninvoices.where = 'total > 0'"

    (result,) = try_queries(source, ["select count(*) from invoices"], access=open_rule)

    assert result.verdict == Verdict.DIFFERS
