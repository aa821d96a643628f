//! Reaches the server, with as much TLS as `sslmode` asks for.

use std::time::Duration;

use mysql_async::{Conn, DriverError, Error, Opts, OptsBuilder, SslOpts};
use reportq_table::Result;
use tokio::time::timeout;

use super::failure::failure;
use crate::database::{
    CONNECT_WITHIN,
    address::{Address, Server},
    trust::{Encryption, Trust},
};

pub(super) const SERVER: Server = Server { schemes: &["mysql", "mysql2", "mariadb"], port: 3306 };

/// The most that a server can send at once.
const MAX_PACKET_BYTES: usize = 1 << 30;
/// These tune another program's pool or driver, or set what the session sets anyway.
const NOT_FOR_US: [&str; 14] = [
    "allowPublicKeyRetrieval",
    "characterEncoding",
    "charset",
    "connect_timeout",
    "connection_limit",
    "encoding",
    "loc",
    "parseTime",
    "pool",
    "pool_timeout",
    "reconnect",
    "serverTimezone",
    "serverVersion",
    "useUnicode",
];

pub(super) async fn connect(address: &Address, root: &str) -> Result<Conn> {
    let trust = Trust::of(address, root).await?;
    let (plain, encryption) = (options(address)?, trust.encryption);
    let connecting = async {
        if encryption == Encryption::Never {
            return Conn::new(plain).await;
        }
        match Conn::new(OptsBuilder::from_opts(plain.clone()).ssl_opts(tls(trust))).await {
            Err(Error::Driver(DriverError::NoClientSslFlagFromServer)) if encryption == Encryption::IfOffered => {
                Conn::new(plain).await
            }
            outcome => outcome,
        }
    };
    timeout(CONNECT_WITHIN, connecting).await.map_err(|_| address.silent())?.map_err(|error| failure(address, &error))
}

/// With no handler for `load data local`, a server cannot ask for our files.
fn options(address: &Address) -> Result<Opts> {
    if let Some((key, _)) = address.options.iter().find(|(key, _)| !NOT_FOR_US.contains(&key.as_str())) {
        return Err(address.unknown_option(key));
    }
    let [(host, port)] = &address.hosts[..] else {
        return Err(address.fault("names several hosts, and MySQL takes one"));
    };
    let place = match host.starts_with('/') {
        true => OptsBuilder::default().socket(Some(host)),
        false => OptsBuilder::default().ip_or_hostname(host).tcp_port(*port),
    };
    let login = place.user(address.user.as_ref()).pass(address.password.as_ref()).db_name(address.database.as_ref());
    Ok(login
        .enable_cleartext_plugin(address.is_iam)
        .prefer_socket(false)
        .max_allowed_packet(Some(MAX_PACKET_BYTES))
        .tcp_keepalive(Some(Duration::from_secs(30)))
        .connect_attribute("program_name", "reportq")
        .into())
}

fn tls(trust: Trust) -> SslOpts {
    let Some(authorities) = trust.authorities else { return SslOpts::default().with_danger_accept_invalid_certs(true) };
    // The driver excuses a wrong name only if the error's text has this word, and rustls's text has only the name itself.
    let name = (!trust.checks_name).then_some("NotValidForName");
    SslOpts::default()
        .with_danger_tls_hostname_override(name)
        .with_disable_built_in_roots(true)
        .with_root_certs(authorities.iter().map(|certificate| certificate.to_vec().into()).collect())
        .with_danger_skip_domain_validation(!trust.checks_name)
}
