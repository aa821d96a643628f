//! The DLQ on LocalStack's SQS, with the embedded table.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use chrono::DateTime;
use reportq_aws::SqsQueue;
use reportq_embedded::Database;
use reportq_outbox::{Outbox, Tables};
use reportq_reports::{
    Adapters, Disposition, Expiry, Lifecycle, NoMeter, Queue, Receipt, Settings, Status, Store, Worker,
};
use reportq_tests::request;
use reportq_world::RealWorld;

use crate::support::*;

/// Does what Lambda's poller does, until the queue has nothing to give.
async fn drain(queue: &SqsQueue, worker: &Worker) {
    while let Some(message) = receive(queue).await {
        let time = |name: &str| {
            DateTime::from_timestamp_millis(message.attributes().unwrap()[&name.into()].parse().unwrap()).unwrap()
        };
        let (enqueued_at, first_received_at) = (time("SentTimestamp"), time("ApproximateFirstReceiveTimestamp"));
        let delivery = Receipt { body: message.body().unwrap().into(), enqueued_at, first_received_at };
        let receipt = message.receipt_handle().unwrap();
        match worker.work(&delivery, Duration::from_secs(60)).await {
            Disposition::Delete => {
                _ = queue.client.delete_message().queue_url(&queue.url).receipt_handle(receipt).send().await.unwrap()
            }
            Disposition::RetryAfter(_) | Disposition::DeadLetter => {
                queue.show_again(receipt, Duration::ZERO).await.unwrap()
            }
        }
    }
}

#[tokio::test]
async fn both_redrives_bring_a_dead_letter_to_success_and_empty_the_dlq() {
    let (stand_ins, (queue, dlq_arn)) = (rig().await, sqs_queue(4).await);
    let (queue, client, world) = (Arc::new(queue), Database::memory().unwrap().client(), Arc::new(RealWorld));
    let store = Store { client: client.clone(), table: "reports".into(), expiry: Expiry::Ttl };
    let tables = Tables { client, pending: "pending".into(), history: "history".into() };
    store.create().await.and(tables.create().await).unwrap();
    let settings = Settings { max_attempts: 2, retry_base: Duration::from_millis(1), ..Settings::default() };
    let adapters = Adapters {
        store,
        schedules: stand_ins.lifecycle.writer.schedules.clone(),
        outbox: Outbox::new(tables, settings.outbox_policy(), world.clone()).with_handler(stand_ins.receiver.clone()),
        queue: queue.clone(),
        files: Arc::new(stand_ins.bucket.clone()),
        catalogs: stand_ins.catalogs.clone(),
        generator: stand_ins.source.clone(),
        meter: Arc::new(NoMeter),
        world,
    };
    let lifecycle = Lifecycle::new(adapters, settings);
    let worker = &lifecycle.worker;

    for is_native in [true, false] {
        stand_ins.source.is_down.store(true, Relaxed);
        let hashcode = lifecycle.requester.request(&me(), &request("plain", "quick", "")).await.unwrap().hashcode;
        drain(&queue, worker).await;
        assert!(lifecycle.writer.store.get(hashcode).await.unwrap().unwrap().is_dead_letter());
        let dead = queue.receive_dead().await.unwrap();
        assert_eq!(dead.len(), 1);
        queue.release_dead(&dead[0]).await.unwrap();

        stand_ins.source.is_down.store(false, Relaxed);
        if is_native {
            // A return within the margin for clocks is not taken for a redrive.
            pass(4).await;
            queue.client.start_message_move_task().source_arn(&dlq_arn).send().await.unwrap();
            pass(1).await;
        } else {
            lifecycle.redriver.redrive(None).await.unwrap();
        }
        drain(&queue, worker).await;
        assert_eq!(
            lifecycle.writer.store.get(hashcode).await.unwrap().unwrap().status(),
            Status::Succeeded,
            "native: {is_native}"
        );
        assert!(queue.receive_dead().await.unwrap().is_empty());
    }
}
