//! Where a database is and how to sign in, from a secret's URL or JSON and the keys beside it.
//!
//! No message quotes the secret, since any part of a malformed one may be the password.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use reportq_catalog::{
    access::Tenancy,
    table::{Connection, SignIn, SslMode},
};
use reportq_table::{Remedy, Result, Run, SourceError};
use serde::{Deserialize, de::IntoDeserializer};

use super::iam;

/// What differs between kinds of server.
pub struct Server {
    /// The first is the usual one.
    pub schemes: &'static [&'static str],
    pub port: u16,
}

#[derive(Clone, Default)]
pub struct Address {
    /// The secret's name, or else the host's, for messages.
    pub name: String,
    pub is_iam: bool,
    /// A name that starts with `/` is a Unix socket's.
    pub hosts: Vec<(String, u16)>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub database: Option<String>,
    pub sslmode: Option<SslMode>,
    pub sslrootcert: Option<String>,
    /// The URL's other options.
    pub options: Vec<(String, String)>,
}

/// RDS keeps only the first two for a secret that it manages.
#[derive(Deserialize)]
struct RdsSecret {
    username: Option<String>,
    password: String,
    host: Option<String>,
    port: Option<serde_json::Value>,
    #[serde(alias = "database")]
    dbname: Option<String>,
}

impl Address {
    pub async fn resolve(connection: &Connection, server: &Server, run: &Run) -> Result<Self> {
        let mut address = match &connection.sign_in {
            SignIn::Secret(name) => Self::from_secret(name, server, run)?,
            SignIn::Iam { .. } => {
                Self { name: connection.host.clone().unwrap_or_default(), is_iam: true, ..Self::default() }
            }
        };
        let tables = run.definition.tables.values().filter(|table| table.source.connection() == Some(connection));
        for tenancy in tables.filter_map(|table| table.tenancy.as_ref()) {
            address.check_is_the_tenants(connection, tenancy)?;
        }
        address.replace_parts(connection, server);
        if address.hosts.is_empty() {
            return Err(address.fault("names no host; write `host` beside `secret`"));
        }
        let Some(user) = &address.user else {
            return Err(address.fault("names no user; write `user` beside `secret`"));
        };
        if let SignIn::Iam { region } = &connection.sign_in {
            if !address.is_loopback() && matches!(address.sslmode, Some(SslMode::Disable | SslMode::Prefer)) {
                return Err(SourceError::refused("`iam = true` sends a token that needs TLS; leave `sslmode` out"));
            }
            let (host, port) = &address.hosts[0];
            address.password = Some(iam::token(host, *port, user, region.as_deref()).await?);
        }
        Ok(address)
    }

    fn from_secret(name: &str, server: &Server, run: &Run) -> Result<Self> {
        let mut address = Self { name: name.to_owned(), ..Self::default() };
        let secret = run.secrets.get(name).ok_or_else(|| address.fault("is not set"))?.trim();
        let read =
            if secret.starts_with('{') { address.read_json(secret, server) } else { address.read_url(secret, server) };
        read.map_err(|why| address.fault(&why))?;
        Ok(address)
    }

    fn read_json(&mut self, json: &str, server: &Server) -> Result<(), String> {
        let secret: RdsSecret = serde_json::from_str(json)
            .map_err(|_| "is not JSON as RDS keeps it, with `username` and `password` as strings")?;
        let port = secret.port.map_or(Ok(server.port), |port| port_of(port.to_string().trim_matches('"')))?;
        // An empty host holds the port for a `host` in the definition.
        self.hosts = vec![(secret.host.unwrap_or_default(), port)];
        (self.user, self.password, self.database) = (secret.username, Some(secret.password), secret.dbname);
        Ok(())
    }

