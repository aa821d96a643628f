//! Refuses the forms that the parser could read otherwise than the database does, since a table could hide in one.

use std::ops::ControlFlow;

use reportq_syntax::{DatabaseQuery, Dialect, SyntaxError, is_keyword};
use sqlparser::{
    ast::{Ident, Query, Select, SetExpr, Visit, Visitor},
    keywords::Keyword,
    tokenizer::{Location, Token, TokenWithSpan},
};

/// The words that start a part of a query in which tables are read.
const STRUCTURE: [Keyword; 5] = [Keyword::FROM, Keyword::JOIN, Keyword::SELECT, Keyword::STRAIGHT_JOIN, Keyword::TABLE];

pub(super) fn check(dialect: Dialect, query: &DatabaseQuery) -> Result<(), SyntaxError> {
    for (at, token) in query.tokens.iter().enumerate() {
        if let Some(why) = ambiguous_token(dialect, &query.tokens[at..]) {
            return Err(SyntaxError { message: why.into(), line: Some(token.span.start.line as usize) });
        }
    }
    let mut guard = Guard { tokens: &query.tokens, selects: Vec::new(), from_clauses: 0 };
    if let ControlFlow::Break(error) = query.tree.visit(&mut guard) {
        return Err(error);
    }
    let mut keywords = (0..query.tokens.len()).filter(|at| is_structure(&query.tokens, *at));
    match keywords.find(|at| {
        is_keyword(&query.tokens[*at].token, Keyword::SELECT) && !guard.selects.contains(&query.tokens[*at].span.start)
    }) {
        Some(at) => Err(misread(&query.tokens[at])),
        None => check_from_clauses(&query.tokens, guard.from_clauses),
    }
}

/// Counts the `from` clauses by the tokens alone, so that one which the parser took for something else is noticed.
fn check_from_clauses(tokens: &[TokenWithSpan], parsed: usize) -> Result<(), SyntaxError> {
    // For each open bracket, this says whether a `select` has started in it. Any other `from` is a function's.
    let mut has_select = vec![false];
    let mut clauses = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let follows_distinct = at > 0 && is_keyword(&tokens[at - 1].token, Keyword::DISTINCT);
        let is = |keyword| is_keyword(&token.token, keyword) && is_structure(tokens, at);
        match (&token.token, has_select.last_mut()) {
            (Token::LParen, _) => has_select.push(false),
            (Token::RParen, _) => _ = has_select.pop(),
            (_, Some(has_select)) if is(Keyword::SELECT) => *has_select = true,
            (_, Some(true)) if is(Keyword::FROM) && !follows_distinct => clauses.push(token),
            _ => {}
        }
    }
    match clauses.last() {
        Some(last) if clauses.len() > parsed => Err(misread(last)),
        _ => Ok(()),
    }
}

