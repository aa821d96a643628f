//! The limits that real data takes gigabytes to reach.

use std::{
    io::{self, Cursor, Seek, SeekFrom, Write},
    sync::Arc,
};

use ::zip::ZipArchive;
use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use reportq_catalog::{Definition, Format};
use tokio::sync::mpsc;

use super::{placement::Limits, write_within, zip::Archive};
use crate::{
    Assets, DocumentInfo, Reader,
    pipeline::{Sink, pieces},
    view::View,
};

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

/// The numbers in each sheet of a workbook of 1 to `rows`, one to a batch, and their sum.
async fn sheets(limits: Limits, rows: i64) -> Vec<Vec<i64>> {
    let definition = Arc::new(Definition::parse("n", "sql = 'select 1'\ncolumns.n.total = 'sum'").unwrap());
    let batch = |n| RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from(vec![n])) as ArrayRef)]);
    let (params, made_at) = Default::default();
    let info = DocumentInfo::new(
        &definition,
        Reader { format: Format::Xlsx, ..Reader::default() },
        params,
        made_at,
        Arc::new(NoFiles),
    );
    let view = View::new(info.wishes(&definition, None), &batch(0).unwrap().schema()).unwrap();
    let (out, mut parts) = mpsc::channel(10_000);
    let written = write_within(
        limits,
        &info,
        view,
        pieces(stream::iter(1..=rows).map(move |n| Ok(batch(n).unwrap())).boxed()),
        &Sink(out),
    )
    .await;
    assert!(written.is_ok());
    let file: Vec<u8> = std::iter::from_fn(|| parts.try_recv().ok()).flatten().collect();
    let mut archive = ZipArchive::new(Cursor::new(file)).unwrap();
    let sheet =
        |number| Some(io::read_to_string(archive.by_name(&format!("xl/worksheets/sheet{number}.xml")).ok()?).unwrap());
    let numbers =
        |xml: String| xml.split("<v>").skip(1).map(|rest| rest.split_once('<').unwrap().0.parse().unwrap()).collect();
    (1..).map_while(sheet).map(numbers).collect()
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

#[test]
fn an_archive_goes_on_past_4_gib() {
    let start = (4 << 30) - 40;
    let mut archive = Archive::starting_at(start);
    for name in ["before", "after"] {
        assert!(archive.add(name, &name.repeat(100)).is_ok());
    }
    archive.finish();
    let mut sparse = tempfile::tempfile().unwrap();
    sparse.seek(SeekFrom::Start(start)).unwrap();
    sparse.write_all(&archive.ready.concat()).unwrap();
    let mut read = ZipArchive::new(sparse).unwrap();
    for name in ["before", "after"] {
        assert_eq!(io::read_to_string(read.by_name(name).unwrap()).unwrap(), name.repeat(100));
    }
}
