//! A query as steps over rows. Every column has a name of its own, so a subquery names an outer one like any other.

mod chains;
mod correlated;
mod guards;
mod kept;
mod lower;
mod stage;
mod window_text;

use std::{cell::Cell, collections::HashSet, sync::Arc};

use datafusion::{
    catalog::TableProvider,
    logical_expr::{Expr, SortExpr, ident},
};

pub(crate) use self::{
    correlated::zero_where_missing,
    stage::{Planner, Runnable},
};

pub(crate) type Name = String;

#[derive(Default)]
pub(crate) struct Names(Cell<usize>);

impl Names {
    pub fn fresh(&self) -> Name {
        format!("#{}", self.0.replace(self.0.get() + 1))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum JoinKind {
    Inner,
    Left,
    Full,
    /// The left rows that have a match.
    Semi,
    /// Those that have none.
    Anti,
    /// All of them, with a column that tells which.
    Mark(Name),
}

#[derive(Clone)]
pub(crate) enum Node {
    OneRow,
    Scan {
        table: Arc<dyn TableProvider>,
        columns: Vec<Name>,
    },
    Project {
        input: Arc<Node>,
        columns: Vec<(Name, Expr)>,
    },
    /// Keeps the input's columns too.
    Extend {
        input: Arc<Node>,
        columns: Vec<(Name, Expr)>,
    },
    Filter {
        input: Arc<Node>,
        condition: Expr,
    },
    /// The rows that access rules let through. No condition from above that could fail is tried on the others.
    Barrier {
        input: Arc<Node>,
    },
    Aggregate {
        input: Arc<Node>,
        keys: Vec<Name>,
        calls: Vec<(Name, Expr)>,
    },
    Window {
        input: Arc<Node>,
        calls: Vec<(Name, Expr)>,
    },
    /// Adds each row's position, from 1.
    Numbered {
        input: Arc<Node>,
        name: Name,
    },
    /// Each of these columns gives its items, side by side.
    Unnest {
        input: Arc<Node>,
        arrays: Vec<Name>,
    },
    Sort {
        input: Arc<Node>,
        keys: Vec<SortExpr>,
    },
    Limit {
        input: Arc<Node>,
        skip: usize,
        fetch: Option<usize>,
    },
    /// `is_lookup`: it stands for a subquery, so the left rows keep their order.
    Join {
        left: Arc<Node>,
        right: Arc<Node>,
        kind: JoinKind,
        on: Expr,
        is_lookup: bool,
    },
    /// The arms have the same columns.
    Union {
        arms: Vec<Arc<Node>>,
    },
    Recursive {
        name: Name,
        seed: Arc<Node>,
        step: Arc<Node>,
        is_distinct: bool,
    },
}

pub(crate) fn unchanged(names: impl IntoIterator<Item = Name>) -> impl Iterator<Item = (Name, Expr)> {
    names.into_iter().map(|name| (name.clone(), ident(name)))
}

pub(crate) fn names_in(expr: &Expr) -> impl Iterator<Item = &Name> {
    expr.column_refs().into_iter().map(|column| &column.name)
}

impl Node {
    pub fn project(self, columns: Vec<(Name, Expr)>) -> Self {
        Self::Project { input: self.into(), columns }
    }

    pub fn extend(self, columns: Vec<(Name, Expr)>) -> Self {
        if columns.is_empty() { self } else { Self::Extend { input: self.into(), columns } }
    }

    pub fn filter(self, conditions: Vec<Expr>) -> Self {
        if conditions.is_empty() {
            self
        } else {
            Self::Filter { input: self.into(), condition: crate::library::all(conditions) }
        }
    }

    pub fn numbered(self, name: Option<Name>) -> Self {
        name.into_iter().fold(self, |input, name| Self::Numbered { input: input.into(), name })
    }

    pub fn join(self, right: Self, kind: JoinKind, on: Expr) -> Self {
        Self::Join { left: self.into(), right: right.into(), kind, on, is_lookup: false }
    }

    pub fn columns(&self) -> Vec<Name> {
        let kept = match self {
            Self::OneRow | Self::Scan { .. } | Self::Project { .. } => Vec::new(),
            Self::Aggregate { keys, .. } => keys.clone(),
            Self::Join { left, right, kind: JoinKind::Inner | JoinKind::Left | JoinKind::Full, .. } => {
                [left.columns(), right.columns()].concat()
            }
            _ => self.inputs()[0].columns(),
        };
        kept.into_iter().chain(self.made().into_iter().cloned()).collect()
    }

    /// The columns that start here.
    fn made(&self) -> Vec<&Name> {
        match self {
            Self::Scan { columns, .. } => columns.iter().collect(),
            Self::Numbered { name, .. } | Self::Join { kind: JoinKind::Mark(name), .. } => vec![name],
            _ => self.computed().iter().map(|(name, _)| name).collect(),
        }
    }

    fn inputs(&self) -> Vec<&Node> {
        match self {
            Self::OneRow | Self::Scan { .. } => Vec::new(),
            Self::Project { input, .. }
            | Self::Extend { input, .. }
            | Self::Filter { input, .. }
            | Self::Barrier { input }
            | Self::Aggregate { input, .. }
            | Self::Window { input, .. }
            | Self::Numbered { input, .. }
            | Self::Unnest { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit { input, .. } => vec![input],
            Self::Join { left, right, .. } | Self::Recursive { seed: left, step: right, .. } => vec![left, right],
            Self::Union { arms } => arms.iter().map(AsRef::as_ref).collect(),
        }
    }

    /// The columns that this step computes, each with its expression.
    pub fn computed(&self) -> &[(Name, Expr)] {
        match self {
            Self::Project { columns: made, .. }
            | Self::Extend { columns: made, .. }
            | Self::Aggregate { calls: made, .. }
            | Self::Window { calls: made, .. } => made,
            _ => &[],
        }
    }

    fn condition(&self) -> Option<&Expr> {
        match self {
            Self::Filter { condition, .. } | Self::Join { on: condition, .. } => Some(condition),
            _ => None,
        }
    }

    /// The columns that this step's own expressions read.
    fn read(&self) -> Vec<&Name> {
        self.computed().iter().map(|(_, expr)| expr).chain(self.condition()).flat_map(names_in).collect()
    }

    /// This step and all below it.
    pub fn steps(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.inputs())))
    }

    /// The columns of enclosing queries that it reads.
    pub fn outer_columns(&self) -> HashSet<Name> {
        let made: HashSet<_> = self.steps().flat_map(Self::made).collect();
        self.steps().flat_map(Self::read).filter(|name| !made.contains(name)).cloned().collect()
    }

    pub fn has_one_row(&self) -> bool {
        match self {
            Self::OneRow => true,
            Self::Aggregate { keys, .. } => keys.is_empty(),
            Self::Project { input, .. } | Self::Extend { input, .. } => input.has_one_row(),
            _ => false,
        }
    }
}
