//! Keeps a file from being saved under a name that promises another format.

use anyhow::{Result, bail, ensure};
use reportq_api::view::{Definitions, ReportView};
use reportq_catalog::Format;
use reportq_reports::Hashcode;

use crate::client::{Client, Destination};

const ZIP: &str = "zip";

/// The format that `-f` has `given`, or else the one that `-o` asks for.
pub async fn format_for(
    client: &Client,
    report: &str,
    given: Option<Format>,
    destination: &Destination,
) -> Result<Format> {
    let Some(extension) = extension(destination) else { return Ok(given.unwrap_or_default()) };
    let named = format_of(&extension);
    let format = given.or(named).unwrap_or_default();
    if format.is_for_people() && extension != ZIP {
        return Ok(format);
    }
    match packing(client, report, format).await? {
        Packing::Zipped if named.is_some() => bail!(
            "`{report}` has several sections, so its {format} files come as a ZIP. End the name with .zip, and pass -f {format}"
        ),
        Packing::Plain if named.is_none() && given.is_none() => bail!(
            "`.{extension}` is not a format that reportq writes. End the name with one of {}, or choose the format with -f",
            Vec::from_iter(Format::all().map(|format| format!(".{format}"))).join(", ")
        ),
        Packing::Plain if extension == ZIP => bail!("this report's {format} is not a ZIP. End the name with .{format}"),
        Packing::Zipped if given.is_none() && extension != ZIP => {
            bail!("`.{extension}` is not a format that reportq writes. End the name with .xlsx, .pdf, .html or .zip")
        }
        _ => Ok(format),
    }
}

/// For `get -o`, where the format was chosen earlier.
pub async fn refuse_another_formats(client: &Client, hashcode: Hashcode, destination: &Destination) -> Result<()> {
    let is_telling = |extension: &String| {
        extension != "txt"
            && (format_of(extension).is_some() || ["xls", "json", "tsv", ZIP].contains(&extension.as_str()))
    };
    let Some(extension) = extension(destination).filter(is_telling) else { return Ok(()) };
    let ReportView { report, format, .. } = client.get(&format!("/reports/{hashcode}?wait=0")).await?;
    let (fits, right) = match packing(client, &report, format).await? {
        Packing::Remote => return Ok(()),
        Packing::Zipped => (extension == ZIP, ZIP),
        Packing::Plain => (format_of(&extension) == Some(format), format.name()),
    };
    ensure!(
        fits,
        "this report is {right}, and not `.{extension}`. End the name with .{right}, or run it again in another format"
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

enum Packing {
    Plain,
    Zipped,
    /// The file is stored as its service sent it.
    Remote,
}

async fn packing(client: &Client, report: &str, format: Format) -> Result<Packing> {
    let definitions: Definitions = client.get("/definitions").await?;
    Ok(match definitions.items.iter().find(|definition| definition.name == report) {
        Some(definition) if definition.formats.is_empty() => Packing::Remote,
        Some(definition) if definition.sections.len() > 1 && !format.is_for_people() => Packing::Zipped,
        _ => Packing::Plain,
    })
}
