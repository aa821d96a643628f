//! The plain comparisons with a claim that give a table its rule, where the catalog has none for it.

use reportq_catalog::{Definition, name_key, table::PostgresSource};
use reportq_syntax::{Dialect, placeholder};
use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, JoinConstraint, JoinOperator, Query, Select,
    SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableFactor, TableWithJoins, Value,
};

use crate::{condition::column_name, quote::quote_name};

/// A cast to one of these makes no two tenants equal.
const COLUMN_CASTS: [&str; 3] = ["text", "uuid", "varchar"];
const CLAIM_CASTS: [&str; 8] = ["bigint", "int", "int4", "int8", "integer", "text", "uuid", "varchar"];

/// `COLUMN = $claim`, `COLUMN = any($claim)` or `COLUMN in ($claim)`.
#[derive(Clone, Debug)]
pub(crate) struct Filter {
    /// The folded name or alias before the column, if the query writes one.
    pub qualifier: Option<String>,
    pub column: String,
    column_cast: Option<String>,
    /// The claim, as the caller's identity spells it.
    pub claim: String,
    /// What follows the column.
    test: String,
    /// The same as `test`, without any cast.
    plain_test: String,
    pub is_in_outer_join: bool,
}

impl Filter {
    /// The text of a rule's `where` that does the same.
    pub fn as_condition(&self) -> String {
        let column = quote_name(Dialect::Postgres, &self.column);
        match &self.column_cast {
            Some(kind) => format!("cast({column} as {kind}) {}", self.test),
            None => format!("{column} {}", self.test),
        }
    }

    /// The same filter, moved from a query's result to the column of its `from` that the result shows unchanged.
    pub fn moved_into(&self, query: &Query) -> Option<Self> {
        let (qualifier, column) = source_column(query, &self.column)?;
        // The casts are our own SQL's, and the database may not know them.
        Some(Self { qualifier, column, column_cast: None, test: self.plain_test.clone(), ..self.clone() })
    }
}

/// The qualifier and name of the column that a query gives as `name`.
pub(crate) fn source_column(query: &Query, name: &str) -> Option<(Option<String>, String)> {
    let SetExpr::Select(select) = &*query.body else { return None };
    let mut wildcards = Vec::new();
    for item in &select.projection {
        match item {
            SelectItem::ExprWithAlias { expr, alias } if name_key(&alias.value) == name_key(name) => {
                return column_reference(expr);
            }
            SelectItem::UnnamedExpr(expr) => match column_reference(expr) {
                Some((qualifier, column)) if name_key(&column) == name_key(name) => return Some((qualifier, column)),
                _ => {}
            },
            SelectItem::Wildcard(_) => wildcards.push(None),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                wildcards.push(Some(name_key(&table.0.last()?.as_ident()?.value)));
            }
            _ => {}
        }
    }
    let [qualifier] = &wildcards[..] else { return None };
    Some((qualifier.clone(), name.to_owned()))
}

fn column_reference(expr: &Expr) -> Option<(Option<String>, String)> {
    match expr {
        Expr::Nested(inner) => column_reference(inner),
        Expr::Identifier(name) => Some((None, column_name(name))),
        Expr::CompoundIdentifier(path) => match &path[..] {
            [.., table, name] => Some((Some(name_key(&table.value)), column_name(name))),
            _ => None,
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
        let mut conditions: Vec<_> = select.selection.iter().map(|condition| (condition, false)).collect();
        select.from.iter().for_each(|tree| add_join_conditions(tree, &mut conditions));
        let filters = conditions.into_iter().flat_map(|(condition, is_in_outer_join)| {
            self.filters_in(condition).into_iter().map(move |filter| Filter { is_in_outer_join, ..filter })
        });
        filters.collect()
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
        let name = self.parameter(without_cast(value, &CLAIM_CASTS).0)?;
        let param = self.definition.params.get(name)?;
        let test = |value: String| if param.list { format!("= any({value})") } else { format!("= {value}") };
        Some(Filter {
            qualifier,
            column,
            column_cast,
            claim: param.claim.clone()?,
            test: test(value.to_string()),
            plain_test: test(format!("${name}")),
            is_in_outer_join: false,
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

/// Adds each `on`, and whether its join is an outer one.
fn add_join_conditions<'a>(tree: &'a TableWithJoins, conditions: &mut Vec<(&'a Expr, bool)>) {
    use JoinOperator::*;
    for factor in [&tree.relation].into_iter().chain(tree.joins.iter().map(|join| &join.relation)) {
        if let TableFactor::NestedJoin { table_with_joins, .. } = factor {
            add_join_conditions(table_with_joins, conditions);
        }
    }
    for join in &tree.joins {
        if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)
        | CrossJoin(on) | StraightJoin(on) | Semi(on) | LeftSemi(on) | RightSemi(on) | Anti(on) | LeftAnti(on)
        | RightAnti(on) = &join.join_operator
            && let JoinConstraint::On(condition) = on
        {
            let is_inner = matches!(join.join_operator, Join(_) | Inner(_) | CrossJoin(_) | StraightJoin(_));
            conditions.push((condition, !is_inner));
        }
    }
}
