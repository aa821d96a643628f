//! Opens a definition's tables: files, databases and inline rows. It knows nothing of the SQL that reads them.

pub mod athena;
mod aws;
mod database;
mod dynamodb;
mod files;
mod inline;
mod mysql;
mod postgres;
mod text;

use futures::future::try_join_all;
use reportq_catalog::table::Source;
use reportq_syntax::Policies;
use reportq_table::{Located, OpenTable, Opening};

pub use crate::{
    aws::AwsKeys,
    database::cancel::{cancel_queries, settle},
    files::{catalog_store, files_to_publish},
};

#[derive(Default)]
pub struct Opened {
    pub tables: Vec<(String, OpenTable)>,
    /// What PostgreSQL said of the claims that these tables pass in `settings`.
    pub policies: Policies,
}

pub struct Unopened {
    pub table: String,
    pub cause: Located,
}

impl Unopened {
    fn of<E: Into<Located>>(opening: &Opening) -> impl Fn(E) -> Self {
        |cause| Self { table: opening.name.to_owned(), cause: cause.into() }
    }
}

/// The tables of one database share a transaction, and so show one moment. They come back in the order given.
pub async fn open(openings: &[Opening<'_>]) -> Result<Opened, Unopened> {
    let mut groups: Vec<Vec<Opening>> = Vec::new();
    for opening in openings {
        match groups.iter_mut().find(|group| share_a_database(&group[0].table.source, &opening.table.source)) {
            Some(group) => group.push(*opening),
            None => groups.push(vec![*opening]),
        }
    }
    let mut all = Opened::default();
    for Opened { tables, policies } in try_join_all(groups.into_iter().map(open_group)).await? {
        all.tables.extend(tables);
        all.policies.extend(policies);
    }
    all.tables.sort_by_key(|(name, _)| openings.iter().position(|opening| opening.name == name));
    Ok(all)
}

fn share_a_database(a: &Source, b: &Source) -> bool {
    match (a, b) {
        (Source::Postgres(a), Source::Postgres(b)) => a.connection == b.connection,
        (Source::MySql(a), Source::MySql(b)) => a.connection == b.connection,
        _ => false,
    }
}

async fn open_group(group: Vec<Opening<'_>>) -> Result<Opened, Unopened> {
    let first = group[0];
    let table = match &first.table.source {
        Source::Postgres(source) => return postgres::open(&source.connection, group).await,
        Source::MySql(source) => return mysql::open(&source.connection, group).await,
        Source::Athena(source) => athena::open(first, source).await,
        Source::Files(source) => files::open(first, source).await.map_err(Located::from),
        Source::DynamoDb(source) => dynamodb::open(first, source).await.map_err(Located::from),
        Source::Inline => inline::open(first).await.map_err(Located::from),
    };
    Ok(Opened { tables: vec![(first.name.to_owned(), table.map_err(Unopened::of(&first))?)], ..Opened::default() })
}
