//! Any report may be the list of a `for_each`, in which a column sets each row's tenant. If that column came from one
//! that reads two tenants as one, the report of one would be sent to the other.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::{
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::{Expr, Operator},
};
use reportq_catalog::ParamType;
use reportq_failure::ErrorCode;
use reportq_table::{SourceError, name};

use super::{Binder, Relation, stored_column};
use crate::{
    library::Library,
    refusal::Result,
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
struct Origin<'a> {
    columns: BTreeSet<&'a Source>,
    reads_text_as_number: bool,
}

/// Follows expressions down to the tables' columns.
struct Tracer<'a> {
    lineage: &'a Lineage,
    library: &'a Library,
    steps: Vec<&'a Node>,
    result: &'a Relation,
    /// The expressions that make each column. A union has one for each of its arms.
    computed: HashMap<&'a Name, Vec<&'a Expr>>,
}

impl<'a> Tracer<'a> {
    fn new(lineage: &'a Lineage, library: &'a Library, result: &'a Relation) -> Self {
        let steps: Vec<_> = lineage.planned_apart.iter().chain([&result.node]).flat_map(Node::steps).collect();
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        for (name, expr) in steps.iter().flat_map(|step| step.computed()) {
            computed.entry(name).or_default().push(expr);
        }
        Self { lineage, library, steps, result, computed }
    }

    /// The origin of an expression, with that of everything which the query compares with it, directly or in turn.
    fn origin_with_keys(&self, expr: &'a Expr) -> Origin<'a> {
        let mut found = self.origin(expr);
        let mut others: Vec<_> = self.comparisons().into_iter().map(|comparison| self.origin(comparison)).collect();
        loop {
            let linked: Vec<_> = others.extract_if(.., |other| !other.columns.is_disjoint(&found.columns)).collect();
            if linked.is_empty() {
                return found;
            }
            for other in linked {
                found.columns.extend(other.columns);
                found.reads_text_as_number |= other.reads_text_as_number;
            }
        }
    }

    fn origin(&self, expr: &'a Expr) -> Origin<'a> {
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

    /// The tests that may pair one row with another: those of several columns, in any condition or expression.
    fn comparisons(&self) -> Vec<&'a Expr> {
        let conditions = self.steps.iter().filter_map(|step| step.condition()).map(|condition| (condition, true));
        let selected = self.result.columns.iter().map(|output| &output.value.expr);
        let values = self.computed.values().flatten().copied().chain(selected).map(|expr| (expr, false));
        let mut pending: Vec<_> = conditions.chain(values).collect();
        let mut comparisons = Vec::new();
        while let Some((expr, is_condition)) = pending.pop() {
            let parts_are_tests = combines_tests(expr);
            if (is_equality(expr) || (is_condition && !parts_are_tests)) && expr.column_refs().len() > 1 {
                comparisons.push(expr);
            }
            pending.extend(parts_of(expr).into_iter().map(|part| (part, parts_are_tests)));
        }
        comparisons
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
            // A `case` that picks among constants takes its value from its conditions.
            if results.iter().all(|result| result.as_literal().is_some()) { parts_of(expr) } else { results }
        }
        // The 1 of `split_part(key, '-', 1)` cannot be told from a 1 that was read from '01' elsewhere in the query.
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

impl Binder<'_> {
    pub(super) fn check_tenants_stay_apart(&self, result: &Relation) -> Result<()> {
        for (parameter, claim_type) in &self.run.definition.catalog_names.tenant_parameters {
            let Some(output) = result.columns.iter().find(|output| name::key(&output.header) == *parameter) else {
                continue;
            };
            let origin = Tracer::new(&self.lineage, self.library, result).origin_with_keys(&output.value.expr);
            if let Some(why) = self.why_tenants_may_merge(&origin, parameter, *claim_type) {
                let why = format!(
                    "{why}. The result's `{}` depends on it, and is named like a claim's parameter, so a `for_each` could \
                     take tenants from it. If it does not hold tenants, select it under another name",
                    output.header
                );
                return Err(SourceError::new(ErrorCode::BadDefinition, why).into());
            }
        }
        Ok(())
    }

    fn why_tenants_may_merge(&self, origin: &Origin, parameter: &str, claim_type: ParamType) -> Option<String> {
        for (table, position) in &origin.columns {
            if let Err(why) = stored_column(&self.tables[table].columns[*position]).check_tells_apart(claim_type) {
                return Some(format!("`{table}` has tenants that cannot be told apart: {why}"));
            }
        }
        // In a report for one tenant, the rules have removed the others before the SQL converts anything.
        let definition = &self.run.definition;
        let is_for_one_tenant = definition.params.iter().any(|(name, param)| {
            let is_tenants = name::key(name) == parameter || param.claim.as_deref() == definition.tenant_claim();
            param.claim.is_some() && !param.list && is_tenants
        });
        let why = "the SQL has tenants that cannot be told apart: it reads text as a number, so that 007 equals 7. Declare \
                   the tenant's columns as \"text\" in `columns`, and quote its constants";
        (origin.reads_text_as_number && claim_type == ParamType::Text && !is_for_one_tenant).then(|| why.to_owned())
    }
}
