//! The whole query, with the columns and the order that its section and the request want.

use datafusion::logical_expr::{SortExpr, ident};
use reportq_catalog::{Fault, KeyPlaces, Layout, Picked, Section, Selection};
use reportq_table::name;

use super::{Binder, Output, Relation};
use crate::{
    Statement,
    library::SortKey,
    refusal::{Refusal, Result},
    tree::Node,
    value::Value,
};

/// The columns that a format gets.
struct Outputs(Vec<Output>);

impl Outputs {
    /// Adds a column that no file shows, and gives its place.
    fn add(&mut self, value: Value) -> usize {
        self.0.push(Output::new("", value));
        self.0.len() - 1
    }
}

impl Binder<'_> {
    pub fn result(&mut self, statement: &Statement) -> Result<(Relation, Layout)> {
        let mut relation = self.query(statement.query())?;
        if let Some((_, line)) = self.quotients.iter().find(|(operands, _)| self.remainders.contains(operands)) {
            let message = "`a / n` keeps the fraction, so it does not go with `a % n`; write `div(a, n)`, or `a * 1.0 / n` to keep it";
            return Err(Refusal::new(message).on_line(*line));
        }
        self.check_as_a_list(&relation, statement)?;
        let selection = self.run.selection.as_ref();
        let picked = selection.map(|selection| self.pick(&mut relation, selection, statement)).transpose()?;
        let headers = name::distinct(relation.columns.iter().map(|output| output.header.clone()).collect());
        for (output, header) in relation.columns.iter_mut().zip(headers) {
            *output = Output::new(&header, output.value.clone());
        }
        let (mut relation, layout) = match selection.zip(picked) {
            Some((selection, picked)) => {
                self.laid_out(relation, &statement.section, selection.is_for_people, &picked)?
            }
            None => (relation.clone(), Layout::plain(relation.columns.len())),
        };
        for output in &mut relation.columns {
            output.value = self.library.for_output(output.value.clone())?.with_places(Default::default());
        }
        Ok((self.computed(relation)?, layout))
    }

    fn pick(&mut self, relation: &mut Relation, selection: &Selection, statement: &Statement) -> Result<Picked> {
        let section = &statement.section;
        // `*` over tables that have no rows to tell their columns may stand for any.
        let has_no_rows = !self.tables.is_empty() && self.tables.values().all(|table| table.reader.is_none());
        let is_open_ended = has_no_rows && statement.has_wildcard();
        for name in section.names_to_pick(selection).iter().filter(|_| is_open_ended) {
            if !relation.columns.iter().any(|output| name::key(&output.header) == name::key(name)) {
                relation.columns.push(Output::new(name, Value::null()));
            }
        }
        let headers: Vec<_> = relation.columns.iter().map(|output| output.header.as_str()).collect();
        let picked = section.pick(&headers, selection).and_then(|picked| match picked.shown {
            0 if !headers.is_empty() && !is_open_ended => {
                Err(Fault::at(&["columns"], "every column of the result is hidden"))
            }
            _ => Ok(picked),
        });
        picked.map_err(|fault| self.refuse_section(self.run.definition.locate(section.place(fault))))
    }

    fn laid_out(
        &mut self,
        mut relation: Relation,
        section: &Section,
        is_for_people: bool,
        picked: &Picked,
    ) -> Result<(Relation, Layout)> {
        // Rows are gathered by what a heading or a cell shows.
        let gathered_by = if section.pivot.is_some() { &picked.columns } else { &picked.groups };
        for at in gathered_by {
            relation.columns[*at].value = self.library.for_output(relation.columns[*at].value.clone())?;
        }
        let conditions = if is_for_people { self.parse_conditions(section)? } else { Vec::new() };
        let own_columns = relation.columns.len();
        let mut cells = None;
        if let Some(pivot) = &section.pivot {
            let combined = self.cells_of_pivot(relation, section, pivot, &conditions, is_for_people)?;
            (relation, cells) = (combined.0, Some(combined.1));
        }
        relation = self.sorted_again(relation, &picked.sort)?;
        if !conditions.is_empty() {
            // A condition and its cell come from one value, even if it is random.
            relation = self.computed(relation)?;
        }

        let mut outputs = Outputs(picked.columns.iter().map(|at| relation.columns[*at].clone()).collect());
        let key_places = |at: usize, outputs: &mut Outputs| {
            let value = picked.columns.iter().position(|shown| *shown == at).expect("a key is picked");
            Ok(KeyPlaces {
                value,
                identity: outputs.add(self.library.equality_key(relation.columns[at].value.clone())?),
            })
        };
        let groups = picked.groups.iter().filter(|_| is_for_people).map(|at| key_places(*at, &mut outputs));
        let groups = groups.collect::<Result<_>>()?;
        let pivot = cells.map(|cells| {
            let rows = picked.columns[..cells.row_keys].iter().map(|at| key_places(*at, &mut outputs));
            let rows = rows.collect::<Result<_>>()?;
            Ok::<_, Refusal>(cells.places(rows, |at| outputs.add(relation.columns[at].value.clone())))
        });
        let pivot = pivot.transpose()?;
        let conditions =
            self.bind_conditions(section, &conditions, &relation.columns[..own_columns], |holds| outputs.add(holds))?;
        let layout = Layout { shown: picked.shown, named: picked.columns.len(), groups, conditions, pivot };
        Ok((Relation { columns: outputs.0, ..relation }, layout))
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
