use crate::folder::{Folder, csv};

const VALUES: &str = "select v from t";

/// A table whose column `v` holds `values`.
fn column(values: &[&str]) -> Folder {
    csv(values.iter().enumerate().fold("id,v\n".to_owned(), |text, (id, value)| format!("{text}{id},\"{value}\"\n")))
}

#[track_caller]
fn assert_read(values: &[&str], kind: &str, expected: &str) {
    let table = column(values);
    assert_eq!((table.rows(VALUES).as_str(), table.types()[1].as_str()), (expected, kind), "{values:?}");
}

#[test]
fn codes_and_long_ids_keep_every_digit() {
    assert_read(&["001", "12"], "text", "001; 12");
    assert_read(&["+4930123456", "+4930123457"], "text", "+4930123456; +4930123457");
    assert_read(&["12E3", "14E2"], "text", "12E3; 14E2");
    assert_read(&["123 456 789"], "text", "123 456 789");
    assert_read(&["192.168.100.200"], "text", "192.168.100.200");
    assert_read(&["9223372036854775807", "-1"], "integer", "9223372036854775807; -1");
    assert_read(&["89014103211118510720"], "decimal(38,0)", "89014103211118510720");
    assert_read(&[&"7".repeat(45)], "text", &"7".repeat(45));
}

#[test]
fn money_is_exact() {
    assert_eq!(column(&["0.1", "0.2"]).rows("select sum(v), sum(v) = 0.3 from t"), "0.3|true");
    assert_read(&["1", "2.50", "-.5"], "decimal(18,2)", "1.00; 2.50; -0.50");
}

#[test]
fn numbers_in_other_spellings_are_read() {
    assert_read(&["1,234.50", "12"], "decimal(18,2)", "1234.50; 12.00");
    assert_read(&["1.234,50", "1.234"], "decimal(18,2)", "1234.50; 1234.00");
    assert_read(&["1\u{a0}234,5", "1'000"], "decimal(18,1)", "1234.5; 1000.0");
    assert_read(&["1,234,567", "1,234", "1,23,456"], "integer", "1234567; 1234; 123456");
    assert_read(&["(12.5)", "3-", "\u{2212}4", "+5", "１２"], "decimal(18,1)", "-12.5; -3.0; -4.0; 5.0; 12.0");
    assert_read(&["$1,200.00", "-$3.10", "($2.00)"], "decimal(18,2)", "1200.00; -3.10; -2.00");
    assert_read(&["1.25E+01", "5e-2"], "decimal(18,2)", "12.50; 0.05");
    assert_read(&["1.5e300", "2"], "float", "1.5e300; 2.0");
    assert_read(&["1.5", "NaN", "-inf"], "float", "1.5; NaN; -inf");
    assert_read(&["$1.00", "€2.00"], "text", "$1.00; €2.00");
    assert_read(&["TRUE", "false"], "boolean", "true; false");
}

#[test]
fn a_number_with_two_readings_names_the_key() {
    column(&["1,234", "5"]).refuses(VALUES, &["t.csv, line 2", "`1,234`", "column `v`", "`decimal_mark`"]);
    assert_eq!(column(&["1,234", "5"]).and("decimal_mark = '.'").rows(VALUES), "1234; 5");
    assert_eq!(column(&["1,234", "5"]).and("decimal_mark = ','").rows(VALUES), "1.234; 5.000");
    assert_read(&["1.234", "5"], "decimal(18,3)", "1.234; 5.000");
    csv("id;v\n1;1.234\n").refuses(VALUES, &["`decimal_mark`"]);
    column(&["1,5", "2.5"]).refuses(VALUES, &["line 2", "line 3"]);
    column(&["2.5"]).and("decimal_mark = ','").refuses(VALUES, &["`2.5`", "`decimal_mark`"]);
}

#[test]
fn dates_in_other_spellings_are_read() {
    let spellings = [
        ["31/01/2026", "03/04/2026"],
        ["1/31/2026", "4/3/2026"],
        ["31.01.2026", "03.04.2026"],
        ["2026/01/31", "2026-4-3"],
        ["31 Jan 2026", "3-Apr-2026"],
        ["January 31, 2026", "2026年4月3日"],
    ];
    for values in spellings {
        assert_read(&values, "date", "2026-01-31; 2026-04-03");
    }
    assert_read(&["1/31/2026 1:05 PM", "2026-02-01"], "timestamp", "2026-01-31T13:05:00; 2026-02-01T00:00:00");
    assert_read(&["2026-01-31 09:00:00.123456789"], "timestamp", "2026-01-31T09:00:00.123456789");
    let instants = ["2026-01-31T09:00:00Z", "2026-01-31 14:30+0530", "2026-01-31 04:00:00-05"];
    assert_read(&instants, "timestamp with time zone", &["2026-01-31T09:00:00Z"; 3].join("; "));
}

