//! What sheets and cells are called.

use std::collections::HashSet;

use reportq_catalog::name_key;

/// In UTF-16 code units.
const MAX_SHEET_NAME: usize = 31;

/// Excel takes two letter cases for one name.
#[derive(Default)]
pub struct SheetNames(HashSet<String>);

impl SheetNames {
    /// As much of the title as Excel allows, with a number if that is taken.
    pub fn take(&mut self, title: &str) -> String {
        let numbered =
            (2..).map(|number| format!(" ({number})")).map(|end| shortened(title, MAX_SHEET_NAME - end.len()) + &end);
        let mut names = [shortened(title, MAX_SHEET_NAME)].into_iter().chain(numbered);
        names.find(|name| self.0.insert(name_key(&name.to_uppercase()))).expect("the numbers never end")
    }
}

/// As a formula names the sheet.
pub fn quoted(sheet: &str) -> String {
    format!("'{}'", sheet.replace('\'', "''"))
}

fn shortened(title: &str, max_length: usize) -> String {
    let title = title.replace(|c: char| c.is_control() || r"[]:*?/\".contains(c), " ");
    let mut length = 0;
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= max_length
    };
    let name: String = title.split_whitespace().collect::<Vec<_>>().join(" ").chars().take_while(fits).collect();
    let name = name.trim_matches(['\'', ' ']);
    // Excel keeps "History" for itself.
    if name.is_empty() || name.eq_ignore_ascii_case("history") { "Report" } else { name }.to_owned()
}

/// `A` for 1, `AA` for 27.
pub fn column_letters(place: usize) -> String {
    let rest = place.max(1) - 1;
    let letter = char::from(b'A' + (rest % 26) as u8);
    if rest < 26 { letter.to_string() } else { format!("{}{letter}", column_letters(rest / 26)) }
}
