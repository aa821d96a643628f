//! `order by`, `limit`, `offset` and `fetch`.

use datafusion::{
    arrow::datatypes::DataType,
    functions_window::expr_fn::rank,
    logical_expr::{Expr, SortExpr, ident, lit},
};
use sqlparser::ast::{self, LimitClause, OrderBy, OrderByExpr, OrderByKind, OrderBySort};

use super::{
    Binder, Relation,
    items::Item,
    key_of,
    scope::{Scope, by_position, is_position},
};
use crate::{
    library::SortKey,
    refusal::{Result, refuse},
    tree::{Name, Node},
    value::{Kind, Value},
};

/// How a key was written, apart from its value.
#[derive(Clone, Copy)]
pub(super) struct Direction {
    is_descending: bool,
    nulls_first: bool,
    collation: Collate,
}

#[derive(Clone, Copy)]
enum Collate {
    Locale,
    Root,
    CodePoint,
}

/// A key, without its `collate`.
pub(super) fn direction_of(key: &OrderByExpr) -> Result<(&ast::Expr, Direction)> {
    if key.with_fill.is_some() || matches!(key.options.sort, Some(OrderBySort::Using(_))) {
        refuse!("a key of `order by` takes only `asc` or `desc`, and `nulls first` or `nulls last`");
    }
    let is_descending = key.options.sort == Some(OrderBySort::Desc);
    let (expr, collation) = match &key.expr {
        ast::Expr::Collate { expr, collation } => (&**expr, collation_named(collation)?),
        other => (other, Collate::Locale),
    };
    Ok((expr, Direction { is_descending, nulls_first: key.options.nulls_first.unwrap_or(is_descending), collation }))
}

fn collation_named(collation: &ast::ObjectName) -> Result<Collate> {
    match key_of(super::last_ident(collation)?).as_str() {
        "c" | "posix" | "ucs_basic" => Ok(Collate::CodePoint),
        "default" => Ok(Collate::Locale),
        "unicode" | "und-x-icu" | "en-x-icu" | "en-us-x-icu" => Ok(Collate::Root),
        _ => refuse!(
            "the collations are \"default\", which follows `locale`, \"unicode\", and \"C\", which goes by code point"
        ),
    }
}

/// The keys of an `order by`, each with the position of its item. One that is not among `items` is added to them.
pub(super) fn keys_among(
    order: Option<&OrderBy>,
    items: &mut Vec<Item>,
    scope: &Scope,
) -> Result<Vec<(usize, Direction)>> {
    let shown = items.len();
    let every: Vec<_>;
    let keys = match order.map(|order| &order.kind) {
        None => return Ok(Vec::new()),
        Some(OrderByKind::Expressions(keys)) => keys,
        Some(OrderByKind::All(options)) => {
            let ordinal = |at: usize| ast::Expr::value(ast::Value::Number(at.to_string(), false));
            every = (1..=shown)
                .map(|at| OrderByExpr { expr: ordinal(at), options: options.clone(), with_fill: None })
                .collect();
            &every
        }
    };
    let position = |key| {
        let (expr, direction) = direction_of(key)?;
        // With `collate`, a name is an expression, and so a column before it is an alias.
        let is_column = *expr != key.expr && is_position(&scope.signature(expr));
        Ok((Item::find_or_add(items, if is_column { 0 } else { shown }, expr, scope)?, direction))
    };
    keys.iter().map(position).collect()
}