#[test]
fn a_date_with_two_readings_names_the_key() {
    let values = ["03/04/2026", "05/06/2026"];
    column(&values).refuses(VALUES, &["line 2", "`03/04/2026`", "`date_format`"]);
    column(&values).and("columns = { v = 'date' }").refuses(VALUES, &["`date_format`"]);
    assert_eq!(column(&values).and("date_format = '%m/%d/%Y'").rows(VALUES), "2026-03-04; 2026-05-06");
    assert_eq!(column(&["03/04/2026 10:00"]).and("date_format = '%d/%m/%Y'").rows(VALUES), "2026-04-03T10:00:00");
    column(&["31/01/26"]).refuses(VALUES, &["two digits", "`date_format`"]);
    assert_eq!(column(&["31/01/26"]).and("date_format = '%d/%m/%y'").rows(VALUES), "2026-01-31");
    column(&["31/01/2026", "01/31/2026"]).refuses(VALUES, &["line 2", "line 3"]);
    column(&["2026-01-31T09:00Z", "2026-01-31T09:00"]).refuses(VALUES, &["offset", "`columns`"]);
    column(&["31/01/2026"]).and("date_format = '%m/%d/%Y'").refuses(VALUES, &["`31/01/2026`", "`date_format`"]);
}

#[test]
fn digits_are_dates_only_where_declared() {
    let as_date = "columns = { v = 'date' }\n";
    assert_eq!(
        column(&["20260131"]).and(as_date).and("date_format = '%Y%m%d'").rows("select * from t"),
        "0|2026-01-31"
    );
    assert_eq!(column(&["46053"]).and(as_date).and("date_format = 'excel'").rows(VALUES), "2026-01-31");
    column(&["46053"]).and(as_date).refuses(VALUES, &["`46053`", "`date_format`"]);
    csv("id,Order Date\n1,46053\n").refuses("select * from t", &["`46053`", "`date_format = \"excel\"`"]);
    assert_eq!(csv("sales to date,day\n46053,31\n").rows("select * from t"), "46053|31");
    column(&["46053"]).refuses("select * from t where v > date '2026-01-01'", &["date", "number"]);
}

#[test]
fn an_unclear_column_that_is_not_read_blocks_nothing() {
    let table = column(&["03/04/2026"]);
    assert_eq!(table.rows("select id from t"), "0");
    assert_eq!(table.rows("with everything as (select * from t) select id from everything"), "0");
}

#[test]
fn na_is_null_among_numbers_and_namibia_among_words() {
    assert_read(&["1", "NA", "n/a", "NULL", ""], "integer", "1; ∅; ∅; ∅; ∅");
    assert_read(&["2026-01-31", "NA"], "date", "2026-01-31; ∅");
    assert_read(&["ZA", "NA", ""], "text", "ZA; NA; ∅");
    assert_eq!(column(&["1.5", "-"]).and("nulls = ['-']").rows(VALUES), "1.5; ∅");
}

#[test]
fn a_stray_word_does_not_turn_amounts_or_dates_to_text() {
    column(&["1.5", "about 2", "3"]).refuses("select max(v) from t", &["line 3", "`about 2`", "`nulls`"]);
    column(&["1", "#DIV/0!", "3"]).refuses(VALUES, &["line 3", "`#DIV/0!`"]);
    column(&["2026-01-31", "2026-02-30", "2026-03-01"]).refuses(VALUES, &["line 3", "not a date"]);
    assert_eq!(column(&["1.5", "M", "3"]).and("columns = { v = 'text' }").rows(VALUES), "1.5; M; 3");
    let codes = column(&["12", "12a", "14"]);
    assert_eq!(codes.rows(VALUES), "12; 12a; 14");
    assert!(codes.warnings(VALUES)[0].contains("line 3: `12a`"));
    codes.refuses("select sum(v) from t", &["line 3: `12a`"]);
}

#[test]
fn a_declared_type_is_kept_or_the_value_is_named() {
    assert_eq!(column(&["007", "12.0"]).and("columns = { V = 'integer' }").rows(VALUES), "7; 12");
    assert_eq!(column(&["1.5", "2.500"]).and("columns = { v = 'decimal(6,2)' }").rows(VALUES), "1.50; 2.50");
    column(&["1.005"]).and("columns = { v = 'decimal(6,2)' }").refuses(VALUES, &["line 2", "`1.005`", "decimal(6,2)"]);
    column(&["12345"]).and("columns = { v = 'decimal(6,2)' }").refuses(VALUES, &["`12345`"]);
    column(&["1"]).and("columns = { w = 'text' }").refuses(VALUES, &["`w`", "id, v"]);
}

#[test]
fn a_caller_who_may_see_only_some_rows_is_shown_no_cell_of_the_others() {
    let table =
        csv("tenant,v\nacme,1.5\nacme,2.5\nother,secret\n").and("[params.tenant]\ntype = 'text'\nclaim = 'tenant'");
    let sql = "select v from t where tenant = $tenant";
    table.refuses(sql, &["line 4: a value in column `v`"]);
    assert!(table.check(sql).mistakes[0].message.contains("line 4: `secret`"));
}
