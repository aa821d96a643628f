//! The `[tables.NAME]` sections: where a report's rows come from.

mod column_type;
mod database;
mod inline;
mod keys;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::keys::TableKeys;
pub use self::{
    column_type::ColumnType,
    database::{AthenaPlace, AthenaSource, Connection, MySqlSource, PostgresSource, Setting, SignIn, SslMode},
    inline::RowShape,
};
use crate::access::Tenancy;
pub use crate::file_format::FileFormat;

/// The `date_format` of dates that are written as a spreadsheet's count of days.
pub const SERIAL_DATES: &str = "excel";

/// A table whose keys have been checked. `TableKeys` says what each field means.
#[derive(Clone, Debug)]
pub struct Table {
    pub source: Source,
    pub columns: IndexMap<String, ColumnType>,
    pub spelling: Spelling,
    /// Set where each tenant has a secret, database, schema or path of its own.
    pub tenancy: Option<Tenancy>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Files(FileSource),
    Postgres(PostgresSource),
    MySql(MySqlSource),
    Athena(AthenaSource),
    DynamoDb(DynamoDbSource),
    /// The rows arrive in the request.
    Inline,
}

#[derive(Clone, Debug)]
pub struct FileSource {
    pub path: String,
    pub format: Option<FileFormat>,
    pub region: Option<String>,
    pub sheet: Option<String>,
    pub delimiter: Option<char>,
    pub quotes: Option<bool>,
    pub escape: Option<char>,
    pub short_rows: bool,
    pub encoding: Option<String>,
    pub header: Option<bool>,
    pub skip_rows: Option<usize>,
    pub skip_after_header: Option<usize>,
    pub skip_footer: Option<usize>,
    pub skip_subtotals: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct DynamoDbSource {
    pub table: String,
    pub index: Option<String>,
    pub key_condition: Option<String>,
    pub region: Option<String>,
}

/// How values are written, in a source that gives them as text.
#[derive(Clone, Debug)]
pub struct Spelling {
    pub nulls: Option<Vec<String>>,
    pub date_format: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl Source {
    /// Whether access rules apply in our own SQL's scan. A database applies them itself, and inline rows have none.
    pub fn is_filtered_at_scan(&self) -> bool {
        matches!(self, Self::Files(_) | Self::DynamoDb(_))
    }

    /// Whether it is an index of a DynamoDB table, which has only the attributes that are projected into it.
    pub fn is_index(&self) -> bool {
        matches!(self, Self::DynamoDb(source) if source.index.is_some())
    }

    /// The key at which a mistake in reading it is reported.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Files(_) => "path",
            Self::Postgres(_) | Self::MySql(_) | Self::Athena(_) => "query",
            Self::DynamoDb(_) => "dynamodb",
            Self::Inline => "inline",
        }
    }

    /// What its database runs.
    pub fn query(&self) -> Option<&str> {
        match self {
            Self::Postgres(PostgresSource { query, .. })
            | Self::MySql(MySqlSource { query, .. })
            | Self::Athena(AthenaSource { query, .. }) => Some(query),
            _ => None,
        }
    }

    pub fn connection(&self) -> Option<&Connection> {
        match self {
            Self::Postgres(PostgresSource { connection, .. }) | Self::MySql(MySqlSource { connection, .. }) => {
                Some(connection)
            }
            _ => None,
        }
    }

    pub fn secret(&self) -> Option<&String> {
        if let SignIn::Secret(name) = &self.connection()?.sign_in { Some(name) } else { None }
    }
}
