//! Who asks, and what it must have.

use reportq_catalog::{Claims, Definition, Requirements, Sender};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Owns the caller's reports.
    pub id: String,
    pub claims: Claims,
    pub operator: bool,
    /// A backend that acts for its users, and so may pass their claims in place of its own.
    pub trusted: bool,
}

pub fn sender<'a>(owner: &str, is_trusted: bool, claims: &'a Claims) -> Sender<'a> {
    Sender { is_trusted, must_be_verified: owner.starts_with("jwt:"), claims }
}

/// What a caller must still have, to run its schedule by hand, or to fetch a file that a schedule made, that depends
/// on its claims, or that has every tenant's rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    needs_trust: bool,
    claims: Claims,
    require: Requirements,
}

impl Binding {
    pub(crate) fn of(definition: &Definition, caller: &Caller, passes_claims: bool) -> Self {
        if passes_claims {
            return Self { needs_trust: true, ..Self::default() };
        }
        let bound = definition.params.values().filter_map(|param| caller.claims.get_key_value(param.claim.as_ref()?));
        let mut claims: Claims = bound.map(|(name, values)| (name.clone(), values.clone())).collect();
        let mut require = definition.require.clone();
        if let Some(opening) = definition.all_rows_requirements().filter(|_| !caller.trusted) {
            // `[require]` may ask for another value of the same claim, and has room for only one.
            for (name, value) in &opening.claims {
                claims.entry(name.clone()).or_default().push(value.clone());
            }
            require.scopes.extend(opening.scopes.clone());
        }
        Self { needs_trust: definition.has_all_rows() && caller.trusted, claims, require }
    }

    pub(crate) fn needs_trust(&self) -> bool {
        self.needs_trust
    }

    /// The error says what the caller lacks.
    pub fn check(&self, caller: &Caller) -> Result<(), String> {
        let holds = |name: &String, value| caller.claims.get(name).is_some_and(|held| held.contains(value));
        let lost = self.claims.iter().find(|(name, values)| !values.iter().all(|value| holds(name, value)));
        let lacks = lost
            .map(|(name, _)| format!("the value of the claim `{name}`"))
            .or_else(|| self.require.unmet(&caller.claims))
            .or_else(|| (self.needs_trust && !caller.trusted).then(|| "the trust".into()));
        lacks.map_or(Ok(()), |what| Err(format!("the caller no longer has {what} that it had when it asked for this")))
    }
}
