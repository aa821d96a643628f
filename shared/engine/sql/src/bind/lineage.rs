//! Any report may be the list of a `for_each`, in which a column sets each row's tenant. If that column came from one
//! that reads two tenants as one, the report of one would be sent to the other.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::{
    common::tree_node::{TreeNode, TreeNodeRecursion},
    logical_expr::{BinaryExpr, Expr, Operator},
};
use reportq_catalog::ParamType;
use reportq_failure::ErrorCode;
use reportq_table::{SourceError, name};

use super::{Binder, Relation, stored_column};
use crate::{
    refusal::Result,
    tree::{Name, Node},
};

/// What the tree of steps does not tell about where a column comes from.
#[derive(Default)]
pub(super) struct Lineage {
    pub scanned: HashMap<Name, Source>,
    /// The steps that were planned apart, and so are not in the tree.
    pub planned_apart: Vec<Node>,
    /// What stands for each scalar subquery among those steps, with the expression that the subquery gives.
    pub subqueries: Vec<(Expr, Expr)>,
}

/// A table, and the position of a column in it.
type Source = (String, usize);

impl Lineage {
    /// The columns that an expression is computed from come first. Each further group has the columns of one test, in a
    /// join or a filter, that reads a column of an earlier group.
    fn linked_columns(&self, expr: &Expr, result: &Node) -> Vec<BTreeSet<&Source>> {
        let steps: Vec<_> = self.planned_apart.iter().chain([result]).flat_map(Node::steps).collect();
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        for (name, expr) in steps.iter().flat_map(|step| step.computed()) {
            computed.entry(name).or_default().push(expr);
        }
        let tests = steps.iter().filter_map(|step| step.condition()).flat_map(tests_in);
        let mut unlinked: Vec<_> = tests.map(|test| self.sources(test, &computed)).collect();
        let mut linked = vec![self.sources(expr, &computed)];
        let mut done = 0;
        while let Some(group) = linked.get(done).cloned() {
            linked.extend(unlinked.extract_if(.., |other| !other.is_disjoint(&group)));
            done += 1;
        }
        linked
    }

    /// `computed` has the expressions that make each column. A union has one for each of its arms.
    fn sources(&self, expr: &Expr, computed: &HashMap<&Name, Vec<&Expr>>) -> BTreeSet<&Source> {
        let (mut pending, mut seen, mut sources) = (vec![expr], HashSet::new(), BTreeSet::new());
        let mut subqueries: Vec<_> = self.subqueries.iter().collect();
        while let Some(expr) = pending.pop() {
            pending.extend(subqueries.extract_if(.., |(stand_in, _)| stand_in == expr).map(|(_, inner)| inner));
            pending.extend(parts_that_give_the_value(expr));
            if let Expr::Column(column) = expr
                && seen.insert(&column.name)
            {
                sources.extend(self.scanned.get(&column.name));
                pending.extend(computed.get(&column.name).into_iter().flatten());
            }
        }
        sources
    }
}

/// Leaves out what only chooses, orders or counts rows, as a `when`, a `filter` and a window's `order by` do.
fn parts_that_give_the_value(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Case(case) if case.expr.is_none() => {
            case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref()).collect()
        }
        Expr::AggregateFunction(call) if call.func.name() == "count" => Vec::new(),
        Expr::AggregateFunction(call) => call.params.args.iter().collect(),
        Expr::WindowFunction(call) => call.params.args.iter().collect(),
        _ => {
            let mut parts = Vec::new();
            let _ = expr.apply_children(|part| {
                parts.push(part);
                Ok(TreeNodeRecursion::Continue)
            });
            parts
        }
    }
}

/// The parts of a condition that `and`, `or` and `not` combine.
fn tests_in(condition: &Expr) -> Vec<&Expr> {
    let (mut pending, mut tests) = (vec![condition], Vec::new());
    while let Some(part) = pending.pop() {
        match part {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::And | Operator::Or, right }) => {
                pending.extend([&**left, &**right])
            }
            Expr::Not(inner) => pending.push(inner),
            _ => tests.push(part),
        }
    }
    tests
}

impl Binder<'_> {
    pub(super) fn check_tenants_stay_apart(&self, result: &Relation) -> Result<()> {
        for (parameter, claim_type) in &self.run.definition.catalog_names.tenant_parameters {
            let Some(output) = result.columns.iter().find(|output| name::key(&output.header) == *parameter) else {
                continue;
            };
            let groups = self.lineage.linked_columns(&output.value.expr, &result.node);
            if let Err((table, why)) = self.check_groups(&groups, *claim_type) {
                let why = format!(
                    "`{table}` has tenants that cannot be told apart: {why}. The result's `{}` depends on it, and is \
                     named like a claim's parameter, so a `for_each` could take tenants from it. If it is no tenant, \
                     select it under another name",
                    output.header
                );
                return Err(SourceError::new(ErrorCode::BadDefinition, why).into());
            }
        }
        Ok(())
    }

    /// An error has the table's name and the cause.
    fn check_groups(
        &self,
        groups: &[BTreeSet<&Source>],
        claim_type: ParamType,
    ) -> std::result::Result<(), (String, String)> {
        let column = |(table, position): &Source| &self.tables[table].columns[*position];
        for source in groups.iter().flatten() {
            stored_column(column(source)).check_tells_apart(claim_type).map_err(|why| (source.0.clone(), why))?;
        }
        // In a restricted report, the rules have removed the other tenants before any join.
        if claim_type != ParamType::Text || self.run.definition.is_restricted() {
            return Ok(());
        }
        let tests_with_text =
            groups.iter().skip(1).filter(|test| test.iter().any(|source| column(source).data_type.is_string()));
        match tests_with_text.flatten().find(|source| column(source).data_type.is_numeric()) {
            Some(source) => {
                let why = format!(
                    "`{}` holds numbers and is compared with text, so 7 may equal 007. Declare it as \"text\" in `columns`",
                    column(source).name
                );
                Err((source.0.clone(), why))
            }
            None => Ok(()),
        }
    }
}
