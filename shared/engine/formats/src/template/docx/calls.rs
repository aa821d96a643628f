//! Finds the filters, tests and pictures that a tag calls for in vain, whether or not a run would reach it.

use minijinja::{Error, ErrorKind, State};

use super::{pictures::Gallery, tokens::Token};

pub fn faults(tokens: &[Token], jinja: &mut State<'_, '_>, gallery: &Gallery, found: &mut Vec<String>) {
    let is = |kind: ErrorKind| move |error: Error| error.kind() == kind;
    for at in 0..tokens.len() {
        match (&tokens[..at], &tokens[at]) {
            ([.., bar], Token::Name(name))
                if bar.is("|") && jinja.apply_filter(name, &[]).is_err_and(is(ErrorKind::UnknownFilter)) =>
            {
                found.push(format!("no filter is called `{name}`"));
            }
            (before, Token::Name(name))
                if names_test(before)
                    && name != "not"
                    && jinja.perform_test(name, &[]).is_err_and(is(ErrorKind::UnknownTest)) =>
            {
                found.push(format!("no test is called `{name}`"));
            }
            (before, Token::Group(_, inner)) => {
                if let [Token::Text(path), rest @ ..] = &inner[..]
                    && before.last().is_some_and(|function| function.is("image"))
                    && rest.first().is_none_or(|next| next.is(","))
                {
                    found.extend(gallery.file(path).err());
                }
                faults(inner, jinja, gallery, found);
            }
            _ => {}
        }
    }
}

fn names_test(before: &[Token]) -> bool {
    match before {
        [.., is, not] if not.is("not") => is.is("is"),
        _ => before.last().is_some_and(|last| last.is("is")),
    }
}
