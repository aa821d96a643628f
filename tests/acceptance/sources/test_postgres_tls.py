"""`sslmode`, against a server whose certificate comes from a private authority, as on RDS."""

from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from harness import Postgres, Reportq
from harness.certificates import issue
from harness.postgres import running_postgres
from sources.tables import define_query, rows

HOST = "db.reportq.invalid"
ENCRYPTED = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"


@dataclass
class Secured:
    server: Postgres
    authority: bytes


@pytest.fixture(scope="module")
def secured() -> Iterator[Secured]:
    issued = issue(HOST)
    with running_postgres() as server:
        server.put("server.crt", issued.certificate)
        server.put("server.key", issued.key)
        server.psql("alter system set ssl = on")
        server.control("restart")
        yield Secured(server, issued.authority)


def secret(server: Postgres, host: str, options: str) -> dict[str, str]:
    """`hostaddr` keeps the connection on loopback, whatever the host is called."""
    url = server.url.replace("127.0.0.1", host)
    return {"REPORTQ_SECRET_SHOP_DB": f"{url}?hostaddr=127.0.0.1&{options}"}


@pytest.mark.parametrize(
    ("host", "options", "outcome"),
    [
        ("localhost", "", "true"),
        (HOST, "", "is not trusted"),
        (HOST, "sslrootcert=certs/ours.pem", "true"),
        (HOST, "sslrootcert=certs/other.pem", "is not trusted"),
        (HOST, "sslrootcert=certs/absent.pem", "certs/absent.pem"),
        ("localhost", "sslmode=verify-full&sslrootcert=certs/ours.pem", "is not trusted"),
        ("localhost", "sslmode=verify-ca&sslrootcert=certs/ours.pem", "true"),
        (HOST, "sslmode=require", "true"),
        (HOST, "sslmode=require&sslrootcert=certs/other.pem", "is not trusted"),
        (HOST, "sslmode=disable", "false"),
    ],
)
def test_tls_follows_sslmode(
    reportq: Reportq, secured: Secured, host: str, options: str, outcome: str
) -> None:
    reportq.write("certs/ours.pem", secured.authority)
    reportq.write("certs/other.pem", issue(HOST).authority)
    define_query(reportq, ENCRYPTED)
    env = secret(secured.server, host, options)

    if outcome in ("true", "false"):
        assert rows(reportq.run("db", env=env)) == [[outcome]]
    else:
        assert outcome in reportq.refusal("db", env=env)


def test_the_systems_authorities_are_trusted(reportq: Reportq, secured: Secured) -> None:
    define_query(reportq, ENCRYPTED)
    bundle = {"SSL_CERT_FILE": str(reportq.write("system.pem", secured.authority))}

    assert rows(reportq.run("db", env=secret(secured.server, HOST, "") | bundle)) == [["true"]]


def test_a_server_elsewhere_must_offer_tls(reportq: Reportq, postgres: Postgres) -> None:
    define_query(reportq, ENCRYPTED)

    assert "offers no TLS" in reportq.refusal("db", env=secret(postgres, HOST, ""))
