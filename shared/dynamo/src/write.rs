use std::{collections::HashMap, error::Error, time::Duration};

use aws_sdk_dynamodb::{
    Client,
    error::ProvideErrorMetadata,
    operation::transact_write_items::TransactWriteItemsError,
    types::{AttributeValue, Delete, Put, TransactWriteItem},
};
use futures::FutureExt;
use reportq_world::{Backoff, World};

use crate::{Item, StoreError};

const CONTENDED_TRIES: u32 = 8;
const CONTENDED_BACKOFF: Backoff = Backoff { base: Duration::from_millis(10), longest: Duration::from_millis(400) };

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
