"""Expressions give what Jinja2 gives, but for exact decimals, nulls and dates."""

from random import Random
from typing import Any

import jinja2

from word.letters import Letter

ROWS = [
    {"n": 1, "item": "Tea", "kind": "drink"},
    {"n": 2, "item": "Jam", "kind": "food"},
    {"n": 3, "item": "Ale", "kind": "drink"},
]
OPERATORS = """
1 + 2 * 3 ; (1 + 2) * 3 ; 10 - 3 - 2 ; 2 ** 3 ** 2 ; -2 ** 2 ; 2 * -3 ; 7 // 2 ; -7 // 2 ; -7 % 3
7 % -3 ; 7 / 2 ; 2 ** -1 ; 1 - -1 ; - - 1 ; -rows[0].n ; -rows[1].n ** 2 ; -(1 + 2) | abs
3 - -rows[0].n ; - -rows[0].n ; 1 ~ 2 * 3 ; 'a' ~ 1 ~ 'b' ; 'a' + 'b' ; '-' * 3 ; 1_000 + 1
1e3 > 1 ; 1 < 2 < 3 ; 3 > 2 > 2 ; 1 == 1.0 ; not 1 == 2 ; not 1 in [1] ; 1 not in [2] ; 'a' in 'cat'
'n' in rows[0] ; 1 and 0 or 5 ; 0 or '' or 'x' ; 1 + 1 if 0 else 2 + 2 ; 'a' if 0
1 if 0 else 2 if 0 else 3 ; 3 is divisibleby 3 ; 4 is not odd and 1 < 2 ; 6 is divisibleby(2 + 1)
1 is in [1] ; 1 is not in [1] ; 2 is gt 1 ; rows | length - 1 ; 1 + rows | length * 2
rows[-1].item ; rows[1 + 1].item ; rows[rows | length - 1].n ; rows.0.item ; title[1:3]
title[::-1] ; title[:-1] ; title[1 + 1:] ; rows[1:] | length ; ([1] + [2]) | join
{'a': 1 + 1}['a'] ; {'a': {'b': 2} }.a.b ; (1, 2) | join ; 'a' 'b' ; [1, 2] == [1, 2] ; 10 ** 20 + 1
2 ** 100 ; true and not false ; none is none ; rows[0].n is number ; 'B' < 'a' ; 'it\\'s'
rows[0]['item'] ; 1 in range(3) ; 5.5 // 2 > 1
"""
FILTERS = """
title | upper ; title | lower ; 'a b' | title ; 'a B' | capitalize ; ' a ' | trim ; title | length
title | replace('f', 'x') ; title | first ; title | last ; title | reverse
title | list | join('-') ; rows | count ; rows | sum(attribute='n')
rows | map(attribute='n') | max ; [3, 1] | min ; -3 | abs ; (rows | max(attribute='item')).n
(rows | min(attribute='item')).n ; rows | join(',', attribute='n')
rows | sort(attribute='item') | map(attribute='n') | join ; [1, 3, 2] | sort(reverse=true) | join
rows | selectattr('n', 'gt', 1) | list | length ; rows | rejectattr('n', '==', 1) | list | length
rows | map(attribute='kind') | unique | join ; [1, 2, 3] | select('odd') | join ; '12' | int + 1
rows | map(attribute='item') | map('upper') | join ; (rows | groupby('kind') | first).grouper
[1, 2, 3] | batch(2) | first | join ; [1, 2, 3] | slice(2) | first | join ; '1.5' | float
2.7 | int ; 2.567 | round(2) ; 2.1 | round(0, 'ceil') | int ; '%05.1f %s' | format(2.5, 'a')
5 | string | length ; '' | default('x', true) ; '' | default('x')
{'b': 1, 'a': 2} | dictsort | first | first ; 'aaa' | replace('a', 'b', 1) ; 'a\\nb' | indent(2)
range(1, 7, 2) | join ; title is string
"""
STATEMENTS = [
    "{% for r in rows if r.n > 1 %}{{ loop.index }}/{{ loop.length }} {% endfor %}",
    "{% for r in rows %}{{ loop.cycle('a', 'b') }}{{ loop.revindex - 1 }}{% endfor %}",
    "{% for r in rows %}{% if loop.changed(r.kind) %}{{ r.kind }}{% endif %}{% endfor %}",
    "{% for r in rows %}{{ loop.previtem.n if not loop.first }}{% endfor %}",
    "{% for kind, some in rows | groupby('kind') %}{{ kind }}{{ some | length }}{% endfor %}",
    "{% set s = namespace(n=0) %}{% for r in rows %}{% set s.n = s.n + r.n %}{% endfor %}{{ s.n }}",
    "{% with a = 1 + 1, b = 3 %}{{ a * b }}{% endwith %}",
    "{% set a, b = 1 + 1, 2 * 2 %}{{ a ~ b }}",
    "{% for k, v in {'a': 1} | items %}{{ k }}{{ v }}{% endfor %}",
]


