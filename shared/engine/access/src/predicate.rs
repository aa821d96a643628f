//! Divides a rule's condition into the comparisons that read a claim, and tells which form each has.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_syntax::placeholder;
use sqlparser::{
    ast::{
        BinaryOperator, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
        UnaryOperator, visit_expressions,
    },
    tokenizer::Location,
};

/// These functions give text, and on MySQL they keep the exact collation of a claim among their arguments.
const CLAIM_FUNCTIONS: [&str; 3] = ["concat", "lower", "upper"];
/// These functions give text or a list of it. They may take columns, but no claim.
const COLUMN_FUNCTIONS: [&str; 6] =
    ["json_unquote", "json_value", "left", "split_part", "string_to_array", "substring_index"];

/// A part of a condition that reads a claim, and that `and`, `or`, `not` and `case` do not divide further.
#[derive(Clone, Debug)]
pub(crate) struct Predicate {
    /// The SQL, for messages.
    pub text: String,
    pub form: Form,
    /// The values that it compares. The list is empty if the form is `Other`.
    pub operands: Vec<Operand>,
    pub columns: BTreeSet<String>,
    pub parameters: BTreeSet<String>,
    /// For `column = $name`, `column = any($name)` and `column in ($name)`, where the column's own name starts.
    pub plain_column: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Two values are tested for being equal.
    Equality,
    /// A value is looked for in a list, as by `in` or `any`, or two values are tested for being different.
    Membership,
    Prefix,
    /// The operator is `<`, `between` or the like.
    Range,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Column(String),
    Parameter(String),
    /// An expression that gives text, or a list of text, whatever the types of its columns and parameters.
    Text,
    Unknown,
}

/// Fails if a claim could match more than itself on any source.
pub(crate) fn predicates(condition: &Expr) -> Result<Vec<Predicate>, String> {
    let mut found = Vec::new();
    let mut pending = vec![condition];
    while let Some(expr) = pending.pop() {
        match expr {
            _ if !has_parameter(expr) => {}
            Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, right } => {
                pending.extend([&**right, &**left]);
            }
            Expr::Nested(inner) | Expr::UnaryOp { op: UnaryOperator::Not, expr: inner } | Expr::IsTrue(inner) => {
                pending.push(inner);
            }
            Expr::Case { operand, conditions, else_result, .. }
                if operand.as_ref().is_none_or(|operand| {
                    !has_parameter(operand) && !conditions.iter().any(|branch| has_parameter(&branch.condition))
                }) =>
            {
                pending.extend(conditions.iter().flat_map(|branch| [&branch.condition, &branch.result]));
                pending.extend(else_result.as_deref());
            }
            _ => found.push(Predicate::new(expr)?),
        }
    }
    Ok(found)
}

impl Predicate {
    fn new(expr: &Expr) -> Result<Self, String> {
        if has_part(expr, has_parameter_in_pattern) {
            return Err(format!(
                "in `{expr}`, a claim is a pattern, so a value such as `%` would match other tenants. Use \
                 `starts_with(key, $claim || '#')`, or on MySQL `substring_index(key, '#', 1) = $claim`"
            ));
        }
        let (form, operands) = form_and_operands(expr);
        if form == Form::Prefix && operands.last().is_some_and(|prefix| ends_with_parameter(prefix)) {
            return Err(format!(
                "in `{expr}`, the prefix ends with the claim, so 7 would match 70. Add the character that follows the \
                 claim in a key, as in `$claim || '#'`"
            ));
        }
        let mut columns = BTreeSet::new();
        let mut parameters = BTreeSet::new();
        let _ = visit_expressions(expr, |part| {
            columns.extend(as_column(part).map(column_name));
            parameters.extend(placeholder(part).map(|(name, _)| name.to_owned()));
            ControlFlow::<()>::Continue(())
        });
        Ok(Self {
            text: expr.to_string(),
            form,
            operands: operands.into_iter().map(Operand::new).collect(),
            columns,
            parameters,
            plain_column: plain_column(expr).map(|column| column.span.start),
        })
    }

    /// Replaces each `$name` by the parameter that has its value.
    pub fn rename_parameters(&mut self, parameter: impl Fn(&str) -> Result<String, String>) -> Result<(), String> {
        self.parameters = self.parameters.iter().map(|name| parameter(name)).collect::<Result<_, _>>()?;
        for operand in &mut self.operands {
            if let Operand::Parameter(name) = operand {
                *name = parameter(name)?;
            }
        }
        Ok(())
    }

    /// Whether it tests its columns for being equal to its claims, so that those columns say whose a row is.
    pub fn is_by_key(&self) -> bool {
        matches!(self.form, Form::Equality | Form::Membership)
    }
}

impl Operand {
    fn new(expr: &Expr) -> Self {
        let expr = unbracketed(expr);
        if let Some(column) = as_column(expr) {
            Self::Column(column_name(column))
        } else if let Some((name, _)) = placeholder(expr) {
            Self::Parameter(name.to_owned())
        } else if is_text(expr) {
            Self::Text
        } else {
            Self::Unknown
        }
    }
}