/// Why the tokens at the start of `tokens` may be cut otherwise by the database. Only the kinds of token that are known
/// to end at the same place in both may hold a quote, a dollar or the start of a comment.
fn ambiguous_token(dialect: Dialect, tokens: &[TokenWithSpan]) -> Option<&'static str> {
    let following = tokens.get(1).map(|next| &next.token);
    let touching = following.filter(|_| tokens[1].span.start == tokens[0].span.end);
    let is_name = |text: &str| {
        !text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let (is_sound, why) = match &tokens[0].token {
        Token::SingleQuotedString(_) | Token::NationalStringLiteral(_) | Token::UnicodeStringLiteral(_) => return None,
        Token::EscapedStringLiteral(_) => {
            (!matches!(following, Some(Token::SingleQuotedString(_))), "a string goes on in another")
        }
        Token::DoubleQuotedString(text) => (
            !text.contains('"'),
            "by its `sql_mode`, MySQL may end a string in double quotes elsewhere; use single quotes",
        ),
        Token::HexStringLiteral(digits) | Token::SingleQuotedByteStringLiteral(digits) => {
            (digits.chars().all(|c| c.is_ascii_hexdigit()), "a string of bits or bytes holds more than digits")
        }
        Token::DollarQuotedString(string) => (
            dialect == Dialect::Postgres && string.tag.as_deref().is_none_or(is_name),
            "a string in dollar quotes has an unusual tag",
        ),
        Token::Placeholder(written) => (
            written.strip_prefix('$').is_some_and(|name| !name.is_empty() && is_name(name))
                && !matches!(touching, Some(Token::Word(_) | Token::Placeholder(_) | Token::DollarQuotedString(_))),
            "a parameter is written as `$name`, with a space after it",
        ),
        Token::Word(word) if word.quote_style.is_some() => return None,
        Token::Word(word) if dialect == Dialect::MySql && word.value.contains('@') => {
            let name = word.value.trim_start_matches('@');
            let ends_in_period = touching == Some(&Token::Period)
                && tokens.get(2).is_none_or(|after| after.span.start != tokens[1].span.end);
            (!name.is_empty() && is_name(name) && !ends_in_period, "a variable is written as `@name`")
        }
        Token::AtSign | Token::AtAt | Token::LBracket if dialect == Dialect::MySql => {
            (false, "a variable is written as `@name`, and a name is quoted in backticks")
        }
        Token::Word(word) if word.value.contains('.') => (false, "a number runs into a word; put a space between them"),
        Token::Word(word) => (
            !(dialect == Dialect::Postgres
                && word.value.eq_ignore_ascii_case("u")
                && touching == Some(&Token::Ampersand)),
            "a name has Unicode escapes; write its letters as they are",
        ),
        other if other.to_string().contains(['\'', '"', '`', '$']) => (false, "it has an unusual kind of quote"),
        other => {
            let first_of_next = touching.and_then(|next| next.to_string().chars().next());
            let symbols: String = other.to_string().chars().chain(first_of_next).collect();
            (!symbols.contains("--") && !symbols.contains("/*"), "an operator may start a comment; put a space in it")
        }
    };
    (!is_sound).then_some(why)
}

/// After a period or `as`, such a word is a plain name.
fn is_structure(tokens: &[TokenWithSpan], at: usize) -> bool {
    let before = at.checked_sub(1).map(|at| &tokens[at].token);
    let is_name = before.is_some_and(|before| *before == Token::Period || is_keyword(before, Keyword::AS));
    !is_name && STRUCTURE.iter().any(|keyword| is_keyword(&tokens[at].token, *keyword))
}

fn misread(token: &TokenWithSpan) -> SyntaxError {
    let message =
        format!("it is unsure what `{token}` starts here; if a name before it is a keyword, put that in quotes");
    SyntaxError { message, line: Some(token.span.start.line as usize) }
}

struct Guard<'a> {
    tokens: &'a [TokenWithSpan],
    /// Where each select that the walk has seen starts.
    selects: Vec<Location>,
    from_clauses: usize,
}

impl Visitor for Guard<'_> {
    type Break = SyntaxError;

    /// In `select interval from plans`, for one, the parser could take `from` for a name and `plans` for an alias.
    fn pre_visit_ident(&mut self, ident: &Ident) -> ControlFlow<SyntaxError> {
        match self.tokens.binary_search_by_key(&ident.span.start, |token| token.span.start) {
            Ok(at) if is_structure(self.tokens, at) => ControlFlow::Break(misread(&self.tokens[at])),
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<SyntaxError> {
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            match body {
                SetExpr::SetOperation { left, right, .. } => bodies.extend([&**left, &**right]),
                SetExpr::Select(_) | SetExpr::Query(_) | SetExpr::Values(_) => {}
                _ => {
                    return ControlFlow::Break(SyntaxError { message: format!("`{body}` is no `select`"), line: None });
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<SyntaxError> {
        self.selects.push(select.select_token.0.span.start);
        self.from_clauses += usize::from(!select.from.is_empty());
        ControlFlow::Continue(())
    }
}
