//! Any report may be the list of a `for_each`, in which a column sets each row's tenant. If that column came from one
//! that reads two tenants as one, the report of one would be sent to the other.

use std::collections::{HashMap, HashSet};

use datafusion::{common::tree_node::TreeNode, logical_expr::Expr};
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
    /// The table, and the position in it, of each column that a scan gives.
    pub scanned: HashMap<Name, (String, usize)>,
    /// The steps that were planned apart, and so are not in the tree.
    pub planned_apart: Vec<Node>,
    /// What stands for each scalar subquery among those steps, with the expression that the subquery gives.
    pub subqueries: Vec<(Expr, Expr)>,
}

impl Lineage {
    /// The table and position of each column that an expression over these steps is computed from.
    fn sources(&self, expr: &Expr, steps: &Node) -> Vec<&(String, usize)> {
        let all_steps = self.planned_apart.iter().chain([steps]).flat_map(Node::steps);
        let mut computed: HashMap<&Name, Vec<&Expr>> = HashMap::new();
        for (name, expr) in all_steps.flat_map(Node::computed) {
            computed.entry(name).or_default().push(expr);
        }
        let (mut pending, mut seen, mut sources) = (vec![expr], HashSet::new(), Vec::new());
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

impl Binder<'_> {
    pub(super) fn check_tenants_stay_apart(&self, result: &Relation) -> Result<()> {
        let parameters = &self.run.definition.catalog_names.tenant_parameters;
        for output in &result.columns {
            let Some(claim_type) = parameters.get(&name::key(&output.header)) else { continue };
            for (table, position) in self.lineage.sources(&output.value.expr, &result.node) {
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
