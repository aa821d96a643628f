//! `sslmode` as libpq reads it, except that a server elsewhere is verified unless it says otherwise.

use reportq_catalog::table::SslMode;
use reportq_table::{Result, SourceError};
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::address::Address;
use crate::files;

/// Where some of Lambda's runtimes keep Amazon's authorities, those of RDS among them.
const LAMBDA_BUNDLE: &str = "/var/runtime/ca-cert.pem";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encryption {
    Never,
    IfOffered,
    Always,
}

pub struct Trust {
    pub encryption: Encryption,
    /// `None` encrypts without asking who answers.
    pub authorities: Option<Vec<CertificateDer<'static>>>,
    pub checks_name: bool,
}

impl Trust {
    pub async fn of(address: &Address, root: &str) -> Result<Self> {
        let has_roots = address.sslrootcert.is_some();
        let (encryption, checks_chain, checks_name) = match address.sslmode {
            None if address.is_loopback() && !has_roots => (Encryption::IfOffered, false, false),
            None | Some(SslMode::VerifyFull) => (Encryption::Always, true, true),
            Some(SslMode::VerifyCa) => (Encryption::Always, true, false),
            Some(SslMode::Require) => (Encryption::Always, has_roots, false),
            Some(SslMode::Prefer) => (Encryption::IfOffered, has_roots, false),
            Some(SslMode::Disable) => (Encryption::Never, false, false),
        };
        let authorities =
            if checks_chain { Some(authorities(address.sslrootcert.as_deref(), root).await?) } else { None };
        Ok(Self { encryption, authorities, checks_name })
    }
}

async fn authorities(file: Option<&str>, root: &str) -> Result<Vec<CertificateDer<'static>>> {
    let (mut certificates, bundle) = match file.filter(|file| *file != "system") {
        // An absolute path is on the worker itself, as in a Lambda layer.
        Some(file) => {
            let read = files::read_whole(if file.starts_with('/') { "/" } else { root }, file).await;
            (Vec::new(), read.map_err(|error| error.within("`sslrootcert`"))?)
        }
        None => (
            tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await?.certs,
            tokio::fs::read(LAMBDA_BUNDLE).await.unwrap_or_default().into(),
        ),
    };
    certificates.extend(CertificateDer::pem_slice_iter(&bundle).flatten());
    certificates.retain(|certificate| RootCertStore::empty().add(certificate.clone()).is_ok());
    if certificates.is_empty() {
        return Err(SourceError::refused(
            "no certificate authority was found; `sslrootcert` should name a PEM file in the catalog",
        ));
    }
    Ok(certificates)
}
