//! What a source says about its tables and functions.

use std::{borrow::Cow, collections::BTreeMap};

use reportq_catalog::name_key;
use serde::{Deserialize, Serialize};

/// The schemas of a database's own catalog, which may tell of other tenants' databases and queries.
const SYSTEM_SCHEMAS: [&str; 6] =
    ["information_schema", "mysql", "performance_schema", "pg_catalog", "pg_toast", "sys"];

/// The parts of a table's name, with the table's own name last.
pub type TablePath = Vec<String>;

#[derive(Debug, Default)]
pub struct Schema {
    /// What each name that was looked up leads to, if anything.
    pub tables: BTreeMap<TablePath, Option<StoredTable>>,
    pub functions: Vec<StoredFunction>,
    /// The schema in which the database looks first for a table that is named without one.
    pub default_schema: Option<String>,
    /// On PostgreSQL, the session's database and the schemas of its search path. They are asked for only where tenants
    /// have their own.
    pub session_places: Vec<String>,
    /// The database could not be reached, so every name is taken for a table whose columns are unknown.
    pub is_assumed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredTable {
    /// The full name, as the source spells it.
    pub path: TablePath,
    /// The list is empty where the columns are unknown.
    pub columns: Vec<StoredColumn>,
    /// The column that is the primary key by itself.
    pub primary_key: Option<String>,
    pub foreign_keys: Vec<ForeignKey>,
    /// The tables that this one is a partition or a child of.
    pub ancestors: Vec<TablePath>,
    /// The tables that inherit from this one, other than its partitions. A read of it gives their rows too.
    pub child_tables: Vec<TablePath>,
    pub is_partition: bool,
    /// Its partitions, at any depth.
    pub partitions: Vec<TablePath>,
    pub view: Option<View>,
    /// Some or all of its rows come from another server, where they may be a view's.
    pub is_foreign: bool,
    /// PostgreSQL's row-level security is on.
    pub has_row_security: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredColumn {
    pub name: String,
    /// The type, in the source's own words.
    pub kind: String,
    /// MySQL gives every collation, and PostgreSQL only one under which two spellings may be equal.
    pub collation: Option<String>,
    pub is_required: bool,
    /// `select *` leaves the column out.
    pub is_hidden: bool,
    /// A null in it may stand for a value, since a whole file lacks the column, or has merged cells or `#N/A` in it.
    pub nulls_may_hide_values: bool,
    /// A whole JSON file or DynamoDB result has no such key, which may just mean that it is null there.
    pub is_absent_key: bool,
    /// Its source has values that differ as text but are read as one, such as `007` and `7`.
    pub merges_spellings: bool,
    /// It is declared with a type in which its values compare otherwise than in their own, as dates do when they are text.
    pub is_retyped: bool,
    /// On PostgreSQL, its type is a date, a time, a range or a composite, or an array of one.
    pub may_hold_time: bool,
    /// Some of its times may have no offset, and those are read in the request's time zone.
    pub depends_on_zone: bool,
    /// A file has a second column of this name, in any letter case.
    pub is_named_twice: bool,
}

/// Groups the types of columns by whether they can be compared exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Text,
    Integer,
    /// A decimal that is not known to have places.
    Decimal,
    /// Several spellings give one value, as `1.1` and `1.10` do.
    Inexact,
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: TablePath,
    pub keys: Vec<String>,
}

/// Only PostgreSQL tells what is inside a view, since only there can policies cover it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    /// A materialized view holds rows that were read with its owner's rights.
    pub is_materialized: bool,
    pub text: String,
    pub members: Vec<ViewMember>,
    /// The functions that it calls and that are neither built in nor an extension's.
    pub functions: Vec<TablePath>,
    /// The functions of that list that give rows.
    pub row_functions: Vec<TablePath>,
}

/// A table or view that a view reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewMember {
    pub path: TablePath,
    /// The view reads it under the policies that apply to the report's own role.
    pub is_protected: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct StoredFunction {
    pub path: TablePath,
    pub origin: Origin,
    pub called_by: CalledBy,
    /// The columns of the rows that it gives. If those rows have a table's type, the path is that table's, so that
    /// its primary key is not taken for a tenant's column.
    pub result: StoredTable,
    /// The tables whose row types are in its result, at any depth, and those that they inherit from.
    pub nested_tables: Vec<TablePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The function is built in, or is an extension's.
    BuiltIn,
    /// It may read any table.
    User,
}

