//! The select list, with each `*` spelled out.

use sqlparser::ast::{
    self, ExcludeSelectItem, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::{
    Output, key_of, last_ident,
    scope::{Reach, Scope, by_position, name_parts},
};
use crate::refusal::{Refusal, Result, refuse};

#[derive(Clone)]
pub(super) struct Item {
    pub header: String,
    pub key: String,
    pub expr: ast::Expr,
    pub has_alias: bool,
}

impl Item {
    pub fn of(output: &Output, expr: ast::Expr) -> Self {
        Self { header: output.header.clone(), key: output.key.clone(), expr, has_alias: false }
    }

    fn unnamed(expr: &ast::Expr) -> Self {
        let header = name_parts(expr).and_then(<[_]>::last).map_or_else(|| expr.to_string(), |name| name.value.clone());
        Self {
            key: implied_name(expr).unwrap_or_else(|| reportq_table::name::key(&header)),
            header,
            expr: expr.clone(),
            has_alias: false,
        }
    }

    /// The item that a key means by its number or its bare name, among `items`.
    pub fn referred_to(items: &[Self], key: &ast::Expr, scope: &Scope) -> Result<Option<usize>> {
        match key {
            ast::Expr::Nested(inner) => Self::referred_to(items, inner, scope),
            ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(number, _), span }) => match number.parse()
            {
                Ok(position @ 1..) if position <= items.len() => Ok(Some(position - 1)),
                _ => Err(Refusal::new(format!("the select list has no column number {number}"))
                    .on_line(span.start.line as usize)),
            },
            ast::Expr::Identifier(name) => {
                let mut found = items.iter().enumerate().filter(|(_, item)| item.key == key_of(name));
                let Some((at, first)) = found.next() else { return Ok(None) };
                // A column that is selected as it is wins over an alias that differs only in letter case.
                let mut others = found.filter(|(_, other)| other.header == first.header || !other.has_alias);
                if others.any(|(_, other)| scope.signature(&other.expr) != scope.signature(&first.expr)) {
                    return Err(Refusal::new("several columns of the result have this name; use its number")
                        .at(name.span.start.line as usize, name));
                }
                Ok(Some(at))
            }
            _ => Ok(None),
        }
    }

    /// The first `shown` items can be named or numbered.
    pub fn find_or_add(items: &mut Vec<Self>, shown: usize, key: &ast::Expr, scope: &Scope) -> Result<usize> {
        let same = || {
            let signature = scope.signature(key);
            items.iter().position(|item| scope.signature(&item.expr) == signature)
        };
        Ok(Self::referred_to(&items[..shown], key, scope)?.or_else(same).unwrap_or_else(|| {
            items.push(Self::unnamed(key));
            items.len() - 1
        }))
    }
}

/// The name that PostgreSQL gives an expression with no alias: that of the column or function inside its casts.
fn implied_name(expr: &ast::Expr) -> Option<String> {
    use ast::Expr::*;
    match expr {
        Identifier(_) | CompoundIdentifier(_) => name_parts(expr)?.last().map(key_of),
        Nested(inner)
        | Cast { expr: inner, .. }
        | Collate { expr: inner, .. }
        | CompoundFieldAccess { root: inner, .. } => implied_name(inner),
        Case { else_result, .. } => implied_name(else_result.as_ref()?),
        Function(call) => last_ident(&call.name).ok().map(key_of),
        Extract { .. } => Some("extract".into()),
        Floor { .. } => Some("floor".into()),
        Ceil { .. } => Some("ceil".into()),
        Subquery(query) => match query.body.as_select()?.projection.first()? {
            SelectItem::UnnamedExpr(inner) => implied_name(inner),
            SelectItem::ExprWithAlias { alias, .. } => Some(key_of(alias)),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn of_select(select: &ast::Select, scope: &Scope) -> Result<Vec<Item>> {
    if select.flavor == SelectFlavor::FromFirstNoSelect {
        return star(None, &WildcardAdditionalOptions::default(), scope);
    }
    let mut items = Vec::new();
    for item in &select.projection {
        match item {
            SelectItem::UnnamedExpr(expr) => items.push(Item::unnamed(expr)),
            // The parser takes PostgreSQL's operator for an alias.
            SelectItem::ExprWithAlias { alias, .. } if alias.quote_style.is_none() && key_of(alias) == "isnull" => {
                refuse!("write `is null` for `isnull`")
            }
            SelectItem::ExprWithAlias { expr, alias } => items.push(Item {
                header: alias.value.clone(),
                key: key_of(alias),
                expr: expr.clone(),
                has_alias: true,
            }),
            SelectItem::Wildcard(options) if !select.from.is_empty() => items.extend(star(None, options, scope)?),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                items.extend(star(Some(key_of(last_ident(table)?)), options, scope)?);
            }
            _ => refuse!("`{item}` cannot be selected here; name the columns"),
        }
    }
    Ok(items)
}

fn star(table: Option<String>, options: &WildcardAdditionalOptions, scope: &Scope) -> Result<Vec<Item>> {
    if let Some(table) = table.as_ref().filter(|table| !scope.tables.contains(table)) {
        refuse!("no table is called `{table}` here");
    } else if options.opt_ilike.is_some() || options.opt_rename.is_some() || options.opt_alias.is_some() {
        refuse!("`*` takes only `exclude (…)` and `replace (…)`");
    }
    let shown = scope.columns.iter().enumerate().filter(|(_, column)| match table {
        Some(_) => column.table == table && column.reach != Reach::ByName,
        None => column.reach == Reach::Everywhere,
    });
    let mut items: Vec<_> = shown.map(|(at, column)| Item::of(&column.output, by_position(at))).collect();
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    let mut dropped = excluded.iter().map(last_ident).collect::<Result<Vec<_>>>()?;
    dropped.extend(
        options
            .opt_except
            .iter()
            .flat_map(|except| std::iter::once(&except.first_element).chain(&except.additional_elements)),
    );
    let replaced = || options.opt_replace.iter().flat_map(|replace| &replace.items);
    // A table with no rows may not tell its columns, and then has none to leave out.
    let mut named = dropped.iter().copied().chain(replaced().map(|replace| &replace.column_name));
    if let Some(unknown) = named.find(|name| !items.is_empty() && !items.iter().any(|item| item.key == key_of(name))) {
        refuse!(
            "`*` has no column `{unknown}`{}",
            reportq_catalog::did_you_mean(&unknown.value, items.iter().map(|item| &item.header))
        );
    }
    items.retain(|item| !dropped.iter().any(|name| key_of(name) == item.key));
    for replace in replaced() {
        items
            .iter_mut()
            .filter(|item| item.key == key_of(&replace.column_name))
            .for_each(|item| item.expr = replace.expr.clone());
    }
    Ok(items)
}
