use std::collections::BTreeSet;

use rayon::prelude::*;

use super::block::{Block, tidy};
use crate::{
    DocumentInfo,
    chart::Scene,
    error::Result,
    fonts::StandIn,
    heading::Heading,
    view::{Summary, TotalsRow, View},
};

/// Every word and picture of the document, before it has a place.
pub struct Content {
    pub title: String,
    pub description: String,
    pub facts: String,
    pub row_count: String,
    /// A sample, with every digit.
    page_number: String,
    stand_in: Option<StandIn>,
    pub charts: Vec<Scene>,
    pub header: Block,
    /// The rows of data, and then any totals.
    pub blocks: Vec<Block>,
    pub data_rows: usize,
}

impl Content {
    pub fn new(
        info: &DocumentInfo,
        view: &View,
        mut blocks: Vec<Block>,
        summary: &Summary,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let (heading, data_rows) = (Heading::new(info), summary.rows as usize);
        let totals: Vec<_> = summary.totals(view).rows.iter().map(TotalsRow::cells).collect();
        if data_rows > 0 && !totals.is_empty() {
            blocks.push(Block::of_texts(data_rows, &totals)?);
        }
        Ok(Self {
            title: tidy(&heading.title),
            description: tidy(heading.description.as_deref().unwrap_or_default()),
            facts: tidy(&heading.facts),
            row_count: summary.row_count(view),
            page_number: view.language.page_number(1_234_567_890, 1),
            stand_in: None,
            charts: summary.charts(view, warnings),
            header: Block::of_texts(0, &[view.columns.iter().map(|column| column.label.clone()).collect()])?,
            blocks,
            data_rows,
        })
    }

    /// Each text outside the table, with what to call its place.
    fn prose(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let heading = [
            (&self.title, "the title"),
            (&self.description, "the description"),
            (&self.facts, "a parameter"),
            (&self.row_count, "the footer"),
            (&self.page_number, "the footer"),
        ];
        let labels = self.charts.iter().flat_map(Scene::labels).map(|label| (label, "a chart"));
        heading.into_iter().map(|(text, place)| (text.as_str(), place)).chain(labels)
    }

    pub fn chars(&self) -> BTreeSet<char> {
        let mut chars: BTreeSet<_> = self.blocks.par_iter().flat_map_iter(Block::special_chars).collect();
        chars.extend(self.header.special_chars());
        chars.extend(self.prose().flat_map(|(text, _)| text.chars()));
        chars
    }

    /// One of `chars`, and where it is.
    pub fn find(&self, chars: &BTreeSet<char>, view: &View) -> Option<(char, String)> {
        let name = |column: usize| &view.columns[column].name;
        let in_rows = self.blocks.iter().find_map(|block| block.find(chars));
        in_rows
            .map(|(c, row, column)| (c, format!("column `{:.100}`, row {}", name(column), row + 1)))
            .or_else(|| {
                self.header
                    .find(chars)
                    .map(|(c, _, column)| (c, format!("the heading of column `{:.100}`", name(column))))
            })
            .or_else(|| {
                self.prose()
                    .find_map(|(text, place)| Some((text.chars().find(|c| chars.contains(c))?, place.to_owned())))
            })
    }

    /// For what is worded only as a page is drawn.
    pub fn drawable(&self, text: String) -> String {
        self.stand_in.as_ref().map(|stand_in| stand_in.apply(&text)).unwrap_or(text)
    }

    pub fn apply(&mut self, stand_in: &StandIn) -> Result<()> {
        self.stand_in = Some(stand_in.clone());
        let labels = self.charts.iter_mut().flat_map(Scene::labels_mut);
        for text in
            [&mut self.title, &mut self.description, &mut self.facts, &mut self.row_count].into_iter().chain(labels)
        {
            *text = stand_in.apply(text);
        }
        self.header = self.header.with(stand_in)?;
        self.blocks.par_iter_mut().try_for_each(|block| block.with(stand_in).map(|replaced| *block = replaced))
    }
}
