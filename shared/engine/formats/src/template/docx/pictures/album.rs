use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use indexmap::IndexMap;

use super::Placed;
use crate::{
    picture::Picture,
    template::docx::{package::Package, text, xml::escaped_whole},
};

const EMUS_PER_POINT: f32 = 12_700.0;
const TWIPS_PER_POINT: f32 = 20.0;
const SCHEMAS: &str = "http://schemas.openxmlformats.org";

/// The pictures that a document has got. Each is stored once.
#[derive(Default)]
pub struct Album {
    /// By the checksum and the size of its file, which name its part.
    pictures: IndexMap<String, Arc<Picture>>,
    /// Which of them each story shows.
    shown: BTreeMap<String, BTreeSet<usize>>,
}

impl Album {
    /// The XML that goes into the text of a run. `room` is the width that it gets at most, unless it has a size.
    pub fn drawing(&mut self, placed: &Placed, story: &str, id: u32, room: f32) -> String {
        let Placed { picture, width, height, alt } = placed;
        let known = self.pictures.values().position(|other| Arc::ptr_eq(other, picture));
        let key = || format!("{:08x}{:x}", crc32fast::hash(&picture.file), picture.file.len());
        let index = known.unwrap_or_else(|| self.pictures.insert_full(key(), picture.clone()).0);
        self.shown.entry(story.to_owned()).or_default().insert(index);
        let (width, height) = match (width, height) {
            (None, None) => picture.fitted((picture.size.0.min(room / TWIPS_PER_POINT), f32::INFINITY)),
            _ => picture.fitted((width.unwrap_or(f32::INFINITY), height.unwrap_or(f32::INFINITY))),
        };
        let size = format!(r#"cx="{:.0}" cy="{:.0}""#, width * EMUS_PER_POINT, height * EMUS_PER_POINT);
        let (relationship, alt, start, end) = (self.relationship(index), escaped_whole(alt), text::START, text::END);
        format!(
            "{end}<w:drawing><wp:inline xmlns:wp=\"{SCHEMAS}/drawingml/2006/wordprocessingDrawing\" distL=\"0\" distR=\"0\"><wp:extent {size}/>\
             <wp:docPr id=\"{id}\" name=\"Picture {id}\" descr=\"{alt}\"/>\
             <a:graphic xmlns:a=\"{SCHEMAS}/drawingml/2006/main\"><a:graphicData uri=\"{SCHEMAS}/drawingml/2006/picture\">\
             <pic:pic xmlns:pic=\"{SCHEMAS}/drawingml/2006/picture\">\
             <pic:nvPicPr><pic:cNvPr id=\"0\" name=\"Picture\"/><pic:cNvPicPr/></pic:nvPicPr><pic:blipFill>\
             <a:blip xmlns:r=\"{SCHEMAS}/officeDocument/2006/relationships\" r:embed=\"{relationship}\"/>\
             <a:stretch><a:fillRect/></a:stretch></pic:blipFill><pic:spPr><a:xfrm><a:off x=\"0\" y=\"0\"/><a:ext {size}/></a:xfrm>\
             <a:prstGeom prst=\"rect\"><a:avLst/></a:prstGeom></pic:spPr></pic:pic></a:graphicData></a:graphic>\
             </wp:inline></w:drawing>{start}"
        )
    }

    fn relationship(&self, index: usize) -> String {
        format!("picture{}", self.key(index))
    }

    fn key(&self, index: usize) -> &str {
        self.pictures.get_index(index).map_or("", |(key, _)| key)
    }

    fn part(&self, index: usize) -> String {
        format!("word/media/{}.{}", self.relationship(index), self.pictures[index].extension())
    }

    /// The pictures' own parts, and those of the template that now list them.
    pub fn parts(&self, package: &Package) -> Result<IndexMap<String, Vec<u8>>, String> {
        let new: Vec<_> =
            (0..self.pictures.len()).filter(|index| !package.parts.contains_key(&self.part(*index))).collect();
        let mut parts: IndexMap<_, _> =
            new.iter().map(|index| (self.part(*index), self.pictures[*index].file.to_vec())).collect();
        let types: Vec<_> = new.iter().map(|index| (self.part(*index), self.pictures[*index].content_type())).collect();
        let relationships = self.shown.iter().map(|(story, shown)| {
            package.relationships_with(
                story,
                &Vec::from_iter(shown.iter().map(|index| (self.relationship(*index), self.part(*index)))),
            )
        });
        for list in relationships.chain((!types.is_empty()).then(|| package.content_types_with(&types))) {
            parts.extend([list.map(|(name, xml)| (name, xml.into_bytes()))?]);
        }
        Ok(parts)
    }
}
