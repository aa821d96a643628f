use crate::folder::{Folder, csv};

fn orders() -> Folder {
    csv(
        "OrderId,OrderDate,Unit Price,qty,at\n1,2026-01-01,0.10,3,2026-01-01T16:59:59Z\n2,2026-01-02,0.20,4,2026-01-01T17:00:00Z\n3,9999-12-31,0.20,,\n",
    )
}

fn in_bangkok() -> Folder {
    let mut table = orders();
    table.zone = "Asia/Bangkok".parse().unwrap();
    table
}

#[track_caller]
fn value(expression: &str) -> String {
    Folder::new("").rows(&format!("select {expression}"))
}

#[test]
fn names_match_in_any_case_and_headers_keep_theirs() {
    assert_eq!(orders().lines("select * from T")[0], "OrderId|OrderDate|Unit Price|qty|at");
    let sql = "select ORDERID, t.OrderDate, \"unit price\" as Price, sum(qty) / 2 from t group by orderid, 2, price order by PRICE";
    assert_eq!(orders().lines(sql)[0], "ORDERID|OrderDate|Price|sum(qty) / 2");
    assert_eq!(orders().lines("select * from (select qty as Units from t)")[0], "Units");
    assert_eq!(orders().lines("select a.qty, b.qty from t a join t b using (orderid)")[0], "qty|qty_2");
    assert_eq!(orders().lines("select qty, qty, 1 as QTY from t order by qty")[..2], ["qty|qty_2|QTY_3", "3|3|1"]);
    assert_eq!(orders().lines("select *, qty from t")[0], "OrderId|OrderDate|Unit Price|qty|at|qty_2");
    assert_eq!(value("[1e-17::double, 0.5][1] > 0"), "true");
    assert_eq!(orders().lines("select distinct qty / 2 from t order by QTY / 2 desc"), ["qty / 2", "∅", "2.0", "1.5"]);
    orders().refuses("select\n  OrderDay from t", &["line 2", "did you mean `OrderDate`"]);
}

#[test]
fn the_sql_can_only_read_its_tables() {
    for sql in [
        "create table x as select 1",
        "copy t to 'out.csv'",
        "set a.b = 1",
        "select 1; select 2",
        "insert into t select * from t",
    ] {
        assert_eq!(orders().try_lines(sql).unwrap_err().code, reportq_failure::ErrorCode::SqlError, "{sql}");
    }
    orders().refuses("select 1 as a into x", &[]);
    orders().refuses("select * from 't.csv'", &["not found"]);
    orders().refuses("select * from information_schema.tables", &["not found"]);
}

#[test]
fn parameters_are_typed_values() {
    let mut table = orders().and(
        "[params]\nname = { type = 'text' }\nids = { type = 'integer', list = true }\nprice = { type = 'decimal' }\n\
         since = { type = 'date', optional = true }\nnone = { type = 'text', list = true }\ntexts = { type = 'text', list = true, default = ['1', '2'] }\nmost = { type = 'integer', default = 1 }",
    );
    table.params = r#"{"name": "x' or 1=1 --", "ids": [1, 3], "price": "0.100000000000000000001", "none": []}"#;
    assert_eq!(table.rows("select $name, $price"), "x' or 1=1 --|0.100000000000000000001");
    assert_eq!(table.rows("select orderid from t where \"unit price\" < $price"), "1");
    assert_eq!(
        table.rows("select orderid from t where orderid = any($ids) and ($since is null or orderdate > $since)"),
        "1; 3"
    );
    assert_eq!(table.rows("select orderid from t where orderid = any($texts) and qty * 1.0 <> all($ids)"), "2");
    assert_eq!(table.rows("select orderid from t where orderid not in ($ids) or 'a' in ($none)"), "2");
    assert_eq!(table.rows("select qty + $most from t group by qty + $most order by 1 limit $most"), "4");
    table.refuses("select\n$nam", &["line 2", "`$nam` is not declared", "`name`"]);
}

#[test]
fn integers_never_wrap_around() {
    let table = csv("g,n\n1,9223372036854775807\n1,1\n");
    for sql in
        ["n + 1", "n * 2", "-2 - n", "sum(n)", "sum(n) over (order by n)", "sum(distinct n)", "9223372036854775807 + 1"]
    {
        table.refuses(&format!("select {sql} from t"), &["verflow"]);
    }
    table.refuses("select sum(distinct n), count(distinct g) from t", &["overflow"]);
    table.refuses("select g, sum(n) from t group by g", &["overflow"]);
    assert_eq!(table.rows("select sum(cast(n as decimal(38,0))) from t"), "9223372036854775808");
    let most = "9".repeat(38);
    csv(format!("n\n{most}\n{most}\n{most}\n{most}\n")).refuses("select sum(n) from t", &["overflow"]);
}

