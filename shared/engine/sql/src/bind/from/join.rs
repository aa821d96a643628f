use std::collections::HashSet;

use datafusion::logical_expr::{Expr, Operator, lit};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableWithJoins};

use crate::{
    bind::{
        Binder, Missing, Output, key_of, last_ident,
        scope::{Column, Reach, Scope},
        subquery::Lookup,
    },
    library::{Purpose, all},
    refusal::{Result, refuse},
    tree::{JoinKind, Node, names_in},
    value::Value,
};

type Side = (Node, Scope);

/// A join as it is written. A right join is a left join with its sides swapped.
struct Join<'a> {
    kind: JoinKind,
    is_swapped: bool,
    constraint: &'a JoinConstraint,
}

impl<'a> Join<'a> {
    fn of(operator: &'a JoinOperator) -> Result<Self> {
        use JoinOperator::*;
        let (kind, is_swapped, constraint) = match operator {
            CrossJoin(constraint) => return Ok(Self { kind: JoinKind::Inner, is_swapped: false, constraint }),
            Join(on) | Inner(on) => (JoinKind::Inner, false, on),
            Left(on) | LeftOuter(on) => (JoinKind::Left, false, on),
            Right(on) | RightOuter(on) => (JoinKind::Left, true, on),
            FullOuter(on) => (JoinKind::Full, false, on),
            Semi(on) | LeftSemi(on) => (JoinKind::Semi, false, on),
            RightSemi(on) => (JoinKind::Semi, true, on),
            Anti(on) | LeftAnti(on) => (JoinKind::Anti, false, on),
            RightAnti(on) => (JoinKind::Anti, true, on),
            _ => refuse!(
                "the joins are inner, left, right, full and cross; for `apply` or `asof`, write `join lateral (…) on true`"
            ),
        };
        if *constraint == JoinConstraint::None {
            refuse!("a join needs `on` or `using`; for every pair of rows, write `cross join`");
        }
        Ok(Self { kind, is_swapped, constraint })
    }
}

impl Binder<'_> {
    pub(super) fn joined(&mut self, table: &TableWithJoins, earlier: &Scope) -> Result<Side> {
        table.joins.iter().try_fold(self.factor(&table.relation, earlier)?, |left, join| {
            let right = self.factor(&join.relation, &earlier.clone().beside(left.1.clone())?)?;
            let joined = Join::of(&join.join_operator).and_then(|join| self.join(left, right, &join));
            self.blame(join, joined)
        })
    }

    fn join(&mut self, (left, left_scope): Side, (right, right_scope): Side, join: &Join) -> Result<Side> {
        let kept = matches!(join.kind, JoinKind::Semi | JoinKind::Anti)
            .then(|| if join.is_swapped { right_scope.clone() } else { left_scope.clone() });
        let is_lateral = left.columns().iter().any({
            let read = right.outer_columns();
            move |name| read.contains(name)
        });
        if is_lateral && (join.is_swapped || join.kind == JoinKind::Full) {
            refuse!("a lateral subquery goes with an inner or a left join");
        }
        let (left, right) = if join.is_swapped { (right, left) } else { (left, right) };
        let (node, scope) = match join.constraint {
            JoinConstraint::On(condition) => {
                self.join_on(left, right, left_scope.beside(right_scope)?, condition, &join.kind)?
            }
            _ => {
                let (on, scope) = self.by_names(left_scope, right_scope, join)?;
                (left.join_correlated(&right, join.kind.clone(), on, &self.names)?, scope)
            }
        };
        Ok((node, kept.unwrap_or(scope)))
    }

    fn join_on(
        &mut self,
        mut left: Node,
        mut right: Node,
        scope: Scope,
        condition: &ast::Expr,
        kind: &JoinKind,
    ) -> Result<Side> {
        if *kind == JoinKind::Inner {
            let pairs = left.join_correlated(&right, JoinKind::Inner, lit(true), &self.names)?;
            return self
                .within(scope, |binder| binder.filtered(pairs, Some(condition)))
                .map(|(node, level)| (node, level.scope));
        }
        let (on, level) = self.within(scope, |binder| binder.condition(condition))?;
        for lookup in level.lookups {
            match (reads(&lookup, &left), reads(&lookup, &right)) {
                (true, true) => refuse!(
                    "a subquery in an outer join's `on` can read only one of its sides; move it into a lateral join"
                ),
                (true, false) => left = self.with_lookups(left, vec![lookup])?,
                (false, _) => right = self.with_lookups(right, vec![lookup])?,
            }
        }
        Ok((left.join_correlated(&right, kind.clone(), on, &self.names)?, level.scope))
    }

    /// `using`, `natural`, or no condition. The keys come first among the columns, once.
    fn by_names(&mut self, mut left: Scope, mut right: Scope, join: &Join) -> Result<(Expr, Scope)> {
        let shown = |scope: &Scope| {
            Vec::from_iter(
                scope
                    .columns
                    .iter()
                    .filter(|column| column.reach == Reach::Everywhere)
                    .map(|column| column.output.key.clone()),
            )
        };
        let keys = match join.constraint {
            JoinConstraint::Using(keys) => keys.iter().map(|key| last_ident(key).map(key_of)).collect::<Result<_>>()?,
            JoinConstraint::Natural => shown(&left).into_iter().filter(|key| shown(&right).contains(key)).collect(),
            _ => Vec::new(),
        };
        let (mut conditions, mut joined) = (Vec::new(), Vec::new());
        for key in keys {
            let (a, b) = (self.take_key(&mut left, &key)?, self.take_key(&mut right, &key)?);
            conditions.push(self.library.compare(Operator::Eq, a.value.clone(), b.value.clone())?);
            let value = self.joined_key(a.value.clone(), b.value, join)?;
            joined.push(Column { table: None, output: Output { value, ..a }, reach: Reach::Everywhere });
        }
        Ok((all(conditions), Scope::new(joined, Vec::new()).beside(left)?.beside(right)?))
    }

    fn take_key(&mut self, side: &mut Scope, key: &str) -> Result<Output> {
        let Some(at) = side.find(None, key)? else {
            self.missing = Some(Missing { qualifier: None, key: key.to_owned(), is_join_key: true });
            refuse!(
                "there is no column `{key}` on both sides of the join; write `on a.x = b.y` for columns of different names"
            )
        };
        side.columns[at].reach = Reach::Qualified;
        Ok(side.columns[at].output.clone())
    }

    fn joined_key(&self, left: Value, right: Value, join: &Join) -> Result<Value> {
        match join.kind {
            JoinKind::Full => self.library.call("coalesce", self.library.align(vec![left, right], Purpose::Compare)?),
            _ if left.kind == right.kind || left.is_null() || right.is_null() => {
                Ok(if join.is_swapped { right } else { left })
            }
            _ => Ok(self.library.align(vec![left, right], Purpose::Compare)?.swap_remove(usize::from(join.is_swapped))),
        }
    }
}

fn reads(lookup: &Lookup, side: &Node) -> bool {
    let read: HashSet<_> = lookup.node.outer_columns().into_iter().chain(names_in(&lookup.on).cloned()).collect();
    side.columns().iter().any(|name| read.contains(name))
}
