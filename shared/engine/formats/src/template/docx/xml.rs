//! A part of a Word file, as a tree.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

use crate::markup::escaped;

/// Word nests some 15 elements for a text box, and 3 for a table.
const MAX_DEPTH: usize = 200;
pub const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;

#[derive(Clone, Default)]
pub struct Element {
    /// With its prefix, which is the same in all that Word writes.
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
}

#[derive(Clone)]
pub enum Node {
    Element(Element),
    Text(String),
    /// Its place among the template's tags.
    Tag(usize),
}

impl Element {
    /// The error says what is wrong with the XML.
    pub fn parse(xml: &[u8]) -> Result<Self, String> {
        let mut reader = Reader::from_str(str::from_utf8(xml).map_err(|why| why.to_string())?);
        let mut open = vec![Self::default()];
        loop {
            let node = match reader.read_event().map_err(|why| why.to_string())? {
                Event::Start(_) if open.len() > MAX_DEPTH => {
                    return Err(format!("it nests past the limit of {MAX_DEPTH} elements"));
                }
                Event::Start(start) => {
                    open.push(Self::of(&start)?);
                    continue;
                }
                Event::End(_) => Node::Element(open.pop().expect("the reader checks that tags are paired")),
                Event::Empty(start) => Node::Element(Self::of(&start)?),
                Event::Text(text) => Node::Text(text.xml10_content().into()),
                Event::CData(text) => Node::Text(text.xml10_content().into()),
                Event::GeneralRef(name) => match name.resolve_char_ref().map_err(|why| why.to_string())? {
                    Some(c) => Node::Text(c.into()),
                    None => {
                        Node::Text(resolve_xml_entity(&name.xml10_content()).ok_or("it has an unknown entity")?.into())
                    }
                },
                Event::Eof if open.len() > 1 => return Err("it ends too soon".into()),
                Event::Eof => {
                    return open
                        .swap_remove(0)
                        .children
                        .into_iter()
                        .find_map(Node::into_element)
                        .ok_or("it is empty".into());
                }
                _ => continue,
            };
            open.last_mut().expect("the reader checks that tags are paired").children.push(node);
        }
    }

    fn of(start: &BytesStart<'_>) -> Result<Self, String> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|why| why.to_string())?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|why| why.to_string())?;
            attributes.push((attribute.key.as_ref().to_owned(), value.into_owned()));
        }
        Ok(Self { name: start.name().as_ref().to_owned(), attributes, children: Vec::new() })
    }

    pub fn new(name: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
        Self { name: name.to_owned(), attributes, children: Vec::new() }
    }

    /// A copy, with another value for an attribute that it has.
    pub fn with(&self, attribute: &str, value: &str) -> Self {
        let mut copy = self.clone();
        copy.attributes.iter_mut().filter(|(name, _)| name == attribute).for_each(|(_, old)| value.clone_into(old));
        copy
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn number(&self, attribute: &str) -> Option<f32> {
        self.attribute(attribute)?.parse().ok()
    }

    pub fn elements(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.children.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn elements_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.children.iter_mut().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    /// The first element at the end of a path of names.
    pub fn find(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |parent, name| parent.elements().find(|child| child.name == *name))
    }

    /// Visits itself and all within it, in order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.elements().for_each(|child| child.walk(visit));
    }

    /// The tags within it, but for those in a further element called `barrier`.
    pub fn tags(&self, barrier: &str) -> Vec<usize> {
        let of_child = |node: &Node| match node {
            Node::Tag(tag) => vec![*tag],
            Node::Element(child) if child.name != barrier => child.tags(barrier),
            _ => Vec::new(),
        };
        self.children.iter().flat_map(of_child).collect()
    }

    pub fn text(&self) -> String {
        self.children
            .iter()
            .filter_map(|node| if let Node::Text(text) = node { Some(text.as_str()) } else { None })
            .collect()
    }

    /// Without its closing `>`.
    pub fn open_tag(&self) -> String {
        let attributes = self.attributes.iter().map(|(name, value)| format!(r#" {name}="{}""#, escaped_whole(value)));
        format!("<{}{}", self.name, attributes.collect::<String>())
    }

    /// For an element that has no tags.
    pub fn to_xml(&self) -> String {
        let child = |node: &Node| match node {
            Node::Element(child) => child.to_xml(),
            Node::Text(text) => escaped_whole(text),
            Node::Tag(_) => String::new(),
        };
        match self.children.is_empty() {
            true => self.open_tag() + "/>",
            false => {
                format!("{}>{}</{}>", self.open_tag(), self.children.iter().map(child).collect::<String>(), self.name)
            }
        }
    }
}

impl Node {
    fn into_element(self) -> Option<Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }
}

/// On one line, and with nothing that a reader of attributes would turn into a space.
pub fn escaped_whole(text: &str) -> String {
    escaped(text).replace('\n', "&#10;").replace('\t', "&#9;").replace(char::is_control, "")
}
