use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use reportq_failure::Unavailable;
use reportq_outbox::{Event, Relay, SendError, Ticket};
use reportq_reports::{DeadMessage, Message, Queue, relay_lane};

use crate::failed;

/// Longer than a redrive call, so that it sees each message once.
const HIDE_DEAD_FOR_SECONDS: i32 = 30;

pub struct SqsQueue {
    pub client: Client,
    pub url: String,
    pub dlq_url: String,
}

impl SqsQueue {
    /// Shows a received message again after `pause`, in place of the queue's much longer visibility timeout.
    pub async fn show_again(&self, receipt: &str, pause: Duration) -> Result<(), Unavailable> {
        self.change_visibility(&self.url, receipt, pause).await
    }

    async fn change_visibility(&self, url: &str, receipt: &str, pause: Duration) -> Result<(), Unavailable> {
        let request = self.client.change_message_visibility().queue_url(url).receipt_handle(receipt);
        // Rounded up: a message that comes early spends one of its receives for nothing.
        let sent = request.visibility_timeout(pause.as_secs_f64().ceil() as i32).send().await;
        sent.map(drop).map_err(failed("SQS ChangeMessageVisibility"))
    }
}

/// The group makes it a fair queue.
async fn send(client: &Client, url: &str, body: String, group: &str) -> Result<(), Unavailable> {
    let request = client.send_message().queue_url(url).message_body(body).message_group_id(group);
    request.send().await.map(drop).map_err(failed("SQS SendMessage"))
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, message: &Message, group: &str) -> Result<(), Unavailable> {
        send(&self.client, &self.url, message.body(), group).await
    }

    async fn receive_dead(&self) -> Result<Vec<DeadMessage>, Unavailable> {
        let request = self.client.receive_message().queue_url(&self.dlq_url).max_number_of_messages(10);
        // With no wait, SQS asks only some of its servers, and may find nothing in a queue that has messages.
        let request = request.wait_time_seconds(1).visibility_timeout(HIDE_DEAD_FOR_SECONDS);
        let received = request.send().await.map_err(failed("SQS ReceiveMessage"))?.messages.unwrap_or_default();
        Ok(received
            .into_iter()
            .filter_map(|m| Some(DeadMessage { body: m.body?, receipt: m.receipt_handle? }))
            .collect())
    }

    async fn release_dead(&self, message: &DeadMessage) -> Result<(), Unavailable> {
        self.change_visibility(&self.dlq_url, &message.receipt, Duration::ZERO).await
    }

    async fn delete_dead(&self, message: &DeadMessage) -> Result<(), Unavailable> {
        let request = self.client.delete_message().queue_url(&self.dlq_url).receipt_handle(&message.receipt);
        request.send().await.map(drop).map_err(failed("SQS DeleteMessage"))
    }
}

/// Passes webhooks to the relay function, so that no other function ever waits for a receiver.
pub(crate) struct SqsRelay {
    pub client: Client,
    pub url: String,
}

#[async_trait]
impl Relay for SqsRelay {
    fn lane(&self, event: &Event) -> Option<String> {
        relay_lane(event)
    }

    async fn hand_over(&self, lane: &str, ticket: Ticket) -> Result<(), SendError> {
        let mut body = serde_json::json!(ticket);
        body["format"] = 1.into();
        send(&self.client, &self.url, body.to_string(), lane).await.map_err(SendError::transient)
    }
}