#[test]
fn sums_skip_nulls_and_follow_filters_and_frames() {
    let sql = "select \"unit price\", sum(qty), sum(qty) filter (where qty > 3), sum(distinct orderid) from t group by 1 order by 1";
    assert_eq!(orders().rows(sql), "0.10|3|∅|1; 0.20|4|4|5");
    let sql = "select sum(qty) over (order by orderid rows between current row and 1 following), avg(qty) over () from t order by orderid";
    assert_eq!(orders().rows(sql), "7|3.5; 4|3.5; ∅|3.5");
    assert_eq!(
        orders().rows("select qty / 2, sum(orderid + 1) from t where qty = 3 group by rollup (qty / 2) order by 1"),
        "1.5|2; ∅|2"
    );
    assert_eq!(
        value("(with recursive n as (select 1 as i union all select i + 1 from n where i < 4) select sum(i) from n)"),
        "10"
    );
}

#[test]
fn division_keeps_the_fraction_and_rounds() {
    assert_eq!(value("7 / 2, 1999 / 100, 2 / 3, -2.00 / 3, 1 / 0.5"), "3.5|19.99|0.666666666667|-0.666666666667|2");
    assert_eq!(
        value("round(2.01 / (1 + 1), 2), 1e0::double / 4, null / 2, 7 % 2, 1 / nullif(0, 0)"),
        "1.01|0.25|∅|1|∅"
    );
    assert_eq!(
        orders().rows("select avg(\"unit price\"), round(100 * sum(qty) / count(*), 1) from t"),
        "0.166666666667|233.3"
    );
    assert_eq!(orders().rows("select case when qty <> 3 then 1 / (qty - 3) end from t"), "∅; 1.000000000000; ∅");
    assert_eq!(orders().rows("select median(qty) from t"), "3.5");
    assert_eq!(
        csv("x\n0.10\n0.15\n").rows("select median(x), percentile_cont(0.25) within group (order by x) from t"),
        "0.125|0.1125"
    );
    assert_eq!(value("cast(10.55 as int), cast(-2.5 as bigint), cast(0.9::double as int)"), "11|-3|1");
    orders().refuses("select 1 / (qty - 3) from t", &["division by zero", "nullif"]);
    orders().refuses("select 1.5::double / 0", &["division by zero"]);
}

#[test]
fn literals_are_exact_and_floats_stay_floats() {
    assert_eq!(value("0.1 + 0.2, 0.1 + 0.2 = 0.3, cast(16777217 as float)"), "0.3|true|16777217.0");
    let arms = "select 0.5 union all select 1e-20::double union all select 0.25";
    assert_eq!(Folder::new("").rows(arms), "0.5; 1e-20; 0.25");
    let floats = csv("x\n1e-20\n1e+300\nNaN\n");
    assert_eq!(
        floats.rows("select x > 0.0, coalesce(x, 0.5), x between 0.0 and 0.1 from t limit 2"),
        "true|1e-20|true; true|1e300|false"
    );
}

#[test]
fn a_day_is_the_callers_day() {
    let table = in_bangkok();
    assert_eq!(table.rows("select orderid from t where at >= date '2026-01-02'"), "2");
    assert_eq!(
        table.rows("select orderid from t where at >= '2026-01-02' and at < timestamp '2026-01-02 00:01:00'"),
        "2"
    );
    assert_eq!(table.rows("select orderid from t where at between orderdate and date '9999-12-31'"), "1; 2");
    assert_eq!(table.rows("select orderid from t where at in (select orderdate from t where qty = 4)"), "2");
    let parts = "cast(at as date), cast(at as timestamp), date_trunc('day', at), extract(hour from at), to_char(at, '%d %H'), at::time";
    let expected = "2026-01-02|2026-01-02T00:00:00|2026-01-02T00:00:00+07:00|0|02 00|00:00:00";
    assert_eq!(table.rows(&format!("select {parts} from t where orderid = 2")), expected);
    assert_eq!(table.rows("select orderid from t where orderdate > now()"), "3");
    assert_eq!(table.rows("select (timestamp '2026-01-01 17:00:00' at time zone 'UTC')::date"), "2026-01-02");
    let midnights = "date_bin(interval '1 day', at), to_timestamp(1767286800), to_timestamp_millis(1767286800000)";
    assert_eq!(
        table.rows(&format!("select {midnights} from t where orderid = 2")),
        ["2026-01-02T00:00:00+07:00"; 3].join("|")
    );
}

