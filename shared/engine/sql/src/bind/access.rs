//! The only place where a table is scanned, and so where its access rules are applied.

use std::sync::Arc;

use datafusion::logical_expr::{Expr, Operator, ident};
use reportq_access::{ScanCondition, ScanRules, StoredColumn};
use reportq_table::{Column, OpenTable, conform, name};
use sqlparser::ast;

use super::{Binder, Output, Relation, scope::Scope};
use crate::{
    provider::Provider,
    refusal::{OrRefuse, Refusal, Result, refuse},
    tree::{JoinKind, Node},
    value::{Kind, Value},
};

impl Binder<'_> {
    /// The rows of one of the definition's tables that the caller may see.
    pub(super) fn callers_rows(&mut self, table: &str) -> Result<Relation> {
        let Some(conditions) = self.rules.of(table) else { refuse!("the table has no access rule") };
        let Relation { node, columns } = self.passing(table, conditions)?;
        let is_filtered = !matches!(node, Node::Scan { .. });
        Ok(Relation { node: if is_filtered { Node::Barrier { input: node.into() } } else { node }, columns })
    }

    fn passing(&mut self, name: &str, conditions: &[ScanCondition]) -> Result<Relation> {
        let table = self.tables.get(name).or_refuse("a table that an access rule refers to is not open")?;
        let mut relation = self.scan(name, table);
        // A table that has no rows to tell its columns has none to hide either.
        for condition in conditions.iter().filter(|_| table.reader.is_some()) {
            relation.node = match condition {
                ScanCondition::Where(condition) => {
                    let holds = self.rule_condition(condition, &relation.columns);
                    relation.node.filter(vec![holds.map_err(|refusal| in_rule(name, refusal))?])
                }
                ScanCondition::In { column, table, key, conditions } => {
                    let parent = self.passing(table, conditions)?;
                    let on = self.same_key(value_of(&relation, column), value_of(&parent, key));
                    let on = on.map_err(|refusal| in_rule(name, refusal))?;
                    relation.node.join(parent.node, JoinKind::Semi, on).into_lookup()
                }
            };
        }
        Ok(relation)
    }

    /// A file's column of digits is read as numbers, and its 7 must not match the key '007' of a column of text.
    fn same_key(&self, left: Value, right: Value) -> Result<Expr> {
        let is_either_text = left.kind == Kind::Text || right.kind == Kind::Text;
        let comparable = |value: Value| {
            let is_number = matches!(value.kind, Kind::Integer | Kind::Numeric);
            if is_number && is_either_text { self.library.convert(value, Kind::Text) } else { Ok(value) }
        };
        self.library.compare(Operator::Eq, comparable(left)?, comparable(right)?)
    }

    /// The rule sees its table's columns, and no name of the query.
    fn rule_condition(&mut self, condition: &ast::Expr, columns: &[Output]) -> Result<Expr> {
        let enclosing = std::mem::take(&mut self.levels);
        let line = self.line;
        let scope = Scope::of(Some(ScanRules::TABLE_ALIAS.into()), columns.to_vec());
        let library = self.library;
        self.library = library.for_rules();
        let bound = self.within(scope, |binder| binder.condition(condition));
        self.library = library;
        self.levels = enclosing;
        self.line = line;
        self.missing = None;
        bound.map(|(holds, _)| holds)
    }

    fn scan(&mut self, table_name: &str, table: &OpenTable) -> Relation {
        let names: Vec<_> = table.columns.iter().map(|_| self.names.fresh()).collect();
        let origins = (0..).map(|position| (table_name.to_owned(), position));
        self.lineage.scanned.extend(names.iter().cloned().zip(origins));
        let output = |(column, name): (&Column, &String)| {
            // A column that could not be typed must still be read, so that the scan tells why.
            let is_empty = column.data_type.is_null() && column.trouble.is_none();
            let mut value = if is_empty { Value::null() } else { Value::new(ident(name), column.data_type.clone()) };
            value.notes.unordered.clone_from(&column.unordered);
            value.notes.is_json = column.is_json;
            Output::new(&column.name, value.with_source_notes())
        };
        let columns = table.columns.iter().zip(&names).filter(|(column, _)| !column.is_withheld).map(output).collect();
        Relation { node: Node::Scan { table: Arc::new(Provider::new(table.clone())), columns: names }, columns }
    }
}

/// What the access rules need to know of a column.
pub(crate) fn stored_column(column: &Column) -> StoredColumn {
    StoredColumn {
        name: column.name.clone(),
        kind: conform::describe(&column.data_type),
        nulls_may_hide_values: column.nulls_may_hide_values,
        is_absent_key: column.is_absent_key,
        merges_spellings: column.merges_spellings,
        is_retyped: column.is_retyped,
        depends_on_zone: column.depends_on_zone,
        is_named_twice: column.is_named_twice,
        ..StoredColumn::default()
    }
}

/// A table that has no rows may lack the column, which then matches nothing.
fn value_of(relation: &Relation, column: &str) -> Value {
    let found = relation.columns.iter().find(|output| output.key == name::key(column));
    found.map_or_else(Value::null, |output| output.value.clone())
}

/// The line of a refusal in a rule is not one of the query's, so the read of the table is blamed.
fn in_rule(table: &str, Refusal(cause): Refusal) -> Refusal {
    cause.error.within(format_args!("the access rule for `{table}`")).into()
}
