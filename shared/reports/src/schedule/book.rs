//! What callers and operators do with schedules.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use reportq_catalog::{
    Catalog,
    schedule::{ID_PREFIX, Schedule, ScheduleFile},
};
use reportq_dynamo::{Page, StoreError, Written};
use reportq_failure::Unavailable;
use reportq_world::World;

use super::{
    Author, Directory, Run,
    author::{Mandate, check, check_same_tenant},
    run,
    runner::Runner,
    saved::{self, Saved},
};
use crate::{
    Caller, Catalogs, Refusal, Requester, ScheduleTable, Store, Writer,
    schedule_table::{Guard, Stored},
    writer::{WRITE_TRIES, changes::Change},
};

const NEXT_RUNS_SHOWN: usize = 5;

#[derive(Debug, thiserror::Error)]
pub enum ScheduleError {
    /// Or it is another caller's.
    #[error("there is no such schedule")]
    NotFound,
    #[error("this caller has {0} schedules, which is the limit")]
    TooMany(usize),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl From<StoreError> for ScheduleError {
    fn from(cause: StoreError) -> Self {
        Unavailable::from(cause).into()
    }
}

impl From<Unavailable> for ScheduleError {
    fn from(cause: Unavailable) -> Self {
        Self::Refused(cause.into())
    }
}

type Result<T, E = ScheduleError> = std::result::Result<T, E>;

/// A schedule as it is shown.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    /// `None` for the catalog's.
    pub caller: Option<String>,
    pub schedule: Schedule,
    pub next_runs: Vec<DateTime<Utc>>,
    pub lapses_at: Option<DateTime<Utc>>,
}

impl Listed {
    fn new(saved: Saved, now: DateTime<Utc>) -> Self {
        let lapses_at = saved.lapses_at();
        let ticks = saved.schedule.ticks_after(now).take_while(|tick| lapses_at.is_none_or(|lapse| *tick < lapse));
        let next_runs = ticks.take(NEXT_RUNS_SHOWN).collect();
        Self {
            id: saved.id,
            caller: saved.author.map(|author| author.id),
            schedule: saved.schedule,
            next_runs,
            lapses_at,
        }
    }
}

/// Reads schedules and their runs. What changes one takes the means to write.
#[derive(Clone)]
pub struct ScheduleBook {
    pub table: ScheduleTable,
    pub store: Store,
    pub catalogs: Arc<dyn Catalogs>,
    pub world: Arc<dyn World>,
}

impl ScheduleBook {
    pub async fn get(&self, caller: &Caller, id: &str) -> Result<Listed> {
        Ok(Listed::new(self.find(caller, id).await?, self.world.now()))
    }

    /// For an operator, the catalog's come first.
    pub async fn list(&self, caller: &Caller, cursor: Option<&str>, limit: usize) -> Result<Page<Listed>> {
        let (cursor, mut all) = (cursor.unwrap_or_default(), Vec::new());
        let own_cursor = Some(cursor).filter(|cursor| cursor.starts_with(ID_PREFIX));
        if caller.operator
            && own_cursor.is_none()
            && let Some(catalog) = self.catalogs.current().await?
        {
            let later = catalog.schedules.iter().filter(|(id, _)| id.as_str() > cursor);
            all.extend(later.filter_map(|(id, file)| self.of_file(id, file).ok()).take(limit + 1));
        }
        let own = self.table.after::<Saved>(saved::key(&caller.id, own_cursor.unwrap_or_default()), limit + 1).await?;
        all.extend(own.into_iter().map(|stored| stored.value));
        let next = (all.len() > limit).then(|| all[limit - 1].id.clone());
        Ok(Page {
            items: all.into_iter().take(limit).map(|saved| Listed::new(saved, self.world.now())).collect(),
            next,
        })
    }

    /// Every caller's, for an operator.
    pub async fn list_all(&self, cursor: Option<&str>, limit: usize) -> Result<Page<Listed>> {
        let keys = self.table.listed(">", cursor.unwrap_or_default(), limit + 1).await?;
        let mut page = Page { items: Vec::new(), next: (keys.len() > limit).then(|| keys[limit - 1].name.clone()) };
        for key in keys.into_iter().take(limit) {
            page.items.extend(self.table.get(key).await?.map(|stored| Listed::new(stored.value, self.world.now())));
        }
        Ok(page)
    }

    /// Newest first.
    pub async fn runs(&self, caller: &Caller, id: &str, cursor: Option<&str>, limit: usize) -> Result<Page<Run>> {
        // The runs of a file that has a mistake say so too.
        match self.find(caller, id).await {
            Ok(_) | Err(ScheduleError::Refused(Refusal::BrokenDefinition(_))) => {}
            Err(error) => return Err(error),
        }
        let stored = self.table.before::<Run>(run::key(id, cursor.unwrap_or_default()), limit + 1).await?;
        let mut page =
            Page { items: Vec::new(), next: (stored.len() > limit).then(|| stored[limit - 1].key.name.clone()) };
        for Stored { value: mut run, .. } in stored.into_iter().take(limit) {
            // The run itself hears of a change only at the next sweep.
            if let Some(hashcode) = run.hashcode.filter(|_| run.report_status.is_some_and(|status| !status.has_ended()))
                && let Some(report) = self.store.get(hashcode).await?
            {
                run.count(&Change::new(None, &report));
            }
            run.hide_errors_from(caller);
            page.items.push(run);
        }
        Ok(page)
    }

