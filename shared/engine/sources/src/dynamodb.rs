//! DynamoDB tables. The items are read to the end first, since the last may bring a new attribute.

mod condition;
mod item;

use std::{collections::HashMap, sync::Arc};

use aws_sdk_dynamodb::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    types::AttributeValue,
};
use datafusion::common::runtime::SpawnedTask;
use futures::{StreamExt, TryStreamExt, stream};
use reportq_catalog::table::DynamoDbSource;
use reportq_spool::Spool;
use reportq_table::{OpenTable, Opening, Result, SourceError, in_full, name::Wanted};

use self::condition::Condition;
use crate::{
    aws,
    text::{self, Emit, Producer, Rules},
};

const SEGMENTS: i32 = 8;
const CHECKED_ITEMS: i32 = 100;

type Item = HashMap<String, AttributeValue>;

pub(crate) async fn open(opening: Opening<'_>, source: &DynamoDbSource) -> Result<OpenTable> {
    let condition =
        source.key_condition.as_ref().map(|text| Condition::bind(text, opening.run, opening.is_check)).transpose()?;
    let (extent, segments) = match condition {
        _ if opening.is_check => (Extent::Sample, 1),
        Some(condition) => (Extent::Matching(condition), 1),
        None => (Extent::Whole, SEGMENTS),
    };
    let client = Client::new(&aws::config_in(source.region.as_deref()).await?);
    let reader = Arc::new(Reader { client, source: source.clone(), extent, wanted: opening.wanted.clone() });
    let mut pages = stream::select_all((0..segments).map(|segment| reader.clone().pages(segment).boxed()));
    let mut spool = Spool::default();
    while let Some(page) = pages.try_next().await? {
        spool.push(page.into())?;
    }
    text::open(opening, Arc::new(Items { name: format!("DynamoDB table {}", source.table), spool })).await
}

enum Extent {
    Whole,
    Matching(Condition),
    Sample,
}

struct Reader {
    client: Client,
    source: DynamoDbSource,
    extent: Extent,
    wanted: Wanted,
}

impl Reader {
    /// Each page as JSON Lines. Only a page with no key to go on from is the last; an empty one may not be.
    fn pages(self: Arc<Self>, segment: i32) -> impl stream::Stream<Item = Result<String>> {
        stream::try_unfold(Some(None), move |start: Option<Option<Item>>| {
            let reader = self.clone();
            async move {
                let Some(start) = start else { return Ok(None) };
                let read = async move {
                    let (items, last) = reader.page(segment, start).await?;
                    let lines = items.iter().map(|item| item::line(item, &reader.wanted)).collect();
                    Ok(Some((lines, last.filter(|key| !key.is_empty()).map(Some))))
                };
                SpawnedTask::spawn(read).join().await?
            }
        })
    }

    async fn page(&self, segment: i32, start: Option<Item>) -> Result<(Vec<Item>, Option<Item>)> {
        let DynamoDbSource { table, index, .. } = &self.source;
        // A global index cannot be read consistently.
        let is_consistent = index.is_none();
        if let Extent::Matching(condition) = &self.extent {
            let query =
                self.client.query().table_name(table).set_index_name(index.clone()).consistent_read(is_consistent);
            let page = condition
                .apply(query)
                .set_exclusive_start_key(start)
                .send()
                .await
                .map_err(|error| self.failure(&error))?;
            return Ok((page.items.unwrap_or_default(), page.last_evaluated_key));
        }
        let scan = self.client.scan().table_name(table).set_index_name(index.clone()).consistent_read(is_consistent);
        let is_whole = matches!(self.extent, Extent::Whole);
        let scan = if is_whole { scan.segment(segment).total_segments(SEGMENTS) } else { scan.limit(CHECKED_ITEMS) };
        let page = scan.set_exclusive_start_key(start).send().await.map_err(|error| self.failure(&error))?;
        Ok((page.items.unwrap_or_default(), page.last_evaluated_key.filter(|_| is_whole)))
    }

    fn failure<E: ProvideErrorMetadata + std::error::Error + 'static>(&self, error: &SdkError<E>) -> SourceError {
        let table = &self.source.table;
        let cause = error.message().map_or_else(|| in_full(error), str::to_owned);
        match error.code() {
            Some("ResourceNotFoundException") => {
                SourceError::missing(format!("the DynamoDB table {table} does not exist"))
            }
            Some("ValidationException") => SourceError::sql(format!("DynamoDB refused the read of {table}: {cause}")),
            Some("AccessDeniedException" | "AccessDenied" | "UnrecognizedClientException") => {
                SourceError::refused(format!("reading the DynamoDB table {table} is not allowed: {cause}"))
            }
            _ => SourceError::unavailable(format!("cannot read the DynamoDB table {table}: {cause:.400}")),
        }
    }
}

struct Items {
    name: String,
    spool: Spool,
}

impl Producer for Items {
    fn produce(&self, rules: &Arc<Rules>, emit: &mut Emit) -> Result<()> {
        (0..self.spool.len())
            .try_for_each(|page| text::json::read_items(&self.name, &self.spool.block(page)?, rules, emit))
    }
}
