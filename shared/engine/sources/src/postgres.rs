//! PostgreSQL queries, streamed from a read-only transaction.

mod bind;
mod config;
mod decode;
mod failure;
mod kind;
mod numeric;
mod policy;
mod reader;
mod session;
mod stream;
mod tls;

use std::sync::Arc;

use reportq_catalog::table::{Connection, PostgresSource, Source};
use reportq_syntax::{Dialect, Policies};
use reportq_table::{Located, OpenTable, Opening, Result};
use tokio_postgres::{Statement, error::SqlState};

use self::{bind::Bound, reader::Reader, session::Session};
use crate::{
    Opened, Unopened,
    database::{self, Turn, rows::Heading},
};

/// A table whose query the server has accepted.
struct Prepared<'a> {
    opening: Opening<'a>,
    source: &'a PostgresSource,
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
        let prepared = prepare(&session, *opening, source, &mut opened.policies).await;
        let table = prepared.inspect_err(|_| session.end_without_cancel()).map_err(Unopened::of(opening))?;
        let size = if openings.len() > 1 { session.expected_bytes(&table.bound).await } else { Ok(0.0) };
        sized.push((size.map_err(Unopened::of(opening))?, table));
    }
    for (turn, table) in database::largest_last(sized) {
        let opening = table.opening;
        // The only table's role and settings are in place already.
        if openings.len() > 1 {
            session.enter(table.source, opening.run).await.map_err(Unopened::of(&opening))?;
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
    policies: &mut Policies,
) -> Result<Prepared<'a>, Located> {
    let (definition, mut bound) = (&opening.run.definition, Bound::new(&source.query, opening.run)?);
    session.enter(source, opening.run).await?;
    if definition.is_filtered_by_claim() {
        refuse_outer_columns(session, &source.query).await?;
    }
    let statement = session.prepare(&mut bound).await?;
    for question in reportq_syntax::policy_questions(definition, opening.name) {
        let answer = policy::answer(session, &question, &bound, opening).await?;
        policies.insert((opening.name.to_owned(), question.parameter), answer);
    }
    Ok(Prepared { opening, source, bound, statement })
}

async fn refuse_outer_columns(session: &Session, query: &str) -> Result<()> {
    for probe in reportq_syntax::column_probes(Dialect::Postgres, query) {
        // Any other error is either the query's own too, or comes of the probe's being out of its context.
        let tried = session.try_out(session.client.prepare(&probe)).await?;
        if tried.is_err_and(|error| error.code() == Some(&SqlState::UNDEFINED_COLUMN)) {
            return Err(database::outer_column(&probe));
        }
    }
    Ok(())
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
