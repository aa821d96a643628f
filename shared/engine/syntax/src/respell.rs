//! Respells what the databases know and the parser does not.

use sqlparser::{
    keywords::Keyword,
    tokenizer::{Token, TokenWithSpan, Whitespace},
};

use crate::{Dialect, SyntaxError, is_keyword, splice};

/// The same query for the database, without its comments and with `table name` written as `select * from name`.
/// The databases and the parser disagree about where some comments end, so no comment is left to hide anything.
pub(crate) fn plain_text(dialect: Dialect, query: &str) -> Result<String, SyntaxError> {
    let (blanks, code): (Vec<_>, Vec<_>) =
        dialect.tokens(query)?.into_iter().partition(|token| matches!(token.token, Token::Whitespace(_)));
    let is_comment = |token: &&TokenWithSpan| match &token.token {
        Token::Whitespace(Whitespace::MultiLineComment(text)) => !is_optimizer_hint(text),
        other => matches!(other, Token::Whitespace(Whitespace::SingleLineComment { .. })),
    };
    if dialect == Dialect::MySql {
        blanks.iter().filter(|blank| !is_comment(blank)).try_for_each(check_sets_only_limits)?;
    }
    let mut edits: Vec<_> = blanks.iter().filter(is_comment).map(|comment| (comment.span, " ".to_owned())).collect();
    for (at, pair) in code.windows(2).enumerate() {
        let starts_a_query = at == 0 || may_precede_a_query(&code[at - 1].token);
        if is_keyword(&pair[0].token, Keyword::TABLE) && matches!(pair[1].token, Token::Word(_)) && starts_a_query {
            edits.push((pair[0].span, "select * from".into()));
        }
    }
    let text = splice(query, edits)?;
    // The space in place of a comment can start another, as in MySQL's `--/**/`.
    match dialect.tokens(&text)?.iter().find(is_comment) {
        Some(comment) => Err(SyntaxError {
            message: "`--` stands before a comment; put a space between the two minus signs".into(),
            line: Some(comment.span.start.line as usize),
        }),
        None => Ok(text),
    }
}

fn may_precede_a_query(token: &Token) -> bool {
    let set_operations = [Keyword::UNION, Keyword::INTERSECT, Keyword::EXCEPT, Keyword::ALL, Keyword::DISTINCT];
    matches!(token, Token::LParen | Token::RParen) || set_operations.iter().any(|keyword| is_keyword(token, *keyword))
}

/// The access rules rely on the session's `optimizer_switch` and `sql_mode`. A hint may not set those, nor choose a
/// semijoin's strategy, which overrides the switch. Nor may it merge a subquery, whose `:=` could then run before a rule.
fn is_optimizer_hint(comment: &str) -> bool {
    let text = comment.to_lowercase();
    let changes_session = ["optimizer_switch", "sql_mode", "semijoin"].iter().any(|name| text.contains(name));
    let merges = text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "merge");
    comment.starts_with('+') && !changes_session && !merges && !comment.contains(['/', '\'', '"', '`'])
}

/// A hint's variables hold for the access rules too, and one such as `timestamp` or `time_zone` would change them.
fn check_sets_only_limits(blank: &TokenWithSpan) -> Result<(), SyntaxError> {
    let Token::Whitespace(Whitespace::MultiLineComment(hint)) = &blank.token else { return Ok(()) };
    let hint = hint.to_lowercase();
    let is_a_limit =
        |name: &str| ["_size", "_max_len", "_depth", "execution_time"].iter().any(|end| name.ends_with(end));
    let mut names = hint.split("set_var").skip(1).filter_map(|rest| rest.split('=').next());
    match names.find(|name| !is_a_limit(name.trim_end())) {
        Some(_) => Err(SyntaxError {
            message:
                "`SET_VAR` could change how a rule is applied, so it may set only limits such as `sort_buffer_size`"
                    .into(),
            line: Some(blank.span.start.line as usize),
        }),
        None => Ok(()),
    }
}

/// Tokens that the parser takes, and that name the same tables, columns and parameters. The database never sees them.
pub(crate) fn for_the_parser(dialect: Dialect, tokens: &[TokenWithSpan]) -> Vec<TokenWithSpan> {
    let spelled = |token: &TokenWithSpan| match &token.token {
        Token::Word(word) if word.quote_style.is_none() => word.value.to_lowercase(),
        Token::LParen | Token::RParen | Token::Period | Token::DoubleColon => token.to_string(),
        _ => String::new(),
    };
    let words: Vec<_> = tokens.iter().map(spelled).collect();
    let mut respelled = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let near = |step: isize| at.checked_add_signed(step).and_then(|at| words.get(at)).map_or("", String::as_str);
        let is_before_name = matches!(tokens.get(at + 1).map(|next| &next.token), Some(Token::Word(_)));
        let replacement = match (dialect, near(-1), near(0), near(1)) {
            (_, "." | "::" | "as", _, _) => vec![token.token.clone()],
            (_, "(", "both" | "leading" | "trailing", "from") => Vec::new(),
            (_, "both" | "leading" | "trailing", "from", _) if near(-3) == "trim" && near(-2) == "(" => Vec::new(),
            (_, "(", "from", _) if near(-2) == "trim" => Vec::new(),
            (Dialect::Postgres | Dialect::Athena, "by", "distinct", _) => Vec::new(),
            (Dialect::Postgres, "(", "name", _) if near(-2) == "xmlelement" => Vec::new(),
            (Dialect::Postgres, "between", "symmetric" | "asymmetric", _) => Vec::new(),
            (Dialect::Postgres, _, "variadic", _) => Vec::new(),
            (Dialect::Postgres, before, "only", _) if is_before_name && !["row", "rows"].contains(&before) => {
                Vec::new()
            }
            (Dialect::Postgres, _, "isnull", after) if after != "(" => vec![Token::make_keyword("NOTNULL")],
            (Dialect::Postgres, _, "select", "from" | "where" | ")") => {
                vec![token.token.clone(), Token::make_keyword("NULL")]
            }
            (Dialect::Postgres | Dialect::Athena, _, "interval", "from") => {
                vec![Token::make_word("interval", Some('"'))]
            }
            (Dialect::MySql, _, "sounds", "like") => Vec::new(),
            (Dialect::MySql, "char", "charset", _) if near(-2) == "as" => Vec::new(),
            (Dialect::MySql, "charset", _, ")") if near(-2) == "char" && near(-3) == "as" => Vec::new(),
            (Dialect::MySql, ..) if token.token == Token::ExclamationMark => vec![Token::Minus],
            _ => vec![token.token.clone()],
        };
        respelled.extend(replacement.into_iter().map(|new| TokenWithSpan::new(new, token.span)));
    }
    respelled
}
