use std::{sync::Arc, time::Duration};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_sdk_sqs::types::QueueAttributeName::{QueueArn, RedrivePolicy};
use reportq_aws::SqsQueue;
use reportq_reports::{Caller, Expiry, Hashcode, Report, Request};
use reportq_tests::{Rig, caller};
use reportq_world::{RealWorld, World};
use serde_json::json;

pub async fn rig() -> Arc<Rig> {
    Rig::start(1, Expiry::Ttl).await
}

pub fn me() -> Caller {
    caller("me")
}

pub async fn pass(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

pub async fn ask(rig: &Rig, request: &Request) -> Hashcode {
    rig.lifecycle.requester.request(&me(), request).await.unwrap().hashcode
}

/// Waits for the report's end, with the sweeper running each minute.
pub async fn ended(rig: &Rig, hashcode: Hashcode) -> Report {
    for second in 1..3600 {
        pass(1).await;
        if rig.row(hashcode).status().has_ended() {
            assert_eq!(rig.broken_promises(), [""; 0]);
            return rig.row(hashcode);
        }
        if second % 60 == 0 {
            rig.lifecycle.sweeper.sweep().await;
        }
    }
    panic!("it never ended: {:?}", rig.row(hashcode));
}

pub fn attempts_made(rig: &Rig) -> usize {
    rig.source.attempts.lock().unwrap().len()
}

pub fn told(rig: &Rig) -> Vec<String> {
    let mut statuses: Vec<_> = rig.receiver.told.lock().unwrap().values().map(|(_, status)| status.clone()).collect();
    statuses.sort();
    statuses
}

pub async fn localstack() -> SdkConfig {
    let url = std::env::var("REPORTQ_TEST_LOCALSTACK").expect("this test needs LocalStack, which tests/run starts");
    assert!(url.starts_with("http://127.0.0.1:") || url.starts_with("http://localhost:"), "tests stay on loopback");
    let credentials = Credentials::new("test", "test", None, None, "test");
    aws_config::defaults(BehaviorVersion::latest())
        .region(Region::new("us-east-1"))
        .credentials_provider(credentials)
        .endpoint_url(url)
        .load()
        .await
}

pub fn unique_name() -> String {
    format!("test-{:x}", RealWorld.random())
}

/// A queue whose messages go to its DLQ after `receives`, and that DLQ's ARN.
pub async fn sqs_queue(receives: u32) -> (SqsQueue, String) {
    let client = aws_sdk_sqs::Client::new(&localstack().await);
    let dlq_url = client.create_queue().queue_name(unique_name()).send().await.unwrap().queue_url.unwrap();
    let attributes = client.get_queue_attributes().queue_url(&dlq_url).attribute_names(QueueArn).send().await.unwrap();
    let arn = attributes.attributes.unwrap()[&QueueArn].clone();
    let policy = json!({ "deadLetterTargetArn": arn, "maxReceiveCount": receives }).to_string();
    let created =
        client.create_queue().queue_name(unique_name()).attributes(RedrivePolicy, policy).send().await.unwrap();
    (SqsQueue { client, url: created.queue_url.unwrap(), dlq_url }, arn)
}

pub async fn receive(queue: &SqsQueue) -> Option<aws_sdk_sqs::types::Message> {
    let request = queue.client.receive_message().queue_url(&queue.url).wait_time_seconds(1);
    request.message_system_attribute_names("All".into()).send().await.unwrap().messages.unwrap_or_default().pop()
}
