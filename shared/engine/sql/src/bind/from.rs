//! The tables of a select.

mod function;
mod join;

use datafusion::logical_expr::lit;
use reportq_catalog::did_you_mean;
use reportq_table::name;
use sqlparser::ast::{self, TableAlias, TableFactor, TableWithJoins};

use super::{
    Binder, Relation, key_of, last_ident,
    scope::{Reach, Scope},
};
use crate::{
    refusal::{Result, refuse},
    tree::{JoinKind, Node},
};

impl Binder<'_> {
    pub(super) fn from(&mut self, tables: &[TableWithJoins]) -> Result<(Node, Scope)> {
        let Some((first, later)) = tables.split_first() else { return Ok((Node::OneRow, Scope::default())) };
        later.iter().try_fold(self.joined(first, &Scope::default())?, |(left, earlier), table| {
            let (right, scope) = self.joined(table, &earlier)?;
            Ok((left.join_correlated(&right, JoinKind::Inner, lit(true), &self.names)?, earlier.beside(scope)?))
        })
    }

    /// `earlier` has the tables to the left, which a lateral subquery or a function may read.
    fn factor(&mut self, factor: &TableFactor, earlier: &Scope) -> Result<(Node, Scope)> {
        let bound = self.bare_factor(factor, earlier);
        self.blame(factor, bound)
    }

    fn bare_factor(&mut self, factor: &TableFactor, earlier: &Scope) -> Result<(Node, Scope)> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_hints,
            } if with_hints.is_empty() && partitions.is_empty() && index_hints.is_empty() => {
                let key = key_of(last_ident(name)?);
                named(self.table(name, &key)?, alias.as_ref(), Some(key))
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                let reach = if *lateral { earlier.clone() } else { Scope::default() };
                let (relation, _) = self.within(reach, |binder| binder.query(subquery))?;
                named(self.computed(relation)?, alias.as_ref(), None)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => self.joined(table_with_joins, earlier),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let (node, scope) = self.joined(table_with_joins, earlier)?;
                let columns = scope
                    .columns
                    .into_iter()
                    .filter(|column| column.reach == Reach::Everywhere)
                    .map(|column| column.output);
                named(Relation { node, columns: columns.collect() }, alias.as_ref(), None)
            }
            TableFactor::Table {
                name,
                alias,
                args: Some(ast::TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                let arguments = args.iter().map(super::call::positional).collect::<Result<Vec<_>>>()?;
                self.function_rows(&key_of(last_ident(name)?), &arguments, *with_ordinality, alias.as_ref(), earlier)
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset: false, with_ordinality, .. } => {
                self.function_rows("unnest", &Vec::from_iter(array_exprs), *with_ordinality, alias.as_ref(), earlier)
            }
            TableFactor::Pivot { .. } => {
                refuse!("there is no `pivot`; write a column for each value, as in `sum(x) filter (where month = 1)`")
            }
            TableFactor::Unpivot { .. } => refuse!(
                "there is no `unpivot`; write `cross join lateral (values ('a', a), ('b', b)) as t(name, value)`"
            ),
            _ => refuse!(
                "`from` takes tables, subqueries, joins and functions such as `generate_series`, each with only an alias"
            ),
        }
    }

    fn table(&mut self, written: &ast::ObjectName, key: &str) -> Result<Relation> {
        if let (1, Some(relation)) = (written.0.len(), self.named_query(key)?) {
            return Ok(relation);
        }
        let in_reach = written.0.len() == 1 || written.to_string().to_lowercase().starts_with("public.");
        match self.tables.iter().find(|(name, _)| in_reach && name::key(name) == key) {
            Some((name, _)) => self.callers_rows(name),
            None => {
                let known = self.run.definition.tables.keys().map(String::as_str).chain(self.named_keys());
                refuse!("the table is not found; add a [tables.{key}] section{}", did_you_mean(key, known))
            }
        }
    }
}

fn named(relation: Relation, alias: Option<&TableAlias>, own_name: Option<String>) -> Result<(Node, Scope)> {
    let relation = relation.renamed(alias)?;
    Ok((relation.node, Scope::of(alias.map(|alias| key_of(&alias.name)).or(own_name), relation.columns)))
}
