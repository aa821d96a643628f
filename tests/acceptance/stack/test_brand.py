"""The brand reaches a stack's workers."""

import base64

from harness import Reportq
from harness.stack import Stack

LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="3"><path d="M0 0h9v3z"/></svg>'


def test_publish_uploads_the_brand_and_its_logo(stack: Stack, reportq: Reportq) -> None:
    reportq.define("one", 'sql = "select 1 as n"')
    reportq.write("art/logo.svg", LOGO)
    reportq.write("brand.toml", 'logo = "./art/logo.svg"\nfooter = "Smith and Sons"')

    reportq("publish", "--stack", stack.name, "--catalog", reportq.catalog, env=stack.publisher.env)

    html = stack.api().download(stack.api().request("one", format="html"))
    assert base64.b64encode(LOGO) in html and b"Smith and Sons" in html
