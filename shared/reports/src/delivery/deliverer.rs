//! The outbox's handler that sends one delivery, and records what came of it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reportq_catalog::{Catalog, Destination, Locale, Lookup, MailDestination, PathDestination, Recipient, Word};
use reportq_outbox::{Event, Handler, SendError};
use serde::Deserialize;
use tokio::time::Instant;

use super::{
    Courier, Letter, MailLinks, Parcel, Placed, Unsubscription,
    turns::{Contender, Turn},
};
use crate::{
    Catalogs, DeliveryStatus, Files, Report, Writer,
    events::{DELIVER, DeliverPayload},
    setting,
    transitions::Try,
};

/// Base64 makes this just under the 10 MB that most mail servers take.
const MAX_ATTACHED_BYTES: u64 = 7_000_000;
/// Within the relay function's minute.
const SEND_TIMEOUT: Duration = Duration::from_secs(45);
/// A large file goes on at the next sweep.
const COPY_FOR: Duration = Duration::from_secs(30);
/// All of a report's deliveries write to its one row.
const RECORD_TRIES: usize = 6;

/// Where the links in a mail lead. It has no final slash.
#[derive(Clone, Debug)]
pub enum PublicUrl {
    Set(String),
    /// Nobody has said, so it is this machine's own.
    Local(String),
}

impl PublicUrl {
    pub fn from_env() -> Result<Option<Self>, String> {
        let Some(url) = setting::<url::Url>("REPORTQ_PUBLIC_URL")? else { return Ok(None) };
        if !matches!(url.scheme(), "http" | "https") || url.query().is_some() || url.fragment().is_some() {
            return Err("REPORTQ_PUBLIC_URL must be an address such as https://reports.example.com".into());
        }
        Ok(Some(Self::Set(url.as_str().trim_end_matches('/').to_owned())))
    }
}

pub struct Deliverer {
    pub writer: Writer,
    pub catalogs: Arc<dyn Catalogs>,
    pub files: Arc<dyn Files>,
    pub courier: Arc<dyn Courier>,
    pub public_url: PublicUrl,
}

/// A pending delivery, with what it needs.
struct Consignment {
    report: Report,
    index: usize,
    parcel: Parcel,
    catalog: Arc<Catalog>,
}

#[async_trait]
impl Handler for Deliverer {
    fn supports(&self, kind: &str) -> bool {
        kind == DELIVER
    }

    fn send_timeout(&self) -> Option<Duration> {
        Some(SEND_TIMEOUT)
    }

