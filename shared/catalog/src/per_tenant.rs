//! A secret, database, schema or path for each tenant, as in `secret = "db-{tenant_id}"`.

use std::collections::BTreeSet;

use crate::{
    Definition, Fault, Mistake, Params,
    access::{TakenNames, Tenancy, name_parts},
    placeholders::{Segment, segments},
    table::{Setting, SignIn, Source},
};

/// PostgreSQL cuts a longer name short, which would let two tenants reach one database or schema.
const MAX_NAME_BYTES: usize = 63;

/// Whether a tenant's name may have this character, where it fills in a placeholder.
pub(crate) fn is_in_tenant_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '-' || character == '_'
}

/// The texts of a source that may have the placeholder, each with its key.
fn templates(source: &mut Source) -> Vec<(&'static str, &mut String)> {
    let (connection, schema) = match source {
        Source::Files(files) => return vec![("path", &mut files.path)],
        Source::Athena(athena) => return vec![("database", &mut athena.place.database)],
        Source::DynamoDb(_) | Source::Inline => return Vec::new(),
        Source::Postgres(postgres) => (&mut postgres.connection, postgres.schema.as_mut()),
        Source::MySql(mysql) => (&mut mysql.connection, None),
    };
    let secret = if let SignIn::Secret(name) = &mut connection.sign_in { Some(name) } else { None };
    let all = [("secret", secret), ("database", connection.database.as_mut()), ("schema", schema)];
    all.into_iter().filter_map(|(key, text)| Some((key, text?))).collect()
}

fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    segments(text).into_iter().filter_map(|part| if let Segment::Placeholder(name) = part { Some(name) } else { None })
}

fn check_template(key: &str, text: &str, placeholder: &str) -> Result<(), String> {
    let Some((before, after)) = text.split_once(placeholder).filter(|(_, after)| !after.contains(placeholder)) else {
        return Err(format!("write `{placeholder}` once in `{key}`, with no spaces in it"));
    };
    let is_whole_segment = (before.is_empty() || before.ends_with('/')) && (after.is_empty() || after.starts_with('/'));
    match key {
        "path" if !is_whole_segment => {
            Err(format!("`{placeholder}` must be a whole segment of the path, as in \"data/{placeholder}/orders.csv\""))
        }
        "path" if before.contains("**") || after.split(['/', '\\']).any(|segment| segment == "..") => {
            Err(format!("`**` before `{placeholder}`, or `..` after it, could lead to another tenant's files"))
        }
        // Secrets Manager takes an ARN with or without its random suffix, so a tenant could spell another's.
        "secret" if text.starts_with("arn:") => Err("give a tenant's secret by its name, and not by its ARN".into()),
        _ => Ok(()),
    }
}

/// The words of a query that may be tables' names. This crate has no SQL parser, so it takes those after `from` and
/// `join`, and those with an `_` before a period, as an alias seldom has.
fn possible_tables(query: &str) -> Vec<&str> {
    let is_separator = |c: char| !c.is_alphanumeric() && !"_-.\"`".contains(c);
    let words: Vec<_> = query.split(is_separator).filter(|word| !word.is_empty()).collect();
    let is_table = |pair: &&[&str]| {
        ["from", "join", "table"].iter().any(|keyword| pair[0].eq_ignore_ascii_case(keyword))
            || pair[1].rsplit_once('.').is_some_and(|(schema, _)| schema.contains('_'))
    };
    words.windows(2).filter(is_table).map(|pair| pair[1]).collect()
}

/// The errors of the definitions whose placeholders stand for different claims, each with its report's name. A team that
/// is named like a tenant could otherwise reach that tenant's folder or database.
pub(crate) fn conflicts<'a>(definitions: impl Iterator<Item = &'a Definition>) -> Vec<(String, Mistake)> {
    let mut uses = Vec::new();
    for definition in definitions {
        for (name, table) in &definition.tables {
            let claim = table.tenancy.as_ref().and_then(|own| definition.params[&own.parameter].claim.as_ref());
            uses.extend(claim.map(|claim| (definition, name, claim)));
        }
    }
    let conflict = |(definition, table, claim): &(&Definition, &String, &String)| {
        let (other, _, others_claim) = uses.iter().find(|(_, _, other)| other != claim)?;
        let why = format!(
            "`{table}` takes its tenant from the claim `{claim}`, and reports/{}.toml from `{others_claim}`. Only one \
             claim can name the tenant",
            other.name
        );
        Some((definition.name.clone(), definition.locate(Fault::at(&["tables", table], why))))
    };
    uses.iter().filter_map(conflict).collect()
}

impl Definition {
    /// The parameter that a placeholder names, by its own name or by its claim's.
    fn placeholder_parameter(&self, name: &str) -> Option<&String> {
        let by_name = self.params.get_key_value(name).filter(|(_, param)| param.claim.is_some());
        let parameter = self.claim_parameters.get(name).or(by_name.map(|(name, _)| name));
        parameter.or_else(|| self.parameters_from(name).next())
    }

