//! Places where a parameter is valid SQL, and does not do what its author takes it to do.

use std::ops::ControlFlow;

use reportq_catalog::{Definition, parameters_in};
use sqlparser::ast::{
    BinaryOperator, Distinct, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, GroupByExpr,
    NamedWindowExpr, OrderByExpr, Select, Value, Visit, Visitor, WindowType, visit_expressions,
};

use crate::parse::{contains, placeholder};

pub(crate) struct Misuse {
    pub parameter: String,
    pub line: usize,
    pub message: String,
}

pub(crate) fn find(query: &impl Visit, definition: &Definition) -> Vec<Misuse> {
    let mut finder = Finder { definition, found: Vec::new() };
    let _ = query.visit(&mut finder);
    finder.found
}

struct Finder<'a> {
    definition: &'a Definition,
    found: Vec<Misuse>,
}

impl Finder<'_> {
    /// A parameter is a value, so as a key it is the same for every row.
    fn check_keys<'e>(&mut self, clause: &str, keys: impl IntoIterator<Item = &'e Expr>) {
        for key in keys {
            match key {
                Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => {
                    self.check_keys(clause, sets.iter().flatten());
                }
                Expr::Tuple(keys) => self.check_keys(clause, keys),
                _ if contains(key, varies_by_row) => {}
                _ => self.found.extend(first_parameter(key).map(|(name, line)| Misuse {
                    message: format!(
                        "`{clause} ${name}` has no effect: a parameter is a value, and never a column's name or \
                         position. To let callers choose, write `{clause} case when ${name} = 'a' then a end, case \
                         when ${name} = 'b' then b end`"
                    ),
                    parameter: name,
                    line,
                })),
            }
        }
    }

    /// Elsewhere, text such as '$amount' may be meant as it stands.
    fn check_compared(&mut self, operand: &Expr) {
        let value = match operand {
            Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => return self.check_compared(inner),
            Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
                return [left, right].into_iter().for_each(|part| self.check_compared(part));
            }
            Expr::Function(call) if ["lower", "upper"].contains(&call.name.to_string().to_lowercase().as_str()) => {
                return arguments(call).for_each(|argument| self.check_compared(argument));
            }
            Expr::Value(value) => value,
            _ => return,
        };
        let Value::SingleQuotedString(text) = &value.value else { return };
        for name in parameters_in(text).filter(|word| self.definition.params.contains_key(*word)) {
            self.found.push(Misuse {
                parameter: name.to_owned(),
                line: value.span.start.line as usize,
                message: format!(
                    "`${name}` stands inside quotes, where it is plain text and the parameter is never used. Write it \
                     outside them, as in `= ${name}` or `like concat('%', ${name}, '%')`"
                ),
            });
        }
    }
}

impl Visitor for Finder<'_> {
    type Break = ();

    fn pre_visit_order_by_expr(&mut self, key: &OrderByExpr) -> ControlFlow<()> {
        self.check_keys("order by", [&key.expr]);
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        if let GroupByExpr::Expressions(keys, _) = &select.group_by {
            self.check_keys("group by", keys);
        }
        if let Some(Distinct::On(keys)) = &select.distinct {
            self.check_keys("distinct on", keys);
        }
        for window in &select.named_window {
            if let NamedWindowExpr::WindowSpec(window) = &window.1 {
                self.check_keys("partition by", &window.partition_by);
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            Expr::Function(Function { over: Some(WindowType::WindowSpec(window)), .. }) => {
                self.check_keys("partition by", &window.partition_by);
            }
            Expr::Like { pattern, .. } | Expr::ILike { pattern, .. } | Expr::SimilarTo { pattern, .. } => {
                self.check_compared(pattern);
            }
            Expr::BinaryOp { left, op, right } if compares(op) => {
                [left, right].into_iter().for_each(|side| self.check_compared(side));
            }
            Expr::Between { low, high, .. } => [low, high].into_iter().for_each(|bound| self.check_compared(bound)),
            Expr::InList { list, .. } => list.iter().for_each(|item| self.check_compared(item)),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

fn compares(operator: &BinaryOperator) -> bool {
    use BinaryOperator::*;
    matches!(operator, Eq | NotEq | Lt | LtEq | Gt | GtEq)
        || matches!(operator, PGLikeMatch | PGILikeMatch | PGRegexMatch | PGRegexIMatch | PGStartsWith)
}

fn arguments(call: &Function) -> impl Iterator<Item = &Expr> {
    let list = if let FunctionArguments::List(list) = &call.args { &list.args[..] } else { &[] };
    list.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    })
}

/// A call with no value among its arguments is one such as `count(*)` or `random()`.
fn varies_by_row(expr: &Expr) -> bool {
    match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) => true,
        Expr::Function(call) => call.over.is_some() || arguments(call).next().is_none(),
        _ => false,
    }
}

fn first_parameter(expr: &Expr) -> Option<(String, usize)> {
    let stop_at_parameter = |part: &Expr| {
        placeholder(part).map_or(ControlFlow::Continue(()), |(name, line)| ControlFlow::Break((name.to_owned(), line)))
    };
    visit_expressions(expr, stop_at_parameter).break_value()
}
