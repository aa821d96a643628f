use reportq_catalog::Definition;

use crate::folder::{Folder, csv};

/// The SQL starts on line 2 of the definition.
fn mistake(table: &Folder, sql: &str) -> String {
    let mistakes = table.check(sql).mistakes;
    assert_eq!(mistakes.len(), 1, "{mistakes:?}");
    mistakes[0].to_string()
}

#[test]
fn it_lists_the_columns_and_the_result() {
    let table = csv("Id,Day,Code\n1,03/04/2026,007\n")
        .and("[params]\nid = { type = 'text' }\nids = { type = 'decimal', list = true }");
    let checked = table.check("select Code from t where id = $id or id = any($ids)");
    let columns =
        [("Id", "integer"), ("Day", "unclear"), ("Code", "text")].map(|(name, kind)| (name.into(), kind.into()));
    assert_eq!((checked.tables, checked.mistakes), (vec![("t".into(), columns.to_vec())], vec![]));
    assert_eq!(checked.results[0].as_ref().unwrap().0.field(0).name(), "Code");
    assert!(checked.notes[0].contains("`date_format`"));
}

#[test]
fn a_text_parameter_with_no_default_plans_anywhere() {
    let table = csv("id,day,name\n1,2026-01-31,x\n")
        .and("[params]\np = { type = 'text' }\nall = { type = 'text', list = true }");
    let conditions =
        ["date_part($p, day) = 1", "name ilike '%' || $p and id in ($all)", "day > $p", "day > $p and id = $p"];
    for condition in conditions {
        assert_eq!(table.check(&format!("select id from t where {condition}")).mistakes, [], "{condition}");
    }
}

#[test]
fn a_mistake_has_its_line() {
    let table = csv("id,day\n1,03/04/2026\n");
    let cases = [
        ("select id\nfrom t\nwhere id = $nope", "report.toml:4: `$nope` is not declared"),
        ("select id,\n  nope\nfrom t", "report.toml:3: there is no column `nope`"),
        ("select id\nfrom t\nwhere id = = 1", "report.toml:4: Expected"),
        ("select id\nfrom nope", "report.toml:3: `nope`: the table is not found"),
        ("select id,\n  nope(id) from t", "report.toml:3: `nope(id)`: the function `nope` is not found"),
        ("select day from t", "report.toml:5: t.csv, line 2: `03/04/2026`"),
    ];
    for (sql, expected) in cases {
        assert!(mistake(&table, sql).contains(expected), "{}", mistake(&table, sql));
    }
    assert!(
        mistake(&Folder::new("[tables.t]\npath = 'no.csv'"), "select a from t")
            .contains("report.toml:5: cannot find `no.csv`")
    );
    assert!(mistake(&csv("id\nx\n").and("columns = { id = 'integer' }"), "select 1").contains("line 2: `x`"));
}

#[test]
fn what_cannot_be_known_here_is_a_note() {
    let checked =
        Folder::new("[tables.t]\npostgres = { secret = 'db' }\nquery = 'select 1'").check("select a + 1 from t");
    assert!(
        checked.mistakes.is_empty() && checked.results[0].is_none() && checked.unreached[0].contains("`db` is not set"),
        "{checked:?}"
    );
    let unreachable = Folder::new("[tables.t]\npostgres = { secret = 'db' }\nquery = '''\nselect '$a', -- $b\n$c'''");
    assert!(mistake(&unreachable, "select 1").contains("report.toml:8: `$c` is not declared"));
    let unreachable = Folder::new("[tables.t]\nmysql = { secret = 'db' }\nquery = 'select $c'");
    assert!(mistake(&unreachable, "select 1").contains("`$c` is not declared"));
    let checked =
        Folder::new("[tables.t]\ninline = true\ncolumns = { qty = 'integer' }").check("select qty * price from t");
    assert!(checked.mistakes.is_empty() && checked.notes[0].contains("price"), "{checked:?}");
}

#[test]
fn table_keys_are_checked() {
    let cases = [
        ("path = 'a.csv'\ncolumns = { a = 'decimel' }", "did you mean `decimal`"),
        ("path = 'a.csv'\ncolumns = { a = 'decimal(2,5)' }", "decimal(18,2)"),
        ("path = 'a.csv'\nencoding = 'ansi'", "not a known encoding"),
        ("path = 'a.csv'\ndate_format = 'dd/mm/yyyy'", "%d/%m/%Y"),
        ("inline = true\ndelimiter = ';'", "applies only to"),
        ("\npath = 'https://example.com/a.csv'", "s3://"),
        ("\npostgres = { secret = 'db' }", "needs a `query`"),
    ];
    for (keys, expected) in cases {
        let mistakes = Definition::parse("report", &format!("sql = 'select 1'\n[tables.t]\n{keys}")).unwrap_err();
        assert!(mistakes[0].line == 4 && mistakes[0].message.contains(expected), "{mistakes:?}");
    }
}
