//! Asks the planner whether a claim that is passed in `settings` limits what a query reads.

use reportq_syntax::{PolicyQuestion, Protected};
use reportq_table::Result;
use tokio_postgres::error::SqlState;

use super::{bind::Bound, session::Session};

/// What a plan writes before a bracket without calling a function of the user's.
const NOT_CALLS: [&str; 7] = ["", "current_setting", "nullif", "coalesce", "now", "lower", "upper"];

pub(super) async fn answer(
    session: &Session,
    question: &PolicyQuestion,
    bound: &Bound,
    is_check: bool,
) -> Result<Protected> {
    let probe = Probe { session, settings: &question.settings, is_check };
    let mut protected = std::collections::BTreeSet::new();
    for (name, spellings) in &question.relations {
        let mut verdicts = Vec::new();
        for written in spellings {
            verdicts.extend(probe.is_limited(&format!("select from {written}"), None).await?);
        }
        if !verdicts.is_empty() && !verdicts.contains(&false) {
            protected.insert(name.clone());
        }
    }
    // A function can hide both the tables and the setting from the query's text, and still show them in its plan.
    if protected.is_empty()
        && !question.names_a_setting
        && probe.is_limited(&bound.text, Some(bound)).await? == Some(true)
    {
        return Ok(Protected::Everything);
    }
    Ok(Protected::Relations(protected))
}

struct Probe<'a> {
    session: &'a Session,
    settings: &'a [String],
    is_check: bool,
}

impl Probe<'_> {
    /// `None` where there is no such table, as for the name of a `with` query.
    async fn is_limited(&self, query: &str, bound: Option<&Bound>) -> Result<Option<bool>> {
        let plan = match self.plan(query, bound, "on").await? {
            Ok(plan) => plan.to_lowercase(),
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => return Ok(None),
            // The planner has read the setting, and `check`'s stand-in is not the number or UUID that it casts it to.
            Err(error) if self.is_check && error.code().is_some_and(|code| code.code().starts_with("22")) => {
                return Ok(Some(true));
            }
            Err(error) => return Err(self.session.failure(&error)),
        };
        if self.settings.iter().any(|name| plan.contains(&format!("current_setting('{name}'"))) {
            return Ok(Some(true));
        }
        // PostgreSQL refuses this exactly when a policy would apply.
        match self.plan(query, bound, "off").await? {
            Ok(_) => Ok(Some(false)),
            Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                Ok(Some(calls_a_function(&plan) || plan.contains("one-time filter: false")))
            }
            Err(error) => Err(self.session.failure(&error)),
        }
    }

    async fn plan(
        &self,
        query: &str,
        bound: Option<&Bound>,
        row_security: &str,
    ) -> Result<Result<String, tokio_postgres::Error>> {
        // A partition that is pruned takes its filter out of the plan.
        let settings = format!("set local row_security = {row_security}; set local enable_partition_pruning = off");
        let planning = async {
            self.session.client.batch_execute(&settings).await?;
            self.session.explain(query, bound).await
        };
        self.session.try_out(planning).await
    }
}

/// A policy whose plan neither reads the setting nor calls something that could, as `using (true)`, ignores the claim.
fn calls_a_function(plan: &str) -> bool {
    plan.match_indices('(').any(|(at, _)| {
        let name = plan[..at].rsplit(|symbol: char| !(symbol.is_alphanumeric() || "_\"".contains(symbol))).next();
        name.is_some_and(|name| !NOT_CALLS.contains(&name))
    })
}
