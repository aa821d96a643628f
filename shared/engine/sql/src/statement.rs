//! The SQL as a tree: what it names, and the rewriting that comes before planning.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
};

use datafusion::sql::{
    parser::Statement as Tree,
    sqlparser::ast::{
        self, BinaryOperator, Distinct, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList,
        FunctionArguments, Ident, ObjectName, OrderBy, OrderByKind, Select, SelectFlavor, SelectItem, SetExpr,
        TableFactor, UnaryOperator, Value, VisitMut, VisitorMut, visit_expressions,
    },
};
use reportq_catalog::Definition;
use reportq_syntax::{parse_sql, placeholder};
use reportq_table::{
    Located, SourceError,
    name::{self, Wanted},
};

use crate::{combine, functions, params};

pub struct Statement {
    query: Box<ast::Query>,
    names: Names,
}

/// Every map is by folded name.
#[derive(Default)]
struct Names {
    /// The first line of each identifier.
    lines: HashMap<String, usize>,
    /// How the author spelled the result's columns and the aliases that may become such.
    headers: HashMap<String, String>,
    /// How often each table or `with` name is read from.
    relations: HashMap<String, usize>,
    aliases: HashMap<String, String>,
    /// The aliases of expressions that divide.
    quotients: HashSet<String>,
    has_wildcard: bool,
}

impl Statement {
    pub fn of(definition: &Definition) -> Result<Self, Located> {
        let mut query = parse_sql(definition)
            .map_err(|error| Located { error: SourceError::sql(error.message), line: error.line })?;
        let mut rewriter = Rewriter { definition, names: Names::default() };
        name_results(&mut query.body, &mut rewriter.names.headers);
        match query.visit(&mut rewriter) {
            ControlFlow::Break(mistake) => Err(mistake),
            ControlFlow::Continue(()) => Ok(Self { query, names: rewriter.names }),
        }
    }

    pub(crate) fn tree(&self) -> Tree {
        Tree::Statement(Box::new(ast::Statement::Query(self.query.clone())))
    }

    pub fn reads(&self, table: &str) -> bool {
        self.names.relations.contains_key(&name::key(table))
    }

    /// A `with` query that is named twice reads its tables twice, so any repeat counts.
    pub fn may_reread(&self) -> bool {
        self.names.relations.values().any(|count| *count > 1)
    }

    pub fn wanted(&self) -> Wanted {
        if self.names.has_wildcard { Wanted::All } else { Wanted::Keys(self.names.lines.keys().cloned().collect()) }
    }

    pub fn has_wildcard(&self) -> bool {
        self.names.has_wildcard
    }

    pub(crate) fn line_of(&self, key: &str) -> Option<usize> {
        self.names.lines.get(key).copied()
    }

    pub(crate) fn header(&self, key: &str) -> Option<&str> {
        self.names.headers.get(key).map(String::as_str)
    }

    pub(crate) fn is_quotient(&self, key: &str) -> bool {
        self.names.quotients.contains(key)
    }

    pub(crate) fn table_called(&self, alias: &str) -> Option<&str> {
        self.names.aliases.get(alias).map(String::as_str)
    }
}

/// Heads each result column as it was written, before any rewriting shows in its name.
fn name_results(body: &mut SetExpr, headers: &mut HashMap<String, String>) {
    let select = match body {
        SetExpr::Select(select) => select,
        SetExpr::Query(query) => return name_results(&mut query.body, headers),
        SetExpr::SetOperation { left, .. } => return name_results(left, headers),
        _ => return,
    };
    let has_all = select.projection.iter().any(|item| item.to_string() == "*");
    let mut seen = HashSet::new();
    for (position, item) in select.projection.iter_mut().enumerate() {
        let written = match item {
            SelectItem::UnnamedExpr(Expr::Identifier(ident)) | SelectItem::ExprWithAlias { alias: ident, .. } => {
                ident.value.clone()
            }
            SelectItem::UnnamedExpr(Expr::CompoundIdentifier(parts)) => {
                parts.last().map(|last| last.value.clone()).unwrap_or_default()
            }
            SelectItem::UnnamedExpr(expr) => {
                let written = expr.to_string();
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', &written) };
                written
            }
            _ => continue,
        };
        let mut key = name::key(&written);
        // DataFusion refuses a name twice. The repeat is planned under another, and headed by its own.
        let repeats = !seen.insert(key.clone()) || (has_all && matches!(item, SelectItem::UnnamedExpr(_)));
        if repeats && let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item {
            key = format!("{key} #{position}");
            *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', &key) };
        }
        headers.entry(key).or_insert(written);
    }
}

struct Rewriter<'a> {
    definition: &'a Definition,
    names: Names,
}

impl Rewriter<'_> {
    fn is_list_param(&self, expr: &Expr) -> bool {
        placeholder(expr).and_then(|(name, _)| self.definition.params.get(name)).is_some_and(|param| param.list)
    }
}

