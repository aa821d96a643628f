//! Files of many chunks, and queries that outgrow their memory.

use std::io;

use datafusion::{arrow::error::ArrowError, error::DataFusionError};
use reportq_table::SourceError;

use crate::folder::{Folder, csv};

const ROWS: usize = 60_000;

fn notes(line_end: &str) -> String {
    let row = |id| format!("{id},\"say \"\"{id}\"\",{line_end}then stop\",5\" disk,{id}{line_end}");
    format!("id,note,size,amount{line_end}") + &(0..ROWS).map(row).collect::<String>()
}

#[test]
fn quoted_line_breaks_survive_the_cuts_and_rows_keep_their_order() {
    for line_end in ["\n", "\r\n", "\r"] {
        let lines = csv(notes(line_end)).lines("select id, note from t where id % 2 = 0");
        let expected = (0..ROWS).step_by(2).map(|id| format!("{id}|say \"{id}\",{line_end}then stop"));
        assert!(lines[1..].iter().cloned().eq(expected));
    }
}

#[test]
fn the_last_row_decides_a_type_and_is_named_by_its_line() {
    assert_eq!(csv(notes("\n") + "1,x,y,1.5\n").rows("select sum(amount) from t"), "1799970001.5");
    csv(notes("\r\n") + "1,x\r\n").refuses("select id from t", &[&format!("line {}:", 2 * ROWS + 2)]);
}

#[test]
fn a_footer_is_found_above_any_number_of_blank_rows() {
    let text = notes("\n") + "Total,,,1799970000\n" + &",,,\n".repeat(400_000);
    csv(&text).refuses("select count(*) from t", &["skip_footer"]);
    assert_eq!(csv(&text).and("skip_footer = 1").rows("select count(*) from t"), ROWS.to_string());
}

fn with_little_memory() -> Folder {
    let mut folder = Folder::new("");
    folder.memory_budget = 12 << 20;
    folder
}

const WIDE_ROWS: &str = "(select value as id, repeat('x', 200) || value as pad from range(150000))";

#[test]
fn sorts_and_aggregates_spill() {
    let sorted = with_little_memory().lines(&format!("select id from {WIDE_ROWS} order by pad desc"));
    assert_eq!((sorted.len(), sorted[1].as_str(), sorted[150_000].as_str()), (150_001, "99999", "0"));
    let grouped =
        format!("select count(*), sum(total) from (select pad, sum(id) as total from {WIDE_ROWS} group by pad)");
    assert_eq!(with_little_memory().rows(&grouped), "150000|11249925000");
}

#[test]
fn a_join_in_memory_that_cannot_fit_names_the_settings() {
    let sql = format!("select count(*) from {WIDE_ROWS} a join {WIDE_ROWS} b on a.pad = b.pad");
    with_little_memory().refuses(&sql, &["`WorkerMemory`", "`REPORTQ_MEMORY_BUDGET`"]);
}

#[test]
fn a_full_disk_names_the_setting_however_it_is_wrapped() {
    let full = || io::Error::from(io::ErrorKind::StorageFull);
    for error in [DataFusionError::from(full()), ArrowError::from(full()).into()] {
        assert!(SourceError::from(error.context("spilling")).detail.contains("`WorkerStorage`"));
    }
}
