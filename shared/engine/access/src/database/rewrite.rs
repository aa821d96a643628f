//! Writes the rules into a query's text. Everything else stays as its author wrote it, on the same lines.

use std::collections::BTreeMap;

use reportq_catalog::{Mistake, name_key};
use reportq_syntax::{DatabaseQuery, Dialect, SyntaxError, is_keyword, splice};
use sqlparser::{
    ast::{Ident, TableFactor, TableSampleKind},
    keywords::Keyword,
    tokenizer::{Location, Span, Token},
};

use crate::{
    quote::{quote_name, quote_path},
    reads::{Read, ReadKind, mistake},
    rules::RowFilter,
    schema::{StoredTable, last},
};

pub(super) struct Rewrite<'a> {
    dialect: Dialect,
    query: &'a DatabaseQuery,
    edits: Vec<(Span, String)>,
    /// Our own aliases start with this, which the query does not contain.
    prefix: String,
    aliases: usize,
    /// The new name of each `with` query that has one, by where it is declared.
    renamed: BTreeMap<Location, String>,
    /// The folded names of the tables without an alias that have become subqueries.
    wrapped: Vec<String>,
    unfiltered_views: Vec<(Read, StoredTable)>,
    has_filters: bool,
    has_subqueries: bool,
}

/// Where the parts of one read stand in the text.
struct Extent {
    /// The whole read, from any `only` or `lateral` to its last hint or sample.
    whole: Span,
    name: Span,
    /// The alias, with its `as` and its columns. Where there is none, this is the empty span at which it would stand.
    alias: Span,
}

fn at(place: Location) -> Span {
    Span::new(place, place)
}

impl<'a> Rewrite<'a> {
    pub fn new(dialect: Dialect, query: &'a DatabaseQuery) -> Self {
        let text = query.text.to_lowercase();
        let mut prefix = "reportq_".to_owned();
        while text.contains(&prefix) {
            prefix.push('_');
        }
        Self {
            dialect,
            query,
            edits: Vec::new(),
            prefix,
            aliases: 0,
            renamed: BTreeMap::new(),
            wrapped: Vec::new(),
            unfiltered_views: Vec::new(),
            has_filters: false,
            has_subqueries: false,
        }
    }

    fn new_alias(&mut self) -> String {
        self.aliases += 1;
        format!("{}{}", self.prefix, self.aliases)
    }

    /// Gives a name of its own to a `with` query that is named like a table. Then, should the database have another
    /// idea of where that query is in reach, it fails and does not read the table.
    pub fn rename_with(&mut self, read: &Read, declared: &Ident) -> Result<(), Mistake> {
        let extent = self.extent(read)?;
        if self.dialect.fold(declared) != last(&read.name) {
            return Err(mistake(
                &read.place,
                format!("may be the table or the `with` query `{declared}`; rename that query"),
            ));
        }
        let name = match self.renamed.get(&declared.span.start) {
            Some(name) => name.clone(),
            None => {
                let name = self.new_alias();
                self.edits.push((declared.span, name.clone()));
                self.renamed.insert(declared.span.start, name.clone());
                name
            }
        };
        self.edits.push((extent.name, name));
        if read.alias.is_none() {
            self.edits.push((extent.alias, format!(" as {}", quote_name(self.dialect, last(&read.name)))));
        }
        Ok(())
    }

    /// A table is always given its full name, so that the database reads the table whose rule was applied.
    pub fn restrict(&mut self, read: &Read, table: &StoredTable, filters: &[RowFilter]) -> Result<(), Mistake> {
        let extent = self.extent(read)?;
        if read.kind == ReadKind::Table {
            self.edits.push((extent.name, quote_path(self.dialect, &table.path)));
        }
        if !filters.is_empty() {
            self.has_filters = true;
            return self.wrap(read, table, filters);
        }
        if self.dialect == Dialect::MySql && table.view.is_some() {
            self.unfiltered_views.push((read.clone(), table.clone()));
        }
        Ok(())
    }

