use std::sync::Arc;

use datafusion::{
    arrow::array::{
        ArrayRef, Decimal128Array, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
        TimestampMillisecondArray,
    },
    parquet::{arrow::ArrowWriter, file::properties::WriterProperties},
};

use crate::folder::{Folder, file};

fn parquet(columns: Vec<(&str, ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(1000)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn numbered(rows: i64) -> Vec<u8> {
    let names = StringArray::from_iter_values((0..rows).map(|id| format!("name {}", id % 7)));
    parquet(vec![("Name", Arc::new(names)), ("Id", Arc::new(Int64Array::from_iter_values(0..rows)))])
}

#[test]
fn an_export_keeps_the_order_of_the_row_groups() {
    let table = file("t.parquet", numbered(20_000));
    let expected: Vec<_> = (0..20_000).filter(|id| id % 7 == 3).map(|id| format!("{id}|name 3")).collect();
    assert_eq!(table.lines("select id, name from t where name = 'name 3'")[1..], expected);
    assert_eq!(table.rows("select count(*), sum(id) from t"), "20000|199990000");
    assert_eq!(table.rows("select count(*) from t"), "20000");
    assert_eq!(table.lines("select * from t limit 1"), ["Name|Id", "name 0|0"]);
}

#[test]
fn row_groups_that_the_filter_rules_out_are_not_read() {
    let mut bytes = numbered(3000);
    bytes[4..60].fill(0xff);
    let table = file("t.parquet", bytes);
    assert_eq!(table.rows("select count(name) from t where id >= 1000"), "2000");
    table.refuses("select count(name) from t where id >= 999", &["t.parquet", "Parquet"]);
}

#[test]
fn instants_are_seen_in_the_requests_zone() {
    let at = TimestampMillisecondArray::from(vec![1_767_286_800_000]).with_timezone("UTC");
    let mut table = file("t.parquet", parquet(vec![("at", Arc::new(at))]));
    table.zone = "Asia/Bangkok".parse().unwrap();
    assert_eq!(
        table.rows("select at, cast(at as date) from t where at >= date '2026-01-02'"),
        "2026-01-02T00:00:00+07:00|2026-01-02"
    );
}

#[test]
fn files_of_a_folder_may_differ() {
    let folder = || {
        let later = vec![
            ("extra", Arc::new(StringArray::from(vec!["x"])) as ArrayRef),
            ("id", Arc::new(Int32Array::from(vec![7]))),
        ];
        Folder::new("[tables.t]\npath = 'd'").with("d/1.parquet", numbered(1)).with("d/2.parquet", parquet(later))
    };
    folder().refuses("select name from t", &["d/2.parquet has no column `Name`", "`columns`"]);
    folder().refuses("select extra from t", &["d/1.parquet has no column `extra`"]);
    let declared = folder().and("columns = { name = 'text', extra = 'text' }");
    assert_eq!(declared.lines("select * from t"), ["Name|Id|extra", "name 0|0|∅", "∅|7|x"]);
    let clashing = folder().with("d/3.parquet", parquet(vec![("id", Arc::new(StringArray::from(vec!["A1"])))]));
    clashing.refuses("select id from t", &["d/3.parquet", "`columns`"]);
    assert_eq!(clashing.and("columns = { id = 'text' }").rows("select id from t"), "0; 7; A1");
}

#[test]
fn a_declared_type_drops_no_digit() {
    let exact = Decimal128Array::from(vec![1005]).with_precision_and_scale(9, 3).unwrap();
    let bytes = parquet(vec![("exact", Arc::new(exact)), ("rough", Arc::new(Float64Array::from(vec![0.1 + 0.2])))]);
    let table = file("t.parquet", bytes).and("columns = { exact = 'decimal(9,2)', rough = 'decimal(9,2)' }");
    assert_eq!(table.rows("select rough from t"), "0.30");
    table.refuses("select exact from t", &["column `exact`", "decimal(9,2)"]);
    file("t.parquet", "id\n1\n").refuses("select * from t", &["t.parquet", "Parquet"]);
}

#[test]
fn folders_named_by_a_value_are_columns() {
    let mut damaged = numbered(5);
    damaged[4..60].fill(0xff);
    let table = Folder::new("[tables.t]\npath = 'd'")
        .with("d/day=2026-01-31/shop=North%2FEast/0.parquet", numbered(2))
        .with("d/day=2026-02-01/shop=__HIVE_DEFAULT_PARTITION__/0.parquet", numbered(1))
        .with("d/day=2026-03-01/shop=South/0.parquet", damaged);
    let sql = "select day + 1, shop, count(name) from t where day < date '2026-03-01' group by 1, 2 order by 1";
    assert_eq!(table.rows(sql), "2026-02-01|North/East|2; 2026-02-02|∅|1");
}

#[test]
fn the_row_groups_are_believed_over_the_footers_count() {
    let mut bytes = numbered(6);
    // In Thrift: the field for the count, 6, and then the list of row groups.
    let count = bytes.windows(4).rposition(|field| field == [0x16, 12, 0x19, 0x1c]).unwrap();
    bytes[count + 1] = 0;
    assert_eq!(file("t.parquet", bytes).rows("select count(*), sum(id) from t"), "6|15");
}
