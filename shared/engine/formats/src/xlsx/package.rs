//! The parts of a workbook around its sheets.

use super::{
    styles::Styles,
    text::{XML, escaped_attribute},
    zip::Archive,
};
use crate::{DocumentInfo, error::Result};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const SPREADSHEET: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";
/// In UTF-16 code units.
const MAX_SHEET_NAME: usize = 31;

pub fn begin(archive: &mut Archive, info: &DocumentInfo) -> Result<()> {
    let root = [
        ("officeDocument/2006/relationships/officeDocument", "xl/workbook.xml".to_owned()),
        ("package/2006/relationships/metadata/core-properties", "docProps/core.xml".to_owned()),
    ];
    archive.add("_rels/.rels", &relationships(root))?;
    archive.add("docProps/core.xml", &properties(info))
}

pub fn add_styles(archive: &mut Archive, styles: &Styles) -> Result<()> {
    archive.add("xl/styles.xml", &styles.to_xml())
}

/// These parts list the sheets, so they come last. `rows` has the rows of data in each.
pub fn finish(archive: &mut Archive, info: &DocumentInfo, columns: usize, rows: &[u64]) -> Result<()> {
    let sheets = (1..=rows.len())
        .map(|number| ("officeDocument/2006/relationships/worksheet", format!("worksheets/sheet{number}.xml")));
    let styles = ("officeDocument/2006/relationships/styles", "styles.xml".to_owned());
    archive.add("xl/workbook.xml", &workbook(&info.title, columns, rows))?;
    archive.add("xl/_rels/workbook.xml.rels", &relationships(sheets.chain([styles])))?;
    archive.add("[Content_Types].xml", &content_types(rows.len()))?;
    archive.finish();
    Ok(())
}

fn relationships<'a>(targets: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let items: String = (targets.into_iter().zip(1..))
        .map(|((kind, target), id)| {
            format!(r#"<Relationship Id="rId{id}" Type="{SCHEMAS}/{kind}" Target="{target}"/>"#)
        })
        .collect();
    format!(r#"{XML}<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{items}</Relationships>"#)
}

fn properties(info: &DocumentInfo) -> String {
    let (title, made) = (escaped_attribute(&info.title), info.made_at.format("%Y-%m-%dT%H:%M:%SZ"));
    format!(
        r#"{XML}<cp:coreProperties xmlns:cp="{SCHEMAS}/package/2006/metadata/core-properties" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<dc:title>{title}</dc:title><dcterms:created xsi:type="dcterms:W3CDTF">{made}</dcterms:created></cp:coreProperties>"#
    )
}

fn workbook(title: &str, columns: usize, rows: &[u64]) -> String {
    let (mut sheets, mut names, last_column) = (String::new(), String::new(), column_letters(columns));
    for (index, rows) in rows.iter().enumerate() {
        let (name, id) = (escaped_attribute(&sheet_name(title, index)), index + 1);
        let sheet = format!("'{}'", name.replace('\'', "''"));
        sheets += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="rId{id}"/>"#);
        names += &format!(
            r#"<definedName name="_xlnm._FilterDatabase" localSheetId="{index}" hidden="1">{sheet}!$A$1:${last_column}${}</definedName>
<definedName name="_xlnm.Print_Titles" localSheetId="{index}">{sheet}!$1:$1</definedName>"#,
            rows + 1
        );
    }
    format!(
        r#"{XML}<workbook xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships">
<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets><definedNames>{names}</definedNames></workbook>"#
    )
}

fn content_types(sheets: usize) -> String {
    let sheets: String = (1..=sheets)
        .map(|number| {
            format!(
                r#"<Override PartName="/xl/worksheets/sheet{number}.xml" ContentType="{SPREADSHEET}.worksheet+xml"/>"#
            )
        })
        .collect();
    format!(
        r#"{XML}<Types xmlns="{SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/docProps/core.xml" ContentType="application/vnd.openxmlformats-package.core-properties+xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{SPREADSHEET}.sheet.main+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{SPREADSHEET}.styles+xml"/>{sheets}</Types>"#
    )
}

/// As much of the title as Excel allows, with a number after the first.
fn sheet_name(title: &str, index: usize) -> String {
    if index == 0 {
        return shortened(title, MAX_SHEET_NAME);
    }
    let number = format!(" ({})", index + 1);
    let name = shortened(title, MAX_SHEET_NAME - number.len()) + &number;
    // The title may itself end in this number.
    if name == sheet_name(title, 0) { format!("Report{number}") } else { name }
}

fn shortened(title: &str, max_length: usize) -> String {
    let title = title.replace(|c: char| c.is_control() || r"[]:*?/\".contains(c), " ");
    let mut length = 0;
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= max_length
    };
    let name: String = title.split_whitespace().collect::<Vec<_>>().join(" ").chars().take_while(fits).collect();
    let name = name.trim_matches(['\'', ' ']);
    // Excel keeps "History" for itself.
    if name.is_empty() || name.eq_ignore_ascii_case("history") { "Report" } else { name }.to_owned()
}

/// `A` for 1, `AA` for 27.
pub fn column_letters(place: usize) -> String {
    let rest = place.max(1) - 1;
    let letter = char::from(b'A' + (rest % 26) as u8);
    if rest < 26 { letter.to_string() } else { format!("{}{letter}", column_letters(rest / 26)) }
}
