//! What a format is given. It never sees the definition that a document was made from.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use reportq_catalog::{
    self as catalog, Brand, Definition, Fault, Format, Layout, Locale, Mistake, Params, Words,
    presentation::{Csv, Pdf},
};
use reportq_failure::Failure;

use crate::{
    Assets,
    error::Result,
    language::Language,
    pipeline::{self, Piece},
    pivot,
    theme::Theme,
    view::{self, Table, View, Wishes},
};

pub struct Document {
    pub(crate) info: DocumentInfo,
    pub(crate) sections: Vec<Section>,
    rows_written: Arc<AtomicU64>,
}

/// Whom a document is for.
#[derive(Default)]
pub struct Reader {
    pub format: Format,
    pub timezone: Tz,
    pub locale: Option<Locale>,
    /// The catalog's own.
    pub words: Words,
    pub brand: Brand,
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
    pub(crate) theme: Theme,
    pub brand: Brand,
    /// The brand's, in the reader's language.
    pub footer: Option<String>,
    pub made_at: DateTime<Utc>,
    pub csv: Csv,
    pub pdf: Pdf,
    /// The one for this format.
    pub template: Option<Template>,
    pub assets: Arc<dyn Assets>,
}

pub struct Template {
    pub path: String,
    /// The line that names it, for an error that has no place in the template itself.
    pub named_at: Mistake,
}

/// What a section's query gives.
pub struct Rows {
    pub schema: SchemaRef,
    pub layout: Layout,
    pub batches: BoxStream<'static, Result<RecordBatch, Failure>>,
}

pub struct Section {
    pub(crate) caption: Caption,
    /// A pivot has its columns only once its query has run.
    pub(crate) table: BoxFuture<'static, Result<Table>>,
}

/// What a section is called.
#[derive(Clone)]
pub struct Caption {
    pub name: String,
    /// `None` where the section is the whole report, and has that one's.
    pub title: Option<String>,
    pub description: Option<String>,
}

impl Caption {
    /// Goes before a place in its table.
    pub fn mention(&self) -> String {
        self.title.as_ref().map(|_| format!("section `{}`, ", self.name)).unwrap_or_default()
    }
}

impl DocumentInfo {
    pub fn new(
        definition: &Definition,
        reader: Reader,
        params: Params,
        made_at: DateTime<Utc>,
        assets: Arc<dyn Assets>,
    ) -> Self {
        let Reader { format, timezone, locale, words, brand } = reader;
        let from_claims = definition.params.iter().filter(|(_, param)| param.claim.is_some());
        let template =
            |path: &str| Template { path: path.to_owned(), named_at: definition.locate(Fault::at(&["template"], "")) };
        Self {
            format,
            title: definition.title(locale.as_ref()).to_owned(),
            description: definition.description(locale.as_ref()).map(str::to_owned),
            footer: definition.translate(&brand.footer, locale.as_ref()).map(str::to_owned),
            theme: Theme::new(brand.color),
            brand,
            language: Arc::new(Language::new(locale, words, format == Format::Xlsx)),
            params,
            claim_params: from_claims.map(|(name, _)| name.clone()).collect(),
            timezone,
            made_at,
            csv: definition.csv.clone(),
            pdf: definition.pdf.clone(),
            template: definition.template(format).map(template),
            assets,
        }
    }

    pub(crate) fn wishes<'a>(
        &'a self,
        definition: &'a Definition,
        section: &'a catalog::Section,
        chosen: Option<&'a [String]>,
        layout: &'a Layout,
    ) -> Wishes<'a> {
        Wishes { definition, section, chosen, layout, zone: self.timezone, language: &self.language, theme: self.theme }
    }

    pub(crate) fn section(
        &self,
        definition: &Definition,
        section: &catalog::Section,
        chosen: Option<&[String]>,
        Rows { schema, layout, batches }: Rows,
    ) -> Result<Section> {
        let (wishes, pieces) = (self.wishes(definition, section, chosen, &layout), pipeline::pieces(batches));
        let (is_for_people, mention) = (self.format.is_for_people(), section.mention());
        let (view, pieces) =
            if is_for_people { view::bind(wishes, &schema, pieces)? } else { (View::plain(wishes, &schema), pieces) };
        let table = async move {
            let table = Table { schema, view, pieces };
            match layout.pivot {
                Some(places) => pivot::spread(table, places, is_for_people, &mention).await,
                None => Ok(table),
            }
        };
        Ok(Section { caption: self.caption(definition, section), table: table.boxed() })
    }

    pub(crate) fn caption(&self, definition: &Definition, section: &catalog::Section) -> Caption {
        let locale = self.language.locale.as_ref();
        Caption {
            name: section.name.clone(),
            title: section.is_named.then(|| definition.section_title(section, locale).to_owned()),
            description: definition.translate(&section.description, locale).map(|text| text.trim().to_owned()),
        }
    }
}

impl Document {
    /// `rows_written` counts the data rows of every section, as a format takes them.
    pub fn new(info: DocumentInfo, rows_written: Arc<AtomicU64>) -> Self {
        Self { info, sections: Vec::new(), rows_written }
    }

    /// Fails if the section's columns, charts or highlights do not suit the rows. Those are as
    /// [`catalog::Section::pick`] left them for the columns that were `chosen`.
    pub fn add(
        &mut self,
        definition: &Definition,
        section: &catalog::Section,
        chosen: Option<&[String]>,
        rows: Rows,
    ) -> Result<()> {
        let (Section { caption, table }, counter) =
            (self.info.section(definition, section, chosen, rows)?, self.rows_written.clone());
        let count = move |piece: &Piece| _ = counter.fetch_add(piece.batch.num_rows() as u64, Relaxed);
        let table = table.map_ok(|table| Table { pieces: table.pieces.inspect_ok(count).boxed(), ..table });
        self.sections.push(Section { caption, table: table.boxed() });
        Ok(())
    }
}
