//! MySQL and MariaDB queries, streamed from a session that cannot write.

mod bind;
mod connect;
mod describe;
mod failure;
mod flavor;
mod merging;
mod migration;
mod nested_with;
mod reader;
mod session;
mod stream;
mod value;

use std::sync::Arc;

use mysql_async::{Column, Statement, prelude::Queryable};
use reportq_access::{StoredTable, TablePath};
use reportq_catalog::{ParamType, table::Connection};
use reportq_table::{Located, OpenTable, Opening, Result, SourceError};
use tokio::sync::Mutex;

use self::{bind::Bound, flavor::Flavor, reader::Reader, session::Session};
use crate::{
    Opened, Unopened,
    database::{self, Turn, access, rows::Heading},
};

pub(crate) async fn open(connection: &Connection, openings: Vec<Opening<'_>>) -> Result<Opened, Unopened> {
    // `check` finds an undeclared parameter even where it cannot connect.
    for opening in openings.iter().filter(|opening| opening.is_check) {
        let query = opening.table.source.query().unwrap_or_default();
        Bound::draft(query, opening.run, &[]).map_err(Unopened::of(opening))?;
    }
    let mut session = Session::open(connection, openings[0].run).await.map_err(Unopened::of(&openings[0]))?;
    let mut opened = Opened::default();
    let mut sized = Vec::new();
    for opening in &openings {
        check_tenants_database(&session, opening, connection).map_err(Unopened::of(opening))?;
        let restricted = access::restrict(*opening, &mut session).await?;
        let written = written_columns(&mut session, *opening, &restricted.sql).await;
        let (statement, bound) =
            prepare(&mut session, *opening, &restricted.sql, &written).await.map_err(Unopened::of(opening))?;
        let names: Vec<_> = written.iter().map(|column| column.name_str().into_owned()).collect();
        opened.queries.push((opening.name.to_owned(), restricted));
        let size = if openings.len() > 1 { session.expected_rows(&bound.text, &bound.values).await } else { 0.0 };
        sized.push((size, (*opening, statement, bound, names)));
    }
    let described: Vec<_> = opened.queries.iter().flat_map(|(_, restricted)| &restricted.described).collect();
    migration::lock_unchanged(&mut session, &described).await.map_err(Unopened::of(&openings[0]))?;
    let session = Arc::new(Mutex::new(session));
    for (turn, (opening, statement, bound, names)) in database::largest_last(sized) {
        let table = read(&session, opening, statement, bound, &names, turn).await.map_err(Unopened::of(&opening))?;
        opened.tables.push((opening.name.to_owned(), table));
    }
    Ok(opened)
}

/// A server that ignores the case of names would give the tenant `ACME` the database of `acme`.
fn check_tenants_database(session: &Session, opening: &Opening, connection: &Connection) -> Result<()> {
    let is_per_tenant = opening.table.tenancy.as_ref().is_some_and(|tenancy| tenancy.schema.is_some());
    match connection.database.as_ref().filter(|asked| is_per_tenant && session.database.as_ref() != Some(asked)) {
        Some(asked) => Err(SourceError::missing(format!("the server has no database that is spelled `{asked}`"))),
        None => Ok(()),
    }
}

pub(crate) async fn all_tables(opening: Opening<'_>, connection: &Connection) -> Result<Vec<(TablePath, StoredTable)>> {
    let mut session = Session::open(connection, opening.run).await?;
    let tables = access::all_tables(opening, &mut session).await?;
    session.finish_after(Turn::Last);
    Ok(tables)
}

async fn prepare(
    session: &mut Session,
    opening: Opening<'_>,
    query: &str,
    written: &[Column],
) -> Result<(Statement, Bound), Located> {
    if matches!(session.flavor, Flavor::MySql) {
        nested_with::check(query)?;
    }
    let has_uuid = opening.run.definition.params.values().any(|param| param.kind == ParamType::Uuid);
    let columns = if has_uuid { session.column_storage(query).await? } else { Vec::new() };
    let draft = Bound::draft(query, opening.run, &columns)?;
    let draft = session.conn.prep(draft.text).await.map_err(|error| session.located(&error))?;
    let bound = Bound::new(query, opening.run, &columns, session.flavor, draft.params())?;
    // Unless a claim changed its text, this is the draft again, from the driver's cache.
    let statement = session.conn.prep(&bound.text).await.map_err(|error| session.located(&error))?;
    if statement.columns().is_empty() {
        return Err(database::returns_no_rows().into());
    }
    for (at, column) in
        statement.columns().iter().enumerate().filter(|(_, column)| reader::may_be_sent_two_ways(column))
    {
        if !session.is_stored(written.get(at).unwrap_or(column)).await? {
            let name = column.name_str();
            let why =
                format!("column `{name}` is a computed `bit`, which is sent with two readings; write `({name}) + 0`");
            return Err(SourceError::data(why).into());
        }
    }
    Ok((statement, bound))
}

/// MySQL names a column that has no alias by its text, which a rule may now stand in, and no longer says which table
/// a column is from. So the server is asked about the columns of the query as it was written. That query is never run.
async fn written_columns(session: &mut Session, opening: Opening<'_>, restricted: &str) -> Vec<Column> {
    let written = opening.table.source.query().filter(|written| *written != restricted);
    let Some(Ok(draft)) = written.map(|query| Bound::draft(query, opening.run, &[])) else { return Vec::new() };
    let Ok(statement) = session.conn.prep(draft.text).await else { return Vec::new() };
    statement.columns().to_vec()
}

async fn read(
    session: &Arc<Mutex<Session>>,
    opening: Opening<'_>,
    statement: Statement,
    bound: Bound,
    names: &[String],
    turn: Turn,
) -> Result<OpenTable> {
    let heading = |columns: &[Column]| {
        let name = |at: usize| names.get(at).cloned().unwrap_or_else(|| columns[at].name_str().into_owned());
        Heading::new(opening, columns.iter().enumerate().map(|(at, column)| (name(at), Reader::new(column))))
    };
    let mut session = session.clone().lock_owned().await;
    if opening.is_check {
        session.finish_after(turn);
        return heading(&statement.columns()).without_rows(opening);
    }
    // The types may depend on the parameters' values, so those that come with the rows count.
    let (columns, blocks) = stream::run(session, statement, bound.values, turn).await?;
    heading(&columns).with_rows(opening, blocks, turn).await
}
