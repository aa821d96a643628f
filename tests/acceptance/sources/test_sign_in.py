"""Secrets as frameworks and RDS write them, and signing in with IAM."""

import json
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, BinaryIO
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import boto3
import pytest

from harness import Postgres, Reportq
from sources.tables import define_query, rows


def test_urls_are_read_as_frameworks_write_them(shop: Reportq, postgres: Postgres) -> None:
    postgres.psql('create schema "Prisma"')
    define_query(shop, "select current_schema")
    rest, place = postgres.url.removeprefix("postgres"), postgres.url.split("@")[1]
    schemas = {
        f"postgresql+psycopg{rest}": "public",
        f"{postgres.url}?schema=Prisma&pgbouncer=true&connection_limit=1": "Prisma",
        f"{postgres.url}?target_session_attrs=prefer-standby": "public",
        f"{postgres.url}?target_session_attrs=primary&connect_timeout=5": "public",
        f"jdbc:postgresql://{place}?user={postgres.user}&password={postgres.password}": "public",
        postgres.url.replace("@", "@127.0.0.1:9,"): "public",
    }
    for url, schema in schemas.items():
        assert rows(shop.run("db", env={"REPORTQ_SECRET_SHOP_DB": url})) == [[schema]]

    faults = {
        f"{postgres.url}?target_session_attrs=standby": "`target_session_attrs` asks for",
        f"{postgres.url}?sslcert=me.pem": "the option `sslcert`",
        f"{postgres.url}?sslmode=always": "`sslmode`",
        postgres.url.replace(f":{postgres.port}", ":port"): "a port",
        f"mysql{rest}": "is not a URL like postgres://",
    }
    for url, cause in faults.items():
        assert cause in shop.refusal(
            "db", env={"REPORTQ_SECRET_SHOP_DB": url, "REPORTQ_MAX_ATTEMPTS": "1"}
        )


def test_the_json_of_rds_is_read_and_keys_replace_its_parts(
    shop: Reportq, postgres: Postgres
) -> None:
    password = "p@ss/w:rd?#%41'\\ é"
    postgres.psql(f"create role json_user login password $${password}$$")
    managed = {"username": "json_user", "password": password}
    whole = managed | {
        "engine": "postgres",
        "host": "127.0.0.1",
        "port": postgres.port,
        "dbname": "postgres",
    }
    query = "select current_user, current_database()"

    def run(secret: object, keys: str = "") -> Reportq:
        shop.define(
            "db", f'[tables.t]\npostgres = {{ secret = "shop-db"{keys} }}\nquery = "{query}"'
        )
        shop.env["REPORTQ_SECRET_SHOP_DB"] = json.dumps(secret)
        return shop

    assert rows(run(whole).run("db")) == [["json_user", "postgres"]]
    assert rows(
        run(whole | {"port": str(postgres.port)}, ', database = "template1"').run("db")
    ) == [["json_user", "template1"]]
    place = f', host = "127.0.0.1", port = {postgres.port}, database = "postgres"'
    assert rows(run(managed, place).run("db")) == [["json_user", "postgres"]]
    assert "write `host` beside `secret`" in run(managed).refusal("db")
    assert "offers no TLS" in run(whole, ', sslmode = "require"').refusal("db")
    message = run({"user": password}).refusal("db")
    assert "JSON as RDS keeps it" in message
    assert password not in message


def postgres_password(client: BinaryIO) -> bytes:
    """Asks for the password in clear, as RDS does of an IAM user, and refuses it."""

    def message() -> bytes:
        return client.read(struct.unpack("!I", client.read(4))[0] - 4)

    def send(data: bytes) -> None:
        client.write(data)
        client.flush()

    message()
    send(b"N")
    message()
    send(b"R" + struct.pack("!II", 8, 3))
    client.read(1)
    password = message()
    error = b"SFATAL\0C28000\0MPAM authentication failed\0\0"
    send(b"E" + struct.pack("!I", len(error) + 4) + error)
    return password


def mysql_password(client: BinaryIO) -> bytes:
    def exchange(number: int, packet: bytes) -> bytes:
        client.write(len(packet).to_bytes(3, "little") + bytes([number]) + packet)
        client.flush()
        return client.read(int.from_bytes(client.read(4)[:3], "little"))

    # Protocol 4.1 with authentication plugins, and no TLS.
    flags = struct.pack("<HBHHB10x", 0xF7FF, 45, 2, 0x0008, 21)
    greeting = b"\x0a8.4.0\0\1\0\0\0saltsalt\0" + flags + b"saltsaltsalt\0mysql_native_password\0"
    if not exchange(0, greeting):
        return b""
    password = exchange(2, b"\xfemysql_clear_password\0")
    exchange(4, b"\xff\x15\x04#28000Access denied")
    return password


@pytest.mark.parametrize(
    ("key", "take_password"), [("postgres", postgres_password), ("mysql", mysql_password)]
)
def test_iam_signs_in_with_the_token_that_botocore_makes(
    reportq: Reportq, key: str, take_password: Callable[[Any], bytes]
) -> None:
    def listen() -> str:
        password = b""
        while not password:
            with server.accept()[0] as client, client.makefile("rwb") as stream:
                password = take_password(stream)
        return password.rstrip(b"\0").decode()

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)
        port, heard = server.getsockname()[1], pool.submit(listen)
        keys = f'iam = true, host = "127.0.0.1", port = {port}, user = "report er@x"'
        reportq.define(
            "db", f'[tables.t]\n{key} = {{ {keys} }}\nregion = "eu-west-1"\nquery = "select 1"'
        )
        message = reportq.refusal(
            "db", env={"AWS_SESSION_TOKEN": "a+b/c=", "REPORTQ_MAX_ATTEMPTS": "1"}
        )
        token = heard.result()

    ours = urlsplit(f"//{token}")
    signed_at = datetime.strptime(parse_qs(ours.query)["X-Amz-Date"][0], "%Y%m%dT%H%M%SZ").replace(
        tzinfo=UTC
    )
    session: Any = boto3.Session("test", "test", "a+b/c=", region_name="eu-west-1")
    rds = session.client("rds", endpoint_url="http://127.0.0.1:9")
    with patch("botocore.auth.get_current_datetime", return_value=signed_at):
        theirs = urlsplit("//" + rds.generate_db_auth_token("127.0.0.1", port, "report er@x"))
    assert (ours.netloc, parse_qs(ours.query)) == (theirs.netloc, parse_qs(theirs.query))
    assert "`DatabaseUsers`" in message
    assert token not in message
