//! A function may read tables where no rule can reach, so a query may call only those that are known not to.

use reportq_catalog::{Mistake, name_key};
use reportq_syntax::{Dialect, is_keyword};
use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan},
};

use super::Restriction;
use crate::{
    calls::{Call, in_tokens, is_refused},
    reads::ReadKind,
    rules::Rules,
    schema::{CalledBy, Origin, StoredFunction, StoredTable, last, schema_of},
};

/// SQL uses these operators without writing them, as in `in`, `between`, `like` and `order by`.
const IMPLIED_OPERATORS: [&str; 12] = ["=", "<>", "<", "<=", ">", ">=", "~", "!~", "~~", "!~~", "~~*", "!~~*"];

pub(super) fn mistakes(restriction: &Restriction, rules: &Rules) -> Vec<Mistake> {
    let dialect = restriction.dialect;
    let calls = in_tokens(dialect, &restriction.query.tokens);
    let mut found: Vec<(usize, String)> = Vec::new();
    let refusal = |name: &str| {
        format!(
            "`{name}()` can read past the access rules, or change what they go by, so a restricted report cannot \
             call it"
        )
    };
    let mut distrust = |line: usize, path: &[String], how: &str| {
        let name = if rules.needs_its_schema(path) { path.join(".") } else { last(path).to_owned() };
        let brackets = if rules.names_a_view(&name) { "()" } else { "" };
        let why = format!(
            "`{}()`{how} is a function of your database, which may read any table where no rule can reach. If it gives \
             only what the caller may see, add \"{name}{brackets}\" to `trusted` {}",
            path.join("."),
            rules.where_to_trust()
        );
        found.extend((!rules.is_trusted_function(path)).then_some((line, why)));
    };
    let mut refused = Vec::new();
    for call in calls.iter().filter(|call| !call.is_field) {
        let is_users = rules.schema.functions.iter().any(|function| {
            function.origin == Origin::User && last(&function.path) == call.name && dialect == Dialect::Postgres
        });
        match &call.qualifier {
            // On MySQL, only a stored function has a schema.
            Some(schema) if dialect == Dialect::MySql => distrust(call.line, &[schema.clone(), call.name.clone()], ""),
            _ if is_refused(dialect, &call.name) && !is_users => refused.push((call.line, refusal(&call.name))),
            _ => {}
        }
    }
    for function in &rules.schema.functions {
        let Some((line, how)) = first_use(function, &calls, restriction, rules) else { continue };
        match function.origin {
            Origin::BuiltIn if is_refused(dialect, last(&function.path)) => {
                refused.push((line, refusal(last(&function.path))))
            }
            Origin::BuiltIn => {}
            Origin::User => distrust(line, &function.path, &how),
        }
        if rules.must_be_in_from(function) && is_called_outside_from(function, &calls, restriction) {
            let name = function.path.join(".");
            refused.push((line, format!("`{name}()` gives tenants' rows, which a rule can filter only in `from`")));
        }
    }
    found.append(&mut refused);
    found.sort();
    found.dedup();
    let keys = ["tables", restriction.table, "query"];
    found.into_iter().map(|(line, why)| restriction.definition.locate_in_sql(&keys, line, why)).collect()
}

fn is_called_outside_from(function: &StoredFunction, calls: &[Call], restriction: &Restriction) -> bool {
    let is_named = |name: &str| name_key(name) == name_key(last(&function.path));
    let in_from = restriction.reads.iter().filter(|read| read.kind == ReadKind::Function && is_named(last(&read.name)));
    let by_name = matches!(function.called_by, CalledBy::Name { .. });
    !by_name || calls.iter().filter(|call| is_named(&call.name)).count() > in_from.count()
}

