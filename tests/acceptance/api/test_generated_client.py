"""A client that a public generator makes from `reportq openapi` knows each report."""

import shutil
import subprocess
from pathlib import Path

import pytest

from api.support import documented
from harness import ROOT, Reportq, Serve

TSC = [
    "node_modules/.bin/tsc",
    "--strict",
    "--target",
    "es2022",
    "--module",
    "nodenext",
    "--skipLibCheck",
]


def run(folder: Path, *command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.fixture
def project(reportq: Reportq) -> Path:
    """A TypeScript project with the types of the sample catalog."""
    folder = reportq.folder / "client"
    shutil.copytree(Path(__file__).parent / "generated_client", folder)
    shutil.copytree(ROOT / "examples/shop", reportq.catalog, dirs_exist_ok=True)
    document = reportq("openapi", "--catalog", reportq.catalog).stdout
    (folder / "openapi.json").write_text(document)
    install = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    generate = ["node_modules/.bin/openapi-typescript", "openapi.json", "-o", "reportq.d.ts"]
    for command in (install, generate):
        done = run(folder, *command)
        assert done.returncode == 0, done.stderr
    return folder


def test_it_makes_a_report_and_no_misspelling_compiles(project: Path, serve: Serve) -> None:
    server = serve()
    code = documented("api.md", "A typed client").replace("http://127.0.0.1:8080", server.url)
    (project / "good.ts").write_text(code)
    compiled = run(project, *TSC, "good.ts")
    assert compiled.returncode == 0, compiled.stdout
    hashcode = run(project, "node", "good.js").stdout.strip()
    assert server.download(hashcode).decode("utf-8-sig").startswith("day,amount\r\n")

    slips = {"since:": "snice:", '"paid"': '"payed"', '"-amount"': '"-amuont"', '"orders"': '"x"'}
    for number, (right, wrong) in enumerate(slips.items()):
        assert right in code
        (project / f"bad{number}.ts").write_text(code.replace(right, wrong))
    files = [f"bad{number}.ts" for number in range(len(slips))]
    errors = run(project, *TSC, "--noEmit", *files).stdout
    assert [file for file in files if f"{file}(" not in errors] == []
