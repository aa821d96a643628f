mod access;

use std::{mem, sync::Arc, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Fault, Format, HeaderValue, Locale, Mistake, Param, Remote, Requirements, Section, Translated,
    access::{AccessFile, AllRows, CatalogSummary, OwnAccess},
    did_you_mean,
    mistake::TomlFile,
    name::is_parameter_name,
    name_key,
    presentation::{self, Chart, Column, Csv, Highlight, Names, Pdf, Pivot, Templates},
    table::{Source, Table, TableKeys},
};

/// A link lasts whole seconds, and never past its report.
const MIN_TTL: Duration = Duration::from_secs(2);
/// The bucket's lifecycle rule removes files a little later than this, so it never takes a live one.
pub const MAX_TTL: Duration = Duration::from_secs(90 * 24 * 3600);
const MAX_SECTIONS: usize = 200;

/// A report, as described by one file under `reports/`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// The file's name without `.toml`.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    document: TomlFile,
    /// The heading that people see. The default is the report's name.
    title: Option<Translated>,
    description: Option<Translated>,
    /// A BCP 47 tag such as "de-CH", for a request that names none.
    #[serde(default, deserialize_with = "Locale::from_toml")]
    #[schemars(with = "Option<String>")]
    pub locale: Option<Locale>,
    /// The file's name without its extension, such as "orders-{since}". It takes any parameter, {report} and {date}.
    pub filename: Option<String>,
    /// How long a finished report is kept. The default is "24h", and the most is "90d".
    #[serde(default = "default_ttl", with = "crate::duration")]
    #[schemars(with = "String")]
    pub ttl: Duration,
    /// How long a finished report answers an equal request. The default is "0s".
    #[serde(default, with = "crate::duration")]
    #[schemars(with = "String")]
    pub reuse_for: Duration,
    /// One query over `tables`. A definition whose only table is a database's or inline may leave it out.
    sql: Option<String>,
    #[serde(default)]
    pub params: IndexMap<String, Param>,
    #[serde(default, rename = "tables")]
    table_keys: IndexMap<String, TableKeys>,
    #[serde(skip)]
    pub tables: IndexMap<String, Table>,
    pub remote: Option<Remote>,
    #[serde(default)]
    pub require: Requirements,
    pub(crate) access: Option<OwnAccess>,
    /// Turns the access rules off. The report then runs only for the catalog's schedules, for a trusted caller that
    /// passes no claims, and for callers that meet `require`.
    pub(crate) all_rows: Option<AllRows>,
    #[serde(skip)]
    pub(crate) access_file: Option<Arc<AccessFile>>,
    #[serde(skip)]
    pub(crate) claim_parameters: IndexMap<String, String>,
    /// What the rest of the catalog means for its tenants.
    #[serde(skip)]
    pub catalog: Arc<CatalogSummary>,
    /// Labels, formats and totals for the result's columns.
    #[serde(default)]
    columns: IndexMap<String, Column>,
    #[serde(default)]
    charts: Vec<Chart>,
    /// Gathers the rows by these columns, under headings and above subtotals. `-` before a name is descending.
    #[serde(default)]
    group_by: Names,
    pivot: Option<Pivot>,
    #[serde(default)]
    highlights: Vec<Highlight>,
    /// Several queries in one file, in place of `sql`, `columns`, `charts`, `group_by`, `pivot` and `highlights` here.
    #[serde(default, rename = "sections")]
    named_sections: IndexMap<String, Section>,
    /// Those under `[sections]`, or else the one that the keys above describe.
    #[serde(skip)]
    pub sections: Vec<Arc<Section>>,
    /// A Typst file under `templates/` that lays out the PDF, a Word file for the format `docx`, or a list of both.
    template: Option<Templates>,
    #[serde(default)]
    pub csv: Csv,
    #[serde(default)]
    pub pdf: Pdf,
}

fn default_ttl() -> Duration {
    Duration::from_secs(24 * 3600)
}

impl Definition {
    /// Parses a definition of a catalog that has no `access.toml`.
    pub fn parse(name: &str, text: &str) -> Result<Self, Vec<Mistake>> {
        Self::parse_under(name, text, None)
    }

