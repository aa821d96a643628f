//! Reads a `group by` into its keys and sets.

use std::ops::ControlFlow;

use sqlparser::ast::{self, GroupByExpr, Visit, Visitor};

use super::{Grouping, Sets};
use crate::{
    bind::{Binder, items::Item, key_of, last_ident},
    library::Library,
    refusal::{Result, refuse},
};

const MAX_SETS: usize = 4096;

impl Binder<'_> {
    /// Does nothing for a select that does not group. `items` goes on past the `shown` with the keys of `order by`.
    pub(in crate::bind) fn start_grouping(&mut self, select: &ast::Select, items: &[Item], shown: usize) -> Result<()> {
        let every: Vec<_>;
        let written = match &select.group_by {
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => keys,
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let plain = items[..shown].iter().zip(1..).filter(|(item, _)| !self.has_aggregate(&item.expr));
                every = plain
                    .map(|(_, position): (_, usize)| ast::Expr::value(ast::Value::Number(position.to_string(), false)))
                    .collect();
                &every
            }
            _ => refuse!("write `group by rollup (a, b)` in place of `with rollup`"),
        };
        let has_aggregate = items.iter().any(|item| self.has_aggregate(&item.expr))
            || self.has_aggregate(&select.qualify)
            || self.has_aggregate(&select.named_window);
        if written.is_empty() && select.having.is_none() && !has_aggregate {
            return Ok(());
        }
        let (mut grouping, mut sets) = (Grouping::default(), vec![Vec::new()]);
        for element in written {
            let mut choices = Vec::new();
            for choice in choices_of(element)? {
                choices.push(
                    choice
                        .into_iter()
                        .map(|key| self.key_position(&mut grouping, key, &items[..shown]))
                        .collect::<Result<Vec<_>>>()?,
                );
            }
            within_limit(sets.len() * choices.len())?;
            sets = sets.iter().flat_map(|set| choices.iter().map(move |choice| [&set[..], choice].concat())).collect();
        }
        grouping.sets = (sets.len() > 1).then(|| Sets { name: self.names.fresh(), keys: sets });
        grouping.lookups = std::mem::take(&mut self.level().lookups);
        self.level().grouping = Some(grouping);
        Ok(())
    }

    /// A bare name is a table's column before it is an alias.
    fn key_position(&mut self, grouping: &mut Grouping, written: &ast::Expr, items: &[Item]) -> Result<usize> {
        let scope = &self.levels[self.levels.len() - 1].scope;
        let is_column =
            matches!(written, ast::Expr::Identifier(name) if !matches!(scope.find(None, &key_of(name)), Ok(None)));
        let item = if is_column { None } else { Item::referred_to(items, written, scope)? };
        let expr = item.map_or(written, |at| &items[at].expr);
        let signature = scope.signature(expr);
        if let Some(known) = grouping.keys.iter().position(|(key, _)| *key == signature) {
            return Ok(known);
        }
        let value = self.value(expr)?;
        let value = self.add_key(grouping, value)?;
        grouping.keys.push((signature, value));
        Ok(grouping.keys.len() - 1)
    }

    fn has_aggregate(&self, part: &impl Visit) -> bool {
        part.visit(&mut FindAggregate { library: self.library, subqueries: 0 }).is_break()
    }
}

fn within_limit(sets: usize) -> Result<()> {
    if sets > MAX_SETS {
        refuse!("`group by` passes the limit of {MAX_SETS} grouping sets");
    }
    Ok(())
}

/// The sets of keys that one element of `group by` stands for.
fn choices_of(element: &ast::Expr) -> Result<Vec<Vec<&ast::Expr>>> {
    Ok(match element {
        ast::Expr::Rollup(groups) => {
            (0..=groups.len()).rev().map(|count| groups[..count].iter().flatten().collect()).collect()
        }
        ast::Expr::Cube(groups) => {
            let count = 2_usize.saturating_pow(groups.len() as u32);
            within_limit(count)?;
            (0..count)
                .map(|left_out| {
                    groups
                        .iter()
                        .enumerate()
                        .filter(|(at, _)| left_out >> at & 1 == 0)
                        .flat_map(|(_, keys)| keys)
                        .collect()
                })
                .collect()
        }
        ast::Expr::GroupingSets(sets) => sets.iter().map(|keys| keys.iter().collect()).collect(),
        ast::Expr::Tuple(keys) => vec![keys.iter().collect()],
        key => vec![vec![key]],
    })
}

struct FindAggregate<'a> {
    library: &'a Library,
    subqueries: usize,
}

impl Visitor for FindAggregate<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        let is_aggregate = |call: &ast::Function| {
            last_ident(&call.name).is_ok_and(|name| self.library.is_aggregate(Library::canonical(&key_of(name))))
        };
        match expr {
            ast::Expr::Function(call) if self.subqueries == 0 && call.over.is_none() && is_aggregate(call) => {
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        }
    }
}
