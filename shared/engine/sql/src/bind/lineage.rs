//! Finds the tables' columns that a value of a query is computed from, and those that the query matches with it.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::{
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::{Expr, Operator, ident},
};

use super::Relation;
use crate::{
    library::Library,
    tree::{Name, Node},
};

/// What the tree of steps does not tell about where a column comes from.
#[derive(Default)]
pub(super) struct Lineage {
    pub scanned: HashMap<Name, Source>,
    /// The steps that were planned apart, and so are not in the tree.
    pub planned_apart: Vec<Node>,
    /// The expression behind each scalar subquery among those steps, and behind a column of `values` that was converted.
    pub stand_ins: HashMap<Expr, Expr>,
}

/// A table, and the position of a column in it.
type Source = (String, usize);

/// What one expression is computed from.
#[derive(Default)]
pub(super) struct Origin<'a> {
    pub columns: BTreeSet<&'a Source>,
    pub reads_text_as_number: bool,
}

impl<'a> Origin<'a> {
    fn add(&mut self, other: Origin<'a>) {
        self.columns.extend(other.columns);
        self.reads_text_as_number |= other.reads_text_as_number;
    }

    fn overlaps(&self, other: &Origin) -> bool {
        !self.columns.is_disjoint(&other.columns)
    }
}

/// Follows expressions down to the tables' columns.
pub(super) struct Tracer<'a> {
    lineage: &'a Lineage,
    library: &'a Library,
    steps: Vec<&'a Node>,
    result: &'a Relation,
    /// The expressions that make each column. A union has one for each of its arms.
    computed: HashMap<&'a Name, Vec<&'a Expr>>,
}

impl<'a> Tracer<'a> {
    pub fn new(lineage: &'a Lineage, library: &'a Library, result: &'a Relation) -> Self {
        let steps: Vec<_> = lineage.planned_apart.iter().chain([&result.node]).flat_map(Node::steps).collect();
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        for (name, expr) in steps.iter().flat_map(|step| step.computed()) {
            computed.entry(name).or_default().push(expr);
        }
        Self { lineage, library, steps, result, computed }
    }

    /// The origin of an expression, with that of every column which the query compares with it, directly or in turn.
    pub fn origin_with_compared(&self, expr: &Expr) -> Origin<'a> {
        let mut found = self.origin(expr);
        let (pairings, other_tests): (Vec<_>, Vec<_>) =
            self.tests().into_iter().partition(|test| test.column_refs().len() > 1);
        let mut unlinked: Vec<_> = pairings.into_iter().map(|test| self.origin(test)).collect();
        loop {
            let linked: Vec<_> = unlinked.extract_if(.., |other| other.overlaps(&found)).collect();
            if linked.is_empty() {
                break;
            }
            linked.into_iter().for_each(|other| found.add(other));
        }
        // A test such as `id = 7` brings in no other column, but it picks `007` too.
        let grouping_keys = self.groupings().into_iter().flatten();
        let mut others = other_tests.into_iter().map(|test| self.origin(test)).chain(grouping_keys);
        found.reads_text_as_number |= others.any(|other| other.reads_text_as_number && other.overlaps(&found));
        found
    }

    /// The origin of a recipient, with that of every key which could put it in a row with the wrong tenant.
    pub fn origin_with_keys(&self, recipient: &Expr, tenant: &Origin) -> Origin<'a> {
        let mut found = self.origin(recipient);
        // A test against a constant only picks rows. That matters if all of them go to one fixed recipient.
        let is_fixed = found.columns.is_empty();
        for test in self.tests().into_iter().filter(|test| !matches_no_key(test)) {
            let origin = self.origin(test);
            if is_fixed || test.column_refs().len() > 1 || origin.columns.len() > 1 {
                found.add(origin);
            }
        }
        let mixing_tenants = self.groupings().into_iter().filter(|keys| !keys.iter().any(|key| key.overlaps(tenant)));
        mixing_tenants.flatten().for_each(|key| found.add(key));
        found
    }

    /// The origins of the keys of each `group by`, `distinct` and `partition by`.
    fn groupings(&self) -> Vec<Vec<Origin<'a>>> {
        let mut groupings = Vec::new();
        for step in &self.steps {
            groupings.push(step.grouping_keys().iter().map(|name| self.origin(&ident(name))).collect());
        }
        for expr in self.computed.values().flatten() {
            if let Expr::WindowFunction(call) = expr {
                groupings.push(call.params.partition_by.iter().map(|key| self.origin(key)).collect());
            }
        }
        groupings
    }

    fn origin(&self, expr: &Expr) -> Origin<'a> {
        let (mut pending, mut seen, mut origin) = (vec![expr], HashSet::new(), Origin::default());
        let mut followed = HashSet::new();
        while let Some(expr) = pending.pop() {
            origin.reads_text_as_number |= self.library.is_number_from_text(expr);
            pending.extend(self.lineage.stand_ins.get(expr).filter(|inner| followed.insert(*inner)));
            pending.extend(parts_that_give_the_value(expr));
            if let Expr::Column(column) = expr
                && seen.insert(&column.name)
            {
                origin.columns.extend(self.lineage.scanned.get(&column.name));
                pending.extend(self.computed.get(&column.name).into_iter().flatten());
            }
        }
        origin
    }

    /// Each test that a condition is made of, and each equality anywhere else.
    fn tests(&self) -> Vec<&'a Expr> {
        let conditions = self.steps.iter().filter_map(|step| step.condition()).map(|condition| (condition, true));
        let selected = self.result.columns.iter().map(|output| &output.value.expr);
        let values = self.computed.values().flatten().copied().chain(selected).map(|expr| (expr, false));
        let mut pending: Vec<_> = conditions.chain(values).collect();
        let mut tests = Vec::new();
        while let Some((expr, is_condition)) = pending.pop() {
            let parts_are_tests = combines_tests(expr);
            if is_equality(expr) || (is_condition && !parts_are_tests) {
                tests.push(expr);
            }
            let conditions = conditions_in(expr);
            let is_test = |part| parts_are_tests || conditions.iter().any(|condition| std::ptr::eq(*condition, part));
            pending.extend(parts_of(expr).into_iter().map(|part| (part, is_test(part))));
        }
        tests
    }
}

