//! One select, clause by clause, in the order in which its rows pass through them.

use datafusion::{
    functions_window::expr_fn::row_number,
    logical_expr::{Expr, ident, lit},
};
use sqlparser::ast::{self, Distinct, OrderBy};

use super::{
    Binder, Output, Relation,
    items::{self, Item},
    order::{Direction, keys_among},
    window::Windows,
};
use crate::{
    library::SortKey,
    refusal::{Result, refuse},
    tree::Node,
    value::Value,
};

/// The select list, with the further items that only `order by` and `distinct on` use.
struct List {
    items: Vec<Item>,
    shown: usize,
    order: Vec<(usize, Direction)>,
    distinct_on: Vec<usize>,
}

impl Binder<'_> {
    /// The rows, and the keys that are still to sort them.
    pub(super) fn select(&mut self, select: &ast::Select, order: Option<&OrderBy>) -> Result<(Relation, Vec<SortKey>)> {
        refuse_foreign_clauses(select)?;
        let (node, scope) = self.from(&select.from)?;
        let mut items = items::of_select(select, &scope)?;
        let shown = items.len();
        let order = keys_among(order, &mut items, &scope)?;
        let distinct_on = match &select.distinct {
            Some(Distinct::On(keys)) => {
                keys.iter().map(|key| Item::find_or_add(&mut items, shown, key, &scope)).collect::<Result<_>>()?
            }
            _ => Vec::new(),
        };
        let list = List { items, shown, order, distinct_on };
        let (mut relation, _) = self.within(scope, |binder| binder.rows_of(select, node, &list))?;
        if select.distinct == Some(Distinct::Distinct) {
            if let Some(hidden) = list.items.get(shown) {
                return self.blame(
                    &hidden.expr,
                    Err(crate::refusal::Refusal::new(
                        "with `distinct`, a key of `order by` must be in the select list",
                    )),
                );
            }
            relation = self.distinct(relation)?;
        } else if !list.order.is_empty() || !list.distinct_on.is_empty() {
            relation = self.computed(relation)?;
        }
        let key = |(at, direction): &(usize, Direction)| self.directed(relation.columns[*at].value.clone(), *direction);
        let keys = list.order.iter().map(key).collect::<Result<Vec<_>>>()?;
        if !list.distinct_on.is_empty() {
            let groups = list.distinct_on.iter().map(|at| relation.columns[*at].value.clone()).collect();
            relation.node = self.first_of_each(relation.node, groups, &keys)?;
        }
        relation.columns.truncate(shown);
        Ok((relation, keys))
    }

    fn rows_of(&mut self, select: &ast::Select, node: Node, list: &List) -> Result<Relation> {
        let node = self.filtered(node, select.selection.as_ref())?;
        let aliases = list.items.iter().filter(|item| item.has_alias).map(|item| (item.key.clone(), item.expr.clone()));
        let aliases: Vec<_> = aliases.collect();
        self.level().aliases.clone_from(&aliases);
        self.start_grouping(select, &list.items, list.shown)?;
        let having = select.having.as_ref().map(|having| self.condition(having)).transpose()?;

        let is_correlated = !node.outer_columns().is_empty();
        self.level().windows = Some(Windows::new(&select.named_window, is_correlated));
        let qualify = select.qualify.as_ref().map(|qualify| self.condition(qualify)).transpose()?;
        self.level().arrays_to_unnest = Some(Vec::new());
        self.level().aliases.clear();
        let mut values = self.values(list.items[..list.shown].iter().map(|item| &item.expr))?;
        self.level().aliases = aliases;
        values.extend(self.values(list.items[list.shown..].iter().map(|item| &item.expr))?);

        let level = std::mem::take(self.level());
        let node = level.grouping.map_or(Ok(node.clone()), |grouping| self.grouped(node, grouping))?;
        let node = self.with_lookups(node, level.lookups)?.filter(having.into_iter().collect());
        let mut node = level
            .windows
            .into_iter()
            .fold(node, |node, windows| windows.over(node))
            .filter(qualify.into_iter().collect());
        if let Some(arrays) = level.arrays_to_unnest.filter(|arrays| !arrays.is_empty()) {
            node = Node::Unnest {
                arrays: arrays.iter().map(|(name, _)| name.clone()).collect(),
                input: node.extend(arrays).into(),
            };
        }
        let output =
            |(item, value): (&Item, Value)| Output { header: item.header.clone(), key: item.key.clone(), value };
        Ok(Relation { node, columns: list.items.iter().zip(values).map(output).collect() })
    }

    /// `distinct on`.
    fn first_of_each(&self, node: Node, groups: Vec<Value>, keys: &[SortKey]) -> Result<Node> {
        let (name, position, mut call, mut made) = (self.names.fresh(), self.names.fresh(), row_number(), Vec::new());
        let within: Vec<_> =
            keys.iter().filter(|key| !groups.iter().any(|group| group.expr == key.value.expr)).cloned().collect();
        if let Expr::WindowFunction(call) = &mut call {
            call.params.partition_by = self.partition_columns(groups, &mut made)?;
            call.params.order_by = self.sort_columns(&within, &mut made)?;
            call.params.order_by.extend(within.is_empty().then(|| ident(&position).sort(true, false)));
        }
        let input = node.numbered(within.is_empty().then_some(position)).extend(made);
        Ok(Node::Window { input: input.into(), calls: vec![(name.clone(), call)] }
            .filter(vec![ident(name).eq(lit(1_u64))]))
    }
}

fn refuse_foreign_clauses(select: &ast::Select) -> Result<()> {
    if select.top.is_some() {
        refuse!("write `limit` at the end in place of `top`");
    } else if select.into.is_some() {
        refuse!("a report only reads, so remove `into`");
    }
    let has_lists = !(select.lateral_views.is_empty()
        && select.connect_by.is_empty()
        && select.cluster_by.is_empty()
        && select.distribute_by.is_empty()
        && select.sort_by.is_empty());
    if has_lists || select.prewhere.is_some() || select.exclude.is_some() || select.value_table_mode.is_some() {
        refuse!(
            "a select takes `from`, `where`, `group by`, `having`, `window`, `qualify` and `order by`, and no other clause"
        );
    }
    Ok(())
}
