//! How a sheet prints.

use reportq_catalog::{
    Word, placeholders,
    presentation::{Orientation, Paper},
};

use super::text::escaped_attribute;
use crate::DocumentInfo;

/// In characters: about what fits across a portrait page.
const PORTRAIT_WIDTH: usize = 95;
/// Excel refuses more, codes included.
const MAX_FOOTER_CHARS: usize = 255;

/// Prints on the definition's paper, shrunk to no less than about half size. `is_one_page` keeps charts from being cut.
pub fn setup(info: &DocumentInfo, widths: &[usize], is_one_page: bool) -> String {
    let pages_down = u8::from(is_one_page);
    let width: usize = widths.iter().sum();
    let pages_across = width.div_ceil(3 * PORTRAIT_WIDTH).max(1);
    let orientation = match info.pdf.orientation {
        Some(Orientation::Landscape) => "landscape",
        None if width > PORTRAIT_WIDTH && !is_one_page => "landscape",
        _ => "portrait",
    };
    let paper = match info.pdf.paper {
        Paper::Letter => 1,
        Paper::Legal => 5,
        Paper::A3 => 8,
        Paper::A4 => 9,
    };
    // LibreOffice lays out a footer's parts from the left, which would jumble such words. `&` starts a code.
    let words = if info.language.is_right_to_left { "{page} / {pages}" } else { info.language.phrase(Word::Page) };
    let words = words.replace('&', "&&");
    let page_number =
        escaped_attribute(&placeholders::fill(&words, |name| if name == "page" { "&P" } else { "&N" }.into()));
    let footer = info.footer.as_deref().unwrap_or_default().replace('&', "&&");
    let room = MAX_FOOTER_CHARS - words.encode_utf16().count() - "&L&A&C&R".len();
    let footer = match footer.encode_utf16().count() {
        0 => String::new(),
        length if length <= room => format!("&amp;C{}", escaped_attribute(&footer)),
        // A cut between the two of `&&` would make a code of what follows.
        _ => format!("&amp;C{}…", escaped_attribute(format!("{footer:.0$}", room / 2 - 1).trim_end_matches('&'))),
    };
    format!(
        r#"<pageMargins left="0.5" right="0.5" top="0.6" bottom="0.7" header="0.3" footer="0.3"/>
<pageSetup paperSize="{paper}" orientation="{orientation}" fitToWidth="{pages_across}" fitToHeight="{pages_down}"/>
<headerFooter><oddFooter>&amp;L&amp;A{footer}&amp;R{page_number}</oddFooter></headerFooter>"#
    )
}
