"""Numbers, dates and the order of text agree with Node's `Intl`, which is ICU4C."""

import json
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa

from formats.readers import Page, define_rows, output_of
from harness import Reportq

LOCALES = """
ar-EG bn cs da de de-AT de-CH el en en-GB en-IN es es-MX fa fi fr fr-CA he
hi hu it ja ko nb nl pl pt-BR pt-PT ru sv th tr uk vi zh zh-TW
"""
NUMBERS = ["1234567.891", "-1234.5", "0.125", "12345.0"]
DAYS = [date(2026, 1, 2), date(2026, 3, 31), date(2025, 9, 15), date(2026, 12, 24)]
MOMENTS = [datetime(2026, 1, 2, hour, 4, 5) for hour in (0, 9, 12, 23)]
WORDS = """
apple Apple Äpfel ångström Åsa aarhus zebra Öl Ørsted œuvre chata cesta hrad
csak cukor ñu nube ılık inek İzmir Irmak şeker sel łódź lody côte coté ёж
жук їжак ящик أحمد باب آب שלום ไก่ เกม खेल कमल 北京 上海 啊 東京 かき カキ 가방 나무 đi dê
a1 a10 a2 a-b ab
"""

SETTINGS = """
[columns]
fixed = { format = "#,##0.00" }
percent = { format = "#,##0.0%" }
eur = { currency = "EUR" }
jpy = { currency = "JPY" }
short = { format = "short" }
medium = { format = "medium" }
long = { format = "long" }
month = { format = "mmmm" }
weekday = { format = "dddd" }
time = { format = "medium" }
"""
EXPECTED = """
const [locale, numbers, days, moments, words] = JSON.parse(process.argv[1]);
const number = (options) => numbers.map(new Intl.NumberFormat(locale, options).format);
const digits = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });
const always = { timeZone: "UTC", calendar: "gregory" };
const date = (options, values = days) =>
  values.map((value) => new Date(value).toLocaleString(locale, { ...always, ...options }));
console.log(JSON.stringify({
  plain: number(digits(3)),
  fixed: number(digits(2)),
  percent: number({ style: "percent", ...digits(1) }),
  eur: number({ style: "currency", currency: "EUR" }),
  jpy: number({ style: "currency", currency: "JPY" }),
  short: date({ dateStyle: "short" }),
  medium: date({ dateStyle: "medium" }),
  long: date({ dateStyle: "long" }),
  month: date({ month: "long" }),
  weekday: date({ weekday: "long" }),
  time: date({ timeStyle: "medium" }, moments),
  order: words.sort(new Intl.Collator(locale).compare),
}));
"""
# Against Node 20, which has CLDR 48. docs/locales.md shows each.
DIFFERENCES = {
    "bn": ["percent"],
    "cs": ["short"],
    "de-AT": ["eur", "jpy"],
    "de-CH": ["eur"],
    "el": ["month"],
    "en-IN": ["medium", "time"],
    "es": ["jpy", "time"],
    "es-MX": ["eur", "jpy", "time"],
    "fa": ["long"],
    "fr": ["jpy"],
    "hi": ["long"],
    "hu": ["eur"],
    "it": ["jpy"],
    "ko": ["short", "medium", "time"],
    "nb": ["jpy"],
    "pl": ["jpy", "short"],
    "sv": ["jpy"],
    "uk": ["eur"],
    "vi": ["short", "long"],
}


def spaced(texts: list[str]) -> list[str]:
    """V8 makes the narrow space before AM a plain one. A last direction mark is never seen."""
    return [text.replace("\u202f", " ").removesuffix("\u061c") for text in texts]


def test_each_locale_agrees_but_for_the_listed_differences(reportq: Reportq) -> None:
    numbers = pa.array(map(Decimal, NUMBERS), pa.decimal128(12, 3))
    columns = dict.fromkeys(["plain", "fixed", "percent", "eur", "jpy"], numbers)
    columns |= dict.fromkeys(["short", "medium", "long", "month", "weekday"], DAYS)
    define_rows(reportq, columns | {"time": [moment.time() for moment in MOMENTS]}, SETTINGS)
    reportq.write("words.csv", "\n".join(["word", *WORDS.split()]))
    reportq.define("words", 'sql = "select * from t order by word"\ntables.t.path = "words.csv"')
    moments = [f"{moment.isoformat()}Z" for moment in MOMENTS]

    unlisted = []
    for locale in LOCALES.split():
        header, *rows = Page(reportq.run("rows", "--locale", locale, format="html")).rows
        ours = {name: [row[at] for row in rows] for at, name in enumerate(header)}
        ours["order"] = reportq.run("words", "--locale", locale).read_text().split()[1:]
        given = json.dumps([locale, NUMBERS, list(map(str, DAYS)), moments, WORDS.split()])
        for kind, theirs in json.loads(output_of("node", "-e", EXPECTED, given)).items():
            if spaced(ours[kind]) != spaced(theirs) and kind not in DIFFERENCES.get(locale, ()):
                unlisted.append(f"{locale} {kind}: {ours[kind]} {theirs}")
    assert not unlisted, "\n".join(unlisted)
