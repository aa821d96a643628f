//! A Word template that has been read, and found to be sound in its form.

use std::{collections::HashSet, fmt::Display};

use minijinja::Environment;
use reportq_catalog::Mistake;

use super::{
    mentions::Mentions,
    package::{Package, Story, not_a_document},
    script::{Notes, Script, Writer},
    tags::{Tag, Tags},
    xml::{DECLARATION, Element},
};

/// Some 2,000 pages of text.
const MAX_STORY_BYTES: usize = 32 << 20;
/// Between the margins of an A4 page, for a document that does not say.
const TEXT_WIDTH: f32 = 9026.0;

pub struct WordTemplate {
    pub path: String,
    pub package: Package,
    pub tags: Vec<Tag>,
    pub mentions: Mentions,
    /// By the names of their parts. A story with no tags has none.
    pub scripts: Vec<(String, Script)>,
    /// The parts that the body's script fills with their notes.
    pub notes: Vec<NotesPart>,
    /// The numbers that the template has given to its bookmarks, drawings and so on.
    pub ids: HashSet<u32>,
}

pub struct NotesPart {
    pub name: String,
    /// Up to its first note, with the lines that part the notes from the text.
    pub start: String,
    pub end: String,
}

struct Parsed {
    story: Story,
    name: String,
    root: Element,
    has_tags: bool,
}

impl WordTemplate {
    /// The outer error says what is wrong with the file as a whole.
    pub fn read(path: &str, file: &[u8]) -> Result<Result<Self, Vec<Mistake>>, String> {
        let (package, mut tags) = (Package::open(file)?, Tags::default());
        let stories = parse_stories(&package, &mut tags)?;
        if !tags.slips.is_empty() {
            return Ok(Err(without_repeats(tags.slips.iter().map(|(place, why)| place.mistake(path, why)))));
        }
        let (mentions, ids) = (Mentions::of(&tags.found), ids_of(&stories));
        let mut template = Self {
            path: path.to_owned(),
            package,
            tags: tags.found,
            mentions,
            scripts: Vec::new(),
            notes: Vec::new(),
            ids,
        };
        let mistakes = template.write_scripts(&stories);
        Ok(if mistakes.is_empty() { Ok(template) } else { Err(mistakes) })
    }

    fn write_scripts(&mut self, stories: &[Parsed]) -> Vec<Mistake> {
        let (body, mut mistakes) = (&stories[0].root, Vec::new());
        let room = self.mentions.may_place_pictures().then(|| text_width(body).unwrap_or(TEXT_WIDTH));
        let (with_notes, others): (Vec<_>, Vec<_>) =
            stories.iter().partition(|parsed| parsed.story >= Story::Footnotes);
        let mut notes = Notes::new();
        if with_notes.iter().any(|parsed| parsed.has_tags)
            || Writer::new(&self.tags, &notes, None).write(body).0.has_note_in_block
        {
            for (part, Parsed { name, root, .. }) in with_notes.into_iter().enumerate() {
                let (ordinary, separators): (Vec<_>, Vec<_>) =
                    root.elements().partition(|note| matches!(note.attribute("w:type"), None | Some("normal")));
                let start = format!(
                    "{DECLARATION}{}>{}",
                    root.open_tag(),
                    separators.into_iter().map(Element::to_xml).collect::<String>()
                );
                self.notes.push(NotesPart { name: name.clone(), start, end: format!("</{}>", root.name) });
                notes.extend(ordinary.into_iter().filter_map(|note| {
                    Some(((format!("{}Reference", note.name), note.attribute("w:id")?), (part, note)))
                }));
            }
        }
        for parsed in others
            .into_iter()
            .filter(|parsed| parsed.has_tags || (parsed.story == Story::Body && !self.notes.is_empty()))
        {
            let (script, slips) = Writer::new(&self.tags, &notes, room).write(&parsed.root);
            if slips.is_empty()
                && let Err(error) = Environment::empty().template_from_str(&script.source)
            {
                let why = format!("this tag cannot be read: {}", error.detail().unwrap_or("it is not Jinja"));
                mistakes.push(self.mistake_on_line(&script, error.line(), why));
            }
            mistakes.extend(slips.into_iter().map(|(tag, why)| self.tags[tag].place.mistake(&self.path, why)));
            self.scripts.push((parsed.name.clone(), script));
        }
        without_repeats(mistakes)
    }

    pub fn tag_on_line(&self, script: &Script, line: Option<usize>) -> Option<&Tag> {
        Some(&self.tags[*script.tags.get(line?.saturating_sub(2))?])
    }

    pub fn mistake_on_line(&self, script: &Script, line: Option<usize>, why: impl Display) -> Mistake {
        match self.tag_on_line(script, line) {
            Some(tag) => tag.place.mistake(&self.path, why),
            None => Mistake { file: self.path.clone(), line: 1, message: why.to_string() },
        }
    }
}

/// Word saves each text box twice.
pub fn without_repeats(mistakes: impl IntoIterator<Item = Mistake>) -> Vec<Mistake> {
    let mut seen = HashSet::new();
    mistakes.into_iter().filter(|mistake| seen.insert(mistake.message.clone())).collect()
}

fn parse_stories(package: &Package, tags: &mut Tags) -> Result<Vec<Parsed>, String> {
    if package.stories.iter().map(|(_, name)| package.parts[name].len()).sum::<usize>() > MAX_STORY_BYTES {
        return Err(format!("its text is more than the limit of {} MiB of XML", MAX_STORY_BYTES >> 20));
    }
    let parse = |(story, name): &(Story, String)| {
        let (mut root, before) = (package.parse(name)?, tags.found.len());
        tags.take_from(&mut root, *story);
        let is_words = root.name.starts_with("w:");
        is_words
            .then(|| Parsed { story: *story, name: name.clone(), root, has_tags: tags.found.len() > before })
            .ok_or_else(not_a_document)
    };
    package.stories.iter().map(parse).collect()
}

fn ids_of(stories: &[Parsed]) -> HashSet<u32> {
    let mut ids = HashSet::new();
    let mut add = |element: &Element| {
        let id = element.attribute("w:id").or(element.attribute(if element.name == "w:id" { "w:val" } else { "id" }));
        ids.extend(id.and_then(|id| id.parse::<u32>().ok()));
    };
    stories.iter().for_each(|parsed| parsed.root.walk(&mut add));
    ids
}

fn text_width(document: &Element) -> Option<f32> {
    let paper = document.find(&["w:body", "w:sectPr"])?;
    let margins = paper.find(&["w:pgMar"])?;
    Some(paper.find(&["w:pgSz"])?.number("w:w")? - margins.number("w:left")? - margins.number("w:right")?)
        .filter(|width| *width > 0.0)
}
