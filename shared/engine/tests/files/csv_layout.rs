use std::io::Write;

use proptest::{prelude::*, test_runner::RngSeed};

use crate::folder::{csv, file};

const CLEAN: &str =
    "id,name,day,amount\n1,Zoë Tools,2026-01-31,10.50\n2,Birch Goods,2026-02-01,7.25\n3,Cove Foods,2026-02-02,1.00\n";
const ROWS: &str = "1|Zoë Tools|2026-01-31|10.50; 2|Birch Goods|2026-02-01|7.25; 3|Cove Foods|2026-02-02|1.00";
const ALL: &str = "select * from t";

fn each_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn other_ways_to_save_a_file_give_the_same_rows() {
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let forms = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,,\n"),
        CLEAN.replace('ë', "e\u{308}"),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        format!("sep=~\r\n{}", CLEAN.replace(',', "~")),
        format!("Sales report\n{CLEAN}"),
        format!("Sales, by day\n\n{CLEAN}"),
        format!("Sales report,,,\n,,,\n{CLEAN}"),
        format!("# Exported: 2026-03-01\n# Source: till\n{CLEAN}"),
        format!("Details,,,Values\n{CLEAN}"),
        format!("{header}\n{}", body.replace("\n3", &format!("\n{header}\n3"))),
        format!("{header}\n{}", body.replace('\n', ",\n")),
        format!("{header},,\n{body}"),
        each_line(|line| format!("{line},,")),
        each_line(|line| format!(",{line}")),
        each_line(|line| format!("\"{}\"", line.replace(',', "\", \""))),
    ];
    for form in forms {
        let lines = csv(&form).try_lines(ALL).unwrap_or_else(|error| panic!("{form:?}: {error}"));
        assert_eq!((lines[0].as_str(), lines[1..].join("; ").as_str()), ("id|name|day|amount", ROWS), "{form:?}");
    }
}

#[test]
fn utf16_and_gzip_are_read() {
    let marked = format!("\u{feff}{CLEAN}");
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_eq!(csv(marked.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()).rows(ALL), ROWS);
    }
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(CLEAN.as_bytes()).unwrap();
    let zipped = zipped.finish().unwrap();
    assert_eq!(file("t.CSV.gz", &zipped).rows(ALL), ROWS);
    file("t.csv.gz", &zipped[..zipped.len() - 12]).refuses(ALL, &["t.csv.gz", "cut short"]);
}

