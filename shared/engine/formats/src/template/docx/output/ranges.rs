//! Bookmarks and the like, whose start and end a tag may part or repeat.

use std::{
    collections::{BTreeMap, HashSet},
    mem,
};

use super::Ids;
use crate::template::docx::xml::Element;

/// Word cuts a bookmark's name at 40, and the rest is for its number.
const NAME_CHARS: usize = 29;

/// The name of the end's element, and the id in the template.
type Key = (String, String);

#[derive(Default)]
pub struct Ranges {
    /// The XML that ends each.
    open: BTreeMap<Key, String>,
    seen: HashSet<Key>,
}

impl Ranges {
    /// The first copy keeps its name, so that links lead there.
    pub fn start(&mut self, start: &Element, ids: &mut Ids<'_>) -> String {
        let key = (start.name.replace("Start", "End"), start.attribute("w:id").unwrap_or_default().to_owned());
        let earlier_end = self.open.remove(&key).unwrap_or_default();
        let copy = match self.seen.insert(key.clone()) {
            true => start.clone(),
            // Its id is that of a comment, which there is only one of.
            false if start.name == "w:commentRangeStart" => return earlier_end,
            false => {
                let id = ids.next().to_string();
                let name = format!("{:.NAME_CHARS$}_{id}", start.attribute("w:name").unwrap_or_default());
                start.with("w:id", &id).with("w:name", &name)
            }
        };
        let end = Element::new(&key.0, &[("w:id", copy.attribute("w:id").unwrap_or_default())]);
        self.open.insert(key, end.to_xml());
        earlier_end + &copy.to_xml()
    }

    pub fn end(&mut self, end: &Element) -> String {
        self.open.remove(&(end.name.clone(), end.attribute("w:id").unwrap_or_default().to_owned())).unwrap_or_default()
    }

    pub fn end_all(&mut self) -> String {
        mem::take(&mut self.open).into_values().collect()
    }
}
