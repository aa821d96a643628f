use std::{
    collections::{HashSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use reportq_failure::Unavailable;
use reportq_reports::{DeadMessage, Hashcode, Message, Queue};
use tokio::sync::Semaphore;

/// A queue in memory that takes from each group in turn. It need not be durable, since the table refills it, and it
/// has no DLQ, since the table lists dead letters.
pub struct LocalQueue {
    inner: Mutex<Inner>,
    ready: Semaphore,
}

#[derive(Default)]
struct Inner {
    groups: VecDeque<(String, VecDeque<Message>)>,
    /// Reports with a message that is waiting, received or delayed. Another would add nothing.
    known: HashSet<Hashcode>,
}

impl Default for LocalQueue {
    fn default() -> Self {
        Self { inner: Mutex::default(), ready: Semaphore::new(0) }
    }
}

impl LocalQueue {
    /// The next message and its group. It must be followed by [`Self::delete`] or [`Self::show_again`].
    pub async fn receive(&self) -> (Message, String) {
        self.ready.acquire().await.expect("it is never closed").forget();
        let mut inner = self.inner();
        let (group, mut messages) = inner.groups.pop_front().expect("each permit stands for a message");
        let message = messages.pop_front().expect("no group is empty");
        if !messages.is_empty() {
            inner.groups.push_back((group.clone(), messages));
        }
        (message, group)
    }

    pub fn delete(&self, message: &Message) {
        self.inner().known.remove(&message.hashcode);
    }

    pub fn show_again(self: &Arc<Self>, message: Message, group: String, pause: Duration) {
        let queue = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(pause).await;
            queue.push(message, &group);
        });
    }

    pub(crate) fn offer(&self, message: Message, group: &str) {
        if self.inner().known.insert(message.hashcode) {
            self.push(message, group);
        }
    }

    fn push(&self, message: Message, group: &str) {
        let mut inner = self.inner();
        match inner.groups.iter_mut().find(|(name, _)| name == group) {
            Some((_, messages)) => messages.push_back(message),
            None => inner.groups.push_back((group.to_owned(), [message].into())),
        }
        self.ready.add_permits(1);
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Queue for LocalQueue {
    async fn send(&self, message: &Message, group: &str) -> Result<(), Unavailable> {
        self.offer(message.clone(), group);
        Ok(())
    }

    async fn receive_dead(&self) -> Result<Vec<DeadMessage>, Unavailable> {
        Ok(Vec::new())
    }

    async fn delete_dead(&self, _: &DeadMessage) -> Result<(), Unavailable> {
        Ok(())
    }

    async fn release_dead(&self, _: &DeadMessage) -> Result<(), Unavailable> {
        Ok(())
    }
}
