import pytest

from dialect import shop
from harness import Postgres


@pytest.fixture(scope="session")
def database(postgres: Postgres) -> Postgres:
    return shop.load(postgres)
