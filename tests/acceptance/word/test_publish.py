"""`reportq publish` uploads the pictures that a Word template names."""

import pytest

from harness import Emulator
from harness.stack import Stack
from word.letters import TEMPLATE, Letter
from word.templates import document, png


def test_a_stack_has_the_pictures_that_a_template_names(
    letter: Letter, ministack: Emulator, tmp_path_factory: pytest.TempPathFactory
) -> None:
    files = {"templates/near.png": png(2, 2), "art/seal.png": png(3, 3), "top.png": png(4, 4)}
    for path, file in (files | {"art/other.png": png(5, 5)}).items():
        letter.reportq.write(path, file)
    body = '{{ image("near.png") }}{{ image("art/seal.png") }}'
    letter.reportq.write(TEMPLATE, document(body, header='{{ image("top.png") }}'))
    stack = Stack(ministack, tmp_path_factory.mktemp("stack"), PlainHttp="allow")

    stack.publish(letter.reportq)

    listing = ministack.client("s3").list_objects_v2(Bucket=stack.outputs["Bucket"])
    keys = [each["Key"] for each in listing["Contents"]]
    assert {key.partition("/files/")[2] for key in keys if key.endswith(".png")} == set(files)
    output = letter.accept(stack.api().download(stack.api().request("letter", format="docx")))
    assert set(files.values()) <= set(output.parts.values())
