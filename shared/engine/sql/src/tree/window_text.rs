//! Keeps a window's memory flat.
//!
//! A window joins the rows that it still needs to each new batch. Joined views keep every buffer that either side pointed
//! into, so it would end up holding all the text that it has seen. It gets copies instead.

use std::sync::Arc;

use datafusion::{
    arrow::datatypes::DataType,
    common::{
        DFSchema, ExprSchema, Result,
        tree_node::{Transformed, TransformedResult, TreeNode},
    },
    logical_expr::{Expr, LogicalPlan, Projection, Window, cast, expr_rewriter::NamePreserver},
};

/// Comes after the optimizer, which moves no filter through a cast.
pub(super) fn copy(plan: LogicalPlan) -> Result<LogicalPlan> {
    let rewrite = |node| match node {
        LogicalPlan::Window(window) if has_views(window.input.schema()) => over_copies(window).map(Transformed::yes),
        other => Ok(Transformed::no(other)),
    };
    plan.transform_up(rewrite).data()
}

fn has_views(schema: &DFSchema) -> bool {
    schema.fields().iter().any(|field| without_views(field.data_type()) != *field.data_type())
}

fn without_views(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        DataType::List(item) => {
            DataType::List(item.as_ref().clone().with_data_type(without_views(item.data_type())).into())
        }
        other => other.clone(),
    }
}

fn over_copies(Window { input, window_expr, schema }: Window) -> Result<LogicalPlan> {
    let types = Vec::from_iter(input.schema().fields().iter().map(|field| without_views(field.data_type())));
    let copies = converted(input, types.iter())?;
    let as_it_was = |expr| {
        let Expr::Column(column) = &expr else { return Ok(Transformed::no(expr)) };
        let data_type = schema.data_type(column)?;
        let is_copied = copies.schema().data_type(column)? != data_type;
        Ok(if is_copied { Transformed::yes(cast(expr, data_type.clone())) } else { Transformed::no(expr) })
    };
    let call = |call: Expr| {
        let name = NamePreserver::new_for_projection().save(&call);
        Ok(name.restore(call.transform_up(as_it_was)?.data))
    };
    let calls = window_expr.into_iter().map(call).collect::<Result<_>>()?;
    let window = LogicalPlan::Window(Window::try_new(calls, copies.into())?);
    converted(window.into(), schema.fields().iter().map(|field| field.data_type()))
}

fn converted<'a>(plan: Arc<LogicalPlan>, types: impl Iterator<Item = &'a DataType>) -> Result<LogicalPlan> {
    let columns = plan.schema().iter().zip(types).map(|((table, field), data_type)| {
        let column = Expr::from((table, field));
        if field.data_type() == data_type {
            column
        } else {
            cast(column, data_type.clone()).alias_qualified(table.cloned(), field.name())
        }
    });
    Ok(LogicalPlan::Projection(Projection::try_new(columns.collect(), plan)?))
}
