//! Athena's results. The query itself is started and awaited by the engine's parent, since it outlives an attempt.

mod client;
mod csv;
mod literal;
mod reader;

use std::time::{Duration, Instant};

use reportq_catalog::table::{AthenaSource, Source};
use reportq_syntax::{Dialect, Piece};
use reportq_table::{AthenaQuery, Located, OpenTable, Opening, Result, Run, SourceError};

pub use self::client::{Athena, Execution, Started, State};
use self::reader::Reader;
use crate::{
    Unopened,
    database::{self, Turn, rows::Heading},
    files,
};

const MAX_QUERY_BYTES: usize = 262_144;
const CHECK_EVERY: Duration = Duration::from_millis(250);

/// The queries that Athena has yet to run for these tables.
pub fn unfinished(openings: &[Opening<'_>]) -> Result<Vec<AthenaQuery>, Unopened> {
    let mut queries = Vec::new();
    for opening in openings.iter().filter(|opening| !opening.run.learned.executions.contains_key(opening.name)) {
        if let Source::Athena(source) = &opening.table.source {
            queries.push(with_values(opening, source).map_err(Unopened::of(opening))?);
        }
    }
    Ok(queries)
}

fn with_values(opening: &Opening, source: &AthenaSource) -> Result<AthenaQuery, Located> {
    let sql = spelled(&source.query, opening.run)?;
    if sql.len() > MAX_QUERY_BYTES {
        let why =
            format!("with its parameters, the query is longer than the {MAX_QUERY_BYTES} bytes that Athena takes");
        return Err(SourceError::sql(why).into());
    }
    Ok(AthenaQuery { table: opening.name.to_owned(), place: source.place.clone(), sql })
}

fn spelled(query: &str, run: &Run) -> Result<String, Located> {
    let query = reportq_syntax::with_uuids_in_lists(Dialect::Athena, query, &run.definition);
    let spell = |piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Parameter { name, line, place, .. } => database::argument(run, &name, line)
            .map(|(param, value)| literal::encode(param.kind, param.list, value, place)),
    };
    reportq_syntax::pieces(Dialect::Athena, &query)
        .map_err(database::unreadable_query)?
        .into_iter()
        .map(spell)
        .collect()
}

pub(crate) async fn open(opening: Opening<'_>, source: &AthenaSource) -> Result<OpenTable, Located> {
    let athena = Athena::in_region(source.place.region.as_deref()).await?;
    if opening.run.definition.is_filtered_by_claim() {
        refuse_outer_columns(&athena, opening, source).await?;
    }
    let id = match opening.run.learned.executions.get(opening.name) {
        Some(id) => id.clone(),
        None => without_a_scan(&athena, with_values(&opening, source)?, opening.run).await?,
    };
    let columns = athena.columns(&id).await?;
    let heading = Heading::new(opening, columns.iter().map(|column| (column.name.clone(), Reader::new(column))));
    if opening.is_check {
        return Ok(heading.without_rows(opening)?);
    }
    let file = athena.execution(&id).await?.result_file.ok_or_else(|| {
        SourceError::refused(
            "Athena wrote no result to S3; give the workgroup a result location in place of managed results",
        )
    })?;
    let blocks = csv::blocks(files::read_in_ranges(&file, source.place.region.as_deref()).await?, columns.len());
    Ok(heading.with_rows(opening, blocks, Turn::Last).await?)
}

async fn refuse_outer_columns(athena: &Athena, opening: Opening<'_>, source: &AthenaSource) -> Result<()> {
    for sql in reportq_syntax::column_probes(Dialect::Athena, &source.query) {
        let probe = AthenaQuery { table: opening.name.to_owned(), place: source.place.clone(), sql: sql.clone() };
        match without_a_scan(athena, probe, opening.run).await.map_err(|failed| failed.error) {
            Err(error) if error.detail.contains("COLUMN_NOT_FOUND") => return Err(database::outer_column(&sql)),
            Err(error) if error.code.is_transient() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Has Athena plan a query and tell its columns. Gives the execution's id.
async fn without_a_scan(athena: &Athena, mut query: AthenaQuery, run: &Run) -> Result<String, Located> {
    query.sql = format!("select * from ({}\n) limit 0", query.sql);
    let Started::Query(id) = athena.start(&query, None).await? else {
        return Err(SourceError::unavailable("Athena is running as many queries as the account may").into());
    };
    let began = Instant::now();
    while began.elapsed() < run.time_limit {
        match athena.execution(&id).await?.state {
            State::Running => tokio::time::sleep(CHECK_EVERY).await,
            State::Succeeded => return Ok(id),
            State::Failed(error) => return Err(Located { line: line_in(&error.detail), error }),
        }
    }
    Err(SourceError::unavailable(format!("Athena did not plan the query in {:?}", run.time_limit)).into())
}

/// As in `line 2:8: Column 'x' cannot be resolved`.
fn line_in(message: &str) -> Option<usize> {
    message.split_once("line ")?.1.split_once(':')?.0.parse().ok()
}
