//! Whether a condition of a plan lets through only the rows that the claim allows.

use std::collections::{BTreeMap, BTreeSet};

use reportq_access::PolicyQuestion;

use super::{
    expression::{Mentions, operands},
    functions::{Functions, Settings},
};

#[derive(Clone, Copy)]
pub(super) struct Subplan {
    /// The claim decides which rows it gives.
    pub is_limited: bool,
    /// Its value is made from the claim.
    pub gives_claim: bool,
    pub gives_total: bool,
    /// It reads this claim or another, anywhere.
    pub reads_caller: bool,
}

/// Ordered from the least use to the most.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    None,
    /// It compares a column with the claim, but has this other branch too.
    UndoneBy(String),
    /// It compares these columns with the claim, or else looks them up in rows that the claim limits.
    By {
        is_direct: bool,
        columns: Vec<String>,
    },
}

pub(super) struct Conditions {
    pub claim: Settings,
    pub caller: Settings,
    /// By each name that an expression has for one.
    pub subplans: BTreeMap<String, Subplan>,
    /// The tests in a branch of an `or` that are the same for every row, and those of them that are known not to hold.
    pub constants: BTreeSet<String>,
    pub untrue: BTreeSet<String>,
}

impl Conditions {
    pub fn new(question: &PolicyQuestion, functions: &Functions) -> Self {
        let (subplans, constants, untrue) = Default::default();
        let (claim, caller) =
            (Settings::new(&question.settings, functions), Settings::new(&question.settings_of_caller, functions));
        Self { claim, caller, subplans, constants, untrue }
    }

    pub fn limit(&mut self, condition: &str) -> Limit {
        match (&operands(condition, "AND")[..], &operands(condition, "OR")[..]) {
            ([test], [_]) => self.limit_of_test(test),
            ([_], branches) => self.limit_of_branches(branches),
            (parts, _) => parts.iter().map(|part| self.limit(part)).max().unwrap_or(Limit::None),
        }
    }

    /// Permissive policies are joined by `or` too. Each branch must limit the rows, or plainly be meant to add some.
    fn limit_of_branches(&mut self, branches: &[&str]) -> Limit {
        let mut compared: Option<Vec<String>> = None;
        let mut others = Vec::new();
        let mut are_all_direct = true;
        for branch in branches {
            match self.limit(branch) {
                Limit::By { is_direct, columns } => {
                    compared.get_or_insert_default().extend(columns);
                    are_all_direct &= is_direct;
                }
                _ => others.push(*branch),
            }
        }
        let Some(compared) = compared else { return Limit::None };
        others.retain(|branch| !operands(branch, "AND").iter().any(|test| self.is_meant(test, &compared)));
        let limit = Limit::By { is_direct: are_all_direct, columns: compared };
        others.first().map_or(limit, |branch| Limit::UndoneBy((*branch).to_owned()))
    }

    fn is_meant(&mut self, test: &str, compared: &[String]) -> bool {
        let mentions = Mentions::of(test);
        if mentions.columns.is_empty() && mentions.subplans.is_empty() {
            self.constants.insert(test.to_owned());
        }
        let reads_caller =
            self.caller.are_read_in(&mentions) || self.subplans_in(&mentions).any(|plan| plan.reads_caller);
        // As in `tenant is null` and `tenant = 'everyone'`, which name rows that all callers share.
        let is_pinned = matches!(&mentions.columns[..], [column] if compared.contains(column))
            && (test.ends_with(" IS NULL") || equals_a_literal(test));
        self.untrue.contains(test) || is_pinned || (reads_caller && !admits_most(test, &mentions))
    }

    fn limit_of_test(&self, test: &str) -> Limit {
        let mentions = Mentions::of(test);
        // A `SubPlan` runs for each row, though the plan does not show the row's part in it.
        let is_by_row = mentions.subplans.iter().any(|name| name.starts_with("SubPlan"));
        let reads_claim = self.claim.are_read_in(&mentions) || self.subplans_in(&mentions).any(|plan| plan.gives_claim);
        let tests_claim = reads_claim && (is_by_row || !mentions.columns.is_empty() || equals_a_literal(test));
        let is_lookup = |plan: &Subplan| match plan.gives_total {
            true => is_by_row && test.ends_with(" > 0"),
            false => is_by_row || (has_operator(test, &["=", "@>", "<@", "&&"]) && !mentions.columns.is_empty()),
        };
        let tests_rows = self.subplans_in(&mentions).any(|plan| plan.is_limited && is_lookup(plan));
        let is_limit = (tests_claim || tests_rows) && !admits_most(test, &mentions) && !mentions.has_total();
        if is_limit { Limit::By { is_direct: tests_claim, columns: mentions.columns } } else { Limit::None }
    }

    fn subplans_in<'a>(&'a self, mentions: &'a Mentions) -> impl Iterator<Item = &'a Subplan> {
        mentions.subplans.iter().filter_map(|name| self.subplans.get(name))
    }
}

fn has_operator(test: &str, operators: &[&str]) -> bool {
    operators.iter().any(|operator| operands(test, operator).len() > 1)
}

fn equals_a_literal(test: &str) -> bool {
    let is_literal = |side: &&str| {
        side.trim_start_matches("ANY (").starts_with(|first: char| first == '\'' || first.is_ascii_digit())
    };
    matches!(&operands(test, "=")[..], sides @ [_, _] if sides.iter().any(is_literal))
}

/// Such as `tenant <> …`, and `… is not null` of the claim alone. A plan writes `is not distinct from` with a `NOT`.
fn admits_most(test: &str, mentions: &Mentions) -> bool {
    if let Some(negated) = test.strip_prefix("NOT ") {
        return !has_operator(negated, &["IS DISTINCT FROM"]);
    }
    has_operator(test, &["<>", "!~", "!~*", "!~~", "!~~*", "IS DISTINCT FROM"])
        || [" IS FALSE", " IS NOT TRUE"].iter().any(|end| test.ends_with(end))
        || (test.ends_with(" IS NOT NULL") && mentions.columns.is_empty())
}
