//! `access.toml`, at the catalog's root.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::rule::{self, Rule};
use crate::{Fault, Mistake, Param, ParamType, did_you_mean, manifest::ACCESS, mistake::TomlFile, name};

/// Which rows of each table a caller may see. Once this file exists, it restricts every report of the catalog.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessFile {
    /// The name under `[claims]` that tells a caller's tenant.
    pub tenant: Option<String>,
    /// The views, functions, foreign tables and settings that show a caller no other tenant's rows.
    #[serde(default)]
    pub trusted: Vec<String>,
    /// The claims that rules and queries read as `$name`.
    #[serde(default)]
    claims: IndexMap<String, Claim>,
    /// The rule for each table, by the table's name. A name with a schema needs quotes.
    #[serde(default, deserialize_with = "rule::named_rules")]
    pub tables: IndexMap<String, Rule>,
    #[serde(skip)]
    document: TomlFile,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a claim such as { type = \"text\" }")]
struct Claim {
    #[serde(rename = "type")]
    kind: ParamType,
    /// The claim may have several values, for `column = any($name)`.
    #[serde(default)]
    list: bool,
    /// The claim's name in the caller's identity, where SQL cannot write that name, as in "custom:tenant_id".
    claim: Option<String>,
}

impl AccessFile {
    pub fn parse(text: &str) -> Result<Self, Vec<Mistake>> {
        let document = TomlFile::new(ACCESS, text);
        let parsed: Self = document.parse().map_err(|mistake| vec![with_advice(mistake, &document)])?;
        let file = Self { document, ..parsed };
        let mistakes: Vec<_> = file.faults().into_iter().map(|fault| file.document.locate(fault)).collect();
        if mistakes.is_empty() { Ok(file) } else { Err(mistakes) }
    }

    /// The JSON Schema of the file, for editors.
    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    /// The text that it was parsed from.
    pub fn toml(&self) -> &str {
        &self.document.text
    }

    /// The names under `[claims]`.
    pub fn claim_names(&self) -> impl Iterator<Item = &String> {
        self.claims.keys()
    }

    pub fn has_claims(&self) -> bool {
        !self.claims.is_empty()
    }

    /// The name of the claim that keeps tenants apart: `tenant`, or else the only claim, unless that is a list.
    pub fn tenant_name(&self) -> Option<&String> {
        let only = self.claims.first().filter(|(_, claim)| self.claims.len() == 1 && !claim.list);
        self.tenant.as_ref().or(only.map(|(name, _)| name))
    }

    pub fn tenant_type(&self) -> Option<ParamType> {
        Some(self.claims.get(self.tenant_name()?)?.kind)
    }

    /// What the caller's identity calls the claim that has this name under `[claims]`.
    pub fn claim(&self, name: &str) -> Option<&str> {
        self.claims.get_key_value(name).map(|(name, claim)| claim.claim.as_deref().unwrap_or(name))
    }

    /// The claim that names a caller's tenant, as the caller's identity spells it.
    pub fn tenant_claim(&self) -> Option<&str> {
        self.claim(self.tenant_name()?)
    }

    pub(crate) fn claim_parameters(&self) -> impl Iterator<Item = (&String, Param)> {
        self.claims.iter().map(|(name, Claim { kind, list, claim })| {
            (name, Param::implied(claim.as_ref().unwrap_or(name), *kind, *list))
        })
    }

    pub fn rule_mistake(&self, rule: &Rule, why: &str) -> Mistake {
        self.document.locate(rule.fault(why))
    }

    fn faults(&self) -> Vec<Fault> {
        let mut faults = rule::faults(&self.tables, &[], |_, name| self.claims.contains_key(name));
        for name in self.claims.keys().filter(|name| !name::is_parameter_name(name)) {
            let why = format!(
                "SQL cannot write `${name}`. Use letters, digits and _, and give the claim's own name in `claim`, as \
                 in tenant_id = {{ type = \"text\", claim = {name:?} }}"
            );
            faults.push(Fault::at(&["claims", name], why));
        }
        if !self.has_claims() {
            let why = "a policy must limit the table by the tenant's claim, so declare that under [claims]";
            faults.extend(self.tables.values().filter(|rule| rule.policy).map(|rule| rule.fault(why)));
        }
        let Some(tenant) = &self.tenant else { return faults };
        match self.claims.get(tenant) {
            None => {
                let hint = did_you_mean(tenant, self.claims.keys());
                faults.push(Fault::at(&["tenant"], format!("`{tenant}` is not under [claims]{hint}")));
            }
            Some(claim) if claim.list => {
                faults.push(Fault::at(&["tenant"], format!("a caller has one tenant, so `{tenant}` cannot be a list")));
            }
            Some(_) => {}
        }
        faults
    }
}

/// TOML puts a key under the header above it, and reads a name with a dot as a table inside another.
fn with_advice(mut mistake: Mistake, document: &TomlFile) -> Mistake {
    match document.key_under_header(mistake.line) {
        Some((_, key @ ("tenant" | "trusted"))) if mistake.message.starts_with("invalid") => {
            mistake.message = format!("`{key}` belongs at the top of the file, above the first [section]");
        }
        Some((header, _)) if header[0] == "tables" && mistake.message.starts_with("unknown field") => {
            mistake.message +=
                ". If this is a table's name with its schema, put it in quotes, as in \"billing.invoices\"";
        }
        _ => {}
    }
    mistake
}
