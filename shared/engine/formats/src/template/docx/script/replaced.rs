//! Paragraphs, rows and cells that a tag stands for.

use super::Writer;
use crate::template::docx::{
    tags::{Kind, Tag},
    xml::{Element, Node},
};

/// Word ties each of these to a paragraph, which need not be the one that it is seen beside.
const ANCHORED: [&str; 5] = ["w:drawing", "w:pict", "w:object", "w:footnoteReference", "w:endnoteReference"];

impl Writer<'_> {
    /// The tags that stand for the whole of an element.
    pub(super) fn replacements(&self, element: &Element) -> Vec<usize> {
        let name = element.name.as_str();
        let tags = if matches!(name, "w:p" | "w:tr" | "w:tc") { element.tags(name) } else { Vec::new() };
        tags.into_iter().filter(|tag| self.tags[*tag].stands_for == Some(name)).collect()
    }

    pub(super) fn replace(&mut self, element: &Element, replacements: &[usize]) {
        if replacements.iter().any(|tag| self.tags[*tag].kind != Kind::Comment) {
            self.check_nothing_is_lost(element, replacements);
        }
        let [before, after] = if element.name == "w:p" { marks_around_tags(element) } else { Default::default() };
        // Word keeps a section's paper and headers in its last paragraph.
        let section_end = element.find(&["w:pPr"]).filter(|settings| settings.find(&["w:sectPr"]).is_some());
        self.keep(None, &before);
        replacements.iter().for_each(|tag| self.tag(*tag));
        self.keep(section_end, &after);
    }

    fn check_nothing_is_lost(&mut self, element: &Element, replacements: &[usize]) {
        let is_lost = |tag: &usize| match &self.tags[*tag] {
            Tag { kind: Kind::Comment, .. } => false,
            Tag { has_text_beside, .. } => *has_text_beside || !replacements.contains(tag),
        };
        let (whole, mut has_anchor) = (whole_of(&element.name), false);
        element.walk(&mut |within| has_anchor |= ANCHORED.contains(&within.name.as_str()));
        if has_anchor || element.tags("").iter().any(is_lost) {
            let anchor = if has_anchor { "; a picture, text box or note is anchored in this one" } else { "" };
            self.slips.push((
                replacements[0],
                format!("this tag stands for its whole {whole}, so give it a {whole} of its own{anchor}"),
            ));
        }
    }

    fn keep(&mut self, settings: Option<&Element>, marks: &[&Element]) {
        if settings.is_some() || !marks.is_empty() {
            self.xml(&format!("<w:p>{}", settings.map(Element::to_xml).unwrap_or_default()));
            for mark in marks {
                self.xml("<w:r>");
                self.element(mark);
                self.xml("</w:r>");
            }
            self.xml("</w:p>");
        }
    }
}

/// The page breaks and the parts of fields, before a paragraph's first tag and after it. A table of contents ends in
/// the paragraph that follows it.
fn marks_around_tags(paragraph: &Element) -> [Vec<&Element>; 2] {
    let (mut marks, mut is_after) = (<[Vec<_>; 2]>::default(), false);
    paragraph.walk(&mut |element| {
        is_after |= element.children.iter().any(|node| matches!(node, Node::Tag(_)));
        let is_page_break = element.name == "w:br" && element.attribute("w:type") == Some("page");
        if is_page_break || matches!(element.name.as_str(), "w:fldChar" | "w:instrText") {
            marks[usize::from(is_after)].push(element);
        }
    });
    marks
}

pub(super) fn whole_of(element: &str) -> &'static str {
    match element {
        "w:tr" => "table row",
        "w:tc" => "table cell",
        _ => "paragraph",
    }
}
