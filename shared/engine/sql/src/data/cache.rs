//! Keeps compiled patterns, since most rows of a query share one.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::refusal::Result;

const MAX_ENTRIES: usize = 256;

pub struct Cache<T>(RefCell<HashMap<String, Rc<T>>>);

impl<T> Cache<T> {
    pub fn new() -> Self {
        Self(RefCell::default())
    }

    pub fn get(&self, key: &str, compile: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
        if let Some(known) = self.0.borrow().get(key) {
            return Ok(known.clone());
        }
        let (compiled, mut entries) = (Rc::new(compile()?), self.0.borrow_mut());
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key.to_owned(), compiled.clone());
        Ok(compiled)
    }
}
