//! Finds the names that nothing has, in every tag, whether or not a run would reach it.

use std::collections::{BTreeSet, HashMap};

use minijinja::{Value, value::ValueKind};
use reportq_catalog::did_you_mean;

use super::{
    expression::{head_length, is_a_name},
    tags::{Kind, Tag},
    tokens::{Token, spelt},
    values::{Record, Row},
};

const WORDS: [&str; 17] = [
    "and",
    "dict",
    "else",
    "false",
    "False",
    "if",
    "image",
    "in",
    "is",
    "namespace",
    "none",
    "None",
    "not",
    "or",
    "range",
    "true",
    "True",
];
const LOOP_FIELDS: [&str; 13] = [
    "index",
    "index0",
    "revindex",
    "revindex0",
    "first",
    "last",
    "length",
    "cycle",
    "changed",
    "previtem",
    "nextitem",
    "depth",
    "depth0",
];
/// After these, a list has some of the items that it had.
const KEEPING_FILTERS: [&str; 8] =
    ["list", "reject", "rejectattr", "reverse", "select", "selectattr", "sort", "unique"];
const PICKING_FILTERS: [&str; 4] = ["first", "last", "max", "min"];

/// What each name holds, or one item like it; `None` where that cannot be told.
type Scope = HashMap<String, Option<Value>>;

