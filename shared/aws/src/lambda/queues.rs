use std::{sync::Arc, time::Duration};

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use chrono::DateTime;
use futures::future::join_all;
use lambda_runtime::{Context, LambdaEvent, service_fn};
use reportq_outbox::{Outbox, Ticket};
use reportq_reports::{Disposition, Generator, Receipt, Worker};

use super::{Error, failures, time_left};
use crate::{SqsQueue, Stack};

/// Time to record the attempt and abort its upload.
const CLEAN_UP: Duration = Duration::from_secs(20);
const BOUNCE_AFTER: Duration = Duration::from_secs(1);

pub async fn serve_jobs(stack: Stack, generator: Arc<dyn Generator>) -> Result<(), Error> {
    let (queue, worker) = (&*stack.jobs()?, &stack.worker(generator)?);
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        let mut failed = Vec::new();
        for record in event.payload.records {
            if !work(worker, queue, &record, &event.context).await {
                failed.push(record.message_id);
            }
        }
        Ok::<_, Error>(failures(failed))
    }))
    .await
}

/// Gives whether the message is done with.
async fn work(worker: &Worker, queue: &SqsQueue, record: &SqsMessage, context: &Context) -> bool {
    let time = |name: &str| DateTime::from_timestamp_millis(record.attributes.get(name)?.parse().ok()?);
    let receipt = Receipt {
        body: record.body.clone().unwrap_or_default(),
        enqueued_at: time("SentTimestamp").unwrap_or_default(),
        first_received_at: time("ApproximateFirstReceiveTimestamp").unwrap_or_default(),
    };
    let pause = match worker.work(&receipt, time_left(context, CLEAN_UP)).await {
        Disposition::Delete => return true,
        Disposition::RetryAfter(pause) => pause,
        Disposition::DeadLetter => BOUNCE_AFTER,
    };
    if let Err(error) = queue.show_again(record.receipt_handle.as_deref().unwrap_or_default(), pause).await {
        tracing::warn!(%error, "the message waits out the queue's visibility timeout");
    }
    false
}

pub async fn serve_relay(outbox: Outbox) -> Result<(), Error> {
    let outbox = &outbox;
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        join_all(event.payload.records.iter().map(|record| relay(outbox, record))).await;
        // No message needs to come again: an event that was not sent is still pending, for the sweeper.
        Ok::<_, Error>(failures([]))
    }))
    .await
}

async fn relay(outbox: &Outbox, record: &SqsMessage) {
    let Ok(ticket) = serde_json::from_str::<Ticket>(record.body.as_deref().unwrap_or_default()) else {
        return tracing::error!(message_id = record.message_id, "a malformed ticket is dropped");
    };
    match outbox.deliver(&ticket).await {
        Ok(sent) => tracing::info!(event = ticket.id, ?sent, "relayed"),
        Err(error) => tracing::warn!(event = ticket.id, %error, "the event stays pending"),
    }
}
