use aws_sdk_dynamodb::{
    Client,
    operation::query::builders::QueryFluentBuilder,
    types::{AttributeValue, Select},
};
use futures::FutureExt;
use serde::de::DeserializeOwned;

use crate::{Item, StoreError, number, text};

#[derive(Clone, Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the page after this one.
    pub next: Option<String>,
}

pub async fn get(client: &Client, table: &str, key: Item) -> Result<Option<Item>, StoreError> {
    let request = client.get_item().table_name(table).set_key(Some(key)).consistent_read(true);
    Ok(request.send().boxed().await.map_err(StoreError::caused_by)?.item)
}

/// A query for the items whose `attribute` is `value`. `bound` is a sort key, a comparison and a value.
pub fn by_key(
    client: &Client,
    table: &str,
    attribute: &str,
    value: &str,
    bound: Option<(&str, &str, AttributeValue)>,
) -> QueryFluentBuilder {
    let request = client.query().table_name(table);
    let request = request.expression_attribute_names("#k", attribute).expression_attribute_values(":k", text(value));
    match bound {
        None => request.key_condition_expression("#k = :k"),
        Some((attribute, comparison, value)) => request
            .key_condition_expression(format!("#k = :k AND #r {comparison} :r"))
            .expression_attribute_names("#r", attribute)
            .expression_attribute_values(":r", value),
    }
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
