use futures::TryStreamExt;

use crate::folder::{Folder, block_on, csv, file};

const ALL: &str = "select * from t";

fn months(path: &str) -> Folder {
    Folder::new(&format!("[tables.t]\npath = '{path}'"))
        .with("data/2026-01.csv", "id,amount\n1,2\n")
        .with("data/more/2026-02.CSV", "AMOUNT;ID\n3,5;2\n")
        .with("data/README.md", "Monthly exports")
        .with("data/_SUCCESS", "")
        .with("data/.hidden.csv", "x")
}

#[test]
fn a_folder_or_glob_joins_files_by_column_name() {
    for path in ["data", "data/", "./data", "data/**/*.csv", "data\\**\\2026-0?.csv"] {
        assert_eq!(months(path).lines(ALL), ["id|amount", "1|2.0", "2|3.5"], "{path}");
    }
    assert_eq!(months("data/*.csv").rows(ALL), "1|2");
    assert_eq!(file("sales [final] 100% é#1.csv", "a\n1\n").rows(ALL), "1");
}

#[test]
fn a_path_that_matches_nothing_fails() {
    months("data/*.json").refuses(ALL, &["`data/*.json` matches no file"]);
    months("date/2026-01.csv").refuses(ALL, &["table `t`", "date/2026-01.csv"]);
}

#[test]
fn no_file_of_a_folder_is_passed_over_silently() {
    months("data").with("data/part-0003", "id,amount\n9,9\n").refuses(ALL, &["data/part-0003", "`format`"]);
    let short = || months("data").with("data/2026-03.csv", "id,total\n3,4\n");
    short().refuses("select amount from t", &["data/2026-03.csv", "`amount`", "`columns`"]);
    short().refuses("select total from t", &["data/2026-01.csv", "`total`"]);
    assert_eq!(short().rows("select sum(id) from t"), "6");
    assert_eq!(short().and("columns = { total = 'integer' }").rows("select total from t"), "∅; 4; ∅");
}

#[test]
fn a_file_that_changes_between_the_passes_is_tried_again() {
    let table = csv("a\n1\n");
    let rows = block_on(table.start(ALL)).unwrap().sections.remove(0);
    std::fs::write(table.path().join("t.csv"), "a\n1\n2\n").unwrap();
    let error = block_on(rows.batches.try_collect::<Vec<_>>()).unwrap_err();
    assert!(error.code.is_transient() && error.detail.contains("changed"), "{error:?}");
}

#[test]
fn one_files_decimal_comma_does_not_reread_anothers_point() {
    months("data").with("data/2026-03.csv", "id,amount\n3,1.234\n").refuses(ALL, &["`3,5`", "`1.234`"]);
}

#[test]
fn a_name_that_starts_with_an_underscore_is_not_left_out_silently() {
    let with_it = |path| months(path).with("data/_2026.csv", "id,amount\n7,1\n").with("data/_temporary/0.csv", "x");
    with_it("data").refuses(ALL, &["data/_2026.csv", "glob"]);
    assert_eq!(with_it("data/*.csv").rows("select id from t"), "1; 7");
    assert_eq!(with_it("data/[!_]*").rows("select id from t"), "1");
    assert_eq!(months("data").with("data/readme-counts.csv", "id,amount\n7,1\n").rows("select id from t"), "1; 2; 7");
}

#[test]
fn a_table_whose_log_says_which_files_count_is_refused() {
    let logs = [
        ("_delta_log/00.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ];
    for (log, kind) in logs {
        for path in ["lake", "lake/**/*.csv", "**/*.csv", "lake/data", "lake/data/day=1/*.csv"] {
            let table = Folder::new(&format!("[tables.t]\npath = '{path}'")).with("lake/data/day=1/0.csv", "a\n1\n");
            table.with(&format!("lake/{log}"), "{}").refuses(ALL, &[kind, "removed"]);
        }
    }
    assert_eq!(months("data/*.csv").with("data/lake/_delta_log/00.json", "{}").rows(ALL), "1|2");
}