impl Binder<'_> {
    pub(super) fn directed(&self, value: Value, direction: Direction) -> Result<SortKey> {
        let Direction { is_descending, nulls_first, collation } = direction;
        let value = match (value.kind, collation) {
            (Kind::Text, Collate::Root) => self.library.in_root_order(value)?,
            (Kind::Text, Collate::CodePoint) => {
                Value::new(self.library.store(value, &DataType::BinaryView)?.expr, DataType::BinaryView)
            }
            _ => value,
        };
        crate::library::Library::refuse_unordered(&value)?;
        Ok(SortKey { value, is_descending, nulls_first })
    }

    /// The keys inside a call, where a name or a number is only ever a value.
    pub(super) fn keys_of_call(&mut self, keys: &[OrderByExpr]) -> Result<Vec<SortKey>> {
        keys.iter()
            .map(|key| {
                direction_of(key)
                    .and_then(|(expr, direction)| self.value(expr).and_then(|value| self.directed(value, direction)))
            })
            .collect()
    }

    /// A key that is the same in every row is left out.
    pub(super) fn sort_columns(&self, keys: &[SortKey], made: &mut Vec<(Name, Expr)>) -> Result<Vec<SortExpr>> {
        let varying = keys.iter().filter(|key| key.value.constant().is_none());
        let mut sorted: Vec<SortExpr> = Vec::new();
        for key in varying {
            let column = self.shared_column(self.library.sort_key(key.value.clone())?.expr, made);
            if !sorted.iter().any(|known| known.expr == column) {
                sorted.push(key.by(column));
            }
        }
        Ok(sorted)
    }

    /// The order of a union, of `values` or of a query in brackets, which sees only its columns.
    pub(super) fn order_of_result(
        &mut self,
        relation: Relation,
        order: Option<&OrderBy>,
    ) -> Result<(Relation, Vec<SortKey>)> {
        if order.is_none() {
            return Ok((relation, Vec::new()));
        }
        let relation = self.computed(relation)?;
        let scope = Scope::of(None, relation.columns.clone());
        let mut items: Vec<_> =
            relation.columns.iter().enumerate().map(|(at, output)| Item::of(output, by_position(at))).collect();
        let positions = keys_among(order, &mut items, &scope)?;
        let (keys, level) = self.within(scope, |binder| {
            positions
                .into_iter()
                .map(|(at, direction)| {
                    binder.value(&items[at].expr).and_then(|value| binder.directed(value, direction))
                })
                .collect()
        })?;
        Ok((Relation { node: self.with_lookups(relation.node, level.lookups)?, ..relation }, keys))
    }

    pub(super) fn sorted_and_limited(
        &mut self,
        relation: Relation,
        keys: Vec<SortKey>,
        query: &ast::Query,
    ) -> Result<Relation> {
        let (skip, fetch) = self.bounds(query)?;
        let mut made = Vec::new();
        let keys = self.sort_columns(&keys, &mut made)?;
        let mut node = relation.node.extend(made);
        let keeps_ties = query.fetch.as_ref().is_some_and(|fetch| fetch.with_ties);
        if let (true, Some(fetch)) = (keeps_ties, fetch) {
            let (name, mut call) = (self.names.fresh(), rank());
            if let Expr::WindowFunction(call) = &mut call {
                call.params.order_by.clone_from(&keys);
            }
            node = Node::Window { input: node.into(), calls: vec![(name.clone(), call)] }
                .filter(vec![ident(name).lt_eq(lit(skip.saturating_add(fetch) as u64))]);
        }
        if !keys.is_empty() {
            node = Node::Sort { input: node.into(), keys };
        }
        let fetch = fetch.filter(|_| !keeps_ties);
        if (skip, fetch) != (0, None) {
            node = Node::Limit { input: node.into(), skip, fetch };
        }
        Ok(Relation { node, ..relation })
    }

    fn bounds(&mut self, query: &ast::Query) -> Result<(usize, Option<usize>)> {
        let (limit, offset) = match &query.limit_clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(_) => refuse!("write a limit as `limit 10 offset 20`"),
        };
        let fetch = match (&query.fetch, limit) {
            (None, _) => self.count(limit)?,
            (Some(fetch), None) if !fetch.percent => {
                if fetch.quantity.is_some() {
                    self.count(fetch.quantity.as_ref())?
                } else {
                    Some(1)
                }
            }
            _ => refuse!("write one limit, as a count of rows"),
        };
        Ok((self.count(offset)?.unwrap_or(0), fetch))
    }

    fn count(&mut self, count: Option<&ast::Expr>) -> Result<Option<usize>> {
        let Some(written) = count else { return Ok(None) };
        let counted = self.within(Scope::default(), |binder| binder.library.convert(binder.value(written)?, Kind::Integer)).and_then(|(count, _)| {
            match count.constant_integer().map(usize::try_from) {
                _ if count.is_null() => Ok(None),
                // DataFusion adds the two counts.
                Some(Ok(count)) => Ok(Some(count.min(usize::MAX >> 2))),
                _ => refuse!("a limit or offset must be a constant or a parameter, of zero or more; otherwise filter by `row_number()`"),
            }
        });
        self.blame(written, counted)
    }
}
