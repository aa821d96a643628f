//! A rule goes by the name that a definition gives a file or a DynamoDB table. So under a second name, the same rows
//! could escape their rule.

mod tenant_folders;

use std::collections::BTreeSet;

use crate::{
    Definition, Fault, Mistake, Param,
    access::Rule,
    name_key, paths,
    table::{DynamoDbSource, FileFormat, FileSource, Source, Table},
};

/// Stands for the tenant in a path, since definitions may name its placeholder differently.
const ANY_TENANT: &str = "{}";

/// A file or a DynamoDB table, under the name that one definition gives it.
struct NamedSource<'a> {
    definition: &'a Definition,
    name: &'a str,
    /// The folded name.
    key: String,
    source: &'a Source,
    /// The segments of a file's full path.
    path: Vec<String>,
    /// Which segment is the tenant, if each has a path of its own.
    tenant_segment: Option<usize>,
    rules: Vec<&'a Rule>,
    /// The rule of another table of the definition refers to this one by `in`.
    is_parent: bool,
    /// Where the rows are that its own rule refers to by `in`.
    parent: Option<String>,
}

/// The mistakes of the tables that may read the rows of another table without its rule, each with its report's name.
pub(crate) fn conflicts<'a>(definitions: impl Iterator<Item = &'a Definition>, root: &str) -> Vec<(String, Mistake)> {
    let all: Vec<_> = definitions.flat_map(|definition| named_sources(definition, root)).collect();
    // Most tables are written alike in many definitions, and need be compared with only once.
    let mut seen = BTreeSet::new();
    let distinct: Vec<_> = all.iter().filter(|other| seen.insert(other.identity())).collect();
    let conflict = |table: &NamedSource| {
        let (other, rest) = distinct.iter().find_map(|other| Some((other, table.conflict_with(other)?)))?;
        let why = format!(
            "`{}` may read the same rows as `{}` in reports/{}.toml, {rest}",
            table.name, other.name, other.definition.name
        );
        let mistake = table.definition.locate(Fault::at(&["tables", table.name, table.source.key()], why));
        Some((table.definition.name.clone(), mistake))
    };
    all.iter().filter(|table| table.definition.is_restricted()).filter_map(conflict).collect()
}

fn named_sources<'a>(definition: &'a Definition, root: &str) -> Vec<NamedSource<'a>> {
    let has_tenancy = definition.tables.values().any(|table| table.tenancy.is_some());
    let is_relevant = has_tenancy || definition.is_restricted() || definition.access_file().is_some();
    let is_in_use = |rule: &&Rule| definition.tables.keys().any(|name| name_key(name) == name_key(&rule.table));
    let parent_keys = definition.rules().filter(is_in_use).filter_map(Rule::parent_key);
    let parents: BTreeSet<_> = parent_keys.filter_map(|(table, _)| Some(name_key(table.last()?))).collect();
    let mut found = Vec::new();
    for (name, table) in definition.tables.iter().filter(|(_, table)| is_relevant && table.source.is_filtered_at_scan())
    {
        let key = name_key(name);
        let rules: Vec<_> = definition.rules().filter(|rule| name_key(&rule.table) == key).collect();
        let parent_name = rules.iter().find_map(|rule| rule.parent_key()?.0.pop()).map(|name| name_key(&name));
        let parent = definition.tables.iter().find(|(name, _)| Some(name_key(name)) == parent_name);
        for path in paths_of(table, root) {
            found.push(NamedSource {
                definition,
                name,
                key: key.clone(),
                source: &table.source,
                tenant_segment: path.iter().position(|segment| segment == ANY_TENANT),
                path,
                rules: rules.clone(),
                is_parent: parents.contains(&key),
                parent: parent.map(|(_, parent)| place_of(parent, root)),
            });
        }
    }
    found
}

/// The segments of a table's path where its symbolic links lead, and as it is written if that differs. A DynamoDB table
/// has one empty path.
fn paths_of(table: &Table, root: &str) -> Vec<Vec<String>> {
    let Source::Files(files) = &table.source else { return vec![Vec::new()] };
    let path = table.tenancy.as_ref().map_or(files.path.clone(), |tenancy| tenancy.fill(&files.path, ANY_TENANT));
    let mut paths = vec![paths::full_segments(&path, root), paths::written_segments(&path, root)];
    paths.dedup();
    paths
}

