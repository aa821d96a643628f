//! The whole query, with the columns and the order that the request wants.

use datafusion::logical_expr::{SortExpr, ident};
use reportq_catalog::{Fault, Picked, Selection};
use reportq_failure::ErrorCode;
use reportq_table::{SourceError, name};

use super::{Binder, Output, Relation};
use crate::{
    Statement,
    library::SortKey,
    refusal::{Refusal, Result},
    tree::Node,
    value::Value,
};

impl Binder<'_> {
    pub fn result(&mut self, statement: &Statement) -> Result<Relation> {
        let mut relation = self.query(statement.query())?;
        if let Some((_, line)) = self.quotients.iter().find(|(operands, _)| self.remainders.contains(operands)) {
            let message = "`a / n` keeps the fraction, so it does not go with `a % n`; write `div(a, n)`, or `a * 1.0 / n` to keep it";
            return Err(Refusal::new(message).on_line(*line));
        }
        let picked = self.run.selection.as_ref().map(|selection| self.pick(&mut relation, selection, statement));
        let picked = picked.transpose()?;
        let headers = name::distinct(relation.columns.iter().map(|output| output.header.clone()).collect());
        relation.columns.iter_mut().zip(headers).for_each(|(output, header)| output.header = header);
        if let Some(Picked { columns, sort }) = picked {
            relation = self.sorted_again(relation, &sort)?;
            relation.columns = columns.into_iter().map(|at| relation.columns[at].clone()).collect();
        }
        for output in &mut relation.columns {
            output.value = self.library.for_output(output.value.clone())?.with_places(Default::default());
        }
        self.computed(relation)
    }

    fn pick(&self, relation: &mut Relation, selection: &Selection, statement: &Statement) -> Result<Picked> {
        let definition = &self.run.definition;
        // `*` over tables that have no rows to tell their columns may stand for any.
        let has_no_rows = !self.tables.is_empty() && self.tables.values().all(|table| table.reader.is_none());
        let is_open_ended = has_no_rows && statement.has_wildcard();
        for name in definition.names_to_pick(selection).filter(|_| is_open_ended) {
            if !relation.columns.iter().any(|output| name::key(&output.header) == name::key(name)) {
                relation.columns.push(Output::new(name, Value::null()));
            }
        }
        let refusal = |fault: Fault| {
            Refusal::from(SourceError::new(ErrorCode::BadDefinition, definition.locate(fault).to_string()))
        };
        let headers: Vec<_> = relation.columns.iter().map(|output| output.header.as_str()).collect();
        let picked = definition.pick(&headers, selection).map_err(refusal)?;
        if picked.columns.is_empty() && !headers.is_empty() && !is_open_ended {
            return Err(refusal(Fault::at(&["columns"], "every column of the result is hidden")));
        }
        Ok(picked)
    }

    /// Rows that tie keep the order that the query gave them.
    fn sorted_again(&self, mut relation: Relation, sort: &[(usize, bool)]) -> Result<Relation> {
        if sort.is_empty() {
            return Ok(relation);
        }
        let (node, ties) = match relation.node {
            Node::Sort { input, keys } => (Node::clone(&input), keys),
            other => {
                let position = self.names.fresh();
                (other.numbered(Some(position.clone())), vec![SortExpr::new(ident(position), true, false)])
            }
        };
        // The key and the cell come from one value, even if it is random.
        let (mut values, mut made, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        for (at, is_descending) in sort.iter().copied() {
            let output = &mut relation.columns[at];
            output.value = self.stored(output.value.clone(), &mut values);
            keys.push(SortKey { value: output.value.clone(), is_descending, nulls_first: false });
        }
        let keys = [self.sort_columns(&keys, &mut made)?, ties].concat();
        Ok(Relation { node: Node::Sort { input: node.extend(values).extend(made).into(), keys }, ..relation })
    }
}
