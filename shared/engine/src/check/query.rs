//! Opens a definition's tables and plans its SQL, without a request.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use chrono_tz::Tz;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};
use futures::TryStreamExt;
use reportq_access::{Restricted, Restriction, ScanRules, StoredTable, TablePath};
use reportq_catalog::{
    Claims, Definition, Fault, Layout, Mistake, Section, Selection,
    table::{Source, Table},
};
use reportq_failure::ErrorCode;
use reportq_sql::{self as sql, Guessing, Planned, Statement, Tables, Unplanned};
use reportq_table::{
    Column, Learned, Located, OpenTable, Opening, Result, Run, Scan, SourceError, conform,
    name::{self, Wanted},
};

use reportq_world::{RealWorld, World};

use super::{Findings, QueryAccess};

const MEMORY_BUDGET: usize = 2 << 30;
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// SQL may use text as a number, a date or a unit. Null suits any type, but lets the planner skip whole tables.
const TEXT_STAND_INS: [Option<&str>; 4] = [Some("1"), Some("2026-01-01"), Some("day"), None];

/// A run with stand-ins for the parameters, but for those that `claims` gives.
fn trial_run(
    definition: &Definition,
    root: String,
    secrets: BTreeMap<String, String>,
    claims: &Claims,
) -> Result<Run, String> {
    let given = definition.bind_claims(claims)?;
    let definition = Arc::new(definition.for_tenant(&given)?);
    let mut params = sql::stand_ins(&definition, TEXT_STAND_INS[0]);
    params.extend(given);
    Ok(Run {
        params,
        locale: definition.locale.clone(),
        selection: None,
        definition,
        timezone: Tz::UTC,
        now: RealWorld.now(),
        root,
        inline: BTreeMap::new(),
        secrets,
        memory_budget: MEMORY_BUDGET,
        learned: Learned::default(),
        // Nothing is run, so nothing spills.
        scratch: std::env::temp_dir(),
        time_limit: TIME_LIMIT,
    })
}

fn for_check<'a>(run: &'a Run, name: &'a str) -> Opening<'a> {
    Opening { run, name, table: &run.definition.tables[name], wanted: &Wanted::All, is_reread: false, is_check: true }
}

/// The tables of one table's source, for `reportq access suggest`.
pub(crate) async fn describe(
    definition: Arc<Definition>,
    root: String,
    secrets: BTreeMap<String, String>,
    table: &str,
) -> Result<Vec<(TablePath, StoredTable)>> {
    let run = trial_run(&definition, root, secrets, &Claims::new()).map_err(SourceError::refused)?;
    reportq_sources::all_tables(for_check(&run, table)).await
}

/// Reads each table as a run would, and plans the SQL with stand-ins for the parameters.
pub async fn check_query(
    definition: Arc<Definition>,
    root: String,
    secrets: BTreeMap<String, String>,
    claims: &Claims,
) -> Findings {
    let run = match trial_run(&definition, root, secrets, claims) {
        Ok(run) => run,
        Err(why) => return Findings { unreached: vec![why], ..Findings::default() },
    };
    let mut checker = Checker { run: &run, findings: Findings::default() };
    let mut tables = Tables::new();
    for (name, table) in &run.definition.tables {
        tables.insert(name.clone(), checker.open(name, table).await);
    }
    for section in &run.definition.sections {
        let result = match Statement::of(&run.definition, section) {
            Ok(statement) => checker.plan(&statement, tables.clone()).await,
            Err(mistake) => checker.blame_sql(section, mistake),
        };
        checker.findings.results.push(result);
    }
    if checker.findings.mistakes.is_empty() {
        let troubles = tables.values().flat_map(|table| &table.columns).filter_map(|column| column.trouble.as_ref());
        checker.findings.notes.extend(troubles.map(|trouble| format!("not read by this report: {trouble}")));
    }
    checker.findings
}

struct Checker<'a> {
    run: &'a Run,
    findings: Findings,
}

