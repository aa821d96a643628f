"""The brand, and the pictures that a Word template names, reach a stack's workers."""

import base64

from harness import Emulator, Reportq
from harness.stack import Stack
from word.outputs import Output
from word.templates import document, png

LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="3"><path d="M0 0h9v3z"/></svg>'


def published_pictures(stack: Stack, ministack: Emulator) -> set[str]:
    pages = ministack.client("s3").get_paginator("list_objects_v2")
    keys = pages.paginate(Bucket=stack.outputs["Bucket"]).search("Contents[].Key")
    return {key for key in keys if key and key.endswith(".png")}


def test_publish_uploads_the_brand_and_its_logo(stack: Stack, reportq: Reportq) -> None:
    reportq.define("one", 'sql = "select 1 as n"')
    reportq.write("art/logo.svg", LOGO)
    reportq.write("brand.toml", 'logo = "./art/logo.svg"\nfooter = "Smith and Sons"')

    stack.publish(reportq)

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
    earlier = published_pictures(stack, ministack)

    stack.publish(reportq)

    added = published_pictures(stack, ministack) - earlier
    assert {key.partition("/files/")[2] for key in added} == set(files)
    letter = Output(stack.api().download(stack.api().request("letter", format="docx")))
    assert not letter.faults()
    assert set(files.values()) <= set(letter.parts.values())
