//! A whole query: its `with`, its body, its order and its limit.

use std::{collections::HashMap, ops::ControlFlow, sync::Arc};

use datafusion::{
    arrow::datatypes::{Field, Schema},
    catalog::cte_worktable::CteWorkTable,
    logical_expr::ident,
};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier, visit_relations};

use super::{Binder, Output, Relation, key_of, last_ident};
use crate::{
    data::decimal,
    library::{Purpose, SHOWN_PLACES},
    refusal::{Result, refuse},
    tree::Node,
    value::{Kind, Places, Show, Value},
};

/// Each use of a `with` query is planned anew, so a chain that uses each link twice doubles with every link.
const MAX_COPIED_STEPS: usize = 50_000;
/// A column's type may widen this often before the rows of a recursive query settle on one.
const MAX_WIDENINGS: usize = 6;

pub(super) struct NamedQuery {
    pub key: String,
    pub relation: Relation,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        let outside = self.named.len();
        let relation = self.with(query).and_then(|()| self.ordered_body(query));
        self.named.truncate(outside);
        self.blame(query, relation)
    }

    fn ordered_body(&mut self, query: &ast::Query) -> Result<Relation> {
        if !query.locks.is_empty()
            || query.for_clause.is_some()
            || query.settings.is_some()
            || query.format_clause.is_some()
            || !query.pipe_operators.is_empty()
        {
            refuse!("a query ends with `order by`, `limit` and `offset`; remove what follows them");
        }
        let (relation, keys) = match &*query.body {
            SetExpr::Select(select) => self.select(select, query.order_by.as_ref())?,
            body => {
                let relation = self.body(body)?;
                self.order_of_result(relation, query.order_by.as_ref())?
            }
        };
        self.sorted_and_limited(relation, keys, query)
    }

    pub(super) fn body(&mut self, body: &SetExpr) -> Result<Relation> {
        let relation = match body {
            SetExpr::Select(select) => self.select(select, None).map(|(relation, _)| relation),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operation(body),
            SetExpr::Values(values) => self.rows_of_values(values),
            _ => refuse!("only `select` and `values` can be used, since a report only reads"),
        };
        self.blame(body, relation)
    }

    fn with(&mut self, query: &ast::Query) -> Result<()> {
        let Some(with) = &query.with else { return Ok(()) };
        for (table, is_shared) in with.cte_tables.iter().zip(are_shared(query, with)) {
            let key = key_of(&table.alias.name);
            let relation = if is_recursive(table, with) {
                self.recursive(table)
            } else {
                self.query(&table.query).and_then(|relation| relation.renamed(Some(&table.alias)))
            };
            let mut relation = self.blame(table, relation)?;
            if is_shared {
                relation = self.computed(relation)?;
                self.lineage.planned_apart.push(relation.node.clone());
                relation.node = self.planner.shared(relation.node, &self.run.scratch)?;
            }
            self.named.push(NamedQuery { key, relation });
        }
        Ok(())
    }

    pub(super) fn named_query(&mut self, key: &str) -> Result<Option<Relation>> {
        let Some(named) = self.named.iter().rfind(|named| named.key == key) else { return Ok(None) };
        self.copied_steps += named.relation.node.steps().count();
        if self.copied_steps > MAX_COPIED_STEPS {
            refuse!(
                "the `with` queries pass the limit of {MAX_COPIED_STEPS} steps, counting each use; use each fewer times"
            );
        }
        self.computed(named.relation.clone()).map(Some)
    }

    pub(super) fn named_keys(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|named| named.key.as_str())
    }

    fn recursive(&mut self, table: &ast::Cte) -> Result<Relation> {
        let query = &table.query;
        let is_bare =
            query.with.is_none() && query.order_by.is_none() && query.limit_clause.is_none() && query.fetch.is_none();
        let (SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right }, true) =
            (&*query.body, is_bare)
        else {
            refuse!("a recursive query is `first rows union all further rows`, with any order or limit outside it")
        };
        let seed = self.body(left)?.renamed(Some(&table.alias))?;
        let mut types: Vec<_> = seed.values().iter().map(|value| value.picked(ident(self.names.fresh()))).collect();
        for attempt in 0..MAX_WIDENINGS {
            let name = self.names.fresh();
            self.named
                .push(NamedQuery { key: key_of(&table.alias.name), relation: self.rows_so_far(&name, &seed, &types) });
            let step = self.body(right);
            self.named.pop();
            let step = step?;
            if step.columns.len() != types.len() {
                refuse!("the two parts of a recursive query give {} and {} columns", types.len(), step.columns.len());
            }
            let wider = types
                .iter()
                .zip(step.values())
                .map(|(known, next)| self.widened(known, next, attempt))
                .collect::<Result<Vec<_>>>()?;
            let is_settled = wider
                .iter()
                .zip(&types)
                .all(|(a, b)| (a.kind, &a.storage, a.notes.show) == (b.kind, &b.storage, b.notes.show));
            types = wider;
            if is_settled {
                let (first, further) = (self.arm(seed.clone(), &types)?, self.arm(step, &types)?);
                let node = Node::Recursive {
                    name,
                    seed: first.into(),
                    step: further.into(),
                    is_distinct: *set_quantifier != SetQuantifier::All,
                };
                return Ok(Relation {
                    node,
                    columns: seed
                        .columns
                        .into_iter()
                        .zip(types)
                        .map(|(output, value)| Output { value, ..output })
                        .collect(),
                });
            }
        }
        refuse!("a column of the recursive query changes its type with each step; cast it in both parts")
    }

    fn rows_so_far(&self, name: &str, seed: &Relation, types: &[Value]) -> Relation {
        let typed = || types.iter().filter(|value| !value.storage.is_null());
        let fields: Vec<_> =
            typed().map(|value| Field::new(value.expr.to_string(), value.storage.clone(), true)).collect();
        let columns = fields.iter().map(|field| field.name().clone()).collect();
        let outputs =
            seed.columns.iter().zip(types).map(|(output, value)| Output { value: value.clone(), ..output.clone() });
        Relation {
            node: Node::Scan { table: Arc::new(CteWorkTable::new(name, Arc::new(Schema::new(fields)))), columns },
            columns: outputs.collect(),
        }
    }

    /// A number whose places grow with each step is kept like a quotient.
    fn widened(&self, known: &Value, next: Value, attempt: usize) -> Result<Value> {
        let both = self.library.align(vec![known.clone(), next], Purpose::Combine)?;
        let mut wider = both[0]
            .picked(known.expr.clone())
            .with_notes(crate::library::Library::joint_notes(&both, |_| Ok(Places::Unknown))?);
        if wider.kind == Kind::Numeric && wider.storage.is_decimal() {
            let grows = attempt > 1 && wider.scale() > known.scale();
            wider.storage = if grows {
                decimal::LOOSE
            } else {
                decimal::storage(decimal::NARROW_DIGITS.into(), wider.scale(), false)
            };
            wider.notes.show = if grows { wider.notes.show.max(Show::Places(SHOWN_PLACES)) } else { wider.notes.show };
        }
        Ok(wider)
    }
}

