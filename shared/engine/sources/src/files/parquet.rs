//! Parquet files, read one row group at a time.

mod folders;
mod prune;
mod row_group;

use std::{collections::HashSet, sync::Arc};

use chrono_tz::Tz;
use datafusion::{
    arrow::datatypes::{DataType, TimeUnit},
    datasource::file_format::parquet::{Int96Coercer, transform_schema_to_view},
    logical_expr::type_coercion::binary::binary_numeric_coercion,
    parquet::{
        arrow::{
            arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions},
            async_reader::AsyncFileReader,
        },
        file::metadata::{FileMetaData, ParquetMetaData},
    },
};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use reportq_table::{Column, OpenTable, Opening, Part, Result, Scan, SourceError, TableReader, conform, name};

use self::row_group::{Ranges, RowGroup, Supply, damaged};
use super::find::File;

const FOOTERS_AT_ONCE: usize = 16;

struct Parquet {
    files: Vec<Footer>,
    keys: Vec<String>,
}

struct Footer {
    file: Arc<File>,
    metadata: ArrowReaderMetadata,
    /// As written, by their keys.
    names: IndexMap<String, String>,
    folders: Vec<(String, Option<String>)>,
}

pub(super) async fn open(opening: Opening<'_>, files: Vec<File>) -> Result<OpenTable> {
    let files: Vec<_> = stream::iter(files).map(Footer::read).buffered(FOOTERS_AT_ONCE).try_collect().await?;
    let mut by_key = IndexMap::new();
    for footer in &files {
        footer.add_columns(&mut by_key, opening.run.timezone);
    }
    let mut columns: Vec<_> = by_key.into_values().collect();
    add_folder_columns(&mut columns, &files);
    columns.iter_mut().for_each(|column| refuse_if_lacking(column, &files));
    conform::declare(&mut columns, opening.table, opening.run.timezone)?;
    for column in &mut columns {
        if opening.table.columns.keys().any(|declared| name::key(declared) == name::key(&column.name)) {
            column.trouble = None;
            column.is_sparse = false;
        }
    }
    files.iter().for_each(|footer| footer.mark_ambiguous(&mut columns, opening.run.timezone));
    let rows = files.iter().map(|footer| footer.metadata.metadata().file_metadata().num_rows() as usize).sum();
    let keys = columns.iter().map(|column| name::key(&column.name)).collect();
    Ok(OpenTable { columns, rows: Some(rows), reader: Some(Arc::new(Parquet { files, keys })) })
}

/// A renamed column would otherwise be null in part, and its sum short.
fn refuse_if_lacking(column: &mut Column, files: &[Footer]) {
    let key = name::key(&column.name);
    let has_it = |footer: &&Footer| {
        footer.names.contains_key(&key) || footer.folders.iter().any(|(name, _)| name::key(name) == key)
    };
    let has_rows = |footer: &&Footer| footer.metadata.metadata().file_metadata().num_rows() > 0;
    if let Some(lacking) = files.iter().filter(has_rows).find(|footer| !has_it(footer)) {
        column.trouble.get_or_insert_with(|| SourceError::lacking(&lacking.file.name, &column.name));
        column.is_sparse = true;
        column.nulls_may_hide_values = true;
    }
}

/// Some writers leave the footer's own count at zero, and the reader would stop there.
fn with_true_row_count(stored: Arc<ParquetMetaData>) -> Arc<ParquetMetaData> {
    let (file, groups) = (stored.file_metadata(), stored.row_groups());
    let rows = groups.iter().fold(0_i64, |rows, group| rows.saturating_add(group.num_rows()));
    if rows == file.num_rows() {
        return stored;
    }
    let (writer, notes) = (file.created_by().map(str::to_owned), file.key_value_metadata().cloned());
    let mended =
        FileMetaData::new(file.version(), rows, writer, notes, file.schema_descr_ptr(), file.column_orders().cloned());
    Arc::new(ParquetMetaData::new(mended, groups.to_vec()))
}

fn add_folder_columns(columns: &mut Vec<Column>, files: &[Footer]) {
    let folders = || files.iter().flat_map(|footer| &footer.folders);
    let mut seen = HashSet::new();
    for (written, _) in folders() {
        let key = name::key(written);
        if !seen.insert(key.clone()) {
            continue;
        }
        let values = folders().filter(|(other, _)| name::key(other) == key).filter_map(|(_, value)| value.as_deref());
        match columns.iter_mut().find(|column| name::key(&column.name) == key) {
            None => columns.push(Column::new(written, folders::data_type(values))),
            // A file that has only nulls there may give the column no type, which could not hold the folders' values.
            Some(column) if column.data_type.is_null() => column.data_type = folders::data_type(values),
            Some(_) => {}
        }
    }
}

impl TableReader for Parquet {
    fn row_bytes(&self) -> usize {
        let groups = self.files.iter().flat_map(|footer| footer.metadata.metadata().row_groups());
        groups.map(|group| row_group::row_bytes(group, |_| true)).max().unwrap_or(0)
    }

    fn parts(self: Arc<Self>, scan: Scan) -> Vec<Part> {
        let pruner = prune::Pruner::new(&scan);
        let mut parts: Vec<Part> = Vec::new();
        for footer in &self.files {
            let supplies: Vec<_> = scan.columns.iter().map(|at| footer.supply(&self.keys[*at])).collect();
            for group in pruner.row_groups(&footer.metadata, &supplies) {
                let (file, metadata) = (footer.file.clone(), footer.metadata.clone());
                let group = RowGroup { file, metadata, group, supplies: supplies.clone(), schema: scan.schema.clone() };
                parts.push(Box::new(move || stream::once(group.clone().batches()).try_flatten().boxed()));
            }
        }
        parts
    }
}

