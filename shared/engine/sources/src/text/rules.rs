use std::io::Read;

use chrono_tz::Tz;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use reportq_catalog::table::{ColumnType, DecimalMark, Source};
use reportq_table::{Opening, Result, SourceError, name};

use super::{
    date::{self, DateFormat, WrittenDate},
    grid::{Cell, Kind, line_ends},
};

const MARKERS: [&str; 5] = ["NA", "N/A", "NULL", "#N/A", "\\N"];

/// What a definition says about how a table's values are spelled.
pub(crate) struct Rules {
    nulls: Option<Vec<String>>,
    encoding: Option<&'static Encoding>,
    dates: Option<DateFormat>,
    /// The keys of the columns that are declared as dates or timestamps.
    pub date_columns: Vec<String>,
    /// In order, for a file that has no header.
    pub declared_names: Vec<String>,
    pub mark: Option<DecimalMark>,
    pub zone: Tz,
    /// The catalog has tenants, so a column may have to tell them apart.
    pub has_tenants: bool,
    /// Access rules apply to this report.
    pub is_restricted: bool,
    /// Messages go to a caller who may see only some of the rows.
    hides_values: bool,
}

impl Rules {
    pub fn new(opening: Opening) -> Self {
        let Opening { table, run, is_check, .. } = opening;
        let encoding = if let Source::Files(files) = &table.source { files.encoding.as_ref() } else { None };
        Self {
            nulls: table.spelling.nulls.clone(),
            declared_names: table.columns.keys().cloned().collect(),
            encoding: encoding.and_then(|label| Encoding::for_label(label.as_bytes())),
            dates: table.spelling.date_format.as_deref().map(DateFormat::new),
            date_columns: (table.columns.iter())
                .filter(|(_, kind)| matches!(kind, ColumnType::Date | ColumnType::Timestamp))
                .map(|(written, _)| name::key(written))
                .collect(),
            mark: table.spelling.decimal_mark,
            zone: run.timezone,
            is_restricted: run.definition.is_restricted(),
            has_tenants: run.definition.is_restricted() || !run.definition.catalog.claim_columns.is_empty(),
            hides_values: !is_check && run.definition.hides_source_details(),
        }
    }

    /// A cell, for a message.
    pub fn quote(&self, text: &str) -> String {
        if self.hides_values { "a value".into() } else { format!("`{text:.60}`") }
    }

    /// Null in a column of any type.
    #[inline]
    pub fn is_null(&self, cell: Cell) -> bool {
        cell.kind == Kind::Null || self.nulls.as_ref().is_some_and(|nulls| nulls.iter().any(|null| null == cell.text))
    }

    pub fn lists_nulls(&self) -> bool {
        self.nulls.is_some()
    }

    /// Null in a column that is not text. In one that is, `NA` is Namibia.
    pub fn is_marker(&self, text: &str) -> bool {
        let text = text.trim();
        text.is_empty() || (self.nulls.is_none() && MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text)))
    }

    pub fn has_date_format(&self) -> bool {
        self.dates.is_some()
    }

    pub(super) fn date(&self, cell: Cell) -> Option<WrittenDate> {
        match (cell.kind, &self.dates) {
            (Kind::Word, None) => date::read_iso(cell.text),
            (_, format) => date::read(cell.text, format.as_ref()),
        }
    }

    /// UTF-8 passes through unchecked, for [`Self::text`] to check on the workers.
    pub fn decode<'a>(&self, bytes: &'a mut dyn Read) -> impl Read + use<'a> {
        let other = self.encoding.filter(|encoding| *encoding != encoding_rs::UTF_8);
        DecodeReaderBytesBuilder::new()
            .encoding(other)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes)
    }

    /// Checks decoded bytes that start on line `line` of the file `name`.
    pub fn text(&self, bytes: Vec<u8>, name: &str, line: usize) -> Result<String> {
        let fault = |before: &[u8], encoding: &str| {
            SourceError::data(format!(
                "{name}, line {}: the text is not {encoding}; name the file's encoding in `encoding`, such as \"windows-1252\" or \"gbk\"",
                line + line_ends(before)
            ))
        };
        let text = String::from_utf8(bytes)
            .map_err(|error| fault(&error.as_bytes()[..error.utf8_error().valid_up_to()], "UTF-8"))?;
        let other = self.encoding.filter(|encoding| *encoding != encoding_rs::UTF_8);
        match other.and_then(|encoding| Some((encoding, text.find(char::REPLACEMENT_CHARACTER)?))) {
            Some((encoding, at)) => Err(fault(&text.as_bytes()[..at], encoding.name())),
            None => Ok(text),
        }
    }
}