/// The `when`s of a `case`, or the `filter` of an aggregate.
fn conditions_in(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case(case) => case.when_then_expr.iter().map(|(when, _)| &**when).collect(),
        Expr::AggregateFunction(call) => call.params.filter.as_deref().into_iter().collect(),
        Expr::WindowFunction(call) => call.params.filter.as_deref().into_iter().collect(),
        _ => Vec::new(),
    }
}

/// Whether a test only looks for a difference or a null. Any other may match keys, as `= any(array)` and `@>` do.
fn matches_no_key(test: &Expr) -> bool {
    use Operator::{Gt, GtEq, Lt, LtEq, NotEq};
    match test {
        Expr::BinaryExpr(binary) => matches!(binary.op, Lt | LtEq | Gt | GtEq | NotEq),
        _ => matches!(test, Expr::IsNull(_) | Expr::IsNotNull(_)),
    }
}

fn combines_tests(expr: &Expr) -> bool {
    match expr {
        Expr::BinaryExpr(binary) => matches!(binary.op, Operator::And | Operator::Or),
        Expr::Not(_) | Expr::IsTrue(_) | Expr::IsNotTrue(_) | Expr::IsFalse(_) | Expr::IsNotFalse(_) => true,
        Expr::IsNull(inner) | Expr::IsNotNull(inner) => combines_tests(inner),
        _ => false,
    }
}

fn is_equality(expr: &Expr) -> bool {
    use Operator::{Eq, IsDistinctFrom, IsNotDistinctFrom, NotEq};
    match expr {
        Expr::BinaryExpr(binary) => matches!(binary.op, Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom),
        _ => matches!(expr, Expr::InList(_)),
    }
}

/// Leaves out what only chooses, orders or counts rows, as a `when`, a `filter` and a window's `order by` do.
fn parts_that_give_the_value(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case(case) => {
            let results = case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref());
            let results: Vec<_> = results.collect();
            if results.iter().any(|result| result.as_literal().is_none()) {
                return results;
            }
            // A `case` that picks among constants takes its value from the keys that it matches.
            conditions_in(expr).into_iter().filter(|test| !matches_no_key(test)).chain(results).collect()
        }
        // Conversions are known by their result. So a '01' that is read as a number anywhere in the query would make the 1
        // of `split_part(key, '-', 1)` look converted too.
        Expr::ScalarFunction(call) => call.args.iter().filter(|argument| argument.as_literal().is_none()).collect(),
        Expr::AggregateFunction(call) if call.func.name() == "count" => Vec::new(),
        Expr::AggregateFunction(call) => call.params.args.iter().collect(),
        Expr::WindowFunction(call) => call.params.args.iter().collect(),
        _ => parts_of(expr),
    }
}

fn parts_of(expr: &Expr) -> Vec<&Expr> {
    let mut parts = Vec::new();
    let _ = expr.apply_children(|part| {
        parts.push(part);
        Ok(TreeNodeRecursion::Continue)
    });
    parts
}
