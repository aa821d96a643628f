//! The limits that real data takes gigabytes to reach.

use std::{
    io::{self, Cursor},
    sync::Arc,
};

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use reportq_catalog::{Definition, Format, KeyPlaces, Layout};
use tokio::sync::mpsc;
use zip::ZipArchive;

use super::{placement::Limits, write_within};
use crate::{Assets, Document, DocumentInfo, Reader, Rows, pipeline::Sink};

struct NoFiles;

#[async_trait]
impl Assets for NoFiles {
    async fn list(&self, _: &str) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn read(&self, _: &str) -> io::Result<Bytes> {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// The sheets of a workbook of 1 to `rows`, one to a batch, and their sum. With groups, each has its third before it.
async fn sheet_xml(limits: Limits, rows: i64, settings: &str, layout: Layout) -> Vec<String> {
    let definition = Definition::parse("n", &format!("sql = 'select 1'\ncolumns.n.total = 'sum'\n{settings}")).unwrap();
    let skipped = 2 - layout.named;
    let batch = move |n: i64| {
        let columns =
            [("third", n / 3), ("n", n)].map(|(name, n)| (name, Arc::new(Int64Array::from(vec![n])) as ArrayRef));
        RecordBatch::try_from_iter(columns.into_iter().skip(skipped)).unwrap()
    };
    let (params, made_at) = Default::default();
    let reader = Reader { format: Format::Xlsx, ..Reader::default() };
    let mut document =
        Document::new(DocumentInfo::new(&definition, reader, params, made_at, Arc::new(NoFiles)), Arc::default());
    let batches = stream::iter(1..=rows).map(batch).map(Ok).boxed();
    document
        .add(&definition, &definition.sections[0], None, Rows { schema: batch(0).schema(), layout, batches })
        .unwrap();
    let (out, mut parts) = mpsc::channel(10_000);
    write_within(limits, document, &Sink(out)).await.unwrap();
    let file: Vec<u8> = std::iter::from_fn(|| parts.try_recv().ok()).flatten().collect();
    let mut archive = ZipArchive::new(Cursor::new(file)).unwrap();
    let sheet =
        |number| Some(io::read_to_string(archive.by_name(&format!("xl/worksheets/sheet{number}.xml")).ok()?).unwrap());
    (1..).map_while(sheet).collect()
}

fn numbers(xml: &str) -> Vec<i64> {
    xml.split("<v>").skip(1).map(|rest| rest.split_once('<').unwrap().0.parse().unwrap()).collect()
}

async fn sheets(limits: Limits, rows: i64) -> Vec<Vec<i64>> {
    sheet_xml(limits, rows, "", Layout::plain(1)).await.iter().map(|xml| numbers(xml)).collect()
}

#[tokio::test]
async fn totals_go_on_a_new_sheet_only_if_the_last_has_no_room() {
    let limits = Limits { rows: 4, ..Limits::EXCEL };
    assert_eq!(sheets(limits, 6).await, [vec![1, 2, 3, 4], vec![5, 6, 21]]);
    assert_eq!(sheets(limits, 7).await, [vec![1, 2, 3, 4], vec![5, 6, 7], vec![28]]);
}

#[tokio::test]
async fn a_sheet_ends_before_its_xml_is_too_large() {
    let sheets = sheets(Limits { bytes: 500, ..Limits::EXCEL }, 100).await;
    assert!(sheets.len() > 3);
    assert!(sheets.concat().into_iter().eq((1..=100).chain([5050])));
}

/// Each is a total's column, its first row and its last.
fn formulas(xml: &str) -> Vec<&str> {
    xml.split("<f>SUBTOTAL(9,").skip(1).map(|rest| rest.split_once(')').unwrap().0).collect()
}

#[tokio::test]
async fn a_group_that_crosses_sheets_has_its_subtotal_as_a_value() {
    let layout = Layout { groups: vec![KeyPlaces { value: 0, identity: 0 }], ..Layout::plain(2) };
    let sheets = sheet_xml(Limits { rows: 8, ..Limits::EXCEL }, 8, "group_by = 'third'", layout).await;
    assert_eq!(numbers(&sheets[0]), [0, 1, 0, 2, 3, 1, 3, 1, 4, 1, 5]);
    assert_eq!(formulas(&sheets[0]), ["B3:B4"]);
    assert_eq!(numbers(&sheets[1]), [12, 2, 6, 2, 7, 2, 8, 21, 36]);
    assert_eq!(formulas(&sheets[1]), ["B4:B6"]);
}
