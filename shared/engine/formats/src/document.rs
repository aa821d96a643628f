//! What a format is given. It never sees the definition that a document was made from.

use std::sync::Arc;

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use futures::stream::BoxStream;
use reportq_catalog::{
    Definition, Fault, Format, Locale, Mistake, Params, Words,
    presentation::{Csv, Pdf},
};
use reportq_failure::{ErrorCode, Failure};

use crate::{
    Assets,
    error::{Result, WriteError},
    language::Language,
    pipeline::{self, Pieces},
    view::{self, View, Wishes},
};

pub struct Document {
    pub(crate) info: DocumentInfo,
    pub(crate) sections: Vec<Section>,
}

/// Whom a document is for.
#[derive(Default)]
pub struct Reader {
    pub format: Format,
    pub timezone: Tz,
    pub locale: Option<Locale>,
    /// The catalog's own.
    pub words: Words,
}

/// Everything about a document but its sections.
pub struct DocumentInfo {
    pub format: Format,
    pub title: String,
    pub description: Option<String>,
    pub params: Params,
    /// The parameters that come from claims. A template gets them, and a heading leaves them out.
    pub claim_params: Vec<String>,
    pub timezone: Tz,
    pub(crate) language: Arc<Language>,
    pub made_at: DateTime<Utc>,
    pub csv: Csv,
    pub pdf: Pdf,
    pub template: Option<Template>,
    pub assets: Arc<dyn Assets>,
}

pub struct Template {
    pub path: String,
    /// The line that names it, for an error that has no place in the template itself.
    pub named_at: Mistake,
}

/// One table of a document.
pub struct Section {
    pub(crate) schema: SchemaRef,
    /// Its columns as shown. In a format for programs, they have no formats or totals.
    pub(crate) view: View,
    pub(crate) pieces: Pieces,
}

impl DocumentInfo {
    pub fn new(
        definition: &Definition,
        reader: Reader,
        params: Params,
        made_at: DateTime<Utc>,
        assets: Arc<dyn Assets>,
    ) -> Self {
        let Reader { format, timezone, locale, words } = reader;
        let from_claims = definition.params.iter().filter(|(_, param)| param.claim.is_some());
        let template = |path| Template { path, named_at: definition.locate(Fault::at(&["template"], "")) };
        Self {
            format,
            title: definition.title(locale.as_ref()).to_owned(),
            description: definition.description(locale.as_ref()).map(str::to_owned),
            language: Arc::new(Language::new(locale, words, format == Format::Xlsx)),
            params,
            claim_params: from_claims.map(|(name, _)| name.clone()).collect(),
            timezone,
            made_at,
            csv: definition.csv.clone(),
            pdf: definition.pdf.clone(),
            template: definition.template.clone().map(template),
            assets,
        }
    }

    pub(crate) fn wishes<'a>(&'a self, definition: &'a Definition, chosen: Option<&'a [String]>) -> Wishes<'a> {
        Wishes { definition, chosen, zone: self.timezone, language: &self.language }
    }
}

impl Document {
    pub fn new(info: DocumentInfo) -> Self {
        Self { info, sections: Vec::new() }
    }

    /// Fails if the definition's columns or charts do not suit the rows. Those are as [`Definition::pick`] left them for
    /// the columns that were `chosen`.
    pub fn with_section(
        mut self,
        definition: &Definition,
        chosen: Option<&[String]>,
        schema: SchemaRef,
        batches: BoxStream<'static, Result<RecordBatch, Failure>>,
    ) -> Result<Self> {
        let (wishes, pieces) = (self.info.wishes(definition, chosen), pipeline::pieces(batches));
        let (view, pieces) = if self.info.format.is_for_people() {
            view::bind(wishes, &schema, pieces)?
        } else {
            (View::plain(wishes, &schema), pieces)
        };
        self.sections.push(Section { schema, view, pieces });
        Ok(self)
    }

    /// No format lays out several sections yet.
    pub(crate) fn into_only_section(self) -> Result<(DocumentInfo, Section)> {
        let [section] = <[Section; 1]>::try_from(self.sections)
            .map_err(|_| WriteError::refused(ErrorCode::Internal, "a document must have exactly one section"))?;
        Ok((self.info, section))
    }
}
