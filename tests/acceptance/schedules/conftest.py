from collections.abc import Iterator
from contextlib import closing

import pytest

from harness import Reportq, Serve, Server
from harness.mail import Inbox
from schedules.support import Callers, write_catalog


@pytest.fixture(autouse=True)
def catalog(reportq: Reportq) -> None:
    write_catalog(reportq)


@pytest.fixture
def inbox(reportq: Reportq) -> Iterator[Inbox]:
    """The server of the destination `mail`."""
    with closing(Inbox()) as running:
        reportq.env["REPORTQ_SECRET_SMTP"] = running.url
        yield running


@pytest.fixture
def server(serve: Serve, inbox: Inbox) -> Server:
    return serve()


@pytest.fixture
def callers(reportq: Reportq, serve: Serve, inbox: Inbox) -> Callers:
    return Callers(reportq, serve)
