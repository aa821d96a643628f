//! The columns of a file by which access rules tell whose a row is. They must be read exactly as they are written.

use std::collections::BTreeSet;

use reportq_access::identifying_columns;
use reportq_table::{Opening, Result, SourceError, name};

pub(crate) struct IdentifyingColumns {
    keys: BTreeSet<String>,
}

impl IdentifyingColumns {
    pub fn of(opening: Opening) -> Self {
        Self { keys: identifying_columns(&opening.run.definition, opening.name) }
    }

    pub fn includes(&self, column: &str) -> bool {
        self.keys.contains(&name::key(column))
    }

    /// Of two columns with one name, a rule would read the first, which need not be the one that it means.
    pub fn check_named_once<'a>(&self, file: &str, columns: impl Iterator<Item = &'a String>) -> Result<()> {
        let mut seen = BTreeSet::new();
        match columns.filter(|column| self.includes(column)).find(|column| !seen.insert(name::key(column))) {
            Some(column) => Err(SourceError::data(format!(
                "{file} has two columns named `{column}`, so an access rule cannot tell which it means; rename one"
            ))),
            None => Ok(()),
        }
    }
}
