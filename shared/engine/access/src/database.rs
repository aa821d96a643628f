//! Applies the rules to a database's `query`, by rewriting each place where it reads a table.
//!
//! A source makes a `Restriction`, describes the tables that `tables_to_describe` names until there are none left,
//! and then calls `apply`.

mod full_text;
mod functions;
mod guards;
mod rewrite;
mod stateful;

use std::collections::BTreeSet;

use reportq_catalog::{
    Definition, Mistake,
    access::{may_be_same_name, name_parts},
    name_key,
    table::{PostgresSource, Source},
};
use reportq_syntax::{DatabaseQuery, Dialect, SyntaxError};

use self::rewrite::Rewrite;
use crate::{
    calls,
    claims::may_be_parent,
    condition::Condition,
    reads::{self, Read, ReadKind, mistake},
    rules::{Explanation, PolicyQuestion, Rules, spellings},
    scan::tables_for_rules,
    schema::{Schema, StoredTable, TablePath, last},
};

/// A table's `query` that the rules must be applied to.
pub struct Restriction<'a> {
    definition: &'a Definition,
    table: &'a str,
    dialect: Dialect,
    query: DatabaseQuery,
    reads: Vec<Read>,
    related: Vec<Read>,
    readers: Readers,
}

/// The query that the database may be given.
#[derive(Clone, Debug, Default)]
pub struct Restricted {
    /// The text has the lines and the `$name` parameters of the query as it was written.
    pub sql: String,
    /// The query must not run unless PostgreSQL answers yes to each of these.
    pub policies: Vec<PolicyQuestion>,
    pub explanations: Vec<Explanation>,
    /// The tables and views for which the rules were chosen. The query must not run if a migration has changed them.
    pub described: Vec<StoredTable>,
}

/// Which kinds of section get the table's rows.
#[derive(Clone, Copy, PartialEq)]
enum Readers {
    Filtered,
    Unfiltered,
    Both,
}

impl Readers {
    fn of(definition: &Definition, table: &str) -> Self {
        if definition.sections.iter().all(|section| !section.unfiltered) {
            return Self::Filtered;
        }
        let reading = definition.sections.iter().filter(|section| {
            let reads = reads::of_section(definition, section);
            let names = reads.iter().map(|read| name_key(last(&read.name)));
            tables_for_rules(definition, section, names).contains(&name_key(table))
        });
        let (unfiltered, filtered): (Vec<_>, Vec<_>) = reading.partition(|section| section.unfiltered);
        match (unfiltered.is_empty(), filtered.is_empty()) {
            (true, _) => Self::Filtered,
            (false, true) => Self::Unfiltered,
            (false, false) => Self::Both,
        }
    }
}

impl<'a> Restriction<'a> {
    /// Gives `None` where the query may run as it is written.
    pub fn new(definition: &'a Definition, table: &'a str) -> Result<Option<Self>, Vec<Mistake>> {
        let source = &definition.tables[table].source;
        let Some((dialect, text)) = Dialect::of(source).zip(source.query()).filter(|_| definition.is_restricted())
        else {
            return Ok(None);
        };
        let readers = Readers::of(definition, table);
        if readers == Readers::Unfiltered && definition.access_file().is_none() {
            return Ok(None);
        }
        let query =
            DatabaseQuery::parse(dialect, text).and_then(|query| guards::check(dialect, &query).map(|()| query));
        let query = query.map_err(|error| vec![unparsed(definition, table, error)])?;
        if dialect == Dialect::MySql
            && let Some(line) = stateful::line_of_unsafe_use(&query.tree)
        {
            return Err(vec![definition.locate_in_sql(&["tables", table, "query"], line, stateful::ADVICE.to_owned())]);
        }
        let reads = reads::of_query(definition, table, &query);
        let siblings = definition.tables.iter().filter(|(name, other)| {
            *name != table
                && Dialect::of(&other.source) == Some(dialect)
                && other.source.connection() == source.connection()
        });
        let related = siblings.flat_map(|(name, _)| reads::of_table(definition, name)).collect();
        Ok(Some(Self { definition, table, dialect, query, reads, related, readers }))
    }