/// Text that is equal for two tables if they read the same files, sheet, DynamoDB table or database.
fn place_of(table: &Table, root: &str) -> String {
    match &table.source {
        Source::Files(files) => format!("{:?}", (&paths_of(table, root)[0], files.sheet.as_deref().map(name_key))),
        Source::DynamoDb(source) => format!("{:?}", (&source.table, &source.region, &source.index, fixed_keys(source))),
        Source::Athena(source) => format!("{:?}", (&source.place.catalog, &source.place.region)),
        other => {
            let server = other.connection().map(|connection| (&connection.host, connection.port, &connection.database));
            format!("{:?}", (other.secret(), server))
        }
    }
}

impl NamedSource<'_> {
    /// Text that is equal for two tables if every other table has the same conflicts with both.
    fn identity(&self) -> String {
        let owner = self.rules.iter().any(|rule| rule.is_in_definition).then_some(&self.definition.name);
        let is_restricted = self.definition.is_restricted();
        format!("{:?}", (&self.key, self.source, &self.path, owner, is_restricted, &self.parent))
    }

    /// Says what protects the rows of `other` and not of this table, and what to do about it.
    fn conflict_with(&self, other: &NamedSource) -> Option<String> {
        if let Some(why) = self.conflict_over_tenants_folders(other) {
            return Some(why.to_owned());
        }
        if self.opens_all_rows_of(other) {
            let why = "which has `all_rows`, and no rule under that name. Fix the path, or use one table name for it";
            return Some(why.to_owned());
        }
        let is_ruled_here =
            other.is_under_access_file() || other.rules.iter().any(|rule| self.is_bound_by(rule, other));
        if self.is_parent && is_ruled_here && self.key != other.key && self.may_overlap(other) {
            let why = "and a rule's `in` takes its keys from this table. Fix the path, or use one table name for it";
            return Some(why.to_owned());
        }
        let has_other_parent = self.parent.is_some() && other.parent.is_some() && self.parent != other.parent;
        let has_common_rule = self.rules.iter().any(|own| other.rules.iter().any(|rule| own.is_same_as(rule)));
        if has_other_parent && (self.key == other.key || has_common_rule) && self.may_overlap(other) {
            let why = "where `in` takes their keys from another source. Keys may differ between the two, so give the \
                       table after `in` the same source in both";
            return Some(why.to_owned());
        }
        // If `other` can read these rows without this table's rule, only `other` gets the error.
        let is_reported_for_other = other.may_be_read_whole() && other.escapes(self).is_some();
        // Nothing here can tell whether two queries' filters agree, so a table that is left to one has one name.
        if other.is_left_to_its_definition()
            && self.tenant_segment.is_none()
            && !is_reported_for_other
            && self.key != other.key
            && !self.has_rules_of(other)
            && self.may_overlap(other)
        {
            let why = "which has no rule in access.toml, and so may have only one name. Fix the path, rename one \
                       table, or give both names the same rule";
            return Some(why.to_owned());
        }
        let rule = self.escapes(other)?;
        let mut why =
            format!("whose access rule is {rule}. Use that name for the table, or give both names the same rule");
        if self.path.iter().chain(&other.path).any(|segment| segment == "**") {
            why += ". If they are different files, narrow the `**`: a path that ends in a plain name may be a folder";
        }
        Some(why)
    }

    /// Whether it opens to every tenant a file that `other` reads with `all_rows`, and without a rule.
    fn opens_all_rows_of(&self, other: &NamedSource) -> bool {
        let is_open = if self.rules.is_empty() { self.may_be_read_whole() } else { !self.has_rule_by_tenant() };
        other.definition.has_all_rows()
            && other.rules.is_empty()
            && is_open
            && self.key != other.key
            // A glob of `other` that takes any name says nothing of one file.
            && (self.path == other.path || !other.path.last().is_some_and(|name| takes_any_name(name)))
            && self.may_overlap(other)
    }

    fn has_rule_by_tenant(&self) -> bool {
        self.rules.iter().any(|rule| self.definition.holds_across_tenants_places(rule))
    }

    /// A rule of `other` that this table lacks, though the two may have the same rows.
    fn escapes<'a>(&self, other: &NamedSource<'a>) -> Option<&'a Rule> {
        // An `unfiltered` section lifts the rules under `[access]`, so a copy there cannot stand in for one of `access.toml`.
        let has_unfiltered = self.has_unfiltered_section();
        let is_weaker = |own: &Rule, rule: &Rule| has_unfiltered && own.is_in_definition && !rule.is_in_definition;
        let is_lacking = |rule: &Rule| !self.rules.iter().any(|own| own.is_same_as(rule) && !is_weaker(own, rule));
        if self.key == other.key || !self.may_overlap(other) {
            return None;
        }
        other.rules.iter().copied().find(|rule| !rule.shared && self.is_bound_by(rule, other) && is_lacking(rule))
    }

    /// Whether a rule of `other` holds in this table's definition too. One under `[access]` holds only in its own.
    fn is_bound_by(&self, rule: &Rule, other: &NamedSource) -> bool {
        !rule.is_in_definition || self.definition.name == other.definition.name
    }

    /// Whether `access.toml` has no rule for it, so that only a query's filter or `[access]` limits its rows.
    fn is_left_to_its_definition(&self) -> bool {
        self.is_under_access_file()
            && self.tenant_segment.is_none()
            && self.rules.iter().all(|rule| rule.is_in_definition)
    }

    /// Whether both tables have rules, and the same ones.
    fn has_rules_of(&self, other: &NamedSource) -> bool {
        let is_among = |rule: &Rule, rules: &[&Rule]| rules.iter().any(|own| own.is_same_as(rule));
        !self.rules.is_empty()
            && self.rules.iter().all(|rule| is_among(rule, &other.rules))
            && other.rules.iter().all(|rule| is_among(rule, &self.rules))
    }

    fn may_be_read_whole(&self) -> bool {
        let is_listed = |(_, param): (_, &Param)| param.shared_tables.iter().any(|name| name_key(name) == self.key);
        self.has_unfiltered_section() || self.definition.filtering_claims().any(is_listed)
    }

    fn has_unfiltered_section(&self) -> bool {
        self.definition.sections.iter().any(|section| section.unfiltered)
    }

    fn is_under_access_file(&self) -> bool {
        self.definition.is_restricted() && self.definition.access_file().is_some()
    }

    fn may_overlap(&self, other: &NamedSource) -> bool {
        match (self.source, other.source) {
            (Source::DynamoDb(left), Source::DynamoDb(right)) => own_name(left) == own_name(right),
            (Source::Files(left), Source::Files(right)) => {
                let sheets = sheet_of(left).zip(sheet_of(right));
                sheets.is_none_or(|(left, right)| left == right) && paths::may_overlap(&self.path, &other.path)
            }
            _ => false,
        }
    }
}

