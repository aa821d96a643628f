//! The rules on parameters: each is used, and one that comes from a claim limits the rows.

use std::collections::BTreeSet;

use reportq_catalog::{Definition, Fault, Mistake, table::Source};

use crate::{
    Policies, misuse, mysql,
    parse::parse_sql,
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
    // A remote service is sent every parameter.
    let Some(sql) = parse_sql(definition).ok().filter(|_| definition.remote.is_none()) else { return Usage::default() };
    let (tables, policies) = (TableQuery::of_all(definition), Policies::new());

    let (mut usage, mut misused) = (Usage::default(), BTreeSet::new());
    let mut queries = vec![(vec!["sql"], &sql)];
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

    usage.mistakes.extend(subtotals::mistakes(definition, &sql, &tables));

    let used = trace(definition, &sql, &tables, None, &policies).parameters;
    for (name, param) in definition.params.iter().filter(|(name, param)| param.filters && !misused.contains(*name)) {
        if param.claim.is_some() {
            let leak = leak(name, &trace(definition, &sql, &tables, Some(name), &policies), &tables);
            usage.mistakes.extend(leak.map(|why| definition.locate(Fault::at(&["params", name, "claim"], why))));
        } else if !used.contains(name) {
            usage.unused.push(name.clone());
        }
    }
    usage
}

pub fn unused_parameter(definition: &Definition, name: &str) -> Mistake {
    let why = format!(
        "the parameter `{name}` is never used, so its value would change nothing. `${name}` does not count in a \
         comment, inside quotes, or in a part of the query that the result does not depend on. Use it or remove it; \
         to accept it and ignore it, set `filters = false` on it"
    );
    definition.locate(Fault::at(&["params", name], why))
}

fn leak(name: &str, result: &Lineage, tables: &[(&str, TableQuery)]) -> Option<String> {
    let way_out = format!("If `${name}` is not meant to limit rows, set `filters = false` on it");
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
