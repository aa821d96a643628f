//! What is known of the rows that a node of a plan gives.

use std::collections::BTreeSet;

/// A table or a function whose rows no condition limits by the claim.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scan {
    pub schema: String,
    pub name: String,
    pub is_function: bool,
    /// The branch of an `or` that undoes its filter.
    pub loose_branch: Option<String>,
}

#[derive(Clone, Default)]
pub(super) struct Rows {
    /// A filter further up, or a join by a key to limited rows, can still limit these.
    pub open: BTreeSet<Scan>,
    /// These have been mixed with other rows, so nothing can.
    pub mixed: BTreeSet<Scan>,
    /// The claim limits some of it.
    pub has_limit: bool,
    /// Each row is made from one that the claim allows.
    pub is_each_limited: bool,
    /// It is looked up by a key of another node's rows.
    pub is_lookup: bool,
    /// The planner has found that there are none.
    pub is_empty: bool,
    /// The functions that make its values.
    pub calls: BTreeSet<String>,
}

/// A join, with the side that an outer one keeps on the left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Join {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

impl Rows {
    pub fn limited() -> Self {
        Self { has_limit: true, is_each_limited: true, ..Self::default() }
    }

    pub fn is_limited(&self) -> bool {
        self.has_limit && self.open.is_empty() && self.mixed.is_empty()
    }

    pub fn limit(&mut self) {
        self.open.clear();
        (self.has_limit, self.is_each_limited) = (true, true);
    }

    pub fn mix(&mut self) {
        self.mixed.append(&mut self.open);
    }

    /// The rows of both, as in a union.
    pub fn followed_by(mut self, other: Self) -> Self {
        self.is_each_limited &= other.is_each_limited;
        self.is_lookup |= other.is_lookup;
        self.add(other);
        self
    }

    pub fn joined(mut self, mut right: Self, join: Join, has_key: bool) -> Self {
        let both_must_match = matches!(join, Join::Inner | Join::Semi);
        if has_key && both_must_match && right.is_each_limited {
            self.limit();
        }
        if has_key && join != Join::Full && self.is_each_limited {
            right.limit();
        }
        let is_private = |rows: &Self| rows.has_limit || !rows.open.is_empty();
        if matches!(join, Join::Semi | Join::Anti) {
            right = Self { has_limit: right.has_limit, ..Self::default() };
        } else if !has_key && is_private(&self) && is_private(&right) {
            right.mix();
            if join != Join::Left {
                self.mix();
            }
        }
        self.is_each_limited = match join {
            Join::Inner => self.is_each_limited || right.is_each_limited,
            Join::Full => self.is_each_limited && right.is_each_limited,
            Join::Left | Join::Semi | Join::Anti => self.is_each_limited,
        };
        self.is_lookup |= right.is_lookup;
        self.add(right);
        self
    }

    /// For a subquery whose value is part of each row. A lookup is as limited as those rows are.
    pub fn add_value(&mut self, mut subquery: Self) {
        if !subquery.is_lookup {
            subquery.mix();
        } else if self.is_each_limited {
            subquery.open.clear();
        }
        self.add(subquery);
    }

    fn add(&mut self, other: Self) {
        self.open.extend(other.open);
        self.mixed.extend(other.mixed);
        self.calls.extend(other.calls);
        self.has_limit |= other.has_limit;
        self.is_empty &= other.is_empty;
    }
}
