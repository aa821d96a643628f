//! One connection and its one snapshot. It never leaves its query running on the server.

use async_trait::async_trait;
use mysql_async::{Column, Conn, Error, Opts, Row, consts::ColumnFlags, prelude::Queryable};
use reportq_catalog::{Definition, table::Connection};
use reportq_table::{Located, Result, Run, SourceError};
use tokio::sync::oneshot;

use super::{
    connect::{SERVER, connect},
    failure::{self, UNKNOWN_THREAD, failure},
    flavor::Flavor,
    merging,
};
use crate::database::{
    Turn,
    address::Address,
    cancel::{self, Cancel},
};

/// Tells one server from the others behind a name that balances load.
const SERVER_IDENTITY: &str = "concat_ws(':', @@hostname, @@port, @@server_id)";
/// Modes that would have the server read a query otherwise than we have, or change a value on its way out.
const UNWANTED_MODES: [&str; 6] = [
    "EMPTY_STRING_IS_NULL",
    "HIGH_NOT_PRECEDENCE",
    "MSSQL",
    "NO_BACKSLASH_ESCAPES",
    "ORACLE",
    "PAD_CHAR_TO_FULL_LENGTH",
];
/// Deprecated syntax, unused indexes and ignored hints, none of which changes a value.
const HARMLESS_WARNINGS: [u16; 11] = [1287, 1681, 1739, 3126, 3127, 3128, 3170, 3719, 3720, 3778, 4095];

pub(super) struct Session {
    pub conn: Conn,
    pub flavor: Flavor,
    pub address: Address,
    /// The default database, as the server spells it.
    pub database: Option<String>,
    /// Dropped unsent, it has the connection killed.
    finished: Option<oneshot::Sender<()>>,
}

impl Session {
    pub async fn open(connection: &Connection, run: &Run) -> Result<Self> {
        let address = Address::resolve(connection, &SERVER, run).await?;
        let mut conn = connect(&address, &run.root).await?;
        let facts = conn
            .query_first(format!("select connection_id(), {SERVER_IDENTITY}, version(), @@sql_mode, database()"))
            .await;
        let (id, server, version, modes, database): (u64, String, String, String, Option<String>) =
            facts.map_err(|error| failure(&address, &error))?.unwrap_or_default();
        let (finished, outcome) = oneshot::channel();
        cancel::supervise(Kill { options: conn.opts().clone(), server, id }, async |canceller| {
            if outcome.await.is_err() {
                canceller.cancel().await;
            }
        });
        let flavor = if version.contains("MariaDB") { Flavor::MariaDb } else { Flavor::MySql };
        let mut session = Self { conn, flavor, address, database, finished: Some(finished) };
        for command in session.beginning(&modes, run) {
            session.conn.query_drop(command).await.map_err(|error| session.failure(&error))?;
        }
        Ok(session)
    }

    fn beginning(&self, modes: &str, run: &Run) -> [String; 3] {
        // Without this mode, `1/0` is null with no warning.
        let modes = modes.split(',').filter(|mode| !mode.is_empty() && !UNWANTED_MODES.contains(mode));
        let modes = Vec::from_iter(modes.chain(["ERROR_FOR_DIVISION_BY_ZERO"])).join(",");
        let seconds = run.time_limit.as_secs().clamp(1, 2_000_000);
        let switch = optimizer_switch(self.flavor, &run.definition);
        let time_limit = match self.flavor {
            Flavor::MySql => format!("max_execution_time = {seconds}000"),
            Flavor::MariaDb => format!("max_statement_time = {seconds}"),
        };
        // Each `in` rule adds a table to a join, and by default the server tries every order of them, which can take
        // minutes. At 0 it chooses how far to search.
        let depth = if run.definition.is_restricted() { "0" } else { "@@optimizer_search_depth" };
        // In UTC, a `timestamp` has one reading even in a repeated hour, and the server needs no zone tables. The
        // timeouts let a slow upload hold up the rows for as long as the report may take.
        let settings = format!(
            "set session time_zone = '+00:00', sql_mode = '{modes}', {time_limit}, net_write_timeout = {seconds}, \
             wait_timeout = {seconds}, sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, sql_notes = 0, \
             character_set_results = utf8mb4, optimizer_search_depth = {depth}, optimizer_switch = {switch}"
        );
        // `start transaction read only` alone would let `create table` through.
        let read_only = "set session transaction isolation level repeatable read, read only";
        [settings, read_only.into(), "start transaction with consistent snapshot".into()]
    }

