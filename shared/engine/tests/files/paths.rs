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
    let rows = block_on(table.start(ALL)).unwrap();
    std::fs::write(table.path().join("t.csv"), "a\n1\n2\n").unwrap();
    let error = block_on(rows.batches.try_collect::<Vec<_>>()).unwrap_err();
    assert!(error.code.is_transient() && error.detail.contains("changed"), "{error:?}");
}

#[test]
fn one_files_decimal_comma_does_not_reread_anothers_point() {
    months("data").with("data/2026-03.csv", "id,amount\n3,1.234\n").refuses(ALL, &["`3,5`", "`1.234`"]);
}