pub struct Names<'a> {
    inputs: &'a Record,
    /// From the outermost.
    scopes: Vec<Scope>,
    /// What the template has asked about with `is defined`.
    doubted: BTreeSet<String>,
    /// Whether every column is known, and so every total.
    has_all_totals: bool,
    found: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn new(inputs: &'a Record, has_all_totals: bool) -> Self {
        Self { inputs, scopes: vec![Scope::new()], doubted: BTreeSet::new(), has_all_totals, found: Vec::new() }
    }

    /// Takes the tags of a script in their order, and says what is wrong with each.
    pub fn take(&mut self, tag: &Tag) -> Vec<String> {
        let (head, rest) = tag.tokens.split_at(if tag.kind == Kind::Statement { head_length(&tag.tokens) } else { 0 });
        match head.first().map(Token::to_string).as_deref() {
            Some("for") => {
                let (list, condition) =
                    rest.split_at(rest.iter().position(|token| token.is("if")).unwrap_or(rest.len()));
                let item = self.check(list).as_ref().and_then(item_of);
                let fields = Record(LOOP_FIELDS.into_iter().map(|name| (name.to_owned(), Value::from(()))).collect());
                self.scopes.push(Scope::from([("loop".to_owned(), Some(Value::from_object(fields)))]));
                self.bind(&head[1..], item.filter(|_| head.len() == 3));
                self.check(condition);
            }
            Some(keyword @ ("set" | "with")) => {
                self.scopes.extend((keyword == "with").then(Scope::new));
                for assignment in rest.split(|token| keyword == "with" && token.is(",")) {
                    let (target, value) =
                        assignment.split_at(assignment.iter().position(|token| token.is("=")).unwrap_or(0));
                    let value = self.check(value.get(1..).unwrap_or_default());
                    self.bind(target, value.filter(|_| target.len() == 1));
                }
            }
            Some("endfor" | "endwith") => _ = self.scopes.pop(),
            _ => _ = self.check(rest),
        }
        std::mem::take(&mut self.found)
    }

    fn bind(&mut self, targets: &[Token], value: Option<Value>) {
        for target in targets {
            match (target, self.scopes.last_mut()) {
                (Token::Name(name), Some(scope)) => {
                    _ = scope.insert(name.clone(), value.clone().filter(|_| !scope.contains_key(name)))
                }
                (Token::Group(_, inner), _) => self.bind(inner, None),
                _ => {}
            }
        }
    }

    /// Returns what the tokens give, if they are one path with at most some filters that keep or pick its items.
    fn check(&mut self, tokens: &[Token]) -> Option<Value> {
        let (mut rest, mut latest, mut terms) = (tokens, None, 0);
        while let Some(token) = rest.first() {
            let at = tokens.len() - rest.len();
            let is_argument_name = rest.get(1).is_some_and(|next| next.is("="));
            let is_filter = at > 0 && tokens[at - 1].is("|");
            let is_operand = at == 0
                || matches!(tokens[at - 1], Token::Symbol(_))
                || tokens[at - 1].is_any(&["and", "else", "if", "in", "not", "or"]);
            (latest, rest) = match token {
                Token::Name(_) if is_filter => {
                    self.check_attribute(rest, latest.as_ref());
                    let picked = latest.as_ref().filter(|_| token.is_any(&PICKING_FILTERS)).and_then(item_of);
                    (latest.filter(|_| token.is_any(&KEEPING_FILTERS)).or(picked), &rest[1..])
                }
                Token::Name(_) if !is_a_name(tokens, at) && !is_argument_name && !token.is_any(&WORDS) => {
                    self.follow(rest)
                }
                Token::Group('(', _) if is_operand => self.follow(rest),
                Token::Group(_, inner) => {
                    self.check(inner);
                    (latest.filter(|_| at > 1 && tokens[at - 2].is("|")), &rest[1..])
                }
                _ => (latest.filter(|_| token.is("|")), &rest[1..]),
            };
            terms += usize::from(is_operand && !is_filter);
        }
        latest.filter(|_| terms == 1)
    }

    /// As in `rows | sort(attribute="name")`, where Jinja would take an unknown name for nothing.
    fn check_attribute(&mut self, filter: &[Token], list: Option<&Value>) {
        let ([name, Token::Group('(', arguments), ..], Some(list)) = (filter, list) else { return };
        let named = arguments.windows(3).find(|tokens| tokens[0].is("attribute")).map(|tokens| &tokens[2]);
        let positional = arguments.first().filter(|_| name.is_any(&["groupby", "rejectattr", "selectattr", "sum"]));
        if let (Some(Token::Text(paths)), Ok(item)) = (named.or(positional), list.get_item_by_index(0)) {
            for field in paths.split(',').filter_map(|path| path.trim().split('.').next()) {
                self.field(&item, field, "a row", true);
            }
        }
    }

    /// Follows a name or a bracket, and the fields and indexes after it. Returns what they lead to, and the tokens that are left.
    fn follow<'t>(&mut self, tokens: &'t [Token]) -> (Option<Value>, &'t [Token]) {
        let (mut steps, mut length) = (Vec::new(), 1);
        loop {
            let (key, more) = match &tokens[length..] {
                [dot, Token::Name(name), ..] if dot.is(".") => (vec![Token::Text(name.clone())], 2),
                [dot, index @ Token::Number(_), ..] if dot.is(".") => (vec![index.clone()], 2),
                [Token::Group('[', key), ..] => (key.clone(), 1),
                _ => break,
            };
            steps.push((key, length));
            length += more;
        }
        let (path, rest) = (|end: usize| spelt(&tokens[..end]).replace(' ', ""), &tokens[length..]);
        if rest.first().is_some_and(|next| next.is("is"))
            && rest.iter().take(3).any(|token| token.is_any(&["defined", "undefined"]))
        {
            self.doubted.insert(path(length));
        }
        let is_sure = (1..=length).all(|end| !self.doubted.contains(&path(end)));
        let mut value = match tokens {
            [Token::Group(_, inner), ..] => self.check(inner),
            [first, dash, second, ..] if dash.is("-") && self.inputs.0.contains_key(&format!("{first}_{second}")) => {
                self.found.push(format!("in Word, `{first}-{second}` is written `{first}_{second}`"));
                return (None, &[]);
            }
            _ => self.root(&path(1), is_sure),
        };
        for (key, start) in steps {
            self.check(&key);
            value = value.and_then(|parent| match &key[..] {
                [Token::Text(name)] => self.field(&parent, name, &format!("`{}`", path(start)), is_sure),
                _ if key.iter().any(|token| token.is(":")) => Some(parent),
                _ => item_of(&parent),
            });
        }
        (value, rest)
    }

    fn root(&mut self, name: &str, is_sure: bool) -> Option<Value> {
        if let Some(bound) = self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            return bound.clone();
        }
        let value = self.inputs.0.get(name).cloned();
        if value.is_none() && is_sure {
            self.found.push(format!("nothing is called `{name}`{}", self.advice(name)));
        }
        value
    }

    /// A parameter or a column is often written without what holds it.
    fn advice(&self, name: &str) -> String {
        let has_it = |holder: &Value| holder.get_attr(name).is_ok_and(|value| !value.is_undefined());
        let bound = self
            .scopes
            .iter()
            .rev()
            .flatten()
            .filter(|(holder, _)| *holder != "loop")
            .filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let in_section = self.inputs.0.get("sections").and_then(|sections| sections.downcast_object_ref::<Record>());
        let in_section = in_section.and_then(|sections| sections.0.iter().find(|(_, section)| has_it(section)));
        match (bound.chain(&self.inputs.0).find(|(_, holder)| has_it(holder)), in_section) {
            (Some((holder, _)), _) => format!("; did you mean `{holder}.{name}`?"),
            (_, Some((section, _))) => format!("; did you mean `sections.{section}.{name}`?"),
            _ if self
                .inputs
                .0
                .get("shown")
                .and_then(|rows| rows.get_item_by_index(0).ok())
                .is_some_and(|row| has_it(&row)) =>
            {
                format!("; did you mean `shown[0].{name}`, or `row.{name}` in a loop?")
            }
            _ => did_you_mean(name, self.inputs.0.keys().chain(self.scopes.iter().flat_map(Scope::keys))),
        }
    }

    fn field(&mut self, parent: &Value, name: &str, holder: &str, is_sure: bool) -> Option<Value> {
        let value = parent.get_attr(name).ok().filter(|value| !value.is_undefined());
        let names: Vec<_> = match (parent.downcast_object_ref(), parent.downcast_object_ref::<Row>()) {
            (Some(Record(fields)), _) if self.has_all_totals || !holder.ends_with("totals`") => {
                fields.keys().map(String::as_str).collect()
            }
            (_, Some(row)) if row.section.view.pivot.is_none() => {
                row.section.names.iter().map(String::as_str).collect()
            }
            _ => return value,
        };
        if value.is_none() && is_sure {
            let others = if names.is_empty() { String::new() } else { format!(", only {:.200}", names.join(", ")) };
            self.found.push(format!("{holder} has no `{name}`{others}{}", did_you_mean(name, &names)));
        }
        value
    }
}

/// One that has the names of all the list's items.
fn item_of(list: &Value) -> Option<Value> {
    list.try_iter().ok().filter(|_| list.kind() == ValueKind::Seq)?.next()
}
