//! Every use of a report together, for a process that plays all the parts. A Lambda builds only its own.

use std::sync::Arc;

use reportq_outbox::Outbox;
use reportq_world::World;

use crate::{
    Canceller, Catalogs, Cleaner, Endings, Enqueuer, Files, Generator, Meter, Queue, Reader, Redriver, Requester,
    ScheduleBook, ScheduleTable, Settings, Store, Sweeper, Worker, Writer,
};

pub struct Adapters {
    pub store: Store,
    pub schedules: ScheduleTable,
    /// With whatever sends or relays webhooks. The handler for `queue` is added here.
    pub outbox: Outbox,
    pub queue: Arc<dyn Queue>,
    pub files: Arc<dyn Files>,
    pub catalogs: Arc<dyn Catalogs>,
    pub generator: Arc<dyn Generator>,
    pub world: Arc<dyn World>,
    pub meter: Arc<dyn Meter>,
}

pub struct Lifecycle {
    pub writer: Writer,
    pub requester: Requester,
    pub reader: Reader,
    pub canceller: Canceller,
    pub worker: Worker,
    pub sweeper: Sweeper,
    pub redriver: Redriver,
    pub cleaner: Cleaner,
    pub book: ScheduleBook,
}

impl Lifecycle {
    pub fn new(adapters: Adapters, settings: Settings) -> Self {
        let Adapters { store, schedules, outbox, queue, files, catalogs, generator, world, meter } = adapters;
        let outbox = outbox.with_handler(Arc::new(Enqueuer { queue: queue.clone(), world: world.clone() }));
        let endings = Endings::default();
        let reader = Reader {
            store: store.clone(),
            files: files.clone(),
            world: world.clone(),
            endings: endings.clone(),
            settings,
        };
        let book = ScheduleBook {
            table: schedules.clone(),
            store: store.clone(),
            catalogs: catalogs.clone(),
            world: world.clone(),
        };
        let writer = Writer { store, schedules, outbox, world, meter, endings };
        let cleaner = Cleaner { writer: writer.clone(), files: files.clone() };
        Self {
            requester: Requester { writer: writer.clone(), catalogs: catalogs.clone(), files: files.clone(), settings },
            canceller: Canceller { writer: writer.clone(), files: files.clone() },
            worker: Worker::new(writer.clone(), catalogs.clone(), files.clone(), generator, settings),
            sweeper: Sweeper { writer: writer.clone(), cleaner: Some(cleaner.clone()), settings },
            redriver: Redriver { writer: writer.clone(), catalogs, files, queue },
            writer,
            reader,
            cleaner,
            book,
        }
    }
}
