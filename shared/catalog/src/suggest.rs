/// A sentence to append to a message about the unknown name `typed`; empty when nothing is near.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = S>) -> String {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.as_ref().to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean `{}`?", name.as_ref()))
        .unwrap_or_default()
}

/// What other languages call each type.
const TYPE_NAMES: [(&str, &[&str]); 8] = [
    ("text", &["string", "str", "varchar", "char", "enum"]),
    ("integer", &["int", "bigint", "long", "int32", "int64"]),
    ("decimal", &["number", "numeric", "money", "float", "double"]),
    ("float", &["double", "real", "float64"]),
    ("boolean", &["bool"]),
    ("timestamp", &["datetime", "timestamptz", "instant"]),
    ("uuid", &["guid", "uniqueidentifier"]),
    ("duration", &["interval", "timedelta"]),
];

/// Like [`did_you_mean`], for the name of a type.
pub(crate) fn meant_type(typed: &str, known: &[&str]) -> String {
    let name = typed.split('(').next().unwrap_or(typed).to_lowercase();
    let meant = TYPE_NAMES.iter().rfind(|(ours, others)| known.contains(ours) && others.contains(&name.as_str()));
    meant.map_or_else(|| did_you_mean(typed, known), |(ours, _)| format!("; did you mean `{ours}`?"))
}