    pub async fn create(&self, requester: &Requester, caller: &Caller, schedule: Schedule) -> Result<Listed> {
        let id = format!("{ID_PREFIX}{:012x}{:012x}", self.world.now().timestamp_millis(), self.world.random() >> 16);
        let (saved, _) = self.checked(caller, id, schedule).await?;
        let limit = requester.settings.max_schedules;
        if self.table.count(saved.key(), limit).await? >= limit {
            return Err(ScheduleError::TooMany(limit));
        }
        // The id is new, so a refusal could only be of this write's own repeat.
        let _ = requester
            .writer
            .outbox
            .commit(vec![self.table.put(saved.record(), Guard::Absent, &*self.world)], Vec::new())
            .await?;
        Ok(Listed::new(saved, self.world.now()))
    }

    /// The schedule then runs under the claims that the caller has now.
    pub async fn replace(
        &self,
        requester: &Requester,
        caller: &Caller,
        id: &str,
        schedule: Schedule,
    ) -> Result<Listed> {
        self.own(caller, id).await?;
        let (saved, catalog) = self.checked(caller, id.to_owned(), schedule).await?;
        for _ in 0..WRITE_TRIES {
            let earlier = self.own(caller, id).await?;
            check_same_tenant(&catalog, &earlier.value, &saved)?;
            if runner(requester, caller).replace(Some(earlier), saved.clone(), &catalog).await? == Written::Applied {
                return Ok(Listed::new(saved, self.world.now()));
            }
        }
        Err(StoreError::new("the schedule keeps changing").into())
    }

    /// Reports that it has made go on, and a `for_each` makes no more.
    pub async fn delete(&self, writer: &Writer, caller: &Caller, id: &str) -> Result<()> {
        let removal = self.table.delete(self.own(caller, id).await?.key, Guard::None);
        Ok(writer.outbox.commit(vec![removal], Vec::new()).await.map(drop)?)
    }

    /// Any caller's, for an operator.
    pub async fn delete_any(&self, writer: &Writer, id: &str) -> Result<()> {
        let key = self.table.listed("=", id, 1).await?.pop().ok_or(ScheduleError::NotFound)?;
        Ok(writer.outbox.commit(vec![self.table.delete(key, Guard::None)], Vec::new()).await.map(drop)?)
    }

    pub async fn run_now(&self, requester: &Requester, caller: &Caller, id: &str) -> Result<Run> {
        let (saved, now, runner) = (self.find(caller, id).await?, self.world.now(), runner(requester, caller));
        let (run, catalog) = (Run::by_hand(&saved, now, self.world.random()), self.catalog().await?);
        Mandate::of(&saved, &*runner.directory, now)?.admit(&catalog, run.scheduled(None))?;
        let _ = runner.save(None, &run, Vec::new(), Vec::new(), None).await?;
        // It is stored, so the sweeper starts it if this does not.
        Ok(runner.advance(run.key()).await.ok().and_then(|turn| turn.run).unwrap_or(run))
    }

    async fn checked(&self, caller: &Caller, id: String, schedule: Schedule) -> Result<(Saved, Arc<Catalog>)> {
        let (catalog, now) = (self.catalog().await?, self.world.now());
        check(&catalog, caller, &schedule, now)?;
        let author = Some(Author { id: caller.id.clone(), claims: caller.claims.clone(), saved_at: now });
        Ok((Saved { id, author, schedule, mistake: None, cursor: now }, catalog))
    }

    async fn find(&self, caller: &Caller, id: &str) -> Result<Saved> {
        if id.starts_with(ID_PREFIX) {
            return Ok(self.table.get(saved::key(&caller.id, id)).await?.ok_or(ScheduleError::NotFound)?.value);
        }
        let catalog = self.catalogs.current().await?.filter(|_| caller.operator).ok_or(ScheduleError::NotFound)?;
        self.of_file(id, catalog.schedules.get(id).ok_or(ScheduleError::NotFound)?)
    }

    async fn own(&self, caller: &Caller, id: &str) -> Result<Stored<Saved>> {
        if id.starts_with(ID_PREFIX) {
            return self.table.get(saved::key(&caller.id, id)).await?.ok_or(ScheduleError::NotFound);
        }
        self.find(caller, id).await?;
        Err(Refusal::Forbidden(format!("this schedule is the catalog's; change schedules/{id}.toml, and publish"))
            .into())
    }

    fn of_file(&self, id: &str, file: &ScheduleFile) -> Result<Saved> {
        let broken = |mistakes: &Vec<_>| {
            Refusal::BrokenDefinition(Vec::from_iter(mistakes.iter().map(ToString::to_string)).join("\n"))
        };
        let schedule = file.schedule.as_ref().map_err(broken)?.clone();
        Ok(Saved { id: id.to_owned(), author: None, schedule, mistake: None, cursor: self.world.now() })
    }

    async fn catalog(&self) -> Result<Arc<Catalog>> {
        Ok(self.catalogs.current().await?.ok_or_else(Refusal::unpublished)?)
    }
}

fn runner(requester: &Requester, caller: &Caller) -> Runner {
    Runner { requester: requester.clone(), directory: Arc::new(caller.clone()) }
}

/// A caller that is calling is the best word on what it has today.
impl Directory for Caller {
    fn find(&self, author: &Author) -> Option<Caller> {
        (author.id == self.id).then(|| self.clone())
    }
}