    fn read_url(&mut self, url: &str, server: &Server) -> Result<(), String> {
        let example = format!("{}://user:password@host/database", server.schemes[0]);
        let (is_jdbc, url) = url.strip_prefix("jdbc:").map_or((false, url), |url| (true, url));
        // SQLAlchemy names its driver after a `+`.
        let is_ours = |scheme: &str| {
            server.schemes.iter().any(|ours| scheme.split('+').next().is_some_and(|own| own.eq_ignore_ascii_case(ours)))
        };
        let Some((_, rest)) = url.split_once("://").filter(|(scheme, _)| is_ours(scheme)) else {
            return Err(format!("is not a URL like {example}, nor the JSON that RDS keeps"));
        };
        let (login, rest) = rest.split_once('@').filter(|_| !is_jdbc).unwrap_or(("", rest));
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        if place.contains('@') {
            return Err(format!("has a second `@`; percent-encode symbols in the password, as in {example}"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        (self.user, self.password, self.database) = (decoded(user)?, decoded(password)?, decoded(database)?);
        self.hosts = hosts.split(',').map(|host| host_and_port(host, server)).collect::<Result<_, _>>()?;
        for option in options.split('&').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            self.read_option(key, decoded(value)?.unwrap_or_default())?;
        }
        Ok(())
    }

    fn read_option(&mut self, key: &str, value: String) -> Result<(), String> {
        match key.to_lowercase().replace(['-', '_'], "").as_str() {
            "user" => self.user = Some(value),
            "password" => self.password = Some(value),
            "dbname" => self.database = Some(value),
            "host" | "socket" | "unixsocket" => {
                self.hosts = value.split(',').map(|host| (host.to_owned(), self.hosts[0].1)).collect()
            }
            "port" => port_of(&value).map(|port| self.hosts.iter_mut().for_each(|host| host.1 = port))?,
            "sslmode" => self.sslmode = Some(ssl_mode(&value)?),
            "ssl" | "usessl" | "tls" if value == "true" => _ = self.sslmode.get_or_insert(SslMode::VerifyFull),
            "ssl" | "usessl" | "tls" if value == "false" => _ = self.sslmode.get_or_insert(SslMode::Disable),
            "sslrootcert" | "sslca" => self.sslrootcert = Some(value),
            _ => self.options.push((key.to_owned(), value)),
        }
        Ok(())
    }

    /// Refuses keys that, together with the secret, would lead a tenant to a database that may not be its own.
    fn check_is_the_tenants(&self, keys: &Connection, tenancy: &Tenancy) -> Result<()> {
        let is_shared_secret = matches!(&keys.sign_in, SignIn::Secret(name) if !name.contains(&tenancy.placeholder));
        let is_the_secrets =
            self.database.as_ref().zip(keys.database.as_ref()).is_some_and(|(own, key)| own.eq_ignore_ascii_case(key));
        if tenancy.is_in_database && is_shared_secret && is_the_secrets {
            return Err(self.fault(
                "is shared by all tenants and names this database. If the database belongs to this tenant, remove its \
                 name from the secret",
            ));
        }
        match self.replaced_part(keys).filter(|_| tenancy.schema.is_none() && !tenancy.is_in_database) {
            Some(key) => Err(self.fault(&format!("names the tenant's own database, so `{key}` cannot name another"))),
            None => Ok(()),
        }
    }

    /// The first key beside the secret that would change a part which the secret has.
    fn replaced_part(&self, keys: &Connection) -> Option<&'static str> {
        let differs = |own: &Option<String>, key: &Option<String>| own.is_some() && key.is_some() && own != key;
        let hosts = || self.hosts.iter().filter(|(host, _)| !host.is_empty());
        let parts = [
            ("host", hosts().any(|(own, _)| keys.host.as_ref().is_some_and(|host| host != own))),
            ("port", hosts().any(|(_, own)| keys.port.is_some_and(|port| port != *own))),
            ("user", differs(&self.user, &keys.user)),
            ("database", differs(&self.database, &keys.database)),
        ];
        parts.into_iter().find(|(_, is_replaced)| *is_replaced).map(|(key, _)| key)
    }

    fn replace_parts(&mut self, keys: &Connection, server: &Server) {
        if let Some(host) = &keys.host {
            self.hosts = vec![(host.clone(), self.hosts.first().map_or(server.port, |(_, port)| *port))];
        }
        self.hosts.retain(|(host, _)| !host.is_empty());
        self.hosts.iter_mut().for_each(|(_, port)| *port = keys.port.unwrap_or(*port));
        self.user = keys.user.clone().or(self.user.take());
        self.database = keys.database.clone().or(self.database.take());
        self.sslmode = keys.sslmode.or(self.sslmode);
        self.sslrootcert = keys.sslrootcert.clone().or(self.sslrootcert.take());
    }

    pub fn is_loopback(&self) -> bool {
        let is_here = |name: &str| {
            name == "localhost" || name.starts_with('/') || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        };
        let addresses = self.options.iter().filter(|(key, _)| key == "hostaddr").flat_map(|(_, list)| list.split(','));
        self.hosts.iter().map(|(host, _)| host.as_str()).chain(addresses).all(is_here)
    }

    pub fn fault(&self, why: &str) -> SourceError {
        SourceError::refused(format!("the secret `{}` {why}", self.name))
    }

    /// A key is named only if it looks like one.
    pub fn unknown_option(&self, key: &str) -> SourceError {
        let is_plain =
            key.len() <= 40 && key.chars().all(|symbol| symbol.is_ascii_alphabetic() || "_-".contains(symbol));
        self.fault(&if is_plain {
            self.hide(format!("has the option `{key}`, which is unknown or has a wrong value; take it out of the URL"))
        } else {
            "has an unknown option; percent-encode symbols in the password".into()
        })
    }

    pub fn password_refused(&self, servers_words: String) -> SourceError {
        if self.is_iam {
            let advice = "the user must be set up for IAM, and be among the stack's `DatabaseUsers`";
            return SourceError::refused(format!("{}; {advice}", self.hide(servers_words)));
        }
        SourceError::refused(self.hide(servers_words)).with_remedy(Remedy::FreshSecret(self.name.clone()))
    }

    pub fn lost(&self, cause: String) -> SourceError {
        SourceError::unavailable(format!(
            "the connection to the database of `{}` failed: {}",
            self.name,
            self.hide(cause)
        ))
    }

    pub fn silent(&self) -> SourceError {
        SourceError::unavailable(format!(
            "the database of `{}` did not answer in {:?}",
            self.name,
            super::CONNECT_WITHIN
        ))
    }

    pub fn untrusted(&self, cause: String) -> SourceError {
        let advice = "put its authority's bundle in the catalog, and name that in `sslrootcert`";
        SourceError::refused(format!(
            "the certificate of the database of `{}` is not trusted ({cause}); {advice}",
            self.name
        ))
    }

    pub fn offers_no_tls(&self) -> SourceError {
        SourceError::refused(format!(
            "the database of `{}` offers no TLS; set `sslmode=disable` to do without",
            self.name
        ))
    }

    pub fn hide(&self, text: String) -> String {
        match self.password.as_deref() {
            None | Some("") => text,
            Some(password) => text.replace(password, "***"),
        }
    }
}

/// `None` for an empty part.
fn decoded(part: &str) -> Result<Option<String>, String> {
    let text = percent_decode_str(part).decode_utf8().map_err(|_| "has a `%` that is not UTF-8; write it as `%25`")?;
    Ok((!text.is_empty()).then(|| text.into_owned()))
}

fn host_and_port(written: &str, server: &Server) -> Result<(String, u16), String> {
    let (host, port) = written.rsplit_once(':').filter(|_| !written.ends_with(']')).unwrap_or((written, ""));
    let port = if port.is_empty() { server.port } else { port_of(port)? };
    Ok((decoded(host.trim_matches(['[', ']']))?.unwrap_or_default(), port))
}

fn port_of(text: &str) -> Result<u16, String> {
    text.parse().map_err(|_| "has a port that is not a number from 0 to 65535".into())
}

/// MySQL writes `VERIFY_CA`.
fn ssl_mode(text: &str) -> Result<SslMode, String> {
    let name = text.to_lowercase().replace('_', "-");
    SslMode::deserialize(name.into_deserializer()).map_err(|_: serde::de::value::Error| {
        "has a wrong `sslmode`, which is one of disable, allow, prefer, require, verify-ca and verify-full".into()
    })
}
