//! Divides a rule's condition into its comparisons, and tells which form each has.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_syntax::placeholder;
use sqlparser::{
    ast::{BinaryOperator, Expr, Ident, UnaryOperator, Value, visit_expressions, visit_expressions_mut},
    tokenizer::Location,
};

use crate::expression::{arguments, as_column, column_name, function_name, unbracketed};

/// A part of a condition that `and`, `or`, `not` and `case` do not divide further.
#[derive(Clone, Debug)]
pub(crate) struct Predicate {
    pub expr: Expr,
    pub form: Form,
    pub columns: BTreeSet<String>,
    pub parameters: BTreeSet<String>,
    /// This is where the column's name starts, if the predicate is a plain `column = $name`, `column = any($name)` or
    /// `column in ($name)`.
    pub plain_column: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Equality,
    Inequality,
    /// A value is looked for in a list, as by `in` or `any`.
    Membership,
    Prefix,
    /// The operator is `<`, `between` or the like.
    Range,
    Other,
}

pub(crate) fn predicates(condition: &Expr) -> Vec<Predicate> {
    let mut found = Vec::new();
    let mut pending = vec![condition];
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                pending.extend([&**right, &**left]);
            }
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Not, expr: inner } | Expr::IsTrue(inner) => {
                pending.push(inner);
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let tests = conditions.iter().map(|branch| &branch.condition);
                match operand {
                    // `case a when b` compares its values as `a in (b)` does, but cannot be given an exact form.
                    Some(operand) => {
                        let test =
                            Expr::InList { expr: operand.clone(), list: tests.cloned().collect(), negated: false };
                        found.push(Predicate { plain_column: None, ..Predicate::new(&test) });
                    }
                    None => pending.extend(tests),
                }
                pending.extend(conditions.iter().map(|branch| &branch.result).chain(else_result.as_deref()));
            }
            _ => found.push(Predicate::new(expr)),
        }
    }
    found
}

impl Predicate {
    fn new(expr: &Expr) -> Self {
        let mut columns = BTreeSet::new();
        let mut parameters = BTreeSet::new();
        let _ = visit_expressions(expr, |part| {
            columns.extend(as_column(part).map(column_name));
            parameters.extend(placeholder(part).map(|(name, _)| name.to_owned()));
            ControlFlow::<()>::Continue(())
        });
        Self {
            expr: expr.clone(),
            form: form_and_operands(expr).0,
            columns,
            parameters,
            plain_column: plain_column(expr).map(|column| column.span.start),
        }
    }

    /// The values that it compares. The list is empty if the form is `Other`.
    pub fn operands(&self) -> Vec<&Expr> {
        form_and_operands(&self.expr).1
    }

    /// Replaces each `$name` by the parameter that has its value.
    pub fn rename_parameters(&mut self, parameter: impl Fn(&str) -> Result<String, String>) -> Result<(), String> {
        self.parameters = self.parameters.iter().map(|name| parameter(name)).collect::<Result<_, _>>()?;
        let _ = visit_expressions_mut(&mut self.expr, |part| {
            if let Some(Ok(name)) = placeholder(part).map(|(name, _)| parameter(name)) {
                *part = Expr::value(Value::Placeholder(format!("${name}")));
            }
            ControlFlow::<()>::Continue(())
        });
        Ok(())
    }

    /// Whether it holds only for values that are equal to another, or that start with it.
    pub fn is_match(&self) -> bool {
        let is_negated = matches!(self.expr, Expr::InList { negated: true, .. } | Expr::AllOp { .. });
        matches!(self.form, Form::Equality | Form::Membership | Form::Prefix) && !is_negated
    }

    /// Whether it compares its columns with whole values of its claims, so that those columns say whose a row is.
    pub fn is_by_key(&self) -> bool {
        !self.parameters.is_empty() && matches!(self.form, Form::Equality | Form::Inequality | Form::Membership)
    }
}

fn form_and_operands(expr: &Expr) -> (Form, Vec<&Expr>) {
    use BinaryOperator::{ArrowAt, AtArrow, Eq, Gt, GtEq, Lt, LtEq, NotEq, PGOverlap, Question, Spaceship};
    match expr {
        Expr::BinaryOp { left, op: Eq | Spaceship, right } | Expr::IsNotDistinctFrom(left, right) => {
            (Form::Equality, vec![left, right])
        }
        Expr::BinaryOp { left, op: NotEq, right } | Expr::IsDistinctFrom(left, right) => {
            (Form::Inequality, vec![left, right])
        }
        Expr::BinaryOp { left, op: AtArrow | ArrowAt | PGOverlap | Question, right }
        | Expr::AnyOp { left, compare_op: Eq, right, .. }
        | Expr::AllOp { left, compare_op: NotEq, right } => {
            (Form::Membership, [left, right].into_iter().flat_map(|side| items(side)).collect())
        }
        Expr::InList { expr, list, .. } => (Form::Membership, list.iter().chain([&**expr]).collect()),
        Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => (Form::Range, vec![left, right]),
        Expr::Between { expr, low, high, .. } => (Form::Range, vec![expr, low, high]),
        _ => match function_name(expr).as_str() {
            "starts_with" => (Form::Prefix, arguments(expr)),
            "find_in_set" => (Form::Membership, arguments(expr)),
            _ => (Form::Other, Vec::new()),
        },
    }
}

/// The items of an `array[…]`, or else the expression itself.
fn items(expr: &Expr) -> Vec<&Expr> {
    match unbracketed(expr) {
        Expr::Array(array) => array.elem.iter().collect(),
        other => vec![other],
    }
}

fn plain_column(expr: &Expr) -> Option<&Ident> {
    fn beside_parameter<'a>(column: &'a Expr, value: &Expr) -> Option<&'a Ident> {
        placeholder(unbracketed(value)).and(as_column(unbracketed(column)))
    }
    match expr {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } | Expr::IsNotDistinctFrom(left, right) => {
            beside_parameter(left, right).or_else(|| beside_parameter(right, left))
        }
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => beside_parameter(left, right),
        Expr::InList { expr, list, negated: false } if list.len() == 1 => beside_parameter(expr, &list[0]),
        _ => None,
    }
}
