//! What PostgreSQL must prove about a table or view that only its row-level security filters.

use std::collections::BTreeSet;

use reportq_catalog::{
    Mistake,
    table::{PostgresSource, Source},
};

use super::Rules;
use crate::{
    calls::refused_call_in,
    reads::mistake,
    schema::{StoredTable, TablePath, View},
};

/// The answer must be yes to this: does the plan of `table` limit every scan of `tables` by one of `settings`?
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyQuestion {
    pub table: TablePath,
    pub settings: Vec<String>,
    /// The settings of every claim, these included.
    pub settings_of_caller: Vec<String>,
    /// The table itself, or the tables inside a view.
    pub tables: Vec<TablePath>,
    /// The tables that a view reads past any policy. They fail the question whatever the plan shows.
    pub read_past_policies: Vec<TablePath>,
    /// The tables that only a trusted view's own condition limits. It must compare a column with the setting.
    pub limited_by_view: Vec<TablePath>,
    /// A view's plan does not tell its own conditions from the policies of its tables, or from the conditions of a
    /// trusted view inside it. So each of those must also pass when it is read by itself.
    pub of_members: Vec<PolicyQuestion>,
    /// The settings that only the report's other tables have. Once one has been set, it no longer reads as null.
    pub settings_of_other_tables: Vec<String>,
    /// The mistake to report, before its causes.
    pub refusal: Mistake,
}

