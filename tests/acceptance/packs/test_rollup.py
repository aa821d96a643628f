"""Subtotals, pivot cells and totals of seeded random tables, against PostgreSQL's `rollup`."""

import json
import random
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import pytest

from harness import Postgres, Reportq
from packs.support import html_tables, pdf_lines, sheets

TYPES = {
    "id": "integer",
    "region": "text",
    "shop": "integer",
    "day": "date",
    "week": "integer",
    "whole": "integer",
    "exact": "decimal(12,2)",
    "loose": "float",
}
TOTALS = {"sum": "sum", "count": "count", "min": "min", "max": "max", "average": "avg"}
MEASURES = [(column, total) for column in ("whole", "exact", "loose") for total in TOTALS]
AVERAGE_STEP = {"whole": Decimal("0.01"), "exact": Decimal("0.0001")}

Measure = tuple[str, str]


@dataclass(frozen=True)
class Layout:
    keys: list[str]
    """The groups, or a pivot's rows."""
    across: str | None = None
    levels: int = 0
    """How many of the keys have subtotals."""

    def toml(self, measures: list[Measure]) -> str:
        names = [f"{column}_{total}" for column, total in measures]
        items = ", ".join(f"{column} as {column}_{total}" for column, total in measures)
        keys = ", ".join(key.lstrip("-") for key in [*self.keys, self.across or "id"])
        lines = [f'sql = "select {keys}, {items} from facts order by id"']
        lines += [f'columns.{column}_{total}.total = "{total}"' for column, total in measures]
        if self.levels:
            lines.append(f"group_by = {self.keys[: self.levels]}")
        if self.across:
            lines.append(f"pivot = {{rows={self.keys}, columns='{self.across}', values={names}}}")
        return "\n".join(lines)


LAYOUTS = {
    "groups": Layout(["region"], levels=1),
    "levels": Layout(["-region", "shop", "-day"], levels=3),
    "pivot": Layout(["region", "-shop"], "week"),
    "grouped_pivot": Layout(["-shop", "region", "day"], "-week", levels=2),
}


def random_rows(seed: int, count: int) -> str:
    chance = random.Random(seed)

    def row(number: int) -> str:
        values = [
            chance.choice(["east", "north", "south"]),
            chance.choice([-1, 2, 10]),
            f"2026-0{chance.randint(1, 2)}-01",
            chance.choice([9, 10, 100]),
            chance.randint(-(10**6), 10**6),
            Decimal(chance.randint(-(10**7), 10**7)).scaleb(-2),
            chance.uniform(-1000, 1000),
        ]
        return ",".join([str(number), *("" if chance.random() < 0.2 else str(v) for v in values)])

    return "\n".join([",".join(TYPES), *map(row, range(count)), ""])


def define(reportq: Reportq, rows: str, layouts: list[str], measures: list[Measure]) -> None:
    reportq.write("data/facts.csv", rows)
    types = ", ".join(f'{name} = "{kind}"' for name, kind in TYPES.items())
    table = f'tables.facts = {{ path = "data/facts.csv", columns = {{ {types} }} }}'
    sections = [f"[sections.{name}]\n{LAYOUTS[name].toml(measures)}" for name in layouts]
    reportq.write("reports/pack.toml", "\n".join([table, *sections]))


def rollup(
    postgres: Postgres, rows: str, layout: Layout, measures: list[Measure]
) -> list[tuple[str | None, list[str | None]]]:
    """Each line that has combined figures: its label if it is a total, and those figures."""

    def order(keys: list[str]) -> str:
        ends = [(key.lstrip("-"), "desc" if key[0] == "-" else "asc") for key in keys]
        return ", ".join(f"grouping({key}), {key} {end} nulls last" for key, end in ends)

    names, across = [key.lstrip("-") for key in layout.keys], layout.across or "week"
    week = across.lstrip("-")
    figures = ", ".join(f"{TOTALS[total]}({column})::text" for column, total in measures)
    printed = postgres.psql(
        f"create temp table facts ({', '.join(f'{n} {kind}' for n, kind in TYPES.items())});\n"
        f"copy facts from stdin (format csv, header);\n{rows}\\.\n"
        f"select json_build_array({' + '.join(f'1 - grouping({n})' for n in names)},"
        f" array[{', '.join(f'{n}::text' for n in names)}],"
        f" dense_rank() over (order by {order([across])}), array[{figures}]) from facts"
        f" group by rollup({', '.join(names)}), rollup({week}) order by {order(layout.keys)};"
    )
    lines: dict[tuple[str | None, ...], dict[int, list[str | None]]] = {}
    for depth, keys, rank, values in map(json.loads, printed.splitlines()):
        lines.setdefault(tuple(keys[:depth]), {})[rank] = values
    ranks = sorted(lines[()]) if layout.across else [max(lines[()])]
    nothing: list[str | None] = [None] * len(measures)
    expected = []
    for path, cells in lines.items():
        label = " ".join(["Total", *(key or "(none)" for key in path[-1:])])
        is_total = len(path) <= layout.levels
        if is_total or len(path) == len(names):
            flat = [value for rank in ranks for value in cells.get(rank, nothing)]
            expected.append((label if is_total else None, flat))
    return expected


