use std::{fmt, str::FromStr};

use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest, Sha256};

/// Where reports keep their files, each under its hashcode.
pub const FILES_PREFIX: &str = "reports/";

/// The hash of a `Spec`. Equal requests have equal fingerprints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    pub fn of(canonical: &[u8]) -> Self {
        let digest = Sha256::digest(canonical);
        Self(u128::from_be_bytes(std::array::from_fn(|index| digest[index])))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Names one run of a request, as 56 hex digits.
///
/// The fingerprint and the generation are the row's key, so racing requests collide on one conditional write.
/// A generation comes round again once its row is removed; the random run id does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr)]
pub struct Hashcode {
    pub(crate) fingerprint: Fingerprint,
    pub(crate) generation: u32,
    pub(crate) run: u64,
}

impl fmt::Display for Hashcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:08x}{}", self.run, self.generation, self.fingerprint)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a hashcode is 56 lower-case hex digits")]
pub struct NotAHashcode;

impl FromStr for Hashcode {
    type Err = NotAHashcode;

    fn from_str(text: &str) -> Result<Self, NotAHashcode> {
        if text.len() != 56 || !text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            return Err(NotAHashcode);
        }
        let part = |digits: &str| u128::from_str_radix(digits, 16).map_err(|_| NotAHashcode);
        Ok(Self {
            run: part(&text[..16])? as u64,
            generation: part(&text[16..24])? as u32,
            fingerprint: Fingerprint(part(&text[24..])?),
        })
    }
}

impl Hashcode {
    /// Holds the report's file, its large inputs, and whatever a killed attempt left.
    pub fn folder(&self) -> String {
        format!("{FILES_PREFIX}{self}/")
    }
}
