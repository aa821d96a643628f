//! Finds each place where a query reads a table.

use std::ops::ControlFlow;

use reportq_catalog::{
    Definition, Mistake, Section, name_key,
    table::{Source, Table},
};
use reportq_syntax::{DatabaseQuery, Dialect, parse_sql};
use sqlparser::ast::{Ident, ObjectName, Query, Select, SetExpr, TableAlias, TableFactor, Visit, Visitor};

use crate::{
    filter::{Arguments, Filter, folded},
    joins,
    schema::{TablePath, last},
};

/// One name in a `from`.
#[derive(Clone, Debug)]
pub(crate) struct Read {
    pub kind: ReadKind,
    /// The name, folded as the query's dialect folds it.
    pub name: TablePath,
    pub alias: Option<TableAlias>,
    /// The filters of the select that reads it, which may be about its columns.
    pub filters: Vec<Filter>,
    /// The select that reads it joins nothing to it, other than inside brackets.
    pub is_alone: bool,
    pub factor: TableFactor,
    /// The file and line, with the words that a message about the read starts with.
    pub place: Mistake,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReadKind {
    Table,
    Function,
    /// The `with` query that this name declares.
    With(Ident),
    /// A form of `from` in which no rule can be applied.
    Unknown,
}

/// Makes an error at a read, by adding `why` after the table's name.
pub(crate) fn mistake(place: &Mistake, why: impl std::fmt::Display) -> Mistake {
    Mistake { message: format!("{} {why}", place.message), ..place.clone() }
}

/// The reads of a section's `sql`. SQL that does not parse has none, and cannot run.
pub(crate) fn of_section(definition: &Definition, section: &Section) -> Vec<Read> {
    let Ok(query) = parse_sql(definition, section) else { return Vec::new() };
    let start = definition.locate_in_sql(&section.keys(&["sql"]), 1, section.mention());
    find(&query, None, Arguments { definition, postgres: None }, start, Vec::new())
}

/// The reads of a table's `query`. Where every `sql` that reads the table filters it, those filters count as the
/// query's own.
pub(crate) fn of_query(definition: &Definition, name: &str, query: &DatabaseQuery) -> Vec<Read> {
    let Table { source, .. } = &definition.tables[name];
    let postgres = if let Source::Postgres(source) = source { Some(source) } else { None };
    let start = definition.locate_in_sql(&["tables", name, "query"], 1, "");
    let outer = filters_in_sql(definition, name)
        .into_iter()
        .filter_map(|filter| filter.moved_into(&query.tree, Dialect::of(source)));
    find(&query.tree, Dialect::of(source), Arguments { definition, postgres }, start, outer.collect())
}

/// Parses a table's `query`, if it has one that parses, and gives its reads.
pub(crate) fn of_table(definition: &Definition, name: &str) -> Vec<Read> {
    let source = &definition.tables[name].source;
    let parsed = Dialect::of(source).zip(source.query()).map(|(dialect, text)| DatabaseQuery::parse(dialect, text));
    parsed.into_iter().flatten().flat_map(|query| of_query(definition, name, &query)).collect()
}

pub(crate) fn filters_in_sql(definition: &Definition, table: &str) -> Vec<Filter> {
    // A pack may have hundreds of sections, so only those that may name the table are parsed.
    let key = name_key(table);
    let may_name_it = |section: &Section| section.sql.as_ref().is_some_and(|sql| sql.to_lowercase().contains(&key));
    let filtered = definition.sections.iter().filter(|section| !section.unfiltered && may_name_it(section));
    let mut reads = filtered.flat_map(|section| of_section(definition, section)).filter(|read| read.is_of(table));
    let mut common = reads.next().map(|first| first.filters).unwrap_or_default();
    for read in reads {
        common.retain(|filter| read.has_filter_like(filter));
    }
    common
}

impl Read {
    /// Whether it reads a table of this name, in any schema.
    pub fn is_of(&self, table: &str) -> bool {
        self.kind == ReadKind::Table && name_key(last(&self.name)) == name_key(table)
    }

    pub fn has_filter_like(&self, other: &Filter) -> bool {
        let is_alike =
            |filter: &Filter| name_key(&filter.column) == name_key(&other.column) && filter.claim == other.claim;
        self.filters.iter().any(is_alike)
    }
}

/// `dialect` is `None` for our own SQL, in which names match in any letter case.
fn fold(dialect: Option<Dialect>, ident: &Ident) -> String {
    dialect.map_or_else(|| name_key(&ident.value), |dialect| dialect.fold(ident))
}

fn find(
    query: &Query,
    dialect: Option<Dialect>,
    arguments: Arguments,
    start: Mistake,
    outer: Vec<Filter>,
) -> Vec<Read> {
    let top = if let SetExpr::Select(select) = &*query.body { Some(&raw const **select) } else { None };
    let mut finder =
        Finder { dialect, arguments, start, top, outer, withs: Vec::new(), selects: Vec::new(), reads: Vec::new() };
    let _ = query.visit(&mut finder);
    finder.reads
}

struct Finder<'a> {
    dialect: Option<Dialect>,
    arguments: Arguments<'a>,
    /// The place of the query's first line.
    start: Mistake,
    /// The address of the outermost select, which also gets the filters in `outer`.
    top: Option<*const Select>,
    outer: Vec<Filter>,
    /// One entry for each query that the walk is inside.
    withs: Vec<WithClause>,
    /// One entry for each select that the walk is inside.
    selects: Vec<OpenSelect>,
    reads: Vec<Read>,
}

