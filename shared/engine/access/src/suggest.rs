//! Drafts an `access.toml` from the tables' columns and foreign keys.
//!
//! Only what the tables prove becomes a rule. The rest is written as comments, for a person to decide.

use std::collections::BTreeMap;

use reportq_catalog::{
    Catalog,
    access::{AccessFile, Rule},
    name_key,
};

use crate::{
    reads,
    rules::{rule_in, rule_where, toml_key},
    schema::{ForeignKey, StoredColumn, StoredTable},
};

/// The usual names of a tenant's column, with the likeliest first.
const USUAL_COLUMNS: [&str; 10] = [
    "tenant_id",
    "tenant",
    "tenantid",
    "organization_id",
    "organisation_id",
    "org_id",
    "workspace_id",
    "company_id",
    "account_id",
    "team_id",
];

/// What the user has said. The rest is guessed.
#[derive(Default)]
pub struct SuggestOptions {
    /// The names of the column that tells a row's tenant.
    pub columns: Vec<String>,
    pub claim: Option<String>,
}

impl SuggestOptions {
    /// For each type that a tenant's claim may have, an `access.toml` that only declares the claim. With one of them, the
    /// reports that already use the claim can be read.
    pub fn provisional_files(&self) -> Vec<String> {
        let Some(claim) = &self.claim else { return Vec::new() };
        let file = |kind| format!("claims.{} = {{ type = {kind:?}, claim = {claim:?} }}", name_in_sql(claim));
        ["text", "integer", "uuid"].map(file).into()
    }
}

fn name_in_sql(claim: &str) -> String {
    claim.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// `tables` are by the name that a rule would call each.
pub fn suggest(
    catalog: &Catalog,
    tables: &BTreeMap<String, StoredTable>,
    options: SuggestOptions,
) -> Result<String, String> {
    let (filtered_by, claim_of_filter) = usual_filter(catalog, tables).unzip();
    let usual = USUAL_COLUMNS.iter().rev().filter(|name| having(tables, name).next().is_some());
    let guess =
        filtered_by.or_else(|| usual.max_by_key(|name| having(tables, name).count()).map(|name| (*name).to_owned()));
    let columns: Vec<_> = if options.columns.is_empty() { guess.into_iter().collect() } else { options.columns };
    let example = columns.iter().find_map(|name| having(tables, name).next());
    let example = example.ok_or("found no column that tells a row's tenant; name it with --column")?;
    let in_catalog = catalog.access_file().and_then(AccessFile::tenant_claim).map(str::to_owned);
    let claim = options.claim.or(in_catalog).or(claim_of_filter).unwrap_or_else(|| example.name.clone());
    let name = name_in_sql(&claim);

    let mut draft =
        Draft { tables, columns: &columns, claim: &name, kind: claim_type(&example.kind), decided: BTreeMap::new() };
    draft.decide();
    let alias = if name == claim { String::new() } else { format!(", claim = {claim:?}") };
    let mut text = format!(
        "#:schema access.schema.json\n\
         # A draft by `reportq access suggest`, which took `{}` for the column that tells a row's tenant.\n\
         # Review every line. A report that reads a table with no rule is refused.\n\
         tenant = \"{name}\"\ntrusted = []\n\n[claims]\n{name} = {{ type = \"{}\"{alias} }}\n\n[tables]\n",
        columns.join("` or `"),
        draft.kind
    );
    for (table, (rule, remark)) in &draft.decided {
        if tables[*table].has_row_security {
            text += "# CHECK: the next table has row-level security, which may hide every row unless a report's \
                     `settings` pass the claim. Its rule may then be { policy = true }.\n";
        }
        text += &format!("{} = {rule}{remark}\n", toml_key(table));
    }
    for (name, table) in tables.iter().filter(|(name, _)| !draft.decided.contains_key(name.as_str())) {
        let (why, mut rules) = draft.undecided(table);
        rules.extend(draft.by_referrer(table));
        text += &format!("\n# UNDECIDED: {name:?} {}\n", why.replace(char::is_control, " "));
        text.extend(
            rules.iter().map(|rule| format!("# {} = {}\n", toml_key(name), rule.to_string().replace('\n', " "))),
        );
    }
    Ok(text)
}

fn having<'a>(tables: &'a BTreeMap<String, StoredTable>, column: &'a str) -> impl Iterator<Item = &'a StoredColumn> {
    tables.values().filter_map(move |table| table.column(column))
}

/// The column that the catalog's queries most often compare with a claim, and that claim.
fn usual_filter(catalog: &Catalog, tables: &BTreeMap<String, StoredTable>) -> Option<(String, String)> {
    let mut counts = BTreeMap::<_, usize>::new();
    for definition in catalog.definitions() {
        let in_sql = definition.sections.iter().flat_map(|section| reads::of_section(definition, section));
        let in_queries = definition.tables.keys().flat_map(|name| reads::of_table(definition, name));
        for filter in in_sql.chain(in_queries).flat_map(|read| read.filters) {
            *counts.entry((name_key(&filter.column), filter.claim)).or_default() += 1;
        }
    }
    // `id` is the tenant only in the table of tenants.
    counts.retain(|(column, _), _| column != "id" && having(tables, column).next().is_some());
    let rank = |((column, _), count): &((String, String), usize)| (USUAL_COLUMNS.contains(&column.as_str()), *count);
    counts.into_iter().max_by_key(rank).map(|(filter, _)| filter)
}

fn claim_type(column_type: &str) -> &'static str {
    match column_type.to_lowercase() {
        kind if kind.contains("int") => "integer",
        kind if kind == "uuid" => "uuid",
        _ => "text",
    }
}

