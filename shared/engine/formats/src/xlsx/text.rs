use crate::{
    markup::{escaped, is_outside_xml},
    value::{Special, text_of},
};

/// Excel counts UTF-16 code units.
pub const MAX_CELL_CHARS: usize = 32_767;

/// The length of text that is too long for a cell.
#[inline]
pub fn excess_length(text: &str) -> Option<usize> {
    (text.len() > MAX_CELL_CHARS).then(|| text.encode_utf16().count()).filter(|length| *length > MAX_CELL_CHARS)
}

/// Text with none of these needs no escape, and has no line break. U+FFFE and U+FFFF start with the last.
pub const SPECIAL: Special<5> = Special { bytes: *b"&<>_\xef", has_controls: true };

/// Escapes a cell's text. What XML cannot hold is `_xHHHH_`, as ECMA-376 has it, so text of that shape is escaped too.
pub fn escape(text: &str, out: &mut Vec<u8>) {
    for (index, c) in text.char_indices() {
        match c {
            '&' => out.extend_from_slice(b"&amp;"),
            '<' => out.extend_from_slice(b"&lt;"),
            '>' => out.extend_from_slice(b"&gt;"),
            '\r' => out.extend_from_slice(b"&#13;"),
            '_' if starts_like_escape(&text[index..]) => out.extend_from_slice(b"_x005F_"),
            _ if is_outside_xml(c) => out.extend_from_slice(format!("_x{:04X}_", u32::from(c)).as_bytes()),
            _ => out.extend_from_slice(&text.as_bytes()[index..index + c.len_utf8()]),
        }
    }
}

pub fn escaped_attribute(text: &str) -> String {
    text_of(|out| escape(text, out)).replace('"', "&quot;")
}

/// For a drawing, where `_xHHHH_` is no escape.
pub fn drawn_text(text: &str) -> String {
    escaped(&text.replace(is_outside_xml, " "))
}

/// The closing `_` may be the first byte of the next character's own escape. LibreOffice takes fewer digits than four.
fn starts_like_escape(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("_x").or_else(|| text.strip_prefix("_X")) else { return false };
    let digits = rest.bytes().take(4).take_while(u8::is_ascii_hexdigit).count();
    digits > 0 && rest[digits..].starts_with(|c| c == '_' || is_outside_xml(c))
}

pub const XML: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
