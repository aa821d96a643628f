//! How a filter on one input of a `from` spreads to those that are joined to it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    condition::Filter,
    relation::{Input, InputId},
};

pub(super) type Inputs = BTreeSet<InputId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Unfiltered,
    /// Its own rows are filtered, but an outer join keeps the rows of others that match none of them.
    FiltersItself,
    /// Every row of the result has one of its filtered rows.
    FiltersRows,
}

/// Where an input in `from` is at `least` or above, those in `to` reach its level.
#[derive(Debug)]
struct Link {
    from: Inputs,
    to: Inputs,
    least: Level,
    key: Key,
}

/// What a join compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Key {
    ClaimColumn,
    Other,
}

#[derive(Debug, Default)]
pub(super) struct Joins {
    /// Only of the inputs that have private rows.
    levels: BTreeMap<InputId, Level>,
    /// The inputs that have a column for the claim, and that only a condition on it filters.
    with_claim_column: Inputs,
    links: Vec<Link>,
    /// A condition has filtered some input by the claim.
    pub has_filter: bool,
}

impl Joins {
    pub fn add(&mut self, id: InputId, input: &Input) {
        if input.has_private_rows() {
            let is_filtered = input.relation.rows.is_wholly_filtered();
            self.levels.insert(id, if is_filtered { Level::FiltersRows } else { Level::Unfiltered });
        }
    }

    pub fn needs_claim_column(&mut self, id: InputId) {
        self.with_claim_column.insert(id);
    }

    fn reachable(&self, inputs: &Inputs, key: Key) -> Inputs {
        if key == Key::ClaimColumn { inputs.clone() } else { inputs - &self.with_claim_column }
    }

    pub fn is_unfiltered(&self, id: InputId) -> bool {
        self.levels.get(&id) == Some(&Level::Unfiltered)
    }

    /// For an input whose rows never reach the result.
    pub fn forget(&mut self, inputs: &Inputs) {
        self.levels.retain(|id, _| !inputs.contains(id));
    }

    /// For the side of an outer join that may be missing from a row.
    pub fn make_optional(&mut self, inputs: &Inputs) {
        for (_, level) in self.levels.iter_mut().filter(|(id, _)| inputs.contains(id)) {
            *level = Level::FiltersItself.min(*level);
        }
    }

    pub fn link(&mut self, from: Inputs, to: Inputs, least: Level, key: Key) {
        self.links.push(Link { from, to, least, key });
        self.levels = self.spread(self.levels.clone());
    }

    /// Applies a condition that can remove rows of `reach`, and raises them to `level` at most.
    pub fn filter(&mut self, filter: &Filter, key: Key, reach: &Inputs, level: Level) {
        let level = if filter.passes_null { Level::FiltersItself } else { level };
        let choices: Vec<Inputs> = if filter.owners.is_empty() {
            vec![reach.clone()]
        } else {
            self.reachable(&(&filter.owners & reach), key).into_iter().map(|id| [id].into()).collect()
        };
        let outcomes = choices.iter().map(|chosen| {
            let mut levels = self.levels.clone();
            raise(&mut levels, chosen, level);
            self.spread(levels)
        });
        // A bare column belongs to one input only. It is taken to be the one that filters most.
        let unfiltered = |levels: &BTreeMap<_, _>| levels.values().filter(|level| **level == Level::Unfiltered).count();
        if let Some(best) = outcomes.min_by_key(unfiltered) {
            (self.levels, self.has_filter) = (best, true);
        }
    }

    fn spread(&self, mut levels: BTreeMap<InputId, Level>) -> BTreeMap<InputId, Level> {
        loop {
            let before = levels.clone();
            for link in &self.links {
                let best = link.from.iter().filter_map(|id| levels.get(id)).max().copied();
                if let Some(level) = best.filter(|level| *level >= link.least) {
                    raise(&mut levels, &self.reachable(&link.to, link.key), level);
                }
            }
            if levels == before {
                return levels;
            }
        }
    }
}

fn raise(levels: &mut BTreeMap<InputId, Level>, inputs: &Inputs, to: Level) {
    for (_, level) in levels.iter_mut().filter(|(id, _)| inputs.contains(id)) {
        *level = to.max(*level);
    }
}