struct Draft<'a> {
    tables: &'a BTreeMap<String, StoredTable>,
    columns: &'a [String],
    claim: &'a str,
    /// The claim's type.
    kind: &'a str,
    /// Each table's rule, and a comment to follow it.
    decided: BTreeMap<&'a str, (Rule, String)>,
}

impl<'a> Draft<'a> {
    fn tenant_column(&self, table: &'a StoredTable) -> Option<&'a StoredColumn> {
        self.columns.iter().find_map(|name| table.column(name))
    }

    fn name_of(&self, key: &ForeignKey) -> Option<&'a str> {
        self.tables.iter().find(|(_, table)| table.path == key.table).map(|(name, _)| name.as_str())
    }

    fn decide(&mut self) {
        let stored = || self.tables.iter().filter(|(_, table)| table.view.is_none());
        for (name, table) in stored() {
            let Some(column) = self.tenant_column(table) else { continue };
            self.decided.insert(name, (rule_where(&column.name, self.claim), self.doubt(table, column)));
            for key in table.foreign_keys.iter().filter(|key| key.columns == [column.name.clone()]) {
                let rule = (rule_where(&key.keys[0], self.claim), "    # The table of tenants.".to_owned());
                if let Some(tenants) = self.name_of(key) {
                    self.decided.entry(tenants).or_insert(rule);
                }
            }
        }
        // Each round reaches the tables that are one foreign key further from a tenant's column.
        loop {
            let undecided = stored().filter(|(name, _)| !self.decided.contains_key(name.as_str()));
            let reached: Vec<_> =
                undecided.filter_map(|(name, table)| Some((name.as_str(), self.by_foreign_key(table)?))).collect();
            if reached.is_empty() {
                return;
            }
            self.decided.extend(reached);
        }
    }

    /// A comment on a table's own tenant column, which is empty if there is nothing to check.
    fn doubt(&self, table: &StoredTable, column: &StoredColumn) -> String {
        let name = &column.name;
        // Files and Athena call no column required.
        let tells_nulls = table.columns.iter().any(|column| column.is_required);
        if claim_type(&column.kind) != self.kind {
            format!("    # CHECK: {name:?} is {}, and the claim is {}, so it may need a cast.", column.kind, self.kind)
        } else if tells_nulls && !column.is_required {
            format!("    # CHECK: {name:?} may be null. If such rows are for everyone, add `or … is null`.")
        } else {
            String::new()
        }
    }

    /// The rule for a table that tenants' rows refer to, as a table of memberships refers to users.
    fn by_referrer(&self, table: &StoredTable) -> Option<Rule> {
        let referrers = self.tables.iter().filter(|(_, other)| self.tenant_column(other).is_some());
        let keys = referrers.flat_map(|(name, other)| other.foreign_keys.iter().map(move |key| (name, other, key)));
        let (name, _, key) = keys
            .filter(|(_, other, key)| key.table == table.path && other.required_column(key).is_some())
            .min_by_key(|(_, other, _)| other.columns.len())?;
        Some(rule_in(&key.keys[0], name, &key.columns[0]))
    }

