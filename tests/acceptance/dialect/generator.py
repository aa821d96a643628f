"""Seeded random queries over the shop, each with one right answer."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from dialect import forms, shop
from dialect.query import Query

ZONES = ["UTC", "America/New_York", "Europe/Paris", "Asia/Kolkata", "America/Santiago"]
TYPES = {"boolean": "bool", "timestamp": "stamp", "timestamptz": "instant", "jsonb": "json"}
VALUES = list(forms.FORMS)
# Of two equal values, such as 1.0 and 1.00, either may stand for a group. These have one spelling.
KEYS = ["int", "int", "text", "text", "bool", "date", "instant"]
JOINS = ["join", "left join", "left join", "right join", "full join"]
SET_OPERATORS = ["union", "union all", "intersect", "except", "intersect all", "except all"]


@dataclass(frozen=True)
class Rows:
    """What follows `from`, with its columns by type."""

    sql: str
    columns: list[tuple[str, str]]
    # Together they tell any two rows apart.
    ids: list[str]

    def beside(self, other: "Rows", sql: str = "") -> "Rows":
        return Rows(sql, self.columns + other.columns, self.ids + other.ids)


class Generator:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.aliases = 0

    def query(self) -> Query:
        shapes: list[Callable[[], str]] = [self.plain] * 4 + [self.grouped] * 2
        shapes += [self.windowed, self.with_subquery, self.combined, self.sorted]
        shape = self.chance.choice(shapes)
        return Query(shape(), self.chance.choice(ZONES), is_ordered=shape == self.sorted)

    def fill(self, form: str, rows: Rows, depth: int, same: str = "") -> str:
        return "".join(
            text + (self.expression(same if hole == "same" else hole, rows, depth) if hole else "")
            for text, hole in forms.holes(form)
        )

    def expression(self, kind: str, rows: Rows, depth: int) -> str:
        pick, depth = self.chance.choice, depth - 1
        if kind in ("value", "key", "order", "partition"):
            return self.clause_part(kind, rows, depth + 1)
        columns = [name for name, column_kind in rows.columns if column_kind == kind]
        if kind in forms.FORMS and self.chance.random() < (0.75 if depth >= 0 else 0):
            shared = forms.CHOICES + (forms.EXTREMES if kind in ("int", "date", "stamp") else [])
            form = pick(shared if self.chance.random() < 0.2 else forms.FORMS[kind])
            return self.fill(form, rows, depth, kind)
        if columns and self.chance.random() < 0.8:
            return pick(columns)
        return self.fill(pick(forms.LITERALS[kind]), rows, 0)

    def clause_part(self, kind: str, rows: Rows, depth: int) -> str:
        pick = self.chance.choice
        if kind == "value":
            return self.typed(pick(VALUES), rows, depth)
        if kind == "partition":
            return pick(["", f"partition by {self.typed(pick(KEYS), rows, depth)}"])
        key = self.typed(pick([*KEYS, "num", "span", "json"]), rows, depth)
        key += pick(["", " desc", " nulls first", " desc nulls last"])
        return key if kind == "key" else ", ".join([key, *rows.ids])

    def typed(self, kind: str, rows: Rows, depth: int) -> str:
        """Never a bare literal, which a clause would take for a position or leave untyped."""
        expression = self.expression(kind, rows, depth)
        cast = {"int": "::int", "text": "::text", "bool": "::boolean", "num": "::numeric"}
        return expression if (expression, kind) in rows.columns else expression + cast.get(kind, "")

    def alias(self) -> str:
        self.aliases += 1
        return f"t{self.aliases}"

    def table(self, name: str = "") -> Rows:
        name, alias = name or self.chance.choice([*shop.COLUMNS, "sales"]), self.alias()
        columns = []
        for column, written in map(str.split, shop.COLUMNS[name].split(", ")):
            kind = "num" if written.startswith("numeric") else TYPES.get(written, written)
            columns.append((f"{alias}.{column}{'::jsonb' if kind == 'json' else ''}", kind))
        return Rows(f"{name} {alias}", columns, [f"{alias}.id"])

    def derived(self) -> Rows:
        inner, alias = self.table(), self.alias()
        kinds = self.chance.sample(VALUES, 3) + ["int"]
        items = [f"{self.typed(kind, inner, 1)} as c{n}" for n, kind in enumerate(kinds)]
        ending = self.fill(self.chance.choice(["", "", " order by {order} limit 9"]), inner, 1)
        sql = f"select {inner.ids[0]}, {', '.join(items)} from {inner.sql}{self.where(inner)}"
        columns = [(f"{alias}.c{n}", kind) for n, kind in enumerate(kinds)]
        return Rows(f"({sql}{ending}) {alias}", columns, [f"{alias}.id"])

    def link(self, left: Rows, right: Rows) -> str:
        def number(rows: Rows) -> str:
            return self.chance.choice([name for name, kind in rows.columns if kind == "int"])

        return f"{number(left)} = {number(right)}"

    def rows(self) -> Rows:
        rows = self.table("sales") if self.chance.random() < 0.5 else self.one_input()
        while self.chance.random() < 0.3 and len(rows.ids) < 3:
            other = self.one_input()
            further = self.fill(self.chance.choice(["", " and {bool}"]), rows.beside(other), 2)
            joined = f"{self.chance.choice(JOINS)} {other.sql} on {self.link(rows, other)}"
            rows = rows.beside(other, f"{rows.sql} {joined}{further}")
        return rows

    def one_input(self) -> Rows:
        return self.derived() if self.chance.random() < 0.3 else self.table()

    def where(self, rows: Rows) -> str:
        return self.fill(self.chance.choice(["", " where {bool}"]), rows, 2)

    def plain(self) -> str:
        rows = self.rows()
        items = [self.expression("value", rows, 3) for _ in range(2)]
        return f"select {rows.ids[0]}, {', '.join(items)} from {rows.sql}{self.where(rows)}"

    def sorted(self) -> str:
        rows, pick = self.rows(), self.chance.choice
        ending = pick(["", " limit 5", " offset 3", " offset 1 fetch first 4 rows only"])
        key = self.typed(pick(KEYS), rows, 1)
        distinct, first = pick([("", ""), ("", ""), (f"distinct on ({key}) ", f"{key}, ")])
        order = first + self.fill("{key}, {order}", rows, 2)
        return f"select {distinct}{', '.join(rows.ids)} from {rows.sql} order by {order}{ending}"

    def aggregates(self, rows: Rows) -> Rows:
        kinds = ["int", *self.chance.sample(list(forms.AGGREGATES), 3)]
        calls = [self.fill(self.chance.choice(forms.AGGREGATES[kind]), rows, 1) for kind in kinds]
        casts = ["::int" if kind == "int" else "" for kind in kinds]
        return Rows("", [(f"({c}){t}", k) for c, t, k in zip(calls, casts, kinds, strict=True)], [])

    def grouped(self) -> str:
        rows, pick = self.rows(), self.chance.choice
        kinds = [pick(KEYS) for _ in range(pick([0, 1, 1, 2]))]
        # PostgreSQL 15 mistakes constant keys of grouping sets for one another.
        named = [name for name, kind in rows.columns if kind in KEYS]
        keys = [f"({self.typed(kind, rows, 1)})" for kind in kinds]
        clause = ", ".join(keys)
        if keys and len(named) > 1 and self.chance.random() < 0.4:
            keys = self.chance.sample(named, 2)
            both = ", ".join(keys)
            sets = f"grouping sets (({keys[0]}), ({both}), ())"
            clause = pick([f"rollup({both})", f"cube({both})", sets])
            keys.append(f"grouping({both})")
        groups = self.aggregates(rows)
        last = self.fill(pick(forms.LAST_AGGREGATES), rows, 1)
        items = [*keys, pick(groups.columns)[0], self.expression("value", groups, 1), last]
        having = self.fill(pick(["", "", " having {bool}"]), groups, 1)
        grouping = f" group by {clause}" if clause else ""
        return f"select {', '.join(items)} from {rows.sql}{self.where(rows)}{grouping}{having}"

    def windowed(self) -> str:
        rows = self.rows()
        calls = [self.fill(self.chance.choice(forms.WINDOWS), rows, 1) for _ in range(2)]
        return f"select {rows.ids[0]}, {', '.join(calls)} from {rows.sql}{self.where(rows)}"

    def with_subquery(self) -> str:
        outer, inner, pick = self.rows(), self.one_input(), self.chance.choice
        both, link = outer.beside(inner), self.link(outer, inner)
        condition = pick([link, link, link + " and {bool}", link.replace("=", "<"), "{bool}"])
        source = f"from {inner.sql} where {self.fill(condition, pick([both, inner, inner]), 2)}"
        if self.chance.random() < 0.2:
            source += f" and {self.test(both, self.one_input())}"
        aggregate, value = pick(self.aggregates(inner).columns)[0], self.fill("{value}", both, 1)
        first = f"select {value} as v {source} order by {self.fill('{order}', inner, 1)} limit"
        test, identity = self.test(outer, inner, source), outer.ids[0]
        return pick(
            [
                f"select {identity}, (select {aggregate} {source}) from {outer.sql}",
                f"select {identity}, ({first} 1) from {outer.sql}",
                f"select {identity}, {test} from {outer.sql}",
                f"select {identity} from {outer.sql} where {test}",
                f"select {identity}, l.v from {outer.sql} left join lateral ({first} 2) l on true",
                f"select {identity}, l.v from {outer.sql}, lateral ({first} 2 offset 1) l",
                f"select {identity}, l.v from {outer.sql}, "
                f"lateral (select {aggregate} as v {source} group by {inner.ids[0]} % 2) l",
            ]
        )

    def test(self, outer: Rows, inner: Rows, source: str = "") -> str:
        pick = self.chance.choice
        source = source or f"from {inner.sql} where {self.link(outer, inner)}"
        kind = pick(["int", "int", "date", "num"])
        own, other = self.typed(kind, outer, 1), self.typed(kind, inner, 1)
        flags = self.typed("bool", outer, 1), self.typed("bool", inner, 1)
        return pick(
            [
                f"{pick(['', 'not '])}exists (select 1 {source})",
                f"{own} {pick(['in', 'not in', '> all', '<= any'])} (select {other} {source})",
                f"({own}, {flags[0]}) not in (select {other}, {flags[1]} {source})",
                f"{own} = (select max({other}) {source})",
            ]
        )

    def combined(self) -> str:
        pick = self.chance.choice
        kinds = [pick([["int", "num"], ["date", "stamp", "instant"], ["text"]]) for _ in range(2)]

        def arm() -> str:
            rows = self.one_input()
            items = ", ".join(self.typed(pick(alike), rows, 1) for alike in kinds)
            return f"select {pick(['', 'distinct '])}{items} from {rows.sql}{self.where(rows)}"

        return arm() + "".join(f" {pick(SET_OPERATORS)} {arm()}" for _ in range(pick([1, 1, 2])))


def queries(seeds: range) -> list[Query]:
    return [Generator(seed).query() for seed in seeds]
