//! Gives a query's names and types their meaning by PostgreSQL's rules, and makes its tree of steps.

mod access;
mod call;
mod condition;
mod expression;
mod from;
mod grouping;
mod highlights;
mod items;
mod lineage;
mod literal;
mod order;
mod pivot;
mod query;
mod relation;
mod result;
mod scope;
mod select;
mod sets;
mod subquery;
mod tenant_lists;
mod window;

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use reportq_access::ScanRules;
use reportq_catalog::Mistake;
use reportq_failure::ErrorCode;
use reportq_table::{Run, SourceError, name};
use sqlparser::ast::{self, Ident, ObjectName, Spanned};

pub(crate) use self::{
    access::stored_column,
    relation::{Output, Relation},
};
use self::{grouping::Grouping, lineage::Lineage, query::NamedQuery, scope::Scope, subquery::Lookup, window::Windows};
use crate::{
    Tables,
    library::Library,
    refusal::{Refusal, Result},
    tree::{Name, Names, Planner},
};

/// A name that no table has.
pub(crate) struct Missing {
    pub qualifier: Option<String>,
    pub key: String,
    /// It is a key of `using`, so each side must have it.
    pub is_join_key: bool,
}

pub(crate) struct Binder<'a> {
    run: &'a Run,
    tables: &'a Tables,
    rules: &'a ScanRules,
    library: &'a Library,
    planner: &'a Arc<Planner>,
    names: Names,
    /// The `with` queries in reach. A later one hides an earlier one.
    named: Vec<NamedQuery>,
    /// How many steps they have added, counting each use.
    copied_steps: usize,
    /// The select being bound, after those that enclose it.
    levels: Vec<Level>,
    /// Of the last name or literal.
    line: usize,
    /// The quotients of integers that keep their fraction, and the remainders, with where each stands.
    quotients: Vec<([Expr; 2], usize)>,
    remainders: Vec<[Expr; 2]>,
    lineage: Lineage,
    pub missing: Option<Missing>,
    /// Set with a refusal that is not of the `sql`, but of another key of the section.
    pub mistake: Option<Mistake>,
}

/// What the clauses of one select share.
#[derive(Default)]
struct Level {
    scope: Scope,
    /// The items of the select list that have an alias, for names that no table has.
    aliases: Vec<(String, ast::Expr)>,
    /// The subqueries that are yet to be joined.
    lookups: Vec<Lookup>,
    /// Each of these is `None` where its calls may not stand.
    grouping: Option<Grouping>,
    windows: Option<Windows>,
    arrays_to_unnest: Option<Vec<(Name, Expr)>>,
}

impl<'a> Binder<'a> {
    pub fn new(
        run: &'a Run,
        tables: &'a Tables,
        rules: &'a ScanRules,
        library: &'a Library,
        planner: &'a Arc<Planner>,
    ) -> Self {
        let (names, named, levels, quotients, remainders) = Default::default();
        Self {
            run,
            tables,
            rules,
            library,
            planner,
            names,
            named,
            copied_steps: 0,
            levels,
            line: 1,
            quotients,
            remainders,
            lineage: Lineage::default(),
            missing: None,
            mistake: None,
        }
    }

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("an expression is bound within a level")
    }

    /// Binds with these names in reach, and gives back the level with what was added to it.
    fn within<T>(&mut self, scope: Scope, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Level)> {
        self.levels.push(Level { scope, ..Level::default() });
        let bound = bind(self);
        let level = self.levels.pop().expect("it was pushed above");
        Ok((bound?, level))
    }

    fn refuse_section(&mut self, mistake: Mistake) -> Refusal {
        SourceError::new(ErrorCode::BadDefinition, self.mistake.insert(mistake).to_string()).into()
    }

    /// Makes a refusal point at this part of the SQL.
    fn blame<T>(&self, part: &(impl Spanned + std::fmt::Display), outcome: Result<T>) -> Result<T> {
        outcome.map_err(|refusal| match refusal.0.line {
            Some(_) => refusal,
            None => {
                refusal.at(Some(part.span().start.line as usize).filter(|line| *line > 0).unwrap_or(self.line), part)
            }
        })
    }
}

fn key_of(ident: &Ident) -> String {
    name::key(&ident.value)
}

/// The name without its schema.
fn last_ident(name: &ObjectName) -> Result<&Ident> {
    name.0.last().and_then(|part| part.as_ident()).ok_or_else(|| Refusal::new("a name is expected here"))
}