    /// MySQL could look up a shared view's row for a row that a rule then removes, and show what it found. So beside a
    /// filtered table, such a view becomes a subquery too. This must be called after the last `restrict`.
    pub fn wrap_unfiltered_views(&mut self) -> Result<(), Mistake> {
        let views = if self.has_filters { std::mem::take(&mut self.unfiltered_views) } else { Vec::new() };
        views.iter().try_for_each(|(read, view)| self.wrap(read, view, &[]))
    }

    /// Replaces a read by one of the rows that pass the filters.
    fn wrap(&mut self, read: &Read, table: &StoredTable, filters: &[RowFilter]) -> Result<(), Mistake> {
        let extent = self.extent(read)?;
        if let TableFactor::Table { with_ordinality: true, .. } | TableFactor::Function { with_ordinality: true, .. } =
            read.factor
        {
            return Err(mistake(
                &read.place,
                "would number every tenant's rows; use `row_number()` in place of `with ordinality`",
            ));
        }
        let called = read.alias.as_ref().map_or(last(&read.name).to_owned(), |alias| self.dialect.fold(&alias.name));
        let called = quote_name(self.dialect, &called);
        let column_aliases = read.alias.iter().flat_map(|alias| &alias.columns);
        let column_aliases: Vec<_> =
            column_aliases.map(|column| quote_name(self.dialect, &self.dialect.fold(&column.name))).collect();
        let ours = self.new_alias();
        let unwritable = |why: String| mistake(&read.place, format!("has a rule that cannot be applied: {why}"));
        let (opening, closing) = if self.dialect == Dialect::Postgres && column_aliases.is_empty() {
            // A join to one row of no columns keeps the table's primary key, which `group by c.id` relies on.
            let condition = self.condition(filters, &called).map_err(unwritable)?;
            ("(".to_owned(), format!(" join (select) as {ours} on {condition})"))
        } else {
            let condition = self.condition(filters, &ours).map_err(unwritable)?;
            let (all, clauses) = match self.dialect {
                Dialect::MySql => (format!("{ours}.*"), self.for_every_row(read, table, &condition)),
                _ => ("*".to_owned(), format!("where {condition}")),
            };
            let columns =
                if column_aliases.is_empty() { String::new() } else { format!(" ({})", column_aliases.join(", ")) };
            self.edits.push((extent.alias, format!(" as {ours}")));
            self.wrapped.extend(read.alias.is_none().then(|| name_key(last(&read.name))));
            (
                format!("(select {all}{} from ", self.hidden_columns(table, &ours)),
                format!(" {clauses}) as {called}{columns}"),
            )
        };
        self.edits.extend([(at(extent.whole.start), opening), (at(extent.whole.end), closing)]);
        Ok(())
    }

    /// The clauses that make MySQL test each row. By itself it may answer from an index alone, whose collation takes
    /// `ACME` for `acme`.
    fn for_every_row(&mut self, read: &Read, table: &StoredTable, condition: &str) -> String {
        let mut clauses = format!("where {condition}");
        let has_any = |words: &[Keyword]| {
            self.query.tokens.iter().any(|token| words.iter().any(|word| is_keyword(&token.token, *word)))
        };
        // A loose index scan tests one row of each group. MySQL uses it only in a select that has a single table.
        let may_scan_loosely = read.is_alone && has_any(&[Keyword::GROUP, Keyword::DISTINCT, Keyword::DISTINCTROW]);
        // MariaDB may take `min` and `max` from an index and test no row, unless a derived table is joined too. It
        // also turns `< any (…)` and `> all (…)` into those.
        let compares_with_a_set = self.query.tokens.windows(2).any(|pair| {
            matches!(pair[0].token, Token::Lt | Token::LtEq | Token::Gt | Token::GtEq)
                && [Keyword::ANY, Keyword::SOME, Keyword::ALL].into_iter().any(|word| is_keyword(&pair[1].token, word))
        });
        if may_scan_loosely || compares_with_a_set || has_any(&[Keyword::MIN, Keyword::MAX]) {
            clauses = format!("join (select 1) as {} {clauses}", self.new_alias());
        }
        // A subquery in a view's list may run after the query has grouped its rows, and then read a row that the rule
        // removed. A `limit` makes the server finish the view's rows first.
        if table.view.is_some() {
            clauses += &format!(" limit {}", u64::MAX);
        }
        clauses
    }

