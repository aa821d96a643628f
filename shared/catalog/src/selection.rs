//! Which of the result's columns a request wants, and in what order it wants the rows.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::{
    Definition, Fault, InvalidField, Section, SortKey, did_you_mean, distinct_names, name_key, presentation::Column,
};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `None` for every column that is not hidden.
    pub columns: Option<Vec<String>>,
    pub sort: Vec<SortKey>,
    /// The format shows currencies, groups and highlights.
    pub is_for_people: bool,
}

/// A selection, as places in the result.
pub struct Picked {
    /// Those that are shown, and after them any that only tell an amount's currency or head a group.
    pub columns: Vec<usize>,
    pub shown: usize,
    pub groups: Vec<usize>,
    /// Each with whether it is descending. The keys of groups come first.
    pub sort: Vec<(usize, bool)>,
}

impl Definition {
    /// The columns that a request may name.
    pub fn open_columns(&self) -> impl Iterator<Item = (&String, &Column)> {
        let section = &self.sections[0];
        let (hidden, is_fixed) = (section.hidden_keys(), self.why_columns_are_fixed().is_some());
        section.columns.iter().filter(move |(name, _)| !is_fixed && !hidden.contains(&name_key(name)))
    }

    fn why_columns_are_fixed(&self) -> Option<&'static str> {
        match &self.sections[..] {
            [only] => only.pivot.as_ref().map(|_| "is a pivot"),
            _ => Some("has several sections"),
        }
    }

    /// The names as the definition spells them. A hidden column is refused as an unknown one is.
    pub fn spell_columns<'a>(
        &self,
        field: &str,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<String>, InvalidField> {
        let open: IndexMap<_, _> = self.open_columns().map(|(name, _)| (name_key(name), name)).collect();
        let mut seen = HashSet::new();
        let spell = |name: &String| match open.get(&name_key(name)) {
            Some(spelled) if seen.insert(*spelled) => Ok((*spelled).clone()),
            Some(spelled) => Err(format!("`{spelled}` is named twice")),
            None if let Some(why) = self.why_columns_are_fixed() => {
                Err(format!("`{}` {why}, so a request can neither choose nor sort its columns", self.name))
            }
            None if open.is_empty() => Err(format!("`{}` lists no columns under [columns] to choose from", self.name)),
            None if field == "sort" && name.to_lowercase().ends_with(" desc") => {
                Err(format!("for descending, write `-{:.100}`", name[..name.len() - " desc".len()].trim()))
            }
            None => {
                let known = open.values().map(|name| name.as_str()).collect::<Vec<_>>();
                Err(format!("`{name:.100}` is not one of {:.500}{}", known.join(", "), did_you_mean(name, &known)))
            }
        };
        names.map(spell).collect::<Result<_, _>>().map_err(|why| InvalidField::new(field, why))
    }
}

impl Section {
    /// Every name that `pick` looks for, or that a format will once some rows are picked.
    pub fn names_to_pick(&self, selection: &Selection) -> Vec<String> {
        let hidden = self.columns.iter().filter(|(_, column)| column.hidden).map(|(name, _)| name);
        let sorted = selection.sort.iter().map(|key| &key.column);
        let codes = self.currency_columns().map(|(_, codes)| codes);
        let is_arranged = self.pivot.is_some() || !self.group_by.is_empty() || !self.highlights.is_empty();
        let all = if is_arranged { self.column_names() } else { Vec::new() };
        selection.columns.iter().flatten().chain(sorted).chain(hidden).chain(codes).cloned().chain(all).collect()
    }

