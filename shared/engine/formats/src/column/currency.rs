//! Amounts whose currency is in another column.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{Arc, PoisonError, RwLock},
};

use super::Column;
use crate::value::{Cells, Value};

pub struct Currencies {
    /// The place of the column of codes, which need not be shown.
    pub source: usize,
    /// The place of the result's own column. A pivot has its codes elsewhere.
    pub named: usize,
    columns: RwLock<HashMap<String, Arc<Column>>>,
}

impl Currencies {
    pub fn at(source: usize) -> Arc<Self> {
        Arc::new(Self { source, named: source, columns: RwLock::default() })
    }

    pub fn moved_to(&self, source: usize) -> Arc<Self> {
        Arc::new(Self { source, named: self.named, columns: RwLock::default() })
    }

    /// In capitals. A null is the empty code: a currency of its own, with no symbol.
    pub fn code<'a>(&self, cells: &'a [Cells], row: usize) -> Cow<'a, str> {
        match cells[self.source].get(row) {
            Value::Text(code) if code.bytes().all(|byte| byte.is_ascii_uppercase()) => code.into(),
            other => other.to_text().trim().to_uppercase().into(),
        }
    }

    /// The column of amounts as if all its rows were in this currency.
    pub fn column(&self, amounts: &Column, code: &str) -> Arc<Column> {
        if let Some(known) = self.columns.read().unwrap_or_else(PoisonError::into_inner).get(code) {
            return known.clone();
        }
        let mut columns = self.columns.write().unwrap_or_else(PoisonError::into_inner);
        columns.entry(code.to_owned()).or_insert_with(|| Arc::new(amounts.in_currency(code))).clone()
    }
}
