use aws_lambda_events::dynamodb::Event;
use lambda_runtime::{LambdaEvent, service_fn};
use reportq_failure::Unavailable;
use reportq_reports::{Cleaner, decode_removed_row};

use super::{Error, failures};

/// Cleans up after each row that TTL or a caller has removed.
pub async fn serve_removals(cleaner: Cleaner) -> Result<(), Error> {
    let cleaner = &cleaner;
    lambda_runtime::run(service_fn(|event: LambdaEvent<Event>| async move {
        for record in event.payload.records.into_iter().filter(|record| record.event_name == "REMOVE") {
            if let Err(error) = clean_up(cleaner, record.change.old_image).await {
                tracing::error!(%error, "the stream starts again from this record");
                return Ok(failures([record.change.sequence_number]));
            }
        }
        Ok::<_, Error>(failures([]))
    }))
    .await
}

async fn clean_up(cleaner: &Cleaner, old_image: serde_dynamo::Item) -> Result<(), Unavailable> {
    match decode_removed_row(old_image.into())? {
        Some(report) => cleaner.clean_up(&report).await,
        None => Ok(()),
    }
}
