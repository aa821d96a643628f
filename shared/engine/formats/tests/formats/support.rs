use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, Mutex},
};

use arrow::{
    array::{Array, ArrayRef, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use async_trait::async_trait;
use bytes::Bytes;
use chrono::DateTime;
use chrono_tz::Tz;
use futures::{StreamExt, stream, stream::BoxStream};
use reportq_catalog::{Definition, Format, Layout, Params};
use reportq_failure::Failure;
use reportq_formats::{Assets, Document, DocumentInfo, Reader, Rows, WrittenFile};
use tokio::sync::mpsc;

/// A catalog in memory, which notes what is read. A file with no content is listed, but fails to be read.
#[derive(Default)]
pub struct Files {
    files: BTreeMap<String, Option<Bytes>>,
    pub reads: Mutex<Vec<String>>,
}

impl Files {
    pub fn of(files: impl IntoIterator<Item = (impl Into<String>, Option<Vec<u8>>)>) -> Arc<Self> {
        let files = files.into_iter().map(|(path, content)| (path.into(), content.map(Bytes::from))).collect();
        Arc::new(Self { files, ..Self::default() })
    }
}

#[async_trait]
impl Assets for Files {
    async fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        Ok(self.files.keys().filter(|path| path.starts_with(&format!("{folder}/"))).cloned().collect())
    }

    async fn read(&self, path: &str) -> io::Result<Bytes> {
        self.reads.lock().unwrap().push(path.to_owned());
        self.files[path].clone().ok_or_else(|| io::ErrorKind::TimedOut.into())
    }
}

/// A document that has no rows yet.
pub struct Draft {
    definition: Definition,
    info: DocumentInfo,
}

/// `settings` is the rest of a definition's TOML.
pub fn draft(format: Format, settings: &str) -> Draft {
    let definition = Definition::parse("test", &format!("sql = 'select 1'\n{settings}")).unwrap();
    let (zone, assets) = (Tz::find("Asia/Bangkok").unwrap(), Arc::new(Files::default()));
    let reader = Reader { format, timezone: zone, locale: definition.locale.clone(), ..Reader::default() };
    Draft { info: DocumentInfo::new(&definition, reader, Params::new(), DateTime::UNIX_EPOCH, assets), definition }
}

impl Draft {
    pub fn with_assets(mut self, assets: Arc<Files>) -> Self {
        self.info.assets = assets;
        self
    }
}

pub async fn write(
    draft: Draft,
    schema: SchemaRef,
    batches: BoxStream<'static, Result<RecordBatch, Failure>>,
    out: mpsc::Sender<Bytes>,
) -> Result<WrittenFile, Failure> {
    let (Draft { definition, info }, columns) = (draft, schema.fields().len());
    let (mut document, layout) =
        (Document::new(info, Arc::default()), Layout { shown: columns, named: columns, ..Layout::default() });
    document
        .add(&definition, &definition.sections[0], None, Rows { schema, layout, batches })
        .map_err(|error| error.0)?;
    reportq_formats::write(document, out).await.map_err(|error| error.0)
}

pub fn column(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("v", Arc::new(array) as ArrayRef)]).unwrap()
}

pub fn texts(values: &[&str]) -> RecordBatch {
    column(StringArray::from(values.to_vec()))
}

pub async fn try_file(draft: Draft, batches: &[RecordBatch]) -> Result<Vec<u8>, Failure> {
    let (out, mut parts) = mpsc::channel::<Bytes>(2);
    let gather = async {
        let mut file = Vec::new();
        while let Some(part) = parts.recv().await {
            file.extend_from_slice(&part);
        }
        file
    };
    let rows = stream::iter(Vec::from(batches)).map(Ok).boxed();
    let (outcome, file) = tokio::join!(write(draft, batches[0].schema(), rows, out), gather);
    outcome.map(|_| file)
}

pub async fn text_file(format: Format, settings: &str, batch: RecordBatch) -> String {
    String::from_utf8(try_file(draft(format, settings), &[batch]).await.unwrap()).unwrap()
}

/// The text of each cell of the HTML table, totals included.
pub async fn shown(settings: &str, batches: &[RecordBatch]) -> Vec<String> {
    let page = String::from_utf8(try_file(draft(Format::Html, settings), batches).await.unwrap()).unwrap();
    page.split("<td>").skip(1).map(|rest| rest.split_once("</td>").unwrap().0.replace("&quot;", "\"")).collect()
}
