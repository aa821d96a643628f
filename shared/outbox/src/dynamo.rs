//! Conditional writes and paged queries, for the outbox and for the tables that share its transactions.
//!
//! The SDK's futures are boxed here: they are large, and nest so deeply that callers would pass rustc's depth limit.

use std::{collections::HashMap, error::Error, time::Duration};

use aws_sdk_dynamodb::{
    Client,
    error::{BuildError, ProvideErrorMetadata},
    operation::{
        create_table::builders::CreateTableFluentBuilder, query::builders::QueryFluentBuilder,
        transact_write_items::TransactWriteItemsError, update_table::builders::UpdateTableFluentBuilder,
    },
    types::{
        AttributeDefinition, AttributeValue, BillingMode, CreateGlobalSecondaryIndexAction, Delete,
        GlobalSecondaryIndex, GlobalSecondaryIndexUpdate, KeySchemaElement, KeyType, Projection, ProjectionType, Put,
        ScalarAttributeType, Select, TimeToLiveSpecification, TransactWriteItem,
    },
};
use futures::FutureExt;
use serde::de::DeserializeOwned;

use crate::{Backoff, World};

pub type Item = HashMap<String, AttributeValue>;

const CONTENDED_TRIES: u32 = 8;
const CONTENDED_BACKOFF: Backoff = Backoff { base: Duration::from_millis(10), longest: Duration::from_millis(400) };

/// A call that failed. If it was a write, it may or may not have been applied.
#[derive(Debug, thiserror::Error)]
#[error("DynamoDB: {0}")]
pub struct StoreError(String);