    /// `headers` are the result's, before repeats are numbered: hiding a name hides every column that has it. A pivot
    /// shows the columns that it names, in the order of [`crate::presentation::Pivot::names`].
    pub fn pick(&self, headers: &[&str], selection: &Selection) -> Result<Picked, Fault> {
        let result = Headers::new(headers, self.hidden_keys());
        // A misspelt name would leave its column in the file. A pivot's format sees too few columns to tell.
        let must_exist = |column: &Column| column.hidden || (self.pivot.is_some() && selection.is_for_people);
        for (name, _) in self.columns.iter().filter(|(_, column)| must_exist(column)) {
            result.find(name, &["columns", name])?;
        }
        let mut columns: Vec<_> = match (&self.pivot, &selection.columns) {
            (Some(pivot), _) => {
                pivot.names().iter().map(|name| result.find_open(name, &["pivot"])).collect::<Result<_, _>>()?
            }
            (None, Some(chosen)) => {
                chosen.iter().map(|name| result.find_open(name, &["columns", name])).collect::<Result<_, _>>()?
            }
            (None, None) => (0..headers.len()).filter(|at| result.is_open(*at)).collect(),
        };
        let (shown, keys) = (columns.len(), self.group_keys());
        let groups = keys.iter().map(|key| result.find_open(&key.column, &["group_by"]));
        let groups = groups.collect::<Result<Vec<_>, _>>()?;
        let mut unshown = groups.clone();
        for (amounts, codes) in self.currency_columns().filter(|_| selection.is_for_people || self.pivot.is_some()) {
            let source = result.find_currencies(codes, &["columns", amounts, "currency"])?;
            let is_used = result.find(amounts, &[]).is_ok_and(|at| columns.contains(&at) || groups.contains(&at));
            unshown.extend(is_used.then_some(source));
        }
        for at in unshown.into_iter().filter(|_| selection.is_for_people || self.pivot.is_some()) {
            if !columns.contains(&at) {
                columns.push(at);
            }
        }
        Ok(Picked { columns, shown, groups, sort: self.order(&result, selection)? })
    }

    /// A request may turn the order of groups around, and sorts only within them.
    fn order(&self, result: &Headers, selection: &Selection) -> Result<Vec<(usize, bool)>, Fault> {
        let place = |key: &SortKey| Ok((result.find_open(&key.column, &["columns", &key.column])?, key.is_descending));
        let within = self.pivot.as_ref().map_or_else(|| selection.sort.clone(), |pivot| pivot.row_keys());
        let mut within = within.iter().map(place).collect::<Result<Vec<_>, Fault>>()?;
        let mut order = self.group_keys().iter().map(place).collect::<Result<Vec<_>, Fault>>()?;
        for key in &mut order {
            if let Some(index) = within.iter().position(|(at, _)| *at == key.0) {
                let (_, is_descending) = within.remove(index);
                key.1 = is_descending || (key.1 && self.pivot.is_some());
            }
        }
        Ok([order, within].concat())
    }
}

/// Finds a result's columns by name. `keys` say where the definition has that name.
struct Headers<'a> {
    written: &'a [&'a str],
    distinct: Vec<String>,
    keys: IndexSet<String>,
    hidden: HashSet<String>,
}

impl<'a> Headers<'a> {
    fn new(written: &'a [&'a str], hidden: HashSet<String>) -> Self {
        let distinct = distinct_names(written.iter().copied(), name_key);
        Self { written, keys: distinct.iter().map(|name| name_key(name)).collect(), distinct, hidden }
    }

    fn find(&self, name: &str, keys: &[&str]) -> Result<usize, Fault> {
        self.keys.get_index_of(&name_key(name)).ok_or_else(|| {
            let why = format!("the result has no column `{name}`, only {:.300}", self.distinct.join(", "));
            Fault::at(keys, why + &did_you_mean(name, &self.distinct))
        })
    }

    fn is_open(&self, at: usize) -> bool {
        !self.hidden.contains(&self.keys[at]) && !self.hidden.contains(&name_key(self.written[at]))
    }

    fn find_open(&self, name: &str, keys: &[&str]) -> Result<usize, Fault> {
        let repeats_hidden = || Fault::at(keys, format!("`{name}` is a repeat of a hidden column"));
        Some(self.find(name, keys)?).filter(|at| self.is_open(*at)).ok_or_else(repeats_hidden)
    }

    fn find_currencies(&self, name: &str, keys: &[&str]) -> Result<usize, Fault> {
        if self.hidden.contains(&name_key(name)) { self.find(name, keys) } else { self.find_open(name, keys) }
    }
}
