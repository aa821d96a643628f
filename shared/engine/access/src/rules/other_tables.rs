//! Refuses a read that would show the rows of other tables, past their rules.

use reportq_catalog::{
    Mistake,
    access::{Rule, may_be_same_name},
};

use super::Rules;
use crate::{
    reads::mistake,
    schema::{StoredTable, is_system_table, schema_of},
};

impl Rules<'_> {
    /// A read of a table gives the rows of the tables that inherit from it, past any rule of theirs.
    pub(super) fn check_child_tables(
        &self,
        table: &StoredTable,
        rules: &[&Rule],
        place: &Mistake,
    ) -> Result<(), Mistake> {
        let below = || table.child_tables.iter().chain(&table.partitions);
        let mut other_schemas =
            below().filter_map(|path| schema_of(path)).filter(|name| Some(*name) != schema_of(&table.path));
        if other_schemas.any(|schema| self.may_be_another_tenants(schema))
            && !rules.iter().any(|rule| self.definition.holds_across_tenants_places(rule))
        {
            let why = "has a partition or a child table in another tenant's schema, so it needs a `where` that reads \
                       the tenant's claim";
            return Err(mistake(place, why));
        }
        let is_lacking = |rule: &&Rule| !rule.shared && !rules.iter().any(|own| own.is_same_as(rule));
        let is_of_a_child = |rule: &&Rule| below().any(|child| may_be_same_name(&rule.table_parts(), child));
        match self.definition.rules().filter(is_of_a_child).find(is_lacking) {
            Some(rule) => Err(mistake(
                place,
                format!(
                    "has the rows of `{}` too, which inherits from it or is its partition, but not its rule {rule}. \
                     Give both tables that rule",
                    rule.table
                ),
            )),
            None => Ok(()),
        }
    }

    /// reportq cannot ask the other server whether the rows there are a view's.
    pub(super) fn check_foreign_table(&self, table: &StoredTable, place: &Mistake) -> Result<(), Mistake> {
        if table.is_foreign && !self.is_trusted(table) {
            let why = format!(
                "takes its rows from another server or table, where no rule can reach them. If each \
                 of them is made from one tenant's rows alone, add \"{}\" to `trusted` {}",
                self.shortest_name(&table.path),
                self.where_to_trust()
            );
            return Err(mistake(place, why));
        }
        Ok(())
    }

    /// The database's own catalog has samples of every table's values, so a definition cannot open it by itself.
    pub(super) fn check_system_table(
        &self,
        table: &StoredTable,
        rules: &[&Rule],
        place: &Mistake,
    ) -> Result<(), Mistake> {
        let is_unruled = self.definition.access_file().is_some() && rules.iter().all(|rule| rule.is_in_definition);
        if is_unruled && is_system_table(&table.path) {
            return Err(mistake(place, "is a system table, so only access.toml can give it a rule"));
        }
        Ok(())
    }
}
