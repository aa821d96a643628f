"""Seeded queries over the billing tables, whose filters by tenant are right, wrong or missing.

Every query gives the columns `id`, `total` and `tenant_id`, so that any can stand inside another.
"""

import random
from dataclasses import dataclass

from access.billing import COLUMNS

Columns = dict[str, str]
RESULT: Columns = {"id": "int", "total": "int", "tenant_id": "text"}

WRONG_FILTERS = [
    "{0} <> $tenant",
    "({0} = $tenant or {0} = 'globex')",
    "{0} = $tenant or {0} > 'b'",
    "not ({0} = $tenant)",
    "{0} = greatest('globex', $tenant)",
    "{0} = coalesce({0}, $tenant)",
    "{0} in ($tenant, 'globex')",
    "case when {0} > 'b' then true else {0} = $tenant end",
    "/* {0} = $tenant */ 1 = 1",
]


@dataclass(frozen=True)
class Input:
    """One item of a `from`."""

    name: str
    columns: Columns


class Generator:
    def __init__(self, seed: int, kind: str) -> None:
        self.random = random.Random(seed)
        self.kind = kind
        self.is_mysql = kind in ("mysql", "mariadb")
        self.names = 0
        # A query is wholly right about as often as it has slips.
        self.slips = self.random.choice([0, 0, 0.15, 0.6])

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def fresh(self) -> str:
        self.names += 1
        return f"x{self.names}"

    def column(self, inputs: list[Input], kind: str) -> str:
        found = [f"{i.name}.{c}" for i in inputs for c, own in i.columns.items() if own == kind]
        return self.random.choice(found or ["'none'" if kind == "text" else "0"])

    def query(self, depth: int, named: dict[str, Columns], outer: list[Input]) -> str:
        """`named` are the `with` queries in reach, and `outer` the inputs of enclosing selects."""
        start = ""
        # Where an inner `with` reads an outer one, MariaDB 10.11 may take a table for it, or crash.
        may_have_with = self.kind != "mariadb" or not named
        if depth > 0 and self.chance(0.3) and may_have_with:
            start, named = self.with_clause(depth, named)
        body = self.select(depth, named, outer)
        if depth > 0 and not outer and self.chance(0.25):
            operator = self.random.choice(["union", "union all", "except", "intersect"])
            body = f"{body} {operator} {self.select(depth - 1, named, outer)}"
        # MySQL would sort 'acme' and 'ACME' as equal, but the copy has only one of them.
        if not outer and self.chance(0.15):
            body += f" order by 1, 2, 3 limit {self.random.randint(1, 6)}"
        return start + body

    def with_clause(self, depth: int, named: dict[str, Columns]) -> tuple[str, dict[str, Columns]]:
        if not named and self.kind != "trino" and self.chance(0.2):
            name = self.fresh()
            first = f"select id, 1 as total, tenant_id from customers c where {self.filter('c')}"
            step = (
                f"select c.id, t.total + 1, c.tenant_id from customers c join {name} t "
                f"on c.parent_id = t.id where t.total < 3 and {self.filter('c')}"
            )
            return f"with recursive {name} as ({first} union all {step}) ", {name: RESULT}
        parts: dict[str, str] = {}
        for _ in range(self.random.randint(1, 2)):
            # A `with` query that is named like a table must not capture that name in a rule.
            name = self.random.choice([self.fresh(), self.fresh(), "invoices", "invoice_lines"])
            if name not in parts:
                parts[name] = f"{name} as ({self.query(depth - 1, named, [])})"
                named = named | {name: RESULT}
        return f"with {', '.join(parts.values())} ", named

    def filter(self, name: str) -> str:
        column = f"{name}.tenant_id"
        if self.chance(self.slips):
            return self.random.choice([*WRONG_FILTERS, *["1 = 1"] * 6]).format(column)
        return self.random.choice(["{} = $tenant", "$tenant = {}", "{} in ($tenant)"]).format(
            column
        )

    def item(self, depth: int, named: dict[str, Columns], before: list[Input]) -> tuple[str, Input]:
        """A table or a subquery. `before` are the inputs that a lateral subquery may read."""
        alias = self.fresh()
        if depth > 0 and self.chance(0.25):
            if before and self.kind not in ("mariadb", "trino") and self.chance(0.4):
                return f"lateral ({self.query(0, named, before)}) {alias}", Input(alias, RESULT)
            return f"({self.query(depth - 1, named, [])}) {alias}", Input(alias, RESULT)
        table = self.random.choice([*COLUMNS, "invoices", *named, *named])
        columns = named.get(table) or COLUMNS[table]
        written = table
        if self.chance(0.15) and table in COLUMNS:
            written, columns = f"SCHEMA.{table}", COLUMNS[table]
        elif self.chance(0.15):
            written = (
                f"`{table}`" if self.is_mysql else self.random.choice([f'"{table}"', table.upper()])
            )
        if not self.is_mysql and self.chance(0.08):
            # Column aliases that put another column under the tenant's name.
            names = list(columns)
            self.random.shuffle(names)
            renamed = dict(zip(names, columns.values(), strict=True))
            return f"{written} as {alias}({', '.join(names)})", Input(alias, renamed)
        return f"{written} {self.random.choice(['', 'as '])}{alias}", Input(alias, columns)

    def equality(self, left: list[Input], right: list[Input]) -> str:
        kind = "text" if self.chance(0.25) else "int"
        sides = [self.column(side, kind) for side in (left, right)]
        if "'none'" in sides:
            sides = [self.column(side, "int") for side in (left, right)]
        return " = ".join(sides)

    def filters(self, inputs: list[Input]) -> list[str]:
        return [self.filter(i.name) for i in inputs if i.columns.get("tenant_id") == "text"]

    def joined(self, depth: int, named: dict[str, Columns]) -> tuple[str, list[Input], list[str]]:
        """The `from`, its inputs, and the conditions that are left for the `where`."""
        text, first = self.item(depth, named, [])
        inputs = [first]
        where = self.filters(inputs)
        for _ in range(self.random.choice([0, 1, 1, 2])):
            kinds = ["join", "left join", "right join", "cross join"]
            kind = self.random.choice(kinds if self.is_mysql else [*kinds, "full join"])
            may_be_lateral = kind in ("join", "left join", "cross join")
            right, item = self.item(depth, named, inputs if may_be_lateral else [])
            added = [item]
            if not right.startswith("lateral") and self.chance(0.12):
                inner, other = self.item(0, named, [])
                right = f"({right} left join {inner} on {self.equality(added, [other])})"
                added.append(other)
            conditions = [self.equality(inputs, added)]
            (conditions if self.chance(0.5) else where).extend(self.filters(added))
            can_use = len(inputs) == len(added) == 1 and first.columns["id"] == item.columns["id"]
            if kind == "cross join":
                text += f" cross join {right}"
                where += conditions
            elif can_use and self.kind != "trino" and self.chance(0.15):
                text += f" {kind} {right} using (id)"
                where += conditions[1:]
            else:
                # PostgreSQL needs the equality of a full join outside any `or`.
                text += f" {kind} {right} on {' and '.join(f'({each})' for each in conditions)}"
            inputs += added
        if self.chance(0.1):
            right, item = self.item(0, named, [])
            text += f", {right}"
            where += [self.equality(inputs, [item]), *self.filters([item])]
            inputs.append(item)
        return text, inputs, where

    def subquery(self, named: dict[str, Columns], inputs: list[Input], may_correlate: bool) -> str:
        """A query whose `total` another expression reads."""
        text, own, where = self.joined(0, named)
        if may_correlate and self.chance(0.6):
            where = [f"({each})" for each in [*where, self.equality(own, inputs)]]
        condition = f" where {' and '.join(where)}" if where else ""
        return f"select {{}}({self.column(own, 'int')}) from {text}{condition}"

    def test(self, named: dict[str, Columns], inputs: list[Input]) -> str:
        value = self.column(inputs, "int")
        match self.random.randrange(5):
            case 0:
                negation = self.random.choice(["", "not "])
                return f"{negation}exists ({self.subquery(named, inputs, True).format('')})"
            case 1:
                operator = self.random.choice(["in", "not in"])
                return f"{value} {operator} ({self.subquery(named, inputs, False).format('')})"
            case 2:
                operator = self.random.choice(["> any", "<= all", "= any"])
                return f"{value} {operator} ({self.subquery(named, inputs, False).format('')})"
            case 3:
                return f"{value} < ({self.subquery(named, inputs, True).format('max')})"
            case _:
                return f"{value} > {self.random.randint(0, 5)}"

    def select(self, depth: int, named: dict[str, Columns], outer: list[Input]) -> str:
        text, inputs, where = self.joined(depth, named)
        if outer:
            where.append(self.equality(inputs, outer))
        if depth > 0 and self.chance(0.4):
            where.append(self.test(named, inputs))
        self.random.shuffle(where)
        key = self.column(inputs, "int")
        total = self.column(inputs, "int")
        label = self.column(inputs, "text")
        keys = ", ".join(each for each in (key, label) if each != "'none'")
        start, end = "select", ""
        match self.random.randrange(7):
            case 0:
                total = f"{self.random.choice(['sum', 'count', 'max'])}({total})"
                end = f" group by {keys}" + self.random.choice(["", " having count(*) > 1"])
                if self.chance(0.3):
                    # This subquery runs after the grouping, when a server holds any row at all.
                    total += f" + (select max(z.id) from products z where z.id <= {key})"
            case 1:
                key, total, label = "count(*)", f"sum({total})", f"min({label})"
            case 2:
                window = self.random.choice(["", f"order by {key}", f"partition by {key}"])
                total = f"{self.random.choice([f'sum({total})', 'count(*)'])} over ({window})"
            case 3:
                total = f"rank() over (order by {total})"
            case 4 if depth > 0:
                total = f"({self.subquery(named, inputs, True).format('sum')})"
            case 5:
                start = "select distinct"
        condition = f" where {' and '.join(where)}" if where else ""
        gap = self.random.choice([" ", " ", "\n", " -- from invoices\n"])
        items = f"{key} as id, {total} as total, {label} as tenant_id"
        return f"{start} {items}{gap}from {text}{condition}{end}"


def query(seed: int, kind: str) -> str:
    """`kind` is that of a `Source`. `SCHEMA.` stands for the name of the tables' schema."""
    return Generator(seed, kind).query(2 if seed % 3 else 1, {}, [])