fn form_and_operands(expr: &Expr) -> (Form, Vec<&Expr>) {
    use BinaryOperator::{ArrowAt, AtArrow, Eq, Gt, GtEq, Lt, LtEq, NotEq, PGOverlap, Spaceship};
    match expr {
        Expr::BinaryOp { left, op: Eq | Spaceship, right } | Expr::IsNotDistinctFrom(left, right) => {
            (Form::Equality, vec![left, right])
        }
        Expr::BinaryOp { left, op: NotEq, right } | Expr::IsDistinctFrom(left, right) => {
            (Form::Membership, vec![left, right])
        }
        Expr::BinaryOp { left, op: AtArrow | ArrowAt | PGOverlap, right }
        | Expr::AnyOp { left, compare_op: Eq, right, .. }
        | Expr::AllOp { left, compare_op: NotEq, right } => {
            (Form::Membership, [left, right].into_iter().flat_map(|side| items(side)).collect())
        }
        Expr::InList { expr, list, .. } => (Form::Membership, list.iter().chain([&**expr]).collect()),
        Expr::BinaryOp { left, op: Lt | LtEq | Gt | GtEq, right } => (Form::Range, vec![left, right]),
        Expr::Between { expr, low, high, .. } => (Form::Range, vec![expr, low, high]),
        Expr::Function(call) if is_one_of(call, &["starts_with"]) => (Form::Prefix, arguments(call)),
        Expr::Function(call) if is_one_of(call, &["find_in_set"]) => (Form::Membership, arguments(call)),
        _ => (Form::Other, Vec::new()),
    }
}

/// The items of an `array[…]`, or else the expression itself.
fn items(expr: &Expr) -> Vec<&Expr> {
    match unbracketed(expr) {
        Expr::Array(array) => array.elem.iter().collect(),
        other => vec![other],
    }
}

fn is_text(expr: &Expr) -> bool {
    let keeps_its_claims =
        |part: &Expr| !has_parameter(part) || placeholder(unbracketed(part)).is_some() || is_text(part);
    match unbracketed(expr) {
        Expr::Value(literal) => literal.value.clone().into_string().is_some(),
        Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => {
            keeps_its_claims(left) && keeps_its_claims(right)
        }
        Expr::BinaryOp { op: BinaryOperator::LongArrow, .. } => !has_parameter(expr),
        Expr::Cast { expr: inner, data_type: DataType::Text | DataType::Varchar(None) | DataType::Uuid, .. } => {
            keeps_its_claims(inner)
        }
        Expr::Function(call) if is_one_of(call, &CLAIM_FUNCTIONS) => arguments(call).into_iter().all(keeps_its_claims),
        Expr::Function(call) => is_one_of(call, &COLUMN_FUNCTIONS) && !has_parameter(expr),
        _ => false,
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

fn has_parameter_in_pattern(expr: &Expr) -> bool {
    match expr {
        Expr::Like { pattern, .. }
        | Expr::ILike { pattern, .. }
        | Expr::SimilarTo { pattern, .. }
        | Expr::RLike { pattern, .. } => has_parameter(pattern),
        // Each of PostgreSQL's operators for a pattern has a `~`.
        Expr::BinaryOp { op, right, .. }
        | Expr::AnyOp { compare_op: op, right, .. }
        | Expr::AllOp { compare_op: op, right, .. } => op.to_string().contains('~') && has_parameter(right),
        Expr::Function(call) if call.name.to_string().to_lowercase().contains("regexp") => {
            arguments(call).into_iter().skip(1).any(has_parameter)
        }
        _ => false,
    }
}

fn ends_with_parameter(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(last)
        | Expr::Cast { expr: last, .. }
        | Expr::BinaryOp { op: BinaryOperator::StringConcat, right: last, .. } => ends_with_parameter(last),
        Expr::Function(call) => arguments(call).pop().is_some_and(ends_with_parameter),
        _ => placeholder(expr).is_some(),
    }
}

pub(crate) fn unbracketed(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { unbracketed(inner) } else { expr }
}

pub(crate) fn column_name(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_ascii_lowercase() }
}

fn as_column(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        _ => None,
    }
}

fn is_one_of(call: &Function, names: &[&str]) -> bool {
    names.contains(&call.name.to_string().to_lowercase().as_str())
}

fn arguments(call: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let expressions = list.args.iter().filter_map(|argument| {
        let (FunctionArg::Unnamed(value)
        | FunctionArg::Named { arg: value, .. }
        | FunctionArg::ExprNamed { arg: value, .. }) = argument;
        if let FunctionArgExpr::Expr(expr) = value { Some(expr) } else { None }
    });
    expressions.collect()
}

fn has_parameter(expr: &Expr) -> bool {
    has_part(expr, |part| placeholder(part).is_some())
}

fn has_part(expr: &Expr, is_sought: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(expr, |part| if is_sought(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}
