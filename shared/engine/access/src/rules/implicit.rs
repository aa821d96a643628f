//! What protects a table that has no rule in `access.toml` or `[access]`.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::{
    Mistake, Param,
    access::{may_be_same_name, name_parts},
    name_key,
    table::{DynamoDbSource, Source},
};
use sqlparser::{
    dialect::GenericDialect,
    tokenizer::{Token, Tokenizer},
};

use super::{
    Protection, Rules,
    shared::{TenantColumn, is_primary_key},
};
use crate::{
    condition::Condition,
    filter::Filter,
    reads::{Read, ReadKind, mistake},
    schema::StoredTable,
};

impl Rules<'_> {
    pub(super) fn protect_without_a_rule(&self, table: &StoredTable, place: &Mistake) -> Result<Protection, Mistake> {
        let because = |reason: &str| Ok(Protection { reasons: vec![reason.to_owned()], ..Protection::default() });
        if self.is_unfiltered {
            if self.definition.access_file().is_some() && !self.is_the_tenants_own(&table.path) {
                let in_section = |why| mistake(place, format!("has no rule and is read `unfiltered`, but {why}"));
                self.check_shared(table).map_err(in_section)?;
            }
            return because("none, since only `unfiltered` sections read it");
        }
        let is_own = self.is_the_tenants_own(&table.path);
        let claims = self.claims_to_filter_by(table, is_own);
        if claims.is_empty() && is_own {
            return because("none, since the tenant has its secret, database, schema or path to itself");
        }
        let is_shared_by_all = claims.is_empty() && self.definition.filtering_claims().next().is_some();
        let is_shared_by_tenants = !is_own && self.definition.tenant_claim().is_some_and(|own| !claims.contains(own));
        if is_shared_by_all || is_shared_by_tenants {
            self.check_shared(table).map_err(|why| mistake(place, format!("is in `shared_tables`, but {why}")))?;
        }
        if is_shared_by_all {
            return because("none, since it is in `shared_tables`");
        }
        if claims.is_empty() {
            return Err(self.no_rule(table, None, place));
        }
        let mut protection = Protection::default();
        for claim in claims {
            self.protect_by(claim, table, place, &mut protection)?;
        }
        Ok(protection)
    }

    /// The tenant's claim, and that of each parameter that is meant to limit rows and does not call the table shared.
    pub(super) fn claims_to_filter_by(&self, table: &StoredTable, is_own: bool) -> BTreeSet<&str> {
        let tenant = self.definition.tenant_claim();
        // A lone claim that is only taken for the tenant's may be a region, whose folder several tenants share.
        if is_own && self.definition.access_file().is_some_and(|file| file.tenant.is_some()) {
            return BTreeSet::new();
        }
        let declared = self.definition.filtering_claims().map(|(_, param)| param);
        let (sharing, filtering): (Vec<_>, Vec<_>) =
            declared.partition(|param| self.lists_as_shared(param, &table.path));
        let mut claims: BTreeSet<_> = filtering.iter().filter_map(|param| param.claim.as_deref()).collect();
        claims.extend(tenant.filter(|tenant| sharing.iter().all(|param| param.claim.as_deref() != Some(tenant))));
        if let Some(tenancy) = self.table_of(&table.path).and_then(|table| table.tenancy.as_ref()).filter(|_| is_own) {
            claims.retain(|claim| self.definition.params[&tenancy.parameter].claim.as_deref() != Some(claim));
        }
        claims
    }

    /// `shared_tables` may name a stored table, or the definition's table whose `query` reads it.
    pub(super) fn lists_as_shared(&self, param: &Param, path: &[String]) -> bool {
        let is_listed =
            |listed: &String| may_be_same_name(&name_parts(listed), path) || self.names_whole_query(listed, param);
        param.shared_tables.iter().any(is_listed) && !self.is_in_another_tenants_schema(path)
    }

    /// Whether an entry of `shared_tables` means every table of this `query`. It does not if it could mean one stored
    /// table, or if the query filters by the claim, which shows that it reads tenants' rows.
    fn names_whole_query(&self, listed: &str, param: &Param) -> bool {
        let claim = param.claim.as_deref().unwrap_or_default();
        let has_filter = |read: &Read| read.filters.iter().any(|filter| filter.claim == claim);
        self.database_table.is_some_and(|name| name_key(name) == name_key(listed))
            && self.settings_of(claim).is_none()
            && !self.reads.iter().any(|read| read.is_of(listed) || has_filter(read))
    }

    pub(super) fn protect_by(
        &self,
        claim: &str,
        table: &StoredTable,
        place: &Mistake,
        protection: &mut Protection,
    ) -> Result<(), Mistake> {
        let source = self.table_of(&table.path).map(|table| &table.source);
        if let Some(key) = source.and_then(|source| self.claims_in_key_condition(source).remove(claim)) {
            self.check_filters_tenant_column(claim, table, &[&key], place)?;
            protection.reasons.push(format!("its `key_condition`, which has the claim `{claim}`"));
            return Ok(());
        }
        let is_untrusted_view = table.view.is_some() && !self.is_trusted(table);
        let filters = if is_untrusted_view {
            Err(self.untrusted_view(table, place))
        } else {
            self.common_filters(claim, table, place)
        };
        match (filters, self.settings_of(claim)) {
            (Ok(filters), _) => {
                for text in filters.iter().map(|filter| filter.as_condition(self.dialect())) {
                    let filters = Condition::parse(&text, table.name())
                        .and_then(|parsed| parsed.bind(table, |name| Ok(name.to_owned())))
                        .and_then(|bound| self.exact_filters(bound, table));
                    let unfit = |why| mistake(place, format!("has a filter that cannot be its rule: {why}"));
                    protection.filters.extend(filters.map_err(unfit)?);
                    protection.reasons.push(format!("{text}, from the query"));
                }
            }
            (Err(_), Some(settings)) => {
                protection.reasons.push(format!("row-level security, by {}", settings.join(" or ")));
                protection.policies.push(self.policy_question(table, settings, place)?);
            }
            (Err(refusal), None) => return Err(refusal),
        }
        Ok(())
    }

    /// The filters by this claim that every read of the table has.
    fn common_filters(&self, claim: &str, table: &StoredTable, place: &Mistake) -> Result<Vec<&Filter>, Mistake> {
        let is_its = |filter: &&Filter| filter.claim == claim && self.is_about(filter, table);
        let is_filtered = |read: &&Read| read.filters.iter().any(|filter| is_its(&filter));
        let own = self.reads.iter().filter(|read| self.is_read_of(read, table));
        if let Some(bare) = own.clone().find(|read| !is_filtered(read)) {
            return Err(self.no_rule(table, Some(claim), &bare.place));
        }
        let mut reads = own.chain(self.related.iter().filter(|read| self.is_read_of(read, table)).filter(is_filtered));
        let first = reads.next().ok_or_else(|| self.no_rule(table, Some(claim), place))?;
        let mut common: Vec<_> = first.filters.iter().filter(is_its).collect();
        for read in reads {
            let column = common[0].column.clone();
            common.retain(|filter| read.has_filter_like(filter));
            if common.is_empty() {
                return Err(self.differing_filters(&column, first, read));
            }
        }
        // An outer join's `on` need not remove a row, so it is the rule only where there is no other filter.
        if common.iter().any(|filter| !filter.is_in_outer_join) {
            common.retain(|filter| !filter.is_in_outer_join);
        }
        let columns: Vec<_> = common.iter().map(|filter| filter.column.as_str()).collect();
        self.check_filters_tenant_column(claim, table, &columns, &first.place)?;
        Ok(common)
    }

    /// Refuses a filter such as `user_id = $tenant_id` on a table that has the tenant's column, since it picks any
    /// tenant's rows. `filtered` has the columns that the query compares with the claim.
    fn check_filters_tenant_column(
        &self,
        claim: &str,
        table: &StoredTable,
        filtered: &[&str],
        place: &Mistake,
    ) -> Result<(), Mistake> {
        if self.definition.tenant_claim() != Some(claim) {
            return Ok(());
        }
        let is_only_the_key = filtered.iter().all(|column| is_primary_key(Some(table), column));
        // Any other filter is among the evidence that `tenant_column_of` weighs, and would vouch for itself.
        let expected = if is_only_the_key {
            self.tenant_column_of(table).into_iter().collect()
        } else {
            self.candidates_in(table, self.tenant_columns_of_rules())
        };
        let is_filtered =
            |found: &TenantColumn| filtered.iter().any(|column| name_key(column) == name_key(&found.column));
        // An index need not have the tenant's column, so nothing may show that another column is the wrong one.
        let is_index = self.table_of(&table.path).is_some_and(|declared| declared.source.is_index());
        if is_index && expected.is_empty() {
            return Err(self.filtered_through_an_index(table, filtered[0], place));
        }
        match expected.first().filter(|_| !expected.iter().any(is_filtered)) {
            Some(found) => Err(self.filtered_by_another_column(table, filtered[0], &found.column, place)),
            None => Ok(()),
        }
    }

    /// Whether the table has the filter's column, and no other table of the query may give a column in its place.
    fn is_about(&self, filter: &Filter, table: &StoredTable) -> bool {
        let is_contested = filter.contested_name.as_ref().is_some_and(|name| {
            let may_have_it = |read: &Read| match read.kind {
                ReadKind::Table => self.schema.found(&read.name).is_some_and(|other| other.column(name).is_some()),
                _ => true,
            };
            self.reads.iter().filter(|read| !self.is_read_of(read, table)).any(may_have_it)
        });
        let spelling = table.spelling(&filter.column);
        spelling.is_some_and(|own| own == filter.column || !filter.is_case_sensitive) && !is_contested
    }

    fn is_read_of(&self, read: &Read, table: &StoredTable) -> bool {
        read.is_of(table.name()) && self.schema.found(&read.name).is_none_or(|found| found.path == table.path)
    }

    /// The claims that a DynamoDB table's `key_condition` compares a key with by `=`, each with its key. DynamoDB joins the
    /// parts of that condition only by `and`, so each limits the items.
    pub(super) fn claims_in_key_condition(&self, source: &Source) -> BTreeMap<&str, String> {
        let Source::DynamoDb(DynamoDbSource { key_condition: Some(condition), .. }) = source else {
            return BTreeMap::new();
        };
        // This is the dialect in which the source reads the condition, so the two agree on where a comment ends.
        let tokens = Tokenizer::new(&GenericDialect, condition).tokenize().unwrap_or_default();
        let tokens: Vec<_> = tokens.into_iter().filter(|token| !matches!(token, Token::Whitespace(_))).collect();
        let claims = tokens.windows(3).filter_map(|test| match test {
            [Token::Word(key), Token::Eq, Token::Placeholder(name)]
            | [Token::Placeholder(name), Token::Eq, Token::Word(key)] => {
                let claim = self.definition.params.get(name.trim_start_matches('$'))?.claim.as_deref()?;
                Some((claim, key.value.clone()))
            }
            _ => None,
        });
        claims.collect()
    }
}
