//! The schedules table. It holds schedules, their runs, and the small records that those and deliveries need, each as
//! JSON under a group and a name.

use std::time::Duration;

use aws_sdk_dynamodb::{
    Client,
    error::ProvideErrorMetadata,
    operation::query::builders::QueryFluentBuilder,
    types::{
        AttributeValue, ProjectionType,
        ScalarAttributeType::{N, S},
        TransactWriteItem,
    },
};
use chrono::{DateTime, Utc};
use reportq_catalog::Format;
use reportq_dynamo::{self as dynamo, Expect, IndexSchema, Item, StoreError, TableSchema, number, text};
use reportq_world::World;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use strum::IntoStaticStr;

use crate::row::{FORMAT_WITH_DOCX, FORMAT_WITH_SCHEDULES};

const BY_DUE: &str = "by_due";
const BY_NAME: &str = "by_name";
const COUNTS_LAST: Duration = Duration::from_secs(2 * 24 * 3600);

#[derive(Clone, Debug)]
pub struct ScheduleTable {
    pub client: Client,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Key {
    group: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: &str, scope: &str, name: &str) -> Self {
        Self { group: format!("{kind}#{scope}"), name: name.to_owned() }
    }

    pub fn scope(&self) -> &str {
        self.group.split_once('#').map_or("", |(_, scope)| scope)
    }

    fn into_item(self) -> Item {
        [("group".into(), text(self.group)), ("name".into(), text(self.name))].into()
    }
}

/// What the sweeper looks for, each in a part of the index of its own so that none crowds out another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Work {
    Ticks,
    Starts,
    Rows,
    Changes,
}

/// A record as it was read.
#[derive(Clone, Debug)]
pub(crate) struct Stored<T> {
    pub key: Key,
    pub value: T,
    /// Random for each write, so that a record which was removed and made again is not taken for the old one.
    pub stamp: String,
}

/// A record to be written.
pub(crate) struct Record(Item);

/// What must be there for a write to apply.
#[derive(Clone, Copy)]
pub(crate) enum Guard<'a> {
    None,
    Absent,
    Stamp(&'a str),
}

impl Record {
    pub fn new(key: Key, value: &impl Serialize) -> Self {
        let json = serde_json::to_string(value).expect("a record is a struct of plain values");
        Self(key.into_item())
            .with("record", Some(text(json)))
            .with("format_version", Some(number(FORMAT_WITH_SCHEDULES)))
    }

    /// For a record that says in which format its reports are made.
    pub fn asking_for(self, format: Format) -> Self {
        self.with("format_version", (format == Format::Docx).then(|| number(FORMAT_WITH_DOCX)))
    }

    pub fn due(self, due: Option<(Work, DateTime<Utc>)>) -> Self {
        let (work, at) = due.unzip();
        self.with("shard", work.map(|work| text(<&str>::from(work))))
            .with("due_at", at.map(|at| number(at.timestamp_millis())))
    }

    pub fn until(self, end: Option<DateTime<Utc>>) -> Self {
        self.with("ttl", end.map(|end| number(end.timestamp())))
    }

    /// Lets it be found by its name alone.
    pub fn listed(self) -> Self {
        self.with("listed", Some(text("all")))
    }

    fn with(mut self, attribute: &str, value: Option<AttributeValue>) -> Self {
        self.0.extend(value.map(|value| (attribute.to_owned(), value)));
        self
    }
}

impl Guard<'_> {
    fn expectation(self) -> Expect {
        match self {
            Self::None => Expect::Anything,
            Self::Absent => Expect::Absent("group"),
            Self::Stamp(stamp) => Expect::Equal("stamp", text(stamp)),
        }
    }
}

