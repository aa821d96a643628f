//! What a definition says about access, together with the `access.toml` of its catalog.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;

use super::Definition;
use crate::{
    Claims, Destination, Fault, Mistake, Param, ParamType, PathDestination, Requirements,
    access::{AccessFile, AllRows, Rule, may_be_same_name, rule_faults},
    paths::has_folders_in_braces,
    table::Source,
};

impl Definition {
    /// Whether the definition turns the rules off.
    pub fn has_all_rows(&self) -> bool {
        !matches!(self.all_rows, None | Some(AllRows::Flag(false)))
    }

    /// What opens an `all_rows` report to a caller that is not trusted.
    pub fn all_rows_requirements(&self) -> Option<&Requirements> {
        if let Some(AllRows::OpenTo { require }) = &self.all_rows { Some(require) } else { None }
    }

    /// Whether `all_rows` leaves the report open to a caller with these claims. A caller acts for itself if it is
    /// trusted and passes no user's claims.
    pub fn is_open_to(&self, claims: &Claims, acts_for_itself: bool) -> bool {
        let meets = |require: &Requirements| require.unmet(claims).is_none();
        !self.has_all_rows() || acts_for_itself || self.all_rows_requirements().is_some_and(meets)
    }

    /// Whether every table that the report reads needs a rule.
    pub fn is_restricted(&self) -> bool {
        let has_rules = self.access_file.is_some() || self.access.is_some();
        !self.has_all_rows() && (has_rules || self.filtering_claims().next().is_some())
    }

    /// Whether a caller's claims decide which rows it gives, or whether it may run at all.
    pub fn depends_on_claims(&self) -> bool {
        let has_tenancy = self.tables.values().any(|table| table.tenancy.is_some());
        self.is_restricted() || has_tenancy || self.require != Requirements::default()
    }

    /// Whether its sources may hold rows that the caller may not see, so that no message may quote them.
    pub fn hides_source_details(&self) -> bool {
        self.is_restricted() || (!self.has_all_rows() && self.params.values().any(|param| param.claim.is_some()))
    }

    pub fn access_file(&self) -> Option<&AccessFile> {
        self.access_file.as_deref()
    }

