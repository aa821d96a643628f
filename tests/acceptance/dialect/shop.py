"""A small shop, with the same rows as CSV files and as PostgreSQL tables."""

import csv
import io
import json
import random
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from harness import Postgres

Row = list[Any]

COLUMNS = {
    "buyers": "id int, name text, city text, zip text, born date, vip boolean, referrer int",
    "items": "id int, sku text, title text, price numeric(10,2), kilos numeric(6,3), stock int, "
    "attrs jsonb",
    "sales": "id int, buyer_id int, item_id int, day date, paid_at timestamptz, made timestamp, "
    "sent timestamp, status text, area text, total numeric(12,2), fee numeric(8,2), qty int, "
    "cents int, memo text",
}

NAMES = ["Ada Ng", "ada ng", "ÅSA LIND", "bo o'hara", "Émile-Jean", "Zoë Straße", "Ünal Öz", "陈伟"]
CITIES = ["Lyon", "lyon", "São Paulo", "St. Ives", None, "Ærøskøbing"]
MEMOS = [None, None, "gift", "Gift ", "50% off", "a_b", "call, then\nship", "C:\\new", "#7 of 12"]
TITLES = ["Awl", "awl set", "Éclair tin", "Rope 10 m", "Rope 2 m", "zinc_plate", "Mat 100%"]
ATTRIBUTES: list[Any] = [
    {"colour": "teal", "tags": ["b", "a"], "box": {"w": 9, "h": 10.5}, "new": True},
    {"colour": "Red", "tags": [], "box": {"w": 12, "h": 4}, "new": False},
    {"colour": None, "watts": 7.25},
    {"watts": 60, "tags": ["a", 1, None]},
    {},
    None,
    {"colour": "red", "watts": -3, "box": {"w": 9}},
]
# Beside the ends of months and years, and the clock changes of New York, Paris and Santiago.
MOMENTS = [
    "2023-12-31 23:30:00",
    "2024-01-31 09:15:30.25",
    "2024-02-29 12:00:00",
    "2024-03-09 07:30:00",
    "2024-03-10 02:30:00",
    "2024-03-10 07:00:00",
    "2024-03-31 01:00:00",
    "2024-09-07 04:00:00",
    "2024-10-27 00:30:00",
    "2024-11-03 01:30:00",
    "2024-11-03 05:30:00",
    "2024-11-03 06:30:00",
    "2024-12-30 00:00:00",
    "2025-01-01 00:00:00.999999",
]


def rows() -> dict[str, list[Row]]:
    chance = random.Random(13)

    def maybe(value: Any) -> Any:
        return None if chance.random() < 0.15 else value

    def buyer(n: int, name: str) -> Row:
        born = date(1980, 1, 31) + timedelta(days=1490 * n + 29)
        zip_code = f"0{chance.randrange(1000, 9999)}"
        vip = [True, False, None][n % 3]
        return [n, name, CITIES[n % 6], zip_code, maybe(born), vip, n // 3 or None]

    def item(n: int, title: str) -> Row:
        price, kilos = f"{chance.randrange(1, 30000) / 100:.2f}", f"{n * n * 0.125:.3f}"
        attributes = None if ATTRIBUTES[n - 1] is None else json.dumps(ATTRIBUTES[n - 1])
        return [n, f"K-{n * 17:03}", title, price, maybe(kilos), n % 3 * 40, attributes]

    def sale(n: int) -> Row:
        made = datetime.fromisoformat(MOMENTS[n % len(MOMENTS)]) + timedelta(days=n // 20 * 3)
        sent = made + timedelta(minutes=chance.choice([-90, 0, 45, 1440, 2900, 65_000]))
        cents = chance.choice([0, 50, 199, 250, 1005, -75, 123_456])
        total = f"{chance.choice([cents, chance.randrange(-9000, 700_000)]) / 100:.2f}"
        people = [maybe(chance.randrange(1, 7)), maybe(chance.randrange(1, 10))]
        times = [made.date(), maybe(f"{made.isoformat()}Z"), made, maybe(sent)]
        words = [chance.choice(["paid", "open", "Void"]), maybe(chance.choice(["east", "West"]))]
        fee = maybe(chance.choice(["0.00", "2.50", "4.95"]))
        return [n, *people, *times, *words, total, fee, chance.randrange(9), cents, MEMOS[n % 9]]

    return {
        "buyers": [buyer(n, name) for n, name in enumerate(NAMES, 1)],
        "items": [item(n, title) for n, title in enumerate(TITLES, 1)],
        "sales": [sale(n) for n in range(1, 33)],
    }


def as_csv(table: str) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(column.split()[0] for column in COLUMNS[table].split(", "))
    for row in rows()[table]:
        quoted = ("" if cell is None else '"' + str(cell).replace('"', '""') + '"' for cell in row)
        text.write(",".join(quoted) + "\r\n")
    return text.getvalue()


def new_database(server: Postgres, name: str) -> Postgres:
    """One that sorts text by ICU's rules."""
    options = "template template0 locale_provider icu icu_locale 'und' locale 'C'"
    server.psql(f"drop database if exists {name}; create database {name} {options};")
    return replace(server, database=name)


def load(server: Postgres) -> Postgres:
    database = new_database(server, "shop")
    for table, columns in COLUMNS.items():
        copy = f"copy {table} from stdin (format csv, header);"
        database.psql(f"create table {table} ({columns});\n{copy}\n{as_csv(table)}\\.\r\n")
    return database


def files() -> dict[str, str]:
    return {table: as_csv(table) for table in COLUMNS}
