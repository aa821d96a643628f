from collections.abc import Iterator

import pytest

from harness import Postgres, Reportq
from harness.mysql import MySql, running_mysql


@pytest.fixture
def shop(reportq: Reportq, postgres: Postgres) -> Reportq:
    """The CLI, with the secret `shop-db` naming the test server."""
    reportq.env |= {"REPORTQ_SECRET_SHOP_DB": postgres.url, "REPORTQ_RETRY_BASE": "50ms"}
    return reportq


@pytest.fixture(scope="session", params=["mariadb", pytest.param("mysql", marks=pytest.mark.large)])
def flavor(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(scope="session")
def mysql(flavor: str) -> Iterator[MySql]:
    """With settings of its own that would each spoil a report."""
    settings = [
        "--default-time-zone=+05:00",
        "--net-write-timeout=1",
        "--transaction-isolation=READ-COMMITTED",
    ]
    with running_mysql(
        flavor, *settings, "--sql-mode=NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH"
    ) as server:
        server.sql(
            "create table digits (d int); "
            "insert into digits values (0),(1),(2),(3),(4),(5),(6),(7),(8),(9)"
        )
        server.sql(
            """
            create table numbers (n int primary key)
            select a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d as n
            from digits a, digits b, digits c, digits d, digits e
            """
        )
        yield server


@pytest.fixture
def legacy(reportq: Reportq, mysql: MySql) -> Reportq:
    """The CLI, with the secret `shop-db` naming the MySQL or MariaDB server."""
    reportq.env |= {"REPORTQ_SECRET_SHOP_DB": mysql.url, "REPORTQ_RETRY_BASE": "50ms"}
    return reportq
