//! A condition on one table's columns, which can be written for any alias and in any database's dialect.

use std::ops::ControlFlow;

use reportq_catalog::{Mistake, access::AccessFile, name_key, parameters_in};
use reportq_syntax::{Dialect, is_keyword, parse_expression, placeholder};
use sqlparser::{
    ast::{BinaryOperator, Expr, Ident, Spanned, visit_expressions},
    keywords::Keyword,
    tokenizer::{Location, Token, TokenWithSpan, Whitespace},
};

use crate::{
    expression::{arguments, column_name, function_name, unbracketed},
    predicate::{Predicate, predicates},
    quote::{quote_name, quote_text},
    schema::StoredTable,
};

const IN_PLACE_OF_A_SUBQUERY: &str = "use `column` and `in`";
/// The built-in functions that give the present day or time, in any of the databases.
const CLOCKS: [&str; 16] = [
    "clock_timestamp",
    "curdate",
    "current_date",
    "current_time",
    "current_timestamp",
    "curtime",
    "localtime",
    "localtimestamp",
    "now",
    "statement_timestamp",
    "sysdate",
    "transaction_timestamp",
    "unix_timestamp",
    "utc_date",
    "utc_time",
    "utc_timestamp",
];

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    parts: Vec<Part>,
    pub predicates: Vec<Predicate>,
}

#[derive(Clone, Debug)]
enum Part {
    Code(Token),
    Space,
    Column {
        name: String,
        /// The parameter that the column is compared with here, with nothing done to either.
        equals: Option<String>,
        /// SQL to write in its place, with `{}` for the column.
        form: Option<&'static str>,
    },
    Parameter(String),
}

impl Condition {
    /// The text is in PostgreSQL's dialect, whichever source has the table.
    pub fn parse(text: &str, table: &str) -> Result<Self, String> {
        let (tree, tokens) = parse_expression("where", IN_PLACE_OF_A_SUBQUERY, text).map_err(|error| error.message)?;
        let mut columns = Vec::new();
        let mut bracketed = Vec::new();
        let walk = visit_expressions(&tree, |expr| {
            match expr {
                Expr::Identifier(name) => columns.push((name.span.start, name.clone())),
                Expr::CompoundIdentifier(path) => match &path[..] {
                    [own, name] if name_key(&own.value) == name_key(table) => {
                        columns.push((own.span.start, name.clone()));
                    }
                    _ => return ControlFlow::Break(format!("`{expr}` is not a column of `{table}`")),
                },
                Expr::BinaryOp { left, op: BinaryOperator::Eq, right } if left == right => {
                    return ControlFlow::Break(format!("`{expr}` holds for every row; a claim is written with `$`"));
                }
                Expr::BinaryOp { left, op: BinaryOperator::Or, right } if is_and(left) || is_and(right) => {
                    return ControlFlow::Break(
                        "it mixes `and` with `or`; add brackets to say which comes first".into(),
                    );
                }
                Expr::Nested(inner) => bracketed.extend(placeholder(unbracketed(inner)).map(|_| inner.span().start)),
                _ => {}
            }
            ControlFlow::Continue(())
        });
        if let ControlFlow::Break(why) = walk {
            return Err(why);
        }
        let predicates = predicates(&tree);
        Ok(Self { parts: parts(without_brackets(tokens, &bracketed), &columns, &predicates)?, predicates })
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().filter_map(|part| if let Part::Column { name, .. } = part { Some(name) } else { None })
    }

    /// The names of the functions that it calls, in lower case and without their schemas.
    pub fn functions(&self) -> Vec<String> {
        let mut names = Vec::new();
        for predicate in &self.predicates {
            let _ = visit_expressions(&predicate.expr, |part| {
                names.extend(matches!(part, Expr::Function(_)).then(|| function_name(part)));
                ControlFlow::<()>::Continue(())
            });
        }
        names
    }

