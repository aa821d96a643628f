//! Finds the scans of a plan, and whether the conditions on each scan itself limit its rows by the claim.
//!
//! A condition higher up in the plan does not count, since a join or a window may have seen the rows before it.

use reportq_access::TablePath;
use serde_json::Value as Json;

use super::{
    condition::{Conditions, Limit, Subplan},
    expression::Mentions,
};

pub(super) struct Scan {
    pub path: TablePath,
    pub limit: Limit,
}

pub(super) fn scans(plan: &Json, conditions: &mut Conditions) -> Vec<Scan> {
    let mut walk = Walk { conditions, scans: Vec::new() };
    walk.node(plan);
    walk.scans
}

/// Whether the plan hands a join or a total to another server, and so does not show which tables it reads there.
pub(super) fn hides_scans(node: &Json) -> bool {
    let children = node["Plans"].as_array().map_or(&[][..], Vec::as_slice);
    let is_handed_on = ["Foreign Scan", "Custom Scan"].contains(&text(node, "Node Type"));
    let has_input = children.iter().any(|child| child["Subplan Name"].is_null());
    (is_handed_on && node["Relation Name"].is_null() && !has_input) || children.iter().any(hides_scans)
}

struct Walk<'a> {
    conditions: &'a mut Conditions,
    scans: Vec<Scan>,
}

fn text<'a>(node: &'a Json, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}

impl Walk<'_> {
    /// Tells whether the claim decides which rows the node gives, which matters where a policy reads them.
    fn node(&mut self, node: &Json) -> bool {
        let children = node["Plans"].as_array().into_iter().flatten();
        let (subplans, children): (Vec<_>, Vec<_>) = children.partition(|child| child["Subplan Name"].is_string());
        let mut has_limited_with = false;
        for subplan in subplans {
            has_limited_with |= self.add_subplan(subplan) && text(subplan, "Subplan Name").starts_with("CTE ");
        }
        let first_scan = self.scans.len();
        let below: Vec<_> = children.iter().map(|child| self.node(child)).collect();

        let fields = node.as_object().into_iter().flatten();
        let tests = fields.filter(|(key, _)| key.ends_with("Cond") || key.ends_with("Filter"));
        let limit =
            tests.filter_map(|(_, test)| Some(self.conditions.limit(test.as_str()?))).max().unwrap_or(Limit::None);
        // An outer join keeps the rows that fail its conditions.
        let is_limited = matches!(limit, Limit::By { .. }) && ["", "Inner", "Semi"].contains(&text(node, "Join Type"));
        // The planner lifts a policy that reads no column out of the scan.
        if is_limited && node["One-Time Filter"].is_string() && self.scans.len() == first_scan + 1 {
            self.scans[first_scan].limit = limit.clone();
        }
        if let Some(name) = node["Relation Name"].as_str() {
            self.scans.push(Scan { path: vec![text(node, "Schema").to_owned(), name.to_owned()], limit });
        }
        let gives_claim = |key: &str| self.conditions.claim.are_read_in(&Mentions::in_plan(&node[key]));
        let is_limited_below = match (text(node, "Node Type"), text(node, "Join Type")) {
            ("Result", _) if below.is_empty() => gives_claim("Output"),
            ("ProjectSet", _) if gives_claim("Output") => true,
            ("Function Scan", _) => gives_claim("Function Call"),
            ("Append" | "Merge Append", _) | (_, "Full") => below.iter().all(|is_limited| *is_limited),
            ("Recursive Union", _) | (_, "Left" | "Anti") => below[0],
            (_, "Right" | "Right Anti") => below[1],
            _ => below.contains(&true) || has_limited_with,
        };
        is_limited || is_limited_below
    }

    fn add_subplan(&mut self, node: &Json) -> bool {
        let is_limited = self.node(node);
        let name = text(node, "Subplan Name");
        // Before PostgreSQL 17, `InitPlan 1 (returns $0)` goes by its `$0`.
        let mut names = Mentions::of(name).subplans;
        if name.starts_with("InitPlan") && names.len() > 1 {
            names.remove(0);
        } else {
            names.truncate(1);
        }
        let output = Mentions::in_plan(&node["Output"]);
        let subplan = Subplan {
            is_limited,
            gives_claim: self.conditions.claim.are_read_in(&output),
            gives_total: output.has_total(),
            reads_caller: self.conditions.caller.are_read_in(&Mentions::in_plan(node)),
        };
        self.conditions.subplans.extend(names.into_iter().map(|name| (name, subplan)));
        is_limited
    }
}