    fn condition(&mut self, filters: &[RowFilter], alias: &str) -> Result<String, String> {
        let mut terms = Vec::new();
        for test in filters {
            terms.push(match test {
                // MySQL may answer a test from an index whose entries are inexact. No index can answer the `if`.
                RowFilter::Where(condition) if self.dialect == Dialect::MySql => {
                    format!("({0}) and if({0}, 1, 0)", condition.write(self.dialect, alias)?)
                }
                RowFilter::Where(condition) => format!("({})", condition.write(self.dialect, alias)?),
                RowFilter::In { column, parent, key, collation, filters } => {
                    self.has_subqueries = true;
                    let inner = self.new_alias();
                    let mut tests = Vec::new();
                    if !filters.is_empty() {
                        tests.push(self.condition(filters, &inner)?);
                    }
                    let [column, key] = [column, key].map(|name| quote_name(self.dialect, name));
                    let parent = quote_path(self.dialect, parent);
                    let column = match collation {
                        Some(collation) => {
                            let character_set = collation.split('_').next().unwrap_or_default();
                            let converted = format!("convert({alias}.{column} using {character_set})");
                            // A letter that the key's character set lacks becomes `?`, which a key may have too.
                            tests.push(format!(
                                "hex(convert({converted} using utf8mb4)) = hex(convert({alias}.{column} using utf8mb4))"
                            ));
                            format!("{converted} collate {collation}")
                        }
                        None => format!("{alias}.{column}"),
                    };
                    // Where one `in` stands inside another, MariaDB may drop its comparison if the two types differ.
                    if self.dialect == Dialect::MySql {
                        tests.push(format!("{column} = {inner}.{key}"));
                    }
                    let filter =
                        if tests.is_empty() { String::new() } else { format!(" where {}", tests.join(" and ")) };
                    format!("{column} in (select {inner}.{key} from {parent} as {inner}{filter})")
                }
            });
        }
        Ok(if terms.is_empty() { "true".to_owned() } else { terms.join(" and ") })
    }

    /// The columns that the query names and `*` leaves out, such as Athena's `"$path"`. A `*` of the query's own would
    /// then show them, so such a query goes without.
    fn hidden_columns(&self, table: &StoredTable, alias: &str) -> String {
        let tokens = &self.query.tokens;
        let has_wildcard = tokens.windows(2).any(|pair| {
            let is_before_from = pair[1].token == Token::Comma || is_keyword(&pair[1].token, Keyword::FROM);
            pair[0].token == Token::Mul && is_before_from
        });
        let is_named = |name: &str| {
            tokens
                .iter()
                .any(|token| matches!(&token.token, Token::Word(word) if name_key(&word.value) == name_key(name)))
        };
        let named = table.columns.iter().filter(|column| column.is_hidden && !has_wildcard && is_named(&column.name));
        named.map(|column| format!(", {alias}.{}", quote_name(self.dialect, &column.name))).collect()
    }

    fn extent(&self, read: &Read) -> Result<Extent, Mistake> {
        let why = "is written in a form in which reportq cannot apply access rules; write a plain name and an alias";
        self.find_extent(read).ok_or_else(|| mistake(&read.place, why))
    }

