//! Which of the result's columns a request wants, and in what order it wants the rows.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    Definition, Fault, InvalidField, did_you_mean, distinct_names, name_key,
    presentation::{self, Column, Currency},
};

/// Written `net`, or `-net` for descending.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct SortKey {
    pub column: String,
    pub is_descending: bool,
}

impl From<String> for SortKey {
    fn from(text: String) -> Self {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
        Self { column: unsigned.to_owned(), is_descending: text.starts_with('-') }
    }
}

impl From<SortKey> for String {
    fn from(key: SortKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_sign = self.column.starts_with(['-', '+']);
        let sign = if self.is_descending {
            "-"
        } else if needs_sign {
            "+"
        } else {
            ""
        };
        write!(f, "{sign}{}", self.column)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `None` for every column that is not hidden.
    pub columns: Option<Vec<String>>,
    pub sort: Vec<SortKey>,
    /// The format shows each amount in its currency.
    pub shows_currencies: bool,
}

/// A selection, as places in the result.
pub struct Picked {
    /// Those that are shown, and after them any that only tell an amount's currency.
    pub columns: Vec<usize>,
    /// Each with whether it is descending.
    pub sort: Vec<(usize, bool)>,
}

impl Definition {
    /// The columns that a request may name.
    pub fn open_columns(&self) -> impl Iterator<Item = (&String, &Column)> {
        let hidden = self.hidden_keys();
        self.columns.iter().filter(move |(name, _)| !hidden.contains(&name_key(name)))
    }

    pub fn hidden_keys(&self) -> HashSet<String> {
        presentation::hidden_keys(&self.columns)
    }

    /// The names as the definition spells them. A hidden column is refused as an unknown one is.
    pub fn spell_columns<'a>(
        &self,
        field: &str,
        names: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<String>, InvalidField> {
        let open: indexmap::IndexMap<_, _> = self.open_columns().map(|(name, _)| (name_key(name), name)).collect();
        let mut seen = HashSet::new();
        let spell = |name: &String| match open.get(&name_key(name)) {
            Some(spelled) if seen.insert(*spelled) => Ok((*spelled).clone()),
            Some(spelled) => Err(format!("`{spelled}` is named twice")),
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

    /// Every name that `pick` looks for.
    pub fn names_to_pick<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a String> {
        let hidden = self.columns.iter().filter(|(_, column)| column.hidden).map(|(name, _)| name);
        let sorted = selection.sort.iter().map(|key| &key.column);
        selection.columns.iter().flatten().chain(sorted).chain(hidden).chain(self.currency_columns().map(|(_, by)| by))
    }

    /// Each column of amounts, with the column that has their currencies.
    fn currency_columns(&self) -> impl Iterator<Item = (&String, &String)> {
        self.columns.iter().filter_map(|(name, column)| match &column.currency {
            Some(Currency::ByRow { column }) => Some((name, column)),
            _ => None,
        })
    }

    /// `headers` are the result's, before repeats are numbered: hiding a name hides every column that has it.
    pub fn pick(&self, headers: &[&str], selection: &Selection) -> Result<Picked, Fault> {
        let names = distinct_names(headers.iter().copied(), name_key);
        let places: indexmap::IndexSet<_> = names.iter().map(|name| name_key(name)).collect();
        let find = |name: &String| {
            places.get_index_of(&name_key(name)).ok_or_else(|| {
                let why = format!("the result has no column `{name}`, only {:.300}", names.join(", "));
                Fault::at(&["columns", name], why + &did_you_mean(name, &names))
            })
        };
        // A misspelt name would leave its column in the file.
        for (name, _) in self.columns.iter().filter(|(_, column)| column.hidden) {
            find(name)?;
        }
        let hidden = self.hidden_keys();
        let is_open = |at: &usize| !hidden.contains(&places[*at]) && !hidden.contains(&name_key(headers[*at]));
        let find_open = |name: &String| {
            let repeats_hidden = || Fault::at(&["columns", name], format!("`{name}` is a repeat of a hidden column"));
            Some(find(name)?).filter(is_open).ok_or_else(repeats_hidden)
        };
        let mut columns = match &selection.columns {
            Some(chosen) => chosen.iter().map(find_open).collect::<Result<Vec<_>, _>>()?,
            None => (0..headers.len()).filter(is_open).collect(),
        };
        let shown = columns.len();
        for (amounts, by) in self.currency_columns().filter(|_| selection.shows_currencies) {
            let source = if hidden.contains(&name_key(by)) { find(by) } else { find_open(by) };
            let source = source.map_err(|fault| Fault::at(&["columns", amounts, "currency"], fault.message))?;
            if find(amounts).is_ok_and(|at| columns[..shown].contains(&at)) && !columns.contains(&source) {
                columns.push(source);
            }
        }
        let sort = selection.sort.iter().map(|key| Ok((find_open(&key.column)?, key.is_descending)));
        Ok(Picked { columns, sort: sort.collect::<Result<_, Fault>>()? })
    }
}
