//! What a script asks of its output, between its XML. Lengths are in twentieths of a point, as Word has them.

use super::xml::Element;

/// XML forbids these, so no text has them. The number of a cue stands between them.
pub const OPEN: u8 = 1;
pub const CLOSE: u8 = 2;
/// With no number, it is for the picture that a tag has just given.
pub const PICTURE: &str = "\u{1}\u{2}";

pub enum Cue {
    /// A number that nothing else in the document has.
    NewId,
    /// Of a bookmark, of what a comment is about, or the like. Its end is found by its name and id.
    RangeStart(Element),
    RangeEnd(Element),
    /// For the ranges whose ends were dropped.
    EndRanges,
    /// XML that a loop must not repeat.
    Once(String),
    /// An element that tags may leave with no child that it needs.
    Open,
    /// With whether the element may end after this child.
    Child(bool),
    /// With what fills it otherwise.
    Close(String),
    /// Where the grid belongs of a table whose columns come and go, with the table's width.
    Grid(f32),
    /// In such a table, with the widths of the template's columns that it needs.
    Cell(Vec<f32>),
    RowEnd,
    /// The span of a cell that takes all the columns but so many.
    SpanOfAllBut(usize),
    TableEnd,
    /// A reference to a note, which gets a new number. Up to `NoteEnd`, the XML is that note's, in that part.
    NoteStart {
        reference: Element,
        part: usize,
    },
    NoteEnd,
    /// How wide a picture may be here.
    Room(f32),
}
