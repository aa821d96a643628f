//! Takes what a script writes, acts on its cues, and sends the document on.

mod grid;
mod ranges;

use std::{collections::HashSet, io, mem};

use flate2::Compression;
use reportq_failure::ErrorCode;

use self::{grid::Grid, ranges::Ranges};
use super::{
    cues::{CLOSE, Cue, OPEN},
    pictures::{Album, Gallery},
    template::WordTemplate,
    xml::Element,
};
use crate::{
    archive::{Archive, Deflated},
    blocking::Context,
    error::{Result, WriteError},
    pipeline::Sink,
};

const MAX_BYTES: u64 = 1 << 30;
/// Notes wait in memory for the end of the body, and a table whose columns come and go for its own end.
const MAX_WAITING_BYTES: usize = 256 << 20;
const PART_BYTES: usize = 1 << 20;
const COMPRESSION: Compression = Compression::new(3);

pub struct Output<'a> {
    context: &'a Context,
    template: &'a WordTemplate,
    gallery: &'a Gallery,
    /// `None` in a trial.
    sink: Option<&'a Sink>,
    archive: Archive,
    ids: Ids<'a>,
    album: Album,
    /// The XML of the notes in each part for them.
    notes: Vec<Vec<u8>>,
    bytes: u64,
}

/// Writes one story.
pub struct StoryWriter<'o, 'a> {
    output: &'o mut Output<'a>,
    name: &'a str,
    cues: &'a [Cue],
    xml: Vec<u8>,
    /// While a note is written: its part, its id, and the XML of the body.
    note: Option<(usize, u32, Vec<u8>)>,
    /// For each element that must not be empty, whether it may end now.
    may_end: Vec<bool>,
    grids: Vec<Grid>,
    ranges: Ranges,
    written_once: HashSet<usize>,
    room: f32,
    /// Why it stopped taking bytes.
    pub failure: Option<WriteError>,
}

pub struct Ids<'a> {
    taken: &'a HashSet<u32>,
    last: u32,
}

impl Ids<'_> {
    pub fn next(&mut self) -> u32 {
        self.last = (self.last + 1..).find(|id| !self.taken.contains(id)).expect("a template has few ids");
        self.last
    }
}

impl<'a> Output<'a> {
    pub fn new(context: &'a Context, template: &'a WordTemplate, gallery: &'a Gallery, sink: Option<&'a Sink>) -> Self {
        let (archive, album, notes) = (Archive::default(), Album::default(), vec![Vec::new(); template.notes.len()]);
        Self {
            context,
            template,
            gallery,
            sink,
            archive,
            ids: Ids { taken: &template.ids, last: 0 },
            album,
            notes,
            bytes: 0,
        }
    }

    /// The parts that nothing changes.
    pub fn copy_parts(&mut self) -> Result<()> {
        let WordTemplate { package, scripts, notes, .. } = self.template;
        let is_written =
            |name: &String| scripts.iter().any(|(part, _)| part == name) || notes.iter().any(|part| part.name == *name);
        let may_change = |name: &String| {
            is_written(name) || (self.template.mentions.may_place_pictures() && package.lists_pictures(name))
        };
        let unchanged: Vec<_> = package.parts.iter().filter(|(name, _)| !may_change(name)).collect();
        unchanged.into_iter().try_for_each(|(name, content)| self.add(name, content))
    }

    fn add(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.archive.begin(name);
        self.append(content)?;
        self.archive.end();
        Ok(())
    }

    fn append(&mut self, content: &[u8]) -> Result<()> {
        self.context.go_on()?;
        let Some(sink) = self.sink else { return Ok(()) };
        self.archive.append(Deflated::at(COMPRESSION, content));
        self.archive.send_blocking(sink)
    }

    pub fn story<'o>(&'o mut self, name: &'a str, cues: &'a [Cue]) -> StoryWriter<'o, 'a> {
        self.archive.begin(name);
        let (xml, note, may_end, grids, ranges, written_once, failure) = Default::default();
        StoryWriter {
            output: self,
            name,
            cues,
            xml,
            note,
            may_end,
            grids,
            ranges,
            written_once,
            room: f32::INFINITY,
            failure,
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let WordTemplate { package, notes, mentions, .. } = self.template;
        for (part, xml) in notes.iter().zip(mem::take(&mut self.notes)) {
            self.add(&part.name, &[part.start.as_bytes(), &xml, part.end.as_bytes()].concat())?;
        }
        let added = mem::take(&mut self.album)
            .parts(package)
            .map_err(|why| WriteError::refused(ErrorCode::BadTemplate, why))?;
        let lists =
            package.parts.iter().filter(|(name, _)| mentions.may_place_pictures() && package.lists_pictures(name));
        let unchanged = lists.filter(|(name, _)| !added.contains_key(*name));
        unchanged.chain(&added).try_for_each(|(name, content)| self.add(name, content))?;
        self.archive.finish();
        self.sink.map_or(Ok(()), |sink| self.archive.send_blocking(sink))
    }
}

