//! Pairs each `for`, `if` and `with` with its end. Whatever they drop or repeat must be whole XML.

use super::tokens::Token;

const MAX_DEPTH: usize = 50;
const STATEMENTS: &str = "for, if, elif, else, set, with, break and continue, and their ends";

/// Where a statement stands.
#[derive(Clone, PartialEq)]
pub struct Position {
    /// The number of the cell, table, text box or the like.
    pub container: usize,
    /// The elements from there to the statement.
    pub path: Vec<String>,
    /// How many of Word's fields have begun and not ended.
    pub fields: isize,
}

struct Block {
    keyword: String,
    position: Position,
    tag: usize,
}

#[derive(Default)]
pub struct Blocks {
    open: Vec<Block>,
}

impl Blocks {
    pub fn is_in_loop(&self) -> bool {
        self.open.iter().any(|block| block.keyword == "for")
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The error says what is wrong with the statement.
    pub fn take(&mut self, tag: usize, tokens: &[Token], position: Position) -> Result<(), String> {
        let keyword = tokens.first().map(Token::to_string).unwrap_or_default();
        let (openers, innermost): (&[&str], _) = match keyword.as_str() {
            "for" | "if" | "with" if self.open.len() == MAX_DEPTH => {
                return Err(format!("tags nest past the limit of {MAX_DEPTH}"));
            }
            "for" if tokens.last().is_some_and(|last| last.is("recursive")) => {
                return Err("a loop in a Word template cannot be `recursive`; write a loop for each level".into());
            }
            "for" | "if" | "with" => {
                self.open.push(Block { keyword, position, tag });
                return Ok(());
            }
            "set" if tokens.iter().any(|token| token.is("=")) => return Ok(()),
            "set" => return Err("`set` needs a value, as in {% set rate = 20 %}".into()),
            "elif" | "endif" => (&["if"], self.open.last()),
            "else" => (&["if", "for"], self.open.last()),
            "endfor" => (&["for"], self.open.last()),
            "endwith" => (&["with"], self.open.last()),
            "break" | "continue" => (&["for"], self.open.iter().rfind(|block| block.keyword == "for")),
            _ => {
                return Err(format!(
                    "`{keyword}` is not a statement of a Word template, which has {STATEMENTS}, in small letters"
                ));
            }
        };
        let outcome = match innermost {
            None => return Err(format!("this `{keyword}` has no `{}` before it", openers[0])),
            Some(block) if !openers.contains(&block.keyword.as_str()) => {
                Err(format!("this `{keyword}` comes where the `{0}` before it needs its `end{0}`", block.keyword))
            }
            Some(block) if block.position != position => Err(format!(
                "this `{keyword}` and its `{}` must start alike, as with {{%p, and be in one cell, text box, link or field; \
                 for rows, start both with {{%tr, each in a row of its own",
                block.keyword
            )),
            Some(_) => Ok(()),
        };
        self.open.pop_if(|_| keyword.starts_with("end"));
        outcome
    }

    /// The tag of each block that has no end, and what to say of it.
    pub fn unclosed(self) -> impl Iterator<Item = (usize, String)> {
        self.open
            .into_iter()
            .map(|Block { keyword, tag, .. }| (tag, format!("this `{keyword}` is not closed with `end{keyword}`")))
    }
}