#[test]
fn another_encoding_takes_its_key() {
    let bytes = encoding_rs::GBK.encode("id,city\n1,北京\n").0;
    csv(&bytes).refuses(ALL, &["t.csv, line 2", "`encoding`"]);
    assert_eq!(csv(&bytes).and("encoding = 'gbk'").rows(ALL), "1|北京");
    csv(b"id,city\n1,\x81\n").and("encoding = 'gbk'").refuses(ALL, &["line 2", "GBK"]);
    csv("id,city\n1,x\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).refuses(ALL, &["`encoding`"]);
}

#[test]
fn quotes_keep_what_is_inside() {
    let table = csv("id,note\n1,\" a, \"\"b\"\"\nc \"\n2,5\" disk\n3,\"Best\" buys\n");
    assert_eq!(table.rows(ALL), "1| a, \"b\"\nc ; 2|5\" disk; 3|\"Best\" buys");
    assert_eq!(csv("id,note\n1,\"open\n2,x\n").and("quotes = false").rows(ALL), "1|\"open; 2|x");
}

#[test]
fn a_broken_file_names_the_line() {
    csv("a,b\n1,x\n2,\"open\n3,z\n").refuses(ALL, &["t.csv, line 3", "`quotes"]);
    csv("a,b\n1,\"open\n2,\"y\"\n").refuses(ALL, &["line 2", "quote"]);
    csv("a,b\n1,\"two\nlines\"\n2,y,extra\n3,z\n").refuses(ALL, &["line 4", "3 fields"]);
    csv("a,b,c\n1,x,y\n2,x\n3,x,y\n").refuses("select a from t", &["line 3", "2 fields"]);
    csv("a,name,note\n1,x,\n2,Birch, Cove,\n3,z,\n").refuses(ALL, &["line 3", "4 fields"]);
    csv("").refuses(ALL, &["t.csv is empty"]);
}

#[test]
fn totals_are_never_counted_as_a_row() {
    let labelled = format!("{CLEAN}Total,,,18.75\n");
    csv(&labelled).refuses("select count(*) from t", &["line 5", "`skip_footer = 1`"]);
    assert_eq!(csv(&labelled).and("skip_footer = 1").rows(ALL), ROWS);
    for row in [",,,18.75", ",All shops,,18.75"] {
        csv(format!("{CLEAN}{row}\n")).refuses("select sum(amount) from t", &["line 5", "skip_footer"]);
    }
    assert_eq!(csv(format!("{CLEAN},,,2.00\n")).rows("select sum(amount) from t"), "20.75");
    assert_eq!(csv("firm,amount\nCove,1\nTotal,5\n").and("skip_footer = 0").rows("select count(*) from t"), "2");
    csv("region,amount\nTotal,3\nNorth,1\nSouth,2\n").refuses(ALL, &["line 2", "skip_after_header"]);
}

#[test]
fn subtotals_are_never_counted_as_rows() {
    let grouped = "region,amount\nNorth,1\nNorth,2\nNorth Total,3\nSouth,4\nSouth Total,4\nGrand Total,7\n";
    let sum = "select sum(amount) from t";
    csv(grouped).and("skip_footer = 1").refuses(sum, &["line 4", "`skip_subtotals = true`"]);
    assert_eq!(csv(grouped).and("skip_subtotals = true").rows(sum), "7");
    csv("region,shop,amount\nNorth,a,1\nSubtotal,,1\nSouth,b,4\n").refuses(sum, &["line 3", "skip_subtotals"]);
    assert_eq!(csv("product,amount\nSoap,1\nSmile Total,2\nBrush,4\n").rows(sum), "7");
}

#[test]
fn notes_and_units_are_never_counted_as_rows() {
    csv(format!("{CLEAN}Source: till\n")).refuses(ALL, &["line 5", "`skip_footer = 1`"]);
    csv(format!("{CLEAN}Source: till,,,\n")).refuses("select count(*) from t", &["line 5", "skip_footer"]);
    let units = "name,weight\n,kg\nBolt,1.5\nNut,2\n";
    csv(units).refuses("select count(*) from t", &["line 2", "`skip_after_header = 1`"]);
    assert_eq!(csv(units).and("skip_after_header = 1").rows(ALL), "Bolt|1.5; Nut|2.0");
}

#[test]
fn a_row_of_data_is_never_taken_for_the_header() {
    let bare = "1,Birch,2.5\n2,Cove,3.5\n";
    csv(bare).refuses(ALL, &["line 1", "`header = false`"]);
    assert_eq!(
        csv(bare).and("header = false\ncolumns = { id = 'integer' }").lines(ALL),
        ["id|column_2|column_3", "1|Birch|2.5", "2|Cove|3.5"]
    );
    csv("name\nBirch, Ltd\nCove, Ltd\n").refuses(ALL, &["skip_rows"]);
    assert_eq!(csv("name\nBirch, Ltd\nCove, Ltd\n").and("delimiter = ';'").rows(ALL), "Birch, Ltd; Cove, Ltd");
    assert_eq!(csv("x,y\n\"\nid,n\n1,2\n").and("skip_rows = 2").lines(ALL), ["id|n", "1|2"]);
}

#[test]
fn unusual_headers_keep_their_columns() {
    assert_eq!(csv("region,2025,2026\nNorth,1,2\nSouth,3,4\n").lines(ALL)[0], "region|2025|2026");
    assert_eq!(csv(",a,b\n0,1.5,x\n1,2.5,y\n").lines(ALL)[..2], ["column_1|a|b", "0|1.5|x"]);
    assert_eq!(csv("a,A,\"b\nc\"\n1,2,3\n").lines(ALL)[0], "a|A_2|b c");
    assert_eq!(csv("name\nBirch\nCove\n").rows(ALL), "Birch; Cove");
}

#[test]
fn a_header_alone_is_an_empty_table_of_any_types() {
    let table = csv("id,day,amount,name\n");
    assert_eq!(
        table.lines("select * from t where day >= date '2026-01-01' and name like 'a%'"),
        ["id|day|amount|name"]
    );
    let unfilled = "extract(year from day), date_trunc('month', day), day - 1, day + interval '1 day', to_char(day, '%Y'), \
                    -amount, round(amount, 2), length(name)";
    assert_eq!(csv("id,day,amount,name\n1,,,\n").rows(&format!("select {unfilled} from t")), ["∅"; 8].join("|"));
    assert_eq!(table.rows("select count(*), sum(amount), avg(amount), max(day) from t"), "0|∅|∅|∅");
    assert_eq!(
        table.rows("select date_trunc('month', day), upper(name), round(sum(amount * 2) / 3, 2) from t group by 1, 2"),
        ""
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_quoted_text_comes_back(texts in prop::collection::vec("[a-c \",;\t|\r\né]{0,6}x", 1..12), mark in "[,;\t|]", end in "\r|\n|\r\n") {
        let rows: String = texts.iter().enumerate().map(|(id, text)| format!("{id}{mark}\"{}\"{end}", text.replace('"', "\"\""))).collect();
        let read = csv(format!("id{mark}text{end}{rows}")).lines("select text from t");
        prop_assert_eq!(&read[1..], &texts[..]);
    }
}

#[test]
fn totals_in_other_shapes_are_never_summed() {
    let (sum, data) = ("select sum(amount) from t", "region,amount\nN,10\nS,20\n");
    for (ending, rows) in
        [("Total Sales,30", 1), ("All,30", 1), ("Total,30\nAverage,15", 2), ("Total,30\nConfidential,", 2)]
    {
        let (table, key) = (format!("{data}{ending}\n"), format!("skip_footer = {rows}"));
        csv(&table).refuses(sum, &["line 4", &key]);
        assert_eq!(csv(&table).and(&key).rows(sum), "30");
    }
    csv(format!("{data}Total,30\nSource: ERP,\n")).and("skip_footer = 1").refuses(sum, &["skip_footer = 2"]);
    csv("region,currency,amount\nN,USD,10\nS,USD,20\nTotal,USD,30\n").refuses(sum, &["line 4", "skip_footer = 1"]);
    assert_eq!(csv(format!("{data}Total Wine,7\n")).rows(sum), "37");
    for label in ["Total N,", "N,Total", "Total for N,"] {
        let grouped = format!("region,city,amount\nN,a,10\nN,b,1\n{label},11\nS,b,20\n{label},20\nW,c,4\n");
        csv(&grouped).refuses(sum, &["skip_subtotals"]);
        assert_eq!(csv(&grouped).and("skip_subtotals = true").rows(sum), "35");
    }
}

#[test]
fn a_preamble_is_never_taken_for_the_header() {
    let statement = "Account,Checking\nCurrency,USD\n\npayee,amount\nN,10.50\nS,20.25\n";
    csv(statement).refuses(ALL, &["line 4", "skip_rows"]);
    assert_eq!(csv(statement).and("skip_rows = 3").rows("select sum(amount) from t"), "30.75");
    csv("Report:,Sales,,\nname,city,note,extra\nAnn,x,,\nBob,y,,\n").refuses(ALL, &["line 2", "skip_rows"]);
}

#[test]
fn excels_long_dates_and_accounting_zero_are_values() {
    let saved = "day,amount\n\"Monday, January 5, 2026\", $-   \n\"Tuesday, January 6, 2026\", $1.50 \n";
    assert_eq!(csv(saved).rows(ALL), "2026-01-05|0.00; 2026-01-06|1.50");
}

#[test]
fn a_first_row_with_a_date_is_data() {
    for (bare, count) in [
        ("2026-03-28,north,NaN\n2026-03-29,north,83\n", "2"),
        ("north,2026-03-28,n.d.\nsouth,2026-03-29,83\n", "2"),
        ("2026-03-28,north\n", "1"),
    ] {
        csv(bare).refuses(ALL, &["line 1", "`header = false`"]);
        assert_eq!(csv(bare).and("header = false").rows("select count(*) from t"), count);
    }
    assert_eq!(csv("shop,2026-01-31,2026-02-28\nNorth,1,2\n").lines(ALL), ["shop|2026-01-31|2026-02-28", "North|1|2"]);
}

#[test]
fn totals_after_a_year_or_deep_in_a_file_are_never_summed() {
    let (sum, by_year) =
        ("select sum(amount) from t", "year,region,amount\n2026,North,10\n2026,South,20\n2026,Total,30\n");
    csv(by_year).refuses(sum, &["line 4", "`skip_footer = 1`"]);
    assert_eq!(csv(by_year).and("skip_footer = 1").rows(sum), "30");
    let many = "2026,North,1\n".repeat(150_000);
    let large = csv(format!("year,region,amount\n{many}2026,Total,150000\n{many}"));
    large.refuses(sum, &["line 150002", "`skip_subtotals = true`"]);
    assert_eq!(large.and("skip_subtotals = true").rows(sum), "300000");
}

#[test]
fn rows_that_leave_out_their_last_fields_take_a_key() {
    for short in ["id,name,note\n1,a\n2,b\n", "id,name,note\n1,a,\n2,b\n", "id,name,note\n1,a\n2,b,\n"] {
        let message = csv(short).try_lines(ALL).unwrap_err().detail;
        assert!(message.contains("`short_rows = true`") && !message.contains("skip_footer"), "{message}");
        assert_eq!(csv(short).and("short_rows = true").rows(ALL), "1|a|∅; 2|b|∅");
    }
    csv("id,name\n1,a\n2,b,c\n3,d\n").and("short_rows = true").refuses(ALL, &["line 3", "3 fields"]);
}

#[test]
fn quotes_after_a_backslash_take_a_key() {
    let key = r"escape = '\'";
    let rows = [
        (r#""27\" screen""#, r#"27" screen"#),
        (r#""a\\""#, r"a\"),
        (r"b\,c", "b,c"),
        (r"\N", "∅"),
        ("\"x\ny\\\nz\"", "x\ny\nz"),
        (r#""C:\new""#, r"C:\new"),
    ];
    let written =
        |times| format!("id,title\n{}", rows.map(|(written, _)| format!("1,{written}\n")).concat().repeat(times));
    csv(written(1)).refuses(ALL, &["line 2", key]);
    let read = csv(written(20_000)).and(key).lines("select title from t");
    assert!(read[1..] == rows.map(|(_, read)| read).repeat(20_000));
}

#[test]
fn a_name_with_total_in_it_is_never_dropped_as_a_subtotal() {
    let skipping = |content: &str| csv(content).and("skip_subtotals = true");
    skipping("p,v\nCrest,3\nColgate Total,4\nOral,2\nTotal,9\n")
        .refuses("select * from t", &["line 3", "does not add up"]);
    assert_eq!(
        skipping("p,v\na,3\nb,4\nNorth Total,7\nc,2\nSouth Total,2\nTotal,9\n").rows("select sum(v) from t"),
        "9"
    );
}

#[test]
fn totals_are_known_in_more_words() {
    for last in ["Insgesamt", "Razem", "All regions"] {
        csv(format!("r,v\nNord,10\nSüd,20\n{last},30\n")).refuses("select sum(v) from t", &["looks like totals"]);
    }
}

#[test]
fn times_percentages_and_booleans_are_no_header_and_a_rosters_dates_are() {
    for (first, second) in [("9:30", "10:30"), ("12%", "15%"), ("true", "false")] {
        csv(format!("north,{first}\nsouth,{second}\n")).refuses("select * from t", &["header = false"]);
    }
    assert_eq!(csv("name,2026-01-05,2026-01-06\nAnn,P,A\nBob,P,P\n").rows("select name from t"), "Ann; Bob");
}
