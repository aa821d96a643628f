//! One connection and its one transaction. It leaves nothing behind on the server, where a pooler may give the same
//! connection to another caller's report.

use std::{
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use reportq_catalog::table::{Connection, PostgresSource, Setting};
use reportq_table::{Located, Result, Run, SourceError};
use serde_json::Value as Json;
use tokio::{sync::oneshot, time::timeout};
use tokio_postgres::{
    CancelToken, Client, Error, Row, SimpleQueryMessage, Statement,
    error::{ErrorPosition, SqlState},
    types::{FromSql, ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    bind::{self, Bound},
    config::{SERVER, Target},
    failure::failure,
    tls,
};
use crate::database::{
    self, CONNECT_WITHIN, Turn,
    address::Address,
    cancel::{self, Cancel, Canceller},
    trust::Trust,
};

/// A cancel is repeated, since one that arrives before the query is lost.
const CANCEL_TRIES: usize = 5;
const CANCEL_PAUSE: Duration = Duration::from_millis(400);
/// The names that `tokio-postgres` gives its statements.
const OUR_STATEMENTS: &str = "select name from pg_prepared_statements where name ~ '^s[0-9]+$'";

/// The usual search path follows, since an extension's operators would otherwise give way to others, as `citext`'s do.
const ENTER_SCHEMA: &str = "select set_config('search_path', quote_ident(nspname) || ', ' || \
    coalesce(nullif(current_setting('search_path'), ''), '\"\"'), true) from pg_namespace where nspname = $1::name";

pub(super) struct Session {
    pub client: Client,
    /// Dropped unsent, it has the query cancelled.
    finished: Mutex<Option<oneshot::Sender<()>>>,
    address: Address,
    /// The URL's `schema`.
    search_path: Option<String>,
}

impl Session {
    pub async fn open(connection: &Connection, run: &Run) -> Result<Self> {
        let address = Address::resolve(connection, &SERVER, run).await?;
        let trust = Trust::of(&address, &run.root).await?;
        let target = Target::new(&address, trust.encryption)?;
        let tls = tls::connector(trust)?;
        let connected = timeout(CONNECT_WITHIN, target.connect(&tls)).await.map_err(|_| address.silent())?;
        let (client, connection) = connected.map_err(|error| failure(&address, &error))?;
        let (finished, outcome) = oneshot::channel();
        cancel::supervise(CancelRequest(client.cancel_token(), tls), |canceller| drive(connection, outcome, canceller));
        let session = Self { client, finished: Mutex::new(Some(finished)), address, search_path: target.search_path };
        session.begin(run).await?;
        Ok(session)
    }

    async fn begin(&self, run: &Run) -> Result<()> {
        let (limit, zone) = (run.time_limit.as_millis().clamp(1, i32::MAX as u128), run.timezone.name());
        // The select takes the snapshot, after which the transaction cannot be made writable again. It finds what
        // another client of a pooler has left, whose names would clash with ours.
        let begin = format!(
            "begin isolation level repeatable read, read only; set local statement_timeout = {limit}; \
             set local time zone '{zone}'; set local standard_conforming_strings = on; {OUR_STATEMENTS}"
        );
        let left = self.values(&begin).await?;
        self.execute(&format!("{}savepoint untouched", deallocation(&left))).await
    }

    /// Puts a table's role and settings in place of the last one's.
    pub async fn enter(&self, source: &PostgresSource, run: &Run) -> Result<()> {
        // A function that is wrongly declared `immutable` leaves its value in cached plans. On a pooler's connection,
        // that value may be the last caller's tenant.
        let may_have_tenant = !source.settings.is_empty() || source.role.is_some();
        self.execute(if may_have_tenant { "rollback to untouched; discard plans" } else { "rollback to untouched" })
            .await?;
        let settings = source.settings.iter().map(|(name, setting)| match setting {
            Setting::Fixed(text) => (name.as_str(), text.clone()),
            Setting::Parameter(parameter) => {
                (name.as_str(), run.params.get(parameter).and_then(bind::text_form).unwrap_or_default())
            }
        });
        let search_path = self.search_path.clone().map(|path| ("search_path", path));
        let role = source.role.clone().map(|role| ("role", role));
        for (name, value) in search_path.into_iter().chain(settings).chain(role) {
            let values: [(&(dyn ToSql + Sync), _); 2] = [(&name, Type::TEXT), (&value, Type::TEXT)];
            let set = self.client.query_typed("select set_config($1, $2, true)", &values).await;
            set.map_err(|error| self.failure(&error))?;
        }
        let Some(schema) = &source.schema else { return Ok(()) };
        if self.rows(ENTER_SCHEMA, &[schema]).await?.is_empty() {
            return Err(SourceError::missing(format!("the database has no schema `{schema}`")));
        }
        Ok(())
    }

    /// Has the server check the query, and settles the types of its parameters.
    pub async fn prepare(&self, bound: &mut Bound) -> Result<Statement, Located> {
        loop {
            let error = match self.try_out(self.client.prepare_typed(&bound.text, &bound.types())).await? {
                Ok(statement) if statement.columns().is_empty() => return Err(database::returns_no_rows().into()),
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
        }
    }

    /// Undoes what `step` sets, and keeps the transaction alive if the server refuses it.
    pub async fn try_out<T>(&self, step: impl Future<Output = Result<T, Error>>) -> Result<Result<T, Error>> {
        self.execute("savepoint trial").await?;
        let outcome = step.await;
        match (self.execute("rollback to trial; release trial").await, outcome) {
            (Err(_), Err(first)) => Err(self.failure(&first)),
            (undone, outcome) => undone.map(|()| outcome),
        }
    }

    /// The top node of the plan of a query whose parameters are those of `bound`.
    pub async fn explain(&self, query: &str, bound: Option<&Bound>) -> Result<Json, Error> {
        let (types, values) = bound.map_or((Vec::new(), &[][..]), |bound| (bound.types(), &bound.values[..]));
        let statement = self.client.prepare_typed(&format!("explain (verbose, format json) {query}"), &types).await?;
        let values = Vec::from_iter(values.iter().map(|value| value as &(dyn ToSql + Sync)));
        let Plan(plan) = self.client.query_one(&statement, &values).await?.try_get(0)?;
        Ok(plan)
    }

    /// The planner's guess at the size of a result.
    pub async fn expected_bytes(&self, bound: &Bound) -> Result<f64> {
        let plan = self.try_out(self.explain(&bound.text, Some(bound))).await?.unwrap_or_default();
        Ok(plan["Plan Rows"]
            .as_f64()
            .zip(plan["Plan Width"].as_f64())
            .map_or(0.0, |(rows, width)| rows * width.max(1.0)))
    }

    /// For a query of our own about the catalog, whose parameters are text.
    pub async fn rows(&self, query: &str, values: &[&str]) -> Result<Vec<Row>> {
        let values = Vec::from_iter(values.iter().map(|value| (value as &(dyn ToSql + Sync), Type::TEXT)));
        self.client.query_typed(query, &values).await.map_err(|error| self.failure(&error))
    }

    pub async fn finish_after(&self, turn: Turn) -> Result<()> {
        if turn == Turn::Last {
            let ours = self.values(&format!("rollback to untouched; {OUR_STATEMENTS}")).await?;
            self.execute(&format!("{}rollback", deallocation(&ours))).await?;
            self.end_without_cancel();
        }
        Ok(())
    }

    pub async fn value(&self, query: &str) -> Result<String> {
        Ok(self.values(query).await?.pop().unwrap_or_default())
    }

    /// The first column of every row.
    async fn values(&self, commands: &str) -> Result<Vec<String>> {
        let messages = self.client.simple_query(commands).await.map_err(|error| self.failure(&error))?;
        let first = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        };
        Ok(messages.iter().filter_map(first).collect())
    }

    async fn execute(&self, commands: &str) -> Result<()> {
        self.client.batch_execute(commands).await.map_err(|error| self.failure(&error))
    }

    /// For when no query is running. A needless cancel can crash an older PgBouncer.
    pub fn end_without_cancel(&self) {
        let finished = self.finished.lock().unwrap_or_else(PoisonError::into_inner).take();
        finished.into_iter().for_each(|finished| _ = finished.send(()));
    }

    /// The failure of the session's last query.
    pub fn ended_by(&self, error: &Error) -> SourceError {
        if error.as_db_error().is_some() {
            self.end_without_cancel();
        }
        self.failure(error)
    }

    pub fn failure(&self, error: &Error) -> SourceError {
        failure(&self.address, error)
    }
}

/// Null if it is nested too deeply to read.
struct Plan(Json);

impl FromSql<'_> for Plan {
    fn from_sql(_: &Type, text: &[u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        let mut plans: Json = serde_json::from_slice(text).unwrap_or_default();
        Ok(Self(plans.pointer_mut("/0/Plan").map(Json::take).unwrap_or_default()))
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::JSON
    }
}

fn deallocation(statements: &[String]) -> String {
    statements.iter().map(|name| format!("deallocate {name}; ")).collect()
}

/// Drives a connection, and cancels its query if the sender of `finished` is dropped unsent.
async fn drive(connection: impl Future, finished: oneshot::Receiver<()>, canceller: Arc<Canceller>) {
    let mut connection = pin!(async { drop(connection.await) });
    let is_abandoned = tokio::select! {
        () = &mut connection => return,
        outcome = finished => outcome.is_err(),
    };
    for _ in 0..CANCEL_TRIES {
        if is_abandoned {
            canceller.cancel().await;
        }
        if timeout(CANCEL_PAUSE, &mut connection).await.is_ok() {
            return;
        }
    }
}

struct CancelRequest(CancelToken, MakeRustlsConnect);

#[async_trait]
impl Cancel for CancelRequest {
    async fn send(&self) -> bool {
        self.0.cancel_query(self.1.clone()).await.is_ok()
    }
}
