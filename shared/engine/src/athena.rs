//! Sees a report's Athena queries to their end, over as many attempts as they take.

use std::{collections::BTreeMap, time::Duration};

use futures::future::try_join_all;
use reportq_failure::{ErrorCode, Failure};
use reportq_reports::{ExternalQuery, Job, Output};
use reportq_sources::athena::{Athena, Execution, Started, State};
use reportq_table::{AthenaQuery, SourceError};
use reportq_world::Backoff;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

const POLL: Backoff = Backoff { base: Duration::from_millis(100), longest: Duration::from_secs(1) };

/// The finished queries' ids by table, or `None` if one goes on. Only the attempt that starts a query waits for it,
/// for `patience` at most. A later one looks once.
pub(crate) async fn finish(
    queries: Vec<AthenaQuery>,
    job: &Job,
    output: &Output,
    patience: Duration,
) -> Result<Option<BTreeMap<String, String>>, Failure> {
    let deadline = Instant::now() + patience.min(job.time_limit / 2);
    let finishing = queries.into_iter().map(async |query| {
        let table = query.table.clone();
        let id = finish_one(query, job, output, deadline)
            .await
            .map_err(|error| error.within(format_args!("table `{table}`")))?;
        Ok::<_, SourceError>(id.map(|id| (table, id)))
    });
    Ok(try_join_all(finishing).await?.into_iter().collect())
}

async fn finish_one(
    query: AthenaQuery,
    job: &Job,
    output: &Output,
    deadline: Instant,
) -> Result<Option<String>, SourceError> {
    let (athena, table) = (Athena::in_region(query.place.region.as_deref()).await?, query.table.clone());
    let (id, deadline) = match output.queries.get(&table).id {
        Some(id) => (id, Instant::now()),
        None => match start(athena.clone(), query, job, output).await? {
            Some(id) => (id, deadline),
            None => return Ok(None),
        },
    };
    for polls in 0.. {
        let Execution { state, scanned_bytes, .. } = athena.execution(&id).await?;
        output.queries.update(&table, |known| {
            known.scanned_bytes = known.scanned_bytes.max(scanned_bytes);
            known.is_running = matches!(state, State::Running);
            if matches!(state, State::Failed(_)) {
                *known = known.anew();
            }
        });
        match state {
            State::Succeeded => return Ok(Some(id)),
            State::Failed(error) => return Err(error),
            State::Running if Instant::now() >= deadline => break,
            State::Running => sleep(POLL.pause(polls)).await,
        }
    }
    Ok(None)
}

/// `None` if Athena takes no more queries for now.
async fn start(athena: Athena, query: AthenaQuery, job: &Job, output: &Output) -> Result<Option<String>, SourceError> {
    let (queries, known) = (output.queries.clone(), output.queries.get(&query.table));
    // Should this attempt die before the id is stored, the next sends the same token and gets the same query.
    let identity = serde_json::to_vec(&(job.hashcode, known.retries, &query));
    let token =
        hex::encode(Sha256::digest(identity.map_err(|why| SourceError::new(ErrorCode::Internal, why.to_string()))?));
    // On a task of its own, so that a cancel during the call still learns the id of what it must stop.
    let starting = output.clean_up.spawn(async move {
        let Started::Query(id) = athena.start(&query, Some(token)).await? else { return Ok(None) };
        let running = ExternalQuery { id: Some(id.clone()), region: query.place.region, is_running: true, ..known };
        queries.update(&query.table, |known| *known = running);
        Ok(Some(id))
    });
    starting.await?
}
