//! A mail address, perhaps with a name. Nothing that passes here can break a header or name a second recipient.

use std::{fmt, str::FromStr};

use url::Host;

const MAX_ADDRESS_BYTES: usize = 254;
const MAX_LOCAL_BYTES: usize = 64;
const MAX_NAME_CHARS: usize = 100;
/// RFC 5322 also allows `%` and `!`, by which a server may pass mail on to a domain that the address does not name.
const LOCAL_SYMBOLS: &str = "#$&'*+-/=?^_`{|}~";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipient {
    pub name: Option<String>,
    /// Its domain is in lower case, and in ASCII.
    pub address: String,
}

impl Recipient {
    /// For telling whether two are the same person.
    pub fn key(&self) -> String {
        self.address.to_lowercase()
    }

    /// Parts a cell such as `Smith, Jo <jo@example.com>; al@example.com`. A comma ends only what has an address, or looks
    /// like a mistyped one, which must not pass for part of the next one's name.
    pub fn split(list: &str) -> Vec<String> {
        let has_a_domain = |text: &str| {
            text.split('.').skip(1).any(|rest| rest.bytes().take_while(u8::is_ascii_lowercase).count() >= 2)
        };
        let (mut items, mut pending) = (Vec::new(), String::new());
        for piece in list.split_inclusive([',', ';', '\n']) {
            pending += piece;
            let is_in_quotes = pending.matches('"').count() % 2 == 1;
            if pending.contains('@') || (!is_in_quotes && (!piece.ends_with(',') || has_a_domain(&pending))) {
                items.push(std::mem::take(&mut pending).trim_end_matches([',', ';']).trim().to_owned());
            }
        }
        items.into_iter().chain([pending]).filter(|item| item.contains(char::is_alphanumeric)).collect()
    }
}

impl FromStr for Recipient {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = text.trim().strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
        let (name, written) = named.unwrap_or(("", text));
        let name = name.trim().trim_matches('"').trim();
        // A reader's program would decode `=?…?=`, and an `@` could pass for the address.
        if name.chars().count() > MAX_NAME_CHARS
            || name.contains(|c: char| c.is_control() || "<>@".contains(c))
            || name.contains("=?")
        {
            return Err(format!(
                "the name before an address has at most {MAX_NAME_CHARS} characters, and no line break, <, >, @ or =?"
            ));
        }
        let not_one =
            || format!("{:?} is not one mail address, such as jo@example.com", format!("{:.100}", text.trim()));
        Ok(Self {
            name: (!name.is_empty()).then(|| name.to_owned()),
            address: address(written.trim()).ok_or_else(not_one)?,
        })
    }
}

fn address(written: &str) -> Option<String> {
    let (local, domain) = written.split_once('@')?;
    let is_atom =
        |atom: &str| !atom.is_empty() && atom.chars().all(|c| c.is_ascii_alphanumeric() || LOCAL_SYMBOLS.contains(c));
    let address = format!("{local}@{}", ascii_domain(domain)?);
    let is_short = local.len() <= MAX_LOCAL_BYTES && address.len() <= MAX_ADDRESS_BYTES;
    let is_whole = domain.contains('.') || domain.eq_ignore_ascii_case("localhost");
    (is_short && is_whole && local.split('.').all(is_atom) && !local.contains("=?")).then_some(address)
}

pub(crate) fn ascii_domain(written: &str) -> Option<String> {
    let Ok(Host::Domain(domain)) = Host::parse(written) else { return None };
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    (!written.contains(|c: char| c == '%' || c.is_control()) && domain.split('.').all(is_label)).then_some(domain)
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} <{}>", self.address),
            None => f.write_str(&self.address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_write_it() {
        for (written, read) in [
            (" Jo.O'Neil+x@Example.COM ", "Jo.O'Neil+x@example.com"),
            ("\"Müller, Jo\" <jo@bücher.example>", "Müller, Jo <jo@xn--bcher-kva.example>"),
            ("<jo@localhost>", "jo@localhost"),
        ] {
            assert_eq!(written.parse::<Recipient>().unwrap().to_string(), read);
            assert_eq!(read.parse::<Recipient>().unwrap().to_string(), read);
        }
        assert_eq!(
            Recipient::split("Smith, Jo <jo@a.example>; al@b.example, "),
            ["Smith, Jo <jo@a.example>", "al@b.example"]
        );
        for cell in
            ["bo.b.example, Al <al@b.example>", "bo.b.example; Al <al@b.example>", "bo.b.example\r\nAl <al@b.example>"]
        {
            assert_eq!(Recipient::split(cell), ["bo.b.example", "Al <al@b.example>"]);
        }
        assert_eq!(Recipient::split(r#""Shop.com, Inc." <a@b.example>"#).len(), 1);
    }

    #[test]
    fn what_could_reach_someone_else_is_refused() {
        for written in [
            "",
            "jo",
            "jo@gmail",
            "a@x.example, b@x.example",
            "a@x.example\r\nBcc: b@y.example",
            "Jo\nBcc: <a@x.example>",
            "b@y.example <a@x.example>",
            "b%y.example@x.example",
            "y.example!b@x.example",
            "\"b@y.example\"@x.example",
            "@y.example:a@x.example",
            "a@[127.0.0.1]",
            "a@127.0.0.1",
            "a@x.example.",
            "a..b@x.example",
        ] {
            assert!(written.parse::<Recipient>().is_err(), "{written}");
        }
    }
}
