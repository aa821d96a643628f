//! The rules for the tables of our own SQL, which applies them at each scan.

use std::collections::{BTreeMap, BTreeSet};

use reportq_catalog::{Definition, Mistake, Section, access::Rule, name_key};
use sqlparser::ast::Expr;

use crate::{
    claims::names_of_tenant,
    condition::Condition,
    predicate::Predicate,
    reads::{self, ReadKind, mistake},
    rules::{Explanation, RowFilter, Rules},
    schema::{Schema, StoredColumn, StoredTable, last},
};

/// What a row must pass before the SQL may see it.
#[derive(Debug)]
pub enum ScanCondition {
    Where(Box<Expr>),
    /// The row's `column` is among the values of `key` in the rows of `table` that pass `conditions`.
    In {
        column: String,
        table: String,
        key: String,
        conditions: Vec<ScanCondition>,
    },
}

/// The conditions for the tables of one section.
pub struct ScanRules {
    /// The conditions by each table's folded name. `None` means that the report is not restricted.
    by_table: Option<BTreeMap<String, Vec<ScanCondition>>>,
    pub explanations: Vec<Explanation>,
}

impl ScanRules {
    /// The name by which a `ScanCondition` calls its table.
    pub const TABLE_ALIAS: &str = "this";

    /// `columns` has each open table's columns, or none where they are unknown.
    pub fn new<'a>(
        definition: &Definition,
        section: &Section,
        columns: impl Iterator<Item = (&'a String, Vec<StoredColumn>)>,
    ) -> Result<Self, Vec<Mistake>> {
        if !definition.is_restricted() {
            return Ok(Self { by_table: None, explanations: Vec::new() });
        }
        let mut schema = Schema::default();
        for (name, columns) in columns {
            let table = StoredTable { columns, ..StoredTable::named(vec![name.clone()]) };
            schema.tables.entry(vec![name_key(name)]).or_insert(Some(table));
        }
        let reads = reads::of_section(definition, section);
        let others = definition.sections.iter().filter(|other| other.name != section.name && !other.unfiltered);
        let related: Vec<_> = others.flat_map(|other| reads::of_section(definition, other)).collect();
        let rules = Rules {
            definition,
            schema: &schema,
            database_table: None,
            reads: &reads,
            related: &related,
            is_unfiltered: section.unfiltered,
        };

        let mut by_table = BTreeMap::new();
        let mut explanations = Vec::new();
        let mut mistakes = Vec::new();
        for read in reads.iter().filter(|read| read.kind == ReadKind::Table) {
            // The SQL itself reports a table that does not exist.
            let Some(table) = schema.found(&[last(&read.name).to_owned()]) else { continue };
            let source = &definition.tables[table.name()].source;
            // A database has applied the rules already, and inline rows are the caller's own.
            if !source.is_filtered_at_scan() {
                by_table.insert(name_key(table.name()), Vec::new());
                continue;
            }
            let conditions = rules.protect(table, &read.place).and_then(|protection| {
                explanations.push(Explanation::new(read, table, protection.reasons));
                conditions(protection.filters).map_err(|why| mistake(&read.place, why))
            });
            match conditions {
                Ok(conditions) => _ = by_table.insert(name_key(table.name()), conditions),
                Err(mistake) if !mistakes.contains(&mistake) => mistakes.push(mistake),
                Err(_) => {}
            }
        }
        if mistakes.is_empty() { Ok(Self { by_table: Some(by_table), explanations }) } else { Err(mistakes) }
    }

    /// The table must not be read if this gives `None`.
    pub fn of(&self, table: &str) -> Option<&[ScanCondition]> {
        match &self.by_table {
            Some(by_table) => by_table.get(&name_key(table)).map(Vec::as_slice),
            None => Some(&[]),
        }
    }
}

fn conditions(filters: Vec<RowFilter>) -> Result<Vec<ScanCondition>, String> {
    let condition = |test| match test {
        RowFilter::Where(condition) => {
            Ok(ScanCondition::Where(condition.to_expression(ScanRules::TABLE_ALIAS)?.into()))
        }
        RowFilter::In { column, parent, key, filters, .. } => {
            Ok(ScanCondition::In { column, table: last(&parent).to_owned(), key, conditions: conditions(filters)? })
        }
    };
    filters.into_iter().map(condition).collect()
}

fn rules_named<'a>(definition: &'a Definition, section: &'a Section, table: &'a str) -> impl Iterator<Item = &'a Rule> {
    let applies =
        move |rule: &&Rule| name_key(&rule.table) == name_key(table) && !(rule.is_in_definition && section.unfiltered);
    definition.rules().filter(applies).filter(|_| definition.is_restricted())
}

/// The folded names of the tables that a section reads, with those that their rules refer to by `in`.
pub fn tables_for_rules(
    definition: &Definition,
    section: &Section,
    read: impl Iterator<Item = String>,
) -> BTreeSet<String> {
    let mut pending: Vec<_> = read.collect();
    let mut tables = BTreeSet::new();
    while let Some(table) = pending.pop() {
        let mut written = definition.tables.iter().filter(|(name, _)| name_key(name) == table);
        let has_scan_rules = written.any(|(_, table)| table.source.is_filtered_at_scan());
        if tables.insert(table.clone()) && has_scan_rules {
            let parents = rules_named(definition, section, &table).filter_map(Rule::parent_key);
            pending.extend(parents.map(|(parent, _)| name_key(last(&parent))));
        }
    }
    tables
}

/// The folded names of the columns that the rules of these tables read, and of those that could show a rule to be wrong.
pub fn columns_for_rules(definition: &Definition, section: &Section, tables: &BTreeSet<String>) -> BTreeSet<String> {
    let mut columns = possible_tenant_columns(definition);
    for rule in tables.iter().flat_map(|table| rules_named(definition, section, table)) {
        let parsed = rule.condition.iter().flat_map(|text| Condition::parse(text, &rule.table));
        parsed.for_each(|condition| columns.extend(condition.columns().map(|name| name_key(name))));
        columns.extend(rule.column.iter().map(|name| name_key(name)));
        columns.extend(rule.parent_key().map(|(_, key)| name_key(&key)));
    }
    columns
}

/// A source such as DynamoDB drops the columns that nobody asks for. The checks for a tenant's column must still see these.
fn possible_tenant_columns(definition: &Definition) -> BTreeSet<String> {
    if !definition.is_restricted() {
        return BTreeSet::new();
    }
    let conditions = definition.rules().filter_map(|rule| Condition::parse(rule.condition.as_ref()?, &rule.table).ok());
    let predicates = conditions.flat_map(|condition| condition.predicates).filter(Predicate::is_by_key);
    let mut names: Vec<_> = predicates.flat_map(|predicate| predicate.columns).collect();
    names.extend(names_of_tenant(definition).map(str::to_owned));
    for (name, param) in definition.filtering_claims() {
        names.extend(param.claim.iter().chain([name]).cloned());
    }
    names.iter().map(|name| name_key(name)).collect()
}
