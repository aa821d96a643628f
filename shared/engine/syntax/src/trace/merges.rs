//! Notes which columns the claim is compared with, and by which ones MySQL brings rows together before that.

use std::{collections::BTreeSet, ops::ControlFlow};

use sqlparser::ast::{Distinct, Expr, Function, GroupByExpr, Select, visit_expressions};

use super::{
    Tracer,
    relation::{Column, Relation},
    select::{columns_named_by, partition},
};

/// Columns go by their folded names, which are those of their tables and of every alias on the way.
#[derive(Default)]
pub(crate) struct Comparisons {
    pub(super) with_claim: BTreeSet<String>,
    /// Each set is compared with one another, letter for letter.
    pub(super) equated: BTreeSet<BTreeSet<String>>,
    pub merges: BTreeSet<Merge>,
}

/// A clause of a MySQL query that takes unfiltered rows with equal keys for one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Merge {
    /// The definition's table, and the view in which the clause stands.
    pub table: String,
    pub view: Option<String>,
    pub clause: &'static str,
    /// `None` stands for every column.
    pub keys: Option<BTreeSet<String>>,
    /// The names that a `group by` gives out or tests, its keys among them. `None` stands for every column.
    pub shown: Option<BTreeSet<String>>,
    /// The database's tables that the rows come from.
    pub inputs: BTreeSet<String>,
}

impl Merge {
    /// One of `claimed` that it does not group by, and whose value MySQL therefore takes from any one row of the group.
    pub fn ungrouped<'a>(&self, claimed: &'a BTreeSet<String>) -> Option<&'a String> {
        let keys = self.keys.as_ref()?;
        let is_shown =
            |name: &String| self.shown.as_ref().map_or(keys.is_disjoint(claimed), |shown| shown.contains(name));
        claimed.iter().find(|name| !keys.contains(*name) && is_shown(name))
    }
}

impl Comparisons {
    /// Those that must equal the claim, by a comparison with it or with another of them.
    pub fn claimed_columns(&self) -> BTreeSet<String> {
        let mut claimed = self.with_claim.clone();
        while let Some(more) = self.equated.iter().find(|set| !set.is_disjoint(&claimed) && !set.is_subset(&claimed)) {
            claimed.extend(more.iter().cloned());
        }
        claimed
    }
}

impl Tracer<'_> {
    pub(super) fn note_equated(&mut self, columns: BTreeSet<String>) {
        if self.mysql_table.is_none() {
            self.comparisons.equated.insert(columns);
        }
    }

    /// `inputs` are the tables that the select's `where` has left unfiltered.
    pub(super) fn note_merges(&mut self, select: &Select, relation: &Relation, inputs: &BTreeSet<String>) {
        if self.mysql_table.is_none() {
            return;
        }
        if let GroupByExpr::Expressions(keys, _) = &select.group_by
            && (!keys.is_empty() || self.read(&select.projection).has_aggregate)
        {
            let named = keys.iter().flat_map(|key| columns_named_by(key, relation));
            let named = named.flat_map(|column| column.lineage.columns.iter().chain(&column.name).cloned());
            let mut keys = BTreeSet::from_iter(self.read(keys).lineage.columns.into_iter().chain(named));
            let is_key =
                |column: &&Column| !column.lineage.columns.is_empty() && column.lineage.columns.is_subset(&keys);
            let aliases =
                Vec::from_iter(relation.columns.iter().filter(is_key).filter_map(|column| column.name.clone()));
            keys.extend(aliases);
            let shown = relation.columns.iter().filter_map(|column| column.name.clone());
            let shown =
                Some(shown.chain(self.read(&select.having).names).collect()).filter(|_| !relation.has_unknown_columns);
            let merge = self.merge("group by", Some(keys), inputs).map(|merge| Merge { shown, ..merge });
            self.comparisons.merges.extend(merge);
        }
        if let Some(Distinct::Distinct) = select.distinct {
            self.note_merge("distinct", relation.source_columns(), inputs);
        }
        let _ = visit_expressions(&select.projection, |expr| {
            if let Expr::Function(Function { over: Some(window), .. }) = expr {
                let keys = partition(window, select).iter().flat_map(|key| self.read(key).lineage.columns).collect();
                self.note_merge("partition by", Some(keys), inputs);
            }
            ControlFlow::<()>::Continue(())
        });
    }

    pub(super) fn note_merge(
        &mut self,
        clause: &'static str,
        keys: Option<BTreeSet<String>>,
        inputs: &BTreeSet<String>,
    ) {
        let merge = self.merge(clause, keys, inputs);
        self.comparisons.merges.extend(merge);
    }

    fn merge(&self, clause: &'static str, keys: Option<BTreeSet<String>>, inputs: &BTreeSet<String>) -> Option<Merge> {
        let (table, view, shown) = (self.mysql_table.clone()?, self.view.clone(), Some(BTreeSet::new()));
        (!inputs.is_empty()).then(|| Merge { table, view, clause, keys, shown, inputs: inputs.clone() })
    }
}
