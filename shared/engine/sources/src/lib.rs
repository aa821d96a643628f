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
use reportq_access::{Restricted, StoredColumn, StoredTable, TablePath};
use reportq_catalog::{Mistake, table::Source};
use reportq_syntax::Dialect;
use reportq_table::{Column, Located, OpenTable, Opening, SourceError, conform};

pub use crate::{
    aws::AwsKeys,
    database::cancel::{cancel_queries, settle},
    files::{catalog_store, files_to_publish},
};

#[derive(Default)]
pub struct Opened {
    pub tables: Vec<(String, OpenTable)>,
    /// The query that each database's table was given.
    pub queries: Vec<(String, Restricted)>,
}

pub struct Unopened {
    pub table: String,
    pub cause: Located,
    /// If there are any, the access rules refused the table's query, and `cause` only repeats them.
    pub mistakes: Vec<Mistake>,
}

impl Unopened {
    fn of<E: Into<Located>>(opening: &Opening) -> impl Fn(E) -> Self {
        |cause| Self { table: opening.name.to_owned(), cause: cause.into(), mistakes: Vec::new() }
    }

    fn refused(opening: &Opening, mistakes: Vec<Mistake>) -> Self {
        Self { table: opening.name.to_owned(), cause: SourceError::mistakes(&mistakes).into(), mistakes }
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
    for Opened { tables, queries } in try_join_all(groups.into_iter().map(open_group)).await? {
        all.tables.extend(tables);
        all.queries.extend(queries);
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
        Source::Athena(source) => return athena::open(first, source).await,
        Source::Files(source) => files::open(first, source).await,
        Source::DynamoDb(source) => dynamodb::open(first, source).await,
        Source::Inline => inline::open(first).await,
    };
    Ok(Opened { tables: vec![(first.name.to_owned(), table.map_err(Unopened::of(&first))?)], ..Opened::default() })
}

/// The tables that a source has, by the names that access rules would call them. For a database, those are all the
/// tables of the schemas that its query works in.
pub async fn all_tables(opening: Opening<'_>) -> Result<Vec<(TablePath, StoredTable)>, SourceError> {
    match &opening.table.source {
        Source::Postgres(source) => postgres::all_tables(opening, source).await,
        Source::MySql(source) => mysql::all_tables(opening, &source.connection).await,
        Source::Athena(source) => athena::all_tables(opening, &source.place).await,
        Source::Inline => Ok(Vec::new()),
        Source::Files(_) | Source::DynamoDb(_) => {
            let opened = open_group(vec![opening]).await.map_err(|unopened| unopened.cause)?;
            let stored = |column: &Column| StoredColumn {
                name: column.name.clone(),
                kind: conform::describe(&column.data_type),
                ..StoredColumn::default()
            };
            let path = vec![opening.name.to_owned()];
            let columns = opened.tables.iter().flat_map(|(_, table)| &table.columns).map(stored).collect();
            Ok(vec![(path.clone(), StoredTable { columns, ..StoredTable::named(path) })])
        }
    }
}

/// Text that is equal for two tables of definitions if [`all_tables`] gives the same for both.
pub fn source_identity(name: &str, source: &Source) -> String {
    let schemas =
        Dialect::of(source).zip(source.query()).map(|(dialect, query)| database::access::schemas_named(dialect, query));
    match source {
        Source::Postgres(source) => {
            format!(
                "{:?}",
                (&source.connection, &source.role, &source.schema, source.settings.get("search_path"), schemas)
            )
        }
        Source::MySql(source) => format!("{:?}", (&source.connection, schemas)),
        Source::Athena(source) => format!("{:?}", (&source.place, schemas)),
        Source::Files(_) | Source::DynamoDb(_) | Source::Inline => name.to_owned(),
    }
}
