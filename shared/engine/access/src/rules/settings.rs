//! A policy or a function can read a PostgreSQL setting in more ways than a plan shows. So neither a request nor an
//! error in a definition may give a setting a value that could stand for another tenant.

use reportq_catalog::{Mistake, access::Rule, claim_without_prefix, name_key, table::PostgresSource};

use super::Rules;
use crate::{condition::Condition, reads::mistake, schema::last};

/// PostgreSQL reads dates, intervals, money, arrays and `= null` by these settings.
const PARSING_SETTINGS: [&str; 6] =
    ["array_nulls", "datestyle", "intervalstyle", "lc_monetary", "timezone_abbreviations", "transform_null_equals"];

impl Rules<'_> {
    pub fn check_settings(&self, place: &Mistake) -> Result<(), Mistake> {
        let Some(source) = self.postgres() else { return Ok(()) };
        let is_trusted = |setting: &str| self.definition.trusted().any(|name| name_key(name) == name_key(setting));
        for setting in source.settings.keys().filter(|setting| !is_trusted(setting)) {
            let Some(cause) = self.setting_error(source, setting) else { continue };
            let why = format!(
                "may rely on a policy, rule or function that reads a setting, but {cause}. Or, if no value of it lets \
                 another tenant's rows through, add \"{setting}\" to `trusted` {}",
                self.where_to_trust()
            );
            return Err(mistake(place, why));
        }
        Ok(())
    }

    /// Refuses the setting `seed`. It fixes the sequence that `random()` gives, so a row's value would show how many rows
    /// PostgreSQL had tried before it, other tenants' included.
    pub fn check_no_seed(&self, place: &Mistake) -> Result<(), Mistake> {
        if self.postgres().is_some_and(|source| source.settings.keys().any(|setting| name_key(setting) == "seed")) {
            return Err(mistake(place, "has the setting `seed`, by which `random()` could count other tenants' rows"));
        }
        Ok(())
    }

    fn setting_error(&self, source: &PostgresSource, setting: &String) -> Option<String> {
        let parameter = source.bound_settings().find(|(name, _)| *name == setting).map(|(_, parameter)| parameter);
        let claim = parameter.and_then(|name| self.definition.params[name].claim.as_deref());
        if let Some(parameter) = parameter.filter(|_| claim.is_none()) {
            return Some(format!(
                "the request's parameter `{parameter}` sets `{setting}`, by which a caller might choose the tenant. \
                 Set it from a claim"
            ));
        }
        if PARSING_SETTINGS.contains(&name_key(setting).as_str()) && !self.definition.rules().all(is_plain) {
            return Some(format!("`{setting}` changes how the text of a rule is read. Remove it"));
        }
        let expected = self.claim_named_like(setting).filter(|expected| claim != Some(expected))?;
        Some(format!("`{setting}` is named like the claim `{expected}`, and has another value. Set it from that claim"))
    }

    /// `app.tenant_id` and `app.current_tenant_id` are named like the claim `tenant_id`.
    fn claim_named_like(&self, setting: &str) -> Option<&str> {
        let own_name = name_key(setting.rsplit_once('.')?.1);
        let own_name = own_name.trim_start_matches("current_");
        // The claims of `access.toml` come first, since the report may not carry them, or may have a wrong parameter.
        let file = self.definition.access_file();
        let in_file = file.into_iter().flat_map(|file| file.claim_names().map(|name| (name, file.claim(name))));
        let declared = self.definition.params.iter().map(|(name, param)| (name, param.claim.as_deref()));
        let mut claims = in_file.chain(declared).filter_map(|(name, claim)| Some((name, claim?)));
        let found = claims
            .find(|(name, claim)| name_key(name) == own_name || name_key(claim_without_prefix(claim)) == own_name);
        found.map(|(_, claim)| claim)
    }
}

/// Whether the rule only compares columns with claims as they are, so that PostgreSQL has no value to parse.
fn is_plain(rule: &Rule) -> bool {
    let conditions = rule.condition.iter().flat_map(|text| Condition::parse(text, last(&rule.table_parts())));
    conditions.flat_map(|condition| condition.predicates).all(|predicate| predicate.plain_column.is_some())
}
