//! The relay queue, and the receiver at its far end.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use reportq_outbox::{Event, Handler, Relay, SendError, Ticket};
use reportq_reports::{Hashcode, WEBHOOK, relay_lane};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{Faults, lock};

pub struct Receiver {
    pub faults: Arc<Faults>,
    pub tickets: mpsc::UnboundedSender<Ticket>,
    /// The report and status that each event id told of.
    pub told: Mutex<BTreeMap<String, (Hashcode, String)>>,
    /// The body of each event id that told of a run or a delivery.
    pub notices: Mutex<BTreeMap<String, Value>>,
}

#[async_trait]
impl Relay for Receiver {
    fn lane(&self, event: &Event) -> Option<String> {
        relay_lane(event)
    }

    async fn hand_over(&self, _: &str, ticket: Ticket) -> Result<(), SendError> {
        let send = || {
            if !self.faults.strikes("dropped message", 3.0) {
                let _ = self.tickets.send(ticket);
            }
        };
        self.faults.around("SendMessage", send).await.map_err(SendError::transient)
    }
}

#[async_trait]
impl Handler for Receiver {
    fn supports(&self, kind: &str) -> bool {
        kind == WEBHOOK
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        let body = &event.payload["body"];
        if !body["type"].as_str().expect("the body has it").starts_with("report.") {
            let note = || _ = lock(&self.notices).insert(event.id.clone(), body.clone());
            return self.faults.around("Webhook", note).await.map_err(SendError::transient);
        }
        let field = |name: &str| body["data"][name].as_str().expect("the body has it");
        let told = (field("hashcode").parse().expect("it is a hashcode"), field("status").to_owned());
        self.faults
            .around("Webhook", || _ = lock(&self.told).insert(event.id.clone(), told))
            .await
            .map_err(SendError::transient)
    }
}
