use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use reportq_embedded::Database;
use reportq_failure::Unavailable;
use reportq_outbox::{Handler, Outbox, Tables};
use reportq_reports::{
    Adapters, Courier, Deliverer, Directory, Disposition, Expiry, FILES_PREFIX, Generator, Hashcode, Lifecycle,
    MailLinks, Message, NoMeter, PublicUrl, Receipt, Run, ScheduleTable, Scheduler, Settings, Store, message_group,
};
use reportq_world::RealWorld;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use crate::{
    DirFiles, Links, LocalQueue, Signer,
    catalogs::FolderCatalogs,
    relay::LocalRelay,
    reserve::{Reserve, WithReserve},
    state::StateDir,
};

const HOUSEKEEPING_EVERY: Duration = Duration::from_secs(3600);
/// How often a command looks at a report that another process is making.
const WATCH_EVERY: Duration = Duration::from_millis(250);
const WAIT_FOR_RELAYED: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub enum LinkKind {
    /// For a server to honour.
    Signed,
    /// For a command that has the state folder open.
    Paths,
}

pub struct NodeOptions {
    pub catalog: PathBuf,
    pub state: PathBuf,
    pub settings: Settings,
    pub link_kind: LinkKind,
    pub generator: Arc<dyn Generator>,
    /// For the events that go to other services, as the relay function's do on a stack.
    pub handlers: Vec<Arc<dyn Handler>>,
    pub courier: Arc<dyn Courier>,
    pub public_url: PublicUrl,
}

/// All of reportq in one process. Any number of them may share a state folder.
pub struct Node {
    pub lifecycle: Lifecycle,
    pub files: DirFiles,
    settings: Settings,
    queue: Arc<LocalQueue>,
    database: Database,
    state: StateDir,
    relay: Arc<LocalRelay>,
    relayed: TaskTracker,
}

impl Node {
    pub async fn open(options: NodeOptions) -> Result<Arc<Self>, Unavailable> {
        let NodeOptions { catalog, settings, .. } = options;
        let failed =
            |cause: io::Error| Unavailable::new(&format!("the state folder {}", options.state.display()), cause);
        let state = StateDir::open(&options.state).map_err(failed)?;
        let first_use = state.lock().map_err(failed)?;
        let database = Database::open(&state.0.join("tables.db")).map_err(io::Error::other).map_err(failed)?;
        let root = state.0.join("files");
        let client = reportq_embedded::client(WithReserve(database.clone(), Reserve::in_folder(&root)));
        let world = Arc::new(RealWorld);
        let store = Store { client: client.clone(), table: "reports".into(), expiry: Expiry::Sweeper };
        let schedules = ScheduleTable { client: client.clone(), name: "schedules".into() };
        let tables = Tables { client, pending: "pending".into(), history: "history".into() };
        store.create().await?;
        schedules.create().await?;
        tables.create().await?;
        drop(first_use);

        let links = match options.link_kind {
            LinkKind::Signed => Links::Signed(Signer(state.link_key().map_err(failed)?)),
            LinkKind::Paths => Links::Paths,
        };
        let (files, queue) = (DirFiles { root, links, twin: Arc::default() }, Arc::new(LocalQueue::default()));
        files.remove_abandoned_drafts();
        let (policy, relayed) = (settings.outbox_policy(), TaskTracker::new());
        let outbox = Outbox::new(tables, policy, world.clone());
        let relay = Arc::new(LocalRelay::new(policy.concurrency, relayed.clone()));
        let adapters = Adapters {
            store,
            schedules,
            outbox: outbox.clone().with_relay(relay.clone()),
            queue: queue.clone(),
            files: Arc::new(files.clone()),
            catalogs: Arc::new(FolderCatalogs {
                folder: catalog,
                state: state.clone(),
                cache: Default::default(),
                had_access_file: false.into(),
            }),
            generator: options.generator,
            meter: Arc::new(NoMeter),
            world,
        };
        let lifecycle = Lifecycle::new(adapters, settings);
        let deliverer = Deliverer {
            writer: lifecycle.writer.clone(),
            catalogs: lifecycle.requester.catalogs.clone(),
            files: Arc::new(files.clone()),
            courier: options.courier,
            public_url: options.public_url,
        };
        relay.send_with(Some(
            options.handlers.into_iter().fold(outbox.with_handler(Arc::new(deliverer)), Outbox::with_handler),
        ));
        Ok(Arc::new(Self { lifecycle, files, settings, queue, database, state, relay, relayed }))
    }

    pub fn mail_links(&self) -> MailLinks {
        MailLinks { writer: self.lifecycle.writer.clone(), files: Arc::new(self.files.clone()) }
    }

    /// Makes reports, sweeps, and runs the schedules of the catalog and of `callers`, until [`Self::stop`].
    pub async fn run(self: Arc<Self>, callers: Arc<dyn Directory>) {
        let workers = TaskTracker::new();
        for _ in 0..self.settings.workers {
            workers.spawn(self.clone().work());
        }
        workers.close();
        let sweeping = async {
            loop {
                self.refill().await;
                self.sweep().await;
                sleep(self.settings.sweep_every).await;
            }
        };
        let scheduler = Scheduler::new(self.lifecycle.requester.clone(), callers);
        let ticking = async {
            loop {
                let is_busy = scheduler.sweep().await.is_busy;
                sleep(if is_busy { WATCH_EVERY.min(self.settings.sweep_every) } else { self.settings.sweep_every })
                    .await;
            }
        };
        self.lifecycle.worker.shutdown.run_until_cancelled(async { tokio::join!(sweeping, ticking) }).await;
        workers.wait().await;
    }