/// The line on which the query may call a function, and words that say how if it is not by name.
fn first_use(
    function: &StoredFunction,
    calls: &[Call],
    restriction: &Restriction,
    rules: &Rules,
) -> Option<(usize, String)> {
    let mut by_name = calls.iter().filter(|call| name_key(&call.name) == name_key(last(&function.path)));
    let text = restriction.query.text.to_lowercase();
    let has_keyword = |keyword| restriction.query.tokens.iter().any(|token| is_keyword(&token.token, keyword));
    let may_cast = text.contains("::") || has_keyword(Keyword::CAST);
    match &function.called_by {
        CalledBy::Name { is_visible, takes_one, takes_a_row } => {
            // A function in `from` may give single values, and any value may stand in brackets before a period.
            let has_scalar_rows =
                restriction.reads.iter().any(|read| read.kind == ReadKind::Function) || text.contains("unnest");
            let call = by_name.find(|call| match (&call.qualifier, call.is_field) {
                (Some(schema), false) => schema_of(&function.path).is_some_and(|own| schema.starts_with(own)),
                (None, false) => *is_visible,
                (None, true) => *is_visible && *takes_one,
                (Some(table), true) => {
                    *is_visible
                        && *takes_one
                        && (*takes_a_row || has_scalar_rows)
                        && !is_column(table, &call.name, restriction, rules)
                }
            });
            call.map(|call| (call.line, String::new()))
        }
        CalledBy::Operator { symbol, is_visible } => {
            let may_be_written = IMPLIED_OPERATORS.contains(&symbol.as_str()) || text.contains(symbol);
            let may_be_found = *is_visible || has_keyword(Keyword::OPERATOR);
            (may_be_written && may_be_found).then(|| (1, format!(", which is behind the operator `{symbol}`,")))
        }
        CalledBy::Cast => may_cast.then(|| (1, ", which is behind a cast,".into())),
        CalledBy::Domain(name) => casts_to(&restriction.query.tokens, name)
            .then(|| (1, format!(", which checks a value of the type `{name}`,"))),
        // On MySQL, a function that the query does not name was described for a rule.
        CalledBy::Anything if restriction.dialect == Dialect::MySql => {
            by_name.next().map(|call| (call.line, String::new()))
        }
        CalledBy::Anything => Some((by_name.next().map_or(1, |call| call.line), String::new())),
    }
}

/// Whether the query has `::name` or `cast(… as name)`, with or without a schema.
fn casts_to(tokens: &[TokenWithSpan], name: &str) -> bool {
    let token = |at: usize, step: isize| Some(&tokens.get(at.checked_add_signed(step)?)?.token);
    let is_its_name =
        |at: &usize| matches!(&tokens[*at].token, Token::Word(word) if name_key(&word.value) == name_key(name));
    (0..tokens.len()).filter(is_its_name).any(|at| {
        let before = token(at, if token(at, -1) == Some(&Token::Period) { -3 } else { -1 });
        let ends_a_cast = matches!(token(at, 1), Some(Token::RParen | Token::LBracket));
        before.is_some_and(|before| *before == Token::DoubleColon || (is_keyword(before, Keyword::AS) && ends_a_cast))
    })
}

/// Whether `table.name` is sure to be a column, which PostgreSQL prefers to a function. This is true only if every
/// use of `table` refers to a stored table that has the column.
fn is_column(table: &str, name: &str, restriction: &Restriction, rules: &Rules) -> bool {
    let is_called = |token: &Token| matches!(token, Token::Word(word) if name_key(&word.value) == name_key(table));
    let tokens = &restriction.query.tokens;
    let namings = (0..tokens.len()).filter(|at| {
        is_called(&tokens[*at].token) && tokens.get(at + 1).is_none_or(|next| next.token != Token::Period)
    });
    let with_the_column = restriction.reads.iter().filter(|read| {
        let called = read.alias.as_ref().map_or(last(&read.name), |alias| &alias.name.value);
        let has_it = |found: &StoredTable| found.columns.iter().any(|column| column.name == name);
        read.kind == ReadKind::Table
            && name_key(called) == name_key(table)
            && read.alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
            && rules.schema.found(&read.name).is_some_and(has_it)
    });
    // PostgreSQL makes up a name for a function that has no alias, and no token shows it.
    let has_unnamed = restriction.reads.iter().any(|read| read.kind == ReadKind::Function && read.alias.is_none());
    let namings = namings.count();
    !has_unnamed && namings > 0 && namings == with_the_column.count()
}
