//! Keeps a file from being saved under a name that promises another format.

use anyhow::{Result, bail, ensure};
use reportq_api::view::{Definitions, ReportView};
use reportq_catalog::Format;
use reportq_reports::Hashcode;

use crate::client::{Client, Destination};

/// The format that `-o` asks for, where there is no `-f`.
pub async fn format_for(client: &Client, report: &str, destination: &Destination) -> Result<Format> {
    let Some(extension) = extension(destination) else { return Ok(Format::default()) };
    match format_of(&extension) {
        Some(format) => Ok(format),
        None if decides_its_own_type(client, report).await? => Ok(Format::default()),
        None => bail!(
            "`.{extension}` is not a format that reportq writes. End the name with one of {}, or choose the format with -f",
            Vec::from_iter(Format::all().map(|format| format!(".{format}"))).join(", ")
        ),
    }
}

/// For `get -o`, where the format was chosen earlier.
pub async fn refuse_another_formats(client: &Client, hashcode: Hashcode, destination: &Destination) -> Result<()> {
    let is_telling = |extension: &String| {
        extension != "txt" && (format_of(extension).is_some() || ["xls", "json", "tsv"].contains(&extension.as_str()))
    };
    let Some(extension) = extension(destination).filter(is_telling) else { return Ok(()) };
    let ReportView { report, format, .. } = client.get(&format!("/reports/{hashcode}?wait=0")).await?;
    ensure!(
        format_of(&extension) == Some(format) || decides_its_own_type(client, &report).await?,
        "this report is {format}, and not `.{extension}`. End the name with .{format}, or run it again in another format"
    );
    Ok(())
}

fn extension(destination: &Destination) -> Option<String> {
    let Destination::File(path) = destination else { return None };
    Some(path.extension()?.to_string_lossy().to_lowercase())
}

fn format_of(extension: &str) -> Option<Format> {
    match extension {
        "txt" => Some(Format::Csv),
        "htm" => Some(Format::Html),
        "ndjson" => Some(Format::Jsonl),
        other => other.parse().ok(),
    }
}

/// A remote report is stored as its service sent it.
async fn decides_its_own_type(client: &Client, report: &str) -> Result<bool> {
    let definitions: Definitions = client.get("/definitions").await?;
    Ok(definitions.items.iter().any(|definition| definition.name == report && definition.formats.is_empty()))
}