    /// Puts the reports that are being made back in the queue.
    pub fn stop(&self) {
        self.lifecycle.worker.shutdown.cancel();
    }

    /// Sees one report to its end, or to [`Self::stop`]. It takes no other, which a short-lived command would abandon.
    pub async fn drive(&self, hashcode: Hashcode) {
        let message = Message::new(hashcode, self.lifecycle.writer.world.now());
        while !self.lifecycle.worker.shutdown.is_cancelled() {
            let pause = match self.handle(&message).await {
                Disposition::RetryAfter(pause) => pause.min(WATCH_EVERY),
                _ if self.is_over(hashcode).await => return,
                _ => WATCH_EVERY,
            };
            self.lifecycle.worker.shutdown.run_until_cancelled(sleep(pause)).await;
        }
    }

    /// Sees one run to its end, or to [`Self::stop`]. It starts no other, and makes no report but that run's.
    pub async fn drive_run(&self, caller: Arc<dyn Directory>, schedule: &str, run: &str) -> Result<(), Unavailable> {
        let (scheduler, shutdown) =
            (Scheduler::new(self.lifecycle.requester.clone(), caller), &self.lifecycle.worker.shutdown);
        let is_under_way = |run: Run| !run.status().has_ended();
        while !shutdown.is_cancelled() && scheduler.advance(schedule, run).await?.is_some_and(is_under_way) {
            let mut own = Vec::new();
            for (hashcode, _) in self.lifecycle.writer.store.all_active().await? {
                let scheduled =
                    self.lifecycle.writer.store.get(hashcode).await?.and_then(|report| report.spec.scheduled);
                own.extend(scheduled.filter(|made| made.schedule == schedule && made.run == run).map(|_| hashcode));
            }
            if own.is_empty() {
                sleep(WATCH_EVERY).await;
            }
            futures::stream::iter(own)
                .for_each_concurrent(self.settings.workers, |hashcode| self.drive(hashcode))
                .await;
        }
        Ok(())
    }

    pub async fn sweep(&self) {
        while self.lifecycle.sweeper.sweep().await.more {}
        if let Err(error) = self.keep_house().await {
            tracing::warn!(%error, "the state folder was not tidied");
        }
    }

    /// Gives webhooks and deliveries a moment before the process ends. One that needs longer stays pending, for a later command.
    pub async fn close(&self) {
        self.relayed.close();
        let _ = timeout(WAIT_FOR_RELAYED, self.relayed.wait()).await;
    }

    async fn work(self: Arc<Self>) {
        while let Some((message, group)) =
            self.lifecycle.worker.shutdown.run_until_cancelled(self.queue.receive()).await
        {
            match self.handle(&message).await {
                Disposition::RetryAfter(pause) => self.queue.show_again(message, group, pause),
                Disposition::Delete | Disposition::DeadLetter => self.queue.delete(&message),
            }
        }
    }

    async fn handle(&self, message: &Message) -> Disposition {
        let receipt =
            Receipt { body: message.body(), enqueued_at: message.sent_at, first_received_at: message.sent_at };
        self.lifecycle.worker.work(&receipt, Duration::MAX).await
    }

    async fn is_over(&self, hashcode: Hashcode) -> bool {
        self.lifecycle
            .writer
            .store
            .get(hashcode)
            .await
            .is_ok_and(|row| row.is_none_or(|report| report.status().has_ended()))
    }

    /// Finds what an earlier process left, and what other commands on this state folder have queued.
    async fn refill(&self) {
        match self.lifecycle.writer.store.all_active().await {
            Err(error) => tracing::warn!(%error, "the queue was not refilled"),
            Ok(active) => {
                for (hashcode, owner) in active {
                    self.queue.offer(Message::new(hashcode, self.lifecycle.writer.world.now()), &message_group(&owner));
                }
            }
        }
    }

    /// Stands in for the history table's TTL, and for the bucket's rule that removes files with no row.
    async fn keep_house(&self) -> io::Result<()> {
        let stamp = self.state.0.join("tidied");
        if is_recent(&stamp) {
            return Ok(());
        }
        fs::write(stamp, "done")?;
        let database = self.database.clone();
        tokio::task::spawn_blocking(move || database.sweep_ttl()).await??;
        for folder in fs::read_dir(self.files.root.join(FILES_PREFIX)).into_iter().flatten() {
            let folder = folder?;
            // Inline rows are stored a moment before their row, so a recent folder is left alone.
            if let Ok(hashcode) = folder.file_name().to_string_lossy().parse()
                && !is_recent(&folder.path())
                && matches!(self.lifecycle.writer.store.get(hashcode).await, Ok(None))
            {
                tokio::fs::remove_dir_all(folder.path()).await?;
            }
        }
        Ok(())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.relay.send_with(None);
    }
}

fn is_recent(path: &Path) -> bool {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|at| at.elapsed().unwrap_or_default() < HOUSEKEEPING_EVERY)
}
