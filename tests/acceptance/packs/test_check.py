"""What `reportq check` says of a section's mistakes."""

import pytest

from harness import Reportq
from packs.support import define_pack, mistakes


def pivot(rows: str = "region", columns: str = "month", values: str = '"revenue"') -> str:
    return f'pivot = {{ rows = ["{rows}"], columns = "{columns}", values = [{values}] }}'


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('group_by = ["regoin"]', ["regoin", "`region`"]),
        ('group_by = ["region", "-region"]', ["region", "twice"]),
        (f"group_by = {list('abcdefgh')}", ["7"]),
        ('groupby = ["region"]', ["groupby", "group_by"]),
        (pivot(columns="mnth"), ["mnth", "`month`"]),
        (pivot(columns="region"), ["region", "twice"]),
        (pivot(values=""), ["values"]),
        (f'group_by = ["customer"]\n{pivot()}', ["customer", "pivot"]),
        (f'charts = [{{ type = "bar", x = "customer", y = "revenue" }}]\n{pivot()}', ["customer"]),
        (
            f'columns.customer.total = "sum"\n{pivot(values=repr("customer"))}',
            ["customer", "numbers"],
        ),
        ('highlights = [{ when = "revnue < 0", bold = true }]', ["revnue", "`revenue`"]),
        ('highlights = [{ when = "revenue <", bold = true }]', ["expression"]),
        ('highlights = [{ when = "revenue", bold = true }]', ["true or false"]),
        ('highlights = [{ when = "revenue > $least", bold = true }]', ["least"]),
        ('highlights = [{ when = "revenue > avg(revenue)", bold = true }]', ["avg"]),
        ('highlights = [{ when = "true", columns = ["cots"], bold = true }]', ["cots", "`cost`"]),
        ('highlights = [{ when = "true", color = "rde" }]', ["rde"]),
        ('highlights = [{ when = "exists (from sales)", bold = true }]', ["subquery"]),
        ('highlights = [{ when = "true" }]', ["color", "fill", "bold"]),
        ('columns.revenue.format = "0;[Pink]-0"', ["Pink", "Red"]),
    ],
)
def test_a_mistake_is_placed_and_explained(reportq: Reportq, line: str, words: list[str]) -> None:
    sections = '[sections.good]\nsql = "from sales"\n[sections.bad]\nsql = "from sales"\n'
    define_pack(reportq, sections + line)

    message = mistakes(reportq)

    assert all(word in message for word in ["pack.toml:6:", *words]), message


@pytest.mark.parametrize("key", ['sql = "from sales"', 'group_by = ["region"]'])
def test_a_sections_key_at_the_top_beside_sections(reportq: Reportq, key: str) -> None:
    define_pack(reportq, f'{key}\n[sections.one]\nsql = "from sales"')

    message = mistakes(reportq)

    assert "pack.toml:3:" in message and "into a section" in message
