use crate::folder::{Folder, file};

const ALL: &str = "select * from t";

fn inline(rows: &'static str) -> Folder {
    let mut table = Folder::new("[tables.t]\ninline = true");
    table.inline = Some(rows);
    table
}

#[test]
fn arrays_and_lines_give_the_same_rows() {
    let (one, two) = (
        r#"{"id": 1, "Day": "2026-01-31", "price": 0.10}"#,
        r#"{"price": 12345678901234567.89, "id": 2, "day": null}"#,
    );
    let forms = [format!("[{one},\n {two}]"), format!("{one}\n{two}\n"), format!("\u{feff}{one}\r\n\r\n{two}")];
    for form in forms {
        assert_eq!(file("t.json", form).lines(ALL), ["id|Day|price", "1|2026-01-31|0.10", "2|∅|12345678901234567.89"]);
    }
}

#[test]
fn a_string_of_digits_is_a_code_and_one_with_a_fraction_an_amount() {
    let table =
        file("t.jsonl", r#"{"zip": "12345", "price": "9.50", "note": "", "n": 1e3, "ok": true, "text": "a\"\u00e9"}"#);
    assert_eq!(table.types(), ["text", "decimal(18,2)", "text", "integer", "boolean", "text"]);
    assert_eq!(table.rows(ALL), "12345|9.50||1000|true|a\"é");
}

#[test]
fn a_key_of_the_last_object_is_not_lost() {
    let lines =
        "{\"id\": 1, \"pad\": \"some words to fill the chunks\"}\n".repeat(30_000) + r#"{"id": 2.5, "late": "here"}"#;
    assert_eq!(file("t.jsonl", lines).rows("select count(*), sum(id), max(late) from t"), "30001|30002.5|here");
}

#[test]
fn nested_values_are_json_that_sql_can_reach_into() {
    let table = file("t.json", r#"[{"buyer": {"name": "Cove Foods", "tags": [1.10, "b"]}}]"#);
    assert_eq!(table.rows(ALL), r#"{"name":"Cove Foods","tags":[1.10,"b"]}"#);
    let sql = "select buyer->'tags'->>0, buyer->>'none' from t where buyer->>'name' = 'Cove Foods' and buyer->'tags'->>-1 is not null";
    assert_eq!(table.rows(sql), "1.10|∅");
}

#[test]
fn broken_json_names_the_line() {
    file("t.jsonl", "{\"a\": 1}\n{\"a\": }\n").refuses(ALL, &["t.jsonl, line 2", "not valid JSON"]);
    file("t.json", "[{\"a\": 1},\n{\"a\": 2}").refuses(ALL, &["line 2", "cut short"]);
    file("t.jsonl", "{\"a\": 1}\n{\"a\": NaN}\n").refuses(ALL, &["line 2", "no NaN"]);
    file("t.json", "").refuses(ALL, &["t.json is empty"]);
    file("t.json", "[\n1, 2]").refuses(ALL, &["line 2", "array of objects"]);
    file("t.jsonl", r#"{"a": 1, "A": 2}"#).refuses(ALL, &["line 1", "twice"]);
}

#[test]
fn inline_rows_are_typed_like_a_file() {
    let lines = r#"[{"item": "Bolt", "qty": 3, "price": "0.10"}, {"item": "Nut", "qty": 1, "price": 0.2}]"#;
    assert_eq!(inline(lines).rows("select sum(qty * price) from t"), "0.50");
    assert_eq!(inline(lines).and("columns = { discount = 'decimal(4,2)' }").rows("select count(discount) from t"), "0");
    inline(lines).and("columns = { item = 'integer' }").refuses(ALL, &["data.t, row 1", "`Bolt`"]);
}

#[test]
fn no_rows_give_the_header_alone() {
    assert_eq!(inline("[]").lines("select item, t.qty * price as Total from t order by item"), ["item|Total"]);
    assert_eq!(inline("[]").and("columns = { item = 'text' }").lines(ALL), ["item"]);
}

#[test]
fn an_empty_table_beside_others_takes_only_the_names_that_it_qualifies() {
    let tables = inline("[]").and("[tables.o]\npath = 'o.csv'").with("o.csv", "id,amount\n1,5\n");
    tables.refuses("select total from o left join t on t.id = o.id", &["no column `total`", "`t.total`"]);
    assert_eq!(tables.rows("select amount, e.total from o left join t e using (id)"), "5|∅");
}

#[test]
fn a_file_may_lack_a_key_but_not_rename_it() {
    let folder = |second: &str| {
        Folder::new("[tables.t]\npath = 'd'").with("d/a.json", r#"[{"id": 1, "amount": 1}]"#).with("d/b.json", second)
    };
    assert_eq!(folder(r#"[{"id": 2}]"#).rows("select sum(amount) from t"), "1");
    let renamed = folder(r#"[{"id": 2, "amt": 7}]"#);
    renamed.refuses("select sum(amount) from t", &["b.json", "`amount`"]);
    assert_eq!(renamed.rows("select sum(id) from t"), "3");
}
