//! Turns a story into the source of a Jinja template.

mod replaced;
mod runs;
mod tables;

use std::collections::HashMap;

use super::{
    blocks::{Blocks, Position},
    cues::{CLOSE, Cue, OPEN},
    expression,
    tags::{Kind, Tag},
    xml::{DECLARATION, Element, Node, escaped_whole},
};

/// These hold paragraphs, and must end with one.
const TEXT_CONTAINERS: [&str; 7] = ["w:body", "w:hdr", "w:ftr", "w:footnote", "w:endnote", "w:tc", "w:txbxContent"];
/// Word makes these up again where they are missing, and may refuse a file that has one twice.
const DISPENSABLE_IDS: [&str; 5] = ["w14:paraId", "w14:textId", "wp14:anchorId", "wp14:editId", "o:spid"];
/// Each is a part of the file that only one place may show.
const UNREPEATABLE: [&str; 4] = ["c:chart", "cx:chart", "dgm:relIds", "o:OLEObject"];
/// The padding that Word gives a cell.
const CELL_MARGINS: f32 = 216.0;

pub struct Script {
    /// Each tag starts a line, so that the line of an error tells its tag.
    pub source: String,
    /// In the order of those lines.
    pub tags: Vec<usize>,
    pub cues: Vec<Cue>,
    /// Whether a condition or a loop has a reference to a note.
    pub has_note_in_block: bool,
}

/// The footnotes and endnotes that are written where they are referred to, so that they see a loop's names and go
/// with what a condition drops. Each is under the name and the id of its reference, with the number of its part.
pub type Notes<'a> = HashMap<(String, &'a str), (usize, &'a Element)>;

pub struct Writer<'a> {
    script: Script,
    tags: &'a [Tag],
    notes: &'a Notes<'a>,
    blocks: Blocks,
    /// Each with its tag.
    slips: Vec<(usize, String)>,
    position: Position,
    containers: usize,
    fields: isize,
    /// How wide a picture may be; `None` if the template has no pictures.
    room: Option<f32>,
    /// The widths of the columns of the table at hand, if those come and go.
    grid: Option<Vec<f32>>,
    is_in_note: bool,
}

impl<'a> Writer<'a> {
    pub fn new(tags: &'a [Tag], notes: &'a Notes<'a>, room: Option<f32>) -> Self {
        let script =
            Script { source: DECLARATION.to_owned(), tags: Vec::new(), cues: Vec::new(), has_note_in_block: false };
        let (position, blocks) = (Position { container: 0, path: Vec::new(), fields: 0 }, Blocks::default());
        Self {
            script,
            tags,
            notes,
            blocks,
            slips: Vec::new(),
            position,
            containers: 0,
            fields: 0,
            room,
            grid: None,
            is_in_note: false,
        }
    }

    /// With what is wrong with each tag that is out of place.
    pub fn write(mut self, root: &Element) -> (Script, Vec<(usize, String)>) {
        self.element(root);
        self.slips.extend(self.blocks.unclosed());
        (self.script, self.slips)
    }

    /// A brace is hidden from Jinja where it might open a tag.
    fn xml(&mut self, xml: &str) {
        for (at, c) in xml.char_indices() {
            match c {
                '{' if matches!(xml.as_bytes().get(at + 1), None | Some(b'{' | b'%' | b'#')) => {
                    self.script.source += "&#123;"
                }
                _ => self.script.source.push(c),
            }
        }
    }

    fn cue(&mut self, cue: Cue) {
        self.script.source += &format!("{}{}{}", char::from(OPEN), self.script.cues.len(), char::from(CLOSE));
        self.script.cues.push(cue);
    }

    fn tag(&mut self, number: usize) {
        let Tag { kind, tokens, .. } = &self.tags[number];
        match kind {
            Kind::Comment => return,
            Kind::Value => {
                self.room.into_iter().for_each(|room| self.cue(Cue::Room(room)));
                self.script.source += &format!("{{{{\n{} }}}}", expression::expressions(tokens));
            }
            Kind::Statement => {
                let slip =
                    self.blocks.take(number, tokens, Position { fields: self.fields, ..self.position.clone() }).err();
                self.slips.extend(slip.map(|why| (number, why)));
                self.script.source += &format!("{{%\n{} %}}", expression::statement(tokens));
            }
        }
        self.script.tags.push(number);
    }

    fn element(&mut self, element: &Element) {
        let (name, replacements) = (element.name.as_str(), self.replacements(element));
        let is_range = |suffix: &str| name.ends_with(suffix) && element.attribute("w:id").is_some();
        match name {
            _ if !replacements.is_empty() => self.replace(element, &replacements),
            "w:r" => self.run(element),
            "w:tbl" => self.table(element),
            "w:tr" if self.grid.is_some() => self.row_in_changing_grid(element),
            "w:fldChar" => {
                let is = |kind| isize::from(element.attribute("w:fldCharType") == Some(kind));
                self.fields += is("begin") - is("end");
                self.enclose(element, Self::element);
            }
            "w:proofErr" | "w:lastRenderedPageBreak" => {}
            "w:footnoteReference" | "w:endnoteReference" => self.note(element),
            "w:commentReference" => self.cue(Cue::Once(element.to_xml())),
            _ if is_range("Start") => self.cue(Cue::RangeStart(element.clone())),
            _ if is_range("End") => self.cue(Cue::RangeEnd(element.clone())),
            _ => self.enclose(element, Self::element),
        }
    }

