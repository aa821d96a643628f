//! Runs of text, with the tags in them.

use super::{Writer, replaced::whole_of};
use crate::template::docx::{
    tags::{Kind, Tag},
    text,
    xml::{Element, Node, escaped_whole},
};

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Nothing,
    Run,
    Text,
}

impl Writer<'_> {
    /// A statement goes between runs, so that the text after it keeps its own style whatever is dropped.
    pub(super) fn run(&mut self, run: &Element) {
        let mut open = Open::Nothing;
        for child in run.elements().filter(|child| child.name != "w:rPr") {
            if child.name != "w:t" {
                self.reach(&mut open, Open::Run, run);
                self.element(child);
            }
            for node in child.children.iter().filter(|_| child.name == "w:t") {
                match node {
                    Node::Text(text) => {
                        self.reach(&mut open, Open::Text, run);
                        self.xml(&escaped_whole(text));
                    }
                    Node::Tag(tag) => {
                        let Tag { kind, stands_for, .. } = self.tags[*tag];
                        self.slips.extend(
                            stands_for.map(|element| {
                                (*tag, format!("this tag is for a {}, and is in none", whole_of(element)))
                            }),
                        );
                        self.reach(&mut open, if kind == Kind::Value { Open::Text } else { Open::Nothing }, run);
                        self.tag(*tag);
                    }
                    Node::Element(_) => {}
                }
            }
        }
        self.reach(&mut open, Open::Nothing, run);
    }

    /// Opens or closes a run and its text.
    fn reach(&mut self, open: &mut Open, wanted: Open, run: &Element) {
        if *open == Open::Nothing && wanted != Open::Nothing {
            self.xml("<w:r>");
            run.find(&["w:rPr"]).into_iter().for_each(|style| self.element(style));
        }
        if (*open == Open::Text) != (wanted == Open::Text) {
            self.xml(if wanted == Open::Text { text::START } else { text::END });
        }
        if *open != Open::Nothing && wanted == Open::Nothing {
            self.xml("</w:r>");
        }
        *open = wanted;
    }
}