    fn find_extent(&self, read: &Read) -> Option<Extent> {
        let tokens = &self.query.tokens;
        let index = |ident: &Ident| tokens.binary_search_by_key(&ident.span.start, |token| token.span.start).ok();
        // These count the parts that end in brackets, before and after the alias.
        let (name, has_ordinality, before_alias, after_alias) = match &read.factor {
            TableFactor::Table {
                name,
                args,
                with_ordinality,
                partitions,
                index_hints,
                sample,
                with_hints,
                version: None,
                json_path: None,
                ..
            } if with_hints.is_empty() => {
                let of_sample = match sample {
                    None => 0,
                    Some(TableSampleKind::AfterTableAlias(sample)) => 1 + usize::from(sample.seed.is_some()),
                    Some(TableSampleKind::BeforeTableAlias(_)) => return None,
                };
                (
                    name,
                    *with_ordinality,
                    usize::from(args.is_some() || !partitions.is_empty()),
                    index_hints.len() + of_sample,
                )
            }
            TableFactor::Function { name, with_ordinality, .. } => (name, *with_ordinality, 1, 0),
            _ => return None,
        };
        let first = index(name.0.first()?.as_ident()?)?;
        let mut end = index(name.0.last()?.as_ident()?)?;
        let name = Span::new(tokens[first].span.start, tokens[end].span.end);
        end = self.past_brackets(end, before_alias)? + 2 * usize::from(has_ordinality);
        let mut alias = at(tokens.get(end)?.span.end);
        if let Some(written) = &read.alias {
            let start = tokens.get(end + 1)?.span.start;
            end += 1 + usize::from(written.explicit);
            (index(&written.name)? == end).then_some(())?;
            end = self.past_brackets(end, usize::from(!written.columns.is_empty()))?;
            alias = Span::new(start, tokens[end].span.end);
        }
        end = self.past_brackets(end, after_alias)?;
        let is_prefix = |token: &Token| is_keyword(token, Keyword::ONLY) || is_keyword(token, Keyword::LATERAL);
        let start = first.checked_sub(1).filter(|before| is_prefix(&tokens[*before].token)).unwrap_or(first);
        Some(Extent { whole: Span::new(tokens[start].span.start, tokens[end].span.end), name, alias })
    }

    /// The index of the token that closes the `count`th pair of brackets after `from`.
    fn past_brackets(&self, from: usize, count: usize) -> Option<usize> {
        if count == 0 {
            return Some(from);
        }
        let mut depth = 0;
        let mut closings = self.query.tokens.iter().enumerate().skip(from + 1).filter(|(_, token)| {
            depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
            token.token == Token::RParen && depth == 0
        });
        closings.nth(count - 1).map(|(index, _)| index)
    }

    /// A restricted session on MySQL has `materialization` off, which would run the subquery of an `in` again for every
    /// row. This hint runs it once, and not as the semijoin that is unsafe.
    fn keep_subqueries_materialized(&mut self) {
        for tokens in self.query.tokens.windows(3) {
            let [word, bracket, start] = [0, 1, 2].map(|at| &tokens[at].token);
            if is_keyword(word, Keyword::IN) && *bracket == Token::LParen && is_keyword(start, Keyword::SELECT) {
                self.edits.push((at(tokens[2].span.end), " /*+ subquery(materialization) */".to_owned()));
            }
        }
    }

    pub fn filters_a_table(&self) -> bool {
        self.has_filters
    }

    /// Whether any rule that was applied has `in`.
    pub fn has_subqueries(&self) -> bool {
        self.has_subqueries
    }

    pub fn finish(mut self) -> Result<String, SyntaxError> {
        // A subquery has no schema, so `shop.orders.id` becomes `orders.id`.
        let tokens = &self.query.tokens;
        for (at, path) in tokens.windows(4).enumerate() {
            if let [Token::Word(_), Token::Period, Token::Word(table), Token::Period] =
                [0, 1, 2, 3].map(|at| &path[at].token)
                && self.wrapped.contains(&name_key(&table.value))
            {
                let has_catalog = at >= 2 && tokens[at - 1].token == Token::Period;
                let start = tokens[if has_catalog { at - 2 } else { at }].span.start;
                self.edits.push((Span::new(start, path[2].span.start), String::new()));
            }
        }
        if self.dialect == Dialect::MySql {
            self.keep_subqueries_materialized();
        }
        splice(&self.query.text, self.edits)
    }
}
