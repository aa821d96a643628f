//! Plans and runs a definition's SQL over its open tables.

use std::{collections::HashMap, sync::Arc};

use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};
use reportq_access::ScanRules;
use reportq_catalog::{JSON_MARK, Layout, Mistake};
use reportq_failure::ErrorCode;
use reportq_table::{Batches, Column, Located, Run, SourceError, conform, name};

use crate::{
    Statement, Tables,
    bind::{Binder, Missing, Relation, stored_column},
    library::Library,
    refusal::Refusal,
    session,
    tree::{Planner, Runnable},
};

pub struct Planned {
    pub schema: SchemaRef,
    pub layout: Layout,
    runnable: Runnable,
    has_hash_join: bool,
    /// Why columns that the SQL names are text, which may explain an error.
    remarks: String,
}

pub struct Unplanned {
    pub cause: Located,
    /// Where the cause is not in the `sql`, but in another key of the section.
    pub mistake: Option<Mistake>,
}

/// Which names are taken to be columns of a table that cannot tell its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Guessing {
    /// Those that it qualifies, and all if it is the only table. A misspelt name must not become a column of nulls.
    Qualified,
    /// Any that no other table has, as `check` must for a table that it cannot see.
    Any,
}

/// The access rules for the tables that a section reads.
pub fn scan_rules(run: &Run, statement: &Statement, tables: &Tables) -> Result<ScanRules, Vec<Mistake>> {
    let columns = tables.iter().map(|(name, table)| {
        // The columns of a table that has no rows are only those that it declares.
        let known = table.columns.iter().filter(|_| table.reader.is_some());
        (name, known.map(stored_column).collect())
    });
    ScanRules::new(&run.definition, &statement.section, columns)
}

/// A table that has no rows to tell its columns gains the ones that the SQL names.
pub async fn plan(
    run: &Run,
    statement: &Statement,
    rules: &ScanRules,
    tables: &mut Tables,
    guessing: Guessing,
) -> Result<Planned, Unplanned> {
    let readers = tables.values().filter_map(|table| table.reader.as_ref());
    let session = session::new(run, readers.map(|reader| reader.row_bytes()).sum());
    let planner = Planner::new(session.map_err(|error| Unplanned { cause: error.into(), mistake: None })?);
    let bound = bind(run, statement, rules, tables, guessing, &planner);
    let unplanned = |refusal, mistake| Unplanned { cause: explain(refusal, statement, tables), mistake };
    let (relation, layout) = bound.map_err(|(refusal, mistake)| unplanned(refusal, mistake))?;
    let runnable = planner.plan(&relation.node).await.map_err(|refusal| unplanned(refusal, None))?;
    let fields = relation.columns.iter().map(|output| {
        let marks = output.value.holds_json().then(|| (JSON_MARK.to_owned(), String::new()));
        Field::new(&output.header, output.value.storage.clone(), true).with_metadata(HashMap::from_iter(marks))
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    Ok(Planned {
        schema,
        layout,
        runnable,
        has_hash_join: planner.has_hash_join(),
        remarks: remarks(statement, tables),
    })
}

fn bind(
    run: &Run,
    statement: &Statement,
    rules: &ScanRules,
    tables: &mut Tables,
    guessing: Guessing,
    planner: &Arc<Planner>,
) -> Result<(Relation, Layout), (Refusal, Option<Mistake>)> {
    let library = Library::new(planner.session.clone(), run);
    loop {
        let mut binder = Binder::new(run, tables, rules, &library, planner);
        let (outcome, missing, mistake) = (binder.result(statement), binder.missing, binder.mistake);
        match (outcome, missing) {
            (Err(mut refusal), Some(missing)) => match add_missing_column(&missing, statement, tables, guessing) {
                Ok(()) => {}
                Err(advice) => {
                    refusal.0.error.detail += &advice;
                    break Err((refusal, mistake));
                }
            },
            (outcome, _) => break outcome.map_err(|refusal| (refusal, mistake)),
        }
    }
}

/// Fails with what to add to the message, if anything.
fn add_missing_column(
    missing: &Missing,
    statement: &Statement,
    tables: &mut Tables,
    guessing: Guessing,
) -> Result<(), String> {
    let owner = missing.qualifier.as_deref().and_then(|alias| statement.table_called(alias));
    let is_sure = owner.is_some() || missing.is_join_key || tables.len() == 1 || guessing == Guessing::Any;
    let mut open_ended =
        tables.iter_mut().filter(|(_, table)| table.reader.is_none() && table.column(&missing.key).is_none());
    match open_ended.find(|(written, _)| owner.is_none_or(|owner| name::key(written) == owner)) {
        Some((_, table)) if is_sure => {
            table.columns.push(Column::new(&missing.key, DataType::Null));
            Ok(())
        }
        Some((empty, _)) => Err(format!(
            " (`{empty}` has no rows to tell its columns; if it is one, write `{empty}.{}` or declare it in `columns`)",
            missing.key
        )),
        None => Err(String::new()),
    }
}

fn named_columns<'a>(statement: &'a Statement, tables: &'a Tables) -> impl Iterator<Item = &'a Column> {
    tables.values().flat_map(|table| &table.columns).filter(|column| statement.names(&name::key(&column.name)))
}

fn remarks(statement: &Statement, tables: &Tables) -> String {
    let remarks = named_columns(statement, tables).filter_map(|column| column.remark.as_ref());
    remarks.take(3).map(|remark| format!(" ({})", remark.text)).collect()
}

/// Only an error that speaks of text may come from a column that is text by surprise.
fn with_remarks(error: SourceError, remarks: &str) -> SourceError {
    let outside_quotes = || error.detail.split('`').step_by(2);
    let is_about_text = error.code == ErrorCode::SqlError
        && outside_quotes().any(|part| part.contains("text") || part.contains("' is not"));
    if is_about_text { SourceError { detail: error.detail + remarks, ..error } } else { error }
}

fn explain(Refusal(mut located): Refusal, statement: &Statement, tables: &Tables) -> Located {
    if located.error.code == ErrorCode::SqlError && !located.error.detail.contains("no column") {
        // A column that could not be typed is the likelier cause of a type error.
        if let Some(trouble) = named_columns(statement, tables).find_map(|column| column.trouble.clone()) {
            return trouble.into();
        }
        located.error = with_remarks(located.error, &remarks(statement, tables));
    }
    located
}

/// The name of every function that a query can call.
pub fn function_names(run: &Run) -> Result<Vec<String>, SourceError> {
    let session = Arc::new(session::new(run, 0)?);
    let library = Library::new(session.clone(), run);
    let mut names: Vec<_> =
        library.names().map(str::to_owned).chain(session.window_functions().keys().cloned()).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

impl Planned {
    pub fn has_hash_join(&self) -> bool {
        self.has_hash_join
    }

    pub fn execute(self) -> Batches {
        let Self { schema, runnable, remarks, .. } = self;
        let explain = move |error| with_remarks(error, &remarks);
        let batches = runnable.batches().map_err(explain).try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        batches
            .map(move |batch| {
                batch.and_then(|batch| conform::batch(&schema, batch.columns().to_vec(), batch.num_rows()))
            })
            .boxed()
    }
}
