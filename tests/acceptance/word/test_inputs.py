"""A Word template gets the names that a Typst template gets."""

from word.letters import SQL, TOTAL, Letter
from word.templates import document, table


def test_the_names_at_the_top(letter: Letter) -> None:
    letter.define(
        f'description = "Terms"\nparams.note = {{ type = "text", default = "Hi" }}\n{TOTAL}'
    )
    letter.reportq.write("brand.toml", 'color = "#1f3a5f"\nfooter = "Kettle"')
    expected = {
        "{{ title }} {{ description }} {{ params.note }} {{ timezone }}": "Offer Terms Hi UTC",
        "{{ brand.color }} {{ brand.footer }}{{ brand.logo }}{{ locale }}": "#1F3A5F Kettle",
        "{{ 'y' if made_at.year > 2024 }}": "y",
        "{{ totals.fee }} {{ shown_totals.fee }} {{ shown[0].fee }}": "1000.30 1,000.30 1,000.10",
        "{{ columns | selectattr('numeric') | map(attribute='name') | join(' ') }}": "n fee",
    }
    assert letter.differences(expected) == []


def test_a_german_reader(letter: Letter) -> None:
    letter.define('columns.fee = { currency = "EUR", total = "sum", label = { de = "Preis" } }')
    expected = {
        "{{ locale }} {{ words.total }} {{ columns[3].label }}": "de-DE Gesamt Preis",
        "{{ shown_totals.fee }}": "1.000,30\xa0€",
        "{{ (totals.fee * 1.19) | money('EUR') }}": "1.190,36\xa0€",
        "{{ totals.fee | number('#,##0.0') }}": "1.000,3",
        "{{ rows[0].day | date }}": "1. März 2026",
    }
    assert letter.differences(expected, "--locale", "de-DE") == []


def test_groups_with_subtotals(letter: Letter) -> None:
    letter.define(f'group_by = ["kind"]\n{TOTAL}')
    schedule = table(
        ["{%tr for group in groups %}"],
        ["{%tr for row in group.shown %}"],
        ["{{ row.item }}", "{{ row.fee }}"],
        ["{%tr endfor %}"],
        ["{{ group.key }}", "{{ group.shown_totals.fee }}"],
        ["{%tr endfor %}"],
    )
    assert letter.mistakes(document(schedule, "")) == ""
    drinks = [["Tea", "1,000.10"], ["Ale", ""], ["drink", "1,000.10"]]
    assert letter.fill(document(schedule, "")).tables == [
        [*drinks, ["Jam", "0.20"], ["food", "0.20"]]
    ]


def test_sections(letter: Letter) -> None:
    sections = """
        sections.first = { title = "One", sql = "select 1 as a" }
        sections.second = { title = "Two", sql = "select 2 as b" }
    """
    letter.define(sections, sql=None)
    expected = {
        "{{ sections.first.rows[0].a }} {{ sections.second.shown[0].b }}": "1 2",
        "{% for name in sections %}{{ sections[name].title }}{% endfor %}": "OneTwo",
    }
    assert letter.differences(expected) == []
    assert "did you mean `sections.first.rows`" in letter.mistakes(document("{{ rows[0].a }}"))


def test_a_pivot(letter: Letter) -> None:
    pivot = 'pivot = { rows = ["kind"], columns = "item", values = ["n"] }\ncolumns.n.total = "sum"'
    letter.define(pivot, f"select kind, item, n from ({SQL})")

    def across(text: str) -> list[str]:
        return ["{%tc for column in columns %}", text, "{%tc endfor %}"]

    rows = [["{%tr for row in shown %}"], across("{{ row[column.name] }}"), ["{%tr endfor %}"]]
    template = document(table(across("{{ column.label }}"), *rows), "")
    assert letter.mistakes(template) == ""
    assert letter.fill(template).tables == [
        [
            ["kind", "Ale", "Jam", "Tea", "Total"],
            ["drink", "3", "", "1", "4"],
            ["food", "", "2", "", "2"],
        ]
    ]


def test_a_total_for_each_currency(letter: Letter) -> None:
    sql = "from (values ('EUR', 5), ('USD', 7), ('EUR', 1)) as t(code, fee)"
    letter.define('columns.fee = { currency = { column = "code" }, total = "sum" }', sql)
    expected = {
        "{{ totals.fee.EUR }} {{ totals.fee.USD }}": "6 7",
        "{{ shown_totals.fee }}": "€6.00\n$7.00",
        "{{ rows[1].fee | money(rows[1].code) }}": "$7.00",
    }
    assert letter.differences(expected) == []
    assert letter.mistakes(document(*expected)) == ""


def test_a_hidden_column_is_out_of_reach(letter: Letter) -> None:
    letter.define("columns.fee.hidden = true")
    listed = {"{{ rows[0] | join(' ') }}": "n item kind day", "{{ columns | length }}": "4"}
    assert letter.differences(listed) == []
    for result in letter.results(["{{ rows[0].fee }}", "{{ shown[0]['f' ~ 'ee'] }}"]).values():
        assert result.startswith("bad_template")
