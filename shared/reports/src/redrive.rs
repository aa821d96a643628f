use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use reportq_catalog::Catalog;
use reportq_outbox::Page;
use tokio::time::Instant;

use crate::{
    Caller, DeadMessage, Failure, Hashcode, Lifecycle, Message, Order, Report, Request, Unavailable,
    request::{bind, find, receivers},
    store::Entry,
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

pub(crate) enum Reopening {
    Reopened(Box<Report>),
    Skipped(String),
}

impl Lifecycle {
    pub async fn dead_letters(&self, cursor: Option<&str>, limit: usize) -> Result<Page<Report>, Unavailable> {
        let entries = self.store.dead_letters(cursor, limit + 1).await?;
        let now = self.world.now();
        Ok(self.page(entries, limit, limit, Entry::due_cursor, |report| report.is_redrivable(now)).await?)
    }

    /// Reopens the dead letters among `chosen`, or all of them, and clears their copies from the DLQ.
    pub async fn redrive(&self, chosen: Option<Vec<Hashcode>>) -> Result<Redriven, Unavailable> {
        let (deadline, mut redriven) = (Instant::now() + REOPEN_FOR, Redriven::default());
        match chosen {
            Some(chosen) => self.reopen_each(chosen, deadline, &mut redriven).await?,
            None => self.reopen_all(deadline, &mut redriven).await?,
        }
        redriven.skipped.truncate(MAX_SKIPPED_LISTED);
        redriven.more |= !self.clear_dlq().await?;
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
        let reopen = |hashcode| async move {
            let outcome = match self.store.get(hashcode).await? {
                Some(report) => self.reopen(report, catalog, true).await?,
                None => Reopening::Skipped("there is no such report".into()),
            };
            Ok::<_, Unavailable>((hashcode, outcome))
        };
        let in_time = hashcodes.into_iter().take_while(move |_| Instant::now() < deadline);
        let outcomes: Vec<_> = stream::iter(in_time).map(reopen).buffered(AT_ONCE).try_collect().await?;
        redriven.more |= outcomes.len() < wanted;
        for (hashcode, outcome) in outcomes {
            match outcome {
                Reopening::Reopened(_) => redriven.hashcodes.push(hashcode),
                Reopening::Skipped(why) => redriven.skipped.push((hashcode, format!("{why:.500}"))),
            }
        }
        Ok(())
    }

    /// A dead letter runs under the current catalog or not at all: what its own allowed may be forbidden by now.
    pub(crate) async fn reopen(
        &self,
        report: Report,
        current: Option<&Catalog>,
        enqueue: bool,
    ) -> Result<Reopening, Unavailable> {
        let not_dead = || Reopening::Skipped("it is not a dead letter".into());
        if !report.is_redrivable(self.world.now()) {
            return Ok(not_dead());
        }
        let order = match self.recheck(&report, current).await {
            Ok(order) => order,
            Err(Failure { reason, retry_after: None }) => return Ok(Reopening::Skipped(reason.detail)),
            Err(Failure { reason, .. }) => return Err(Unavailable(reason.detail)),
        };
        let advanced = self.advance(report, |report, now| report.reopen(&order, enqueue, now)).await?;
        Ok(advanced
            .report
            .filter(|_| advanced.moved)
            .map_or_else(not_dead, |report| Reopening::Reopened(report.into())))
    }

    /// Checks the caller's request again, with the claims that it had.
    async fn recheck(&self, report: &Report, catalog: Option<&Catalog>) -> Result<Order, Failure> {
        let refused = |why: &dyn std::fmt::Display| {
            Failure::permanent("bad_definition", format!("the current catalog refuses its request: {why}"))
        };
        let (order, catalog) = (&report.order, catalog.ok_or_else(|| refused(&"there is no catalog"))?);
        let mut given = self.load_params(report).await?;
        given.retain(|name, _| order.given.contains(name));
        let request = Request {
            report: order.report.clone(),
            params: given,
            format: order.format,
            timezone: order.timezone,
            max_age: None,
            user: order.user.clone(),
            data: self.load_data(report).await?,
        };
        // The reason is for an operator, who may see a definition's mistakes.
        let caller = Caller { id: report.owner.clone(), claims: order.claims.clone(), operator: true };
        let definition = find(catalog, &order.report, &caller).map_err(|why| refused(&why))?;
        let (params, _) = bind(&definition, &request, &caller.claims).map_err(|why| refused(&why))?;
        let (params, params_file) = self.store_params(report.hashcode, &params, order.params_file.as_ref()).await?;
        Ok(Order {
            catalog: catalog.version.clone(),
            params,
            params_file,
            keep_for: definition.ttl,
            receivers: receivers(catalog).unwrap_or_else(|| order.receivers.clone()),
            ..order.clone()
        })
    }

    /// Deletes the messages whose reports are dead letters no longer. Gives whether it saw them all.
    async fn clear_dlq(&self) -> Result<bool, Unavailable> {
        let (deadline, mut kept) = (Instant::now() + CLEAR_FOR, Vec::new());
        let saw_all = loop {
            let received = self.queue.receive_dead().await?;
            if received.is_empty() || Instant::now() >= deadline {
                let saw_all = received.is_empty();
                kept.extend(received);
                break saw_all;
            }
            let cleared = received.into_iter().map(|message| self.clear_if_stale(message));
            kept.extend(futures::future::try_join_all(cleared).await?.into_iter().flatten());
        };
        let show_again = |message| async move { self.queue.settle_dead(&message, true).await };
        stream::iter(kept).map(Ok).try_for_each_concurrent(4 * AT_ONCE, show_again).await?;
        Ok(saw_all)
    }

    /// Gives back a message that must stay: a dead letter's, or a malformed one that an operator should see.
    async fn clear_if_stale(&self, message: DeadMessage) -> Result<Option<DeadMessage>, Unavailable> {
        let Some(Message { hashcode, .. }) = Message::parse(&message.body) else { return Ok(Some(message)) };
        if self.store.get(hashcode).await?.is_some_and(|report| report.is_redrivable(self.world.now())) {
            return Ok(Some(message));
        }
        self.queue.settle_dead(&message, false).await?;
        Ok(None)
    }
}
