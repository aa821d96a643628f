//! `sslmode` as libpq reads it, except that a server elsewhere is verified unless the URL says otherwise.

use std::{net::IpAddr, sync::Arc};

use reportq_table::{Result, SourceError};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::files;

/// Where some of Lambda's runtimes keep Amazon's authorities, those of RDS among them.
const LAMBDA_BUNDLE: &str = "/var/runtime/ca-cert.pem";

/// The URL's options that `tokio-postgres` does not know in full.
#[derive(Default)]
pub(super) struct TlsOptions {
    mode: Option<String>,
    roots: Option<String>,
}

impl TlsOptions {
    /// False if `option` is some other one.
    pub fn take(&mut self, option: &str) -> bool {
        match url::form_urlencoded::parse(option.as_bytes()).next() {
            Some((key, value)) if key == "sslmode" => self.mode = Some(value.into_owned()),
            Some((key, value)) if key == "sslrootcert" => self.roots = Some(value.into_owned()),
            _ => return false,
        }
        true
    }
}

pub(super) async fn connector(config: &mut Config, tls_options: &TlsOptions, root: &str) -> Result<MakeRustlsConnect> {
    let has_roots = tls_options.roots.is_some();
    let (mode, checks_chain, checks_name) = match tls_options.mode.as_deref() {
        None if is_loopback(config) && !has_roots => (SslMode::Prefer, false, false),
        None | Some("verify-full") => (SslMode::Require, true, true),
        Some("verify-ca") => (SslMode::Require, true, false),
        Some("require") => (SslMode::Require, has_roots, false),
        Some("prefer" | "allow") => (SslMode::Prefer, has_roots, false),
        Some("disable") => (SslMode::Disable, false, false),
        Some(_) => {
            return Err(SourceError::refused(
                "`sslmode` is one of disable, allow, prefer, require, verify-ca and verify-full",
            ));
        }
    };
    config.ssl_mode(mode);
    let provider = Arc::new(aws_lc_rs::default_provider());
    let roots = if checks_chain { Some(authorities(tls_options.roots.as_deref(), root).await?) } else { None };
    let verifier = Verifier { roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| SourceError::refused(error.to_string()))?;
    Ok(MakeRustlsConnect::new(
        builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth(),
    ))
}

fn is_loopback(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

async fn authorities(file: Option<&str>, root: &str) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    let bundle = match file.filter(|file| *file != "system") {
        // An absolute path is on the worker itself, as in a Lambda layer.
        Some(file) => files::read_whole(if file.starts_with('/') { "/" } else { root }, file)
            .await
            .map_err(|error| error.within("`sslrootcert`"))?,
        None => {
            roots.add_parsable_certificates(
                tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await?.certs,
            );
            tokio::fs::read(LAMBDA_BUNDLE).await.unwrap_or_default().into()
        }
    };
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&bundle).flatten());
    if roots.is_empty() {
        return Err(SourceError::refused(
            "no certificate authority was found; `sslrootcert` should name a PEM file in the catalog",
        ));
    }
    Ok(roots)
}

#[derive(Debug)]
struct Verifier {
    /// `None` encrypts without asking who answers.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate).map_err(|_| CertificateError::BadEncoding)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
