"""The format `docx`: which reports offer it, and the sample's letter."""

from formats.readers import pdf_text
from harness import Reportq, Serve
from word.letters import TEMPLATE, Letter
from word.templates import WORD_TYPE, document


def test_a_report_may_have_a_template_of_each_kind(letter: Letter, reportq: Reportq) -> None:
    definition = f'sql = "select 7 as n"\ntemplate = ["templates/a.typ", "{TEMPLATE}"]'
    reportq.define("letter", definition)
    reportq.write("templates/a.typ", "Typst #sys.inputs.rows.first().n")
    assert letter.fill(document("Word {{ rows[0].n }}")).paragraphs == ["Word 7"]
    assert pdf_text(reportq.run("letter", format="pdf")) == "Typst 7"
    assert reportq.run("letter").read_text(encoding="utf-8-sig").split() == ["n", "7"]


def test_two_word_templates_are_refused(letter: Letter, reportq: Reportq) -> None:
    reportq.define("letter", f'sql = "select 7"\ntemplate = ["{TEMPLATE}", "{TEMPLATE}"]')
    assert "template" in letter.mistakes(document("Hello"))


def test_docx_is_offered_only_with_a_word_template(
    letter: Letter, reportq: Reportq, serve: Serve
) -> None:
    reportq.write(TEMPLATE, document("{{ title }}"))
    reportq.write("templates/a.typ", "Hello")
    reportq.define("plain", 'sql = "select 1"')
    reportq.define("typst", 'sql = "select 1"\ntemplate = "templates/a.typ"')
    server = serve()

    items = server.json("GET", "/definitions")["items"]
    assert [each["name"] for each in items if "docx" in each["formats"]] == ["letter"]
    for report in ("plain", "typst"):
        answer = server.call("POST", "/reports", json={"report": report, "format": "docx"})
        assert answer.status_code == 400 and "template" in answer.text

    hashcode = server.request("letter", format="docx")
    assert letter.accept(server.download(hashcode)).paragraphs == ["Offer"]
    url = server.get(hashcode)["file"]["url"]
    headers = server.call("GET", url.removeprefix(server.url)).headers
    assert headers["Content-Type"] == f"{WORD_TYPE}.document"
    assert "letter.docx" in headers["Content-Disposition"]


def test_the_samples_reminder(letter: Letter, reportq: Reportq) -> None:
    reportq("init", "shop")
    reportq("run", "reminder", "--catalog", "shop", "--state", reportq.state, "-o", "out.docx")
    output = letter.accept((reportq.folder / "out.docx").read_bytes())
    assert {"Account C007", "30 June 2026", "Payment reminder"} <= set(output.paragraphs)
    _, *amounts, total = [row[-1] for row in output.tables[-1]]
    cents = [int(text.translate(str.maketrans("", "", "$,."))) for text in [*amounts, total]]
    assert sum(cents[:-1]) == cents[-1] > 0
    assert total in " ".join(output.paragraphs) and "{" not in "".join(output.texts())
