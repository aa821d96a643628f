//! `--callers FILE`: who may call, by bearer token.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};
use axum::extract::{Request, State};
use http::header::AUTHORIZATION;
use reportq_catalog::fields;
use reportq_reports::{Author, Caller, Directory};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const MIN_EXPOSED_TOKEN: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    callers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    token: String,
    #[serde(default)]
    claims: BTreeMap<String, toml::Value>,
    #[serde(default)]
    operator: bool,
    #[serde(default)]
    trusted: bool,
}

/// Tokens are kept as hashes, so that a comparison takes the same time whatever their lengths.
pub struct Callers(Vec<([u8; 32], Caller)>);

impl Callers {
    /// A server that other machines can reach takes no token that could be guessed.
    pub fn read(path: &Path, is_exposed: bool) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = fields::with_claims_as_written(&encoding_rs::UTF_8.decode(&bytes).0);
        // The parser's own message would quote the line or the value, which may be a token.
        let file: File = toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            let expected = error.message().split_once(", expected").filter(|_| error.message().starts_with("invalid"));
            let why = expected.map_or(error.message().to_owned(), |(_, expected)| format!("expected{expected}"));
            anyhow!("{}:{line}: {why}", path.display())
        })?;
        let mut callers = Self(Vec::new());
        for (name, Entry { token, claims, operator, trusted }) in file.callers {
            let token = token.trim();
            ensure!(!token.is_empty(), "{}: the token of `{name}` is empty", path.display());
            ensure!(
                !is_exposed || token.len() >= MIN_EXPOSED_TOKEN,
                "{}: off loopback, the token of `{name}` needs {MIN_EXPOSED_TOKEN} characters or more; `openssl rand -hex 32` makes one",
                path.display()
            );
            ensure!(
                callers.with_token(token).is_none(),
                "{}: `{name}` has the token of another caller",
                path.display()
            );
            let claims = claims.into_iter().map(|(claim, value)| (claim, values(value))).collect();
            callers.0.push((
                Sha256::digest(token).into(),
                Caller { id: format!("token:{name}"), claims, operator, trusted },
            ));
        }
        Ok(callers)
    }

    fn with_token(&self, token: &str) -> Option<&Caller> {
        let offered = Sha256::digest(token);
        self.0
            .iter()
            .fold(None, |found, (known, caller)| if known.ct_eq(&offered).into() { Some(caller) } else { found })
    }
}

impl Directory for Callers {
    fn find(&self, author: &Author) -> Option<Caller> {
        self.0.iter().map(|(_, caller)| caller).find(|caller| caller.id == author.id).cloned()
    }
}

fn values(claim: toml::Value) -> Vec<String> {
    match claim {
        toml::Value::String(text) => vec![text],
        toml::Value::Array(items) => items.into_iter().flat_map(values).collect(),
        other => vec![other.to_string()],
    }
}

/// A request with no valid token goes on with no caller, and every API route answers it with a 401.
pub async fn identify(State(callers): State<Arc<Callers>>, mut request: Request) -> Request {
    let credentials = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    if let Some(caller) = token.and_then(|token| callers.with_token(token)).cloned() {
        request.extensions_mut().insert(caller);
    }
    request
}
