"""LibreOffice is slow to start, so it opens all the outputs in one run, after the last test."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from formats.readers import output_of
from harness import Reportq
from word.letters import Letter


@pytest.fixture(scope="session")
def outputs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("word")
    yield folder
    if files := sorted(folder.glob("*.docx")):
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        convert = ["--convert-to", "txt:Text", "--outdir", str(folder)]
        output_of("soffice", profile, "--headless", *convert, *files)
        unopened = [file.name for file in files if not file.with_suffix(".txt").exists()]
        assert unopened == [], "LibreOffice Writer cannot open these"


@pytest.fixture
def letter(reportq: Reportq, outputs: Path, request: pytest.FixtureRequest) -> Letter:
    name = re.sub(r"\W", "_", request.node.name)[:80]
    return Letter(reportq, outputs / f"{len(list(outputs.iterdir()))}-{name}")