struct OpenSelect {
    filters: Vec<Filter>,
    has_joins: bool,
}

struct WithClause {
    /// Each name, with the address of its query.
    queries: Vec<(Ident, *const Query)>,
    is_recursive: bool,
    /// How many of the names are in reach where the walk is now.
    in_reach: usize,
}

impl Finder<'_> {
    fn with_query(&self, name: &[String]) -> Option<Ident> {
        let [name] = name else { return None };
        // MySQL's rule on letter case depends on the server, so the rewrite refuses a name that could go either way.
        let is_meant = |declared: &&Ident| match self.dialect {
            Some(Dialect::MySql) => name_key(&declared.value) == name_key(name),
            _ => fold(self.dialect, declared) == *name,
        };
        let in_reach = self.withs.iter().flat_map(|with| &with.queries[..with.in_reach]);
        in_reach.map(|(declared, _)| declared).rfind(is_meant).cloned()
    }

    fn add(&mut self, kind: ReadKind, name: Option<&ObjectName>, alias: Option<&TableAlias>, factor: &TableFactor) {
        let parts: Vec<_> = name.iter().flat_map(|name| &name.0).filter_map(|part| part.as_ident()).collect();
        let path: Vec<_> = parts.iter().map(|part| fold(self.dialect, part)).collect();
        let kind = self.with_query(&path).filter(|_| kind == ReadKind::Table).map_or(kind, ReadKind::With);
        let called = joins::called(factor);
        let full_name = alias.is_none().then(|| folded(parts.iter().copied()));
        // With column aliases, a name in a filter need not be that of the table's own column.
        let has_own_names = alias.is_none_or(|alias| alias.columns.is_empty());
        let may_be_its = |filter: &&Filter| {
            has_own_names && called.as_ref().is_some_and(|name| filter.may_be_about(name, full_name.as_ref()))
        };
        let select = self.selects.last();
        let filters = select.iter().flat_map(|select| &select.filters).filter(may_be_its).cloned().collect();
        let is_alone = select.is_none_or(|select| !select.has_joins);

        let written = name.map_or_else(
            || format!("{:.60}", factor.to_string()),
            |_| parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."),
        );
        let as_alias = alias.map(|alias| format!(" (as `{}`)", alias.name.value)).unwrap_or_default();
        let line = parts.first().map_or(1, |first| first.span.start.line.max(1) as usize);
        let place = Mistake {
            file: self.start.file.clone(),
            line: self.start.line + line - 1,
            message: format!("{}`{written}`{as_alias}", self.start.message),
        };
        self.reads.push(Read {
            kind,
            name: path,
            alias: alias.cloned(),
            filters,
            is_alone,
            factor: factor.clone(),
            place,
        });
    }
}

impl Visitor for Finder<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if let Some(with) = self.withs.last_mut()
            && let Some(at) = with.queries.iter().position(|(_, address)| std::ptr::eq(*address, query))
        {
            // In PostgreSQL and MariaDB, a recursive `with` can read a query that is declared later. MySQL cannot, and
            // fails on the name that the rewrite then gives that query.
            with.in_reach = match self.dialect {
                Some(Dialect::Postgres | Dialect::MySql) if with.is_recursive => with.queries.len(),
                _ => at + usize::from(with.is_recursive),
            };
        }
        let declared = query.with.iter().flat_map(|with| &with.cte_tables);
        let queries: Vec<_> = declared.map(|table| (table.alias.name.clone(), &raw const *table.query)).collect();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.withs.push(WithClause { in_reach: queries.len(), queries, is_recursive });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.withs.pop();
        if let Some(with) = self.withs.last_mut()
            && with.queries.iter().any(|(_, address)| std::ptr::eq(*address, query))
        {
            with.in_reach = with.queries.len();
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        let mut filters = self.arguments.filters(select);
        if self.top.is_some_and(|top| std::ptr::eq(top, select)) {
            filters.append(&mut self.outer);
        }
        let has_joins = select.from.len() > 1 || select.from.iter().any(|tree| !tree.joins.is_empty());
        self.selects.push(OpenSelect { filters, has_joins });
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &Select) -> ControlFlow<()> {
        self.selects.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, .. }
                if self.dialect == Some(Dialect::MySql) && name.to_string().eq_ignore_ascii_case("dual") => {}
            TableFactor::Table { name, alias, args: None, .. } => {
                self.add(ReadKind::Table, Some(name), alias.as_ref(), factor);
            }
            TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
                self.add(ReadKind::Function, Some(name), alias.as_ref(), factor);
            }
            // These read nothing themselves, and the walk goes on into what they hold.
            TableFactor::Derived { .. }
            | TableFactor::NestedJoin { .. }
            | TableFactor::MatchRecognize { .. }
            | TableFactor::UNNEST { .. }
            | TableFactor::JsonTable { .. }
            | TableFactor::XmlTable { .. } => {}
            _ => self.add(ReadKind::Unknown, None, None, factor),
        }
        ControlFlow::Continue(())
    }
}