    pub fn parse_under(name: &str, text: &str, access_file: Option<Arc<AccessFile>>) -> Result<Self, Vec<Mistake>> {
        let document = TomlFile::new(format!("reports/{name}.toml"), text);
        let parsed: Self = document.parse().map_err(|mistake| vec![Self::with_advice(mistake, &document)])?;
        let mut definition = Self { name: name.to_owned(), document, ..parsed };
        let mut faults = Vec::from_iter(definition.gather_sections().err());
        if let Some(file) = access_file {
            definition.adopt(file);
        }
        for (name, keys) in &definition.table_keys {
            if let Some(other) = definition.tables.keys().find(|other| name_key(other) == name_key(name)) {
                let why = format!("SQL cannot tell `{name}` from `{other}`; rename one of them");
                faults.push(Fault::at(&["tables", name], why));
            }
            let with_tenancy = |table: Table| Ok(Table { tenancy: definition.tenancy(&table.source)?, ..table });
            match keys.check().and_then(with_tenancy) {
                Ok(table) => _ = definition.tables.insert(name.clone(), table),
                Err(fault) => faults.push(fault.under(&["tables", name])),
            }
        }
        let mistakes: Vec<_> = definition.faults(faults).into_iter().map(|fault| definition.locate(fault)).collect();
        if mistakes.is_empty() { Ok(definition) } else { Err(mistakes) }
    }

    fn gather_sections(&mut self) -> Result<(), Fault> {
        let on_top = Section {
            name: self.name.clone(),
            sql: self.sql.take(),
            columns: mem::take(&mut self.columns),
            charts: mem::take(&mut self.charts),
            group_by: mem::take(&mut self.group_by),
            pivot: self.pivot.take(),
            highlights: mem::take(&mut self.highlights),
            ..Section::default()
        };
        let named = self.named_sections.drain(..).map(|(name, section)| Section { name, is_named: true, ..section });
        self.sections = named.map(Arc::new).collect();
        match self.sections.len() {
            0 => self.sections.push(on_top.into()),
            _ if on_top.is_described() => {
                let why = "with `[sections]`, each section has its own `sql`, `columns`, `charts`, `group_by`, `pivot` \
                           and `highlights`; move those at the top of the file into a section";
                return Err(Fault::at(&["sections"], why));
            }
            1..=MAX_SECTIONS => {}
            _ => return Err(Fault::at(&["sections"], format!("a report has at most {MAX_SECTIONS} sections"))),
        }
        Ok(())
    }

    /// TOML puts a key under the header above it, however far below that header it stands.
    fn with_advice(mut mistake: Mistake, document: &TomlFile) -> Mistake {
        let Some((header, key)) = document.key_under_header(mistake.line) else { return mistake };
        let is_unknown_here = mistake.message.starts_with("unknown field");
        let is_key_of = |schema: serde_json::Value| {
            schema["properties"].get(key).is_some()
                && (is_unknown_here || !["columns", "description", "title"].contains(&key))
        };
        let is_key_of_section = is_key_of(schemars::schema_for!(Section).to_value());
        let right_place = match &header[..] {
            [sections, _] if sections == "sections" && !is_unknown_here => return mistake,
            [sections, name, _, ..] if sections == "sections" && is_key_of_section => {
                format!("just below [sections.{name}]")
            }
            _ if is_key_of(Self::json_schema()) && !document.has_on_top(key) => "above the first [section]".to_owned(),
            _ => return mistake,
        };
        mistake.message = format!("`{key}` has slipped into the section above it; move it up, {right_place}");
        mistake
    }

    /// The JSON Schema of a definition file, for editors.
    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    /// The text that it was parsed from.
    pub fn toml(&self) -> &str {
        &self.document.text
    }

    pub fn title(&self, locale: Option<&Locale>) -> &str {
        self.translate(&self.title, locale).unwrap_or(&self.name)
    }

    pub fn description(&self, locale: Option<&Locale>) -> Option<&str> {
        self.translate(&self.description, locale)
    }

