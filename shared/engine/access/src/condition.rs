//! A condition on one table's columns, which can be written for any alias and in any database's dialect.

use std::{collections::BTreeSet, ops::ControlFlow};

use reportq_catalog::{Mistake, access::AccessFile, name_key, parameters_in};
use reportq_syntax::{Dialect, is_keyword, parse_expression, placeholder};
use sqlparser::{
    ast::{BinaryOperator, Expr, Function, Ident, Spanned, visit_expressions},
    keywords::Keyword,
    tokenizer::{Location, Token, TokenWithSpan, Whitespace},
};

use crate::{
    quote::{quote_name, quote_text},
    schema::StoredTable,
};

const IN_PLACE_OF_A_SUBQUERY: &str = "use `column` and `in`";
/// How the names of the types of numbers start.
const NUMBER_TYPES: [&str; 10] =
    ["bigint", "dec", "double", "float", "int", "numeric", "real", "signed", "smallint", "unsigned"];

/// These functions test their arguments for equality, and convert them as `=` does.
const COMPARING_FUNCTIONS: [&str; 2] = ["field", "nullif"];
const COLLATION_KEEPING_FUNCTIONS: [&str; 4] = ["concat", "concat_ws", "lower", "upper"];

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    parts: Vec<Part>,
    pub comparisons: Vec<Comparison>,
    /// The columns that a pattern or a function matches with a parameter, as in `key like $tenant_id || '#%'`.
    pub matches: Vec<Comparison>,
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

/// A column that the condition tests for being equal to a parameter, or among its values.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub column: String,
    pub parameter: String,
    pub is_with_list: bool,
    /// Nothing is done to the column or the parameter, and nothing else is compared.
    pub is_plain: bool,
    /// One side is cast to a number.
    pub has_numeric_cast: bool,
    /// A cast or a function makes a new value of the parameter. On MySQL, that value has lost the exact collation.
    pub converts_parameter: bool,
}