    /// The rules of `access.toml`, and then the definition's own.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        let of_file = self.access_file.iter().flat_map(|file| file.tables.values());
        of_file.chain(self.access.iter().flat_map(|own| own.tables.values()))
    }

    pub fn trusted(&self) -> impl Iterator<Item = &String> {
        let of_file = self.access_file.iter().flat_map(|file| &file.trusted);
        of_file.chain(self.access.iter().flat_map(|own| &own.trusted))
    }

    /// Whether a rule keeps tenants apart. Where the catalog names no tenant, any claim may be the tenant's.
    pub fn tells_the_tenant(&self, rule: &Rule) -> bool {
        self.limits_by(rule, |claim| self.may_be_tenant_claim(claim))
    }

    /// Whether a rule keeps apart the rows of several tenants' schemas or folders. Keys may start again in each, so
    /// `in` does not.
    pub fn holds_across_tenants_places(&self, rule: &Rule) -> bool {
        self.reads_claim(rule, |claim| self.may_be_tenant_claim(claim))
    }

    pub fn may_be_tenant_claim(&self, claim: &str) -> bool {
        self.tenant_claim().is_none_or(|tenant| tenant == claim)
    }

    /// Whether a rule's own `where` or policy reads a claim that `is_meant`.
    fn reads_claim(&self, rule: &Rule, is_meant: impl Fn(&str) -> bool) -> bool {
        let mut parameters = rule.claims().filter_map(|name| self.rule_parameter(rule, name));
        rule.policy || parameters.any(|name| self.params[name].claim.as_deref().is_some_and(&is_meant))
    }

    /// Whether a rule reads a claim that `is_meant`, itself or by the rules that its `in` leads to.
    pub fn limits_by(&self, rule: &Rule, is_meant: impl Fn(&str) -> bool) -> bool {
        let rule_of = |table: &[String]| {
            let alike = self.rules().filter(|rule| may_be_same_name(&rule.table_parts(), table));
            alike.min_by_key(|rule| rule.table_parts().len() != table.len())
        };
        let parent_of = |rule: &&Rule| rule.parent_key().and_then(|(table, _)| rule_of(&table));
        // A parent that has no rule is filtered by every claim in the query, unless it is the tenant's own.
        let has_own_sources = self.tables.values().any(|table| table.tenancy.is_some());
        let ends_at_a_filter =
            |rule: &Rule| !has_own_sources && rule.parent_key().is_some_and(|(table, _)| rule_of(&table).is_none());
        let mut chain = std::iter::successors(Some(rule), parent_of).take(self.rules().count());
        chain.any(|rule| self.reads_claim(rule, &is_meant) || ends_at_a_filter(rule))
    }

    /// A mistake at the place where the rule is written.
    pub fn rule_mistake(&self, rule: &Rule, why: &str) -> Mistake {
        match &self.access_file {
            Some(file) if !rule.is_in_definition => file.rule_mistake(rule, why),
            _ => self.locate(rule.fault(why).under(&["access"])),
        }
    }

    /// The parameter that `$name` stands for in a rule.
    pub fn rule_parameter(&self, rule: &Rule, name: &str) -> Option<&str> {
        let declared =
            self.params.get_key_value(name).filter(|(_, param)| rule.is_in_definition && param.claim.is_some());
        declared.map(|(name, _)| name).or_else(|| self.claim_parameters.get(name)).map(String::as_str)
    }

    /// The declared parameters that come from claims and are meant to limit rows.
    pub fn filtering_claims(&self) -> impl Iterator<Item = (&String, &Param)> {
        self.params.iter().filter(|(_, param)| param.claim.is_some() && param.filters && !param.is_implied)
    }

    /// The claim that names a caller's tenant, as the caller's identity spells it.
    pub fn tenant_claim(&self) -> Option<&str> {
        self.access_file.as_ref()?.tenant_claim()
    }

    /// Whether `access.toml` has claims, but does not say which of them is the tenant's.
    pub fn is_tenant_in_doubt(&self) -> bool {
        self.access_file.as_ref().is_some_and(|file| file.has_claims() && file.tenant_name().is_none())
    }

    /// A destination that requires a tenant's claim is that tenant's, and must not get the rows of others. The error ends
    /// a sentence about the destination.
    pub fn check_delivery(&self, destination: &Destination, claims: &Claims) -> Result<(), String> {
        let Destination::Path(PathDestination { require: Some(require), .. }) = destination else { return Ok(()) };
        for claim in require.claims.keys().filter(|claim| self.catalog.tenant_claims.contains(*claim)) {
            let has_several = claims.get(claim).is_some_and(|values| values.len() > 1);
            let takes_several = self.parameters_from(claim).any(|name| self.params[name].list);
            if self.has_all_rows() || (has_several && takes_several) {
                return Err(format!(
                    "is for one value of the claim `{claim}`, and this report has the rows of several"
                ));
            }
        }
        Ok(())
    }

    /// The names of the parameters that take their value from this claim.
    pub fn parameters_from(&self, claim: &str) -> impl Iterator<Item = &String> {
        self.params.iter().filter(move |(_, param)| param.claim.as_deref() == Some(claim)).map(|(name, _)| name)
    }

    /// The names under `[claims]` that this report carries, each with the parameter that holds its value.
    pub fn claim_parameters(&self) -> &IndexMap<String, String> {
        &self.claim_parameters
    }

    /// Makes a parameter of each claim of `access.toml`. So claims are bound, stored, compared and redriven as
    /// parameters are.
    pub(crate) fn adopt(&mut self, file: Arc<AccessFile>) {
        for (name, claim) in file.claim_parameters() {
            let is_alike =
                |param: &Param| param.claim == claim.claim && param.kind == claim.kind && param.list == claim.list;
            let mut parameter = name.clone();
            while self.params.get(&parameter).is_some_and(|declared| !is_alike(declared)) {
                parameter += "_claim";
            }
            self.params.entry(parameter.clone()).or_insert(claim);
            self.claim_parameters.insert(name.clone(), parameter);
        }
        self.access_file = Some(file);
    }

    /// Drops the claims of `access.toml` that the report does not need, so that a caller may lack them.
    pub fn keep_claims(&mut self, needed: &BTreeSet<String>) {
        self.claim_parameters.retain(|name, _| needed.contains(name));
        let kept = &self.claim_parameters;
        self.params.retain(|name, param| !param.is_implied || kept.values().any(|parameter| parameter == name));
    }

    /// Whether a rule, or the choice of a tenant's database or path, may use this parameter's claim.
    pub fn is_used_for_access(&self, parameter: &str) -> bool {
        let in_rules = self.rules().flat_map(|rule| rule.claims().filter_map(|name| self.rule_parameter(rule, name)));
        let tenancies = self.tables.values().filter_map(|table| table.tenancy.as_ref());
        let mut used = in_rules.chain(tenancies.map(|tenancy| tenancy.parameter.as_str()));
        used.any(|name| self.params.get(name).is_some_and(|param| param.claim == self.params[parameter].claim))
    }

    pub(crate) fn access_faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        if let Some(own) = &self.access {
            let outer: Vec<_> = self.access_file.iter().flat_map(|file| file.tables.values()).collect();
            let is_claim = |rule: &Rule, name: &str| self.rule_parameter(rule, name).is_some();
            let found = rule_faults(&own.tables, &outer, is_claim);
            faults.extend(found.into_iter().map(|fault| fault.under(&["access"])));
        }
        for (name, table) in self.tables.iter().filter(|_| self.is_restricted() || self.access_file.is_some()) {
            if matches!(&table.source, Source::Files(files) if has_folders_in_braces(&files.path)) {
                let why =
                    "under access rules, the braces of a `path` cannot hold a `/`. Use `*` or `**`, or several tables";
                faults.push(Fault::at(&["tables", name, "path"], why));
            }
        }
        for (name, claim) in self.access_file.iter().flat_map(|file| file.claim_parameters()) {
            let is_retyped =
                |param: &Param| param.claim == claim.claim && ![claim.kind, ParamType::Text].contains(&param.kind);
            for (parameter, _) in self.params.iter().filter(|(_, param)| !param.is_implied && is_retyped(param)) {
                let why = format!(
                    "access.toml gives the claim `{name}` another type. Use the `type` that it has there, or text, since \
                     a conversion could make two tenants equal, as it does 007 and 7"
                );
                faults.push(Fault::at(&["params", parameter, "type"], why));
            }
        }
        if self.has_all_rows() && self.access.is_some() {
            faults.push(Fault::at(&["all_rows"], "`all_rows` turns the rules off, so it does not go with `[access]`"));
        }
        if self.all_rows_requirements() == Some(&Requirements::default()) {
            let why = "`require` names no claim or scope, so every caller would get all rows";
            faults.push(Fault::at(&["all_rows"], why));
        }
        let tenant = self.tenant_claim();
        let is_told_the_caller = !self.is_tenant_in_doubt()
            && self.filtering_claims().any(|(_, param)| tenant.is_none() || param.claim.as_deref() == tenant);
        if self.remote.is_some() && self.is_restricted() && !is_told_the_caller {
            let why = "no access rule can filter a `[remote]` service's file. Give the report a parameter from the \
                       tenant's claim, which the service is sent and must filter by, or set `all_rows = true`. If \
                       access.toml has several claims, it must name the `tenant`";
            faults.push(Fault::at(&["remote"], why));
        }
        faults
    }
}
