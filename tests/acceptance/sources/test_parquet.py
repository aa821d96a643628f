"""Parquet as a source, in files that another library wrote."""

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq

from harness import Reportq


def test_sparks_timestamps_reach_every_year(reportq: Reportq) -> None:
    moments = [datetime(9999, 12, 31), datetime(1, 1, 2, 3, 4, 5, 6)]
    table = pa.table({"at": moments, "nested": [{"all": moments}] * 2})
    path = reportq.catalog / "t.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    reportq.define("r", "sql = 'select * from t'\ntables.t.path = 't.parquet'")

    written = [moment.isoformat() for moment in moments]
    found = map(json.loads, reportq.run("r", format="jsonl").read_text().splitlines())
    assert list(found) == [{"at": moment, "nested": {"all": written}} for moment in written]


def test_the_fields_of_a_record_are_never_matched_by_position(reportq: Reportq) -> None:
    for name, record in (("a", {"net": 100, "tax": 20}), ("b", {"gross": 240, "qty": 3})):
        pq.write_table(pa.table({"s": [[record]]}), reportq.write(f"d/{name}.parquet", b""))
    reportq.define("r", "sql = 'select * from t'\ntables.t.path = 'd'")
    assert "(gross, qty)" in reportq.refusal("r")
