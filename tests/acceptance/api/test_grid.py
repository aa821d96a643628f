"""A request's `columns`, `sort` and `filename`, hidden columns, relative dates and UUIDs."""

import json
import zipfile
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import pyarrow.parquet as pq
import pytest
import requests

from api.support import assert_nothing_stored, problem
from formats.readers import Page, csv_rows, pdf_text, xlsx_rows
from harness import Reportq, Serve

ORDERS = """
sql = "select * from orders {order}"
tables.orders.path = "orders.csv"
params.label = {{ type = "text", default = "all", filters = false }}

[columns]
id = {{ label = "Order" }}
customer = {{}}
net = {{ total = "sum" }}
cost = {{ hidden = true }}

[[charts]]
type = "bar"
x = "customer"
y = "net"
"""
ROWS = "id,customer,net,cost,note\n1,bob,5,7771,a\n2,Åsa,,7772,b\n3,Adam,5,7773,c\n4,bob,9,7774,d\n"


@pytest.fixture(autouse=True)
def orders(reportq: Reportq) -> None:
    reportq.write("orders.csv", ROWS)
    reportq.define("orders", ORDERS.format(order=""))


def ids(reportq: Reportq, *args: str) -> str:
    return "".join(row[0] for row in csv_rows(reportq.run("orders", "--columns", "id", *args))[1:])


def test_columns_come_in_the_order_asked_for_in_any_letter_case(reportq: Reportq) -> None:
    rows = csv_rows(reportq.run("orders", "--columns", "NET, id"))
    assert rows[:2] == [["net", "id"], ["5", "1"]]


@pytest.mark.parametrize(
    ("order", "sort", "expected"),
    [
        ("", "-net", "4132"),
        ("", "net", "1342"),
        ("order by id desc", "net", "3142"),
        ("order by id desc limit 3", "-net", "432"),
        ("", "customer,-id", "3241"),
    ],
)
def test_nulls_come_last_and_ties_keep_the_order_of_the_sql(
    reportq: Reportq, order: str, sort: str, expected: str
) -> None:
    reportq.define("orders", ORDERS.format(order=order))
    assert ids(reportq, "--sort", sort) == expected


def test_ties_keep_their_order_across_many_batches(reportq: Reportq) -> None:
    lines = (f"{n},c,{n % 3},1,x\n" for n in range(60_000))
    reportq.write("orders.csv", "id,customer,net,cost,note\n" + "".join(lines))
    found = [int(row[0]) for row in csv_rows(reportq.run("orders", "--sort=-net"))[1:]]
    assert found == sorted(range(60_000), key=lambda n: -(n % 3))


def test_a_hidden_column_reaches_no_file(reportq: Reportq) -> None:
    reportq.define("orders", ORDERS.format(order="").replace("*", "*, cost"))
    workbook = zipfile.ZipFile(reportq.run("orders", format="xlsx"))
    texts = [reportq.run("orders", format=kind).read_text() for kind in ("csv", "jsonl", "html")]
    texts += [
        "".join(workbook.read(name).decode() for name in workbook.namelist()),
        pdf_text(reportq.run("orders", format="pdf")),
        str(pq.read_table(reportq.run("orders", format="parquet")).to_pylist()),
    ]
    reportq.write("templates/all.typ", "#repr(sys.inputs.rows) #repr(sys.inputs.shown)")
    reportq.define("orders", 'template = "templates/all.typ"' + ORDERS.format(order=""))
    texts.append(pdf_text(reportq.run("orders", format="pdf")))
    for text in texts:
        assert "note" in text and "7771" not in text and "cost" not in text


def test_no_warning_quotes_a_hidden_column(reportq: Reportq) -> None:
    lines = "".join(f"{n},a,1,{n},{n}\n" for n in range(50))
    reportq.write("orders.csv", f"id,customer,net,cost,note\n{lines}50,a,1,secret,open\n")
    told = reportq("run", "orders", *reportq.local).stderr
    assert "open" in told and "secret" not in told


def test_a_repeat_of_a_hidden_column_cannot_come_back_as_a_currency(reportq: Reportq) -> None:
    columns = 'columns = { c.hidden = true, n.currency.column = "c_2" }'
    reportq.define("orders", f"sql = \"select 1 as n, 'EUR' as c, 'secret' as c\"\n{columns}")
    assert "repeat of a hidden column" in reportq.refusal("orders", format="html")


def test_a_misspelt_hidden_column_fails_every_format(reportq: Reportq) -> None:
    reportq.define("orders", ORDERS.format(order="").replace("cost =", "cots ="))
    assert "no column `cots`" in reportq.refusal("orders")
    assert "did you mean `cost`" in reportq("check", *reportq.local, check=False).stderr


def test_totals_and_charts_follow_the_choice(reportq: Reportq) -> None:
    page = Page(reportq.run("orders", "--columns", "customer,net", format="html"))
    assert (page.rows[-1], "svg" in page.tags) == (["Total", "19"], True)
    page = Page(reportq.run("orders", "--columns", "customer,id", format="html"))
    assert (page.rows[-1], "svg" in page.tags) == (["bob", "4"], False)
    rows = xlsx_rows(reportq.run("orders", "--columns", "net,id", format="xlsx"))
    assert (rows[0], rows[-1]) == (["net", "Order"], [19, "Total"])


