"""The archives of a release. Every stack in these tests is deployed from one."""

import os
import re
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, Reportq
from harness.archives import FUNCTIONS, lambda_dir, release_archive, unpacked
from harness.processes import environment
from harness.stack import Stack, read_template, sam


@pytest.fixture(scope="module")
def archive(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return unpacked("stack", tmp_path_factory.mktemp("archive"))


def test_the_deployed_archive_makes_its_samples_report(stack: Stack, reportq: Reportq) -> None:
    sample = stack.source / "examples/shop"
    if stack.source.parent.name == ".aws-sam":
        pytest.skip("REPORTQ_TEST_TEMPLATE names what `sam build` wrote, and no archive")
    reportq("run", "sales", "--catalog", sample, "--state", reportq.state, "-o", "local.csv")

    reportq("publish", "--stack", stack.name, "--catalog", sample, env=stack.publisher.env)
    reportq("run", "sales", *stack.flags, "-o", "sales.csv", env=stack.operator.env)

    made = (reportq.folder / "sales.csv").read_bytes()
    assert made == (reportq.folder / "local.csv").read_bytes()
    assert len(made.splitlines()) > 1


def test_its_template_differs_only_in_where_the_code_is(archive: Path) -> None:
    expected = read_template()
    del expected["Globals"]["Function"]["CodeUri"]
    for resource in expected["Resources"].values():
        if resource["Type"] == "AWS::Serverless::Function":
            name = resource.pop("Metadata")["BuildProperties"]["Binary"]
            resource["Properties"]["CodeUri"] = f"functions/{name}.zip"

    assert read_template(archive) == expected
    sam("validate", env=environment(), cwd=archive)


def test_each_zip_holds_its_function_as_lambda_runs_it(archive: Path) -> None:
    assert sorted(path.stem for path in (archive / "functions").iterdir()) == FUNCTIONS
    for name in FUNCTIONS:
        with zipfile.ZipFile(archive / f"functions/{name}.zip") as package:
            [entry] = package.infolist()
            assert (entry.filename, entry.external_attr >> 16) == ("bootstrap", 0o100755)
            assert entry.date_time == (1980, 1, 1, 0, 0, 0)
            assert package.read(entry) == (archive / f"../lambda/{name}/bootstrap").read_bytes()


def test_it_has_what_its_readme_names_and_the_notices_of_what_is_linked(archive: Path) -> None:
    readme = (archive / "README.md").read_text()
    named = re.findall(r"`([\w/]+\.(?:md|toml)|[A-Z]+-[A-Z-]+)`", readme)
    assert named and [name for name in named if not (archive / name).exists()] == []
    assert archive.name.removeprefix("reportq-stack-") in readme.splitlines()[0]

    notices = (archive / "THIRD-PARTY-NOTICES").read_text()
    assert "Apache DataFusion" in notices and "SIL OPEN FONT LICENSE" in notices.upper()
    # The embedded DynamoDB is in the CLI alone.
    assert "dynoxide" not in notices


def test_the_cli_is_where_cargo_binstall_looks(tmp_path: Path) -> None:
    folder = unpacked("cli", tmp_path)
    package = tomllib.loads((ROOT / "infra/cli/Cargo.toml").read_text())["package"]
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    version = workspace["package"]["version"]
    target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    values = {"name": package["name"], "version": version, "target": target, "bin": "reportq"}
    values |= {"repo": "REPO", "binary-ext": ""}

    def setting(key: str) -> str:
        template = package["metadata"]["binstall"][key]
        return re.sub(r"\{ (\S+) \}", lambda found: values[found[1]], template)

    assert setting("pkg-url") == f"REPO/releases/download/v{version}/{folder.name}.tar.gz"
    command = [str(tmp_path / setting("bin-dir")), "--version"]
    assert version in subprocess.check_output(command, env=environment(), text=True)
    assert {"LICENSE-APACHE", "LICENSE-MIT", "THIRD-PARTY-NOTICES"} < set(os.listdir(folder))


@pytest.mark.parametrize(
    ("header", "size", "words"),
    [
        (None, 0, "is missing"),
        (b"\x7fELF" + bytes(14) + b"\xb7\0", 64, "is built for aarch64"),
        (b"\x7fELF" + bytes(14) + b"\x3e\0", 250 * 2**20, "Lambda takes fewer than 262,144,000"),
    ],
    ids=["missing", "arm", "large"],
)
def test_a_function_that_lambda_could_not_run_is_refused(
    header: bytes | None, size: int, words: str, tmp_path: Path
) -> None:
    worker = lambda_dir(tmp_path / "lambda") / "reportq-worker/bootstrap"
    worker.unlink()
    if header:
        worker.write_bytes(header)
        os.truncate(worker, size)

    done = release_archive("stack", tmp_path / "lambda", tmp_path / "dist")

    assert done.returncode == 1
    assert done.stderr.startswith(str(worker)) and words in done.stderr
    assert not (tmp_path / "dist").exists()
