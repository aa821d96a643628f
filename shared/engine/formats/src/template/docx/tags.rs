//! Finds the tags in a story's paragraphs, however Word has cut them into runs.

use std::ops::Range;

use reportq_catalog::Mistake;

use super::{
    package::Story,
    tokens::{self, Token, is_blank},
    xml::{Element, Node},
};

const QUOTED_CHARS: usize = 30;
const TRACKED: [&str; 4] = ["w:ins", "w:del", "w:moveFrom", "w:moveTo"];
const IN_TRACKED_CHANGE: &str = "a tag is in a tracked change; in Word, accept or reject the change under Review";
/// What may follow the opening of a tag, and the element that the tag then stands for.
const PREFIXES: [(&str, &str); 3] = [("p", "w:p"), ("tr", "w:tr"), ("tc", "w:tc")];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Value,
    Statement,
    Comment,
}

pub struct Tag {
    pub kind: Kind,
    pub tokens: Vec<Token>,
    /// The element that it replaces, such as `w:tr`.
    pub stands_for: Option<&'static str>,
    /// Whether its paragraph has text outside its tags.
    pub has_text_beside: bool,
    pub place: Place,
}

#[derive(Clone)]
pub struct Place {
    story: Story,
    /// Among those of its story, from 1.
    paragraph: usize,
    /// The tag, with the words around it.
    words: String,
}

impl Place {
    pub fn mistake(&self, file: &str, why: impl std::fmt::Display) -> Mistake {
        Mistake {
            file: file.to_owned(),
            line: self.paragraph,
            message: format!("{}at \"{}\": {why}", self.story.mention(), self.words),
        }
    }
}

/// The tags of every story, and what is wrong with those that cannot be read.
#[derive(Default)]
pub struct Tags {
    pub found: Vec<Tag>,
    pub slips: Vec<(Place, String)>,
}

/// Where a tag is in its paragraph's text.
struct Span {
    start: usize,
    /// With the spaces that a dash trims, as in `{%- if`.
    whole: Range<usize>,
}

/// One `w:t`, with its range in the paragraph's text.
struct Piece<'a> {
    element: &'a mut Element,
    range: Range<usize>,
    is_tracked: bool,
}

impl Tags {
    /// Puts a node for each tag where its first character was, and so in that one's style.
    pub fn take_from(&mut self, root: &mut Element, story: Story) {
        self.visit(root, false, &mut Place { story, paragraph: 0, words: String::new() });
    }

    fn visit(&mut self, element: &mut Element, is_tracked: bool, place: &mut Place) {
        let (is_tracked, before) = (is_tracked || TRACKED.contains(&element.name.as_str()), self.found.len());
        if element.name == "w:p" {
            place.paragraph += 1;
            let (mut text, mut pieces) = (String::new(), Vec::new());
            gather(element, is_tracked, &mut text, &mut pieces);
            let ranges = self.scan(&text, &pieces, place);
            pieces
                .into_iter()
                .filter(|_| !ranges.is_empty())
                .for_each(|piece| piece.replace_tags(&text, &ranges, before));
        }
        element.elements_mut().for_each(|child| self.visit(child, is_tracked, place));
        if element.name == "w:sdt" && self.found.len() > before {
            // Word would fill such a content control itself, or show its text as a grey prompt.
            let is_kept = |node: &Node| !matches!(node, Node::Element(setting) if setting.name.ends_with(":dataBinding") || setting.name == "w:showingPlcHdr");
            element
                .elements_mut()
                .filter(|child| child.name == "w:sdtPr")
                .for_each(|settings| settings.children.retain(is_kept));
        }
    }

