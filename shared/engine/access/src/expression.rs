//! Small questions about a parsed SQL expression.

use std::ops::ControlFlow;

use reportq_syntax::placeholder;
use sqlparser::ast::{Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, visit_expressions};

pub(crate) fn unbracketed(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { unbracketed(inner) } else { expr }
}

pub(crate) fn column_name(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_ascii_lowercase() }
}

/// The column's own name, if the expression is a reference to one.
pub(crate) fn as_column(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(path) => path.last(),
        _ => None,
    }
}

/// The text of a string, or of a constant such as `date '2026-01-31'`, in lower case.
pub(crate) fn as_string(expr: &Expr) -> Option<String> {
    let literal = match unbracketed(expr) {
        Expr::Value(literal) => literal,
        Expr::TypedString(typed) => &typed.value,
        _ => return None,
    };
    Some(literal.value.clone().into_string()?.to_lowercase())
}

/// The called function's name, in lower case and without its schema. It is empty if the expression is not a call.
pub(crate) fn function_name(expr: &Expr) -> String {
    let Expr::Function(call) = expr else { return String::new() };
    call.name.0.last().and_then(|part| part.as_ident()).map(|name| name.value.to_lowercase()).unwrap_or_default()
}

/// The list is empty if the expression is not a call.
pub(crate) fn arguments(expr: &Expr) -> Vec<&Expr> {
    let Expr::Function(call) = expr else { return Vec::new() };
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let expressions = list.args.iter().filter_map(|argument| {
        let (FunctionArg::Unnamed(value)
        | FunctionArg::Named { arg: value, .. }
        | FunctionArg::ExprNamed { arg: value, .. }) = argument;
        if let FunctionArgExpr::Expr(expr) = value { Some(expr) } else { None }
    });
    expressions.collect()
}

pub(crate) fn has_parameter(expr: &Expr) -> bool {
    has_part(expr, |part| placeholder(part).is_some())
}

/// Whether the expression itself, or any inside it, is the one that is sought.
pub(crate) fn has_part(expr: &Expr, is_sought: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(expr, |part| if is_sought(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}
