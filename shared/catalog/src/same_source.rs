//! A rule goes by the name that a definition gives a file or a DynamoDB table. So under a second name, the same rows
//! could escape their rule.

use std::path::{Component, Path};

use crate::{
    Definition, Fault, Mistake,
    access::Rule,
    name_key,
    table::{FileSource, Source, Table},
};

const GLOB_MARKS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

/// One definition's name for a source.
struct Naming<'a> {
    definition: &'a Definition,
    name: &'a str,
    source: &'a Source,
    /// Each tenant has a path of its own.
    is_per_tenant: bool,
    /// The segments of a file's full path.
    path: Vec<String>,
    rules: Vec<&'a Rule>,
}

/// The mistakes of the tables that may read the rows of another table without its rule, each with its report's name.
pub(crate) fn conflicts<'a>(definitions: impl Iterator<Item = &'a Definition>, root: &str) -> Vec<(String, Mistake)> {
    let is_protected = |definition: &&Definition| {
        definition.rules().next().is_some() || definition.tables.values().any(|table| table.tenancy.is_some())
    };
    let all: Vec<_> = definitions.filter(is_protected).flat_map(|definition| namings(definition, root)).collect();
    let conflict = |table: &Naming| {
        let (other, rest) = all.iter().find_map(|other| Some((other, table.conflict_with(other)?)))?;
        let why = format!(
            "`{}` may read the same rows as `{}` in reports/{}.toml, {rest}",
            table.name, other.name, other.definition.name
        );
        let mistake = table.definition.locate(Fault::at(&["tables", table.name, table.source.key()], why));
        Some((table.definition.name.clone(), mistake))
    };
    all.iter().filter(|table| table.definition.is_restricted()).filter_map(conflict).collect()
}

fn namings<'a>(definition: &'a Definition, root: &str) -> Vec<Naming<'a>> {
    let naming = |(name, table): (&'a String, &'a Table)| {
        let path = match &table.source {
            Source::Files(files) => segments(files, root),
            Source::DynamoDb(_) => Vec::new(),
            _ => return None,
        };
        let rules = definition.rules().filter(|rule| name_key(&rule.table) == name_key(name)).collect();
        Some(Naming { definition, name, source: &table.source, is_per_tenant: table.tenancy.is_some(), path, rules })
    };
    definition.tables.iter().filter_map(naming).collect()
}

impl Naming<'_> {
    /// Says what protects the rows of `other` and not of this table, and what to do about it.
    fn conflict_with(&self, other: &Naming) -> Option<String> {
        if other.is_per_tenant && !self.is_per_tenant && self.ignores_the_tenant() && self.may_overlap(other) {
            let why = "where each tenant has its own files. Put the tenant in this path too, or in the table's rule";
            return Some(why.to_owned());
        }
        let rule = self.escapes(other)?;
        Some(format!("whose access rule is {rule}. Use that name for the table, or give both names the same rule"))
    }

    /// Whether its rules would let several tenants' files through. A shared file with a fixed path is nobody's.
    fn ignores_the_tenant(&self) -> bool {
        let tenant = self.definition.tenant_claim();
        let reads_tenant = |rule: &&Rule| {
            let mut parameters = rule.claims().filter_map(|name| self.definition.rule_parameter(rule, name));
            parameters.any(|name| tenant.is_none() || self.definition.params[name].claim.as_deref() == tenant)
        };
        let has_glob = self.path.iter().rev().skip(1).any(|segment| segment.contains(GLOB_MARKS));
        let is_limited = self.rules.iter().any(|rule| rule.parent.is_some() || reads_tenant(rule));
        !is_limited && self.rules.iter().any(|rule| has_glob || !rule.shared)
    }

    /// A rule of `other` that this table lacks, though the two may have the same rows.
    fn escapes<'a>(&self, other: &Naming<'a>) -> Option<&'a Rule> {
        let reaches_here = |rule: &Rule| !rule.is_own || self.definition.name == other.definition.name;
        let is_lacking = |rule: &Rule| self.rules.iter().all(|own| own.to_string() != rule.to_string());
        if name_key(self.name) == name_key(other.name) || !self.may_overlap(other) {
            return None;
        }
        other.rules.iter().copied().find(|rule| !rule.shared && reaches_here(rule) && is_lacking(rule))
    }

    fn may_overlap(&self, other: &Naming) -> bool {
        match (self.source, other.source) {
            (Source::DynamoDb(left), Source::DynamoDb(right)) => {
                // A table may also be named by its ARN.
                left.table.rsplit('/').next() == right.table.rsplit('/').next()
            }
            (Source::Files(left), Source::Files(right)) => {
                let sheets = left.sheet.as_deref().zip(right.sheet.as_deref());
                sheets.is_none_or(|(left, right)| name_key(left.trim()) == name_key(right.trim()))
                    && paths_may_overlap(&self.path, &other.path)
            }
            _ => false,
        }
    }
}

/// The segments are folded, since globs and some file systems ignore letter case.
fn segments(files: &FileSource, root: &str) -> Vec<String> {
    let path = files.path.replace('\\', "/");
    let full = if path.starts_with("s3://") { Path::new(&path).to_owned() } else { Path::new(root).join(path) };
    // Links are followed in as much of a local path as exists.
    let real = full.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(full.strip_prefix(start).ok()?)));
    let mut segments = Vec::new();
    for component in real.unwrap_or(full).components() {
        match component {
            Component::Normal(name) => segments.push(name_key(&name.to_string_lossy())),
            Component::ParentDir => _ = segments.pop(),
            _ => {}
        }
    }
    segments
}

fn paths_may_overlap(left: &[String], right: &[String]) -> bool {
    // A path that ends in a plain name, or in a tenant's placeholder, may be a folder that holds the longer one.
    let may_be_folder = |last: &String| !last.contains(['*', '?']);
    match (left, right) {
        ([any, rest @ ..], other) | (other, [any, rest @ ..]) if any == "**" => {
            rest.is_empty()
                || (0..other.len()).any(|skipped| paths_may_overlap(rest, &other[skipped..]))
                || other.last().is_some_and(|last| may_be_folder(last) && !last.contains('.'))
        }
        ([left], [right]) => names_may_overlap(left, right),
        ([last], [first, ..]) | ([first, ..], [last]) => may_be_folder(last) && names_may_overlap(last, first),
        ([left, left_rest @ ..], [right, right_rest @ ..]) => {
            names_may_overlap(left, right) && paths_may_overlap(left_rest, right_rest)
        }
        _ => true,
    }
}

/// Two globs may match one name if the plain text at their starts agrees, and that at their ends too.
fn names_may_overlap(left: &str, right: &str) -> bool {
    fn ends(name: &str) -> Option<(&str, &str)> {
        Some((name.split_once(GLOB_MARKS)?.0, name.rsplit_once(GLOB_MARKS)?.1))
    }
    match (ends(left), ends(right)) {
        (None, None) => left == right,
        (Some((start, end)), None) => right.starts_with(start) && right.ends_with(end),
        (None, Some(_)) => names_may_overlap(right, left),
        (Some((left_start, left_end)), Some((right_start, right_end))) => {
            (left_start.starts_with(right_start) || right_start.starts_with(left_start))
                && (left_end.ends_with(right_end) || right_end.ends_with(left_end))
        }
    }
}
