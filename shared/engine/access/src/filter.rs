//! The plain comparisons with a claim that give a table its rule, where the catalog has none for it.

use std::ops::ControlFlow;

use reportq_catalog::{Definition, name_key, table::PostgresSource};
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, TableFactor, Value, visit_expressions,
};

use crate::{
    expression::column_name,
    joins::{factors, join_conditions, tables_in_reach},
    quote::quote_name,
};

/// A cast to one of these makes no two tenants equal.
const COLUMN_CASTS: [&str; 3] = ["text", "uuid", "varchar"];
const CLAIM_CASTS: [&str; 8] = ["bigint", "int", "int4", "int8", "integer", "text", "uuid", "varchar"];

/// `COLUMN = $claim`, `COLUMN = any($claim)` or `COLUMN in ($claim)`.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    /// What the query writes before the column, folded: an alias, or a table's name with or without its schema.
    pub qualifier: Option<String>,
    pub column: String,
    column_cast: Option<String>,
    claim_cast: Option<String>,
    /// The claim, as the caller's identity spells it.
    pub claim: String,
    /// What follows the column.
    test: String,
    /// The same as `test`, without any cast.
    plain_test: String,
    pub is_in_outer_join: bool,
    /// The folded names or aliases of the select's tables that it can see.
    in_reach: Vec<String>,
    /// PostgreSQL tells `"Id"` from `id`.
    pub is_case_sensitive: bool,
    /// Its name in the query's result, where a `*` could have given that name to another table's column.
    pub contested_name: Option<String>,
}

impl Filter {
    /// The text of a rule's `where` that does the same.
    pub fn as_condition(&self, dialect: Option<Dialect>) -> String {
        let column = quote_name(Dialect::Postgres, &self.column);
        // Our own SQL and MySQL need no cast to compare text with an integer, and are exact only without one.
        let has_uuid_cast = self.column_cast.as_deref() == Some("uuid") || self.claim_cast.as_deref() == Some("uuid");
        if matches!(dialect, None | Some(Dialect::MySql)) && !has_uuid_cast {
            return format!("{column} {}", self.plain_test);
        }
        match &self.column_cast {
            Some(kind) => format!("cast({column} as {kind}) {}", self.test),
            None => format!("{column} {}", self.test),
        }
    }

    /// The same filter, moved from a query's result to the column of its `from` that the result shows unchanged.
    pub fn moved_into(&self, query: &Query, dialect: Option<Dialect>) -> Option<Self> {
        let (qualifier, column) = source_column(query, &self.column)?;
        let SetExpr::Select(select) = &*query.body else { return None };
        let named_at = select.projection.iter().position(|item| expression_named(item, &self.column).is_some());
        let before = &select.projection[..named_at.unwrap_or(select.projection.len())];
        if before.iter().any(|item| may_take_name(item, &self.column)) {
            return None;
        }
        let is_contested = is_contested(select, named_at);
        // Only a table's columns are known, so nothing shows that a subquery lacks the name.
        let mut factors = select.from.iter().flat_map(factors);
        if is_contested && !factors.all(|factor| matches!(factor, TableFactor::Table { .. })) {
            return None;
        }
        Some(Self {
            qualifier,
            column,
            // The casts are our own SQL's, and the database may not know them.
            column_cast: None,
            claim_cast: None,
            test: self.plain_test.clone(),
            in_reach: tables_in_reach(select),
            is_case_sensitive: named_at.is_some() && dialect == Some(Dialect::Postgres),
            contested_name: is_contested.then(|| self.column.clone()),
            ..self.clone()
        })
    }

    /// Whether it may be about a column of the table that the select calls by this folded name. Two tables whose names
    /// fold alike cannot be told apart here, so it is about neither. Only a table without an alias has a `full_name`.
    pub fn may_be_about(&self, called: &str, full_name: Option<&String>) -> bool {
        let is_full_name =
            |name: &String| full_name.is_some_and(|own| name == own || name.ends_with(&format!(".{own}")));
        self.qualifier.as_ref().is_none_or(|name| name == called || is_full_name(name))
            && self.in_reach.iter().filter(|name| *name == called).count() == 1
    }
}

/// A database names an expression without an alias itself. It may take the name of a column in it, as for `id::int`.
fn may_take_name(item: &SelectItem, name: &str) -> bool {
    matches!(item, SelectItem::UnnamedExpr(expr) if columns_in(expr).contains(&name_key(name)))
}

/// Whether several of a select's tables could give its result a column of one name, which only the first would keep.
/// `named_at` is the first item of the select's list that has this name.
fn is_contested(select: &Select, named_at: Option<usize>) -> bool {
    let is_wildcard = |item: &SelectItem| matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..));
    let has_joins = select.from.iter().flat_map(factors).count() > 1;
    let items = &select.projection;
    let is_in_doubt = match named_at {
        Some(at) => items[..at].iter().any(is_wildcard),
        None => items.iter().any(|item| matches!(item, SelectItem::Wildcard(_))),
    };
    has_joins && is_in_doubt
}

/// The expression of an item in a select's list, if the item has this name.
fn expression_named<'a>(item: &'a SelectItem, name: &str) -> Option<&'a Expr> {
    let (expr, own_name) = match item {
        SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
        SelectItem::UnnamedExpr(expr) => (expr, column_reference(expr)?.1),
        _ => return None,
    };
    (name_key(&own_name) == name_key(name)).then_some(expr)
}