def tag(code: str) -> str:
    return f"{{{{ {code} }}}}"


def tags(table: str) -> list[str]:
    return [tag(code) for line in table.strip().splitlines() for code in line.split(" ; ")]


def by_jinja2(texts: list[str]) -> dict[str, str]:
    jinja = jinja2.Environment(undefined=jinja2.StrictUndefined)
    return {text: jinja.from_string(text).render(rows=ROWS, title="Offer") for text in texts}


def assert_gives(letter: Letter, expected: dict[str, Any], *args: str) -> None:
    differences = letter.differences({tag(code): text for code, text in expected.items()}, *args)
    assert not differences, "\n".join(differences)


def assert_like_jinja2(letter: Letter, texts: list[str]) -> None:
    differences = letter.differences(by_jinja2(texts))
    assert not differences, "\n".join(differences)


def test_operators(letter: Letter) -> None:
    assert_like_jinja2(letter, tags(OPERATORS))


def test_jinjas_usual_filters(letter: Letter) -> None:
    assert_like_jinja2(letter, tags(FILTERS))


def test_filters_that_fit_text_to_its_place(letter: Letter) -> None:
    codes = """
'one two three four' | truncate(9) ; 'one two three' | truncate(9)
'one two three four' | truncate(9, true, '…')
"""
    assert_like_jinja2(letter, tags(codes))


def test_signs_exponents_and_escapes(letter: Letter) -> None:
    assert_like_jinja2(letter, tags(r"+1 + +2 ; 1e-3 < 1 ; 1.5e+3 == 1500 ; 'caf\u00e9'"))


def test_statements(letter: Letter) -> None:
    assert_like_jinja2(letter, STATEMENTS)


def test_generated_expressions(letter: Letter) -> None:
    random = Random(18)

    def number(depth: int) -> str:
        if depth == 0:
            return random.choice(["2", "7", "-3", "rows[1].n", "-rows[2].n", "rows | length"])
        a, b = number(depth - 1), number(random.randrange(depth))
        plain = [f"{a} {sign} {b}" for sign in "+-*"] + [f"{a} // 4", f"{a} % 5", f"({a}) ** 2"]
        return random.choice([*plain, f"-({a})", f"{a} | abs", f"({a} if {truth(0)} else {b})"])

    def truth(depth: int) -> str:
        if depth == 0:
            return f"{number(0)} {random.choice(['<', '<=', '==', '!=', '>'])} {number(0)}"
        a, b, n = truth(depth - 1), truth(depth - 1), number(2)
        return random.choice(
            [
                f"{a} and {b}",
                f"{a} or {b}",
                f"not {a}",
                f"{n} not in [2, {number(1)}]",
                f"{n} < {a}",
            ]
            if depth == 1
            else [f"{a} and {b}", f"{a} or not {b}", f"({n}) is odd or {a}"]
        )

    codes = [number(4) for _ in range(200)] + [f"1 if {truth(2)} else 0" for _ in range(200)]
    assert_like_jinja2(letter, [tag(code) for code in dict.fromkeys(codes)])


def test_decimals_are_exact(letter: Letter) -> None:
    expected = {
        "rows[0].fee": "1000.10",
        "rows[0].fee + rows[1].fee": "1000.30",
        "rows[1].fee * 3": "0.60",
        "rows[1].fee + 0.1": "0.30",
        "totals.fee * 1.2": "1200.360",
        "rows[1].fee / 3": "0.06666666666666666666666666667",
        "rows[0].fee / 2": "500.05",
        "rows[0].fee % 3": "1.10",
        "-rows[1].fee": "-0.20",
        "(-rows[1].fee) | abs": "0.20",
        "(rows[1].fee + 0.05) | round(1)": "0.3",
        "(-rows[1].fee - 0.05) | round(1)": "-0.3",
        "rows[0].fee | int": "1000",
        "rows[0].fee * 10 ** 20": "100010000000000000000000.00",
        "rows[1].fee * (19 / 100)": "0.0380",
        "'y' if rows[1].fee == 0.2 and rows[0].fee > 1000 and rows[1].fee in [0.2]": "y",
        "rows | selectattr('fee', 'gt', 1) | map(attribute='n') | join": "1",
        "rows[:2] | sort(attribute='fee') | map(attribute='n') | join": "21",
        "[rows[1].fee, 1, 0.1] | max": "1",
        "'%.1f' | format(rows[0].fee)": "1000.1",
    }
    assert_gives(letter, expected)