    /// Returns where each tag is that it adds.
    fn scan(&mut self, text: &str, pieces: &[Piece<'_>], paragraph: &Place) -> Vec<Span> {
        let (mut ranges, mut from, mut has_text) = (Vec::new(), 0, false);
        while let Some((start, kind)) = next_opening(text, from) {
            let read = read_tag(&text[start + 2..], kind);
            let range = start..read.as_ref().map_or(text.len(), |(.., rest)| text.len() - rest.len());
            let place = Place { words: quotation(text, &range), ..paragraph.clone() };
            let first = pieces.partition_point(|piece| piece.range.end <= range.start);
            let is_tracked =
                pieces[first..].iter().take_while(|piece| piece.range.start < range.end).any(|piece| piece.is_tracked);
            has_text |= !text[from..start].chars().all(is_blank);
            let (before, tag, after) = (&text[from..start], &text[range.clone()], &text[range.end..]);
            let spaces_before = if tag[2..].starts_with('-') { before.len() - before.trim_end().len() } else { 0 };
            let trims_after = tag.ends_with("-}}") || tag.ends_with("-%}");
            from = range.end + if trims_after { after.len() - after.trim_start().len() } else { 0 };
            match read {
                _ if is_tracked => self.slips.push((place, IN_TRACKED_CHANGE.into())),
                Err(why) => self.slips.push((place, why)),
                Ok((stands_for, tokens, _)) => {
                    self.found.push(Tag { kind, tokens, stands_for, has_text_beside: false, place });
                    ranges.push(Span { start, whole: start - spaces_before..from });
                }
            }
        }
        has_text |= !text[from..].chars().all(is_blank);
        self.found.iter_mut().rev().take(ranges.len()).for_each(|tag| tag.has_text_beside = has_text);
        ranges
    }
}

/// A text box has paragraphs of its own.
fn gather<'a>(parent: &'a mut Element, is_tracked: bool, text: &mut String, pieces: &mut Vec<Piece<'a>>) {
    for element in parent.elements_mut().filter(|element| element.name != "w:p") {
        if element.name == "w:t" || element.name == "w:delText" {
            let start = text.len();
            *text += &element.text();
            pieces.push(Piece { element, range: start..text.len(), is_tracked });
        } else {
            let is_tracked = is_tracked || TRACKED.contains(&element.name.as_str());
            gather(element, is_tracked, text, pieces);
        }
    }
}

impl Piece<'_> {
    /// `first` is the number of the tag in the first of `tags`.
    fn replace_tags(self, text: &str, tags: &[Span], first: usize) {
        let (mut children, mut from) = (Vec::new(), self.range.start);
        let earlier = tags.partition_point(|tag| tag.whole.end <= self.range.start);
        for (tag, number) in
            tags[earlier..].iter().take_while(|tag| tag.whole.start < self.range.end).zip(first + earlier..)
        {
            children.push(Node::Text(text[from..tag.whole.start.max(from)].to_owned()));
            children.extend(self.range.contains(&tag.start).then_some(Node::Tag(number)));
            from = tag.whole.end.min(self.range.end);
        }
        children.push(Node::Text(text[from..self.range.end].to_owned()));
        children.retain(|node| !matches!(node, Node::Text(text) if text.is_empty()));
        self.element.children = children;
    }
}

fn next_opening(text: &str, from: usize) -> Option<(usize, Kind)> {
    text[from..].match_indices('{').find_map(|(at, _)| match text.as_bytes().get(from + at + 1)? {
        b'{' => Some((from + at, Kind::Value)),
        b'%' => Some((from + at, Kind::Statement)),
        b'#' => Some((from + at, Kind::Comment)),
        _ => None,
    })
}

/// What the tag stands for, its code, and the text after it.
fn read_tag(code: &str, kind: Kind) -> Result<(Option<&'static str>, Vec<Token>, &str), String> {
    let element_of = |word: &str| {
        PREFIXES.into_iter().find(|(prefix, _)| word.eq_ignore_ascii_case(prefix)).map(|(_, element)| element)
    };
    if kind == Kind::Comment {
        let (comment, rest) = code.split_once("#}").ok_or("a comment is not closed with `#}` in its paragraph")?;
        return Ok((comment.split(is_blank).next().and_then(element_of), Vec::new(), rest));
    }
    let (mut tokens, rest) =
        tokens::read(code.strip_prefix('-').unwrap_or(code), if kind == Kind::Value { "}}" } else { "%}" })?;
    tokens.pop_if(|last| last.is("-"));
    let stands_for = match &tokens[..] {
        [Token::Name(first), _, ..] if kind == Kind::Statement && (first == "r" || element_of(first).is_some()) => {
            element_of(first)
        }
        _ => return Ok((None, tokens, rest)),
    };
    Ok((stands_for, tokens.split_off(1), rest))
}

fn quotation(text: &str, tag: &Range<usize>) -> String {
    let start = text[..tag.start].char_indices().rev().nth(QUOTED_CHARS).map_or(0, |(at, _)| at);
    let length = text[start..tag.end].chars().count().min(5 * QUOTED_CHARS) + QUOTED_CHARS;
    let end = text[start..].char_indices().nth(length).map_or(text.len(), |(at, _)| start + at);
    format!(
        "{}{}{}",
        if start > 0 { "…" } else { "" },
        text[start..end].trim(),
        if end < text.len() { "…" } else { "" }
    )
}
