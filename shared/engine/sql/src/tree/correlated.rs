//! Joins a subquery that reads the outer row.
//!
//! The subquery is run once for all outer rows. Its rows carry links, which tell the outer values that each belongs to,
//! and every grouping, window and limit in it is done for each value of the links. Where it only asks for columns equal
//! to the outer row's, those are the links. Otherwise it is first joined to the distinct outer values.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use datafusion::{
    common::{
        ScalarValue,
        tree_node::{Transformed, TransformedResult, TreeNode},
    },
    functions::core::expr_fn::coalesce,
    functions_window::expr_fn::row_number,
    logical_expr::{BinaryExpr, Expr, Operator, binary_expr, ident, lit, utils::split_conjunction},
};

use super::{JoinKind, Name, Names, Node, names_in, unchanged};
use crate::{
    library::all,
    refusal::{Result, refuse},
};

/// A column of the subquery, and the outer value that it must equal.
#[derive(Clone)]
struct Link {
    inner: Name,
    outer: Expr,
}

struct Correlation<'a> {
    left: &'a Node,
    /// The columns of `left` that the subquery reads.
    outer: BTreeSet<Name>,
    names: &'a Names,
}

impl Node {
    /// Joins `right`, which may read the columns of this node.
    pub fn join_correlated(self, right: &Node, kind: JoinKind, on: Expr, names: &Names) -> Result<Node> {
        let read = right.outer_columns();
        let outer = self.columns().into_iter().filter(|name| read.contains(name)).collect();
        let correlation = Correlation { left: &self, outer, names };
        match kind {
            _ if correlation.outer.is_empty() => Ok(self.join(right.clone(), kind, on)),
            JoinKind::Inner => Ok(correlation.graft(right)?.filter(vec![on])),
            _ => correlation.look_up(right, kind, on),
        }
    }

    pub fn into_lookup(mut self) -> Self {
        if let Self::Join { is_lookup, .. } = &mut self {
            *is_lookup = true;
        }
        self
    }

    /// The same step of one input, over another.
    fn over(&self, new: Node) -> Node {
        let mut step = self.clone();
        match &mut step {
            Self::Project { input, .. }
            | Self::Extend { input, .. }
            | Self::Filter { input, .. }
            | Self::Aggregate { input, .. }
            | Self::Window { input, .. }
            | Self::Numbered { input, .. }
            | Self::Unnest { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit { input, .. } => *input = new.into(),
            _ => unreachable!("only steps of one input are moved"),
        }
        step
    }
}

/// For calls that an outer join may have left null, though a count of no rows is 0. `kept` comes first.
pub(crate) fn zero_where_missing(node: Node, kept: Vec<(Name, Expr)>, calls: &[(Name, Expr)]) -> Node {
    let filled = calls.iter().map(|(name, call)| {
        let zero = match call {
            Expr::AggregateFunction(call) if call.func.name() == "count" => Some(ScalarValue::Int64(Some(0))),
            Expr::AggregateFunction(call) if matches!(call.func.name(), "regr_count" | "approx_distinct") => {
                Some(ScalarValue::UInt64(Some(0)))
            }
            _ => None,
        };
        (name.clone(), zero.map_or(ident(name), |zero| coalesce(vec![ident(name), lit(zero)])))
    });
    node.project(kept.into_iter().chain(filled).collect())
}

fn inner_names(links: &[Link]) -> impl Iterator<Item = Name> {
    links.iter().map(|link| link.inner.clone())
}

fn same(a: Expr, b: Expr) -> Expr {
    binary_expr(a, Operator::IsNotDistinctFrom, b)
}

impl Correlation<'_> {
    fn is_outer(&self, expr: &Expr) -> bool {
        names_in(expr).any(|name| self.outer.contains(name))
    }

    fn reads_outer(&self, node: &Node) -> bool {
        node.steps().flat_map(Node::read).any(|name| self.outer.contains(name))
    }

    /// An inner join. Steps that work row by row are simply done after it.
    fn graft(&self, right: &Node) -> Result<Node> {
        Ok(match right {
            Node::OneRow => self.left.clone(),
            _ if !self.reads_outer(right) => self.left.clone().join(right.clone(), JoinKind::Inner, lit(true)),
            Node::Project { input, columns } | Node::Extend { input, columns } => {
                let grafted = self.graft(input)?;
                let known: HashSet<_> = grafted.columns().into_iter().collect();
                grafted.extend(columns.iter().filter(|(name, _)| !known.contains(name)).cloned().collect())
            }
            Node::Filter { input, .. } | Node::Unnest { input, .. } => right.over(self.graft(input)?),
            Node::Aggregate { input, keys, calls } if keys.is_empty() => {
                let (grouped, on) = self.linked(input, |input, links| self.group(right, input, links))?;
                let joined = self.left.clone().join(grouped, JoinKind::Left, on).into_lookup();
                zero_where_missing(joined, unchanged(self.left.columns()).collect(), calls)
            }
            _ => self.look_up(right, JoinKind::Inner, lit(true))?,
        })
    }

