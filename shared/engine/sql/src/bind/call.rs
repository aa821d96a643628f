//! Calls of functions by name.

use datafusion::logical_expr::Expr;
use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, NullTreatment,
    OrderByExpr,
};

use super::{Binder, key_of, last_ident};
use crate::{
    library::{Library, SetColumn},
    refusal::{OrRefuse, Refusal, Result, refuse},
    tree::Name,
    value::Value,
};

const INTERVAL_PARTS: [&str; 7] = ["years", "months", "weeks", "days", "hours", "mins", "secs"];

/// What to write for functions of other databases, and for those of PostgreSQL that are not here.
const INSTEAD: [(&[&str], &str); 13] = [
    (&["datediff", "date_diff", "timestampdiff"], "subtract the dates, or write `age(later, earlier)`"),
    (&["dateadd", "date_add", "date_sub", "adddate"], "write `day + interval '1 month'`"),
    (&["year", "month", "day", "hour", "minute", "week", "quarter", "weekday"], "write `extract(year from x)`"),
    (&["getdate", "sysdate", "curdate", "clock_timestamp"], "write `now()` or `current_date`"),
    (&["isnull"], "write `coalesce(x, 0)`"),
    (&["if", "iif"], "write `case when … then … else … end`"),
    (&["group_concat", "listagg"], "write `string_agg(x, ', ')`"),
    (&["strftime", "format_date"], "write `to_char(x, 'YYYY-MM-DD')`"),
    (&["len"], "write `length(x)`"),
    (&["charindex", "locate"], "write `strpos(text, part)`"),
    (&["array_sort"], "write `array(select x from unnest(a) as x order by x)`"),
    (&["row_to_json"], "write `json_build_object('name', name)`"),
    (&["count_if", "countif"], "write `count(*) filter (where …)`"),
];

pub(super) struct Call<'a> {
    pub name: String,
    pub function: &'a ast::Function,
    pub arguments: Vec<&'a ast::Expr>,
    pub is_distinct: bool,
    pub order: &'a [OrderByExpr],
    pub ignores_nulls: bool,
}

pub(super) fn positional(argument: &FunctionArg) -> Result<&ast::Expr> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        FunctionArg::Unnamed(_) => refuse!("`*` goes only in `count(*)`; name a column"),
        _ => refuse!("only `make_interval` takes arguments by name; give them in order"),
    }
}

impl<'a> Call<'a> {
    fn of(name: String, function: &'a ast::Function) -> Result<Self> {
        let ignores_nulls = function.null_treatment == Some(NullTreatment::IgnoreNulls);
        let mut call = Self { name, function, arguments: Vec::new(), is_distinct: false, order: &[], ignores_nulls };
        let list = match &function.args {
            FunctionArguments::List(list) if function.parameters == FunctionArguments::None => list,
            FunctionArguments::None => return Ok(call),
            _ => refuse!("a subquery as an argument needs brackets of its own"),
        };
        if call.name != "count" || list.args != [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] {
            call.arguments = list.args.iter().map(positional).collect::<Result<_>>()?;
        }
        call.is_distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        for clause in &list.clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) => call.order = keys,
                FunctionArgumentClause::IgnoreOrRespectNulls(treatment) => {
                    call.ignores_nulls = *treatment == NullTreatment::IgnoreNulls
                }
                other => refuse!("a call does not take `{other}`"),
            }
        }
        Ok(call)
    }

    fn is_plain(&self) -> bool {
        !self.is_distinct
            && self.order.is_empty()
            && !self.ignores_nulls
            && self.function.filter.is_none()
            && self.function.within_group.is_empty()
    }
}

