//! The parts of a workbook around its sheets.

use super::{
    names::{column_letters, quoted},
    text::{XML, escaped_attribute},
};
use crate::DocumentInfo;

pub const SCHEMAS: &str = "http://schemas.openxmlformats.org";
pub const OFFICE: &str = "application/vnd.openxmlformats-officedocument";

pub struct SheetEntry {
    pub name: String,
    /// The last column and row under its filter. A sheet with none is hidden.
    pub filtered: Option<(usize, u64)>,
}

pub fn root_relationships() -> String {
    let properties = format!(
        r#"<Relationship Id="rId2" Type="{SCHEMAS}/package/2006/relationships/metadata/core-properties" Target="docProps/core.xml"/>"#
    );
    around_relationships(&(relationship("officeDocument", "xl/workbook.xml", 1) + &properties))
}

/// Each is a kind and a target. Their ids are `rId1` and on.
pub fn relationships<'a>(targets: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let items = targets.into_iter().zip(1..).map(|((kind, target), id)| relationship(kind, &target, id));
    around_relationships(&items.collect::<String>())
}

fn relationship(kind: &str, target: &str, id: usize) -> String {
    format!(
        r#"<Relationship Id="rId{id}" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#
    )
}

fn around_relationships(items: &str) -> String {
    format!(r#"{XML}<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{items}</Relationships>"#)
}

pub fn properties(info: &DocumentInfo) -> String {
    let (title, made) = (escaped_attribute(&info.title), info.made_at.format("%Y-%m-%dT%H:%M:%SZ"));
    format!(
        r#"{XML}<cp:coreProperties xmlns:cp="{SCHEMAS}/package/2006/metadata/core-properties" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<dc:title>{title}</dc:title><dcterms:created xsi:type="dcterms:W3CDTF">{made}</dcterms:created></cp:coreProperties>"#
    )
}

pub fn workbook(entries: &[SheetEntry]) -> String {
    let (mut sheets, mut names) = (String::new(), String::new());
    for (index, SheetEntry { name, filtered }) in entries.iter().enumerate() {
        let (id, state) = (index + 1, if filtered.is_none() { r#" state="hidden""# } else { "" });
        sheets += &format!(r#"<sheet name="{}" sheetId="{id}"{state} r:id="rId{id}"/>"#, escaped_attribute(name));
        let Some((columns, last_row)) = filtered else { continue };
        let (sheet, last_column) = (escaped_attribute(&quoted(name)), column_letters(*columns));
        names += &format!(
            r#"<definedName name="_xlnm._FilterDatabase" localSheetId="{index}" hidden="1">{sheet}!$A$1:${last_column}${last_row}</definedName>
<definedName name="_xlnm.Print_Titles" localSheetId="{index}">{sheet}!$1:$1</definedName>"#
        );
    }
    format!(
        r#"{XML}<workbook xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets><definedNames>{names}</definedNames></workbook>"#
    )
}

/// `parts` are those under `xl/`, each with its content type.
pub fn content_types(parts: &[(String, String)]) -> String {
    let parts = parts.iter().map(|(name, kind)| format!(r#"<Override PartName="/xl/{name}" ContentType="{kind}"/>"#));
    format!(
        r#"{XML}<Types xmlns="{SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/docProps/core.xml" ContentType="application/vnd.openxmlformats-package.core-properties+xml"/>
{}</Types>"#,
        parts.collect::<String>()
    )
}