    pub(crate) fn tenancy(&self, source: &Source) -> Result<Option<Tenancy>, Fault> {
        let mut source = source.clone();
        let schema_key = if matches!(source, Source::Postgres(_)) { "schema" } else { "database" };
        let mut found: Option<Tenancy> = None;
        for (key, text) in templates(&mut source) {
            let fault = |why: String| Fault::at(&[key], why);
            for name in placeholders(text) {
                let parameter = match self.placeholder_parameter(name) {
                    Some(parameter) => parameter,
                    // In a path, other braces are a glob's.
                    None if key == "path" => continue,
                    None => {
                        return Err(fault(format!(
                            "`{{{name}}}` in `{key}` is not the name of a claim; declare it under [claims]"
                        )));
                    }
                };
                let param = &self.params[parameter];
                let placeholder = format!("{{{name}}}");
                if self.is_tenant_in_doubt() {
                    return Err(fault(format!(
                        "`{key}` can name only the tenant's claim, so set `tenant` in access.toml"
                    )));
                }
                let is_other_claim = self.tenant_claim().is_some_and(|claim| param.claim.as_deref() != Some(claim));
                let is_second = found.as_ref().is_some_and(|first| first.placeholder != placeholder);
                if param.list || is_other_claim || is_second {
                    return Err(fault(format!("`{key}` can name only the tenant's claim, and not `{placeholder}`")));
                }
                if !param.filters && !param.is_implied {
                    return Err(fault(format!(
                        "`{placeholder}` picks the tenant's rows, so remove its `filters = false`"
                    )));
                }
                check_template(key, text, &placeholder).map_err(fault)?;
                let tenancy = Tenancy {
                    parameter: parameter.clone(),
                    placeholder,
                    schema: None,
                    is_in_database: false,
                    tenant: None,
                };
                let tenancy = found.get_or_insert(tenancy);
                tenancy.schema = (key == schema_key).then(|| text.clone());
                tenancy.is_in_database |= key == "database";
            }
        }
        Ok(found)
    }

    /// The definition with each table's tenant set, and its database or schema filled in. A secret's name and a path
    /// keep their placeholders for the code that looks them up, which must match the tenant exactly.
    pub fn for_tenant(&self, params: &Params) -> Result<Self, String> {
        let mut definition = self.clone();
        for table in definition.tables.values_mut() {
            let Some(tenancy) = &mut table.tenancy else { continue };
            let Some(tenant) = params.get(&tenancy.parameter).map(ToString::to_string) else { continue };
            let claim = self.params[&tenancy.parameter].claim.as_deref().unwrap_or_default();
            let unfit = |why: &str| format!("the claim `{claim}` does not suit this report: {why}");
            if tenant.is_empty() || !tenant.chars().all(is_in_tenant_name) {
                return Err(unfit("it must be letters, digits, - and _"));
            }
            let mut own = templates(&mut table.source).into_iter();
            if own.any(|(key, template)| self.catalog.taken.has(key, template, &tenancy.placeholder, &tenant)) {
                return Err(unfit("it would name a secret, database, schema or folder that is not the tenant's own"));
            }
            if matches!(table.source, Source::Athena(_)) && tenant.contains(char::is_uppercase) {
                return Err(unfit("it must be in lower case, since Athena ignores the case of a database's name"));
            }
            for (key, text) in
                templates(&mut table.source).into_iter().filter(|(key, _)| !["secret", "path"].contains(key))
            {
                *text = tenancy.fill(text, &tenant);
                if text.len() > MAX_NAME_BYTES {
                    return Err(unfit(&format!("it makes the name of a {key} longer than {MAX_NAME_BYTES} bytes")));
                }
            }
            tenancy.tenant = Some(tenant);
        }
        Ok(definition)
    }

    /// The claims that its tables' placeholders stand for.
    pub(crate) fn claims_of_tenancies(&self) -> impl Iterator<Item = &str> {
        let tenancies = self.tables.values().filter_map(|table| table.tenancy.as_ref());
        tenancies.filter_map(|tenancy| self.params[&tenancy.parameter].claim.as_deref())
    }

    /// Whether any of the catalog's templates would give a tenant a schema or a database of this name.
    pub fn may_be_a_tenants_schema(&self, name: &str) -> bool {
        self.catalog.taken.fits_a_template("schema", name)
    }

    /// Whether a table's secret, database or schema has a fixed name that could be one tenant's.
    pub fn names_one_tenants_source(&self, table: &str) -> bool {
        let table = &self.tables[table];
        // Beside a placeholder, a database or a schema has been filled in with the caller's own.
        let is_fixed = |key: &str, name: &str| table.tenancy.is_none() || (key == "secret" && !name.contains('{'));
        let mut source = table.source.clone();
        templates(&mut source)
            .into_iter()
            .any(|(key, name)| is_fixed(key, name) && self.catalog.taken.fits_a_template(key, name))
    }

    /// Adds the secrets, databases, schemas and paths that the definition names.
    pub(crate) fn add_names_to(&self, taken: &mut TakenNames) {
        for table in self.tables.values() {
            templates(&mut table.source.clone()).into_iter().for_each(|(key, name)| taken.add(key, name));
            if let Source::Athena(athena) = &table.source {
                athena.place.output.iter().for_each(|path| taken.add("path", path));
            }
        }
        let queries = self.tables.values().filter_map(|table| table.source.query());
        let in_rules = self.rules().map(|rule| &rule.table).chain(self.trusted()).map(String::as_str);
        for name in in_rules.chain(queries.flat_map(possible_tables)) {
            name_parts(name).iter().rev().skip(1).for_each(|schema| taken.add("schema", schema));
        }
        for table in self.tables.values() {
            if let Source::Postgres(source) = &table.source
                && let Some(Setting::Fixed(path)) = source.settings.get("search_path")
            {
                path.split(',').flat_map(name_parts).for_each(|schema| taken.add("schema", &schema));
            }
        }
    }

    /// The name of each secret that its tables use, with the tenancy that fills in that name if it has a placeholder.
    pub fn table_secrets(&self) -> impl Iterator<Item = (&String, Option<&Tenancy>)> {
        let mut seen = BTreeSet::new();
        self.tables.values().filter_map(move |table| {
            let name = table.source.secret().filter(|name| seen.insert(*name))?;
            Some((name, table.tenancy.as_ref().filter(|tenancy| name.contains(&tenancy.placeholder))))
        })
    }
}
