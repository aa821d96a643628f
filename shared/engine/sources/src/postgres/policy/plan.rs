//! Follows a plan from its scans to its result, to learn which tables reach it without being limited by the claim.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::name_key;
use serde_json::Value as Json;

use super::{
    condition::{Conditions, Limit, Subplan, has_key},
    expression::Mentions,
    rows::{Join, Rows, Scan},
};

/// `shared` are the tables and functions that are the same for every caller.
pub(super) fn judge(plan: &Json, conditions: &mut Conditions, shared: &BTreeSet<String>) -> Rows {
    let (named, work_table, tested, shown) = Default::default();
    let mut walk = Walk { conditions, shared, named, work_table, tested, shown };
    let mut rows = walk.node(plan);
    // A plan does not write out every expression, such as those of `values`.
    let unseen =
        walk.conditions.subplans.iter().filter(|(name, _)| !walk.tested.contains(*name) && !walk.shown.contains(*name));
    unseen.for_each(|(_, subplan)| rows.add_value(subplan.rows.clone()));
    rows
}

struct Walk<'a> {
    conditions: &'a mut Conditions,
    shared: &'a BTreeSet<String>,
    /// The `with` queries.
    named: BTreeMap<String, Rows>,
    /// What the recursive arm of one of them reads.
    work_table: Rows,
    /// The subplans that a condition uses, and those whose values are in some node's rows.
    tested: BTreeSet<String>,
    shown: BTreeSet<String>,
}

fn text<'a>(node: &'a Json, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}

fn conditions(node: &Json) -> Vec<(&str, &str)> {
    let fields =
        node.as_object().into_iter().flatten().filter(|(key, _)| key.ends_with("Cond") || key.ends_with("Filter"));
    fields.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect()
}

