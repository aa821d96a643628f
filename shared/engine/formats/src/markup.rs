//! Escapes text for HTML and XML.

use crate::value::text_of;

/// Safe between tags and in a quoted attribute, of HTML and of SVG.
pub fn escaped(text: &str) -> String {
    text_of(|out| escape(text.as_bytes(), out))
}

pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    for byte in text {
        match byte {
            b'&' => out.extend_from_slice(b"&amp;"),
            b'<' => out.extend_from_slice(b"&lt;"),
            b'>' => out.extend_from_slice(b"&gt;"),
            b'"' => out.extend_from_slice(b"&quot;"),
            b'\r' => out.extend_from_slice(b"&#13;"),
            _ => out.push(*byte),
        }
    }
}

pub fn is_outside_xml(c: char) -> bool {
    matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}')
}
