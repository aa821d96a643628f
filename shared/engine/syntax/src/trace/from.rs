//! The `from` of one select: its inputs, and the conditions that join and filter them.

use std::collections::BTreeSet;

use reportq_catalog::name_key;
use sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins, Visit,
};

use super::{
    Tracer,
    condition::{Filter, operands},
    expression::Reading,
    joins::{Inputs, Joins, Key, Level},
    relation::{Input, InputId, Relation},
};
use crate::{
    keys::{names_a_state, names_a_time},
    parse::{last_part, parameters_in},
};

/// The starts of the names of built-in functions that make rows from their arguments, and read no table.
const ROW_MAKERS: [&str; 7] = ["generate_", "json", "range", "regexp_", "set_config", "string_to_table", "unnest"];

/// What the clauses of one select have shown so far.
#[derive(Default)]
pub(super) struct Clauses {
    pub joins: Joins,
    pub parameters: BTreeSet<String>,
    /// Every input that a condition compares with another, in this select or around it.
    pub compared: Inputs,
    pub is_correlated_by_claim_column: bool,
}

/// Which sides of a join may be missing from its rows.
#[derive(Clone, Copy)]
enum Optional {
    Neither,
    Left,
    Right,
    Both,
}

impl Tracer<'_> {
    pub(super) fn scope(&self) -> Inputs {
        self.scopes.last().into_iter().flatten().copied().collect()
    }

    /// Adds the inputs to the innermost scope, and gives them.
    pub(super) fn add_joined(&mut self, tree: &TableWithJoins, clauses: &mut Clauses) -> Inputs {
        let mut left = self.add_factor(&tree.relation, clauses);
        self.link_lateral(&left, Optional::Neither, clauses);
        for join in &tree.joins {
            let right = self.add_factor(&join.relation, clauses);
            self.join(&left, &right, &join.join_operator, clauses);
            left.extend(right);
        }
        left
    }

    /// For a `where`, or the `on` of an inner join.
    pub(super) fn apply_condition(&mut self, condition: &Expr, clauses: &mut Clauses) {
        for joined in self.comparisons(condition, clauses) {
            // Where the owners of bare columns are a guess, an optional input must not filter the rest.
            let is_certain = joined.columns.iter().all(|owners| owners.len() == 1);
            let least = if is_certain { Level::FiltersItself } else { Level::FiltersRows };
            clauses.joins.link(joined.owners(), joined.owners(), least, self.key_of(&joined.names));
        }
        self.apply_filters(condition, &self.scope(), Level::FiltersRows, clauses);
    }

    fn apply_filters(&mut self, condition: &Expr, reach: &Inputs, level: Level, clauses: &mut Clauses) {
        for filter in self.filters(condition) {
            let key = if filter.is_through_subquery { self.key_of(&filter.columns) } else { Key::ClaimColumn };
            clauses.joins.filter(&filter, key, reach, level);
            if !filter.is_through_subquery {
                self.note_claim_columns(filter);
            }
        }
    }

    fn note_claim_columns(&mut self, filter: Filter) {
        let tables = Vec::from_iter(filter.owners.iter().map(|id| &self.inputs[*id].relation.rows.unfiltered));
        if let [tables] = tables[..]
            && tables.len() == 1
        {
            self.found.tables.extend(tables.iter().map(|table| name_key(table)));
        }
        self.found.columns.extend(filter.columns);
    }

    pub(super) fn key_of(&self, columns: &[String]) -> Key {
        if columns.iter().any(|name| self.known.columns.contains(name)) { Key::ClaimColumn } else { Key::Other }
    }

    /// The columns that each part of a condition joins.
    fn comparisons(&mut self, condition: &Expr, clauses: &mut Clauses) -> Vec<Reading> {
        let lineage = self.read(condition).lineage;
        clauses.parameters.extend(lineage.parameters);
        // As in `not exists (…)` over a shared table, the claim decides the rows even where it filters no input.
        clauses.joins.has_filter |= lineage.is_filtered;
        let parts = operands(condition, &BinaryOperator::And);
        let comparisons = Vec::from_iter(parts.into_iter().filter_map(|part| self.joined_columns(part)));
        for joined in &comparisons {
            self.note_equated(joined.lineage.columns.clone());
            clauses.compared.extend(joined.owners());
            clauses.is_correlated_by_claim_column |=
                !joined.owners().is_subset(&self.scope()) && self.key_of(&joined.names) == Key::ClaimColumn;
        }
        comparisons
    }

    fn join(&mut self, left: &Inputs, right: &Inputs, operator: &JoinOperator, clauses: &mut Clauses) {
        use JoinOperator::*;
        let (optional, constraint) = match operator {
            Join(on) | Inner(on) | CrossJoin(on) | StraightJoin(on) | Semi(on) | LeftSemi(on) | RightSemi(on) => {
                (Optional::Neither, on)
            }
            Left(on) | LeftOuter(on) | Anti(on) | LeftAnti(on) => (Optional::Right, on),
            Right(on) | RightOuter(on) | RightAnti(on) => (Optional::Left, on),
            FullOuter(on) => (Optional::Both, on),
            other => {
                clauses.parameters.extend(parameters_in(other));
                (Optional::Both, &JoinConstraint::None)
            }
        };
        match optional {
            Optional::Neither => {}
            Optional::Left => clauses.joins.make_optional(left),
            Optional::Right => clauses.joins.make_optional(right),
            Optional::Both => clauses.joins.make_optional(&(left | right)),
        }
        self.link_lateral(right, optional, clauses);
        match (constraint, optional) {
            (JoinConstraint::None, _) => {}
            (JoinConstraint::On(condition), Optional::Neither) => self.apply_condition(condition, clauses),
            (JoinConstraint::On(condition), _) => self.apply_outer_condition(condition, left, right, optional, clauses),
            (JoinConstraint::Using(_) | JoinConstraint::Natural, _) => {
                self.join_by_names(constraint, left, right, optional, clauses);
            }
        }
        match operator {
            Anti(_) | LeftAnti(_) => clauses.joins.forget(right),
            RightAnti(_) => clauses.joins.forget(left),
            _ => {}
        }
    }

    /// An outer join's `on` removes rows only from the side that may be missing.
    fn apply_outer_condition(
        &mut self,
        condition: &Expr,
        left: &Inputs,
        right: &Inputs,
        optional: Optional,
        clauses: &mut Clauses,
    ) {
        for joined in self.comparisons(condition, clauses) {
            let (inputs, key) = (joined.owners(), self.key_of(&joined.names));
            link_sides(&inputs & left, &inputs & right, optional, key, &mut clauses.joins);
        }
        let reach = match optional {
            Optional::Left => left,
            Optional::Right => right,
            Optional::Neither | Optional::Both => return,
        };
        self.apply_filters(condition, reach, Level::FiltersItself, clauses);
    }

    fn join_by_names(
        &mut self,
        constraint: &JoinConstraint,
        left: &Inputs,
        right: &Inputs,
        optional: Optional,
        clauses: &mut Clauses,
    ) {
        let keys = match constraint {
            JoinConstraint::Using(keys) => Vec::from_iter(keys.iter().map(|key| name_key(&last_part(key)))),
            _ => Vec::new(),
        };
        if keys.is_empty() || !keys.iter().all(|key| names_a_time(key) || names_a_state(key)) {
            link_sides(left.clone(), right.clone(), optional, self.key_of(&keys), &mut clauses.joins);
        }
        let is_key = |name: &str| keys.is_empty() || keys.iter().any(|key| key == name);
        for (side, other, keeps_other) in [
            (left, right, matches!(optional, Optional::Left | Optional::Both)),
            (right, left, matches!(optional, Optional::Right | Optional::Both)),
        ] {
            let columns = side.iter().flat_map(|id| &self.inputs[*id].relation.columns);
            for key in columns.filter(|column| column.name.as_deref().is_some_and(is_key)) {
                clauses.parameters.extend(key.lineage.parameters.iter().cloned());
                self.comparisons.equated.insert(key.lineage.columns.iter().chain(&key.name).cloned().collect());
                self.comparisons.with_claim.extend(key.name.clone().filter(|_| key.holds_claim));
                if key.holds_claim && !keeps_other && !keys.is_empty() {
                    let level =
                        if matches!(optional, Optional::Neither) { Level::FiltersRows } else { Level::FiltersItself };
                    clauses.joins.filter(
                        &Filter { owners: other.clone(), ..Filter::default() },
                        Key::ClaimColumn,
                        other,
                        level,
                    );
                }
            }
        }
    }

    /// A lateral subquery or a function is joined to the inputs whose columns it reads.
    fn link_lateral(&self, inputs: &Inputs, optional: Optional, clauses: &mut Clauses) {
        for id in inputs {
            let Relation { correlated_with: earlier, is_correlated_by_claim_column, .. } = &self.inputs[*id].relation;
            let key = if *is_correlated_by_claim_column { Key::ClaimColumn } else { Key::Other };
            if !earlier.is_empty() {
                clauses.compared.extend(earlier);
                link_sides(earlier.clone(), [*id].into(), optional, key, &mut clauses.joins);
            }
        }
    }

    fn add_factor(&mut self, factor: &TableFactor, clauses: &mut Clauses) -> Inputs {
        let (own_name, alias, relation) = match factor {
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let inputs = self.add_joined(table_with_joins, clauses);
                for (id, alias) in inputs.iter().filter_map(|id| Some((id, alias.as_ref()?))) {
                    self.inputs[*id].name = name_key(&alias.name.value);
                }
                return inputs;
            }
            TableFactor::Table { name, alias, args: None, sample, .. } => {
                clauses.parameters.extend(parameters_in(sample));
                (last_part(name), alias, self.table_or_view(name))
            }
            TableFactor::Table { name, alias, args: Some(arguments), .. } => {
                (last_part(name), alias, self.function(&last_part(name), arguments, alias.as_ref()))
            }
            TableFactor::Function { name, alias, args, .. } => {
                (last_part(name), alias, self.function(&last_part(name), args, alias.as_ref()))
            }
            TableFactor::UNNEST { alias, array_exprs, .. } => {
                ("unnest".into(), alias, self.function("unnest", array_exprs, alias.as_ref()))
            }
            TableFactor::JsonTable { alias, .. } | TableFactor::XmlTable { alias, .. } => {
                (String::new(), alias, self.function("json_table", factor, alias.as_ref()))
            }
            TableFactor::Derived { lateral: true, subquery, alias, .. } => (String::new(), alias, self.query(subquery)),
            TableFactor::Derived { lateral: false, subquery, alias, .. } => {
                let siblings = self.scopes.pop();
                let relation = self.query(subquery);
                self.scopes.extend(siblings);
                (String::new(), alias, relation)
            }
            other => {
                let mut relation = self.stored(&format!("{:.40}", other.to_string()));
                relation.rows.parameters = parameters_in(other);
                (String::new(), &None, relation)
            }
        };
        let input = match alias {
            Some(alias) => Input { name: name_key(&alias.name.value), relation: relation.renamed(alias) },
            None => Input { name: name_key(&own_name), relation },
        };
        [self.add_input(input, clauses)].into()
    }

    fn add_input(&mut self, input: Input, clauses: &mut Clauses) -> InputId {
        let id = self.inputs.len();
        clauses.joins.add(id, &input);
        if input.relation.rows.unfiltered.iter().any(|table| self.has_claim_column(table)) {
            clauses.joins.needs_claim_column(id);
        }
        self.inputs.push(input);
        self.scopes.last_mut().expect("a select has a scope").push(id);
        id
    }

    /// A function of the user's own is taken to read tables, and to filter them by a claim that it is given.
    fn function(&mut self, name: &str, arguments: &impl Visit, alias: Option<&TableAlias>) -> Relation {
        let reading = self.read(arguments);
        let makes_rows = ROW_MAKERS.iter().any(|start| name.to_lowercase().starts_with(start));
        let mut relation = if makes_rows { Relation::default() } else { self.stored(name) };
        if !makes_rows && reading.has_claim() {
            relation.rows.filter();
        }
        relation.rows.add(&reading.lineage);
        relation.correlated_with = reading.owners();
        if makes_rows {
            relation.has_unknown_columns = name.to_lowercase().starts_with("json");
            relation.columns.push(reading.into_column(alias.map(|alias| &alias.name)));
        }
        relation
    }
}

fn link_sides(left: Inputs, right: Inputs, optional: Optional, key: Key, joins: &mut Joins) {
    // The kept side filters the optional one. The optional side filters the other only where a later condition
    // removes the rows that it is missing from.
    let (rightwards, leftwards) = match optional {
        Optional::Right => (Level::FiltersItself, Level::FiltersRows),
        Optional::Left => (Level::FiltersRows, Level::FiltersItself),
        Optional::Neither | Optional::Both => (Level::FiltersRows, Level::FiltersRows),
    };
    joins.link(left.clone(), right.clone(), rightwards, key);
    joins.link(right, left, leftwards, key);
}