#[test]
fn the_clock_is_in_the_callers_zone() {
    // At any moment, one of these two is on another day than UTC.
    for (zone, hours) in [("Etc/GMT-14", 14), ("Etc/GMT+12", -12)] {
        let mut table = Folder::new("");
        table.zone = zone.parse().unwrap();
        let there = format!("(to_timestamp(to_unixtime(now()) + {hours} * 3600) at time zone 'UTC')");
        let sql = format!(
            "select current_date = {there}::date, now()::date = current_date, extract(hour from now()) = extract(hour from {there})"
        );
        assert_eq!(table.rows(&sql), "true|true|true", "{zone}");
    }
}

#[test]
fn a_timestamp_parameter_meets_instants_and_wall_clocks() {
    let mut table = in_bangkok().and("[params.since]\ntype = 'timestamp'");
    table.params = r#"{"since": "2026-01-02 00:00"}"#;
    assert_eq!(
        table.rows("select orderid, $since from t where at >= $since and orderdate::timestamp = $since"),
        "2|2026-01-02T00:00:00+07:00"
    );
}

#[test]
fn unions_and_ordered_subqueries_keep_their_order() {
    assert_eq!(
        orders().rows("select orderid from t union all select 9 union all select qty from t"),
        "1; 2; 3; 9; 3; 4; ∅"
    );
    assert_eq!(orders().rows("with newest as (select orderid from t order by 1 desc) select * from newest"), "3; 2; 1");
}

#[test]
fn lengths_of_time_compare_by_length() {
    let ten_days = "(timestamp '2026-01-11 05:30:00' - timestamp '2026-01-01')";
    assert_eq!(
        value(&format!("{ten_days} > interval '2 days', {ten_days} between interval '1 week' and interval '1 month'")),
        "true|true"
    );
    assert_eq!(value("interval '1 day' > interval '25 hours', interval '1 day' = interval '24 hours'"), "false|true");
    assert_eq!(
        value(&format!("extract(hour from {ten_days}), extract(minute from {ten_days}), extract(day from {ten_days})")),
        "5|30|10"
    );
    let spans = "from (values (1, interval '1 day'), (2, interval '30 hours'), (3, interval '1 hour')) v(n, span)";
    let nothing = Folder::new("");
    assert_eq!(nothing.rows(&format!("select n {spans} order by span")), "3; 1; 2");
    assert_eq!(nothing.rows(&format!("select max(span), min(span) {spans}")), "30 hours|1 hours");
    assert_eq!(nothing.rows(&format!("select rank() over (order by span) {spans} order by n")), "2; 3; 1");
}

#[test]
fn a_date_keeps_the_hours_that_are_added_to_it() {
    assert_eq!(
        value("date '2026-03-08' + interval '12 hours', date '2026-03-08' + interval '1 month'"),
        "2026-03-08T12:00:00|2026-04-08"
    );
    assert_eq!(value("date '2026-03-08' - 2 * interval '1 day'"), "2026-03-06");
    assert_eq!(in_bangkok().rows("select extract(epoch from at - orderdate) from t where orderid = 2"), "0.0");
    assert_eq!(in_bangkok().rows("select date(at) from t where orderid = 2"), "2026-01-02");
}