impl Binder<'_> {
    pub(super) fn call(&mut self, function: &ast::Function) -> Result<Value> {
        let written = last_ident(&function.name)?;
        self.line = written.span.start.line as usize;
        let name = Library::canonical(&key_of(written)).to_owned();
        match (name.as_str(), &function.args) {
            ("array", FunctionArguments::Subquery(query)) => return self.array_of_rows(query),
            ("make_interval", FunctionArguments::List(list)) => return self.make_interval(&list.args),
            _ => {}
        }
        let call = Call::of(name, function)?;
        let name = call.name.as_str();
        let is_window = self.planner.session.window_functions().contains_key(name);
        match &function.over {
            _ if !(is_window
                || self.library.is_aggregate(name)
                || self.library.has_function(name)
                || Library::gives_rows(name)) =>
            {
                Err(self.no_function(name))
            }
            Some(over) => self.window(&call, over),
            None if name == "grouping" => self.grouping_bits(&call),
            None if self.library.is_aggregate(name) => self.aggregate(&call),
            None if is_window => refuse!("the function needs a window, as in `over (order by x)`"),
            None if !call.is_plain() => refuse!("only an aggregate takes `distinct`, `order by` or `filter`"),
            None if Library::gives_rows(name) => self.rows_in_select_list(&call),
            None => self.named(name, call.arguments),
        }
    }

    /// A quotient that is rounded in the open is not mistaken for one of integers.
    pub(super) fn function(&mut self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        match (name, &arguments[..]) {
            ("floor" | "trunc" | "ceil" | "round", [Value { notes, .. }, ..]) => {
                let rounded =
                    self.quotients.iter().rposition(|(operands, _)| notes.division.as_deref() == Some(operands));
                rounded.map(|at| self.quotients.remove(at));
            }
            ("mod", [a, b]) => self.remainders.push([a.expr.clone(), b.expr.clone()]),
            _ => {}
        }
        self.library.call(name, arguments)
    }

    fn make_interval(&mut self, arguments: &[FunctionArg]) -> Result<Value> {
        let mut parts = INTERVAL_PARTS.map(|_| Value::literal(0_i64));
        for (at, argument) in arguments.iter().enumerate() {
            let (at, expr) = match argument {
                FunctionArg::Named { name, arg: FunctionArgExpr::Expr(expr), .. } => {
                    (INTERVAL_PARTS.iter().position(|part| *part == key_of(name)), expr)
                }
                other => (Some(at), positional(other)?),
            };
            *at.and_then(|at| parts.get_mut(at))
                .or_refuse("its arguments are years, months, weeks, days, hours, mins and secs")? = self.value(expr)?;
        }
        self.library.call("make_interval", parts)
    }

    fn rows_in_select_list(&mut self, call: &Call) -> Result<Value> {
        // A series needs no `unnest`, but may have one.
        if let ("unnest", [series @ ast::Expr::Function(inner)]) = (call.name.as_str(), &call.arguments[..])
            && key_of(last_ident(&inner.name)?) == "generate_series"
        {
            return self.value(series);
        }
        let mut arrays = self
            .level()
            .arrays_to_unnest
            .take()
            .or_refuse("a function that gives rows cannot stand here; move it to `from`")?;
        let columns = self
            .values(call.arguments.iter().copied())
            .and_then(|arguments| self.library.rows_of(&call.name, arguments));
        let value = columns.and_then(|columns| match &columns[..] {
            [only] => Ok(self.unnested(only, &mut arrays)),
            _ => refuse!("the function gives several columns; move it to `from`"),
        });
        self.level().arrays_to_unnest = Some(arrays);
        value
    }

    pub(super) fn unnested(&self, column: &SetColumn, arrays: &mut Vec<(Name, Expr)>) -> Value {
        let item = column.item.picked(self.column_for(column.array.expr.clone(), arrays));
        if item.storage.is_null() { Value::null() } else { item }
    }

    fn no_function(&self, name: &str) -> Refusal {
        let known = self.library.names().chain(self.planner.session.window_functions().keys().map(String::as_str));
        // Among short names, one letter makes another function.
        let slips = name.len() / 4;
        let near = known
            .map(|known| (strsim::damerau_levenshtein(name, known), known))
            .filter(|(distance, _)| *distance <= slips.min(2))
            .min();
        let advice = match (INSTEAD.iter().find(|(names, _)| names.contains(&name)), near) {
            (Some((_, instead)), _) => (*instead).to_owned(),
            (None, Some((_, near))) => format!("did you mean `{near}`?"),
            (None, None) => "docs/sql.md lists the functions".to_owned(),
        };
        Refusal::new(format!("the function `{name}` is not found; {advice}"))
    }
}
