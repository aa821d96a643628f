//! Athena's results. The query itself is started and awaited by the engine's parent, since it outlives an attempt.

mod client;
mod csv;
mod describe;
mod literal;
mod reader;

use std::time::{Duration, Instant};

use reportq_access::{StoredTable, TablePath};
use reportq_catalog::table::{AthenaPlace, AthenaSource, Source};
use reportq_syntax::{Dialect, Piece};
use reportq_table::{AthenaQuery, Located, OpenTable, Opening, Remedy, Result, Run, SourceError};

pub use self::client::{Athena, Execution, Started, State};
use self::{describe::InformationSchema, reader::Reader};
use crate::{
    Opened, Unopened,
    database::{self, Turn, access, block::Blocks, rows::Heading},
    files,
};

const MAX_QUERY_BYTES: usize = 262_144;
const CHECK_EVERY: Duration = Duration::from_millis(250);

/// The queries that Athena must run next for these tables. In a restricted report, the first describe what they read.
pub async fn unfinished(openings: &[Opening<'_>]) -> Result<Vec<AthenaQuery>, Unopened> {
    let mut queries = Vec::new();
    for opening in openings.iter().filter(|opening| !opening.run.learned.executions.contains_key(opening.name)) {
        let Source::Athena(source) = &opening.table.source else { continue };
        match access::restrict(*opening, &mut InformationSchema::new(*opening, &source.place)).await {
            Ok(restricted) => {
                queries.push(with_values(opening, source, &restricted.sql).map_err(Unopened::of(opening))?)
            }
            Err(unopened) => match unopened.cause.error.remedy.as_deref() {
                Some(Remedy::RunQueries(descriptions)) => queries.extend_from_slice(descriptions),
                _ => return Err(unopened),
            },
        }
    }
    Ok(queries)
}

fn with_values(opening: &Opening, source: &AthenaSource, query: &str) -> Result<AthenaQuery, Located> {
    let sql = spelled(query, opening.run)?;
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

pub(crate) async fn open(opening: Opening<'_>, source: &AthenaSource) -> Result<Opened, Unopened> {
    let athena = Athena::in_region(source.place.region.as_deref()).await.map_err(Unopened::of(&opening))?;
    let mut opened = Opened::default();
    let id = match opening.run.learned.executions.get(opening.name) {
        Some(id) => id.clone(),
        None => {
            let restricted = access::restrict(opening, &mut InformationSchema::new(opening, &source.place)).await?;
            let mut query = with_values(&opening, source, &restricted.sql).map_err(Unopened::of(&opening))?;
            opened.queries.push((opening.name.to_owned(), restricted));
            // This has Athena plan the query and tell its columns, without a scan.
            query.sql = format!("select * from ({}\n) limit 0", query.sql);
            run_here(&athena, query, opening.run).await.map_err(Unopened::of(&opening))?
        }
    };
    let table = read(&athena, &id, opening, &source.place).await.map_err(Unopened::of(&opening))?;
    opened.tables.push((opening.name.to_owned(), table));
    Ok(opened)
}

pub(crate) async fn all_tables(opening: Opening<'_>, place: &AthenaPlace) -> Result<Vec<(TablePath, StoredTable)>> {
    access::all_tables(opening, &mut InformationSchema::new(opening, place)).await
}

async fn read(athena: &Athena, id: &str, opening: Opening<'_>, place: &AthenaPlace) -> Result<OpenTable> {
    let columns = athena.columns(id).await?;
    let heading = Heading::new(opening, columns.iter().map(|column| (column.name.clone(), Reader::new(column))));
    if opening.is_check {
        return heading.without_rows(opening);
    }
    heading.with_rows(opening, result_blocks(athena, id, place, columns.len()).await?, Turn::Last).await
}

async fn result_blocks(athena: &Athena, id: &str, place: &AthenaPlace, width: usize) -> Result<Blocks> {
    let file = athena.execution(id).await?.result_file.ok_or_else(|| {
        SourceError::refused(
            "Athena wrote no result to S3; give the workgroup a result location in place of managed results",
        )
    })?;
    Ok(csv::blocks(files::read_in_ranges(&file, place.region.as_deref()).await?, width))
}

/// Runs a query that scans nothing, for `check`, and gives the execution's id.
async fn run_here(athena: &Athena, query: AthenaQuery, run: &Run) -> Result<String, Located> {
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
