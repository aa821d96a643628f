//! The reports table.

use aws_sdk_dynamodb::{
    Client,
    operation::query::builders::QueryFluentBuilder,
    types::{
        AttributeValue, ProjectionType,
        ScalarAttributeType::{N, S},
        TransactWriteItem,
    },
};
use chrono::{DateTime, Utc};
use reportq_dynamo::{self as dynamo, Expect, IndexSchema, Item, StoreError, TableSchema, number, text};

use crate::{Hashcode, Report, State, hashcode::Fingerprint, row};

const BY_OWNER: &str = "by_owner";
const BY_ACTIVE: &str = "by_active";
const BY_DUE: &str = "by_due";

/// One index partition takes 1,000 writes a second, so active reports are spread over several.
pub(crate) const ACTIVE_SHARDS: [&str; 4] = ["0", "1", "2", "3"];
pub(crate) const DEAD_SHARD: &str = "dead";
pub(crate) const ENDED_SHARD: &str = "ended";
pub(crate) const TOMBSTONE_SHARD: &str = "tombstone";

/// What removes a report's row once it has expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Ttl,
    Sweeper,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub client: Client,
    pub table: String,
    pub expiry: Expiry,
}

/// The keys that an index gives for a row. The index may lag, so the row itself is read before it is believed.
#[derive(Clone, Debug)]
pub(crate) struct Entry(Item);

impl Entry {
    fn attribute(&self, name: &str) -> &str {
        match self.0.get(name) {
            Some(AttributeValue::S(value) | AttributeValue::N(value)) => value,
            _ => "",
        }
    }

    fn key(&self) -> Item {
        key(self.attribute("fingerprint"), self.attribute("generation"))
    }

    pub fn position(&self) -> String {
        self.attribute("position").to_owned()
    }

    pub fn due_cursor(&self) -> String {
        ["due_at", "generation", "fingerprint"].map(|name| self.attribute(name)).join("-")
    }
}