impl StoryWriter<'_, '_> {
    pub fn finish(self) -> Result<()> {
        self.output.append(&self.xml)?;
        self.output.archive.end();
        Ok(())
    }

    fn take(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.output.bytes += bytes.len() as u64;
        while let Some(open) = memchr::memchr(OPEN, bytes) {
            self.xml.extend_from_slice(&bytes[..open]);
            let number = bytes[open + 1..].split(|byte| *byte == CLOSE).next().unwrap_or_default();
            match number {
                [] => self.place_picture(),
                digits => self.act(digits.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0')))?,
            }
            bytes = &bytes[open + number.len() + 2..];
        }
        self.xml.extend_from_slice(bytes);
        if self.xml.len() >= PART_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        if self.output.bytes > MAX_BYTES {
            return Err(too_large(&format!("{} GiB of XML", MAX_BYTES >> 30)));
        }
        if self.grids.is_empty() && self.note.is_none() {
            self.output.append(&self.xml)?;
            self.xml.clear();
        }
        self.check_waiting(self.xml.len())
    }

    fn check_waiting(&self, bytes: usize) -> Result<()> {
        match bytes > MAX_WAITING_BYTES {
            true => Err(too_large(&format!(
                "{} MiB of XML in its notes, or in a table that has {{%tc tags",
                MAX_WAITING_BYTES >> 20
            ))),
            false => Ok(()),
        }
    }

    fn push(&mut self, xml: &str) {
        self.output.bytes += xml.len() as u64;
        self.xml.extend_from_slice(xml.as_bytes());
    }

    fn act(&mut self, number: usize) -> Result<()> {
        let (ids, grid) = (&mut self.output.ids, self.grids.last_mut());
        match &self.cues[number] {
            Cue::NewId => self.xml.extend(ids.next().to_string().bytes()),
            Cue::RangeStart(start) => self.xml.extend(self.ranges.start(start, ids).bytes()),
            Cue::RangeEnd(end) => self.xml.extend(self.ranges.end(end).bytes()),
            Cue::EndRanges => self.xml.extend(self.ranges.end_all().bytes()),
            Cue::Once(xml) if self.written_once.insert(number) => self.push(xml),
            Cue::Once(_) => {}
            Cue::Open => self.may_end.push(false),
            Cue::Child(may_end) => self.may_end.last_mut().into_iter().for_each(|last| *last = *may_end),
            Cue::Close(filling) if self.may_end.pop() == Some(false) => self.push(filling),
            Cue::Close(_) => {}
            Cue::Grid(width) => self.grids.push(Grid::new(self.xml.len(), *width)),
            Cue::Cell(widths) => grid.map_or(Ok(()), |grid| grid.add_cell(widths))?,
            Cue::RowEnd => grid.into_iter().for_each(Grid::end_row),
            Cue::SpanOfAllBut(others) => grid.into_iter().for_each(|grid| grid.add_span(self.xml.len(), *others)),
            Cue::TableEnd => self.grids.pop().into_iter().for_each(|grid| grid.write(&mut self.xml)),
            Cue::NoteStart { reference, part } => self.start_note(reference, *part),
            Cue::NoteEnd => self.end_note()?,
            Cue::Room(width) => self.room = *width,
        }
        Ok(())
    }

    fn start_note(&mut self, reference: &Element, part: usize) {
        let id = self.output.ids.next();
        self.push(&reference.with("w:id", &id.to_string()).to_xml());
        self.note = Some((part, id, mem::take(&mut self.xml)));
    }

    fn end_note(&mut self) -> Result<()> {
        let (part, id, body) = self.note.take().expect("a note starts before it ends");
        let (note, notes) = (mem::replace(&mut self.xml, body), &mut self.output.notes[part]);
        let (name, rest) = note.split_at(note.iter().position(|byte| matches!(byte, b'/' | b'>')).unwrap_or(0));
        notes.extend([name, format!(r#" w:id="{id}""#).as_bytes(), rest].concat());
        self.check_waiting(self.output.notes[part].len())
    }

    fn place_picture(&mut self) {
        let Output { template, gallery, ids, album, .. } = &mut *self.output;
        let part = self.note.as_ref().map_or(self.name, |(part, ..)| &template.notes[*part].name);
        if let Some(placed) = gallery.take_given() {
            let drawing = album.drawing(&placed, part, ids.next(), self.room);
            self.push(&drawing);
        }
    }
}

impl io::Write for StoryWriter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.take(bytes).map(|()| bytes.len()).map_err(|failure| {
            self.failure = Some(failure);
            io::ErrorKind::Other.into()
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn too_large(limit: &str) -> WriteError {
    WriteError::refused(
        ErrorCode::TooLarge,
        format!("a Word document holds at most {limit}; ask for fewer rows, or for xlsx or csv"),
    )
}