def test_a_number_typed_in_a_tag_is_exact_too(letter: Letter) -> None:
    expected = {
        "rows[0].fee * (1 + 0.1 + 0.1)": "1200.120",
        "0.1 + 0.2": "0.3",
        "3 * 1.1": "3.3",
        "2.5 | round | int": "3",
        "1.005 | round(2)": "1.01",
    }
    assert_gives(letter, expected)


def test_nulls(letter: Letter) -> None:
    expected = {
        "rows[2].fee": "",
        "shown[2].fee": "",
        "rows[2].fee * 2": "",
        "-rows[2].fee": "",
        "'a' ~ rows[2].fee": "a",
        "'y' if rows[2].fee or rows[2].fee > 0 or rows[2].fee <= 0 else 'n'": "n",
        "rows[2].fee | default('none given')": "none given",
        "rows[2].fee | money('EUR')": "",
        "rows[2].day | date": "",
        "rows[2].fee | upper": "",
        "rows[2].fee | round(1)": "",
        "rows | sum(attribute='fee')": "1000.30",
        "rows | map(attribute='fee') | join('+')": "1000.10+0.20",
        "rows | map(attribute='fee') | max": "1000.10",
    }
    assert_gives(letter, expected)


def test_no_filter_makes_a_value_of_a_null(letter: Letter) -> None:
    expected = {
        "rows[2].fee | int": "",
        "rows | join(',', attribute='fee')": "1000.10,0.20",
        "(rows | min(attribute='fee')).n": "2",
        "rows[2].fee | float": "",
        "rows | map(attribute='fee') | map('string') | join": "1000.100.20",
        "rows | map(attribute='fee') | min": "0.20",
    }
    assert_gives(letter, expected)


def test_dates_and_formats(letter: Letter) -> None:
    expected = {
        "rows[0].day": "2026-03-01",
        "rows[1].day.year ~ rows[1].day.month ~ rows[1].day.day": "20261231",
        "'y' if rows[0].day < rows[1].day and rows[0].day == '2026-03-01'": "y",
        "'y' if '2026-02-28' < rows[0].day <= '2026-03-01'": "y",
        "rows[0].day | date": "March 1, 2026",
        "rows[0].day + 31": "2026-04-01",
        "rows[1].day - rows[0].day": "305",
        "rows[0].day | date('d mmmm yyyy')": "1 March 2026",
        "rows[:2] | map(attribute='day') | max": "2026-12-31",
        "0.075 | number('0.0%')": "7.5%",
        "1234567 | number('#,##0')": "1,234,567",
        "(totals.fee * 1.2) | money('EUR')": "€1,200.36",
        "rows[0].fee | money('JPY')": "¥1,000",
    }
    assert_gives(letter, expected)


def test_a_timestamp_compares_with_text_as_a_time(letter: Letter) -> None:
    letter.define("", "select timestamp '2026-03-01 09:30:00' as at")
    expected = {
        "rows[0].at.hour ~ ':' ~ rows[0].at.minute": "9:30",
        "rows[0].at | date": "March 1, 2026",
        "'y' if rows[0].at > '2026-03-01'": "y",
        "'y' if rows[0].at < '2026-03-01 10:00:00'": "y",
        "'y' if rows[0].at > '2026-03-01T09:00:00'": "y",
        "'y' if rows[0].at == '2026-03-01 09:30'": "y",
    }
    assert_gives(letter, expected)


def test_lists_and_structs(letter: Letter) -> None:
    letter.define("", "select [1, 2] as ids, named_struct('fee', cast(1.5 as decimal(5,2))) as s")
    assert_gives(letter, {"rows[0].ids | join('+')": "1+2", "rows[0].s.fee * 2": "3.00"})


def test_what_has_no_right_answer_is_refused(letter: Letter) -> None:
    codes = [
        *["shown[0].fee > 5", "shown[0].n == 1", "shown[0].n * 2", "1 / 0", "rows[0].day > 5"],
        *["shown[0].fee | money('EUR')", "rows[0].n | date", "rows", "rows[0]", "title.upper()"],
        *["rows[0].day > '2026-3-1'", "rows[0].day < '31.12.2026'", "[1, 'a'] | max"],
        *["true + 1", "'x' | int"],
    ]
    results = letter.results(map(tag, codes))
    assert {text: got for text, got in results.items() if "bad_template" not in got} == {}