    fn look_up(&self, right: &Node, kind: JoinKind, on: Expr) -> Result<Node> {
        let (right, condition) = match right {
            Node::Filter { input, condition } if !self.reads_outer(input) => ((**input).clone(), condition.clone()),
            _ => self.linked(right, |node, _| Ok(node))?,
        };
        Ok(self.left.clone().join(right, kind, condition.and(on)).into_lookup())
    }

    /// The subquery for all outer rows, and the condition that gives each outer row its own.
    fn linked(&self, right: &Node, finish: impl Fn(Node, &[Link]) -> Result<Node>) -> Result<(Node, Expr)> {
        let by_equalities = self.by_equalities(right)?;
        let equal: fn(Expr, Expr) -> Expr = if by_equalities.is_some() { Expr::eq } else { same };
        let (node, links) = by_equalities.map_or_else(|| self.by_outer_values(right), Ok)?;
        Ok((finish(node, &links)?, all(links.into_iter().map(|link| equal(link.outer, ident(link.inner))).collect())))
    }

    /// `None` unless one filter is all that reads the outer row, and only to compare it for equality.
    fn by_equalities(&self, node: &Node) -> Result<Option<(Node, Vec<Link>)>> {
        let reads_here = node.read().into_iter().any(|name| self.outer.contains(name));
        match (node, &node.inputs()[..]) {
            (Node::Filter { input, condition }, _) if reads_here && !self.reads_outer(input) => {
                Ok(self.equalities(input, condition))
            }
            (Node::Aggregate { keys, .. }, _) if keys.is_empty() => Ok(None),
            (Node::Union { .. }, _) => Ok(None),
            (_, [input]) if !reads_here => {
                let carried = self.by_equalities(input)?;
                carried.map(|(input, links)| Ok((self.group(node, input, &links)?, links))).transpose()
            }
            _ => Ok(None),
        }
    }

    fn equalities(&self, input: &Node, condition: &Expr) -> Option<(Node, Vec<Link>)> {
        let (correlated, own): (Vec<_>, Vec<_>) =
            split_conjunction(condition).into_iter().cloned().partition(|term| self.is_outer(term));
        let (mut links, mut columns) = (Vec::new(), Vec::new());
        for term in correlated {
            let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = term else { return None };
            let (inner, outer) = if self.is_outer(&left) { (*right, *left) } else { (*left, *right) };
            (!self.is_outer(&inner) && names_in(&outer).all(|name| self.outer.contains(name))).then_some(())?;
            let name = self.names.fresh();
            columns.push((name.clone(), inner));
            links.push(Link { inner: name, outer });
        }
        Some((input.clone().filter(own).extend(columns), links))
    }

    /// The distinct outer values, under fresh names.
    fn outer_values(&self) -> (Node, Vec<Link>) {
        // Earlier subqueries add columns and no values, so they need not be run again.
        let mut source = self.left;
        while let Node::Project { input, .. }
        | Node::Extend { input, .. }
        | Node::Join { left: input, is_lookup: true, .. } = source
            && self.outer.is_subset(&input.columns().into_iter().collect())
        {
            source = input;
        }
        let links: Vec<_> =
            self.outer.iter().map(|name| Link { inner: self.names.fresh(), outer: ident(name) }).collect();
        let renamed =
            source.clone().project(links.iter().map(|link| (link.inner.clone(), link.outer.clone())).collect());
        (Node::Aggregate { input: renamed.into(), keys: inner_names(&links).collect(), calls: Vec::new() }, links)
    }

