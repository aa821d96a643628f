"""A billing product's tables in each kind of source, beside a copy that has one caller's rows."""

import json
import random
from dataclasses import dataclass, field

from harness import Reportq

Row = tuple[int | str | None, ...]

TENANT = "acme"
# A claim that a database has lost reads as 0 or as empty text.
OTHER_TENANTS = ["ACME", "globex", "0", "", *(f"t{n}" for n in range(6))]
REGIONS = ["north", "east"]
CLAIMS = {"tenant_id": TENANT, "regions": REGIONS}
AS_CALLER = [f"--claim=tenant_id={TENANT}", *(f"--claim=regions={name}" for name in REGIONS)]

COLUMNS = {
    "products": {"id": "int", "name": "text"},
    "customers": {
        "id": "int",
        "tenant_id": "text",
        "parent_id": "int",
        "name": "text",
        "region": "text",
    },
    "invoices": {
        "id": "int",
        "tenant_id": "text",
        "customer_id": "int",
        "number": "text",
        "total": "int",
    },
    "invoice_lines": {"id": "int", "invoice_id": "int", "product_id": "int", "quantity": "int"},
    "line_notes": {"id": "int", "line_id": "int", "note": "text"},
    "payments": {"id": "int", "tenant_id": "text", "invoice_id": "int", "reference": "text"},
}
EXACT_COLLATIONS = {"mysql": "utf8mb4_0900_bin", "mariadb": "utf8mb4_nopad_bin"}
FOREIGN_KEYS = {
    "invoice_lines": {"invoice_id": "invoices", "product_id": "products"},
    "line_notes": {"line_id": "invoice_lines"},
}

ACCESS = """\
tenant = "tenant_id"

[claims]
tenant_id = { type = "text" }
regions = { type = "text", list = true }

[tables]
invoices = { where = "tenant_id = $tenant_id" }
payments = { where = "tenant_id = $tenant_id" }
customers = { where = "tenant_id = $tenant_id and region = any($regions)" }
invoice_lines = { column = "invoice_id", in = "invoices.id" }
line_notes = { column = "line_id", in = "invoice_lines.id" }
products = { shared = true }
"""
PARAMETER = 'params.tenant = { type = "text", claim = "tenant_id" }'
# A query may use this one or not.
OPTIONAL_PARAMETER = PARAMETER.replace(" }", ", filters = false }")


def _all_rows() -> dict[str, list[Row]]:
    """Numbers repeat between tenants, keys cross them, and two names differ only by case."""
    pick = random.Random(26).choice
    tenants = [TENANT, "ACME", TENANT, "globex"]

    def key(count: int) -> int | None:
        return pick([*range(1, count + 1), None])

    return {
        "products": [(n, f"p{n}") for n in range(1, 5)],
        "customers": [
            (n, tenants[n % 4], key(12), f"c{n % 5}", ["north", "south", "east"][n % 3])
            for n in range(1, 13)
        ],
        "invoices": [(n, tenants[n % 4], key(12), f"n{n % 5}", n * n) for n in range(1, 15)],
        "invoice_lines": [(n, n % 14 + 1, key(4), n % 7 + 1) for n in range(1, 21)],
        "line_notes": [(n, key(20), f"t{n % 3}") for n in range(1, 13)],
        "payments": [(n, tenants[(n + 1) % 4], key(14), f"n{n % 5}") for n in range(1, 13)],
    }


def _more_rows() -> dict[str, list[Row]]:
    """Other tenants' rows, beside which a database prefers its indexes and semijoins."""
    pick = random.Random(27).choice
    tenants = OTHER_TENANTS
    ids = range(100, 400)
    keys = [*range(1, 13), *ids]
    return {
        "products": [],
        "customers": [(n, pick(tenants), pick(keys), f"c{n % 5}", pick(REGIONS)) for n in ids],
        "invoices": [(n, pick(tenants), pick(keys), f"n{n % 5}", n % 50) for n in ids],
        "invoice_lines": [(n, pick(ids), n % 4 + 1, n % 7 + 1) for n in ids],
        "line_notes": [(n, pick(ids), f"t{n % 3}") for n in ids],
        "payments": [(n, pick(tenants), pick(keys), f"n{n % 5}") for n in ids],
    }


