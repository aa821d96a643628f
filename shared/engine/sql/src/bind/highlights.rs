//! The conditions of a section's highlights, as further columns of its rows.

use std::{collections::HashSet, ops::ControlFlow};

use reportq_catalog::{ConditionPlace, Section};
use reportq_syntax::parse_condition;
use reportq_table::name;
use sqlparser::ast::{self, visit_expressions};

use super::{
    Binder, Output, key_of,
    scope::{Scope, name_parts},
};
use crate::{
    refusal::{Refusal, Result},
    value::Value,
};

/// Folded.
pub(super) fn columns_read(condition: &ast::Expr) -> HashSet<String> {
    let mut keys = HashSet::new();
    let _ = visit_expressions(condition, |part| {
        keys.extend(name_parts(part).and_then(<[_]>::first).map(key_of));
        ControlFlow::<()>::Continue(())
    });
    keys
}

impl Binder<'_> {
    pub(super) fn parse_conditions(&mut self, section: &Section) -> Result<Vec<ast::Expr>> {
        let parse = |index: usize| {
            parse_condition(&self.run.definition, &section.highlights[index].when)
                .map_err(|error| self.refuse_condition(section, index, error.line, error.message))
        };
        (0..section.highlights.len()).map(parse).collect()
    }

    /// `add` makes a value a column, and gives its place.
    pub(super) fn bind_conditions(
        &mut self,
        section: &Section,
        conditions: &[ast::Expr],
        columns: &[Output],
        mut add: impl FnMut(Value) -> usize,
    ) -> Result<Vec<ConditionPlace>> {
        let row_keys = section.pivot.iter().flat_map(|pivot| pivot.row_keys());
        let row_keys: HashSet<_> = row_keys.map(|key| name::key(&key.column)).collect();
        let bind = |(index, condition)| {
            let bound = self.within(Scope::of(None, columns.to_vec()), |binder| binder.condition(condition));
            let (holds, _) = bound
                .map_err(|Refusal(cause)| self.refuse_condition(section, index, cause.line, cause.error.detail))?;
            let is_about_pivot_row = columns_read(condition).is_subset(&row_keys);
            Ok(ConditionPlace { holds: add(Value::condition(holds)), is_about_pivot_row })
        };
        conditions.iter().enumerate().map(bind).collect()
    }

    fn refuse_condition(&mut self, section: &Section, index: usize, line: Option<usize>, why: String) -> Refusal {
        let index = index.to_string();
        let keys = section.keys(&["highlights", &index, "when"]);
        self.refuse_section(self.run.definition.locate_in_sql(&keys, line.unwrap_or(1), why))
    }
}
