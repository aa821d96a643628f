//! A connection that never leaves its query running on the server.

use std::time::Duration;

use reportq_table::{Located, Result, Run, SourceError, causes, in_full};
use tokio::{sync::oneshot, time::timeout};
use tokio_postgres::{
    Client, Config, Error, Statement,
    error::{ErrorPosition, SqlState},
};

use super::{bind::Bound, cancel, tls};

const CONNECT_WITHIN: Duration = Duration::from_secs(15);

pub(super) struct Session {
    pub client: Client,
    /// Dropped unsent, it has the query cancelled.
    finished: oneshot::Sender<()>,
    secret: Secret,
}

struct Secret {
    name: String,
    password: Option<String>,
}

impl Session {
    pub async fn open(secret: &str, run: &Run) -> Result<Self> {
        let url =
            run.secrets.get(secret).ok_or_else(|| SourceError::refused(format!("the secret `{secret}` is not set")))?;
        let (mut config, tls_options) =
            parse(url.trim()).map_err(|why| SourceError::refused(format!("the secret `{secret}` {why}")))?;
        let tls = tls::connector(&mut config, &tls_options, &run.root).await?;
        let secret = Secret {
            name: secret.to_owned(),
            password: config.get_password().map(|bytes| String::from_utf8_lossy(bytes).into_owned()),
        };
        let silence = |_| {
            SourceError::unavailable(format!("the database of `{}` did not answer in {CONNECT_WITHIN:?}", secret.name))
        };
        let (client, connection) = timeout(CONNECT_WITHIN, config.connect(tls.clone()))
            .await
            .map_err(silence)?
            .map_err(|error| secret.failure(&error))?;
        let (finished, outcome) = oneshot::channel();
        cancel::supervise(connection, outcome, client.cancel_token(), tls);
        Ok(Self { client, finished, secret })
    }

    /// A subquery that selects a column which its table lacks would let every row through the filter around it.
    pub async fn refuse_outer_columns(&self, query: &str) -> Result<()> {
        for probe in reportq_syntax::column_probes(query) {
            // Any other error is either the query's own too, or comes of the probe's being out of its context.
            if let Err(error) = self.client.prepare(&probe).await
                && error.code() == Some(&SqlState::UNDEFINED_COLUMN)
            {
                return Err(SourceError::sql(format!(
                    "in `{probe:.200}`, the column is not that table's own, so the subquery would match every row"
                )));
            }
        }
        Ok(())
    }

    /// Begins the transaction, and has the server plan the query.
    pub async fn prepare(&self, bound: &mut Bound, run: &Run) -> Result<Statement, Located> {
        let (limit, zone) = (run.time_limit.as_millis().clamp(1, i32::MAX as u128), run.timezone.name());
        // Once a snapshot is taken, the transaction cannot be made writable again.
        let begin =
            format!("begin read only; set local statement_timeout = {limit}; set local time zone '{zone}'; select 1");
        loop {
            self.client.batch_execute(&begin).await.map_err(|error| self.failure(&error))?;
            let types: Vec<_> = bound.values.iter().map(|value| value.kind.clone()).collect();
            let error = match self.client.prepare_typed(&bound.text, &types).await {
                Ok(statement) if statement.columns().is_empty() => {
                    return Err(SourceError::sql("`query` must be a query that returns rows").into());
                }
                Ok(statement) => {
                    let Some(line) = bound.misplaced_list(statement.params()) else { return Ok(statement) };
                    let error = SourceError::sql("a list stands where one value belongs; write `column = any($list)`");
                    return Err(Located { error, line: Some(line) });
                }
                Err(error) => error,
            };
            let position = match error.as_db_error().and_then(|error| error.position()) {
                Some(ErrorPosition::Original(at)) => Some(at.saturating_sub(1) as usize),
                _ => None,
            };
            let untyped = [SqlState::INDETERMINATE_DATATYPE, SqlState::AMBIGUOUS_FUNCTION, SqlState::DATATYPE_MISMATCH];
            let complaint = error.as_db_error().filter(|error| untyped.contains(error.code()));
            if !complaint.is_some_and(|complaint| bound.settle_type(complaint.message(), position)) {
                return Err(Located { error: self.failure(&error), line: position.map(|at| bound.line_at(at)) });
            }
            self.client.batch_execute("rollback").await.map_err(|error| self.failure(&error))?;
        }
    }

    pub async fn finish(self) -> Result<()> {
        self.client.batch_execute("rollback").await.map_err(|error| self.failure(&error))?;
        self.finished.send(()).ok();
        Ok(())
    }

    pub fn failure(&self, error: &Error) -> SourceError {
        self.secret.failure(error)
    }
}

/// The reasons quote nothing of the URL, since any part of a malformed one may be the password.
fn parse(url: &str) -> Result<(Config, tls::TlsOptions), &'static str> {
    const MALFORMED: &str = "is not a URL like postgres://user:password@host/database?sslmode=verify-full, or has an unknown option; percent-encode symbols in the password";
    let after_user = url.find('@').map_or(0, |at| at + 1);
    let (address, options) =
        url[after_user..].find('?').map_or((url, ""), |at| (&url[..after_user + at], &url[after_user + at + 1..]));
    if !(address.starts_with("postgres://") || address.starts_with("postgresql://"))
        || address[after_user..].contains('@')
    {
        return Err(MALFORMED);
    }
    let mut tls_options = tls::TlsOptions::default();
    let others: Vec<_> = options.split('&').filter(|option| !option.is_empty() && !tls_options.take(option)).collect();
    let mut config: Config = format!("{address}?{}", others.join("&")).parse().map_err(|_| MALFORMED)?;
    if config.get_application_name().is_none() {
        config.application_name("reportq");
    }
    config.keepalives_idle(Duration::from_secs(30)).keepalives_interval(Duration::from_secs(10)).keepalives_retries(3);
    Ok((config, tls_options))
}

impl Secret {
    fn failure(&self, error: &Error) -> SourceError {
        let name = &self.name;
        if let Some(error) = error.as_db_error() {
            let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
            let detail = format!("PostgreSQL says: {}{hint}", error.message());
            let code = error.code().code();
            return match (&code[..2], code) {
                ("08" | "40" | "53" | "57" | "58", _) | (_, "55P03") if code != "08P01" => {
                    SourceError::unavailable(detail)
                }
                ("28" | "3D", _) | (_, "42501") => SourceError::refused(self.hide(detail)),
                _ => SourceError::sql(detail),
            };
        }
        let cause = self.hide(in_full(error));
        if causes(error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))) {
            let advice = "put its authority's bundle in the catalog, and add `sslrootcert=PATH` to the URL";
            SourceError::refused(format!(
                "the certificate of the database of `{name}` is not trusted ({cause}); {advice}"
            ))
        } else if cause.contains("does not support TLS") {
            SourceError::refused(format!(
                "the database of `{name}` offers no TLS; add `sslmode=disable` to the URL to do without"
            ))
        } else if cause.starts_with("invalid configuration") || cause.starts_with("authentication error") {
            SourceError::refused(format!("cannot log in to the database of `{name}`: {cause}"))
        } else {
            SourceError::unavailable(format!("the connection to the database of `{name}` failed: {cause}"))
        }
    }

    fn hide(&self, text: String) -> String {
        match self.password.as_deref() {
            None | Some("") => text,
            Some(password) => text.replace(password, "***"),
        }
    }
}