def agrees(cell: Any, expected: str | None, measure: Measure) -> bool:
    if cell in (None, "") or expected is None:
        return cell in (None, "") and expected is None
    found, wanted = Decimal(str(cell).split()[-1]), Decimal(expected)
    column, total = measure
    if column == "loose":
        return abs(found - wanted) < Decimal("1e-8")
    if total == "average":
        step = AVERAGE_STEP[column]
        return found.quantize(step, ROUND_HALF_UP) == wanted.quantize(step, ROUND_HALF_UP)
    return found == wanted


def is_heading(row: list[Any]) -> bool:
    return bool(re.match(r"(region|shop|day): ", str(row[0])))


@pytest.mark.parametrize("format", ["xlsx", "html"])
@pytest.mark.parametrize(
    ("seed", "count", "layouts", "measures"),
    [
        (1, 25, [*LAYOUTS], MEASURES),
        (2, 120, [*LAYOUTS], MEASURES),
        (3, 600, [*LAYOUTS], MEASURES),
        (4, 20_000, ["levels", "grouped_pivot"], MEASURES[4:6] + MEASURES[11:13]),
    ],
    ids=["sparse", "small", "dense", "several-batches"],
)
def test_every_figure_is_that_of_rollup(
    reportq: Reportq,
    postgres: Postgres,
    format: str,
    seed: int,
    count: int,
    layouts: list[str],
    measures: list[Measure],
) -> None:
    rows = random_rows(seed, count)
    define(reportq, rows, layouts, measures)

    file = reportq.run("pack", format=format)

    tables = list(sheets(file).values()) if format == "xlsx" else html_tables(file)
    wrong = []
    for name, table in zip(layouts, tables, strict=True):
        layout = LAYOUTS[name]
        lines = [row for row in table[1:] if not is_heading(row)]
        if not layout.across:
            totals = [row for row in lines if str(row[0]).startswith("Total")]
            assert len(lines) - len(totals) == count
            lines = totals
        expected = rollup(postgres, rows, layout, measures)
        for line, (label, figures) in zip(lines, expected, strict=True):
            assert label in (None, line[0])
            for place, pair in enumerate(zip(line[-len(figures) :], figures, strict=True)):
                measure = measures[place % len(measures)]
                if not agrees(*pair, measure):
                    wrong.append((name, label, place, measure, *pair))
    assert wrong == []


def test_a_pivot_of_more_cells_than_a_batch_holds(reportq: Reportq, postgres: Postgres) -> None:
    rows = random_rows(5, 24_000)
    header, *lines = rows.splitlines()
    rows = "\n".join([header, *(f"{n // 4},{x.split(',', 1)[1]}" for n, x in enumerate(lines)), ""])
    layout, measures = Layout(["id"], "week"), [("exact", "sum"), ("whole", "average")]
    define(reportq, rows, [], measures)
    with (reportq.catalog / "reports/pack.toml").open("a") as definition:
        definition.write("\n" + layout.toml(measures))

    [table] = html_tables(reportq.run("pack", format="html"))

    for line, (_, figures) in zip(table[1:], rollup(postgres, rows, layout, measures), strict=True):
        assert all(map(agrees, line[1:], figures, measures * 5)), (line, figures)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_pdf_shows_the_same_figures(reportq: Reportq, layout: str) -> None:
    measures = [("exact", "sum")] if LAYOUTS[layout].across else MEASURES[3:7] + MEASURES[10:11]
    define(reportq, random_rows(6, 150), [layout], measures)

    [table] = html_tables(reportq.run("pack", format="html"))
    pages = pdf_lines(reportq.run("pack", format="pdf"))

    drawn = iter(line for page in pages for line in page)
    for row in table[1:]:
        if text := " ".join(" ".join(row).split()):
            assert text in drawn
