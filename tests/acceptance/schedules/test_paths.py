"""Files in folders and buckets."""

import random
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import pytest

from api.support import Json
from harness import Emulator, Reply, Reportq, Serve, Server, Service, eventually
from schedules.support import define_bytes, delivered, lines, path, statuses

# Over one part of an upload, and no multiple of one.
LARGE = 20_000_003

# Reads all that is where the destinations `keep` and `replace` lead, with anything half done.
Files = Callable[[], dict[str, bytes]]


def point_at(reportq: Reportq, where: str) -> None:
    toml = f'[keep]\npath = "{where}"\n[replace]\npath = "{where}"\noverwrite = true'
    reportq.write("destinations.toml", toml)


def folder(reportq: Reportq) -> Files:
    drop = reportq.folder / "not/there/yet"
    point_at(reportq, str(drop))

    def read() -> dict[str, bytes]:
        try:
            return {file.name: file.read_bytes() for file in drop.glob("*")}
        except FileNotFoundError:
            # A draft was renamed meanwhile.
            return read()

    return read


def bucket(reportq: Reportq, localstack: Emulator) -> Files:
    s3, name = localstack.client("s3"), f"drop-{uuid4()}"
    s3.create_bucket(Bucket=name)
    reportq.env |= localstack.env
    point_at(reportq, f"s3://{name}/in box")

    def read() -> dict[str, bytes]:
        uploads = s3.list_multipart_uploads(Bucket=name).get("Uploads", [])
        keys = (each["Key"] for each in s3.list_objects_v2(Bucket=name).get("Contents", []))
        return {each["UploadId"]: b"" for each in uploads} | {
            key.removeprefix("in box/"): s3.get_object(Bucket=name, Key=key)["Body"].read()
            for key in keys
        }

    return read


@pytest.fixture(params=["folder", "bucket"])
def files(request: pytest.FixtureRequest, reportq: Reportq) -> Files:
    if request.param == "folder":
        return folder(reportq)
    return bucket(reportq, request.getfixturevalue("localstack"))


def send(server: Server, destination: str, report: str = "note", **body: Any) -> Json:
    [delivery] = delivered(server, server.request(report, deliver=[path(destination)], **body))
    return delivery


def test_other_bytes_are_replaced_only_with_overwrite(files: Files, serve: Serve) -> None:
    def put(destination: str, text: str) -> Json:
        return send(server, destination, filename="März + 1", params={"text": text})

    def contents() -> dict[str, list[str]]:
        return {name: lines(content) for name, content in files().items()}

    server = serve()
    first, same, other = put("keep", "one"), put("keep", "one"), put("keep", "two")
    assert statuses([first, same, other]) == ["sent", "sent", "failed"]
    assert first["id"] != same["id"] and first["to"] is None
    assert "overwrite" in other["error"]
    assert contents() == {"März + 1.csv": ["one"]}
    assert put("replace", "two")["status"] == "sent"
    assert contents() == {"März + 1.csv": ["two"]}


def test_a_large_file_arrives_whole_and_leaves_no_parts(
    reportq: Reportq, files: Files, serve: Serve, service: Service
) -> None:
    content = random.Random(1).randbytes(LARGE)
    define_bytes(reportq, service, content)
    server = serve()
    hashcode = server.request("bytes", deliver=[path("keep")])
    assert eventually(lambda: files().get("bytes.csv"), "the file to appear") == content
    assert statuses([*delivered(server, hashcode), send(server, "keep", "bytes")]) == ["sent"] * 2
    service.on("/bytes", Reply(body=content[:-1] + b"!", headers={"Content-Type": "text/csv"}))
    assert send(server, "keep", "bytes")["status"] == "failed"
    eventually(lambda: len(files()) == 1, "the refused file's parts to go")
    assert files() == {"bytes.csv": content}


def test_a_report_that_fails_leaves_nothing(reportq: Reportq, serve: Serve) -> None:
    files = folder(reportq)
    reportq.define("broken", 'sql = "select 1 / (20000 - value) as n from range(30000)"')
    delivery = send(serve(), "keep", "broken")
    assert (delivery["status"], delivery["error"]) == ("skipped", "the report failed")
    assert files() == {}


def test_a_parameter_cannot_lead_out_of_the_folder(reportq: Reportq, serve: Serve) -> None:
    files = folder(reportq)
    delivery = send(serve(), "keep", filename="{text}", params={"text": "../out"})
    assert delivery["status"] == "sent"
    assert list(files()) == ["_out.csv"]


def test_a_bucket_that_does_not_exist_fails_the_delivery(
    reportq: Reportq, serve: Serve, localstack: Emulator
) -> None:
    point_at(reportq, "s3://no-such-drop/")
    delivery = send(serve(env=localstack.env), "keep")
    assert delivery["status"] == "failed" and "bucket" in delivery["error"].lower()