impl Rules<'_> {
    pub(super) fn postgres(&self) -> Option<&PostgresSource> {
        match &self.definition.tables[self.database_table?].source {
            Source::Postgres(source) => Some(source),
            _ => None,
        }
    }

    /// The settings that take their value from a claim that `is_meant`. There is at least one.
    fn settings_where(&self, is_meant: impl Fn(&str) -> bool) -> Option<Vec<String>> {
        let has_claim = |parameter: &String| {
            self.definition.params.get(parameter).and_then(|param| param.claim.as_deref()).is_some_and(&is_meant)
        };
        let bound = self.postgres()?.bound_settings().filter(|(_, parameter)| has_claim(parameter));
        let settings: Vec<_> = bound.map(|(setting, _)| setting.clone()).collect();
        (!settings.is_empty()).then_some(settings)
    }

    pub(super) fn settings_of(&self, claim: &str) -> Option<Vec<String>> {
        self.settings_where(|bound| bound == claim)
    }

    /// Asks whether the tenant's claim limits the table. Where it is not known which claim that is, each one that is
    /// meant to limit rows must. Gives `None` if `settings` lack one of them.
    pub(super) fn questions_by_tenant(
        &self,
        table: &StoredTable,
        place: &Mistake,
    ) -> Result<Option<Vec<PolicyQuestion>>, Mistake> {
        self.check_tenant_is_known(place, || {
            "is left to policies, which may read any claim. Give it a `where` rule".into()
        })?;
        let claims: BTreeSet<_> = match self.definition.tenant_claim() {
            Some(tenant) => [tenant].into(),
            None => {
                let params = self.definition.params.values().filter(|param| param.filters);
                let filtering = params.filter(|param| !self.lists_as_shared(param, &table.path));
                filtering.filter_map(|param| param.claim.as_deref()).collect()
            }
        };
        let settings: Option<Vec<_>> = claims.into_iter().map(|claim| self.settings_of(claim)).collect();
        let Some(settings) = settings.filter(|settings| !settings.is_empty()) else { return Ok(None) };
        let questions = settings.into_iter().map(|settings| self.policy_question(table, settings, place));
        questions.collect::<Result<_, _>>().map(Some)
    }

    /// Only a setting with a dot can be null, since the others are PostgreSQL's own.
    fn settings_of_other_tables(&self) -> Vec<String> {
        let Some(own) = self.postgres() else { return Vec::new() };
        let sources = self.definition.tables.values().filter_map(|table| match &table.source {
            Source::Postgres(source) if source.connection == own.connection => Some(source),
            _ => None,
        });
        let names = sources.flat_map(|source| source.settings.keys());
        names.filter(|name| name.contains('.') && !own.settings.contains_key(*name)).cloned().collect()
    }

    /// Whether the table is in the `shared_tables` of the claim that this setting holds.
    fn claim_lists_as_shared(&self, setting: &String, path: &[String]) -> bool {
        self.definition.filtering_claims().any(|(_, param)| {
            let settings = param.claim.as_deref().and_then(|claim| self.settings_of(claim));
            settings.is_some_and(|settings| settings.contains(setting)) && self.lists_as_shared(param, path)
        })
    }

    pub(super) fn policy_question(
        &self,
        table: &StoredTable,
        settings: Vec<String>,
        place: &Mistake,
    ) -> Result<PolicyQuestion, Mistake> {
        self.check_settings(place)?;
        let why = format!(
            "is left to the database, but no row-level security policy limits it by `{}`, so callers would get rows \
             that are not theirs.",
            settings.join("` or `")
        );
        let mut question = PolicyQuestion {
            table: table.path.clone(),
            settings,
            settings_of_caller: self.settings_where(|_| true).unwrap_or_default(),
            tables: Vec::new(),
            read_past_policies: Vec::new(),
            limited_by_view: Vec::new(),
            of_members: Vec::new(),
            settings_of_other_tables: self.settings_of_other_tables(),
            refusal: mistake(place, why),
        };
        match &table.view {
            Some(view) => {
                let is_trusted = self.is_trusted(table);
                self.add_members(table, view, is_trusted, place, &mut BTreeSet::new(), &mut question)?;
            }
            None => question.tables.push(table.path.clone()),
        }
        Ok(question)
    }

    /// Adds the tables inside a view, and inside the views that it reads. In a trusted view, the view's own condition
    /// on the setting may stand in for a policy. Every table that is not shared must still be limited.
    ///
    /// `seen` has the inner views that have been added, each with whether it was reached through a trusted view.
    fn add_members(
        &self,
        table: &StoredTable,
        view: &View,
        is_trusted: bool,
        place: &Mistake,
        seen: &mut BTreeSet<(TablePath, bool)>,
        question: &mut PolicyQuestion,
    ) -> Result<(), Mistake> {
        let refuse = |what: String| {
            let why = format!(
                "is a view that {what}, so policies do not cover it. If each of its rows is made from one tenant's \
                 rows, give it a `where` rule and list it in `trusted`"
            );
            Err(mistake(place, why))
        };
        if view.is_materialized {
            question.tables.push(table.path.clone());
            let list = if is_trusted { &mut question.limited_by_view } else { &mut question.read_past_policies };
            list.push(table.path.clone());
            return Ok(());
        }
        let has_rule = |function: &&TablePath| self.rules_of_function(function).iter().any(|rule| !rule.shared);
        if let Some(function) = view.row_functions.first().or(view.functions.iter().find(has_rule)) {
            return refuse(format!("takes rows from `{}()`", function.join(".")));
        }
        if view.members.is_empty() {
            return refuse("reads no table".into());
        }
        if !is_trusted {
            let untrusted = view.functions.iter().find(|function| !self.is_trusted_function(function));
            if let Some(function) = untrusted.map(|path| path.join(".")).or_else(|| refused_call_in(&view.text)) {
                return refuse(format!("calls `{function}()`, which may read any table"));
            }
        }
        for member in &view.members {
            let name = member.path.join(".");
            let Some(inner) = self.schema.found(&member.path) else { return refuse(format!("reads `{name}`")) };
            let rules = self.rules_of(inner, place)?;
            let is_shared = match rules[..] {
                [] => question.settings.iter().all(|setting| self.claim_lists_as_shared(setting, &inner.path)),
                _ => rules.iter().all(|rule| rule.shared),
            };
            let is_inner_trusted = inner.view.is_some() && self.is_trusted(inner);
            let inner_place = mistake(place, format!("reads `{name}`, which"));
            self.check_rule_is_for_this_source(inner, &rules, &inner_place)?;
            self.check_child_tables(inner, &rules, &inner_place)?;
            self.check_system_table(inner, &rules, &inner_place)?;
            if !is_trusted {
                self.check_foreign_table(inner, &inner_place)?;
            }
            if is_shared && (inner.view.is_none() || is_trusted || is_inner_trusted) {
                self.check_shared(inner)
                    .map_err(|why| mistake(place, format!("reads a table that is not shared: {why}")))?;
            } else if rules.iter().any(|rule| rule.condition.is_some() || rule.parent.is_some()) {
                return refuse(format!("reads `{name}`, whose rule reportq cannot apply inside a view"));
            } else if let Some(inner_view) = &inner.view {
                // PostgreSQL lets views read each other in a circle, and fails only when one is queried.
                let is_vouched_for = is_trusted || is_inner_trusted;
                if seen.insert((inner.path.clone(), is_vouched_for)) {
                    self.add_members(inner, inner_view, is_vouched_for, place, seen, question)?;
                }
                if is_inner_trusted && !is_trusted {
                    question.of_members.push(self.policy_question(inner, question.settings.clone(), place)?);
                }
            } else {
                question.tables.push(member.path.clone());
                if member.is_protected {
                    question.of_members.push(self.policy_question(inner, question.settings.clone(), place)?);
                } else if is_trusted {
                    question.limited_by_view.push(member.path.clone());
                } else {
                    question.read_past_policies.push(member.path.clone());
                }
            }
        }
        Ok(())
    }
}