impl VisitorMut for Rewriter<'_> {
    type Break = Located;

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Located> {
        // For `from t` alone, DataFusion would give rows with no columns.
        if select.flavor == SelectFlavor::FromFirstNoSelect {
            select.projection.push(SelectItem::Wildcard(Default::default()));
            select.flavor = SelectFlavor::Standard;
        }
        for item in &select.projection {
            match item {
                SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..) => self.names.has_wildcard = true,
                SelectItem::ExprWithAlias { alias, expr } => {
                    self.names.headers.entry(name::key(&alias.value)).or_insert_with(|| alias.value.clone());
                    self.names.quotients.extend(divides(expr).then(|| name::key(&alias.value)));
                }
                _ => {}
            }
        }
        self.names.has_wildcard |= combine::has_natural_join(select);
        flow(combine::keep_join_keys(select))
    }

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Located> {
        self.names.has_wildcard |= !query.pipe_operators.is_empty();
        flow(combine::refuse_counted_sets(&query.body))
    }

    /// DataFusion finds an aliased expression only by its alias, after `distinct` or where the alias is a column's name.
    fn post_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Located> {
        if let (SetExpr::Select(select), Some(OrderBy { kind: OrderByKind::Expressions(keys), .. })) =
            (&*query.body, &mut query.order_by)
        {
            // A bare name may itself be an alias.
            let is_distinct = select.distinct == Some(Distinct::Distinct);
            for key in
                keys.iter_mut().filter(|key| is_distinct || !matches!(key.expr, Expr::Identifier(_) | Expr::Value(_)))
            {
                let alias = select.projection.iter().find_map(|item| match item {
                    SelectItem::ExprWithAlias { expr, alias } if *expr == key.expr => Some(alias.clone()),
                    _ => None,
                });
                key.expr = alias.map_or_else(|| key.expr.clone(), Expr::Identifier);
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Located> {
        self.names.has_wildcard |= matches!(factor, TableFactor::NestedJoin { .. });
        if let TableFactor::Table { name, alias, args: None, .. } = factor
            && let Some(table) = name.0.last().and_then(|part| part.as_ident())
        {
            *self.names.relations.entry(table.value.clone()).or_default() += 1;
            self.names.has_wildcard |= alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
            if self.definition.tables.keys().any(|written| name::key(written) == table.value) {
                self.names.aliases.insert(
                    alias.as_ref().map_or(&table.value, |alias| &alias.name.value).clone(),
                    table.value.clone(),
                );
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_ident(&mut self, ident: &mut Ident) -> ControlFlow<Located> {
        ident.value = name::key(&ident.value);
        self.names.lines.entry(ident.value.clone()).or_insert((ident.span.start.line as usize).max(1));
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Located> {
        let (item, list, is_negated) = match &*expr {
            Expr::InList { expr, list, negated } if list.len() == 1 => (expr, &list[0], *negated),
            Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => (left, &**right, false),
            Expr::AllOp { left, compare_op: BinaryOperator::NotEq, right } => (left, &**right, true),
            _ => return ControlFlow::Continue(()),
        };
        if self.is_list_param(list) {
            let is_in = call(params::IS_IN, [*item.clone(), list.clone()]);
            *expr = if is_negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: is_in.into() } } else { is_in };
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Located> {
        if let Some((name, line)) = placeholder(expr) {
            if !self.definition.params.contains_key(name) {
                return ControlFlow::Break(Located {
                    error: reportq_table::undeclared(name, self.definition),
                    line: Some(line),
                });
            }
            *expr = call(params::FUNCTION, [Expr::value(Value::SingleQuotedString(name.to_owned()))]);
        } else if let Expr::Function(average) = expr
            && is_average(average)
        {
            // DataFusion's own cuts a decimal's average short, and does not round it.
            let parts = ["sum", "count"].map(|name| Expr::Function(Function { name: named(name), ..average.clone() }));
            *expr = call(functions::MEAN, parts);
        } else if let Expr::Function(function) = expr
            && let Some(respelled) = respell(function)
        {
            *expr = respelled;
        }
        ControlFlow::Continue(())
    }
}

fn flow(outcome: Result<(), SourceError>) -> ControlFlow<Located> {
    outcome.map_or_else(|error| ControlFlow::Break(error.into()), ControlFlow::Continue)
}

fn divides(expr: &Expr) -> bool {
    let stop_at_division = |part: &Expr| match part {
        Expr::BinaryOp { op: BinaryOperator::Divide, .. } => ControlFlow::Break(()),
        Expr::Function(call) if is_average(call) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(expr, stop_at_division).is_break()
}

/// Everyday functions that DataFusion lacks, or whose results have no sign and so cannot be subtracted.
fn respell(function: &Function) -> Option<Expr> {
    let FunctionArguments::List(list) = &function.args else { return None };
    let plain = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(Box::new(value.clone())),
        _ => None,
    };
    let cast = |expr, data_type| Expr::Cast { kind: ast::CastKind::Cast, expr, data_type, format: None };
    Some(match (function.name.to_string().as_str(), &list.args[..]) {
        ("rank" | "dense_rank" | "row_number" | "ntile" | "array_length" | "cardinality", _) => {
            cast(Expr::Function(function.clone()).into(), ast::DataType::BigInt(None))
        }
        ("date", [moment]) => cast(plain(moment)?, ast::DataType::Date),
        ("mod", [left, right]) => {
            Expr::BinaryOp { left: plain(left)?, op: BinaryOperator::Modulo, right: plain(right)? }
        }
        _ => return None,
    })
}

fn is_average(call: &Function) -> bool {
    matches!(call.name.to_string().to_lowercase().as_str(), "avg" | "mean")
}

fn named(name: &str) -> ObjectName {
    vec![Ident::new(name)].into()
}

fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let args = arguments.into_iter().map(|argument| FunctionArg::Unnamed(argument.into())).collect();
    Expr::Function(Function {
        name: named(name),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        within_group: Vec::new(),
        filter: None,
        null_treatment: None,
        over: None,
    })
}