impl StoreError {
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }

    pub fn caused_by(cause: impl Error) -> Self {
        Self(crate::causes(&cause))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Written {
    Applied,
    /// A condition did not hold. After a lost answer, that may be because an earlier try of this write was applied.
    Refused,
}

/// What an item must be for a write to it to apply.
#[derive(Clone, Debug)]
pub enum Expect {
    Anything,
    /// No item has this key attribute.
    Absent(&'static str),
    Equal(&'static str, AttributeValue),
}

type Condition = (Option<String>, Option<HashMap<String, String>>, Option<Item>);

impl Expect {
    fn condition(self) -> Condition {
        let name = |attribute: &str| Some(HashMap::from([("#a".to_owned(), attribute.to_owned())]));
        match self {
            Self::Anything => (None, None, None),
            Self::Absent(key) => (Some("attribute_not_exists(#a)".into()), name(key), None),
            Self::Equal(attribute, value) => {
                (Some("#a = :v".into()), name(attribute), Some([(":v".into(), value)].into()))
            }
        }
    }
}

pub fn text(value: impl Into<String>) -> AttributeValue {
    AttributeValue::S(value.into())
}

pub fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub fn put(table: &str, item: Item, expect: Expect) -> TransactWriteItem {
    let (condition, names, values) = expect.condition();
    let put = Put::builder()
        .table_name(table)
        .set_item(Some(item))
        .set_condition_expression(condition)
        .set_expression_attribute_names(names)
        .set_expression_attribute_values(values);
    TransactWriteItem::builder().put(put.build().expect("the table and the item are set")).build()
}

pub fn delete(table: &str, key: Item, expect: Expect) -> TransactWriteItem {
    let (condition, names, values) = expect.condition();
    let delete = Delete::builder()
        .table_name(table)
        .set_key(Some(key))
        .set_condition_expression(condition)
        .set_expression_attribute_names(names)
        .set_expression_attribute_values(values);
    TransactWriteItem::builder().delete(delete.build().expect("the table and the key are set")).build()
}

enum Rejection {
    Condition,
    /// A conflict with another transaction, or throttling inside one. The SDK retries neither.
    Contended(StoreError),
    Other(StoreError),
}

impl Rejection {
    fn of<'a>(codes: impl IntoIterator<Item = &'a str>, error: &impl Error) -> Self {
        let codes: Vec<_> = codes.into_iter().collect();
        let any = |prefixes: &[&str]| codes.iter().any(|code| prefixes.iter().any(|prefix| code.starts_with(prefix)));
        if any(&["ConditionalCheckFailed"]) {
            Self::Condition
        } else if any(&["TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"]) {
            Self::Contended(StoreError::caused_by(error))
        } else {
            Self::Other(StoreError::caused_by(error))
        }
    }
}

/// Applies all of `writes` or none.
pub async fn write(client: &Client, world: &dyn World, writes: Vec<TransactWriteItem>) -> Result<Written, StoreError> {
    let mut tries = 0;
    loop {
        tries += 1;
        match write_once(client, writes.clone()).boxed().await {
            Ok(()) => return Ok(Written::Applied),
            Err(Rejection::Condition) => return Ok(Written::Refused),
            Err(Rejection::Contended(_)) if tries < CONTENDED_TRIES => {
                tokio::time::sleep(world.jitter(CONTENDED_BACKOFF.pause(tries))).await;
            }
            Err(Rejection::Contended(error) | Rejection::Other(error)) => return Err(error),
        }
    }
}

async fn write_once(client: &Client, writes: Vec<TransactWriteItem>) -> Result<(), Rejection> {
    // A transaction costs twice as much as a plain write.
    if let [TransactWriteItem { put: Some(put), .. }] = writes.as_slice() {
        let request = client
            .put_item()
            .table_name(&put.table_name)
            .set_item(Some(put.item.clone()))
            .set_condition_expression(put.condition_expression.clone())
            .set_expression_attribute_names(put.expression_attribute_names.clone())
            .set_expression_attribute_values(put.expression_attribute_values.clone());
        return request.send().await.map(drop).map_err(|error| Rejection::of(error.code(), &error));
    }
    let sent = client.transact_write_items().set_transact_items(Some(writes)).send().await;
    sent.map(drop).map_err(|error| match error.as_service_error() {
        Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
            Rejection::of(cancelled.cancellation_reasons().iter().filter_map(|reason| reason.code()), &error)
        }
        _ => Rejection::of(error.code(), &error),
    })
}

pub async fn get(client: &Client, table: &str, key: Item) -> Result<Option<Item>, StoreError> {
    let request = client.get_item().table_name(table).set_key(Some(key)).consistent_read(true);
    Ok(request.send().boxed().await.map_err(StoreError::caused_by)?.item)
}

pub async fn query(request: QueryFluentBuilder, limit: usize) -> Result<Vec<Item>, StoreError> {
    Ok(pages(request, limit).await?.0)
}

pub async fn count(request: QueryFluentBuilder, limit: usize) -> Result<usize, StoreError> {
    Ok(pages(request.select(Select::Count), limit).await?.1)
}

/// Reads until `limit` items are counted or none are left. A page may be short or empty and still not be the last.
async fn pages(request: QueryFluentBuilder, limit: usize) -> Result<(Vec<Item>, usize), StoreError> {
    let (mut items, mut count, mut after) = (Vec::new(), 0, request.get_exclusive_start_key().clone());
    loop {
        let wanted = i32::try_from(limit - count).unwrap_or(i32::MAX);
        let page = request.clone().limit(wanted).set_exclusive_start_key(after).send().boxed().await;
        let page = page.map_err(StoreError::caused_by)?;
        items.extend(page.items.unwrap_or_default());
        count += page.count as usize;
        after = page.last_evaluated_key.filter(|key| !key.is_empty());
        if after.is_none() || count >= limit {
            return Ok((items, count));
        }
    }
}

/// Reads an item whose `format_version` is from 1 to `newest_format`.
pub fn decode<T: DeserializeOwned>(item: Item, newest_format: u32) -> Result<T, StoreError> {
    if !(1..=newest_format).any(|format| item.get("format_version") == Some(&number(format))) {
        return Err(StoreError::new(format!(
            "an item is not in a format up to {newest_format}; a newer release may have written it"
        )));
    }
    serde_dynamo::from_item(item).map_err(StoreError::caused_by)
}

/// A key attribute's name and type.
pub type KeyAttribute = (&'static str, ScalarAttributeType);

/// A table as the template declares it, for databases that have no CloudFormation.
pub struct TableSchema<'a> {
    pub name: &'a str,
    pub key: Vec<KeyAttribute>,
    pub indexes: Vec<IndexSchema>,
    pub ttl_attribute: Option<&'static str>,
}

pub struct IndexSchema {
    pub name: &'static str,
    pub key: Vec<KeyAttribute>,
    pub projection: ProjectionType,
}

impl TableSchema<'_> {
    /// A table that exists gains the indexes that it lacks.
    pub async fn create(&self, client: &Client) -> Result<(), StoreError> {
        match self.request(client).map_err(StoreError::caused_by)?.send().await {
            Err(error) if error.code() == Some("ResourceInUseException") => return self.add_indexes(client).await,
            created => created.map_err(StoreError::caused_by)?,
        };
        if let Some(attribute) = self.ttl_attribute {
            let ttl = TimeToLiveSpecification::builder().attribute_name(attribute).enabled(true).build();
            let request = client.update_time_to_live().table_name(self.name);
            request
                .time_to_live_specification(ttl.map_err(StoreError::caused_by)?)
                .send()
                .await
                .map_err(StoreError::caused_by)?;
        }
        Ok(())
    }

    async fn add_indexes(&self, client: &Client) -> Result<(), StoreError> {
        let described = client.describe_table().table_name(self.name).send().await.map_err(StoreError::caused_by)?;
        let existing = described.table().map(|table| table.global_secondary_indexes()).unwrap_or_default();
        for index in
            self.indexes.iter().filter(|index| !existing.iter().any(|has| has.index_name() == Some(index.name)))
        {
            let request = self.request_for_index(client, index).map_err(StoreError::caused_by)?;
            request.send().await.map_err(StoreError::caused_by)?;
        }
        Ok(())
    }

    fn request(&self, client: &Client) -> Result<CreateTableFluentBuilder, BuildError> {
        let mut request = client
            .create_table()
            .table_name(self.name)
            .billing_mode(BillingMode::PayPerRequest)
            .set_key_schema(Some(key_schema(&self.key)?))
            .set_attribute_definitions(Some(self.attributes()?));
        for IndexSchema { name, key, projection } in &self.indexes {
            let projection = Projection::builder().projection_type(projection.clone()).build();
            let index = GlobalSecondaryIndex::builder().index_name(*name).set_key_schema(Some(key_schema(key)?));
            request = request.global_secondary_indexes(index.projection(projection).build()?);
        }
        Ok(request)
    }

    fn request_for_index(&self, client: &Client, index: &IndexSchema) -> Result<UpdateTableFluentBuilder, BuildError> {
        let create = CreateGlobalSecondaryIndexAction::builder()
            .index_name(index.name)
            .set_key_schema(Some(key_schema(&index.key)?))
            .projection(Projection::builder().projection_type(index.projection.clone()).build());
        let update = GlobalSecondaryIndexUpdate::builder().create(create.build()?).build();
        let request = client.update_table().table_name(self.name).global_secondary_index_updates(update);
        Ok(request.set_attribute_definitions(Some(self.attributes()?)))
    }

    fn attributes(&self) -> Result<Vec<AttributeDefinition>, BuildError> {
        let types: HashMap<_, _> = self.indexes.iter().flat_map(|index| &index.key).chain(&self.key).cloned().collect();
        let define = |(name, kind)| AttributeDefinition::builder().attribute_name(name).attribute_type(kind).build();
        types.into_iter().map(define).collect()
    }
}

fn key_schema(key: &[KeyAttribute]) -> Result<Vec<KeySchemaElement>, BuildError> {
    key.iter()
        .zip([KeyType::Hash, KeyType::Range])
        .map(|((name, _), role)| KeySchemaElement::builder().attribute_name(*name).key_type(role).build())
        .collect()
}
