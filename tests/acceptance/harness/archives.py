"""The archives of a release, made from the dev builds by infra/release-archive."""

import shlex
import subprocess
from pathlib import Path

from harness.processes import ROOT, binary, environment

FUNCTIONS = sorted(f"reportq-{crate.name}" for crate in (ROOT / "functions").iterdir())


def lambda_dir(folder: Path) -> Path:
    """What `cargo lambda build` writes, with a script that starts the dev build for each binary.

    A dev build of the worker is larger than Lambda's package limit, which MiniStack enforces.
    """
    for name in ["reportq", *FUNCTIONS]:
        bootstrap = folder / name / "bootstrap"
        bootstrap.parent.mkdir(parents=True)
        bootstrap.write_text(f'#!/bin/sh\nexec {shlex.quote(str(binary(name)))} "$@"\n')
    return folder


def release_archive(kind: str, binaries: Path, output: Path) -> subprocess.CompletedProcess[str]:
    options = [kind, f"--lambda-dir={binaries}", f"--output={output}"]
    return subprocess.run(
        [ROOT / "infra/release-archive", *options],
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
    )


def unpacked(kind: str, folder: Path) -> Path:
    """Makes an archive in `folder`, checks and unpacks it as a user does, and returns its root."""
    done = release_archive(kind, lambda_dir(folder / "lambda"), folder)
    assert done.returncode == 0, done.stderr
    archive = Path(done.stdout.strip())
    subprocess.run(["sha256sum", "--check", "--quiet", f"{archive}.sha256"], cwd=folder, check=True)
    subprocess.run(["tar", "-xzf", archive], cwd=folder, check=True)
    return folder / archive.name.removesuffix(".tar.gz")