    pub fn section_title<'a>(&self, section: &'a Section, locale: Option<&Locale>) -> &'a str {
        self.translate(&section.title, locale).unwrap_or(&section.name)
    }

    pub fn has_template(&self) -> bool {
        self.template.is_some()
    }

    pub fn template(&self, format: Format) -> Option<&str> {
        self.template.as_ref()?.for_format(format)
    }

    /// Those that it can be written as. A remote report is stored as it arrives, and has none.
    pub fn formats(&self) -> impl Iterator<Item = Format> {
        Format::all()
            .filter(|format| self.remote.is_none() && (*format != Format::Docx || self.template(*format).is_some()))
    }

    /// Several sections in a format for programs are a ZIP, with a file for each.
    pub fn is_zipped(&self, format: Format) -> bool {
        self.sections.len() > 1 && !format.is_for_people()
    }

    pub fn extension(&self, format: Format) -> &'static str {
        if self.is_zipped(format) { "zip" } else { format.name() }
    }

    pub fn content_type(&self, format: Format) -> &'static str {
        if self.is_zipped(format) { "application/zip" } else { format.content_type() }
    }

    /// In the reader's language, or else in the definition's own.
    pub fn translate<'a>(&self, text: &'a Option<Translated>, locale: Option<&Locale>) -> Option<&'a str> {
        Some(text.as_ref()?.get([locale, self.locale.as_ref()]))
    }

    pub fn inline_tables(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().filter(|(_, table)| matches!(table.source, Source::Inline)).map(|(name, _)| name)
    }

    /// The names of the secrets that a `[remote]` service is sent.
    pub fn header_secrets(&self) -> impl Iterator<Item = &String> {
        let headers = self.remote.iter().flat_map(|remote| remote.headers.values());
        headers.filter_map(|value| if let HeaderValue::Secret { secret } = value { Some(secret) } else { None })
    }

    /// What to say of a `$name` in SQL that is no parameter.
    pub fn undeclared(&self, name: &str) -> String {
        if name.parse::<u32>().is_ok() {
            return format!(
                "`${name}` is a position; name the parameter, as in `$since` with a [params.since] section"
            );
        }
        format!("`${name}` is not declared; add a [params.{name}] section{}", did_you_mean(name, self.params.keys()))
    }

    /// Gives a fault the file and line of its key.
    pub fn locate(&self, fault: Fault) -> Mistake {
        self.document.locate(fault)
    }

    /// A mistake on line `line`, counted from 1, of the SQL that the string at `keys` holds.
    pub fn locate_in_sql(&self, keys: &[&str], line: usize, message: impl Into<String>) -> Mistake {
        let line = self.document.first_line_of_string(keys) + line.saturating_sub(1);
        Mistake { file: self.document.file.clone(), line, message: message.into() }
    }

    fn faults(&self, found: Vec<Fault>) -> Vec<Fault> {
        let params = self.params.iter().map(|(name, param)| {
            check_name(name).and_then(|()| param.check()).map_err(|fault| fault.under(&["params", name]))
        });
        let claims: Vec<_> = self.claim_parameters.keys().collect();
        let settings = self.tables.iter().map(|(name, table)| match &table.source {
            Source::Postgres(source) => source
                .check_settings(&self.params, &claims)
                .map_err(|why| Fault::at(&["tables", name, "postgres"], why)),
            _ => Ok(()),
        });
        let remote = self.remote.iter().map(|remote| remote.check().map_err(|fault| fault.under(&["remote"])));
        let filename = self.filename.as_deref().map_or(Ok(()), |name| self.check_filename(name));
        let filename = filename.map_err(|why| Fault::at(&["filename"], format!("`filename`: {why}")));
        [self.check_lifetime(), self.check_origin(), filename]
            .into_iter()
            .chain(params)
            .chain(found.into_iter().map(Err))
            .chain(settings)
            .chain(remote)
            .filter_map(Result::err)
            .chain(self.access_faults())
            .chain(presentation::check(&self.csv, &self.pdf, self.template.as_ref()))
            .chain(self.sections.iter().flat_map(|section| section.faults()))
            .collect()
    }

    fn check_lifetime(&self) -> Result<(), Fault> {
        if self.ttl < MIN_TTL || self.ttl > MAX_TTL {
            return Err(Fault::at(&["ttl"], "`ttl` must be between 2s and 90d"));
        }
        Ok(())
    }

    fn check_origin(&self) -> Result<(), Fault> {
        let shapes_rows = self.sections.iter().any(|section| section.is_named || section.is_described())
            || self.template.is_some()
            || !self.table_keys.is_empty();
        let lone_table_has_rows = self.table_keys.len() == 1
            && self
                .tables
                .values()
                .all(|table| table.source.query().is_some() || matches!(table.source, Source::Inline));
        match &self.remote {
            Some(_) if shapes_rows => Err(Fault::at(
                &["remote"],
                "a `[remote]` report is stored as it arrives, so it takes no `sql`, `tables`, `columns`, `charts`, `sections` or `template`",
            )),
            None if !lone_table_has_rows
                && let Some(section) = self.sections.iter().find(|section| section.sql.is_none()) =>
            {
                let why = match section.is_named {
                    true => format!("{}it needs `sql`", section.mention()),
                    false => "a definition needs `sql` or `[remote]`; write `sql` above the first [section]".to_owned(),
                };
                Err(section.place(Fault::at(&[], why)))
            }
            _ => Ok(()),
        }
    }
}

fn check_name(name: &str) -> Result<(), Fault> {
    if is_parameter_name(name) {
        return Ok(());
    }
    Err(Fault::at(
        &[],
        format!("SQL cannot write `${name}`; name a parameter with letters, digits and _, starting with a letter"),
    ))
}
