//! A value as the text of a run.

use std::fmt::{self, Write};

use crate::markup::is_outside_xml;

pub const START: &str = r#"<w:t xml:space="preserve">"#;
pub const END: &str = "</w:t>";

/// It goes between `START` and `END`. What XML cannot hold is `_xHHHH_`, as in a workbook.
pub fn write(text: &str, out: &mut impl Write) -> fmt::Result {
    let mut rest = text;
    while let Some((at, c)) =
        rest.char_indices().find(|(_, c)| *c < ' ' || matches!(c, '&' | '<' | '>') || is_outside_xml(*c))
    {
        out.write_str(&rest[..at])?;
        rest = &rest[at + c.len_utf8()..];
        match c {
            '&' => out.write_str("&amp;")?,
            '<' => out.write_str("&lt;")?,
            '>' => out.write_str("&gt;")?,
            '\r' if rest.starts_with('\n') => {}
            '\r' | '\n' => write!(out, "{END}<w:br/>{START}")?,
            '\t' => write!(out, "{END}<w:tab/>{START}")?,
            _ => write!(out, "_x{:04X}_", u32::from(c))?,
        }
    }
    out.write_str(rest)
}
