//! JSON objects, in an array or one after another. Nested values stay JSON text.

use std::{borrow::Cow, collections::HashMap, fmt, io::Read, ops::Range, sync::Arc};

use reportq_table::{Result, SourceError, name};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    CHUNK_BYTES, Emit, Input, MAX_ROW_BYTES, Producer, Rules,
    grid::{Grid, Heading, Kind, Numbering, Origin, Span, line_ends},
    unreadable,
};

/// A row is as wide as its grid, so these two bound a grid's size.
const MAX_KEYS: usize = 2000;
const MAX_CHUNK_ROWS: usize = 4096;

/// How the objects are to be read and found again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flavour {
    File,
    Inline,
    /// DynamoDB's items, whose strings are known to be strings.
    Items,
}

pub(crate) fn read(input: Input, emit: &mut Emit) -> Result<()> {
    cut(input.name, &mut input.rules.decode(input.bytes), Flavour::File, input.rules, emit)
}

pub(crate) fn read_items(name: &str, mut items: &[u8], rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
    cut(name, &mut items, Flavour::Items, rules, emit)
}

/// Rows that came with the request.
pub(crate) struct Inline {
    pub name: String,
    pub rows: Box<str>,
}

impl Producer for Inline {
    fn produce(&self, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
        cut(&self.name, &mut self.rows.as_bytes(), Flavour::Inline, rules, emit)
    }
}

fn cut(name: &str, bytes: &mut dyn Read, flavour: Flavour, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
    let (mut unread, mut length) = (Vec::new(), CHUNK_BYTES);
    let (mut line, mut row, mut state) = (1, 1, State::Outside);
    loop {
        let wanted = length.saturating_sub(unread.len());
        let has_ended =
            bytes.take(wanted as u64).read_to_end(&mut unread).map_err(|error| unreadable(name, &error))? < wanted;
        let fault = |at: usize, why: &str| match flavour {
            Flavour::File => SourceError::data(format!("{name}, line {}: {why}", line + line_ends(&unread[..at]))),
            _ => SourceError::data(format!("{name}: {why}")),
        };
        let (objects, end) = state.skim(&unread, has_ended).map_err(|(at, why)| fault(at, &why))?;
        let ends_file = has_ended && end == unread.len();
        if ends_file && state != State::Outside {
            return Err(fault(end, "the array never closes, so the file may be cut short"));
        }
        if end == 0 && !ends_file {
            length *= 2;
            if length > MAX_ROW_BYTES {
                return Err(fault(0, &format!("one object is larger than the limit of {} MiB", MAX_ROW_BYTES >> 20)));
            }
            continue;
        }
        let rest = unread.split_off(end);
        let chunk =
            Chunk { name: name.to_owned(), bytes: std::mem::replace(&mut unread, rest), objects, line, row, flavour };
        (line, row, length) = (line + line_ends(&chunk.bytes), row + chunk.objects.len(), CHUNK_BYTES);
        let rules = rules.clone();
        emit(Box::new(move || Ok(Grid { ends_file, ..chunk.grid(&rules)? })))?;
        if ends_file {
            return Ok(());
        }
    }
}

/// An offset, and what is wrong there.
type Flaw = (usize, String);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Outside,
    BeforeItem,
    AfterItem,
}

impl State {
    /// Finds the whole objects at the start of `bytes`, and where they end.
    fn skim(&mut self, bytes: &[u8], has_ended: bool) -> Result<(Vec<Range<usize>>, usize), Flaw> {
        let (mut objects, mut at) = (Vec::new(), 0);
        while at < bytes.len() && objects.len() < MAX_CHUNK_ROWS {
            match (bytes[at], *self) {
                (b' ' | b'\t' | b'\r' | b'\n', _) => {}
                (b'[', Self::Outside) | (b',', Self::AfterItem) => *self = Self::BeforeItem,
                (b']', Self::BeforeItem | Self::AfterItem) => *self = Self::Outside,
                (b'{', Self::Outside | Self::BeforeItem) => {
                    let Some(length) =
                        object_length(&bytes[at..], has_ended).map_err(|(within, why)| (at + within, why))?
                    else {
                        break;
                    };
                    objects.push(at..at + length);
                    at += length - 1;
                    if *self == Self::BeforeItem {
                        *self = Self::AfterItem;
                    }
                }
                (0, _) => return Err((at, "this is not UTF-8 text; name its encoding in `encoding`".into())),
                _ => return Err((at, "expected an array of objects, or one object on each line".into())),
            }
            at += 1;
        }
        Ok((objects, at))
    }
}

