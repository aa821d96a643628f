"""Large work spills or streams, and what passes a limit is refused by name."""

import zipfile
from collections.abc import Callable, Iterable

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import Reportq, Serve

BUDGET = {"REPORTQ_MEMORY_BUDGET": "40MB"}


def lines(reportq: Reportq, sql: str, tables: str = "") -> list[str]:
    reportq.define("r", f"sql = '''\n{sql}\n'''\n{tables}")
    return reportq.run("r", env=BUDGET).read_text("utf-8-sig").splitlines()


def test_a_sort_of_parquet_text_spills(reportq: Reportq) -> None:
    texts = [f"{n * 7919 % 400_000:06} {'x' * 300}" for n in range(400_000)]
    pq.write_table(pa.table({"text": texts}), reportq.catalog / "t.parquet")
    found = lines(reportq, "select * from t order by text", "tables.t.path = 't.parquet'")
    assert found[1:] == sorted(texts)


def test_a_join_that_passes_the_budget_spills_though_rows_were_sent(
    reportq: Reportq, serve: Serve
) -> None:
    side = "(select value as id, repeat('x', 400) || value as pad from range(200000))"
    joined = f"select a.id + b.id from {side} a join {side} b on a.pad = b.pad"
    reportq.define("r", f'sql = "select -value as n from range(1, 50001) union all {joined}"')
    server = serve(env=BUDGET)
    hashcode = server.request("r")
    found = sorted(map(int, server.download(hashcode).split()[1:]))
    assert found == [*range(-50_000, 0), *range(0, 400_000, 2)]
    report = server.get(hashcode)
    assert (report["attempts"], report["file"]["rows"]) == (1, 250_000)
    assert "starts over" in server.log.read_text()


def write_large_cells(reportq: Reportq) -> None:
    """600 MB of cells, where the engine's process is ended at 512 MiB."""
    with pq.ParquetWriter(
        reportq.catalog / "t.parquet",
        pa.schema({"n": pa.int64(), "text": pa.string()}),
        use_dictionary=False,
        write_batch_size=10,
    ) as writer:
        texts = [f"{n:05}" * 20_000 for n in range(6000)]
        writer.write_table(pa.table({"n": range(6000), "text": texts}))


def test_large_cells_pass_in_batches_bounded_by_bytes(reportq: Reportq) -> None:
    write_large_cells(reportq)
    sql = "select n, right(text, 5) from t where text not like '%x'"
    found = lines(reportq, sql, "tables.t.path = 't.parquet'")
    assert found[1:] == [f"{n},{n:05}" for n in range(6000)]


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        ("row_number() over ()", lambda n: n + 1),
        ("sum(n) over (rows 1 preceding)", lambda n: max(2 * n - 1, 0)),
        ("right(lag(text, 1, '0') over (), 5)::int", lambda n: max(n - 1, 0)),
    ],
)
def test_a_window_lets_go_of_the_text_that_has_passed(
    reportq: Reportq, window: str, expected: Callable[[int], int]
) -> None:
    """A request's `sort` and `group_by` number their rows by such a window."""
    write_large_cells(reportq)
    sql = f"select {window}, right(text, 5) from t"
    found = lines(reportq, sql, "tables.t.path = 't.parquet'")
    assert sorted(found[1:]) == sorted(f"{expected(n)},{n:05}" for n in range(6000))


def test_a_workbook_that_unpacks_too_large_is_refused_unread(reportq: Reportq) -> None:
    path, workbook = reportq.catalog / "t.xlsx", openpyxl.Workbook()
    workbook.worksheets[0].append([1, 2])
    workbook.save(reportq.folder / "plain.xlsx")
    with (
        zipfile.ZipFile(reportq.folder / "plain.xlsx") as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in set(plain.namelist()) - {"xl/sharedStrings.xml"}:
            bomb.writestr(name, plain.read(name))
        bomb.writestr("xl/sharedStrings.xml", f"<sst>{'<si><t>x</t></si>' * 4_000_000}</sst>")
    reportq.define("r", "sql = 'select * from t'\ntables.t.path = 't.xlsx'")
    assert "64 MiB of shared strings" in reportq.refusal("r", env=BUDGET)


def test_sparse_inline_rows_are_refused_by_their_cells(reportq: Reportq, serve: Serve) -> None:
    reportq.define("r", "tables.t.inline = true")
    rows = [{f"k{n}": 1 for n in range(2000)}] + [{}] * 99_990
    answer = serve().call("POST", "/reports", json={"report": "r", "data": {"t": rows}})
    assert answer.status_code == 400
    assert "limit of 5000000 cells" in answer.text


def union(count: int) -> str:
    return " union all ".join(f"select {n} as n" for n in range(count))


def total(terms: Iterable[str]) -> str:
    return f"select {' + '.join(terms)} as total from range(1, 3)"


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        pytest.param(union(5000), "limit of 1000 branches", id="branches"),
        pytest.param(union(35_000), "limit of 1000 branches", id="a megabyte of branches"),
        pytest.param(total(["value"] * 100_000), "limit of 1000 terms", id="terms"),
        pytest.param(f"select {'(' * 5000}1{')' * 5000}", "nested too deeply", id="brackets"),
        pytest.param(f"select '{'x' * 2**20}' as x", "limit of 1 MiB", id="length"),
    ],
)
def test_sql_past_a_limit_is_refused_by_name(reportq: Reportq, sql: str, limit: str) -> None:
    reportq.define("r", f'sql = "{sql}"')
    assert limit in reportq.refusal("r")
    assert limit in reportq("check", "--catalog", reportq.catalog, check=False).stderr


def test_long_sql_below_the_limits_runs(reportq: Reportq) -> None:
    assert lines(reportq, union(1000))[1:] == [str(n) for n in range(1000)]
    assert lines(reportq, total(["value"] * 990))[1:] == ["990", "1980"]
    assert lines(reportq, total(["value - 3 * value"] * 20))[1:] == ["-40", "-80"]
    wanted = " or ".join(f"value = {3 * n}" for n in range(5000))
    assert lines(reportq, f"select * from range(10) where {wanted}")[1:] == ["0", "3", "6", "9"]
    pairs = " or ".join(f"(value = {n} and value % 2 = 0)" for n in range(2000))
    assert lines(reportq, f"select * from range(5) where {pairs}")[1:] == ["0", "2", "4"]
    unknown = " and ".join(f"nullif(value, 1) <> {n}" for n in range(2, 2000))
    found = lines(reportq, f"select value, {unknown} as all_differ from range(3)")
    assert found[1:] == ["0,true", "1,", "2,false"]


def test_a_table_of_16000_columns_is_exported(reportq: Reportq) -> None:
    header = ",".join(f"c{n}" for n in range(16_000))
    rows = [",".join(str(row * n % 1000) for n in range(16_000)) for row in range(10)]
    reportq.write("t.csv", "\n".join([header, *rows]))
    table = "tables.t.path = 't.csv'\ntables.t.skip_footer = 0"
    assert lines(reportq, "select * from t", table) == [header, *rows]


def test_a_group_by_matches_the_start_of_a_longer_condition(reportq: Reportq) -> None:
    chain = " and ".join(f"value <> {n}" for n in range(8, 208))
    rows = "(select value, value % 2 as odd from range(10))"
    sql = f"select {chain} and odd > 0 as g, count(*) as n from {rows} group by {chain}, odd"
    assert sorted(lines(reportq, sql)[1:]) == ["false,1", "false,1", "false,4", "true,4"]
