//! The messages about a table that lacks a rule. None suggests calling a table shared: only its owner can know that.

use reportq_catalog::{
    Mistake,
    access::{Rule, may_be_same_name},
};

use super::Rules;
use crate::{
    condition::Condition,
    reads::{Read, mistake},
    schema::{ForeignKey, StoredTable, last, schema_of},
};

impl Rules<'_> {
    /// `claim` is the one that a filter in the query would have to use.
    pub(super) fn no_rule(&self, table: &StoredTable, claim: Option<&str>, place: &Mistake) -> Mistake {
        let is_declared = |name: &&String| !self.definition.params[*name].is_implied;
        let parameter = claim.and_then(|claim| self.definition.parameters_from(claim).find(is_declared));
        let unfiltered =
            parameter.map(|name| format!(", and `${name}`, which comes from a claim, does not filter it here"));
        let in_query = parameter.map(|name| {
            format!(
                ". A query gives a table its rule only by a plain `COLUMN = ${name}`, joined by `and`, in the `where` \
                 or `on` of each select that reads it. A join to a filtered table does not count"
            )
        });
        let why = format!(
            "has no access rule{}, so callers could get rows that are not theirs. {}{}",
            unfiltered.unwrap_or_default(),
            self.rule_to_add(table),
            in_query.unwrap_or_default()
        );
        mistake(place, why)
    }

    pub(super) fn untrusted_view(&self, view: &StoredTable, place: &Mistake) -> Mistake {
        let name = if self.hides_a_view_in_public(view) { view.path.join(".") } else { self.shortest_name(&view.path) };
        let has_rule =
            self.is_the_tenants_own(&view.path) || self.rules_of(view, place).is_ok_and(|rules| !rules.is_empty());
        let rule = if has_rule { String::new() } else { format!(". It needs a rule too. {}", self.rule_to_add(view)) };
        let why = format!(
            "is a view, which may compute over every tenant's rows before a rule can filter them. Read its tables \
             instead. Or, if each of its rows is made from one tenant's rows alone, add \"{name}\" to `trusted` \
             {}{rule}",
            self.where_to_trust()
        );
        mistake(place, why)
    }

    pub fn where_to_trust(&self) -> &'static str {
        if self.definition.access_file().is_some() { "in access.toml" } else { "under [access] in the definition" }
    }

    pub(super) fn differing_filters(&self, column: &str, first: &Read, other: &Read) -> Mistake {
        let why = format!(
            "has no access rule, and is filtered by another column here than by `{column}` on line {}. Use one column \
             in every read, or give the table a rule",
            first.place.line
        );
        mistake(&other.place, why)
    }

    pub(super) fn filtered_by_another_column(
        &self,
        table: &StoredTable,
        other: &str,
        column: &str,
        place: &Mistake,
    ) -> Mistake {
        let why = format!(
            "has no access rule, and is filtered by `{other}`, though `{column}` seems to tell its tenant. {}",
            self.rule_to_add(table)
        );
        mistake(place, why)
    }

    pub(super) fn filtered_through_an_index(&self, table: &StoredTable, column: &str, place: &Mistake) -> Mistake {
        let why = format!(
            "has no access rule, and is read through an index, which does not show whether `{column}` tells its tenant. {}",
            self.rule_to_add(table)
        );
        mistake(place, why)
    }

    pub(super) fn in_other_schema(&self, table: &StoredTable, rule: &Rule, place: &Mistake) -> Mistake {
        if self.is_in_another_tenants_schema(&table.path) {
            let why = "is outside the tenant's own database or schema, in one that may be another tenant's. Put the \
                       tenant's claim in the table's `schema` or `database`, and leave the schema out of the query";
            return mistake(place, why);
        }
        let why = format!(
            "is not the table that the rule for `{}` is about, since it is in another schema or database. It needs \
             a rule of its own in access.toml, under the name {}",
            rule.table,
            toml_key(&table.path.join("."))
        );
        mistake(place, why)
    }

    pub(super) fn policy_without_a_claim(&self, place: &Mistake) -> Mistake {
        let why = match (self.postgres(), self.claim_to_show()) {
            (Some(_), Some(claim)) => format!(
                "has `policy = true`, but the table's `settings` do not pass the tenant's claim for a policy to read. \
                 Pass it, as in settings = {{ \"app.tenant_id\" = \"${claim}\" }}"
            ),
            (Some(_), None) => String::from(
                "has `policy = true`, but the table's `settings` lack a claim that may be the tenant's. Pass every \
                 claim, or name the tenant's with `tenant = \"…\"` in access.toml",
            ),
            (None, _) => "has `policy = true`, but only PostgreSQL has policies. Give it a `where` rule".to_owned(),
        };
        mistake(place, why)
    }

    pub(super) fn rule_to_add(&self, table: &StoredTable) -> String {
        let name = toml_key(&self.shortest_name(&table.path));
        let place = if self.definition.access_file().is_some() {
            "[tables] in access.toml"
        } else {
            "[access.tables] in the definition"
        };
        let outline = |claim: &str| {
            format!(
                "Add one under {place}, such as {name} = {}, or {name} = {}. `reportq access suggest` drafts the rules \
                 for all tables",
                rule_where("COLUMN", claim),
                rule_in("COLUMN", "TABLE", "KEY")
            )
        };
        // A rule by the wrong claim would open a leak, so none is offered on a guess.
        let Some(claim) = self.claim_to_show() else { return outline("TENANT_CLAIM") };
        let named_like_it = table.column(claim).map(|column| column.name.clone());
        let column = self.tenant_column_of(table).map(|found| found.column).or(named_like_it);
        let tenant_columns = self.tenant_columns();
        // A row whose key is null would be nobody's, so such a key is not the answer.
        let is_required = |key: &&ForeignKey| table.required_column(key).is_some() && key.table != table.path;
        let key = table.foreign_keys.iter().filter(is_required).find(|key| {
            let has_rule = |rule: &Rule| !rule.shared && may_be_same_name(&rule.table_parts(), &key.table);
            self.definition.rules().any(has_rule)
                || tenant_columns.iter().any(|found| may_be_same_name(&found.table, &key.table))
        });
        match (column, key) {
            (Some(column), _) => format!("Add this under {place}: {name} = {}", rule_where(&column, claim)),
            (None, Some(key)) => format!("Add this under {place}: {name} = {}", self.rule_through(key)),
            (None, None) => outline(claim),
        }
    }

    pub(super) fn rule_through(&self, key: &ForeignKey) -> Rule {
        let its_rule = self.definition.rules().find(|rule| may_be_same_name(&rule.table_parts(), &key.table));
        let parent = its_rule.map_or_else(|| self.shortest_name(&key.table), |rule| rule.table.clone());
        rule_in(last(&key.columns), &parent, last(&key.keys))
    }

    /// The name by which a new rule would read the tenant's claim, unless several claims could be that one.
    fn claim_to_show(&self) -> Option<&str> {
        if let Some(file) = self.definition.access_file() {
            return file.tenant_name().map(String::as_str);
        }
        match self.definition.filtering_claims().collect::<Vec<_>>()[..] {
            [(name, _)] => Some(name),
            _ => None,
        }
    }

    pub(super) fn shortest_name(&self, path: &[String]) -> String {
        let is_in_default_schema = schema_of(path) == self.schema.default_schema.as_deref();
        let is_found_bare = self.schema.found(&[last(path).to_owned()]).is_some_and(|found| found.path == path);
        if is_in_default_schema || is_found_bare { last(path).to_owned() } else { path.join(".") }
    }
}

pub(crate) fn rule_where(column: &str, claim: &str) -> Rule {
    // A keyword such as `user` would not be read as a column.
    let is_plain = column.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && Condition::parse(column, "").is_ok_and(|parsed| parsed.columns().next().is_some());
    let column = if is_plain { column.to_owned() } else { format!("\"{}\"", column.replace('"', "\"\"")) };
    Rule { condition: Some(format!("{column} = ${claim}")), ..Rule::default() }
}

pub(crate) fn rule_in(column: &str, table: &str, key: &str) -> Rule {
    Rule { column: Some(column.to_owned()), parent: Some(format!("{table}.{key}")), ..Rule::default() }
}

pub(crate) fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare { name.to_owned() } else { format!("{name:?}") }
}