impl Checker<'_> {
    async fn open(&mut self, name: &str, table: &Table) -> OpenTable {
        let is_sampled = matches!(table.source, Source::DynamoDb(_));
        let opening = for_check(self.run, name);
        if let Some(tenancy) = table.tenancy.as_ref().filter(|tenancy| tenancy.tenant.is_none()) {
            let claim = self.run.definition.params[&tenancy.parameter].claim.as_deref().unwrap_or_default();
            let why = format!(
                "table `{name}` was not checked: each tenant has its own, so pick one with --claim {claim}=VALUE"
            );
            self.findings.unreached.push(why);
            self.apply_rules_offline(name);
            return opening.without_rows();
        }
        let opened = match reportq_sources::open(&[opening]).await {
            Ok(mut opened) => {
                opened.queries.into_iter().for_each(|(_, restricted)| self.explain(name, restricted));
                opened.tables.remove(0).1
            }
            Err(failure) if !failure.mistakes.is_empty() => {
                self.add_mistakes(failure.mistakes);
                return opening.without_rows();
            }
            Err(failure) => {
                if failure.cause.error.is_about_access() {
                    self.apply_rules_offline(name);
                }
                self.blame_table(name, table, failure.cause);
                return opening.without_rows();
            }
        };
        if let Err(error) = read_declared(&opened, table).await {
            self.blame_table(name, table, error.into());
        }
        if is_sampled {
            self.findings
                .notes
                .push(format!("table `{name}`: the columns are those of its first items; a run reads them all"));
        }
        let warnings =
            opened.columns.iter().filter_map(|column| column.remark.as_ref()).filter(|remark| remark.is_warning);
        self.findings.notes.extend(warnings.map(|remark| remark.text.clone()));
        self.findings.tables.push((name.to_owned(), opened.columns.iter().map(listed).collect()));
        // An attribute that the first items lack may still come later.
        if is_sampled { OpenTable { reader: None, ..opened } } else { opened }
    }

    /// Where the database cannot be asked, the rules are applied by the names in the query alone.
    fn apply_rules_offline(&mut self, name: &str) {
        let restriction = Restriction::new(&self.run.definition, name);
        match restriction
            .and_then(|found| found.map(|found| found.apply(&reportq_access::Schema::assumed())).transpose())
        {
            Ok(Some(restricted)) => self.explain(name, restricted),
            Ok(None) => {}
            Err(mistakes) => self.add_mistakes(mistakes),
        }
    }

    fn explain(&mut self, table: &str, restricted: Restricted) {
        let key = format!("tables.{table}.query");
        self.findings.access.push(QueryAccess { key, reads: restricted.explanations, sql: Some(restricted.sql) });
    }

    /// Gives the columns that a format gets, if they can be known.
    async fn plan(&mut self, statement: &Statement, mut tables: Tables) -> Option<(SchemaRef, Layout)> {
        let rules =
            sql::scan_rules(self.run, statement, &tables).map_err(|mistakes| self.add_mistakes(mistakes)).ok()?;
        if !rules.explanations.is_empty() {
            let key = statement.section.keys(&["sql"]).join(".");
            self.findings.access.push(QueryAccess { key, reads: rules.explanations.clone(), sql: None });
        }
        tables.retain(|name, _| statement.reads(name));
        let known: Vec<_> = tables.values().map(|table| table.columns.len()).collect();
        let planned = self.plan_with_any_text(statement, &rules, &mut tables, None).await;
        let is_guess = self.note_guesses(statement, &tables, &known);
        let failure = match planned {
            Ok(_) if is_guess => return None,
            Ok(_) => {
                let selection = Selection { is_for_people: true, ..Selection::default() };
                match self.plan_with_any_text(statement, &rules, &mut tables, Some(selection)).await {
                    Ok(planned) => return Some((planned.schema, planned.layout)),
                    Err(failure) => failure,
                }
            }
            Err(failure) => failure,
        };
        let Unplanned { cause, mistake } = failure;
        let has_this_trouble =
            |table: &OpenTable| table.columns.iter().any(|column| column.trouble.as_ref() == Some(&cause.error));
        match (mistake, tables.iter().find(|(_, table)| has_this_trouble(table))) {
            (Some(mistake), _) => self.findings.mistakes.push(mistake),
            (None, Some((name, _))) => self.blame_table(name, &self.run.definition.tables[name], cause),
            (None, None) if is_guess && !cause.error.detail.contains("not found") => {
                let section = statement.section.mention();
                self.note(format!("{section}the SQL could not be planned without all its columns: {}", cause.error));
            }
            (None, None) => return self.blame_sql(&statement.section, cause),
        }
        None
    }

    /// Tells whether any column is a guess. `known` is how many each table had before the SQL was planned.
    fn note_guesses(&mut self, statement: &Statement, tables: &Tables, known: &[usize]) -> bool {
        let mut is_guess = false;
        for ((name, table), known) in tables.iter().zip(known) {
            let guessed: Vec<_> = table.columns[*known..].iter().map(|column| column.name.as_str()).collect();
            if !guessed.is_empty() && self.findings.tables.iter().any(|(listed, _)| listed == name) {
                let names = guessed.join(", ");
                self.note(format!("table `{name}`: {names} cannot be checked here; declare them in `columns`"));
            }
            is_guess |= !guessed.is_empty()
                || (table.reader.is_none() && (table.columns.is_empty() || statement.has_wildcard()));
        }
        is_guess
    }

    async fn plan_with_any_text(
        &self,
        statement: &Statement,
        rules: &ScanRules,
        tables: &mut Tables,
        selection: Option<Selection>,
    ) -> Result<Planned, Unplanned> {
        let mut first_failure = None;
        for text in TEXT_STAND_INS {
            let params = sql::stand_ins(&self.run.definition, text);
            let run = Run { params, selection: selection.clone(), ..self.run.clone() };
            match sql::plan(&run, statement, rules, tables, Guessing::Any).await {
                Err(failure) if failure.cause.error.code == ErrorCode::SqlError || failure.mistake.is_some() => {
                    first_failure.get_or_insert(failure);
                }
                outcome => return outcome,
            }
        }
        Err(first_failure.expect("there are stand-ins"))
    }

    /// Several sections may meet the same thing.
    fn note(&mut self, note: String) {
        if !self.findings.notes.contains(&note) {
            self.findings.notes.push(note);
        }
    }

    fn blame_sql<T>(&mut self, section: &Section, failure: Located) -> Option<T> {
        self.blame(&section.keys(&["sql"]), Located { line: failure.line.or(Some(1)), ..failure });
        None
    }

    fn blame_table(&mut self, name: &str, table: &Table, failure: Located) {
        if failure.error.is_about_access() {
            return self.findings.unreached.push(format!("table `{name}` was not checked: {}", failure.error));
        }
        self.blame(&["tables", name, table.source.key()], failure);
    }

    fn blame(&mut self, keys: &[&str], failure: Located) {
        let definition = &self.run.definition;
        let mistake = match failure.line {
            Some(line) => definition.locate_in_sql(keys, line, failure.error.detail),
            None => definition.locate(Fault::at(keys, failure.error.detail)),
        };
        self.add_mistakes(vec![mistake]);
    }

    fn add_mistakes(&mut self, mistakes: Vec<Mistake>) {
        for mistake in mistakes {
            if !self.findings.mistakes.contains(&mistake) {
                self.findings.mistakes.push(mistake);
            }
        }
    }
}

fn listed(column: &Column) -> (String, String) {
    let in_words =
        column.trouble.as_ref().map(|_| "unclear").or(column.type_in_words).or(column.is_json.then_some("json"));
    (column.name.clone(), in_words.map_or_else(|| conform::describe(&column.data_type), str::to_owned))
}

/// Finds the values that do not fit the types in `columns`.
async fn read_declared(opened: &OpenTable, table: &Table) -> Result<()> {
    let is_declared =
        |column: &Column| table.columns.keys().any(|written| name::key(written) == name::key(&column.name));
    let declared =
        opened.columns.iter().enumerate().filter(|(_, column)| column.trouble.is_none() && is_declared(column));
    let (columns, fields): (Vec<_>, Vec<_>) =
        declared.map(|(at, column)| (at, Field::new(&column.name, column.data_type.clone(), true))).unzip();
    let Some(source) = opened.reader.clone().filter(|_| !columns.is_empty()) else { return Ok(()) };
    for part in source.parts(Scan { columns, schema: Arc::new(Schema::new(fields)), filter: None }) {
        part().try_for_each(async |_| Ok(())).await?;
    }
    Ok(())
}