    /// A call of `current_setting`, or one without arguments that does not read the clock, such as `current_user`.
    pub fn session_dependent_call(&self) -> Option<String> {
        let reads_session = |part: &Expr| {
            let name = function_name(part);
            let is_clock = CLOCKS.contains(&name.as_str());
            name == "current_setting" || (!name.is_empty() && !is_clock && arguments(part).is_empty())
        };
        self.predicates.iter().find_map(|predicate| {
            let search = visit_expressions(&predicate.expr, |part| {
                if reads_session(part) { ControlFlow::Break(part.to_string()) } else { ControlFlow::Continue(()) }
            });
            search.break_value()
        })
    }

    /// Spells each column as the table does, and each `$name` as the parameter that has its value.
    pub fn bind(
        mut self,
        table: &StoredTable,
        parameter: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Self, String> {
        for part in &mut self.parts {
            match part {
                Part::Column { name, equals, .. } => {
                    *name = column_of(table, name)?;
                    *equals = equals.as_deref().map(&parameter).transpose()?;
                }
                Part::Parameter(name) => *name = parameter(name)?,
                Part::Code(_) | Part::Space => {}
            }
        }
        for predicate in &mut self.predicates {
            predicate.rename_parameters(&parameter)?;
        }
        Ok(self)
    }

    /// The columns that it uses otherwise than in a plain comparison with a parameter, as in `tenant_id is null`.
    pub fn columns_used_otherwise(&self) -> impl Iterator<Item = &String> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Column { name, equals: None, .. } = part { Some(name) } else { None })
    }

    /// The condition as our own SQL's parser reads it.
    pub fn to_expression(&self, alias: &str) -> Result<Expr, String> {
        let parsed = parse_expression("where", IN_PLACE_OF_A_SUBQUERY, &self.write(Dialect::Postgres, alias)?);
        parsed.map(|(expression, _)| expression).map_err(|error| error.message)
    }

    /// Changes how a column is written where it is compared with a parameter. `form_of` gets the names of both.
    /// Gives `None` if it changes nothing.
    pub fn with_forms(&self, form_of: impl Fn(&str, &str) -> Option<&'static str>) -> Option<Self> {
        let mut changed = self.clone();
        let mut is_changed = false;
        for part in &mut changed.parts {
            if let Part::Column { name, equals: Some(parameter), form } = part {
                *form = form_of(name, parameter);
                is_changed |= form.is_some();
            }
        }
        is_changed.then_some(changed)
    }

    /// Every column is qualified by `alias`, so none can be taken for a column of another table.
    pub fn write(&self, dialect: Dialect, alias: &str) -> Result<String, String> {
        let mut text = String::new();
        let mut parts = self.parts.iter().enumerate();
        while let Some((at, part)) = parts.next() {
            // MySQL and Athena have no `= any (array)`.
            if let Some((words, length)) = self.as_in_list(at).filter(|_| dialect != Dialect::Postgres) {
                text += words;
                parts.nth(length - 2);
                continue;
            }
            text += &match part {
                Part::Space => " ".to_owned(),
                Part::Column { name, form, .. } => {
                    form.unwrap_or("{}").replace("{}", &format!("{alias}.{}", quote_name(dialect, name)))
                }
                Part::Parameter(name) => format!("${name}"),
                Part::Code(Token::SingleQuotedString(string)) => quote_text(dialect, string),
                Part::Code(Token::StringConcat) if dialect == Dialect::MySql => {
                    return Err("MySQL reads `||` as `or`; write `concat(a, b)`".into());
                }
                Part::Code(Token::DoubleColon) if dialect != Dialect::Postgres => {
                    return Err("only PostgreSQL has `::`; write `cast(a as type)`".into());
                }
                Part::Code(token) => token.to_string(),
            };
        }
        Ok(text.trim().to_owned())
    }

    /// The words that replace a `= any` or `<> all` which starts at this part, and how many parts that has.
    fn as_in_list(&self, at: usize) -> Option<(&'static str, usize)> {
        let (quantifier, words) = match &self.parts[at] {
            Part::Code(Token::Eq) => (Keyword::ANY, " in "),
            Part::Code(Token::Neq) => (Keyword::ALL, " not in "),
            _ => return None,
        };
        let spaces = self.parts[at + 1..].iter().position(|part| !matches!(part, Part::Space))?;
        let is_quantified = matches!(&self.parts[at + 1 + spaces], Part::Code(next) if is_keyword(next, quantifier));
        is_quantified.then_some((words, spaces + 2))
    }
}

