//! SQS, its redrive policy, and the Lambda poller.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use reportq_failure::Unavailable;
use reportq_reports::{DeadMessage, Disposition, Message, Queue, Receipt, Worker};
use reportq_world::World;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use crate::{Faults, lock, process::Process};

pub const FUNCTION_TIMEOUT: Duration = Duration::from_secs(12);
const VISIBILITY_TIMEOUT: Duration = Duration::from_secs(6 * FUNCTION_TIMEOUT.as_secs());
const MAX_RECEIVES: usize = 8;

pub struct Sqs {
    pub faults: Arc<Faults>,
    pub arrivals: mpsc::UnboundedSender<Receipt>,
    /// Each dead message's body and when it is next visible, by its receipt.
    pub dlq: Mutex<BTreeMap<String, (String, Instant)>>,
    pub loses_everything: AtomicBool,
}

impl Sqs {
    pub fn enqueue(&self, body: String) {
        let now = self.faults.now();
        let _ = self.arrivals.send(Receipt { body, enqueued_at: now, first_received_at: now });
    }

    /// `StartMessageMoveTask`.
    pub fn move_back_from_dlq(&self) {
        std::mem::take(&mut *lock(&self.dlq)).into_values().for_each(|(body, _)| self.enqueue(body));
    }

    pub fn dead_bodies(&self) -> Vec<String> {
        lock(&self.dlq).values().map(|(body, _)| body.clone()).collect()
    }

    /// The whole life of one message.
    pub async fn deliver(&self, delivery: Receipt, worker: &Worker) {
        if self.loses_everything.load(Relaxed) || self.faults.strikes("dropped message", 3.0) {
            return;
        }
        if self.faults.strikes("duplicate message", 3.0) {
            let _ = self.arrivals.send(delivery.clone());
        }
        if self.faults.strikes("late message", 3.0) {
            sleep(self.faults.up_to(Duration::from_secs(600))).await;
        }
        let delivery = Receipt { first_received_at: self.faults.now(), ..delivery };
        for _ in 0..MAX_RECEIVES {
            let invocation = async {
                let disposition = worker.work(&delivery, FUNCTION_TIMEOUT).await;
                self.faults.around("SettleMessage", || disposition).await.ok()
            };
            let is_throttled = self.faults.strikes("throttled invocation", 2.0);
            let disposition = if is_throttled { None } else { Process::run(invocation).await.flatten() };
            match disposition {
                Some(Disposition::Delete) => return,
                Some(Disposition::RetryAfter(pause)) => sleep(pause).await,
                Some(Disposition::DeadLetter) => sleep(Duration::from_secs(1)).await,
                None => sleep(VISIBILITY_TIMEOUT).await,
            }
        }
        lock(&self.dlq).insert(self.faults.random().to_string(), (delivery.body, Instant::now()));
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn send(&self, message: &Message, _: &str) -> Result<(), Unavailable> {
        self.faults.around("SendMessage", || self.enqueue(message.body())).await
    }

    async fn receive_dead(&self) -> Result<Vec<DeadMessage>, Unavailable> {
        let receive = || {
            let mut dlq = lock(&self.dlq);
            let visible = dlq.iter_mut().filter(|(_, (_, visible_at))| *visible_at <= Instant::now());
            let hide = |(receipt, (body, visible_at)): (&String, &mut (String, Instant))| {
                *visible_at = Instant::now() + Duration::from_secs(30);
                DeadMessage { body: body.clone(), receipt: receipt.clone() }
            };
            visible.take(10).map(hide).collect()
        };
        self.faults.around("ReceiveMessage", receive).await
    }

    async fn delete_dead(&self, message: &DeadMessage) -> Result<(), Unavailable> {
        self.faults.around("SettleMessage", || _ = lock(&self.dlq).remove(&message.receipt)).await
    }

    async fn release_dead(&self, message: &DeadMessage) -> Result<(), Unavailable> {
        let show = || _ = lock(&self.dlq).get_mut(&message.receipt).map(|(_, visible_at)| *visible_at = Instant::now());
        self.faults.around("SettleMessage", show).await
    }
}
