use hmac::{Hmac, KeyInit, Mac};
use reportq_reports::Download;
use reportq_world::{RealWorld, World};
use serde::Deserialize;
use sha2::Sha256;

/// How a file's link is written.
#[derive(Clone)]
pub enum Links {
    /// A `file:` URL, for a command that has the state folder open.
    Paths,
    /// A path under `/files/`, for a server.
    Signed(Signer),
}

/// Signs download links, which expire as S3's do.
#[derive(Clone)]
pub struct Signer(pub Vec<u8>);

/// The query of a signed link.
#[derive(Clone, Debug, Deserialize)]
pub struct SignedLink {
    pub name: String,
    #[serde(rename = "type")]
    pub content_type: String,
    expires: i64,
    signature: String,
}

impl Signer {
    pub(crate) fn link(&self, download: &Download) -> String {
        let expires = (RealWorld.now() + download.valid_for).timestamp_millis();
        let signature = self.mac(&download.key, &download.name, &download.content_type, expires).finalize();
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("name", &download.name)
            .append_pair("type", &download.content_type)
            .append_pair("expires", &expires.to_string())
            .append_pair("signature", &hex::encode(signature.into_bytes()))
            .finish();
        format!("/files/{}?{query}", download.key)
    }

    pub fn allows(&self, key: &str, link: &SignedLink) -> bool {
        let mac = self.mac(key, &link.name, &link.content_type, link.expires);
        let is_ours = hex::decode(&link.signature).is_ok_and(|signature| mac.verify_slice(&signature).is_ok());
        is_ours && RealWorld.now().timestamp_millis() < link.expires
    }

    fn mac(&self, key: &str, name: &str, content_type: &str, expires: i64) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        [key, name, content_type, &expires.to_string()]
            .iter()
            .fold(mac, |mac, part| mac.chain_update((part.len() as u64).to_be_bytes()).chain_update(part))
    }
}
