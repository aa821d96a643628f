"""One IAM stack for the whole run. Each test publishes a catalog of its own to it."""

import os
from collections.abc import Iterator

import pytest

from harness import Emulator
from harness.stack import Destinations, Grants, Stack


@pytest.fixture(scope="session")
def cloud(request: pytest.FixtureRequest) -> Emulator:
    """MiniStack, unless REPORTQ_TEST_STACK_ENDPOINT names an emulator that is running already."""
    url = os.environ.get("REPORTQ_TEST_STACK_ENDPOINT")
    return Emulator(url) if url else request.getfixturevalue("ministack")


@pytest.fixture(scope="session")
def grants(cloud: Emulator) -> Grants:
    return Grants(cloud)


@pytest.fixture(scope="session")
def destinations(cloud: Emulator) -> Destinations:
    return Destinations(cloud)


@pytest.fixture(scope="session")
def stack(
    cloud: Emulator,
    grants: Grants,
    destinations: Destinations,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[Stack]:
    folder = tmp_path_factory.mktemp("stack")
    quick = {"MaxAttempts": "2", "RetryBase": "200ms", "Lease": "5s"}
    granted = grants.parameters | destinations.parameters
    deployed = Stack(cloud, folder, PlainHttp="allow", **quick, **granted)
    destinations.trust(deployed.outputs["RelayRole"])
    yield deployed
    # A function gets over some refused calls with a warning, which would hide a gap in its role.
    entries = [entry for entry in deployed.logs() if entry.get("level") in ("WARN", "ERROR")]
    excused = [entry["span"] for entry in entries if entry.get("event") in deployed.meant_to_fail]
    warnings = [str(entry) for entry in entries if entry.get("span") not in excused]
    # MiniStack does not look up a query's workgroup, and so refuses every call about a query.
    warnings = [warning for warning in warnings if "athena:StopQueryExecution" not in warning]
    assert [warning for warning in warnings if "AccessDenied" in warning] == []
