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

#[test]
fn numbers_as_r_and_banks_write_them_are_read() {
    assert_read(&["1012.3", "2e3"], "decimal(18,1)", "1012.3; 2000.0");
    assert_read(&["999", "1e3"], "integer", "999; 1000");
    assert_read(&["12e3", "14e2"], "text", "12e3; 14e2");
    assert_read(&["£67.40", "+ £1,100.00", "- £2.50", "( £1.00 )"], "decimal(18,2)", "67.40; 1100.00; -2.50; -1.00");
    assert_eq!(csv("pay,share\n\"£6,755\",13.9\n£80,2\n").rows("select pay from t"), "6755; 80");
    csv("pay\tshare\n6,755\t13.9\n").refuses("select pay from t", &["two readings"]);
}

#[test]
fn a_whole_year_first_makes_a_date_in_any_spelling() {
    for spelling in [
        "2026. 4. 19.",
        "2026.04.19.",
        "2026년 4월 19일",
        "2026年 4月 19日",
        "2026-Apr-19",
        "2026 April 19",
        "2026 04 19",
    ] {
        assert_read(&[spelling], "date", "2026-04-19");
    }
    assert_read(&["2026. 4. 7. 9:05"], "timestamp", "2026-04-07T09:05:00");
}

#[test]
fn the_date_format_that_a_message_offers_reads_the_value() {
    let cases = [
        ["09-Mar-26", "09-Mar-26"],
        ["9 March 26 10:00", "9 March 26 10:00"],
        ["Mar 9, 26", "Mar 9, 26"],
        ["Mon, 09 Mar 26", "Mon, 09 Mar 26"],
        ["09.03.26", "31.03.26"],
        ["3/9/26", "3/31/26"],
        ["09-03-2026", "09-03-2026"],
    ];
    for values in cases {
        let message = column(&values).try_lines(VALUES).unwrap_err().detail;
        let offered = message.split('"').nth(1).unwrap();
        assert_eq!(
            column(&values).and(&format!("date_format = '{offered}'")).rows("select min(v)::date from t"),
            "2026-03-09",
            "{message}"
        );
    }
}

#[test]
fn text_that_looks_like_values_has_no_order_until_it_is_declared() {
    let doubtful: [&[&str]; 9] = [
        &["9:30", "13:00", "6:05"],
        &["12", "tbd", "9"],
        &["9%", "12%"],
        &["5 kg", "40 kg"],
        &["007", "12"],
        &["$9", "€10"],
        &["11/2025", "01/2026"],
        &["Dec 2025", "Apr 2026"],
        &["01:00 PM", "09:00 AM"],
    ];
    let uses = [
        "* from t order by v",
        "max(v) from t",
        "v < '2' from t",
        "rank() over (order by v) from t",
        "least(v, 'a') from t",
        "* from (select v as w from t) order by w",
    ];
    for values in doubtful {
        uses.iter()
            .for_each(|sql| column(values).refuses(&format!("select {sql}"), &["line 2", "column `v`", "`columns`"]));
        assert_eq!(column(values).rows("select count(distinct v) from t where v <> ''"), values.len().to_string());
    }
    let sorted = |values, keys| column(values).and(keys).rows("select v from t order by v");
    assert_eq!(sorted(doubtful[0], "columns = { v = 'time' }"), "06:05:00; 09:30:00; 13:00:00");
    assert_eq!(sorted(doubtful[0], "columns = { v = 'text' }"), "13:00; 6:05; 9:30");
    assert_eq!(sorted(doubtful[1], "columns = { v = 'integer' }\nnulls = ['tbd']"), "9; 12; ∅");
    for in_order in [&["01234", "09999", "10000"], &["2025-12", "2026-01", "2026-02"], &["3M", "Acme", "Birch"]] {
        let values = [&in_order[..], &in_order[1..]].concat();
        assert_eq!(column(&values).rows("select distinct v from t order by v"), in_order.join("; "));
    }
}

#[test]
fn declared_times_and_durations_are_read() {
    let durations = column(&["120:00", "31:15:30.5", "-0:15"]).and("columns = { v = 'duration' }");
    assert_eq!(durations.rows("select sum(v)::text, max(v)::text from t"), "151:00:30.5|120:00:00");
    assert_eq!(column(&["1:05 PM", "23:59:59"]).and("columns = { v = 'time' }").rows(VALUES), "13:05:00; 23:59:59");
    column(&["25:00"]).and("columns = { v = 'time' }").refuses(VALUES, &["`25:00`", "time"]);
}

#[test]
fn prices_dates_and_durations_in_words_have_no_order_as_text() {
    let columns = [
        "USD 9.00\nUSD 100.00",
        "31MAR2026\n01APR2026",
        "31MAR25\n01MAR26",
        "3 März 2026\n12 Januar 2026",
        "1h 30m\n10h 5m",
    ];
    for values in columns {
        csv(format!("v\n{values}\n")).refuses("select max(v) from t", &["`v`"]);
    }
    assert_eq!(csv("v\n12 Main St\n9 Elm Rd Apt 4\n").rows("select max(v) from t"), "9 Elm Rd Apt 4");
}

#[test]
fn a_date_of_three_short_numbers_may_have_its_year_first() {
    csv("v\n26-03-09\n26-03-10\n").refuses("select v from t", &["\"%d-%m-%y\" or \"%y-%m-%d\""]);
}
