//! The options of a URL, as libpq and the usual frameworks write them.

use std::time::Duration;

use reportq_table::Result;
use tokio_postgres::{
    Client, Config, Connection, Error, Socket,
    config::{SslMode, TargetSessionAttrs},
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::database::{
    address::{Address, Server},
    trust::Encryption,
};

pub(super) const SERVER: Server = Server { schemes: &["postgres", "postgresql", "postgis"], port: 5432 };

/// These tune another program's pool or driver.
const NOT_FOR_US: [&str; 8] = [
    "client_encoding",
    "connection_limit",
    "gssencmode",
    "pgbouncer",
    "pool",
    "pool_timeout",
    "prepareThreshold",
    "statement_cache_size",
];

type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;

pub(super) struct Target {
    config: Config,
    /// `prefer-standby` takes a primary too.
    takes_any_at_last: bool,
    pub search_path: Option<String>,
}

impl Target {
    pub fn new(address: &Address, encryption: Encryption) -> Result<Self> {
        let (mut settings, mut search_path, mut takes_any_at_last) = (String::new(), None, false);
        for (key, value) in address.options.iter().filter(|(key, _)| !NOT_FOR_US.contains(&key.as_str())) {
            let value = match (key.as_str(), value.as_str()) {
                // Prisma names one schema, as it is spelt. JDBC's is a search path.
                ("schema", name) => {
                    search_path = Some(format!("\"{}\"", name.replace('"', "\"\"")));
                    continue;
                }
                ("currentSchema" | "search_path", path) => {
                    search_path = Some(path.to_owned());
                    continue;
                }
                ("target_session_attrs", "primary") => "read-write",
                ("target_session_attrs", "standby" | "prefer-standby") => {
                    takes_any_at_last = value == "prefer-standby";
                    "read-only"
                }
                (_, value) => value,
            };
            let setting = format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
            setting.parse::<Config>().map_err(|_| address.unknown_option(key))?;
            settings += &setting;
        }
        let mut config: Config = settings.parse().map_err(|_| address.fault("has options that do not go together"))?;
        address.hosts.iter().for_each(|(host, port)| _ = config.host(host).port(*port));
        address.user.iter().for_each(|user| _ = config.user(user));
        address.password.iter().for_each(|password| _ = config.password(password));
        address.database.iter().for_each(|database| _ = config.dbname(database));
        if config.get_application_name().is_none() {
            config.application_name("reportq");
        }
        config
            .keepalives_idle(Duration::from_secs(30))
            .keepalives_interval(Duration::from_secs(10))
            .keepalives_retries(3);
        config.ssl_mode(match encryption {
            Encryption::Never => SslMode::Disable,
            Encryption::IfOffered => SslMode::Prefer,
            Encryption::Always => SslMode::Require,
        });
        Ok(Self { config, takes_any_at_last, search_path })
    }

    pub async fn connect(&self, tls: &MakeRustlsConnect) -> Result<(Client, Connection<Socket, Stream>), Error> {
        match self.config.connect(tls.clone()).await {
            Err(_) if self.takes_any_at_last => {
                self.config.clone().target_session_attrs(TargetSessionAttrs::Any).connect(tls.clone()).await
            }
            outcome => outcome,
        }
    }
}