/// `columns` has where each reference to a column starts, and the column's own name, with which it ends.
fn parts(
    tokens: Vec<TokenWithSpan>,
    columns: &[(Location, Ident)],
    predicates: &[Predicate],
) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    for TokenWithSpan { token, span } in tokens {
        match columns.iter().find(|(start, name)| *start <= span.start && span.start < name.span.end) {
            Some((_, name)) if name.span == span => {
                let plain = predicates.iter().find(|predicate| predicate.plain_column == Some(span.start));
                let equals = plain.and_then(|predicate| predicate.parameters.first().cloned());
                parts.push(Part::Column { name: column_name(name), equals, form: None });
            }
            Some(_) => {}
            None => parts.push(match token {
                // The catalog finds a rule's claims in its text, and would count one that is only in a comment.
                Token::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)) => {
                    return Err("it has a SQL comment; write that outside the string, after a `#`".into());
                }
                Token::Whitespace(_) => Part::Space,
                _ if is_keyword(&token, Keyword::USER) => {
                    return Err("`user` is the database's user; put a column of that name in double quotes".into());
                }
                Token::Colon => return Err("a claim is written with `$`, and not with `:`".into()),
                Token::Placeholder(written) => Part::Parameter(written.trim_start_matches('$').to_owned()),
                Token::SingleQuotedString(text) if parameters_in(&text).any(|name| name.len() + 1 == text.len()) => {
                    return Err(format!("'{text}' is plain text; write the claim without quotes"));
                }
                Token::SingleQuotedString(_) => Part::Code(token),
                _ if token.to_string().contains(['\'', '$']) => {
                    return Err("write each string between plain single quotes".into());
                }
                _ => Part::Code(token),
            }),
        }
    }
    Ok(parts)
}

fn is_and(expr: &Expr) -> bool {
    matches!(expr, Expr::BinaryOp { op: BinaryOperator::And, .. })
}

/// Removes one pair of brackets around the parameter at each of these places. A source makes a claim's comparison exact
/// only where it sees the parameter beside the `=`.
fn without_brackets(mut tokens: Vec<TokenWithSpan>, parameters: &[Location]) -> Vec<TokenWithSpan> {
    for start in parameters {
        let before = tokens.iter().rposition(|token| token.token == Token::LParen && token.span.start < *start);
        let after = tokens.iter().position(|token| token.token == Token::RParen && token.span.start > *start);
        for at in before.into_iter().chain(after) {
            tokens[at].token = Token::Whitespace(Whitespace::Space);
        }
    }
    tokens
}

pub(crate) fn column_of(table: &StoredTable, name: &str) -> Result<String, String> {
    let lacking = || {
        let known = table.columns.iter().map(|column| &column.name);
        format!("`{}` has no column `{name}`{}", table.path.join("."), reportq_catalog::did_you_mean(name, known))
    };
    table.spelling(name).map(str::to_owned).ok_or_else(lacking)
}

/// The rules of `access.toml` whose `where` does not parse, even if no report reads their tables yet.
pub fn rule_mistakes(file: &AccessFile) -> Vec<Mistake> {
    let mistakes = file.tables.values().filter_map(|rule| {
        let why = Condition::parse(rule.condition.as_ref()?, rule.table_parts().last()?).err()?;
        Some(file.rule_mistake(rule, &why))
    });
    mistakes.collect()
}