fn tables_read(part: &impl ast::Visit) -> Vec<String> {
    let mut keys = Vec::new();
    let _ = visit_relations(part, |name| {
        keys.extend(last_ident(name).ok().map(key_of));
        ControlFlow::<()>::Continue(())
    });
    keys
}

fn is_recursive(table: &ast::Cte, with: &ast::With) -> bool {
    with.recursive && tables_read(&table.query).contains(&key_of(&table.alias.name))
}

/// For each `with` query, whether what follows it reads it more than once, and must see the same rows each time.
fn are_shared(query: &ast::Query, with: &ast::With) -> Vec<bool> {
    let mut uses = HashMap::<_, usize>::new();
    for key in [tables_read(&query.body), tables_read(&query.order_by)].concat() {
        *uses.entry(key).or_default() += 1;
    }
    let is_shared = |table: &ast::Cte| {
        let count = uses.remove(&key_of(&table.alias.name)).unwrap_or(0);
        // Each step of a recursion reads its tables again.
        let times = if is_recursive(table, with) { 2 } else { 1 };
        tables_read(&table.query).into_iter().for_each(|key| *uses.entry(key).or_default() += times);
        count > 1 && table.materialized != Some(ast::CteAsMaterialized::NotMaterialized)
    };
    let mut shared: Vec<_> = with.cte_tables.iter().rev().map(is_shared).collect();
    shared.reverse();
    shared
}