/// `None` if the object goes on past `bytes`.
fn object_length(bytes: &[u8], has_ended: bool) -> Result<Option<usize>, Flaw> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    let Some(Err(error)) = values.next() else { return Ok(Some(values.byte_offset())) };
    let line_start = error
        .line()
        .checked_sub(2)
        .and_then(|skip| memchr::memchr_iter(b'\n', bytes).nth(skip))
        .map_or(0, |end| end + 1);
    let is_at_end = error.is_eof() || line_start + error.column() >= bytes.len();
    if is_at_end && !has_ended {
        return Ok(None);
    }
    let at_fault = bytes.get(line_start + error.column().saturating_sub(1)..).unwrap_or_default();
    if at_fault.starts_with(b"NaN") || at_fault.starts_with(b"Infinity") {
        return Err((line_start, "JSON has no NaN or Infinity; write null, or put the word in quotes".into()));
    }
    Err((line_start, format!("this is not valid JSON: {}", without_position(&error))))
}

/// The error's own line counts from the start of one object.
fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.split(" at line ").next().unwrap_or(&message).to_owned()
}

struct Chunk {
    name: String,
    bytes: Vec<u8>,
    objects: Vec<Range<usize>>,
    line: usize,
    row: usize,
    flavour: Flavour,
}

impl Chunk {
    fn grid(self, rules: &Rules) -> Result<Grid> {
        let text = rules.text(self.bytes, &self.name, self.line)?;
        let numbering = match self.flavour {
            Flavour::File => Numbering::Lines(self.line),
            Flavour::Inline => Numbering::Rows(self.row),
            Flavour::Items => Numbering::None,
        };
        let grid = Grid::new(Arc::new(Origin { name: self.name, ..Origin::default() }), numbering, text.clone());
        let strings = if self.flavour == Flavour::Items { Kind::Word } else { Kind::String };
        let mut filler = Filler { source: &text, grid, headings: Vec::new(), columns: HashMap::new(), strings };
        for (index, object) in self.objects.into_iter().enumerate() {
            let (first, at) =
                (filler.grid.cells.len(), if self.flavour == Flavour::File { object.start } else { index });
            serde_json::Deserializer::from_str(&text[object]).deserialize_map(&mut filler).map_err(|error| {
                SourceError::data(format!("{}: {}", filler.grid.place(at as u32), without_position(&error)))
            })?;
            filler.grid.end_row(first, at);
        }
        Arc::make_mut(&mut filler.grid.origin).headings = filler.headings;
        Ok(filler.grid)
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Adds one object's values to the grid.
struct Filler<'a> {
    source: &'a str,
    grid: Grid,
    headings: Vec<Heading>,
    /// By each spelling that was met.
    columns: HashMap<String, usize>,
    strings: Kind,
}

impl Filler<'_> {
    /// `guess` is right whenever objects list their keys alike.
    fn column(&mut self, written: &str, guess: usize) -> Result<usize, String> {
        if self.headings.get(guess).is_some_and(|heading| heading.name == written) {
            return Ok(guess);
        }
        if let Some(column) = self.columns.get(written) {
            return Ok(*column);
        }
        if self.columns.len() >= MAX_KEYS {
            return Err(format!("the objects have more different keys than the limit of {MAX_KEYS}"));
        }
        let key = name::key(written);
        let column = self.headings.iter().position(|heading| heading.key == key).unwrap_or_else(|| {
            self.headings.push(Heading::new(written.to_owned()));
            self.headings.len() - 1
        });
        self.columns.insert(written.to_owned(), column);
        Ok(column)
    }

    fn span(&mut self, value: &str) -> serde_json::Result<Span> {
        let start = value.as_ptr() as usize - self.source.as_ptr() as usize;
        let whole = start..start + value.len();
        Ok(match value.as_bytes()[0] {
            b'n' => Span::NULL,
            b't' | b'f' => Span::new(whole, Kind::Loose),
            b'"' if value.contains('\\') => self.grid.store(&serde_json::from_str::<String>(value)?, self.strings),
            b'"' => Span::new(start + 1..whole.end - 1, self.strings),
            b'{' | b'[' => self.grid.store(&compact(value), Kind::Word),
            _ => Span::new(whole, Kind::Number),
        })
    }
}

impl<'de> Visitor<'de> for &mut Filler<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        use serde::de::Error;
        let (first, mut guess) = (self.grid.cells.len(), 0);
        while let Some((Key(key), value)) = entries.next_entry::<Key, &RawValue>()? {
            let column = self.column(&key, guess).map_err(A::Error::custom)?;
            let span = self.span(value.get()).map_err(A::Error::custom)?;
            let cells = &mut self.grid.cells;
            cells.resize(cells.len().max(first + column + 1), Span::NULL);
            if std::mem::replace(&mut cells[first + column], span).kind != Kind::Null {
                return Err(A::Error::custom(format!(
                    "the key `{key:.60}` comes twice, in one letter case or another"
                )));
            }
            self.headings[column].objects += 1;
            guess = column + 1;
        }
        Ok(())
    }
}

/// Drops the spaces between tokens, so that indenting a file changes no value. Numbers keep every digit.
fn compact(json: &str) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let keep = |symbol: &char| {
        in_string ^= *symbol == '"' && !is_escaped;
        is_escaped = *symbol == '\\' && !is_escaped;
        in_string || !symbol.is_ascii_whitespace()
    };
    json.chars().filter(keep).collect()
}
