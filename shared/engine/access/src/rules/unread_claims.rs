//! A catalog that declares no claims does not say which one is the tenant's. So there a rule by one claim must not take
//! the place of a filter by another.

use reportq_catalog::{Mistake, access::Rule};

use super::{Protection, Rules};
use crate::{
    reads::{self, mistake},
    schema::StoredTable,
};

/// A claim that a table's rules do not read, though the table seems to have a column for it.
pub(super) struct UnreadClaim<'a> {
    claim: &'a str,
    column: String,
}

impl UnreadClaim<'_> {
    pub fn mistake(&self, place: &Mistake) -> Mistake {
        let Self { claim, column } = self;
        let why = format!(
            "has a column `{column}` for the claim `{claim}`, but its rule does not read that claim. Add it to the rule, \
             or name the tenant's claim in access.toml"
        );
        mistake(place, why)
    }
}

impl Rules<'_> {
    /// Each claim that the rules leave out must limit the table as it would a table with no rule.
    pub(super) fn protect_by_unread_claims(
        &self,
        rules: &[&Rule],
        table: &StoredTable,
        place: &Mistake,
        protection: &mut Protection,
    ) -> Result<(), Mistake> {
        for unread in self.unread_claims(rules, table) {
            self.protect_by(unread.claim, table, place, protection).map_err(|_| unread.mistake(place))?;
        }
        Ok(())
    }

    pub(super) fn unread_claims(&self, rules: &[&Rule], table: &StoredTable) -> Vec<UnreadClaim<'_>> {
        if self.definition.access_file().is_some_and(|file| file.has_claims()) || rules.iter().all(|rule| rule.shared) {
            return Vec::new();
        }
        let is_unread = |claim: &&str| !rules.iter().any(|rule| self.definition.limits_by(rule, |read| read == *claim));
        let unread =
            self.claims_to_filter_by(table, self.is_the_tenants_own(&table.path)).into_iter().filter(is_unread);
        unread.filter_map(|claim| Some(UnreadClaim { claim, column: self.column_for(claim, table)? })).collect()
    }

    /// A column of this table that is named like the claim, or like a column that the report filters by it anywhere.
    fn column_for(&self, claim: &str, table: &StoredTable) -> Option<String> {
        // A section's `related` reads already have the other sections. Those of a database's `query` do not.
        let sections = self.definition.sections.iter().filter(|_| self.database_table.is_some());
        let in_sql = sections.flat_map(|section| reads::of_section(self.definition, section));
        let in_queries = self.reads.iter().chain(self.related).flat_map(|read| read.filters.clone());
        let filters = in_queries.chain(in_sql.flat_map(|read| read.filters)).filter(|filter| filter.claim == claim);
        let names = self.definition.parameters_from(claim).cloned().chain([claim.to_owned()]);
        names.chain(filters.map(|filter| filter.column)).find(|name| table.column(name).is_some())
    }
}