    fn by_foreign_key(&self, table: &StoredTable) -> Option<(Rule, String)> {
        let is_required = |key: &&ForeignKey| table.required_column(key).is_some();
        let mut rules = table.foreign_keys.iter().filter(is_required).filter_map(|key| self.through(key));
        let first = rules.next()?;
        let others: Vec<_> = rules.filter_map(|rule| rule.column).collect();
        let remark = format!("    # CHECK: it also refers to tenants' rows by {others:?}.");
        Some((first, if others.is_empty() { String::new() } else { remark }))
    }

    fn through(&self, key: &ForeignKey) -> Option<Rule> {
        let parent = self.name_of(key).filter(|parent| self.decided.contains_key(parent))?;
        (key.columns.len() == 1).then(|| rule_in(&key.columns[0], parent, &key.keys[0]))
    }

    /// Says why the table has no rule, and gives those that may be right.
    fn undecided(&self, table: &StoredTable) -> (String, Vec<Rule>) {
        if table.view.is_some() {
            let why = "is a view. Give it a rule and list it in `trusted` only if each of its rows is made from \
                       one tenant's rows.";
            return (
                why.into(),
                self.tenant_column(table).map(|column| rule_where(&column.name, self.claim)).into_iter().collect(),
            );
        }
        let by_keys: Vec<_> = table.foreign_keys.iter().filter_map(|key| self.through(key)).collect();
        if !by_keys.is_empty() {
            return (
                "refers to tenants' rows, but by a column that may be null. No caller would see such a row.".into(),
                by_keys,
            );
        }
        let by_names: Vec<_> = table.columns.iter().flat_map(|column| self.by_name(table, &column.name)).collect();
        if !by_names.is_empty() {
            let why = "seems to belong to tenants, but no foreign key says so. The key after `in` must not \
                       repeat between tenants.";
            return (why.into(), by_names);
        }
        let is_own_key = |column: &str| Some(column) == table.primary_key.as_deref() || is_key_of(column, table.name());
        let references = table.columns.iter().map(|column| &column.name).filter(|name| {
            let is_foreign_key =
                table.foreign_keys.iter().any(|key| key.table != table.path && key.columns.contains(name));
            is_foreign_key || (!is_own_key(name) && (name_key(name).ends_with("_id") || name.ends_with("Id")))
        });
        let references: Vec<_> = references.collect();
        if !references.is_empty() {
            let why =
                format!("may belong to tenants through {references:?}. Decide first on the tables that those lead to.");
            return (why, Vec::new());
        }
        let why = "has no column that leads to a tenant. Its rows may still be private, as addresses are. Share it \
                   only if every caller may see every row.";
        (why.into(), vec![Rule { shared: true, ..Rule::default() }])
    }

    /// The rules that a column's name points to.
    fn by_name(&self, table: &StoredTable, column: &str) -> Vec<Rule> {
        let names_a_tenant = USUAL_COLUMNS.contains(&name_key(column).as_str());
        let is_tenants_key = name_key(column) == "id" && self.columns.iter().any(|name| is_key_of(name, table.name()));
        let parents =
            self.tables.iter().filter(|(_, parent)| parent.path != table.path && is_key_of(column, parent.name()));
        let through =
            parents.filter(|(name, _)| self.decided.contains_key(name.as_str())).filter_map(|(name, parent)| {
                Some(rule_in(column, name, &parent.column(column).or_else(|| parent.column("id"))?.name))
            });
        let rules: Vec<_> = through.collect();
        if rules.is_empty() && (names_a_tenant || is_tenants_key) {
            vec![rule_where(column, self.claim)]
        } else {
            rules
        }
    }
}

/// Whether a column is named like the key of a table, as `invoice_id` is for `invoices`.
fn is_key_of(column: &str, table: &str) -> bool {
    let column = name_key(column);
    let stem = column.strip_suffix("id").unwrap_or(&column).trim_end_matches('_');
    let plurals =
        [stem.to_owned(), format!("{stem}s"), format!("{stem}es"), format!("{}ies", stem.trim_end_matches('y'))];
    !stem.is_empty() && plurals.contains(&name_key(table))
}
