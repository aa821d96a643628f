from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import pytest

from access.billing import PLACES, Source, statements
from harness import Postgres, Reportq
from harness.athena import Athena
from harness.mysql import MySql, running_mysql
from harness.trino import Trino

LARGE = pytest.mark.large


@pytest.fixture(scope="session")
def billing_postgres(postgres: Postgres) -> Source:
    for place in PLACES:
        postgres.psql(";\n".join([f"create schema {place}", *statements(place, "postgres")]))
    return Source("postgres", {"REPORTQ_SECRET_DB": postgres.url})


def _with_billing(flavor: str) -> Iterator[MySql]:
    with running_mysql(flavor) as server:
        for place in PLACES:
            create = f"create database {place} character set utf8mb4"
            grant = f"grant all on {place}.* to {server.user}@'%'"
            server.sql(";\n".join([create, grant, *statements(place, flavor)]))
        yield server


@pytest.fixture(scope="session")
def mariadb_server() -> Iterator[MySql]:
    yield from _with_billing("mariadb")


@pytest.fixture(scope="session")
def mysql_server() -> Iterator[MySql]:
    yield from _with_billing("mysql")


@pytest.fixture(scope="session")
def billing_trino(trino: Trino, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Source]:
    memory = replace(trino, catalog="memory")
    for place in PLACES:
        for statement in [f"create schema {place}", *statements(place, "trino")]:
            memory.execute(statement, "default")
    with closing(Athena(memory, tmp_path_factory.mktemp("athena"))) as athena:
        yield Source("trino", athena.env)


@pytest.fixture(
    params=[
        "files",
        "postgres",
        "mariadb",
        pytest.param("mysql", marks=LARGE),
        pytest.param("trino", marks=LARGE),
    ]
)
def source(request: pytest.FixtureRequest, reportq: Reportq) -> Source:
    """The billing tables in each kind of source, which `reportq` can reach."""
    kind = request.param
    if kind == "files":
        found = Source(kind)
    elif kind in ("postgres", "trino"):
        found = request.getfixturevalue(f"billing_{kind}")
    else:
        found = Source(kind, {"REPORTQ_SECRET_DB": request.getfixturevalue(f"{kind}_server").url})
    found.prepare(reportq)
    return found