/// What in a query would call a function.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CalledBy {
    Name {
        /// The name alone finds it, without its schema.
        is_visible: bool,
        /// PostgreSQL also calls a function of one argument that is written like a column, as in `invoices.balance`.
        takes_one: bool,
        takes_a_row: bool,
    },
    Operator {
        symbol: String,
        /// The symbol alone finds it, without `operator(schema.symbol)`.
        is_visible: bool,
    },
    /// An explicit cast.
    Cast,
    /// A domain's check. The string names the domain, or a type that contains it.
    Domain(String),
    /// The query may call it, by a spelling that only the database knows or by an implicit cast.
    Anything,
}

impl Schema {
    pub fn assumed() -> Self {
        Self { is_assumed: true, ..Self::default() }
    }

    /// The table that the database has said a name leads to.
    pub(crate) fn found(&self, name: &[String]) -> Option<&StoredTable> {
        self.tables.get(name)?.as_ref()
    }

    pub(crate) fn table(&self, name: &[String]) -> Option<Cow<'_, StoredTable>> {
        if self.is_assumed {
            return Some(Cow::Owned(StoredTable::named(name.to_vec())));
        }
        self.found(name).map(Cow::Borrowed)
    }
}

impl StoredColumn {
    pub(crate) fn family(&self) -> Family {
        let kind = self.kind.to_lowercase();
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| kind.starts_with(start));
        let is_text = ["tinytext", "text", "mediumtext", "longtext", "enum", "set"].contains(&kind.as_str());
        if is_text
            || kind.ends_with("blob")
            || (starts_with_any(&["char", "varchar", "binary", "varbinary"]) && !kind.ends_with("[]"))
        {
            Family::Text
        } else if starts_with_any(&["integer", "bigint", "mediumint", "smallint", "tinyint"]) || kind == "int" {
            Family::Integer
        } else if starts_with_any(&["decimal", "numeric"]) && (!kind.contains(',') || kind.ends_with(",0)")) {
            Family::Decimal
        } else if starts_with_any(&["boolean", "decimal"]) || self.is_float() {
            Family::Inexact
        } else {
            Family::Other
        }
    }

    /// Whether its values, or the items of its lists, are text. A column that has no values could be of any type.
    pub(crate) fn holds_text(&self) -> bool {
        self.family() == Family::Text || ["empty", "list of text", "uuid"].contains(&self.kind.as_str())
    }

    /// Whether its values, or the items of its lists, are numbers, booleans, dates or times.
    pub(crate) fn is_scalar_without_text(&self) -> bool {
        let item = Self { kind: self.kind.trim_start_matches("list of ").to_owned(), ..Self::default() };
        matches!(item.family(), Family::Integer | Family::Decimal | Family::Inexact)
            || ["date", "empty", "time", "year"].iter().any(|start| item.kind.starts_with(start))
    }

    pub(crate) fn is_float(&self) -> bool {
        let kind = self.kind.to_lowercase();
        ["double", "float", "real"].iter().any(|start| kind.trim_start_matches("list of ").starts_with(start))
    }
}

impl StoredTable {
    pub fn named(path: TablePath) -> Self {
        Self { path, ..Self::default() }
    }

    pub(crate) fn name(&self) -> &str {
        last(&self.path)
    }

    /// A column that is spelled exactly so comes before one in another letter case.
    pub(crate) fn column(&self, name: &str) -> Option<&StoredColumn> {
        let in_any_case = || self.columns.iter().find(|column| name_key(&column.name) == name_key(name));
        self.columns.iter().find(|column| column.name == name).or_else(in_any_case)
    }

    /// The column of a foreign key that has just one, if it cannot be null.
    pub(crate) fn required_column(&self, key: &ForeignKey) -> Option<&StoredColumn> {
        let [only] = &key.columns[..] else { return None };
        self.column(only).filter(|column| column.is_required)
    }

    /// How the table spells a column that it has or may have.
    pub(crate) fn spelling<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        if self.columns.is_empty() { Some(name) } else { self.column(name).map(|column| column.name.as_str()) }
    }
}

pub(crate) fn last(path: &[String]) -> &str {
    path.last().map_or("", String::as_str)
}

pub fn schema_of(path: &[String]) -> Option<&str> {
    path.iter().rev().nth(1).map(String::as_str)
}

/// An extension may put a view of the whole server in any schema, as `pg_stat_statements` does.
pub(crate) fn is_system_table(path: &[String]) -> bool {
    schema_of(path).is_some_and(|schema| SYSTEM_SCHEMAS.contains(&schema) || last(path).starts_with("pg_"))
}