impl Condition {
    /// The text is in PostgreSQL's dialect, whichever source has the table.
    pub fn parse(text: &str, table: &str) -> Result<Self, String> {
        let (tree, tokens) = parse_expression("where", IN_PLACE_OF_A_SUBQUERY, text).map_err(|error| error.message)?;
        let mut columns = Vec::new();
        let mut comparisons = Vec::new();
        let mut matches = Vec::new();
        let mut plain = Vec::new();
        let mut bracketed = Vec::new();
        let walk = visit_expressions(&tree, |expr| {
            plain.extend(plain_comparison(expr));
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
                _ if is_a_match(expr) => matches.extend(pairs(expr, false)),
                _ => comparisons.extend(compared(expr)),
            }
            ControlFlow::Continue(())
        });
        if let ControlFlow::Break(why) = walk {
            return Err(why);
        }
        Ok(Self { parts: parts(without_brackets(tokens, &bracketed), &columns, &plain)?, comparisons, matches })
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().filter_map(|part| if let Part::Column { name, .. } = part { Some(name) } else { None })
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
        for comparison in self.comparisons.iter_mut().chain(&mut self.matches) {
            comparison.parameter = parameter(&comparison.parameter)?;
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
/// `plain` has where the name of each plainly compared column starts, and the parameter that it is compared with.
fn parts(
    tokens: Vec<TokenWithSpan>,
    columns: &[(Location, Ident)],
    plain: &[(Location, String)],
) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    for TokenWithSpan { token, span } in tokens {
        match columns.iter().find(|(start, name)| *start <= span.start && span.start < name.span.end) {
            Some((_, name)) if name.span == span => {
                let equals = plain.iter().find(|(start, _)| *start == span.start).map(|(_, name)| name.clone());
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

fn unbracketed(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { unbracketed(inner) } else { expr }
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

/// For `column = $name`, `column = any($name)` and `column in ($name)`: where the column's own name starts, and `name`.
fn plain_comparison(test: &Expr) -> Option<(Location, String)> {
    let sides = |column: &Expr, value: &Expr| {
        let column = match unbracketed(column) {
            Expr::Identifier(name) => name,
            Expr::CompoundIdentifier(path) => path.last()?,
            _ => return None,
        };
        Some((column.span.start, placeholder(unbracketed(value))?.0.to_owned()))
    };
    match test {
        Expr::BinaryOp { left, op: BinaryOperator::Eq, right } | Expr::IsNotDistinctFrom(left, right) => {
            sides(left, right).or_else(|| sides(right, left))
        }
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => sides(left, right),
        Expr::InList { expr, list, negated: false } if list.len() == 1 => sides(expr, &list[0]),
        _ => None,
    }
}

pub(crate) fn column_name(ident: &Ident) -> String {
    if ident.quote_style.is_some() { ident.value.clone() } else { ident.value.to_ascii_lowercase() }
}

pub(crate) fn column_of(table: &StoredTable, name: &str) -> Result<String, String> {
    let lacking = || {
        let known = table.columns.iter().map(|column| &column.name);
        format!("`{}` has no column `{name}`{}", table.path.join("."), reportq_catalog::did_you_mean(name, known))
    };
    table.spelling(name).map(str::to_owned).ok_or_else(lacking)
}

fn compared(test: &Expr) -> Vec<Comparison> {
    let is_with_list = match test {
        Expr::BinaryOp { op: BinaryOperator::Eq, left, .. } => matches!(**left, Expr::Tuple(_)),
        Expr::IsNotDistinctFrom(..) => false,
        Expr::Function(call) if is_one_of(call, &COMPARING_FUNCTIONS) => true,
        Expr::AnyOp { compare_op: BinaryOperator::Eq, .. }
        | Expr::BinaryOp { op: BinaryOperator::NotEq | BinaryOperator::Spaceship, .. }
        | Expr::IsDistinctFrom(..)
        | Expr::InList { .. }
        | Expr::Case { operand: Some(_), .. } => true,
        Expr::Between { low, high, .. } if low == high => true,
        _ => return Vec::new(),
    };
    pairs(test, is_with_list)
}

/// Whether it may match a key in another way than by `=`. One that has a comparison inside only wraps that.
fn is_a_match(test: &Expr) -> bool {
    use BinaryOperator::{And, Gt, GtEq, Lt, LtEq, Or};
    let may_match = match test {
        Expr::BinaryOp { op, .. } => !matches!(op, And | Or | Lt | LtEq | Gt | GtEq),
        Expr::Like { .. } | Expr::ILike { .. } | Expr::SimilarTo { .. } | Expr::RLike { .. } => true,
        Expr::Function(_) | Expr::Position { .. } => true,
        _ => false,
    };
    may_match && !has_part(test, |part| !compared(part).is_empty())
}

fn is_one_of(call: &Function, names: &[&str]) -> bool {
    names.contains(&call.name.to_string().to_lowercase().as_str())
}

/// Whether it is a cast or a function of a parameter and of no column, or a search that ignores a parameter's collation.
fn is_converted_parameter(expr: &Expr) -> bool {
    let is_a_search = match expr {
        Expr::Function(call) => is_one_of(call, &["instr", "locate"]),
        _ => matches!(expr, Expr::Position { .. }),
    };
    let converts = match expr {
        Expr::Function(call) => !is_one_of(call, &COLLATION_KEEPING_FUNCTIONS),
        _ => matches!(expr, Expr::Cast { .. } | Expr::Convert { .. } | Expr::Collate { .. }),
    };
    let has_column = has_part(expr, |part| matches!(part, Expr::Identifier(_) | Expr::CompoundIdentifier(_)));
    (is_a_search || (converts && !has_column)) && has_part(expr, |part| placeholder(part).is_some())
}

fn has_part(expr: &Expr, is_sought: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(expr, |part| if is_sought(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

/// Pairs each column of a test with each of its parameters.
fn pairs(test: &Expr, is_with_list: bool) -> Vec<Comparison> {
    let mut columns = BTreeSet::new();
    let mut parameters = BTreeSet::new();
    let mut has_numeric_cast = false;
    // The branches of a `case` are tests of their own.
    let sides = match test {
        Expr::Case { operand: Some(operand), conditions, .. } => {
            conditions.iter().map(|branch| branch.condition.clone()).chain([(**operand).clone()]).collect()
        }
        _ => vec![test.clone()],
    };
    let mut converts_parameter = false;
    let _ = visit_expressions(&sides, |expr| {
        converts_parameter |= is_converted_parameter(expr);
        match expr {
            Expr::Cast { data_type, .. } => {
                let kind = data_type.to_string().to_lowercase();
                has_numeric_cast |=
                    NUMBER_TYPES.iter().any(|start| kind.starts_with(start)) && !kind.starts_with("interval");
            }
            Expr::Identifier(name) => _ = columns.insert(column_name(name)),
            Expr::CompoundIdentifier(path) => columns.extend(path.last().map(column_name)),
            _ => parameters.extend(placeholder(expr).map(|(name, _)| name.to_owned())),
        }
        ControlFlow::<()>::Continue(())
    });
    let pairs = columns.iter().flat_map(|column| parameters.iter().map(move |parameter| (column, parameter)));
    let is_plain = plain_comparison(test).is_some();
    pairs
        .map(|(column, parameter)| Comparison {
            column: column.clone(),
            parameter: parameter.clone(),
            is_with_list,
            is_plain,
            has_numeric_cast,
            converts_parameter,
        })
        .collect()
}

/// The rules of `access.toml` whose `where` does not parse, even if no report reads their tables yet.
pub fn rule_mistakes(file: &AccessFile) -> Vec<Mistake> {
    let mistakes = file.tables.values().filter_map(|rule| {
        let why = Condition::parse(rule.condition.as_ref()?, rule.table_parts().last()?).err()?;
        Some(file.rule_mistake(rule, &why))
    });
    mistakes.collect()
}
