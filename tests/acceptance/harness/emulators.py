"""MiniStack and LocalStack, on free ports of loopback."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import boto3
import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.processes import ROOT, environment, free_port, listening, tool


@dataclass(frozen=True)
class Emulator:
    url: str

    @property
    def env(self) -> dict[str, str]:
        """An environment whose AWS clients reach this emulator."""
        return environment(self.url)

    def client(self, service: str) -> Any:
        session: Any = boto3.Session("test", "test", region_name="us-east-1")
        return session.client(service, endpoint_url=self.url)

    def athena(self, action: str, **request: Any) -> Any:
        """boto3 speaks CBOR to Athena, and MiniStack knows only JSON."""
        signed = AWSRequest(
            "POST", self.url, {"X-Amz-Target": f"AmazonAthena.{action}"}, json.dumps(request)
        )
        SigV4Auth(Credentials("test", "test"), "athena", "us-east-1").add_auth(signed)
        answer = requests.post(self.url, signed.data, headers=dict(signed.headers), timeout=60)
        assert answer.ok, answer.text
        return answer.json()

    def mail_to(self, address: str) -> list[dict[str, Any]]:
        """What MiniStack's SES has taken for an address: its text, but no attachment or header."""
        answer = requests.get(f"{self.url}/_ministack/ses/messages", timeout=60)
        accounts = answer.json()["messages"].values()
        return [each for sent in accounts for each in sent if address in " ".join(each["To"])]


@contextmanager
def running_emulator(name: str, folder: Path) -> Iterator[Emulator]:
    tool(name)
    port = free_port()
    command: list[str | Path] = [ROOT / "infra/emulator" / name, str(port), folder]
    env = environment() | {"TMPDIR": str(folder)}
    with listening(command, port, folder / f"{name}.log", env, cwd=folder):
        yield Emulator(f"http://127.0.0.1:{port}")
