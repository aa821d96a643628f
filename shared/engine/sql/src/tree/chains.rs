//! Parts a long chain of `and` or `or` into groups, since the optimizer takes time in the square of a chain's length.

use std::sync::{Arc, LazyLock};

use datafusion::{
    arrow::datatypes::DataType,
    common::{
        Result,
        tree_node::{Transformed, TransformedResult, TreeNode},
    },
    logical_expr::{BinaryExpr, Expr, Operator, ScalarUDF, Volatility, create_udf, utils::split_binary},
};

const GROUP_TERMS: usize = 128;

/// Gives its argument back. The optimizer does not look through it.
static GROUP: LazyLock<ScalarUDF> = LazyLock::new(|| {
    let (takes, gives) = (vec![DataType::Boolean], DataType::Boolean);
    create_udf("group", takes, gives, Volatility::Immutable, Arc::new(|arguments| Ok(arguments[0].clone())))
});

/// The parser has balanced the chain, so going up from its leaves meets many groups of about this size.
pub(super) fn grouped(expr: Expr) -> Result<Expr> {
    expr.transform_up(|part| {
        Ok(if is_too_long(&part)? { Transformed::yes(GROUP.call(vec![part])) } else { Transformed::no(part) })
    })
    .data()
}

fn is_too_long(expr: &Expr) -> Result<bool> {
    let Expr::BinaryExpr(BinaryExpr { op: operator @ (Operator::And | Operator::Or), .. }) = *expr else {
        return Ok(false);
    };
    let terms = split_binary(expr, operator);
    // The optimizer makes a quick list of the one, and a join's keys of the other.
    let is_a_list = operator == Operator::Or && terms.iter().all(|term| equated(term).is_some());
    let joins = |part: &Expr| Ok(equated(part).is_some_and(|sides| sides.iter().all(|side| side.any_column_refs())));
    Ok(terms.len() >= GROUP_TERMS && !is_a_list && !expr.exists(joins)?)
}

fn equated(expr: &Expr) -> Option<[&Expr; 2]> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => Some([left, right]),
        _ => None,
    }
}
