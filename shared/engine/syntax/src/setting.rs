use sqlparser::ast::{Expr, Value};

use crate::{misuse::arguments, parse::last_part};

/// The name in `current_setting('name')`, in lower case.
pub(crate) fn setting_read(expr: &Expr) -> Option<String> {
    let Expr::Function(call) = expr else { return None };
    let Expr::Value(name) = arguments(call).next()? else { return None };
    let Value::SingleQuotedString(name) = &name.value else { return None };
    last_part(&call.name).eq_ignore_ascii_case("current_setting").then(|| name.to_lowercase())
}
