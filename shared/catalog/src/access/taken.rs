//! Under `db-{tenant_id}`, the tenant `main` must not reach the secret `db-main`. Nor may the tenant `a-replica` reach
//! the secret that `db-{tenant_id}-replica` names for the tenant `a`. The same goes for databases, schemas and folders.

use std::collections::BTreeSet;

use globset::Glob;
use serde::{Deserialize, Serialize};

use crate::paths::{full_segments, is_glob, plain_segments};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Namespace {
    Secret,
    /// A database of MySQL or Athena is a schema, so the two count as one.
    Database,
    Path,
}

impl Namespace {
    fn of(key: &str) -> Self {
        match key {
            "secret" => Self::Secret,
            "path" => Self::Path,
            _ => Self::Database,
        }
    }

    /// Locally, secrets whose names differ only by letter case or symbols are one variable.
    fn fold(self, name: &str) -> String {
        let is_symbol = |c: char| self == Self::Secret && !c.is_ascii_alphanumeric() && c != '{' && c != '}';
        name.replace(is_symbol, "_").to_lowercase()
    }
}

/// The names that a catalog uses, some of them with a tenant's placeholder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TakenNames {
    names: BTreeSet<(Namespace, String)>,
    /// Where the catalog's relative paths start.
    root: String,
}

impl TakenNames {
    pub(crate) fn new(root: &str) -> Self {
        Self { root: root.to_owned(), ..Self::default() }
    }

    /// `key` is that of a table's source, such as `secret` or `schema`.
    pub(crate) fn add(&mut self, key: &str, name: &str) {
        let namespace = Namespace::of(key);
        let names = self.folded_spellings(namespace, name);
        self.names.extend(names.into_iter().map(|name| (namespace, name)));
    }

    fn folded_spellings(&self, namespace: Namespace, name: &str) -> Vec<String> {
        match namespace {
            Namespace::Path => vec![full_segments(name, &self.root).join("/")],
            _ => spellings(name).into_iter().map(|name| namespace.fold(name)).collect(),
        }
    }

    /// Adds each word of a file that does not parse, since any may be a name. A word with braces is left out, since
    /// a title's `{month}` would be a pattern that fits every name.
    pub(crate) fn add_words(&mut self, toml: &str) {
        for word in toml.split(|c: char| c.is_whitespace() || "\"'=,".contains(c)).filter(|word| !word.contains('{')) {
            ["secret", "schema", "path"].into_iter().for_each(|key| self.add(key, word));
            self.add("schema", word.split('.').next().unwrap_or_default());
        }
    }

    /// Whether one of the templates would give this name for some tenant.
    pub(crate) fn fits_a_template(&self, key: &str, name: &str) -> bool {
        let namespace = Namespace::of(key);
        let names = self.folded_spellings(namespace, name);
        let others = self.names.iter().filter(|(other, _)| *other == namespace);
        let mut templates = others.filter_map(|(_, other)| around_placeholder(other));
        name != "public"
            && templates.any(|(start, end)| names.iter().any(|name| name.starts_with(start) && name.ends_with(end)))
    }

    /// Whether a template, filled in for this tenant, would be one of the other names.
    pub(crate) fn has(&self, key: &str, template: &str, placeholder: &str, tenant: &str) -> bool {
        let Some((before, after)) = template.split_once(placeholder) else { return false };
        let namespace = Namespace::of(key);
        let mut others = self.names.iter().filter(|(other, _)| *other == namespace).map(|(_, name)| name);
        if namespace == Namespace::Path {
            let parent = full_segments(before, &self.root).join("/");
            return others.any(|other| has_folder(other, &parent, &namespace.fold(tenant)));
        }
        let [before, tenant, after] = [before, tenant, after].map(|part| namespace.fold(part));
        let name = format!("{before}{tenant}{after}");
        others.any(|other| match around_placeholder(other) {
            None => *other == name,
            // Of two patterns that fit one name, the one with more fixed text keeps it.
            Some((start, end)) => {
                let fixed = start.len() + end.len();
                let fits = name.len() > fixed && name.starts_with(start) && name.ends_with(end);
                fits && (start, end) != (&before, &after) && fixed >= before.len() + after.len()
            }
        })
    }
}

/// A secret's ARN ends in its name, with or without a hyphen and six random characters.
fn spellings(name: &str) -> Vec<&str> {
    match name.split_once(":secret:") {
        Some((_, own)) => vec![name, own, own.rsplit_once('-').map_or(own, |(name, _)| name)],
        None => vec![name],
    }
}

/// Whether a path may go through the folder `name` inside `parent`. Either path may have globs.
fn has_folder(path: &str, parent: &str, name: &str) -> bool {
    // A `**` may stand for no folder at all.
    if path.contains("/**/") && has_folder(&path.replacen("/**/", "/", 1), parent, name) {
        return true;
    }
    let mut segments = plain_segments(path).into_iter();
    let mut above = plain_segments(parent).into_iter().zip(segments.by_ref());
    above.all(|(own, other)| own == other || is_glob(own) || is_glob(other))
        && segments.next().is_some_and(|segment| names_folder(segment, name))
}

/// Whether a segment picks this folder, as its name or `archive-*` does. A bare `*` stands for the tenants' own folders.
fn names_folder(segment: &str, name: &str) -> bool {
    let is_placeholder = segment.starts_with('{') && !segment.contains(',');
    if is_placeholder || segment.trim_matches('*').is_empty() {
        return false;
    }
    // This runs for each request, and compiling a glob is slow.
    if !is_glob(segment) {
        return segment == name;
    }
    Glob::new(segment).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

fn around_placeholder(name: &str) -> Option<(&str, &str)> {
    let (before, rest) = name.split_once('{')?;
    Some((before, rest.split_once('}')?.1))
}
