use std::{collections::BTreeMap, sync::Arc, time::Duration};

use reportq_catalog::{
    JsonLiteral, Literal,
    schedule::{Schedule, ScheduleKeys},
};
use reportq_embedded::Database;
use reportq_outbox::{Outbox, Tables};
use reportq_reports::{
    Adapters, Author, Caller, Deliverer, Directory, Expiry, Hashcode, Lifecycle, NoMeter, PublicUrl, Report, Request,
    ScheduleTable, Scheduler, Settings, Store,
};
use reportq_world::World;
use serde_json::json;
use tokio::{sync::mpsc, time::sleep};

use crate::{
    Faults,
    bucket::Bucket,
    catalogs::{PARAMS, Published},
    generator::Source,
    ledger::Ledger,
    lock,
    post::Post,
    process::Process,
    queue::Sqs,
    table::Table,
    webhooks::Receiver,
};

pub const LEASE: Duration = Duration::from_secs(3);

/// A whole stack. Its queues and its stream trigger their functions; the sweeper and TTL act when told to.
pub struct Rig {
    pub lifecycle: Lifecycle,
    pub faults: Arc<Faults>,
    pub table: Table,
    pub queue: Arc<Sqs>,
    pub bucket: Bucket,
    pub catalogs: Arc<Published>,
    pub source: Arc<Source>,
    pub receiver: Arc<Receiver>,
    pub scheduler: Scheduler,
    pub post: Arc<Post>,
    /// The relay function's.
    relay: Outbox,
}

pub fn caller(id: &str) -> Caller {
    Caller { id: id.into(), claims: BTreeMap::new(), operator: false, trusted: false }
}

pub fn request(report: &str, how: &str, q: &str) -> Request {
    Request {
        report: report.into(),
        params: [("how", how), ("q", q)].map(|(name, value)| (name.into(), Literal::Text(value.into()))).into(),
        ..Request::default()
    }
}

pub fn schedule(fields: &serde_json::Value) -> Schedule {
    let keys: ScheduleKeys<JsonLiteral> = serde_json::from_str(&fields.to_string()).expect("they are a schedule's");
    keys.check().expect("they are right")
}

struct Anyone;

impl Directory for Anyone {
    fn find(&self, author: &Author) -> Option<Caller> {
        Some(caller(&author.id))
    }
}

impl Rig {
    pub async fn start(seed: u64, expiry: Expiry) -> Arc<Self> {
        let faults = Arc::new(Faults::new(seed));
        let (arrivals, messages) = mpsc::unbounded_channel();
        let (removals, stream) = mpsc::unbounded_channel();
        let (tickets, relayed) = mpsc::unbounded_channel();
        let ledger = Arc::new(Ledger::new(faults.clone(), removals));
        let database = Database::memory().expect("SQLite opens");
        let table = Table { database, faults: faults.clone(), ledger: ledger.clone(), earlier: Arc::default() };
        let client = reportq_embedded::client(table.clone());
        let store = Store { client: client.clone(), table: "reports".into(), expiry };
        let schedules = ScheduleTable { client: client.clone(), name: "schedules".into() };
        let tables = Tables { client, pending: "pending".into(), history: "history".into() };
        store.create().await.and(schedules.create().await).and(tables.create().await).expect("the tables are made");

        let queue =
            Arc::new(Sqs { faults: faults.clone(), arrivals, dlq: Default::default(), loses_everything: false.into() });
        let bucket = Bucket { faults: faults.clone(), ledger, unfinished: Arc::default() };
        let catalogs = Arc::new(Published {
            faults: faults.clone(),
            versions: Default::default(),
            published_at: Default::default(),
        });
        let source = Arc::new(Source { faults: faults.clone(), is_down: false.into(), attempts: Default::default() });
        let receiver = Arc::new(Receiver {
            faults: faults.clone(),
            tickets,
            told: Default::default(),
            notices: Default::default(),
        });
        let settings = Settings { lease: LEASE, max_attempts: 3, max_active: 60, ..Settings::default() };
        let outbox = Outbox::new(tables, settings.outbox_policy(), faults.clone());
        let adapters = Adapters {
            store,
            schedules,
            outbox: outbox.with_handler(receiver.clone()).with_relay(receiver.clone()),
            queue: queue.clone(),
            files: Arc::new(bucket.clone()),
            catalogs: catalogs.clone(),
            generator: source.clone(),
            world: faults.clone(),
            meter: Arc::new(NoMeter),
        };
        catalogs.publish(PARAMS);
        let lifecycle = Lifecycle::new(adapters, settings);
        let scheduler = Scheduler::new(lifecycle.requester.clone(), Arc::new(Anyone));
        let post = Arc::new(Post { faults: faults.clone(), arrivals: Default::default() });
        let relay = lifecycle.writer.outbox.clone().with_handler(Arc::new(Deliverer {
            writer: lifecycle.writer.clone(),
            catalogs: catalogs.clone(),
            files: Arc::new(bucket.clone()),
            courier: post.clone(),
            public_url: PublicUrl::Set("https://reports.example".into()),
        }));
        let rig = Arc::new(Self {
            lifecycle,
            faults,
            table,
            queue,
            bucket,
            catalogs,
            source,
            receiver,
            scheduler,
            post,
            relay,
        });

        rig.trigger(messages, |rig, delivery| async move { rig.queue.deliver(delivery, &rig.lifecycle.worker).await });
        rig.trigger(relayed, |rig, ticket| async move { _ = Process::run(rig.relay.deliver(&ticket)).await });
        rig.trigger(stream, |rig, removed| async move {
            while !matches!(Process::run(rig.lifecycle.cleaner.clean_up(&removed)).await, Some(Ok(()))) {
                sleep(Duration::from_secs(5)).await;
            }
        });
        rig
    }

    fn trigger<T: Send + 'static, Invocation: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        mut source: mpsc::UnboundedReceiver<T>,
        function: fn(Arc<Self>, T) -> Invocation,
    ) {
        let rig = self.clone();
        tokio::spawn(async move {
            while let Some(input) = source.recv().await {
                rig.spawn(function(rig.clone(), input));
            }
        });
    }

    /// A panic on another task would otherwise go unnoticed.
    pub fn spawn(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        let (rig, task) = (self.clone(), tokio::spawn(work));
        tokio::spawn(async move {
            if let Err(panic) = task.await {
                lock(&rig.table.ledger.seen).broken.push(panic.to_string());
            }
        });
    }

    /// What DynamoDB's TTL does, when it gets round to it.
    pub fn run_ttl(&self) {
        for item in self.table.scan("reports") {
            let ttl = item["ttl"]["N"].as_str().and_then(|seconds| seconds.parse::<i64>().ok());
            if ttl.is_some_and(|ttl| ttl <= self.faults.now().timestamp()) {
                let key = json!({ "fingerprint": item["fingerprint"], "generation": item["generation"] });
                self.table.apply("DeleteItem", &json!({ "TableName": "reports", "Key": key }));
            }
        }
    }

    /// The report as it last stood in the table.
    pub fn row(&self, hashcode: Hashcode) -> Report {
        lock(&self.table.ledger.seen).last[&hashcode].clone()
    }

    pub fn file_keys(&self) -> Vec<String> {
        lock(&self.table.ledger.seen).files.keys().cloned().collect()
    }

    pub fn broken_promises(&self) -> Vec<String> {
        lock(&self.table.ledger.seen).broken.clone()
    }
}