impl Store {
    pub fn schema(&self) -> TableSchema<'_> {
        let index = |name, key| IndexSchema { name, key, projection: ProjectionType::KeysOnly };
        let indexes = vec![
            index(BY_OWNER, vec![("owner", S), ("position", S)]),
            index(BY_ACTIVE, vec![("active_owner", S), ("position", S)]),
            index(BY_DUE, vec![("shard", S), ("due_at", N)]),
        ];
        let key = vec![("fingerprint", S), ("generation", N)];
        TableSchema { name: &self.table, key, indexes, ttl_attribute: (self.expiry == Expiry::Ttl).then_some("ttl") }
    }

    pub async fn create(&self) -> Result<(), StoreError> {
        self.schema().create(&self.client).await
    }

    pub async fn get(&self, hashcode: Hashcode) -> Result<Option<Report>, StoreError> {
        Ok(self.read(row_key(hashcode)).await?.filter(|report| report.hashcode == hashcode))
    }

    pub(crate) async fn follow(&self, entry: &Entry) -> Result<Option<Report>, StoreError> {
        self.read(entry.key()).await
    }

    async fn read(&self, key: Item) -> Result<Option<Report>, StoreError> {
        dynamo::get(&self.client, &self.table, key).await?.map(row::decode).transpose()
    }

    /// The latest runs of equal requests, newest first.
    pub(crate) async fn runs(&self, fingerprint: Fingerprint, limit: usize) -> Result<Vec<Report>, StoreError> {
        let request =
            self.query("fingerprint", &fingerprint.to_string(), None).consistent_read(true).scan_index_forward(false);
        dynamo::query(request, limit).await?.into_iter().map(row::decode).collect()
    }

    pub(crate) async fn owned(
        &self,
        owner: &str,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let bound = before.map(|position| ("position", "<", text(position)));
        entries(self.query("owner", owner, bound).index_name(BY_OWNER).scan_index_forward(false), limit).await
    }

    pub(crate) async fn count_active(&self, owner: &str, up_to: usize) -> Result<usize, StoreError> {
        dynamo::count(self.query("active_owner", owner, None).index_name(BY_ACTIVE), up_to).await
    }

    /// Every queued or running report with its owner, oldest first.
    pub async fn all_active(&self) -> Result<Vec<(Hashcode, String)>, StoreError> {
        let pages = self.client.scan().table_name(&self.table).index_name(BY_ACTIVE).into_paginator();
        let items = pages.items().send().try_collect().await.map_err(StoreError::caused_by)?;
        let mut entries: Vec<_> = items.into_iter().map(Entry).collect();
        entries.sort_by_cached_key(Entry::position);
        let hashcode = |entry: &Entry| entry.attribute("position").split_once('-')?.1.parse().ok();
        Ok(entries
            .iter()
            .filter_map(|entry| Some((hashcode(entry)?, entry.attribute("active_owner").to_owned())))
            .collect())
    }

    pub(crate) async fn due(&self, shard: &str, now: DateTime<Utc>, limit: usize) -> Result<Vec<Entry>, StoreError> {
        let bound = ("due_at", "<=", number(now.timestamp_millis()));
        entries(self.query("shard", shard, Some(bound)).index_name(BY_DUE), limit).await
    }

    /// Newest first, from after the entry whose [`Entry::due_cursor`] is `cursor`.
    pub(crate) async fn dead_letters(&self, cursor: Option<&str>, limit: usize) -> Result<Vec<Entry>, StoreError> {
        let start = |cursor: &str| {
            let [due_at, generation, fingerprint] = cursor.split('-').collect::<Vec<_>>()[..] else { return None };
            let mut start = key(Some(fingerprint).filter(|part| !part.is_empty())?, generation.parse::<u32>().ok()?);
            start.extend([("shard".into(), text(DEAD_SHARD)), ("due_at".into(), number(due_at.parse::<i64>().ok()?))]);
            Some(start)
        };
        let request = self.query("shard", DEAD_SHARD, None).index_name(BY_DUE).scan_index_forward(false);
        match cursor.map(start) {
            Some(None) => Ok(Vec::new()),
            start => entries(request.set_exclusive_start_key(start.flatten()), limit).await,
        }
    }

    fn query(&self, attribute: &str, value: &str, bound: Option<(&str, &str, AttributeValue)>) -> QueryFluentBuilder {
        dynamo::by_key(&self.client, &self.table, attribute, value, bound)
    }

    pub(crate) fn insert(&self, report: &Report) -> TransactWriteItem {
        dynamo::put(&self.table, self.encode(report), Expect::Absent("fingerprint"))
    }

    pub(crate) fn replace(&self, seen: &Report, next: &Report) -> TransactWriteItem {
        dynamo::put(&self.table, self.encode(next), Expect::Equal("stamp", stamp(seen)))
    }

    pub(crate) fn remove(&self, seen: &Report) -> TransactWriteItem {
        dynamo::delete(&self.table, row_key(seen.hashcode), Expect::Equal("stamp", stamp(seen)))
    }

    fn encode(&self, report: &Report) -> Item {
        let active_shard = ACTIVE_SHARDS[(report.hashcode.run % ACTIVE_SHARDS.len() as u64) as usize];
        let mut item = row::encode(report);
        item.extend(row_key(report.hashcode));
        item.extend(match report.state {
            State::Queued { resend_at: at, .. } | State::Running { lease_until: at, .. } => {
                [("active_owner".into(), text(&report.spec.owner))].into_iter().chain(due(active_shard, at)).collect()
            }
            State::Ended { .. } if report.has_pending_deliveries() => Item::new(),
            State::Ended { expires_at, .. } if report.is_dead_letter() => self.expiring(DEAD_SHARD, expires_at),
            State::Ended { expires_at, .. } => self.expiring(ENDED_SHARD, expires_at),
        });
        item.extend([
            ("stamp".into(), stamp(report)),
            ("status".into(), text(report.status().name())),
            ("position".into(), text(format!("{:015}-{}", report.created_at.timestamp_millis(), report.hashcode))),
        ]);
        item
    }

    fn expiring(&self, shard: &str, at: DateTime<Utc>) -> Item {
        let is_indexed = self.expiry == Expiry::Sweeper || shard == DEAD_SHARD;
        let ttl = ("ttl".into(), number(at.timestamp() + 1));
        due(shard, at).into_iter().filter(|_| is_indexed).chain([ttl]).collect()
    }

    /// Lets the owner of an expired report get a 410 after the row has gone. It can be written only once.
    pub(crate) fn insert_tombstone(&self, report: &Report, until: DateTime<Utc>) -> TransactWriteItem {
        let mut item = tombstone_key(report.hashcode);
        item.extend(self.expiring(TOMBSTONE_SHARD, until));
        item.extend([
            ("format_version".into(), number(row::FORMAT)),
            ("expired_owner".into(), text(&report.spec.owner)),
        ]);
        dynamo::put(&self.table, item, Expect::Absent("fingerprint"))
    }

    pub(crate) async fn has_tombstone(&self, hashcode: Hashcode, owner: &str) -> Result<bool, StoreError> {
        let item = dynamo::get(&self.client, &self.table, tombstone_key(hashcode)).await?;
        Ok(item.is_some_and(|item| item.get("expired_owner") == Some(&text(owner))))
    }

    pub(crate) fn remove_tombstone(&self, entry: &Entry) -> TransactWriteItem {
        dynamo::delete(&self.table, entry.key(), Expect::Anything)
    }
}

async fn entries(request: QueryFluentBuilder, limit: usize) -> Result<Vec<Entry>, StoreError> {
    Ok(dynamo::query(request, limit).await?.into_iter().map(Entry).collect())
}

/// The run id is part of it, since a later run may have this key and reach this revision.
fn stamp(report: &Report) -> AttributeValue {
    text(format!("{:016x}-{}", report.hashcode.run, report.revision))
}

fn due(shard: &str, at: DateTime<Utc>) -> [(String, AttributeValue); 2] {
    [("shard".into(), text(shard)), ("due_at".into(), number(at.timestamp_millis()))]
}

fn key(fingerprint: &str, generation: impl ToString) -> Item {
    [("fingerprint".into(), text(fingerprint)), ("generation".into(), number(generation))].into()
}

fn row_key(hashcode: Hashcode) -> Item {
    key(&hashcode.fingerprint.to_string(), hashcode.generation)
}

fn tombstone_key(hashcode: Hashcode) -> Item {
    key(&format!("expired#{hashcode}"), 0)
}
