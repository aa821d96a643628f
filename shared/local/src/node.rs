use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use reportq_embedded::Database;
use reportq_failure::Unavailable;
use reportq_outbox::{Handler, Outbox, Tables};
use reportq_reports::{
    Adapters, Delivery, Disposition, Expiry, FILES_PREFIX, Generator, Hashcode, Lifecycle, Message, NoMeter, Settings,
    Store, message_group,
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
const WAIT_FOR_WEBHOOKS: Duration = Duration::from_secs(3);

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
}

/// All of reportq in one process. Any number of them may share a state folder.
pub struct Node {
    pub lifecycle: Lifecycle,
    pub files: DirFiles,
    settings: Settings,
    queue: Arc<LocalQueue>,
    database: Database,
    state: StateDir,
    webhooks_in_flight: TaskTracker,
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
        let tables = Tables { client, pending: "pending".into(), history: "history".into() };
        store.create().await?;
        tables.create().await?;
        drop(first_use);

        let links = match options.link_kind {
            LinkKind::Signed => Links::Signed(Signer(state.link_key().map_err(failed)?)),
            LinkKind::Paths => Links::Paths,
        };
        let (files, queue) = (DirFiles { root, links }, Arc::new(LocalQueue::default()));
        files.remove_abandoned_drafts();
        let (policy, webhooks_in_flight) = (settings.outbox_policy(), TaskTracker::new());
        let outbox = Outbox::new(tables, policy, world.clone());
        let relay = LocalRelay::new(
            options.handlers.into_iter().fold(outbox.clone(), Outbox::with_handler),
            policy.concurrency,
            webhooks_in_flight.clone(),
        );
        let adapters = Adapters {
            store,
            outbox: outbox.with_relay(Arc::new(relay)),
            queue: queue.clone(),
            files: Arc::new(files.clone()),
            catalogs: Arc::new(FolderCatalogs { folder: catalog, state: state.clone(), cache: Default::default() }),
            generator: options.generator,
            meter: Arc::new(NoMeter),
            world,
        };
        let lifecycle = Lifecycle::new(adapters, settings);
        Ok(Arc::new(Self { lifecycle, files, settings, queue, database, state, webhooks_in_flight }))
    }

    /// Makes reports and sweeps until [`Self::stop`].
    pub async fn run(self: Arc<Self>) {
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
        self.lifecycle.worker.shutdown.run_until_cancelled(sweeping).await;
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

    pub async fn sweep(&self) {
        while self.lifecycle.sweeper.sweep().await.more {}
        if let Err(error) = self.keep_house().await {
            tracing::warn!(%error, "the state folder was not tidied");
        }
    }

    /// Gives webhooks a moment before the process ends. One that needs longer stays pending, for a later command.
    pub async fn close(&self) {
        self.webhooks_in_flight.close();
        let _ = timeout(WAIT_FOR_WEBHOOKS, self.webhooks_in_flight.wait()).await;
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
        let delivery =
            Delivery { body: message.body(), enqueued_at: message.sent_at, first_received_at: message.sent_at };
        self.lifecycle.worker.work(&delivery, Duration::MAX).await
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

fn is_recent(path: &Path) -> bool {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|at| at.elapsed().unwrap_or_default() < HOUSEKEEPING_EVERY)
}