#[test]
fn operators_are_postgresqls() {
    assert_eq!(value("2 ^ 3 = 8, 'n=' || 1 + 2, mod(7, 4), 1=-1"), "true|n=3|3|false");
    assert_eq!(value(r#"j->>'a' || ' ' || (j->>'b') from (select '{"a": "x", "b": "y"}' j)"#), "x y");
    assert_eq!(value("10.50 = '10.504', 10.50 > '10.499'"), "false|true");
    assert_eq!(
        orders().rows("select rank() over (order by orderid desc) - rank() over (order by orderid) from t order by 1"),
        "-2; 0; 2"
    );
    assert_eq!(
        orders().rows("select orderid, sum(qty) as qty from t where qty > 0 group by 1 order by sum(qty) desc"),
        "2|4; 1|3"
    );
    assert_eq!(orders().lines("select * exclude (at, qty) from t")[0], "OrderId|OrderDate|Unit Price");
}

#[test]
fn an_outer_join_keeps_its_key() {
    let (zed, abe) = ("(values (1, 'a'), (2, 'b')) zed(id, name)", "(select 1 id, 5 n) abe");
    let nothing = Folder::new("");
    assert_eq!(
        nothing.lines(&format!("select * from {zed} left join {abe} using (id) order by id")),
        ["id|name|n", "1|a|5", "2|b|∅"]
    );
    assert_eq!(nothing.rows(&format!("select id from {abe} right join {zed} using (id) order by 1")), "1; 2");
}

#[test]
fn a_query_with_no_select_gives_every_column() {
    assert_eq!(csv("a,b\n1,2\n").lines("from t"), ["a|b", "1|2"]);
}

#[test]
fn forms_that_postgresql_lacks_are_answered() {
    let table = csv("g,n,s\na,1,7\na,4,x\nb,2,9\n").and("columns = { s = 'text' }");
    let answers = [
        ("select g, sum(n) from t group by all order by 1", "a|5; b|2"),
        ("select g, n from t qualify row_number() over (partition by g order by n desc) = 1 order by 1", "a|4; b|2"),
        ("select g, sum(n) as total from t group by g having total > 2 order by -total", "a|5"),
        ("select * replace (n * 2 as n) from t limit 1", "a|2|7"),
        ("select try_cast(s as int) from t", "7; ∅; 9"),
        ("select n from t where g = 'b' union all select 'Total'", "2; Total"),
        ("select 1 a, 2 b union all by name select 3 b", "1|2; ∅|3"),
        ("select lag(nullif(n, 4)) ignore nulls over () from t", "∅; 1; 1"),
        ("select first_value(s order by n desc), approx_distinct(g), median(n) from t", "x|2|2.0"),
        (
            "select {size: 2}['Size'], nvl(null, 1), ends_with('ab', 'b'), list_sort([2, 1]), lpad(7, 2, '0')",
            "2|1|true|[1, 2]|07",
        ),
        ("select * from range(1, 7, 3)", "1; 4"),
        ("select unnest(generate_series(1, 2))", "1; 2"),
        ("select a.n from t a left anti join t b on a.n = b.n * 2", "1"),
        (
            "select round(2.5::float), 2.5::float::int, round(1.005::float, 2), max('a'), 'a' < 'B'",
            "3.0|3|1.01|a|false",
        ),
    ];
    for (sql, rows) in answers {
        assert_eq!(table.rows(sql), rows, "{sql}");
    }
}

#[test]
fn a_message_points_at_its_place_and_says_what_to_write() {
    let refusals: [(&str, &[&str]); 8] = [
        ("select 1,\n2,\n  qty / (qty - 3) from t", &["line 3 of the SQL", "nullif"]),
        ("select orderid,\n at from t group by 1", &["line 2 of the SQL: `at`", "add it to them"]),
        ("select 1\nfrom t\nwhere orderdate > '2026-13-01'", &["line 3", "'2026-13-01' is not a date"]),
        ("select\n  agee(at) from t", &["line 2", "did you mean `age`?"]),
        ("select abz(1)", &["docs/sql.md"]),
        ("select * from t where qty = $1", &["name the parameter"]),
        ("select levenshtein(at) from t", &["does not take (timestamptz)"]),
        ("select top 1 * from t", &["limit"]),
    ];
    for (sql, words) in refusals {
        orders().refuses(sql, words);
    }
}

#[test]
fn a_chain_of_with_queries_cannot_double_without_end() {
    let links: String =
        (1..40).map(|n| format!(", w{n} as (select * from w{0} union all select * from w{0})", n - 1)).collect();
    Folder::new("").refuses(&format!("with w0 as (select 1){links} select * from w39"), &["limit of 50000 steps"]);
}

#[test]
fn long_results_keep_the_order_that_the_query_gives_them() {
    let numbers = "generate_series(1, 30000) g(n)";
    let sql = format!(
        "select n, row_number() over () from (select n from {numbers} order by n desc) t where n % 3 = 0 \
         union all select count(*), 0 from {numbers} union all select n, n from {numbers}"
    );
    let (down, up) =
        ((1..=10_000).map(|at| format!("{}|{at}", 30_003 - 3 * at)), (1..=30_000).map(|n| format!("{n}|{n}")));
    assert!(Folder::new("").lines(&sql)[1..] == Vec::from_iter(down.chain(["30000|0".into()]).chain(up)));
}

/// `tests/acceptance/dialect` reads the list, and holds each name that PostgreSQL has too to its answers.
#[test]
fn the_list_of_functions_is_current() {
    let listed = include_str!("../../../../tests/acceptance/dialect/functions.txt");
    let offered = reportq_sql::function_names(&Folder::new("").run("select 1")).unwrap();
    assert!(listed.split_whitespace().eq(&offered), "functions.txt should list:\n{}", offered.join(" "));
}
