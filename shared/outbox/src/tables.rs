//! How events are stored. Pending and dead events share one table; history has its own.

use std::time::Duration;

use aws_sdk_dynamodb::{
    Client,
    operation::query::builders::QueryFluentBuilder,
    types::{ProjectionType, ScalarAttributeType::S, TransactWriteItem},
};
use chrono::{DateTime, Utc};
use reportq_dynamo::{self as dynamo, Expect, IndexSchema, Item, StoreError, TableSchema, number, text};

use crate::{Event, State};

const FORMAT: u32 = 1;
const BY_POSITION: &str = "by_position";
/// A pending event's position moves at every retry, and its id does not.
const BY_ID: &str = "by_id";
/// One index partition takes 1,000 writes a second, so events are spread over several.
const SHARDS: [&str; 4] = ["0", "1", "2", "3"];
const DEAD_SHARD: &str = "dead";

#[derive(Clone, Debug)]
pub struct Tables {
    pub client: Client,
    pub pending: String,
    pub history: String,
}

/// A stretch of one state's events, in order of position.
pub(crate) enum Range<'a> {
    OldestFirst { before: &'a str },
    NewestFirst { before: &'a str },
}

/// Sorts after every position and id.
pub(crate) const END: &str = "~";

pub(crate) fn position_of_time(moment: DateTime<Utc>) -> String {
    format!("{:015}", moment.timestamp_millis())
}

pub(crate) fn position(event: &Event) -> String {
    format!("{}-{}", position_of_time(event.ended_at.unwrap_or(event.due_at)), event.id)
}

impl Tables {
    /// The pending table and the history table.
    pub fn schemas(&self) -> [TableSchema<'_>; 2] {
        let index =
            |name, sort_key, projection| IndexSchema { name, key: vec![("shard", S), (sort_key, S)], projection };
        let by_position = || index(BY_POSITION, "position", ProjectionType::All);
        let table = |name, indexes, ttl_attribute| TableSchema { name, key: vec![("id", S)], indexes, ttl_attribute };
        [
            table(&self.pending, vec![by_position(), index(BY_ID, "id", ProjectionType::KeysOnly)], None),
            table(&self.history, vec![by_position()], Some("ttl")),
        ]
    }

    pub async fn create(&self) -> Result<(), StoreError> {
        for schema in self.schemas() {
            schema.create(&self.client).await?;
        }
        Ok(())
    }

    fn table(&self, state: State) -> &str {
        if state == State::History { &self.history } else { &self.pending }
    }

    pub(crate) fn insert(&self, event: &Event) -> TransactWriteItem {
        dynamo::put(&self.pending, encode(event), Expect::Absent("id"))
    }

    /// Stores `next` in place of the revision before it.
    pub(crate) fn replace(&self, next: &Event) -> TransactWriteItem {
        dynamo::put(&self.pending, encode(next), Expect::Equal("revision", number(next.revision - 1)))
    }

    pub(crate) fn move_to_history(&self, sent: &Event, keep_for: Duration) -> Vec<TransactWriteItem> {
        let mut item = encode(sent);
        item.insert("ttl".into(), number((sent.ended_at.unwrap_or(sent.started_at) + keep_for).timestamp()));
        // Whatever else was recorded meanwhile, the event has been sent.
        let leave = dynamo::delete(&self.pending, key(&sent.id), Expect::Equal("id", text(&sent.id)));
        vec![leave, dynamo::put(&self.history, item, Expect::Anything)]
    }

    pub(crate) fn move_from_history(&self, event: &Event) -> Vec<TransactWriteItem> {
        vec![self.insert(event), dynamo::delete(&self.history, key(&event.id), Expect::Anything)]
    }

    /// Looks in the table that holds `state`.
    pub(crate) async fn get(&self, state: State, id: &str) -> Result<Option<Event>, StoreError> {
        dynamo::get(&self.client, self.table(state), key(id))
            .await?
            .map(|item| dynamo::decode(item, FORMAT))
            .transpose()
    }

    /// Reads the index, which may lag behind the table.
    pub(crate) async fn range(&self, state: State, range: Range<'_>, limit: usize) -> Result<Vec<Event>, StoreError> {
        let (Range::OldestFirst { before } | Range::NewestFirst { before }) = range;
        let oldest_first = matches!(range, Range::OldestFirst { .. });
        let shards: &[&str] = if state == State::Dead { &[DEAD_SHARD] } else { &SHARDS };
        let mut events = Vec::new();
        for shard in shards {
            let request = self.shard_before(self.table(state), shard, "position", before);
            let request = request.index_name(BY_POSITION).scan_index_forward(oldest_first);
            for item in dynamo::query(request, limit).await? {
                match dynamo::decode(item, FORMAT) {
                    Ok(event) => events.push(event),
                    Err(error) => tracing::error!(%error, "an event cannot be read, and is left as it is"),
                }
            }
        }
        events.sort_by_cached_key(position);
        if !oldest_first {
            events.reverse();
        }
        events.truncate(limit);
        Ok(events)
    }

    /// The ids of pending events, from the highest below `before` downwards.
    pub(crate) async fn pending_ids(&self, before: &str, limit: usize) -> Result<Vec<String>, StoreError> {
        let mut ids = Vec::new();
        for shard in SHARDS {
            let request = self.shard_before(&self.pending, shard, "id", before).index_name(BY_ID);
            let items = dynamo::query(request.scan_index_forward(false), limit).await?;
            ids.extend(items.iter().filter_map(|item| item.get("id")?.as_s().ok().cloned()));
        }
        ids.sort_by(|a, b| b.cmp(a));
        ids.truncate(limit);
        Ok(ids)
    }

    fn shard_before(&self, table: &str, shard: &str, sort_key: &str, before: &str) -> QueryFluentBuilder {
        self.client
            .query()
            .table_name(table)
            .key_condition_expression("#shard = :shard AND #key < :before")
            .expression_attribute_names("#shard", "shard")
            .expression_attribute_names("#key", sort_key)
            .expression_attribute_values(":shard", text(shard))
            .expression_attribute_values(":before", text(before))
    }
}

fn key(id: &str) -> Item {
    [("id".into(), text(id))].into()
}

fn encode(event: &Event) -> Item {
    let spread = event.id.bytes().map(usize::from).sum::<usize>() % SHARDS.len();
    let shard = if event.state == State::Dead { DEAD_SHARD } else { SHARDS[spread] };
    let mut item: Item = serde_dynamo::to_item(event).expect("an event is a struct of plain values");
    item.insert("format_version".into(), number(FORMAT));
    item.insert("shard".into(), text(shard));
    item.insert("position".into(), text(position(event)));
    item
}
