use std::path::Path;

use anyhow::Result;
use reportq_aws::{S3Catalogs, s3_client};
use reportq_catalog::{Claims, Manifest};
use reportq_client::DeployedStack;
use reportq_engine::{Publication, publication};
use serde_json::json;

use super::check::examine;
use crate::output;

const NOT_PUBLISHED: &str = ", and was not published";

pub async fn publish(stack: &str, folder: &Path, claims: &Claims, json: bool) -> Result<()> {
    let manifest = Manifest::read_folder(folder)?;
    let mut findings = examine(folder, &manifest, claims).await?;
    findings.refuse_mistakes(NOT_PUBLISHED)?;
    let Publication { files, mistakes } = publication(&findings.catalog, &manifest).await?;
    findings.mistakes = mistakes;
    findings.refuse_mistakes(NOT_PUBLISHED)?;
    for (report, checked) in &findings.reports {
        checked.unreached.iter().chain(&checked.notes).for_each(|note| output::tell(format!("{report}: note: {note}")));
    }

    let stack = DeployedStack::find(stack).await?;
    let catalogs = S3Catalogs::new(s3_client(&stack.config), stack.output("Bucket")?.to_owned());
    let published = catalogs.publish(manifest.documents, &files).await?;

    let (version, reports) = (published.version, findings.reports.len());
    if json {
        return output::print_json(
            &json!({ "version": version, "reports": reports, "files": files.len(), "uploaded": published.uploaded }),
        );
    }
    let upload =
        if published.uploaded { format!("{} files uploaded", files.len()) } else { "nothing new to upload".into() };
    output::print(format!("published {version}: {reports} reports, {upload}"))
}