impl Walk<'_> {
    fn node(&mut self, node: &Json) -> Rows {
        let children = node["Plans"].as_array().into_iter().flatten();
        let (subplans, children): (Vec<_>, Vec<_>) = children.partition(|child| child["Subplan Name"].is_string());
        subplans.into_iter().for_each(|subplan| self.add_subplan(subplan));
        let mut rows = match children[..] {
            // A bitmap scan's children find its rows, and give none.
            _ if children.is_empty() || text(node, "Node Type") == "Bitmap Heap Scan" => self.leaf(node),
            [outer, inner] if node["Join Type"].is_string() => self.join(node, outer, inner),
            [first, recursive] if text(node, "Node Type") == "Recursive Union" => {
                self.work_table = self.node(first);
                self.work_table.clone().followed_by(self.node(recursive))
            }
            _ => children.into_iter().map(|child| self.node(child)).reduce(Rows::followed_by).unwrap_or_default(),
        };
        // A filter further up keeps this caller's rows, but the window has seen everyone's.
        let output = node["Output"].to_string();
        if text(node, "Node Type") == "WindowAgg"
            && output.matches(" OVER ").count() > output.matches("row_number() OVER ").count()
        {
            rows.mix();
        }
        for (_, condition) in conditions(node) {
            self.tested.extend(Mentions::of(condition).subplans);
            // An outer join keeps the rows that fail its conditions.
            if ["", "Inner", "Semi"].contains(&text(node, "Join Type")) {
                self.apply(condition, &mut rows);
            }
        }
        // A function whose rows these are is judged as a table is.
        let calls = rows.calls.clone();
        self.add_values(&node["Function Call"], &mut rows);
        rows.calls = calls;
        self.add_values(&node["Output"], &mut rows);
        rows
    }

    fn add_subplan(&mut self, node: &Json) {
        let (name, rows, output) = (text(node, "Subplan Name"), self.node(node), Mentions::in_plan(&node["Output"]));
        if let Some(name) = name.strip_prefix("CTE ") {
            self.named.insert(name.to_owned(), rows);
            return;
        }
        // Before PostgreSQL 17, `InitPlan 1 (returns $0)` goes by its `$0`.
        let mut names = Mentions::of(name).subplans;
        if name.starts_with("InitPlan") && names.len() > 1 {
            names.remove(0);
        } else {
            names.truncate(1);
        }
        let (gives_claim, gives_total) = (self.conditions.claim.are_read_in(&output), output.has_total());
        let reads_caller = self.conditions.caller.are_read_in(&Mentions::in_plan(node));
        let subplan = || Subplan { rows: rows.clone(), gives_claim, gives_total, reads_caller };
        self.conditions.subplans.extend(names.into_iter().map(|name| (name, subplan())));
    }

    fn leaf(&self, node: &Json) -> Rows {
        let (call, schema) = (Mentions::in_plan(&node["Function Call"]), text(node, "Schema"));
        let scan = |name: &str, is_function| {
            let scan = Scan { schema: schema.to_owned(), name: name.to_owned(), is_function, loose_branch: None };
            Rows {
                open: Some(scan).filter(|_| !self.shared.contains(&name_key(name))).into_iter().collect(),
                ..Rows::default()
            }
        };
        let mut rows = match text(node, "Node Type") {
            "Result" if text(node, "One-Time Filter") == "false" => Rows { is_empty: true, ..Rows::limited() },
            "Result" if self.conditions.claim.are_read_in(&Mentions::in_plan(&node["Output"])) => Rows::limited(),
            "Result" | "Values Scan" | "Table Function Scan" => Rows::default(),
            "CTE Scan" if let Some(rows) = self.named.get(text(node, "CTE Name")) => rows.clone(),
            "WorkTable Scan" => self.work_table.clone(),
            "Function Scan" if self.conditions.claim.are_read_in(&call) => Rows::limited(),
            "Function Scan" if schema == "pg_catalog" => Rows::default(),
            // With `unnest(a, b)`, the node has several functions and the name of none.
            "Function Scan" if schema.is_empty() && call.calls.iter().all(|name| name == "unnest") => Rows::default(),
            "Function Scan" => scan(node["Function Name"].as_str().unwrap_or(text(node, "Alias")), true),
            other => scan(node["Relation Name"].as_str().unwrap_or(other), false),
        };
        rows.is_lookup = !call.columns.is_empty() || conditions(node).iter().any(|(_, condition)| has_key(condition));
        rows
    }

    fn join(&mut self, node: &Json, outer: &Json, inner: &Json) -> Rows {
        let (outer, mut inner) = (self.node(outer), self.node(inner));
        let is_lookup = text(node, "Node Type") == "Nested Loop" && std::mem::take(&mut inner.is_lookup);
        // A join's `Filter` applies after it.
        let own = Vec::from_iter(conditions(node).into_iter().filter(|(key, _)| *key != "Filter").map(|(_, own)| own));
        let (left, mut right, join) = match text(node, "Join Type") {
            "Inner" => (outer, inner, Join::Inner),
            "Left" => (outer, inner, Join::Left),
            "Right" => (inner, outer, Join::Left),
            "Semi" => (outer, inner, Join::Semi),
            "Right Semi" => (inner, outer, Join::Semi),
            "Anti" => (outer, inner, Join::Anti),
            "Right Anti" => (inner, outer, Join::Anti),
            _ => (outer, inner, Join::Full),
        };
        if join == Join::Left && left.open.is_empty() && !left.has_limit {
            own.iter().for_each(|condition| self.apply(condition, &mut right));
        }
        left.joined(right, join, is_lookup || own.iter().any(|condition| has_key(condition)))
    }

    fn apply(&mut self, condition: &str, rows: &mut Rows) {
        match self.conditions.limit(condition) {
            Limit::By(_) => rows.limit(),
            Limit::UndoneBy(branch) => {
                let undone = |scan| Scan { loose_branch: Some(branch.clone()), ..scan };
                rows.open = std::mem::take(&mut rows.open).into_iter().map(undone).collect();
            }
            Limit::None => {}
        }
    }

    /// The nodes above the one that computes a subplan's value name it again.
    fn add_values(&mut self, expressions: &Json, rows: &mut Rows) {
        let Mentions { calls, subplans, .. } = Mentions::in_plan(expressions);
        rows.calls.extend(calls);
        for name in subplans {
            if let Some(subplan) = self.conditions.subplans.get(&name).filter(|_| self.shown.insert(name.clone())) {
                rows.add_value(subplan.rows.clone());
            }
        }
    }
}
