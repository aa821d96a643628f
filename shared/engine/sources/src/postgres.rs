//! PostgreSQL queries, streamed from a read-only transaction.

mod bind;
mod config;
mod decode;
mod describe;
mod failure;
mod kind;
mod migration;
mod numeric;
mod policy;
mod reader;
mod session;
mod stream;
mod tls;

use std::sync::Arc;

use reportq_access::{Restricted, StoredTable, TablePath};
use reportq_catalog::table::{Connection, PostgresSource, Source};
use reportq_table::{OpenTable, Opening, Result};
use tokio_postgres::Statement;

use self::{bind::Bound, describe::Catalog, reader::Reader, session::Session};
use crate::{
    Opened, Unopened,
    database::{self, Turn, access, rows::Heading},
};

/// A table whose query the server has accepted.
struct Prepared<'a> {
    opening: Opening<'a>,
    source: &'a PostgresSource,
    restricted: Restricted,
    bound: Bound,
    statement: Statement,
}

pub(crate) async fn open(connection: &Connection, openings: Vec<Opening<'_>>) -> Result<Opened, Unopened> {
    // `check` finds an undeclared parameter even where it cannot connect.
    for opening in openings.iter().filter(|opening| opening.is_check) {
        Bound::new(opening.table.source.query().unwrap_or_default(), opening.run).map_err(Unopened::of(opening))?;
    }
    let session = Arc::new(Session::open(connection, openings[0].run).await.map_err(Unopened::of(&openings[0]))?);
    let (mut opened, mut sized) = (Opened::default(), Vec::new());
    for opening in &openings {
        let Source::Postgres(source) = &opening.table.source else { continue };
        let prepared = prepare(&session, *opening, source).await;
        let table = prepared.inspect_err(|_| session.end_without_cancel())?;
        opened.queries.push((opening.name.to_owned(), table.restricted.clone()));
        let size = if openings.len() > 1 { session.expected_bytes(&table.bound).await } else { Ok(0.0) };
        sized.push((size.map_err(Unopened::of(opening))?, table));
    }
    for (turn, table) in database::largest_last(sized) {
        let opening = table.opening;
        // The only table's role and settings are in place already.
        if openings.len() > 1 {
            session.enter(table.source, opening.run).await.map_err(Unopened::of(&opening))?;
        }
        if opening.run.definition.is_restricted() {
            check_protection(&session, &table).await.inspect_err(|_| session.end_without_cancel())?;
        }
        opened
            .tables
            .push((opening.name.to_owned(), read(&session, table, turn).await.map_err(Unopened::of(&opening))?));
    }
    Ok(opened)
}

async fn prepare<'a>(
    session: &Session,
    opening: Opening<'a>,
    source: &'a PostgresSource,
) -> Result<Prepared<'a>, Unopened> {
    session.enter(source, opening.run).await.map_err(Unopened::of(&opening))?;
    let restricted = access::restrict(opening, &mut Catalog { session, schema: source.schema.as_deref() }).await?;
    let mut bound = Bound::new(&restricted.sql, opening.run).map_err(Unopened::of(&opening))?;
    let statement = session.prepare(&mut bound).await.map_err(Unopened::of(&opening))?;
    Ok(Prepared { opening, source, restricted, bound, statement })
}

/// Checks that the rules were chosen for the tables as they are now, and that their policies limit them. This holds until
/// the session enters another table, which releases the locks.
async fn check_protection(session: &Session, table: &Prepared<'_>) -> Result<(), Unopened> {
    let opening = &table.opening;
    migration::lock_unchanged(session, &table.bound, &table.restricted.described)
        .await
        .map_err(Unopened::of(opening))?;
    let mut mistakes = Vec::new();
    for question in &table.restricted.policies {
        mistakes.extend(policy::refusal(session, question, opening.is_check).await.map_err(Unopened::of(opening))?);
    }
    if mistakes.is_empty() { Ok(()) } else { Err(Unopened::refused(opening, mistakes)) }
}

pub(crate) async fn all_tables(opening: Opening<'_>, source: &PostgresSource) -> Result<Vec<(TablePath, StoredTable)>> {
    let session = Session::open(&source.connection, opening.run).await?;
    session.enter(source, opening.run).await?;
    let tables =
        access::all_tables(opening, &mut Catalog { session: &session, schema: source.schema.as_deref() }).await?;
    session.finish_after(Turn::Last).await?;
    Ok(tables)
}

async fn read(session: &Arc<Session>, table: Prepared<'_>, turn: Turn) -> Result<OpenTable> {
    let Prepared { opening, bound, mut statement, .. } = table;
    let columns = statement.columns().iter().map(|column| (column.name().to_owned(), Reader::new(column)));
    let mut heading = Heading::new(opening, columns);
    if heading.readers.iter().any(Reader::needs_conversion) {
        statement = convert(session, &bound, &mut heading.readers).await?;
    }
    if opening.is_check {
        session.finish_after(turn).await?;
        return heading.without_rows(opening);
    }
    heading.with_rows(opening, stream::blocks(session.clone(), &statement, &bound, turn).await?, turn).await
}

/// Wraps the query in one that has the server convert the columns whose binary form we cannot read.
async fn convert(session: &Session, bound: &Bound, readers: &mut [Reader]) -> Result<Statement> {
    let money_scale = session.value("select scale(0::money::numeric)").await?;
    let names = Vec::from_iter((0..readers.len()).map(|at| format!("c{at}")));
    let items = Vec::from_iter(readers.iter().zip(&names).map(|(reader, name)| reader.conversion(name, &money_scale)));
    // `offset 0` keeps a conversion from computing its column twice.
    let (items, query, names) = (items.join(", "), bound.statement(), names.join(", "));
    let wrapped = format!("select {items} from (select * from ({query}\n) as q({names}) offset 0) as converted");
    let statement =
        session.client.prepare_typed(&wrapped, &bound.types()).await.map_err(|error| session.failure(&error))?;
    for (reader, column) in readers.iter_mut().zip(statement.columns()).filter(|(reader, _)| reader.needs_conversion())
    {
        *reader = Reader::new(column);
    }
    Ok(statement)
}
