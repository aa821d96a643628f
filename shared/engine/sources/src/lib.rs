//! Opens a definition's tables: files, PostgreSQL, DynamoDB and inline rows. It knows nothing of the SQL that reads them.

mod aws;
mod dynamodb;
mod files;
mod inline;
mod postgres;
mod spool;
mod text;

use reportq_catalog::table::Source;
use reportq_table::{Located, OpenTable, Opening};

pub use crate::{
    aws::AwsKeys,
    files::{catalog_store, files_to_publish},
    postgres::{cancel_queries, settle},
};

pub async fn open(opening: Opening<'_>) -> Result<OpenTable, Located> {
    match &opening.table.source {
        Source::Files(source) => Ok(files::open(opening, source).await?),
        Source::Postgres(source) => postgres::open(opening, source).await,
        Source::DynamoDb(source) => Ok(dynamodb::open(opening, source).await?),
        Source::Inline => Ok(inline::open(opening).await?),
    }
}