impl Footer {
    async fn read(file: File) -> Result<Self> {
        let file = Arc::new(file);
        let read = async {
            let stored = with_true_row_count(Ranges(file.clone()).get_metadata(None).await?);
            let plain = ArrowReaderMetadata::try_new(stored.clone(), ArrowReaderOptions::new())?;
            // In nanoseconds, Spark's INT96 would wrap around outside the years 1678 to 2261.
            let in_micros = Int96Coercer::new(plain.parquet_schema(), plain.schema(), &TimeUnit::Microsecond).coerce();
            let views = Arc::new(transform_schema_to_view(in_micros.as_ref().unwrap_or(plain.schema())));
            ArrowReaderMetadata::try_new(stored, ArrowReaderOptions::new().with_schema(views))
        };
        let metadata = read.await.map_err(|error| damaged(&file, &error))?;
        let names = name::distinct(metadata.schema().fields().iter().map(|field| field.name().clone()).collect());
        let names = names.into_iter().map(|written| (name::key(&written), written)).collect();
        Ok(Self { folders: folders::values(&file.name), file, metadata, names })
    }

    fn supply(&self, key: &str) -> Supply {
        let in_folder = || self.folders.iter().rfind(|(name, _)| name::key(name) == key)?.1.clone();
        self.names.get_index_of(key).map_or_else(|| Supply::Constant(in_folder()), Supply::Stored)
    }

    /// Notes the columns that cannot tell tenants apart, since this file names them twice or has them in another type.
    fn mark_ambiguous(&self, columns: &mut [Column], zone: Tz) {
        let fields = self.metadata.schema().fields();
        let mut repeated = name::repeated(fields.iter().map(|field| field.name()));
        repeated.extend(name::repeated(self.folders.iter().map(|(name, _)| name)));
        for column in columns {
            let key = name::key(&column.name);
            let own_type = match self.supply(&key) {
                Supply::Stored(at) => presented(fields[at].data_type(), zone),
                Supply::Constant(Some(value)) => folders::data_type([value.as_str()].into_iter()),
                Supply::Constant(None) => DataType::Null,
            };
            column.merges_spellings |= conform::may_merge(&own_type, &column.data_type);
            column.is_retyped |= conform::changes_order(&own_type, &column.data_type);
            column.depends_on_zone |= conform::depends_on_zone(&own_type, &column.data_type);
            // A stored null would take the place of the folder's value.
            let is_in_folder = self.folders.iter().any(|(name, value)| name::key(name) == key && value.is_some());
            column.nulls_may_hide_values |= is_in_folder && matches!(self.supply(&key), Supply::Stored(_));
            column.is_named_twice |= repeated.contains(&key);
        }
    }

    fn add_columns(&self, columns: &mut IndexMap<String, Column>, zone: Tz) {
        for (written, field) in self.names.values().zip(self.metadata.schema().fields()) {
            let (key, found) = (name::key(written), presented(field.data_type(), zone));
            let Some(column) = columns.get_mut(&key) else {
                columns.insert(key, Column::new(written, found));
                continue;
            };
            match common_type(&column.data_type, &found) {
                Some(common) => column.data_type = common,
                None => {
                    let (here, before) = (with_fields(&found), with_fields(&column.data_type));
                    column.trouble = Some(SourceError::data(format!(
                        "{}: column `{written}` is {here}, but {before} in an earlier file; give it one type in `columns`",
                        self.file.name
                    )));
                }
            }
        }
    }
}

fn presented(stored: &DataType, zone: Tz) -> DataType {
    match stored {
        DataType::Timestamp(unit, Some(_)) => conform::instant(*unit, zone),
        DataType::Dictionary(_, values) => presented(values, zone),
        DataType::Decimal32(digits, scale) | DataType::Decimal64(digits, scale) => {
            DataType::Decimal128(*digits, *scale)
        }
        DataType::Date64 => DataType::Date32,
        other => other.clone(),
    }
}

/// Those of its records, at any depth. Arrow would match them by position.
fn field_names(data_type: &DataType) -> Vec<&str> {
    match data_type {
        DataType::Struct(fields) => fields
            .iter()
            .flat_map(|field| [vec![field.name().as_str()], field_names(field.data_type())].concat())
            .collect(),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            field_names(item.data_type())
        }
        // Writers differ in what they call a map's own key and value.
        DataType::Map(entries, _) if let DataType::Struct(parts) = entries.data_type() => {
            parts.iter().flat_map(|part| field_names(part.data_type())).collect()
        }
        _ => Vec::new(),
    }
}

fn with_fields(data_type: &DataType) -> String {
    match field_names(data_type).join(", ") {
        names if names.is_empty() => conform::describe(data_type),
        names => format!("{} ({names:.200})", conform::describe(data_type)),
    }
}

fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    match (a, b) {
        _ if a.equals_datatype(b) && field_names(a) == field_names(b) => Some(a.clone()),
        (DataType::Null, other) | (other, DataType::Null) => Some(other.clone()),
        (DataType::Timestamp(a, zone), DataType::Timestamp(b, other)) if zone == other => {
            Some(DataType::Timestamp(*a.max(b), zone.clone()))
        }
        _ if a.is_string() && b.is_string() => Some(DataType::Utf8View),
        _ if (a.is_floating() && b.is_decimal()) || (a.is_decimal() && b.is_floating()) => None,
        _ if a.is_numeric() && b.is_numeric() && (a.is_floating() || b.is_floating()) => Some(DataType::Float64),
        _ => binary_numeric_coercion(a, b),
    }
}