    async fn send(&self, event: &Event) -> Result<(), SendError> {
        let Some((report, index)) = self.find(event).await? else { return Ok(()) };
        let retried = self.writer.advance(report, |report, now| report.retry_delivery(index, now)).await;
        let Some(report) = retried.map_err(SendError::transient)?.report() else { return Ok(()) };
        match report.deliveries[index].status {
            DeliveryStatus::Pending => {}
            DeliveryStatus::Failed => return Err(SendError::Final("the report has expired".into())),
            DeliveryStatus::Sent | DeliveryStatus::Skipped => return Ok(()),
        }
        let mut consignment = self.consign(report, index, event).await?;
        match self.deliver(&mut consignment).await {
            Ok(outcome) => self.record(consignment.report, index, outcome).await.map(drop),
            Err(error @ SendError::Transient { .. }) => {
                // This is only for show, and the event keeps the error too.
                let _ = self.record(consignment.report, index, Try::WillRetry(error.to_string())).await;
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    async fn give_up(&self, event: &Event, reason: &str) -> Result<(), SendError> {
        let Some((report, index)) = self.find(event).await? else { return Ok(()) };
        self.record(report.clone(), index, Try::Failed(reason.to_owned())).await?;
        if let Some(progress) = report.deliveries[index].progress.clone()
            && let Ok(consignment) = self.consign(report, index, event).await
            && let Ok(Destination::Path(path)) = consignment.destination()
        {
            self.courier.abandon(path, &consignment.parcel, &progress).await;
        }
        Ok(())
    }
}

impl Deliverer {
    /// `None` once the report is deleted.
    async fn find(&self, event: &Event) -> Result<Option<(Report, usize)>, SendError> {
        let payload = DeliverPayload::deserialize(&event.payload).map_err(|why| SendError::Final(why.to_string()))?;
        let report = self.writer.store.get(payload.hashcode).await.map_err(SendError::transient)?;
        Ok(report.filter(|report| payload.index < report.deliveries.len()).map(|report| (report, payload.index)))
    }

    /// The current catalog decides: what the report's own allowed may be forbidden by now.
    async fn consign(&self, report: Report, index: usize, event: &Event) -> Result<Consignment, SendError> {
        let catalog = self.catalogs.current().await.map_err(SendError::transient)?;
        let catalog = catalog.ok_or_else(|| SendError::transient("there is no catalog"))?;
        let file = report.file().cloned().ok_or_else(|| SendError::Final("the report has no file".into()))?;
        let parcel =
            Parcel { id: event.id.clone(), file, catalog_root: catalog.root.clone(), files: self.files.clone() };
        Ok(Consignment { report, index, parcel, catalog })
    }

    async fn deliver(&self, consignment: &mut Consignment) -> Result<Try, SendError> {
        let (delivery, destination) =
            (&consignment.report.deliveries[consignment.index], consignment.destination()?.clone());
        let to = delivery.to.as_deref().map(str::parse::<Recipient>).transpose().map_err(SendError::Final)?;
        let refused = |why: String| SendError::Final(format!("the destination `{}` now {why}", delivery.destination));
        destination.admits(consignment.report.sender(), to.as_ref()).map_err(refused)?;
        if matches!(&destination, Destination::Path(path) if path.requirements().is_some()) {
            // The catalog that made the file says whose rows it has, and the current one which claim is the tenant's.
            let report = &consignment.report;
            let own_catalog = self.catalogs.version(&report.spec.catalog).await.map_err(SendError::transient)?;
            for catalog in [&own_catalog, &consignment.catalog] {
                if let Lookup::Found(definition) = catalog.lookup(&report.spec.report) {
                    definition.check_delivery(&destination, report.sender().claims).map_err(refused)?;
                }
            }
        }
        match (destination, to) {
            (Destination::Mail(mail), Some(to)) => self.mail(consignment, &mail, to).await,
            (Destination::Path(path), None) if path.overwrite => self.replace(consignment, &path).await,
            (Destination::Path(path), None) => self.place(consignment, &path).await,
            _ => Err(refused("is of another kind".into())),
        }
    }

    async fn mail(
        &self,
        consignment: &Consignment,
        destination: &MailDestination,
        to: Recipient,
    ) -> Result<Try, SendError> {
        let Consignment { report, index, parcel, .. } = consignment;
        let (links, now) =
            (MailLinks { writer: self.writer.clone(), files: self.files.clone() }, self.writer.world.now());
        let (PublicUrl::Set(base) | PublicUrl::Local(base)) = &self.public_url;
        let unsubscription = report.spec.scheduled.as_ref().map(|scheduled| Unsubscription {
            schedule: scheduled.schedule.clone(),
            address: to.key(),
            action: consignment.phrase(Word::Unsubscribe),
            done: consignment.phrase(Word::Unsubscribed),
        });
        let unsubscribe_url = match unsubscription {
            Some(who) if links.has_left(&who).await.map_err(SendError::transient)? => {
                return Ok(Try::Skipped("the recipient has unsubscribed from this schedule".into()));
            }
            Some(who) => Some(base.clone() + &links.to_unsubscribe(who).await.map_err(SendError::transient)?),
            None => None,
        };

        let mut wordings = report.submission.sending.iter().flat_map(|sending| &sending.wordings);
        let wording = wordings.nth(report.deliveries[*index].item).cloned().unwrap_or_default();
        let (mut text, mut attachment) = (format!("{}\n", wording.message.trim_end()), None);
        if parcel.file.bytes <= MAX_ATTACHED_BYTES {
            attachment = Some((parcel.file.clone(), parcel.read(0..parcel.file.bytes).await?));
        } else {
            let path = links.to_file(report.hashcode).await.map_err(SendError::transient)?;
            text += &format!("\n{}\n{}:\n{base}{path}\n", parcel.file.name, consignment.phrase(Word::TooLarge));
        }
        text.extend(unsubscribe_url.iter().map(|url| format!("\n{}:\n{url}\n", consignment.phrase(Word::Unsubscribe))));

        let outcome = if attachment.is_some() { Try::Sent } else { Try::SentAsLink };
        let has_local_link =
            matches!(self.public_url, PublicUrl::Local(_)) && (attachment.is_none() || unsubscribe_url.is_some());
        let (id, subject) = (parcel.id.clone(), wording.subject);
        let letter = Letter { id, date: now, to, subject, text, attachment, unsubscribe_url, has_local_link };
        self.courier.mail(destination, letter).await.map(|()| outcome)
    }

    async fn replace(&self, consignment: &mut Consignment, destination: &PathDestination) -> Result<Try, SendError> {
        let Consignment { report, index, parcel, .. } = &*consignment;
        let path = format!("{}{}", destination.path, parcel.file.name);
        let contender =
            Contender { writer: &self.writer, path, delivery: parcel.id.clone(), asked_at: report.asked_at() };
        match contender.hold(SEND_TIMEOUT).await.map_err(SendError::transient)? {
            Turn::NotYet => Err(SendError::Unfinished),
            Turn::Overtaken => {
                if let Some(progress) = &report.deliveries[*index].progress {
                    self.courier.abandon(destination, parcel, progress).await;
                }
                Ok(Try::Skipped("a later report has gone to this path".into()))
            }
            Turn::Ours => {
                let outcome = self.place(consignment, destination).await;
                // If this fails, the next one waits a little longer.
                let _ = contender.hold(Duration::ZERO).await;
                outcome
            }
        }
    }

    async fn place(&self, consignment: &mut Consignment, destination: &PathDestination) -> Result<Try, SendError> {
        let (index, deadline) = (consignment.index, Instant::now() + COPY_FOR);
        while Instant::now() < deadline {
            let progress = consignment.report.deliveries[index].progress.as_deref();
            let Placed::Partly(progress) = self.courier.place(destination, &consignment.parcel, progress).await? else {
                return Ok(Try::Sent);
            };
            match self.record(consignment.report.clone(), index, Try::Got(progress.clone())).await? {
                Some(report) if report.deliveries[index].status == DeliveryStatus::Pending => {
                    consignment.report = report
                }
                _ => {
                    self.courier.abandon(destination, &consignment.parcel, &progress).await;
                    return Ok(Try::Skipped("the report was deleted".into()));
                }
            }
        }
        Err(SendError::Unfinished)
    }

    async fn record(&self, report: Report, index: usize, outcome: Try) -> Result<Option<Report>, SendError> {
        let mut tries = 1;
        loop {
            match self.writer.advance(report.clone(), |report, now| report.note_delivery(index, &outcome, now)).await {
                Ok(advanced) => return Ok(advanced.report()),
                Err(error) if tries == RECORD_TRIES => return Err(SendError::transient(error)),
                Err(error) => _ = self.writer.pause_after(error, tries as u32).await,
            }
            tries += 1;
        }
    }
}

impl Consignment {
    fn destination(&self) -> Result<&Destination, SendError> {
        let name = &self.report.deliveries[self.index].destination;
        let destinations =
            self.catalog.destinations().map_err(|_| SendError::transient("destinations.toml has a mistake"))?;
        destinations
            .by_name
            .get(name)
            .ok_or_else(|| SendError::Final(format!("the catalog no longer has the destination `{name}`")))
    }

    fn phrase(&self, word: Word) -> String {
        let (words, locale) =
            (self.catalog.words().cloned().unwrap_or_default(), self.report.spec.options.locale.clone());
        words.find(word, &locale.unwrap_or(Locale::ENGLISH)).1.in_form("other").to_owned()
    }
}
