use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a caller's identity says of it. A claim has one value or several.
pub type Claims = BTreeMap<String, Vec<String>>;

/// What a caller must have to see or ask for a report.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirements {
    /// Claims that the caller must have, each with this value among its own.
    #[serde(default)]
    pub claims: BTreeMap<String, String>,
    /// Scopes that the caller must all have.
    #[serde(default)]
    pub scopes: Vec<String>,
}

impl Requirements {
    /// Names the first requirement that `claims` does not meet.
    pub fn unmet(&self, claims: &Claims) -> Option<String> {
        let values = |name: &str| claims.get(name).into_iter().flatten();
        let has_scope =
            |scope: &str| values("scope").chain(values("scp")).flat_map(|all| all.split(' ')).any(|held| held == scope);
        let claim = self.claims.iter().find(|(name, wanted)| !values(name).any(|held| held == *wanted));
        let scope = self.scopes.iter().find(|scope| !has_scope(scope));
        claim
            .map(|(name, _)| format!("a certain value of the claim `{name}`"))
            .or_else(|| scope.map(|scope| format!("the scope `{scope}`")))
    }
}