    /// The optimizer's guess at the rows of the largest table that a query reads.
    pub async fn expected_rows(&mut self, query: &str, values: &[mysql_async::Value]) -> f64 {
        let steps = self.conn.exec::<Row, _, _>(format!("explain format = traditional {query}"), values.to_vec()).await;
        steps.iter().flatten().filter_map(|step| step.get_opt::<u64, _>("rows")?.ok()).max().unwrap_or(0) as f64
    }

    /// Whether a result's column is one of a table, and not of a view or an expression.
    pub async fn is_stored(&mut self, column: &Column) -> Result<bool> {
        let query = "select 1 from information_schema.tables where table_schema = ? and table_name = ? and table_type <> 'VIEW'";
        let found = self.conn.exec_first::<u8, _, _>(query, (column.schema_ref(), column.org_table_ref())).await;
        // That is how MariaDB marks an expression, whose subquery may be named like a table.
        Ok(found.map_err(|error| self.failure(&error))?.is_some() && !column.flags().contains(ColumnFlags::BINARY_FLAG))
    }

    /// MySQL reports a value that it has cut or misread only as a warning.
    pub async fn refuse_warnings(&mut self) -> Result<()> {
        let count = usize::from(self.conn.get_warnings());
        if count == 0 {
            return Ok(());
        }
        let warnings: Vec<(String, u16, String)> =
            self.conn.query("show warnings").await.map_err(|error| self.failure(&error))?;
        match warnings.iter().find(|(level, code, _)| level != "Note" && !HARMLESS_WARNINGS.contains(code)) {
            Some((_, code, message)) => Err(failure::warning(*code, message)),
            None if warnings.len() < count => {
                Err(failure::warning(0, &format!("it has {count} warnings, and shows only some")))
            }
            None => Ok(()),
        }
    }

    pub fn finish_after(&mut self, turn: Turn) {
        self.finished.take_if(|_| turn == Turn::Last).into_iter().for_each(|finished| _ = finished.send(()));
    }

    pub fn failure(&self, error: &Error) -> SourceError {
        failure(&self.address, error)
    }

    /// A syntax error's message ends in its line.
    pub fn located(&self, error: &Error) -> Located {
        let error = self.failure(error);
        Located { line: error.detail.rsplit_once("' at line ").and_then(|(_, line)| line.parse().ok()), error }
    }
}

struct Kill {
    options: Opts,
    server: String,
    id: u64,
}

impl Kill {
    async fn send_to_same_server(&self) -> Result<bool, Error> {
        let mut conn = Conn::new(self.options.clone()).await?;
        // On another server, that id is someone else's.
        let is_same = conn.query_first(format!("select {SERVER_IDENTITY}")).await? == Some(self.server.clone());
        // Unlike `kill query`, this is not lost if it arrives before the query does.
        let killed = if is_same { conn.query_drop(format!("kill connection {}", self.id)).await } else { Ok(()) };
        conn.disconnect().await?;
        Ok(is_same && killed.err().is_none_or(|error| failure::code(&error) == Some(UNKNOWN_THREAD)))
    }
}

#[async_trait]
impl Cancel for Kill {
    async fn send(&self) -> bool {
        self.send_to_same_server().await.unwrap_or(false)
    }
}

/// The server's `optimizer_switch`, without the optimizations that could give this report wrong rows.
fn optimizer_switch(flavor: Flavor, definition: &Definition) -> String {
    let is_mariadb = flavor == Flavor::MariaDb;
    let unsound = [
        // Where it moves `having tenant = $tenant` into the `where`, it also reads the text as a number, and warns.
        ("pushdown_from_having", is_mariadb),
        // The cache answers for the key 'Ab3' with what it found for 'aB3', under any collation.
        ("subquery_cache", is_mariadb && definition.is_restricted()),
        // Inside an outer join, a materialized semijoin can lose its `where`, and any access rule with it.
        ("materialization", !is_mariadb && definition.is_restricted()),
        ("derived_merge", merging::is_unsound(definition, flavor)),
    ];
    let names = unsound.into_iter().filter(|(_, is_unsound)| *is_unsound).map(|(name, _)| name);
    if is_mariadb {
        // An older MariaDB lacks some of these, and would refuse their names.
        names.fold("@@optimizer_switch".to_owned(), |all, name| format!("replace({all}, '{name}=on', '{name}=off')"))
    } else {
        format!("'{}'", names.map(|name| format!("{name}=off")).collect::<Vec<_>>().join(","))
    }
}
