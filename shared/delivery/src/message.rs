//! A letter as a MIME message.

use base64::{Engine, engine::general_purpose::STANDARD};
use lettre::{
    Message,
    message::{
        Attachment, Body, Mailbox, MultiPart, SinglePart,
        header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue},
    },
};
use reportq_catalog::Recipient;
use reportq_outbox::SendError;
use reportq_reports::Letter;

/// At four bytes each, they fit an encoded word and its line.
const CHARS_IN_A_WORD: usize = 9;

fn malformed(why: impl std::fmt::Display) -> SendError {
    SendError::Final(format!("the mail cannot be composed: {why}"))
}

fn header(name: &'static str, value: impl Into<String>) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into())
}

fn mailbox(recipient: &Recipient) -> Result<Mailbox, SendError> {
    Ok(Mailbox::new(recipient.name.clone(), recipient.address.parse().map_err(malformed)?))
}

pub(crate) fn compose(from: &Recipient, letter: Letter) -> Result<Message, SendError> {
    let (from, to) = (mailbox(from)?, mailbox(&letter.to)?);
    let mut builder = Message::builder()
        .envelope(lettre::address::Envelope::new(Some(from.email.clone()), vec![to.email.clone()]).map_err(malformed)?)
        .message_id(Some(format!("<{}@{}>", letter.id, from.email.domain())))
        .date(letter.date.into())
        .from(from)
        .to(to)
        .raw_header(subject(letter.subject))
        .raw_header(header("X-Reportq-Delivery", letter.id))
        // No out-of-office reply comes back.
        .raw_header(header("Auto-Submitted", "auto-generated"));
    if let Some(url) = letter.unsubscribe_url {
        // Folded before its one long word, it would start with a space for some readers.
        let (name, link) = (HeaderName::new_from_ascii_str("List-Unsubscribe"), format!("<{url}>"));
        builder = builder
            .raw_header(HeaderValue::dangerous_new_pre_encoded(name, link.clone(), link))
            .raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click"));
    }
    let text = SinglePart::plain(letter.text);
    let Some((file, bytes)) = letter.attachment else { return builder.singlepart(text).map_err(malformed) };
    let content_type = ContentType::parse(&file.content_type).map_err(malformed)?;
    // Any other encoding lets a server change line ends.
    let body =
        Body::new_with_encoding(Vec::from(bytes), ContentTransferEncoding::Base64).map_err(|_| malformed("base64"))?;
    builder
        .multipart(MultiPart::mixed().singlepart(text).singlepart(Attachment::new(file.name).body(body, content_type)))
        .map_err(malformed)
}

/// A reader would decode what looks like an encoded word, and lettre leaves that as it is. So such a subject is encoded whole.
fn subject(text: String) -> HeaderValue {
    if !text.contains("=?") {
        return header("Subject", text);
    }
    let chars = Vec::from_iter(text.chars());
    let words =
        chars.chunks(CHARS_IN_A_WORD).map(|word| format!("=?utf-8?b?{}?=", STANDARD.encode(String::from_iter(word))));
    HeaderValue::dangerous_new_pre_encoded(
        HeaderName::new_from_ascii_str("Subject"),
        text,
        Vec::from_iter(words).join("\r\n "),
    )
}
