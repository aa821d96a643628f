use std::{cell::OnceCell, sync::Arc};

use aws_config::SdkConfig;
use reportq_api::{GetApi, OpsApi, RequestApi};
use reportq_outbox::{Outbox, Tables};
use reportq_reports::{
    Canceller, Cleaner, Courier, Deliverer, Endings, Enqueuer, Expiry, Generator, MailLinks, PublicUrl, Reader,
    Redriver, Requester, ScheduleBook, ScheduleTable, Scheduler, Settings, Store, Sweeper, Worker, Writer, setting,
};
use reportq_world::RealWorld;

use crate::{
    S3Catalogs, S3Files, SqsQueue, identity::Access, metrics::EmbeddedMetrics, queue::SqsRelay, s3_client, sdk_config,
};

/// The deployed resources, as the template names them to each function. A function builds only those that it uses.
pub struct Stack {
    pub config: SdkConfig,
    settings: Settings,
    // Each client is made on first use, and then shared, so that its connections are too.
    dynamodb: OnceCell<aws_sdk_dynamodb::Client>,
    sqs: OnceCell<aws_sdk_sqs::Client>,
    s3: OnceCell<aws_sdk_s3::Client>,
}

/// The error names the variable that is missing or wrong.
type Built<T> = Result<T, String>;

fn required(name: &str) -> Built<String> {
    setting(name)?.ok_or_else(|| format!("{name} is not set"))
}

impl Stack {
    pub async fn from_env() -> Built<Self> {
        let (dynamodb, sqs, s3) = Default::default();
        Ok(Self { config: sdk_config().await, settings: Settings::from_env()?, dynamodb, sqs, s3 })
    }

    pub fn request_api(&self) -> Built<RequestApi> {
        let canceller = Canceller { writer: self.writer()?, files: self.files()? };
        Ok(RequestApi { requester: self.requester()?, canceller, reader: self.reader()?, book: self.book()? })
    }

    pub fn mail_links(&self) -> Built<MailLinks> {
        Ok(MailLinks { writer: self.writer()?, files: self.files()? })
    }

    pub fn get_api(&self) -> Built<GetApi> {
        Ok(GetApi { reader: self.reader()?, book: self.book()? })
    }

    pub fn ops_api(&self) -> Built<OpsApi> {
        let redriver =
            Redriver { writer: self.writer()?, catalogs: self.catalogs()?, files: self.files()?, queue: self.jobs()? };
        Ok(OpsApi { redriver, reader: self.reader()?, book: self.book()? })
    }

    pub fn worker(&self, generator: Arc<dyn Generator>) -> Built<Worker> {
        Ok(Worker::new(self.writer()?, self.catalogs()?, self.files()?, generator, self.settings))
    }

    pub fn sweeper(&self) -> Built<Sweeper> {
        Ok(Sweeper { writer: self.writer()?, cleaner: None, settings: self.settings })
    }

    pub fn scheduler(&self) -> Built<Scheduler> {
        Ok(Scheduler::new(self.requester()?, Arc::new(Access::from_env()?)))
    }

    pub fn deliverer(&self, courier: Arc<dyn Courier>) -> Built<Deliverer> {
        let public_url = PublicUrl::from_env()?.ok_or("REPORTQ_PUBLIC_URL is not set")?;
        Ok(Deliverer { writer: self.writer()?, catalogs: self.catalogs()?, files: self.files()?, courier, public_url })
    }

    pub fn cleaner(&self) -> Built<Cleaner> {
        Ok(Cleaner { writer: self.writer()?, files: self.files()? })
    }

    /// With no handler and no relay.
    pub fn outbox(&self) -> Built<Outbox> {
        let (pending, history) = (required("REPORTQ_PENDING_TABLE")?, required("REPORTQ_HISTORY_TABLE")?);
        let tables = Tables { client: self.dynamodb(), pending, history };
        Ok(Outbox::new(tables, self.settings.outbox_policy(), Arc::new(RealWorld)))
    }

    pub fn jobs(&self) -> Built<Arc<SqsQueue>> {
        let (url, dlq_url) = (required("REPORTQ_QUEUE_URL")?, required("REPORTQ_DLQ_URL")?);
        Ok(Arc::new(SqsQueue { client: self.sqs(), url, dlq_url }))
    }

    fn writer(&self) -> Built<Writer> {
        let world = Arc::new(RealWorld);
        let relay = Arc::new(SqsRelay { client: self.sqs(), url: required("REPORTQ_RELAY_QUEUE_URL")? });
        let enqueuer = Arc::new(Enqueuer { queue: self.jobs()?, world: world.clone() });
        let outbox = self.outbox()?.with_relay(relay).with_handler(enqueuer);
        let meter = Arc::new(EmbeddedMetrics { stack: required("REPORTQ_STACK")? });
        Ok(Writer {
            store: self.store()?,
            schedules: self.schedules()?,
            outbox,
            world,
            meter,
            endings: Endings::default(),
        })
    }

    fn requester(&self) -> Built<Requester> {
        Ok(Requester {
            writer: self.writer()?,
            catalogs: self.catalogs()?,
            files: self.files()?,
            settings: self.settings,
        })
    }

    fn book(&self) -> Built<ScheduleBook> {
        Ok(ScheduleBook {
            table: self.schedules()?,
            store: self.store()?,
            catalogs: self.catalogs()?,
            world: Arc::new(RealWorld),
        })
    }

    fn schedules(&self) -> Built<ScheduleTable> {
        Ok(ScheduleTable { client: self.dynamodb(), name: required("REPORTQ_SCHEDULES_TABLE")? })
    }

    fn reader(&self) -> Built<Reader> {
        let (world, endings) = (Arc::new(RealWorld), Endings::default());
        Ok(Reader { store: self.store()?, files: self.files()?, world, endings, settings: self.settings })
    }

    fn store(&self) -> Built<Store> {
        Ok(Store { client: self.dynamodb(), table: required("REPORTQ_REPORTS_TABLE")?, expiry: Expiry::Ttl })
    }

    fn files(&self) -> Built<Arc<S3Files>> {
        Ok(Arc::new(S3Files { client: self.s3(), bucket: required("REPORTQ_BUCKET")? }))
    }

    fn catalogs(&self) -> Built<Arc<S3Catalogs>> {
        Ok(Arc::new(S3Catalogs::new(self.s3(), required("REPORTQ_BUCKET")?)))
    }

    fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        self.dynamodb.get_or_init(|| aws_sdk_dynamodb::Client::new(&self.config)).clone()
    }

    fn sqs(&self) -> aws_sdk_sqs::Client {
        self.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.config)).clone()
    }

    fn s3(&self) -> aws_sdk_s3::Client {
        self.s3.get_or_init(|| s3_client(&self.config)).clone()
    }
}