def test_a_column_that_nothing_needs_is_not_read(reportq: Reportq) -> None:
    reportq.write("orders.csv", "id,customer,net,cost\n1,a,12.50,01/02/2026\n2,b,oops,03/04/2026\n")
    declared = 'tables.orders.columns.net = "decimal"\n'
    reportq.define("orders", declared + ORDERS.format(order=""))
    assert "oops" in reportq.refusal("orders")
    assert ids(reportq) == "12"


def test_a_source_with_no_columns_gives_an_empty_file(reportq: Reportq) -> None:
    reportq.write("none.json", "[]")
    reportq.define("orders", ORDERS.format(order="").replace("orders.csv", "none.json"))
    assert csv_rows(reportq.run("orders", "--columns", "net,id", "--sort=customer")) == [
        ["net", "id"]
    ]
    assert Page(reportq.run("orders", format="html")).rows[0] == ["Order", "customer", "net"]


def test_a_bad_value_is_a_400_that_names_its_field(serve: Serve) -> None:
    server = serve()
    wrong: dict[str, list[Any]] = {
        "columns": [[], ["note"], ["cost"], ["id", "ID"], ['id" from x --'], "id"],
        "sort": [["cost"], ["-"], ["net", "-net"], ["net desc"]],
        "locale": ["german", "xx", "", "de\r\nX: y", "th-u-ca-buddhist"],
        "filename": ["../up", "a\\b", "a\r\nSet-Cookie: x", "..", " ", "{nope}", "{", "x" * 201],
    }
    for field, values in wrong.items():
        for value in values:
            answer = server.call("POST", "/reports", json={"report": "orders", field: value})
            assert "cost," not in problem(answer, 400, "invalid_request", field)
    assert_nothing_stored(server)


def test_each_field_is_in_the_hashcode_and_spelling_is_not(reportq: Reportq, serve: Serve) -> None:
    reportq.define("orders", 'reuse_for = "1h"' + ORDERS.format(order=""))
    server = serve()
    fields: list[dict[str, Any]] = [
        {},
        {"columns": ["id", "net"]},
        {"columns": ["net", "id"]},
        {"sort": ["net"]},
        {"sort": ["-net"]},
        {"locale": "de-CH"},
        {"filename": "x"},
        {"claims": {"a": 1}},
        {"claims": {"a": 2}},
    ]
    hashcodes = [server.request("orders", **each) for each in fields]
    assert len(set(hashcodes)) == len(fields)
    assert server.request("orders", sort=[]) == hashcodes[0]
    assert server.request("orders", columns=["ID", "Net"]) == hashcodes[1]
    assert server.request("orders", locale="DE_ch") == hashcodes[5]
    listed = server.json("GET", "/definitions")["items"][0]["columns"]
    assert [each["label"] for each in listed] == ["Order", "customer", "net"]


def test_a_name_is_text(reportq: Reportq, serve: Serve) -> None:
    reportq.define("orders", 'filename = "{label}"' + ORDERS.format(order=""))
    server = serve()

    def saved_as(**fields: Any) -> str:
        file = server.wait(server.request("orders", **fields))["file"]
        header = requests.get(file["url"], timeout=60).headers["Content-Disposition"]
        assert unquote(header.partition("filename*=UTF-8''")[2]) == file["name"]
        return str(file["name"])

    assert saved_as() == "all.csv"
    assert saved_as(params={"label": '../a\r\nb"{date}'}) == "_a__b__date_.csv"
    assert saved_as(params={"label": ".."}) == "report.csv"
    assert len(saved_as(params={"label": "表" * 500}).encode()) < 255
    assert saved_as(filename="Bestellungen März.CSV") == "Bestellungen März.CSV"
    assert saved_as(filename="{report}: {label}", format="pdf") == "orders_ all.pdf"
    reportq("run", "orders", *reportq.local, "--filename", "März")
    assert (reportq.folder / "März.csv").exists()


def test_a_relative_date_is_worked_out_in_the_zone_of_the_request(
    reportq: Reportq, serve: Serve
) -> None:
    day = 'params.day = { type = "date", default = "yesterday" }'
    reportq.define("day", f'sql = "select $day"\nfilename = "{{day}} {{date}}"\n{day}')
    server = serve()
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):
        before = datetime.now(ZoneInfo(zone)).date()
        report = server.get(server.request("day", timezone=zone))
        todays = {before, datetime.now(ZoneInfo(zone)).date()}
        assert report["filename"] in {f"{today - timedelta(1)} {today}" for today in todays}
    answer = server.call("POST", "/reports", json={"report": "day", "params": {"day": "last week"}})
    assert "start of" in problem(answer, 400, "invalid_request", "params.day")


def test_a_uuid_equals_any_spelling_of_itself(reportq: Reportq) -> None:
    one = "0b9f6c1e-7d2a-4c58-9e31-5a8d4f6b2c70"
    reportq.write("ids.csv", f"n,id\n1,{one}\n2,{{{one.upper()}}}\n3,{one[:-1]}1\n4,unknown\n")
    for test, is_list in (("= $id", False), ("= any($id)", True), ("in ($id)", True)):
        param = f'params.id = {{ type = "uuid", list = {json.dumps(is_list)} }}'
        sql = f'sql = "select n from t where id {test}"'
        reportq.define("ids", f'{sql}\n{param}\ntables.t.path = "ids.csv"')
        assert csv_rows(reportq.run("ids", "-p", f"id={one.upper()}")) == [["n"], ["1"], ["2"]]
    assert "is not a UUID" in reportq.refusal("ids", "-p", "id=17")
