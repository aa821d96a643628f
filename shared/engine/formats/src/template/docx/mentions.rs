//! The names and texts that a template's tags have.

use std::collections::BTreeSet;

use reportq_catalog::presentation::is_picture;

use super::{tags::Tag, tokens::Token};

#[derive(Default)]
pub struct Mentions {
    names: BTreeSet<String>,
    texts: BTreeSet<String>,
    /// It loops over `params`, passes it on whole, or looks up a name that it computes.
    reads_all_parameters: bool,
}

impl Mentions {
    pub fn of(tags: &[Tag]) -> Self {
        let mut mentions = Self::default();
        tags.iter().for_each(|tag| mentions.add(&tag.tokens));
        mentions
    }

    pub fn unknown() -> Self {
        Self { reads_all_parameters: true, ..Self::default() }
    }

    fn add(&mut self, tokens: &[Token]) {
        for (at, token) in tokens.iter().enumerate() {
            let names_a_field = match tokens.get(at + 1) {
                Some(Token::Group('[', key)) => matches!(key[..], [Token::Text(_)]),
                next => next.is_some_and(|next| next.is(".")),
            };
            self.reads_all_parameters |= token.is("params") && !names_a_field;
            match token {
                Token::Name(name) => _ = self.names.insert(name.clone()),
                Token::Text(text) => _ = self.texts.insert(text.clone()),
                Token::Group(_, inner) => self.add(inner),
                Token::Number(_) | Token::Symbol(_) => {}
            }
        }
    }

    pub fn reads_parameter(&self, name: &str) -> bool {
        self.reads_all_parameters || self.has(name)
    }

    fn has(&self, word: &str) -> bool {
        self.names.contains(word) || self.texts.contains(word)
    }

    pub fn may_place_charts(&self) -> bool {
        self.has("charts")
    }

    pub fn may_place_pictures(&self) -> bool {
        self.may_place_charts() || self.has("image") || self.has("logo")
    }

    /// The paths of pictures that it spells out.
    pub fn pictures(&self) -> Vec<String> {
        self.texts.iter().filter(|text| is_picture(text)).cloned().collect()
    }
}
