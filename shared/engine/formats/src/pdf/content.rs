//! Every word and picture of the document, before it has a place.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use reportq_catalog::Word;
use reportq_spool::Spool;

use super::block::{Block, Role, tidy};
use crate::{
    DocumentInfo, chart::Scene, error::Result, fonts::StandIn, heading::Heading, picture::Picture, view::View,
};

pub struct Content {
    pub title: String,
    pub description: String,
    pub facts: String,
    /// The brand's.
    pub footer: String,
    pub logo: Option<Picture>,
    pub parts: Vec<Part>,
    /// Has every character of what is worded only as a page is drawn.
    late_words: String,
    stand_in: Option<StandIn>,
    spool: Spool,
}

/// One section.
pub struct Part {
    /// Goes before a place in its table.
    pub mention: String,
    pub title: Option<String>,
    pub description: String,
    pub view: Arc<View>,
    pub charts: Vec<Scene>,
    pub header: Block,
    /// The rows of data, with the headings and the totals among them.
    pub blocks: Vec<BlockPlace>,
    /// Those of the table that the built-in font is not sure to have.
    pub chars: BTreeSet<char>,
    pub data_rows: usize,
    pub row_count: String,
}

pub struct BlockPlace {
    pub in_spool: usize,
    /// Among all the rows of its table.
    pub rows: Range<usize>,
}

impl Content {
    pub fn new(info: &DocumentInfo, logo: Option<Picture>, parts: Vec<Part>, spool: Spool) -> Self {
        let (heading, language) = (Heading::new(info), &info.language);
        let has_groups = parts.iter().any(|part| !part.view.groups.is_empty());
        let continued = if has_groups { language.say(Word::Continued, &[]) } else { String::new() };
        Self {
            title: tidy(&heading.title),
            description: tidy(heading.description.as_deref().unwrap_or_default()),
            facts: tidy(&heading.facts),
            footer: tidy(info.footer.as_deref().unwrap_or_default()),
            logo,
            parts,
            late_words: format!("{}{continued}…", language.page_number(1_234_567_890, 1)),
            stand_in: None,
            spool,
        }
    }

    pub fn load(&self, place: &BlockPlace) -> Result<Block> {
        let mut block = Block::from_bytes(&self.spool.block(place.in_spool)?);
        self.stand_in.iter().for_each(|stand_in| block.apply(stand_in));
        Ok(block)
    }

    /// Each text outside the tables, with what to call its place.
    fn prose(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let own = [
            (&self.title, "the title"),
            (&self.description, "the description"),
            (&self.facts, "a parameter"),
            (&self.footer, "the footer"),
            (&self.late_words, "the footer"),
        ];
        own.into_iter().map(|(text, place)| (text.as_str(), place)).chain(self.parts.iter().flat_map(Part::prose))
    }

    pub fn chars(&self) -> BTreeSet<char> {
        let in_tables = self.parts.iter().flat_map(|part| &part.chars).copied();
        in_tables.chain(self.prose().flat_map(|(text, _)| text.chars())).collect()
    }

    /// One of `chars`, and where it is.
    pub fn find(&self, chars: &BTreeSet<char>) -> Result<Option<(char, String)>> {
        for part in self.parts.iter().filter(|part| !part.chars.is_disjoint(chars)) {
            if let Some((c, place)) = self.find_in_table(part, chars)? {
                return Ok(Some((c, format!("{}{place}", part.mention))));
            }
        }
        Ok(self.prose().find_map(|(text, place)| Some((text.chars().find(|c| chars.contains(c))?, place.to_owned()))))
    }

    fn find_in_table(&self, part: &Part, chars: &BTreeSet<char>) -> Result<Option<(char, String)>> {
        let name = |column: usize| &part.view.columns[column].name;
        for place in &part.blocks {
            let block = self.load(place)?;
            let Some((c, row, column)) = block.find(chars) else { continue };
            let place = match block.roles[row] {
                Role::Data(number) => format!("column `{:.100}`, row {}", name(column), number + 1),
                Role::Heading(level) => format!("a group of column `{:.100}`", part.view.groups[level].column.name),
                Role::Subtotal(_) | Role::Total => format!("the total of column `{:.100}`", name(column)),
            };
            return Ok(Some((c, place)));
        }
        Ok(part.header.find(chars).map(|(c, _, column)| (c, format!("the heading of column `{:.100}`", name(column)))))
    }

    /// For what is worded only as a page is drawn.
    pub fn drawable(&self, text: String) -> String {
        self.stand_in.as_ref().map(|stand_in| stand_in.apply(&text)).unwrap_or(text)
    }

    pub fn apply(&mut self, stand_in: StandIn) {
        let replace = |text: &mut String| *text = stand_in.apply(text);
        [&mut self.title, &mut self.description, &mut self.facts, &mut self.footer].into_iter().for_each(replace);
        for part in &mut self.parts {
            let labels = part.charts.iter_mut().flat_map(Scene::labels_mut);
            part.title.iter_mut().chain([&mut part.description, &mut part.row_count]).chain(labels).for_each(replace);
            part.header.apply(&stand_in);
        }
        self.stand_in = Some(stand_in);
    }
}

impl Part {
    fn prose(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let own = [
            (self.title.as_deref().unwrap_or_default(), "a section's title"),
            (&self.description, "a section's description"),
            (&self.row_count, "the footer"),
        ];
        own.into_iter().chain(self.charts.iter().flat_map(Scene::labels).map(|label| (label, "a chart")))
    }

    /// The blocks that hold some of `rows`.
    pub fn blocks_of(&self, rows: Range<usize>) -> &[BlockPlace] {
        let first = self.blocks.partition_point(|block| block.rows.end <= rows.start);
        &self.blocks[first..self.blocks.partition_point(|block| block.rows.start < rows.end).max(first)]
    }
}
