use std::{
    collections::HashMap,
    error::Error,
    io,
    net::IpAddr,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor, transport::smtp};
use reportq_outbox::SendError;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(20);
const NOT_A_URL: &str = "must be a URL such as smtps://user:password@host, with the password percent-encoded";

/// By URL, since each loads the root certificates.
#[derive(Default)]
pub(crate) struct MailServers(Mutex<HashMap<String, MailServer>>);

#[derive(Clone)]
pub(crate) struct MailServer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    pub is_on_this_machine: bool,
}

impl MailServers {
    /// The error ends a sentence about the secret, and never quotes it.
    pub fn at(&self, url: &str) -> Result<MailServer, &'static str> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(url) {
            known.insert(url.to_owned(), MailServer::new(url)?);
        }
        Ok(known[url].clone())
    }
}

impl MailServer {
    fn new(written: &str) -> Result<Self, &'static str> {
        let (url, is_on_this_machine) = secured(written)?;
        let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(|_| NOT_A_URL)?;
        Ok(Self { transport: builder.timeout(Some(TIMEOUT)).build(), is_on_this_machine })
    }

    pub async fn send(&self, message: Message) -> Result<(), SendError> {
        self.transport.send(message).await.map(drop).map_err(|error| {
            let reason = format!("the mail server: {error}");
            // A client error is a server that lacks what is needed, such as STARTTLS.
            if error.is_permanent() || error.is_client() || has_a_bad_certificate(&error) {
                SendError::Final(reason)
            } else {
                SendError::transient(reason)
            }
        })
    }
}

/// The URL with STARTTLS demanded unless its host is this machine, and whether it is.
fn secured(written: &str) -> Result<(Url, bool), &'static str> {
    let mut url = Url::parse(written.trim()).map_err(|_| NOT_A_URL)?;
    let host = url.host_str().ok_or(NOT_A_URL)?;
    let is_on_this_machine = host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if url.query().is_some_and(|query| query != "tls=required") {
        return Err("may end in ?tls=required, and takes no other option");
    }
    if url.scheme() == "smtp" && !is_on_this_machine {
        url.set_query(Some("tls=required"));
    }
    Ok((url, is_on_this_machine))
}

fn has_a_bad_certificate(error: &smtp::Error) -> bool {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let mut from_tls = causes.filter_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref());
    from_tls.any(|cause| matches!(cause, rustls::Error::InvalidCertificate(_)))
}

#[cfg(test)]
mod tests {
    use super::secured;

    #[test]
    fn only_this_machine_is_reached_without_tls() {
        for (written, expected) in [
            ("smtp://jo:pw@mail.example.com", "smtp://jo:pw@mail.example.com?tls=required"),
            ("smtp://localhost.example.com:25", "smtp://localhost.example.com:25?tls=required"),
            (" smtp://127.0.0.1:1025\n", "smtp://127.0.0.1:1025"),
            ("smtps://mail.example.com", "smtps://mail.example.com"),
        ] {
            assert_eq!(secured(written).unwrap().0.as_str(), expected);
        }
        assert!(secured("smtp://mail.example.com?tls=opportunistic").is_err());
    }
}