    fn rules(&'a self, schema: &'a Schema) -> Rules<'a> {
        Rules {
            definition: self.definition,
            schema,
            database_table: Some(self.table),
            reads: &self.reads,
            related: &self.related,
            is_unfiltered: self.readers == Readers::Unfiltered,
        }
    }

    /// The names that must still be looked up. What the database says of these may lead to more.
    pub fn tables_to_describe(&self, schema: &Schema) -> Vec<TablePath> {
        let is_named = |read: &&Read| matches!(read.kind, ReadKind::Table | ReadKind::With(_));
        let mut names: BTreeSet<_> = self.reads.iter().filter(is_named).map(|read| read.name.clone()).collect();
        let rules = self.rules(schema);
        if rules.has_a_database_of_its_own() {
            let nowhere = StoredTable::default();
            names.extend(self.definition.rules().flat_map(|rule| spellings(&rule.table_parts(), &nowhere)));
        }
        // The tables that have been described come with their schemas. The others are known only by name so far.
        let mut pending: Vec<_> = self.reads.iter().map(|read| StoredTable::named(read.name.clone())).collect();
        for table in schema.tables.values().flatten() {
            let members = table.view.iter().flat_map(|view| &view.members);
            names.extend(members.map(|member| member.path.clone()));
            pending.extend([&table.path].into_iter().chain(&table.ancestors).cloned().map(StoredTable::named));
        }
        let mut seen = BTreeSet::new();
        while let Some(table) = pending.pop() {
            if !seen.insert(table.path.clone()) {
                continue;
            }
            let is_its = |name: &TablePath| name_key(last(name)) == name_key(table.name());
            let trusted = self.definition.trusted().map(|name| name_parts(name));
            let written = self.definition.rules().map(|rule| rule.table_parts()).chain(trusted).filter(is_its);
            names.extend(written.flat_map(|name| spellings(&name, &StoredTable::default())));
            for rule in self.definition.rules().filter(|rule| is_its(&rule.table_parts())) {
                let parents = rule.parent_key().into_iter().flat_map(|(parent, _)| spellings(&parent, &table));
                for parent in parents {
                    pending.push(StoredTable::named(parent.clone()));
                    names.insert(parent);
                }
            }
        }
        names.extend(rules.keys_to_check());
        names.extend(self.other_meanings_of_trusted_names(schema));
        names.into_iter().filter(|name| !schema.tables.contains_key(name)).collect()
    }

    /// A name in `trusted` may be meant for a view that is named like a called function, or for a view in `public`.
    fn other_meanings_of_trusted_names(&self, schema: &Schema) -> Vec<TablePath> {
        let called = self.functions_to_describe();
        let mut names = Vec::new();
        for name in self.definition.trusted().map(|name| name_parts(name)) {
            if name.len() == 1 && schema.found(&name).is_some() && self.dialect == Dialect::Postgres {
                names.push(vec!["public".to_owned(), name_key(last(&name))]);
            }
            if called.iter().any(|function| name_key(function) == name_key(last(&name))) {
                names.push(name);
            }
        }
        names
    }

    /// The names that the query or a rule may call a function by.
    pub fn functions_to_describe(&self) -> Vec<String> {
        let mut names: BTreeSet<_> =
            calls::in_tokens(self.dialect, &self.query.tokens).into_iter().map(|call| call.name).collect();
        for rule in self.definition.rules() {
            let with_brackets = rule.condition.iter().filter(|text| text.contains('('));
            let conditions = with_brackets.flat_map(|text| Condition::parse(text, last(&rule.table_parts())));
            names.extend(conditions.flat_map(|condition| condition.functions()));
        }
        names.into_iter().collect()
    }

    pub fn apply(&self, schema: &Schema) -> Result<Restricted, Vec<Mistake>> {
        let rules = self.rules(schema);
        let mut mistakes = functions::mistakes(self, &rules);
        let mut rewrite = Rewrite::new(self.dialect, &self.query);
        let by_path =
            schema.tables.iter().filter_map(|(name, table)| table.as_ref().filter(|table| table.path == *name));
        let mut restricted = Restricted { described: by_path.cloned().collect(), ..Restricted::default() };
        for read in &self.reads {
            match self.restrict(read, &rules, &mut rewrite, &mut restricted) {
                Err(mistake) if !mistakes.contains(&mistake) => mistakes.push(mistake),
                _ => {}
            }
        }
        mistakes.extend(rewrite.wrap_unfiltered_views().err());
        let at_line = |line, why: &str| self.definition.locate_in_sql(&["tables", self.table, "query"], line, why);
        if rewrite.filters_a_table()
            && let Some(line) = full_text::line_of_scored_search(&self.query.tree)
        {
            mistakes.push(at_line(line, full_text::ADVICE));
        }
        if self.dialect == Dialect::MySql
            && rewrite.has_subqueries()
            && let Some(line) = stateful::line_of_first_use(&self.query.tree)
        {
            mistakes.push(at_line(line, stateful::ADVICE_BESIDE_IN));
        }
        mistakes.extend(rules.check_no_seed(&at_line(1, "the query")).err());
        // A rule, or a trusted view or function, may read a setting just as a policy may.
        let has_rules = self.definition.access_file().is_some() || self.definition.rules().next().is_some();
        if mistakes.is_empty() && (has_rules || self.definition.trusted().next().is_some()) {
            mistakes.extend(rules.check_settings(&at_line(1, "the query")).err());
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        restricted.sql = rewrite.finish().map_err(|error| vec![unparsed(self.definition, self.table, error)])?;
        Ok(restricted)
    }

    fn restrict(
        &self,
        read: &Read,
        rules: &Rules,
        rewrite: &mut Rewrite,
        restricted: &mut Restricted,
    ) -> Result<(), Mistake> {
        let unreachable = || mistake(&read.place, "is a form of `from` in which reportq cannot apply access rules");
        let (table, protection) = match &read.kind {
            ReadKind::Unknown => return Err(unreachable()),
            ReadKind::With(declared) => {
                let is_also_a_table = rules.schema.found(&read.name).is_some();
                return if is_also_a_table { rewrite.rename_with(read, declared) } else { Ok(()) };
            }
            ReadKind::Function if !self.may_give_rows(&read.name) => return Err(unreachable()),
            ReadKind::Function => match rules.protect_function(read)? {
                Some(protection) => (StoredTable::named(read.name.clone()), protection),
                None => return Ok(()),
            },
            ReadKind::Table => {
                let table = rules.schema.table(&read.name).ok_or_else(|| self.no_such_table(read))?.into_owned();
                match rules.protect(&table, &read.place) {
                    // Only the database can tell whether it is a partition, which takes its parent's rule.
                    Err(_) if rules.schema.is_assumed && self.may_be_a_partition(read) => return Ok(()),
                    protection => (table, protection?),
                }
            }
        };
        self.check_readers(read, &table, rules)?;
        rewrite.restrict(read, &table, &protection.filters)?;
        for question in protection.policies {
            if restricted
                .policies
                .iter()
                .all(|asked| (&asked.table, &asked.settings) != (&question.table, &question.settings))
            {
                restricted.policies.push(question);
            }
        }
        restricted.explanations.push(Explanation::new(read, &table, protection.reasons));
        Ok(())
    }

    fn no_such_table(&self, read: &Read) -> Mistake {
        let why = match (&self.definition.tables[self.table].source, &read.name[..]) {
            (Source::Postgres(PostgresSource { schema: Some(schema), .. }), [name]) => {
                format!(
                    "is not a table of the schema `{schema}`. Write any other with its schema, as in `public.{name}`"
                )
            }
            _ => "is not a table that the database has, or that this user may see".to_owned(),
        };
        mistake(&read.place, why)
    }

    /// PostgreSQL's `only (name)` looks like a call, and reads a table. The other two have no functions of the user's
    /// in a `from`, though Athena has some that run a query.
    fn may_give_rows(&self, function: &[String]) -> bool {
        match self.dialect {
            Dialect::Postgres => function != ["only"],
            Dialect::MySql => false,
            Dialect::Athena => function == ["unnest"],
        }
    }

    fn may_be_a_partition(&self, read: &Read) -> bool {
        let has_rule = self.definition.rules().any(|rule| may_be_same_name(&rule.table_parts(), &read.name));
        self.dialect == Dialect::Postgres && !has_rule && self.definition.rules().any(|rule| may_be_parent(rule, read))
    }

    /// The query runs once. So a rule that an `unfiltered` section would lift must not change that section's rows.
    fn check_readers(&self, read: &Read, table: &StoredTable, rules: &Rules) -> Result<(), Mistake> {
        if self.readers != Readers::Both {
            return Ok(());
        }
        let has_own_rule = self
            .definition
            .rules()
            .any(|rule| rule.is_in_definition && !rule.shared && may_be_same_name(&rule.table_parts(), &table.path));
        let is_filtered_in_sql = !reads::filters_in_sql(rules.definition, self.table).is_empty();
        if has_own_rule || is_filtered_in_sql {
            let why = format!(
                "would be filtered for the `unfiltered` section that reads `{}` too. Give that section a table of \
                 its own",
                self.table
            );
            return Err(mistake(&read.place, why));
        }
        Ok(())
    }
}

fn unparsed(definition: &Definition, table: &str, error: SyntaxError) -> Mistake {
    let why = format!(
        "reportq must understand this `query` to apply access rules to it, and cannot parse it: {}. Fix that part, or \
         write it in another way",
        error.message
    );
    definition.locate_in_sql(&["tables", table, "query"], error.line.unwrap_or(1), why)
}