/// The qualifier and name of the column that a query gives as `name`.
pub(crate) fn source_column(query: &Query, name: &str) -> Option<(Option<String>, String)> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let mut wildcards = Vec::new();
    for item in &select.projection {
        if let Some(expr) = expression_named(item, name) {
            return column_reference(expr);
        }
        match item {
            SelectItem::Wildcard(_) => wildcards.push(None),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                wildcards.push(Some(folded(table.0.iter().filter_map(|part| part.as_ident()))));
            }
            _ => {}
        }
    }
    let [qualifier] = &wildcards[..] else { return None };
    Some((qualifier.clone(), name.to_owned()))
}

/// The folded names of the columns in an expression.
pub(crate) fn columns_in(expr: &Expr) -> Vec<String> {
    let mut columns = Vec::new();
    let _ = visit_expressions(expr, |part| {
        columns.extend(column_reference(part).map(|(_, column)| name_key(&column)));
        ControlFlow::<()>::Continue(())
    });
    columns
}

pub(crate) fn folded<'a>(path: impl Iterator<Item = &'a Ident>) -> String {
    path.map(|part| name_key(&part.value)).collect::<Vec<_>>().join(".")
}

fn column_reference(expr: &Expr) -> Option<(Option<String>, String)> {
    match expr {
        Expr::Nested(inner) => column_reference(inner),
        Expr::Identifier(name) => Some((None, column_name(name))),
        Expr::CompoundIdentifier(path) => match &path[..] {
            [table @ .., name] => Some((Some(folded(table.iter())), column_name(name))),
            [] => None,
        },
        _ => None,
    }
}

/// The parameters of one query, and the settings under which it runs if PostgreSQL runs it.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub definition: &'a Definition,
    pub postgres: Option<&'a PostgresSource>,
}

impl Arguments<'_> {
    /// The filters that stand, joined by `and`, in a select's `where` or in any of its `on`s.
    pub fn filters(self, select: &Select) -> Vec<Filter> {
        let in_where = select.selection.iter().flat_map(|condition| self.filters_in(condition));
        let mut filters: Vec<_> =
            in_where.map(|filter| Filter { in_reach: tables_in_reach(select), ..filter }).collect();
        for on in select.from.iter().flat_map(join_conditions) {
            let in_on = |filter| Filter { is_in_outer_join: on.is_outer, in_reach: on.tables.clone(), ..filter };
            filters.extend(self.filters_in(on.condition).into_iter().map(in_on));
        }
        filters
    }

    fn filters_in(self, condition: &Expr) -> Vec<Filter> {
        let mut pending = vec![condition];
        let mut filters = Vec::new();
        while let Some(term) = pending.pop() {
            match term {
                Expr::Nested(inner) => pending.push(inner),
                Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, &**left]),
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                    filters.extend(self.filter(left, right).or_else(|| self.filter(right, left)));
                }
                Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => {
                    filters.extend(self.filter(left, right).filter(|filter| filter.test.starts_with("= any")));
                }
                Expr::InList { expr, list, negated: false } if list.len() == 1 => {
                    filters.extend(self.filter(expr, &list[0]));
                }
                _ => {}
            }
        }
        filters
    }

    fn filter(self, column: &Expr, value: &Expr) -> Option<Filter> {
        let (column, column_cast) = without_cast(column, &COLUMN_CASTS);
        let (qualifier, column) = column_reference(column)?;
        let (claim, claim_cast) = without_cast(value, &CLAIM_CASTS);
        let name = self.parameter(claim)?;
        let param = self.definition.params.get(name)?;
        let test = |value: String| if param.list { format!("= any({value})") } else { format!("= {value}") };
        Some(Filter {
            qualifier,
            column,
            column_cast,
            claim_cast,
            claim: param.claim.clone()?,
            test: test(value.to_string()),
            plain_test: test(format!("${name}")),
            is_in_outer_join: false,
            in_reach: Vec::new(),
            is_case_sensitive: self.postgres.is_some(),
            contested_name: None,
        })
    }

    /// The parameter that an expression is, either as `$name` or as the `current_setting` that is set to it.
    fn parameter<'a>(self, value: &'a Expr) -> Option<&'a str>
    where
        Self: 'a,
    {
        let Expr::Function(call) = value else { return placeholder(value).map(|(name, _)| name) };
        let FunctionArguments::List(arguments) = &call.args else { return None };
        let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(first))) = arguments.args.first()? else {
            return None;
        };
        let Value::SingleQuotedString(setting) = &first.value else { return None };
        let mut bound = self.postgres?.bound_settings();
        let (_, parameter) = bound.find(|(name, _)| name.eq_ignore_ascii_case(setting))?;
        let is_plain = arguments
            .args
            .iter()
            .all(|argument| matches!(argument, FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(_)))));
        (is_plain && call.name.to_string().eq_ignore_ascii_case("current_setting")).then_some(parameter)
    }
}

fn without_cast<'a>(expr: &'a Expr, allowed: &[&str]) -> (&'a Expr, Option<String>) {
    match expr {
        Expr::Nested(inner) => without_cast(inner, allowed),
        Expr::Cast { expr: inner, data_type, .. } => {
            let kind = data_type.to_string().to_lowercase();
            if allowed.contains(&kind.trim_end_matches("[]")) { (inner, Some(kind)) } else { (expr, None) }
        }
        _ => (expr, None),
    }
}