impl ScheduleTable {
    pub fn schema(&self) -> TableSchema<'_> {
        let index = |name, key| IndexSchema { name, key, projection: ProjectionType::KeysOnly };
        let indexes =
            vec![index(BY_DUE, vec![("shard", S), ("due_at", N)]), index(BY_NAME, vec![("listed", S), ("name", S)])];
        TableSchema { name: &self.name, key: vec![("group", S), ("name", S)], indexes, ttl_attribute: Some("ttl") }
    }

    pub async fn create(&self) -> Result<(), StoreError> {
        self.schema().create(&self.client).await
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, key: Key) -> Result<Option<Stored<T>>, StoreError> {
        dynamo::get(&self.client, &self.name, key.into_item()).await?.map(decode).transpose()
    }

    /// The records of a group whose names come after that of `key`. With an empty name, from the first.
    pub(crate) async fn after<T: DeserializeOwned>(
        &self,
        key: Key,
        limit: usize,
    ) -> Result<Vec<Stored<T>>, StoreError> {
        self.read(self.by_name("group", key.group, ">", &key.name), limit).await
    }

    /// The same, from the last.
    pub(crate) async fn before<T: DeserializeOwned>(
        &self,
        key: Key,
        limit: usize,
    ) -> Result<Vec<Stored<T>>, StoreError> {
        self.read(self.by_name("group", key.group, "<", &key.name).scan_index_forward(false), limit).await
    }

    /// How many records the group of `key` has.
    pub(crate) async fn count(&self, key: Key, up_to: usize) -> Result<usize, StoreError> {
        dynamo::count(self.query("group", &key.group, None).consistent_read(true), up_to).await
    }

    /// The index may lag, so a record is read before it is believed.
    pub(crate) async fn due(&self, work: Work, now: DateTime<Utc>, limit: usize) -> Result<Vec<Key>, StoreError> {
        let request = self.query("shard", <&str>::from(work), Some(("due_at", "<=", number(now.timestamp_millis()))));
        keys(request.index_name(BY_DUE), limit).await
    }

    /// The listed records whose names are `comparison` to `name`, or all of them for an empty name.
    pub(crate) async fn listed(&self, comparison: &str, name: &str, limit: usize) -> Result<Vec<Key>, StoreError> {
        keys(self.by_name("listed", "all", comparison, name).index_name(BY_NAME), limit).await
    }

    pub(crate) fn put(&self, record: Record, guard: Guard, world: &dyn World) -> TransactWriteItem {
        let stamped = record.with("stamp", Some(text(format!("{:016x}", world.random()))));
        dynamo::put(&self.name, stamped.0, guard.expectation())
    }

    pub(crate) fn delete(&self, key: Key, guard: Guard) -> TransactWriteItem {
        dynamo::delete(&self.name, key.into_item(), guard.expectation())
    }

    /// Adds to a count for the day of `now`, unless that would pass `limit`. Gives whether it did.
    pub(crate) async fn count_up(
        &self,
        scope: &str,
        amount: usize,
        limit: usize,
        now: DateTime<Utc>,
    ) -> Result<bool, StoreError> {
        let Some(room) = limit.checked_sub(amount) else { return Ok(false) };
        let key = Key::new("count", scope, &now.date_naive().to_string());
        let values = [
            (":amount", amount as i64),
            (":room", room as i64),
            (":ttl", (now + COUNTS_LAST).timestamp()),
            (":format", FORMAT_WITH_SCHEDULES.into()),
        ];
        let request = self
            .client
            .update_item()
            .table_name(&self.name)
            .set_key(Some(key.into_item()))
            .update_expression("ADD amount :amount SET #ttl = :ttl, format_version = :format")
            .condition_expression("attribute_not_exists(amount) OR amount <= :room")
            .expression_attribute_names("#ttl", "ttl")
            .set_expression_attribute_values(Some(values.map(|(name, value)| (name.to_owned(), number(value))).into()));
        match request.send().await {
            Err(error) if error.code() == Some("ConditionalCheckFailedException") => Ok(false),
            outcome => outcome.map(|_| true).map_err(StoreError::caused_by),
        }
    }

    fn by_name(&self, attribute: &str, value: impl Into<String>, comparison: &str, name: &str) -> QueryFluentBuilder {
        self.query(attribute, &value.into(), (!name.is_empty()).then(|| ("name", comparison, text(name))))
    }

    fn query(&self, attribute: &str, value: &str, bound: Option<(&str, &str, AttributeValue)>) -> QueryFluentBuilder {
        dynamo::by_key(&self.client, &self.name, attribute, value, bound)
    }

    async fn read<T: DeserializeOwned>(
        &self,
        request: QueryFluentBuilder,
        limit: usize,
    ) -> Result<Vec<Stored<T>>, StoreError> {
        dynamo::query(request.consistent_read(true), limit).await?.into_iter().map(decode).collect()
    }
}

async fn keys(request: QueryFluentBuilder, limit: usize) -> Result<Vec<Key>, StoreError> {
    dynamo::query(request, limit)
        .await?
        .into_iter()
        .map(|item| serde_dynamo::from_item(item).map_err(StoreError::caused_by))
        .collect()
}

fn decode<T: DeserializeOwned>(item: Item) -> Result<Stored<T>, StoreError> {
    #[derive(Deserialize)]
    struct Row {
        group: String,
        name: String,
        record: String,
        stamp: String,
    }
    let Row { group, name, record, stamp } = dynamo::decode(item, FORMAT_WITH_DOCX)?;
    Ok(Stored { key: Key { group, name }, value: serde_json::from_str(&record).map_err(StoreError::caused_by)?, stamp })
}
