"""The brand, and the pictures that a Word template names, reach a stack's workers."""

import base64

from harness import Emulator, Reportq
from harness.stack import Stack
from word.templates import document, png, unpacked

LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="3"><path d="M0 0h9v3z"/></svg>'


def test_publish_uploads_the_brand_and_its_logo(stack: Stack, reportq: Reportq) -> None:
    reportq.define("one", 'sql = "select 1 as n"')
    reportq.write("art/logo.svg", LOGO)
    reportq.write("brand.toml", 'logo = "./art/logo.svg"\nfooter = "Smith and Sons"')

    reportq("publish", "--stack", stack.name, "--catalog", reportq.catalog, env=stack.publisher.env)

    html = stack.api().download(stack.api().request("one", format="html"))
    assert base64.b64encode(LOGO) in html and b"Smith and Sons" in html


def test_publish_uploads_the_pictures_that_a_template_names(
    stack: Stack, reportq: Reportq, ministack: Emulator
) -> None:
    files = {"templates/near.png": png(2, 2), "art/seal.png": png(3, 3), "top.png": png(4, 4)}
    for path, file in (files | {"art/other.png": png(5, 5)}).items():
        reportq.write(path, file)
    body = '{{ image("near.png") }}{{ image("art/seal.png") }}'
    reportq.write("templates/letter.docx", document(body, header='{{ image("top.png") }}'))
    reportq.define("letter", 'template = "templates/letter.docx"\nsql = "select 1 as n"')

    reportq("publish", "--stack", stack.name, "--catalog", reportq.catalog, env=stack.publisher.env)

    letter = stack.api().download(stack.api().request("letter", format="docx"))
    assert set(files.values()) <= set(unpacked(letter).values())
    listing = ministack.client("s3").list_objects_v2(Bucket=stack.outputs["Bucket"])
    assert not any(each["Key"].endswith("other.png") for each in listing["Contents"])
