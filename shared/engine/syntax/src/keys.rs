//! Which columns tie a row to one caller's row of another table. Types are not known here, so the names have to tell.

pub fn is_total_function(name: &str) -> bool {
    ["avg", "count", "max", "min", "sum"].contains(&name)
}

/// Of the folded names on the two sides of an equality. `orders.status = statuses.code` is a lookup, and so has a key.
pub fn joins_by_key(left: &[String], right: &[String]) -> bool {
    let (all, are_named) = (|| left.iter().chain(right), !left.is_empty() && !right.is_empty());
    !(all().any(|name| names_a_time(name)) || are_named && all().all(|name| names_a_state(name)))
}

pub(crate) fn names_a_time(name: &str) -> bool {
    ends_in(name, &["at", "date", "day", "hour", "month", "quarter", "time", "timestamp", "week", "year"])
}

pub(crate) fn names_a_state(name: &str) -> bool {
    ends_in(name, &["active", "deleted", "enabled", "kind", "state", "status", "type"])
        || ["is_", "has_"].iter().any(|start| name.starts_with(start))
}

fn ends_in(name: &str, words: &[&str]) -> bool {
    name.rsplit('_').next().is_some_and(|last| words.contains(&last))
}
