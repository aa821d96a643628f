//! The parts of a Word file.

use std::io::{Cursor, Read};

use indexmap::IndexMap;
use memchr::memmem;
use zip::ZipArchive;

use super::xml::{DECLARATION, Element, Node};

const MAX_UNPACKED_BYTES: u64 = 128 << 20;
const MAX_PARTS: usize = 5_000;
/// How a `.doc` starts, and an encrypted `.docx` too.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const CONTENT_TYPES: &str = "[Content_Types].xml";
const WORD_TYPE: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.";
const SAVE: &str = "in Word, use Save As and choose \"Word Document (.docx)\"";

/// A part that holds the document's text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Story {
    Body,
    Header,
    Footer,
    Footnotes,
    Endnotes,
}

pub struct Package {
    /// By name.
    pub parts: IndexMap<String, Vec<u8>>,
    /// The body comes first.
    pub stories: Vec<(Story, String)>,
}

impl Story {
    fn of(content_type: &str) -> Option<Self> {
        Some(match content_type.strip_prefix(WORD_TYPE)? {
            "document.main+xml" => Self::Body,
            "header+xml" => Self::Header,
            "footer+xml" => Self::Footer,
            "footnotes+xml" => Self::Footnotes,
            "endnotes+xml" => Self::Endnotes,
            _ => return None,
        })
    }

    /// Goes before a quotation.
    pub fn mention(self) -> &'static str {
        match self {
            Self::Body => "",
            Self::Header => "in a header, ",
            Self::Footer => "in a footer, ",
            Self::Footnotes => "in a footnote, ",
            Self::Endnotes => "in an endnote, ",
        }
    }
}

impl Package {
    /// The error says what the file is, if not a document that can be used.
    pub fn open(file: &[u8]) -> Result<Self, String> {
        if file.starts_with(COMPOUND_FILE) {
            let mark: Vec<_> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
            return Err(match memmem::find(file, &mark) {
                Some(_) => "it is encrypted; in Word, take its password off under File, Info, Protect Document".into(),
                None => format!("it is a .doc, in the format of Word 97-2003; {SAVE}"),
            });
        }
        let mut package = Self { parts: unpack(file)?, stories: Vec::new() };
        let types = package.parse(CONTENT_TYPES)?;
        for (content_type, element) in
            types.elements().filter_map(|element| Some((element.attribute("ContentType")?, element)))
        {
            if content_type.contains("macroEnabled.main")
                || content_type.contains("macroEnabledTemplate")
                || content_type.contains("vbaProject")
            {
                return Err(format!("it has macros; {SAVE}"));
            }
            let name = element.attribute("PartName").map(|name| name.trim_start_matches('/').to_owned());
            package.stories.extend(Story::of(content_type).zip(name.filter(|name| package.parts.contains_key(name))));
        }
        package.stories.sort();
        match package.stories.first() {
            Some((Story::Body, _)) => Ok(package),
            _ => Err(not_a_document()),
        }
    }

    pub fn parse(&self, name: &str) -> Result<Element, String> {
        Element::parse(self.parts.get(name).ok_or_else(not_a_document)?)
            .map_err(|why| format!("its part {name} is damaged ({why})"))
    }

    /// Whether a part is one that pictures add to.
    pub fn lists_pictures(&self, name: &str) -> bool {
        name == CONTENT_TYPES || self.stories.iter().any(|(_, story)| relationships_of(story) == name)
    }

    /// The list of content types, with those of further parts.
    pub fn content_types_with(&self, parts: &[(String, &str)]) -> Result<(String, String), String> {
        let entry = |(name, kind): &(String, &str)| {
            Element::new("Override", &[("PartName", &format!("/{name}")), ("ContentType", kind)])
        };
        Ok((CONTENT_TYPES.to_owned(), extended(self.parse(CONTENT_TYPES)?, parts.iter().map(entry))))
    }

    /// The relationships of a story, with those to further pictures, each given by its id and its part.
    pub fn relationships_with(&self, story: &str, pictures: &[(String, String)]) -> Result<(String, String), String> {
        const PICTURE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/image";
        let name = relationships_of(story);
        let list = match self.parts.contains_key(&name) {
            true => self.parse(&name)?,
            false => Element::new(
                "Relationships",
                &[("xmlns", "http://schemas.openxmlformats.org/package/2006/relationships")],
            ),
        };
        let entry = |(id, part): &(String, String)| {
            let target = part.strip_prefix(folder_of(story)).map_or_else(|| format!("/{part}"), str::to_owned);
            Element::new("Relationship", &[("Id", id), ("Type", PICTURE), ("Target", &target)])
        };
        let is_new = |(id, _): &&(String, String)| list.elements().all(|known| known.attribute("Id") != Some(id));
        let entries: Vec<_> = pictures.iter().filter(is_new).map(entry).collect();
        Ok((name, extended(list, entries.into_iter())))
    }
}

fn extended(mut list: Element, entries: impl Iterator<Item = Element>) -> String {
    let prefix =
        list.name.split_inclusive(':').next().filter(|prefix| prefix.ends_with(':')).unwrap_or_default().to_owned();
    list.children
        .extend(entries.map(|entry| Node::Element(Element { name: format!("{prefix}{}", entry.name), ..entry })));
    format!("{DECLARATION}{}", list.to_xml())
}

/// With its last slash.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

fn relationships_of(part: &str) -> String {
    let folder = folder_of(part);
    format!("{folder}_rels/{}.rels", &part[folder.len()..])
}

pub fn not_a_document() -> String {
    format!("it is not a Word document; {SAVE}")
}

fn unpack(file: &[u8]) -> Result<IndexMap<String, Vec<u8>>, String> {
    let damaged = |why: &dyn std::fmt::Display| format!("it is damaged ({why})");
    let mut archive = ZipArchive::new(Cursor::new(file))
        .map_err(|why| if file.starts_with(b"PK") { damaged(&why) } else { not_a_document() })?;
    if archive.len() > MAX_PARTS {
        return Err(format!("it has more than the limit of {MAX_PARTS} parts"));
    }
    let (mut parts, mut room) = (IndexMap::new(), MAX_UNPACKED_BYTES);
    for index in 0..archive.len() {
        let (entry, mut content) = (archive.by_index(index).map_err(|why| damaged(&why))?, Vec::new());
        let name = entry.name().map_err(|why| damaged(&why))?.into_owned();
        entry.take(room + 1).read_to_end(&mut content).map_err(|why| damaged(&why))?;
        let too_large = || format!("unpacked, it is larger than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20);
        room = room.checked_sub(content.len() as u64).ok_or_else(too_large)?;
        if !name.ends_with('/') {
            parts.insert(name, content);
        }
    }
    Ok(parts)
}
