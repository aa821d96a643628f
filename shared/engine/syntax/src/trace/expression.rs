//! What one expression reads.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::name_key;
use sqlparser::ast::{Expr, Ident, Query, Visit, Visitor};

use super::{
    Tracer,
    relation::{Column, InputId, Lineage, Relation},
};
use crate::{
    keys::{is_total_function, names_a_time},
    parse::placeholder,
    setting::setting_read,
};

/// The starts of the names of MySQL's.
const OTHER_AGGREGATES: [&str; 8] =
    ["bit_and", "bit_or", "bit_xor", "group_concat", "json_arrayagg", "json_objectagg", "std", "var"];

pub(super) fn is_total(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(call) if is_total_function(&call.name.to_string().to_lowercase()))
}

#[derive(Debug, Default)]
pub(super) struct Reading {
    pub lineage: Lineage,
    /// For each column that it names, the inputs that the column may belong to.
    pub columns: Vec<BTreeSet<InputId>>,
    /// The names of those columns, folded.
    pub names: Vec<String>,
    pub has_subquery: bool,
    /// It makes one value of many rows, and not in a subquery or over a window.
    pub has_aggregate: bool,
    /// It reads a total or a time, which many callers' rows can match.
    pub is_no_key: bool,
    /// It reads the claim, or a subquery that the claim filters.
    reads_claim: bool,
    /// It has a `coalesce`, a `case` or a list, any part of which may be the one that matches.
    pub chooses: bool,
    reads_callers_parameter: bool,
}

impl Reading {
    /// In `coalesce($chosen, $tenant)`, the caller can put another value in the claim's place.
    pub fn has_claim(&self) -> bool {
        self.reads_claim && !(self.chooses && self.reads_callers_parameter)
    }

    pub fn owners(&self) -> BTreeSet<InputId> {
        self.columns.iter().flatten().copied().collect()
    }

    pub fn into_column(self, name: Option<&Ident>) -> Column {
        let holds_claim = self.has_claim() && self.columns.is_empty();
        Column {
            name: name.map(|name| name_key(&name.value)),
            lineage: self.lineage,
            holds_claim,
            is_no_key: self.is_no_key,
        }
    }
}

impl Tracer<'_> {
    pub(super) fn read(&mut self, node: &impl Visit) -> Reading {
        let mut reader = Reader { tracer: self, reading: Reading::default(), depth: 0, is_in_exists: false };
        let _ = node.visit(&mut reader);
        reader.reading
    }

    fn subquery(&mut self, query: &Query) -> Relation {
        let address = std::ptr::from_ref(query);
        if !self.subqueries.contains_key(&address) {
            let relation = self.query(query);
            self.subqueries.insert(address, relation);
        }
        self.subqueries[&address].clone()
    }
}

struct Reader<'a, 'd> {
    tracer: &'a mut Tracer<'d>,
    reading: Reading,
    /// Subqueries are traced on their own, so the walk ignores what is inside them.
    depth: usize,
    is_in_exists: bool,
}

impl Reader<'_, '_> {
    fn read_parameter(&mut self, name: &str) {
        let param = self.tracer.definition.params.get(name);
        self.reading.lineage.parameters.insert(name.to_owned());
        self.reading.reads_claim |= self.tracer.claim == Some(name);
        self.reading.reads_callers_parameter |= param.is_some_and(|param| param.claim.is_none());
    }

    /// `current_setting` reads the parameter that the table passes under that name.
    fn read_setting(&mut self, setting: &str) {
        let Some(session) = &mut self.tracer.session else { return };
        let Some((_, parameter)) = session.source.bound_settings().find(|(name, _)| *name == setting) else { return };
        session.reads_claim |= self.tracer.claim == Some(parameter);
        self.read_parameter(parameter);
    }

    fn read_column(&mut self, path: &[Ident]) {
        let path: Vec<_> = path.iter().map(|part| name_key(&part.value)).collect();
        // In `a.b.c`, the table is `a` or `b`. With neither, `a` is a column that has fields.
        let qualified = path.windows(2).map(|pair| self.tracer.resolve(Some(&pair[0]), &pair[1]));
        let found = qualified.into_iter().find(|(owners, _)| !owners.is_empty());
        let (owners, columns) = found.unwrap_or_else(|| self.tracer.resolve(None, &path[0]));
        columns.iter().for_each(|column| self.reading.lineage.add(&column.lineage));
        let name = path.last().cloned().unwrap_or_default();
        self.reading.is_no_key |= names_a_time(&name) || columns.iter().any(|column| column.is_no_key);
        if !columns.is_empty() && columns.iter().all(|column| column.holds_claim) {
            self.reading.reads_claim = true;
        } else {
            // In a union with `select *`, the name may stand for any column of the other arm.
            let relations = owners.iter().map(|id| &self.tracer.inputs[*id].relation);
            let others =
                relations.filter(|relation| relation.has_unknown_columns).flat_map(|relation| &relation.columns);
            let unnamed = others.filter(|column| column.name.is_none()).flat_map(|column| &column.lineage.columns);
            self.reading.lineage.columns.extend(unnamed.chain([&name]).cloned());
            self.reading.columns.push(owners.into_iter().collect());
            self.reading.names.push(name);
        }
    }

    fn read_subquery(&mut self, query: &Query) {
        let mut relation = self.tracer.subquery(query);
        if std::mem::take(&mut self.is_in_exists) {
            relation.columns.clear();
        }
        let holds_claim = relation.columns.iter().any(|column| column.holds_claim);
        self.reading.reads_claim |= relation.rows.is_wholly_filtered() || holds_claim;
        self.reading.has_subquery = true;
        self.reading.is_no_key |= relation.columns.iter().any(|column| column.is_no_key);
        // A lookup for each row is as filtered as those rows are.
        if relation.correlated_with.iter().any(|id| self.tracer.inputs[*id].has_private_rows()) {
            let is_tied_by_claim = relation.is_correlated_by_claim_column;
            relation.rows.unfiltered.retain(|table| self.tracer.has_claim_column(table) && !is_tied_by_claim);
        }
        if !relation.correlated_with.is_empty() {
            self.reading.columns.push(relation.correlated_with.clone());
        }
        self.reading.lineage.add(&relation.whole());
    }
}

impl Visitor for Reader<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.read_subquery(query);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            _ if self.depth > 0 => {}
            Expr::Identifier(name) => self.read_column(std::slice::from_ref(name)),
            Expr::CompoundIdentifier(path) => self.read_column(path),
            Expr::Exists { .. } => self.is_in_exists = true,
            Expr::Case { .. } | Expr::Array(_) => self.reading.chooses = true,
            _ if let Some(setting) = setting_read(expr) => self.read_setting(&setting),
            Expr::Function(call) => {
                let name = call.name.to_string().to_lowercase();
                self.reading.chooses |= ["coalesce", "ifnull", "nvl", "nvl2"].contains(&name.as_str());
                self.reading.is_no_key |= is_total(expr);
                let is_aggregate = is_total(expr) || OTHER_AGGREGATES.iter().any(|start| name.starts_with(start));
                self.reading.has_aggregate |= is_aggregate && call.over.is_none();
            }
            _ => placeholder(expr).into_iter().for_each(|(name, _)| self.read_parameter(name)),
        }
        ControlFlow::Continue(())
    }
}
