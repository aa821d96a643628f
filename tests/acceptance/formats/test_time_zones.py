"""One current time zone database, for the SQL, for Arrow and for the writers."""

import re
import zoneinfo
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pyarrow as pa
import pytest
import tzdata

from formats.readers import csv_rows, define_rows
from harness import Reportq


def test_the_database_is_as_new_as_the_tzdata_package(reportq: Reportq) -> None:
    """docs/testing.md says how to update it."""
    (ours,) = re.findall(r"\(time zones (\d{4}[a-z]+)\)", reportq("--version").stdout)
    assert ours >= tzdata.IANA_VERSION


@pytest.mark.parametrize(
    "name",
    ["America/Vancouver", "America/Edmonton", "America/Havana", "Africa/Casablanca", "Europe/Oslo"],
)
def test_every_way_to_a_local_time_agrees_with_python(reportq: Reportq, name: str) -> None:
    with (files("tzdata") / "zoneinfo" / name).open("rb") as rules:
        zone = zoneinfo.ZoneInfo.from_file(rules)
    starts = [datetime(year, 12, 15, 7, 30, tzinfo=UTC) for year in (2025, 2026, 2200)]
    moments = [start + timedelta(days=days) for start in starts for days in range(0, 365, 9)]
    define_rows(reportq, {"at": pa.array(moments, pa.timestamp("us", "UTC"))})
    sql = f"select at, at::timestamp, at at time zone '{name}', to_local_time(at) from rows"
    reportq.define("local", f'sql = "{sql}"\ntables.rows.path = "data/rows.parquet"')

    expected = [[f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"] * 4 for moment in moments]
    assert csv_rows(reportq.run("local", "--timezone", name))[1:] == expected
