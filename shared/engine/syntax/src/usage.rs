//! The rules on parameters: each is used, and one that comes from a claim limits the rows.

use std::collections::BTreeSet;

use reportq_catalog::{Definition, Fault, Mistake, Section, table::Source};

use crate::{
    Policies, misuse, mysql,
    parse::{parameters_in, parse_condition, parse_sql},
    policy::claim_mistake,
    queries::TableQuery,
    subtotals,
    trace::{Lineage, trace},
};

#[derive(Debug, Default)]
pub struct Usage {
    pub mistakes: Vec<Mistake>,
    /// The parameters that no query uses. Each is a mistake unless the template reads it.
    pub unused: Vec<String>,
}

/// SQL that does not parse gives nothing here: it cannot run, and whoever plans it reports why.
pub fn usage(definition: &Definition) -> Usage {
    let parse = |section| Some((section, parse_sql(definition, section).ok()?));
    let sections: Option<Vec<(&Section, _)>> = definition.sections.iter().map(AsRef::as_ref).map(parse).collect();
    // A remote service is sent every parameter.
    let Some(sections) = sections.filter(|_| definition.remote.is_none()) else { return Usage::default() };
    let (tables, policies) = (TableQuery::of_all(definition), Policies::new());

    let (mut usage, mut misused) = (Usage::default(), BTreeSet::new());
    let mut queries = Vec::from_iter(sections.iter().map(|(section, sql)| (section.keys(&["sql"]), sql)));
    for (name, table) in &tables {
        let keys = vec!["tables", name, "query"];
        if let Source::MySql(source) = &definition.tables[*name].source {
            let pitfalls = mysql::misleading_syntax(&source.query, definition);
            usage.mistakes.extend(pitfalls.into_iter().map(|(line, why)| definition.locate_in_sql(&keys, line, why)));
        }
        match table {
            TableQuery::Parsed(query) => queries.push((keys, query)),
            TableQuery::Writes { .. } => {
                let why = "`query` must be one read-only query: no `insert`, `update`, `delete` or lock, and not multiple commands";
                usage.mistakes.push(definition.locate_in_sql(&keys, 1, why));
            }
            _ => {}
        }
    }
    for (keys, query) in queries {
        for misuse in misuse::find(query, definition) {
            usage.mistakes.push(definition.locate_in_sql(&keys, misuse.line, misuse.message));
            misused.insert(misuse.parameter);
        }
    }

    let mut used = BTreeSet::new();
    for (section, sql) in &sections {
        usage
            .mistakes
            .extend(subtotals::faults(section, sql, &tables).into_iter().map(|fault| definition.locate(fault)));
        used.extend(trace(definition, sql, &tables, None, &policies).parameters);
        used.extend(read_highlights(definition, section, &mut usage.mistakes));
    }
    let filtered = Vec::from_iter(sections.iter().filter(|(section, _)| !section.unfiltered));
    for (name, param) in definition.params.iter().filter(|(name, param)| param.filters && !misused.contains(*name)) {
        let at_claim = |why| definition.locate(Fault::at(&["params", name, "claim"], why));
        if param.claim.is_none() {
            usage.unused.extend((!used.contains(name)).then(|| name.clone()));
        } else if filtered.is_empty() {
            usage.mistakes.push(at_claim(format!(
                "`${name}` comes from a claim, but every section is `unfiltered`. If it is not meant to limit rows, set \
                 `filters = false` on it"
            )));
        } else {
            usage.mistakes.extend(filtered.iter().filter_map(|(section, sql)| {
                let why = leak(name, section, &trace(definition, sql, &tables, Some(name), &policies), &tables)?;
                Some(claim_mistake(definition, section, name, &why))
            }));
        }
    }
    usage
}

/// Gives the parameters that their conditions use.
fn read_highlights(definition: &Definition, section: &Section, mistakes: &mut Vec<Mistake>) -> BTreeSet<String> {
    let mut used = BTreeSet::new();
    for (index, highlight) in section.highlights.iter().enumerate() {
        let index = index.to_string();
        let at_line = |line, why| definition.locate_in_sql(&section.keys(&["highlights", &index, "when"]), line, why);
        match parse_condition(definition, &highlight.when) {
            Ok(condition) => {
                let misuses = misuse::find(&condition, definition).into_iter();
                mistakes.extend(misuses.map(|misuse| at_line(misuse.line, misuse.message)));
                used.extend(parameters_in(&condition));
            }
            Err(error) => mistakes.push(at_line(error.line.unwrap_or(1), error.message)),
        }
    }
    used
}

pub fn unused_parameter(definition: &Definition, name: &str) -> Mistake {
    let why = format!(
        "the parameter `{name}` is never used, so its value would change nothing. `${name}` does not count in a \
         comment, inside quotes, or in a part of the query that the result does not depend on. Use it or remove it; \
         to accept it and ignore it, set `filters = false` on it"
    );
    definition.locate(Fault::at(&["params", name], why))
}

fn leak(name: &str, section: &Section, result: &Lineage, tables: &[(&str, TableQuery)]) -> Option<String> {
    let way_out = match section.is_named {
        true => "If the section is the same for every caller, set `unfiltered = true` on it".to_owned(),
        false => format!("If `${name}` is not meant to limit rows, set `filters = false` on it"),
    };
    let unparsed = tables.iter().find_map(|(table, query)| match query {
        TableQuery::Unparsed { error, parameters } if parameters.contains(name) => {
            result.unfiltered.contains(*table).then_some((table, error))
        }
        _ => None,
    });
    if let Some((table, error)) = unparsed {
        return Some(format!(
            "reportq cannot tell whether `${name}` limits the rows of `{table}`, because it cannot parse line {} of \
             that `query` ({}). Mend or respell that part, or filter by `${name}` in `sql` too. {way_out}",
            error.line.unwrap_or(1),
            error.message
        ));
    }
    let listed = |quote: char| Vec::from_iter(result.unfiltered.iter().map(|table| format!("{quote}{table}{quote}")));
    let (tables, as_toml) = (listed('`').join(", "), listed('"').join(", "));
    let advice = format!(
        "Compare a column with it, as in `where COLUMN = ${name}`. That does not count in the select list, when \
         negated, in only one branch of an `or`, or in the `on` of a left join that keeps these rows"
    );
    let as_read = if tables.is_empty() { String::new() } else { format!(" of {tables}") };
    match (result.is_filtered, result.unfiltered.is_empty()) {
        (true, true) => None,
        (false, _) => Some(format!(
            "`${name}` comes from a claim, but no filter or join uses it to limit every row{as_read}, so callers \
             would get rows that are not theirs. {advice}. {way_out}"
        )),
        (true, false) => Some(format!(
            "`${name}` comes from a claim, but does not filter the rows of {tables} everywhere that they are read, so \
             callers would get rows that are not theirs. {advice}. Or join the table to a filtered one by a key, with \
             `=`. For a table that is the same for every caller, set `shared_tables = [{as_toml}]` on the parameter. \
             {way_out}"
        )),
    }
}