    /// Writes an element, with `write_child` for each element within it.
    fn enclose(&mut self, element: &Element, mut write_child: impl FnMut(&mut Self, &Element)) {
        self.start_tag(element);
        if element.children.is_empty() {
            return self.xml("/>");
        }
        self.xml(">");
        let (outer, outer_room) = (self.position.clone(), self.room);
        self.enter(element);
        let filling = self.filling(element);
        filling.iter().for_each(|_| self.cue(Cue::Open));
        let paper = element.elements().next_back().filter(|last| element.name == "w:body" && last.name == "w:sectPr");
        for node in &element.children {
            match node {
                Node::Element(child) if paper.is_some_and(|paper| std::ptr::eq(paper, child)) => {}
                Node::Element(child) => {
                    let is_content = matches!(child.name.as_str(), "w:p" | "w:tbl" | "w:tr" | "w:tc" | "w:sdt");
                    if filling.is_some() && is_content && self.replacements(child).is_empty() {
                        self.cue(Cue::Child(child.name != "w:tbl"));
                    }
                    write_child(self, child);
                }
                Node::Text(text) if text.trim().is_empty() && element.elements().next().is_some() => {}
                Node::Text(text) => self.xml(&escaped_whole(text)),
                Node::Tag(tag) => self.slips.push((*tag, "this tag is not in the text of a paragraph".into())),
            }
        }
        filling.into_iter().for_each(|filling| self.cue(Cue::Close(filling)));
        if matches!(element.name.as_str(), "w:body" | "w:hdr" | "w:ftr") {
            self.cue(Cue::EndRanges);
        }
        paper.into_iter().for_each(|paper| self.xml(&paper.to_xml()));
        (self.position, self.room) = (outer, outer_room);
        self.xml(&format!("</{}>", element.name));
    }

    fn enter(&mut self, element: &Element) {
        let is_in_paragraph = !self.position.path.is_empty() && !TEXT_CONTAINERS.contains(&element.name.as_str());
        if element.name == "w:p" || is_in_paragraph {
            self.position.path.push(element.name.clone());
        } else {
            self.containers += 1;
            self.position = Position { container: self.containers, path: Vec::new(), fields: 0 };
        }
        let width = element.find(&["w:tcPr", "w:tcW"]).filter(|width| width.attribute("w:type") == Some("dxa"));
        if let Some(width) = width.and_then(|width| width.number("w:w")).filter(|width| *width > CELL_MARGINS) {
            self.room = self.room.map(|_| width - CELL_MARGINS);
        }
    }

    /// What an element gets if its tags leave it empty; `None` if they cannot.
    fn filling(&self, element: &Element) -> Option<String> {
        let replaced = element.elements().find(|child| {
            matches!(child.name.as_str(), "w:p" | "w:tr" | "w:tc") && !self.replacements(child).is_empty()
        })?;
        let columns = element
            .find(&["w:tblGrid"])
            .filter(|_| self.grid.is_none())
            .map_or(1, |grid| grid.elements().count().max(1));
        Some(match replaced.name.as_str() {
            "w:tr" => format!("<w:tr>{}</w:tr>", "<w:tc><w:p/></w:tc>".repeat(columns)),
            "w:tc" => "<w:tc><w:p/></w:tc>".to_owned(),
            _ => "<w:p/>".to_owned(),
        })
    }

    /// Without its closing `>`. In a loop, each copy gets an id of its own.
    fn start_tag(&mut self, element: &Element) {
        let name = element.name.as_str();
        if !self.blocks.is_in_loop() {
            return self.xml(&element.open_tag());
        }
        if let Some(last) = self.script.tags.last().filter(|_| UNREPEATABLE.contains(&name)) {
            self.slips.push((
                *last,
                "a loop cannot repeat a chart, SmartArt or object of Word's; paste it as a picture".into(),
            ));
        }
        let (id, prefix) = match name {
            "wp:docPr" => ("id", ""),
            "w:id" => ("w:val", ""),
            _ if name.starts_with("v:") && name != "v:shapetype" => ("id", "shape"),
            _ => ("w:id", ""),
        };
        let is_kept =
            |(attribute, _): &&(String, String)| attribute != id && !DISPENSABLE_IDS.contains(&attribute.as_str());
        let attributes = element.attributes.iter().filter(is_kept).cloned().collect();
        self.xml(&Element { name: name.to_owned(), attributes, children: Vec::new() }.open_tag());
        if element.attribute(id).is_some() {
            self.xml(&format!(r#" {id}="{prefix}"#));
            self.cue(Cue::NewId);
            self.xml("\"");
        }
    }

    fn note(&mut self, reference: &Element) {
        self.script.has_note_in_block |= self.blocks.is_open();
        let notes = self.notes;
        let note = reference.attribute("w:id").and_then(|id| notes.get(&(reference.name.clone(), id)));
        let Some((part, note)) = note.filter(|_| !self.is_in_note) else { return self.xml(&reference.to_xml()) };
        self.cue(Cue::NoteStart { reference: reference.clone(), part: *part });
        self.is_in_note = true;
        self.enclose(&Element { attributes: Vec::new(), ..(*note).clone() }, Self::element);
        self.is_in_note = false;
        self.cue(Cue::NoteEnd);
    }
}