    fn by_outer_values(&self, node: &Node) -> Result<(Node, Vec<Link>)> {
        match node {
            Node::OneRow => Ok(self.outer_values()),
            _ if !self.reads_outer(node) => {
                let (values, links) = self.outer_values();
                Ok((values.join(node.clone(), JoinKind::Inner, lit(true)), links))
            }
            Node::Recursive { .. } => {
                refuse!("a recursive query cannot read the row of an enclosing query; move it to the top, and join it")
            }
            Node::Join { left, right, kind, on, .. } => self.join_by_outer_values(left, right, kind, on),
            Node::Union { arms } => {
                let (columns, (_, links)) = (node.columns(), self.outer_values());
                let arm = |arm: &Arc<Node>| {
                    let (arm, own) = self.by_outer_values(arm)?;
                    let renamed = inner_names(&links).zip(inner_names(&own).map(ident));
                    Ok(Arc::new(arm.project(unchanged(columns.clone()).chain(renamed).collect())))
                };
                Ok((Node::Union { arms: arms.iter().map(arm).collect::<Result<_>>()? }, links))
            }
            _ => {
                let (input, links) = self.by_outer_values(node.inputs()[0])?;
                let grouped = self.group(node, input, &links)?;
                let Node::Aggregate { keys, calls, .. } = node else { return Ok((grouped, links)) };
                if !keys.is_empty() {
                    return Ok((grouped, links));
                }
                let (values, every) = self.outer_values();
                let joined = values.join(grouped, JoinKind::Left, all(pairs(&every, &links, same)));
                Ok((zero_where_missing(joined, unchanged(inner_names(&every)).collect(), calls), every))
            }
        }
    }

    fn join_by_outer_values(&self, left: &Node, right: &Node, kind: &JoinKind, on: &Expr) -> Result<(Node, Vec<Link>)> {
        let (left, links) = self.by_outer_values(left)?;
        if !self.reads_outer(right) && *kind != JoinKind::Full {
            return Ok((left.join(right.clone(), kind.clone(), relinked(on, &links)?), links));
        }
        let (right, right_links) = self.by_outer_values(right)?;
        let joined = left.join(right, kind.clone(), relinked(on, &links)?.and(all(pairs(&links, &right_links, same))));
        if *kind != JoinKind::Full {
            return Ok((joined, links));
        }
        let (_, either) = self.outer_values();
        Ok((
            joined.extend(inner_names(&either).zip(pairs(&links, &right_links, |a, b| coalesce(vec![a, b]))).collect()),
            either,
        ))
    }

    /// A step of one input, done for each value of the links.
    fn group(&self, step: &Node, input: Node, links: &[Link]) -> Result<Node> {
        let relink = |made: &[(Name, Expr)]| {
            made.iter().map(|(name, expr)| Ok((name.clone(), relinked(expr, links)?))).collect::<Result<Vec<_>>>()
        };
        Ok(match step {
            Node::Project { columns, .. } => {
                input.project(relink(columns)?.into_iter().chain(unchanged(inner_names(links))).collect())
            }
            Node::Extend { columns, .. } => input.extend(relink(columns)?),
            Node::Filter { condition, .. } => input.filter(vec![relinked(condition, links)?]),
            Node::Aggregate { keys, calls, .. } => Node::Aggregate {
                input: input.into(),
                keys: keys.iter().cloned().chain(inner_names(links)).collect(),
                calls: relink(calls)?,
            },
            Node::Window { calls, .. } => Node::Window {
                input: input.into(),
                calls: relink(calls)?.into_iter().map(|(name, call)| (name, partitioned(call, links))).collect(),
            },
            Node::Limit { skip, fetch, .. } => self.limit_each(input, *skip, *fetch, links),
            _ => step.over(input),
        })
    }

    fn limit_each(&self, input: Node, skip: usize, fetch: Option<usize>, links: &[Link]) -> Node {
        let (name, mut call) = (self.names.fresh(), partitioned(row_number(), links));
        if let (Expr::WindowFunction(call), Node::Sort { keys, .. }) = (&mut call, &input) {
            call.params.order_by.clone_from(keys);
        }
        let bounds = [
            Some(ident(&name).gt(lit(skip as u64))),
            fetch.map(|fetch| ident(&name).lt_eq(lit(skip.saturating_add(fetch) as u64))),
        ];
        let kept = Node::Window { input: input.clone().into(), calls: vec![(name, call)] }
            .filter(bounds.into_iter().flatten().collect());
        if matches!(input, Node::Sort { .. }) { input.over(kept) } else { kept }
    }
}

fn pairs(a: &[Link], b: &[Link], combine: fn(Expr, Expr) -> Expr) -> Vec<Expr> {
    a.iter().zip(b).map(|(a, b)| combine(ident(&a.inner), ident(&b.inner))).collect()
}

fn partitioned(mut call: Expr, links: &[Link]) -> Expr {
    if let Expr::WindowFunction(call) = &mut call {
        call.params.partition_by.extend(inner_names(links).map(ident));
    }
    call
}

/// Reads the links in place of the outer columns.
fn relinked(expr: &Expr, links: &[Link]) -> Result<Expr> {
    let relink = |part: Expr| match links.iter().find(|link| part.try_as_col().is_some() && link.outer == part) {
        Some(link) => Ok(Transformed::yes(ident(&link.inner))),
        None => Ok(Transformed::no(part)),
    };
    Ok(expr.clone().transform_up(relink).data()?)
}
