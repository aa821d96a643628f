//! The keys of a `postgres`, `mysql` or `athena` table.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{Param, did_you_mean, name::is_in_parameter_name, parameters_in, secret};

/// What reportq sets itself, or relies on.
const RESERVED_SETTINGS: [&str; 10] = [
    "client_encoding",
    "role",
    "row_security",
    "session_authorization",
    "standard_conforming_strings",
    "statement_timeout",
    "timezone",
    "transaction_deferrable",
    "transaction_isolation",
    "transaction_read_only",
];

#[derive(Clone, Debug)]
pub struct PostgresSource {
    pub connection: Connection,
    pub role: Option<String>,
    pub schema: Option<String>,
    pub settings: IndexMap<String, Setting>,
    pub query: String,
}

#[derive(Clone, Debug)]
pub struct MySqlSource {
    pub connection: Connection,
    pub query: String,
}

#[derive(Clone, Debug)]
pub struct AthenaSource {
    pub place: AthenaPlace,
    pub query: String,
}

/// Tables with equal connections are read as of one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    pub sign_in: SignIn,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub database: Option<String>,
    pub user: Option<String>,
    pub sslmode: Option<SslMode>,
    pub sslrootcert: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignIn {
    Secret(String),
    Iam { region: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SslMode {
    #[serde(alias = "disabled")]
    Disable,
    #[serde(alias = "allow", alias = "preferred")]
    Prefer,
    #[serde(alias = "required")]
    Require,
    VerifyCa,
    #[serde(alias = "verify-identity")]
    VerifyFull,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Fixed(String),
    /// The value of the parameter with this name.
    Parameter(String),
}

/// Where Athena runs a query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Athena")]
pub struct AthenaPlace {
    /// The database of the tables that the query names without one.
    pub database: String,
    /// The default is "primary".
    #[serde(default = "primary")]
    pub workgroup: String,
    /// The data catalog, where it is not Glue's.
    pub catalog: Option<String>,
    /// Where Athena writes the result, as s3://bucket/prefix/, for a workgroup that does not say.
    pub output: Option<String>,
    /// The table's `region`.
    #[schemars(skip)]
    pub region: Option<String>,
}

fn primary() -> String {
    "primary".into()
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Database")]
pub(super) struct DatabaseKeys {
    /// The name of the secret that holds the connection URL, or the JSON that RDS keeps.
    secret: Option<String>,
    /// Signs in with the worker's IAM role, in place of a secret.
    #[serde(default)]
    iam: bool,
    /// This and the next five fill in or replace the parts of the secret.
    host: Option<String>,
    port: Option<u16>,
    database: Option<String>,
    user: Option<String>,
    sslmode: Option<SslMode>,
    /// A PEM file in the catalog, with the authorities to trust.
    sslrootcert: Option<String>,
    /// PostgreSQL only: the role that runs the query.
    role: Option<String>,
    /// PostgreSQL only: the schema of the tables that the query names without one, such as "t_{tenant_id}".
    schema: Option<String>,
    /// PostgreSQL only: settings for the query's transaction, such as { "app.tenant_id" = "$tenant" }.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    settings: toml::Table,
}

impl DatabaseKeys {
    /// Text in place of the table is most likely a connection string, so the message quotes none of it.
    pub fn from_toml<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Table(keys) if keys.contains_key("password") => Err(D::Error::custom(secret::USE_A_SECRET)),
            toml::Value::Table(keys) => keys.try_into().map(Some).map_err(|error| D::Error::custom(error.message())),
            _ => Err(D::Error::custom(
                "this key does not take the URL itself. Put it in a secret, and write `{ secret = \"shop-db\" }`",
            )),
        }
    }

    pub fn postgres(&self, query: String, region: Option<String>) -> Result<PostgresSource, String> {
        if self.role.as_ref().is_some_and(|role| role.starts_with('$') || ["", "none"].contains(&role.as_str())) {
            return Err("`role` is the name of one role; pass a parameter through `settings`".into());
        }
        let mut settings = IndexMap::new();
        add_settings("", &self.settings, &mut settings)?;
        if self.schema.is_some() && settings.contains_key("search_path") {
            return Err("`schema` sets the search path, so leave `search_path` out of `settings`".into());
        }
        let connection = self.connection(region)?;
        Ok(PostgresSource { connection, role: self.role.clone(), schema: self.schema.clone(), settings, query })
    }

    pub fn mysql(&self, query: String, region: Option<String>) -> Result<MySqlSource, String> {
        if self.role.is_some() || !self.settings.is_empty() {
            return Err("`role` and `settings` apply only to `postgres`".into());
        }
        if self.schema.is_some() {
            return Err("MySQL calls a schema a database, so write `database` in place of `schema`".into());
        }
        Ok(MySqlSource { connection: self.connection(region)?, query })
    }

    fn connection(&self, region: Option<String>) -> Result<Connection, String> {
        let Self { host, port, database, user, sslmode, sslrootcert, .. } = self.clone();
        if host.as_ref().is_some_and(|host| host.contains("://") || host.contains('@')) {
            return Err("`host` is a host's name alone; a URL belongs in the secret".into());
        }
        let sign_in = match (&self.secret, self.iam) {
            (Some(_), false) if region.is_some() => {
                return Err("a database's `region` applies only with `iam = true`".into());
            }
            (Some(name), false) => secret::check_name(name).map(|()| SignIn::Secret(name.clone()))?,
            (None, true) if host.is_some() && user.is_some() => SignIn::Iam { region },
            (None, true) => return Err("`iam = true` needs `host` and `user`".into()),
            _ => return Err("a database needs either `secret` or `iam = true`".into()),
        };
        Ok(Connection { sign_in, host, port, database, user, sslmode, sslrootcert })
    }
}

/// Without quotes, TOML reads `app.tenant_id` as a table `app`.
fn add_settings(prefix: &str, keys: &toml::Table, settings: &mut IndexMap<String, Setting>) -> Result<(), String> {
    for (key, value) in keys {
        let name = format!("{prefix}{key}").to_lowercase();
        let setting = match value {
            toml::Value::Table(inner) => {
                add_settings(&format!("{name}."), inner, settings)?;
                continue;
            }
            toml::Value::Array(_) => return Err(format!("the setting `{name}` takes one value, and not a list")),
            toml::Value::String(text) => {
                match text.strip_prefix('$').filter(|rest| rest.chars().all(is_in_parameter_name)) {
                    Some(parameter) => Setting::Parameter(parameter.to_owned()),
                    None => Setting::Fixed(text.clone()),
                }
            }
            other => Setting::Fixed(other.to_string()),
        };
        if RESERVED_SETTINGS.contains(&name.as_str()) {
            return Err(format!("`{name}` cannot be among the `settings`, since reportq sets it or relies on it"));
        }
        if matches!(setting, Setting::Parameter(_)) && !name.contains('.') {
            return Err(format!("a parameter can set only a setting of your own, with a dot, such as \"app.{name}\""));
        }
        if settings.insert(name.clone(), setting).is_some() {
            return Err(format!("the setting `{name}` is given twice"));
        }
    }
    Ok(())
}

impl PostgresSource {
    /// Each setting that takes a parameter, with that parameter's name.
    pub fn bound_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        self.settings.iter().filter_map(|(name, setting)| match setting {
            Setting::Parameter(parameter) => Some((name, parameter)),
            Setting::Fixed(_) => None,
        })
    }

    /// `claims` has the names under `[claims]` in `access.toml`.
    pub(crate) fn check_settings(&self, params: &IndexMap<String, Param>, claims: &[&String]) -> Result<(), String> {
        for (name, setting) in &self.settings {
            match setting {
                Setting::Parameter(parameter) if !params.contains_key(parameter) => {
                    let hint = did_you_mean(parameter, params.keys());
                    return Err(format!("`${parameter}` is not declared; add a [params.{parameter}] section{hint}"));
                }
                Setting::Parameter(parameter) if params[parameter].claim.is_none() && claims.contains(&parameter) => {
                    return Err(format!(
                        "`${parameter}` is a claim in access.toml, but here a parameter that callers set; rename \
                         the parameter"
                    ));
                }
                Setting::Parameter(_) => {}
                Setting::Fixed(text) => {
                    if let Some(parameter) = parameters_in(text).find(|word| params.contains_key(*word)) {
                        return Err(format!(
                            "in the setting `{name}`, `${parameter}` would be plain text; a parameter must be the whole value"
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

impl AthenaPlace {
    pub(super) fn source(&self, query: String, region: Option<String>) -> Result<AthenaSource, String> {
        if self.output.as_ref().is_some_and(|output| !output.starts_with("s3://")) {
            return Err("`output` is a folder on S3, such as s3://bucket/athena/".into());
        }
        Ok(AthenaSource { place: Self { region: region.or_else(|| self.region.clone()), ..self.clone() }, query })
    }
}
