//! Any report may be the list of a `for_each`, in which a column sets each row's tenant. If that column came from one
//! that reads two tenants as one, the report of one would be sent to the other.

use std::collections::{BTreeSet, HashMap, HashSet};

use datafusion::{
    common::tree_node::TreeNode,
    logical_expr::{BinaryExpr, Expr, Operator, utils::split_conjunction},
};
use reportq_failure::ErrorCode;
use reportq_table::{SourceError, name};

use super::{Binder, Relation, stored_column};
use crate::{
    refusal::Result,
    tree::{Name, Node, names_in},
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
    /// The columns that an expression is computed from, with those that a join or a filter equates with one of them.
    fn sources_and_keys(&self, expr: &Expr, result: &Node) -> BTreeSet<&Source> {
        let steps: Vec<_> = self.planned_apart.iter().chain([result]).flat_map(Node::steps).collect();
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        for (name, expr) in steps.iter().flat_map(|step| step.computed()) {
            computed.entry(name).or_default().push(expr);
        }
        let equalities =
            steps.iter().filter_map(|step| step.condition()).flat_map(split_conjunction).filter_map(equated);
        let mut pairs: Vec<_> = equalities.map(|sides| sides.map(|side| self.sources(side, &computed))).collect();
        let mut found = self.sources(expr, &computed);
        while let Some(at) = pairs.iter().position(|pair| pair.iter().any(|side| !side.is_disjoint(&found))) {
            found.extend(pairs.swap_remove(at).into_iter().flatten());
        }
        found
    }

    /// `computed` has the expressions that make each column. A union has one for each of its arms.
    fn sources(&self, expr: &Expr, computed: &HashMap<&Name, Vec<&Expr>>) -> BTreeSet<&Source> {
        let (mut pending, mut seen, mut sources) = (vec![expr], HashSet::new(), BTreeSet::new());
        let mut subqueries: Vec<_> = self.subqueries.iter().collect();
        while let Some(expr) = pending.pop() {
            let is_in_it = |stand_in: &Expr| expr.exists(|part| Ok(part == stand_in)).unwrap_or(true);
            pending.extend(subqueries.extract_if(.., |(stand_in, _)| is_in_it(stand_in)).map(|(_, inner)| inner));
            for name in names_in(expr).filter(|name| seen.insert(*name)) {
                sources.extend(self.scanned.get(name));
                pending.extend(computed.get(name).into_iter().flatten());
            }
        }
        sources
    }
}

fn equated(condition: &Expr) -> Option<[&Expr; 2]> {
    match condition {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) => {
            Some([left, right])
        }
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn check_tenants_stay_apart(&self, result: &Relation) -> Result<()> {
        for (parameter, claim_type) in &self.run.definition.catalog_names.tenant_parameters {
            let Some(output) = result.columns.iter().find(|output| name::key(&output.header) == *parameter) else {
                continue;
            };
            for (table, position) in self.lineage.sources_and_keys(&output.value.expr, &result.node) {
                let column = stored_column(&self.tables[table].columns[*position]);
                if let Err(why) = column.check_tells_apart(*claim_type) {
                    let why = format!("`{table}` has tenants that cannot be told apart in `{}`: {why}", output.header);
                    return Err(SourceError::new(ErrorCode::BadDefinition, why).into());
                }
            }
        }
        Ok(())
    }
}
