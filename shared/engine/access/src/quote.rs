//! Writes names and text so that a database takes them as they are.

use reportq_syntax::Dialect;

pub fn quote_name(dialect: Dialect, name: &str) -> String {
    let quote = if dialect == Dialect::MySql { "`" } else { "\"" };
    format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
}

pub fn quote_path(dialect: Dialect, path: &[String]) -> String {
    path.iter().map(|part| quote_name(dialect, part)).collect::<Vec<_>>().join(".")
}

pub(crate) fn quote_text(dialect: Dialect, text: &str) -> String {
    let text = if dialect == Dialect::MySql { text.replace('\\', "\\\\") } else { text.to_owned() };
    format!("'{}'", text.replace('\'', "''"))
}
