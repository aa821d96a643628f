//! What the sections of a workbook share.

use super::{
    chart_data::ChartData,
    names::SheetNames,
    package::{self, OFFICE, SheetEntry},
    styles::SharedStyles,
};
use crate::{DocumentInfo, archive::Archive, picture::Picture};

const STYLES: &str = "styles.xml";

pub struct Workbook<'a> {
    pub info: &'a DocumentInfo,
    pub archive: Archive,
    pub styles: SharedStyles,
    pub names: SheetNames,
    /// Those that are finished.
    pub sheets: Vec<SheetEntry>,
    /// With its path from `xl/`.
    pub logo: Option<(Picture, String)>,
    pub is_pack: bool,
    pub charts: usize,
    chart_data: Option<ChartData>,
    /// Under `xl/`, with their content types.
    parts: Vec<(String, String)>,
}

impl<'a> Workbook<'a> {
    pub fn new(info: &'a DocumentInfo, logo: Option<Picture>, sections: usize) -> Self {
        let (archive, names, sheets, logo_part, chart_data, parts) = Default::default();
        let (styles, is_pack) = (SharedStyles::new(), sections > 1);
        let mut book =
            Self { info, archive, styles, names, sheets, logo: logo_part, is_pack, charts: 0, chart_data, parts };
        book.archive.add("_rels/.rels", package::root_relationships());
        book.archive.add("docProps/core.xml", package::properties(info));
        if let Some(logo) = logo {
            let path = format!("media/logo.{}", logo.extension());
            book.archive.add(&format!("xl/{path}"), &logo.file);
            book.parts.push((path.clone(), logo.content_type().to_owned()));
            book.logo = Some((logo, path));
        }
        book
    }

    /// A sheet of a pack says what it is of, and a logo needs a place.
    pub fn has_letterhead(&self) -> bool {
        self.is_pack || self.logo.is_some()
    }

    /// Lists a part under `xl/`, and gives its name in the archive. `kind` ends its content type.
    pub fn listed(&mut self, path: &str, kind: &str) -> String {
        self.parts.push((path.to_owned(), format!("{OFFICE}.{kind}+xml")));
        format!("xl/{path}")
    }

    pub fn add_part(&mut self, path: &str, kind: &str, xml: &str) {
        let name = self.listed(path, kind);
        self.archive.add(&name, xml);
    }

    /// Readers that stream want these before the sheets. Once they are there, no style can be added.
    pub fn add_styles(&mut self) {
        if !self.parts.iter().any(|(path, _)| path == STYLES) {
            self.add_part(STYLES, "spreadsheetml.styles", &self.styles.to_xml(&self.info.theme, self.has_letterhead()));
        }
    }

    pub fn chart_data(&mut self) -> &mut ChartData {
        self.chart_data.get_or_insert_with(|| ChartData::new(self.names.take("Chart data")))
    }

    /// These parts list the sheets, so they come last.
    pub fn finish(&mut self) {
        if let Some(data) = self.chart_data.take() {
            self.add_part(&sheet_path(self.sheets.len() + 1), WORKSHEET, &data.to_xml());
            self.sheets.push(SheetEntry { name: data.sheet, filtered: None });
        }
        self.add_styles();
        self.add_part("workbook.xml", "spreadsheetml.sheet.main", &package::workbook(&self.sheets));
        let sheets = (1..=self.sheets.len()).map(|number| ("worksheet", sheet_path(number)));
        self.archive
            .add("xl/_rels/workbook.xml.rels", package::relationships(sheets.chain([("styles", STYLES.into())])));
        self.archive.add("[Content_Types].xml", package::content_types(&self.parts));
        self.archive.finish();
    }
}

pub const WORKSHEET: &str = "spreadsheetml.worksheet";

/// The first is 1.
pub fn sheet_path(number: usize) -> String {
    format!("worksheets/sheet{number}.xml")
}
