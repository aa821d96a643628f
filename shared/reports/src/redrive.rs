//! Lists dead letters and runs them again, for operators.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use reportq_dynamo::Page;
use reportq_failure::Unavailable;
use tokio::time::Instant;

use crate::{
    Catalogs, DeadMessage, Files, Hashcode, Message, Queue, Report, Writer,
    paging::page,
    reopen::{Reopening, reopen},
    store::Entry,
    transitions::Wakeup,
};

const BATCH: usize = 100;
const AT_ONCE: usize = 8;
/// With the clearing of the DLQ, this keeps a call inside API Gateway's 30 seconds.
const REOPEN_FOR: Duration = Duration::from_secs(10);
const CLEAR_FOR: Duration = Duration::from_secs(12);
/// Keeps the answer inside Lambda's 6 MB.
const MAX_SKIPPED_LISTED: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Redriven {
    pub hashcodes: Vec<Hashcode>,
    /// Each with the reason.
    pub skipped: Vec<(Hashcode, String)>,
    /// Time ran out, so the call should be repeated.
    pub more: bool,
}

#[derive(Clone)]
pub struct Redriver {
    pub writer: Writer,
    pub catalogs: Arc<dyn Catalogs>,
    pub files: Arc<dyn Files>,
    pub queue: Arc<dyn Queue>,
}

impl Redriver {
    pub async fn dead_letters(&self, cursor: Option<&str>, limit: usize) -> Result<Page<Report>, Unavailable> {
        let entries = self.writer.store.dead_letters(cursor, limit + 1).await?;
        let now = self.writer.world.now();
        Ok(page(&self.writer.store, entries, limit, limit, Entry::due_cursor, |report| report.is_redrivable(now))
            .await?)
    }

    /// Reopens the dead letters among `chosen`, or all of them, and clears their copies from the DLQ.
    pub async fn redrive(&self, chosen: Option<Vec<Hashcode>>) -> Result<Redriven, Unavailable> {
        let (deadline, mut redriven) = (Instant::now() + REOPEN_FOR, Redriven::default());
        match chosen {
            Some(chosen) => self.reopen_each(chosen, deadline, &mut redriven).await?,
            None => self.reopen_all(deadline, &mut redriven).await?,
        }
        redriven.skipped.truncate(MAX_SKIPPED_LISTED);
        self.clear_dlq(&mut redriven).await?;
        Ok(redriven)
    }

    async fn reopen_all(&self, deadline: Instant, redriven: &mut Redriven) -> Result<(), Unavailable> {
        let mut cursor = None;
        loop {
            let page = self.dead_letters(cursor.as_deref(), BATCH).await?;
            self.reopen_each(page.items.iter().map(|report| report.hashcode).collect(), deadline, redriven).await?;
            cursor = page.next;
            if cursor.is_none() || redriven.more {
                return Ok(());
            }
        }
    }

    /// Begins none after the deadline.
    async fn reopen_each(
        &self,
        hashcodes: Vec<Hashcode>,
        deadline: Instant,
        redriven: &mut Redriven,
    ) -> Result<(), Unavailable> {
        let (catalog, wanted) = (self.catalogs.current().await?, hashcodes.len());
        let catalog = catalog.as_deref();
        let reopen_one = |hashcode| async move {
            let outcome = match self.writer.store.get(hashcode).await? {
                Some(report) => reopen(&self.writer, &*self.files, report, catalog, Wakeup::SendMessage).await?,
                None => Reopening::Skipped("there is no such report".into()),
            };
            Ok::<_, Unavailable>((hashcode, outcome))
        };
        let in_time = hashcodes.into_iter().take_while(move |_| Instant::now() < deadline);
        let outcomes: Vec<_> = stream::iter(in_time).map(reopen_one).buffered(AT_ONCE).try_collect().await?;
        redriven.more |= outcomes.len() < wanted;
        for (hashcode, outcome) in outcomes {
            match outcome {
                Reopening::Reopened(_) => redriven.hashcodes.push(hashcode),
                Reopening::Skipped(why) => redriven.skipped.push((hashcode, format!("{why:.500}"))),
            }
        }
        Ok(())
    }

    /// Deletes the messages whose reports are dead letters no longer.
    async fn clear_dlq(&self, redriven: &mut Redriven) -> Result<(), Unavailable> {
        let (deadline, mut kept) = (Instant::now() + CLEAR_FOR, Vec::new());
        loop {
            let received = self.queue.receive_dead().await?;
            if received.is_empty() || Instant::now() >= deadline {
                redriven.more |= !received.is_empty();
                kept.extend(received);
                break;
            }
            let cleared = received.into_iter().map(|message| self.clear_if_stale(message));
            kept.extend(futures::future::try_join_all(cleared).await?.into_iter().flatten());
        }
        let show_again = |message| async move { self.queue.release_dead(&message).await };
        stream::iter(kept).map(Ok).try_for_each_concurrent(4 * AT_ONCE, show_again).await
    }

    /// Gives back a message that must stay: a dead letter's, or a malformed one that an operator should see.
    async fn clear_if_stale(&self, message: DeadMessage) -> Result<Option<DeadMessage>, Unavailable> {
        let Some(Message { hashcode, .. }) = Message::parse(&message.body) else { return Ok(Some(message)) };
        if self.writer.store.get(hashcode).await?.is_some_and(|report| report.is_redrivable(self.writer.world.now())) {
            return Ok(Some(message));
        }
        self.queue.delete_dead(&message).await?;
        Ok(None)
    }
}
