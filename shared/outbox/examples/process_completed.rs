//! A service with no reports in sight: it records a finished process and tells of it, through a flaky handler.
//!
//! Run it with `cargo run -p reportq-outbox --example process_completed`.

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_sdk_dynamodb::types::ScalarAttributeType::S;
use reportq_dynamo::{self as dynamo, Expect, TableSchema, text};
use reportq_embedded::Database;
use reportq_outbox::{Event, Handler, Outbox, Policy, RealWorld, SendError, State, Tables};
use serde_json::json;

struct FlakyMailer;

#[async_trait]
impl Handler for FlakyMailer {
    fn supports(&self, kind: &str) -> bool {
        kind == "process.completed"
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        if event.retry_count < 10 { Err(SendError::transient("the mail server is down")) } else { Ok(()) }
    }
}

async fn complete_a_process() -> Result<Event, Box<dyn Error>> {
    let client = Database::memory()?.client();
    let key = vec![("id", S)];
    let processes = TableSchema { name: "processes", key, indexes: vec![], ttl_attribute: None };
    processes.create(&client).await?;
    let tables = Tables { client: client.clone(), pending: "pending".into(), history: "history".into() };
    tables.create().await?;
    let policy = Policy::with_retry_base(Duration::from_millis(1));
    let outbox = Outbox::new(tables, policy, Arc::new(RealWorld)).with_handler(Arc::new(FlakyMailer));

    let event = outbox.event("process.completed", json!({ "process": "p-17" }))?;
    let process = [("id".into(), text("p-17")), ("status".into(), text("completed"))];
    client
        .transact_write_items()
        .transact_items(dynamo::put("processes", process.into(), Expect::Anything))
        .transact_items(outbox.stage(&event))
        .send()
        .await?;
    outbox.dispatch(vec![event.clone()]).await;

    loop {
        outbox.sweep().await?;
        if let Some(ended) = outbox.find(&event.id).await?.filter(|event| event.state != State::Pending) {
            return Ok(ended);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let event = complete_a_process().await?;
    println!("{} is in {:?} after {} failed sends", event.kind, event.state, event.retry_count);
    Ok(())
}

#[tokio::test]
async fn ten_failures_then_history() {
    let event = complete_a_process().await.unwrap();
    assert_eq!((event.state, event.retry_count), (State::History, 10));
    assert!(event.last_retry_at.is_some() && event.ended_at >= event.last_retry_at);
}