def _own_rows(rows: dict[str, list[Row]]) -> dict[str, list[Row]]:
    own = dict(rows)
    for table in ("invoices", "payments", "customers"):
        own[table] = [row for row in rows[table] if row[1] == TENANT]
    own["customers"] = [row for row in own["customers"] if row[4] in REGIONS]
    for table, parent in [("invoice_lines", "invoices"), ("line_notes", "invoice_lines")]:
        own[table] = [row for row in rows[table] if row[1] in [key for key, *_ in own[parent]]]
    return own


# Each is also the name of a folder, a schema or a database.
PLACES = {"billing": _all_rows(), "billing_copy": _own_rows(_all_rows())}


def _sql_type(table: str, column: str, kind: str) -> str:
    # A database plans an `in` differently where the two keys have different types.
    if column == "line_id":
        return "bigint"
    # MySQL and MariaDB take more short cuts for an enum, and for a column in the claim's collation.
    collation = EXACT_COLLATIONS.get(kind)
    if collation and (table, column) == ("payments", "tenant_id"):
        return f"varchar(20) collate {collation}"
    if collation and (table, column) == ("customers", "region"):
        return "enum('south', 'north', 'east')"
    return COLUMNS[table][column].replace("text", "varchar(20)")


def statements(place: str, kind: str) -> list[str]:
    """The SQL that makes, fills and analyzes the tables. `kind` is that of a `Source`."""
    script = []
    for table, columns in COLUMNS.items():
        parts = [f"{name} {_sql_type(table, name, kind)}" for name in columns]
        if kind != "trino":
            parts[1] += " not null" if table == "invoice_lines" else ""
            parts.append("primary key (id)")
            if "tenant_id" in columns:
                # An index lets the database take short cuts, which must not go past a rule.
                parts.append("unique (tenant_id, id)")
            parts += [
                f"foreign key ({column}) references {place}.{parent} (id)"
                for column, parent in FOREIGN_KEYS.get(table, {}).items()
                # MySQL allows no foreign key between two types.
                if kind == "postgres" or column != "line_id"
            ]
        rows = PLACES[place][table] + (_more_rows()[table] if place == "billing" else [])
        values = ", ".join(str(row).replace("None", "null") for row in rows)
        script.append(f"create table {place}.{table} ({', '.join(parts)})")
        script.append(f"insert into {place}.{table} values {values}")
        if kind != "trino":
            script.append(f"analyze {'' if kind == 'postgres' else 'table '}{place}.{table}")
    return script


@dataclass(frozen=True)
class Source:
    """`kind` is `files`, `postgres`, `mariadb`, `mysql` or `trino`."""

    kind: str
    env: dict[str, str] = field(default_factory=dict)

    def prepare(self, reportq: Reportq) -> None:
        reportq.env |= self.env
        for place, tables in PLACES.items() if self.kind == "files" else ():
            for table, rows in tables.items():
                lines = [",".join(str(cell or "") for cell in row) for row in rows]
                reportq.write(f"{place}/{table}.csv", "\n".join([",".join(COLUMNS[table]), *lines]))

    def definition(self, query: str, top: str = "", place: str = "billing") -> str:
        """A definition that runs the query. `top` holds its other keys."""
        text = json.dumps(
            query.replace("SCHEMA.", "public." if self.kind == "files" else f"{place}.")
        )
        if self.kind == "files":
            tables = [f'tables.{table}.path = "{place}/{table}.csv"' for table in COLUMNS]
            return "\n".join([f"sql = {text}", top, *tables])
        keys = {
            "postgres": f'postgres = {{ secret = "db", schema = "{place}" }}',
            "trino": f'athena.database = "{place}"',
        }.get(self.kind, f'mysql = {{ secret = "db", database = "{place}" }}')
        return f"{top}\n[tables.t]\n{keys}\nquery = {text}"

    def on_the_copy(self, query: str) -> str:
        """A definition that runs the query as it is written, over the caller's rows alone."""
        return self.definition(query, f"all_rows = true\n{OPTIONAL_PARAMETER}", "billing_copy")
