//! Makes a report for each row of a list, a few at a time, going on from where the run says that it stopped.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;
use reportq_catalog::{Catalog, InvalidField};
use reportq_failure::{ErrorCode, Failure, Unavailable};

use super::{
    Run,
    author::Mandate,
    rows::{self, Row},
    run::{Listing, Stage},
    runner::{ACTIONS_IN_A_STEP, Runner, Step},
};
use crate::{
    Reason, Refusal, Report, ReportFile, Scheduled,
    admission::admit,
    events,
    schedule_table::{Guard, Key, Record},
    spec::digest,
    writer::changes::Change,
};

const MAX_ROWS: u64 = 1_000_000;
/// The first is enough for a step's rows. The second holds the longest row whose parameters could be admitted.
const BYTES_READ: [u64; 2] = [32 << 10, 1 << 20];
/// Enough to keep the workers busy between sweeps, and few enough that an export never waits long behind them.
const ACTIVE_FOR_EACH_WORKER: usize = 16;
const NAMES_LAST: Duration = Duration::from_secs(31 * 24 * 3600);

fn failure(code: ErrorCode, detail: impl std::fmt::Display) -> Reason {
    Reason::from(&Failure::new(code, detail))
}

impl Runner {
    /// `None` while enough of its reports are active.
    pub(super) async fn start_rows(&self, run: &Run, listing: &Listing) -> Result<Option<Step>, Unavailable> {
        let (requester, settings) = (&self.requester, self.requester.settings);
        let active = run.counts.unwrap_or_default().active() as usize;
        let Some(room) = (ACTIVE_FOR_EACH_WORKER * settings.workers).checked_sub(active).filter(|room| *room > 0)
        else {
            return Ok(None);
        };
        if let Some(current) = requester.catalogs.current().await?
            && self.was_removed(&listing.saved, &current).await?
        {
            return Ok(Some(Run { stage: Stage::Stopped, ..run.clone() }.into()));
        }
        let mandate = Mandate::of(&listing.saved, &*self.directory, self.writer().world.now());
        let mandate = match mandate.and_then(|mandate| mandate.check_trust().map(|()| mandate)) {
            Ok(mandate) => mandate,
            Err(refusal) => return Ok(Some(run.refused(&refusal).into())),
        };
        // The other half of the caller's limit is left for its exports.
        let share = settings.max_active.div_ceil(2);
        let room = room
            .min(share.saturating_sub(active.max(self.writer().store.count_active(&mandate.caller.id, share).await?)));
        if room == 0 {
            return Ok(None);
        }
        let list = if let Some(hashcode) = run.hashcode { self.writer().store.get(hashcode).await? } else { None };
        let (file, lines) = match self.next_lines(list.as_ref(), listing.offset).await? {
            Ok(read) => read,
            Err(reason) => return Ok(Some(run.failing(reason).into())),
        };
        let mut listing = listing.clone();
        // A redrive moves the list to the current catalog, and its rows must then obey that one too.
        if let Some(list) = list.filter(|_| listing.rows == 0) {
            listing.catalog = list.spec.catalog;
        }
        let catalog = requester.catalogs.version(&listing.catalog).await?;

        let mut batch = Batch { step: run.clone().into(), names: BTreeSet::new(), actions: 0 };
        for line in lines.split_inclusive(|byte| *byte == b'\n').take(room) {
            let row = match rows::read(line, &catalog, mandate.schedule, &mandate.caller, listing.rows == 0) {
                Ok(row) => row,
                Err(invalid) => return Ok(Some(run.refused(&Refusal::Invalid(invalid)).into())),
            };
            (listing.offset, listing.rows) = (listing.offset + line.len() as u64, listing.rows + 1);
            self.add_row(&mut batch, &catalog, &mandate, run.scheduled(Some(listing.rows)), row).await?;
            if batch.actions >= ACTIONS_IN_A_STEP {
                break;
            }
        }
        batch.step.next.stage =
            if listing.offset < file.bytes { Stage::Listing(listing.into()) } else { Stage::Started };
        Ok(Some(batch.step))
    }

    /// The list's file, and some whole lines of it.
    async fn next_lines(
        &self,
        list: Option<&Report>,
        offset: u64,
    ) -> Result<Result<(ReportFile, Bytes), Reason>, Unavailable> {
        let gone = || failure(ErrorCode::DataLost, "the list's report was deleted before every row had its own");
        let Some(file) = list.and_then(Report::file).cloned() else { return Ok(Err(gone())) };
        if file.rows > Some(MAX_ROWS) {
            return Ok(Err(failure(
                ErrorCode::TooLarge,
                format!("the list has more than the limit of {MAX_ROWS} rows"),
            )));
        }
        if offset >= file.bytes {
            return Ok(Ok((file, Bytes::new())));
        }
        for length in BYTES_READ {
            let read = self.requester.files.read_range(&file.key, offset..file.bytes.min(offset + length)).await?;
            let Some(bytes) = read else { return Ok(Err(gone())) };
            if let Some(end) = bytes.iter().rposition(|byte| *byte == b'\n') {
                return Ok(Ok((file, bytes.slice(..=end))));
            }
        }
        Ok(Err(failure(ErrorCode::TooLarge, "a row of the list is longer than the limit of 1 MiB")))
    }

    /// A row that is refused becomes a report that has failed, so it is listed and told of as any other is.
    async fn add_row(
        &self,
        batch: &mut Batch,
        catalog: &Catalog,
        mandate: &Mandate<'_>,
        scheduled: Scheduled,
        row: Row,
    ) -> Result<(), Unavailable> {
        let (writer, caller) = (self.writer(), &mandate.caller);
        let mut request = mandate.request(scheduled.clone());
        let mut admitted = rows::apply(&row, catalog, caller, &mut request)
            .and_then(|()| admit(catalog, caller, &request, scheduled.tick));
        if let Some(to_a_path) =
            admitted.as_ref().ok().filter(|admitted| admitted.deliveries.iter().any(|delivery| delivery.to.is_none()))
        {
            // Some file systems, and most people, take names in two letter cases for one.
            let name = to_a_path.spec.file_name(to_a_path.definition.extension(request.options.format));
            let key =
                Key::new("names", &format!("{}/{}", scheduled.schedule, scheduled.run), &digest(&name.to_lowercase()));
            if batch.names.insert(key.clone()) && writer.schedules.get::<()>(key.clone()).await?.is_none() {
                let record = Record::new(key, &()).until(Some(writer.world.now() + NAMES_LAST));
                batch.step.writes.push(writer.schedules.put(record, Guard::None, &*writer.world));
                batch.actions += 1;
            } else {
                let why = format!("an earlier row has the file name `{name}`; put what tells them apart in `filename`");
                admitted = Err(Refusal::Invalid(vec![InvalidField::new("filename", why)]));
            }
        }
        let report = match admitted {
            Ok(admitted) => self.requester.draft(catalog, caller, &request, admitted, 0).await?,
            Err(refusal) => {
                let why = Failure::new(
                    ErrorCode::BadData,
                    format!("row {} of the list: {refusal}", scheduled.row.unwrap_or(0)),
                );
                self.requester.refused(catalog, caller, &request, &why)
            }
        };
        batch.actions += 1 + events::of_new(&writer.outbox, &report).len();
        batch.step.next.count(&Change::new(None, &report));
        batch.step.reports.push(report);
        Ok(())
    }
}

struct Batch {
    step: Step,
    /// The file names that its rows have taken.
    names: BTreeSet<Key>,
    actions: usize,
}