/// The parts of a `key_condition` that have a fixed value. They may pick one kind of item, as `kind = 'invoice'` does, and
/// each kind has keys of its own.
fn fixed_keys(source: &DynamoDbSource) -> BTreeSet<String> {
    let mut words = Vec::new();
    for (at, part) in source.key_condition.as_deref().unwrap_or_default().split('\'').enumerate() {
        let is_string = at % 2 == 1;
        if is_string {
            words.push(format!("'{part}'"));
        } else {
            words.extend(part.split_whitespace().map(str::to_lowercase));
        }
    }
    let tests = words.split(|word| word == "and").map(<[String]>::concat);
    tests.filter(|test| test.contains('\'') || !test.contains('$')).collect()
}

/// Whether a path's segment is `*` or `**`, with or without an extension.
fn takes_any_name(segment: &str) -> bool {
    matches!(segment.split('.').next(), Some("*" | "**"))
}

/// A DynamoDB table may also be named by its ARN.
fn own_name(source: &DynamoDbSource) -> &str {
    source.table.rsplit('/').next().unwrap_or_default()
}

/// Files of other formats are read whole, whatever `sheet` says.
fn sheet_of(files: &FileSource) -> Option<String> {
    let format = files.format.or(FileFormat::of_name(&files.path).0);
    files.sheet.as_deref().filter(|_| format == Some(FileFormat::Xlsx)).map(|sheet| name_key(sheet.trim()))
}
