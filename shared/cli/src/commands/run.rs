use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use reportq_api::view::{Definitions, ReportView};
use reportq_catalog::{Claims, Deliver, Format};
use serde::Serialize;
use serde_json::{Map, Value, value::RawValue};

use super::{file_name, wait};
use crate::{
    args::Run,
    client::{Client, Destination},
    output,
};

#[derive(Serialize)]
struct Body<'a> {
    report: &'a str,
    params: Map<String, Value>,
    format: Format,
    timezone: &'a Option<String>,
    max_age: Option<u64>,
    user: &'a Option<String>,
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sort: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locale: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filename: &'a Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claims: Option<Claims>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    deliver: &'a [Deliver],
}

/// Gives the file that was written.
pub async fn run(client: &Client, args: &Run, json: bool) -> Result<Option<PathBuf>> {
    let destination = Destination::new(args.output.as_deref())?;
    let body = Body {
        report: &args.report,
        params: params(client, args).await?,
        format: file_name::format_for(client, &args.report, args.format, &destination).await?,
        timezone: &args.timezone,
        // A change to a data file makes no new version of the catalog, so an earlier run could be reused.
        max_age: if args.watch { Some(0) } else { args.max_age },
        user: &args.user,
        data: args.data.as_deref().map(read_data).transpose()?,
        columns: args.columns.as_deref().map(trimmed),
        sort: trimmed(&args.sort),
        locale: &args.locale,
        filename: &args.filename,
        deliver: &args.deliver,
        claims: Some(args.target.claims.by_name()).filter(|claims| !claims.is_empty()),
    };
    let report: ReportView = client.post("/reports", serde_json::to_string(&body)?).await?;
    match (args.no_wait, json) {
        (true, true) => output::print_json(&report).map(|()| None),
        (true, false) => output::print(report.hashcode).map(|()| None),
        (false, _) => wait::fetch(client, &args.target, report.hashcode.parse()?, &destination, json).await,
    }
}

fn trimmed(names: &[String]) -> Vec<&str> {
    names.iter().map(|name| name.trim()).collect()
}

fn read_data(path: &Path) -> Result<Box<RawValue>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        bail!("{} is not UTF-8", path.display());
    }
    serde_json::from_str(&text).with_context(|| format!("{} is not JSON", path.display()))
}

/// Every value goes as a string, which the API reads by the parameter's type.
async fn params(client: &Client, args: &Run) -> Result<Map<String, Value>> {
    let might_be_a_list = |value: &str| value.contains(',') || value.starts_with('[');
    let mut schema = Value::Null;
    if args.params.iter().any(|(_, value)| might_be_a_list(value)) {
        let definitions: Definitions = client.get("/definitions").await?;
        schema = definitions
            .items
            .into_iter()
            .find(|item| item.name == args.report)
            .map(|item| item.params)
            .unwrap_or_default();
    }
    let mut params = Map::new();
    for (name, _) in &args.params {
        let values: Vec<_> =
            args.params.iter().filter(|(other, _)| other == name).map(|(_, value)| value.as_str()).collect();
        let param = &schema["properties"][name];
        let value = match values[..] {
            [one] if param["type"] == "array" && might_be_a_list(one) => list(name, one)?,
            [one] => one.into(),
            _ => values.into(),
        };
        params.insert(name.clone(), value);
    }
    Ok(params)
}

/// A comma could part two items or be part of one, as in `Smith, J` or `1,000`, so it is never guessed at.
fn list(name: &str, text: &str) -> Result<Value> {
    let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) else {
        bail!(
            "`{name}` is a list, and `{text}` could be one item or several; repeat `-p {name}=…` for each, or write a JSON array"
        );
    };
    let item = |raw: &RawValue| serde_json::from_str::<String>(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
    Ok(items.into_iter().map(item).collect())
}
